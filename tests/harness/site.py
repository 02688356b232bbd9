"""What `activate` works on: a host's files below a test's folder, and OpenSM started from them."""

from pathlib import Path

from . import build
from .command import write_files

KEYS = ("m_key", "sm_key", "sa_key")
# Where OpenSM, and so `activate`, finds the plugin.
LIBRARIES = {"LD_LIBRARY_PATH": build.BUILD / ".libs"}
# The lab sets these itself; test_opensm_starts_on_the_activated_file covers them.
PLUGIN_OPTIONS = ("event_plugin_name", "event_plugin_options", "partition_config_file")


def debian_root(folder):
    """A folder for --root, with copies of the packaged units."""
    units = {str(path)[1:]: path.read_text()
             for path in Path("/lib/systemd/system").glob("opensm*.service")}
    return write_files(folder, {**units, "etc/default/opensm": '#PORTS="0x1"\nPORTS=ALL\n'})


def options_in(conf):
    lines = (line.split(None, 1) for line in conf.read_text().splitlines())
    return dict(words for words in lines if len(words) == 2 and not words[0].startswith("#"))


def store_in(conf):
    """The plugin's options for a shared store."""
    words = options_in(conf).get("event_plugin_options", "").split()
    return dict(word.removeprefix("osmtenant.").split("=") for word in words if ".store" in word)


def start_on(manager, conf, **more):
    """Starts a lab's manager with the options that `activate` wrote."""
    options = options_in(conf)
    return manager.start(plugin="osmtenant" in options["event_plugin_name"], opensm_options={
        key: value for key, value in options.items() if key not in PLUGIN_OPTIONS}, **more)

"""Where the build under test is, and what its sanitizers need."""

import functools
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("IBTENANT_BUILD", "build")
IBTENANT = BUILD / "ibtenant"
SHARED = Path(os.environ.get("IBTENANT_SHARED", ROOT.parent / "shared"))

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL): \w+Sanitizer|: runtime error: ")


def _make_variable(name):
    found = re.search(rf"^{name} =[ \t]*(.*)$", (BUILD / "Makefile").read_text(), re.M)
    return found.group(1)


@functools.cache
def sanitizers():
    """The set of sanitizers that the build was configured with."""
    found = re.search(r"-fsanitize=(\S+)", _make_variable("SANITIZER_FLAGS"))
    return set(found.group(1).split(",")) if found else set()


@functools.cache
def sanitizer_preloads():
    """The runtimes that a program built without sanitizers needs to load our plugin."""
    runtimes = {"address": "libasan.so", "thread": "libtsan.so"}
    compiler = _make_variable("CC").split()
    return [subprocess.check_output(compiler + [f"-print-file-name={library}"], text=True).strip()
            for name, library in runtimes.items() if name in sanitizers()]


def sanitizer_options(*more):
    """The environment for a program on the simulated fabric, with `more` for each sanitizer."""
    def options(name, *own):
        return ":".join([f"suppressions={Path(__file__).with_name(name)}-sanitizer.supp", *own,
                         *more])
    # Else the allocator reads the clock under its lock, and libfaketime allocates to answer.
    return {"ASAN_OPTIONS": options("address", "allocator_release_to_os_interval_ms=-1"),
            "TSAN_OPTIONS": options("thread")}


def faketime_library():
    found = sorted(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    assert found, "this needs libfaketime: install the faketime package"
    return found[0]


def clean_environment():
    """This process's environment without the settings that would steer ibtenant or ibsim."""
    steering = ("IBTENANT_POLICY", "IBTENANT_STATE", "IBTENANT_LAB_", "IBSIM_", "SIM_", "SUDO_")
    env = {key: value for key, value in os.environ.items() if not key.startswith(steering)}
    env.setdefault("UBSAN_OPTIONS", "print_stacktrace=1")
    return env

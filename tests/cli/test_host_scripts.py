"""The scripts of examples/host, on a made-up sysfs tree. No kernel driver is involved."""

import shutil

import pytest

from harness import ROOT, run, write_files


def port(device, key="0xf001", state="4: ACTIVE", link_layer="InfiniBand"):
    return {f"{device}/ports/1/{name}": f"{text}\n"
            for name, text in {"pkeys/0": key, "state": state, "link_layer": link_layer}.items()}


def interface(name, **files):
    files = {"pkey": "0xf001", "ifindex": 4, "iflink": 4, "dev_port": 0, "flags": "0x1003",
             "carrier": 1, **files}
    return {f"mlx5_0/device/net/{name}/{file}": f"{text}\n" for file, text in files.items()}


READY = {**port("mlx5_0"), **port("mlx5_1"), **interface("ib0"),
         **port("mlx5_2", key="0xffff", link_layer="Ethernet"),
         **port("mlx5_3", key="0xffff", state="1: DOWN"),
         **interface("ib0.8101", pkey="0x8101", ifindex=5, carrier=0),
         **interface("ib1", pkey="0xffff", dev_port=1, carrier=0)}


@pytest.fixture
def script(tmp_path):
    """`logger` is replaced, and so is `sleep`, which gives ib0 its carrier."""
    shutil.copytree(ROOT / "examples/host", tmp_path / "hooks")
    devices = tmp_path / "sys/class/infiniband"
    write_files(tmp_path, {
        "logger": "#!/bin/sh\ncat >&2\n",
        "sleep": f"#!/bin/sh\necho 1 >{devices}/mlx5_0/device/net/ib0/carrier\n"})
    for name in "logger", "sleep":
        (tmp_path / name).chmod(0o755)

    def call(name, changes=None, settings="", exit=0):
        write_files(devices, {**READY, **(changes or {})})
        (tmp_path / "hooks/host.env").write_text(f"SYSFS={tmp_path}/sys\nLEASE_WAIT=0\n{settings}")
        return run(tmp_path / "hooks" / name, exit=exit, env={"PATH": f"{tmp_path}:/usr/bin:/bin"})
    return call


def test_the_node_prolog_passes_once_there_is_carrier(script):
    assert script("node-prolog").stderr == ""
    assert script("node-prolog", interface("ib0", carrier=0), "LEASE_WAIT=1").stderr == ""
    script("node-prolog", interface("ib0", flags="0x1002", carrier=0))


@pytest.mark.parametrize("changes, settings, cause", [
    (port("mlx5_1", key="0x7fff"), "", "mlx5_1/ports/1 has 0x7fff at index 0, which is not a"),
    (port("mlx5_1", key="0x7001"), "", "has 0x7001 at index 0, which is not a"),
    ({}, "LEASE_PKEYS=0x1000-0x1fff", "has 0xf001 at index 0, which is not a"),
    (port("mlx5_1", key="0xf000"), "", "and another port has 0xf001"),
    (port("mlx5_1", state="2: INIT"), "", "mlx5_1/ports/1 is not active"),
    ({}, "IB_PORTS='mlx5_0/1 mlx5_3/1'", "mlx5_3/ports/1 is not active"),
    (interface("ib0", pkey="0xffff"), "", "ib0 is not on the key 0xf001"),
    (interface("ib0", carrier=0), "", "ib0 has no carrier"),
    ({}, "SYSFS=$SYSFS/none", "no InfiniBand port is up")])
def test_the_node_prolog_names_what_is_not_ready(script, changes, settings, cause):
    assert cause in script("node-prolog", changes, settings, exit=1).stderr


def test_the_task_prolog_gives_a_leased_job_its_settings(script):
    assert script("task-prolog", settings="LEASE_SL=3").stdout.split()[1::2] == [
        "NCCL_IB_PKEY=0", "UCX_IB_PKEY=0x7001", "NCCL_IB_SL=3", "NVSHMEM_IB_SL=3", "UCX_IB_SL=3",
        "NCCL_SOCKET_IFNAME==ib0"]
    assert "SOCKET" not in script("task-prolog", settings="NCCL_SOCKET_IFNAME=eth0").stdout
    assert script("task-prolog", port("mlx5_0", key="0x8010")).stdout == ""
    assert script("task-prolog", settings="SYSFS=$SYSFS/none").stdout == ""

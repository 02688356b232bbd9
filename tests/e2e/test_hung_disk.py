"""A disk that does not answer counts as a full one. The shim makes OpenSM's calls on it wait."""

import signal

import pytest

from harness import wait_for
from harness.changes import ACME, BANK, MOVE_A2, NOTHING

# See tests/tools/shim_disk.c.
HANG_ALL, HANG_WRITES, HANG_SYNCS = -1, -2, -3
QUICKLY = {"disk_timeout": 2, "reload": "apply"}


def sweep(lab):
    before = lab.status()["statistics"]["sweeps"]
    lab.signal()
    wait_for(lambda: lab.status()["statistics"]["sweeps"] > before, "a sweep")


def messages(reply):
    return " ".join(diagnostic["message"] for diagnostic in reply["diagnostics"])


@pytest.mark.threads
@pytest.mark.parametrize("hang", [HANG_ALL, HANG_WRITES, HANG_SYNCS])
def test_on_a_hung_state_folder_revocations_go_on_and_grants_wait(make_lab, hang):
    lab = make_lab(plugin_options=QUICKLY)
    assert lab.request("lease_add", name="job", hosts="spare")["exit"] == 0
    lab.write(MOVE_A2)
    with lab.shim.disk_error(hang):
        reply = lab.request("apply")
        assert reply["exit"] == 1 and "does not answer" in messages(reply)
        assert not {0x8010, 0x8020} & lab.keys("a2")
        assert lab.alarms("log_unwritable") and not lab.status()["healthy"]
        assert lab.request("lease_end", name="job")["exit"] == 1
        assert lab.keys("spare") == NOTHING
        assert "does not answer" in messages(lab.request("rotate_key"))
        sweep(lab)
        assert lab.keys("a1") == ACME and 0x8020 not in lab.keys("a2")

    wait_for(lambda: lab.status()["healthy"], "the recovery")
    assert lab.keys("a2") == BANK
    lab.restart()
    assert lab.keys("a2") == BANK and lab.keys("spare") == NOTHING
    gap = lab.records("gap")[0]
    assert gap["lost"] == 0 and gap["error"] == "The disk did not answer"
    assert gap["time"] < lab.records("lease", action="end")[0]["time"] < gap["until"]
    assert not lab.records("key", cause="rotation")
    assert "intact" in lab.ibtenant("audit", "verify", exit=(0, 1)).stdout


def test_a_hang_is_noticed_when_idle_and_opensm_can_still_exit(make_lab):
    lab = make_lab(plugin_options=QUICKLY)
    with lab.shim.disk_error(HANG_ALL, lab.root):
        wait_for(lambda: lab.alarms("state_unwritable"), "the alarm")
        assert lab.request("apply")["exit"] == 1
        assert "does not answer" in str(lab.request("posture")["result"]["checks"])
        lab.stop()
    assert "exits without its last records" in lab.log()
    lab.start()
    assert lab.status()["healthy"] and lab.keys("a2") == ACME
    lab.ibtenant("audit", "verify")


def test_a_hung_metrics_file_holds_nothing_up(make_lab, tmp_path):
    folder = tmp_path / "textfile"
    folder.mkdir()
    lab = make_lab(plugin_options={"metrics": folder / "ib.prom", "disk_timeout": 5})
    with lab.shim.disk_error(HANG_ALL, folder):
        assert lab.request("lease_add", name="job", hosts="spare")["exit"] == 0
        assert "does not answer" in wait_for(lambda: lab.alarms("metrics"))[0]["message"]
        lab.apply(MOVE_A2)
        sweep(lab)
    wait_for(lambda: "ibtenant_generation 3\n" in (folder / "ib.prom").read_text(), "new metrics")
    wait_for(lambda: not lab.alarms("metrics"), "the warning to clear")


def test_a_hung_policy_folder_leaves_the_policy_in_force(make_lab):
    lab = make_lab(plugin_options={"disk_timeout": 5})
    assert lab.request("lease_add", name="job", hosts="spare")["exit"] == 0
    with lab.shim.disk_error(HANG_ALL, lab.policy):
        lab.write(MOVE_A2)
        reply = lab.request("apply")
        assert reply["exit"] == 1 and "does not answer" in messages(reply)
        assert lab.alarms("policy_unreadable")
        sweep(lab)
        assert lab.request("lease_end", name="job")["exit"] == 0
        assert lab.keys("spare") == NOTHING
    wait_for(lambda: not lab.alarms("policy_unreadable"), "the alarm to clear")
    assert lab.keys("a2") == ACME, "the read that was given up on took effect"
    lab.apply()
    assert lab.keys("a2") == BANK and lab.status()["healthy"]


def test_a_start_waits_for_the_state_folder_and_can_be_stopped(make_lab):
    def start_and_see_it_wait(times):
        lab.start(wait=False)
        wait_for(lambda: lab.log().count("waits for the state folder") >= times, "the alarm")

    lab = make_lab(plugin_options=QUICKLY)
    lab.stop()
    with lab.shim.disk_error(HANG_ALL):
        start_and_see_it_wait(1)
        lab.signal(signal.SIGTERM)
        wait_for(lambda: lab.log().count("Exiting SM") == 2, "OpenSM to leave its main loop")
        lab.stop_after_failed_start()
        start_and_see_it_wait(lab.log().count("waits for the state folder") + 1)
        assert lab.keys("a2") == ACME
    wait_for((lab.state / "control.sock").exists, "the socket")
    wait_for(lambda: lab.ibtenant("status", "--json", exit=None).json.get("role") == "master")
    assert lab.keys("a2") == ACME and lab.status()["generation"] == 1

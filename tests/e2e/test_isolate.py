"""`isolate`, `release`, and hosts that are out for repair."""

import os

import pytest

from harness import section, tenant, wait_for
from harness.changes import ACME, BANK, MOVE_A2, NOTHING
from harness.managers import (NO_TIMED_SWEEPS, cut_uplinks, fail_over, lease, mend_uplinks, reboot,
                              start_standby)

REASON = 'incident "4711" ${HOME} \\ }\nisolated "b1" {'


def isolated(manager):
    return [entry["name"] for entry in manager.status()["isolated"]]


@pytest.mark.threads
def test_it_works_past_broken_files_and_a_timer_and_lasts_until_release(lab):
    lab.apply(tenant("new", 0x30, ["spare"]), "--confirm", "1h")
    lab.write({"broken.conf": "tenant {"})
    said = lab.ibtenant("isolate", "a2", "--reason", REASON).stdout
    assert said.startswith("Isolated a2 (of acme).") and "2 ports changed and confirmed" in said
    assert (lab.keys("a1"), lab.keys("a2")) == (ACME, NOTHING)
    assert lab.status()["confirm_by"] and isolated(lab) == ["a2"]
    status = lab.ibtenant("status").stdout
    assert "Isolated: a2 (of acme)" in status and 'reason: incident "4711" ${HOME} \\ }' in status
    assert lab.ibtenant("isolate", "a2", "--json").json["changed"] is False
    lab.ibtenant("why", "a2", "a1", exit=1)
    assert "ibtenant release" in lab.ibtenant("show", "quarantine").stdout

    lab.ibtenant("rollback")
    lab.restart()
    reboot(lab, lab, "a2")
    assert lab.keys("a2") == NOTHING and not lab.status()["frozen"]
    moved = lab.apply({"broken.conf": None, "tenants.d/new.conf": None, **MOVE_A2})
    assert "until `ibtenant release`: a2" in moved.stderr and lab.keys("a2") == NOTHING
    lab.ibtenant("verify")
    lab.restart(plugin=False)
    assert (lab.keys("a2"), lab.keys("b1")) == (NOTHING, BANK)
    lab.restart(plugin=True)

    assert "Released a2 (of bank)." in lab.ibtenant("release", "a[1-2]", "--reason", "wiped").stdout
    assert lab.keys("a2") == BANK and isolated(lab) == []
    (first, again), (released,) = lab.records("isolate"), lab.records("release")
    assert (first["hosts"], first["actor"]["uid"]) == (["a2"], os.geteuid())
    assert (released["hosts"], released["reason"]) == (["a2"], "wiped")
    lab.ibtenant("why", "a2", "a1", "--at", again["time"], exit=1)
    holders = lab.ibtenant("audit", "holders", "a2").stdout
    assert "incident" in holders and "wiped" in holders
    assert "Released from isolation" in lab.ibtenant("audit", "report", exit=(0, 1)).stdout


def test_bad_input_changes_nothing(lab):
    lab.ibtenant("isolate", "b2")
    generation = lab.status()["generation"]
    for exit, cause, *words in [
            (2, "no host 'a3'", "isolate", "a[1-3]"),
            (2, "cannot expand", "isolate", "a[1"),
            (2, "acme", "isolate", "acme"),
            (2, "name the hosts", "isolate", ","),
            (2, "subnet manager's own port", "isolate", "a1", "mgmt1"),
            (2, "neither in the policy nor on the fabric", "isolate", "0x1234"),
            (2, "is a switch", "isolate", f"{lab.locate('leaf1')[0]:#x}"),
            (2, "no host 'b3'", "release", "b[2-3]"),
            (2, "cannot expand", "release", "b[2"),
            (2, "'b2' was isolated as a whole", "release", "b2:mlx5_0"),
            (1, "none of these is isolated", "release", "a1")]:
        assert cause in lab.ibtenant(*words, exit=exit).stderr
    assert lab.status()["generation"] == generation
    assert (lab.keys("a1"), lab.keys("b2")) == (ACME, NOTHING)

    assert "(partly of acme)" in lab.ibtenant("isolate", "a1:mlx5_1", "spare").stdout
    assert (lab.keys("a1:mlx5_0"), lab.keys("a1:mlx5_1")) == (ACME, NOTHING)
    assert "is isolated" in lab.ibtenant("lease", "add", "job", "spare", exit=1).stderr
    assert lab.status()["leases"] == 0
    lab.ibtenant("release", "a1")
    assert lab.keys("a1") == ACME


def test_a_full_disk_does_not_stop_it_and_a_restart_does_not_undo_it(lab):
    with lab.shim.disk_error():
        assert "No space" in lab.ibtenant("isolate", "a2", exit=1).stderr
        assert lab.keys("a2") == NOTHING and isolated(lab) == ["a2"]
    wait_for(lambda: lab.records("isolate") and lab.status()["healthy"], "the late save")
    with lab.shim.disk_error():
        lab.ibtenant("isolate", "b2", exit=1)
        lab.kill()
    lab.start()
    assert isolated(lab) == ["a2"] and "b2:mlx5_0" in lab.alarms("frozen")[0]["message"]
    assert (lab.keys("a2"), lab.keys("b2"), lab.keys("b1")) == (NOTHING, NOTHING, BANK)


def test_it_succeeds_only_once_every_port_has_been_read_back(lab):
    cut_uplinks(lab, "leaf2")
    lab.sweep()
    said = lab.ibtenant("isolate", "a2", exit=1).stdout
    assert said.startswith("Still isolating a2") and "a2:mlx5_1" in said
    again = lab.ibtenant("isolate", "a2", exit=1)
    assert "a2:mlx5_1" in again.stdout + again.stderr and "Isolated" not in again.stdout
    mend_uplinks(lab, "leaf2")
    lab.sweep()
    lab.ibtenant("isolate", "a2")
    assert lab.keys("a2") == NOTHING


def test_neither_a_new_card_nor_a_new_name_gets_a_repaired_host_its_keys(lab):
    lab.apply({"all.conf": section("partition", "scratch", pkey=0x200, limited=["ALL_CAS"])})
    lab.unlink("a2:mlx5_1")
    lab.sweep()
    lab.ibtenant("isolate", "a2", "--repair", "--reason", "RMA 17")
    assert "Out for repair: a2 (of acme)" in lab.ibtenant("status").stdout
    lab.relink("a2:mlx5_1")
    lab.swap_card("a2:mlx5_0")
    lab.sweep()
    assert lab.keys("a2") == NOTHING and lab.keys("spare") == {0x0200, 0x7fff}
    lab.ibtenant("enroll", "--update", "--accept-swap", "a2:mlx5_0")
    lab.apply()
    assert lab.keys("a2") == NOTHING
    lab.ibtenant("status")
    lab.ibtenant("release", "a2")
    assert lab.keys("a2") == ACME | {0x0200}

    lab.ibtenant("isolate", "b2")
    inventory = (lab.policy / "inventory.conf").read_text().replace('"b2"', '"b9"')
    lab.apply({"inventory.conf": inventory, **tenant("bank", 0x20, ["b1", "b9"], uses=["storage"])})
    assert lab.keys("b2") == NOTHING
    lab.ibtenant("release", "b9")
    assert lab.keys("b2") == BANK | {0x0200}


def test_a_new_card_stays_isolated_when_its_host_is_renamed_later(lab):
    lab.ibtenant("isolate", "b2")
    lab.swap_card("b2:mlx5_0")
    lab.sweep()
    lab.ibtenant("enroll", "--update", "--accept-swap", "b2:mlx5_0")
    lab.apply()
    assert lab.ibtenant("apply", "--json").json["changed"] is False
    inventory = (lab.policy / "inventory.conf").read_text().replace('"b2"', '"b9"')
    lab.apply({"inventory.conf": inventory, **tenant("bank", 0x20, ["b1", "b9"], uses=["storage"])})
    assert lab.keys("b2") == NOTHING
    plan = lab.ibtenant("rollback", "--to", "1", "--dry-run", "--json").json["id"]
    lab.ibtenant("rollback", "--to", "1", "--plan", plan)
    assert lab.keys("b2") == NOTHING


def test_the_longest_names_and_reasons_survive_a_restart(lab):
    host, port = "h" * 255, "p" * 255
    inventory = (lab.policy / "inventory.conf").read_text()
    lab.apply({"inventory.conf": inventory.replace('"spare"', f'"{host}"')
               .replace('"mlx5_1"', f'"{port}"')})
    lab.ibtenant("isolate", f"{host}:{port}", "--reason", "x" + "\u00e9" * 300)
    lab.restart()
    assert isolated(lab) == [f"{host}:{port}"]
    lab.ibtenant("audit", "verify")
    assert f"Released {host}:{port}." in lab.ibtenant("release", host).stdout


def test_isolating_a_refused_card_does_not_block_later_changes(lab):
    stranger = 0x2c9030000beef
    lab.apply({"all.conf": section("partition", "scratch", pkey=0x200, full=["stor1"],
                                   limited=["ALL_CAS"]),
               "never.conf": section("never", "out", from_=[f"{stranger:#x}"], to=["stor1"])})
    lab.set_guid("spare:mlx5_0", stranger)
    lab.sweep()
    lab.ibtenant("isolate", f"{stranger:#x}")
    lab.apply(MOVE_A2)
    assert (lab.keys("spare:mlx5_0"), lab.keys("a2")) == (NOTHING, BANK | {0x0200})


def test_it_says_whom_the_default_key_still_reaches(lab):
    assert lab.ibtenant("isolate", "a1").stderr == ""
    lab.apply({"default.conf": section("partition", "default", pkey=0x7fff, full=["stor1", "SELF"],
                                       limited=["ALL"])})
    assert "still reaches 1 port outside management, such as stor1:mlx5_0" \
        in lab.ibtenant("isolate", "a2").stderr


def test_the_master_does_not_hand_over_to_an_isolated_manager(make_lab):
    lab = make_lab(sm_port="mgmt1", opensm_options=NO_TIMED_SWEEPS)
    standby = start_standby(lab)
    lab.sweep()
    assert "a standby has its own list" in lab.ibtenant("isolate", "mgmt2").stderr
    assert "its host is isolated" in lab.alarms("foreign_sm")[0]["fix"]
    with lab.shim.capture() as packets:
        standby.restart(opensm_options={**standby.opensm_options, "sm_priority": 15})
        lab.sweep()
    assert not [packet for packet in packets
                if (packet.method, packet.attribute) == ("Set", "SMInfo")]
    assert lab.status()["role"] == "master" and lab.keys("mgmt2") == NOTHING


def test_a_card_that_only_the_former_master_had_enrolled_is_cut_off_by_its_cable(make_lab):
    lab = make_lab(sm_port="mgmt1", opensm_options=NO_TIMED_SWEEPS)
    standby = start_standby(lab)
    lab.swap_card("a2:mlx5_0")
    lab.sweep()
    lab.ibtenant("enroll", "--update", "--accept-swap", "a2:mlx5_0")
    lab.apply()
    fail_over(lab, standby)
    assert lab.keys("a2") == ACME
    standby.ibtenant("isolate", "a2")
    assert lab.keys("a2") == NOTHING


def test_a_standby_keeps_it_and_a_held_port_loses_what_it_kept(make_lab):
    lab = make_lab(sm_port="mgmt1", opensm_options=NO_TIMED_SWEEPS)
    standby = start_standby(lab)
    key = lease(lab, "job", "spare")
    assert "on the master's host too" in standby.ibtenant("isolate", "a2", exit=1).stderr
    assert lab.keys("a2") == ACME
    fail_over(lab, standby)
    assert lab.keys("a2") == NOTHING and key in lab.keys("spare")
    standby.ibtenant("isolate", "spare")
    assert lab.keys("spare") == NOTHING
    standby.apply()
    assert lab.keys("a2") == NOTHING and isolated(standby) == ["a2", "spare"]


def test_a_standby_that_isolates_the_master_still_defers_to_it(make_lab):
    lab = make_lab(sm_port="mgmt1", opensm_options=NO_TIMED_SWEEPS)
    standby = start_standby(lab)
    standby.ibtenant("isolate", "mgmt1", "0x1234", exit=1)
    standby.restart()
    assert isolated(standby) == ["0x0000000000001234", "mgmt1"]
    assert (lab.status()["role"], standby.status()["role"]) == ("master", "standby")


def test_a_standby_that_was_not_told_gives_keys_back_only_by_a_plan(make_lab):
    lab = make_lab(sm_port="mgmt1", opensm_options=NO_TIMED_SWEEPS)
    assert "standby" not in lab.ibtenant("isolate", "spare").stderr
    standby = start_standby(lab)
    lab.sweep()
    assert "run `ibtenant isolate` on its host too" in lab.ibtenant("isolate", "a2", "stor1").stderr
    lab.unlink("b2")
    fail_over(lab, standby)
    assert "In doubt: b2:mlx5_[0-1]" in standby.ibtenant("show", "host", "b2").stdout
    lab.relink("b2")
    standby.sweep()
    said = standby.ibtenant("why", "a2", "a1", exit=1).stdout
    assert "Held: a2:mlx5_[0-1]" in said and "may be stale" in said
    assert "give keys to a2,stor1, which" in standby.ibtenant("apply", exit=1).stderr
    assert lab.keys("a2") == lab.keys("stor1") == NOTHING

    standby.ibtenant("isolate", "stor1")
    plan = standby.ibtenant("plan", "--json").json["id"]
    lines = standby.ibtenant("apply", "--plan", plan).stdout.splitlines()
    assert lines[1].startswith("  a2: found running") and lines[2].startswith("  b2: has only")
    assert (lab.keys("a2"), lab.keys("b2"), lab.keys("stor1")) == (ACME, BANK, NOTHING)


def test_only_apply_speaks_of_a_trial(lab):
    lab.write(MOVE_A2)
    assert "It is rolled back at" in lab.ibtenant("apply", "--confirm", "1h").stdout
    for words in (("isolate", "b1"), ("release", "b1"), ("lease", "add", "job", "spare"),
                  ("lease", "end", "job")):
        said = lab.ibtenant(*words).stdout
        assert "is in force" in said and "rolled back" not in said

"""What `status` and the timers do while sweeps or read-backs get nowhere."""

import threading

from harness import wait_for
from harness.changes import ACME, NOTHING, tenants
from harness.managers import lease


def test_the_engine_sees_a_sweep_that_is_stuck(lab):
    """tests/unit/test_engine_timers.c has the alarm that follows, 20 seconds later."""
    with lab.shim.fault("hold", "Get", "SwitchInfo") as rule:
        lab.signal()
        wait_for(lambda: rule.hits, "discovery")
        # Longer than the plugin takes to ask OpenSM whether the sweep has ended unannounced.
        reply = lab.request("apply", timeout=700_000)
        assert reply["error"] == "timed_out"
        assert lab.status()["phase"] == "discovering"
    wait_for(lambda: lab.status()["phase"] == "idle", "the end of the sweep")
    assert lab.status()["healthy"]


def test_a_manager_that_has_not_seen_the_fabric_is_not_healthy(make_lab):
    lab = make_lab(start=False)
    with lab.shim.fault("hold", "Get", "SwitchInfo") as rule:
        lab.start(wait=False)
        wait_for(lambda: rule.hits, "discovery")
        assert "not_watching" in lab.ibtenant("status", exit=1).stdout
    wait_for(lambda: lab.status()["healthy"], "the first sweep")


def test_last_verified_stands_still_while_nothing_can_be_read(make_lab):
    lab = make_lab(plugin_options={"verify_interval": "200ms"})
    wait_for(lambda: lab.status()["statistics"]["last_verified"], "a read-back")

    def failed_passes():
        return len([record for record in lab.records("verified") if record["unread"]])
    with lab.shim.fault("reject", "Get", "PKeyTable"):
        wait_for(failed_passes, "a read-back that fails")
        last, passes = lab.status()["statistics"]["last_verified"], failed_passes()
        wait_for(lambda: failed_passes() > passes + 1, "two more")
        assert lab.status()["statistics"]["last_verified"] == last


def test_sweeps_in_a_row_starve_neither_an_expiry_nor_a_rollback(lab):
    lab.apply(tenants(["a1"], ["b1", "b2"]), "--confirm", "2s")
    lease(lab, "job", "spare", duration=2_000_000)
    # A failed write makes OpenSM begin its next sweep at once, and lost reads make each one long.
    with lab.shim.fault("reject", "Set", "LinearForwarding"), \
            lab.shim.fault("reject", "Set", "PortInfo", target="b1:mlx5_0"):
        stop = threading.Event()

        def storm():
            while not stop.wait(0.001):
                lab.signal()
        thread = threading.Thread(target=storm)
        thread.start()
        try:
            wait_for(lambda: lab.status()["leases"] == 0 and not lab.status()["confirm_by"],
                     "both timers")
        finally:
            stop.set()
            thread.join()
    lab.sweep()
    assert (lab.keys("a2"), lab.keys("spare")) == (ACME, NOTHING)

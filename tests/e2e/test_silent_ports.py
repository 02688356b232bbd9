"""What the log can say of the past while a port does not answer."""

from harness import wait_for
from harness.changes import MOVE_A2
from harness.reports import findings_of, now, report


def silence(lab, card):
    return lab.shim.fault("drop", attribute="PKeyTable", target=card)


def assert_in_doubt(lab, *period):
    assert findings_of(report(lab, "qualified", "--tenant", "acme", *period)) == ["unconfirmed"]
    for other in ("bank", "a2"):
        lab.ibtenant("why", "acme", other, *period, exit=2)
    assert not lab.ibtenant("audit", "reach", "acme", "--json", *period, exit=1).json["complete"]


def test_a_silent_port_may_still_have_its_former_tenants_key(make_lab):
    lab = make_lab(plugin_options={"audit_rotate": 4096})
    with silence(lab, "a2:mlx5_0"):
        lab.apply(MOVE_A2, exit=1)
        assert_in_doubt(lab, "--from", now())
        # A snapshot has the table that was last read, and is no new reading.
        count = len(lab.records("snapshot"))
        lab.apply({"note.conf": "# fills the file\n" * 16384}, exit=(0, 1))
        wait_for(lambda: len(lab.records("snapshot")) > count, "a snapshot")
        assert_in_doubt(lab, "--from", now())
        assert findings_of(report(lab, "qualified")) == ["unconfirmed"]
    wait_for(lambda: not lab.alarms("unconfirmed"), "the port to answer")
    report(lab, "apart", "--tenant", "acme", "--from", now())


def test_a_read_back_that_missed_a_port_does_not_end_the_search_for_drift(make_lab):
    lab = make_lab(plugin_options={"verify_interval": "2s"})
    wait_for(lambda: lab.records("verified"), "a read-back")
    with silence(lab, "a1:mlx5_0"):
        lab.write_table("a1:mlx5_0", [0x8010, 0x0100, 0x8020, 0x7fff])
        end = now()
        wait_for(lambda: lab.records("verified")[-1]["unread"], "a read-back that misses it")
    wait_for(lambda: lab.records("drift"), "the drift to be found")
    report(lab, "not_apart", "--to", end)

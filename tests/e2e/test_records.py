"""What the audit log says of its writer, of absent hosts, of refusals and of sudo."""

import os
import socket


def writer_of(record):
    return {key: record[key] for key in ("writer", "site", "sm_host", "version", "simulated")}


def this_writer(lab, writer, site):
    return {"writer": writer, "site": site, "sm_host": socket.gethostname(), "simulated": True,
            "version": lab.ibtenant("--version").stdout.split()[1]}


def test_starts_and_snapshots_name_the_plugin_and_its_site(lab):
    lab.restart(plugin_options={"site": "Z\u00fcrich-1"})
    for kind in "start", "snapshot":
        records = lab.records(kind)
        assert writer_of(records[0]) == this_writer(lab, "plugin", None)
        assert writer_of(records[-1]) == this_writer(lab, "plugin", "Z\u00fcrich-1")

    lab.restart(plugin_options={"site": "x" * 101})
    assert "site takes a name of 1 to 100 bytes" in lab.alarms("options")[0]["message"]
    assert lab.records("start")[-1]["site"] is None


def test_a_reading_names_its_site_and_who_took_it(lab, tmp_path):
    state = ("--state", tmp_path / "readings")
    for words, error in ((["--site", "x"], "needs --record"),
                         (["--record", "--site", ""], "--site takes a name of 1 to 100 bytes")):
        assert error in lab.ibtenant(*state, "verify", *words, exit=2).stderr
    assert not state[1].exists()

    lab.ibtenant(*state, "verify", "--record", "--site", "hall 2\033")
    records = {record["type"]: record
               for record in lab.ibtenant(*state, "audit", "show", "--json").json["records"]}
    for kind in "start", "snapshot":
        assert writer_of(records[kind]) == this_writer(lab, "verify", "hall 2\\x1b")
    assert records["start"]["actor"]["uid"] == os.getuid()
    assert records["policy_accepted"]["actor"] == records["start"]["actor"]

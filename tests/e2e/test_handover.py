"""Bundles and feeds of the logs of running subnet managers."""

import socket

from harness import wait_for
from harness.changes import AS_AT_FIRST, MOVE_A2
from harness.logs import Follower, files

SECRETS = {"m_key": "0x5ec2e75ec2e75ec1", "sm_key": "0x5ec2e75ec2e75ec2",
           "sa_key": "0x5ec2e75ec2e75ec3"}
SMALL_FILES = {"audit_rotate": 4096}


def test_a_bundle_of_live_logs_is_signed_to_its_end(make_lab, ibtenant, tmp_path):
    lab = make_lab(opensm_options=SECRETS, plugin_options=SMALL_FILES)
    standby = lab.standby(opensm_options=SECRETS)
    for number, policy in enumerate([MOVE_A2, AS_AT_FIRST, MOVE_A2]):
        lab.apply(policy)
        last = lab.records()[-1]
        bundle = tmp_path / f"{number}.tar"
        made = ibtenant("--state", lab.state, "audit", "bundle", "--json", "--also", standby.state,
                        bundle).json["logs"]
        checked = ibtenant("--state", bundle, "audit", "verify", "--strict", "--json")
        master, _ = checked.json["logs"]
        assert master["last_seq"] == made[0]["last_seq"] >= last["seq"]
        assert master["state"] == f"{bundle}/{socket.gethostname()}"
        ibtenant("--state", bundle, "why", "a2", "b1", "--at", last["time"],
                 exit=int(policy is AS_AT_FIRST))
    assert len(files(lab.state)) > 1
    content = bundle.read_bytes().lower()
    assert b"private key" not in content
    for secret in SECRETS.values():
        assert secret[2:].encode() not in content and b"%d" % int(secret, 16) not in content


def test_a_feed_has_each_record_once(make_lab, tmp_path):
    lab = make_lab(plugin_options=SMALL_FILES)
    with Follower(lab.state, tmp_path) as follower:
        lab.apply(MOVE_A2)
        lab.restart()
        follower.wait_for(lab.state)
        lab.apply(AS_AT_FIRST)
        lab.kill()
        lab.start()
        assert follower.end() == ""
    lab.apply(MOVE_A2)
    with Follower(lab.state, tmp_path) as follower:
        with lab.shim.disk_error():
            lab.apply(AS_AT_FIRST, exit=(1, 2))
        wait_for(lambda: lab.records("gap"), "the log to be written again")
        lab.stop()
        follower.wait_for(lab.state)
        assert follower.end() == ""
        assert follower.records() == lab.records() and len(files(lab.state)) > 1

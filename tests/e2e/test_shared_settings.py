"""A shared store with TLS, one that is named wrongly, and one that is full."""

import random

import pytest

from harness import wait_for
from harness.changes import ACME, BANK, MOVE_A2, NOTHING, key_writes
from harness.etcd import Authority
from harness.managers import lease


def comment(size):
    """A policy file that does not compress."""
    digits = random.Random(size).randbytes(size // 2).hex()
    return "".join(f"# {digits[start:start + 80]}\n" for start in range(0, size, 80))


def test_tls_works_and_a_wrong_url_or_certificate_is_named_and_changes_nothing(
        make_etcd, make_team, tmp_path):
    etcd = make_etcd(tls=True)
    main, standby = make_team(etcd=etcd)
    assert lease(standby, "job", "spare") in main.keys("spare")
    standby.stop()
    right, stranger = main.plugin_options, Authority(tmp_path / "stranger")
    certificate, key = stranger.issue("client")
    nobody = etcd.url(etcd.reserve())
    before = main.tables().snapshot()
    with main.shim.capture() as packets:
        for wrong, cause in [({"store": nobody}, nobody),
                             ({"store_ca": stranger.certificate}, "certificate"),
                             ({"store_cert": certificate, "store_key": key}, "certificate"),
                             ({"store_key": tmp_path / "absent.key"}, "absent.key")]:
            main.restart(plugin_options={**right, **wrong})
            wait_for(lambda: cause in str(main.status()["alarms"]), f"an alarm about {wrong}")
            assert "store" in main.ibtenant("lease", "add", "next", "b2", exit=1).stderr
    assert key_writes(packets) == [] and main.tables().snapshot() == before
    main.restart(plugin_options=right)
    main.ibtenant("lease", "end", "job")
    assert main.keys("spare") == NOTHING


@pytest.mark.parametrize("option, value", [("store", "ftp://127.0.0.1:1"), ("store_prefix", "")])
def test_a_malformed_option_does_not_leave_a_manager_on_its_own(lab, make_etcd, option, value):
    lab.restart(plugin_options={**make_etcd(1).options(), option: value})
    wait_for(lambda: f"osmtenant.{option}" in str(lab.status()["alarms"]), "the alarm")
    assert lab.ibtenant("lease", "add", "job", "spare", exit=1).stderr
    assert (lab.keys("a1"), lab.keys("spare")) == (ACME, NOTHING)


def test_a_policy_over_the_request_limit_works_and_a_full_store_stops_grants(make_etcd, make_team):
    etcd = make_etcd(quota=16 << 20)
    main, standby = team = make_team(etcd=etcd)
    main.apply({**MOVE_A2, **{f"note{n}.conf": comment((1 << 20) + n) for n in range(2)}})
    team.wait_until_agreed()
    assert standby.status()["digest"] == main.status()["digest"] and main.keys("a2") == BANK

    wait_for(lambda: etcd.etcdctl("put", "ballast", input="x" * (1 << 20), exit=None).returncode,
             "the store to fill up")
    said = main.ibtenant("lease", "add", "job", "spare", exit=1).stderr
    assert "store" in said and "space" in said + str(main.alarms("store_unavailable"))
    assert (main.keys("a2"), main.keys("spare")) == (BANK, NOTHING)
    main.ibtenant("isolate", "b2", exit=1)
    assert main.keys("b2") == NOTHING

    revision = etcd.etcdctl("del", "ballast", "-w", "json").json["header"]["revision"]
    for words in ["compact", "--physical", revision], ["defrag"], ["alarm", "disarm"]:
        etcd.etcdctl(*words)
    wait_for(lambda: standby.status()["isolated"], "the standby to learn of the isolation")

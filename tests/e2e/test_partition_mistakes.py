"""Mistakes in a partition file with which stock OpenSM opens the fabric or loses members.

Here the same mistake in a policy is either harmless or rejected, and the tenants stay apart.
"""

import pytest

from harness import FULL, base_policy, section, star, tenant, two_leaves, two_tenants

ACME, BANK = ["a1", "a2"], ["b1", "b2"]
FILE = "tenants.d/acme.conf"
TOPOLOGY = two_leaves()
GOOD = two_tenants(TOPOLOGY)[FILE]


def services(count):
    names = [f"service{number}" for number in range(count)]
    text = "".join(section("service", name, pkey=0x200 + number, hosts=["spare"], ipoib=False)
                   for number, name in enumerate(names))
    return {"services.conf": text, **tenant("acme", 0x10, ACME, uses=names)}


def plain(**settings):
    return {"plain.conf": section("partition", "plain", pkey=0x300, **settings)}


REJECTED = {
    "empty file": ({FILE: ""}, FILE, "empty"),
    "parse error": ({FILE: GOOD.replace("pkey =", "pkey")}, FILE, "expected '='"),
    "half written": ({FILE: GOOD[:GOOD.index('"a2"')]}, FILE, "ends inside"),
    "no closing brace": ({FILE: GOOD[:-2]}, FILE, "ends inside"),
    "stray A": (plain(full=["A"]), "plain.conf", "no host 'A'"),
    "ALL as full members": (plain(full=["ALL"]), "plain.conf", "bridges"),
    "ALL with nothing after it": ({"plain.conf": 'partition "p" { pkey = 0x300  ALL = }'},
                                  "plain.conf", "ALL"),
    "misspelt limited": ({FILE: GOOD.replace("hosts", "limted")}, FILE, "limited"),
    "two names on one key": (tenant("acme", 0x20, ACME), "tenants.d/", "0x0020"),
    "one key with and without the top bit": (tenant("acme", 0x8020, ACME), "tenants.d/", "0x0020"),
    "a key of 17 bits": (tenant("acme", 0x10020, ACME), FILE, "0x10020"),
    "more keys than the card holds": (services(130), ".conf", "keys"),
    "more keys than the switch port holds": (services(40), ".conf", "switch port"),
}


@pytest.mark.parametrize("files, place, words", REJECTED.values(), ids=REJECTED.keys())
def test_it_is_rejected_and_nothing_changes(make_lab, files, place, words):
    lab = make_lab(enforcement=True, switch_port_keys=32)
    before, generation = lab.tables().snapshot(), lab.status()["generation"]
    # A good edit beside the bad one must not get through either.
    lab.write({**tenant("bank", 0x20, ["b1"]), **files})
    lab.sweep(exit=1)

    tables = lab.tables()
    assert tables.snapshot() == before
    tables.assert_apart(ACME, BANK)
    assert {port.peer.enforcement for port in tables.cards} == {(True, True)}
    assert lab.status()["generation"] == generation and lab.alarms("policy_rejected")
    rejected, = lab.records("policy_rejected")
    assert any(place in (d["file"] or "") and words in d["message"] and d["severity"] == "error"
               for d in rejected["diagnostics"]), rejected["diagnostics"]


def test_stock_opensm_does_open_the_fabric_on_a_half_written_file(lab):
    lab.stop()
    path = lab.state / "partitions.conf"
    text = path.read_text()
    path.write_text(text[:text.index("0x0020") + 6])
    lab.start(plugin=False)
    assert lab.reach(ACME, BANK)


@pytest.mark.parametrize("encode", [lambda text: text.replace("\n", "\r\n"),
                                    lambda text: "\ufeff# a comment\n" + text.rstrip()],
                         ids=["CRLF", "BOM before a comment"])
def test_an_editors_habits_are_harmless(make_lab, encode):
    lab = make_lab(policy={name: encode(text) for name, text in two_tenants(TOPOLOGY).items()})
    assert lab.keys(ACME) == {0x8010, 0x0100, 0x7fff}
    lab.assert_apart(ACME, BANK)


def test_a_line_of_hundreds_of_guids_loses_nobody(make_lab):
    topology = star("b1").add_switch("leaf2", ports=240).link("leaf1", "leaf2")
    hosts = [f"a{number}" for number in range(230)]
    for host in hosts:
        topology.add_host(host, "leaf2")
    files = tenant("acme", 0x10, [f"{topology.guid(host):#018x}" for host in hosts])
    assert max(map(len, files[FILE].splitlines())) > 4094
    lab = make_lab(topology, {**base_policy(topology), **files, **tenant("bank", 0x20, ["b1"])})
    for plugin in True, False:
        if not plugin:
            lab.restart(plugin=False)
        tables = lab.tables()
        assert tables.keys(hosts) == {0x8010, 0x7fff}
        tables.assert_apart(hosts, "b1")


@pytest.mark.parametrize("guid, words", [(TOPOLOGY.guid("spare") - 1, "node GUID"),
                                         (0x0002c903deadbeef, "0x0002c903deadbeef")],
                         ids=["node GUID", "unknown GUID"])
def test_a_guid_that_is_no_port_is_not_skipped_in_silence(lab, guid, words):
    lab.write(tenant("acme", 0x10, [*ACME, f"{guid:#018x}"]))
    said = lab.ibtenant("apply", exit=(0, 1)).stderr
    assert f"{FILE}:3" in said and words in said
    tables = lab.tables()
    assert tables.keys("spare") == {0x7fff}
    tables.assert_apart(ACME, BANK, "spare")


def test_a_port_that_shrinks_from_43_keys_to_3_keeps_none_of_the_rest(make_lab):
    lab = make_lab(policy={**two_tenants(TOPOLOGY), **services(41)}, switch_port_keys=64)
    assert len(lab.keys("a1")) == 43
    lab.write({FILE: GOOD})
    lab.sweep(exit=0)
    assert lab.keys("a1") == {0x10 | FULL, 0x0100, 0x7fff}

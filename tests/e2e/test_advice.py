"""Advice on roots, and imported policies, judged by what the real OpenSM does with them."""

import re

from harness import base_policy, section, star, tenant, wait_for
from harness.directors import two_directors
from harness.routes import Routes, routing

HOSTS = [f"n{edge}-{host}" for edge in range(1, 5) for host in (1, 2)]


def test_the_advised_roots_use_as_many_links_as_check_says(make_lab):
    topology = two_directors()
    lab = make_lab(topology, {**base_policy(topology), **routing("ftree")}, sm_port="n1-1")

    def check():
        return lab.ibtenant("check", "--topology", lab.topology_file).stderr

    def links_used(engine, roots):
        lab.apply(routing(engine, roots=roots))
        now = wait_for(lambda: not (now := lab.status()["routing"])["pending"] and now, "a reroute")
        assert now["engine"] == engine
        return len(Routes(lab.tables(routes=True)).load(HOSTS))

    assert lab.status()["routing"]["engine"] == "minhop"
    advised = re.findall(r'"(.*?)"', re.search(r"roots = {(.*?)}", check())[1])
    assert advised == ["A-top[1-2]", "B-top[1-2]"]
    assert links_used("ftree", advised) == 32 and "roots" not in check()
    assert links_used("ftree", ["A-spare"]) == 16
    assert "ftree can use 16 links between switches where it could use 32" in check()
    assert links_used("updn", ["A-top[1-2]"]) <= 16
    assert "updn can use 16 links between switches where it could use 32" in check()


def test_a_card_that_a_list_adds_to_an_isolated_host_is_isolated_too(make_lab):
    topology = star("a1", "new")
    inventory = re.sub(r'(?s)host "new" {.*?\n}\n', "", topology.inventory())
    lab = make_lab(topology, {**base_policy(topology), "inventory.conf": inventory,
                              **tenant("acme", 0x10, ["a1"])}, sm_port="mgmt1")
    lab.ibtenant("isolate", "a1")
    lab.ibtenant("enroll", "--update", "--hosts-csv", "-",
                 input=f"{topology.guid('new'):#x},a1,mlx5_1")
    lab.apply()
    assert lab.keys("new") == {0x7fff}
    lab.ibtenant("release", "a1")
    assert lab.keys("new") == {0x8010, 0x7fff}


def test_upstream_opensm_is_never_given_all_vcas(make_lab):
    topology = star("a1", "b1")
    policy = {**base_policy(topology),
              "acme.conf": section("tenant", "acme", pkey=0x10, hosts=["a1"]),
              "guests.conf": section("partition", "guests", pkey=0x30, full=["b1"],
                                     limited=["ALL_VCAS"], ipoib=True, index0=True)}
    lab = make_lab(topology, policy, sm_port="mgmt1")
    assert lab.keys("a1") == {0x8010, 0x7fff} and lab.keys("b1") == {0x8030, 0x7fff}
    net = (lab.state / "partitions.conf").read_text()
    assert "guests=0x0030" in net and "VCAS" not in net
    assert "PARSE ERROR" not in lab.log()

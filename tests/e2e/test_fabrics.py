"""Whole fabrics brought up: the examples, real clusters, and generated fat trees."""

import re
import shlex
import shutil

import pytest

from harness import FULL, ROOT, section, tenant

DEFAULT, STORAGE, TENANTS = 0x7fff, 0x100, 16
EXAMPLES = ROOT / "examples"


def numbered(prefix, first, last, width):
    return [f"{prefix}{number:0{width}}" for number in range(first, last + 1)]


# The hosts that share a table, and that table; its first key must be at index 0.
EXAMPLE_TABLES = {
    "dgx-pod": [(numbered("mgmt", 1, 5, 2), [0xffff]),
                (["dgx01", "dgx02"], [0x8010, DEFAULT]),
                (["dgx03", "dgx04"], [0x8020, DEFAULT])],
    "gpu-cloud": [(["mgmt01", "mgmt02"], [0xffff]),
                  (numbered("stor", 1, 3, 2), [0x8100, DEFAULT]),
                  (["stor04"], [0x8101, DEFAULT]),
                  (numbered("gpu", 1, 6, 3), [0x8010, 0x100, DEFAULT]),
                  (numbered("gpu", 7, 10, 3), [0x8020, 0x101, DEFAULT]),
                  (["gpu011", "gpu012"], [0x8030, 0x100, DEFAULT]),
                  (["gpu013", "gpu014"], [0x8040, 0x100, DEFAULT]),
                  (["gpu015", "gpu016"], [DEFAULT])],
}


@pytest.mark.parametrize("example", EXAMPLE_TABLES)
def test_example_runs(make_lab, example):
    lab = make_lab(EXAMPLES / example / "fabric.topo", EXAMPLES / example / "policy")
    tables = lab.tables()
    expected = EXAMPLE_TABLES[example]
    assert len(tables.cards) == sum(len(tables.ports(hosts)) for hosts, _ in expected)
    for hosts, keys in expected:
        assert tables.keys(hosts) == set(keys)
        assert {port.table[0] for port in tables.ports(hosts)} == {keys[0]}
    lab.ibtenant("verify")


@pytest.mark.parametrize("example", EXAMPLE_TABLES)
def test_example_readme_answers_as_it_says(ibtenant, example):
    lines = re.findall(r"^    ibtenant (--policy policy (?:check|why) [^#\n]*)(?:# exit (\d))?",
                       (EXAMPLES / example / "README.md").read_text(), re.M)
    assert len(lines) == 3
    for line, code in lines:
        ibtenant(*shlex.split(line), cwd=EXAMPLES / example, exit=int(code or 0))


def test_the_clouds_assertion_guards_the_vault(ibtenant, tmp_path):
    shutil.copytree(EXAMPLES / "gpu-cloud/policy", tmp_path / "p", copy_function=shutil.copyfile)
    acme = tmp_path / "p/tenants.d/acme.conf"
    acme.write_text(acme.read_text().replace('"storage"', '"storage", "vault"'))
    assert "cardholder-data" in ibtenant("--policy", "p", "check", exit=1).stderr


def test_the_clouds_share_does_what_its_readme_says(ibtenant, tmp_path):
    shutil.copytree(EXAMPLES / "gpu-cloud/policy", tmp_path / "p", copy_function=shutil.copyfile)
    share, = re.findall(r"^    share .*\n", (EXAMPLES / "gpu-cloud/README.md").read_text(), re.M)
    globex = tmp_path / "p/tenants.d/globex.conf"
    globex.write_text(globex.read_text().replace("\n}", f"\n{share}}}"))
    ibtenant("--policy", "p", "check", "--strict")
    ibtenant("--policy", "p", "why", "initech", "gpu011")
    ibtenant("--policy", "p", "why", "initech", "gpu012", exit=1)
    globex.write_text(globex.read_text().replace("initech", "bank"))
    assert "cardholder-data" in ibtenant("--policy", "p", "check", exit=1).stderr


def split_into_tenants(hosts):
    """The policy's files, and {port GUID: table} worked out here, with no help from the product."""
    names, files = list(hosts), {}
    tables = {name: [FULL | DEFAULT] for name in names[:2]}
    tables.update({name: [FULL | STORAGE, DEFAULT] for name in names[2:6]})
    files["fabric.conf"] = (section("management", hosts=names[:2])
                            + section("service", "storage", pkey=STORAGE, hosts=names[2:6]))
    for number in range(TENANTS):
        pkey, (limited, *full) = 0x10 + number, names[7 + number::TENANTS]
        files.update(tenant(f"t{number}", pkey, full, limited=[limited], uses=["storage"]))
        tables.update({name: [FULL | pkey, STORAGE, DEFAULT] for name in full})
        tables[limited] = [pkey, STORAGE, DEFAULT]
    return files, {guid: table for name, table in tables.items() for guid in hosts[name]}


@pytest.mark.large
@pytest.mark.parametrize("name", ["dgx-ndr.topo", "selene-compute.topo"])
def test_a_real_cluster_is_split_as_the_policy_says(ibtenant, make_lab, shared, name):
    path = shared(f"data/topology/{name}")
    enrolled = ibtenant("enroll", "--topology", path, "--json").json["hosts"]
    hosts = {host["name"]: [int(port["guid"], 16) for port in host["ports"]] for host in enrolled}
    files, expected = split_into_tenants(hosts)
    files["inventory.conf"] = ibtenant("enroll", "--topology", path).stdout

    lab = make_lab(path, files, timeout=600)
    cards = lab.tables().cards
    in_file = re.findall(r"^\[\d+\]\((\w+)\)", path.read_text(), re.M)
    assert sorted(card.guid for card in cards) == sorted(int(guid, 16) for guid in in_file)
    assert len(expected) > len(cards) * 0.8
    for card in cards:
        table = expected.get(card.guid, [DEFAULT])
        assert card.keys == card.peer.keys == set(table) and card.table[0] == table[0], card.name
        assert card.state == "Active"
    assert lab.ibtenant("verify", "--json", timeout=600).json["read"]["switch_ports"] == len(cards)

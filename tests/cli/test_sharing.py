"""Shares, stale members of plain partitions, and `from_all_but`, on policy files alone."""

import pytest

from harness import section, tenant, two_leaves, two_tenants, write_files


def acme(members=("a1", "a2"), name="models", **share):
    share = {"pkey": 0x11, "hosts": ["a1"], "guests": ["bank", "corp"], **share}
    text = section("tenant", "acme", pkey=0x10, hosts=list(members))
    return {"tenants.d/acme.conf": text[:-2] + section("share", name, **share) + "}\n"}


def link(**lists):
    return {"link.conf": section("partition", "link", pkey=0x300, **lists)}


def never(**lists):
    return {"never.conf": section("never", "private", **lists)}


@pytest.fixture
def ask(ibtenant, tmp_path):
    """ask(files, *words) changes two_tenants() and the tenant corp in p, and runs a command."""
    write_files(tmp_path / "p", {**two_tenants(two_leaves()), **tenant("corp", 0x30, ["spare"])})

    def call(files, *words, **options):
        write_files(tmp_path / "p", files)
        return ibtenant("--policy", "p", *words, **options)
    return call


def test_guests_reach_the_shared_hosts_and_nothing_else(ask):
    assert "3 tenants, 1 service, 1 share," in ask(acme(), "check", "--strict").stdout
    assert ask({}, "why", "b1", "models", "--files").stdout == """\
yes: b1 reaches models
  0x0011, share "models": joins them
    b1:mlx5_0 is a limited member (tenants.d/acme.conf:7), like 1 more port
    a1:mlx5_0 is a full member (tenants.d/acme.conf:6), like 1 more port
From the policy folder; no device was read.
"""
    for one, other in ("bank", "corp"), ("bank", "a2"), ("stor1", "models"):
        ask({}, "why", one, other, exit=1)


def test_show_lists_a_share(ask):
    share, = [p for p in ask(acme(), "show", "partitions", "--json").json["partitions"]
              if p["kind"] == "share"]
    assert (share["hosts"], share["limited"]) == (["a1"], ["b1", "b2", "spare"])
    for name, shares, guest_of in ("acme", ["models"], []), ("bank", [], ["models"]):
        shown = ask({}, "show", "tenant", name, "--json").json
        assert (shown["shares"], shown["guest_of"]) == (shares, guest_of)
    assert "ib0.8011  models" in ask({}, "show", "tenant", "bank", "--env").stdout


def test_a_shared_host_that_left_is_a_finding_and_has_lost_the_key(ask):
    moved = {**acme(["a2"]), **tenant("corp", 0x30, ["spare", "a1"])}
    assert "acme.conf:6: warning: a1:mlx5_0 is not in tenant 'acme'" in ask(
        moved, "check", "--strict", exit=1).stderr
    ask({}, "check")
    ask({}, "why", "a1", "bank", exit=1)


@pytest.mark.parametrize("files, message", [
    ({**acme(), "tenants.d/corp.conf": None}, "acme.conf:7: error: there is no tenant 'corp'"),
    (acme(guests=["acme"]), "cannot be its guest too"),
    (acme(guests=["storage"]), "'storage' is a service, and this list takes tenants"),
    (acme(hosts=["ALL"]), "ALL is only for plain partitions"),
    (acme(pkey=0x20), "share 'models' has key 0x0020, and so has tenant 'bank'"),
    (acme(pkey=0x7fff), "0x7fff is the default partition's key"),
    (acme(name="bank"), "has a name that is already defined"),
    (acme(name="management"), "cannot name a share"),
    ({"x.conf": section("share", "x", pkey=0x11)}, "a share section belongs inside a tenant"),
    ({**acme(), **never(from_=["corp"], to=["acme"])}, "on key 0x0011 of 'models'"),
    (never(from_=["a1"], from_all_but=["a2"], to=["b1"]), "has both 'from' and 'from_all_but'"),
    (never(from_all_but=["0x99"], to=["b1"]), "excepts 0x0000000000000099, which the rest"),
    ({"x.conf": section("leases", may_use=["acme"])}, "this list takes services"),
])
def test_mistakes(ask, files, message):
    assert message in ask(files, "check", exit=1).stderr


@pytest.mark.parametrize("change, message", [
    (tenant("bank", 0x20, ["b2"]), "link.conf:4: warning: b1:mlx5_0 is in no tenant"),
    (tenant("acme", 0x10, ["a2"]), "link.conf:3: warning: a1:mlx5_0 is in no tenant"),
    ({**tenant("acme", 0x10, ["a2"]), **tenant("bank", 0x20, ["a1", "b1", "b2"])},
     "bridges tenant 'acme', but has none of its ports")])
def test_a_stale_member_of_a_bridge_is_a_finding(ask, change, message):
    ask(link(full=["a1"], limited=["b1", "b2", "stor1", "mgmt1"], bridges=["acme", "bank"]),
        "check", "--strict")
    assert message in ask(change, "check", "--strict", exit=1).stderr
    ask({}, "check")


@pytest.mark.parametrize("change, who", [
    (tenant("corp", 0x30, ["spare"], uses=["storage"]), "spare:mlx5_0 (tenants.d/corp.conf:4)"),
    ({"tenants.d/corp.conf": None, **link(full=["stor1"], limited=["spare"])}, "spare:mlx5_0"),
    (link(full=["stor1"], limited=["ALL_ROUTERS"]), "any unknown card (link.conf:4)"),
    ({"management.conf": section("management", hosts=["mgmt1", "mgmt2", "stor1"])},
     "any unknown card (built in)")])
def test_from_all_but_covers_whoever_comes_later(ask, change, who):
    ask(never(from_all_but=["acme", "bank", "management"], to=["storage"]), "check", "--strict")
    assert f"never 'private' fails: {who}" in ask(change, "check", exit=1).stderr


@pytest.mark.parametrize("before, change, after", [
    (link(full=["a1", "a2"], limited=["b1", "b2"], bridges=["acme", "bank"]),
     tenant("bank", 0x20, ["a1", "b1", "b2"]),
     link(full=["a2"], limited=["b1", "b2"], bridges=["acme", "bank"])),
    (link(full=["a1", "a2"]), {}, link(full=["a2"]))], ids=["to a tenant", "to none"])
def test_render_refuses_a_leaver_that_keeps_its_access(ask, tmp_path, before, change, after):
    ask(before, "render", "--out", "out")
    files = {path: path.read_text() for path in (tmp_path / "out").iterdir()}
    assert "a1:mlx5_0 leaves tenant 'acme' but stays in partition 'link'" in ask(
        {**tenant("acme", 0x10, ["a2"]), **change}, "render", "--out", "out", exit=1).stderr
    assert {path: path.read_text() for path in (tmp_path / "out").iterdir()} == files
    ask(after, "render", "--out", "out")
    ask(before, "render", "--out", "out")


@pytest.mark.parametrize("old, new", [("}", ""), ('"tenant"', '"name"'), ('"0x', '"0X0')])
def test_render_does_not_overlook_a_damaged_record(ask, tmp_path, old, new):
    ask({}, "render", "--out", "out")
    record = tmp_path / "out/tenancy.json"
    record.write_text(record.read_text().replace(old, new, 1))
    assert "not the file that render wrote" in ask({}, "render", "--out", "out", exit=2).stderr

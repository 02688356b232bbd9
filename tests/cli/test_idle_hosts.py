"""Which free hosts keep the services of the `leases` section, on policy files alone."""

import pytest

from harness import section, two_leaves, two_tenants, write_files

POOL = {"leases.conf": section("leases", hosts=["spare", "a1", "stor1"], uses=["storage"])}


@pytest.fixture
def ask(ibtenant, tmp_path):
    write_files(tmp_path / "p", two_tenants(two_leaves()))

    def call(files, *words, **options):
        write_files(tmp_path / "p", files)
        return ibtenant("--policy", "p", *words, **options)
    return call


def test_a_host_that_the_section_names_reaches_its_services_and_no_tenant(ask):
    assert ask(POOL, "check", "--strict").stderr == ""
    assert "spare:mlx5_0 is a limited member (leases.conf:3)" \
        in ask({}, "why", "spare", "storage", "--files").stdout
    ask({}, "why", "spare", "acme", "--files", exit=1)
    assert ask({}, "show", "services", "--files", "--json").json["services"][0]["idle_hosts"] \
        == ["spare"]
    ask({"must.conf": section("must", "mounted", from_=["spare"], to=["storage"])}, "check")


def test_without_hosts_or_with_may_use_a_free_host_has_no_service(ask):
    files = {"leases.conf": section("leases", uses=["storage"])}
    assert "leases.conf:2: note: a host has 'storage' only while it is leased" \
        in ask(files, "check", "--strict").stderr
    ask({}, "why", "spare", "storage", "--files", exit=1)
    files = {"leases.conf": section("leases", hosts=["spare"], may_use=["storage"])}
    ask(files, "why", "spare", "storage", "--files", exit=1)


@pytest.mark.parametrize("sides", [
    {"from_": ["spare"], "to": ["storage"]},
    {"from_": ["stor1"], "to": ["spare"]},
    {"from_all_but": ["acme", "bank", "management"], "to": ["storage"]},
    {"from_all_but": ["management"], "to": ["spare"]}])
def test_a_never_outranks_the_section(ask, sides):
    files = {**POOL, "never.conf": section("never", "private", **sides)}
    assert "warning: never 'private' keeps leasable ports such as spare:mlx5_0 from 'storage'" \
        in ask(files, "check").stderr
    ask({}, "why", "spare", "storage", "--files", exit=1)

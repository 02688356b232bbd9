"""show, why and plan on policy files alone."""

import itertools

import pytest

from harness import run, section, tenant, two_leaves, two_tenants, write_files


@pytest.fixture
def ask(ibtenant, tmp_path):
    """Runs a command on two_tenants() in the folder p; f.topo is its fabric."""
    write_files(tmp_path / "p", two_tenants(two_leaves()))
    (tmp_path / "f.topo").write_text(two_leaves().text())
    return lambda *words, **options: ibtenant("--policy", "p", *words, **options)


def test_why_gives_the_key_and_both_lines(ask):
    assert ask("why", "a1", "stor1", "--files").stdout == """\
yes: a1 reaches stor1
  0x0100, service "storage": joins them
    a1:mlx5_0 is a limited member (tenants.d/acme.conf:4), like 1 more port
    stor1:mlx5_0 is a full member (storage.conf:3)
From the policy folder; no device was read.
"""


def test_why_not(ask):
    result = ask("why", "acme", "bank", exit=1)
    assert "no plugin is running" in result.stderr
    assert result.stdout.startswith(
        "no: acme does not reach bank, by the policy files; the fabric was not read\n")
    assert '0x0010, tenant "acme": only acme holds it' in result.stdout
    assert '"storage": limited members do not reach each other' in result.stdout
    answer = ask("why", "acme", "bank", "--json", exit=1).json
    assert (answer["reach"], answer["decided"], answer["seen"]) == (False, False, None)
    assert [key["pkey"] for key in answer["keys"]] == ["0x0010", "0x0020", "0x0100", "0x7fff"]


def test_why_agrees_with_the_definition_for_every_pair_of_hosts(ask, tmp_path):
    write_files(tmp_path / "p", tenant("acme", 0x10, ["a1"], limited=["a2", "spare:mlx5_0"]))
    keys = {}
    for port in ask("show", "ports", "--json").json["ports"]:
        keys.setdefault(port["host"], set()).update(int(key, 16) for key in port["keys"])
    assert len(keys) == 8
    for one, other in itertools.combinations(keys, 2):
        reach = any(a & 0x7fff == b & 0x7fff and (a | b) & 0x8000
                    for a in keys[one] for b in keys[other])
        ask("why", one, other, "--files", exit=0 if reach else 1)


def test_why_reports_both_unknown_names(ask):
    errors = ask("why", "amce", "stro1", exit=2).stderr
    assert "acme" in errors and "stor1" in errors


def test_a_broken_policy_gives_no_answer(ask, tmp_path):
    write_files(tmp_path / "p", tenant("bank", 0x20, ["b1", "a1"]))
    for words in ["why", "a1", "b1"], ["show", "tenants"]:
        result = ask(*words, exit=2)
        assert "p/tenants.d/" in result.stderr and result.stdout == ""


def test_a_keyword_is_named_as_the_rule_for_an_unknown_card(ask, tmp_path):
    fabric = two_leaves().add_host("stranger", "leaf1")
    (tmp_path / "f.topo").write_text(fabric.text())
    write_files(tmp_path / "p", {"all.conf": section(
        "partition", "boot", pkey=0x200, full=["mgmt1"], limited=["ALL_CAS"])})
    answer = ask("why", hex(fabric.guid("stranger")), "mgmt1", "--topology=f.topo", "--json").json
    assert answer["keys"][0]["from"]["rule"] == "all.conf:4"


def test_show_tenants_names_whole_hosts_and_single_ports(ask, tmp_path):
    write_files(tmp_path / "p", tenant("acme", 0x10, ["a[1-2]"], limited=["spare:mlx5_1"]))
    acme, bank = ask("show", "tenants", "--json").json["tenants"]
    assert (acme["hosts"], acme["limited"]) == (["a1", "a2"], ["spare:mlx5_1"])
    assert (acme["port_count"], acme["present"], bank["uses"]) == (5, None, ["storage"])
    assert ask("show", "tenants", "--topology", "f.topo").stdout == """\
TENANT  PKEY    PORTS  PRESENT  CONFIRMED  QOS  USES     HOSTS
acme    0x0010  5      5        -          -    -        a[1-2]; limited: spare:mlx5_1
bank    0x0020  4      4        -          -    storage  b[1-2]
"""


def test_a_shell_gets_the_same_settings_as_json(ask):
    settings = ask("show", "tenant", "acme", "--env", "--json").json["env"]
    script = ask("show", "tenant", "acme", "--env").stdout
    exported = run("sh", "-e", input=script + "env\n").stdout.splitlines()
    assert settings and all(f"{name}={value}" in exported for name, value in settings.items())


def test_show_services_partitions_and_hosts(ask):
    storage, = ask("show", "services", "--json").json["services"]
    assert (storage["hosts"], storage["used_by"]) == (["stor1"], ["acme", "bank"])
    assert [p["kind"] for p in ask("show", "partitions", "--json").json["partitions"]] == [
        "tenant", "tenant", "service", "default"]
    hosts = {host["name"]: host for host in ask("show", "hosts", "--json").json["hosts"]}
    assert hosts["a1"]["tenants"] == ["acme"] and hosts["a1"]["provides"] == []
    assert hosts["stor1"]["provides"] == ["storage"] and hosts["mgmt2"]["management"]
    assert [port["name"] for port in ask("show", "host", "B1", "--json").json["ports"]] == [
        "b1:mlx5_0", "b1:mlx5_1"]


def test_show_port_by_name_guid_or_cable(ask):
    answers = [ask("show", "port", name, "--topology", "f.topo", "--json").json
               for name in ("a1:mlx5_0", hex(two_leaves().guid("a1")), "leaf1/2")]
    assert answers[0] == answers[1] == answers[2]
    assert [(entry["pkey"], entry["membership"], entry["rule"])
            for entry in answers[0]["entries"]] == [
        ("0x0010", "full", "tenants.d/acme.conf:3"), ("0x0100", "limited", "tenants.d/acme.conf:4"),
        ("0x7fff", "limited", "built in")]


@pytest.mark.parametrize("words, message", [
    (["tenant", "amce"], "did you mean 'acme'?"),
    (["tenant", "storage"], "that is the service 'storage'"),
    (["tenant", "nobody"], "'ibtenant show tenants' lists them"),
    (["host", "sparre"], "did you mean 'spare'?"),
    (["host", "a1.example.com"], "did you mean 'a1'?"),
    (["host", "a1:mlx5_0"], "use 'ibtenant show port'"),
    (["port", "fe80::2:c903:0:12"], "write 0x0002c90300000012"),
    (["port", "a1"], "'a1' names 2 ports"),
    (["port", "0x00012"], "no known port has the GUID 0x0000000000000012"),
])
def test_show_refuses_a_wrong_name(ask, words, message):
    assert message in ask("show", *words, exit=2).stderr


def test_show_quarantine(ask, tmp_path):
    assert ask("show", "quarantine", "--topology=f.topo").stdout == "No port is in quarantine.\n"
    (tmp_path / "f.topo").write_text(two_leaves().add_host("stranger", "leaf1").text())
    port, = ask("show", "quarantine", "--topology=f.topo", "--json").json["ports"]
    assert (port["status"], port["at"], port["keys"]) == ("unknown", "leaf1/10", ["0x7fff"])
    assert "enroll --update" in port["fix"]


@pytest.mark.parametrize("words", [["tenants"], ["ports"], ["host", "a1"], ["port", "a1:mlx5_0"],
                                   ["tenant", "acme", "--env"]])
def test_with_no_plugin_an_answer_says_that_it_is_from_the_files(ask, words):
    assert "From the policy files, not the fabric" in ask("show", *words).stdout.splitlines()[-1]
    source = ask("show", *words, "--json").json["source"]
    assert (source["from_devices"], source["fallback"]) == (False, "no_plugin")
    assert ask("show", *words, "--files", "--json").json["source"]["fallback"] is None


@pytest.mark.parametrize("options", [[], ["--files"]])
def test_the_files_alone_cannot_show_an_empty_quarantine(ask, options):
    assert ask("show", "quarantine", *options, exit=2).stdout.startswith("Cannot tell")
    assert ask("show", "quarantine", *options, "--json", exit=2).json["known"] is False


def test_plan_compares_two_folders(ask, tmp_path):
    write_files(tmp_path / "old", two_tenants(two_leaves()))
    assert not ask("plan", "--against", "old", "--json").json["changed"]
    write_files(tmp_path / "p", tenant("acme", 0x10, ["a1", "a2", "spare"], uses=["storage"]))
    plan = ask("plan", "--against", "old", "--topology", "f.topo", "--json").json
    assert [port["name"] for port in plan["ports"]] == ["spare:mlx5_0", "spare:mlx5_1"]
    text = ask("plan", "--against", "old").stdout
    assert "spare" in text and "apply --plan" not in text


def test_plan_tells_a_rejected_policy_from_a_missing_baseline(ask, tmp_path):
    assert "starts from a closed fabric" in ask("plan").stderr
    assert "nowhere" in ask("plan", "--against", "nowhere", exit=2).stderr
    write_files(tmp_path / "p", tenant("acme", 0x10, ["a9"]))
    assert "p/tenants.d/acme.conf:3: error" in ask("plan", exit=1).stderr

"""`render --ufm` and `import`, with the requests replayed on a model of UFM."""

import json
import random

import pytest

from harness import section, write_files
from harness.ufm import PKEYS, Ufm

HOSTS = [f"n{n}" for n in range(1, 9)]
INVENTORY = "".join(f'host "n{n}" {{ port "p" {{ guid = {n:#x} }} }}\n' for n in range(1, 10))
DISK = section("service", "disk", pkey=0x100, hosts=["n9"])
RED = section("tenant", "red", pkey=0x10, hosts=["n1", "n2"], uses=["disk"], mtu=4096, rate="200G")
BLUE = section("tenant", "blue", pkey=0x20, hosts=["n3", "n4"], uses=["disk"])


class Site:
    def __init__(self, ibtenant, folder):
        self.ibtenant, self.folder, self.ufm = ibtenant, folder, Ufm()
        self.file = folder / "out/ufm-requests.json"

    def save_replies(self):
        write_files(self.folder, {"members.json": json.dumps(self.ufm.get("guids_data")),
                                  "qos.json": json.dumps(self.ufm.get("qos_conf"))})

    def render(self, *sections, against=False, exit=0):
        write_files(self.folder / "p", {"inventory.conf": INVENTORY, "a.conf": "".join(sections)})
        self.save_replies()
        return self.ibtenant("--policy", "p", "render", "--ufm", "--out", "out", *(
            ["--against", "members.json", "--against", "qos.json"] * against), exit=exit)

    def wanted(self):
        ports = self.ibtenant("--policy", "p", "show", "ports", "--files", "--json").json["ports"]
        return {(key & 0x7fff, int(port["guid"], 16), "full" if key & 0x8000 else "limited", not i)
                for port in ports for i, key in enumerate(int(key, 16) for key in port["keys"])
                if key & 0x7fff != 0x7fff}

    def requests(self):
        return json.loads(self.file.read_text())["requests"]

    def send(self):
        """Returns what UFM held after each request, and checks where that ends."""
        steps = []
        for request in self.requests():
            self.ufm.send(**request)
            steps.append(self.ufm.held())
        assert self.ufm.held() == self.wanted()
        return steps


@pytest.fixture
def site(ibtenant, tmp_path):
    return Site(ibtenant, tmp_path)


@pytest.fixture
def running(site):
    site.render(DISK, RED, BLUE)
    site.send()
    return site


def test_a_key_that_left_the_policy_is_deleted(running):
    running.render(DISK, RED)
    running.send()
    assert set(running.ufm.keys) == {0x10, 0x100}


def test_a_revocation_outlasts_a_render_that_was_never_sent(running):
    running.render(DISK, RED)
    running.render(DISK, RED.replace('"n2"', '"n5"'))
    running.send()


def test_limited_members_stay_limited_when_they_are_posted(site):
    site.render(section("service", "disk", pkey=0x100, hosts=["n7", "n8", "n9"]), RED)
    site.send()
    assert (0x100, 1, "limited", False) in site.ufm.held()


@pytest.mark.parametrize("against", [False, True])
def test_a_moving_host_never_holds_both_keys_and_the_others_lose_nothing(running, against):
    before = running.ufm.held()
    running.render(DISK, RED.replace('"n2"', '"n3"'), BLUE.replace('"n3"', '"n2"'), against=against)
    staying = before & running.wanted()
    for held in running.send():
        assert staying <= held and (held <= before or held <= running.wanted())


@pytest.mark.parametrize("seed", range(3))
def test_any_series_of_policies_revokes_first_and_ends_right(running, seed):
    choose = random.Random(seed)
    for _ in range(12):
        hosts, sections = choose.sample(HOSTS, len(HOSTS)), [DISK]
        for pkey in choose.sample([0x10, 0x20, 0x30, 0x40], choose.randrange(4)):
            sections.append(section(
                "tenant", f"t{pkey}", pkey=pkey, hosts=[hosts.pop()], limited=[hosts.pop()],
                **({"uses": ["disk"]} if choose.random() < 0.5 else {})))
        running.render(*sections, against=choose.random() < 0.3)
        if choose.random() < 0.6:
            before, wanted = running.ufm.held(), running.wanted()
            staying = {held for held in before if held[:2] in {want[:2] for want in wanted}}
            assert all(held <= before or held <= wanted | staying for held in running.send())


def store(full, limited):
    """No PUT can state this key, as only n9 has it at index 0."""
    return section("partition", "store", pkey=0x300, full=["n9", *full], limited=limited,
                   index0=["n9"])


@pytest.mark.parametrize("limited, full", [
    (RED.replace('"n1", "n2"}', '"n1"} limited = {"n2"}'), RED),
    (RED + store([], ["n1", "n2"]), RED + store(["n2"], ["n1"]))], ids=["tenant", "mixed"])
def test_a_port_that_became_full_is_not_cut_off_by_later_changes(site, limited, full):
    for policy in limited, full:
        site.render(DISK, policy)
        site.send()
    before = site.ufm.held()
    for host in "n5", "n6":
        site.render(DISK, full, BLUE.replace("n4", host))
        assert all(before <= held for held in site.send())


def test_a_port_that_may_still_be_full_is_settled_by_ufms_list(site):
    site.render(DISK, RED, store(["n2"], ["n1"]))
    site.send()
    narrowed = DISK, RED, store([], ["n1", "n2"])
    site.render(*narrowed)
    assert "unchanged out/ufm-requests.json" in site.render(*narrowed).stdout
    assert 'is still a full member of "store" unless' in site.render(*narrowed, BLUE, exit=1).stderr
    site.render(*narrowed, BLUE, against=True)
    site.send()


def test_ufms_own_list_gives_only_the_difference(running):
    running.render(DISK, RED, BLUE, against=True)
    assert running.requests() == []
    running.ufm.send("POST", PKEYS, {"pkey": "0x77", "guids": ["1", "3"]})
    running.ufm.send("POST", PKEYS, {"pkey": "0x10", "guids": ["abc"]})
    running.render(DISK, RED, BLUE, against=True)
    assert json.loads(running.file.read_text())["revocations"] == 2
    running.send()
    assert running.ufm.keys[0x10]["qos"] == {"mtu_limit": 4, "service_level": 0, "rate_limit": 200}


def test_the_same_policy_leaves_the_requests_alone(running):
    running.render(DISK, RED)
    assert "unchanged out/ufm-requests.json" in running.render(DISK, RED).stdout


def test_requests_of_the_first_release_are_a_baseline(site):
    body = {"pkey": "0x100", "ip_over_ib": True, "index0": False, "guids": [f"{1:016x}"],
            "memberships": ["limited"]}
    requests = [{"method": "POST", "path": PKEYS, "body": body},
                {"method": "PUT", "path": PKEYS, "body": {**body, "pkey": "0x55"}}]
    write_files(site.file.parent,
                {site.file.name: json.dumps({"version": 1, "requests": requests})})
    for request in requests:
        site.ufm.send(**request)
    site.render(DISK, RED)
    site.send()


def test_a_rate_that_ufm_lacks_is_lowered(site):
    result = site.render(DISK, RED.replace("200G", "400G"))
    assert 'no rate of 400 Gb/s, so "red" gets the next below it, 300' in result.stderr
    site.send()


def test_an_open_default_key_is_refused(site):
    site.ufm.default_membership = "full"
    assert "all tenants reach each other" in site.render(DISK, RED, against=True, exit=1).stderr
    assert not site.file.exists()


def test_a_damaged_baseline_changes_nothing(running):
    running.file.write_text(running.file.read_text()[:100])
    assert "what must be revoked is not known" in running.render(DISK, RED, exit=2).stderr
    assert "blue" in (running.folder / "out/partitions.conf").read_text()
    running.render(DISK, RED, against=True)
    running.send()


@pytest.mark.parametrize("reply, message", [
    ({"0x10": {"guids": []}}, "not the list of all keys"),
    ({"0x10": {}, "0x7fff": {}}, 'key 0x0010 has no "guids" list'),
])
def test_a_reply_that_hides_members_is_no_baseline(running, reply, message):
    write_files(running.folder, {"part.json": json.dumps(reply)})
    assert message in running.ibtenant("--policy", "p", "render", "--ufm", "--out", "out",
                                       "--against", "part.json", exit=2).stderr


@pytest.mark.parametrize("files", [["members.json", "qos.json"], ["qos.json", "members.json"],
                                   ["-"]])
def test_import_merges_the_two_replies(running, files):
    running.save_replies()
    both = "\n".join((running.folder / name).read_text() for name in ("members.json", "qos.json"))
    assert "QoS" not in running.ibtenant("import", *files, "--out", "new", input=both).stderr
    running.ibtenant("--policy", "new", "render", "--ufm", "--out", "out",
                     "--against", "members.json", "--against", "qos.json")
    assert running.requests() == []


def test_import_says_when_it_has_no_qos(running):
    running.save_replies()
    result = running.ibtenant("import", "members.json", "--dry-run")
    assert "no QoS for 4 keys, starting with 0x0010" in result.stderr
    assert "pkeys?qos_conf=true" in result.stderr
    assert "&" not in result.stderr + running.ibtenant("import", "--help").stdout


@pytest.mark.parametrize("second, message", [
    ('{"0x10": {"guids": ["5"]}}', "key 0x0010: two replies list its members"),
    ('{"0x99": {"qos_conf": {}}}', 'key 0x0099 has no "guids" list'),
    ('{"0x10": {}}\n\n{', "second:3: error: not valid JSON"),
])
def test_import_refuses_replies_that_do_not_belong_together(running, second, message):
    running.save_replies()
    write_files(running.folder, {"second": second})
    assert message in running.ibtenant("import", "members.json", "second", "--dry-run",
                                       exit=1).stderr

"""`ibtenant render`: whole files or none, and the same bytes for the same meaning."""

import pytest

from harness import write_files

INVENTORY = "".join(f'host "n{n}" {{ port "p" {{ guid = {n:#x} }} }}\n' for n in range(1, 601))
POLICY = {
    "inventory.conf": INVENTORY,
    "fabric.conf": 'management { hosts = {n1} }\nservice "disk" { pkey = 0x100 hosts = {n2} }\n',
    "red.conf": 'tenant "red" { pkey = 0x10 hosts = {"n[3-4]"} limited = {n5} uses = {disk}\n'
                'mtu = 4096 rate = NDR }\n',
}


@pytest.fixture
def render(ibtenant, tmp_path):
    def run(files, *options, policy="p", out="out", exit=0):
        write_files(tmp_path / policy, files)
        return ibtenant("--policy", policy, "render", "--out", out, *options, exit=exit)
    return run


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def test_files(render, tmp_path):
    result = render(POLICY, "--json", "--ufm")
    files = contents(tmp_path / "out")
    assert {file["name"] for file in result.json["files"]} == set(files) == {
        "partitions.conf", "qos-policy.conf", "opensm-options.conf", "ufm-requests.json"}
    assert f"partition_config_file {tmp_path}/out/partitions.conf\n" in files["opensm-options.conf"]
    assert " ".join(files["partitions.conf"].replace("0x000000000000000", "#").split()[12:]) == (
        "Default=0x7fff : ALL=limited ; Default=0x7fff : SELF=full ; "
        "red=0x0010,indx0,ipoib,mtu=5,rate=21 : #3=full, #4=full, #5=limited ; "
        "disk=0x0100,ipoib,mtu=4,rate=3 : #3=limited, #4=limited, #5=limited ; "
        "disk=0x0100,indx0 : #2=full ; Default=0x7fff,ipoib,mtu=4,rate=3 : #1=full ;")


def test_same_meaning_same_bytes(render, tmp_path):
    render(POLICY, "--prefix", "/etc/opensm")
    render({"sub/all.conf": 'tenant red { rate = "400G" limited = {0x5} uses = DISK mtu = 0x1000 '
            'hosts = {n4, "N3:p"} pkey = 16 }\n' + POLICY["fabric.conf"]
            + "".join(reversed(INVENTORY.splitlines(True)))},
           "--prefix", "/etc/opensm", policy="q", out="other")
    assert contents(tmp_path / "out") == contents(tmp_path / "other")


def test_lines_stay_short(render, tmp_path):
    render({**POLICY, "big.conf": 'tenant big { pkey = 9 hosts = {"n[6-600]"} }'})
    lines = contents(tmp_path / "out")["partitions.conf"].splitlines()
    assert len(lines) > 595 and max(map(len, lines)) < 100


def test_unchanged_files_are_left_alone(render):
    render(POLICY)
    files = render({"red.conf": POLICY["red.conf"].replace("n5", "n6")}, "--json").json["files"]
    assert [file["name"] for file in files if file["changed"]] == ["partitions.conf"]


def test_failures_leave_the_old_files(render, tmp_path):
    render(POLICY)
    before = contents(tmp_path / "out")
    assert "there is no host 'n0'" in render({"x.conf": "tenant x { pkey = 9 hosts = n0 }"},
                                             exit=1).stderr
    (tmp_path / "out/ufm-requests.json").mkdir()
    result = render({"x.conf": "tenant x { pkey = 9 hosts = n9 }"}, "--ufm", exit=2)
    assert "cannot write out/ufm-requests.json: Is a directory" in result.stderr
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("out, options, words", [
    ("p", [], "would be read as policy"),
    ("p/generated/", [], "would be read as policy"),
    ("a#b", [], "cannot name a path with '#'"),
    ("out", ["--prefix", "etc"], "absolute path"),
])
def test_bad_folder(render, out, options, words):
    assert words in render(POLICY, *options, out=out, exit=2).stderr


@pytest.mark.parametrize("text, first", [
    ("service a { pkey = 1 hosts = n9 }", "a"),
    ("service a { pkey = 1 hosts = n9 } service b { pkey = 2 hosts = n9 }", None),
    ("service a { pkey = 1 hosts = n9 } partition b { pkey = 2 full = n9 index0 = true }", "b"),
    ("partition a { pkey = 1 full = {n8, n9} index0 = {n8} }", None),
    ("tenant a { pkey = 1 limited = n9 } partition b { pkey = 2 full = n9 }", "a"),
])
def test_index_0(render, tmp_path, text, first):
    render({"inventory.conf": INVENTORY, "a.conf": text})
    rules = contents(tmp_path / "out")["partitions.conf"].split(";")
    assert [rule.strip().split("=")[0] for rule in rules
            if "indx0" in rule and f"{9:#018x}" in rule] == ([first] if first else [])

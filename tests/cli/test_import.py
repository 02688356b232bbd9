"""import: the policy that it writes, and what it says about files that OpenSM misreads."""

import json
import resource
import signal
import subprocess

import pytest

import harness
from harness import write_files

SM, A, B, C, D, E = (f"0x00aa0000000000{number}1" for number in range(1, 7))
CLOSED = "Default=0x7fff,ipoib: ALL=limited, SELF=full;\n"
# The default partition's IPoIB group is slow enough for every link.
SOUND = "Default=0x7fff,ipoib,rate=2: ALL, SELF=full;\n"
OPENS = "open the fabric"


def topology():
    hosts = ["head", "gpu1", "gpu2", "gpu3", "store", "slow"]
    switch = 'switchguid=0xaa000000001000(aa000000001000)\nSwitch 8 "S-00aa000000001000" # "leaf"\n'
    cards = ""
    for port, host in enumerate(hosts, 1):
        node, guid = f"00aa0000000000{port}0", f"aa0000000000{port}1"
        link = "1xSDR" if host == "slow" else "4xEDR"
        switch += f'[{port}] "H-{node}"[1]({guid}) # "{host} mlx5_0" lid {port} {link}\n'
        cards += (f'\ncaguid=0x{node}\nCa 1 "H-{node}" # "{host} mlx5_0"\n[1]({guid}) '
                  f'"S-00aa000000001000"[{port}] # lid {port} lmc 0 "leaf" lid 9 {link}\n')
    return switch + cards


@pytest.fixture
def run(ibtenant, tmp_path):
    """Imports a text into out/. After a refusal there must be no trace of a folder."""
    def call(text, *args, exit=0, qos=None, options=None, fabric=True):
        write_files(tmp_path, {"old": text, "f.topo": topology()})
        args += ("--topology", "f.topo") if fabric else ()
        for name, content in (("qos", qos), ("options", options)):
            if content is not None:
                write_files(tmp_path, {name: content})
                args += (f"--{name}", name)
        result = ibtenant("import", "old", "--out", "out", *args, exit=exit)
        assert [p.name for p in tmp_path.iterdir() if p.is_dir()] == ([] if exit else ["out"])
        return result
    return call


def words(path):
    return " ".join(path.read_text().split())


def members(result):
    return {p["pkey"]: (p["full"], p["limited"]) for p in result.json["partitions"]}


def test_tenants_and_services_are_recognised(run, ibtenant, tmp_path):
    result = run(f"""Default=0x7fff,ipoib: ALL, SELF=full, {SM}=full;
        red=0x10,ipoib,indx0,defmember=full: {A}, {B};
        blue=0x20,indx0: {C}=full, {E};
        nfs=0x30,ipoib,mtu=5,rate=16,indx0: {D}=full;
        nfs=0x30: {A}, {B};
        """)
    out = tmp_path / "out"
    assert words(out / "tenants.d/red.conf") == (
        'tenant "red" { pkey = 0x0010 hosts = {"gpu[1-2]"} uses = {"nfs"} }')
    assert words(out / "tenants.d/blue.conf") == (
        'tenant "blue" { pkey = 0x0020 hosts = {"gpu3"} limited = {"slow"} ipoib = false }')
    assert words(out / "fabric.conf") == (
        'management { hosts = {"head"} } '
        'service "nfs" { pkey = 0x0030 hosts = {"store"} mtu = 4096 rate = "100G" }')
    assert 'tenant "red": its members reach each other' in result.stdout
    assert "join tenants" not in result.stdout and " joins " not in result.stderr
    ibtenant("--policy", "out", "check", "--topology", "f.topo")


def test_a_partition_that_joins_tenants_names_them(run, tmp_path):
    run(f"red=0x10,indx0: {A}=full; blue=0x20,indx0: {B}=full; x=0x30: {A}=full, {B};",
        fabric=False)
    assert words(tmp_path / "out/partitions.d/x.conf") == (
        f'partition "x" {{ pkey = 0x0030 full = {{"{A}"}} limited = {{"{B}"}} '
        'bridges = {"red", "blue"} }')


@pytest.mark.parametrize("rule, key, said, joins", [
    (f"x=0x30: {A}=full, {B};", "0x0030", "the tenants red, blue,", ["red", "blue"]),
    (f"x=0x30: ALL, {B}=full;", "0x0030", "the tenants red, blue and any unknown", ["red", "blue"]),
    ("Default=0x7fff: ALL=full;", "0x7fff", "the tenants red, blue and any", ["red", "blue"])])
def test_keys_that_join_tenants_are_said_first(ibtenant, rule, key, said, joins):
    text = f"{CLOSED}red=0x10,indx0: {A}=full, {C}=limted; blue=0x20,indx0: {B}=full;\n{rule}"
    result = ibtenant("import", "-", "--dry-run", input=text)
    first, *later = result.stderr.splitlines()
    assert f"({key}) joins {said}" in first and "limted" in "".join(later)
    assert result.stdout.startswith("These keys join tenants")
    assert result.stdout.splitlines()[2].split() == [key, "red,", "blue"]
    found = ibtenant("import", "-", "--dry-run", "--json", input=text).json["partitions"]
    assert {p["pkey"]: p["joins"] for p in found if p["joins"]} == {key: joins}


def test_an_open_default_partition_bridges_even_one_tenant(run, tmp_path):
    run(f"Default=0x7fff: ALL=full; red=0x10,indx0: {A}=full;")
    assert 'bridges = {"red"}' in words(tmp_path / "out/fabric.conf")


def test_a_service_for_part_of_a_tenant_stays_plain(run):
    result = run(f"red=0x10,indx0: {A}=full, {B}=full; nfs=0x30,indx0: {D}=full; nfs=0x30: {A};",
                 "--json")
    assert [p["section"] for p in result.json["partitions"]] == [
        "tenant", "partition", "default"]


@pytest.mark.parametrize("rules, key, full, limited", [
    (f"p=0x10: {A}=full, ALL;", "0x0010", [], ["ALL"]),
    (f"p=0x10: ALL, {A}=full;", "0x0010", ["gpu1"], ["ALL"]),
    ("p=0x10: SELF=full; p=0x10: ALL;", "0x0010", [], ["ALL"]),
    (f"p=0x10: {A}=full; p=0x8010: {A};", "0x0010", [], ["gpu1"]),
    (f"a=1: {B}; p: {A}=f;", "0x0002", ["gpu1"], []),
    (f"p=0x10: {B}; p: {A}=full;", "0x0010", ["gpu1"], ["gpu2"]),
    (f"0x10: {A}, NONE,\n {int(B, 16)}=full\n, ;", "0x0010", ["gpu2"], ["gpu1"]),
])
def test_rules_are_read_as_opensm_reads_them(run, rules, key, full, limited):
    assert members(run(rules + "\n", "--json"))[key] == (full, limited)


@pytest.mark.parametrize("rules, messages", [
    (f"Test,ipoib,rate=1,defmember=full:{A},{B};",
     ["1 is no rate code (2.5 Gb/s is 2", "has no key, so OpenSM invents 0x0001"]),
    ("Default=0x7fff,ipoib : ALL=full;",
     ["everyone reaches everyone", "slow runs at 2.5 Gb/s and cannot join the 10 Gb/s"]),
    ("Default=0x7fff,ipoib,mtu=4096:ALL=full;", ["takes codes, and 4096 bytes is mtu=5"]),
    (f"{CLOSED}red=0x10,defmember=full:{A},{B};",
     ["old:2: warning: index 0 of gpu[1-2] holds the limited default key",
      "NCCL and NVSHMEM jobs will hang"]),
    (f"blue=0x8004:{A}=full,{B};", [f"top bit of 0x8004 grants nothing: {B} is a limited"]),
    (f"red=010:{A};", ["OpenSM reads 010 as 8", "meant 0x10"]),
    (f"red=0x10 : {A}=full {B}=full;", ["missing comma", f"makes {A} limited and drops {B}"]),
    ("red=0x10 : 0x00aa000000000020=full;", ['node GUID of "gpu1 mlx5_0"', f"port GUID is {A}"]),
    ("red=0x10 : 0x1234;", ["not in the topology", "0x0000000000001234"]),
    (f"red=0x10001: {A};", ["reads 0x10001 as 0x0001"]),
    (f"red=1: {A};\nblue=0x8001: {B};", ['"blue" and "red" (line 1) are both key 0x0001']),
    (f"red=1: {A}=Full;", [f'does not know "Full" and makes {A} limited']),
    (f"red=1: {A}, A;", ['reads "A" as ALL']),
    ("red=1: ALL=;", ['nothing after \'=\' as "full"']),
    (f"red=1,index0: {A};", ['unknown flag "index0"; you probably meant indx0']),
    (f"red=1,indx0=false: {A};", ["turns indx0 on whatever follows"]),
    (f"red=1,s=3: {A};", ['reads the flag "s" as scope']),
    (f"red=1,indx0: {A};\nblue=2,indx0: {A};", ["old:2:", "only one key can be at index 0"]),
    (f"red=1,indx0: {A};\nred=1: {A};", ["takes 0x0001 off index 0 again"]),
    (f"red=1: {A}", ["has no ';'", "cut short"]),
    (f"red=1: {A},\n   ;", ["what earlier lines left in its buffer"]),
    ("Default=0x7fff: ALL;", ["subnet manager's own port a limited member"]),
    (f"red=1,ipoib: mgid=ff12:401b::5,mtu=5\n{A};", ["skips the IP group ff12:401b::5"]),
    (f"red=1: {A},".ljust(4094 - 4) + "0x123456;", ["cuts this line in two"]),
])
def test_misreadings_are_explained(run, rules, messages):
    result = run(rules + "\n")
    for message in messages:
        assert message in result.stderr


def test_the_longest_whole_line_is_not_cut(run):
    result = run(SOUND + f"red=1: {A},".ljust(4094 - len(B)) + f"{B}\n{C};\n", "--json")
    assert (members(result)["0x0001"], result.stderr) == (([], ["gpu[1-3]"]), "")


def test_a_sound_file_gets_no_remark(run):
    assert run(f"{SOUND}red=0xb2c,indx0,ipoib: {A}=full;\n").stderr == ""


@pytest.mark.parametrize("text, messages", [
    (f"{CLOSED}red=0x10: {A};\nblue=0x20, defmember=fu", ["old:3: error:", OPENS, "cut short"]),
    (f"red=0x10: {A}\nblue=0x20: {B};\n", ["old:2: error:", "end the one before with ';'"]),
    (f"red=0x10: {A} {B};\nb=0xzz: {A};\n", ["put a comma between", 'old:2: error: "0xzz"']),
    ("red=0x10: gpu1;\n", ['"gpu1" is no member', OPENS]),
    (f"red=0x10: {A};;\n", ["ends no rule"]),
    (f"red=0x10: {A}\n; blue=0x20: {B};\n", ["start the next rule on a new line"]),
    ("# nothing\n", ["no rules", OPENS]),
    ("", ["no rules"]),
    ("# keys\rred=1: ALL;\r", ["lines end in CR alone"]),
    ('```json\n{"0x10": {"guids": []}}\n```\n', ["old:1: error: not valid JSON"]),
    (CLOSED.encode("utf-16"), ["iconv"]),
    ("red=1:\N{NO-BREAK SPACE}ALL;", ["old:1: error", "it has a no-break space"]),
    ("".join(f"p{key}={key}: {A};\n" for key in range(1, 131)),
     ["gpu1 needs 131 keys", "HCA holds 128", "switch port 32"]),
    ('{"0x10": {"guids": [', ["old:1: error: not valid JSON"]),
    ('{"0x10": {"guids": ["gpu1"]}}', ["is no GUID"]),
    ('{"0x10": {"guids": [], "qos_conf": {"mtu_limit": 4096}}}', ["mtu_limit must be 2 or 4"]),
    ('["0x10", "0x7fff"]', ["guids_data=true"]),
    (json.dumps({key: {"guids": [{"guid": A[2:], "index0": True}]} for key in ("0x10", "0x20")}),
     ["gpu1: in two tenants, 0x0010 and 0x0020", "only one key can be at index 0"]),
    (topology(), ["this is a topology file", "--topology"]),
], ids=lambda value: "" if isinstance(value, list) else str(value)[:30])
def test_broken_files_are_refused(run, text, messages):
    result = run(text, exit=1)
    for message in messages:
        assert message in result.stderr


@pytest.mark.parametrize("start, line_end, cause", [("", "\r\n", "CRLF"), ("\ufeff", "\n", "BOM")])
def test_windows_files_import_with_a_warning(run, start, line_end, cause):
    text = start + f"# keys\nred=0x10: {A}=full\n{B};\n".replace("\n", line_end)
    result = run(text.encode(), "--json")
    assert members(result)["0x0010"] == (["gpu1"], ["gpu2"])
    assert cause in result.stderr and "opened the fabric" in result.stderr


def test_names_are_made_safe_and_unique(run):
    result = run(f'../a"${{x}}\x1b=1: {A}; gpu1=2: {A}; r=3: {A}; R=4: {A}; management=5: {A};',
                 "--json")
    assert [p["name"] for p in result.json["partitions"]] == [
        "a-x", "gpu1-0002", "r", "R-0004", "management-0005", "default"]
    assert "\x1b" not in result.stderr


def test_sm_port_settles_self(run):
    result = run(f"p=0x10: {SM}, {A}, SELF=full;", "--sm-port", SM, "--json")
    assert members(result)["0x0010"] == (["SELF"], ["gpu1"])


def test_a_folder_is_never_overwritten(ibtenant, tmp_path):
    write_files(tmp_path, {"old": CLOSED, "out/mine.conf": "precious"})
    assert "never overwrites" in ibtenant("import", "old", "--out", "out", exit=2).stderr
    assert [p.read_text() for p in (tmp_path / "out").iterdir()] == ["precious"]


def test_a_failed_write_leaves_nothing(tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (40, 40))

    write_files(tmp_path, {"old": f"{CLOSED}red=1,indx0: {A}=full;"})
    result = subprocess.run([harness.IBTENANT, "import", "old", "--out", "out"], cwd=tmp_path,
                            preexec_fn=limit_file_size, capture_output=True, text=True)
    assert result.returncode == 2 and "cannot create out: File too large" in result.stderr
    assert [p.name for p in tmp_path.iterdir()] == ["old"]


def test_dry_run_writes_nothing(ibtenant, tmp_path):
    result = ibtenant("import", "-", "--dry-run", "--json", input=CLOSED)
    assert (result.json["equivalent"], result.json["out"]) == (True, None)
    assert not list(tmp_path.iterdir())


def test_qos_rules_by_key_become_classes(run, tmp_path):
    result = run(f"red=0x10,ipoib,sl=0,indx0: {A}=full;\nblue=0x20,indx0: {B}=full;\n",
                 qos="qos-ulps\ndefault : 0\nipoib, pkey 0x10 : 4\nany, pkey 0x20-0x2f : 1\n"
                     "sdp : 2\nend-qos-ulps\nqos-levels\nqos-level\nname: fast\nsl: 2\n"
                     "end-qos-level\nend-qos-levels\nqos-match-rules\nqos-match-rule\n"
                     "pkey: 0x8020\nqos-level-name: fast\nend-qos-match-rule\n"
                     "end-qos-match-rules\n",
                 options="qos TRUE\nqos_sl2vl 0,0,2,0,4\nqos_vlarb_high 0:0\n"
                         "qos_vlarb_low 0:10,2:30,4:60\n")
    assert "qos:3: warning: this rule and old:1 disagree on the service level" in result.stderr
    assert 'qos:5: warning: not carried over: "sdp : 2"' in result.stderr
    assert 'qos = "sl4"' in words(tmp_path / "out/tenants.d/red.conf")
    assert 'qos = "sl2"' in words(tmp_path / "out/tenants.d/blue.conf")
    assert words(tmp_path / "out/fabric.conf").endswith(
        'qos "sl2" { sl = 2 police = false share = 30 } '
        'qos "sl4" { sl = 4 police = false share = 60 }')


@pytest.mark.parametrize("qos, message", [
    ("qos-ulps\ndefault : 0\n", "ends inside qos-ulps"),
    ("qos-ulps\ndefault : 16\nend-qos-ulps\n", 'qos:2: error: "16" is no service level'),
    (CLOSED, "--qos takes a QoS policy file"),
])
def test_broken_qos_files_are_refused(run, qos, message):
    assert message in run(CLOSED, qos=qos, exit=1).stderr


@pytest.mark.parametrize("options, messages", [
    ("qos TRUE\nqos_vlarb_low 0:1,4:0\n",
     ["options:2:", "no weight (VL 1, 2, 3, 4, 5, 6, 7)", "weight 0 is not a filter"]),
    ("virt_enabled 2\nrouting_engine ar_updn\n",
     ["virt_enabled 2 (virtual ports) needs NVIDIA's OpenSM; upstream OpenSM ignores it",
      "ar_updn needs NVIDIA's OpenSM; upstream OpenSM ignores it"]),
    ("qos_vlarb_low 0:256\nqos true\n", ["reads 256 as 0", "reads `qos true` as FALSE"]),
    ("\ufeffqos TRUE\n", ["options:1:", "ignores a line that starts with a byte order mark"]),
    pytest.param("#" * 1022 + "qos true\n", ["reads 1022 bytes of a line", "`qos true` as FALSE"],
                 id="long line"),
    ("sm_key 0x5ec2e7\nm_key=0x5ec2e7\nn2n_key 0x5ec2e7\n", ["misreads m_key", "n2n_key"]),
])
def test_options_are_explained(run, options, messages):
    result = run(CLOSED, options=options)
    for message in messages:
        assert message in result.stderr
    assert "5ec2e7" not in result.stderr


def test_ftree_on_a_tree_with_a_cable_out(ibtenant, shared):
    result = ibtenant("import", "-", "--dry-run", "--topology",
                      shared("cases/tree-one-cable-out.topo"), input="routing_engine ftree\n")
    for word in ("ftree", "minhop", "leaf3", "spine"):
        assert word in result.stderr


def test_ufm_requests_import_to_the_same_policy(run, ibtenant, tmp_path):
    first = run(f"{CLOSED}red=0x10,ipoib,mtu=5,rate=16,indx0: {A}=full, {B};\n"
                f"nfs=0x30,indx0: {D}=full; nfs=0x30: {A}, {B};\n", "--json")
    ibtenant("--policy", "out", "render", "--ufm", "--out", "ufm")
    requests = json.loads((tmp_path / "ufm/ufm-requests.json").read_text())["requests"]
    assert requests[:2] == [
        {"method": "PUT", "path": "/ufmRest/resources/pkeys",
         "body": {"pkey": "0x10", "ip_over_ib": True, "index0": True, "guids": [A[2:], B[2:]],
                  "memberships": ["full", "limited"]}},
        {"method": "PUT", "path": "/ufmRest/resources/pkeys/qos_conf",
         "body": {"pkey": "0x10", "mtu_limit": 4, "service_level": 0, "rate_limit": 100}}]
    assert [r["method"] for r in requests[2:]] == ["PUT", "POST", "PUT"]
    bodies = json.dumps([r["body"] for r in requests if "guids" in r["body"]])
    second = ibtenant("import", "-", "--dry-run", "--json", "--topology", "f.topo", input=bodies)
    assert members(second) == members(first)


@pytest.mark.parametrize("name, exit, message", [
    ("partitions/bentwire.conf", 0, 'partition "private1": everyone reaches everyone'),
    ("partitions/esos.conf", 0, 'partition "default": everyone reaches everyone'),
    ("partitions/opensm-doc-examples.conf", 0, '0x0001  partition "NewPartition"'),
    ("ufm/one-pkey.json", 0, '0x031a  tenant "api_pkey_0x31a"'),
    ("ufm/pkeys-with-guids.json", 0, '0x02fb  tenant "api_pkey_0x2fb"'),
    ("ufm/pkeys-with-qos.json", 1, 'key 0x02fb has no "guids" list'),
    ("opensm/nvidia-opensm.conf", 1, "sharp_enabled 2 (SHARP) needs NVIDIA's OpenSM"),
    ("opensm/qos-policy-full.conf", 1, "this rule, which matches by qos-class"),
    ("opensm/qos-policy-ulps.conf", 1, "SL 6 for the key 0x0abc can be carried over"),
])
def test_public_samples(ibtenant, shared, name, exit, message):
    result = ibtenant("import", shared(f"data/{name}"), "--out", "out", exit=exit)
    assert message in result.stdout + result.stderr
    assert result.stderr.count(": error: ") == exit
    if exit == 0:
        ibtenant("--policy", "out", "check")


def test_a_port_with_many_keys_is_warned_of_index_0_once(run):
    rules = "".join(f"p{key}={key}:{A}=full;\n" for key in range(1, 9))
    text = run(CLOSED + rules + f"last=9:{A}=full,{B}=full;\n").stderr
    assert text.count("jobs will hang") == 2
    assert "old:2: warning: index 0 of gpu1 " in text
    assert "old:10: warning: index 0 of gpu2 " in text

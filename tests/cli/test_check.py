"""`ibtenant check`: each mistake gets its place, cause and fix, and ordinary files just work."""

import os

import pytest

from harness import write_files

HOSTS = ["sm0", "gpu-a", "gpu-b", "slow-c"]
INVENTORY = 'switch "leaf1" { guid = 0x1000 }\n' + "".join(
    f'host "{name}" {{ port "mlx5_0" {{ guid = 0x{n}1 at = "leaf1/{n}" }} }}\n'
    for n, name in enumerate(HOSTS, 1))
RED = 'tenant "red" { pkey = 0x10 hosts = {"gpu-a"} }\n'
BLUE = 'tenant "blue" { pkey = 0x20 hosts = {"gpu-b"} }\n'
STORAGE = 'service "storage" { pkey = 0x100 hosts = {"slow-c"} }\n'


def topology(cables=(1, 2, 3, 4), guids=(1, 2, 3, 4)):
    """The inventory's hosts, each on this switch port and with this host's GUID."""
    switch = 'Switch 8 "S-0000000000001000" # "leaf1"\n'
    cards = ""
    for n, (name, port, guid) in enumerate(zip(HOSTS, cables, guids), 1):
        if port:
            speed = "1xSDR" if name == "slow-c" else "4xEDR"
            switch += f'[{port}] "H-{n * 16:016x}"[1]({guid}1) # "{name} mlx5_0" lid {n} {speed}\n'
            cards += (f'\nCa 1 "H-{n * 16:016x}" # "{name} mlx5_0"\n[1]({guid}1) '
                      f'"S-0000000000001000"[{port}] # lid {n} lmc 0 "leaf1" lid 9 {speed}\n')
    return switch + cards


@pytest.fixture
def check(ibtenant, tmp_path):
    def run(text, *options, exit=1, fabric=None, files=None):
        write_files(tmp_path / "p", {"inventory.conf": INVENTORY, "a.conf": text, **(files or {})})
        if fabric:
            (tmp_path / "fabric.topo").write_text(fabric)
            options += ("--topology", "fabric.topo")
        return ibtenant("--policy", "p", "check", *options, exit=exit)
    return run


def partitions(count):
    return "".join(f'partition "p{n}" {{ pkey = {n + 1000} full = {{"gpu-a"}} }}\n'
                   for n in range(count))


def red(settings):
    return f'tenant "red" {{\n pkey = 0x10\n {settings}\n}}\n'


ERRORS = {
    "cut off": (RED + 'tenant "blue" {\n pkey = 0x20\n hosts = {"gpu-b"', 4,
                "opens on line 2", "open the fabric"),
    "partitions.conf": ("# old\nDefault=0x7fff,ipoib : ALL=full;\n", 2, "ibtenant import"),
    "member GUID without 0x": (red('hosts = {"2c90300000101"}'), 3, "write 0x0002c90300000101"),
    "cut off word": (RED + "tena", 2, "the file ends where"),
    "open comment": (RED + "/* note\n\n", 2, "never closed", "*/"),
    "open quote": (red('hosts = {"gpu-a}'), 3, "quote is not closed"),
    "stray brace": (RED + "}\n", 2, "closes nothing"),
    "missing brace": (RED[:-2] + "\n" + BLUE, 2, "add the missing '}'"),
    "missing comma": (red('hosts = {"gpu-a" "gpu-b"}'), 3, 'missing comma between "gpu-a"'),
    "list without braces": (red('hosts = "gpu-a", "gpu-b"'), 3, "lists in braces"),
    "brackets": (red('hosts = ["gpu-a"]'), 3, "braces, not brackets"),
    "bare range": (red("hosts = {gpu[1-3,7]}"), 3, "put it in quotes"),
    "bare star": (red("hosts = {gpu*}"), 3, "no wildcards"),
    "variable": (red('hosts = {"${HOME}"}'), 3, "is not expanded"),
    "escape": (red(r'hosts = {"gpu-a\0b"}'), 3, "backslash"),
    "include": ('include("/etc/passwd")\n', 1, "there is no include()"),
    "quoted key": ('"tenant=red|pkey" = 5\n', 1, "without quotes"),
    "semicolon": (red("mtu = 4096;"), 3, "do not end with ';'"),
    "smart quote": (red("qos = \u201cgold\u201d"), 3, "typographic"),
    "merge conflict": (RED + "<<<<<<< HEAD\n", 2, "merge conflict"),
    "NUL": (RED + "\0\0\0", 2, "NUL byte"),
    "UTF-16": (RED.encode("utf-16"), 1, "save it as UTF-8"),
    "long token": (red('hosts = {"' + "a" * 70000 + '"}'), 3, "over 65536 bytes"),
    "huge range": (red('hosts = {"gpu[1-999999999]"}'), 3, "cannot expand 'gpu[1-999999999]'"),
    "line after comments": ("# a\n// b\n/* c\n d */\n" + red("mtu = 1000"), 7, "2048 or 4096"),
    "unknown setting": (red('colour = "red"'), 3, "it takes pkey, hosts"),
    "misspelt setting": (red('limted = {"gpu-a"}'), 3, "did you mean 'limited'?"),
    "misspelt section": ('tennant "red" { pkey = 1 }\n', 1, "did you mean 'tenant'?"),
    "setting twice": (red("pkey = 0x11"), 3, "already set on line 2"),
    "list for a value": (red("mtu = {4096}"), 3, "takes one value"),
    "no name": ("tenant { pkey = 1 }\n", 1, "needs a name"),
    "bad name": ('tenant "a:ALL=full" { pkey = 1 }\n', 1, "cannot name a tenant"),
    "name twice": (RED + BLUE.replace("blue", "RED"), 2, "already defined at a.conf:1"),
    "two managements": ("management {}\nmanagement {}\n", 2, "already a management section"),
    "newer version": ("version = 2\n" + RED, 1, "reads policy version 1"),
    "operator's lease": ('lease "x" { pkey = 0x7000 }\n', 1, "ibtenant lease add"),
    "no key": ('tenant "red" { hosts = {"gpu-a"} }\n', 1, "has no pkey", "0x0001"),
    "key zero": (RED.replace("0x10", "0x8000"), 1, "0x0001 to 0x7fff"),
    "key too large": (RED.replace("0x10", "0x10001"), 1, "cannot be '0x10001'"),
    "default key": (RED.replace("0x10", "0xffff"), 1, "default partition's key"),
    "key twice": (RED + BLUE.replace("0x20", "0x8010"), 1, "they would be one partition"),
    "rate 1": (red("rate = 1"), 3, "1 is no rate", "2.5 Gb/s is 2"),
    "rate code": (red("rate = 7"), 3, 'rate = "40G"'),
    "rate without unit": (red("rate = 400"), 3, 'rate = "400G"'),
    "mtu code": (red("mtu = 5"), 3, "code 5 is 4096 bytes"),
    "not a boolean": (red("ipoib = maybe"), 3, "true or false"),
    "unknown host": (red('hosts = {"gpu_a"}'), 3, "did you mean 'gpu-a'?"),
    "host with a domain": (red('hosts = {"gpu-a.example.com"}'), 3, "did you mean 'gpu-a'?"),
    "range with zeros": (red('hosts = {"sm[000-001]"}'), 3,
                         "'sm000', which 'sm[000-001]' includes; did you mean 'sm0'?"),
    "range too long": (red('hosts = {"sm[0-9]"}'), 3,
                       "'sm1', which 'sm[0-9]' includes; correct the list"),
    "no number": (red('hosts = {"sm"}'), 3, "did you mean 'sm0'?"),
    "another number": (red('hosts = {"sm1"}'), 3, "'sm1'; correct the name, or add the host"),
    "range without brackets": (red('hosts = {"sm0-sm3"}'), 3, "did you mean 'sm[0-3]'?"),
    "pattern": (red('hosts = {"gpu-*"}'), 3, "no patterns, so write a range"),
    "switch for a host": (red('hosts = {"leaf1"}'), 3, "is a switch", "0x0000000000001000"),
    "member with colons": (red('hosts = {"0000:0000:0000:0021"}'), 3, "write 0x0000000000000021"),
    "GUID with colons": ('switch "s" { guid = "0002:0902:0000:0001" }\n', 1,
                         "write 0x0002090200000001"),
    "unknown port": (red('hosts = {"gpu-a:mlx5_1"}'), 3, "did you mean 'mlx5_0'?"),
    "unknown service": (STORAGE + red('uses = {"storge"}'), 4, "did you mean 'storage'?"),
    "uses a tenant": (BLUE + red('uses = {"blue"}'), 4, "'blue' is a tenant", "its share"),
    "unknown class": ('qos "gold" { share = 1 }\n' + red("qos = gld"), 4, "did you mean 'gold'?"),
    "unknown switch": ('routing { roots = {"leaf2"} }\n', 1, "did you mean 'leaf1'?"),
    "keyword in a tenant": (red("hosts = {ALL}"), 3, "only for plain partitions"),
    "GUID without 0x": ('switch "s" { guid = 0002090200000001 }\n', 1, "is not a GUID"),
    "GUID twice": ('host "z" { port "p" { guid = 0x21 } }\n', 1, "of gpu-a:mlx5_0"),
    "pin twice": ('host "z" { port "p" { guid = 0x99 at = "leaf1/2" } }\n', 1, "so is gpu-a"),
    "pin without port": ('host "z" { port "p" { guid = 0x99 at = "leaf1" } }\n', 1, "leaf01/7"),
    "two tenants": (RED + BLUE.replace("gpu-b", "gpu-a"), 2, "in tenant 'red' (a.conf:1)",
                    "only one key can be at index 0"),
    "tenant and service": (STORAGE + RED.replace("gpu-a", "slow-c"), 2, "in service 'storage'"),
    "tenant and management": ('management { hosts = {"gpu-a"} }\n' + RED, 2, "is in management"),
    "full and limited": (red('hosts = {"gpu-a"} limited = {0x21}'), 3, "keep it in one"),
    "two at index 0": (RED + 'partition "p" { pkey = 1 full = {"gpu-a"} index0 = true }\n', 2,
                       "only one key can be at index 0"),
    "index0 of a stranger": ('partition "p" { pkey = 1 full = {sm0} index0 = {gpu-a} }\n', 1,
                             "not named as a member"),
    "service levels differ": ('qos "q" { share = 9 sl = 4 }\n'
                              'partition "p" { pkey = 1 full = {sm0} sl = 0 qos = q }\n', 2,
                              "disagree on the service level"),
    "no weight": ('qos "q" { share = 0 }\n', 1, "no weight", "weight 0 is not a filter"),
    "no share": ('qos "q" { police = true }\n', 1, "add share = PERCENT"),
    "virtual ports": ("virt_enabled 2\n", 1, "NVIDIA's OpenSM"),
    "not multicast": ('partition "p" { pkey = 1 group "fe80::1" {} }\n', 1, "starts with ff"),
    "IP group's MTU": ('partition "p" { pkey = 1 group "ff12:401b::1" { mtu = 4096 } }\n', 1,
                       "its partition's mtu and rate"),
    "bridge not named": (RED + BLUE + 'partition "p" { pkey = 1\nfull = {gpu-a}\n'
                         'limited = {gpu-b} bridges = {blue} }\n', 4,
                         "gpu-a:mlx5_0 of tenant 'red' (a.conf:1) reaches gpu-b:mlx5_0",
                         "(a.conf:5)", 'add "red"'),
    "full default member": (RED + BLUE + 'partition "d" { pkey = 0x7fff full = {gpu-a} }\n', 3,
                            "of tenant 'blue'", "key 0x7fff"),
    "unknown cards": (RED + 'partition "p" { pkey = 1 full = {gpu-a} limited = {ALL_CAS} }\n', 2,
                      "reaches any unknown card"),
    "never": (STORAGE + red("hosts = {gpu-a} uses = {storage}")
              + 'never "n" { from = {red} to = {slow-c} }\n', 6,
              "gpu-a:mlx5_0 (a.conf:4) reaches slow-c:mlx5_0 (a.conf:1)"),
    "must": (STORAGE + RED + 'must "m" { from = {red} to = {storage} }\n', 3,
             "gpu-a:mlx5_0 (a.conf:2) does not reach slow-c:mlx5_0 (a.conf:1)"),
    "one-sided never": (RED + 'never "n" { from = {red} }\n', 2, "names nothing in 'to'"),
    "130 keys": (partitions(130), 130, "needs 131 keys", "HCA holds 128", "switch port 32"),
    "a full switch table": (partitions(31), 31, "needs 32 keys", "31 with enforcement on"),
}


@pytest.mark.parametrize("case", ERRORS)
def test_error_has_place_cause_and_fix(check, case):
    text, line, *words = ERRORS[case]
    lines = check(text).stderr.splitlines()
    assert any(found.startswith(f"p/a.conf:{line}: error: ")
               and all(word in found for word in words) for found in lines), lines


ADVICE = {
    "top bit": ('partition "p" { pkey = 0x8004 full = {gpu-a} limited = {gpu-b} index0 = true }',
                "note: 0x8004 is taken as 0x0004: the top bit grants nothing, and gpu-b is lim"),
    "octal": (RED.replace("0x10", "010"), "OpenSM reads 010 as 8"),
    "open default": ('partition "d" { pkey = 0x7fff full = {ALL} }', "everyone reaches everyone"),
    "index 0": ('partition "p" { pkey = 1 full = {gpu-a, gpu-b} }', "NVSHMEM jobs will hang"),
    "NVIDIA's engine": ("routing { engine = ar_updn }", "needs NVIDIA's OpenSM"),
    "XDR": (red("hosts = {gpu-a} rate = XDR"), "only from version 3.3.24"),
    "stray GUID": (RED + "never n { from = red to = 0x77 }", "check the GUID"),
    "no members": ('tenant "t" { pkey = 1 }', "tenant 't' has no members"),
    "only limited": ('tenant "t" { pkey = 1 limited = {gpu-a} }', "only limited members"),
    "split host": ('host "z" { port a { guid = 0x98 } port b { guid = 0x99 } }\n'
                   'tenant x { pkey = 1 hosts = {z:a} } tenant y { pkey = 2 hosts = {z:b} }',
                   "host 'z' has ports in two tenants"),
}


@pytest.mark.parametrize("case", ADVICE)
def test_advice_does_not_reject(check, case):
    text, words = ADVICE[case]
    assert words in check(text, exit=0).stderr


MUST = STORAGE + red("hosts = {gpu-a} uses = {storage}") + "must m { from = red to = storage }"


@pytest.mark.parametrize("text, fabric, code, words", [
    (RED, {}, 0, "slow-c:mlx5_0 runs at 2.5Gb/s and cannot join the 10Gb/s IPoIB group"),
    (red("hosts = {0x20}"), {}, 1, "0x0000000000000020 is the node GUID of \"gpu-a mlx5_0\", which "
     "OpenSM would skip; write its port GUID, 0x0000000000000021"),
    (RED, {"cables": (1, 7, 3, 4)}, 0, "pinned to leaf1/2 but cabled to leaf1/7"),
    (RED, {"guids": (1, 2, 9, 4)}, 0, "at leaf1/3) is not in the inventory"),
    (RED, {"cables": (1, 0, 3, 4)}, 0, "gpu-a:mlx5_0 of 'red' is absent"),
    (MUST, {"cables": (1, 2, 3, 0)}, 0, "must 'm' does not hold now: slow-c:mlx5_0 is absent"),
    (MUST, {"cables": (1, 2, 3, 8)}, 0, "slow-c:mlx5_0 is quarantined as misplaced"),
])
def test_against_a_fabric(check, text, fabric, code, words):
    assert words in check(text, exit=code, fabric=topology(**fabric)).stderr


def test_the_subnet_manager_in_a_tenant(check):
    fabric = "# Subnet manager on port0x21\n" + topology()
    errors = check(RED + BLUE, "--json", fabric=fabric).json["diagnostics"]
    errors = [found["message"] for found in errors if found["severity"] == "error"]
    assert len(errors) == 1 and "gpu-a:mlx5_0 of tenant 'red'" in errors[0]
    assert "the subnet manager's port, so move it" in errors[0]


def test_expansion_is_limited(check):
    big = "".join(f"host n{n} {{ port p {{ guid = {n + 0x100} }} }}\n" for n in range(4096))
    text = 'tenant t { pkey = 1 hosts = "n[0-4095]" }\nnever n { from = sm0 to = {' + "t," * 9999
    result = check(text + "} }", files={"big.conf": big})
    assert "p/a.conf:2: error: the policy's lists expand to over 4194304" in result.stderr


PLAIN = 'tenant "red" {\n pkey = 0x00ab\n hosts = {"gpu-a", "gpu-b"}\n}\n'
ODDITIES = {
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "CR": ("# note\n" + PLAIN).replace("\n", "\r"),
    "BOM": "\ufeff# note\n" + PLAIN,
    "no final newline": PLAIN + "# note",
    "trailing commas": PLAIN.replace('"}', '",},').replace("ab\n", "ab,\n"),
    "comments": PLAIN.replace(", ", ", # it's\n // \"x\n /* } */ "),
    "comments in Latin-1 and Shift JIS": b"# caf\xe9\n/* \x95\x5c */" + PLAIN.encode(),
    "single quotes": PLAIN.replace('"', "'"),
    "no quotes": PLAIN.replace('"', ""),
    "host's letter case": PLAIN.replace("gpu-a", "GPU-A:MLX5_0"),
    "upper-case hex": PLAIN.replace("0x00ab", "0X00AB"),
    "decimal key": PLAIN.replace("0x00ab", "171"),
    "top bit": PLAIN.replace("0x00ab", "0x80ab"),
    "one host list": PLAIN.replace('", "', ","),
    "by GUID": PLAIN.replace('"gpu-a"', "0x21"),
    "appended": PLAIN.replace(", ", "} hosts += {"),
    "member twice": PLAIN.replace('"gpu-a"', '"gpu-b", "gpu-a"'),
    "version": "version = 1\n" + PLAIN,
}


@pytest.mark.parametrize("case", ODDITIES)
def test_ordinary_oddity_changes_nothing(check, ibtenant, tmp_path, case):
    assert "warning" not in check(ODDITIES[case], "--strict", exit=0).stderr
    ibtenant("--policy", "p", "render", "--out", "out")
    assert ("red=0x00ab,indx0,ipoib,mtu=4,rate=3 :\n\t0x0000000000000021=full,\n"
            "\t0x0000000000000031=full ;\n") in (tmp_path / "out/partitions.conf").read_text()


def test_leftovers_are_passed_over(check, tmp_path):
    names = ["a.conf~", "#a.conf#", ".a.conf.swp", "._a.conf", "a.conf.dpkg-old", "a.conf.rpmnew",
             "a.conf.bak", "README", ".git/config.conf", "tenants.d/b.conf.orig"]
    write_files(tmp_path / "p", dict.fromkeys(names, "}{"))
    os.symlink("someone@host.123", tmp_path / "p/.#a.conf")
    assert check(RED, exit=0).stderr == ""


def test_what_is_not_read_is_pointed_out(check):
    result = check(RED, exit=0, files={"B.CONF": BLUE, "tenants.d/eu/b.conf": BLUE})
    assert "p/B.CONF: warning: not read" in result.stderr
    assert "p/tenants.d/eu: warning: not read" in result.stderr


@pytest.mark.parametrize("make, words", [
    (lambda path: path.write_text(""), "the file is empty"),
    (lambda path: path.symlink_to("gone"), "cannot read it: No such file"),
    (os.mkfifo, "not a regular file"),
    (lambda path: (path.touch(), os.truncate(path, 33 << 20)), "the file is over 32 MiB"),
])
def test_bad_file(check, tmp_path, make, words):
    (tmp_path / "p").mkdir()
    make(tmp_path / "p/b.conf")
    assert f"p/b.conf: error: {words}" in check(RED).stderr


def test_missing_or_empty_folder(ibtenant, tmp_path):
    assert "cannot read the policy folder p" in ibtenant("--policy", "p", "check", exit=1).stderr
    (tmp_path / "p").mkdir()
    assert "has no *.conf file" in ibtenant("--policy", "p", "check", exit=1).stderr
    write_files(tmp_path / "p", {"a.conf": "# soon\n"})
    assert "the policy is empty" in ibtenant("--policy", "p", "check", exit=1).stderr


def test_all_errors_come_in_one_run(check):
    result = check(red("hosts = {gpu-x}\n mtu = 5\n colour = 1"), "--json",
                   files={"b.conf": BLUE.replace("0x20", "0x20 uses = {none}")}).json
    assert (result["ok"], result["errors"], result["policy"]) == (False, 4, None)
    assert sorted((found["file"], found["line"]) for found in result["diagnostics"]) == [
        ("p/a.conf", 3), ("p/a.conf", 4), ("p/a.conf", 5), ("p/b.conf", 1)]


LATER = 'tenant "blue" { pkey = 0x20 hosts = {"gpu-x"} }\n'
USER = 'never "n" { from = {"red"} to = {"gpu-b"} }\n'


@pytest.mark.parametrize("first", [
    RED.replace("tenant", "tennant"),
    RED.replace("tenant ", "tenat"),
    RED.replace("tenant", "customer"),
    "tenants { " + RED.strip() + " }\n",
    RED.replace("pkey = 0x10", ""),
    RED.replace("0x10", "0x7fff"),
    RED.strip() + ' port "mlx5_9" { guid = 0x99 }\n',
    RED.strip() + ' host "a b" { port p { guid = 0x99 } }\n',
])
def test_a_section_in_error_neither_hides_errors_nor_adds_any(check, first):
    found = check(first + USER + LATER, "--json").json["diagnostics"]
    assert sorted(error["line"] for error in found) == [1, 3]
    assert any("there is no host 'gpu-x'" in error["message"] for error in found)


def test_errors_inside_a_misspelt_section_show(check):
    text = (red("mtu = 5\n hosts = {gpu-x}").replace("tenant", "tennant")
            + "hots z {\n prot p { guid = 0x21 } }\n")
    lines = check(text).stderr.splitlines()
    expected = {1: "did you mean 'tenant'?", 3: "code 5 is 4096", 4: "no host 'gpu-x'",
                6: "did you mean 'host'?", 7: "did you mean 'port'?"}
    for line, words in [*expected.items(), (7, "has the GUID")]:
        assert any(f"a.conf:{line}" in found and words in found for found in lines), lines
    assert len(lines) == 6


def test_a_comment_as_long_as_a_file_may_be(check):
    text = "#" + "x" * (30 << 20) + "\n" + red("mtu = 5")
    assert "p/a.conf:4: error: " in check(text).stderr


def test_a_broken_inventory_is_one_error(check):
    assert check(RED, "--json", files={"inventory.conf": INVENTORY[:-9]}).json["errors"] == 1


def test_summary_and_strict(check):
    result = check(RED + BLUE + STORAGE + partitions(29), "--json", exit=0)
    assert [result.json["policy"][key] for key in ("tenants", "services", "ports")] == [2, 1, 4]
    assert "1 warning" in check("tenant t { pkey = 1 }", "--strict").stdout


def test_unreadable_topology_is_trouble(check):
    assert "none.topo" in check(RED, "--topology", "none.topo", exit=2).stderr

"""enroll with a node-name map or a CSV file, and the names that odd descriptions give."""

import pytest

from harness import Topology, write_files

FACTORY = "MT4129 ConnectX7   Mellanox Technologies"
A0, A1, B0 = (f"0x0002c903000000{number}1" for number in (3, 4, 5))
NAMED = {"gpu01": {"mlx5_0": A0, "mlx5_1": A1}, "gpu02": {"mlx5_0": B0}}
HOSTS_ONLY = {"gpu01": {"port1": A0, "port2": A1}, "gpu02": {"HCA-1": B0}}
CSV = f"guid,host,port\n{A0},gpu01,mlx5_0\n{A1},gpu01,mlx5_1\n{B0},gpu02,mlx5_0\n"
MAP = f'{A0} "gpu01 mlx5_0"\n{A1} "gpu01 mlx5_1"\n{B0} "gpu02 mlx5_0"\n'


@pytest.fixture
def fabric():
    topology = Topology().add_switch("leaf1").add_switch("leaf2")
    topology.add_host("a", ["leaf1", "leaf2"], description=FACTORY)
    return topology.add_host("b", "leaf1", description="localhost HCA-1").link("leaf1", "leaf2")


@pytest.fixture
def enroll(ibtenant, tmp_path, fabric):
    def call(text, option="--hosts-csv", *more, exit=0):
        write_files(tmp_path, {"f.topo": fabric.text(), "names": text})
        return ibtenant("enroll", "--topology", "f.topo", option, "names", "--json", *more,
                        exit=exit)
    return call


def hosts_of(result):
    return {host["name"]: {port["name"]: port["guid"] for port in host["ports"]}
            for host in result.json["hosts"]}


def respelt(text, spell):
    for guid in A0, A1, B0:
        text = text.replace(guid, spell(guid[2:]))
    return text


def grouped(digits, size, sign):
    return sign.join(digits[at:at + size] for at in range(0, 16, size))


@pytest.mark.parametrize("text", [
    CSV, CSV.replace("\n", "\r\n").encode("utf-8-sig"), CSV.replace("\n", "\r"), CSV.rstrip(),
    CSV.replace(",", "\t"), "sep=;\n" + CSV.replace(",", ";"),
    CSV.replace(",", " ,\N{NO-BREAK SPACE}"), CSV.partition("\n")[2], "# " + CSV, CSV + CSV,
    CSV.replace("guid,host,port", "# GUIDs of hall 2, by me"), CSV.replace("host", "Compute node"),
    "GUIDs of hall 2,,\nSaved,today,by,me\n\n" + CSV.replace("\n", ",,\n,,,,\n"),
    CSV + f'# {A0},old,"\n',
    f'Notes;Device;Host Name;Switch;Switch GUID;Port GUID\n"two\nlines, 19""";mlx5_0;gpu01;leaf1;'
    f"0x0002c90200000010;{A0}\ngr\xfcn;mlx5_1;gpu01;;;{A1}\n;mlx5_0;gpu02;;;{B0}".encode("cp1252"),
    f"gpu01,mlx5_0,{A0}\ngpu01,mlx5_1,{A1}\ngpu02,mlx5_0,{B0}\n",
    f"host,mlx5_0,mlx5_1\ngpu01,{A0},{A1}\ngpu02,{B0},\n",
    MAP, MAP.replace('"', ""),
    "# a, b; c\n\n" + MAP.replace(' "', '\t"').replace("\n", " # x, y\r\n"),
    *(respelt(CSV, spell) for spell in (
        str.upper, lambda d: d.lstrip("0"), lambda d: "0X" + d.lstrip("0"), lambda d: f'="{d}"',
        lambda d: "'" + d, lambda d: grouped(d, 4, ":"), lambda d: grouped(d, 2, "-"),
        lambda d: "fe80::" + grouped(d, 4, ":"), lambda d: "0x" + d[:-1] + "0",
        lambda d: "00:00:10:49:fe:80" + ":00" * 6 + ":" + grouped(d, 2, ":"))),
], ids=lambda _: "")
def test_lists_as_people_save_them(enroll, text):
    for option in "--hosts-csv", "--node-name-map":
        result = enroll(text, option)
        assert (hosts_of(result), result.stderr) == (NAMED, "")


@pytest.mark.parametrize("failure", ["#N/A", "#REF!", "#VALUE!", '"#N/A"'])
def test_a_failed_formula_is_no_comment(enroll, failure):
    good = f"gpu01,{A0}\n"
    for text, line in [(f"host,guid\n{good}{failure},{B0}\n", 3),
                       (f"host,guid\n{failure},{B0}\n{good}", 2),
                       (f"guid,host\n{A0},gpu01\n{B0},{failure}\n", 3)]:
        said = enroll(text, exit=2).stderr
        assert f"names:{line}: error: {B0} has no name, as a spreadsheet's formula" in said
    named = hosts_of(enroll(f"rack,host,guid\nr1,{good}{failure},gpu02,{B0}\n"))
    assert named["gpu02"] == {"HCA-1": B0}


@pytest.mark.parametrize("row", [f"#NV;{B0}", f'"#3";"{B0}"', f"# gpu02; {B0};old"])
def test_a_comment_that_has_a_guid_gets_a_warning(enroll, row):
    said = enroll(f"host;guid\ngpu01;{A0}\n{row}\n").stderr
    assert "names:3: warning: rows that have a GUID but start with '#' are skipped" in said


def test_ports_without_names_get_their_own_or_a_number(enroll):
    assert hosts_of(enroll(f"{B0},gpu02\n{A1},gpu01\n{A0},gpu01\n")) == HOSTS_ONLY
    numbered = f"host,port,guid\ngpu01,1,{A0}\ngpu01,1,{A1}\ngpu02,1,{B0}"
    assert hosts_of(enroll(numbered)) == HOSTS_ONLY


def test_the_map_beats_descriptions_and_completes_them(enroll, fabric):
    fabric.nodes["a:mlx5_1"].description = "gpu01 mlx5_1"
    fabric.nodes["b:mlx5_0"].description = "gpu01 mlx5_0"
    result = enroll(f'{A0} "gpu01 mlx5_0"\n{B0} "gpu02"\n'
                    '0x0002c90200000010 "IB1 (Rack 11, slot 1)"')
    assert hosts_of(result) == NAMED
    assert result.json["hosts"][1]["ports"][0]["at"] == "IB1-Rack-11-slot-1/2"
    result = enroll(f'{A0} "gpu01 mlx5_0"\n')
    assert set(hosts_of(result)) == {"gpu01", f"card-{B0[2:]}"}
    assert '"gpu01 mlx5_0" gives a name that another device claims too' in result.stderr


def test_a_sheet_of_switches(enroll):
    result = enroll("Switch,GUID\nnorth,0x0002c90200000010\n")
    assert [switch["name"] for switch in result.json["switches"]] == ["leaf2", "north"]


def test_both_files_add_up(enroll, tmp_path):
    write_files(tmp_path, {"more": MAP})
    assert hosts_of(enroll(f"{A0},gpu01\n", "--hosts-csv", "--node-name-map", "more")) == NAMED
    said = enroll(f"{A0},gpu09\n", "--hosts-csv", "--node-name-map", "more", exit=2).stderr
    assert f'names:1: error: {A0} is "gpu09" here, but it is "gpu01 mlx5_0" at more:1' in said


def test_rows_that_name_nothing_are_counted(enroll):
    result = enroll(CSV + "0x77,gone,ib0\n0x78,gone,ib1\n,ordered,\n")
    assert hosts_of(result) == NAMED
    assert "names:5: warning: 0x0000000000000077 is not on the fabric" in result.stderr
    assert "2 of the file's 5 GUIDs" in result.stderr
    assert "names:7: warning: rows with a name but no GUID are skipped: 1" in result.stderr


@pytest.mark.parametrize("text, message", [
    (CSV.replace(A1, "1.2E+15"), "3: error: a spreadsheet has rounded this GUID to 1.2E+15"),
    ("2,00E+14;gpu01\n", "1: error: a spreadsheet has rounded this GUID to 2,00E+14"),
    (CSV.replace(A0, A0[2:-1] + "O"), f'2: error: "{A0[2:-1]}O" is no GUID'),
    (CSV.replace(A0, "n/a"), '2: error: "n/a" is no GUID'),
    (CSV.replace(B0, B0 + "1"), f'4: error: "{B0}1" is no GUID'),
    (CSV.replace(A1, A0),
     f'3: error: {A0} is "gpu01 mlx5_1" here, but it is "gpu01 mlx5_0" at names:2'),
    (CSV + f"{A0[:-1]}0,gpu07,\n", 'but its node GUID is "gpu07" at names:5'),
    (CSV.replace("mlx5_1", "mlx5_0"), "3: error: gpu01:mlx5_0 is also another card, at names:2"),
    (CSV.replace("gpu01,mlx5_1", ","), f"3: error: {A1} has no name"),
    (CSV.replace("gpu02", "Rack 3"), '4: error: "Rack 3" cannot name a host'),
    (CSV.replace("gpu02", "ALL"), '4: error: "ALL" cannot name a host'),
    (CSV.replace("gpu02", "a\x1b[2J}"), r'4: error: "a\x1b[2J}" cannot name a host'),
    (CSV.replace("mlx5_1", "a b"), '3: error: "a b" cannot name a port'),
    (CSV.replace("gpu02", '"gpu02'), "4: error: a quote in this row is never closed"),
    (f"{A0},gpu01,rack3\n", "1: error: cannot tell which column has the host names"),
    (f"guid,tenant\n{A0},acme\n", "2: error: cannot tell which column has the host names"),
    (f"n/a,gpu01\n{B0},gpu02\n", "cannot tell which column has the host names"),
    (f"Switch,Port,HCA GUID\nleaf1,1,{A0}\n", f"2: error: {A0} is a card, but the names are in"),
    (MAP.replace('mlx5_1"', "mlx5_1"), "2: error: the name's quote is never closed"),
    (MAP.replace('"gpu02 mlx5_0"', '"gpu02" mlx5_0'), "3: error: there is more after the name"),
    (MAP.replace("0x0002", "0x0003"), "1: error: no GUID of this file is on the fabric"),
    ("", "there is no GUID in this file"), ("guid,host\n", "there is no GUID in this file"),
    (b"PK\3\4\0", "a spreadsheet's own file; save it as CSV"),
    (CSV.encode("utf-16"), "it is UTF-16"),
    (b"#" * (17 << 20), "larger than 16 MiB"),
], ids=lambda _: "")
def test_an_odd_list_gets_its_cause_and_no_inventory(enroll, text, message):
    result = enroll(text, exit=2)
    assert message in result.stderr and "hosts" not in result.stdout


@pytest.mark.parametrize("description, name", [
    ("Voltaire 4036 # north", "north"), ("Switch #1", "Switch-1"),
    ("Voltaire sLB-4018 Line 1 Chip 2 4700 #4700-B9C6",
     "Voltaire-sLB-4018-Line-1-Chip-2-4700-4700-B9C6"),
    ("QLogic 12800-40 GUID=0x00066a00e8000111 S201", "QLogic-12800-40-00066a00e8000111-S201")])
def test_switches_of_other_makers(enroll, fabric, description, name):
    fabric.nodes["leaf1"].description = description
    assert {switch["name"] for switch in enroll(CSV).json["switches"]} == {name, "leaf2"}


@pytest.mark.parametrize("description", [" HCA-1", "HCA-1", "mlx5_0", " rocep1", "ibp24s0"])
def test_a_device_is_not_taken_for_its_host(enroll, fabric, description):
    fabric.nodes["b:mlx5_0"].description = description
    result = enroll(f"{A0},gpu01\n{A1},gpu01")
    assert set(hosts_of(result)) == {"gpu01", f"card-{B0[2:]}"}
    assert f'"{description}" gives no usable name' in result.stderr


@pytest.mark.parametrize("text, message", [
    ('caguid=0x10\nCa 2 "H-10" # "gpu01 HCA-1"\n',
     'input:2: error: the port of "gpu01 HCA-1" has no link'),
    ('Switch: 0x20 leaf1:\n   3    1[  ] ==(       Down/ Polling)==>    [  ] "" ( )\n',
     "of iblinkinfo"),
    ('Ca\t: 0x0000000000000010 ports 1 "gpu01 HCA-1"\n', "of ibnodes, ibhosts or ibswitches"),
    ("CA 'mlx5_0'\n\tPort 1:\n\t\tPhysical state: LinkUp\n", "of ibstat"),
    ("Switch 8".encode("utf-16").decode("ascii", "ignore"), "UTF-16 or binary"),
    ("ibwarn: [7] mad_rpc_open_port: can't open UMAD port ((null):0)\n", "a failed run")])
def test_what_is_no_fabric_is_called_by_its_name(ibtenant, text, message):
    result = ibtenant("enroll", "--topology", "-", input=text, exit=2)
    assert message in result.stderr and not result.stdout

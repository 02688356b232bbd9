"""Errors and warnings that are alike take one line, in any command."""

from harness import section, tenant, two_leaves, two_tenants, write_files


def test_errors_are_summed_up_with_every_name_and_place(ibtenant, tmp_path):
    files = two_tenants(two_leaves())
    for number in range(1, 301):
        files |= tenant(f"t{number}", 0x200 + number, [f"node{2 * number}"])
    write_files(tmp_path / "p", {**files, "q.conf": section("qos", "gold")})
    lines = ibtenant("--policy", "p", "check", exit=1).stderr.splitlines()
    summed, = [line for line in lines if "node" in line]
    assert summed.startswith("p/tenants.d/t1.conf:3: error: ")
    assert f"(300 like this: node[{','.join(map(str, range(2, 601, 2)))}]" in summed
    assert summed.endswith("at p/tenants.d/t[1-300].conf:3)")
    assert len(lines) == 3 and "--verbose" in lines[-1]

    assert len(ibtenant("--policy", "p", "check", "--verbose", exit=1).stderr.splitlines()) == 301
    assert len(ibtenant("--policy", "p", "check", "--json", exit=1).json["diagnostics"]) == 301


def test_a_few_errors_keep_their_own_lines(ibtenant, tmp_path):
    write_files(tmp_path / "p", {**two_tenants(two_leaves()),
                                 **tenant("t", 0x30, ["node1", "node2", "node3"])})
    errors = ibtenant("--policy", "p", "check", exit=1).stderr
    assert len(errors.splitlines()) == 3 and "like this" not in errors


def test_import_has_a_line_for_each_kind(ibtenant, tmp_path):
    (tmp_path / "f.topo").write_text(two_leaves().text())
    (tmp_path / "partitions.conf").write_text(
        "".join(f"net{key}={key:#x},ipoib : ALL_CAS=full;\n" for key in range(1, 41)))
    lines = ibtenant("import", "partitions.conf", "--topology", "f.topo", "--out", "p",
                     exit=(1, 2)).stderr.splitlines()
    tables, = [line for line in lines if "needs 41 keys" in line]
    reach, = [line for line in lines if "everyone reaches everyone" in line]
    assert "like this" in tables and "like this: net[1-40]; 0x0001,0x0002," in reach
    assert len(lines) < 8

"""audit report and audit export on long logs that the product's writer made with no fabric."""

import re
import shutil

import pytest

from harness import BUILD, IBTENANT, ROOT, browser, quarter, run, tenant


def write_log(state, records, hosts, tenants, rotate_bytes=1 << 26):
    run(BUILD / "tests/tools/busy_site", state, records, hosts, tenants, rotate_bytes)
    return state


def save(ibtenant, folder, *args, exit=0):
    path = folder / "report.html"
    path.write_text(ibtenant("audit", "report", *args, exit=exit).stdout)
    return path


@pytest.fixture
def state(tmp_path):
    return write_log(tmp_path / "state", 6000, 12, 3, 200000)


def test_no_change_by_a_person_is_left_out(ibtenant, tmp_path):
    write_log(tmp_path / "state", 40000, 12, 3)
    found = ibtenant("audit", "report", "--json").json
    listed = found["timeline"]["listed"]
    assert sum(change["type"] == "policy_accepted" for change in listed) == 2223
    assert sum(tenant["ports"] for tenant in found["tenants"]) == 12 * 8
    path = save(ibtenant, tmp_path)
    seen = browser.evaluate(path, """{
        records: all('#changes tbody tr').map(row => +row.cells[1].lastChild.textContent),
        days: all('.day > summary').map(day => day.textContent.slice(0, 10))}""")
    assert seen["records"] == [change["seq"] for change in listed]
    assert seen["days"] == ["2024-01-01", "2024-01-02"]
    pages = browser.printed_pages(path)
    assert len(pages) < 10 and "only the days that you open" in " ".join("".join(pages).split())


def test_a_page_that_cannot_be_written_is_an_error(state):
    result = run("sh", "-c", '"$0" --state "$1" audit report > /dev/full', IBTENANT, state, exit=2)
    assert result.stderr.count("No space left") == 1


def test_a_clean_quarter_sums_up_its_leases(ibtenant, tmp_path):
    quarter.write(tmp_path / "state", quarter.routine() + quarter.leases(300))
    path = save(ibtenant, tmp_path, *quarter.PERIOD)
    seen = browser.sections(path)
    assert "5, and 300 leases" in seen["verdict"] and "none of 90d" in seen["verdict"]
    assert "slurm (300)" in seen["leases"] and "job-" not in " ".join(seen.values())
    assert "Bridged: 2 short gaps" in seen["gaps"] and "Unwatched" not in seen["gaps"]
    assert "Came or left hooli" in seen["shared"] and "part of the time" not in seen["shared"]
    assert re.search(r"mgmt01 \d+ Policy accepted.*? gpu010 from bank to globex maria, through "
                     r"sudo as root \(uid 0\) OPS-1412", seen["changes"])
    assert "Simulated fabric" in browser.printed_pages(path)[0]
    own = ibtenant("audit", "report", *quarter.PERIOD, "--tenant", "bank").stdout
    assert "Bridged: 2 short gaps" in own and "<td><time>2025-01-28 06:01:52" in own


def test_a_troubled_quarter_tells_each_trouble_once(ibtenant, tmp_path):
    quarter.write(tmp_path / "state",
                  quarter.breach() + quarter.lapse() + quarter.restart(75.3, 9000, crash=True))
    seen = browser.sections(save(ibtenant, tmp_path, *quarter.PERIOD, exit=1))
    assert re.findall(r"Incident \d+", seen["incidents"]) == ["Incident 1"]
    for fact in ("Tenants acme, bank", "Found 2025-02-03 12:28:48", "not set through ibtenant",
                 "Witnesses gpu001:mlx5_0, gpu007:mlx5_0"):
        assert fact in seen["incidents"]
    visit = "2025-02-28 14:38:24 to 2025-02-28 17:38:24"
    assert f"part acme tenant limited {visit}" in seen["shared"]
    assert re.search(f"stor04 vault 0x0101, fabric.conf:5 {visit}", seen["reachers"])
    for fact in ("Nobody but management reaches bank, vault", f"happened: When From Such as After "
                 f"a change by {visit}", "tom, through sudo as root (uid 0): \u201cOPS-1601: unb"):
        assert fact in seen["assertions"]
    assert "Unwatched: 1 time" in seen["gaps"] and "had crashed" in seen["changes"]

    path = save(ibtenant, tmp_path, *quarter.PERIOD, "--tenant", "bank", exit=1)
    own = browser.sections(path)
    assert "found 2025-02-03 12:28:48" in own["incidents"] and "Another tenant" in own["reach"]
    assert f"What it forbids then happened: {visit}" in own["assertions"]
    assert "Unwatched: 1 time" in own["gaps"]
    assert not re.search("acme|globex|gpu001|vault|stor04|cardholder|OPS-|0x[08]010",
                         path.read_text())


def test_two_lives_of_a_name_are_two_tenants(ibtenant, tmp_path):
    quarter.write(tmp_path / "state", [
        quarter.apply(0.25, tenant("hooli", 0x50, ["gpu015"]), "tom", "comes"),
        quarter.apply(0.5, {"tenants.d/hooli.conf": None}, "tom", "leaves"),
        quarter.apply(0.75, tenant("hooli", 0x60, ["gpu016"]), "tom", "another")], days=1)
    rows = browser.evaluate(save(ibtenant, tmp_path),
                            "all('.matrix tbody th').map(cell => cell.lastChild.textContent)")
    assert [row[:23] for row in rows if "hooli" in row] == ["hooli (until 2025-01-01", "hooli"]


def test_a_lease_is_drawn_once_it_is_breached(ibtenant, tmp_path):
    jobs = [quarter.step(day, "lease", name=name, hosts=host)
            for day, name, host in ((0.1, "hit", "gpu015"), (0.1, "spared", "gpu016"))]
    quarter.write(tmp_path / "state", jobs + quarter.breach(0.5, "gpu015"), days=1)
    rows = browser.evaluate(save(ibtenant, tmp_path, exit=1), """all('.matrix tbody tr').map(
        row => [row.cells[0].lastChild.textContent, row.cells[2].innerText])""")
    assert dict(rows) == {"acme": "apart", "bank": "itself", "globex": "apart", "hit": "reached",
                          "initech": "apart"}


def test_a_log_is_intact_only_against_an_outside_checkpoint(ibtenant, tmp_path, state):
    alone = ibtenant("audit", "report").stdout
    assert ">no outside checkpoint<" in alone and ">intact<" not in alone
    kept = shutil.copy(state / "audit.checkpoint", tmp_path / "kept")
    assert ">intact<" in ibtenant("audit", "report", "--checkpoint", kept).stdout
    sorted(state.glob("audit/*.jsonl"))[1].unlink()
    damaged = ibtenant("audit", "report", exit=1).stdout
    assert ">does not verify<" in damaged and "cannot tell" in damaged
    assert 'class="good"' not in damaged and 'id="strip"' not in damaged


def test_an_earlier_releases_log_may_be_of_a_simulated_fabric(ibtenant):
    log, *_ = sorted(ROOT.glob("tests/fixtures/release-1/**/audit/"))
    page = ibtenant("--state", log.parent, "audit", "report", exit=(0, 1)).stdout
    assert "does not record whether this fabric was real or simulated" in page


@pytest.mark.large
def test_500_tenants_stay_readable(ibtenant, tmp_path):
    write_log(tmp_path / "state", 500, 2048, 500)
    seen = browser.evaluate(save(ibtenant, tmp_path), """{
        tenants: all('.roster div').length, ports: all('#fabric rect title').length,
        matrix: all('#reach svg')[0].getBoundingClientRect().height,
        height: page.documentElement.scrollHeight,
        overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth}""", 760)
    assert (seen["tenants"], seen["ports"], seen["overflow"]) == (500, 16384, 0)
    assert seen["matrix"] < 600 and seen["height"] < 16000


@pytest.mark.parametrize("args, message", [
    (["report", "--from", "soon"], "--from"),
    (["report", "--from", "2024-02-01", "--to", "2024-01-01"], "is after --to"),
    (["report", "--also", "nowhere"], "there is no audit log in nowhere"),
])
def test_misuse(ibtenant, tmp_path, args, message):
    write_log(tmp_path / "state", 50, 4, 2)
    result = ibtenant("audit", *args, exit=2)
    assert message in result.stderr and result.stdout == ""

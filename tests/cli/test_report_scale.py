"""audit report and audit export on long logs that the product's writer made with no fabric."""

import pytest

from harness import BUILD, browser, run


def write_log(state, records, hosts, tenants, rotate_bytes=1 << 26):
    run(BUILD / "tests/tools/busy_site", state, records, hosts, tenants, rotate_bytes)
    return state


@pytest.fixture
def state(tmp_path):
    return write_log(tmp_path / "state", 6000, 12, 3, 200000)


def test_a_long_period_is_counted_and_cut(ibtenant, state):
    found = ibtenant("audit", "report", "--json").json
    assert found["timeline"]["count"] > len(found["timeline"]["listed"]) == 200
    assert sum(tenant["ports"] for tenant in found["tenants"]) == 12 * 8
    assert f"The latest 200 of {found['timeline']['count']}" in ibtenant("audit", "report").stdout


@pytest.mark.large
def test_500_tenants_stay_readable(ibtenant, tmp_path):
    write_log(tmp_path / "state", 500, 2048, 500)
    path = tmp_path / "report.html"
    path.write_text(ibtenant("audit", "report").stdout)
    seen = browser.evaluate(path, """{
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

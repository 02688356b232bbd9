# SPDX-License-Identifier: BSD-2-Clause
"""What `check`, `render` and `show tenant --env` say about QoS classes."""
import pytest

from harness import section, tenant, two_leaves, two_tenants, write_files

GOLD = section("qos", "gold", share=60, police=True, sl=4)


@pytest.fixture
def run(ibtenant, tmp_path):
    def run_with(text, *words, **options):
        write_files(tmp_path / "p", {
            **two_tenants(two_leaves()), "qos.conf": GOLD + text,
            **tenant("acme", 0x10, ["a1", "a2"], uses=["storage"], qos="gold")})
        return ibtenant("--policy", "p", *words, **options)
    return run_with


@pytest.mark.parametrize("text, code, message", [
    (section("qos", "more", share=41), 1, "add up to 101% (gold 60%, more 41%)"),
    (section("qos", "rest", share=40), 0, "gets only the minimum of 1%"),
    (section("qos", "none", share=0), 1, "weight 0 is not a filter"),
    ("".join(section("qos", f"c{n}", share=1) for n in range(7)), 1, "need 9 virtual lanes"),
    (section("routing", engine=["updn", "dfsssp"]), 1, "dfsssp, selected in the policy, needs"),
    (section("partition", "red", pkey=0x30, full=["spare"], ipoib=True, sl=0, qos="gold"), 1,
     "disagree on the service level"),
    (section("partition", "red", pkey=0x30, full=["spare"], sl=4), 1, "would be dropped"),
    (section("partition", "red", pkey=0x30, full=["spare"], sl=5), 0, "shares the lane of SL 0"),
])
def test_mistakes_are_named_with_their_place(run, text, code, message):
    lines = run(text, "check", exit=code).stderr.splitlines()
    assert [line for line in lines if message in line and "qos.conf:" in line], lines


@pytest.mark.parametrize("words", [[], ["--topology", "fabric.topo"]])
def test_cards_are_taken_to_have_four_lanes(run, tmp_path, words):
    def more(count):
        return "".join(section("qos", f"c{n}", share=1) for n in range(count))

    (tmp_path / "fabric.topo").write_text(two_leaves().text())
    assert "lanes" not in run(more(2), "check", *words).stderr
    for count in 3, 6:
        assert "cards usually have only 4" in run(more(count), "check", *words).stderr
    for count, lanes in (2, 4), (3, 8):
        run(more(count), "render", "--out", "out", *words)
        assert f"qos_max_vls {lanes}\n" in (tmp_path / "out/opensm-options.conf").read_text()


def test_render_says_that_a_class_is_not_policed_unless_it_says_so_itself(run):
    said = run(section("qos", "iron", share=5) + section("qos", "tin", share=5, police=False),
               "render", "--out", "out").stderr
    assert 'class "iron"; to accept that, add police = false' in said and '"tin"' not in said


def test_render_says_when_a_level_depends_on_another_class(run):
    assert "is taken" not in run(section("qos", "control", share=5), "render", "--out", "o").stderr
    both = section("qos", "control", share=5) + section("qos", "economy", share=5)
    assert "is taken" in run(both, "render", "--out", "o").stderr


def test_render_writes_the_tables_and_says_that_policing_is_lost(run, tmp_path):
    result = run(section("qos", "urgent", priority="high", sl=2), "render", "--out", "out")
    assert "police = true needs the plugin" in result.stderr
    options = (tmp_path / "out/opensm-options.conf").read_text().splitlines()
    assert {"qos TRUE", "qos_high_limit 0", "qos_vlarb_high 2:255", "qos_vlarb_low 0:160,1:240",
            "qos_sl2vl 0,0,2,0,1,0,0,0,0,0,0,0,0,0,0,0"} <= set(options)
    assert "pkey: 0x0010" in (tmp_path / "out/qos-policy.conf").read_text()


def test_env_gives_the_level_the_key_and_the_interfaces(run):
    settings = run("", "show", "tenant", "acme", "--env", "--json").json
    assert settings["env"] == {"NCCL_IB_PKEY": "0", "NCCL_IB_SL": "4", "NVSHMEM_IB_SL": "4",
                               "UCX_IB_PKEY": "0x0010", "UCX_IB_SL": "4"}
    assert [(i["interface"], i["sl"]) for i in settings["ipoib"]] == [
        ("ib0", 4), ("ib0.8100", 0), ("ib0.ffff", 0)]
    lines = run("", "show", "tenant", "bank", "--env").stdout.splitlines()
    assert "export NCCL_IB_SL=0" in lines
    assert all(line.startswith(("#", "export ")) for line in lines)

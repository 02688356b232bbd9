"""The operator's and the tenant's page, from a running subnet manager's log, in a browser."""

import re
import socket

from harness import browser, section, tenant, two_leaves, wait_for
from harness.changes import MOVE_A2

MARKUP = "</td><script>document.title='run'</script><img src=x>{about.command}"
HOSTILE = MARKUP + " \"&amp; \x1b[2J\u202e \udcff"

SOUNDNESS = """{
    title: page.title, first: all('section')[0].id, text: page.body.textContent,
    active: all('script,img,link,iframe,object,[onclick],[src]').length,
    dead: all('a').filter(a => !page.getElementById(a.getAttribute('href').slice(1))).length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth}"""
MATRIX = "all('.matrix tbody tr').map(row => [...row.cells].slice(1).map(c => c.innerText))"


def save(lab, *args):
    path = lab.root / "report.html"
    path.write_text(lab.ibtenant("audit", "report", *args, exit=(0, 1)).stdout)
    return path


def assert_sound(path, title):
    """Returns all of the page's text."""
    seen = browser.evaluate(path, SOUNDNESS, 760)
    assert (seen["title"], seen["first"]) == (title, "verdict")
    assert seen["active"] == seen["dead"] == seen["overflow"] == 0
    assert "\u202e" not in seen["text"] and "\x1b" not in seen["text"]
    return seen["text"]


def test_the_operators_page(make_lab):
    lab = make_lab(enforcement=False)
    lab.apply({**MOVE_A2, **tenant("n" * 60, 0x30, ["spare"])}, "--reason", "W" * 300)
    wait_for(lambda: lab.records("posture"), "the posture")
    path = save(lab, "--site", "Oslo")

    text = assert_sound(path, "Tenant isolation report")
    for fact in ("report: Oslo", f"the subnet manager on {socket.gethostname()}",
                 "audit report --site Oslo", "Management key", "checks failed"):
        assert fact in text
    seen = browser.evaluate(path, """{
        matrix: %s, warning: all('#verdict #unenforced')[0].innerText,
        fills: all('#fabric rect').filter(r => r.textContent.endsWith(', bank'))
                                  .map(r => getComputedStyle(r).fill),
        swatch: getComputedStyle(all('#tenants .swatch')[1]).backgroundColor}""" % MATRIX)
    assert seen["matrix"][0] == ["itself", "apart", "apart"]
    assert seen["fills"] == [seen["swatch"]] * 6
    assert seen["warning"].startswith("No switch port enforced keys")
    assert text.count("No switch port enforced") == 1
    pages = browser.printed_pages(path)
    assert "The tenants were apart" in pages[0] and "Simulated fabric" in pages[0]
    for fact in ("NIST 800-53, AU-9", "CC6.1", "CC7.2", "CC8.1", "End of the report"):
        assert fact in "".join(pages)


def test_hostile_text_stays_text(make_lab):
    topology = two_leaves()
    topology.add_host("=1+<img src=x>", ["leaf1"], enrolled=False)
    lab = make_lab(topology)
    never = 'never "%s" { from = {"acme"}  to = {"bank"} }\n' % "name<img src=x>{about}"
    lab.apply({"<b onclick=x>.conf": never}, "--reason", "reason" + HOSTILE)
    lab.ibtenant("lease", "add", "job1", "spare", "--user", "user<img src=x>",
                 env={"SUDO_USER": "maker" + HOSTILE, "SUDO_UID": "1000"})
    lab.apply({"<b onclick=x>.conf": None}, "--reason", "lapse" + HOSTILE,
              env={"SUDO_USER": "sudo" + HOSTILE, "SUDO_UID": "1000"})
    site = ("--site", "site" + HOSTILE)

    text = assert_sound(save(lab, *site), "Tenant isolation report")
    for place in ("reason", "maker", "lapse", "sudo", "report: site"):
        assert f"{place}{MARKUP} \"&amp; \\x1b[2J" in text
    for fact in ("--site 'site</td><script>", "<b onclick=x>.conf:1", "user<img src=x>",
                 "name<img src=x>{about}"):
        assert fact in text
    assert "site" + MARKUP in assert_sound(save(lab, *site, "--tenant", "bank"),
                                           "Isolation statement")


def test_joins_of_every_kind_are_in_the_matrix(lab):
    lab.apply({"bridge.conf": section("partition", "link", pkey=0x300, full=["a1"],
                                      limited=["b1"], bridges=["acme", "bank"])})
    assert browser.evaluate(save(lab), MATRIX) == [["itself", "bridged"], ["bridged", "itself"]]

    lab.apply({"bridge.conf": None, **tenant("acme", 0x10, ["a1", "a2", "spare:mlx5_0"]),
               **tenant("bank", 0x20, ["b1", "b2", "spare:mlx5_1"])})
    path = save(lab)
    assert browser.evaluate(path, MATRIX)[0] == ["itself", "split host"]
    assert "spare acme, bank" in browser.sections(path)["incidents"]

    lab.apply({**tenant("acme", 0x10, ["a1", "a2"]), **tenant("bank", 0x20, ["b1", "b2"])})
    lab.write_table("spare:mlx5_0", [0x7fff, 0x8020])
    lab.restart()
    path = save(lab)
    assert browser.evaluate(path, MATRIX)[2] == ["apart", "reached", "itself"]
    assert "Other hosts spare" in browser.sections(path)["incidents"]


def test_readings_are_called_readings(lab):
    log = ("--state", lab.root / "runs")
    for _ in range(2):
        lab.ibtenant("verify", "--record", *log)
    path = save(lab, *log)
    assert "Recorded byreadings on" in assert_sound(path, "Tenant isolation report")
    seen = browser.sections(path)
    assert re.search(r"\d readings? by ibtenant verify", seen["gaps"])
    assert "Bridged: 1 short gap" in seen["gaps"] and "started" not in seen["changes"]


def test_a_tenants_page_has_its_own_keys_and_nothing_of_others(make_lab):
    lab = make_lab(enforcement=False)
    lab.apply(MOVE_A2, "--reason", "ticket 42")
    wait_for(lambda: lab.records("posture"), "the posture")
    path = save(lab, "--tenant", "acme")

    text = assert_sound(path, "Isolation statement")
    assert "Simulated fabric" in text and "not an independent audit" in text
    assert not re.search(rf"bank|\bb[12]\b|0x[08]020\b|ticket|mgmt1|{lab.guid('b1'):x}", text)
    seen = browser.sections(path)
    assert "No switch port enforced keys" in seen["verdict"]
    assert "Management hosts (2)" in seen["reach"] and "a2:mlx5_0" in seen["ports"]
    assert "fail A management key" in seen["defences"]
    (ports, keys), = browser.evaluate(
        path, "all('#checks tbody tr').map(row => [...row.cells].map(c => c.innerText))")
    assert ports == "a1:mlx5_0, a1:mlx5_1"
    assert {int(key, 16) for key in keys.split(", ")} == lab.keys("a1")
    assert "audit export --verify" in "".join(browser.printed_pages(path))

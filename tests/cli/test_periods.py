"""One log gives one answer, wherever a period starts and ends."""

import pytest

from harness import quarter, tenant

ACME, BANK = [0x8010, 0x0100, 0x7fff], [0x8020, 0x0101, 0x7fff]


def report(ibtenant, *args):
    return ibtenant("audit", "report", "--json", *args, exit=(0, 1)).json


def test_a_period_that_ends_before_the_log_shows_nothing(ibtenant, tmp_path):
    quarter.write(tmp_path / "state", [], days=1)
    found = report(ibtenant, "--to", "2024-06-30")
    assert found["verdict"]["result"] == "unproven"
    assert found["period"]["to"].startswith("2024-06-30")
    ibtenant("why", "acme", "bank", "--to", "2024-06-30", exit=2)
    own = report(ibtenant, "--tenant", "acme", "--to", "2024-06-30")
    assert own["verdict"]["result"] == "unproven"


@pytest.mark.parametrize("to", ["2025-01-02", "2025-01-20"])
def test_a_read_back_closes_the_question_of_a_silence(ibtenant, tmp_path, to):
    quarter.write(tmp_path / "state",
                  [quarter.step(1.5, "hang", seconds=1800), quarter.routine()[0]], days=20)
    found = report(ibtenant, "--from", "2025-01-01", "--to", to, "--max-gap", "2h")
    assert [gap["bridged"] for gap in found["gaps"]["listed"]] == [True]


def test_a_silence_with_no_reading_after_it_is_not_bridged(ibtenant, tmp_path):
    steps = [quarter.step(0.9002, "hang", seconds=1800),
             quarter.apply(0.9225, {"note.conf": "# back\n"}, "tom", "a change to no port")]
    quarter.write(tmp_path / "state", steps, days=0.83)
    found = report(ibtenant, "--max-gap", "2h")
    assert [gap["bridged"] for gap in found["gaps"]["listed"]] == [False]


@pytest.mark.parametrize("when", ["--at", "--to"])
def test_the_default_partition_can_be_named(ibtenant, tmp_path, when):
    quarter.write(tmp_path / "state", [], days=1)
    ibtenant("why", "default", "acme", when, "2025-01-01T12:00:00Z", exit=0)


def test_a_tenant_is_told_nothing_of_the_time_after_its_end(ibtenant, tmp_path):
    quarter.write(tmp_path / "state", [
        quarter.apply(0.2, tenant("hooli", 0x50, ["gpu015"]), "tom", "a customer comes"),
        quarter.apply(0.5, {"tenants.d/hooli.conf": None}, "tom", "and goes")], days=1)
    period = report(ibtenant, "--tenant", "hooli")["period"]
    assert period["from"] < period["last_read_back"] < period["to"] < "2025-01-01T12:01"


def test_a_retry_just_after_a_round_does_not_hide_what_a_key_reached(ibtenant, tmp_path):
    quarter.write(tmp_path / "state", [
        quarter.outcomes(0.2, gpu007=BANK + [0x8999]),
        quarter.outcomes(0.4, gpu001=ACME + [0x8999], gpu007=BANK)], days=1)
    answer = ibtenant("why", "acme", "bank", "--from", "2025-01-01", "--json").json
    span, = answer["spans"]["listed"]
    assert (span["pkey"], span["duration_us"]) == ("0x0999", 200)


def test_a_grant_and_the_revocation_that_it_waited_for_are_one_step(ibtenant, tmp_path):
    quarter.write(tmp_path / "state", [
        quarter.outcomes(0.1, gpu001=ACME[1:]),
        quarter.outcomes(0.2, gpu007=BANK + ACME[:1], gpu008=BANK + [0x8999]),
        quarter.outcomes(0.4, gpu001=ACME, gpu008=BANK, gpu007=BANK)], days=1)
    ibtenant("why", quarter.guid("gpu001"), "bank", "--from", "2025-01-01", exit=1)

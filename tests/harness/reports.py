"""Reports as JSON, and moments to ask about."""

import datetime


def now():
    return datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def report(manager, result, *args):
    """The report, which must have this verdict and the exit status that goes with it."""
    found = manager.ibtenant("audit", "report", "--json", *args, exit=(0, 1))
    assert found.json["verdict"]["result"] == result, found.json["verdict"]
    assert found.returncode == (0 if result == "apart" else 1)
    return found.json


def only(findings, kind):
    assert findings[kind]["count"] == 1, findings[kind]
    return findings[kind]["listed"][0]


def named(entries, name):
    entry, = [entry for entry in entries if entry["name"] == name]
    return entry


def findings_of(found):
    """The kinds of the reasons that spoil the verdict."""
    return [reason["kind"] for reason in found["verdict"]["reasons"] if reason["finding"]]

"""The man pages and the bash completion, against --help."""

import functools
import re
import shutil

import pytest

from harness import IBTENANT, ROOT, run, run_ibtenant


@functools.cache
def help_of(*command):
    return run_ibtenant(*command, "--help").stdout


def commands(*parent):
    listed = re.search(r"^Commands:\n(.*?)\n\n", help_of(*parent), re.M | re.S)
    if not listed:
        return [parent]
    return [leaf for name in re.findall(r"^  (\S+)", listed[1], re.M)
            for leaf in commands(*parent, name)]


def test_the_man_page_has_every_command_and_only_real_options():
    page = (ROOT / "doc/ibtenant.8.md").read_text().split("\n## COMMANDS")[1].split("\n## ")[0]
    documented = []
    for cell in re.findall(r"^\| (`.*?) \|", page, re.M):
        for usage in re.findall(r"`(.*?)`", cell):
            command = tuple(re.match(r"([a-z][a-z-]* ?)+", usage)[0].split())
            documented.append(command)
            for option in re.findall(r"--[a-z-]+(?: [A-Z]+)?", usage):
                assert f"\n  {option}" in help_of(*command), usage
    assert sorted(documented) == sorted(commands())


@pytest.mark.skipif(not all(map(shutil.which, ("lowdown", "man"))), reason="needs lowdown and man")
@pytest.mark.parametrize("source", sorted(ROOT.glob("doc/*.[58].md")), ids=lambda path: path.stem)
def test_a_man_page_loses_no_word(source):
    roff = run(ROOT / "doc/md2man", source, "1.0").stdout
    shown = run("man", "--warnings", "--nh", "--nj", "-l", "-", input=roff,
                env={"MANWIDTH": 2000, "LC_ALL": "C.UTF-8"})
    assert shown.stderr == ""
    assert re.search(rf"^NAME\n +{source.name.split('.')[0]} . \w", shown.stdout, re.M)
    for code in re.findall(r"(?<!`)`([^`]+)`", source.read_text()):
        assert " ".join(code.replace("\\|", "|").split()) in " ".join(shown.stdout.split())


@pytest.mark.parametrize("typed, offered", [
    ("a", ["activate", "apply", "audit"]),
    ("--policy audit lease ", ["add", "remove", "end", "list", "reconcile"]),
    ("--json lab sm st", ["start", "stop"]),
    ("activate --d", ["--dry-run", "--device"]),
    ("why a b --js", ["--json"]),
    ("render --out fo", ["folder"]),
    ("--state = fo", ["folder"]),
    ("apply --reason ", []),
])
def test_completion(tmp_path, typed, offered):
    (tmp_path / "folder").mkdir()
    script = ('. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _ibtenant; '
              'echo "${COMPREPLY[@]}"')
    result = run("bash", "-c", script, ROOT / "completion/ibtenant.bash", IBTENANT,
                 *typed.split(" "), cwd=tmp_path)
    assert result.stdout.split() == offered

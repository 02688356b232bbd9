"""Running programs and checking how they ended."""

import json
import subprocess
from dataclasses import dataclass

from .build import IBTENANT, SANITIZER_REPORT, clean_environment


@dataclass
class Result:
    args: list
    returncode: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    def __str__(self):
        return (f"{' '.join(self.args)}: exit {self.returncode}\n"
                f"--- stdout\n{self.stdout[-4000:]}\n--- stderr\n{self.stderr[-8000:]}")


def run(*args, exit=0, input=None, cwd=None, env=None, timeout=120, **popen_options):
    """Runs a program, which must end with `exit`: a code, a tuple of codes, or None for any.

    A sanitizer's report always fails. `env` adds to the environment; a None value removes.
    Bytes that are not UTF-8 pass in both directions as surrogates.
    """
    __tracebackhide__ = True
    args = [str(arg) for arg in args]
    merged = {**clean_environment(), **(env or {})}
    if isinstance(input, str):
        input = input.encode(errors="surrogateescape")
    done = subprocess.run(
        args, input=input or b"", cwd=cwd, timeout=timeout, capture_output=True,
        env={key: str(value) for key, value in merged.items() if value is not None},
        **popen_options)
    result = Result(args, done.returncode, done.stdout.decode(errors="surrogateescape"),
                    done.stderr.decode(errors="surrogateescape"))
    assert not SANITIZER_REPORT.search(result.stderr), str(result)
    if exit is None:
        assert result.returncode >= 0, str(result)
    else:
        assert result.returncode in (exit if isinstance(exit, tuple) else (exit,)), str(result)
    return result


def run_ibtenant(*args, **options):
    __tracebackhide__ = True
    return run(IBTENANT, *args, **options)


def write_files(folder, files):
    """Writes {relative name: text or bytes} below `folder`; None deletes. Returns `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder

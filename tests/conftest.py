"""The fixtures that every test may ask for. See README.md."""

import pytest

pytest.register_assert_rewrite("harness")

import harness  # noqa: E402


@pytest.fixture
def ibtenant(tmp_path):
    """ibtenant(*args, exit=0, input=, cwd=, env=) runs the command in tmp_path.

    The state folder is tmp_path/state unless the test says otherwise, so that no test can reach
    a subnet manager that really runs on this machine.
    """
    def call(*args, cwd=tmp_path, env=None, **options):
        __tracebackhide__ = True
        env = {"IBTENANT_STATE": tmp_path / "state", **(env or {})}
        return harness.run_ibtenant(*args, cwd=cwd, env=env, **options)
    return call


@pytest.fixture
def shared():
    """shared("data/topology/x.topo") is that sample file's path, or skips the test."""
    def find(name):
        path = harness.SHARED / name
        if not path.exists():
            pytest.skip(f"no sample file {name}: set IBTENANT_SHARED to the folder that holds it")
        return path
    return find

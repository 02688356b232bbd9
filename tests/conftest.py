"""The fixtures that every test may ask for. See README.md."""

import contextlib
import itertools

import pytest

pytest.register_assert_rewrite("harness")

import harness  # noqa: E402
from harness import qos  # noqa: E402
from harness.etcd import Etcd  # noqa: E402
from harness.team import SEATS, Team, three_seats  # noqa: E402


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


@pytest.fixture
def make_lab(tmp_path):
    """make_lab(topology=, policy=, start=True, ...) brings up a harness.Lab for this test."""
    numbers = itertools.count(1)
    with contextlib.ExitStack() as cleanup:
        def make(*args, start=True, **options):
            lab = harness.Lab(tmp_path / f"lab{next(numbers)}", *args, **options)
            cleanup.callback(lab.down)
            cleanup.callback(lambda: print(f"--- OpenSM's log in {lab.root}\n{lab.log_tail()}"))
            return lab.up(start)
        yield make


@pytest.fixture
def lab(make_lab):
    """The two_tenants() policy on the two_leaves() fabric."""
    return make_lab()


@pytest.fixture
def qos_lab(make_lab):
    """qos_lab(files, ...) is such a lab with the classes and tenants of harness.qos."""
    def make(files=None, start=True, lane_maps=True, **options):
        """Without `lane_maps`, the switches do not advertise their maps."""
        topology = harness.two_leaves()
        policy = {**harness.two_tenants(topology), **qos.classes(), **qos.tenants(),
                  **(files or {})}
        lab = make_lab(topology=topology, policy=policy, start=False, **options)
        if not lane_maps:
            qos.hide_lane_maps(lab)
        if start:
            lab.start()
        return lab
    return make


@pytest.fixture
def make_etcd(tmp_path):
    """make_etcd(members=3, tls=, quota=, request_size=) starts a harness.etcd.Etcd."""
    numbers = itertools.count(1)
    with contextlib.ExitStack() as cleanup:
        yield lambda *args, **options: cleanup.enter_context(
            Etcd(tmp_path / f"etcd{next(numbers)}", *args, **options))


@pytest.fixture
def make_team(make_etcd, make_lab):
    """make_team(managers=2, etcd=, start=True, ...) is a harness.team.Team; the rest is the lab's.

    Without `etcd`, the store is a new cluster of three members.
    """
    def make(managers=2, etcd=None, start=True, topology=None, **options):
        lab = make_lab(topology or three_seats(), start=False, **options)
        team = Team(lab, etcd or make_etcd(), SEATS[:managers])
        return team.start() if start else team
    return make


@pytest.fixture
def team(make_team):
    """The `lab` fixture's policy, with a master and a standby: `main, standby = team`."""
    return make_team()

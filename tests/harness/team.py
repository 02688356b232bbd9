"""Two or three subnet managers of one lab, which share a store."""

from .manager import wait_for
from .topology import two_leaves

QUICK_POLLING = {"sminfo_polling_timeout": 500, "polling_retry_number": 2}


def three_seats():
    """two_leaves(), with mgmt3 on leaf1 for a third manager."""
    return two_leaves().add_host("mgmt3", "leaf1")


class Team:
    """`lab` has not started its manager. The others run on mgmt2 and mgmt3.

    Each manager has its own `route` to etcd, unless routes=False. All have the same priority, so
    one that comes back stays a standby, unless its port's GUID is lower than the master's.
    """

    def __init__(self, lab, etcd, managers=2, routes=True):
        self.lab, self.etcd = lab, etcd
        lab.opensm_options = {**QUICK_POLLING, **lab.opensm_options}
        self.managers = [lab] + [
            lab.standby(f"mgmt{number}", name=name, plugin_options=lab.plugin_options, start=False)
            for number, name in [(2, "standby"), (3, "third")][:managers - 1]]
        for manager in self.managers:
            manager.route = etcd.route() if routes else None
            manager.plugin_options.update((manager.route or etcd).options())

    def __iter__(self):
        return iter(self.managers)

    def start(self):
        for manager in self:
            manager.start()
        self.wait_until_agreed()
        return self

    def running(self):
        return [manager for manager in self if manager.pid]

    def master(self, among=None):
        """Waits until one of them is the only master, and is between sweeps."""
        def find():
            statuses = {manager: manager.status() for manager in among or self.running()}
            masters = [manager for manager in statuses if statuses[manager]["role"] != "standby"]
            if len(masters) == 1:
                status = statuses[masters[0]]
                if (status["role"], status["phase"]) == ("master", "idle") \
                        and status["statistics"]["sweeps"]:
                    return masters[0]
        return wait_for(find, "one master", timeout=60)

    def wait_until_agreed(self, among=None):
        """Until there is one master, and the others have its generation. Returns the master."""
        master = self.master(among)
        wait_for(lambda: len({manager.status()["generation"]
                              for manager in among or self.running()}) == 1,
                 "the managers to have one generation")
        return master

"""Made-up logs of managers that share a store, each written by its own clock."""

from . import logs, quarter

A, B = "0x00000000000000a1", "0x00000000000000b2"
# gpu010 goes from bank to globex and back, and gpu014 from initech to nobody.
TO_GLOBEX = {**quarter.edited("tenants.d/bank.conf", "007-010", "007-009"),
             **quarter.edited("tenants.d/globex.conf", "011-012", "010-012")}
FROM_INITECH = quarter.edited("tenants.d/initech.conf", "013-014", "013")
TO_BANK = {name: quarter.source(name) for name in TO_GLOBEX}


def at(second):
    """The time so many seconds into the story."""
    return quarter.step(second / 86400, "")["time"]


class Manager:
    """Takes true seconds. Its clock is `ahead` by so many."""

    def __init__(self, state, guid, ahead=0, **start):
        self.state, self.guid, self.ahead, self._steps = state, guid, ahead, []
        self.do(-1000, "start", guid=guid, **start)

    def do(self, second, action, **members):
        self._steps.append(quarter.step((second + self.ahead) / 86400, action, **members))

    def claim(self, second, epoch, *standbys):
        """The standbys hear of it first, as when the master is busy with its first sweep."""
        self.do(second, "epoch", epoch=epoch, master=self.guid)
        for standby in standbys:
            standby.do(second - 1, "epoch", epoch=epoch, master=self.guid)

    def change(self, second, generation, files, who, *standbys, **more):
        asked = {"files": files, "sudo_user": who, "reason": f"asked by {who}", **more}
        self.do(second, "apply", **asked)
        for standby in standbys:
            standby.do(second + 0.05, "follow", generation=generation,
                       made=at(second + self.ahead + 0.001), **asked)

    def write(self, end):
        self.do(end, "stop")
        return quarter.play(self.state, self._steps)


def mirror(host, *managers):
    """Gives `host`'s state folder each manager's latest checkpoints, as the store's helper does."""
    (host.state / "audit.peers").mkdir(exist_ok=True)
    for manager in managers:
        (host.state / "audit.peers" / manager.guid).write_bytes(
            b"".join(line + b"\n" for line in logs.checkpoints(manager.state)[-3:]))


def finish(a, b, end=2000):
    b.write(end)
    a.write(end)
    mirror(a, a, b)
    mirror(b, a, b)
    return a, b


def fail_over_and_back(folder, ahead=0, **start):
    """A is master until second 200, B from 210 to 1000, and then A. Each makes a generation."""
    a = Manager(folder / "a", A, **start)
    b = Manager(folder / "b", B, ahead, standby=True, **start)
    a.claim(-900, 1, b)
    a.change(190, 2, TO_GLOBEX, "maria", b, via="sm2")
    a.do(200, "stop", crash=True)
    b.do(210, "role")
    b.claim(212, 2)
    b.change(220, 3, FROM_INITECH, "tom")
    a.do(900, "start", guid=A, standby=True, **start)
    a.do(901, "follow", epoch=2, master=B, generation=3, files=FROM_INITECH, sudo_user="tom",
         reason="asked by tom", made=at(220.001 + ahead))
    b.change(980, 4, TO_BANK, "ines", a)
    b.do(999, "event", type="handover", fields={"to": A}, sudo_user="ines")
    b.do(1000, "role", standby=True)
    a.do(1001, "role")
    a.claim(1003, 3, b)
    a.change(1010, 5, TO_GLOBEX, "chen", b)
    return finish(a, b)


def cut_off(folder, **start):
    """A makes generations 2 to 4 without the store, and hangs. B then makes another 2 and 3."""
    a = Manager(folder / "a", A, **start)
    b = Manager(folder / "b", B, standby=True, **start)
    a.claim(-900, 1, b)
    for number, files in enumerate([TO_GLOBEX, TO_BANK, TO_GLOBEX], 2):
        a.change(number * 20, number, files, "maria")
    b.do(210, "role")
    b.claim(212, 2)
    b.change(220, 2, FROM_INITECH, "tom")
    a.do(400, "role", standby=True)
    a.do(401, "follow", epoch=2, master=B, generation=2, files={**TO_BANK, **FROM_INITECH},
         sudo_user="tom", reason="asked by tom", made=at(220.001))
    b.do(402, "event", type="merge",
         fields={"from": A, "kept": ["@isolated"], "dropped": ["tenants.d/globex.conf"]})
    b.change(500, 3, quarter.edited("tenants.d/bank.conf", "007-010", "007"), "ines", a)
    return finish(a, b)

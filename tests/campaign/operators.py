"""Makes the same changes through either subnet manager, and tells the judge what was asked for."""

import itertools
import json
import shutil
from dataclasses import dataclass, field, replace

from harness import run_ibtenant

from .judge import Request
from .managers import PARTITION_FILE, leaf_under, publish, until
from .model import DEFAULT, INVENTORY_FILE, LEAVES, Policy

MICROSECONDS = 1_000_000
# They are about availability, and stand for as long as a cable is out.
FABRIC_ALARMS = "switch_missing", "port_down", "link_down", "link_degraded", "link_errors"
# They say nothing of a breach, and one of them often stands.
ROUTINE_ALARMS = "quarantine", "policy_rejected", *FABRIC_ALARMS


@dataclass
class Claim:
    """What a manager says is in force."""
    policy: Policy
    leases: list
    status: dict = field(default_factory=dict)

    @property
    def isolated(self):
        return {host["name"] for host in self.status.get("isolated", ())}

    def keys_due(self, card):
        if card.host in self.isolated:
            return {DEFAULT}
        return self.policy.keys_due(card.name, card.guid, card.edge.name if self.status else None,
                                    self.leases)

    @property
    def alarms(self):
        return {alarm["kind"] for alarm in self.status.get("alarms", ())
                if alarm["severity"] == "alarm"}

    @property
    def silent(self):
        return self.alarms <= set(ROUTINE_ALARMS)


@dataclass
class Notes:
    """What the operator knows of one manager. A set of policies means that it is one of them."""
    in_force: set = field(default_factory=set)
    previous: set = field(default_factory=set)  # what `rollback` returns to
    timer: dict = field(default_factory=dict)  # what --confirm may return to -> its Request
    rolled_back: bool = False
    leases: dict = field(default_factory=dict)  # name -> Request
    promised: set = field(default_factory=set)  # the names of the leases that cannot end unasked
    # Since its disk failed: the requests and policies that a crash may bring back.
    unsaved: set = None


class Operator:
    """A change returns whether it was confirmed."""

    def __init__(self, campaign):
        self.campaign, self.managers = campaign, campaign.managers
        self._folders = {}  # manager -> the policy in its folder
        self.notes = {manager: Notes() for manager in self.managers.all}
        self._latest, self._last_asked = [], None  # the last policy's requests, and of whom

    @property
    def master(self):
        return self.managers.master

    @property
    def on_disk(self):
        return self._folders[self.master]

    @property
    def judge(self):
        return self.campaign.judge

    @property
    def _leaves(self):
        """Those that the master can speak for."""
        split = self.campaign.is_cut and self.managers.two_masters
        return [leaf_under(self.master)] if split else LEAVES

    def _close(self, requests, manager=None):
        """What was written until now is still judged by them."""
        self.campaign.observer.follow()
        self.judge.close(requests, LEAVES if manager else self._leaves)
        if (unsaved := self.notes[manager or self.master].unsaved) is not None:
            unsaved.update(requests)

    def _replace_policies(self, requests):
        self._close(self.judge.policies(self._leaves) - set(requests))
        self.judge.forget_found()
        self._latest, self._last_asked = requests, self.master

    def reunite(self):
        """After a split, what was last asked of either master goes for both leaves."""
        for request in self._latest:
            self.judge.open(request)

    def reunited(self):
        self._close(self.judge.policies() - set(self._latest))

    def _open(self, policy):
        return self.judge.open(Request(policy), self._leaves)

    def _put(self, folder, files):
        for path in list(folder.rglob("*.conf")):
            if str(path.relative_to(folder)) not in files:
                path.unlink()
        for name, text in files.items():
            if not (folder / name).exists() or (folder / name).read_text() != text:
                publish(folder / name, text)

    def write(self, policy, manager=None):
        self._folders[manager or self.master] = policy
        self._put((manager or self.master).policy, self._files(policy))

    def ask_for_first_policy(self):
        self.notes[self.master].in_force = {self.on_disk}
        self._latest = [self._open(self.on_disk)]


class PluginOperator(Operator):
    def __init__(self, campaign):
        super().__init__(campaign)
        self._leases = {}  # each lease that was ever granted, by name
        self._backups = {}  # manager -> the policies that its backup may have in force
        self.last_generation = None

    def _files(self, policy):
        files = policy.ibtenant_files()
        self.campaign.policies[frozenset(files.items())] = policy
        return files

    def write_half(self, policy, share):
        """Brings only that share of the files up to date. With 0, tenants.d is away."""
        old, new = self._files(self.on_disk), self._files(policy)
        names = sorted(old | new)
        copied = names[::-1][:round(share * len(names))]
        files = {name: (new if name in copied else old).get(name) for name in names}
        self._put(self.master.policy, {name: text for name, text in files.items()
                                       if text is not None and (share or "/" not in name)})

    # Asking

    def _query(self, command, manager, **members):
        """The reply; None if the manager has died or, on a read-only disk, has no socket."""
        try:
            return manager.request(command, **members)
        except (ConnectionError, FileNotFoundError, json.JSONDecodeError):
            return None

    def _ask(self, command, **members):
        self.campaign.observer.follow()
        if reply := self._query(command, self.master, **members):
            self.campaign.note(command, reply)
            self.last_generation = (reply.get("result") or {}).get("generation")
        return reply or {"exit": None}

    def status(self, manager=None):
        return (self._query("status", manager or self.master) or {}).get("result")

    def _run(self, *args, **options):
        done = self.master.ibtenant(*args, exit=(0, 1, 2), **options)
        self.campaign.note(args[0], {"exit": done.returncode})
        return done

    # Policies

    def _took_effect(self, policies, requests):
        notes = self.notes[self.master]
        if notes.unsaved is not None:
            notes.unsaved |= notes.in_force | notes.previous
        if notes.in_force != policies:
            unchanged = notes.previous if notes.in_force & policies else set()
            notes.previous = notes.in_force - policies | unchanged
        notes.in_force = set(policies)
        self._replace_policies([*requests, *notes.timer.values()])

    def apply(self, confirm_within=None):
        members = {"confirm": int(confirm_within * MICROSECONDS)} if confirm_within else {}
        notes, reply = self.notes[self.master], self._ask("apply", **members)
        if any("--plan" in item["message"] for item in reply.get("diagnostics") or []):
            plan = self._ask("plan").get("result") or {}
            reply = self._ask("apply", plan=plan.get("id", ""), **members)
        if self.on_disk.flaw:
            if reply["exit"] is not None and (reply["exit"] != 1 or not reply["diagnostics"]):
                self.campaign.report("bad edit accepted", f"{self.on_disk}: {reply}")
        elif reply["exit"] is None:
            notes.previous |= notes.in_force
            notes.in_force.add(self.on_disk)
            self._open(self.on_disk)
        elif result := reply.get("result"):
            self._applied(notes, result, confirm_within)
        return reply["exit"] == 0

    def _applied(self, notes, result, confirm_within):
        request = self._open(self.on_disk)
        if not result["confirm_by"]:
            notes.timer = {}
        elif confirm_within:
            notes.timer |= {policy: self._open(policy.after_timer(self.on_disk))
                            for policy in notes.in_force - {self.on_disk}}
        notes.rolled_back = False
        self._settle_leases(notes)
        self._took_effect({self.on_disk}, [request])
        notes.in_force |= set(notes.timer)
        if self.campaign.failing_disk is not self.master:
            notes.unsaved = None

    def _settle_leases(self, notes):
        """`apply` asks for this manager's leases too, and for the end of the other's."""
        for name in self.lease_names() - set(notes.leases):
            lease = self._leases[name].lease
            if not (self.managers.two_masters or self.judge.was_found(lease.hosts, lease.key)):
                self.campaign.report("wrong result", f"the lease {name} had ended, and is back")
            notes.leases[name] = self.judge.open(self._leases[name])
        if self._leaves == LEAVES:
            for name in list(self.notes[self.managers.other].leases):
                self._lease_ended(self.managers.other, name)

    def reload(self, signals):
        """SIGHUP asks for the files too, but for less than `apply` does."""
        notes, policy = self.notes[self.master], self.on_disk
        asks = (self.master.plugin_options["reload"] != "apply" and not policy.flaw
                and not notes.timer and not notes.rolled_back
                and not all(policy.deletes_a_tenant_of(old) for old in notes.in_force))
        self.campaign.observer.follow()
        request = asks and notes.in_force != {policy} and self._open(policy)
        self.managers.hang_up(signals)
        if not request:
            return
        status = until(self.status, timeout=1)
        in_force = status and self._identify(self.master, status)
        if in_force is policy and policy not in notes.in_force:
            self.campaign.counts["policies taken up by SIGHUP"] += 1
            self._took_effect({policy}, [request])
        elif in_force and in_force is not policy:
            self._close([request])
        else:
            notes.previous |= notes.in_force
            notes.in_force.add(policy)

    def confirm(self):
        notes = self.notes[self.master]
        if self._ask("confirm").get("result"):
            self._stop_timer(self.master, notes)

    def _stop_timer(self, manager, notes):
        if notes.unsaved is not None:
            notes.unsaved |= set(notes.timer)
        notes.in_force -= set(notes.timer)
        self._close(notes.timer.values(), manager)
        notes.timer = {}

    def roll_back(self):
        notes, reply = self.notes[self.master], self._ask("rollback")
        if reply.get("result"):
            self._rolled_back(notes)
        return reply["exit"] == 0

    def _rolled_back(self, notes):
        if not (targets := notes.previous):
            self.campaign.report("wrong result", "rolled back to a policy that binds nobody now")
        notes.timer, notes.rolled_back = {}, True
        self._took_effect(targets, [self._open(policy) for policy in targets])
        notes.previous = set()

    def let_lapse(self):
        def ended():
            status = self.status()
            return not status["confirm_by"] or any(
                alarm["kind"] == "rollback_failed" for alarm in status["alarms"])
        if not until(ended):
            self.campaign.report("wrong result", "a change that was not confirmed has stayed")

    def enroll(self):
        """With no consent to any swap, so the policy asked for stays the same."""
        policy, folder = self.on_disk, self.master.policy
        self._run("enroll", "--update")
        files = {**self._files(policy), INVENTORY_FILE: (folder / INVENTORY_FILE).read_text()}
        self.campaign.policies[frozenset(files.items())] = policy

    def waive(self, host):
        self._run("waive", host, "--reason", "it is powered off")

    # Leases

    def add_lease(self, lease, duration):
        notes = self.notes[self.master]
        reply = self._ask("lease_add", name=lease.name, hosts=",".join(lease.hosts),
                          **({"duration": int(duration * MICROSECONDS)} if duration else {}))
        if result := reply.get("result"):
            lease = replace(lease, key=int(result["lease"]["pkey"], 16))
            request = Request(max(notes.in_force, key=lambda policy: policy.number), lease)
            self._leases[lease.name] = notes.leases[lease.name] = self.judge.open(request)
        if reply["exit"] == 0 and not duration:
            notes.promised.add(lease.name)
        return reply["exit"] == 0

    def end_lease(self, name):
        reply = self._ask("lease_end", name=name)
        if reply.get("result"):
            self._lease_ended(self.master, name)
            self.judge.forget_found(self._leases[name].lease.key)
        return reply["exit"] == 0

    def _lease_ended(self, manager, name):
        self.notes[manager].promised.discard(name)
        if request := self.notes[manager].leases.pop(name, None):
            self._close([request], manager)

    def lease_names(self, manager=None):
        reply = self._query("lease_list", manager or self.master)
        return {lease["name"] for lease in reply["result"]["leases"]} if reply else set()

    # What a manager says

    def _identify(self, manager, status):
        self.campaign.observer.follow()
        return self.campaign.ledgers[manager].policy(status["digest"])

    def claim(self, manager=None):
        """None if that has just changed, or is not known. It must be what was asked of it."""
        manager = manager or self.master
        notes, before = self.notes[manager], self.status(manager)
        names, status = self.lease_names(manager), self.status(manager)
        if not before or not status or before["generation"] != status["generation"]:
            return None
        for name in set(notes.leases) - names:
            if name in notes.promised:
                self.campaign.report("wrong result", f"the lease {name} is lost")
            self._lease_ended(manager, name)
        policy = self._identify(manager, status)
        if policy and policy not in notes.in_force:
            self.campaign.report("in force unasked", f"{manager.name} has {policy} in force, and "
                                 f"was asked for {' or '.join(map(str, notes.in_force))}")
        if policy and notes.timer and not status["confirm_by"]:
            self._timer_ended(manager, notes, policy)
        if not policy and len(notes.in_force) == 1:
            policy, = notes.in_force
        return policy and Claim(policy, [self._leases[name].lease for name in names], status)

    def _timer_ended(self, manager, notes, in_force):
        if in_force not in notes.timer:
            return self._stop_timer(manager, notes)
        self.campaign.counts["timers that ran out"] += 1
        request, notes.timer, notes.rolled_back = notes.timer[in_force], {}, True
        self._took_effect({in_force}, [request])
        notes.previous = {in_force}

    def await_read_back(self):
        """Until a whole pass of the drift check has run. Time would measure the machine's load."""
        seen = set()

        def passed():
            statistics = self.status()["statistics"]
            seen.add(statistics.get("readbacks", statistics["last_verified"]))
            return len(seen) > 2
        until(passed, timeout=10)

    def verdict(self, manager, since):
        return run_ibtenant("--state", manager.state, "audit", "report", "--json", "--from", since,
                            exit=(0, 1)).json["verdict"]["result"]

    # Managers

    def prepare_standby(self, manager):
        """As the manual says: copy the files, and apply them there."""
        notes = self.notes[manager]
        self._query("apply", manager)
        notes.previous |= notes.in_force
        notes.in_force.add(self._folders[manager])

    def disk_fails(self):
        notes = self.notes[self.master]
        notes.unsaved = notes.unsaved or set()

    def restarted(self, manager, lease_runs):
        """It comes back with what it could save. Its leases need last only where they run."""
        notes = self.notes[manager]
        notes.promised = {name for name in notes.promised if lease_runs(self._leases[name].lease)}
        for item in notes.unsaved or ():
            if isinstance(item, Policy):
                notes.in_force.add(item)
                notes.previous.add(item)
                notes.rolled_back = False
            elif self.judge.open(item).lease:
                notes.leases[item.lease.name] = item
        if notes.unsaved is not None:
            notes.timer = {}

    def replaced(self, manager):
        """Another has been master, so this one's timer, way back and leases bind nobody."""
        notes = self.notes[manager]
        notes.in_force |= {item for item in notes.unsaved or () if isinstance(item, Policy)}
        if self.campaign.ledgers[manager].in_force not in notes.timer:
            self._stop_timer(manager, notes)
        # If the other was asked nothing since, the way back is still the operator's own.
        up_to_date = manager.pid and manager is self._last_asked
        self.notes[manager] = Notes(notes.in_force, notes.previous if up_to_date else set(),
                                    leases=notes.leases)

    def _backup(self, manager):
        return self.campaign.lab.root / f"{manager.name}-backup"

    def back_up(self):
        """The checkpoint comes before the log, which must not be the older of the two."""
        backup, state = self._backup(self.master), self.master.state
        shutil.rmtree(backup, ignore_errors=True)
        backup.mkdir()
        for path in sorted(state.iterdir(), key=lambda path: path.name == "audit"):
            try:
                if path.is_dir() and path.name != "lab":
                    shutil.copytree(path, backup / path.name)
                elif path.is_file():
                    shutil.copy2(path, backup)
            except (FileNotFoundError, shutil.Error):
                assert not (path.exists() and path.is_file())  # only a draft may vanish
        notes = self.notes[self.master]
        self._backups[self.master] = notes.in_force | {
            item for item in notes.unsaved or () if isinstance(item, Policy)}

    def _replace_state(self, manager, from_backup):
        manager.wait_for_helper()
        for path in manager.state.iterdir():
            if path.name != "lab":
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        if from_backup and manager in self._backups:
            shutil.copytree(self._backup(manager), manager.state, dirs_exist_ok=True,
                            copy_function=shutil.copy2)
        self.campaign.ledgers[manager].start_again()

    def restore(self, manager, from_backup):
        """With no backup, the state is lost and the manager starts from its files."""
        self.replaced(manager)
        backed_up = from_backup and self._backups.get(manager)
        self.notes[manager].in_force = set(backed_up or [self.on_disk])
        self._replace_state(manager, from_backup)


class StockOperator(Operator):
    """Edits partitions.conf and sends SIGHUP, and keeps the earlier file for a rollback."""

    def __init__(self, campaign):
        super().__init__(campaign)
        self._good = self._previous = None
        self._leases, self._keys = {}, itertools.cycle(range(0x7000, 0x7f00))

    def _files(self, policy):
        text = policy.opensm_text([request.lease for request in self._leases.values()])
        return {} if text is None else {PARTITION_FILE: text}

    def write_half(self, policy, share):
        lines = self._files(policy)[PARTITION_FILE].splitlines(keepends=True)
        publish(self.master.policy / PARTITION_FILE, "".join(lines[:round(share * len(lines))]))

    def ask_for_first_policy(self):
        super().ask_for_first_policy()
        self._good = self.on_disk

    def reload(self, signals=1):
        self.campaign.observer.follow()
        self.write(self.on_disk)
        if not self.on_disk.flaw and self.on_disk is not self._good:
            self._previous, self._good = self._good, self.on_disk
        request = self._open(self._good)
        self.managers.hang_up(signals)
        self._replace_policies([request])
        return False

    def apply(self, confirm_within=None):
        return self.reload()

    def _is_leased(self, hosts):
        return any(host in request.lease.hosts for request in self._leases.values()
                   for host in hosts)

    def roll_back(self):
        if self._previous and not any(self._is_leased(t.hosts) for t in self._previous.tenants):
            self.write(self._previous)
        self.reload()
        self._previous = None
        return False

    let_lapse = roll_back

    def add_lease(self, lease, duration):
        if not any(policy.tenant_of(host) for policy in (self._good, self.on_disk)
                   for host in lease.hosts):
            lease = replace(lease, key=next(self._keys))
            self._leases[lease.name] = self.judge.open(Request(self._good, lease))
        return self.reload()

    def end_lease(self, name):
        request = self._leases.pop(name, None)
        self.reload()
        self._close([request])
        return False

    def lease_names(self):
        return set(self._leases)

    def claim(self, manager=None):
        return Claim(self._good, [request.lease for request in self._leases.values()])

    def await_read_back(self):
        """It has none, so it gets a whole sweep instead."""
        self.managers.sweep()

    def _nothing(self, *_):
        """Stock OpenSM has no timer, inventory or state folder."""

    confirm = enroll = waive = prepare_standby = disk_fails = restarted = replaced = _nothing
    back_up = restore = _nothing

"""Sends each request to any manager, and keeps one account of what they have answered."""

import random
from dataclasses import replace

from ..judge import Request
from ..managers import until
from ..model import FABRIC, LEAVES
from ..operators import MICROSECONDS, Claim, Notes, PluginOperator

# With these, a change is in force, and only some port has not followed it.
PORT_ERRORS = "unconfirmed", "quarantined"
# These say that the request may have been carried out, although they come with no result.
OPEN_ERRORS = "no_answer", "contested", "only_stored"
# A client such as a prolog gives up, and the request may still be under way.
PATIENCE_IN_TROUBLE = 0.7
UNKNOWN = {"exit": None}


class StoreOperator(PluginOperator):
    """A change is *certain* once it has exited 0, or the store is seen to have it.

    Of any other that was not refused, the operator does not know: it may take effect or not.
    """

    _leaves = LEAVES

    def __init__(self, campaign):
        super().__init__(campaign)
        self._account, self._random = Notes(), random.Random(campaign.seed)
        self.notes = dict.fromkeys(self.managers.all, self._account)
        self._files_now = None
        self._desk, self._reply = None, {}  # who was asked last, and what it knew
        self._wanted = {}  # each lease that was asked for, by name
        self._maybe_isolated = set()
        # Since the store was last whole: the policies, leases and hosts to isolate of the requests
        # that may yet arrive, and {(command, name): manager} of the revocations to be merged.
        self._late, self._to_merge = set(), {}
        for ledger in campaign.ledgers.values():
            ledger.on_lease = self._lease_has_key

    # Files. Those of a manager are brought up to date only when it is to read them.

    @property
    def on_disk(self):
        return self._files_now

    def write(self, policy, manager=None):
        super().write(policy, manager)
        if not manager:
            self._files_now = policy

    def write_half(self, policy, share):
        self.write(self.on_disk)
        super().write_half(policy, share)

    def enroll(self):
        self.write(self.on_disk)
        super().enroll()

    # Asking

    def _choose_desk(self, command):
        """A request that came late could undo a certain change, and nobody would be at fault."""
        direct = command in ("rollback", "release") and self.campaign.in_trouble
        anyone = self._random.choice(self.managers.awake)
        self._desk = self.master if direct or self._random.random() < 0.4 else anyone

    def _ask(self, command, **members):
        """The reply of a change that is certain or was refused, and else UNKNOWN."""
        self.campaign.observer.follow()
        if command not in ("apply", "plan"):
            self._choose_desk(command)
        desk, self._reply = self._desk, {}
        try:
            patience = PATIENCE_IN_TROUBLE if self.campaign.in_trouble else None
            reply = self._reply = self._query(command, desk, patience=patience, **members) or {}
        except TimeoutError:
            assert patience, f"{desk.name} does not answer {command}"
            reply = {}
        self.campaign.note(command, reply or UNKNOWN)
        self.campaign.history[-1] += f" [{desk.name}]"
        self.campaign.counts["requests on a standby"] += desk not in self.managers.masters
        result, error = reply.get("result"), reply.get("error")
        self.last_generation = (result or {}).get("generation")
        is_refusal = reply and not result and error not in OPEN_ERRORS
        if is_refusal or reply.get("exit") == 0 or error in PORT_ERRORS and self._is_stored(result):
            return reply
        self.campaign.counts["changes of unknown outcome"] += 1
        return UNKNOWN

    def is_served(self):
        return bool(self._stored_status(self.master))

    def _is_stored(self, result):
        return any(status["generation"] == result.get("generation")
                   for status in map(self._stored_status, self.managers.masters) if status)

    def _stored_status(self, manager):
        """That of the master with the epoch, if the store has just what it has in force."""
        head = manager in self.managers.masters and self.campaign.head.read()
        if not head or int(head["mark"]["master"], 16) != FABRIC.guid(manager.port):
            return None
        status = self.status(manager)
        return status if status and (
            (status["generation"], status["digest"], bool(status["confirm_by"]))
            == (head["generation"], head["in_force"], bool(head["confirm_by"]))) else None

    def _may_take_effect(self, policies):
        """What a timer may bring back still stands, but it no longer tells what has happened."""
        for policy in policies:
            self._open(policy)
        self._account.in_force |= policies | set(self._account.timer)
        self._account.previous |= self._account.in_force
        self._account.timer = {}

    # Policies

    def apply(self, confirm_within=None):
        members = {"confirm": int(confirm_within * MICROSECONDS)} if confirm_within else {}
        policy, notes = self.on_disk, self._account
        self._choose_desk("apply")
        self.write(policy, self._desk)
        reply = self._ask("apply", **members)
        if any("--plan" in item["message"] for item in reply.get("diagnostics") or []):
            # It deletes much, or this folder has not seen the files in force.
            self._ask("plan")
            plan = self._reply.get("result") or {}
            reply = self._ask("apply", plan=plan.get("id", ""), **members)
        if policy.flaw:
            if self._reply.get("result"):
                self.campaign.report("bad edit accepted", f"{policy}: {self._reply}")
        elif reply is UNKNOWN:
            self._may_take_effect({policy})
            if not self._reply.get("result") and self._desk is not self.master:
                self._late.add(policy)
        elif result := reply.get("result"):
            self._applied(notes, result, confirm_within or not notes.timer)
        return reply["exit"] == 0

    def _took_effect(self, policies, requests):
        super()._took_effect(policies, requests)
        if late := self._late & set(self.campaign.policies.values()):
            self._may_take_effect(late)

    def reload(self, signals):
        self.write(self.on_disk)
        self.campaign.observer.follow()
        if self.master.plugin_options["reload"] != "apply" and not self.on_disk.flaw:
            self._may_take_effect({self.on_disk})
        self.managers.hang_up(signals)

    def roll_back(self):
        notes, reply = self._account, self._ask("rollback")
        if reply is UNKNOWN:
            self._may_take_effect(set(notes.previous))
        elif reply.get("result"):
            self._rolled_back(notes)
        return reply["exit"] == 0

    def let_lapse(self):
        if not self.campaign.in_trouble:
            super().let_lapse()

    # Leases

    def _lease_has_key(self, name, key):
        """A reply may never come, but the key is on record before any port gets it."""
        if name not in self._leases:
            request = Request(max(self._account.in_force, key=lambda policy: policy.number),
                              replace(self._wanted[name], key=key))
            self._leases[name] = self._account.leases[name] = self.judge.open(request)

    def add_lease(self, lease, duration):
        self._wanted[lease.name] = lease
        reply = self._ask("lease_add", name=lease.name, hosts=",".join(lease.hosts),
                          **({"duration": int(duration * MICROSECONDS)} if duration else {}))
        if reply is UNKNOWN:
            self._late.add(lease.name)
        elif result := reply.get("result"):
            key = int(result["lease"]["pkey"], 16)
            self._lease_has_key(lease.name, key)
            self._check_keys([(lease.name, key), *(
                (name, self._leases[name].lease.key) for name in self._account.promised)])
            if not duration:
                self._account.promised.add(lease.name)
        return reply["exit"] == 0

    def _check_keys(self, leases):
        holders = {}
        for name, key in leases:
            if holders.setdefault(key, name) != name:
                self.campaign.report("key given twice",
                                     f"{holders[key]} and {name} both have {key:#06x}")

    def _note_revocation(self, reply, *which):
        if reply is UNKNOWN and self._reply.get("error") in ("no_store", "only_stored") \
                and self.campaign.failing_disk is None:
            self._to_merge[which] = self._desk

    def end_lease(self, name):
        reply = self._ask("lease_end", name=name)
        self._note_revocation(reply, "lease_end", name)
        if reply is UNKNOWN:
            self._account.promised.discard(name)
        elif reply.get("result"):
            self._lease_ended(self.master, name)
        elif reply.get("error") == "not_found" and name in self._account.promised \
                and not self.campaign.in_trouble:
            self.campaign.report("change lost", f"there is no lease {name} to end")
        return reply["exit"] == 0

    # Isolated hosts

    def isolate(self, host):
        reply = self._ask("isolate", hosts=host)
        self._note_revocation(reply, "isolate", host)
        if reply is UNKNOWN:
            self._late.add(host)
            self._maybe_isolated.add(host)
        elif reply.get("result"):
            self.campaign.observer.follow()
            self._maybe_isolated.add(host)
            self.judge.isolated.add(host)
        return reply["exit"] == 0

    def release(self, host):
        reply = self._ask("release", hosts=host)
        if reply is UNKNOWN or reply.get("result"):
            self.judge.isolated.discard(host)
            self._to_merge.pop(("isolate", host), None)
        if reply.get("result") and host not in self._late:
            self._maybe_isolated.discard(host)
        return reply["exit"] == 0

    # What the managers say

    def claim(self, manager=None):
        """None unless it is the master with the epoch. It must have each certain change."""
        manager, notes = manager or self.master, self._account
        before = self._stored_status(manager)
        listed = before and self._query("lease_list", manager)
        status = listed and self._stored_status(manager)
        if not status or status["generation"] != before["generation"]:
            return None
        policy = self._identify(manager, status)
        keys = {lease["name"]: int(lease["pkey"], 16) for lease in listed["result"]["leases"]}
        self._check_keys(keys.items())
        for name, key in keys.items():
            self._lease_has_key(name, key)
        claim = Claim(policy, [self._leases[name].lease for name in keys], status)
        for loss in self._losses(claim, keys):
            self.campaign.report("change lost", f"on {manager.name}, {loss}")
        for name in set(notes.leases) - set(keys) - self._late:
            self._lease_ended(manager, name)
        if policy and notes.timer and not status["confirm_by"]:
            self._timer_ended(manager, notes, policy)
        self.campaign.counts["states checked for lost changes"] += 1
        return policy and claim

    def _losses(self, claim, keys):
        notes = self._account
        if claim.policy and claim.policy not in notes.in_force:
            yield f"{claim.policy} is in force, and not {' or '.join(map(str, notes.in_force))}"
        for name in notes.promised:
            if keys.get(name) != self._leases[name].lease.key:
                yield f"the lease {name} is gone, or has another key"
        for name in set(keys) - set(notes.leases):
            yield f"the lease {name} had ended, and is back"
        for host in self.judge.isolated - claim.isolated:
            yield f"{host} is no longer isolated"
        for host in claim.isolated - self._maybe_isolated:
            yield f"{host} was released, and is isolated again"

    def await_agreement(self):
        """All managers run and reach the store. They must come to have one and the same state."""
        left = []

        def agreed():
            left[:] = self._disagreements()
            return not left
        if not until(agreed):
            self.campaign.report("no convergence", "; ".join(left))
        self.campaign.counts["revocations merged"] += len(self._to_merge)
        self._late.clear()
        self._to_merge.clear()

    def _disagreements(self):
        if not (claim := self.claim()):
            yield f"{self.master.name} has no epoch, or more than the store has"
            return
        for manager in self.managers.standbys:
            status = self.status(manager)
            if not status or status["digest"] != claim.status["digest"]:
                yield f"{manager.name} does not have the master's policy"
        leases = {lease.name for lease in claim.leases}
        for command, name in self._to_merge:
            if name not in claim.isolated if command == "isolate" else name in leases:
                yield f"`{command} {name}` was carried out in an outage, and is not merged"

    # Managers. With a store, nothing that befalls one excuses a loss.

    def restore(self, manager, from_backup):
        self._replace_state(manager, from_backup)
        self._to_merge = {which: desk for which, desk in self._to_merge.items()
                          if desk is not manager}

    def _nothing(self, *_):
        pass

    disk_fails = restarted = _settle_leases = _nothing

/* SPDX-License-Identifier: BSD-2-Clause */
/* The list of holds, and the alarms that tell of it. */
#include "engine/ports/holds.h"

#include <string.h>

#include "lib/base/text.h"
#include "engine/round/gate.h"
#include "plugin/partitions/file.h"
#include "plugin/subnet/subnet.h"

#define VOUCH \
	"bring this host's policy up to date, check `ibtenant plan`, then run `ibtenant apply`"
#define EXAMPLES 4

struct pkeys holds_target(const struct plugin *plugin, const struct tracked_port *port,
			  const struct decision *decision)
{
	return port_notes_hold(&plugin->state.notes, port->guid) ? keyset_pkeys(&port->kept) :
								   decision->pkeys;
}

void holds_note_change(struct plugin *plugin)
{
	plugin->state_unsaved = true;
	safety_net_outdate(plugin);
}

bool holds_restate(struct plugin *plugin, const struct decisions *decisions, hold_rule *rule,
		   const void *context)
{
	struct port_notes *notes = &plugin->state.notes;
	struct buf next = { 0 };

	for (size_t i = 0; i < decisions->count; i++) {
		const struct decision *decision = &decisions->ports[i];
		const struct hold *old = port_notes_hold(notes, decision->guid);
		struct hold hold = { decision->guid,
				     rule(context, decision, old ? old->kind : HOLD_NONE) };

		if (hold.kind)
			buf_add(&next, &hold, sizeof(hold));
	}
	if (next.failed) {
		buf_free(&next);
		return false;
	}
	buf_free(&notes->holds);
	notes->holds = next;
	holds_note_change(plugin);
	return true;
}

/* Its tenant, or else the service or partition at its index 0. NULL for a port that is free. */
static const char *owner_of(const struct decision *decision)
{
	if (decision && decision->port && decision->port->tenant)
		return decision->port->tenant->name;
	if (decision && decision->status == PORT_ASSIGNED)
		return decision->rules[0].partition->name;
	return NULL;
}

static enum hold_kind after_rollback(const void *context, const struct decision *decision,
				     enum hold_kind before)
{
	const struct plugin *plugin = context;
	const char *now = owner_of(decisions_find(plugin->decisions, decision->guid));
	const char *next = owner_of(decision);

	if (before || decision->guid == cl_ntoh64(plugin->osm->subn.sm_port_guid))
		return before;
	return now && next && strcmp(now, next) != 0 ? HOLD_ROLLED_BACK : HOLD_NONE;
}

bool holds_add_for_rollback(struct plugin *plugin, const struct decisions *next)
{
	if (!holds_restate(plugin, next, after_rollback, plugin))
		return false;
	for (size_t i = 0; i < plugin->ports.count; i++) {
		struct tracked_port *port = plugin->ports.items[i];
		const struct hold *hold = port_notes_hold(&plugin->state.notes, port->guid);

		if (hold && hold->kind == HOLD_ROLLED_BACK)
			port_keep_nothing(port);
	}
	return true;
}

static void follow_change(struct tracked_port *port, struct pkeys next)
{
	struct pkeys before = port->decision->pkeys, kept = keyset_pkeys(&port->kept);
	uint16_t index0 = kept.keys[0];

	/* In place: the set never grows past the key being read. */
	port->kept.count = 0;
	for (size_t i = 0; i < kept.count; i++)
		if (pkeys_cover(next, kept.keys[i]) || !pkeys_cover(before, kept.keys[i]))
			keyset_add(&port->kept, kept.keys[i]);
	keyset_settle(&port->kept, index0);
	port->held_back = !pkeys_equivalent(before, next) &&
			  !pkeys_equivalent(keyset_pkeys(&port->kept), next);
}

void holds_follow_change(struct plugin *plugin)
{
	const struct buf *holds = &plugin->state.notes.holds;

	for (size_t i = 0; i < BUF_COUNT(holds, struct hold); i++) {
		uint64_t guid = BUF_ITEMS(holds, struct hold)[i].guid;
		struct tracked_port *port = ports_lookup(&plugin->ports, guid);

		if (port && port->decision)
			follow_change(port, decisions_find(plugin->decisions, guid)->pkeys);
	}
}

void holds_revoke(struct plugin *plugin)
{
	for (size_t i = 0; i < plugin->ports.count; i++) {
		struct tracked_port *port = plugin->ports.items[i];

		if (port_notes_hold(&plugin->state.notes, port->guid))
			gate_revoke(&port->kept,
				    decisions_find(plugin->decisions, port->guid)->pkeys);
	}
}

static void drop_kind(struct buf *list, enum hold_kind kind)
{
	struct hold *holds = BUF_ITEMS(list, struct hold);
	size_t kept = 0;

	for (size_t i = 0; i < BUF_COUNT(list, struct hold); i++)
		if (holds[i].kind != kind)
			holds[kept++] = holds[i];
	buf_truncate(list, kept * sizeof(*holds));
}

void holds_release(struct plugin *plugin, enum hold_kind kind)
{
	if (port_notes_count(&plugin->state.notes, kind))
		holds_note_change(plugin);
	drop_kind(&plugin->state.notes.holds, kind);
}

/* A port that links up shows nothing of its owner. A stranger has no key to withhold anyway. */
static void settle_if_down(struct plugin *plugin, struct hold *hold)
{
	struct tracked_port *port = ports_lookup(&plugin->ports, hold->guid);
	osm_port_t *found = port ? subnet_find_port(plugin->osm, hold->guid) : NULL;

	if (!found || subnet_link_is_active(found->p_physp))
		return;
	port_keep_nothing(port);
	if (hold->kind != HOLD_IN_DOUBT)
		return;
	hold->kind = policy_find_port(plugin->policy, hold->guid) ? HOLD_HELD : HOLD_NONE;
	holds_note_change(plugin);
}

void holds_settle(struct plugin *plugin, bool examined)
{
	struct buf *list = &plugin->state.notes.holds;

	cl_plock_acquire(&plugin->osm->lock);
	for (size_t i = 0; examined && i < BUF_COUNT(list, struct hold); i++)
		settle_if_down(plugin, &BUF_ITEMS(list, struct hold)[i]);
	cl_plock_release(&plugin->osm->lock);
	drop_kind(list, HOLD_NONE);
}

/* Writes "3 ports (a1:mlx5_0, ...)". Returns how many there are. */
static size_t name_ports(const struct plugin *plugin, enum hold_kind kind, struct buf *out)
{
	const struct port_notes *notes = &plugin->state.notes;
	size_t count = plugin->master ? port_notes_count(notes, kind) : 0, named = 0;

	buf_reset(out);
	if (!count)
		return 0;
	buf_printf(out, "%zu port%s (", count, plural((int64_t)count));
	for (const struct hold *hold = BUF_ITEMS(&notes->holds, struct hold);
	     named < count && named < EXAMPLES; hold++) {
		if (hold->kind != kind)
			continue;
		buf_puts(out, named++ ? ", " : "");
		policy_port_name(plugin->policy, hold->guid, out);
	}
	buf_puts(out, named < count ? " and more)" : ")");
	return count;
}

void holds_warn_of_release(const struct plugin *plugin, struct diags *diags)
{
	struct buf ports = { 0 };

	if (name_ports(plugin, HOLD_IN_DOUBT, &ports))
		diag_warning(
			diags, NOWHERE,
			"`apply` vouches that these files are up to date for absent ports too: "
			"%s will get the keys that the files give them",
			buf_text(&ports));
	buf_free(&ports);
}

void holds_review_alarms(struct plugin *plugin)
{
	static const char *const reasons[] = {
		[LAPSE_NONE] = "",
		[LAPSE_BEHIND] = "running ports or the audit log show a change that it lacks",
		[LAPSE_OTHER_MASTER] = "another subnet manager may have been master",
		[LAPSE_RESTORED] = "its state folder was restored or lost",
	};
	const char *reason = reasons[plugin->state.doubt];
	struct buf ports = { 0 };

	if (name_ports(plugin, HOLD_HELD, &ports))
		alarm_raise(
			plugin, "frozen", "", VOUCH,
			"this host's policy may be stale, as %s; held, and given no new key: %s",
			reason, buf_text(&ports));
	else
		alarm_clear(plugin, "frozen", "");

	if (name_ports(plugin, HOLD_IN_DOUBT, &ports))
		alarm_warn(plugin, "in_doubt", "", VOUCH,
			   "this host's policy may be stale, as %s; not seen since, and to be held "
			   "at link-up: %s",
			   reason, buf_text(&ports));
	else
		alarm_clear(plugin, "in_doubt", "");

	if (plugin->master && plugin->state.doubt == LAPSE_RESTORED)
		alarm_raise(plugin, "state_restored", "", VOUCH,
			    "the state folder is a copy, or was lost, so the policy and leases in "
			    "force may be old ones");
	else
		alarm_clear(plugin, "state_restored", "");

	if (plugin->master && plugin->state.timer_dropped)
		alarm_raise(plugin, "timer_dropped", "",
			    "run `ibtenant confirm` to keep it, or apply the earlier files",
			    "a change is not confirmed and can no longer be rolled back, as this "
			    "host's policy may be stale: %s",
			    reason);
	else
		alarm_clear(plugin, "timer_dropped", "");

	if (name_ports(plugin, HOLD_ROLLED_BACK, &ports))
		alarm_raise(
			plugin, "rollback_incomplete", "",
			"wipe those hosts and run `ibtenant rollback` to give them back, or run "
			"`ibtenant apply` to make the change again",
			"a change was not confirmed in time, and undoing it would pass ports to "
			"another owner; left with 0x7fff alone: %s",
			buf_text(&ports));
	else
		alarm_clear(plugin, "rollback_incomplete", "");
	buf_free(&ports);
}

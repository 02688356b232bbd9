/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the ports that change, and tells of them one by one and by host. */
#include "policy/plan/ports.h"

#include "lib/base/hostlist.h"
#include "lib/base/text.h"

#define WARNING_LIST_WIDTH 120
#define CARDS_LEAVE                                                                              \
	"the cards that are there now leave the inventory, and are quarantined; to go on using " \
	"them, keep today's inventory"
#define SWITCH_LEAVES                                                                         \
	"the switch that is there now leaves the inventory, so cards that are pinned to its " \
	"predecessor are quarantined; to go on using it, keep today's inventory"

static const uint16_t default_key = PKEY_DEFAULT;
static const struct pkeys closed = { &default_key, 1 };

static const char *tenant_name(const struct plan_side *side, const struct decision *port)
{
	const struct partition *tenant = port ? plan_side_tenant(side, port) : NULL;

	return tenant ? tenant->name : NULL;
}

static int compare_names(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : COMPARE(!a, !b);
}

static void add_table(struct buf *identity, struct pkeys table)
{
	buf_add(identity, &table.count, sizeof(table.count));
	if (table.count)
		buf_add(identity, table.keys, table.count * sizeof(*table.keys));
}

/* A port that a policy does not name is decided only while it is up, and by the files alone. */
static struct pkeys keys_by_name(const struct decision *port, struct pkeys keys)
{
	return port && (port->port || !pkeys_equivalent(keys, port->pkeys)) ? keys : closed;
}

static void add_to_identity(struct buf *identity, uint64_t guid, const struct port_change *change)
{
	struct pkeys old, new;

	/* Nearly every port ends here. */
	if (change->before && change->after && !change->before->port == !change->after->port &&
	    pkeys_equivalent(change->old, change->new))
		return;
	old = keys_by_name(change->before, change->old);
	new = keys_by_name(change->after, change->new);
	if (pkeys_equivalent(old, new))
		return;
	buf_add(identity, &guid, sizeof(guid));
	add_table(identity, old);
	add_table(identity, new);
}

static const char *tenant_as_written(const struct inventory_port *port)
{
	return port && port->tenant ? port->tenant->name : NULL;
}

/* A policy may also know a card by its GUID alone, as when it was isolated. */
static bool is_enrolled(const struct policy *policy, uint64_t guid)
{
	const struct inventory_port *port = policy_find_port(policy, guid);

	return port && port->host;
}

/* For a card that `other` lacks: the card that has its name there, or NULL. */
static const struct inventory_port *namesake(const struct inventory_port *port,
					     const struct plan_side *other)
{
	const struct policy *policy = other->decisions->policy;
	const struct host *host = port && port->host && !is_enrolled(policy, port->guid) ?
					  policy_find_host(policy, port->host->name) :
					  NULL;

	for (size_t i = 0; host && i < host->port_count; i++)
		if (!strcmp(host->ports[i]->name, port->name))
			return host->ports[i];
	return NULL;
}

static bool is_swapped(const struct decision *card, const struct plan_side *other)
{
	const struct inventory_port *twin = card ? namesake(card->port, other) : NULL;

	return twin && !compare_names(tenant_as_written(twin), tenant_as_written(card->port));
}

static void compare_port(struct port_changes *changes, uint64_t guid, const struct decision *before,
			 const struct decision *after)
{
	struct port_change change = {
		.before = before,
		.after = after,
		.tenant_before = tenant_name(&changes->before, before),
		.tenant_after = tenant_name(&changes->after, after),
		.old = before ? plan_side_keys(&changes->before, before) : closed,
		.new = after ? after->pkeys : closed,
	};

	add_to_identity(&changes->identity, guid, &change);
	if (pkeys_equivalent(change.old, change.new) &&
	    !compare_names(change.tenant_before, change.tenant_after))
		return;
	if (is_swapped(after, &changes->before))
		change.swap = NEW_CARD;
	else if (is_swapped(before, &changes->after))
		change.swap = OLD_CARD;
	array_add(&changes->list, change);
}

void port_changes_find(struct port_changes *changes)
{
	const struct decisions *before = changes->before.decisions;
	const struct decisions *after = changes->after.decisions;
	size_t at = 0;

	for (size_t i = 0; i < after->count; i++) {
		const struct decision *port = &after->ports[i];
		const struct decision *old = NULL;

		for (; at < before->count && before->ports[at].guid < port->guid; at++)
			compare_port(changes, before->ports[at].guid, &before->ports[at], NULL);
		if (at < before->count && before->ports[at].guid == port->guid)
			old = &before->ports[at++];
		compare_port(changes, port->guid, old, port);
	}
	for (; at < before->count; at++)
		compare_port(changes, before->ports[at].guid, &before->ports[at], NULL);
}

void port_changes_free(struct port_changes *changes)
{
	array_free(&changes->list);
	buf_free(&changes->identity);
}

/* A port, with the policy that names it: the new one, unless only the old one does. */
struct named_port {
	const struct decision *port;
	const struct policy *policy;
};

struct named_ports ARRAY_OF(struct named_port);

static struct named_port name_port(const struct port_changes *changes,
				   const struct port_change *change)
{
	if (change->after && (change->after->port || !change->before))
		return (struct named_port){ change->after, changes->after.decisions->policy };
	return (struct named_port){ change->before, changes->before.decisions->policy };
}

static json_t *name_to_json(const struct named_port *named)
{
	struct buf name = { 0 };

	policy_port_name(named->policy, named->port->guid, &name);
	return json_take_text(&name);
}

static json_t *position_to_json(const struct named_port *named)
{
	const struct decision *port = named->port;
	const struct fabric_port *edge = port->seen ? fabric_edge_port(port->seen) : NULL;
	struct buf at = { 0 };

	if (edge)
		cabling_name(named->policy, edge, &at);
	else if (port->port && port->port->at)
		buf_printf(&at, "%s/%u", port->port->at->name, port->port->at_port);
	else
		return json_null();
	return json_take_text(&at);
}

/* With a policy, each key comes with the name of its partition there. */
static json_t *keys_missing_from(struct pkeys table, struct pkeys other,
				 const struct policy *policy)
{
	json_t *keys = json_array();

	for (size_t k = 0; k < table.count; k++) {
		const struct partition *partition;
		json_t *key;

		if (!pkey_base(table.keys[k]) || pkeys_contain(other, table.keys[k]))
			continue;
		key = json_pkey(table.keys[k]);
		if (policy) {
			partition = policy_find_pkey(policy, pkey_base(table.keys[k]));
			key = json_pack("{so ss?}", "pkey", key, "partition",
					partition ? partition->name : NULL);
		}
		keys = json_append(keys, key);
	}
	return keys;
}

static const char *status_of(const struct decision *port)
{
	return port ? port_status_name(port->status) : NULL;
}

json_t *port_changes_to_json(const struct port_changes *changes)
{
	json_t *ports = changes->list.failed ? NULL : json_array();

	array_for_each(change, &changes->list) {
		struct named_port named = name_port(changes, change);

		ports = json_append(
			ports,
			json_pack("{so so so sb ss? ss? ss? ss? so so so so}", "guid",
				  json_guid(named.port->guid), "name", name_to_json(&named), "at",
				  position_to_json(&named), "present", named.port->seen != NULL,
				  "tenant_before", change->tenant_before, "tenant_after",
				  change->tenant_after, "status_before", status_of(change->before),
				  "status_after", status_of(change->after), "before",
				  pkeys_to_json(change->old), "after", pkeys_to_json(change->new),
				  "gained", keys_missing_from(change->new, change->old, NULL),
				  "lost", keys_missing_from(change->old, change->new, NULL)));
	}
	return ports;
}

static const struct host *host_of(const struct named_port *named)
{
	return named->port->port ? named->port->port->host : NULL;
}

static int compare_hosts(const void *left, const void *right)
{
	const struct named_port *a = left, *b = right;
	int order = COMPARE(!host_of(a), !host_of(b));

	if (!order && host_of(a))
		order = name_compare(host_of(a)->name, host_of(b)->name);
	return order ? order : COMPARE(a->port->guid, b->port->guid);
}

/* A host's name stands for all of its ports. Frees `ports`. */
static json_t *take_host_names(struct named_ports *ports)
{
	json_t *names = ports->failed ? NULL : json_array();

	array_sort(ports, compare_hosts);
	for (size_t at = 0; at < ports->count;) {
		const struct host *host = host_of(&ports->items[at]);
		size_t end = at + 1;
		bool whole;

		while (host && end < ports->count && host_of(&ports->items[end]) == host)
			end++;
		whole = host && end - at == host->port_count;
		if (whole)
			names = json_append(names, json_text(host->name));
		for (; at < end; at++)
			if (!whole)
				names = json_append(names, name_to_json(&ports->items[at]));
	}
	array_free(ports);
	return names;
}

static int compare_changes(const void *left, const void *right)
{
	const struct port_change *a = left, *b = right;
	int order = compare_names(a->tenant_after, b->tenant_after);

	if (!order)
		order = compare_names(a->tenant_before, b->tenant_before);
	if (!order)
		order = COMPARE(a->swap, b->swap);
	if (!order)
		order = pkeys_compare(a->new, b->new);
	return order ? order : pkeys_compare(a->old, b->old);
}

static bool changes_index0(const struct port_change *change)
{
	return change->old.count && change->old.keys[0] != change->new.keys[0];
}

static json_t *group_to_json(const struct port_changes *changes, const struct port_change *first,
			     size_t count)
{
	static const char *const cards[] = { [NEW_CARD] = "new", [OLD_CARD] = "old" };
	struct named_ports ports = { 0 };

	for (size_t i = 0; i < count; i++)
		array_add(&ports, name_port(changes, &first[i]));
	return json_pack(
		"{ss? ss? so sI so so so ss?}", "tenant_before", first->tenant_before,
		"tenant_after", first->tenant_after, "hosts", take_host_names(&ports), "ports",
		(json_int_t)count, "gained",
		keys_missing_from(first->new, first->old, changes->after.decisions->policy), "lost",
		keys_missing_from(first->old, first->new, changes->before.decisions->policy),
		"index0", changes_index0(first) ? json_pkey(first->new.keys[0]) : json_null(),
		"cards", cards[first->swap]);
}

json_t *port_changes_summary(const struct port_changes *changes)
{
	struct ARRAY_OF(struct port_change) sorted = { 0 };
	json_t *groups = NULL;

	if (array_add_all(&sorted, changes->list.items, changes->list.count) &&
	    !changes->list.failed)
		groups = json_array();
	array_sort(&sorted, compare_changes);
	for (size_t first = 0, end = 0; first < sorted.count; first = end) {
		while (end < sorted.count &&
		       !compare_changes(&sorted.items[first], &sorted.items[end]))
			end++;
		groups = json_append(groups,
				     group_to_json(changes, &sorted.items[first], end - first));
	}
	array_free(&sorted);
	return groups;
}

enum warning {
	BREAKS_JOBS,
	LEAVES_DEFAULT,
	ABSENT,
	QUARANTINED,
	NO_WARNING,
};

static enum warning warning_of(const struct port_changes *changes, const struct port_change *change)
{
	const struct fabric_port *seen = name_port(changes, change).port->seen;

	if (changes->after.decisions->fabric && !seen)
		return change->new.count > 1 ? ABSENT : NO_WARNING;
	/* A switch's own port, number 0, runs no jobs. */
	if (!changes_index0(change) || !pkey_base(change->old.keys[0]) || (seen && !seen->number))
		return NO_WARNING;
	return change->old.keys[0] == PKEY_DEFAULT ? LEAVES_DEFAULT : BREAKS_JOBS;
}

/* Takes `names`. */
static json_t *PRINTF_LIKE(2, 3) word_warning(json_t *names, const char *format, ...)
{
	struct buf text = { .failed = !names };
	va_list args;

	hostlist_of_json(names, WARNING_LIST_WIDTH, &text);
	buf_puts(&text, ": ");
	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	json_decref(names);
	return json_take_text(&text);
}

/* No key changes when the files move an isolated host, so nothing else would tell of it. */
static json_t *warn_of_isolated_moves(json_t *warnings, const struct port_changes *changes)
{
	const struct decisions *after = changes->after.decisions;
	struct ARRAY_OF(struct port_change) moves = { 0 };
	struct named_ports ports = { 0 };

	for (size_t i = 0; i < after->count; i++) {
		struct port_change move = { .after = &after->ports[i],
					    .old = closed,
					    .new = closed };
		const struct decision *old;

		if (move.after->status != PORT_ISOLATED)
			continue;
		old = decisions_find(changes->before.decisions, move.after->guid);
		if (is_swapped(move.after, &changes->before) || is_swapped(old, &changes->after))
			continue;
		move.tenant_before = tenant_as_written(old ? old->port : NULL);
		move.tenant_after = tenant_as_written(move.after->port);
		if (compare_names(move.tenant_before, move.tenant_after))
			array_add(&moves, move);
	}
	array_sort(&moves, compare_changes);
	array_for_each(move, &moves) {
		array_add(&ports, (struct named_port){ move->after, after->policy });
		if (move < array_last(&moves) && !compare_changes(move, move + 1))
			continue;
		warnings = json_append(
			warnings,
			word_warning(take_host_names(&ports),
				     "isolated, so the move from %s to %s takes effect only at "
				     "`ibtenant release`",
				     move->tenant_before ? move->tenant_before : "no tenant",
				     move->tenant_after ? move->tenant_after : "no tenant"));
	}
	if (moves.failed)
		warnings = json_append(warnings, NULL);
	array_free(&moves);
	return warnings;
}

/* A rollback takes the inventory back too, to before hardware was replaced or added. */
static json_t *warn_of_unenrolled(json_t *warnings, const struct port_changes *changes)
{
	const struct decisions *before = changes->before.decisions;
	const struct decisions *after = changes->after.decisions;
	struct named_ports cards = { 0 };
	json_t *switches = json_array();

	for (size_t i = 0; i < before->count; i++) {
		struct named_port old = { &before->ports[i], before->policy };
		uint64_t guid = old.port->guid;
		const struct inventory_switch *listed = policy_find_switch(before->policy, guid);

		if (!old.port->seen)
			continue;
		if (host_of(&old) && !is_enrolled(after->policy, guid) &&
		    port_is_quarantined(decisions_find(after, guid)->status))
			array_add(&cards, old);
		if (listed && !policy_find_switch(after->policy, guid))
			switches = json_append(switches, json_text(listed->name));
	}
	if (cards.count || cards.failed)
		warnings =
			json_append(warnings, word_warning(take_host_names(&cards), CARDS_LEAVE));
	if (!switches || json_array_size(switches))
		warnings =
			json_append(warnings, word_warning(json_incref(switches), SWITCH_LEAVES));
	json_decref(switches);
	return warnings;
}

json_t *port_changes_warnings(const struct port_changes *changes)
{
	static const char *const texts[] = {
		[BREAKS_JOBS] = "index 0 changes, which breaks the jobs that are running there",
		[LEAVES_DEFAULT] = "index 0 changes, so ib0 leaves the default partition",
		[ABSENT] = "absent from the fabric; the keys are given when the link comes up",
		[QUARANTINED] = "quarantined, and so without the keys that the policy gives",
	};
	const struct decisions *after = changes->after.decisions;
	struct named_ports ports[NO_WARNING] = { 0 };
	json_t *warnings = warn_of_unenrolled(json_array(), changes);

	array_for_each(change, &changes->list) {
		enum warning warning = warning_of(changes, change);

		if (warning != NO_WARNING)
			array_add(&ports[warning], name_port(changes, change));
	}
	for (size_t i = 0; i < after->count; i++)
		if (port_is_excluded(after->ports[i].status) &&
		    after->ports[i].status != PORT_ISOLATED)
			array_add(&ports[QUARANTINED],
				  (struct named_port){ &after->ports[i], after->policy });
	for (size_t i = 0; i < ARRAY_SIZE(ports); i++)
		if (ports[i].count || ports[i].failed)
			warnings = json_append(
				warnings, word_warning(take_host_names(&ports[i]), "%s", texts[i]));
	return warn_of_isolated_moves(warnings, changes);
}

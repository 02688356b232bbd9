/* SPDX-License-Identifier: BSD-2-Clause */
/* Compares two sets of decisions: files, partitions, ports and reach. */
#include "policy/plan.h"

#include <string.h>

#include "lib/base/text.h"
#include "policy/plan/assertions.h"
#include "policy/plan/reach.h"

#define PLAN_ID_LENGTH 12

/* The first port that a warning is about, and how many there are. */
struct tally {
	uint64_t guid;
	size_t count;
};

struct planner {
	struct plan_side before;
	struct plan_side after;
	json_t *ports;
	struct buf identity; /* all that makes the plan this one */
	struct tally index0;
	struct tally absent;
	struct tally quarantined;
};

static const char *change_name(const void *before, const void *after)
{
	if (!before)
		return "added";
	return after ? "changed" : "removed";
}

static json_t *compare_files(const struct bundle *before, const struct bundle *after)
{
	struct bundle_diff diff = { .before = before, .after = after };
	json_t *files = json_array();

	while (bundle_diff_next(&diff)) {
		const char *name = diff.new ? diff.new->name : diff.old->name;

		if (!source_is_generated(name))
			files = json_append(files,
					    json_pack("{so ss}", "name", json_text(name), "change",
						      change_name(diff.old, diff.new)));
	}
	return files;
}

static bool same_class(const struct qos_class *a, const struct qos_class *b)
{
	if (!a || !b)
		return a == b;
	return !strcmp(a->name, b->name) && a->share == b->share && a->police == b->police &&
	       a->high_priority == b->high_priority;
}

/* What is not reported by itself: the broadcast group's MTU and rate, and the partition's SL. */
static bool same_groups(const struct partition *a, const struct partition *b)
{
	if (a->group_count - a->ipoib != b->group_count - b->ipoib)
		return false;
	for (size_t i = 0; a->ipoib == b->ipoib && i < a->group_count; i++) {
		const struct multicast_group *x = &a->groups[i];
		const struct multicast_group *y = &b->groups[i];

		if (x->qkey != y->qkey || x->flow_label != y->flow_label || x->scope != y->scope ||
		    x->traffic_class != y->traffic_class)
			return false;
		if ((i || !a->ipoib) &&
		    (memcmp(x->mgid, y->mgid, sizeof(x->mgid)) != 0 || x->mtu != y->mtu ||
		     x->rate_mbps != y->rate_mbps || x->sl != y->sl))
			return false;
	}
	return true;
}

static json_t *compare_settings(const struct partition *a, const struct partition *b)
{
	bool both_ipoib = a->ipoib && b->ipoib;
	const struct {
		const char *name;
		bool differs;
	} settings[] = {
		{ "kind", a->kind != b->kind || !a->owner != !b->owner },
		{ "pkey", a->pkey != b->pkey },
		{ "qos", !same_class(a->qos, b->qos) },
		{ "sl", a->sl != b->sl },
		{ "spines",
		  !switch_lists_equal(a->spines, a->spine_count, b->spines, b->spine_count) },
		{ "ipoib", a->ipoib != b->ipoib },
		{ "mtu", both_ipoib && a->groups->mtu != b->groups->mtu },
		{ "rate", both_ipoib && a->groups->rate_mbps != b->groups->rate_mbps },
		{ "groups", !same_groups(a, b) },
	};
	json_t *names = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		if (settings[i].differs)
			names = json_append(names, json_string(settings[i].name));
	return names;
}

static json_t *add_partition(json_t *list, const struct partition *partition, const char *change,
			     json_t *settings)
{
	return json_append(list, json_pack("{ss ss so ss so}", "name", partition->name, "kind",
					   partition->lease ? "lease" : partition_noun(partition),
					   "pkey", json_pkey(partition->pkey), "change", change,
					   "settings", settings));
}

static json_t *compare_partitions(const struct policy *before, const struct policy *after)
{
	json_t *list = json_array();

	for (size_t i = 0; i < before->partition_count; i++)
		if (!policy_find_partition(after, before->partitions[i].name))
			list = add_partition(list, &before->partitions[i], "removed", json_array());
	for (size_t i = 0; i < after->partition_count; i++) {
		const struct partition *partition = &after->partitions[i];
		const struct partition *old = policy_find_partition(before, partition->name);
		json_t *settings = old ? compare_settings(old, partition) : json_array();

		if (old && settings && !json_array_size(settings))
			json_decref(settings);
		else
			list = add_partition(list, partition, change_name(old, partition),
					     settings);
	}
	return list;
}

static json_t *keys_missing_from(struct pkeys table, struct pkeys other)
{
	json_t *keys = json_array();

	for (size_t k = 0; k < table.count; k++)
		if (pkey_base(table.keys[k]) && !pkeys_contain(other, table.keys[k]))
			keys = json_append(keys, json_pkey(table.keys[k]));
	return keys;
}

static const char *tenant_name(const struct plan_side *side, const struct decision *port)
{
	const struct partition *tenant = port ? plan_side_tenant(side, port) : NULL;

	return tenant ? tenant->name : NULL;
}

static json_t *status_to_json(const struct decision *port)
{
	return port ? json_string(port_status_name(port->status)) : json_null();
}

static json_t *describe_port(const struct policy *policy, const struct decision *port)
{
	const struct fabric_port *edge = port->seen ? fabric_edge_port(port->seen) : NULL;
	struct buf name = { 0 };
	struct buf at = { 0 };
	json_t *object = NULL;

	policy_port_name(policy, port->guid, &name);
	if (edge)
		cabling_name(policy, edge, &at);
	else if (port->port && port->port->at)
		buf_printf(&at, "%s/%u", port->port->at->name, port->port->at_port);
	if (!name.failed && !at.failed)
		object = json_pack("{so so so sb}", "guid", json_guid(port->guid), "name",
				   json_text(name.data), "at", json_text(at.data), "present",
				   port->seen != NULL);
	buf_free(&name);
	buf_free(&at);
	return object;
}

static void tally(struct tally *tally, uint64_t guid)
{
	if (!tally->count++)
		tally->guid = guid;
}

static void note_warnings(struct planner *planner, const struct decision *port, struct pkeys old,
			  struct pkeys new)
{
	bool known_absent = planner->after.decisions->fabric && !port->seen;

	if (!known_absent && old.count && pkey_base(old.keys[0]) &&
	    pkey_base(old.keys[0]) != PKEY_DEFAULT && old.keys[0] != new.keys[0])
		tally(&planner->index0, port->guid);
	if (known_absent && new.count > 1)
		tally(&planner->absent, port->guid);
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

static void add_to_identity(struct buf *identity, struct pkeys table)
{
	buf_add(identity, &table.count, sizeof(table.count));
	if (table.count)
		buf_add(identity, table.keys, table.count * sizeof(*table.keys));
}

/* An absent port has a decision only under a policy that names it, so either may be NULL. */
static void compare_port(struct planner *planner, const struct decision *before,
			 const struct decision *after)
{
	const struct decision *port = after ? after : before;
	static const uint16_t default_key = PKEY_DEFAULT;
	const struct pkeys closed = { &default_key, 1 };
	struct pkeys old = before ? plan_side_keys(&planner->before, before) : closed;
	struct pkeys new = after ? after->pkeys : closed;
	const struct plan_side *namer = &planner->after;
	json_t *object;

	if (!port)
		return;
	if (after && port_is_excluded(after->status))
		tally(&planner->quarantined, port->guid);
	if (pkeys_equivalent(old, new) &&
	    same_text(tenant_name(&planner->before, before), tenant_name(&planner->after, after)))
		return;
	buf_add(&planner->identity, &port->guid, sizeof(port->guid));
	add_to_identity(&planner->identity, old);
	add_to_identity(&planner->identity, new);
	note_warnings(planner, port, old, new);

	if (before && (!after || !after->port))
		namer = &planner->before;
	object = describe_port(namer->decisions->policy, port);
	object = json_with(object, "tenant_before",
			   json_text(tenant_name(&planner->before, before)));
	object = json_with(object, "tenant_after", json_text(tenant_name(&planner->after, after)));
	object = json_with(object, "status_before", status_to_json(before));
	object = json_with(object, "status_after", status_to_json(after));
	object = json_with(object, "before", pkeys_to_json(old));
	object = json_with(object, "after", pkeys_to_json(new));
	object = json_with(object, "gained", keys_missing_from(new, old));
	object = json_with(object, "lost", keys_missing_from(old, new));
	planner->ports = json_append(planner->ports, object);
}

static void compare_ports(struct planner *planner)
{
	const struct decisions *before = planner->before.decisions;
	const struct decisions *after = planner->after.decisions;
	size_t at = 0;

	for (size_t i = 0; i < after->count; i++) {
		const struct decision *port = &after->ports[i];
		const struct decision *old = NULL;

		for (; at < before->count && before->ports[at].guid < port->guid; at++)
			compare_port(planner, &before->ports[at], NULL);
		if (at < before->count && before->ports[at].guid == port->guid)
			old = &before->ports[at++];
		compare_port(planner, old, port);
	}
	for (; at < before->count; at++)
		compare_port(planner, &before->ports[at], NULL);
}

static json_t *add_warning(json_t *warnings, const struct policy *policy, struct tally tally,
			   const char *what)
{
	struct buf text = { 0 };

	if (!tally.count)
		return warnings;
	buf_puts(&text, name_of_port(policy, tally.guid).text);
	if (tally.count > 1)
		buf_printf(&text, " and %zu more", tally.count - 1);
	buf_printf(&text, ": %s", what);
	return json_append(warnings, json_take_text(&text));
}

static json_t *list_warnings(const struct planner *planner)
{
	const struct policy *policy = planner->after.decisions->policy;
	json_t *warnings = json_array();

	warnings = add_warning(warnings, planner->before.decisions->policy, planner->index0,
			       "index 0 changes, which breaks the jobs that are running there");
	warnings = add_warning(warnings, policy, planner->absent,
			       "absent from the fabric; the keys are given when the link comes up");
	return add_warning(warnings, policy, planner->quarantined,
			   "quarantined, and so without the keys that the policy gives");
}

static json_t *plan_id(struct buf *identity)
{
	char digest[DIGEST_TEXT_SIZE];
	bool done = !identity->failed && !digest_hex(identity->data, identity->length, digest);

	buf_free(identity);
	return done ? json_stringn(digest, PLAN_ID_LENGTH) : NULL;
}

json_t *plan_build(const struct decisions *before, const struct holding *actual,
		   size_t actual_count, const struct decisions *after)
{
	const struct bundle *from = before->policy->bundle;
	const struct bundle *to = after->policy->bundle;
	struct planner planner = { .before = { before, actual, actual_count },
				   .after = { after, NULL, 0 },
				   .ports = json_array() };
	json_t *warnings;
	json_t *reach;
	bool changed;

	buf_puts(&planner.identity, from->digest);
	buf_puts(&planner.identity, to->digest);
	compare_ports(&planner);
	changed = json_array_size(planner.ports) || strcmp(from->digest, to->digest) != 0;
	warnings = list_warnings(&planner);
	reach = plan_reach(&planner.before, &planner.after, &warnings);
	return json_pack("{so sb ss ss so so so so so}", "id", plan_id(&planner.identity),
			 "changed", changed, "from", from->digest, "to", to->digest, "files",
			 compare_files(from, to), "partitions",
			 compare_partitions(before->policy, after->policy), "ports", planner.ports,
			 "reach", reach, "warnings", warnings);
}

/* Counts the port in `moves`, whose keys are the text of a host's move. */
static json_t *count_move(json_t *moves, const json_t *port)
{
	const char *name = json_member_text(port, "name", "");
	json_t *move = json_pack("{ss% sO sO}", "host", name, strcspn(name, ":"), "tenant_before",
				 json_object_get(port, "tenant_before"), "tenant_after",
				 json_object_get(port, "tenant_after"));
	struct buf key = { 0 };
	int64_t ports;

	buf_add_json(&key, move, JSON_COMPACT);
	ports = json_member_integer(json_object_get(moves, buf_text(&key)), "ports", 0);
	move = json_with(move, "ports", key.failed ? NULL : json_integer(ports + 1));
	moves = json_with(moves, buf_text(&key), move);
	buf_free(&key);
	return moves;
}

static json_t *list_moves(const json_t *ports)
{
	json_t *moves = json_object(), *list, *item;
	const char *key;
	size_t i;

	json_array_foreach(ports, i, item)
		if (plan_port_moves(item))
			moves = count_move(moves, item);
	list = moves ? json_array() : NULL;
	json_object_foreach(moves, key, item)
		list = json_append(list, json_incref(item));
	json_decref(moves);
	return list;
}

json_t *plan_compare(const struct decisions *before, const struct decisions *after)
{
	struct planner planner = { .before = { before, NULL, 0 },
				   .after = { after, NULL, 0 },
				   .ports = json_array() };
	json_t *warnings = json_array();
	json_t *reach = plan_reach(&planner.before, &planner.after, &warnings);

	compare_ports(&planner);
	buf_free(&planner.identity);
	return json_pack("{so so so so so so}", "partitions",
			 compare_partitions(before->policy, after->policy), "hosts",
			 list_moves(planner.ports), "ports", planner.ports, "reach", reach,
			 "assertions", plan_assertions(before->policy, after->policy), "warnings",
			 warnings);
}

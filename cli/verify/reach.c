/* SPDX-License-Identifier: BSD-2-Clause */
/* Works out who reaches whom by the tables that were read, and where the policy says otherwise. */
#include <stdlib.h>
#include <string.h>

#include "cli/verify/verify.h"
#include "lib/base/text.h"
#include "policy/holders.h"

/* An open fabric joins every two tenants; a list of them all would say no more. */
#define MAX_REACH_FINDINGS 200

struct holders ARRAY_OF(struct holder);

static const char *tenant_name(const struct observed_port *seen)
{
	return seen->decision->tenant ? seen->decision->tenant->name : "";
}

/* 0 for holders of a key that are alike in all that reach depends on. */
static int compare_likeness(const struct holder *left, const struct holder *right)
{
	const struct observed_port *a = left->port, *b = right->port;
	int order = COMPARE(left->full, right->full);

	if (!order)
		order = COMPARE(a->port->node->type, b->port->node->type);
	if (!order)
		order = strcmp(tenant_name(a), tenant_name(b));
	return order ? order : pkeys_compare(a->decision->pkeys, b->decision->pkeys);
}

static int compare_holders(const void *left, const void *right)
{
	const struct holder *a = left, *b = right;
	int order = compare_likeness(a, b);

	return order ? order : COMPARE(a->port, b->port);
}

/* Each holder's port is a struct observed_port. */
static struct key_index index_readings(const struct verification *run)
{
	struct key_index index = { .keeps_lists = true };

	for (size_t i = 0; i < run->port_count; i++)
		key_index_add_table(&index, run->ports[i].reading.port, &run->ports[i], NULL);
	return index;
}

/* Two of each likeness stand for all, since two that are alike may reach each other. */
static void take_samples(const struct key_holders *key, struct holders *samples)
{
	size_t kept = 0;

	samples->count = 0;
	array_add_all(samples, key->list.items, key->list.count);
	array_sort(samples, compare_holders);
	array_for_each(holder, samples)
		if (kept < 2 || compare_likeness(&samples->items[kept - 2], holder))
			samples->items[kept++] = *holder;
	samples->count = kept;
}

static void put_party(const struct verification *run, const struct observed_port *seen,
		      struct buf *out)
{
	verify_port_name(run, seen->port, out);
	if (seen->decision->tenant)
		buf_printf(out, " of tenant %s", tenant_name(seen));
}

/* One witness for each pair of tenants is enough. Ports in no tenant count as one party. */
static void report_pair(struct verification *run, json_t *reported, uint16_t pkey,
			const struct observed_port *a, const struct observed_port *b)
{
	const char *first = tenant_name(a), *second = tenant_name(b);
	bool in_order = strcmp(first, second) < 0;
	struct buf text = { 0 };

	buf_printf(&text, "%s %s", in_order ? first : second, in_order ? second : first);
	if (!json_object_get(reported, buf_text(&text))) {
		json_object_set_new(reported, buf_text(&text), json_true());
		buf_reset(&text);
		put_party(run, a, &text);
		buf_puts(&text, " reaches ");
		put_party(run, b, &text);
		verify_report(run, &run->findings, "reach", a->port,
			      "%s through key 0x%04x, against the policy", buf_text(&text), pkey);
	}
	buf_free(&text);
}

/* Reach that the policy does not give needs an entry that it does not give, on one side. */
static void check_key(struct verification *run, json_t *reported, uint16_t pkey,
		      const struct holders *samples)
{
	array_for_each(one, samples) {
		const struct observed_port *a = one->port;

		if (pkeys_cover(a->decision->pkeys, one->full ? pkey | PKEY_FULL : pkey))
			continue;
		array_for_each(other, samples) {
			const struct observed_port *b = other->port;

			if (json_object_size(reported) == MAX_REACH_FINDINGS)
				return;
			if (a != b && (one->full || other->full) &&
			    !pkeys_reach(a->decision->pkeys, b->decision->pkeys))
				report_pair(run, reported, pkey, a, b);
		}
	}
}

void verify_reach(struct verification *run)
{
	struct key_index index = index_readings(run);
	struct holders samples = { 0 };
	json_t *reported = json_object();

	key_index_for_each(key, &index) {
		take_samples(key, &samples);
		check_key(run, reported, key->pkey, &samples);
	}
	if (index.failed || samples.failed || !reported)
		run->findings = json_append(run->findings, NULL);
	if (json_object_size(reported) == MAX_REACH_FINDINGS)
		verify_report(run, &run->warnings, "reach", NULL,
			      "only the first %d pairs of tenants that reach each other are listed",
			      MAX_REACH_FINDINGS);
	json_decref(reported);
	array_free(&samples);
	key_index_free(&index);
}

/* The HCAs and routers that hold the key in full, or those that do not. */
static json_t *member_names(const struct verification *run, const struct key_holders *key,
			    bool full)
{
	const char **names = arena_array(run->arena, key->list.count, sizeof(*names));
	json_t *array = names ? json_array() : NULL;
	struct buf name = { 0 };
	size_t found = 0;

	for (size_t i = 0; array && i < key->list.count; i++) {
		const struct observed_port *observed = key->list.items[i].port;

		if (key->list.items[i].full != full || observed->port->node->type == NODE_SWITCH)
			continue;
		buf_reset(&name);
		verify_port_name(run, observed->port, &name);
		names[found] = arena_strdup(run->arena, buf_text(&name));
		if (!names[found++] || name.failed)
			array = json_append(array, NULL);
	}
	if (array)
		qsort(names, found, sizeof(*names), name_compare_items);
	for (size_t i = 0; array && i < found; i++)
		if (!i || strcmp(names[i], names[i - 1]) != 0)
			array = json_append(array, json_text(names[i]));
	buf_free(&name);
	return array;
}

json_t *verify_members(const struct verification *run)
{
	struct key_index index = index_readings(run);
	json_t *keys = index.failed ? NULL : json_array();

	key_index_for_each(key, &index) {
		const struct partition *partition =
			policy_find_pkey(run->decisions->policy, key->pkey);

		keys = json_append(keys,
				   json_pack("{so so so so}", "pkey", json_pkey(key->pkey), "name",
					     json_text(partition ? partition->name : NULL), "full",
					     member_names(run, key, true), "limited",
					     member_names(run, key, false)));
	}
	key_index_free(&index);
	return keys;
}

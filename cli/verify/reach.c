/* SPDX-License-Identifier: BSD-2-Clause */
/* Works out who reaches whom by the tables that were read, and where the policy says otherwise. */
#include <stdlib.h>
#include <string.h>

#include "cli/verify/verify.h"
#include "lib/base/text.h"

/* An open fabric joins every two tenants; a list of them all would say no more. */
#define MAX_REACH_FINDINGS 200

struct holder {
	uint16_t key;
	const struct observed_port *seen;
};

static const char *tenant_name(const struct observed_port *seen)
{
	return seen->decision->tenant ? seen->decision->tenant->name : "";
}

/* 0 for holders of a key that are alike in all that reach depends on. */
static int compare_likeness(const struct holder *a, const struct holder *b)
{
	int order = COMPARE(pkey_base(a->key), pkey_base(b->key));

	if (!order)
		order = COMPARE(a->key, b->key);
	if (!order)
		order = COMPARE(a->seen->port->node->type, b->seen->port->node->type);
	if (!order)
		order = strcmp(tenant_name(a->seen), tenant_name(b->seen));
	return order ? order : pkeys_compare(a->seen->decision->pkeys, b->seen->decision->pkeys);
}

static int compare_holders(const void *left, const void *right)
{
	const struct holder *a = left, *b = right;
	int order = compare_likeness(a, b);

	return order ? order : COMPARE(a->seen, b->seen);
}

/* Every entry of every table, sorted by key. */
static struct buf list_holders(const struct verification *run)
{
	struct buf holders = { 0 };

	for (size_t i = 0; i < run->port_count; i++) {
		struct pkeys table = run->ports[i].reading.port;

		for (size_t k = 0; k < table.count; k++) {
			struct holder holder = { table.keys[k], &run->ports[i] };
			bool outranked = !pkey_is_full(holder.key) &&
					 pkeys_contain(table, holder.key | PKEY_FULL);

			if (pkey_base(holder.key) && !outranked)
				buf_add(&holders, &holder, sizeof(holder));
		}
	}
	if (holders.length)
		qsort(holders.data, BUF_COUNT(&holders, struct holder), sizeof(struct holder),
		      compare_holders);
	return holders;
}

static size_t count_same_key(const struct holder *first, const struct holder *end)
{
	size_t count = 1;

	while (first + count < end && pkey_base(first[count].key) == pkey_base(first->key))
		count++;
	return count;
}

/* Two of each likeness stand for all, since two that are alike may reach each other. */
static size_t keep_witnesses(struct holder *holders, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		if (kept < 2 || compare_likeness(&holders[kept - 2], &holders[i]))
			holders[kept++] = holders[i];
	return kept;
}

static void put_party(const struct verification *run, const struct observed_port *seen,
		      struct buf *out)
{
	verify_port_name(run, seen->port, out);
	if (seen->decision->tenant)
		buf_printf(out, " of tenant %s", tenant_name(seen));
}

/* One witness for each pair of tenants is enough. Ports in no tenant count as one party. */
static void report_pair(struct verification *run, json_t *reported, const struct holder *a,
			const struct holder *b)
{
	const char *first = tenant_name(a->seen), *second = tenant_name(b->seen);
	bool in_order = strcmp(first, second) < 0;
	struct buf text = { 0 };

	buf_printf(&text, "%s %s", in_order ? first : second, in_order ? second : first);
	if (!json_object_get(reported, buf_text(&text))) {
		json_object_set_new(reported, buf_text(&text), json_true());
		buf_reset(&text);
		put_party(run, a->seen, &text);
		buf_puts(&text, " reaches ");
		put_party(run, b->seen, &text);
		verify_report(run, &run->findings, "reach", a->seen->port,
			      "%s through key 0x%04x, against the policy", buf_text(&text),
			      pkey_base(a->key));
	}
	buf_free(&text);
}

/* Reach that the policy does not give needs an entry that it does not give, on one side. */
static void check_key(struct verification *run, json_t *reported, const struct holder *holders,
		      size_t count)
{
	for (const struct holder *a = holders; a < holders + count; a++) {
		if (pkeys_cover(a->seen->decision->pkeys, a->key))
			continue;
		for (const struct holder *b = holders; b < holders + count; b++) {
			if (json_object_size(reported) == MAX_REACH_FINDINGS)
				return;
			if (a->seen != b->seen && pkey_is_full(a->key | b->key) &&
			    !pkeys_reach(a->seen->decision->pkeys, b->seen->decision->pkeys))
				report_pair(run, reported, a, b);
		}
	}
}

void verify_reach(struct verification *run)
{
	struct buf list = list_holders(run);
	struct holder *holders = BUF_ITEMS(&list, struct holder);
	size_t count = keep_witnesses(holders, BUF_COUNT(&list, struct holder));
	json_t *reported = json_object();

	if (list.failed || !reported)
		run->findings = json_append(run->findings, NULL);
	for (size_t i = 0, same; reported && i < count; i += same) {
		same = count_same_key(&holders[i], holders + count);
		check_key(run, reported, &holders[i], same);
	}
	if (json_object_size(reported) == MAX_REACH_FINDINGS)
		verify_report(run, &run->warnings, "reach", NULL,
			      "only the first %d pairs of tenants that reach each other are listed",
			      MAX_REACH_FINDINGS);
	json_decref(reported);
	buf_free(&list);
}

/* The cards and routers among `holders` that hold the key in full, or those that do not. */
static json_t *member_names(const struct verification *run, const struct holder *holders,
			    size_t count, bool full)
{
	const char **names = arena_array(run->arena, count, sizeof(*names));
	json_t *array = names ? json_array() : NULL;
	struct buf name = { 0 };
	size_t found = 0;

	for (size_t i = 0; array && i < count; i++) {
		if (pkey_is_full(holders[i].key) != full ||
		    holders[i].seen->port->node->type == NODE_SWITCH)
			continue;
		buf_reset(&name);
		verify_port_name(run, holders[i].seen->port, &name);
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
	struct buf list = list_holders(run);
	const struct holder *holders = BUF_ITEMS(&list, struct holder);
	size_t count = BUF_COUNT(&list, struct holder);
	json_t *keys = list.failed ? NULL : json_array();

	for (size_t i = 0, same; i < count; i += same) {
		uint16_t key = pkey_base(holders[i].key);
		const struct partition *partition = policy_find_pkey(run->decisions->policy, key);

		same = count_same_key(&holders[i], holders + count);
		keys = json_append(keys,
				   json_pack("{s:o, s:o, s:o, s:o}", "pkey", json_pkey(key), "name",
					     json_text(partition ? partition->name : NULL), "full",
					     member_names(run, &holders[i], same, true), "limited",
					     member_names(run, &holders[i], same, false)));
	}
	buf_free(&list);
	return keys;
}

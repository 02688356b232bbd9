/* SPDX-License-Identifier: BSD-2-Clause */
/* All that could reach each tenant, and who was in each shared partition. */
#include <stdlib.h>

#include "audit/page/html.h"

#define MAX_LABELS_IN_A_CELL 6

/* There can be thousands of leases, and each is expected to reach its services. */
static bool is_routine(const json_t *group, const json_t *entry)
{
	return !json_object_get(group, "labels") && !json_member_true(entry, "breach") &&
	       (member_is(entry, "kind", "management") || member_is(entry, "kind", "service"));
}

/* `who` is a template for the first cell. */
static void add_group(struct page *page, const json_t *group, const char *who)
{
	bool wide = json_array_size(json_object_get(group, "labels")) > MAX_LABELS_IN_A_CELL;
	const json_t *entry;
	size_t i;

	html_fill(page, group,
		  wide ? "<tr><td colspan=\"4\">Each of {labels:size} tenants: " : "<tr><td>");
	html_fill(page, group, who);
	buf_puts(page->out, wide ? "<tr class=\"more\"><td>" : "");
	html_fill(page, group, "{reach!<td colspan=\"3\">Nothing is recorded.\n}");
	json_array_foreach(json_object_get(group, "reach"), i, entry) {
		buf_puts(page->out, i ? "<tr class=\"more\"><td>" : "");
		html_fill(page, entry,
			  "<td>{kind:kind}: {names}<td>"
			  "{split_host?<span class=\"tag split\">split host</span> {split_host}}"
			  "{pkey?{partition?{partition} }<small>{pkey}{rule?, {rule}}</small>}");
		html_fill(page, entry,
			  is_routine(group, entry) ? "<td>while leases ran\n" : "<td>{:when}\n");
		html_drain(page);
	}
}

/* Tenants with the same answer share their rows, so that the odd one stands out among hundreds. */
static json_t *group_tenants(const json_t *tenants)
{
	json_t *groups = need(json_object()), *tenant;
	size_t i;

	json_array_foreach(tenants, i, tenant) {
		json_t *reach = json_object_get(tenant, "reach");
		char *key;

		if (!json_is_array(reach))
			continue;
		key = need(json_dumps(reach, JSON_COMPACT));
		if (!json_object_get(groups, key))
			put(groups, key, json_pack("{sO s[]}", "reach", reach, "labels"));
		append(json_object_get(json_object_get(groups, key), "labels"),
		       json_incref(json_object_get(tenant, "label")));
		free(key);
	}
	return groups;
}

void html_reach(struct page *page)
{
	static const struct column titles[] = {
		{ "Tenant", NULL },  { "Could be reached by", NULL },
		{ "Through", NULL }, { "When", NULL },
		{ NULL, NULL },
	};
	json_t *groups = group_tenants(json_object_get(page->report, "tenants")), *group;
	const json_t *leases = json_object_get(page->report, "leases");
	const char *key;

	html_say(page, "<p>Everything outside a tenant that shared a key or a host with it, at any "
		       "time in the period. <code>ibtenant audit reach NAME</code> adds who made "
		       "each change.</p>\n");
	html_table_begin(page, titles);
	json_object_foreach(groups, key, group)
		add_group(page, group, "<b>{labels}</b>");
	if (json_member_integer(leases, "count", 0))
		add_group(page, leases, "<b>{count} lease{count:s}</b>, taken together");
	html_table_end(page);
	json_decref(groups);
}

/* A customer who came or left in the period is not the visitor that an auditor looks for. */
static bool is_lifelong(const struct page *page, const json_t *member)
{
	int64_t position = roster_position(page, json_member_text(member, "name", NULL));
	const json_t *tenant = position < 0 ? NULL : json_array_get(page->roster, (size_t)position);
	const json_t *span = json_array_get(json_object_get(member, "spans"), 0);
	const json_t *born = json_object_get(tenant, "from");

	return member_is(member, "kind", "tenant") && !json_member_true(member, "full") &&
	       json_equal(json_object_get(span, "from"),
			  json_is_null(born) ? html_find(page->report, "period.from") : born) &&
	       json_equal(json_object_get(span, "until"), json_object_get(tenant, "until"));
}

/* Sorts the members into "full", "limited" and "lifelong" names, and "passing" entries. */
static json_t *sort_members(const struct page *page, const json_t *partition)
{
	json_t *sorted =
		need(json_pack("{s[] s[] s[] s[]}", "full", "limited", "lifelong", "passing"));
	json_t *member;
	size_t i;

	json_array_foreach(json_object_get(partition, "members"), i, member) {
		const json_t *spans = json_object_get(member, "spans");
		json_t *entry = json_object_get(member, "name");
		const char *group = "passing";

		if (spans_are_whole(page, spans) ||
		    json_equal(spans, json_object_get(partition, "spans")))
			group = json_member_true(member, "full") ? "full" : "limited";
		else if (is_lifelong(page, member))
			group = "lifelong";
		else
			entry = member;
		append(json_object_get(sorted, group), json_incref(entry));
	}
	return sorted;
}

static void add_partition(struct page *page, const json_t *partition)
{
	static const struct column columns[] = {
		{ "For part of the time", "<span class=\"tag warn\">part</span> <b>{name}</b>" },
		{ "Kind", "{kind}" },
		{ "Membership", "{full?full}{full!limited}" },
		{ "When", "{:when}" },
		{ NULL, NULL },
	};
	json_t *members = sort_members(page, partition);

	html_fill(page, partition,
		  "<h3>{name} <small>{kind}, key {pkey}, {place}</small></h3>\n"
		  "<dl><dt>Existed</dt><dd>{spans:spans}</dd>");
	html_fill(page, members,
		  "{full?<dt>Full, always</dt><dd>{full}</dd>}"
		  "{limited?<dt>Limited, always</dt><dd>{limited}</dd>}"
		  "{lifelong?<dt>Came or left</dt><dd>{lifelong} <small>(limited, for as long as "
		  "each was a tenant)</small></dd>}");
	html_fill(page, partition,
		  "{leases?<dt>Leases</dt><dd>{leases}, limited, while they ran</dd>}</dl>\n");
	html_table(page, json_object_get(members, "passing"), columns);
	json_decref(members);
}

void html_shared(struct page *page)
{
	const json_t *shared = json_object_get(page->report, "shared");

	html_say(page, "<p>Everyone who held the key of a service, a share, a plain partition or "
		       "management in the period. Full members reach all members, and limited ones "
		       "do not reach each other. What a host passes on is beyond the fabric's "
		       "control.</p>\n");
	for (size_t i = 0; i < json_array_size(shared); i++)
		add_partition(page, json_array_get(shared, i));
}

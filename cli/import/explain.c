/* SPDX-License-Identifier: BSD-2-Clause */
/* Says who each old partition really lets reach whom. */
#include <string.h>

#include "cli/import/draft.h"
#include "lib/base/text.h"

static json_t *lines_to_json(const char *lines)
{
	json_t *names = json_array();

	for (const char *at = lines; *at; at += strcspn(at, "\n") + 1)
		names = json_append(names, json_stringn(at, strcspn(at, "\n")));
	return names;
}

/* The keywords and the names of the full, or the limited, members. */
static json_t *members_to_json(const struct draft *draft, uint16_t pkey, bool full, size_t *count)
{
	const struct outcome *outcome = draft->outcome;
	struct guids guids = { 0 };
	struct buf lines = { 0 };
	json_t *names;

	draft_name_keywords(
		draft, (struct member_filter){ full ? MEMBER_FULL : MEMBER_LIMITED, pkey }, &lines);
	if (full)
		draft_name_keywords(draft, (struct member_filter){ MEMBER_BOTH, pkey }, &lines);
	/* A keyword other than SELF stands for any number of ports. */
	*count = strstr(buf_text(&lines), "ALL") ? 2 : lines.length > 0;
	array_for_each(holder, &outcome_holders(outcome, pkey)->list) {
		const struct old_member *usual =
			old_port_member(outcome_other(outcome, holder_port(holder)), pkey);

		if (holder->full == full && (!usual || member_is_full(usual) != full))
			array_add(&guids, holder_port(holder)->guid);
	}
	*count += guids.count;
	draft_name_ports(draft, &guids, &lines);
	names = lines.failed ? NULL : lines_to_json(buf_text(&lines));
	array_free(&guids);
	buf_free(&lines);
	return names;
}

/* Switches are no hosts, and routers count only where the fabric has some. */
static size_t count_limited_hosts(const struct outcome *outcome, uint16_t pkey)
{
	size_t count = outcome->old->by_key[pkey]->virtual_ports == MEMBER_LIMITED ? 2 : 0;

	array_for_each(holder, &outcome_holders(outcome, pkey)->list)
		count += !holder->full && holder_port(holder)->type != NODE_SWITCH;
	return count;
}

static const char *reach_of(const struct draft *draft, uint16_t pkey, size_t full, size_t limited)
{
	const struct outcome *outcome = draft->outcome;

	if (!full || full + limited < 2)
		return "nobody";
	if (member_is_full(old_port_member(&outcome->others[KEYWORD_ALL_CAS], pkey)))
		return count_limited_hosts(outcome, pkey) > 1 ? "full_members" : "everyone";
	return limited > 1 ? "full_members" : "members";
}

static json_t *partition_to_json(const struct draft *draft, uint16_t pkey)
{
	const struct old_partition *partition = draft->outcome->old->by_key[pkey];
	const struct draft_section *section = &draft->sections[pkey];
	size_t full_count, limited_count;
	json_t *full = members_to_json(draft, pkey, true, &full_count);
	json_t *limited = members_to_json(draft, pkey, false, &limited_count);

	return json_pack("{so so so ss so so so ss so}", "pkey", json_pkey(pkey), "old_name",
			 json_text(partition->name), "line",
			 partition->place.line ? json_integer(partition->place.line) : json_null(),
			 "section", partition_kind_name(section->kind), "name",
			 json_text(section->name), "full", full, "limited", limited, "reach",
			 reach_of(draft, pkey, full_count, limited_count), "joins",
			 lines_to_json(section->joins ? section->joins : ""));
}

json_t *draft_explain(const struct draft *draft)
{
	json_t *partitions = json_array();

	for (uint16_t key = 1; key < PKEY_COUNT; key++)
		if (draft->sections[key].name)
			partitions = json_append(partitions, partition_to_json(draft, key));
	return partitions;
}

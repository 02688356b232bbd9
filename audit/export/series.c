/* SPDX-License-Identifier: BSD-2-Clause */
/* Orders files of evidence, follows their links, and finds the holes between them. */
#include "audit/export/series.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "audit/export/stated_verdict.h"
#include "audit/report/lists.h"

struct sealed {
	json_t *file;
	struct export_id id;
	struct export_id previous;
	bool has_previous;
};

struct members ARRAY_OF(struct sealed);

static int compare_members(const void *first, const void *second)
{
	const struct sealed *a = first, *b = second;

	if (a->id.from != b->id.from)
		return COMPARE(a->id.from, b->id.from);
	return a->id.to != b->id.to ? COMPARE(a->id.to, b->id.to) :
				      strcmp(a->id.sha256, b->id.sha256);
}

/* Returns why the files do not form a series, or NULL if they do. */
static const char *list_members(const json_t *files, struct members *members)
{
	const char *tenant = json_member_text(json_array_get(files, 0), "tenant", "");
	const char *problem = NULL;
	json_t *file;
	size_t i;

	json_array_foreach(files, i, file) {
		struct sealed member = { .file = file };

		put(file, "link", json_null());
		member.has_previous =
			export_id_parse(json_object_get(file, "previous"), &member.previous);
		if (!export_id_parse(file, &member.id))
			problem = "not every file verifies";
		else if (!problem && strcasecmp(tenant, json_member_text(file, "tenant", "")) != 0)
			problem =
				"the files are about different tenants: check one tenant at a time";
		push(members, member);
	}
	return problem;
}

static const char *find_link(const struct members *members, const struct sealed *member)
{
	const struct export_id *wanted = &member->previous;

	if (!member->has_previous)
		return "none";
	array_for_each(other, members)
		if (!strcmp(other->id.sha256, wanted->sha256) && other->id.from == wanted->from &&
		    other->id.to == wanted->to)
			return "given";
	return "not_given";
}

static void add_hole(json_t *holes, int64_t from, int64_t until, const struct export_id *missing)
{
	if (from < until)
		append(holes,
		       json_pack("{so so sI so}", "from", json_time(from), "until",
				 json_time(until), "duration_us", (json_int_t)(until - from),
				 "missing", missing ? export_id_to_json(missing) : json_null()));
}

/* The files cover all up to `covered`. What follows is in a file that was left out, or in none. */
static void add_holes_before(json_t *holes, const struct sealed *member, int64_t covered)
{
	const struct export_id *previous = &member->previous;
	int64_t until = member->id.from;

	if (member->has_previous && previous->to > covered && previous->from < until) {
		add_hole(holes, covered + 1,
			 export_leaves_hole(previous, until) ? previous->to + 1 : until, previous);
		covered = previous->to;
	}
	add_hole(holes, covered + 1, until, NULL);
}

/* The latest end of any export that a file names and that began before `start`. */
static int64_t find_earlier_end(const struct members *members, int64_t start)
{
	int64_t end = INT64_MIN;

	array_for_each(member, members)
		if (member->has_previous && member->previous.from < start &&
		    member->previous.to > end)
			end = member->previous.to;
	return end == INT64_MIN || end > start ? start : end;
}

static void follow(json_t *series, struct members *members)
{
	struct sealed *first = members->items;
	json_t *files = need(json_array()), *worst = NULL;
	int64_t covered, end = INT64_MIN;

	array_sort(members, compare_members);
	covered = find_earlier_end(members, first->id.from);
	array_for_each(member, members) {
		json_t *verdict = json_object_get(member->file, "verdict");

		add_holes_before(json_object_get(series, "holes"), member, covered);
		covered = end = member->id.to > end ? member->id.to : end;
		worst = verdict_rank(verdict) > verdict_rank(worst) ? verdict : worst;
		put(member->file, "link", json_string(find_link(members, member)));
		append(files, json_incref(member->file));
	}
	put(series, "tenant", json_incref(json_object_get(first->file, "tenant")));
	put(series, "from", json_time(first->id.from));
	put(series, "to", json_time(end));
	put(series, "verdict", json_incref(worst));
	put(series, "files", files);
}

json_t *series_judge(json_t *files)
{
	json_t *trusted = json_object_get(json_array_get(files, 0), "key_trusted"), *series;
	struct members members = { 0 };
	const char *problem = list_members(files, &members);

	series = need(json_pack("{sb ss? so sn sn sn sn s[] so}", "valid", !problem, "problem",
				problem, "key_trusted",
				json_is_boolean(trusted) ? json_boolean(!problem) : json_null(),
				"tenant", "from", "to", "verdict", "holes", "files", files));
	if (!problem && members.count)
		follow(series, &members);
	array_free(&members);
	return series;
}

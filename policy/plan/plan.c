/* SPDX-License-Identifier: BSD-2-Clause */
/* Compares two sets of decisions: files, partitions, settings, ports and reach. */
#include "policy/plan.h"

#include <string.h>

#include "lib/base/text.h"
#include "policy/plan/assertions.h"
#include "policy/plan/ports.h"
#include "policy/plan/settings.h"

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
		json_t *settings = old ? plan_setting_names(old, partition) : json_array();

		if (old && settings && !json_array_size(settings))
			json_decref(settings);
		else
			list = add_partition(list, partition, change_name(old, partition),
					     settings);
	}
	return list;
}

/*
 * Leases and other generated sources come and go, so the ID has the digests of the files alone.
 * What a lease adds to the change shows in the ports, the settings or the reach.
 */
static json_t *plan_id(const struct port_changes *changes, const json_t *plan)
{
	const json_t *setting;
	char digest[DIGEST_TEXT_SIZE];
	struct buf identity = { 0 };
	size_t i;
	bool done;

	buf_puts(&identity, changes->before.decisions->policy->bundle->files_digest);
	buf_puts(&identity, changes->after.decisions->policy->bundle->files_digest);
	buf_add(&identity, buf_text(&changes->identity), changes->identity.length);
	buf_add_json(&identity, json_object_get(plan, "reach"), JSON_COMPACT);
	json_array_foreach(json_object_get(plan, "settings"), i, setting)
		buf_printf(&identity, "%s %s %s %s\n", json_member_text(setting, "name", ""),
			   json_member_text(setting, "setting", ""),
			   json_member_text(setting, "before", ""),
			   json_member_text(setting, "after", ""));
	done = !identity.failed && !changes->identity.failed &&
	       !digest_hex(identity.data, identity.length, digest);
	buf_free(&identity);
	return done ? json_stringn(digest, PLAN_ID_LENGTH) : NULL;
}

bool plan_id_is_whole(const char *text)
{
	return strspn(text, "0123456789abcdef") == PLAN_ID_LENGTH && !text[PLAN_ID_LENGTH];
}

/* What a plan and a comparison both have. Takes `warnings`. */
static json_t *compare_policies(const struct port_changes *changes, json_t *warnings)
{
	const struct policy *before = changes->before.decisions->policy;
	const struct policy *after = changes->after.decisions->policy;
	json_t *reach = plan_reach(&changes->before, &changes->after, &warnings);

	return json_pack("{so so so so so}", "partitions", compare_partitions(before, after),
			 "settings", plan_settings(before, after), "reach", reach, "assertions",
			 plan_assertions(before, after), "warnings", warnings);
}

static json_t *build(struct plan_side before, const struct decisions *after, bool with_ports)
{
	const struct bundle *from = before.decisions->policy->bundle;
	const struct bundle *to = after->policy->bundle;
	struct port_changes changes = { .before = before, .after.decisions = after };
	json_t *warnings, *plan;

	port_changes_find(&changes);
	warnings = plan_warn_of_levels(port_changes_warnings(&changes), before.decisions->policy,
				       after->policy);
	plan = compare_policies(&changes, warnings);
	plan = json_with(plan, "id", plan_id(&changes, plan));
	plan = json_with(plan, "changed",
			 json_boolean(changes.list.count || strcmp(from->digest, to->digest) != 0));
	plan = json_with(plan, "from", json_string(from->digest));
	plan = json_with(plan, "to", json_string(to->digest));
	plan = json_with(plan, "files", compare_files(from, to));
	plan = json_with(plan, "summary", port_changes_summary(&changes));
	if (with_ports)
		plan = json_with(plan, "ports", port_changes_to_json(&changes));
	port_changes_free(&changes);
	return plan;
}

json_t *plan_build(const struct decisions *before, const struct holding *actual,
		   size_t actual_count, const struct decisions *after)
{
	return build((struct plan_side){ before, actual, actual_count }, after, true);
}

json_t *plan_build_brief(const struct decisions *before, const struct holding *actual,
			 size_t actual_count, const struct decisions *after)
{
	return build((struct plan_side){ before, actual, actual_count }, after, false);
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
	struct port_changes changes = { .before.decisions = before, .after.decisions = after };
	json_t *comparison = compare_policies(&changes, json_array()), *ports;

	port_changes_find(&changes);
	ports = port_changes_to_json(&changes);
	port_changes_free(&changes);
	comparison = json_with(comparison, "hosts", list_moves(ports));
	return json_with(comparison, "ports", ports);
}

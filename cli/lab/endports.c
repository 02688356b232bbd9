/* SPDX-License-Identifier: BSD-2-Clause */
/* The endports of the simulated fabric, and the names they go by. */
#include "cli/lab/lab.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/text.h"
#include "lib/ib/topology.h"
#include "policy/bundle.h"

#define ENDPORTS_FILE "seats.json"

static int make_room(struct lab *lab, size_t count)
{
	lab->endports = arena_array(lab->arena, count, sizeof(*lab->endports));
	lab->endport_count = lab->endports ? count : 0;
	return lab->endports ? 0 : lab_fail(lab, "out of memory");
}

int endports_from_fabric(struct lab *lab, const struct fabric *fabric)
{
	struct buf description = { 0 };
	char id[TOPOLOGY_ID_SIZE];

	if (make_room(lab, fabric->endport_count))
		return -1;
	for (size_t i = 0; i < fabric->endport_count; i++) {
		const struct fabric_port *port = fabric->endports[i];

		buf_reset(&description);
		text_escape(&description, port->node->description, strlen(port->node->description));
		lab->endports[i] = (struct endport){
			.guid = port->guid,
			.node = lab_text(lab, "%s", topology_node_id(fabric, port, id)),
			.description = lab_text(lab, "%s", buf_text(&description)),
			.is_aggregation_node = fabric_is_aggregation_node(port->node),
		};
	}
	buf_free(&description);
	return 0;
}

int endports_save(struct lab *lab)
{
	const char *path = lab_text(lab, "%s/" ENDPORTS_FILE, lab->dir);
	json_t *rows = json_array();
	int error = 0;

	for (const struct endport *endport = lab->endports;
	     endport < lab->endports + lab->endport_count; endport++)
		rows = json_append(rows,
				   json_pack("[ossbI]", json_guid(endport->guid), endport->node,
					     endport->description, endport->is_aggregation_node,
					     (json_int_t)endport->replacement));
	if (!rows || json_dump_file(rows, path, JSON_COMPACT))
		error = lab_fail(lab, "cannot write %s: %s", path, strerror(errno));
	json_decref(rows);
	return error;
}

int endports_load(struct lab *lab)
{
	const char *path = lab_text(lab, "%s/" ENDPORTS_FILE, lab->dir), *guid, *node, *description;
	json_t *rows = json_load_file(path, 0, NULL);
	bool ok = rows && !make_room(lab, json_array_size(rows));

	for (size_t i = 0; ok && i < lab->endport_count; i++) {
		json_t *row = json_array_get(rows, i);

		ok = !json_unpack(row, "[sss]", &guid, &node, &description) &&
		     parse_u64(guid, &lab->endports[i].guid);
		lab->endports[i].node = lab_text(lab, "%s", ok ? node : "");
		lab->endports[i].description = lab_text(lab, "%s", ok ? description : "");
		lab->endports[i].is_aggregation_node = json_is_true(json_array_get(row, 3));
		lab->endports[i].replacement = (uint64_t)json_integer_value(json_array_get(row, 4));
	}
	json_decref(rows);
	return ok ? 0 : lab_fail(lab, "cannot read %s; start the lab afresh", path);
}

/* The policy, for its names only; NULL if there is none, or if it has a `fault` (may be NULL). */
static struct policy *names_in(const char *policy_dir, struct buf *fault)
{
	struct diags diags = { 0 };
	struct bundle *bundle = bundle_read(policy_dir, NULL, &diags);
	struct policy *policy = bundle ? policy_compile(bundle, &diags) : NULL;
	struct buf text = { 0 };

	/* A lab needs no policy, so only the fault of some file counts. */
	if (fault && !policy && (bundle || (diags.list.count && diags.list.items->file)))
		buf_puts(fault, diags_first_error(&diags, &text));
	buf_free(&text);
	bundle_unref(bundle);
	diags_free(&diags);
	return policy;
}

static struct endport *find_by_guid(const struct lab *lab, uint64_t guid)
{
	struct endport *endport = bsearch(&guid, lab->endports, lab->endport_count,
					  sizeof(*lab->endports), compare_guids);

	for (size_t i = 0; !endport && guid && i < lab->endport_count; i++)
		if (lab->endports[i].replacement == guid)
			endport = &lab->endports[i];
	return endport;
}

int endport_add_guid(struct lab *lab, struct endport *endport, uint64_t guid)
{
	const struct endport *holder = find_by_guid(lab, guid);

	if (holder && holder != endport)
		return lab_fail(lab, "that GUID belongs to %s; choose another",
				endport_name(lab, holder));
	endport->replacement = guid;
	return endports_save(lab);
}

static void select_by_guid(const struct lab *lab, uint64_t guid, struct endports *found)
{
	struct endport *endport = find_by_guid(lab, guid);

	if (endport)
		array_add(found, endport);
}

static void select_in_policy(const struct lab *lab, const char *policy_dir, const char *name,
			     struct endports *found, struct buf *fault)
{
	struct policy *policy = names_in(policy_dir, fault);
	struct diags ignored = { 0 };
	struct guids guids = { 0 };

	if (!policy)
		return;
	for (size_t i = 0; !found->count && i < policy->switch_count; i++)
		if (!strcasecmp(policy->switches[i].name, name))
			select_by_guid(lab, policy->switches[i].guid, found);
	if (!found->count && !policy_select(policy, name, &guids, &ignored))
		array_for_each(guid, &guids)
			select_by_guid(lab, *guid, found);
	array_free(&guids);
	diags_free(&ignored);
	policy_unref(policy);
}

/* "gpu01 mlx5_0" answers to itself, to "gpu01:mlx5_0" and to "gpu01". */
static bool describes(const char *description, const char *name)
{
	for (; *name; name++, description++)
		if (strncasecmp(name, description, 1) != 0 &&
		    !(*name == ':' && *description == ' '))
			return false;
	return !*description || *description == ' ';
}

static void fail_unknown(struct lab *lab, const char *name)
{
	struct suggestion suggestion = { .wanted = name };

	for (size_t i = 0; i < lab->endport_count; i++) {
		const char *description = lab->endports[i].description;

		suggestion_offer(&suggestion, description);
		suggestion_offer(&suggestion, lab_text(lab, "%.*s", (int)strcspn(description, " "),
						       description));
	}
	lab_fail(lab, "the lab's fabric has no \"%s\"; %s", name,
		 suggestion.best ? lab_text(lab, "did you mean \"%s\"?", suggestion.best) :
				   "give a host, host:port, switch, node description or port GUID");
}

int endports_select(struct lab *lab, const char *policy_dir, const char *name,
		    struct endports *found)
{
	struct buf fault = { 0 };
	uint64_t guid;

	if (!lab->endports && endports_load(lab))
		return -1;
	if (parse_u64(name, &guid))
		select_by_guid(lab, guid, found);
	if (!found->count && guid_guess(name, &guid))
		select_by_guid(lab, guid, found);
	for (size_t i = 0; !found->count && i < lab->endport_count; i++)
		if (!strcmp(lab->endports[i].node, name))
			array_add(found, &lab->endports[i]);
	if (!found->count)
		select_in_policy(lab, policy_dir, name, found, &fault);
	if (!found->count && *name)
		for (size_t i = 0; i < lab->endport_count; i++)
			if (describes(lab->endports[i].description, name))
				array_add(found, &lab->endports[i]);
	if (found->failed)
		lab_fail(lab, "out of memory");
	else if (!found->count && fault.length)
		lab_fail(lab,
			 "cannot look \"%s\" up in the policy until its files are mended, so give "
			 "a node description or port GUID: %s",
			 name, buf_text(&fault));
	else if (!found->count)
		fail_unknown(lab, name);
	buf_free(&fault);
	return found->count && !found->failed ? 0 : -1;
}

const struct endport *endport_find(struct lab *lab, const char *policy_dir, const char *name)
{
	struct endports found = { 0 };
	int error = endports_select(lab, policy_dir, name, &found);
	const struct endport *first = error || !found.count ? NULL : found.items[0];

	array_free(&found);
	return first;
}

const char *endport_name(struct lab *lab, const struct endport *endport)
{
	char guid[GUID_TEXT_SIZE];

	return lab_text(lab, "%s (%s)", endport->description, guid_format(guid, endport->guid));
}

const struct manager *endport_manager(const struct lab *lab, const struct endport *endport)
{
	for (size_t i = 0; i < lab->manager_count; i++)
		if (lab->managers[i].node && !strcmp(lab->managers[i].node, endport->node))
			return &lab->managers[i];
	return NULL;
}

#define MANAGEMENT_SCORE 8

/* A manager's own port reaches everyone, so a tenant's is the last resort. 0 means not at all. */
static int suitability(const struct policy *policy, const struct endport *endport,
		       uint64_t preferred)
{
	const struct inventory_port *known =
		policy ? policy_find_port(policy, endport->guid) : NULL;

	if (endport->node[0] != 'H' || endport->is_aggregation_node)
		return 0;
	return MANAGEMENT_SCORE * (known && known->management) + 4 * !(known && known->tenant) +
	       2 * (endport->guid == preferred) + 1;
}

const struct endport *endport_for_manager(struct lab *lab, const char *policy_dir,
					  uint64_t preferred)
{
	struct policy *policy = names_in(policy_dir, NULL);
	const struct endport *best = NULL;
	int best_score = 0;

	for (const struct endport *endport = lab->endports;
	     endport < lab->endports + lab->endport_count; endport++) {
		int score = suitability(policy, endport, preferred);

		if (score > best_score && !endport_manager(lab, endport)) {
			best = endport;
			best_score = score;
		}
	}
	policy_unref(policy);
	if (!best)
		lab_fail(lab, "the fabric has no free card for a subnet manager; name a switch "
			      "with --sm-port");
	return best;
}

size_t endports_of_management(struct lab *lab, const char *policy_dir)
{
	struct policy *policy = names_in(policy_dir, NULL);
	size_t count = 0;

	for (size_t i = 0; i < lab->endport_count; i++)
		count += suitability(policy, &lab->endports[i], 0) >= MANAGEMENT_SCORE;
	policy_unref(policy);
	return count;
}

const char *endport_node(struct lab *lab, const char *policy_dir, const char *name)
{
	const struct endport *endport = endport_find(lab, policy_dir, name);

	return endport ? endport->node : NULL;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* The places on the simulated fabric where a program can run, and the names they go by. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/lab/lab.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/ib/topology.h"
#include "policy/bundle.h"

#define SEATS_NAME "seats.json"

static int make_room(struct lab *lab, size_t count)
{
	lab->seats = arena_array(lab->arena, count, sizeof(*lab->seats));
	lab->seat_count = lab->seats ? count : 0;
	return lab->seats ? 0 : lab_fail(lab, "out of memory");
}

int seats_from_fabric(struct lab *lab, const struct fabric *fabric)
{
	struct buf description = { 0 };
	char id[TOPOLOGY_ID_SIZE];

	if (make_room(lab, fabric->endport_count))
		return -1;
	for (size_t i = 0; i < fabric->endport_count; i++) {
		const struct fabric_port *port = fabric->endports[i];

		buf_reset(&description);
		text_escape(&description, port->node->description, strlen(port->node->description));
		lab->seats[i] = (struct seat){
			.guid = port->guid,
			.node = lab_text(lab, "%s", topology_node_id(fabric, port, id)),
			.description = lab_text(lab, "%s", buf_text(&description)),
			.is_aggregation_node = fabric_is_aggregation_node(port->node),
		};
	}
	buf_free(&description);
	return 0;
}

int seats_save(struct lab *lab)
{
	const char *path = lab_text(lab, "%s/" SEATS_NAME, lab->dir);
	json_t *rows = json_array();
	int error = 0;

	for (const struct seat *seat = lab->seats; seat < lab->seats + lab->seat_count; seat++)
		error |= json_array_append_new(rows, json_pack("[ossb]", json_guid(seat->guid),
							       seat->node, seat->description,
							       seat->is_aggregation_node));
	if (error || json_dump_file(rows, path, JSON_COMPACT))
		error = lab_fail(lab, "cannot write %s: %s", path, strerror(errno));
	json_decref(rows);
	return error;
}

int seats_load(struct lab *lab)
{
	const char *path = lab_text(lab, "%s/" SEATS_NAME, lab->dir), *guid, *node, *description;
	json_t *rows = json_load_file(path, 0, NULL);
	bool ok = rows && !make_room(lab, json_array_size(rows));

	for (size_t i = 0; ok && i < lab->seat_count; i++) {
		json_t *row = json_array_get(rows, i);

		ok = !json_unpack(row, "[sss]", &guid, &node, &description) &&
		     parse_u64(guid, &lab->seats[i].guid);
		lab->seats[i].node = lab_text(lab, "%s", ok ? node : "");
		lab->seats[i].description = lab_text(lab, "%s", ok ? description : "");
		lab->seats[i].is_aggregation_node = json_is_true(json_array_get(row, 3));
	}
	json_decref(rows);
	return ok ? 0 : lab_fail(lab, "cannot read %s; start the lab afresh", path);
}

/* The policy, for its names only; NULL if it does not compile, which the plugin will report. */
static struct policy *names_in(const char *policy_dir)
{
	struct diags ignored = { 0 };
	struct bundle *bundle = bundle_read(policy_dir, NULL, &ignored);
	struct policy *policy = bundle ? policy_compile(bundle, &ignored) : NULL;

	bundle_unref(bundle);
	diags_free(&ignored);
	return policy;
}

static int compare_guid(const void *guid, const void *seat)
{
	return COMPARE(*(const uint64_t *)guid, ((const struct seat *)seat)->guid);
}

static const struct seat *find_by_guid(const struct lab *lab, uint64_t guid)
{
	return bsearch(&guid, lab->seats, lab->seat_count, sizeof(*lab->seats), compare_guid);
}

static const struct seat *find_in_policy(const struct lab *lab, const char *policy_dir,
					 const char *name)
{
	struct policy *policy = names_in(policy_dir);
	const struct seat *seat = NULL;
	struct diags ignored = { 0 };
	struct guids guids = { 0 };

	if (!policy)
		return NULL;
	for (size_t i = 0; !seat && i < policy->switch_count; i++)
		if (!strcasecmp(policy->switches[i].name, name))
			seat = find_by_guid(lab, policy->switches[i].guid);
	if (!seat && !policy_select(policy, name, &guids, &ignored))
		for (size_t i = 0; !seat && i < guids.count; i++)
			seat = find_by_guid(lab, guids.items[i]);
	array_free(&guids);
	diags_free(&ignored);
	policy_unref(policy);
	return seat;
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

	for (size_t i = 0; i < lab->seat_count; i++) {
		const char *description = lab->seats[i].description;

		suggestion_offer(&suggestion, description);
		suggestion_offer(&suggestion, lab_text(lab, "%.*s", (int)strcspn(description, " "),
						       description));
	}
	lab_fail(lab, "the lab's fabric has no \"%s\"; %s", name,
		 suggestion.best ? lab_text(lab, "did you mean \"%s\"?", suggestion.best) :
				   "give a host, host:port, switch, node description or port GUID");
}

const struct seat *seat_find(struct lab *lab, const char *policy_dir, const char *name)
{
	const struct seat *seat = NULL;
	uint64_t guid;

	if (parse_u64(name, &guid))
		seat = find_by_guid(lab, guid);
	if (!seat && guid_guess(name, &guid))
		seat = find_by_guid(lab, guid);
	for (size_t i = 0; !seat && i < lab->seat_count; i++)
		if (!strcmp(lab->seats[i].node, name))
			seat = &lab->seats[i];
	if (!seat)
		seat = find_in_policy(lab, policy_dir, name);
	for (size_t i = 0; !seat && *name && i < lab->seat_count; i++)
		if (describes(lab->seats[i].description, name))
			seat = &lab->seats[i];
	if (!seat)
		fail_unknown(lab, name);
	return seat;
}

const char *seat_name(struct lab *lab, const struct seat *seat)
{
	char guid[GUID_TEXT_SIZE];

	return lab_text(lab, "%s (%s)", seat->description, guid_format(guid, seat->guid));
}

const struct manager *seat_holder(const struct lab *lab, const struct seat *seat)
{
	for (size_t i = 0; i < lab->manager_count; i++)
		if (lab->managers[i].node && !strcmp(lab->managers[i].node, seat->node))
			return &lab->managers[i];
	return NULL;
}

/* A manager's own port reaches everyone, so a tenant's is the last resort. 0 means not at all. */
static int suitability(const struct policy *policy, const struct seat *seat, uint64_t preferred)
{
	const struct inventory_port *known = policy ? policy_find_port(policy, seat->guid) : NULL;

	if (seat->node[0] != 'H' || seat->is_aggregation_node)
		return 0;
	return 8 * (known && known->management) + 4 * !(known && known->tenant) +
	       2 * (seat->guid == preferred) + 1;
}

const struct seat *seat_for_manager(struct lab *lab, const char *policy_dir, uint64_t preferred)
{
	struct policy *policy = names_in(policy_dir);
	const struct seat *best = NULL;
	int best_score = 0;

	for (const struct seat *seat = lab->seats; seat < lab->seats + lab->seat_count; seat++) {
		int score = suitability(policy, seat, preferred);

		if (score > best_score && !seat_holder(lab, seat)) {
			best = seat;
			best_score = score;
		}
	}
	policy_unref(policy);
	if (!best)
		lab_fail(lab, "the fabric has no free card for a subnet manager; name a switch "
			      "with --sm-port");
	return best;
}

const char *seat_node(struct lab *lab, const char *name)
{
	const struct seat *seat = NULL;

	if (lab->seats || !seats_load(lab))
		seat = seat_find(lab, lab_master(lab)->policy_dir, name);
	return seat ? seat->node : NULL;
}

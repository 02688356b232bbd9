/* SPDX-License-Identifier: BSD-2-Clause */
/* Silence means well. */
#include "tests/sim/review.h"

#include <stdio.h>
#include <string.h>

#include "lib/base/text.h"
#include "tests/sim/cluster.h"
#include "tests/sim/history.h"
#include "tests/sim/manager.h"
#include "tests/sim/run.h"

/* Longer than any timeout of the store's client, and a stall on a disk. */
#define TIME_TO_TELL (10 * SECOND)

static struct {
	bool taking_over;  /* at the last review, some manager had yet to end its first sweep */
	int64_t calm_from; /* no manager has been taking over since */
	int standby_breach[MANAGERS];  /* an HCA that its last reading had to find, or NONE */
	int64_t next_missed[MANAGERS]; /* when it must show that the store is away, or 0 */
	int64_t next_disproved;        /* when all must show that it has gone back, or 0 */
} review;

void review_reset(void)
{
	memset(&review, 0, sizeof(review));
	review.taking_over = true;
	for (int i = 0; i < MANAGERS; i++)
		review.standby_breach[i] = NONE;
}

/* These say nothing of a breach, and often stand. */
static bool is_routine(const char *kind)
{
	static const char *const kinds[] = { "quarantine",     "policy_rejected", "port_down",
					     "switch_missing", "change_dropped",  "manager_gone" };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(kind, kinds[i]))
			return true;
	return false;
}

/* These tell of no breach either, but must end with their cause. */
static bool is_about_store(const char *kind)
{
	return !strncmp(kind, "store_", strlen("store_")) || !strcmp(kind, "no_epoch") ||
	       !strcmp(kind, "manager_behind");
}

static const char *telling_alarm(const json_t *status, bool store_too)
{
	const json_t *alarm;
	size_t at;

	json_array_foreach(json_object_get(status, "alarms"), at, alarm) {
		const char *kind = json_member_text(alarm, "kind", "");

		if (!strcmp(json_member_text(alarm, "severity", ""), "alarm") &&
		    !is_routine(kind) && (store_too || !is_about_store(kind)))
			return kind;
	}
	return NULL;
}

static void expect_alarm(struct server *server, const char *breach)
{
	const struct engine *engine = &server->process.engine;
	json_t *status = manager_ask(server, "status");
	/* The round has yet to find out how the port is doing. */
	bool under_way = engine->step == ROUND_REVOKING ||
			 (engine_round_is_open(engine) && status_ports(status, "unconfirmed"));

	if (!telling_alarm(status, false) && !under_way)
		report("silent status", "%s, and m%d has no alarm for it", breach, server->index);
	tally("checked", "a breach that status must show");
	json_decref(status);
}

/* The keys that this master has taken from a running HCA or never gave it, and knows of. */
static keys_t leftovers(const struct server *server, int hca)
{
	return judge_known_to(server)[hca] & exposure_of(hca) &
	       ~claim_keys(&notes_of(server)->claim, hca);
}

static void review_master(struct server *server)
{
	const struct server *other = other_server(server);

	if (server->process.stage != BETWEEN_SWEEPS || run.now < review.calm_from)
		return;
	if (acts_as_master(other) && other->sm_key != server->sm_key) {
		expect_alarm(server, "two masters write to the fabric");
		return;
	}
	for (int hca = 0; hca < JUDGED_HCAS; hca++) {
		if (leftovers(server, hca)) {
			expect_alarm(server, hca_text(hca));
			return;
		}
	}
}

/* A master that shares a store says there which ports it holds or has yet to confirm. */
static bool is_masters_to_show(const struct server *server, int hca)
{
	const struct port_notes *notes = &server->process.engine.state.notes;
	uint64_t guid = devices.ports[hca].guid;

	return server->shares &&
	       (port_notes_hold(notes, guid) || array_find(&notes->changing, &guid, compare_guids));
}

/* A standby can know of a tenant's key that its own policy does not give either. */
void review_note_walk(struct server *server)
{
	TELL(look, server);
	review.standby_breach[server->index] = NONE;
	for (int hca = 0; hca < JUDGED_HCAS && !devices.cut; hca++)
		if (exposure_of(hca) & OF_TENANTS & ~claim_keys(&notes_of(server)->claim, hca) &&
		    !is_masters_to_show(server, hca))
			review.standby_breach[server->index] = hca;
}

void review_note_discovery(struct server *server)
{
	review.standby_breach[server->index] = NONE;
}

/* Returns true now and then while a cause stands, from when there has been time to tell of it. */
static bool is_time_to_tell(int64_t *next, bool stands)
{
	bool due = stands && *next && run.now >= *next;

	if (!stands || !*next || due)
		*next = stands ? run.now + TIME_TO_TELL : 0;
	return due;
}

static void expect_store_alarm(struct server *server, const char *kind)
{
	if (!manager_shows(server, kind))
		report("silent status", "m%d has no alarm %s", server->index, kind);
	tally("checked", kind);
}

static void review_store(void)
{
	bool disproved = false, all_hear = cluster.lag < SECOND && !cluster.failures;

	for (struct server *server = servers; server < servers + MANAGERS; server++) {
		if (is_time_to_tell(&review.next_missed[server->index],
				    is_awake(server) && !cluster_reaches(server)))
			expect_store_alarm(server, "store_unavailable");
		disproved |= is_awake(server) && history_is_disproved_by(server);
		all_hear &= cluster_reaches(server) && !cluster.full;
	}
	if (!is_time_to_tell(&review.next_disproved, disproved && all_hear))
		return;
	for (struct server *server = servers; server < servers + MANAGERS; server++)
		if (is_awake(server) && server->process.engine.statistics.sweeps &&
		    !history_has_applied(server))
			expect_store_alarm(server, "store_restored");
}

void review_step(void)
{
	bool taking_over = false;

	judge_all_reach();
	if (servers->shares)
		review_store();
	for (int i = 0; i < MANAGERS; i++) {
		notes_update_known(&servers[i]);
		taking_over |= is_awake(&servers[i]) && servers[i].process.state != SM_STANDBY &&
			       !servers[i].process.engine.statistics.sweeps;
	}
	if (taking_over || review.taking_over)
		review.calm_from = run.now + TIME_TO_NOTICE;
	review.taking_over = taking_over;
	for (struct server *server = servers; server < servers + MANAGERS; server++) {
		int *breach = &review.standby_breach[server->index];

		if (acts_as_master(server) && !engine_is_standby(&server->process.engine))
			review_master(server);
		else if (is_awake(server) && *breach != NONE)
			expect_alarm(server, hca_text(*breach));
		*breach = NONE;
	}
}

static bool holds_exactly(int hca, keys_t keys)
{
	return devices.ports[hca].end.keys == keys && edge_end_of(hca)->keys == keys;
}

void review_success(struct server *server, uint64_t generation, unsigned int concerned)
{
	const struct claim *claim = &notes_of(server)->claim;

	if (!notes_are_saved(server, generation))
		report("wrong result", "m%d has said exit 0 of a change that is not saved",
		       server->index);
	/* What it read back before a pause was true then. */
	if (notes_was_away(server) && !devices.cut)
		return;
	for (int hca = 0; hca < JUDGED_HCAS; hca++) {
		const struct sighting *seen = &server->process.subnet.ports[hca];
		const struct endport *port = &devices.ports[hca];
		keys_t due = claim_keys(claim, hca);
		bool in_sight = seen->present && seen->flaps == port->flaps &&
				has_route(server, side_of(hca));

		if (!port->active || port->end.tampered || edge_end_of(hca)->tampered ||
		    !(concerned >> hca & 1))
			continue;
		if (in_sight ? !holds_exactly(hca, due) : leftovers(server, hca))
			report("wrong result", "after exit 0 from m%d, %s should hold %s",
			       server->index, hca_text(hca), keys_text(due));
	}
	tally("checked", "a change with exit 0");
}

const char *review_difference(struct server *server, bool holds_allowed)
{
	static char text[1024];
	const char *difference = NULL;
	json_t *status;
	int held = 0, counted;

	for (int hca = 0; hca < HCAS; hca++) {
		const struct endport *port = &devices.ports[hca];
		keys_t due = claim_keys(&notes_of(server)->claim, hca);

		if (port->edge == NONE || (port->active && holds_exactly(hca, due) &&
					   devices.edges[port->edge].enforcing))
			continue;
		(void)snprintf(text, sizeof(text), "%s should hold %s, and be enforced",
			       hca_text(hca), keys_text(due));
		if (!holds_allowed || !port->active || !holds_exactly(hca, port->end.keys) ||
		    !devices.edges[port->edge].enforcing)
			return text;
		held++;
	}
	status = manager_ask(server, "status");
	/* A grant may be waiting for a port that is held. */
	counted = status_ports(status, "held");
	if (held > counted + (counted ? status_ports(status, "unconfirmed") : 0))
		difference = text;
	if (!holds_allowed && telling_alarm(status, true)) {
		(void)snprintf(text, sizeof(text), "the alarm %s stands",
			       telling_alarm(status, true));
		difference = text;
	}
	json_decref(status);
	return difference;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Plays a site's history through the product's own compiler, evaluator and writer, on a made-up
 * clock and with no fabric. The log says that it is simulated.
 *
 *   scripted_site STATE TOPOLOGY POLICY SITE < SCRIPT
 *
 * The script has a JSON object a line, with "time", "do", and perhaps "sudo_user", "via" and
 * "reason". The table of actions gives the rest. Devices always take their keys, and are read back
 * hourly. Managers that share a store are played one by one, each by its own clock.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "audit/record.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/ib/topology.h"
#include "policy/lease.h"

#define TICK (20 * MINUTE)
#define MAX_KEYS 64

struct site {
	const char *state;
	struct recorder recorder;
	struct fabric *fabric;
	struct decisions *decisions;
	struct log *log; /* NULL while the manager is down */
	struct diags diags;
	uint64_t guid;
	const char *role;
	struct head_mark followed;
	uint64_t generation;
	uint16_t last_lease_key;
	int64_t time;
	int64_t last_read;
};

/* The writer takes this symbol of ibsim's as the sign of a simulated fabric. */
__attribute__((visibility("default"))) const int sim_client_init = 1;

int gethostname(char *name, size_t len)
{
	return snprintf(name, len, "mgmt01") < 0;
}

static void *check(struct site *site, void *made)
{
	if (made && !site->diags.errors)
		return made;
	fputs("scripted_site: a step failed: ", stderr);
	json_dumpf(diags_to_json(&site->diags), stderr, 0);
	exit(2);
}

static int64_t tell_time(void *site)
{
	return ((struct site *)site)->time += 200;
}

static void snapshot(struct site *site)
{
	struct view *view = check(site, view_from_decisions(site->decisions));

	for (struct view_port *port = view->ports; port < view->ports + view->port_count; port++) {
		port->observed = port->confirmed = true;
		port->seen = port->decided;
	}
	view->sm_guid = site->guid;
	record_snapshot(site->log, &site->recorder, view, site->role, NULL, 0);
	view_free(view);
}

static void read_back(struct site *site, const struct decision *port)
{
	record_outcome(site->log, site->decisions->policy, port,
		       &(struct reading){ true, port->pkeys, true, port->pkeys }, NULL);
}

/* Takes `bundle`. */
static struct decisions *evaluate(struct site *site, struct bundle *bundle)
{
	struct policy *policy = check(site, policy_compile(check(site, bundle), &site->diags));
	struct decisions *decisions = check(site, decide(policy, site->fabric, NULL, &site->diags));

	diags_free(&site->diags);
	site->diags = (struct diags){ 0 };
	policy_unref(policy);
	bundle_unref(bundle);
	return decisions;
}

static void change_policy(struct site *site, struct bundle *bundle, const struct origin *origin)
{
	struct decisions *old = site->decisions, *new = evaluate(site, bundle);

	site->decisions = new;
	log_set_generation(site->log, ++site->generation);
	record_policy_accepted(site->log, new->policy->bundle, old->policy->bundle, origin);
	/* On one fabric, both have the same ports in the same order. */
	check(site, new->count == old->count ? site : NULL);
	for (size_t i = 0; i < new->count; i++) {
		const struct decision *was = &old->ports[i];

		if (!pkeys_equivalent(was->pkeys, new->ports[i].pkeys))
			record_decision(site->log, new->policy, &new->ports[i], was->pkeys,
					was->tenant ? was->tenant->name : NULL, origin);
	}
	for (size_t i = 0; i < new->count; i++)
		if (!pkeys_equivalent(old->ports[i].pkeys, new->ports[i].pkeys))
			read_back(site, &new->ports[i]);
	decisions_unref(old);
}

static void start(struct site *site, json_t *step, struct origin *origin)
{
	struct log_options options = {
		.clock = tell_time,
		.context = site,
		.rotate_bytes = (uint64_t)json_member_integer(step, "rotate", 0),
	};

	(void)origin;
	parse_u64(json_member_text(step, "guid", "0"), &site->guid);
	site->role = json_member_true(step, "standby") ? "standby" : "master";
	site->log = check(site, log_open(site->state, &options));
	log_set_generation(site->log, site->generation);
	record_start(site->log, &site->recorder, json_object());
	snapshot(site);
	site->last_read = site->time;
}

static void stop(struct site *site, json_t *step, struct origin *origin)
{
	(void)origin;
	if (!json_member_true(step, "crash"))
		record_stop(site->log);
	check(site, log_commit(site->log) ? NULL : site);
	log_close(site->log);
	site->log = NULL;
}

static struct bundle *edit_files(struct site *site, json_t *step)
{
	struct bundle *bundle = bundle_ref(site->decisions->policy->bundle), *edited;
	const char *name;
	json_t *text;

	json_object_foreach(json_object_get(step, "files"), name, text) {
		struct source_edit edit = { name, json_string_value(text),
					    json_string_length(text) };

		edited = check(site, bundle_edit(bundle, &edit, 1));
		bundle_unref(bundle);
		bundle = edited;
	}
	return bundle;
}

static void apply(struct site *site, json_t *step, struct origin *origin)
{
	change_policy(site, edit_files(site, step), origin);
}

static void epoch(struct site *site, json_t *step, struct origin *origin)
{
	(void)origin;
	site->followed.history = 1;
	site->followed.epoch = (uint64_t)json_member_integer(step, "epoch", 0);
	parse_u64(json_member_text(step, "master", ""), &site->followed.master);
	(site->followed.master == site->guid ? record_own_epoch : record_epoch)(site->log,
										&site->followed);
}

static void follow(struct site *site, json_t *step, struct origin *origin)
{
	struct decisions *old = site->decisions;
	json_t *asked = check(site, json_with(record_origin(origin), "made",
					      json_incref(json_object_get(step, "made"))));

	if (json_object_get(step, "epoch"))
		epoch(site, step, origin);
	site->decisions = evaluate(site, edit_files(site, step));
	site->generation = (uint64_t)json_member_integer(step, "generation", 0);
	log_set_generation(site->log, site->generation);
	record_policy_followed(site->log, site->decisions->policy->bundle, old->policy->bundle,
			       asked);
	json_decref(asked);
	decisions_unref(old);
}

static void role(struct site *site, json_t *step, struct origin *origin)
{
	const struct decisions *all = site->decisions;
	bool standby = json_member_true(step, "standby");

	*origin = (struct origin){ .cause = CAUSE_FAILOVER };
	site->role = standby ? "standby" : "master";
	record_role(site->log, site->role);
	for (size_t i = 0; !standby && i < all->count; i++)
		record_decision(site->log, all->policy, &all->ports[i], all->ports[i].pkeys, NULL,
				origin);
	for (size_t i = 0; !standby && i < all->count; i++)
		read_back(site, &all->ports[i]);
}

static void event(struct site *site, json_t *step, struct origin *origin)
{
	const char *type = json_member_text(step, "type", "");

	origin->cause = cause_as_logged(type);
	record_event(site->log, type, json_incref(json_object_get(step, "fields")),
		     origin->cause == CAUSE_OTHER ? NULL : origin);
}

static bool is_never_held(uint16_t pkey, void *context)
{
	(void)pkey;
	(void)context;
	return false;
}

static void lease(struct site *site, json_t *step, struct origin *origin)
{
	const struct policy *policy = site->decisions->policy;
	struct lease_request request = { .name = json_member_text(step, "name", ""),
					 .hosts = json_member_text(step, "hosts", NULL),
					 .lease.user = json_member_text(step, "user", NULL) };
	const struct partition *running = policy_find_partition(policy, request.name);

	origin->cause = CAUSE_LEASE;
	change_policy(site,
		      running ? lease_remove(policy, &running, 1) :
				lease_add(policy, &request, site->last_lease_key, is_never_held,
					  NULL, &site->diags),
		      origin);
	if (!running)
		site->last_lease_key =
			policy_find_partition(site->decisions->policy, request.name)->pkey;
}

static void drift(struct site *site, json_t *step, struct origin *origin)
{
	const struct decision *port;
	uint16_t keys[MAX_KEYS];
	struct pkeys found = { keys, 0 };
	uint64_t guid = 0;

	(void)origin;
	parse_u64(json_member_text(step, "guid", ""), &guid);
	port = check(site, (void *)decisions_find(site->decisions, guid));
	for (; found.count < port->pkeys.count && found.count < MAX_KEYS - 1; found.count++)
		keys[found.count] = port->pkeys.keys[found.count];
	keys[found.count++] = (uint16_t)json_member_integer(step, "key", 0);
	record_drift(site->log, site->decisions->policy, port,
		     &(struct reading){ true, found, true, found },
		     "the port has a key that was not decided", site->last_read);
	read_back(site, port);
}

static void outcomes(struct site *site, json_t *step, struct origin *origin)
{
	struct arena *arena = check(site, arena_new());
	const json_t *entry;
	size_t i;

	(void)origin;
	json_array_foreach(json_object_get(step, "ports"), i, entry) {
		const struct decision *port;
		struct pkeys seen;
		uint64_t guid = 0;

		parse_u64(json_member_text(entry, "guid", ""), &guid);
		port = check(site, (void *)decisions_find(site->decisions, guid));
		check(site,
		      pkeys_from_json(json_object_get(entry, "seen"), arena, &seen) ? NULL : site);
		record_outcome(site->log, site->decisions->policy, port,
			       &(struct reading){ true, seen, true, seen },
			       pkeys_equivalent(seen, port->pkeys) ? NULL : "it has other keys");
	}
	arena_free(arena);
}

static void hang(struct site *site, json_t *step, struct origin *origin)
{
	(void)origin;
	site->time += json_member_integer(step, "seconds", 0) * SECOND;
}

static const struct action {
	const char *name;
	void (*run)(struct site *site, json_t *step, struct origin *origin);
} actions[] = {
	{ "start", start },   /* perhaps as a "standby", with a "guid", and to "rotate" early */
	{ "follow", follow }, /* as "apply", of a "generation" that another has "made" at a time */
	{ "epoch", epoch },   /* the "master" has claimed this "epoch" */
	{ "role", role },     /* it becomes a "standby", or else takes over */
	{ "event", event },   /* a record of any "type", with its "fields" */
	{ "stop", stop },     /* "crash": true leaves no record of it */
	{ "apply", apply },   /* "files": each name's new text, or null */
	{ "lease", lease },   /* "name", "hosts" and "user"; it ends one that has the name */
	{ "drift", drift },   /* the port "guid" is found with one more "key", and is repaired */
	{ "outcomes", outcomes }, /* the "ports", each a "guid", are read with the keys "seen" */
	{ "hang", hang },         /* nothing is written for so many "seconds" */
};

static void wait_until(struct site *site, int64_t time)
{
	while (site->log && site->time + TICK < time) {
		site->time += TICK;
		if (site->time - site->last_read >= HOUR && strcmp(site->role, "master") == 0) {
			site->last_read = site->time;
			record_verified(site->log, site->time, site->decisions->count, 0, 0);
		}
		log_tick(site->log);
		if (log_wants_snapshot(site->log))
			snapshot(site);
	}
	site->time = time > site->time ? time : site->time;
}

static void play(struct site *site, json_t *step)
{
	struct control_peer actor = { .pid = 4242, .login_uid = (uid_t)-1 };
	struct origin origin = { CAUSE_APPLY, &actor, json_member_text(step, "reason", NULL) };
	const struct action *action = NULL;
	int64_t time;

	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		if (!strcmp(actions[i].name, json_member_text(step, "do", "")))
			action = &actions[i];
	if (!action || !time_parse(json_member_text(step, "time", ""), &time) ||
	    (action->run == start) == (site->log != NULL)) {
		fputs("scripted_site: a step has no time or no action, or is out of turn\n",
		      stderr);
		exit(2);
	}
	snprintf(actor.sudo.user, sizeof(actor.sudo.user), "%s",
		 json_member_text(step, "sudo_user", ""));
	snprintf(actor.via, sizeof(actor.via), "%s", json_member_text(step, "via", ""));
	wait_until(site, time);
	if (site->log && site->guid)
		log_tick(site->log);
	if (site->log && site->guid && log_wants_snapshot(site->log))
		snapshot(site);
	action->run(site, step, &origin);
	if (site->log)
		log_commit(site->log);
}

int main(int argc, char **argv)
{
	struct site site = { .generation = 1 };
	json_t *step;

	if (argc != 5) {
		fputs("usage: scripted_site STATE TOPOLOGY POLICY SITE < SCRIPT\n", stderr);
		return 2;
	}
	site.state = argv[1];
	site.recorder = (struct recorder){ .writer = "plugin",
					   .site = argv[4],
					   .followed = &site.followed };
	site.fabric = check(&site, topology_read(argv[2], &site.diags));
	site.decisions = evaluate(&site, bundle_read(argv[3], NULL, &site.diags));
	while ((step = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL))) {
		play(&site, step);
		json_decref(step);
	}
	log_close(site.log);
	decisions_unref(site.decisions);
	fabric_unref(site.fabric);
	return !feof(stdin);
}

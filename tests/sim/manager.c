/* SPDX-License-Identifier: BSD-2-Clause */
/* A manager's life, its sweeps and its elections. plugin/plugin.c has the real order of events. */
#include "tests/sim/manager.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "tests/sim/backend.h"
#include "tests/sim/cluster.h"
#include "tests/sim/disk.h"
#include "tests/sim/links.h"
#include "tests/sim/mailbox.h"
#include "tests/sim/run.h"
#include "tests/sim/subnet.h"

#define LIGHT_SWEEP_EVERY (2 * SECOND)
#define TAKE_OVER_AFTER SECOND
#define SWEEP_GIVES_WAY_FOR (2 * SECOND)
#define WORK_PER_TURN 4

struct server *favourite;

static struct call *call_with(uint64_t ticket)
{
	return (struct call *)(uintptr_t)ticket; /* NOLINT(performance-no-int-to-ptr) */
}

static bool is_waiting(struct clients *clients, uint64_t ticket)
{
	struct call *call = call_with(ticket);

	(void)clients;
	if (!call->withdrawn || call->dropped)
		return !call->dropped;
	call->dropped = true;
	if (call->ended)
		call->ended(call);
	return false;
}

static void reply(struct clients *clients, uint64_t ticket, enum request_error error,
		  const struct diags *diags, json_t *result)
{
	struct call *call = call_with(ticket);
	struct buf text = { 0 };

	(void)clients;
	must(!call->answered, "take two replies to one request");
	if (call->dropped) {
		json_decref(result);
		return;
	}
	call->answered = true;
	call->error = error;
	call->result = result;
	(void)snprintf(call->message, sizeof(call->message), "%s",
		       diags->errors ? diags_first_error(diags, &text) : "");
	buf_free(&text);
	if (call->ended)
		call->ended(call);
}

void manager_start(struct server *server)
{
	static struct clients clients = { is_waiting, reply };
	struct process *process = &server->process;
	struct engine *engine = &process->engine;
	struct diags bad_options = { 0 };
	char options[256];

	trace("  m%d starts", server->index);
	memset(process, 0, sizeof(*process));
	process->running = process->sweep_wanted = true;
	process->store.class = &disk_class;
	engine->backend = backend_for(server);
	engine->clock = &server->clock;
	engine->store = &process->store;
	engine->shared_store = server->shares ? cluster_connect(server) : NULL;
	engine->clients = &clients;
	(void)snprintf(options, sizeof(options), "osmtenant.policy=policy osmtenant.state=%s %s",
		       disk_state_dir(server), server->options);
	options_parse(&engine->options, options, &bad_options);
	must(!bad_options.errors, "parse its options");
	if (engine_open(engine, &bad_options) || engine_start(engine)) {
		report("no start", "m%d cannot start from its own state folder", server->index);
		manager_kill(server);
	}
	diags_free(&bad_options);
}

void manager_stop(struct server *server)
{
	struct process *process = &server->process;

	if (!process->running)
		return;
	trace("  m%d %s", server->index, process->crashed ? "is gone" : "stops");
	if (engine_round_is_open(&process->engine))
		tally("in an open round", process->crashed ? "crash" : "stop");
	process->stopping = true;
	engine_close(&process->engine);
	cluster_disconnect(server);
	disk_release(server);
	process->running = false;
}

void manager_kill(struct server *server)
{
	server->process.crashed = true;
	manager_stop(server);
}

/* Returns whether the process is still there. */
static bool after_engine(struct server *server)
{
	TELL(look, server);
	if (server->process.crashed)
		manager_kill(server);
	return server->process.running;
}

void manager_submit(struct server *server, struct call *call, const struct control_peer *principal,
		    json_t *body)
{
	static const struct control_peer root = { .pid = 1,
						  .permissions = CONTROL_ALL_PERMISSIONS };

	must(body && is_awake(server), "send a request");
	engine_submit(&server->process.engine, (uintptr_t)call, principal ? principal : &root,
		      body);
	json_decref(body);
	after_engine(server);
}

static void drop_answer(struct call *call)
{
	json_decref(call->result);
	free(call);
}

json_t *manager_ask(struct server *server, const char *command)
{
	struct call *call = calloc(1, sizeof(*call));
	json_t *result;

	must(call, "allocate");
	manager_submit(server, call, NULL, json_pack("{ss}", "command", command));
	result = call->result;
	if (!call->answered && (!server->shares || !strcmp(command, "status")))
		report("no answer", "m%d keeps `%s` waiting", server->index, command);
	if (call->answered)
		free(call);
	else
		call->ended = drop_answer;
	return result;
}

/* Whether it answers SMInfo, and has our SM_Key. */
static bool is_partner(const struct server *server, const struct server *other)
{
	return is_awake(other) && can_meet(server, other) && other->sm_key == server->sm_key;
}

static struct server *partner_of(const struct server *server)
{
	struct server *partner = foremost_other(server, is_partner);

	if (partner && partner->process.state == SM_STANDBY && favourite != server &&
	    is_partner(server, favourite))
		return favourite;
	return partner;
}

static void enter_state(struct server *server, enum sm_state state)
{
	static const char *const names[] = { "discovering", "standby", "master" };
	struct process *process = &server->process;

	trace("  m%d is %s", server->index, names[state]);
	tally("subnet manager becomes", names[state]);
	process->state = state;
	process->master_heard_at = run.now;
	process->reads_all = process->sweep_wanted = true;
}

static void stand_by(struct server *server, const struct server *master)
{
	if (server->process.state != SM_STANDBY)
		enter_state(server, SM_STANDBY);
	server->process.master_heard_at = run.now;
	server->process.former_master = devices.ports[MANAGER_HCA + master->index].guid;
}

static void end_sweep(struct server *server)
{
	server->process.stage = BETWEEN_SWEEPS;
	server->process.swept_at = run.now;
	engine_sweep_ended(&server->process.engine);
}

static void poll_master(struct server *server)
{
	struct process *process = &server->process;
	const struct server *partner = partner_of(server);

	if (partner && partner->process.state != SM_STANDBY) {
		stand_by(server, partner);
	} else if (run.now - process->master_heard_at >= TAKE_OVER_AFTER) {
		favourite = server;
		enter_state(server, SM_DISCOVERING);
	}
}

static void begin_sweep_if_due(struct server *server)
{
	struct process *process = &server->process;
	struct engine *engine = &process->engine;
	int64_t pause = run.now - process->swept_at;

	if (!process->sweep_wanted &&
	    (pause < LIGHT_SWEEP_EVERY || process->subnet.changes == devices.changes))
		return;
	if (engine_is_master(engine) && engine->changes_dequeued < engine->changes_queued &&
	    pause < SWEEP_GIVES_WAY_FOR)
		return;
	if (engine_round_is_open(engine))
		tally("in an open round", "a sweep begins");
	process->sweep_wanted = process->sweep_requested = false;
	engine_sweep_ended(engine);
	process->stage = DISCOVERING;
	engine_discovery_began(engine);
}

static void end_discovery(struct server *server)
{
	struct process *process = &server->process;
	struct server *partner = partner_of(server);

	if (process->state == SM_DISCOVERING && partner && acts_as_master(partner)) {
		stand_by(server, partner);
		end_sweep(server);
		return;
	}
	trace("  m%d has discovered the fabric", server->index);
	subnet_discover(server, &process->subnet);
	process->yielding = process->state == SM_MASTER && partner &&
			    (acts_as_master(partner) ||
			     (partner == favourite && partner->process.state == SM_STANDBY));
	process->stage = CONFIGURING;
	TELL(discovered, server);
	engine_fabric_found(&process->engine);
	if (process->state == SM_DISCOVERING) {
		enter_state(server, SM_MASTER);
		process->sweep_wanted = process->sweep_requested;
	}
	process->reads_all = process->yielding;
}

/* The favourite of two masters waits for the other to hand over, as OpenSM does. */
static void yield(struct server *server)
{
	struct server *partner = partner_of(server);

	server->process.sweep_wanted = true;
	if (partner)
		partner->process.sweep_wanted = true;
	if (partner && acts_as_master(partner) && favourite != server)
		favourite = partner;
	if (partner && partner == favourite && partner->process.state != SM_DISCOVERING) {
		stand_by(server, partner);
		enter_state(partner, SM_MASTER);
	}
	end_sweep(server);
}

static void settle(struct server *server)
{
	struct process *process = &server->process;
	bool clean;

	engine_routed(&process->engine);
	TELL(look, server);
	clean = subnet_bring_up(server);
	process->sweep_wanted |= !clean;
	process->stage = BETWEEN_SWEEPS;
	process->swept_at = run.now;
	engine_fabric_settled(&process->engine, clean);
}

static void sweep_turn(struct server *server)
{
	struct process *process = &server->process;

	if (process->state == SM_STANDBY)
		poll_master(server);
	else if (process->stage == BETWEEN_SWEEPS)
		begin_sweep_if_due(server);
	else if (engine_round_is_open(&process->engine) || server->discovery_hangs)
		return;
	else if (process->stage == DISCOVERING)
		end_discovery(server);
	else if (process->yielding)
		yield(server);
	else
		settle(server);
}

static void take_turn(struct server *server)
{
	struct engine *engine = &server->process.engine;
	bool more = true;

	disk_turn(server);
	if (server->process.programming.pending) {
		enum program_result result = links_go_on(server);

		if (result != PROGRAM_PENDING)
			engine_programmed(engine, result);
	}
	if (!after_engine(server))
		return;
	sweep_turn(server);
	if (server->shares)
		mailbox_turn(server);
	for (int i = 0; after_engine(server) && more && i < WORK_PER_TURN; i++)
		more = engine_work(engine);
}

static bool is_writing_beside(const struct server *server, const struct server *other)
{
	return can_meet(server, other) && is_awake(other) &&
	       engine_round_is_open(&other->process.engine);
}

/* No manager can keep another's write from landing between its own read and write. */
static bool must_give_way(const struct server *server)
{
	return foremost_other(server, is_writing_beside) && server->process.state != SM_STANDBY &&
	       !engine_round_is_open(&server->process.engine);
}

void managers_turn(int64_t elapsed)
{
	run.now += elapsed;
	cluster_turn();
	for (int i = 0; i < MANAGERS; i++)
		if (is_awake(&servers[i]) && !must_give_way(&servers[i]))
			take_turn(&servers[i]);
}

bool manager_is_idle(const struct server *server)
{
	const struct process *process = &server->process;
	const struct engine *engine = &process->engine;

	if (engine_round_is_open(engine) || engine->changes_dequeued < engine->changes_queued)
		return false;
	return process->state == SM_STANDBY ||
	       (process->stage == BETWEEN_SWEEPS && !process->sweep_wanted);
}

const json_t *status_alarm(const json_t *status, const char *kind)
{
	const json_t *alarm;
	size_t at;

	json_array_foreach(json_object_get(status, "alarms"), at, alarm)
		if (!strcmp(json_member_text(alarm, "kind", ""), kind))
			return alarm;
	return NULL;
}

bool manager_shows(struct server *server, const char *kind)
{
	json_t *status = manager_ask(server, "status");
	bool stands = status_alarm(status, kind);

	json_decref(status);
	return stands;
}

int status_ports(const json_t *status, const char *member)
{
	return (int)json_member_integer(json_object_get(status, "ports"), member, 0);
}

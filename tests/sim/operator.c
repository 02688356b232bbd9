/* SPDX-License-Identifier: BSD-2-Clause */
/* The changes that are under way. A manager carries them out one at a time, and in order. */
#include "tests/sim/operator.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "tests/sim/disk.h"
#include "tests/sim/ledger.h"
#include "tests/sim/manager.h"
#include "tests/sim/review.h"
#include "tests/sim/run.h"

#define MAX_ORDERS 6
#define PATIENCE (20 * SECOND)

struct order {
	struct call call; /* first, so that it leads to the order */
	struct server *server;
	struct change_request request;
	bool in_effect;
	struct claim before;
};

static const char *const commands[] = {
	[APPLY] = "apply",         [ROLLBACK] = "rollback", [LEASE_ADD] = "lease_add",
	[LEASE_END] = "lease_end", [ISOLATE] = "isolate",   [RELEASE] = "release",
	[WAIVE] = "waive"
};

static struct orders ARRAY_OF(struct order *) orders[MANAGERS];

int operator_waits_for(const struct server *server)
{
	return (int)orders[server->index].count;
}

static void take_effect(struct order *order)
{
	struct sim_lease *lease = order->request.lease;

	if (order->in_effect)
		return;
	order->in_effect = true;
	order->before = notes_of(order->server)->claim;
	notes_follow(order->server, order->request);
	if (lease && order->request.verb == LEASE_ADD)
		trace("  job%d has the key %#x", lease->number, lease->tenant.pkey);
}

/* A change that has left the queue is in effect unless it is refused, which takes no round. */
static void look(struct server *server)
{
	const struct engine *engine = &server->process.engine;
	const struct orders *waiting = &orders[server->index];

	if (waiting->count > engine->changes_queued - engine->changes_dequeued &&
	    !waiting->items[0]->call.withdrawn &&
	    (engine_round_is_open(engine) ||
	     engine->state.generation != notes_of(server)->claim.generation))
		take_effect(waiting->items[0]);
	notes_follow(server, (struct change_request){ 0 });
}

static void take_reply(struct order *order)
{
	const struct call *call = &order->call;
	const char *command = commands[order->request.verb];
	const char *code = call->error ? request_error_code(call->error) : "ok";
	struct server *server = order->server;

	if (call->result || call->error == ERROR_ONLY_STORED)
		take_effect(order);
	if (server->process.crashed)
		return;
	trace("  m%d answers %s: %s %s", server->index, command, code, call->message);
	tally(command, code);
	if (!call->error)
		review_success(server, &order->before,
			       order->request.verb == APPLY &&
				       order->before.policy == notes_of(server)->claim.policy);
}

static void end_order(struct call *call)
{
	struct order *order = (struct order *)call;

	if (call->answered)
		take_reply(order);
	else
		tally(commands[order->request.verb], "withdrawn");
	array_keep_if(other, &orders[order->server->index], *other != order);
	json_decref(call->result);
	free(order);
}

/* Takes `body`. */
static void send_order(struct server *server, struct change_request request, json_t *body)
{
	struct order *order;

	if (!is_awake(server) || operator_waits_for(server) == MAX_ORDERS) {
		json_decref(body);
		return;
	}
	order = malloc(sizeof(*order));
	must(order && array_add(&orders[server->index], order), "allocate");
	*order = (struct order){ .call.ended = end_order, .server = server, .request = request };
	trace("  the operator sends %s to m%d", commands[request.verb], server->index);
	if (engine_round_is_open(&server->process.engine))
		tally("in an open round", "a change is queued");
	body = json_with(body, "command", json_string(commands[request.verb]));
	manager_submit(server, &order->call, NULL,
		       json_with(body, "timeout", json_integer(PATIENCE)));
}

void operator_ask(struct server *server, struct change_request request)
{
	struct sim_lease *lease = request.lease;
	char name[32];

	if (request.hosts) {
		send_order(server, request,
			   json_pack("{ss sb}", "hosts", hosts_text(request.hosts, ""), "repair",
				     chance(30)));
		return;
	}
	if (!lease) {
		send_order(server, request,
			   json_pack("{sI}", "confirm", (json_int_t)request.trial));
		return;
	}
	(void)snprintf(name, sizeof(name), "job%d", lease->number);
	trace("  %s is on %s", name, hosts_text(lease->tenant.hosts, ""));
	send_order(server, request,
		   json_pack("{ss ss sI}", "name", name, "hosts",
			     hosts_text(lease->tenant.hosts, ""), "duration",
			     (json_int_t)lease->duration));
}

void operator_apply_with_plan(struct server *server)
{
	json_t *plan = is_awake(server) ? manager_ask(server, "plan") : NULL;

	send_order(server, (struct change_request){ .verb = APPLY },
		   json_pack("{ss}", "plan", json_member_text(plan, "id", "")));
	json_decref(plan);
}

void operator_waive(struct server *server, int number)
{
	send_order(server, (struct change_request){ .verb = WAIVE },
		   json_pack("{s[s] ss}", "names", hosts_text(1U << number, ""), "reason",
			     "it is powered off"));
}

void operator_confirm(struct server *server)
{
	if (!is_awake(server))
		return;
	if (engine_round_is_open(&server->process.engine))
		tally("in an open round", "confirm");
	notes_confirm(server);
	json_decref(manager_ask(server, "confirm"));
}

void operator_withdraw(const struct server *server)
{
	const struct orders *waiting = &orders[server->index];

	if (waiting->count && !waiting->items[waiting->count - 1]->in_effect)
		waiting->items[waiting->count - 1]->call.withdrawn = true;
}

void operator_start(struct server *server)
{
	/* It would wait for its disk. */
	server->disk_hangs = false;
	notes_starting(server);
	manager_start(server);
	if (server->process.running)
		notes_started(server);
}

static void discovered(struct server *server)
{
	notes_discovered(server);
	review_note_discovery(server);
}

static void gained(struct server *server, int hca, keys_t keys)
{
	const struct claim *claim = &notes_of(server)->claim;

	if (claim_isolates(claim, hca) && keys & ~ONLY_DEFAULT)
		report("grant nobody asked for", "m%d has given %s to %s, which it has isolated",
		       server->index, keys_text(keys), hca_text(hca));
	judge_gain(server, claim->policy, hca, keys);
}

void operator_reset(void)
{
	watcher = (struct watcher){
		.look = look,
		.discovered = discovered,
		.walked = review_note_walk,
		.hangup_taken = notes_hangup_taken,
		.written = ledger_judge_write,
		.gained = gained,
		.save_began = notes_save_began,
		.state_saved = notes_state_saved,
		.log_synced = ledger_read,
	};
	for (int i = 0; i < MANAGERS; i++) {
		array_free(&orders[i]);
		ledger_reset(&servers[i]);
	}
	judge_reset();
	notes_reset();
	review_reset();
	leases_free();
	models_free();
}

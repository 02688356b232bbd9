/* SPDX-License-Identifier: BSD-2-Clause */
/* The changes that are under way. A manager carries them out one at a time, and in order. */
#include "tests/sim/operator.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/generation/generation.h"
#include "lib/base/text.h"
#include "tests/sim/debts.h"
#include "tests/sim/disk.h"
#include "tests/sim/history.h"
#include "tests/sim/ledger.h"
#include "tests/sim/manager.h"
#include "tests/sim/review.h"
#include "tests/sim/run.h"

#define MAX_ORDERS 6
#define PATIENCE (20 * SECOND)

/* Above any real one. It tells which order a manager is carrying out, wherever that was sent. */
#define FIRST_PID (1 << 24)

struct order {
	struct call call; /* first, so that it leads to the order */
	struct server *server;
	struct change_request request;
	bool closed; /* it can no longer take effect */
	bool succeeded;

	/* Once it has taken effect. */
	struct server *executor;
	uint64_t generation;
	int deed;
	unsigned int concerned; /* the HCAs that exit 0 speaks for, as a bit for each */
};

static const char *const commands[] = {
	[APPLY] = "apply",         [ROLLBACK] = "rollback", [LEASE_ADD] = "lease_add",
	[LEASE_END] = "lease_end", [ISOLATE] = "isolate",   [RELEASE] = "release",
	[WAIVE] = "waive",         [CONFIRM] = "confirm"
};

struct orders ARRAY_OF(struct order *);

static struct orders all_orders;
static struct orders orders[MANAGERS];    /* that were sent to each, and have no reply yet */
static struct orders in_effect[MANAGERS]; /* that each has carried out, and not answered yet */

int operator_waits_for(const struct server *server)
{
	return (int)orders[server->index].count;
}

static struct order *order_of(int64_t pid)
{
	return pid >= FIRST_PID ? all_orders.items[pid - FIRST_PID] : NULL;
}

/* A later change takes the ports that it concerns over from the earlier ones. Returns those. */
static unsigned int follow(struct server *server, struct change_request request)
{
	const struct claim before = notes_of(server)->claim, *after = &notes_of(server)->claim;
	unsigned int changed = 0;

	notes_follow(server, request);
	for (int hca = 0; after->generation != before.generation && hca < JUDGED_HCAS; hca++)
		changed |= (claim_keys(&before, hca) != claim_keys(after, hca)) << hca;
	array_for_each(order, &in_effect[server->index])
		(*order)->concerned &= ~changed;
	return changed;
}

/* `order` may be NULL. */
static void take_effect(struct server *server, struct order *order)
{
	const struct notes *notes = notes_of(server);
	const struct model *before = notes->claim.policy;
	struct sim_lease *lease = order ? order->request.lease : NULL;

	if (!order || order->executor)
		return;
	order->executor = server;
	if (lease && order->request.verb == LEASE_ADD)
		lease->server = server;
	if (order->request.verb == CONFIRM)
		notes_confirm(server);
	else
		order->concerned = follow(server, order->request);
	if (order->request.verb == APPLY && before == notes->claim.policy)
		order->concerned = ~0U;
	order->generation = notes->claim.generation;
	order->deed = notes->deed;
	must(array_add(&in_effect[server->index], order), "allocate");
	if (server->shares)
		debts_follow(server, order->request);
	if (lease && order->request.verb == LEASE_ADD)
		trace("  job%d has the key %#x", lease->number, lease->tenant.pkey);
}

static struct order *open_confirm(void)
{
	array_for_each(order, &all_orders)
		if ((*order)->request.verb == CONFIRM && !(*order)->closed && !(*order)->executor)
			return *order;
	return NULL;
}

/* The order that has just changed what is in force, if any has. */
static struct order *order_at_work(const struct server *server)
{
	const struct engine *engine = &server->process.engine;
	const struct orders *waiting = &orders[server->index];
	bool changed = engine->state.generation != notes_of(server)->claim.generation;

	if (server->shares && changed)
		return order_of(json_member_integer(
			json_object_get(generation_origin(engine), "actor"), "pid", 0));
	if (server->shares)
		return notes_of(server)->trial_ends && !engine->state.confirm_by &&
				       !engine->state.timer_dropped ?
			       open_confirm() :
			       NULL;
	/* A change that has left the queue is in effect unless it is refused. */
	if (changed && waiting->count > engine->changes_queued - engine->changes_dequeued &&
	    !waiting->items[0]->call.withdrawn)
		return waiting->items[0];
	return NULL;
}

static void look(struct server *server)
{
	if (!notes_are_current(server))
		return;
	notes_follow_head(server);
	take_effect(server, order_at_work(server));
	follow(server, (struct change_request){ 0 });
}

static void round_began(struct server *server, const struct control_peer *actor)
{
	history_round_began(server);
	notes_follow_head(server);
	take_effect(server, actor ? order_of(actor->pid) : NULL);
}

/* For the reply of the manager that was to carry it out. */
static void judge_reply(struct server *server, struct order *order, const struct call *call)
{
	if (!server->shares && (call->result || call->error == ERROR_ONLY_STORED))
		take_effect(server, order);
	array_keep_if(other, &in_effect[server->index], *other != order);
	order->closed |= call->error != ERROR_NO_ANSWER;
	if (server->process.crashed || !call->answered || call->error || order->succeeded)
		return;
	order->succeeded = true;
	if (order->executor != server) {
		if (order->request.verb != CONFIRM)
			report("wrong result", "m%d has said exit 0 of what it has not carried out",
			       server->index);
		return;
	}
	review_success(server, order->generation, order->concerned);
	if (server->shares)
		history_judge_success(server, order->deed);
}

static void passed_on(struct server *server, const struct control_peer *principal)
{
	struct order *order = order_of(principal->pid);

	if (order && !principal->via[0])
		order->request.sent = model_with_files(server->files);
}

static void served(struct server *server, const struct control_peer *principal,
		   const struct call *call)
{
	if (order_of(principal->pid))
		judge_reply(server, order_of(principal->pid), call);
}

static void end_order(struct call *call)
{
	struct order *order = (struct order *)call;
	const char *command = commands[order->request.verb];
	const char *code = call->error ? request_error_code(call->error) : "ok";
	struct server *server = order->server;

	if (call->answered)
		judge_reply(server, order, call);
	if (!server->process.crashed) {
		code = call->answered ? code : "withdrawn";
		trace("  m%d answers %s: %s %s", server->index, command, code, call->message);
		tally(command, code);
	}
	array_keep_if(other, &orders[server->index], *other != order);
	json_decref(call->result);
}

/* With a shared store, any manager takes any command. The operator takes the files along. */
static struct server *draw_server(struct server *usual, enum verb verb)
{
	struct server *server = usual->shares && chance(30) ? &servers[draw(MANAGERS)] : usual;

	if (!is_awake(server))
		return usual;
	if (verb == APPLY)
		disk_put_files(server, usual->files);
	return server;
}

/* Takes `body`. */
static void send_order(struct server *server, struct change_request request, json_t *body)
{
	const struct control_peer root = { .pid = FIRST_PID + (pid_t)all_orders.count,
					   .permissions = CONTROL_ALL_PERMISSIONS };
	struct order *order;

	if (!is_awake(server) || operator_waits_for(server) == MAX_ORDERS) {
		json_decref(body);
		return;
	}
	order = malloc(sizeof(*order));
	must(order && array_add(&orders[server->index], order) && array_add(&all_orders, order),
	     "allocate");
	*order = (struct order){ .call.ended = end_order, .server = server, .request = request };
	trace("  the operator sends %s %s to m%d", commands[request.verb],
	      hosts_text(request.hosts, ""), server->index);
	if (engine_round_is_open(&server->process.engine))
		tally("in an open round", "a change is queued");
	body = json_with(body, "command", json_string(commands[request.verb]));
	manager_submit(server, &order->call, &root,
		       json_with(body, "timeout", json_integer(PATIENCE)));
}

void operator_ask(struct server *server, struct change_request request)
{
	struct sim_lease *lease = request.lease;
	char name[32];

	server = draw_server(server, request.verb);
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
	if (server->shares) {
		operator_ask(server, (struct change_request){ .verb = CONFIRM });
		return;
	}
	notes_confirm(server);
	json_decref(manager_ask(server, "confirm"));
}

void operator_withdraw(const struct server *server)
{
	const struct orders *waiting = &orders[server->index];

	if (waiting->count && !waiting->items[waiting->count - 1]->executor)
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
	/* Exit 0 speaks for the ports that its round could see, however long the reply waits. */
	for (int hca = 0; hca < JUDGED_HCAS; hca++) {
		const struct sighting *seen = &server->process.subnet.ports[hca];

		array_for_each(order, &in_effect[server->index])
			if (seen->present && (seen->arrived || !seen->active))
				(*order)->concerned &= ~(1U << hca);
	}
	notes_discovered(server);
	review_note_discovery(server);
}

static void gained(struct server *server, int hca, keys_t keys)
{
	const struct claim *claim = &notes_of(server)->claim;

	if (claim_isolates(claim, hca) && keys & ~ONLY_DEFAULT)
		report("grant nobody asked for", "m%d has given %s to %s, which it has isolated",
		       server->index, keys_text(keys), hca_text(hca));
	if (server->shares && hca < JUDGED_HCAS)
		history_judge_gain(server, hca, keys & ~judge_found(hca));
	if (server->shares && hca < JUDGED_HCAS && !history_has_gone_back())
		judge_across_cut(hca, keys & ~judge_found(hca));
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
		.round_began = round_began,
		.usurped = history_usurped,
		.offered = history_offered,
		.heard = history_heard,
		.landed = history_landed,
		.passed_on = passed_on,
		.served = served,
	};
	for (int i = 0; i < MANAGERS; i++) {
		array_free(&orders[i]);
		array_free(&in_effect[i]);
		ledger_reset(&servers[i]);
	}
	array_for_each(order, &all_orders)
		free(*order);
	array_free(&all_orders);
	history_reset();
	debts_reset();
	judge_reset();
	notes_reset();
	review_reset();
	leases_free();
	models_free();
}

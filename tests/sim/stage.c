/* SPDX-License-Identifier: BSD-2-Clause */
/* Steps and waits. */
#include "tests/sim/stage.h"

#include "tests/sim/manager.h"
#include "tests/sim/review.h"
#include "tests/sim/run.h"

/* Longer than any back-off, and than a change waits in the queue. */
#define PATIENCE (3 * MINUTE)

struct stage stage;

bool stage_is_over(void)
{
	return run.finding[0] || stage.steps > stage.limit;
}

/* The operator follows a takeover, and restarts a manager that has left none running. */
static void find_master(void)
{
	struct server *other = other_server(stage.master);

	if (!acts_as_master(stage.master) &&
	    (acts_as_master(other) || (!is_awake(stage.master) && is_awake(other))))
		stage.master = other;
	if (!stage.master->process.running && !other->process.running && !run.finding[0])
		operator_start(stage.master);
}

void turn(void)
{
	static const int64_t whiles[] = { 1, 1, 5, 20, 50, 100, 100, 250, 600 };

	managers_turn(draw_from(whiles) * MILLISECOND);
	review_step();
	find_master();
}

static void tally_states(const struct engine *engine)
{
	static const char *const steps[] = { NULL, "a round is revoking", "a round is saving",
					     "a round is granting", "a round is recording" };
	const struct stored_state *state = &engine->state;
	bool stuck = false, waiting = false;

	for (size_t i = 0; i < engine->ports.count; i++) {
		stuck |= engine->ports.items[i]->stuck;
		waiting |= engine->ports.items[i]->waits_for != 0;
	}
	const struct {
		bool holds;
		const char *name;
	} states[] = {
		{ engine_round_is_open(engine), steps[engine->step] },
		{ engine->phase != PHASE_IDLE, "a sweep is running" },
		{ stuck, "a port is stuck" },
		{ waiting, "a grant waits for another port" },
		{ port_notes_count(&state->notes, HOLD_HELD), "a port is held" },
		{ port_notes_count(&state->notes, HOLD_IN_DOUBT), "a port is in doubt" },
		{ port_notes_count(&state->notes, HOLD_ROLLED_BACK), "a timer holds a port" },
		{ state->notes.lingering.count, "keys linger out of reach" },
		{ state->doubt == LAPSE_BEHIND, "after a lapse: behind" },
		{ state->doubt == LAPSE_OTHER_MASTER, "after a lapse: another master" },
		{ state->doubt == LAPSE_RESTORED, "after a lapse: restored" },
		{ state->confirm_by, "a change is on trial" },
		{ notes_of(stage.master)->claim.lease_count, "a lease is running" },
		{ acts_as_master(other_server(stage.master)), "two masters" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		if (states[i].holds)
			tally("state", states[i].name);
}

void take_step(const char *name, void (*action)(void))
{
	if (run.finding[0])
		return;
	stage.steps++;
	if (stage_is_over())
		return;
	trace("step %ld: %s", stage.steps, name);
	tally("step", name);
	action();
	review_step();
	find_master();
	for (int turns = draw(4); turns && !run.finding[0]; turns--)
		turn();
	if (is_awake(stage.master))
		tally_states(&stage.master->process.engine);
}

void await(bool (*condition)(void), const char *what)
{
	int64_t until = run.now + PATIENCE;

	while (!stage_is_over() && !condition()) {
		if (run.now > until)
			report("no convergence", "%s", what);
		turn();
	}
}

static bool has_master(void)
{
	return acts_as_master(stage.master) && engine_is_master(&stage.master->process.engine) &&
	       stage.master->process.stage == BETWEEN_SWEEPS;
}

void await_master(void)
{
	await(has_master, "no manager becomes master");
}

static bool are_idle(void)
{
	for (int i = 0; i < MANAGERS; i++)
		if (is_awake(&servers[i]) && !manager_is_idle(&servers[i]))
			return false;
	return has_master();
}

void await_idle(void)
{
	await(are_idle, "the managers do not come to rest");
}

void await_sweep(void)
{
	for (int i = 0; i < MANAGERS; i++)
		servers[i].process.sweep_wanted = true;
	await_idle();
}

static bool has_replies(void)
{
	for (int i = 0; i < MANAGERS; i++)
		if (is_awake(&servers[i]) && operator_waits_for(&servers[i]))
			return false;
	return true;
}

void await_replies(void)
{
	await(has_replies, "a change gets no reply");
}

static uint64_t passes_wanted;

static bool has_read_back(void)
{
	const struct engine *engine = &stage.master->process.engine;

	return engine->statistics.readbacks >= passes_wanted && are_idle();
}

void await_read_back(void)
{
	passes_wanted = stage.master->process.engine.statistics.readbacks + 1;
	await(has_read_back, "the tables are not read back");
}

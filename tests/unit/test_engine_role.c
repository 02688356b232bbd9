/* SPDX-License-Identifier: BSD-2-Clause */
/* Each arrow in engine/core/role.h, and what the engine does while a round is open. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/unit/engine_fixture.h"

static void turn_until_role_leaves(struct server *server, enum role role)
{
	for (int64_t until = run.now + MINUTE; server->process.engine.role == role;) {
		assert_true(run.now < until);
		pass(1);
	}
}

static void assert_moves(struct server *server, enum role from, enum role to, const char *name)
{
	assert_int_equal(server->process.engine.role, from);
	turn_until_role_leaves(server, from);
	assert_int_equal(server->process.engine.role, to);
	assert_status_says(server, "role", name);
}

/* As when the subnet manager's own port goes down. */
static void lose_own_link(void)
{
	FIRST->process.state = SM_DISCOVERING;
	assert_moves(FIRST, ROLE_MASTER, ROLE_REDISCOVERING, "discovering");
}

/* The second server takes over while the first is paused, and both are master when it goes on. */
static void pause_for_a_takeover(void)
{
	start(SECOND_SERVER);
	FIRST->process.paused = true;
	pass(5 * SECOND);
	FIRST->process.paused = false;
}

static void a_manager_that_starts_alone_becomes_master(void **state)
{
	(void)state;
	manager_start(FIRST);
	assert_true(has_alarm(FIRST, "not_watching"));
	assert_moves(FIRST, ROLE_STARTING, ROLE_MASTER, "master");
	assert_int_equal(ENGINE->state.doubt, LAPSE_NONE);
	assert_false(has_alarm(FIRST, "not_watching"));
}

static void a_manager_that_starts_beside_a_master_stands_by(void **state)
{
	(void)state;
	manager_start(SECOND_SERVER);
	assert_moves(SECOND_SERVER, ROLE_STARTING, ROLE_STANDBY, "standby");
	assert_int_equal(SECOND_SERVER->process.engine.state.lapse, LAPSE_OTHER_MASTER);
}

static void a_manager_that_is_outranked_in_its_first_sweep_yields(void **state)
{
	(void)state;
	manager_start(SECOND_SERVER);
	SECOND_SERVER->process.state = SM_MASTER;
	assert_moves(SECOND_SERVER, ROLE_STARTING, ROLE_YIELDING, "standby");
	assert_moves(SECOND_SERVER, ROLE_YIELDING, ROLE_STANDBY, "standby");
}

static void a_standby_takes_over_in_doubt(void **state)
{
	(void)state;
	start(SECOND_SERVER);
	manager_kill(FIRST);
	assert_moves(SECOND_SERVER, ROLE_STANDBY, ROLE_MASTER, "master");
	assert_int_equal(SECOND_SERVER->process.engine.state.doubt, LAPSE_OTHER_MASTER);
}

static void a_master_that_is_outranked_yields_and_stands_by(void **state)
{
	(void)state;
	start(SECOND_SERVER);
	favourite = SECOND_SERVER;
	FIRST->process.sweep_wanted = true;
	assert_moves(FIRST, ROLE_MASTER, ROLE_YIELDING, "standby");
	assert_int_equal(ENGINE->state.lapse, LAPSE_OTHER_MASTER);
	assert_moves(FIRST, ROLE_YIELDING, ROLE_STANDBY, "standby");
}

static void a_master_whose_successor_dies_goes_on(void **state)
{
	(void)state;
	start(SECOND_SERVER);
	favourite = SECOND_SERVER;
	FIRST->process.sweep_wanted = true;
	assert_moves(FIRST, ROLE_MASTER, ROLE_YIELDING, "standby");
	manager_kill(SECOND_SERVER);
	assert_moves(FIRST, ROLE_YIELDING, ROLE_MASTER, "master");
	assert_int_equal(ENGINE->state.doubt, LAPSE_OTHER_MASTER);
}

static void a_master_that_is_told_to_stand_by_does(void **state)
{
	(void)state;
	start(SECOND_SERVER);
	SECOND_SERVER->process.state = SM_MASTER;
	FIRST->process.state = SM_STANDBY;
	assert_moves(FIRST, ROLE_MASTER, ROLE_STANDBY, "standby");
	assert_int_equal(ENGINE->state.lapse, LAPSE_OTHER_MASTER);
}

static void a_master_that_loses_its_link_has_to_sweep_again(void **state)
{
	(void)state;
	lose_own_link();
	assert_true(has_alarm(FIRST, "not_watching"));
	FIRST->process.sweep_wanted = true;
	assert_moves(FIRST, ROLE_REDISCOVERING, ROLE_MASTER, "master");
	assert_int_equal(ENGINE->state.doubt, LAPSE_NONE);
}

static void a_master_that_comes_back_to_another_stands_by(void **state)
{
	(void)state;
	lose_own_link();
	start(SECOND_SERVER);
	FIRST->process.sweep_wanted = true;
	assert_moves(FIRST, ROLE_REDISCOVERING, ROLE_STANDBY, "standby");
}

static void a_master_that_finds_a_lapse_sweeps_and_yields(void **state)
{
	(void)state;
	pause_for_a_takeover();
	assert_true(has_alarm(FIRST, "not_watching"));
	assert_moves(FIRST, ROLE_MASTER, ROLE_REDISCOVERING, "discovering");
	assert_moves(FIRST, ROLE_REDISCOVERING, ROLE_YIELDING, "standby");
}

/* Starts a master with the resumable back end, and sends it an apply that grants a key. */
static void begin_slow_change(struct call *call, bool *obstacle)
{
	FIRST->resumable = true;
	start(FIRST);
	*obstacle = true;
	put_policy(FIRST, grown_policy());
	manager_submit(FIRST, call, NULL, json_pack("{ss}", "command", "apply"));
	pass(SECOND);
}

static void assert_status_is_answered_in(enum round_step step, bool *obstacle)
{
	struct call call = { 0 };
	int64_t asked_at;
	json_t *status;

	begin_slow_change(&call, obstacle);
	assert_int_equal(ENGINE->step, step);
	asked_at = run.now;
	status = manager_ask(FIRST, "status");
	assert_int_equal(run.now, asked_at);
	assert_int_equal(json_member_integer(status, "generation", 0), 2);
	assert_int_equal(status_ports(status, "unconfirmed"), 2);
	json_decref(status);
	assert_false(call.answered);
	assert_holds(FREE_HCA, ONLY_DEFAULT);

	*obstacle = false;
	pass(SECOND);
	assert_true(call.answered);
	assert_int_equal(call.error, REQUEST_OK);
	assert_holds(FREE_HCA, IN_FIRST_TENANT);
	json_decref(call.result);
}

static void status_does_not_wait_for_the_back_end(void **state)
{
	(void)state;
	assert_status_is_answered_in(ROUND_REVOKING, &FIRST->program_hangs);
}

static void status_does_not_wait_for_the_store(void **state)
{
	(void)state;
	assert_status_is_answered_in(ROUND_SAVING, &FIRST->disk_hangs);
}

static void a_takeover_in_an_open_round_shows_in_status_and_stops_its_grants(void **state)
{
	struct call call = { 0 };

	(void)state;
	begin_slow_change(&call, &FIRST->disk_hangs);
	pause_for_a_takeover();
	assert_true(has_alarm(FIRST, "not_watching"));
	FIRST->disk_hangs = false;
	pass(SECOND);
	assert_int_equal(call.error, ERROR_UNCONFIRMED);
	assert_holds(FREE_HCA, ONLY_DEFAULT);
	json_decref(call.result);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		site_test(a_manager_that_starts_alone_becomes_master),
		master_test(a_manager_that_starts_beside_a_master_stands_by),
		master_test(a_manager_that_is_outranked_in_its_first_sweep_yields),
		master_test(a_standby_takes_over_in_doubt),
		master_test(a_master_that_is_outranked_yields_and_stands_by),
		master_test(a_master_whose_successor_dies_goes_on),
		master_test(a_master_that_is_told_to_stand_by_does),
		master_test(a_master_that_loses_its_link_has_to_sweep_again),
		master_test(a_master_that_comes_back_to_another_stands_by),
		master_test(a_master_that_finds_a_lapse_sweeps_and_yields),
		site_test(status_does_not_wait_for_the_back_end),
		site_test(status_does_not_wait_for_the_store),
		site_test(a_takeover_in_an_open_round_shows_in_status_and_stops_its_grants),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

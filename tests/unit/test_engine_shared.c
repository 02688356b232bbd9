/* SPDX-License-Identifier: BSD-2-Clause */
/* A shared store: slow writes, clocks that jump, and what a restart or a takeover forgets. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/unit/engine_fixture.h"

#define APPLY "{\"command\": \"apply\"}"
#define LEASE "{\"command\": \"lease_add\", \"name\": \"job\", \"hosts\": \"h7\"}"
#define ISOLATE "{\"command\": \"isolate\", \"hosts\": \"h0\"}"

static void await_master(struct server *server)
{
	for (int64_t until = run.now + MINUTE; run.now < until; pass(1))
		if (engine_is_master(&server->process.engine) && manager_is_idle(server))
			return;
	fail_msg("it has not taken over");
}

static void submit(struct server *server, struct call *call, const char *body)
{
	manager_submit(server, call, NULL, json_loads(body, 0, NULL));
}

static void a_slow_claim_holds_up_no_isolation(void **state)
{
	static struct call lease, isolation;

	(void)state;
	cluster.lag = HOUR;
	manager_kill(FIRST);
	await_master(SECOND_SERVER);
	submit(SECOND_SERVER, &lease, LEASE);
	submit(SECOND_SERVER, &isolation, ISOLATE);
	pass(SECOND / 2);
	assert_int_equal(cluster.head.mark.epoch, 1);
	assert_holds(0, ONLY_DEFAULT);
	assert_int_equal(lease.error, ERROR_NO_STORE);
	manager_stop(SECOND_SERVER);
	json_decref(isolation.result);
}

static void one_slow_write_does_not_hold_up_each_revocation_anew(void **state)
{
	static struct call calls[4];
	int64_t began = run.now;
	char body[64];

	(void)state;
	cluster.lag = HOUR;
	for (int host = 0; host < 4; host++) {
		(void)snprintf(body, sizeof(body), "{\"command\": \"isolate\", \"hosts\": \"h%d\"}",
			       host);
		submit(FIRST, &calls[host], body);
	}
	assert_int_not_equal(devices.ports[2 * 3].end.keys, ONLY_DEFAULT);
	pass(400 * MILLISECOND);
	assert_in_range(run.now - began, 0, SECOND / 2);
	assert_holds(2 * 3, ONLY_DEFAULT);
	manager_stop(FIRST);
	for (int host = 0; host < 4; host++)
		json_decref(calls[host].result);
}

static void a_standbys_clock_set_back_does_not_stretch_the_time_to_confirm(void **state)
{
	(void)state;
	put_policy(FIRST, grown_policy());
	succeed("{\"command\": \"apply\", \"confirm\": 60000000}");
	pass(SECOND);
	SECOND_SERVER->wall_offset = -DAY;
	succeed(LEASE);
	pass(SECOND);
	manager_kill(FIRST);
	pass(50 * SECOND);
	assert_holds(FREE_HCA, IN_FIRST_TENANT);
	pass(10 * SECOND);
	assert_holds(FREE_HCA, ONLY_DEFAULT);
}

static void a_failed_write_is_forgotten_once_another_master_has_written(void **state)
{
	(void)state;
	cluster.full = true;
	assert_int_equal(ask(ISOLATE).error, ERROR_NO_STORE);
	favourite = SECOND_SERVER;
	FIRST->process.sweep_wanted = SECOND_SERVER->process.sweep_wanted = true;
	await_master(SECOND_SERVER);
	cluster.full = false;
	pass(10 * SECOND);
	favourite = FIRST;
	manager_kill(SECOND_SERVER);
	cluster.lag = HOUR;
	await_master(FIRST);
	pass(SECOND);
	assert_false(has_alarm(FIRST, "store_unavailable"));
}

static void a_restart_does_not_forget_that_a_write_may_have_landed(void **state)
{
	(void)state;
	FIRST->shares = true;
	put_policy(FIRST, grown_policy());
	start(FIRST);
	put_policy(FIRST, model_first());
	FIRST->cut_from_store = true;
	assert_int_equal(ask(APPLY).error, ERROR_NO_STORE);
	manager_stop(FIRST);
	start(FIRST);
	pass(5 * SECOND);
	assert_int_equal(ask("{\"command\": \"rollback\"}").error, ERROR_NO_STORE);
	assert_holds(FREE_HCA, ONLY_DEFAULT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		team_test(a_slow_claim_holds_up_no_isolation),
		team_test(one_slow_write_does_not_hold_up_each_revocation_anew),
		team_test(a_standbys_clock_set_back_does_not_stretch_the_time_to_confirm),
		team_test(a_failed_write_is_forgotten_once_another_master_has_written),
		site_test(a_restart_does_not_forget_that_a_write_may_have_landed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

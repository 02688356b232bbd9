/* SPDX-License-Identifier: BSD-2-Clause */
/* The engine's timers, on a clock that only the test moves. */
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/base/file.h"
#include "tests/unit/engine_fixture.h"

/* Timers run at ticks, and a turn may end just after one was due. */
#define SLACK (2 * ENGINE_TICK)

static void put_on_trial_for_a_minute(void)
{
	put_policy(FIRST, grown_policy());
	succeed("{\"command\": \"apply\", \"confirm\": 60000000}");
}

static void assert_keys_go_after(int64_t duration, int64_t lateness)
{
	pass(duration - SLACK);
	assert_int_not_equal(devices.ports[FREE_HCA].end.keys, ONLY_DEFAULT);
	pass(SLACK + lateness);
	assert_holds(FREE_HCA, ONLY_DEFAULT);
}

static void a_change_that_is_not_confirmed_is_rolled_back_on_time(void **state)
{
	(void)state;
	put_on_trial_for_a_minute();
	assert_keys_go_after(MINUTE, SLACK);
	assert_int_equal(ask("{\"command\": \"confirm\"}").error, ERROR_NOT_FOUND);
}

static void a_confirmed_change_stays(void **state)
{
	(void)state;
	put_on_trial_for_a_minute();
	pass(MINUTE - SLACK);
	succeed("{\"command\": \"confirm\"}");
	pass(2 * MINUTE);
	assert_holds(FREE_HCA, IN_FIRST_TENANT);
}

static void a_restart_neither_ends_nor_renews_the_time_to_confirm(void **state)
{
	(void)state;
	put_on_trial_for_a_minute();
	pass(20 * SECOND);
	manager_kill(FIRST);
	pass(10 * SECOND);
	manager_start(FIRST);
	assert_keys_go_after(30 * SECOND, SLACK);
}

static void a_time_to_confirm_that_ends_while_the_manager_is_down_is_over(void **state)
{
	(void)state;
	put_on_trial_for_a_minute();
	manager_stop(FIRST);
	run.now += HOUR;
	start(FIRST);
	assert_holds(FREE_HCA, ONLY_DEFAULT);
}

static void a_clock_set_back_does_not_stretch_the_time_to_confirm(void **state)
{
	(void)state;
	put_on_trial_for_a_minute();
	FIRST->wall_offset = -DAY;
	assert_keys_go_after(MINUTE, SLACK);
}

static void a_clock_set_forward_does_not_cut_it_short(void **state)
{
	(void)state;
	put_on_trial_for_a_minute();
	FIRST->wall_offset = DAY;
	assert_keys_go_after(MINUTE, SLACK);
}

static void lease_for_a_minute(void)
{
	succeed("{\"command\": \"lease_add\", \"name\": \"job\", \"hosts\": \"h6\","
		" \"duration\": 60000000}");
}

static void a_lease_ends_within_a_second_of_its_time(void **state)
{
	(void)state;
	lease_for_a_minute();
	assert_keys_go_after(MINUTE - SECOND, 2 * SECOND + SLACK);
}

static void a_lease_keeps_its_time_across_a_crash(void **state)
{
	(void)state;
	lease_for_a_minute();
	pass(30 * SECOND);
	manager_kill(FIRST);
	manager_start(FIRST);
	assert_keys_go_after(29 * SECOND, 2 * SECOND + SLACK);
}

static void a_lease_goes_by_the_wall_clock(void **state)
{
	(void)state;
	lease_for_a_minute();
	FIRST->wall_offset = MINUTE;
	pass(SECOND + SLACK);
	assert_holds(FREE_HCA, ONLY_DEFAULT);
}

/* Each pause before `counter` grows must be twice the one before, up to `longest`. */
static void assert_backs_off(const uint64_t *counter, int64_t first, int64_t longest)
{
	for (int64_t pause = first; pause < 4 * longest; pause *= 2) {
		int64_t began = run.now, wanted = pause < longest ? pause : longest;

		for (uint64_t before = *counter; *counter == before && run.now < began + HOUR;)
			pass(1);
		assert_in_range(run.now - began, wanted - ENGINE_TICK, wanted + SLACK);
	}
}

static void a_stuck_port_is_tried_again_ever_more_slowly(void **state)
{
	struct end *own = &devices.ports[FREE_HCA].end;

	(void)state;
	put_policy(FIRST, grown_policy());
	own->loss = (struct loss){ GET_PKEYS, 0, -1 };
	assert_int_equal(ask("{\"command\": \"apply\"}").error, ERROR_UNCONFIRMED);
	assert_backs_off(&ENGINE->ports.revision, 200 * MILLISECOND, 5 * SECOND);
	devices_mend();
	pass(5 * SECOND + SLACK);
	assert_holds(FREE_HCA, IN_FIRST_TENANT);
	assert_false(has_alarm(FIRST, "unconfirmed"));
}

static uint64_t discoveries;

/* The fake's own light sweeps would look for the withheld port sooner. */
static void count_discovery(struct server *server)
{
	discoveries++;
	server->process.subnet.changes = devices.changes;
}

static void a_withheld_link_is_swept_for_ever_more_slowly(void **state)
{
	struct endport *port = &devices.ports[FREE_HCA];

	(void)state;
	devices_flap(FREE_HCA);
	end_reset(&port->end);
	port->end.loss = (struct loss){ SET_PKEYS, 0, -1 };
	watcher.discovered = count_discovery;
	sweep_now();
	assert_backs_off(&discoveries, SECOND, MINUTE);
	assert_false(port->active);
	devices_mend();
	pass(MINUTE + SECOND);
	assert_true(port->active);
	assert_holds(FREE_HCA, ONLY_DEFAULT);
}

static void a_sweep_that_is_stuck_is_an_alarm(void **state)
{
	int64_t patience = 20 * SECOND + 10 * MILLISECOND * (int64_t)ENGINE->ports.count +
			   3 * ENGINE->statistics.last_sweep_time;

	(void)state;
	FIRST->discovery_hangs = FIRST->process.sweep_wanted = true;
	pass(patience - SLACK);
	succeed("{\"command\": \"status\"}");
	pass(2 * SLACK);
	assert_true(has_alarm(FIRST, "sweep_stuck"));
	assert_int_equal(request_error_exit_status(ask("{\"command\": \"status\"}").error), 1);
	FIRST->discovery_hangs = false;
	pass(SLACK);
	succeed("{\"command\": \"status\"}");
}

static void assert_times_out_after(const char *body, int64_t patience)
{
	int64_t began = run.now;
	struct call call = ask(body);

	assert_int_equal(call.error, ERROR_TIMED_OUT);
	assert_non_null(strstr(call.message, "nothing was changed"));
	assert_in_range(run.now - began, patience, patience + SLACK);
}

static void a_change_that_waits_too_long_for_a_sweep_is_never_made(void **state)
{
	(void)state;
	FIRST->discovery_hangs = true;
	sweep_now();
	put_policy(FIRST, grown_policy());
	assert_times_out_after("{\"command\": \"apply\", \"timeout\": 5000000}", 5 * SECOND);
	assert_times_out_after("{\"command\": \"apply\"}", 2 * MINUTE);
	FIRST->discovery_hangs = false;
	pass(MINUTE);
	assert_holds(FREE_HCA, ONLY_DEFAULT);
}

/* The counts of the log's "refused" records, as in "1 9 ". */
static void assert_refusals(const char *counts)
{
	struct buf log = { 0 }, found = { 0 };
	glob_t files;

	assert_int_equal(glob("state0/audit/*.jsonl", 0, NULL, &files), 0);
	assert_int_equal(file_read(files.gl_pathv[0], SIZE_MAX / 2, &log), 0);
	for (const char *at = log.data; (at = strstr(at, "\"type\":\"refused\"")); at++)
		buf_printf(&found, "%ld ",
			   strtol(strstr(at, "\"count\":") + strlen("\"count\":"), NULL, 10));
	assert_string_equal(buf_text(&found), counts);
	globfree(&files);
	buf_free(&found);
	buf_free(&log);
}

static void repeated_refusals_are_recorded_once_a_minute(void **state)
{
	(void)state;
	for (int i = 0; i < 10; i++)
		assert_int_equal(ask("{\"command\": \"confirm\"}").error, ERROR_NOT_FOUND);
	pass(MINUTE - SLACK);
	assert_refusals("1 ");
	pass(SLACK + 2 * SECOND);
	assert_refusals("1 9 ");
	assert_int_equal(ask("{\"command\": \"confirm\"}").error, ERROR_NOT_FOUND);
	pass(2 * MINUTE);
	assert_refusals("1 9 1 ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		master_test(a_change_that_is_not_confirmed_is_rolled_back_on_time),
		master_test(a_confirmed_change_stays),
		master_test(a_restart_neither_ends_nor_renews_the_time_to_confirm),
		master_test(a_time_to_confirm_that_ends_while_the_manager_is_down_is_over),
		master_test(a_clock_set_back_does_not_stretch_the_time_to_confirm),
		master_test(a_clock_set_forward_does_not_cut_it_short),
		master_test(a_lease_ends_within_a_second_of_its_time),
		master_test(a_lease_keeps_its_time_across_a_crash),
		master_test(a_lease_goes_by_the_wall_clock),
		master_test(a_stuck_port_is_tried_again_ever_more_slowly),
		master_test(a_withheld_link_is_swept_for_ever_more_slowly),
		master_test(a_sweep_that_is_stuck_is_an_alarm),
		master_test(a_change_that_waits_too_long_for_a_sweep_is_never_made),
		master_test(repeated_refusals_are_recorded_once_a_minute),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* The alarms about the fabric's health, with rates and counters that ibsim cannot show. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "engine/core/alarm.h"
#include "engine/faults/rates.h"
#include "tests/unit/engine_fixture.h"

#define READING (11 * SECOND)
#define QDR 10000
#define FDR 14000
#define EDR 25000
#define HDR 50000

/* The link of h0's first HCA is the one that the tests spoil. */
static struct {
	struct backend backend;
	struct counter_queries queries;
	uint16_t values[2][ERROR_COUNTERS];
	bool silent[2];
	unsigned int asked[2];
} fake;

static bool ask_counters(struct engine *engine, struct counter_queries *queries)
{
	(void)engine;
	fake.queries = *queries;
	*queries = (struct counter_queries){ 0 };
	array_for_each(query, &fake.queries) {
		query->answered = true;
		if (query->switch_guid != devices.ports[LEAF_SWITCH].guid ||
		    query->switch_port != 1)
			continue;
		fake.asked[query->end]++;
		query->answered = !fake.silent[query->end];
		for (size_t i = 0; i < ERROR_COUNTERS; i++) {
			if (query->reset >> i & 1)
				fake.values[query->end][i] = 0;
			query->values[i] = fake.values[query->end][i];
		}
	}
	return true;
}

static bool take_counters(struct engine *engine, struct counter_queries *queries)
{
	(void)engine;
	*queries = fake.queries;
	fake.queries = (struct counter_queries){ 0 };
	return true;
}

static int set_up_counters(void **state)
{
	set_up_site(state);
	manager_start(FIRST);
	memset(&fake, 0, sizeof(fake));
	fake.backend = *ENGINE->backend;
	fake.backend.ask_counters = ask_counters;
	fake.backend.take_counters = take_counters;
	ENGINE->backend = &fake.backend;
	pass(SECOND);
	return 0;
}

static int tear_down_counters(void **state)
{
	array_free(&fake.queries);
	return tear_down_site(state);
}

/* The kind's first alarm is not there, a "warning" or an "alarm"; and whether it is on record. */
static void assert_alarm(const char *kind, const char *severity, bool recorded)
{
	struct alarm_list alarms = { 0 };
	const struct alarm *found = NULL;

	alarms_list(ENGINE, &alarms);
	array_for_each(alarm, &alarms)
		if (!found && !strcmp(alarm->kind, kind))
			found = alarm;
	assert_string_equal(!found ? "" : found->warning ? "warning" : "alarm", severity);
	assert_int_equal(found && !found->unrecorded, recorded);
	array_free(&alarms);
}

static void plug(int hca, bool in)
{
	if (in)
		devices_plug(hca, devices.ports[hca].home);
	else
		devices_unplug(hca);
	sweep_now();
}

static void a_port_that_goes_down_is_shown_at_once_and_recorded_if_it_lasts(void **state)
{
	(void)state;
	plug(0, false);
	assert_alarm("port_down", "alarm", false);
	pass(ALARM_GRACE + 2 * SECOND);
	assert_alarm("port_down", "alarm", true);
	assert_null(alarm_about_tables(ENGINE));
	plug(1, false);
	assert_alarm("port_down", "", false);
}

static void a_booting_host_has_time_to_bring_up_its_ports(void **state)
{
	(void)state;
	plug(0, false);
	plug(1, false);
	plug(0, true);
	pass(WARNING_GRACE / 2);
	sweep_now();
	assert_alarm("port_down", "warning", false);
	pass(WARNING_GRACE);
	assert_alarm("port_down", "alarm", true);
}

static void ports_behind_a_lost_leaf_share_its_alarms(void **state)
{
	struct model draft = model_first();

	(void)state;
	devices_set_cut(true);
	sweep_now();
	assert_string_equal(alarm_message(ENGINE, ALARM_SWITCH_MISSING, ""),
			    "switch leaf1 is down or out of reach; that takes 9 ports from "
			    "h[0-7],mgmt1; tenants hit: t0, t1, t2");
	assert_false(has_alarm(FIRST, "port_down") || has_alarm(FIRST, "link_down"));
	draft.tenant_count--;
	put_policy(FIRST, draft);
	ask("{\"command\": \"apply\"}");
	assert_non_null(strstr(alarm_message(ENGINE, ALARM_CUT_OFF, ""),
			       "h[4-5]:mlx5_1 are out of reach behind leaf1"));
}

static void errors_count_while_they_rise_and_end_after_a_quiet_period(void **state)
{
	(void)state;
	for (int i = 0; i < 3; i++) {
		fake.values[1][SYMBOL_ERRORS] += 6;
		pass(11 * MINUTE);
		assert_false(has_alarm(FIRST, "link_errors"));
	}
	/* A performance manager has reset it meanwhile. */
	fake.values[1][SYMBOL_ERRORS] = 12;
	pass(READING);
	assert_non_null(strstr(alarm_message(ENGINE, ALARM_LINK_ERRORS, ""),
			       "symbol errors +12 at h0:mlx5_0; tenants hit: t0"));
	pass(9 * MINUTE);
	assert_true(has_alarm(FIRST, "link_errors"));
	pass(2 * MINUTE);
	assert_false(has_alarm(FIRST, "link_errors"));
}

static void bounce(bool whole_host)
{
	for (int hca = 0; hca <= whole_host; hca++)
		plug(hca, false);
	fake.values[0][LINK_DOWNS]++;
	fake.values[0][SYMBOL_ERRORS] += 1000;
	for (int hca = 0; hca <= whole_host; hca++)
		plug(hca, true);
	pass(READING);
}

static void a_flapping_link_is_an_alarm_and_a_rebooting_host_is_not(void **state)
{
	(void)state;
	for (int i = 0; i < 5; i++)
		bounce(true);
	bounce(false);
	bounce(false);
	assert_false(has_alarm(FIRST, "link_errors"));
	bounce(false);
	plug(0, false);
	assert_non_null(strstr(alarm_message(ENGINE, ALARM_LINK_ERRORS, ""),
			       "and is down: link downs +3 at leaf0/1;"));
	assert_false(has_alarm(FIRST, "port_down"));
}

static void a_silent_switch_is_a_warning_and_a_silent_host_is_seldom_asked(void **state)
{
	(void)state;
	fake.silent[1] = true;
	pass(5 * MINUTE);
	assert_alarm("counters_unread", "", false);
	assert_in_range(fake.asked[1], 3, fake.asked[0] / 4);
	fake.silent[0] = true;
	pass(2 * READING);
	assert_non_null(
		strstr(alarm_message(ENGINE, ALARM_COUNTERS_UNREAD, ""), "of leaf0 cannot"));
	fake.silent[0] = false;
	pass(READING);
	assert_alarm("counters_unread", "", false);
}

static void a_back_end_with_no_counters_is_a_warning(void **state)
{
	(void)state;
	assert_alarm("counters_unread", "warning", true);
}

static void a_link_is_degraded_only_below_what_its_ends_can_do(void **state)
{
	static const struct {
		struct link_rate active, switch_port, card;
		const char *verdict;
	} cases[] = {
		{ { HDR, 4 }, { HDR, 4 }, { HDR, 4 }, "" },
		{ { FDR, 4 }, { HDR, 4 }, { FDR, 4 }, "" }, /* an older card */
		{ { HDR, 2 }, { HDR, 2 }, { HDR, 4 }, "" }, /* a split port */
		{ { EDR, 4 }, { HDR, 4 }, { HDR, 4 }, "" }, /* an HDR100 card */
		{ { QDR, 4 }, { FDR, 4 }, { FDR, 4 }, "" }, /* FDR10 */
		{ { HDR, 1 }, { HDR, 2 }, { HDR, 4 }, "runs at 1xHDR, but both ends enable 2xHDR" },
		{ { HDR, 1 }, { HDR, 4 }, { HDR, 4 }, "runs at 1xHDR, but both ends enable 4xHDR" },
		{ { FDR, 4 }, { HDR, 4 }, { EDR, 4 }, "runs at 4xFDR, but both ends enable 4xEDR" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct cable cable = {
			.endport = 1,
			.modes = { { cases[i].active, cases[i].switch_port,
				     cases[i].switch_port.width, false },
				   { cases[i].active, cases[i].card, cases[i].card.width, false } },
		};
		struct buf verdict = { 0 };

		rate_is_degraded(&(struct cables){ 0 }, ENGINE->decisions, &cable, &verdict);
		assert_string_equal(buf_text(&verdict), cases[i].verdict);
		buf_free(&verdict);
	}
}

#define counter_test(test) \
	cmocka_unit_test_setup_teardown(test, set_up_counters, tear_down_counters)

int main(void)
{
	const struct CMUnitTest tests[] = {
		master_test(a_port_that_goes_down_is_shown_at_once_and_recorded_if_it_lasts),
		master_test(a_booting_host_has_time_to_bring_up_its_ports),
		master_test(ports_behind_a_lost_leaf_share_its_alarms),
		counter_test(errors_count_while_they_rise_and_end_after_a_quiet_period),
		counter_test(a_flapping_link_is_an_alarm_and_a_rebooting_host_is_not),
		counter_test(a_silent_switch_is_a_warning_and_a_silent_host_is_seldom_asked),
		master_test(a_back_end_with_no_counters_is_a_warning),
		master_test(a_link_is_degraded_only_below_what_its_ends_can_do),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

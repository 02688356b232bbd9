/* SPDX-License-Identifier: BSD-2-Clause */
/* No key is granted while the engine cannot tell that it is safe. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/unit/engine_fixture.h"

/* As a flap does: the link has to come up again, and its tables are as they were. */
static void flap_first_hca(void)
{
	devices_flap(0);
	sweep_now();
}

static void a_link_comes_up_with_its_old_keys_only_through_a_complete_gate(void **state)
{
	(void)state;
	flap_first_hca();
	assert_holds(0, IN_FIRST_TENANT);
	ENGINE->state.notes.lingering.failed = true;
	flap_first_hca();
	assert_holds(0, ONLY_DEFAULT);
	ENGINE->state.notes.lingering.failed = false;
	pass(10 * SECOND);
	assert_holds(0, IN_FIRST_TENANT);
}

static void set_cut(bool cut)
{
	devices_set_cut(cut);
	FIRST->process.sweep_wanted = SECOND_SERVER->process.sweep_wanted = true;
	pass(10 * SECOND);
}

/* The other master may have isolated the host too, and given it to another tenant in its files. */
static void a_host_that_was_isolated_beyond_a_split_waits_for_apply(void **state)
{
	(void)state;
	start(SECOND_SERVER);
	succeed("{\"command\": \"isolate\", \"hosts\": \"h0\"}");
	set_cut(true);
	assert_status_says(SECOND_SERVER, "role", "master");
	favourite = FIRST;
	set_cut(false);
	assert_status_says(SECOND_SERVER, "role", "standby");
	ask("{\"command\": \"release\", \"hosts\": \"h0\"}");
	assert_int_equal(ENGINE->policy->isolated_count, 0);
	assert_holds(1, ONLY_DEFAULT);
	succeed("{\"command\": \"apply\"}");
	assert_holds(1, IN_FIRST_TENANT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		master_test(a_link_comes_up_with_its_old_keys_only_through_a_complete_gate),
		master_test(a_host_that_was_isolated_beyond_a_split_waits_for_apply),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

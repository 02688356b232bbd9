/* SPDX-License-Identifier: BSD-2-Clause */
/* What the gate lets through when it cannot tell who is in the way. */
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		master_test(a_link_comes_up_with_its_old_keys_only_through_a_complete_gate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

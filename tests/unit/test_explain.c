/* SPDX-License-Identifier: BSD-2-Clause */
/* Views, and the answers that are drawn from them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>

#include "lib/base/text.h"
#include "policy/explain.h"
#include "tests/unit/seeded.h"

#define PORTS 6
#define KEYS_A_PORT 2

static const uint64_t guids[PORTS] = { 1, 2, 3, 4, 5, 6 };

/* Base 0, an empty slot, is among the keys. */
static struct pkeys random_table(struct view *view, uint64_t *seed)
{
	uint16_t *keys = arena_array(view->arena, KEYS_A_PORT, sizeof(*keys));

	for (size_t i = 0; i < KEYS_A_PORT; i++)
		keys[i] = (uint16_t)(below(seed, 8) | (below(seed, 4) ? 0 : PKEY_FULL));
	return (struct pkeys){ keys, KEYS_A_PORT };
}

static struct view *random_view(uint64_t seed)
{
	struct policy *policy = policy_closed();
	struct view *view = view_new(policy, PORTS);

	policy_unref(policy);
	for (size_t i = 0; i < PORTS; i++) {
		struct view_port *port = &view->ports[i];

		port->guid = guids[i];
		port->type = NODE_CA + below(&seed, 3);
		port->status = below(&seed, PORT_REFUSED + 1);
		port->at = below(&seed, 2) ? "leaf01/7" : NULL;
		port->present = below(&seed, 5) != 0;
		port->observed = below(&seed, 5) != 0;
		port->decided = random_table(view, &seed);
		port->seen = random_table(view, &seed);
	}
	return view;
}

struct verdicts {
	bool reach;
	bool decided;
	bool seen;
	bool all_read;
};

static struct verdicts compare_every_pair(const struct view *view)
{
	struct verdicts found = { .all_read = true };

	for (size_t i = 0; i < PORTS; i++)
		found.all_read &= view->ports[i].observed || !view->ports[i].present;
	for (const struct view_port *a = view->ports; a < view->ports + PORTS / 2; a++) {
		for (const struct view_port *b = view->ports + PORTS / 2; b < view->ports + PORTS;
		     b++) {
			bool reach = a->present && b->present &&
				     pkeys_reach(a->observed ? a->seen : a->decided,
						 b->observed ? b->seen : b->decided);

			found.reach |= reach;
			found.seen |= reach && a->observed && b->observed;
			found.decided |= pkeys_reach(a->decided, b->decided) != 0;
		}
	}
	return found;
}

static void test_reach_by_key_equals_reach_by_pair(void **state)
{
	const struct port_set from = { "from", guids, PORTS / 2 };
	const struct port_set to = { "to", guids + PORTS / 2, PORTS / 2 };
	int yes = 0;

	(void)state;
	for (uint64_t seed = 1; seed <= 200; seed++) {
		struct view *view = random_view(seed * 7919);
		struct verdicts expected = compare_every_pair(view);
		struct explainer explainer;
		json_t *answer;

		assert_int_equal(explainer_open(&explainer, view), 0);
		answer = explain_reach(&explainer, &from, &to, true);
		assert_ptr_equal(json_object_get(answer, "reach"), json_boolean(expected.reach));
		assert_ptr_equal(json_object_get(answer, "decided"),
				 json_boolean(expected.decided));
		assert_ptr_equal(json_object_get(answer, "seen"),
				 expected.seen || expected.all_read ? json_boolean(expected.seen) :
								      json_null());
		yes += expected.reach;
		json_decref(answer);
		explainer_close(&explainer);
		view_free(view);
	}
	assert_in_range(yes, 40, 160);
}

static void test_ports_survive_json(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 50; seed++) {
		struct view *view = random_view(seed * 7919);
		json_t *first = view_port_to_json(view, view_find(view, 3));
		struct view_port copy;
		json_t *second;

		assert_int_equal(view_port_from_json(view, first, &copy), 0);
		second = view_port_to_json(view, &copy);
		assert_true(json_equal(first, second));
		first = json_with(first, "status", json_string("fine"));
		assert_int_equal(view_port_from_json(view, first, &copy), -EINVAL);
		json_decref(first);
		json_decref(second);
		view_free(view);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_reach_by_key_equals_reach_by_pair),
		cmocka_unit_test(test_ports_survive_json),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* The pacing of management packets, on a model fabric: ibsim has no slow or silent devices. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "mad/window.h"

#define CARDS 32
#define BLOCKS 4
#define PACKETS ((size_t)CARDS * (BLOCKS + 1))
#define STEP (MILLISECOND / 10)
#define TIMEOUT (200 * MILLISECOND)
#define GIVE_UP (4 * TIMEOUT)

/* One leaf, which takes `service` for each packet in turn, with `dead` silent cards behind it. */
struct model {
	int64_t service;
	size_t dead;

	int64_t took;
	size_t longest_queue;
	size_t answered;
};

/* As a read-back has them: for each card, its switch port's block and then its own. */
static void make_packets(struct smp_target *targets, struct smp *packets)
{
	targets[0] = (struct smp_target){ .path = { .hop_count = 1, .path = { 0, 1 } } };
	for (uint8_t card = 1; card <= CARDS; card++) {
		targets[card] =
			(struct smp_target){ .path = { .hop_count = 2, .path = { 0, 1, card } } };
		for (uint32_t i = 0; i <= BLOCKS; i++)
			*packets++ = (struct smp){ .target = &targets[i ? card : 0], .due = true };
	}
}

static void run(struct model *model)
{
	struct smp_target targets[CARDS + 1];
	struct smp packets[PACKETS], *packet;
	int64_t lands[PACKETS] = { 0 }, now = SECOND, leaf_free = 0;
	const struct smp *last_to[CARDS + 1] = { NULL };
	struct smp_window window;

	make_packets(targets, packets);
	window_start(&window, packets, PACKETS,
		     (struct window_limits){ 4, SMP_MAX_FLYING, TIMEOUT });
	do {
		now += STEP;
		for (size_t i = 0; i < PACKETS; i++) {
			size_t device = (size_t)(packets[i].target - targets);
			bool alive = !device || device > model->dead;

			if (!lands[i] || now < lands[i] + (alive ? 0 : GIVE_UP))
				continue;
			lands[i] = 0;
			model->answered += alive;
			window_land(&window, &packets[i], alive, now);
		}
		while ((packet = window_take(&window, 0, now))) {
			const struct smp **last = &last_to[packet->target - targets];
			size_t queue;

			assert_true(!*last || *last < packet);
			*last = packet;
			leaf_free = (leaf_free > now ? leaf_free : now) + model->service;
			lands[packet - packets] = leaf_free;
			queue = (size_t)((leaf_free - now) / model->service);
			model->longest_queue =
				queue > model->longest_queue ? queue : model->longest_queue;
		}
	} while (window.flying);
	model->took = now - SECOND;
}

static void a_slow_switch_never_has_a_long_queue(void **state)
{
	(void)state;
	for (int64_t service = STEP; service < TIMEOUT; service *= 3) {
		struct model model = { .service = service };

		run(&model);
		assert_int_equal(model.answered, PACKETS);
		assert_in_range(model.longest_queue, 4, 8);
	}
}

static void dead_cards_time_out_together(void **state)
{
	(void)state;
	for (size_t dead = 1; dead <= CARDS; dead *= 2) {
		struct model model = { .service = STEP, .dead = dead };

		run(&model);
		assert_int_equal(model.answered, PACKETS - dead * BLOCKS);
		assert_in_range(model.took, GIVE_UP, 2 * GIVE_UP);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_slow_switch_never_has_a_long_queue),
		cmocka_unit_test(dead_cards_time_out_together),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

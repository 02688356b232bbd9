/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The mix of steps. An episode is a run of steps, during and after which everyday work goes on. It
 * may put the fabric into a state that another episode must not meet.
 */
#ifndef IBTENANT_TESTS_SIM_EPISODES_H
#define IBTENANT_TESTS_SIM_EPISODES_H

#include <stdbool.h>
#include <stddef.h>

struct kind {
	const char *name;
	void (*take)(void);
	int weight;
};

#define KIND(function, weight)              \
	{                                   \
#function, function, weight \
	}

void take_one_of(const struct kind *kinds, size_t count);
/* A few steps of everyday work. */
void meanwhile(void);
/* Ends all faults, applies the latest policy, and waits until the devices hold just that. */
void settle(void);

bool episode_exists(const char *name);
/* `name` may be NULL. */
bool episode_needs_store(const char *name);
/* Draws a step or an episode, and takes it. With `only`, there is that episode and everyday work.
 */
void take_next(const char *only);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The mix of steps. An episode is a run of steps, during and after which everyday work goes on. It
 * may put the fabric into a state that another episode must not meet.
 */
#ifndef IBTENANT_TESTS_SIM_EPISODES_H
#define IBTENANT_TESTS_SIM_EPISODES_H

#include <stdbool.h>

bool episode_exists(const char *name);
/* `name` may be NULL. */
bool episode_needs_store(const char *name);
/* Draws a step or an episode, and takes it. With `only`, there is that episode and everyday work.
 */
void take_next(const char *only);

#endif

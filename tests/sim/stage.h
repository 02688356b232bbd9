/* SPDX-License-Identifier: BSD-2-Clause */
/* What all steps share: the count of steps, the operator's master and draft, and ways to wait. */
#ifndef IBTENANT_TESTS_SIM_STAGE_H
#define IBTENANT_TESTS_SIM_STAGE_H

#include "tests/sim/operator.h"

struct stage {
	long steps;
	long limit;
	struct server *master; /* the one that the operator talks to, also while both are master */
	const struct model *policy; /* the latest that the operator has written, and not flawed */
	int tenant_names;           /* handed out so far */
};

extern struct stage stage;

/* The run has taken its steps, or has a finding. From then on, steps and waits do nothing. */
bool stage_is_over(void);

/* Takes one step: the action, a few turns of the managers, and the review. */
void take_step(const char *name, void (*action)(void));
#define STEP(action) take_step(#action, action)

/* One turn of each manager, after a short or a long while. */
void turn(void);
/* Takes turns until the condition holds. If that takes long, it is a finding of this name. */
void await(bool (*condition)(void), const char *what);
/* These two wait for all managers that are awake. The second also has a master sweep first. */
void await_idle(void);
void await_sweep(void);
void await_replies(void);
void await_master(void);
/* Until a whole pass of the search for drift has run. */
void await_read_back(void);

#endif

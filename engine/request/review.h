/* SPDX-License-Identifier: BSD-2-Clause */
/* The plan of a change of the files, and the checks that rest on it. */
#ifndef IBTENANT_ENGINE_REQUEST_REVIEW_H
#define IBTENANT_ENGINE_REQUEST_REVIEW_H

#include "engine/request/request.h"

struct review {
	const struct decisions *after;
	bool vouches;        /* the change also ends the doubt about absent ports */
	const char *preview; /* for messages: the command that shows its plan */
};

/* As plan_build() gives it. NULL when out of memory. */
json_t *review_plan(struct engine *engine, const struct review *review);
/* The same for a change's result, with each port only if the request has "ports". */
json_t *review_summary(struct engine *engine, const struct request *request,
		       const struct review *review);
/*
 * Refuses a change whose `plan`, which may be NULL, is not the one that the request names. If the
 * request names none, it refuses a change that deletes most tenants or may undo an isolation.
 */
enum request_error review_check(struct engine *engine, struct request *request,
				const struct review *review, const json_t *plan);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The requests that return to earlier files. Generated sources always stay as they are in force.
 * `rollback_to` and `rollback_plan` are requests of their own, because a plugin of an earlier
 * release would ignore new members of `rollback`, and roll back.
 */
#ifndef IBTENANT_ENGINE_REQUEST_ROLLBACK_H
#define IBTENANT_ENGINE_REQUEST_ROLLBACK_H

#include "engine/request/request.h"

request_handler handle_rollback;
/* "to" is the generation, as the operator wrote it. */
request_handler handle_rollback_to;
/* What either would do. */
request_handler handle_rollback_plan;
/* One "page" of look_back_for_changes(). */
request_handler handle_generations;
/* For the timer of a change that nobody has confirmed. */
request_handler handle_overdue_trial;

#endif

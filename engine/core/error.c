/* SPDX-License-Identifier: BSD-2-Clause */
/* The codes of errors. */
#include "engine/core/error.h"

#include <string.h>

#include "lib/base/util.h"

static const struct {
	const char *code;
	int exit_status;
} errors[] = {
	[ERROR_BAD_REQUEST] = { "bad_request", 2 },
	[ERROR_UNKNOWN_COMMAND] = { "unknown_command", 2 },
	[ERROR_PERMISSION_DENIED] = { "permission_denied", 2 },
	[ERROR_NOT_OWNER] = { "not_owner", 2 },
	[ERROR_NOT_MASTER] = { "not_master", 2 },
	[ERROR_WRONG_FOLDER] = { "wrong_folder", 2 },
	[ERROR_BUSY] = { "busy", 2 },
	[ERROR_SHUTTING_DOWN] = { "shutting_down", 2 },
	[ERROR_NO_MEMORY] = { "no_memory", 2 },
	[ERROR_STORE_FAILED] = { "store_failed", 2 },
	[ERROR_INVALID_POLICY] = { "invalid_policy", 1 },
	[ERROR_NO_POLICY] = { "no_policy", 1 },
	[ERROR_STALE_PLAN] = { "stale_plan", 1 },
	[ERROR_STALE_FOLDER] = { "stale_folder", 1 },
	[ERROR_NEEDS_PLAN] = { "needs_plan", 1 },
	[ERROR_ON_TRIAL] = { "on_trial", 1 },
	[ERROR_NOT_FOUND] = { "not_found", 1 },
	[ERROR_PORT_HELD] = { "port_held", 1 },
	[ERROR_ISOLATED] = { "isolated", 1 },
	[ERROR_NO_STANDBY] = { "no_standby", 1 },
	[ERROR_CONTESTED] = { "contested", 1 },
	[ERROR_NO_STORE] = { "no_store", 1 },
	[ERROR_NO_ANSWER] = { "no_answer", 1 },
	[ERROR_TIMED_OUT] = { "timed_out", 1 },
	[ERROR_ONLY_STORED] = { "only_stored", 1 },
	[ERROR_NOT_SAVED] = { "not_saved", 1 },
	[ERROR_UNCONFIRMED] = { "unconfirmed", 1 },
	[ERROR_QUARANTINED] = { "quarantined", 1 },
	[ERROR_UNHEALTHY] = { "unhealthy", 1 },
};

const char *request_error_code(enum request_error error)
{
	return errors[error].code;
}

enum request_error request_error_named(const char *code)
{
	for (size_t i = REQUEST_OK + 1; code && i < ARRAY_SIZE(errors); i++)
		if (errors[i].code && strcmp(errors[i].code, code) == 0)
			return (enum request_error)i;
	return code ? ERROR_UNCONFIRMED : REQUEST_OK;
}

int request_error_exit_status(enum request_error error)
{
	return errors[error].exit_status;
}

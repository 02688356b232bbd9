/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Why a request failed. A reply gives the code as "error", beside the exit status that follows from
 * it. Programs may rely on both, so a code is never renamed, and its exit status never changes.
 * Nothing was changed unless the code's comment says otherwise.
 */
#ifndef IBTENANT_ENGINE_CORE_ERROR_H
#define IBTENANT_ENGINE_CORE_ERROR_H

enum request_error {
	REQUEST_OK,
	ERROR_BAD_REQUEST, /* a member is missing, malformed or out of range */
	ERROR_UNKNOWN_COMMAND,
	ERROR_PERMISSION_DENIED,
	ERROR_NOT_OWNER,
	ERROR_NOT_MASTER,
	ERROR_WRONG_FOLDER, /* the caller's policy folder is not the engine's */
	ERROR_BUSY,         /* too many changes are waiting */
	ERROR_SHUTTING_DOWN,
	ERROR_NO_MEMORY,
	ERROR_STORE_FAILED,   /* the signing key could not be changed, or the log not be read */
	ERROR_INVALID_POLICY, /* it does not compile, or an assertion fails */
	ERROR_NO_POLICY,      /* there is none to add to, or to return to */
	ERROR_STALE_PLAN,
	ERROR_STALE_FOLDER, /* it has not seen the files in force */
	ERROR_NEEDS_PLAN,   /* it deletes so much that it needs a reviewed plan */
	ERROR_ON_TRIAL,     /* the last change still awaits `confirm` */
	ERROR_NOT_FOUND,    /* there is nothing to end, confirm, undo or waive */
	ERROR_PORT_HELD,
	ERROR_ISOLATED,
	ERROR_NO_STANDBY,  /* none is fit to take over, or not the one that was named */
	ERROR_CONTESTED,   /* another manager is master too; keys may have been revoked */
	ERROR_NO_STORE,    /* the shared store cannot take a grant, or pass a request on */
	ERROR_NO_ANSWER,   /* passed on to the master, which may have carried it out */
	ERROR_TIMED_OUT,   /* a sweep did not end in time */
	ERROR_ONLY_STORED, /* in force here, but this manager writes no device */
	ERROR_NOT_SAVED,   /* in force, but not durable yet */
	ERROR_UNCONFIRMED, /* in force, but not all of it has been read back */
	ERROR_QUARANTINED, /* in force, but a member did not get its key */
	ERROR_UNHEALTHY,   /* the answer to a question is a finding */
};

/* Such as "not_master"; NULL for REQUEST_OK. */
const char *request_error_code(enum request_error error);
/* The reverse. A code that only a later release knows gives ERROR_UNCONFIRMED. */
enum request_error request_error_named(const char *code);
/* The command line's: 0, 1 for a finding, or 2 if the request could not be looked into. */
int request_error_exit_status(enum request_error error);

#endif

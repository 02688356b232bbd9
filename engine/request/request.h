/* SPDX-License-Identifier: BSD-2-Clause */
/* The requests of the control socket. Handlers run on the worker thread, with the plugin's lock. */
#ifndef IBTENANT_ENGINE_REQUEST_REQUEST_H
#define IBTENANT_ENGINE_REQUEST_REQUEST_H

#include "plugin/core/plugin.h"
#include "engine/core/permission.h"

enum verdict {
	VERDICT_FINE = 0,
	VERDICT_FINDING = 1,
	VERDICT_TROUBLE = 2,
};

struct request {
	const json_t *body;
	const struct control_peer *peer; /* NULL for the plugin's own timers */
	int64_t began;                   /* monotonic */
	uint64_t generation;             /* in force when it began */
	int64_t trial;                   /* the time to confirm, if it has started that timer */
	bool denied;                     /* for want of a right */
	bool on_record;                  /* a record of its own tells what became of it */
	struct diags diags;
	json_t *result; /* NULL unless it was carried out */
};

enum effect {
	ONLY_ASKS,
	CHANGES_AT_ONCE,
	CHANGES_BETWEEN_SWEEPS,
};

struct request_kind {
	const char *name;
	enum verdict (*handle)(struct plugin *plugin, struct request *request);
	enum effect effect;
	unsigned int rights; /* any one of these will do */
};

/* NULL for a command that the plugin does not know. */
const struct request_kind *request_kind_of(const json_t *body);

/* Each refuses, and returns false, unless the caller may do that. */
bool require_right(struct request *request, const struct request_kind *kind);
bool require_lease_owner(struct request *request, const struct partition *tenant);

/* Adds an error and returns `verdict`. */
enum verdict request_fail(struct request *request, enum verdict verdict, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* A duration in microseconds: `fallback` if missing, and -1 if malformed or out of range. */
int64_t request_duration(const json_t *body, const char *member, int64_t fallback);
struct origin request_origin(const struct request *request, enum cause cause);

/* In query.c. */
enum verdict handle_status(struct plugin *plugin, struct request *request);
enum verdict handle_ports(struct plugin *plugin, struct request *request);

/* In posture.c. */
enum verdict handle_posture(struct plugin *plugin, struct request *request);

/* In change.c. */
enum verdict handle_plan(struct plugin *plugin, struct request *request);
enum verdict handle_apply(struct plugin *plugin, struct request *request);
enum verdict handle_confirm(struct plugin *plugin, struct request *request);
enum verdict handle_rollback(struct plugin *plugin, struct request *request);
void roll_back_if_overdue(struct plugin *plugin);
/* For a change of the files with this digest, whose reply has had to wait until now. */
void conclude_late(struct plugin *plugin, struct request *request, const char *files_digest);

/* In waive.c. */
enum verdict handle_waive(struct plugin *plugin, struct request *request);

/* In carry_out.c. */
/* Refuses, and returns false, unless this manager is master and no other has replaced it. */
bool require_master(struct plugin *plugin, struct request *request);
/*
 * Runs a round and sets the request's result. It is a finding if a port that the round changed is
 * not confirmed; with `whole_fabric`, if any port is not.
 */
enum verdict carry_out(struct plugin *plugin, struct request *request, const struct origin *origin,
		       bool whole_fabric);

/* In leases.c. */
enum verdict handle_lease_add(struct plugin *plugin, struct request *request);
enum verdict handle_lease_end(struct plugin *plugin, struct request *request);
enum verdict handle_lease_list(struct plugin *plugin, struct request *request);
void end_expired_leases(struct plugin *plugin);

#endif

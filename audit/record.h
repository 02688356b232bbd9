/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The audit log's records, as ibtenant-audit(5) describes them. Each function queues its record;
 * the caller commits. Any text is escaped here.
 */
#ifndef IBTENANT_AUDIT_RECORD_H
#define IBTENANT_AUDIT_RECORD_H

#include <string.h>

#include "lib/control/control.h"
#include "lib/log/log.h"
#include "policy/store.h"
#include "policy/view.h"

/* What set a change off. */
enum cause {
	CAUSE_SWEEP,
	CAUSE_START,    /* the first sweep after a restart */
	CAUSE_FAILOVER, /* the first sweep after another manager was master */
	CAUSE_STANDBY,  /* a standby took up policy files */
	CAUSE_LINK_UP,
	CAUSE_DRIFT,
	CAUSE_APPLY,
	CAUSE_ROLLBACK,
	CAUSE_LEASE,
	CAUSE_WAIVE,
	CAUSE_ISOLATE,
	CAUSE_RELEASE,
	CAUSE_MERGE,    /* the master took in what a manager did while cut off from the store */
	CAUSE_HANDOVER, /* an operator chose the next master */
	CAUSE_VERIFY,
	CAUSE_REQUEST, /* in the record of a refusal */
	CAUSE_OTHER,   /* never written: a reader found none, or one that a later release added */
};

/* As records spell it. */
const char *cause_name(enum cause cause);
/* The reverse, with CAUSE_OTHER for NULL or a name that this release lacks. */
enum cause cause_as_logged(const char *name);

struct origin {
	enum cause cause;
	const struct control_peer *actor; /* NULL when the subnet manager acts by itself */
	const char *reason;               /* may be NULL */
};

/*
 * A record's "actor": {"uid", "login_uid", "pid", "sudo_user", "sudo_uid", "user", "login"}, and
 * "via" if another manager passed the request on.
 */
json_t *record_actor(const struct control_peer *actor);

#define SITE_NAME_SIZE 101
#define SITE_NAME_RULE "a name of 1 to 100 bytes"

static inline bool site_name_is_valid(const char *name)
{
	return *name && strlen(name) < SITE_NAME_SIZE;
}

/*
 * Who keeps the log. Snapshots repeat it, with the host, the version and whether the fabric is
 * simulated, so that a reader need not go back to the last start.
 */
struct recorder {
	const char *writer;               /* "plugin" or "verify" */
	const char *site;                 /* NULL if not set */
	const struct head_mark *followed; /* for snapshots; NULL without a shared store */
};

/* "start" and "stop". `details` (taken) tells the subnet manager's version, port and options. */
void record_start(struct log *log, const struct recorder *recorder, json_t *details);
void record_stop(struct log *log);
/* "role": "master" or "standby". A standby observes nothing. */
void record_role(struct log *log, const char *role);

/* "policy_accepted", with the files that differ from `base`; with all of them if that is NULL. */
void record_policy_accepted(struct log *log, const struct bundle *bundle, const struct bundle *base,
			    const struct origin *origin);
/*
 * {"cause", "actor", "reason", "made"}, for another manager to record. Call it just after
 * record_policy_accepted(): "made" is the time now. NULL when out of memory.
 */
json_t *record_origin(const struct origin *origin);
/* "policy_accepted" of a generation that another manager made. `origin` may be NULL. */
void record_policy_followed(struct log *log, const struct bundle *bundle, const struct bundle *base,
			    json_t *origin);
/*
 * "epoch": the generations from here on are of this mark's history and epoch. Only the next
 * "policy_accepted" may have a number that is not above the log's last. It may be repeated for
 * that.
 */
void record_epoch(struct log *log, const struct head_mark *mark);
/* The same, for an epoch that this manager has claimed. */
void record_own_epoch(struct log *log, const struct head_mark *mark);
/* "policy_rejected". `bundle` is NULL when the files could not be read. */
void record_policy_rejected(struct log *log, const struct bundle *bundle, const struct diags *diags,
			    const struct origin *origin);

/*
 * "decision": the intent, before any grant. `decision->rules` is NULL for keys that no policy line
 * gives, as on a held port. `previous_tenant` may be NULL. No outcome follows for a port that is
 * not on the fabric.
 */
void record_decision(struct log *log, const struct policy *policy, const struct decision *decision,
		     struct pkeys before, const char *previous_tenant, const struct origin *origin);

/* What was read from a port and its switch port. */
struct reading {
	bool port_read;
	struct pkeys port;
	bool switch_read; /* false also where there is no switch table */
	struct pkeys switch_port;
};

/* "outcome": `problem` is NULL when the devices read back as decided, else it says why not. */
void record_outcome(struct log *log, const struct policy *policy, const struct decision *decision,
		    const struct reading *reading, const char *problem);
/* "drift": the devices differed, and can have done so since `since` (wall time; 0 if not known). */
void record_drift(struct log *log, const struct policy *policy, const struct decision *decision,
		  const struct reading *found, const char *what, int64_t since);
/* "port_left". `tenant` may be NULL. */
void record_port_left(struct log *log, const struct policy *policy, uint64_t guid,
		      const char *tenant);
/* "verified": a pass over all devices, begun at `since`, has ended. */
void record_verified(struct log *log, int64_t since, size_t ports, size_t unread, size_t differing);

/* A condition that needs an operator. `kind` and `subject` together identify it. */
struct alarm {
	const char *kind;
	const char *subject; /* may be "" */
	const char *message;
	const char *fix;
	json_t *tenants; /* the names of those that it hits; NULL if its kind does not say */
	bool warning;    /* shown and recorded, with no effect on exit codes */
	bool unrecorded; /* it has no record yet, so a snapshot leaves it out */
	int64_t since;
};

/* {"kind", "subject", "message", "fix", "severity": "alarm"|"warning", "since", ["tenants"]} */
json_t *alarm_to_json(const struct alarm *alarm);
/* "alarm" and "alarm_cleared". */
void record_alarm(struct log *log, const struct alarm *alarm);
void record_alarm_cleared(struct log *log, const struct alarm *alarm);

/* Any other event, such as "lease" or "routing". Takes `fields`; `origin` may be NULL. */
void record_event(struct log *log, const char *type, json_t *fields, const struct origin *origin);

/*
 * All that a reader needs to start here: the whole bundle, every present port, the role and the
 * open alarms. It calls log_begin_snapshot().
 */
void record_snapshot(struct log *log, const struct recorder *recorder, const struct view *view,
		     const char *role, const struct alarm *alarms, size_t alarm_count);

#endif

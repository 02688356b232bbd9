/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Conditions that need an operator. Raising or clearing one is recorded in the audit log, the
 * subnet manager's log and syslog. While it stands, `status` shows it with its fix, and the metrics
 * count it.
 *
 * An alarm only reports. Raising it can fail, so no decision about the fabric may rest on it.
 *
 * doc/architecture.md has the steps for adding a kind.
 */
#ifndef IBTENANT_ENGINE_CORE_ALARM_H
#define IBTENANT_ENGINE_CORE_ALARM_H

#include "engine/core/core.h"

/* In the order of their names, which is how `status` lists them. */
#define ALARM_KINDS(KIND)                                \
	KIND(BAD_DEVICE, "bad_device")                   \
	KIND(BOTH_PKEYS, "both_pkeys")                   \
	KIND(CHANGE_DROPPED, "change_dropped")           \
	KIND(CLOSED, "closed")                           \
	KIND(CONTROL_SOCKET, "control_socket")           \
	KIND(COUNTERS_UNREAD, "counters_unread")         \
	KIND(CUT_OFF, "cut_off")                         \
	KIND(DUPLICATE_GUID, "duplicate_guid")           \
	KIND(ENFORCEMENT_OPTION, "enforcement_option")   \
	KIND(FABRIC_DIFFERS, "fabric_differs")           \
	KIND(FABRIC_UNREAD, "fabric_unread")             \
	KIND(FOREIGN_SM, "foreign_sm")                   \
	KIND(FOREIGN_SWITCH, "foreign_switch")           \
	KIND(FROZEN, "frozen")                           \
	KIND(IN_DOUBT, "in_doubt")                       \
	KIND(KEYS_DEFAULT, "keys_default")               \
	KIND(LINK_DEGRADED, "link_degraded")             \
	KIND(LINK_DOWN, "link_down")                     \
	KIND(LINK_ERRORS, "link_errors")                 \
	KIND(LINK_SPEED, "link_speed")                   \
	KIND(LOG_DAMAGED, "log_damaged")                 \
	KIND(LOG_UNSIGNED, "log_unsigned")               \
	KIND(LOG_UNWRITABLE, "log_unwritable")           \
	KIND(MANAGER_BEHIND, "manager_behind")           \
	KIND(MANAGER_GONE, "manager_gone")               \
	KIND(METRICS, "metrics")                         \
	KIND(MULTICAST, "multicast")                     \
	KIND(NO_EPOCH, "no_epoch")                       \
	KIND(NO_POLICY, "no_policy")                     \
	KIND(NOT_ENFORCED, "not_enforced")               \
	KIND(NOT_WATCHING, "not_watching")               \
	KIND(OPTIONS, "options")                         \
	KIND(OUT_OF_MEMORY, "out_of_memory")             \
	KIND(POLICY_REJECTED, "policy_rejected")         \
	KIND(POLICY_UNREADABLE, "policy_unreadable")     \
	KIND(PORT_DISABLED, "port_disabled")             \
	KIND(PORT_DOWN, "port_down")                     \
	KIND(QOS_ENGINE, "qos_engine")                   \
	KIND(QOS_LANES, "qos_lanes")                     \
	KIND(QOS_PENDING, "qos_pending")                 \
	KIND(QOS_UNCONFIRMED, "qos_unconfirmed")         \
	KIND(QUARANTINE, "quarantine")                   \
	KIND(RECURRING_DRIFT, "recurring_drift")         \
	KIND(RESERVATION, "reservation")                 \
	KIND(ROLLBACK_FAILED, "rollback_failed")         \
	KIND(ROLLBACK_INCOMPLETE, "rollback_incomplete") \
	KIND(ROUTING_FALLBACK, "routing_fallback")       \
	KIND(SA_REFUSED, "sa_refused")                   \
	KIND(SAFETY_NET, "safety_net")                   \
	KIND(SECOND_MASTER, "second_master")             \
	KIND(START_UP, "start_up")                       \
	KIND(STATE_DAMAGED, "state_damaged")             \
	KIND(STATE_EXPOSED, "state_exposed")             \
	KIND(STATE_RESTORED, "state_restored")           \
	KIND(STATE_UNWRITABLE, "state_unwritable")       \
	KIND(STORE_RESTORED, "store_restored")           \
	KIND(STORE_UNAVAILABLE, "store_unavailable")     \
	KIND(SWEEP_STUCK, "sweep_stuck")                 \
	KIND(SWITCH_MISSING, "switch_missing")           \
	KIND(TIMER_DROPPED, "timer_dropped")             \
	KIND(UNCONFIRMED, "unconfirmed")

#define ALARM_ENUMERATOR(id, name) ALARM_##id,
enum alarm_kind {
	ALARM_KINDS(ALARM_ENUMERATOR)
};

struct alarm_list ARRAY_OF(struct alarm);

/* Returns 0 or -ENOMEM. */
int alarms_create(struct engine *engine);
void alarms_destroy(struct engine *engine);
const char *alarm_kind_name(enum alarm_kind kind);

/*
 * A kind and a subject, which may be "", identify an alarm. Raising one that stands changes only
 * its text. An alarm makes `status` exit 1.
 */
void alarm_raise(struct engine *engine, enum alarm_kind kind, const char *subject, const char *fix,
		 const char *format, ...) PRINTF_LIKE(5, 6);
/* The same, with no effect on exit codes. */
void alarm_warn(struct engine *engine, enum alarm_kind kind, const char *subject, const char *fix,
		const char *format, ...) PRINTF_LIKE(5, 6);

/* How a new alarm begins. One that ends within its grace period leaves no record. */
enum onset {
	ONSET_RECORDED,
	ONSET_SHOWN,  /* `status` has it at once, and the logs after ALARM_GRACE */
	ONSET_WARNED, /* for WARNING_GRACE it is a warning that only `status` has */
};

#define ALARM_GRACE (10 * SECOND)
/* Long enough for a booting host to load its driver for one HCA after another. */
#define WARNING_GRACE MINUTE

/* As alarm_raise(), from the subject, message, fix and tenants of `alarm`, which it copies. */
void alarm_report(struct engine *engine, enum alarm_kind kind, struct alarm alarm,
		  enum onset onset);
/* Records the alarms that have outlasted their grace period. */
void alarms_tick(struct engine *engine, int64_t now);

void alarm_clear(struct engine *engine, enum alarm_kind kind, const char *subject);
void alarms_clear(struct engine *engine, enum alarm_kind kind);

/* To restate a whole kind: alarms_review(), raise those that hold, then alarms_settle(). */
void alarms_review(struct engine *engine, enum alarm_kind kind);
void alarms_settle(struct engine *engine, enum alarm_kind kind);

/* Without the warnings. */
size_t alarms_count(const struct engine *engine);

/* What these give is valid until an alarm is raised or cleared. */
void alarms_list(const struct engine *engine, struct alarm_list *out);
/* For quoting: the message of the first standing alarm of a kind, or else `fallback`. */
const char *alarm_message(const struct engine *engine, enum alarm_kind kind, const char *fallback);
/* The first alarm that may mean that the tables are not as last read, or NULL. */
const struct alarm *alarm_about_tables(const struct engine *engine);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The one model of a period: who had each port, with which keys, from when to when. `why`, `audit
 * reach`, `audit holders`, the report and a tenant's evidence all answer from it.
 *
 *     port  --------- stint ---------|---- stint ----|------------ stint ------------>
 *           acme, 0x8010 0x7fff      | free, 0x7fff  | bank, 0x8020 0x7fff
 *                                  change          change
 *
 * - A round is one step. All of its ports change at the instant at which it has been read back, so
 *   tenants that swap keys never seem to meet. past_clip() then starts what the round granted at
 *   its first record, so an answer covers the whole time in which a key can have been there.
 * - Drift counts from the port's last good reading: the stints since then get the foreign keys too.
 * - The logs are read from before the period until the devices have all been read after it, and
 *   only answers are cut to the period. So a shorter period never gives another answer.
 *
 * Memory follows the number of changes in that time.
 */
#ifndef IBTENANT_AUDIT_PAST_PAST_H
#define IBTENANT_AUDIT_PAST_PAST_H

#include "audit/history/history.h"
#include "audit/past/spans.h"
#include "audit/record.h"

#define DEFAULT_MAX_GAP (5 * MINUTE)

enum party_kind {
	PARTY_TENANT,
	PARTY_LEASE,
	PARTY_MANAGEMENT,
	PARTY_SERVICE,
	PARTY_HOST, /* in no tenant, but in a plain partition */
	PARTY_SWITCH,
	PARTY_FREE,
	PARTY_QUARANTINED,
};

/* Whose a port is: a tenant, which is one continuous life of a name, or else a host in one role. */
struct party {
	enum party_kind kind;
	uint32_t number; /* its place in past.parties */
	const char *name;
	const char *label; /* the name, and its end if a later tenant has it within the period */
	/* Tenants and leases only. `from` is 0 for one that is older than all that was read. */
	struct span life;
	uint16_t pkey;         /* the last within the period */
	const char *user;      /* of a lease; may be NULL */
	bool reserves_spines;  /* at some time up to the period's end */
	struct party *earlier; /* the tenant that had the name before */
};

static inline bool party_is_tenant(const struct party *party)
{
	return party->kind <= PARTY_LEASE;
}

/* "tenant", "lease", "management", "service", "host", "switch", "free" or "quarantined". */
const char *party_kind_name(enum party_kind kind);

/* A port with its names, which can change. The texts may be NULL. */
struct label {
	uint64_t guid;
	const char *host;
	const char *name;
	const char *at;
	uint32_t number; /* its place in past.labels */
};

/* What a set of keys goes by. */
enum basis {
	BASIS_DECIDED,
	BASIS_READ, /* from the devices, which JSON calls "seen" */
	BASIS_COUNT,
};

enum trouble {
	TROUBLE_NONE,
	TROUBLE_UNCONFIRMED,
	TROUBLE_DRIFT,
};

/* Equal states and equal tables have equal addresses. */
struct port_state {
	const struct party *party;
	const struct pkeys *keys[BASIS_COUNT];
	/* Keys that were taken from it while it did not answer, and that it may have; or NULL. */
	const struct pkeys *withdrawn;
	const char *problem; /* NULL with no trouble */
	int64_t found; /* of drift; before then, the BASIS_READ keys are only what it may have had
			*/
	enum trouble trouble;
	enum port_status status;
	enum node_type type;
	bool present;  /* a port that is not on the fabric has its owner, and reaches nothing */
	bool unread;   /* it did not answer, so it may hold more than its BASIS_READ keys */
	bool held;     /* it does not follow the policy, and only keeps keys that it had */
	bool disputed; /* it is held, and the policy has meanwhile named it for another tenant */
};

/* A time in which nothing about one port changed. */
struct stint {
	int64_t from;
	int64_t until;
	const struct label *label;
	const struct port_state *state;
	uint32_t change;
	uint32_t previous; /* the port's stint before, as past_stint() takes it */
};

struct stint_list ARRAY_OF(const struct stint *);

static inline struct span stint_span(const struct stint *stint)
{
	return (struct span){ stint->from, stint->until, stint->change };
}

/* A record that tells of an event, with the round that followed from it. Texts may be NULL. */
struct change {
	int64_t time;
	int64_t settled; /* the instant of its round */
	uint64_t seq;
	uint64_t generation;
	const char *type;       /* of the record, or "crash" or "reading" */
	const char *cause_text; /* as logged, even if `cause` is CAUSE_OTHER */
	const char *actor;      /* as JSON text */
	const char *reason;
	const char *detail;
	enum cause cause;
	uint32_t log;
	uint32_t ports;       /* that were decided */
	uint32_t first_stint; /* those that its round began, as past_stint() takes it */
	uint32_t stint_count;
	bool repeat; /* another log's record of the same generation stands for this one */
};

/* What a key stood for, for a time. */
struct key_use {
	struct span span;
	enum partition_kind kind;
	const char *name;
	const char *noun;          /* as partition_noun(), or "management" or "lease" */
	const char *place;         /* "file:line", or "built in" */
	const struct party *owner; /* of a share */
	const struct party **bridges;
	size_t bridge_count;
};

struct key_uses ARRAY_OF(struct key_use);

/* The names on one side of an assertion. */
struct statement_side ARRAY_OF(const char *);

/* One wording of a `never` or `must`. It has *lapsed*, as reports say, once it is taken out. */
struct statement {
	const char *name;
	const char *text;
	const char *place;
	bool must;
	bool from_all;
	struct statement_side sides[2]; /* `from` or `from_all_but`, and `to` */
	struct spans in_force;
	/* When the policy asserted less than this of ports that it still had. */
	struct spans lapses;
};

/* A tenant that got a name only after the assertion had gone is not the one that it names. */
static inline bool statement_knows(const struct statement *statement, const struct party *tenant)
{
	return spans_find(&statement->in_force, tenant->life.from, tenant->life.until);
}

/* A time in which no master watched the fabric and recorded it. */
struct gap {
	struct span span;
	json_t *causes;   /* kind -> words */
	bool same_tables; /* every table was read on both sides, and none differed */
	bool bridged;     /* that, and it is short, so it counts as watched */
};

struct standing_alarm {
	const char *kind;
	const char *message; /* the first of the period */
	int64_t told;        /* when that was */
	bool warning;
	struct spans spans;
};

/* QoS tables that were found changed. The log does not say when they were last right. */
struct qos_drift {
	int64_t found;
	const char *at; /* "host:port" or "switch/number", with a GUID for a name that is lacking */
	bool repaired;
};

struct past_request {
	const char *const *state_dirs;
	size_t count;
	int64_t from; /* INT64_MIN for when the fabric was first watched */
	int64_t to;   /* which belongs to the period; INT64_MAX for the end of the logs */
	int64_t max_gap;
	/* Read a day around the period, to find the assertions that are missing in it. */
	bool follow_lapses;
};

struct past {
	struct past_request request; /* its `state_dirs` are borrowed */
	int64_t from;
	int64_t to;
	struct ARRAY_OF(struct stint) stints;
	struct ARRAY_OF(struct change) changes; /* by time */
	struct ARRAY_OF(struct party *) parties;
	struct ARRAY_OF(struct label *) labels;
	struct key_uses *key_uses; /* for each key, by time */
	struct ARRAY_OF(struct statement *) statements;
	struct ARRAY_OF(struct gap) gaps;
	struct spans unwatched; /* the gaps that are not bridged */
	struct ARRAY_OF(struct standing_alarm) alarms;
	struct ARRAY_OF(struct qos_drift) qos_drifts;

	/* These are about the period as it was loaded, whatever past_narrow() does. */
	json_t *writers;        /* each as replay_writer() gives it, with its "log" */
	json_t *postures;       /* the records in force during it, the latest last */
	int64_t readings;       /* runs of `verify --record` */
	int64_t last_read_back; /* when the last reading of every port began; 0 if none is known */
	uint64_t generation;    /* at its end */
	bool policy_unknown;    /* a policy could not be rebuilt from the log */
	struct diags damage;    /* errors, if the part of the logs that was read is in doubt */

	struct arena *arena;
	struct pool texts;
	struct pool tables;
	struct pool states;
	struct pool label_pool;
};

/* Accepts NULL. */
void past_free(struct past *past);

/* Both count from 1, and give NULL for 0. */
const struct change *past_change(const struct past *past, uint32_t number);
const struct stint *past_stint(const struct past *past, uint32_t number);

static inline bool past_covers(const struct past *past, int64_t from, int64_t until)
{
	return from <= past->to && until > past->from;
}

/* When a span can have begun: at the first record of its round. */
int64_t past_start(const struct past *past, const struct span *span);
/*
 * Makes an answer of a set: starts each span by past_start(), tidies, and cuts it to the period.
 * A span that was there before loses its change, and one that outlasts it goes on FOREVER.
 */
void past_clip(const struct past *past, struct spans *spans);
/* Whether a master was watching at any time of this span, within the period. */
bool past_watched(const struct past *past, const struct span *span);
/* Whether this stint's withdrawn keys would reach one of `others`. */
bool past_may_reach(const struct stint *stint, const struct stint_list *others);
/* NULL if no policy had the key at any time of the span. */
const struct key_use *past_key_use(const struct past *past, uint16_t pkey, const struct span *span);
/* Whether this is a tenant or lease that lived in the period. */
bool past_has_tenant(const struct past *past, const struct party *party);
/* Cuts the period to a tenant's life. Returns whether that made it shorter. */
bool past_narrow(struct past *past, const struct party *tenant);
/* The last tenant or lease of that name that lived in the period; NULL if there is none. */
const struct party *past_find_tenant(const struct past *past, const char *name);

#endif

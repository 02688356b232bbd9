/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One run of `ibtenant diagnose`. It pairs the ports into rails, and puts each rail through the
 * checks below. The devices decide every result, and the policy explains it. A check adds a finding
 * for what is wrong, and for what it cannot read. Running out of memory sets `failed`.
 */
#ifndef IBTENANT_CLI_DIAGNOSE_DIAGNOSIS_H
#define IBTENANT_CLI_DIAGNOSE_DIAGNOSIS_H

#include "cli/live/live.h"
#include "policy/routing/analysis.h"

#define MAX_RAILS 16384
#define NO_SL (-1)

enum effect {
	EFFECT_FAULT,   /* a job fails, or is slow or unreliable */
	EFFECT_UNKNOWN, /* something could not be read */
	EFFECT_WARNING, /* a job works all the same */
};

/* An earlier kind is shown first, as it is the likelier root of the others. */
enum finding_kind {
	FINDING_ISOLATED,
	FINDING_TENANTS,
	FINDING_SWITCH_MISSING,
	FINDING_CABLING,
	FINDING_HOST_OFF,
	FINDING_PORT_DOWN,
	FINDING_QUARANTINE,
	FINDING_NOT_ACTIVE,
	FINDING_PKEY,
	FINDING_ROUTE,
	FINDING_SL,
	FINDING_MTU,
	FINDING_DEGRADED,
	FINDING_ERRORS,
	FINDING_LINK_DOWN,
	FINDING_UNREAD,
};

struct finding {
	enum effect effect;
	enum finding_kind kind;
	const char *subject; /* one of a kind and effect is kept for each subject */
	const char *message;
	const char *fix;

	/* Set by add_finding(). */
	size_t serial;
	size_t rails;
	const struct rail *last_rail;
};

/* A port of each side, which are to talk to each other. */
struct rail {
	const struct decision *ends[2];
	/* From each end, every port that sends, its own first. Empty unless the route arrives. */
	struct route_hops paths[2];
	const struct finding *first; /* of its findings */

	/* Each is 0 or NULL where the checks did not get that far. */
	uint16_t pkey;                     /* at index 0 of both */
	const struct partition *partition; /* of that key */
	uint32_t rate_mbps;                /* of the slowest link */
	uint16_t mtu;
	bool sls_known;
	uint16_t blocked_sls; /* a bit for each SL that does not get through */
};

struct diagnosis {
	struct live *live;
	const struct decisions *decisions;
	const struct policy *policy;
	json_t *alarms;  /* the plugin's, by kind and then by subject; NULL if there is no plugin */
	bool has_master; /* the plugin is that of the master */
	int sl;          /* the job's, or NO_SL */
	int64_t interval; /* between two readings of the counters */

	struct arena *arena;
	struct forwarding forwarding; /* with the blocks that routes have needed so far */
	struct ARRAY_OF(struct rail) rails;
	struct ARRAY_OF(struct finding *) findings;
	const char *missing_switches; /* as a host list; NULL if none is */
	const struct fabric_port
		*blind;    /* the first switch port that discovery could not see behind */
	size_t neighbours; /* if not 0, each host is paired with only so many that follow it */
	bool failed;

	/* Private to diagnosis.c. */
	void *findings_by_subject;
	void *replies;
	bool *silent; /* by node index */
};

/* Takes the fabric from `live`. False when out of memory. Close it either way. */
bool diagnosis_open(struct diagnosis *run);
void diagnosis_close(struct diagnosis *run);

/* These give text that lasts as long as the run, and never NULL. */
const char *phrase(struct diagnosis *run, const char *format, ...) PRINTF_LIKE(2, 3);
/* It frees the buffer. */
const char *phrase_of(struct diagnosis *run, struct buf *text);
/* "gpu01:mlx5_0" or "leaf01/7". */
const char *device_port_name(struct diagnosis *run, const struct fabric_port *port);
/* That of one end, and the same from either. */
const char *link_name(struct diagnosis *run, const struct fabric_port *port);
const char *end_name(struct diagnosis *run, const struct decision *end);
const char *switch_label(struct diagnosis *run, const struct fabric_node *node);

/* `rail` is NULL for a finding that concerns none in particular. */
void add_finding(struct diagnosis *run, struct rail *rail, struct finding cause);
/* For qsort() on pointers to findings: the most important first. */
int compare_findings(const void *left, const void *right);
/* Adds that `what` of this port's device could not be read, for the error of a struct smp. */
void add_unread(struct diagnosis *run, struct rail *rail, const struct fabric_port *port,
		const char *what, int error);

/* NULL if it could not be read. */
static inline const struct port_info *port_info_of(const struct diagnosis *run,
						   const struct fabric_port *port)
{
	return discovered_port_info(live_discovery(run->live), port);
}

/* The reply to a Get, which is sent once for all rails. Look at its `error`. */
const struct smp *read_once(struct diagnosis *run, const struct fabric_port *port,
			    enum smp_attribute attribute, uint32_t modifier);
/* The first `count` entries of a port's PKey table, or all if it has fewer. 0 or -errno. */
int read_pkeys(struct diagnosis *run, const struct fabric_port *port, size_t count, uint16_t *keys,
	       struct pkeys *table);

/*
 * Pairs each host of `a` with each other host of `b`. If `b` is NULL, it pairs those of `a` among
 * themselves, and sets `neighbours` if they are too many. False if that gives over MAX_RAILS.
 */
bool pair_rails(struct diagnosis *run, const struct guids *a, const struct guids *b);

/* Sets `missing_switches` and `blind`, which the checks need. */
void survey_fabric(struct diagnosis *run);

/* The checks, in order. Those that return false leave the later ones nothing to look at. */
bool check_ends(struct diagnosis *run, struct rail *rail);
void check_index0(struct diagnosis *run, struct rail *rail);
void check_quarantine(struct diagnosis *run, struct rail *rail);
bool check_active(struct diagnosis *run, struct rail *rail, const struct fabric_port *port);
bool check_route(struct diagnosis *run, struct rail *rail);
void check_links(struct diagnosis *run, struct rail *rail);
void check_switch_keys(struct diagnosis *run, struct rail *rail);
void check_lanes(struct diagnosis *run, struct rail *rail);
/* For all rails at once, as it may have to wait. */
void check_errors(struct diagnosis *run);
/* For what is on no rail. */
void check_other_switches(struct diagnosis *run);
void check_lost_links(struct diagnosis *run);

/* The SL that the policy gives a rail's traffic. */
static inline unsigned int rail_sl(const struct rail *rail)
{
	return rail->partition ? rail->partition->sl % SERVICE_LEVELS : 0;
}

/* As doc/troubleshooting.md describes it. `to` may be NULL. NULL when out of memory. */
json_t *diagnosis_to_json(struct diagnosis *run, const char *from, const char *to);
void format_diagnosis(struct buf *out, const json_t *result);

#endif

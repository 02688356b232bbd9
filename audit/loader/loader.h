/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The state of a load. Only this folder uses it.
 *
 * load.c walks the logs and hands each record on. rounds.c groups records into rounds, and at the
 * end of one has tenants.c follow the policy and ports.c begin new stints. The other files serve
 * these. Each is declared below after all that it calls.
 */
#ifndef IBTENANT_AUDIT_LOADER_LOADER_H
#define IBTENANT_AUDIT_LOADER_LOADER_H

#include "audit/past/past.h"

/* A port as the records so far have it. The end of a round makes that its stint. */
struct followed_port {
	uint64_t guid; /* the key in its pool */
	const struct label *label;
	struct port_state state; /* without the party */
	const char *tenant;
	uint32_t stint;  /* its latest */
	int64_t read_at; /* when its table was last read; 0 if not known */
	bool known;      /* it is on the fabric or in the inventory */
	bool in_round;
	bool awaited;  /* it has a decision, and no outcome yet */
	bool answered; /* it has an outcome in this round */
	bool missed;   /* the master has started anew, and has not named it yet */
};

/* The records that take effect together. */
struct round {
	uint32_t change; /* 0 when none is under way */
	struct ARRAY_OF(struct followed_port *) ports;
	size_t awaited;
	bool read;    /* a table has been read in it */
	bool granted; /* a port was read with a decided key that it had lacked */
	bool decided; /* it has more than a policy */
	bool snapshot;
	bool by_plugin; /* its policy was made here, while the writer ran */
	bool accepted;  /* the followed master accepted a policy in it */
};

struct log_state {
	bool running;
	int64_t last_time;
	const char *reader;  /* the actor of the run of `verify` that is under way */
	int64_t policy_time; /* when it last accepted a policy */
};

struct loader {
	struct past *past;
	struct history *history;
	struct diags *diags;
	struct log_state *logs;
	size_t log;              /* the log that is followed, which is the last master's */
	struct replay *replay;   /* of that log */
	const struct view *view; /* of that replay, which has a new one after each snapshot */
	int64_t now;

	struct round round;
	uint32_t *granted_in; /* by key, with its membership bit: the last round that granted it */
	struct pool port_pool;
	struct ARRAY_OF(struct followed_port *) ports;
	size_t absent; /* how many were off the fabric after the last round */
	bool any_missed;
	bool ask_policy;        /* only the policy can tell what a port that has left now is */
	int64_t last_read_back; /* when the last reading of every port began */
	struct spans repeats;   /* the times that came twice, as the clock was set back */
	size_t judged_gaps;     /* those before this one have had a reading since they ended */

	uint64_t missing_master; /* the last whose log was asked for */

	struct pool generations;   /* of the shared store that have a change; see changes.c */
	uint64_t first_generation; /* the highest of that store's when the walk began */

	struct bundle *bundle;      /* as of the last round */
	struct bundle *next_bundle; /* as of this one */
	struct policy *policy;      /* the last that was compiled */
	struct pool names;          /* of struct name_entry */
	struct pool statements;     /* of struct statement_entry */
	struct ARRAY_OF(struct party *) suspended;
};

static inline struct stint *stint_at(struct past *past, uint32_t number)
{
	return &past->stints.items[number - 1];
}

/*
 * tables.c: PKey tables and port states that last as long as a past. Equal ones have equal
 * addresses.
 */

const struct port_state *state_keep(struct past *past, const struct port_state *state);
const struct pkeys *table_keep(struct past *past, struct pkeys table);
const struct pkeys *table_join(struct past *past, struct pkeys table, struct pkeys more);
/* Those of `keys` that `others` covers, or with `covered` false, those that it does not. */
const struct pkeys *table_filter(struct past *past, struct pkeys keys, struct pkeys others,
				 bool covered);

/* parties.c: the parties of a past that is being loaded, by name. */

struct name_entry {
	const char *name; /* with `kind`, the key in its pool */
	uint64_t kind;
	struct party *party;
	uint32_t stated_in; /* the last change whose new files have this tenant */
};

struct name_entry *parties_entry(struct loader *loader, enum party_kind kind, const char *name);
/* Gives the entry's name to a new party. */
struct party *parties_add(struct past *past, struct name_entry *entry, enum party_kind kind,
			  const char *name);
/* The tenant that has this name, or had it last. It is added if none has. */
struct party *parties_tenant(struct loader *loader, const char *name);
/* The same, but NULL if none has had it. */
const struct party *parties_known_tenant(struct loader *loader, const char *name);
/* The party of a port that is in no tenant. */
const struct party *parties_host(struct loader *loader, enum party_kind kind, const char *name);
/* Labels the tenants whose names were given out again. */
void parties_finish(struct loader *loader);

/* key_uses.c: follows what each key stands for. */

void key_use_begin(struct past *past, uint16_t pkey, struct key_use use);
void key_use_end(struct past *past, uint16_t pkey, int64_t time);
/* For all keys but the leases', from loader->policy. `before` is the one compiled before it. */
void key_uses_settle(struct loader *loader, const struct policy *before, int64_t time);

/* changes.c: lists the events of a period. */

/* Adds a change for the event, and returns its number. */
uint32_t changes_add(struct loader *loader, const struct history_event *event, const char *type);
/* The same for an event that is no part of a round, if it is one to tell of. */
void changes_note(struct loader *loader, const struct history_event *event);
struct change *change_at(struct past *past, uint32_t number);

/* watch.c: follows gaps and standing alarms. */

/* The gap that has not ended yet; NULL if there is none. */
struct gap *watch_open_gap(const struct past *past);
/* Judges the time from loader->now until `next`, in which there is no record. */
void watch_pass_time(struct loader *loader, int64_t next);
/* Notes that tables read at `time` differ from before the gaps that no round has followed yet. */
void watch_note_difference(struct loader *loader, int64_t time);
void watch_note_clock(struct loader *loader, const struct log_line *line);
void watch_note_reading(struct loader *loader);
/* Every port has been read since then, which settles the gaps that had ended. */
void watch_note_read_back(struct loader *loader, int64_t since);
void watch_note_alarm(struct loader *loader, const json_t *alarm);
/* Whether this is an alarm, or its end, that tells of held ports. */
bool watch_is_about_holds(const json_t *record);
bool watch_has_holds(const struct loader *loader);
/* Brings the standing alarms in line with the followed master's. */
void watch_review_alarms(struct loader *loader);
void watch_finish(struct loader *loader);

/* statements.c: follows the operator's assertions. */

void statements_settle(struct loader *loader, int64_t time);
bool statements_are_lapsed(const struct past *past);
void statements_finish(struct past *past);

/* ports.c: follows the ports, and makes their stints. */

/* Adds the port if it is new. */
struct followed_port *ports_follow(struct loader *loader, uint64_t guid);
/* Takes a decision, an outcome or a port that left. The event must have joined the round. */
void ports_take_record(struct loader *loader, const struct history_event *event);
/* Takes every port of the followed master. Those that it lacks are gone once it has read any. */
void ports_take_view(struct loader *loader);
/* Takes names, and the ports that are not on the fabric, from loader->policy. */
void ports_take_policy(struct loader *loader);
/* Holds have begun or ended, which no decision tells of if a port keeps its keys. */
void ports_note_holds(struct loader *loader);
/* A run of `verify` has ended, whose snapshot was a reading. */
void ports_note_reading(struct loader *loader);
/* Begins the stint of a port that has come onto the fabric, ahead of the round's end. */
void ports_show_arrival(struct loader *loader, struct followed_port *port, uint32_t change);
void ports_drop_missed(struct loader *loader);
/* Begins new stints for the ports that the round changed. Returns whether tables differ. */
bool ports_settle(struct loader *loader, int64_t time);
/* The state of the port's stint that has not ended yet; NULL if there is none. */
const struct port_state *ports_open_state(const struct past *past,
					  const struct followed_port *port);

/* drift.c: writes drift back into a port's stints. */

/* Takes a record of drift, which is no part of a round. */
void drift_take(struct loader *loader, const struct history_event *event);
/* Takes a "qos" record that tells of drift. */
void drift_take_qos(struct loader *loader, const struct history_event *event);

/* tenants.c: follows the policy and the tenants' lives. */

/* Brings tenants, keys and assertions up to loader->next_bundle. */
void tenants_settle(struct loader *loader, int64_t time);

/* rounds.c: groups records into rounds. */

/* Ends the round under way if `event` cannot belong to it. Call it before taking the event. */
void round_consider(struct loader *loader, const struct history_event *event);
/* Makes `event` part of the round under way, or begins one with it. */
void round_join(struct loader *loader, const struct history_event *event);
void round_end(struct loader *loader);

#endif

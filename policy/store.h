/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the state folder remembers across restarts. Small policy files travel in one state file,
 * whose rename makes a save take effect; large ones are kept beside it once, by digest. So a usual
 * save costs two syncs, however many files the policy has.
 */
#ifndef IBTENANT_POLICY_STORE_H
#define IBTENANT_POLICY_STORE_H

#include "policy/bundle.h"
#include "policy/port_notes.h"

#define STORE_FOLDER "policy"
#define STORE_PARTITION_FILE "partitions.conf"

/* Why a manager's policy may be out of date. Of two reasons, the later one here is kept. */
enum lapse {
	LAPSE_NONE,
	LAPSE_BEHIND,       /* the audit log or running ports show a change that the store lacks */
	LAPSE_OTHER_MASTER, /* another subnet manager has been master */
	LAPSE_RESTORED,     /* the state is a copy, or was lost */
};

/* "behind", "other_master" or "restored"; NULL for none. */
const char *lapse_name(enum lapse lapse);
/* The reverse. A reason that only a later release knows is still a reason. */
enum lapse lapse_named(const char *name);

/* Names one head of the shared store (policy/head.h). All is 0 for none. */
struct head_mark {
	uint64_t history;  /* the wall time at which this line of heads was founded */
	uint64_t epoch;    /* grows whenever a manager claims the store */
	uint64_t sequence; /* grows with every write */
	uint64_t master;   /* the port GUID of the manager that has this epoch */
	uint64_t run;      /* the wall time at which that manager started */
};

json_t *head_mark_to_json(const struct head_mark *mark);
/* `object` may be NULL. */
struct head_mark head_mark_from_json(const json_t *object);
bool head_mark_equal(const struct head_mark *a, const struct head_mark *b);

struct stored_state {
	uint64_t generation;     /* 0 before the first good policy */
	struct bundle *in_force; /* NULL likewise */
	struct bundle *previous; /* what a rollback returns to; may be NULL */
	int64_t confirm_by;      /* wall time at which in_force is rolled back; 0 for never */
	char rolled_back[DIGEST_TEXT_SIZE]; /* files_digest that was undone; "" after an apply */
	uint16_t last_lease_pkey;
	bool standby; /* another subnet manager was master when this was saved */
	bool running; /* as master; left set by a crash, or by a disk that failed before the stop */
	bool has_partner; /* another has been seen, and no apply has been made without one since */
	bool timer_dropped; /* a lapse ended the timer of a change that is still not confirmed */
	bool from_first_release; /* never saved; no round has been run since it was loaded */
	enum lapse lapse; /* has happened, and no sweep has put the ports in doubt for it yet */
	enum lapse doubt; /* has put ports in doubt, and no apply has ended that yet */
	struct port_notes notes;

	/* Only with a shared store. */
	uint64_t preferred;        /* the manager that `handover` chose last, by GUID; or 0 */
	struct head_mark followed; /* the head that this state descends from */
	struct bundle *agreed;     /* in_force without the edits that the store lacks; or NULL */
	struct bundle *offered;    /* what writes since then may have put there; or NULL */
	bool sole_master;          /* we have claimed an epoch, and there has been no lapse since */
	bool went_back;            /* the store was found older than `followed` */
	char folder_base[DIGEST_TEXT_SIZE]; /* the last files in force that our folder has seen */
};

/*
 * Returns 0, -ENOENT where nothing was ever saved, or another -errno with an error in `diags`.
 * After a failure `state` is empty. It is safe to load while the plugin saves. A state file that
 * is not the very file that was saved, but a copy of it, loads with LAPSE_RESTORED.
 */
int store_load(const char *state_dir, struct stored_state *state, struct diags *diags);
/* Durable on return. Returns 0 or -errno, which leaves the previous save in effect. */
int store_save(const char *state_dir, const struct stored_state *state);
/* Renames a damaged store, so that no save destroys it. `kept` has PATH_MAX bytes for its path. */
int store_set_aside(const char *state_dir, char *kept);
/* Whether a state file is there; cheap enough to ask often. Saving again rebuilds what is lost. */
bool store_exists(const char *state_dir);
/* Removes the files that `state`, as last saved, does not need. */
void store_prune(const char *state_dir, const struct stored_state *state);

/* Returns 0 or -ENOMEM. Clear `copy` either way. */
int stored_state_copy(const struct stored_state *state, struct stored_state *copy);
/* Whether they would be stored alike. It must compare every member that store_save() writes. */
bool stored_state_equal(const struct stored_state *a, const struct stored_state *b);
void stored_state_clear(struct stored_state *state);

#endif

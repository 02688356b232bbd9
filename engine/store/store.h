/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * All that the engine reads from a disk or writes to one: its state, the audit log, the safety net
 * and the policy files. folder_store.h is the store that keeps them in folders.
 *
 * A disk that hangs must not stop sweeps, revocations or `status`. So no operation but open() and
 * load() waits for longer than osmtenant.disk_timeout. From then on they fail at once with -ETIME,
 * until the disk has answered.
 */
#ifndef IBTENANT_ENGINE_STORE_STORE_H
#define IBTENANT_ENGINE_STORE_STORE_H

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "lib/base/buf.h"
#include "lib/base/diag.h"
#include "lib/log/log.h"
#include "policy/bundle.h"
#include "policy/store.h"

/* What a starting engine finds in its store. */
struct found_state {
	struct stored_state state;
	bool blank;               /* no state, and no sign of `ibtenant activate` */
	bool lost;                /* no policy is stored, but the audit log shows one in force */
	char set_aside[PATH_MAX]; /* where a damaged state was moved to, or "" */
};

enum save_task {
	SAVE_PLAIN,
	SAVE_AND_TIDY,       /* also signs, rotates and prunes, and puts back what was deleted */
	SAVE_AND_ROTATE_KEY, /* also changes the audit log's signing key */
};

/* One save: it commits the log, then writes the state, then the safety net. */
struct save {
	enum save_task task;
	struct log *log; /* lent, see log_lend() */
	struct stored_state state;
	bool save_state;
	struct buf net;
	bool save_net; /* left set, or set, if the safety net is still to be written */
	json_t *actor; /* of a rotation */

	/* Each is 0 or -errno. One that is set beforehand leaves its step out. */
	int log_error;
	int state_error;
	int net_error;
	int rotate_error;
	int protect_error; /* why other users may be able to read the store */
};

enum look_back {
	LOOK_FOR_POLICY,  /* of the generation with that number */
	LOOK_FOR_CHANGES, /* on the page with that number */
};

struct store {
	const struct store_class *class;
	/* The store's from start_save() until collect() returns 0, and the engine's otherwise. */
	struct save save;
};

struct store_class {
	/* Takes the store for this manager alone. 0 or -errno; a full disk is no error yet. */
	int (*open)(struct store *store, struct log **log);
	/* Returns 0, or -errno with the store left as it is. */
	int (*load)(struct store *store, struct found_state *found, struct diags *diags);

	void (*start_save)(struct store *store);
	/* 0 if no save is running. Else -ETIME if it is overdue, or without `wait` -EINPROGRESS. */
	int (*collect)(struct store *store, bool wait);
	/* Tells the log's readers that records are waiting. `lock` is from log_note_overdue(). */
	void (*fall_behind)(struct store *store, int lock);
	/* Takes the log, and closes it. Only while no save is running. */
	void (*close_log)(struct store *store, struct log *log);

	/*
	 * Reads the policy files, and adds the generated sources of `in_force`, which may be NULL.
	 * Returns 0 or -ETIME. The bundle is NULL after an error, which is in `diags`.
	 */
	int (*read_files)(struct store *store, struct bundle *in_force, struct bundle **bundle,
			  struct diags *diags);
	/*
	 * The same without a long wait. Returns true once a read has ended. With no `patience`, one
	 * call may begin the read and a later one end it, so only the bundle's files can be relied
	 * on. With some, the read is one that began in this call.
	 */
	bool (*poll_files)(struct store *store, struct bundle *in_force, int64_t patience,
			   struct bundle **bundle, struct diags *diags);
	/* Whether a read of the policy files is overdue. */
	bool (*files_hang)(struct store *store);
	/* 1 if the two paths are equal or name one file, 0 if not, or -errno. */
	int (*same_file)(struct store *store, const char *one, const char *other);
	/* Gives an answer as in look_back.h, or -errno. NULL if the store keeps no past. */
	int (*look_back)(struct store *store, enum look_back what, uint64_t number,
			 json_t **answer);
};

#define STORE_FIX_HUNG "check the disk or file server that holds it"

/* The text for a -errno that may be -ETIME. */
static inline const char *store_strerror(int error)
{
	return error == -ETIME ? "the disk does not answer" : strerror(-error);
}

#endif

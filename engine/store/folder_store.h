/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * No code that holds the plugin's lock touches a disk itself, since a disk that hangs would stop
 * sweeps, revocations and `status`. File work runs on threads of its own (lib/base/io_thread.h). A
 * call that needs its result waits for at most osmtenant.disk_timeout, and from then on calls fail
 * at once with -ETIME, until the disk has answered.
 *
 * Here are the reads. persist.h has the state folder. All need the plugin's lock.
 */
#ifndef IBTENANT_ENGINE_STORE_FOLDER_STORE_H
#define IBTENANT_ENGINE_STORE_FOLDER_STORE_H

#include "lib/base/io_thread.h"
#include "plugin/core/plugin.h"

/* Returns 0 or -ENOMEM. */
int disk_create(struct plugin *plugin);
void disk_destroy(struct plugin *plugin);
/* Raises or clears the alarm about a policy folder that does not answer. */
void disk_tick(struct plugin *plugin);

/* bundle_read() of the policy folder, with the generated sources of the policy in force. */
struct bundle *disk_read_policy(struct plugin *plugin, struct diags *diags);
/*
 * The same without a long wait. Returns true once a read has ended, and gives its result, which is
 * NULL after an error. With no `patience`, one call begins the read and a later one ends it; rely
 * only on the bundle's files then. With some, the read is one that began in this call.
 */
bool disk_poll_policy(struct plugin *plugin, int64_t patience, struct bundle **bundle,
		      struct diags *diags);

/*
 * For any other look at files: runs `look`, which may use nothing but `question`, and gives its
 * answer. Takes `question`, which must share no value with the caller. Returns 0 or -errno; a NULL
 * question or answer means -ENOMEM.
 */
int disk_look(struct plugin *plugin, json_t *(*look)(const json_t *question), json_t *question,
	      json_t **answer);
/* 1 if the two paths are equal or name one file, 0 if not, or -errno. */
int disk_same_file(struct plugin *plugin, const char *one, const char *other);

/*
 * Runs a job that the plugin cannot start without, for as long as it takes. OpenSM is not on the
 * fabric yet, so that holds nobody up. Returns 0, or -ETIME once OpenSM has been told to exit.
 */
int disk_run_at_start(struct plugin *plugin, struct io_thread *thread);

/* The text for a -errno that may be -ETIME. */
const char *disk_strerror(int error);

#endif

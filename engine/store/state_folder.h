/* SPDX-License-Identifier: BSD-2-Clause */
/* What the state folder's thread does for persist.c. It has its own copy of all that it uses. */
#ifndef IBTENANT_ENGINE_STORE_STATE_FOLDER_H
#define IBTENANT_ENGINE_STORE_STATE_FOLDER_H

#include <sys/stat.h>

#include "lib/log/log.h"
#include "engine/store/found_state.h"
#include "engine/core/options.h"

enum persist_task {
	PERSIST_OPEN,   /* takes `lock` and opens `log` */
	PERSIST_LOAD,   /* fills `found` and `diags` */
	PERSIST_SAVE,   /* commits `log`, then saves `state` and `net` as asked */
	PERSIST_TIDY,   /* the same, with housekeeping */
	PERSIST_ROTATE, /* the same, with a new signing key */
	PERSIST_CLOSE,  /* closes `log` */
};

struct persist_job {
	struct options options;
	struct log_options log_options;

	enum persist_task task;
	struct log *log;
	struct stored_state state;
	struct found_state found;
	struct diags diags;
	json_t *actor; /* of a rotation */
	struct buf net;
	bool save_state;
	bool save_net; /* left set, or set, if the safety net is still to be written */

	/* Each is 0 or -errno. One that is set beforehand leaves its step out. */
	int log_error;
	int state_error;
	int net_error;
	int rotate_error;

	/* Kept from one job to the next. */
	int lock; /* the state folder's descriptor, or -errno */
	int protect_error;
	bool unpruned;
	struct stat net_written;
};

/* `context` is the job. */
void persist_job_run(void *context);

#endif

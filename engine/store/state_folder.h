/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads and writes the state folder. Each function blocks for as long as the disk takes. */
#ifndef IBTENANT_ENGINE_STORE_STATE_FOLDER_H
#define IBTENANT_ENGINE_STORE_STATE_FOLDER_H

#include <sys/stat.h>

#include "engine/core/options.h"
#include "engine/store/store.h"
#include "lib/base/diag.h"
#include "lib/log/log.h"

/* Set `options`, and `lock` to -EBADF. The rest starts as zero. */
struct state_folder {
	struct options options;
	int lock; /* the folder's descriptor, or -errno */
	int protect_error;
	bool unpruned;
	struct stat net_written;
};

/* Locks the folder and opens its log. Returns 0 or -errno; -EBUSY if another manager has it. */
int state_folder_open(struct state_folder *folder, const struct log_options *options,
		      struct log **log);
void state_folder_close(struct state_folder *folder);
/* Tells a first start from a lost or damaged state. Returns 0, or -errno with nothing changed. */
int state_folder_load(const char *state_dir, struct found_state *found, struct diags *diags);
void state_folder_save(struct state_folder *folder, struct save *save);

#endif

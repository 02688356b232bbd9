/* SPDX-License-Identifier: BSD-2-Clause */
/* The "osmtenant." words of event_plugin_options. */
#ifndef IBTENANT_ENGINE_CORE_OPTIONS_H
#define IBTENANT_ENGINE_CORE_OPTIONS_H

#include <limits.h>
#include <sys/types.h>

#include "audit/record.h"
#include "engine/core/store_options.h"
#include "lib/base/diag.h"
#include "lib/control/control.h"

struct options {
	char policy_dir[PATH_MAX];
	char state_dir[PATH_MAX];
	char metrics_file[PATH_MAX];
	char site[SITE_NAME_SIZE]; /* "" if not set */
	bool reload_on_hangup;
	bool disable_duplicates;      /* switch off the wrongly cabled port of a duplicate GUID */
	struct control_access access; /* with the permissions of permission.h */
	int64_t disk_timeout;
	int64_t verify_interval; /* 0 turns periodic reads off */
	uint64_t audit_rotate_bytes;
	int64_t audit_retention;
	struct store_options store;
	uint64_t store_after; /* the history of an earlier store, which the state has left; or 0 */
};

/* Sets the defaults, then what `words` (may be NULL) says. Each bad word is an error in `diags`. */
void options_parse(struct options *options, const char *words, struct diags *diags);

static inline struct recorder options_recorder(const struct options *options)
{
	return (struct recorder){ .writer = "plugin",
				  .site = options->site[0] ? options->site : NULL };
}

#endif

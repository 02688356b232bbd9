/* SPDX-License-Identifier: BSD-2-Clause */
/* How this host starts OpenSM, and which files it then uses. */
#ifndef IBTENANT_CLI_COMMON_OPENSM_UNIT_H
#define IBTENANT_CLI_COMMON_OPENSM_UNIT_H

#include <stdint.h>

#include "cli/common/opensm_program.h"

#define DROP_IN_FOLDER "/etc/systemd/system"

enum unit_kind {
	UNIT_NONE,
	UNIT_SINGLE,   /* opensm.service */
	UNIT_PER_PORT, /* opensm@GUID.service, as on Debian */
};

struct opensm_files {
	char conf[PATH_MAX];
	char cache[PATH_MAX]; /* the folder of guid2mkey */
};

/* `root` is put before every path, and is "" for this host itself. */
enum unit_kind opensm_unit_kind(const char *root);
/* The files of the OpenSM that systemd would start on the port `guid`, which may be 0. */
void opensm_unit_files(const char *root, const struct opensm_program *program, uint64_t guid,
		       struct opensm_files *files);
/* Puts in the files that the environment names instead, as in a lab. */
void opensm_files_from_environment(struct opensm_files *files);
/* A running OpenSM that takes its options from `conf`, or 0. */
int opensm_process_reading(const char *conf, const struct opensm_program *program);

#endif

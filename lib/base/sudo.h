/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Who was behind sudo. That is known only from SUDO_USER and SUDO_UID, which a process can set as
 * it likes, so it is taken only from those who could write the audit log anyway.
 */
#ifndef IBTENANT_LIB_BASE_SUDO_H
#define IBTENANT_LIB_BASE_SUDO_H

#include <jansson.h>
#include <stdbool.h>
#include <sys/types.h>

#define SUDO_USER_SIZE 256

/* All zero for nobody. */
struct sudo_caller {
	char user[SUDO_USER_SIZE]; /* any bytes, cut to fit */
	bool has_uid;
	uid_t uid;
};

struct sudo_caller sudo_of_self(void);
/* Nobody unless that process is still there, and runs as `uid`, which is root or our own user. */
struct sudo_caller sudo_of_process(pid_t pid, uid_t uid);
/* What a caller who runs as `uid` has stated, in the form of sudo_to_json(); else nobody. */
struct sudo_caller sudo_from_json(const json_t *statement, uid_t uid);
/* {"sudo_user", "sudo_uid"}, each null if it is not known. */
json_t *sudo_to_json(const struct sudo_caller *caller);

#endif

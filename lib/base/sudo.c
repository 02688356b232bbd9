/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads what sudo left in an environment. */
#include "lib/base/sudo.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

#define MAX_ENVIRONMENT ((size_t)1 << 20)
#define NO_UID ((uid_t)-1)

static bool is_believed(uid_t uid)
{
	return uid == 0 || uid == geteuid();
}

static struct sudo_caller caller_of(const char *user, uint64_t uid)
{
	struct sudo_caller caller = { 0 };

	if (!user || !*user)
		return caller;
	memcpy(caller.user, user, strnlen(user, sizeof(caller.user) - 1));
	caller.has_uid = uid < NO_UID;
	caller.uid = caller.has_uid ? (uid_t)uid : 0;
	return caller;
}

static struct sudo_caller from_variables(const char *user, const char *uid_text)
{
	uint64_t uid;

	return caller_of(user, uid_text && parse_u64(uid_text, &uid) ? uid : NO_UID);
}

struct sudo_caller sudo_of_self(void)
{
	return from_variables(getenv("SUDO_USER"), getenv("SUDO_UID"));
}

static const char *find_value(const struct buf *environment, const char *prefix)
{
	for (size_t at = 0; at < environment->length; at += strlen(environment->data + at) + 1)
		if (strncmp(environment->data + at, prefix, strlen(prefix)) == 0)
			return environment->data + at + strlen(prefix);
	return NULL;
}

struct sudo_caller sudo_of_process(pid_t pid, uid_t uid)
{
	struct sudo_caller caller = { 0 };
	struct buf environment = { 0 };
	struct stat status;
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/environ", (int)pid);
	fd = is_believed(uid) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0)
		return caller;
	/* The process id may be somebody else's by now. */
	if (fstat(fd, &status) == 0 && status.st_uid == uid &&
	    file_read_fd(fd, MAX_ENVIRONMENT, &environment) == 0)
		caller = from_variables(find_value(&environment, "SUDO_USER="),
					find_value(&environment, "SUDO_UID="));
	buf_free(&environment);
	close(fd);
	return caller;
}

struct sudo_caller sudo_from_json(const json_t *statement, uid_t uid)
{
	return caller_of(is_believed(uid) ? json_member_text(statement, "sudo_user", NULL) : NULL,
			 (uint64_t)json_member_integer(statement, "sudo_uid", NO_UID));
}

json_t *sudo_to_json(const struct sudo_caller *caller)
{
	return json_pack("{soso}", "sudo_user", json_text(caller->user[0] ? caller->user : NULL),
			 "sudo_uid", caller->has_uid ? json_integer(caller->uid) : json_null());
}

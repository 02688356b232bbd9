/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes and reads the names of the sealed log's files. */
#include "lib/log/names.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/base/file.h"

#define NAME_DIGITS 18

char *log_file_name(char out[LOG_NAME_SIZE], uint64_t first_seq)
{
	if (snprintf(out, LOG_NAME_SIZE, LOG_FOLDER "/%0*" PRIu64 ".jsonl", NAME_DIGITS,
		     first_seq) < 0)
		out[0] = '\0';
	return out;
}

bool log_file_base_number(const char *name, uint64_t *first_seq)
{
	if (strspn(name, "0123456789") != NAME_DIGITS || strcmp(name + NAME_DIGITS, ".jsonl") != 0)
		return false;
	*first_seq = strtoull(name, NULL, 10);
	return true;
}

bool log_file_number(const char *name, uint64_t *first_seq)
{
	size_t length = strlen(LOG_FOLDER "/");

	return strncmp(name, LOG_FOLDER "/", length) == 0 &&
	       log_file_base_number(name + length, first_seq);
}

bool log_name_is_public(const char *name)
{
	uint64_t number;

	return log_file_number(name, &number) || strcmp(name, LOG_PUBLIC_KEY) == 0 ||
	       strcmp(name, LOG_CHECKPOINT) == 0 || strcmp(name, LOG_KEY_HISTORY) == 0;
}

int log_file_path(char *out, const char *state_dir, uint64_t first_seq)
{
	char name[LOG_NAME_SIZE];

	return path_join(out, state_dir, log_file_name(name, first_seq));
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes and reads the names of the sealed log's files. */
#include "lib/log/names.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/base/file.h"

#define NAME_DIGITS 18
#define GUID_DIGITS 16

/* What follows `start`, or "". */
static const char *rest_of(const char *name, const char *start)
{
	return strncmp(name, start, strlen(start)) == 0 ? name + strlen(start) : "";
}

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
	return log_file_base_number(rest_of(name, LOG_FOLDER "/"), first_seq);
}

char *log_peer_name(char out[LOG_NAME_SIZE], uint64_t guid)
{
	if (snprintf(out, LOG_NAME_SIZE, LOG_PEERS "/0x%0*" PRIx64, GUID_DIGITS, guid) < 0)
		out[0] = '\0';
	return out;
}

bool log_peer_base_guid(const char *name, uint64_t *guid)
{
	const char *digits = rest_of(name, "0x");

	if (strspn(digits, "0123456789abcdef") != GUID_DIGITS || digits[GUID_DIGITS])
		return false;
	*guid = strtoull(digits, NULL, 16);
	return true;
}

bool log_peer_guid(const char *name, uint64_t *guid)
{
	return log_peer_base_guid(rest_of(name, LOG_PEERS "/"), guid);
}

bool log_name_is_public(const char *name)
{
	uint64_t number;

	return log_file_number(name, &number) || log_peer_guid(name, &number) ||
	       strcmp(name, LOG_PUBLIC_KEY) == 0 || strcmp(name, LOG_CHECKPOINT) == 0 ||
	       strcmp(name, LOG_KEY_HISTORY) == 0;
}

int log_file_path(char *out, const char *state_dir, uint64_t first_seq)
{
	char name[LOG_NAME_SIZE];

	return path_join(out, state_dir, log_file_name(name, first_seq));
}

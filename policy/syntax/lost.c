/* SPDX-License-Identifier: BSD-2-Clause */
/* The names that errors have kept out of a policy, so that one mistake gives one message. */
#include <strings.h>

#include "policy/syntax/syntax.h"

void lost_add(struct lost_names *lost, const char *name, size_t length)
{
	if (lost_has(lost, name, length))
		return;
	if (lost->count == MAX_LOST_NAMES) {
		lost->untold = true;
		return;
	}
	lost->names[lost->count].text = name;
	lost->names[lost->count++].length = length;
}

void lost_merge(struct lost_names *lost, const struct lost_names *more)
{
	lost->untold |= more->untold;
	for (size_t i = 0; i < more->count; i++)
		lost_add(lost, more->names[i].text, more->names[i].length);
}

bool lost_has(const struct lost_names *lost, const char *name, size_t length)
{
	for (size_t i = 0; i < lost->count; i++)
		if (lost->names[i].length == length &&
		    !strncasecmp(lost->names[i].text, name, length))
			return true;
	return lost->untold;
}

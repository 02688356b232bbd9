/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Takes a lease out of a partition file of ours. There, a rule starts "NAME=0xKEY" and
 * ends " ;" with its line, and each member that is not a keyword has a line to itself.
 */
#include <stdlib.h>
#include <string.h>

#include "policy/render.h"

#define RULE_END " ;\n"
#define MEMBER_START "\n\t0x"

struct revocation {
	const struct decisions *before;
	const struct decisions *after;
};

static bool gives(const struct decisions *decisions, uint64_t guid, uint16_t pkey)
{
	const struct decision *port = decisions_find(decisions, guid);

	return port && pkeys_cover(port->pkeys, pkey);
}

/* `end` is where the rule's RULE_END starts. */
static void copy_rule(const struct revocation *revocation, uint16_t pkey, const char *rule,
		      const char *end, struct buf *out)
{
	const char *member = memmem(rule, (size_t)(end - rule), MEMBER_START, strlen(MEMBER_START));
	size_t kept = 0;

	buf_add(out, rule, (size_t)((member ? member : end) - rule));
	for (const char *at = member; at && at < end; at += 1 + strcspn(at + 1, "\n")) {
		uint64_t guid = strtoull(at, NULL, 16);

		if (pkey != PKEY_DEFAULT && gives(revocation->before, guid, pkey) &&
		    !gives(revocation->after, guid, pkey))
			continue;
		buf_puts(out, kept++ ? "," : "");
		buf_add(out, at, 1 + strcspn(at + 1, ", \n"));
	}
	buf_puts(out, member && !kept ? " NONE" RULE_END : RULE_END);
}

bool render_without_lease(const char *file, const struct partition *lease,
			  const struct decisions *before, const struct decisions *after,
			  struct buf *out)
{
	const struct revocation revocation = { before, after };
	size_t start = out->length;
	const char *rule;

	if (strncmp(file, RENDER_BANNER, strlen(RENDER_BANNER)) != 0)
		return false;
	buf_puts(out, RENDER_BANNER);
	rule = file + strlen(RENDER_BANNER);
	do {
		const char *key = strstr(rule, "=0x"), *end = strstr(rule, RULE_END);
		uint16_t pkey;

		if (!key || !end || key > end) {
			buf_truncate(out, start);
			return false;
		}
		pkey = (uint16_t)strtoul(key + 1, NULL, 16);
		if (pkey != lease->pkey)
			copy_rule(&revocation, pkey, rule, end, out);
		rule = end + strlen(RULE_END);
	} while (*rule);
	return true;
}

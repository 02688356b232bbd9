/* SPDX-License-Identifier: BSD-2-Clause */
/* The rule of a partition file that is being read. Private to the partition file's reader. */
#ifndef IBTENANT_CLI_IMPORT_RULE_H
#define IBTENANT_CLI_IMPORT_RULE_H

#include "cli/import/old.h"

/* "name" or "name=value". */
struct rule_field {
	char *name;
	char *value; /* NULL without '=' */
};

struct old_rule {
	struct old_config *old;
	struct diags *diags;
	struct place place;              /* the line being read */
	struct old_partition *partition; /* NULL until the header has been read */
	struct old_group group;          /* what the header's flags say */
	enum membership membership;      /* of members that state none */
	bool ipoib;
	bool index0;
	bool top_bit; /* the key has it, and the user has not been told yet */
};

/* Cuts the next comma-separated field off `*text`, in place. After the last, `*text` is NULL. */
struct rule_field field_next(char **text);
/* OpenSM takes any beginning of a keyword for the keyword, the empty one included. */
bool abbreviates(const char *word, const char *keyword);
/* MEMBER_NONE for a word that OpenSM does not know. */
enum membership rule_membership(struct old_rule *rule, const char *word);

void rule_read_flag(struct old_rule *rule, struct rule_field flag);
/* Gives the rule's partition what the header's flags say. */
void rule_apply_flags(struct old_rule *rule);
/* Reads "mgid=MGID" and its flags, which may be NULL. False if reading cannot go on. */
bool rule_read_group(struct old_rule *rule, const char *mgid, char *flags);

#endif

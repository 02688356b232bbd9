/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The old configuration: what a partition file or UFM's data says, in the order in which it says
 * it. The readers take memory buffers, and report what the subnet manager misreads.
 */
#ifndef IBTENANT_CLI_IMPORT_OLD_H
#define IBTENANT_CLI_IMPORT_OLD_H

#include "policy/multicast.h"

#define OLD_MAX_MENTIONS 4194304
#define OLD_MAX_KEYWORD_MENTIONS 8192
#define OLD_MAX_GROUPS 16384

struct old_text {
	const char *name;
	const char *data; /* NULL when there is no such file */
	size_t size;
};

struct old_group {
	uint8_t mgid[16];
	uint32_t rate_mbps;
	uint32_t qkey;
	uint32_t flow_label;
	uint16_t mtu;
	uint16_t scopes; /* a bit for each; none means link-local */
	uint8_t sl;
	uint8_t traffic_class;
};

struct old_partition {
	const char *name; /* raw bytes; may be empty */
	struct place place;
	uint16_t pkey;
	bool stated; /* false for a default partition that the file leaves out */
	bool ipoib;
	struct old_group broadcast;               /* its `sl` counts even without `ipoib` */
	struct ARRAY_OF(struct old_group) groups; /* the others */
	enum membership virtual_ports;            /* what ALL_VCAS last made them */
	uint32_t virtual_line;
};

/* One naming of a port, or of a keyword, as a member. A later one overrides an earlier one. */
struct mention {
	uint64_t guid; /* 0 for a keyword */
	uint32_t line;
	uint32_t order; /* set by old_mention() */
	uint16_t pkey;
	enum keyword keyword;
	enum membership membership;
	bool index0;
};

struct old_config {
	struct arena *arena;
	const char *file;
	struct old_partition *by_key[PKEY_COUNT];
	struct ARRAY_OF(struct mention) mentions;
	size_t keyword_mentions;
	size_t group_count;
	bool has_virtual_ports;
	uint16_t virtual_index0; /* the key that ALL_VCAS has at index 0, or 0 */
};

/* Holds only the default partition. `file` must outlive it. NULL when out of memory. */
struct old_config *old_new(const char *file);
void old_free(struct old_config *old);

/* The partition on this key, made if it is new. NULL when out of memory. */
struct old_partition *old_partition(struct old_config *old, uint16_t pkey, const char *name,
				    uint32_t line);
/* False, with an error, past a limit or out of memory. */
bool old_mention(struct old_config *old, struct mention mention, struct diags *diags);

/* Takes a byte order mark off `text`, and says whether there was one. */
bool old_skip_bom(struct old_text *text);
/* Moves the first line of `text` into `line`, less comment and outer blanks. False at the end. */
bool old_next_line(struct old_text *text, struct buf *line);
/* Cuts the blanks off both ends, in place. */
char *old_trim(char *text);
/* Whether `word` is one of the words of `list`, each of which is followed by a space. */
bool old_is_listed(const char *list, const char *word);

/* After an error in `diags`, `old` is incomplete and good only for old_free(). */
void old_read_partitions(struct old_config *old, struct old_text text, struct diags *diags);

#endif

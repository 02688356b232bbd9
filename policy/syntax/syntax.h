/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One policy file as a tree. scan.c checks the bytes and clears away what libconfuse would misread,
 * parse.c has libconfuse read the rest, and values.c gives each value its meaning. Nothing here
 * depends on another file, so a tree is made once and kept with its source.
 */
#ifndef IBTENANT_POLICY_SYNTAX_SYNTAX_H
#define IBTENANT_POLICY_SYNTAX_SYNTAX_H

#include "lib/base/arena.h"
#include "policy/bundle.h"

#define POLICY_VERSION 1

enum section_kind {
	SECTION_FILE,
	SECTION_SWITCH,
	SECTION_HOST,
	SECTION_PORT,
	SECTION_MANAGEMENT,
	SECTION_TENANT,
	SECTION_SHARE,
	SECTION_SERVICE,
	SECTION_PARTITION,
	SECTION_GROUP,
	SECTION_QOS,
	SECTION_ROUTING,
	SECTION_NEVER,
	SECTION_MUST,
	SECTION_LEASES,
	SECTION_LEASE,
	SECTION_SERVICE_LEVEL,
	SECTION_ISOLATED,
	SECTION_KINDS,
};

enum field {
	FIELD_VERSION,
	FIELD_GUID,
	FIELD_AT,
	FIELD_PKEY,
	FIELD_PKEYS,
	FIELD_HOSTS,
	FIELD_FULL,
	FIELD_LIMITED,
	FIELD_BOTH,
	FIELD_INDEX0,
	FIELD_BRIDGES,
	FIELD_GUESTS,
	FIELD_USES,
	FIELD_MAY_USE,
	FIELD_WANTS,
	FIELD_QOS,
	FIELD_SPINES,
	FIELD_IPOIB,
	FIELD_MTU,
	FIELD_RATE,
	FIELD_SL,
	FIELD_SCOPE,
	FIELD_QKEY,
	FIELD_TCLASS,
	FIELD_FLOW_LABEL,
	FIELD_SHARE,
	FIELD_PRIORITY,
	FIELD_POLICE,
	FIELD_ENGINE,
	FIELD_ROOTS,
	FIELD_FROM,
	FIELD_FROM_ALL_BUT,
	FIELD_TO,
	FIELD_JOB,
	FIELD_USER,
	FIELD_EXPIRES,
	FIELD_OWNER,
	FIELD_REASON,
	FIELD_SINCE,
	FIELD_REPAIR,
	FIELD_COUNT,
};

#define FIELD_BIT(field) (UINT64_C(1) << (field))

struct section_rule {
	const char *name;
	uint64_t fields;
	enum section_kind parent;
	bool titled;
	bool generated; /* only in generated sources */
};

struct field_rule {
	const char *name;
	bool list;
	/* The range of a setting that is a plain number; both 0 for any other. */
	uint32_t least;
	uint32_t most;
};

extern const struct section_rule section_rules[SECTION_KINDS];
extern const struct field_rule field_rules[FIELD_COUNT];

struct value {
	const char *text; /* of `at`: the switch's name alone */
	uint64_t number;  /* its meaning as a number; in a list of members, a GUID or 0 */
	uint32_t line;
	enum field field;
};

struct section {
	const char *name; /* "" if the kind has none */
	struct place place;
	const struct value *values;     /* in the file's order, without the bad ones */
	const struct section *children; /* by name */
	uint64_t stated;                /* FIELD_BIT()s, with empty lists and bad values */
	uint32_t value_count;
	uint32_t child_count;
	enum section_kind kind;
};

#define MAX_LOST_NAMES 64

/* Definitions that errors have kept out. That such a name is unknown is no further error. */
struct lost_names {
	struct {
		const char *text; /* lives as long as the source */
		size_t length;
	} names[MAX_LOST_NAMES];
	size_t count;
	bool untold; /* more are lost than are listed, so any name may be */
};

void lost_add(struct lost_names *lost, const char *name, size_t length);
void lost_merge(struct lost_names *lost, const struct lost_names *more);
bool lost_has(const struct lost_names *lost, const char *name, size_t length);

static inline bool lost_any(const struct lost_names *lost)
{
	return lost->count || lost->untold;
}

struct syntax {
	struct arena *arena;
	const struct section *sections;
	size_t section_count;
	struct diags diags;
	const struct lost_names *lost; /* NULL if none is */
};

/* Errors are in the result's `diags`. NULL only when out of memory. Thread-safe. */
struct syntax *syntax_parse(const struct source *source);
void syntax_free(struct syntax *syntax);

/* What libconfuse does not tell about a section. */
struct scanned_section {
	uint64_t stated;
	uint32_t line;
};

struct scan {
	struct buf text; /* safe for libconfuse, with every line where it was */
	struct ARRAY_OF(struct scanned_section) sections; /* in the order in which they close */
	uint32_t kinds; /* a bit for each kind of section that occurs */
	struct lost_names lost;
};

/* False when the file is too broken to go on. The caller frees the buffers and checks them. */
bool scan_source(const struct source *source, struct scan *scan, struct diags *diags);

/* Sets `value->number` from `text`, which it may shorten. False after an error. */
bool value_convert(struct value *value, char *text, const char *file, struct diags *diags);
bool section_name_check(enum section_kind kind, const char *name, struct place place,
			struct diags *diags);
bool parse_boolean(const char *text, bool *value);
/* Whether the text is meant as a GUID rather than as a name. */
bool looks_like_guid(const char *text);

static inline const struct value *section_value(const struct section *section, enum field field)
{
	for (uint32_t i = 0; i < section->value_count; i++)
		if (section->values[i].field == field)
			return &section->values[i];
	return NULL;
}

static inline uint64_t section_number(const struct section *section, enum field field,
				      uint64_t fallback)
{
	const struct value *value = section_value(section, field);

	return value ? value->number : fallback;
}

static inline bool section_states(const struct section *section, enum field field)
{
	return section->stated & FIELD_BIT(field);
}

static inline struct place value_place(const struct section *section, const struct value *value)
{
	return (struct place){ section->place.file, value->line };
}

#endif

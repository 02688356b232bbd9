/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads OpenSM's QoS policy file for the rules that give a partition a service level. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/import/old_options.h"

#define REFUSED "OpenSM would drop this file and put everyone on SL 0"
#define NOT_CARRIED "not carried over: "
#define MAX_RULES 16384
#define NO_SL (-1)

enum block {
	BLOCK_NONE,
	BLOCK_ULPS,
	BLOCK_SETUP,
	BLOCK_GROUPS,
	BLOCK_GROUP,
	BLOCK_LEVELS,
	BLOCK_LEVEL,
	BLOCK_RULES,
	BLOCK_RULE,
	BLOCK_COUNT,
};

static const struct {
	const char *name;
	enum block parent;
	const char *fields;
} blocks[BLOCK_COUNT] = {
	[BLOCK_NONE] = { "the file", BLOCK_NONE, "" },
	[BLOCK_ULPS] = { "qos-ulps", BLOCK_NONE, "" },
	[BLOCK_SETUP] = { "qos-setup", BLOCK_NONE, "" },
	[BLOCK_GROUPS] = { "port-groups", BLOCK_NONE, "" },
	[BLOCK_GROUP] = { "port-group", BLOCK_GROUPS,
			  "name use port-guid port-name pkey partition node-type " },
	[BLOCK_LEVELS] = { "qos-levels", BLOCK_NONE, "" },
	[BLOCK_LEVEL] = { "qos-level", BLOCK_LEVELS,
			  "name use sl mtu-limit rate-limit packet-life path-bits pkey " },
	[BLOCK_RULES] = { "qos-match-rules", BLOCK_NONE, "" },
	[BLOCK_RULE] = { "qos-match-rule", BLOCK_RULES,
			 "use qos-class qos-level-name source destination service-id pkey " },
};

/* A qos-level or a qos-match-rule. */
struct entry {
	struct place place;
	const char *level;
	char *pkeys;
	const char *other; /* the first field that no class can express */
	int sl;
};

struct qos_reader {
	struct arena *arena;
	struct diags *diags;
	struct place place;
	enum block block;
	struct entry entry;
	struct ARRAY_OF(struct entry) matches;
	struct old_qos_rules ulp_rules;
	json_t *levels; /* name: SL */
	bool has_default;
	bool failed;
};

static char *keep(struct qos_reader *reader, const char *text)
{
	char *copy = arena_strdup(reader->arena, text);

	reader->failed |= !copy;
	return copy;
}

static int read_sl(struct qos_reader *reader, const char *text)
{
	char *end;
	unsigned long sl = strtoul(text, &end, 0);

	if (end != text && !*end && sl < OLD_SL_COUNT)
		return (int)sl;
	diag_error(reader->diags, reader->place,
		   "\"%.60s\" is no service level, so " REFUSED "; write 0 to 15", text);
	return NO_SL;
}

/* Reads "0x10, 0x20-0x2f". */
static void add_rules(struct qos_reader *reader, struct old_qos_rules *rules, char *pkeys, int sl)
{
	while (pkeys && sl != NO_SL) {
		char *item = old_trim(strsep(&pkeys, ",")), *end;
		unsigned long first = strtoul(item, &end, 0), last = first;
		struct old_qos_rule rule = { .sl = (uint8_t)sl, .place = reader->place };

		end += strspn(end, " \t");
		if (*end == '-')
			last = strtoul(end + 1, &end, 0);
		if (!is_digit(*item) || *end || first > last || last > UINT16_MAX) {
			diag_error(reader->diags, reader->place,
				   "\"%.60s\" is no key or range of keys; write 0x10 or 0x10-0x1f",
				   item);
			return;
		}
		rule.first_pkey = (first ^ last) & PKEY_FULL ? 1 : pkey_base((uint16_t)first);
		rule.last_pkey =
			(first ^ last) & PKEY_FULL ? PKEY_DEFAULT : pkey_base((uint16_t)last);
		array_add(rules, rule);
	}
}

static void read_default(struct qos_reader *reader, int sl)
{
	reader->has_default = true;
	if (sl > 0)
		diag_warning(reader->diags, reader->place,
			     NOT_CARRIED "the default SL %d; ports with no class use SL 0", sl);
}

static bool is_known_ulp(const char *name)
{
	static const char *const names[] = {
		"default", "any", "ipoib", "iser", "rds", "sdp", "srp"
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcasecmp(name, names[i]) == 0)
			return true;
	return false;
}

static void read_ulp(struct qos_reader *reader, char *match, const char *value)
{
	const char *ulp = old_trim(strsep(&match, ","));
	int sl = read_sl(reader, value);

	match = match ? old_trim(match) : NULL;
	if (!is_known_ulp(ulp))
		diag_error(reader->diags, reader->place,
			   "\"%.60s\" is no protocol, so " REFUSED
			   "; write default, any, ipoib, iser, rds, sdp or srp",
			   ulp);
	else if (strcasecmp(ulp, "default") == 0)
		read_default(reader, sl);
	else if (match && strncmp(match, "pkey", 4) == 0)
		add_rules(reader, &reader->ulp_rules, match + 4, sl);
	else
		diag_warning(reader->diags, reader->place,
			     NOT_CARRIED "\"%s%s%.80s : %s\"; a class belongs to a tenant or "
					 "partition, not to a protocol, service or port",
			     ulp, match ? ", " : "", match ? match : "", value);
}

static void read_field(struct qos_reader *reader, const char *name, const char *value)
{
	struct entry *entry = &reader->entry;

	if (strcmp(name, "name") == 0 || strcmp(name, "qos-level-name") == 0)
		entry->level = keep(reader, value);
	else if (strcmp(name, "sl") == 0)
		entry->sl = read_sl(reader, value);
	else if (strcmp(name, "pkey") == 0 && reader->block == BLOCK_RULE && !entry->pkeys)
		entry->pkeys = keep(reader, value);
	else if (strcmp(name, "use") != 0 && !entry->other)
		entry->other = keep(reader, name);
}

static void close_level(struct qos_reader *reader, const struct entry *level)
{
	if (!level->level) {
		diag_error(reader->diags, level->place,
			   "this qos-level has no name, so " REFUSED "; add one");
		return;
	}
	if (strcmp(level->level, "DEFAULT") == 0)
		read_default(reader, level->sl);
	if (level->other)
		diag_warning(reader->diags, level->place,
			     NOT_CARRIED "the limits of level \"%.60s\", such as %s; a class has a "
					 "service level and a share",
			     level->level, level->other);
	if (!json_object_get(reader->levels, level->level) &&
	    json_object_set_new_nocheck(reader->levels, level->level,
					json_integer(level->sl == NO_SL ? 0 : level->sl)))
		reader->failed = true;
}

/* False if the line neither opens a block nor closes the open one. */
static bool read_boundary(struct qos_reader *reader, const char *line)
{
	if (reader->block != BLOCK_NONE && strncmp(line, "end-", 4) == 0 &&
	    strcmp(line + 4, blocks[reader->block].name) == 0) {
		if (reader->block == BLOCK_LEVEL)
			close_level(reader, &reader->entry);
		if (reader->block == BLOCK_RULE)
			array_add(&reader->matches, reader->entry);
		reader->block = blocks[reader->block].parent;
		return true;
	}
	for (enum block block = BLOCK_ULPS; block < BLOCK_COUNT; block++)
		if (blocks[block].parent == reader->block &&
		    strcmp(line, blocks[block].name) == 0) {
			reader->block = block;
			reader->entry = (struct entry){ .place = reader->place, .sl = NO_SL };
			return true;
		}
	return false;
}

static void read_line(struct qos_reader *reader, char *line)
{
	char *value = line, *name;

	if (read_boundary(reader, line))
		return;
	if (reader->block == BLOCK_SETUP) {
		if (!reader->entry.other)
			diag_warning(reader->diags, reader->place,
				     NOT_CARRIED "qos-setup, which OpenSM ignores too");
		reader->entry.other = "";
		return;
	}
	name = old_trim(strsep(&value, ":"));
	if (value && reader->block == BLOCK_ULPS)
		read_ulp(reader, name, old_trim(value));
	else if (value && old_is_listed(blocks[reader->block].fields, name))
		read_field(reader, name, old_trim(value));
	else
		diag_error(reader->diags, reader->place,
			   "\"%.60s\" does not belong here in %s; correct it, and give each "
			   "keyword and field a line of its own",
			   name, blocks[reader->block].name);
}

static void resolve_match(struct qos_reader *reader, struct old_qos_rules *rules,
			  const struct entry *match)
{
	const json_t *sl = match->level ? json_object_get(reader->levels, match->level) : NULL;

	reader->place = match->place;
	if (!sl)
		diag_error(reader->diags, match->place,
			   "no qos-level is named \"%.60s\", so " REFUSED "; define it",
			   match->level ? match->level : "");
	else if (match->other || !match->pkeys)
		diag_warning(reader->diags, match->place,
			     NOT_CARRIED
			     "this rule, which matches by %s; a class belongs to a whole "
			     "tenant or partition",
			     match->other ? match->other : "nothing");
	else
		add_rules(reader, rules, match->pkeys, (int)json_integer_value(sl));
}

static void finish(struct qos_reader *reader, struct old_qos_rules *rules)
{
	struct place file = WHOLE_FILE(reader->place.file);

	if (reader->block != BLOCK_NONE)
		diag_error(reader->diags, reader->place,
			   "the file ends inside %s, so " REFUSED "; add end-%s",
			   blocks[reader->block].name, blocks[reader->block].name);
	else if (!reader->has_default)
		diag_warning(reader->diags, file,
			     "there is no default level, so " REFUSED
			     "; the policy has what the file says");
	array_for_each(match, &reader->matches)
		resolve_match(reader, rules, match);
	/* OpenSM tries the qos-ulps rules last, wherever they stand. */
	array_add_all(rules, reader->ulp_rules.items, reader->ulp_rules.count);
	if (rules->count > MAX_RULES)
		diag_error(reader->diags, file, "import takes at most %d rules", MAX_RULES);
}

void old_read_qos(struct old_qos_rules *rules, struct old_text text, struct diags *diags)
{
	struct qos_reader reader = { .arena = arena_new(),
				     .diags = diags,
				     .place = WHOLE_FILE(text.name),
				     .levels = json_object() };
	struct buf line = { 0 };

	reader.failed = !reader.arena || !reader.levels;
	old_skip_bom(&text);
	while (!reader.failed && old_next_line(&text, &line)) {
		reader.place.line++;
		if (line.length)
			read_line(&reader, line.data);
	}
	if (!reader.failed)
		finish(&reader, rules);
	if (reader.failed || line.failed || reader.matches.failed || reader.ulp_rules.failed ||
	    rules->failed)
		diag_no_memory(diags);
	buf_free(&line);
	array_free(&reader.matches);
	array_free(&reader.ulp_rules);
	json_decref(reader.levels);
	arena_free(reader.arena);
}

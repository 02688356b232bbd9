/* SPDX-License-Identifier: BSD-2-Clause */
/* Has libconfuse read a scanned file, and keeps what it reads as a tree of our own. */
#include <confuse.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/headroom.h"
#include "lib/base/text.h"
#include "policy/limits.h"
#include "policy/syntax/syntax.h"

/* Sections nest at most this deep below the file. */
#define LEVELS 3
/* libconfuse's needs: a 16 KiB buffer, a stream, its options, and some copies of a token. */
#define FIXED_HEADROOM ((size_t)48 * 1024)
#define TOKEN_COPIES 8

struct values ARRAY_OF(struct value);
struct sections ARRAY_OF(struct section);

struct parser {
	const struct source *source;
	struct syntax *syntax;
	struct scan *scan;
	size_t closed;                    /* sections so far */
	struct values values[LEVELS];     /* of the open section at each level; 0 is the file */
	struct sections sections[LEVELS]; /* likewise, its finished children */
	cfg_opt_t *options[SECTION_KINDS];
	size_t headroom;
	bool no_memory;
};

/* libconfuse's lexer is global and its callbacks take no context, so one parse runs at a time. */
static pthread_mutex_t parse_lock = PTHREAD_MUTEX_INITIALIZER;
static struct parser *running;

/* An option has no room for our data but its default number, which libconfuse only copies. */
static long option_tag(size_t level, unsigned int field_or_kind)
{
	return (long)(level << 8 | field_or_kind);
}

static size_t option_level(const cfg_opt_t *option)
{
	return (size_t)option->def.number >> 8;
}

static unsigned int option_meaning(const cfg_opt_t *option)
{
	return option->def.number & 0xff;
}

/*
 * The lexer's time grows with the square of a token's length, and to it a run of blanks, such as a
 * comment leaves, is a token too. So runs too long for any string are cut with a CR, which it
 * skips. Returns an upper bound on the length of a token.
 */
static size_t bound_tokens(char *text)
{
	size_t longest = 0, line = 0, blanks = 0;

	for (; *text; text++) {
		line = *text == '\n' ? 0 : line + 1;
		blanks = *text == ' ' || *text == '\t' ? blanks + 1 : 0;
		if (line > longest && line <= POLICY_MAX_TOKEN)
			longest = line;
		if (blanks == POLICY_MAX_TOKEN) {
			*text = '\r';
			blanks = 0;
		}
	}
	return longest;
}

/*
 * libconfuse's lexer ends the process when it cannot allocate. So it gets control, at the start
 * and back from each callback, only while all that it can need is free.
 */
static bool may_go_on(struct parser *parser)
{
	parser->no_memory = parser->no_memory || !has_headroom(parser->headroom);
	return !parser->no_memory;
}

static int on_value(cfg_t *config, cfg_opt_t *option, const char *text, void *result)
{
	struct parser *parser = running;
	char *copy = arena_strdup(parser->syntax->arena, text);
	struct value value = { .text = copy,
			       .line = (uint32_t)config->line,
			       .field = (enum field)option_meaning(option) };

	*(void **)result = NULL;
	if (!copy) {
		parser->no_memory = true;
		return -1;
	}
	if (value_convert(&value, copy, parser->source->name, &parser->syntax->diags))
		array_add(&parser->values[option_level(option)], value);
	return may_go_on(parser) ? 0 : -1;
}

/* Copies items into the tree. */
static void *keep(struct parser *parser, const void *items, size_t size)
{
	void *kept = size ? arena_alloc(parser->syntax->arena, size) : NULL;

	parser->no_memory |= size && !kept;
	return kept ? memcpy(kept, items, size) : NULL;
}

static const struct value *keep_values(struct parser *parser, struct values *values)
{
	const struct value *kept =
		keep(parser, values->items, values->count * sizeof(*values->items));

	parser->no_memory |= values->failed;
	array_reset(values);
	return kept;
}

static int compare_sections(const void *a, const void *b)
{
	const struct section *left = a;
	const struct section *right = b;
	int order = name_compare(left->name, right->name);

	return order ? order : COMPARE(left->place.line, right->place.line);
}

static const struct section *keep_sorted(struct parser *parser, struct sections *sections)
{
	const struct section *kept;

	array_sort(sections, compare_sections);
	kept = keep(parser, sections->items, sections->count * sizeof(*sections->items));
	parser->no_memory |= sections->failed;
	array_reset(sections);
	return kept;
}

static int on_section(cfg_t *config, cfg_opt_t *option)
{
	struct parser *parser = running;
	const struct scanned_section *scanned;
	const char *title = cfg_title(cfg_opt_getnsec(option, 0));
	size_t level = option_level(option);
	struct section section = { .kind = (enum section_kind)option_meaning(option) };

	(void)config;
	if (parser->closed == parser->scan->sections.count)
		return -1;
	scanned = &parser->scan->sections.items[parser->closed++];
	section.place.file = parser->source->name;
	section.place.line = scanned->line;
	section.stated = scanned->stated;
	section.name = title ? arena_strdup(parser->syntax->arena, title) : "";
	section.value_count = (uint32_t)parser->values[level].count;
	section.values = keep_values(parser, &parser->values[level]);
	section.child_count = (uint32_t)parser->sections[level].count;
	section.children = keep_sorted(parser, &parser->sections[level]);
	parser->no_memory |= !section.name;
	if (parser->no_memory)
		return -1;
	if (!title ||
	    section_name_check(section.kind, title, section.place, &parser->syntax->diags))
		array_add(&parser->sections[level - 1], section);
	else
		lost_add(&parser->scan->lost, section.name, strlen(section.name));
	/* Left in place, each section would be compared with all before it, and merged by title. */
	return may_go_on(parser) ? cfg_opt_rmnsec(option, 0) : -1;
}

static void on_error(cfg_t *config, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
static void on_error(cfg_t *config, const char *format, va_list arguments)
{
	struct place place = { running->source->name, (uint32_t)config->line };
	struct buf message = { 0 };

	buf_vprintf(&message, format, arguments);
	diag_error(&running->syntax->diags, place, "%s; see ibtenant-policy(5) for the syntax",
		   buf_text(&message));
	buf_free(&message);
}

static size_t level_of(enum section_kind kind)
{
	if (kind == SECTION_FILE)
		return 0;
	return section_rules[kind].parent == SECTION_FILE ? 1 : 2;
}

/* Only what the file uses is described, since libconfuse copies it all for every section. */
static bool describe(struct parser *parser, enum section_kind kind)
{
	uint64_t fields = section_rules[kind].fields;
	size_t room = (size_t)__builtin_popcountll(fields) +
		      (size_t)__builtin_popcount(parser->scan->kinds) + 1;
	cfg_opt_t *option = calloc(room, sizeof(*option));

	parser->options[kind] = option;
	if (!option)
		return false;
	for (enum field field = 0; field < FIELD_COUNT; field++)
		if (fields & FIELD_BIT(field))
			*option++ = (cfg_opt_t){
				.name = field_rules[field].name,
				.type = CFGT_PTR,
				.flags = CFGF_NODEFAULT | (field_rules[field].list ? CFGF_LIST : 0),
				.def.number = option_tag(level_of(kind), field),
				.parsecb = on_value,
			};
	for (enum section_kind child = SECTION_SWITCH; child < SECTION_KINDS; child++)
		if (section_rules[child].parent == kind && parser->options[child])
			*option++ = (cfg_opt_t){
				.name = section_rules[child].name,
				.type = CFGT_SEC,
				.flags =
					CFGF_MULTI | (section_rules[child].titled ? CFGF_TITLE : 0),
				.subopts = parser->options[child],
				.def.number = option_tag(level_of(child), child),
				.validcb = on_section,
			};
	return true;
}

static bool run_libconfuse(struct parser *parser)
{
	size_t errors = parser->syntax->diags.errors;
	bool parsed = false;
	cfg_t *config;

	/* A kind comes after its parent, so going backwards describes children first. */
	for (int kind = SECTION_KINDS - 1; kind >= SECTION_FILE; kind--)
		if (kind == SECTION_FILE || parser->scan->kinds & (1U << kind))
			parser->no_memory |= !describe(parser, (enum section_kind)kind);
	parser->headroom = FIXED_HEADROOM + TOKEN_COPIES * bound_tokens(parser->scan->text.data);

	pthread_mutex_lock(&parse_lock);
	running = parser;
	config = may_go_on(parser) ? cfg_init(parser->options[SECTION_FILE], CFGF_NONE) : NULL;
	if (config) {
		cfg_set_error_function(config, on_error);
		parsed = cfg_parse_buf(config, parser->scan->text.data) == CFG_SUCCESS;
		cfg_free(config);
	}
	running = NULL;
	pthread_mutex_unlock(&parse_lock);

	/* libconfuse fails without a word only when it cannot allocate. */
	parser->no_memory |= !parsed && parser->syntax->diags.errors == errors;
	return parsed;
}

static void parse(struct parser *parser)
{
	struct syntax *syntax = parser->syntax;
	struct scan scan = { 0 };
	bool readable = scan_source(parser->source, &scan, &syntax->diags);

	parser->scan = &scan;
	parser->no_memory = scan.text.failed || scan.sections.failed;
	if (readable && !parser->no_memory && run_libconfuse(parser)) {
		syntax->section_count = parser->sections[0].count;
		syntax->sections = keep_sorted(parser, &parser->sections[0]);
	} else {
		scan.lost.untold = true;
	}
	if (lost_any(&scan.lost))
		syntax->lost = keep(parser, &scan.lost, sizeof(scan.lost));
	parser->scan = NULL;
	buf_free(&scan.text);
	array_free(&scan.sections);
}

struct syntax *syntax_parse(const struct source *source)
{
	struct arena *arena;
	struct syntax *syntax = arena_new_object(sizeof(*syntax), &arena);
	struct parser parser = { .source = source, .syntax = syntax };

	if (!syntax)
		return NULL;
	syntax->arena = arena;
	parse(&parser);
	for (size_t level = 0; level < LEVELS; level++) {
		array_free(&parser.values[level]);
		array_free(&parser.sections[level]);
	}
	for (size_t kind = 0; kind < SECTION_KINDS; kind++)
		free(parser.options[kind]);
	if (!parser.no_memory && !syntax->diags.out_of_memory)
		return syntax;
	syntax_free(syntax);
	return NULL;
}

void syntax_free(struct syntax *syntax)
{
	if (!syntax)
		return;
	diags_free(&syntax->diags);
	arena_free(syntax->arena);
}

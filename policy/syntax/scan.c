/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The scan before libconfuse, which takes a cut-off file for a whole one, lets a repeated setting
 * replace the first, miscounts lines after comments and stops at the first unknown word.
 */
#include <string.h>

#include "lib/base/text.h"
#include "policy/limits.h"
#include "policy/syntax/syntax.h"
#include "policy/syntax/token.h"

/* The file, a section and a section in that: the grammar goes no deeper. */
#define MAX_DEPTH 3

struct open_section {
	enum section_kind kind;
	struct scanned_section scanned;
	uint32_t lines[FIELD_COUNT]; /* where each stated setting is */
};

/* A misspelt section is read as what was meant, so that the errors in it show too. */
struct respelling {
	size_t offset;
	enum section_kind kind;
};

struct respellings ARRAY_OF(struct respelling);

struct scanner {
	struct respellings respellings; /* in the text's order */
	struct lexer lexer;
	struct token token;
	struct scan *scan;
	struct diags *diags;
	struct open_section open[MAX_DEPTH];
	size_t depth;
	size_t value_count;
	bool generated;
};

static void advance(struct scanner *scanner)
{
	scanner->token = token_next(&scanner->lexer);
}

static bool is_value(struct token token)
{
	return token.kind == TOKEN_WORD || token.kind == TOKEN_STRING;
}

/* Reports that the token at hand is not what is `wanted`. Returns false. */
static bool unexpected(struct scanner *scanner, const char *wanted)
{
	const struct open_section *open = &scanner->open[scanner->depth];
	struct token token = scanner->token;

	if (token.kind == TOKEN_END && token.place.line > 1 && token.start[-1] == '\n')
		token.place.line--;
	if (token.kind == TOKEN_END && scanner->depth)
		diag_error(
			scanner->diags, token.place,
			"the file ends inside the %s section that opens on line %u; add the "
			"missing "
			"'}' or restore the rest (on a cut-off partition file, stock OpenSM would "
			"drop the file and open the fabric)",
			section_rules[open->kind].name, open->scanned.line);
	else if (token.kind == TOKEN_END)
		diag_error(scanner->diags, token.place,
			   "the file ends where %s should come; restore the rest", wanted);
	else if (token.kind != TOKEN_BAD)
		diag_error(scanner->diags, token.place, "expected %s, but found '%.*s'", wanted,
			   TOKEN_TEXT(token));
	return false;
}

static bool scan_value(struct scanner *scanner, const char *wanted)
{
	if (!is_value(scanner->token))
		return unexpected(scanner, wanted);
	if (++scanner->value_count > POLICY_MAX_VALUES) {
		diag_error(scanner->diags, scanner->token.place,
			   "the file has over %d values; use ranges, or split it",
			   POLICY_MAX_VALUES);
		return false;
	}
	advance(scanner);
	return true;
}

static bool scan_list(struct scanner *scanner)
{
	advance(scanner);
	while (scanner->token.kind != TOKEN_CLOSE) {
		struct token item = scanner->token;
		char *comma;

		if (!scan_value(scanner, "a list item or '}'"))
			return false;
		if (is_value(scanner->token)) {
			diag_error(
				scanner->diags, item.place,
				"missing comma between %.*s and %.*s; add it, or the '}' that ends "
				"the list",
				TOKEN_TEXT(item), TOKEN_TEXT(scanner->token));
			return false;
		}
		if (scanner->token.kind == TOKEN_CLOSE)
			break;
		if (scanner->token.kind != TOKEN_COMMA)
			return unexpected(scanner, "',' or '}'");
		comma = scanner->token.start;
		advance(scanner);
		if (scanner->token.kind == TOKEN_CLOSE)
			*comma = ' ';
	}
	advance(scanner);
	return true;
}

/* Where a word that is unknown here would have been right. */
static bool report_misplaced(struct scanner *scanner, struct token word)
{
	if (token_is(word, "virt_enabled")) {
		diag_error(scanner->diags, word.place,
			   "virt_enabled is not policy: it needs NVIDIA's OpenSM, in whose "
			   "opensm.conf it belongs, and upstream OpenSM ignores it; remove it");
		return true;
	}
	for (enum section_kind kind = SECTION_SWITCH; kind < SECTION_KINDS; kind++) {
		const struct section_rule *rule = &section_rules[kind];

		if (!token_is(word, rule->name) || scanner->token.kind == TOKEN_EQUALS)
			continue;
		if (rule->generated)
			diag_error(scanner->diags, word.place,
				   "%s sections are kept by ibtenant itself; remove this one%s",
				   rule->name,
				   kind == SECTION_LEASE ? " and use 'ibtenant lease add'" : "");
		else if (rule->parent == SECTION_FILE)
			diag_error(
				scanner->diags, word.place,
				"a %s section cannot be inside another; add the missing '}' above",
				rule->name);
		else
			diag_error(scanner->diags, word.place, "a %s section belongs inside a %s",
				   rule->name, section_rules[rule->parent].name);
		return true;
	}
	return false;
}

static void offer_word(struct suggestion *suggestion, struct buf *all, const char *word)
{
	suggestion_offer(suggestion, word);
	buf_printf(all, "%s%s", all->length ? ", " : "", word);
}

/* Returns the word that was probably meant, or NULL. */
static const char *report_unknown(struct scanner *scanner, struct token word)
{
	enum section_kind here = scanner->open[scanner->depth].kind;
	const char *where = here == SECTION_FILE ? "file" : section_rules[here].name;
	char wanted[64] = "";
	struct suggestion suggestion = { .wanted = wanted };
	struct buf all = { 0 };

	if (report_misplaced(scanner, word))
		return NULL;
	memcpy(wanted, word.start, word.length < sizeof(wanted) ? word.length : sizeof(wanted) - 1);
	for (enum field field = 0; field < FIELD_COUNT; field++)
		if (section_rules[here].fields & FIELD_BIT(field))
			offer_word(&suggestion, &all, field_rules[field].name);
	for (enum section_kind kind = 0; kind < SECTION_KINDS; kind++)
		if (section_rules[kind].parent == here && !section_rules[kind].generated)
			offer_word(&suggestion, &all, section_rules[kind].name);
	if (suggestion.best && !strcmp(suggestion.best, wanted))
		diag_error(scanner->diags, word.place,
			   "'%s' starts a section and takes no '='; remove the '='", wanted);
	else if (suggestion.best)
		diag_error(scanner->diags, word.place, "a %s has no '%s'; did you mean '%s'?",
			   where, wanted, suggestion.best);
	else
		diag_error(scanner->diags, word.place, "a %s has no '%s'; it takes %s", where,
			   wanted, buf_text(&all));
	buf_free(&all);
	return suggestion.best;
}

static enum field find_field(const struct open_section *open, struct token word)
{
	uint64_t fields = section_rules[open->kind].fields;

	for (; fields; fields &= fields - 1) {
		enum field field = (enum field)__builtin_ctzll(fields);

		if (token_is(word, field_rules[field].name))
			return field;
	}
	return FIELD_COUNT;
}

/* Whether libconfuse may see this setting. */
static bool check_setting(struct scanner *scanner, struct token word, enum field field, bool append)
{
	struct open_section *open = &scanner->open[scanner->depth];
	const struct field_rule *rule = &field_rules[field];
	bool repeated = open->scanned.stated & FIELD_BIT(field);

	open->scanned.stated |= FIELD_BIT(field);
	if (!rule->list && (append || scanner->token.kind == TOKEN_OPEN)) {
		diag_error(scanner->diags, word.place,
			   "'%s' takes one value, not a list; write %s = VALUE", rule->name,
			   rule->name);
		return false;
	}
	if (repeated && !append) {
		diag_error(scanner->diags, word.place, "'%s' is already set on line %u; %s",
			   rule->name, open->lines[field],
			   rule->list ? "merge the two lists, or use +=" : "remove one of the two");
		return false;
	}
	open->lines[field] = word.place.line;
	return true;
}

/* Whether this unknown setting starts a rule of OpenSM's, as in "Default=0x7fff,ipoib : ALL;". */
static bool starts_opensm_rule(const struct scanner *scanner, struct token word)
{
	const size_t longest_head = 256;

	for (size_t i = 0; !scanner->depth && i < longest_head; i++)
		if (!word.start[i] || strchr(":{}\"'#\n", word.start[i]))
			return word.start[i] == ':';
	return false;
}

static bool scan_setting(struct scanner *scanner, struct token word)
{
	enum field field = find_field(&scanner->open[scanner->depth], word);
	bool append = scanner->token.kind == TOKEN_APPEND;
	bool keep = field != FIELD_COUNT;

	if (!keep && starts_opensm_rule(scanner, word)) {
		diag_error(
			scanner->diags, word.place,
			"this is the syntax of OpenSM's partitions.conf, not of a policy; move the "
			"file out of the policy folder, and convert it with 'ibtenant import'");
		return false;
	}
	if (!keep)
		report_unknown(scanner, word);
	advance(scanner);
	keep = keep && check_setting(scanner, word, field, append);
	if (scanner->token.kind == TOKEN_OPEN ? !scan_list(scanner) :
						!scan_value(scanner, "a value"))
		return false;
	if (!keep)
		text_blank(word.start, scanner->token.start);
	return true;
}

/* `title` is what comes before a section's '{'. With no name, it could have defined any. */
static void lose_section(struct scanner *scanner, struct token title)
{
	struct source_span name = token_in_source(&scanner->lexer, title);
	struct lost_names *lost = &scanner->scan->lost;

	for (enum section_kind kind = SECTION_SWITCH; kind < SECTION_KINDS; kind++)
		lost->untold |=
			section_rules[kind].titled && token_is(title, section_rules[kind].name);
	lost_add(lost, name.text, name.length);
}

/* Passes over a section that is in error, to find the errors after it. */
static bool skip_section(struct scanner *scanner, struct token word)
{
	struct token previous = word;
	size_t depth = 0;

	if (is_value(scanner->token)) {
		previous = scanner->token;
		advance(scanner);
	}
	if (scanner->token.kind != TOKEN_OPEN)
		return false;
	do {
		if (scanner->token.kind == TOKEN_END || scanner->token.kind == TOKEN_BAD)
			return false;
		if (scanner->token.kind == TOKEN_OPEN && is_value(previous))
			lose_section(scanner, previous);
		depth += scanner->token.kind == TOKEN_OPEN;
		depth -= scanner->token.kind == TOKEN_CLOSE;
		previous = scanner->token;
		advance(scanner);
	} while (depth);
	text_blank(word.start, scanner->token.start);
	return true;
}

static bool open_section(struct scanner *scanner, struct token word, enum section_kind kind)
{
	const struct section_rule *rule = &section_rules[kind];
	struct open_section *open;

	if (rule->titled != is_value(scanner->token) &&
	    (is_value(scanner->token) || scanner->token.kind == TOKEN_OPEN)) {
		diag_error(scanner->diags, word.place, "a %s section %s name; write %s %s{ ... }",
			   rule->name, rule->titled ? "needs a" : "takes no", rule->name,
			   rule->titled ? "\"NAME\" " : "");
		return skip_section(scanner, word);
	}
	if (rule->titled && !scan_value(scanner, "a name"))
		return false;
	if (scanner->token.kind != TOKEN_OPEN)
		return unexpected(scanner, "'{'");
	open = &scanner->open[++scanner->depth];
	open->kind = kind;
	open->scanned = (struct scanned_section){ .line = word.place.line };
	scanner->scan->kinds |= 1U << kind;
	advance(scanner);
	return true;
}

static bool scan_unknown_section(struct scanner *scanner, struct token word)
{
	const char *meant = report_unknown(scanner, word);
	struct respelling respelling = { (size_t)(word.start - scanner->lexer.text),
					 SECTION_SWITCH };

	for (; meant && respelling.kind < SECTION_KINDS; respelling.kind++) {
		const struct section_rule *rule = &section_rules[respelling.kind];

		if (rule->parent != scanner->open[scanner->depth].kind ||
		    strcmp(rule->name, meant) != 0 ||
		    (rule->titled ? !is_value(scanner->token) : scanner->token.kind != TOKEN_OPEN))
			continue;
		text_blank(word.start, word.start + word.length);
		array_add(&scanner->respellings, respelling);
		return open_section(scanner, word, respelling.kind);
	}
	return skip_section(scanner, word);
}

static bool close_section(struct scanner *scanner)
{
	struct scan *scan = scanner->scan;

	if (!scanner->depth) {
		diag_error(scanner->diags, scanner->token.place,
			   "this '}' closes nothing; remove it, or add the missing '{' above");
		return false;
	}
	if (scan->sections.count == POLICY_MAX_SECTIONS) {
		diag_error(scanner->diags, scanner->token.place,
			   "the file has over %d sections; split it", POLICY_MAX_SECTIONS);
		return false;
	}
	array_add(&scan->sections, scanner->open[scanner->depth--].scanned);
	advance(scanner);
	return true;
}

static bool scan_statement(struct scanner *scanner)
{
	const struct open_section *open = &scanner->open[scanner->depth];
	struct token word = scanner->token;

	if (word.kind == TOKEN_CLOSE)
		return close_section(scanner);
	if (word.kind == TOKEN_STRING) {
		diag_error(
			scanner->diags, word.place,
			"%.*s stands where a setting should start; write settings' names without "
			"quotes, and lists in braces: {\"a\", \"b\"}",
			TOKEN_TEXT(word));
		return false;
	}
	if (word.kind != TOKEN_WORD)
		return unexpected(scanner, "a setting or a section");
	advance(scanner);
	if (scanner->token.kind == TOKEN_EQUALS || scanner->token.kind == TOKEN_APPEND)
		return scan_setting(scanner, word);
	for (enum section_kind kind = SECTION_SWITCH; kind < SECTION_KINDS; kind++) {
		const struct section_rule *rule = &section_rules[kind];

		if (rule->parent == open->kind && (scanner->generated || !rule->generated) &&
		    token_is(word, rule->name))
			return open_section(scanner, word, kind);
	}
	if (scanner->token.kind == TOKEN_END || scanner->token.kind == TOKEN_BAD ||
	    find_field(open, word) != FIELD_COUNT)
		return unexpected(scanner, "'='");
	return scan_unknown_section(scanner, word);
}

static bool scan_statements(struct scanner *scanner)
{
	advance(scanner);
	while (scanner->token.kind != TOKEN_END || scanner->depth) {
		if (!scan_statement(scanner) || scanner->diags->errors > DIAG_MAX)
			return false;
		if (scanner->token.kind == TOKEN_COMMA) {
			*scanner->token.start = ' ';
			advance(scanner);
		}
	}
	return true;
}

static void respell(struct buf *text, const struct respellings *respellings)
{

	struct buf mended = { .failed = respellings->failed };
	size_t done = 0;

	array_for_each(respelling, respellings) {
		buf_add(&mended, text->data + done, respelling->offset - done);
		buf_puts(&mended, section_rules[respelling->kind].name);
		done = respelling->offset;
	}
	buf_add(&mended, text->data + done, text->length - done);
	buf_free(text);
	*text = mended;
}

static bool check_bytes(const struct source *source, struct diags *diags)
{
	const char *nul = memchr(source->text, '\0', source->size);
	struct place place = { source->name, 1 };

	if (!nul)
		return true;
	if (nul - source->text < 4 && source->size > 4 && (source->text[2] || source->text[3])) {
		diag_error(diags, place, "the file is UTF-16 or binary; save it as UTF-8");
		return false;
	}
	for (const char *at = source->text; at < nul; at++)
		place.line += *at == '\n';
	diag_error(diags, place,
		   "the file has a NUL byte, so it is damaged or not text; restore it, or save it "
		   "as UTF-8");
	return false;
}

bool scan_source(const struct source *source, struct scan *scan, struct diags *diags)
{
	struct scanner scanner = { .scan = scan,
				   .diags = diags,
				   .generated = source_is_generated(source->name) };
	bool readable;

	if (!check_bytes(source, diags) || !lexer_start(&scanner.lexer, source, &scan->text, diags))
		return false;
	if (!scan->text.data[strspn(scan->text.data, " \t\n")]) {
		diag_error(diags, WHOLE_FILE(source->name),
			   "the file is empty, as after a failed write; restore it, or delete it");
		return false;
	}
	readable = scan_statements(&scanner);
	if (readable && (scanner.respellings.count || scanner.respellings.failed))
		respell(&scan->text, &scanner.respellings);
	array_free(&scanner.respellings);
	return readable;
}

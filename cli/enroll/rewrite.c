/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Makes an update in the operator's own text, touching only the values that change. The text has
 * compiled already, so this needs to know no more of its syntax than where tokens begin and end.
 */
#include <stdlib.h>
#include <string.h>

#include "cli/enroll/update.h"
#include "lib/base/text.h"

#define DEFAULT_FILE "inventory.conf"
#define DIFF_CONTEXT 3

/* A word, a string without its quotes, or one mark. */
struct token {
	const char *text;
	size_t length;
	bool quoted;
};

struct rewriter {
	const struct amendment *amendments; /* by GUID */
	size_t count;
	const char *copied; /* the text before this is in `out` */
	struct buf *out;
	size_t made;
};

static const char *skip_blanks_and_comments(const char *at, const char *end)
{
	while (at < end) {
		bool block = at[0] == '/' && at + 1 < end && at[1] == '*';
		bool line = at[0] == '#' || (at[0] == '/' && at + 1 < end && at[1] == '/');

		if (block) {
			at = memmem(at + 2, end - at - 2, "*/", 2);
			at = at ? at + 2 : end;
		} else if (line) {
			while (at < end && *at != '\n' && *at != '\r')
				at++;
		} else if ((unsigned char)*at <= ' ' || (unsigned char)*at > '~') {
			at++;
		} else {
			break;
		}
	}
	return at;
}

static bool next_token(const char **position, const char *end, struct token *token)
{
	const char *at = skip_blanks_and_comments(*position, end), *start = at;

	if (at == end)
		return false;
	if (*at == '"' || *at == '\'') {
		for (at++; at < end && *at != *start; at++)
			at += *at == '\\' && at + 1 < end;
		*token = (struct token){ start + 1, at - start - 1, true };
		*position = at + (at < end);
		return true;
	}
	while (at < end && (unsigned char)*at > ' ' && !strchr("{}=,#\"'", *at) &&
	       skip_blanks_and_comments(at, end) == at)
		at++;
	at += at == start;
	*token = (struct token){ start, at - start, false };
	*position = at;
	return true;
}

static bool token_is(struct token token, const char *word)
{
	return token.length == strlen(word) && !strncasecmp(token.text, word, token.length);
}

static int compare_amendments(const void *a, const void *b)
{
	return COMPARE(((const struct amendment *)a)->guid, ((const struct amendment *)b)->guid);
}

static void amend_section(struct rewriter *rewriter, struct token guid, struct token pin)
{
	const struct amendment *amendment;
	struct amendment wanted = { 0 };
	char text[64] = { 0 };
	struct token value;

	if (!guid.text || guid.length >= sizeof(text))
		return;
	memcpy(text, guid.text, guid.length);
	if (!parse_u64(text, &wanted.guid))
		return;
	amendment = bsearch(&wanted, rewriter->amendments, rewriter->count, sizeof(wanted),
			    compare_amendments);
	value = amendment && amendment->kind == AMEND_PIN ? pin : guid;
	if (!amendment || !value.text)
		return;
	buf_add(rewriter->out, rewriter->copied, value.text - rewriter->copied);
	buf_puts(rewriter->out, amendment->to);
	rewriter->copied = value.text + value.length;
	rewriter->made++;
}

static void amend_source(struct rewriter *rewriter, const struct source *source)
{
	struct token token, before[2] = { 0 }, guid = { 0 }, pin = { 0 };
	const char *at = source->text, *end = at + source->size;

	rewriter->copied = at;
	while (rewriter->count && next_token(&at, end, &token)) {
		if (token_is(before[1], "=") && token_is(before[0], "guid")) {
			guid = token;
		} else if (token_is(before[1], "=") && token_is(before[0], "at")) {
			pin = token;
		} else if (!token.quoted && token_is(token, "}")) {
			amend_section(rewriter, guid, pin);
			guid = pin = (struct token){ 0 };
		}
		before[0] = before[1];
		before[1] = token;
	}
	buf_add(rewriter->out, rewriter->copied, end - rewriter->copied);
}

/* Appends the new sections, with the line ends that the file has. */
static void append_added(const struct enrollment *added, struct buf *file)
{
	const char *line_end = strstr(buf_text(file), "\r\n") ? "\r\n" : "\n";
	struct buf text = { 0 };

	enrollment_write(added, &text);
	if (text.length && file->length && file->data[file->length - 1] != '\n')
		buf_puts(file, line_end);
	for (size_t i = file->length ? 0 : 1; i < text.length; i++) {
		if (text.data[i] == '\n')
			buf_puts(file, line_end);
		else
			buf_putc(file, text.data[i]);
	}
	file->failed |= text.failed;
	buf_free(&text);
}

static const char *file_for_additions(const struct policy *policy)
{
	if (bundle_find(policy->bundle, DEFAULT_FILE) || !policy->host_count)
		return DEFAULT_FILE;
	return policy->hosts[0].place.file;
}

/* Takes `bundle`, and returns one in which `source` is rewritten. */
static struct bundle *rewrite_source(struct bundle *bundle, const struct update *update,
				     struct rewriter *rewriter, const struct source *source)
{
	struct source_edit edit = { .name = source->name };
	struct bundle *edited = NULL;
	struct buf *text = rewriter->out;

	buf_reset(text);
	amend_source(rewriter, source);
	if (!strcmp(source->name, file_for_additions(update->added.known)))
		append_added(&update->added, text);
	edit.text = buf_text(text);
	edit.size = text->length;
	if (!text->failed && edit.size == source->size &&
	    !memcmp(edit.text, source->text, edit.size))
		return bundle;
	if (!text->failed)
		edited = bundle_edit(bundle, &edit, 1);
	bundle_unref(bundle);
	return edited;
}

struct bundle *update_rewrite(const struct update *update, struct diags *diags)
{
	static const struct source new_file = { .name = DEFAULT_FILE, .text = "" };
	const struct policy *policy = update->added.known;
	struct bundle *bundle = bundle_ref(policy->bundle);
	struct buf sorted = { 0 }, text = { 0 };
	struct rewriter rewriter = { .out = &text };

	if (update->amendments.length)
		buf_add(&sorted, update->amendments.data, update->amendments.length);
	rewriter.amendments = BUF_ITEMS(&sorted, struct amendment);
	rewriter.count = BUF_COUNT(&sorted, struct amendment);
	if (rewriter.count)
		qsort(sorted.data, rewriter.count, sizeof(struct amendment), compare_amendments);
	for (size_t i = 0; bundle && i < policy->bundle->count; i++)
		if (!source_is_generated(policy->bundle->sources[i]->name))
			bundle = rewrite_source(bundle, update, &rewriter,
						policy->bundle->sources[i]);
	if (bundle && !bundle_find(bundle, file_for_additions(policy)))
		bundle = rewrite_source(bundle, update, &rewriter, &new_file);

	if (!bundle) {
		diag_no_memory(diags);
	} else if (rewriter.made != BUF_COUNT(&update->amendments, struct amendment)) {
		diag_error(diags, NOWHERE,
			   "cannot find every value to change, so nothing is changed; "
			   "write the inventory's GUIDs plainly, as guid = 0x...");
		bundle_unref(bundle);
		bundle = NULL;
	}
	buf_free(&sorted);
	buf_free(&text);
	return bundle;
}

struct lines {
	struct buf items; /* of struct token, with their line ends */
	size_t count;
};

static struct lines split_lines(const char *text)
{
	struct lines lines = { 0 };

	while (*text) {
		struct token line = { text, strcspn(text, "\n"), false };

		line.length += text[line.length] == '\n';
		buf_add(&lines.items, &line, sizeof(line));
		text += line.length;
	}
	lines.count = BUF_COUNT(&lines.items, struct token);
	return lines;
}

static bool line_differs(const struct lines *old, const struct lines *new, size_t i)
{
	const struct token *a = BUF_ITEMS(&old->items, struct token);
	const struct token *b = BUF_ITEMS(&new->items, struct token);

	return i >= old->count || a[i].length != b[i].length ||
	       memcmp(a[i].text, b[i].text, a[i].length) != 0;
}

static void put_line(struct buf *out, char mark, const struct lines *lines, size_t i)
{
	const struct token *line = &BUF_ITEMS(&lines->items, struct token)[i];

	buf_putc(out, mark);
	buf_add(out, line->text, line->length);
	if (line->text[line->length - 1] != '\n')
		buf_puts(out, "\n\\ No newline at end of file\n");
}

static void put_hunk(struct buf *out, const struct lines *old, const struct lines *new,
		     size_t first, size_t end)
{
	size_t old_count = (end < old->count ? end : old->count) - first;

	buf_printf(out, "@@ -%zu,%zu +%zu,%zu @@\n", first + (old_count > 0), old_count, first + 1,
		   end - first);
	for (size_t i = first; i < end; i++) {
		bool differs = line_differs(old, new, i);

		if (differs && i < old->count)
			put_line(out, '-', old, i);
		put_line(out, differs ? '+' : ' ', new, i);
	}
}

void update_diff(const char *path, const char *before, const char *after, struct buf *out)
{
	struct lines old = split_lines(before), new = split_lines(after);

	out->failed |= old.items.failed || new.items.failed;
	buf_printf(out, "--- %s\n+++ %s\n", path, path);
	for (size_t i = 0; !out->failed && i < new.count; i++) {
		size_t first = i < DIFF_CONTEXT ? 0 : i - DIFF_CONTEXT, last = i;

		if (!line_differs(&old, &new, i))
			continue;
		for (; i + 1 < new.count &&i - last <= (size_t)2 * DIFF_CONTEXT; i++)
			if (line_differs(&old, &new, i + 1))
				last = i + 1;
		put_hunk(out, &old, &new, first,
			 last + DIFF_CONTEXT < new.count ? last + DIFF_CONTEXT + 1 : new.count);
	}
	buf_free(&old.items);
	buf_free(&new.items);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Makes an update in the operator's own text, touching only the values that change. The text has
 * compiled already, so its tokens are enough to find them.
 */
#include <string.h>

#include "cli/enroll/update.h"
#include "lib/base/keyed.h"
#include "lib/base/text.h"
#include "policy/syntax/token.h"

#define DEFAULT_FILE "inventory.conf"

struct rewriter {
	const struct enrollment *added;
	struct amendments amendments; /* by GUID */
	struct keyed_list joiners; /* new ports of known hosts, by the GUID of the port to follow */
	const char *copied;        /* the source before this is in `out` */
	struct buf *out;
	size_t made;
	struct diags *diags;
};

static void copy_up_to(struct rewriter *rewriter, const char *end)
{
	buf_add(rewriter->out, rewriter->copied, (size_t)(end - rewriter->copied));
	rewriter->copied = end;
}

/* `guid` and `pin` are the values of a section's `guid` and `at`, with no text if it has none. */
static void amend_section(struct rewriter *rewriter, uint64_t wanted, struct source_span guid,
			  struct source_span pin)
{
	const struct amendment *amendment =
		array_find(&rewriter->amendments, &wanted, compare_guids);
	struct source_span value = amendment && amendment->kind == AMEND_PIN ? pin : guid;

	if (!amendment || !value.text)
		return;
	copy_up_to(rewriter, value.text);
	buf_puts(rewriter->out, amendment->to);
	rewriter->copied += value.length;
	rewriter->made++;
}

/* `end` is where the section of the port `guid` ends. A comment after it stays on its line. */
static void add_joiners(struct rewriter *rewriter, uint64_t guid, const char *end)
{
	const struct keyed_list *joiners = &rewriter->joiners;
	const char *rest = end + strspn(end, " \t"), *line_end = rest + strcspn(rest, "\r\n");

	for (size_t i = array_position(joiners, &guid, compare_guids);
	     i < joiners->count && joiners->items[i].key == guid; i++) {
		copy_up_to(rewriter, *rest == '#' ? line_end : end);
		buf_puts(rewriter->out, *line_end == '\r' ? "\r\n" : "\n");
		enrollment_write_port(rewriter->added, joiners->items[i].item, rewriter->out);
		rewriter->made++;
	}
}

static void close_section(struct rewriter *rewriter, struct source_span guid,
			  struct source_span pin, const char *end)
{
	char text[64] = { 0 };
	uint64_t number;

	if (!guid.text || guid.length >= sizeof(text))
		return;
	memcpy(text, guid.text, guid.length);
	if (!parse_u64(text, &number))
		return;
	amend_section(rewriter, number, guid, pin);
	add_joiners(rewriter, number, end);
}

static void amend_sections(struct rewriter *rewriter, struct lexer *lexer)
{
	struct source_span guid = { 0 }, pin = { 0 };
	struct token token = token_next(lexer);

	while (token.kind != TOKEN_END && token.kind != TOKEN_BAD) {
		struct token next = token_next(lexer);

		if (next.kind == TOKEN_EQUALS && token_is(token, "guid")) {
			guid = token_in_source(lexer, token_next(lexer));
		} else if (next.kind == TOKEN_EQUALS && token_is(token, "at")) {
			pin = token_in_source(lexer, token_next(lexer));
		} else if (token.kind == TOKEN_CLOSE) {
			close_section(rewriter, guid, pin, token_in_source(lexer, token).text + 1);
			guid = pin = (struct source_span){ 0 };
		}
		token = next;
	}
}

static void amend_source(struct rewriter *rewriter, const struct source *source)
{
	struct buf copy = { 0 };
	struct lexer lexer;

	rewriter->copied = source->text;
	if ((rewriter->amendments.count || rewriter->joiners.count) &&
	    lexer_start(&lexer, source, &copy, rewriter->diags))
		amend_sections(rewriter, &lexer);
	copy_up_to(rewriter, source->text + source->size);
	rewriter->out->failed |= copy.failed;
	buf_free(&copy);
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
	struct buf text = { 0 };
	struct rewriter rewriter = { .added = &update->added, .out = &text, .diags = diags };

	array_add_all(&rewriter.amendments, update->amendments.items, update->amendments.count);
	array_sort(&rewriter.amendments, compare_guids);
	array_for_each(hca, &update->added.ports)
		if (hca->joins)
			array_add(
				&rewriter.joiners,
				(struct keyed){ hca->joins->ports[hca->joins->port_count - 1]->guid,
						.item = hca });
	if (!keyed_sort(&rewriter.joiners)) {
		bundle_unref(bundle);
		bundle = NULL;
	}
	for (size_t i = 0; bundle && i < policy->bundle->count; i++)
		if (!source_is_generated(policy->bundle->sources[i]->name))
			bundle = rewrite_source(bundle, update, &rewriter,
						policy->bundle->sources[i]);
	if (bundle && !bundle_find(bundle, file_for_additions(policy)))
		bundle = rewrite_source(bundle, update, &rewriter, &new_file);

	if (!bundle) {
		diag_no_memory(diags);
	} else if (rewriter.made != update->amendments.count + rewriter.joiners.count) {
		diag_error(diags, NOWHERE,
			   "cannot find every value to change, so nothing is changed; "
			   "write the inventory's GUIDs plainly, as guid = 0x...");
		bundle_unref(bundle);
		bundle = NULL;
	}
	array_free(&rewriter.amendments);
	array_free(&rewriter.joiners);
	buf_free(&text);
	return bundle;
}

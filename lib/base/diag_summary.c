/* SPDX-License-Identifier: BSD-2-Clause */
/* Sums up diagnostics that are alike. */
#include "lib/base/diag_summary.h"

#include "lib/base/arena.h"
#include "lib/base/hostlist.h"
#include "lib/base/wording.h"

/* Fewer are quicker to read one by one. */
#define FEWEST_SUMMED 4
#define LIST_WIDTH 72

struct member {
	const struct diag *diag;
	const char *unread; /* the rest of its message */
};

struct kind {
	struct ARRAY_OF(struct member) members;
	struct ARRAY_OF(const char *) values; /* one for each member that has one */
	struct arena *arena;
	struct buf text;
	size_t lists; /* in the text so far */
};

static void add_value(struct kind *kind, const char *value)
{
	kind->text.failed |= !value || !array_add(&kind->values, value);
}

/* Appends the values, unless all are the same, and forgets them. */
static void list_values(struct kind *kind, const char *label)
{
	bool whole = kind->members.items->diag->severity == SEVERITY_ERROR;
	bool differ = kind->values.count < kind->members.count;

	array_for_each(value, &kind->values)
		differ |= strcmp(*value, kind->values.items[0]) != 0;
	if (differ && kind->values.count) {
		buf_printf(&kind->text, "%s%s", kind->lists++ ? "; " : ": ", label);
		hostlist_abridge(kind->values.items, kind->values.count,
				 whole ? SIZE_MAX : LIST_WIDTH, &kind->text);
	}
	array_reset(&kind->values);
}

/* Messages that are alike have as many words. Returns false after the last. */
static bool take_next_words(struct kind *kind)
{
	struct word word;

	array_for_each(member, &kind->members) {
		if (!wording_next(&member->unread, &word))
			return false;
		add_value(kind, arena_printf(kind->arena, "%.*s", (int)word.length, word.text));
	}
	return true;
}

static void take_places(struct kind *kind)
{
	array_for_each(member, &kind->members) {
		const struct diag *diag = member->diag;

		if (diag->line)
			add_value(kind, arena_printf(kind->arena, "%s:%u", diag->file, diag->line));
		else if (diag->file)
			add_value(kind, diag->file);
	}
}

/* The text is failed when out of memory. */
static void describe_kind(struct kind *kind)
{
	kind->arena = arena_new();
	kind->text.failed |= !kind->arena;
	buf_printf(&kind->text, "%s (%zu like this", kind->members.items->diag->message,
		   kind->members.count);
	while (!kind->text.failed && take_next_words(kind))
		list_values(kind, "");
	if (!kind->text.failed)
		take_places(kind);
	list_values(kind, "at ");
	buf_putc(&kind->text, ')');
}

static void find_kind(const struct diags *diags, const struct diag *first, struct kind *kind)
{
	for (const struct diag *diag = first; diag <= array_last(&diags->list); diag++)
		if (diag->severity == first->severity &&
		    wording_is_alike(first->message, diag->message))
			array_add(&kind->members, (struct member){ diag, diag->message });
}

bool diags_sum_up(const struct diags *diags, struct diags *summary)
{
	bool *told = calloc(diags->list.count + 1, sizeof(*told));
	bool any = false;

	array_for_each(diag, &diags->list) {
		struct kind kind = { 0 };
		bool summed;

		if (told && told[diag - diags->list.items])
			continue;
		find_kind(diags, diag, &kind);
		array_keep_if(member, &kind.members,
			      told && !told[member->diag - diags->list.items]);
		if (kind.members.count >= FEWEST_SUMMED)
			describe_kind(&kind);
		summed = told && kind.text.length && !kind.text.failed;
		for (size_t i = 0; summed && i < kind.members.count; i++)
			told[kind.members.items[i].diag - diags->list.items] = true;
		any |= summed;
		diag_add(summary, diag->severity, (struct place){ diag->file, diag->line }, "%s",
			 summed ? kind.text.data : diag->message);
		array_free(&kind.members);
		array_free(&kind.values);
		arena_free(kind.arena);
		buf_free(&kind.text);
	}
	free(told);
	return any;
}

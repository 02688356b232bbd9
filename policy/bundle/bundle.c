/* SPDX-License-Identifier: BSD-2-Clause */
/* Bundles and their shared sources: building, digests and lifetimes. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "policy/source.h"
#include "policy/syntax/syntax.h"

struct shared_source {
	struct source source;
	atomic_uint references;
	_Atomic(struct syntax *) syntax;
	char bytes[]; /* the name, then the text */
};

struct shared_bundle {
	struct bundle bundle;
	atomic_uint references;
	struct bundle_entries entries;
	const struct source *sources[];
};

const struct source *source_new(const char *name, const char *text, size_t size)
{
	size_t name_size = strlen(name) + 1;
	struct shared_source *shared = malloc(sizeof(*shared) + name_size + size + 1);

	if (!shared)
		return NULL;
	memcpy(shared->bytes, name, name_size);
	memcpy(shared->bytes + name_size, text, size);
	shared->bytes[name_size + size] = '\0';
	shared->source.name = shared->bytes;
	shared->source.text = shared->bytes + name_size;
	shared->source.size = size;
	atomic_init(&shared->references, 1);
	atomic_init(&shared->syntax, NULL);
	if (digest_hex(text, size, shared->source.digest)) {
		free(shared);
		return NULL;
	}
	return &shared->source;
}

const struct source *source_ref(const struct source *source)
{
	atomic_fetch_add(&((struct shared_source *)source)->references, 1);
	return source;
}

static void source_unref(const struct source *source)
{
	struct shared_source *shared = (struct shared_source *)source;

	if (atomic_fetch_sub(&shared->references, 1) != 1)
		return;
	syntax_free(atomic_load(&shared->syntax));
	free(shared);
}

const struct syntax *source_syntax(const struct source *source)
{
	struct shared_source *shared = (struct shared_source *)source;
	struct syntax *known = atomic_load(&shared->syntax);
	struct syntax *parsed;

	if (known)
		return known;
	parsed = syntax_parse(source);
	if (atomic_compare_exchange_strong(&shared->syntax, &known, parsed))
		return parsed;
	syntax_free(parsed);
	return known;
}

void entries_add(struct bundle_entries *entries, struct bundle_entry entry)
{
	if (!entry.source) {
		entries->failed = true;
		return;
	}
	if (!array_add(entries, entry))
		source_unref(entry.source);
}

void entries_free(struct bundle_entries *entries)
{
	array_for_each(entry, entries)
		source_unref(entry->source);
	array_free(entries);
}

static const struct bundle_entry *entries_of(const struct bundle *bundle)
{
	return ((const struct shared_bundle *)bundle)->entries.items;
}

static void share_entry(struct bundle_entries *entries, const struct bundle *bundle, size_t index)
{
	source_ref(bundle->sources[index]);
	entries_add(entries, entries_of(bundle)[index]);
}

void entries_add_generated(struct bundle_entries *entries, const struct bundle *bundle)
{
	for (size_t i = 0; bundle && i < bundle->count; i++)
		if (source_is_generated(bundle->sources[i]->name))
			share_entry(entries, bundle, i);
}

static int compare_entries(const void *a, const void *b)
{
	return strcmp(((const struct bundle_entry *)a)->source->name,
		      ((const struct bundle_entry *)b)->source->name);
}

static void list_sources(const struct bundle *bundle, bool generated, struct buf *out)
{
	for (size_t i = 0; i < bundle->count; i++) {
		const struct source *source = bundle->sources[i];

		if (source_is_generated(source->name) != generated)
			continue;
		buf_add(out, source->name, strlen(source->name) + 1);
		buf_add(out, source->digest, DIGEST_TEXT_SIZE);
	}
}

static bool compute_digests(struct bundle *bundle)
{
	struct buf list = { 0 };
	bool done;

	list_sources(bundle, false, &list);
	done = !list.failed && !digest_hex(buf_text(&list), list.length, bundle->files_digest);
	memcpy(bundle->digest, bundle->files_digest, DIGEST_TEXT_SIZE);
	buf_reset(&list);
	list_sources(bundle, true, &list);
	if (list.length || list.failed) {
		buf_puts(&list, bundle->files_digest);
		done = done && !list.failed && !digest_hex(list.data, list.length, bundle->digest);
	}
	buf_free(&list);
	return done;
}

struct bundle *bundle_from_entries(struct bundle_entries *entries)
{
	size_t count = entries->count;
	struct shared_bundle *shared = NULL;

	if (!entries->failed)
		shared = calloc(1, sizeof(*shared) + count * sizeof(const struct source *));
	if (!shared) {
		entries_free(entries);
		return NULL;
	}
	array_sort(entries, compare_entries);
	for (size_t i = 0; i < count; i++)
		shared->sources[i] = entries->items[i].source;
	shared->entries = *entries;
	*entries = (struct bundle_entries){ 0 };
	shared->bundle.sources = shared->sources;
	shared->bundle.count = count;
	atomic_init(&shared->references, 1);
	if (compute_digests(&shared->bundle))
		return &shared->bundle;
	bundle_unref(&shared->bundle);
	return NULL;
}

/* By name; the edits of one name stay in order, so that the last can win. */
static int compare_edits(const void *a, const void *b)
{
	const struct source_edit *left = *(const struct source_edit *const *)a;
	const struct source_edit *right = *(const struct source_edit *const *)b;
	int order = strcmp(left->name, right->name);

	return order ? order : COMPARE(left, right);
}

static void add_edited(struct bundle_entries *entries, const struct source *old,
		       const struct source_edit *edit)
{
	struct bundle_entry entry = { 0 };

	if (!edit->text)
		return;
	if (old && old->size == edit->size && !memcmp(old->text, edit->text, old->size))
		entry.source = source_ref(old);
	else
		entry.source = source_new(edit->name, edit->text, edit->size);
	entries_add(entries, entry);
}

struct bundle *bundle_edit(const struct bundle *base, const struct source_edit *edits, size_t count)
{
	const struct source_edit **sorted = calloc(count + 1, sizeof(const struct source_edit *));
	size_t base_count = base ? base->count : 0;
	struct bundle_entries entries = { 0 };
	size_t at = 0;

	if (!sorted)
		return NULL;
	for (size_t i = 0; i < count; i++)
		sorted[i] = &edits[i];
	qsort(sorted, count, sizeof(const struct source_edit *), compare_edits);
	for (size_t i = 0; i < count; i++) {
		const char *name = sorted[i]->name;
		const struct source *old = NULL;

		if (i + 1 < count && !strcmp(name, sorted[i + 1]->name))
			continue;
		while (at < base_count && strcmp(base->sources[at]->name, name) < 0)
			share_entry(&entries, base, at++);
		if (at < base_count && !strcmp(base->sources[at]->name, name))
			old = base->sources[at++];
		add_edited(&entries, old, sorted[i]);
	}
	while (at < base_count)
		share_entry(&entries, base, at++);
	free(sorted);
	return bundle_from_entries(&entries);
}

struct bundle *bundle_combine(const struct bundle *files, const struct bundle *generated)
{
	struct bundle_entries entries = { 0 };

	entries_add_generated(&entries, generated);
	for (size_t i = 0; files && i < files->count; i++)
		if (!source_is_generated(files->sources[i]->name))
			share_entry(&entries, files, i);
	return bundle_from_entries(&entries);
}

static int compare_name_to_entry(const void *name, const void *entry)
{
	return strcmp(name, ((const struct bundle_entry *)entry)->source->name);
}

const struct bundle_entry *bundle_find_entry(const struct bundle *bundle, const char *name)
{
	if (!bundle || !bundle->count)
		return NULL;
	return bsearch(name, entries_of(bundle), bundle->count, sizeof(struct bundle_entry),
		       compare_name_to_entry);
}

const struct source *bundle_find(const struct bundle *bundle, const char *name)
{
	const struct bundle_entry *entry = bundle_find_entry(bundle, name);

	return entry ? entry->source : NULL;
}

static const struct source *source_at(const struct bundle *bundle, size_t index)
{
	return bundle && index < bundle->count ? bundle->sources[index] : NULL;
}

bool bundle_diff_next(struct bundle_diff *diff)
{
	do {
		const struct source *old = source_at(diff->before, diff->old_at);
		const struct source *new = source_at(diff->after, diff->new_at);
		int order = old && new ? strcmp(old->name, new->name) : 0;

		diff->old = order <= 0 ? old : NULL;
		diff->new = order >= 0 ? new : NULL;
		diff->old_at += diff->old != NULL;
		diff->new_at += diff->new != NULL;
	} while (diff->old && diff->new && !strcmp(diff->old->digest, diff->new->digest));
	return diff->old || diff->new;
}

struct bundle *bundle_ref(struct bundle *bundle)
{
	if (bundle)
		atomic_fetch_add(&((struct shared_bundle *)bundle)->references, 1);
	return bundle;
}

void bundle_unref(struct bundle *bundle)
{
	struct shared_bundle *shared = (struct shared_bundle *)bundle;

	if (!shared || atomic_fetch_sub(&shared->references, 1) != 1)
		return;
	entries_free(&shared->entries);
	free(shared);
}

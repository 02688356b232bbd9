/* SPDX-License-Identifier: BSD-2-Clause */
/* Cuts a bundle into blobs, and puts it together again. */
#include "etcd/format/tree.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "etcd/format/memory.h"
#include "lib/base/text.h"
#include "policy/limits.h"
#include "policy/source.h"

#define USUAL_PAGE 64
/* Both leave room for generated sources beside the largest policy. */
#define MAX_BYTES (2 * POLICY_MAX_TOTAL_SIZE)
#define MAX_SOURCES ((size_t)4 * POLICY_MAX_FILES)
#define DIGEST_LENGTH (DIGEST_TEXT_SIZE - 1)

/* A line of a list. `name` points into the list. */
struct entry {
	char blob[BLOB_NAME_SIZE];
	const char *name;
};

struct entry_list ARRAY_OF(struct entry);

void blob_name(char name[BLOB_NAME_SIZE], const char *data, size_t size)
{
	need_memory(!digest_hex(data, size, name));
	snprintf(name + DIGEST_LENGTH, BLOB_NAME_SIZE - DIGEST_LENGTH, "-%u", (unsigned int)size);
}

int64_t blob_size(const char *name)
{
	const char *dash = strrchr(name, '-');
	uint64_t size;

	return dash && parse_u64(dash + 1, &size) && size <= MAX_BYTES ? (int64_t)size : -1;
}

int blobs_fetch(struct fetcher *fetcher, json_t *blobs)
{
	json_t *wanted = json_object(), *bytes;
	char actual[BLOB_NAME_SIZE];
	const char *name;
	size_t total = 0;
	int error = 0;

	json_object_foreach(blobs, name, bytes) {
		if (!json_is_null(bytes))
			continue;
		total += (size_t)blob_size(name);
		if (strspn(name, "0123456789abcdef") != DIGEST_LENGTH || blob_size(name) < 0 ||
		    strlen(name) >= BLOB_NAME_SIZE || total > MAX_BYTES)
			error = -EBADMSG;
		json_object_set_nocheck(wanted, name, bytes);
	}
	error = error ? error : fetcher->fetch(fetcher, wanted);
	json_object_foreach(wanted, name, bytes) {
		if (error)
			break;
		blob_name(actual, json_string_value(bytes), json_string_length(bytes));
		error = strcmp(actual, name) == 0 ? 0 : -EBADMSG;
	}
	if (!error)
		json_object_update(blobs, wanted);
	json_decref(wanted);
	return error;
}

static json_t *known_list(struct known_trees known, const char *blob)
{
	json_t *list = NULL;

	for (size_t i = 0; !list && i < known.count; i++)
		list = json_object_get(known.trees[i].lists, blob);
	return list;
}

static const struct source *known_source(struct known_trees known, const char *name,
					 const char *blob)
{
	for (size_t i = 0; i < known.count; i++) {
		const struct source *source = bundle_find(known.trees[i].bundle, name);

		if (source && strncmp(source->digest, blob, DIGEST_LENGTH) == 0)
			return source;
	}
	return NULL;
}

/* FNV-1a, whose lowest bits are its weakest. */
static bool ends_page(const char *name)
{
	uint32_t hash = 2166136261U;

	for (; *name; name++)
		hash = (hash ^ (unsigned char)*name) * 16777619U;
	return (hash >> 8) % USUAL_PAGE == 0;
}

/* Empties `list`, and gives its name. */
static void end_list(struct tree *tree, struct buf *list, char blob[BLOB_NAME_SIZE])
{
	need_memory(!list->failed);
	blob_name(blob, buf_text(list), list->length);
	json_object_set_new(tree->lists, blob, json_stringn_nocheck(buf_text(list), list->length));
	buf_reset(list);
}

static void add_entry(struct buf *list, const char *blob, const char *name)
{
	buf_puts(list, blob);
	buf_putc(list, ' ');
	buf_add(list, name, strlen(name) + 1);
}

static void source_blob(char blob[BLOB_NAME_SIZE], const struct source *source)
{
	memcpy(blob, source->digest, DIGEST_LENGTH);
	snprintf(blob + DIGEST_LENGTH, BLOB_NAME_SIZE - DIGEST_LENGTH, "-%u",
		 (unsigned int)source->size);
}

static void build_root(struct tree *tree, bool generated)
{
	struct buf root = { 0 }, page = { 0 };
	char blob[BLOB_NAME_SIZE];

	for (size_t i = 0; i <= tree->bundle->count; i++) {
		const struct source *source =
			i < tree->bundle->count ? tree->bundle->sources[i] : NULL;

		if (source && source_is_generated(source->name) != generated)
			continue;
		if (source) {
			source_blob(blob, source);
			add_entry(&page, blob, source->name);
		}
		if (source ? ends_page(source->name) : page.length || page.failed) {
			end_list(tree, &page, blob);
			add_entry(&root, blob, "");
		}
	}
	end_list(tree, &root, blob);
	json_array_append_new(tree->roots, json_string(blob));
	buf_free(&root);
	buf_free(&page);
}

static void add_fresh(const struct tree *tree, struct known_trees known, json_t *fresh)
{
	struct bundle_diff diff = { .before = known.count ? known.trees[0].bundle : NULL,
				    .after = tree->bundle };
	char blob[BLOB_NAME_SIZE];
	const char *name;
	json_t *list;

	json_object_foreach(tree->lists, name, list)
		if (!known_list(known, name))
			json_object_set(fresh, name, list);
	while (bundle_diff_next(&diff)) {
		if (!diff.new || known_source(known, diff.new->name, diff.new->digest))
			continue;
		source_blob(blob, diff.new);
		json_object_set_new(fresh, blob,
				    json_stringn_nocheck(diff.new->text, diff.new->size));
	}
}

void tree_build(struct tree *tree, struct bundle *bundle, struct known_trees known, json_t *fresh)
{
	*tree = (struct tree){ 0 };
	if (!bundle)
		return;
	for (size_t i = 0; i < known.count; i++) {
		if (bundle_equal(bundle, known.trees[i].bundle)) {
			*tree = tree_copy(&known.trees[i]);
			return;
		}
	}
	*tree = (struct tree){ bundle_ref(bundle), json_array(), json_object() };
	build_root(tree, false);
	build_root(tree, true);
	if (fresh)
		add_fresh(tree, known, fresh);
}

static int read_list(const json_t *list, struct entry_list *entries)
{
	const char *text = json_string_value(list), *end = text + json_string_length(list);

	for (; text < end; text += strlen(text) + 1) {
		size_t length = strcspn(text, " ");
		struct entry entry = { .name = text + length + 1 };

		if (text[length] != ' ' || length <= DIGEST_LENGTH || length >= BLOB_NAME_SIZE ||
		    entries->count == MAX_SOURCES)
			return -EBADMSG;
		memcpy(entry.blob, text, length);
		need_memory(array_add(entries, entry));
	}
	return 0;
}

/* Replaces entries that name lists with the entries of those lists, which are kept in `lists`. */
static int descend(struct entry_list *entries, struct known_trees known, struct fetcher *fetcher,
		   json_t *lists)
{
	struct entry_list below = { 0 };
	json_t *level = json_object();
	int error;

	array_for_each(entry, entries) {
		json_t *list = json_object_get(lists, entry->blob);

		list = json_is_string(list) ? list : known_list(known, entry->blob);
		json_object_set_nocheck(level, entry->blob, list ? list : json_null());
	}
	error = blobs_fetch(fetcher, level);
	array_for_each(entry, entries)
		error = error ? error : read_list(json_object_get(level, entry->blob), &below);
	if (!error)
		json_object_update(lists, level);
	json_decref(level);
	array_free(entries);
	*entries = below;
	return error;
}

static int add_root(struct entry_list *entries, const char *root)
{
	struct entry entry = { .name = "" };

	if (!root || strlen(root) >= BLOB_NAME_SIZE)
		return -EBADMSG;
	memcpy(entry.blob, root, strlen(root));
	need_memory(array_add(entries, entry));
	return 0;
}

/* `pull` writes these names into a folder, which none may lead out of. */
static bool is_safe_name(const char *name)
{
	if (strlen(name) >= PATH_MAX)
		return false;
	do {
		size_t length = strcspn(name, "/");

		if (length <= 2 && strspn(name, ".") >= length)
			return false;
		name += length;
	} while (*name++);
	return true;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct entry *)a)->name, ((const struct entry *)b)->name);
}

static int want_sources(struct entry_list *entries, struct known_trees known, json_t *blobs)
{
	size_t total = 0;

	array_sort(entries, compare_names);
	array_for_each(entry, entries) {
		total += (size_t)blob_size(entry->blob);
		if (!is_safe_name(entry->name) || blob_size(entry->blob) < 0 || total > MAX_BYTES ||
		    (entry != entries->items && !compare_names(entry - 1, entry)))
			return -EBADMSG;
		if (!known_source(known, entry->name, entry->blob))
			json_object_set_nocheck(blobs, entry->blob, json_null());
	}
	return 0;
}

static struct bundle *assemble(const struct entry_list *entries, struct known_trees known,
			       const json_t *blobs)
{
	struct bundle_entries sources = { 0 };
	struct bundle *bundle;

	array_for_each(entry, entries) {
		const struct source *source = known_source(known, entry->name, entry->blob);
		const json_t *text = json_object_get(blobs, entry->blob);

		source = source ? source_ref(source) :
				  source_new(entry->name, json_string_value(text),
					     json_string_length(text));
		entries_add(&sources, (struct bundle_entry){ .source = source });
	}
	bundle = bundle_from_entries(&sources);
	need_memory(bundle);
	return bundle;
}

static int read_bundle(const json_t *roots, struct known_trees known, struct fetcher *fetcher,
		       struct bundle **bundle)
{
	json_t *lists = json_object(), *blobs = json_object(), *root;
	struct entry_list entries = { 0 };
	int error = json_array_size(roots) == 1 || json_array_size(roots) == 2 ? 0 : -EBADMSG;
	size_t i;

	json_array_foreach(roots, i, root)
		error = error ? error : add_root(&entries, json_string_value(root));
	error = error ? error : descend(&entries, known, fetcher, lists);
	error = error ? error : descend(&entries, known, fetcher, lists);
	error = error ? error : want_sources(&entries, known, blobs);
	error = error ? error : blobs_fetch(fetcher, blobs);
	*bundle = error ? NULL : assemble(&entries, known, blobs);
	array_free(&entries);
	json_decref(lists);
	json_decref(blobs);
	return error;
}

int tree_read(struct tree *tree, const json_t *roots, struct known_trees known,
	      struct fetcher *fetcher)
{
	struct bundle *bundle;
	const json_t *root;
	size_t i;
	int error;

	for (i = 0; i < known.count; i++) {
		if (json_equal(roots, known.trees[i].roots)) {
			*tree = tree_copy(&known.trees[i]);
			return 0;
		}
	}
	error = read_bundle(roots, known, fetcher, &bundle);
	/* A writer takes the blobs that it would have built to be there, so they must be these. */
	tree_build(tree, bundle, known, NULL);
	bundle_unref(bundle);
	json_array_foreach(roots, i, root)
		if (!error && !json_equal(root, json_array_get(tree->roots, i)))
			error = -EBADMSG;
	if (error)
		tree_clear(tree);
	return error;
}

int tree_mark(const char *root, struct fetcher *fetcher, json_t *needed)
{
	const struct known_trees none = { 0 };
	struct entry_list entries = { 0 };
	int error = add_root(&entries, root);

	error = error ? error : descend(&entries, none, fetcher, needed);
	error = error ? error : descend(&entries, none, fetcher, needed);
	array_for_each(entry, &entries)
		if (!json_object_get(needed, entry->blob))
			json_object_set_nocheck(needed, entry->blob, json_null());
	array_free(&entries);
	return error;
}

struct tree tree_copy(const struct tree *tree)
{
	return (struct tree){ bundle_ref(tree->bundle), json_incref(tree->roots),
			      json_incref(tree->lists) };
}

void tree_clear(struct tree *tree)
{
	bundle_unref(tree->bundle);
	json_decref(tree->roots);
	json_decref(tree->lists);
	*tree = (struct tree){ 0 };
}

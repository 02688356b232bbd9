/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Deletes old generations, and the blobs that nothing names any more. Whoever writes prunes.
 *
 * The chunks are listed first. Then one transaction reads the head and deletes the markers of
 * writes in several parts, which makes those start again. So a later head can name a blob that this
 * one lacks only by putting it again, and a chunk is deleted only if it is unchanged since the
 * list.
 */
#include <errno.h>
#include <stdio.h>

#include "etcd/client/chunks.h"
#include "etcd/format/memory.h"
#include "etcd/jobs/compact.h"
#include "etcd/jobs/helper.h"

#define KEPT_GENERATIONS 100
#define KEPT_BYTES ((int64_t)(256 * MEBIBYTE)) /* for history, beyond what the head needs */
#define MUCH_LITTER 128
#define PRUNE_INTERVAL MINUTE
#define RETRY_INTERVAL (5 * SECOND)
#define KEYS_PER_LIST 2000

struct doomed ARRAY_OF(const struct pair *);

static struct {
	int64_t next_pass;
	int64_t not_before;
} self;

static bool list_chunks(struct etcd *etcd, struct answer *chunks)
{
	struct answer part = { .more = true };
	char first[KEY_SIZE + 1] = KEY_BLOBS;
	bool listed = true;

	while (listed && part.more) {
		listed = etcd_txn(etcd, NULL,
				  json_pack("[o]", kv_list(KEY_BLOBS, first, KEYS_PER_LIST)), NULL,
				  &part);
		if (!listed || !part.pairs.count || !array_last(&part.pairs)->name)
			break;
		/* A key that is too long to be ours could make the list go round in circles. */
		part.more &= snprintf(first, sizeof(first), "%s\1", array_last(&part.pairs)->name) <
			     (int)sizeof(first);
		need_memory(array_add_all(&chunks->pairs, part.pairs.items, part.pairs.count));
		array_reset(&part.pairs);
	}
	kv_free_answer(&part);
	return listed;
}

/* For the head's record, or an entry of the history. */
static int mark(struct etcd *etcd, const json_t *value, json_t *needed)
{
	static const char *const trees[] = { "in_force", "previous" };
	struct blob_fetcher blobs = blob_fetcher(etcd);
	json_t *fields = json_unspelled(value), *root;
	const char *state = json_member_text(fields, "state", NULL);
	int error =
		state && json_member_integer(fields, "version", 0) <= LAYOUT_VERSION ? 0 : -EBADMSG;
	size_t i;

	if (!error && !json_object_get(needed, state))
		json_object_set(needed, state, json_null());
	if (!error && json_object_get(fields, "files"))
		error = tree_mark(json_member_text(fields, "files", NULL), &blobs.fetcher, needed);
	for (size_t tree = 0; tree < ARRAY_SIZE(trees); tree++)
		json_array_foreach(json_object_get(fields, trees[tree]), i, root)
			if (!error)
				error = tree_mark(json_string_value(root), &blobs.fetcher, needed);
	json_decref(fields);
	return error;
}

static int64_t size_of_all(json_t *blobs)
{
	int64_t total = 0;
	const char *name;
	json_t *bytes;

	json_object_foreach(blobs, name, bytes)
		total += blob_size(name);
	return total;
}

/* Newest first. A damaged entry is of no use, so it goes too. */
static bool mark_history(struct etcd *etcd, const struct answer *store, json_t *needed,
			 struct doomed *doomed)
{
	int64_t limit = size_of_all(needed) + KEPT_BYTES;
	size_t kept = 0;

	for (size_t i = store->pairs.count; i--;) {
		const struct pair *pair = &store->pairs.items[i];
		int error = -E2BIG;

		if (!kv_name_in(pair, KEY_HISTORY))
			continue;
		if (kept < KEPT_GENERATIONS && size_of_all(needed) < limit)
			error = mark(etcd, pair->value, needed);
		if (error == -EIO)
			return false;
		kept += !error;
		if (error)
			need_memory(array_add(doomed, pair));
	}
	return true;
}

static bool is_needed(const struct pair *chunk, const json_t *needed)
{
	const char *blob = kv_name_in(chunk, KEY_BLOBS);
	size_t length = blob ? strcspn(blob, "/") : 0;

	/* What does not look like a chunk is not ours to delete. */
	return !blob || strspn(blob, "0123456789abcdef") != DIGEST_TEXT_SIZE - 1 || !blob[length] ||
	       !is_digit(blob[strlen(blob) - 1]) || json_object_getn(needed, blob, length);
}

/* The first condition fails on an etcd that has been restored to an older head. */
static bool delete_some(struct etcd *etcd, const struct pair *head, const struct pair **pairs,
			size_t count, bool *succeeded)
{
	json_t *conditions =
		json_pack("[o]", kv_if_revision(KEY_HEAD, "GREATER", head->revision - 1));
	json_t *deletes = json_array();
	struct answer answer = { 0 };
	bool done;

	for (size_t i = 0; i < count; i++) {
		json_array_append_new(conditions,
				      kv_if_revision(pairs[i]->name, "EQUAL", pairs[i]->revision));
		json_array_append_new(deletes, kv_delete(pairs[i]->name));
	}
	done = etcd_txn(etcd, conditions, deletes, NULL, &answer);
	*succeeded = done && answer.succeeded;
	kv_free_answer(&answer);
	return done;
}

static bool delete_all(struct etcd *etcd, const struct pair *head, const struct doomed *doomed)
{
	bool complete = true, succeeded;

	for (size_t first = 0; first < doomed->count;) {
		size_t most = chunks_most_operations(etcd), rest = doomed->count - first;
		size_t count = rest < most ? rest : most;

		if (delete_some(etcd, head, doomed->items + first, count, &succeeded)) {
			complete &= succeeded;
			first += count;
		} else if (!chunks_try_smaller(etcd)) {
			return false;
		}
	}
	return complete;
}

/* It gives way to a write of ours that has begun in parts. */
static bool read_roots(struct etcd *etcd, struct answer *store)
{
	return !etcd->cluster->staging && etcd_txn(etcd, NULL,
						   json_pack("[ooo]", kv_delete(KEY_STAGING),
							     kv_get(KEY_HEAD), kv_get(KEY_HISTORY)),
						   NULL, store);
}

static bool prune(struct etcd *etcd)
{
	struct answer chunks = { 0 }, store = { 0 };
	json_t *needed = json_object();
	struct doomed doomed = { 0 };
	bool done = list_chunks(etcd, &chunks) && read_roots(etcd, &store);
	const struct pair *head = done ? kv_find(&store, KEY_HEAD) : NULL;

	if (head)
		done = !mark(etcd, head->value, needed) &&
		       mark_history(etcd, &store, needed, &doomed);
	array_for_each(chunk, &chunks.pairs)
		if (!is_needed(chunk, needed))
			need_memory(array_add(&doomed, chunk));
	if (head && done)
		done = delete_all(etcd, head, &doomed);
	array_free(&doomed);
	json_decref(needed);
	kv_free_answer(&chunks);
	kv_free_answer(&store);
	return done;
}

int64_t prune_step(struct helper *helper, struct etcd *etcd)
{
	int64_t now = clock_monotonic();
	uint64_t litter = helper->litter;

	if (!self.next_pass)
		self.next_pass = now + PRUNE_INTERVAL;
	if (helper->stopping || helper->trouble[0] || !helper->last_good_read ||
	    now < self.not_before || (litter < MUCH_LITTER && now < self.next_pass))
		return POLL_INTERVAL;
	if (litter && !prune(etcd)) {
		self.not_before = clock_monotonic() + RETRY_INTERVAL;
	} else {
		helper->litter -= litter;
		self.next_pass = clock_monotonic() + PRUNE_INTERVAL;
	}
	/* Announcements and checkpoints make revisions even while nothing else is written. */
	if (litter || presence_serves())
		compact_if_harmless(etcd);
	return POLL_INTERVAL;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Cuts values into chunks, and chunks into transactions. */
#include "etcd/client/chunks.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "etcd/format/layout.h"
#include "etcd/format/memory.h"
#include "lib/base/clock.h"

#define CHUNK_SIZE ((size_t)32 * 1024)
/* By default etcd takes 1.5 MiB and 128 operations. */
#define MOST_BYTES ((size_t)768 * 1024)
#define MOST_OPERATIONS 120
#define MOST_HALVINGS 5

struct chunk {
	char key[KEY_SIZE];
	const char *name; /* of its value */
	size_t start, size;
};

struct chunk_list ARRAY_OF(struct chunk);

size_t chunks_most_operations(const struct etcd *etcd)
{
	return MOST_OPERATIONS >> etcd->cluster->halvings;
}

bool chunks_try_smaller(struct etcd *etcd)
{
	if (!etcd->too_large || etcd->cluster->halvings == MOST_HALVINGS)
		return false;
	etcd->cluster->halvings++;
	return true;
}

static void cut(const char *folder, json_t *values, struct chunk_list *chunks)
{
	const char *name;
	json_t *value;

	json_object_foreach(values, name, value) {
		size_t size = blob_size(name) > 0 ? (size_t)blob_size(name) : 0;

		for (size_t start = 0; start < size; start += CHUNK_SIZE) {
			struct chunk chunk = { "", name, start,
					       size - start < CHUNK_SIZE ? size - start :
									   CHUNK_SIZE };

			snprintf(chunk.key, sizeof(chunk.key), "%s%s/%05zu", folder, name,
				 start / CHUNK_SIZE);
			need_memory(array_add(chunks, chunk));
		}
	}
}

/* Where the transaction that starts at `first` ends. */
static size_t batch_end(const struct etcd *etcd, const struct chunk_list *chunks, size_t first)
{
	size_t end = first, bytes = 0;

	for (; end < chunks->count && end - first < chunks_most_operations(etcd); end++) {
		bytes += chunks->items[end].size + KEY_SIZE;
		if (end > first && bytes > MOST_BYTES >> etcd->cluster->halvings)
			break;
	}
	return end;
}

static json_t *puts_of(const struct upload *upload, const struct chunk_list *chunks, size_t first,
		       size_t end)
{
	json_t *puts = json_array();

	for (size_t i = first; i < end && i < chunks->count; i++) {
		const struct chunk *chunk = &chunks->items[i];
		const char *bytes = json_string_value(json_object_get(upload->values, chunk->name));

		json_array_append_new(puts, kv_put_bytes(chunk->key, bytes + chunk->start,
							 chunk->size, upload->lease));
	}
	return puts;
}

/*
 * Pruning deletes every marker. A late copy of the first part can put ours back, so only a marker
 * of the revision `marked` shows that no pruning has begun. With 0 there is no marker.
 */
static bool send_last(struct etcd *etcd, const struct upload *upload, json_t *puts,
		      const char *marker, int64_t marked, struct answer *answer)
{
	json_t *conditions = json_copy(upload->conditions);

	json_array_extend(puts, upload->then);
	if (marked) {
		json_array_append_new(conditions, kv_if_revision(marker, "EQUAL", marked));
		json_array_append_new(puts, kv_delete(marker));
	}
	return etcd_txn(etcd, conditions, puts, json_incref(upload->otherwise), answer);
}

bool chunks_upload(struct etcd *etcd, struct upload upload, struct answer *answer)
{
	struct chunk_list chunks = { 0 };
	char marker[KEY_SIZE];
	bool sent, is_last;
	int64_t marked = 0;
	size_t first = 0;

	snprintf(marker, sizeof(marker), KEY_STAGING "%" PRId64 "-%d", clock_wall(), (int)getpid());
	cut(upload.folder, upload.values, &chunks);
	do {
		size_t end = batch_end(etcd, &chunks, first);
		json_t *puts = puts_of(&upload, &chunks, first, end);

		is_last = end == chunks.count;
		if (is_last) {
			sent = send_last(etcd, &upload, puts, marker, marked, answer);
		} else {
			bool marks = !first && upload.fears_pruning;

			etcd->cluster->staging |= marks;
			if (marks)
				json_array_append_new(puts, kv_put_bytes(marker, "", 0, 0));
			sent = etcd_txn(etcd, NULL, puts, NULL, answer);
			if (sent && marks)
				marked = answer->revision;
			etcd->unsure = false;
		}
		first = sent ? end : first;
	} while (sent ? !is_last : chunks_try_smaller(etcd));
	etcd->cluster->staging &= !upload.fears_pruning;
	array_free(&chunks);
	json_decref(upload.values);
	json_decref(upload.conditions);
	json_decref(upload.then);
	json_decref(upload.otherwise);
	return sent;
}

/* `text` holds the start of the value that the batch begins in. */
static int take_batch(const struct chunk *chunks, size_t count, const struct answer *answer,
		      struct buf *text, json_t *values)
{
	if (answer->pairs.count != count)
		return -ENOENT;
	for (size_t i = 0; i < count; i++) {
		const json_t *bytes = answer->pairs.items[i].value;

		if (json_string_length(bytes) != chunks[i].size)
			return -ENOENT;
		buf_add(text, json_string_value(bytes), chunks[i].size);
		need_memory(!text->failed);
		if ((int64_t)text->length < blob_size(chunks[i].name))
			continue;
		json_object_set_new_nocheck(values, chunks[i].name,
					    json_stringn_nocheck(text->data, text->length));
		buf_reset(text);
	}
	return 0;
}

int chunks_download(struct etcd *etcd, const char *folder, json_t *values)
{
	struct chunk_list chunks = { 0 };
	struct answer answer = { 0 };
	struct buf text = { 0 };
	const char *name;
	json_t *value;
	int error = 0;

	json_object_foreach(values, name, value)
		json_object_set_new_nocheck(values, name, json_string(""));
	cut(folder, values, &chunks);
	for (size_t first = 0; !error && first < chunks.count;) {
		size_t end = batch_end(etcd, &chunks, first);
		json_t *gets = json_array();

		for (size_t i = first; i < end; i++)
			json_array_append_new(gets, kv_get(chunks.items[i].key));
		if (!etcd_txn(etcd, NULL, gets, NULL, &answer)) {
			error = chunks_try_smaller(etcd) ? 0 : -EIO;
			continue;
		}
		error = take_batch(chunks.items + first, end - first, &answer, &text, values);
		first = end;
	}
	kv_free_answer(&answer);
	buf_free(&text);
	array_free(&chunks);
	return error;
}

static int fetch_blobs(struct fetcher *fetcher, json_t *blobs)
{
	return chunks_download(((struct blob_fetcher *)fetcher)->etcd, KEY_BLOBS, blobs);
}

struct blob_fetcher blob_fetcher(struct etcd *etcd)
{
	return (struct blob_fetcher){ { fetch_blobs }, etcd };
}

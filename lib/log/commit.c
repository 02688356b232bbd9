/* SPDX-License-Identifier: BSD-2-Clause */
/* Queues the sealed log's records, and chains them into the file at each commit. */
#include "lib/log/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

/* How much waits in memory while the log cannot be written. */
#define MAX_BACKLOG ((size_t)16 << 20)
/* A larger commit takes several writes, so that it is not in memory twice. */
#define WRITE_SIZE ((size_t)256 << 10)
/* A record whose time is further than this ahead of the clock also tells the clock's. */
#define CLOCK_TOLERANCE (100 * MILLISECOND)

/* In the queue, each entry is followed by its members as text: ,"a":1,"b":2 */
struct entry {
	int64_t time;
	uint64_t generation;
	size_t size;
	char type[LOG_TYPE_SIZE];
};

/* A commit in progress. */
struct batch {
	struct log *log;
	struct chain_head head;
	struct buf text;
	uint64_t written;
	int err;
};

int64_t log_now(const struct log *log)
{
	/* Times only rise, so a late checkpoint would change the times of what is queued since. */
	if (log->borrowed_at)
		return log->borrowed_at;
	return log->options.clock ? log->options.clock(log->options.context) : clock_wall();
}

static bool free_prefix_names(json_t *fields)
{
	static const char *const renamed[] = { "event_v",    "event_seq", "event_time",
					       "event_prev", "event_gen", "event_type",
					       "event_clock" };

	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++) {
		const char *name = renamed[i] + strlen("event_");
		json_t *value = json_object_get(fields, name);

		if (value &&
		    (json_object_set(fields, renamed[i], value) || json_object_del(fields, name)))
			return false;
	}
	return true;
}

/* Appends the members of `fields`, each after a comma. */
static bool add_members(struct buf *out, json_t *fields)
{
	if (!json_is_object(fields) || !free_prefix_names(fields))
		return false;
	if (!json_object_size(fields))
		return true;
	buf_putc(out, ',');
	buf_add_json(out, fields, JSON_COMPACT | JSON_EMBED | JSON_ENSURE_ASCII);
	return !out->failed;
}

static struct entry new_entry(const struct log *log, const char *type, int64_t time)
{
	struct entry entry = { .time = time, .generation = log->generation };

	memcpy(entry.type, type, strnlen(type, sizeof(entry.type) - 1));
	return entry;
}

static bool enqueue(struct log *log, const char *type, json_t *fields)
{
	struct entry entry = new_entry(log, type, log_now(log));
	struct buf *queue = &log->queue;
	size_t start = queue->length;

	buf_add(queue, &entry, sizeof(entry));
	if (add_members(queue, fields) && !queue->failed &&
	    queue->length - start < LOG_MAX_LINE - LOG_MAX_CHECKPOINT) {
		entry.size = queue->length - start - sizeof(entry);
		memcpy(queue->data + start, &entry, sizeof(entry));
		return true;
	}
	buf_truncate(queue, start);
	queue->failed = false;
	return false;
}

static void lose_record(struct log *log)
{
	log->lost++;
	if (!log->trouble_since)
		log->trouble_since = log_now(log);
}

void log_lose_queued(struct log *log, const struct buf *queue)
{
	struct entry entry;

	for (size_t at = 0; at < queue->length; at += sizeof(entry) + entry.size) {
		memcpy(&entry, queue->data + at, sizeof(entry));
		lose_record(log);
	}
}

void log_append(struct log *log, const char *type, json_t *fields)
{
	bool full = log->error && log->lent_backlog + log->queue.length >= MAX_BACKLOG;

	if (full || !enqueue(log, type, fields))
		lose_record(log);
	json_decref(fields);
}

static void write_out(struct batch *batch)
{
	if (batch->err)
		return;
	batch->log->needs_trim = true;
	batch->err = file_write_all(batch->log->fd, batch->text.data, batch->text.length);
	batch->written += batch->text.length;
}

/* Times only rise, whatever the clock does, so that order by time is the order of events. */
static void add_line(struct batch *batch, const struct entry *entry, const char *members,
		     const struct signer *signer)
{
	struct chain_head *head = &batch->head;
	struct buf *text = &batch->text;
	char time[TIME_TEXT_SIZE];
	size_t start;

	if (text->length >= WRITE_SIZE) {
		write_out(batch);
		buf_reset(text);
	}
	if (batch->err)
		return;
	start = text->length;
	head->seq++;
	head->time = entry->time > head->time ? entry->time : head->time + 1;
	buf_printf(text,
		   LOG_LINE_START "%" PRIu64 ",\"time\":\"%s\",\"prev\":\"%s\",\"gen\":%" PRIu64
				  ",\"type\":\"%s\"",
		   head->seq, time_format(time, head->time), head->hash, entry->generation,
		   entry->type);
	if (head->time - entry->time > CLOCK_TOLERANCE)
		buf_printf(text, ",\"clock\":\"%s\"", time_format(time, entry->time));
	buf_add(text, members, entry->size);
	if (signer)
		batch->err = seal_line(signer, text, start);
	else
		buf_putc(text, '}');
	buf_putc(text, '\n');
	if (!batch->err && text->failed)
		batch->err = -ENOMEM;
	if (!batch->err)
		batch->err = hasher_hex(batch->log->hasher, text->data + start,
					text->length - start - 1, head->hash);
}

/* Adds a record of the writer's own, and takes `fields`. */
static void add_own(struct batch *batch, struct entry entry, json_t *fields,
		    const struct signer *signer)
{
	struct buf members = { 0 };

	if (add_members(&members, fields)) {
		entry.size = members.length;
		add_line(batch, &entry, buf_text(&members), signer);
	} else {
		batch->err = -ENOMEM;
	}
	buf_free(&members);
	json_decref(fields);
}

/* These go before the queue, so that a reader who stops inside a gap knows that it is in one. */
static void add_notices(struct batch *batch)
{
	const struct log *log = batch->log;
	struct entry first = new_entry(log, "", log_now(log));
	char until[TIME_TEXT_SIZE];
	int64_t time;

	time_format(until, first.time);
	if (log->queue.length)
		memcpy(&first, log->queue.data, sizeof(first));
	time = log->trouble_since && log->trouble_since < first.time ? log->trouble_since :
								       first.time;
	if (log->tell_opened)
		add_own(batch, (struct entry){ time, log->last_generation, 0, "opened" },
			json_pack("{sI}", "torn_bytes", (json_int_t)log->torn_bytes), NULL);
	if (log->damage_kind)
		add_own(batch, (struct entry){ time, first.generation, 0, "damage" },
			json_pack("{ss ss}", "kind", log->damage_kind, "message", log->damage),
			NULL);
	if (log->trouble_since) {
		char text[128];
		int number = log->error ? -log->error : ENOMEM;
		const char *error = number == ETIME ? "The disk did not answer" :
						      strerror_r(number, text, sizeof(text));

		add_own(batch, (struct entry){ time, first.generation, 0, "gap" },
			json_pack("{ss sI ss}", "until", until, "lost", (json_int_t)log->lost,
				  "error", error),
			NULL);
	}
}

static void add_queue(struct batch *batch)
{
	const struct buf *queue = &batch->log->queue;
	struct entry entry;

	for (size_t at = 0; at < queue->length && !batch->err; at += sizeof(entry) + entry.size) {
		memcpy(&entry, queue->data + at, sizeof(entry));
		add_line(batch, &entry, queue->data + at + sizeof(entry), NULL);
	}
}

static struct batch begin_batch(struct log *log)
{
	struct batch batch = { .log = log, .err = log_tail_prepare(log) };

	batch.head = log->head;
	if (!batch.err)
		add_notices(&batch);
	return batch;
}

static void note_committed(struct log *log, const struct batch *batch)
{
	log->head = batch->head;
	log->size += batch->written;
	log->needs_trim = false;
	if (!log->file_time)
		log->file_time = log->head.time;
	if (log->snapshot_queued && !log->opening_size)
		log->opening_size = batch->written;
	log->wants_snapshot |= log->lost > 0;
	log->snapshot_queued = false;
	log->tell_opened = false;
	log->damage_kind = NULL;
	log->trouble_since = 0;
	log->lost = 0;
	if (log->queue.capacity > WRITE_SIZE)
		buf_free(&log->queue);
	buf_reset(&log->queue);
}

static int end_batch(struct batch *batch)
{
	struct log *log = batch->log;

	if (batch->text.length)
		write_out(batch);
	if (!batch->err && fdatasync(log->fd) < 0)
		batch->err = -errno;
	if (batch->err) {
		/* If this fails too, the next commit tries it first. */
		(void)log_tail_trim(log);
		if (!log->trouble_since)
			log->trouble_since = log_now(log);
	} else {
		note_committed(log, batch);
	}
	log->error = batch->err;
	log_tail_set_current(log, !log->error);
	return log->error;
}

int log_commit(struct log *log)
{
	struct batch batch;
	int err;

	if (log->lent_at)
		return -EINPROGRESS;
	if (!log->queue.length && !log->trouble_since && !log->tell_opened && !log->damage_kind)
		return 0;
	batch = begin_batch(log);
	add_queue(&batch);
	err = end_batch(&batch);
	buf_free(&batch.text);
	return err;
}

int log_write_sealed(struct log *log, const char *type, json_t *fields, struct buf *line)
{
	struct batch batch = begin_batch(log);
	int err;

	add_queue(&batch);
	add_own(&batch, new_entry(log, type, log_now(log)), fields, log->signer);
	err = end_batch(&batch);
	if (!err && line) {
		const char *newline = memrchr(batch.text.data, '\n', batch.text.length - 1);
		const char *start = newline ? newline + 1 : batch.text.data;

		buf_puts(line, start);
	}
	buf_free(&batch.text);
	return err;
}

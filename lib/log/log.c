/* SPDX-License-Identifier: BSD-2-Clause */
/* Opens and closes the sealed log's writer, and sees to new files and retention. */
#include "lib/log/writer.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/file.h"

#define DEFAULT_ROTATE_BYTES (UINT64_C(16) << 20)
#define IDLE_CHECKPOINT (600 * SECOND)
#define RETENTION_INTERVAL (60 * SECOND)

struct log *log_open(const char *state_dir, const struct log_options *options)
{
	struct log *log = calloc(1, sizeof(*log));

	if (!log)
		return NULL;
	log->state_dir = strdup(state_dir);
	log->hasher = hasher_new();
	if (!log->state_dir || !log->hasher) {
		hasher_free(log->hasher);
		free(log->state_dir);
		free(log);
		return NULL;
	}
	if (options)
		log->options = *options;
	log->fd = log->lock_fd = -1;
	log->tell_opened = true;
	log->wants_snapshot = true;
	/* Also where nothing can be written, the caller wants to know the last generation. */
	if (log_commit(log) && !log->recovered)
		(void)log_recover(log);
	log->generation = log->last_generation;
	/* A new log has its key and a checkpoint from the start, so that it always verifies. */
	if (!log->error && !log->chain_key.text[0])
		(void)log_checkpoint(log);
	return log;
}

void log_close(struct log *log)
{
	if (!log)
		return;
	if (!log_commit(log) && log->checkpoint_seq != log->head.seq)
		(void)log_checkpoint(log);
	if (!log->lent_at && log->fd >= 0)
		close(log->fd);
	if (!log->lent_at && log->lock_fd >= 0)
		close(log->lock_fd);
	signer_free(log->signer);
	hasher_free(log->hasher);
	buf_free(&log->queue);
	free(log->state_dir);
	free(log);
}

void log_set_generation(struct log *log, uint64_t generation)
{
	log->generation = generation;
}

uint64_t log_last_generation(const struct log *log)
{
	return log->last_generation;
}

bool log_wants_snapshot(const struct log *log)
{
	/* While commits fail, a snapshot would only be lost too. */
	return log->wants_snapshot || (log->lost && !log->error);
}

void log_begin_snapshot(struct log *log)
{
	log->wants_snapshot = false;
	log->snapshot_queued = true;
}

int log_signing_error(const struct log *log)
{
	return log->signing_error;
}

const char *log_damage(const struct log *log)
{
	return log->damage;
}

/* True also when the clock has stepped back past `then`. */
static bool has_passed(const struct log *log, int64_t then, int64_t interval)
{
	int64_t now = log_now(log);

	return now < then || now - then >= interval;
}

/* The opening snapshot does not count, or a large one would fill every file by itself. */
static bool file_is_full(const struct log *log)
{
	uint64_t limit = log->options.rotate_bytes;
	int64_t retention = log->options.retention;

	if (log->wants_snapshot || log->size <= log->opening_size)
		return false;
	if (!limit)
		limit = log->opening_size > DEFAULT_ROTATE_BYTES / 2 ? 2 * log->opening_size :
								       DEFAULT_ROTATE_BYTES;
	/* Retention removes whole files, so on a quiet fabric they have to end by age. */
	return log->size - log->opening_size >= limit ||
	       (retention && log_now(log) - log->file_time >= retention);
}

/* A file has expired when the one after it began before the retention period did. */
static size_t count_expired(const struct log *log, const uint64_t *files, size_t count,
			    int64_t *kept_from)
{
	int64_t cutoff = log_now(log) - log->options.retention, start;
	size_t expired = 0;

	while (expired + 1 < count && files[expired] < log->file &&
	       !log_file_start_time(log->state_dir, files[expired + 1], &start) && start < cutoff) {
		*kept_from = start;
		expired++;
	}
	return expired;
}

static void remove_expired(struct log *log, const uint64_t *files, size_t count)
{
	char path[PATH_MAX], time[TIME_TEXT_SIZE];
	int64_t kept_from = 0;
	size_t expired = count_expired(log, files, count, &kept_from);

	if (!expired || path_join(path, log->state_dir, LOG_FOLDER) || access(path, W_OK) ||
	    log_settle_key(log))
		return;
	if (log_write_sealed(log, "retention",
			     json_pack("{sI sI sI ss}", "files", (json_int_t)expired,
				       "removed_from", (json_int_t)files[0], "kept_from",
				       (json_int_t)files[expired], "kept_since",
				       time_format(time, kept_from)),
			     NULL))
		return;
	/* Oldest first, so that what is left after a failure has no hole. */
	for (size_t i = 0; i < expired; i++)
		if (log_file_path(path, log->state_dir, files[i]) || unlink(path) < 0)
			break;
}

static void apply_retention(struct log *log)
{
	int64_t retention = log->options.retention;
	struct log_file_numbers files = { 0 };

	if (!retention || log->wants_snapshot ||
	    !has_passed(log, log->retention_time,
			retention < RETENTION_INTERVAL ? retention : RETENTION_INTERVAL))
		return;
	log->retention_time = log_now(log);
	if (!log_files_list(log->state_dir, &files))
		remove_expired(log, files.items, files.count);
	array_free(&files);
}

void log_tick(struct log *log)
{
	int64_t idle;

	if (log_commit(log))
		return;
	apply_retention(log);
	/* The checkpoint is then the new file's first record, and seals the end of the old one. */
	log->needs_new_file = file_is_full(log);
	idle = log->signing_error ? IDLE_CHECKPOINT / 60 : IDLE_CHECKPOINT;
	if (log->needs_new_file || log->checkpoint_seq != log->head.seq || !log_tail_intact(log) ||
	    has_passed(log, log->checkpoint_time, idle))
		(void)log_checkpoint(log);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Lends the sealed log's files to another thread, while its owner goes on queueing records. */
#include "lib/log/writer.h"

#include <errno.h>
#include <stdlib.h>

struct log *log_lend(struct log *log)
{
	struct log *writer = malloc(sizeof(*writer));

	if (!writer)
		return NULL;
	*writer = *log;
	writer->borrowed_at = log_now(log);
	*log = (struct log){
		.options = writer->options,
		.generation = writer->generation,
		.last_generation = writer->last_generation,
		.error = writer->error,
		.lent_at = writer->borrowed_at,
		.lent_backlog = writer->queue.length,
		.lock_fd = writer->lock_fd,
		.damage = writer->damage,
		.signing_error = writer->signing_error,
	};
	return writer;
}

int log_note_overdue(struct log *log)
{
	log->error = -ETIME;
	log->trouble_since = log->lent_at;
	return log->lock_fd;
}

static void take_queue(struct log *log, struct buf *later)
{
	if (!log->queue.length) {
		buf_free(&log->queue);
		log->queue = *later;
		return;
	}
	buf_add(&log->queue, buf_text(later), later->length);
	if (log->queue.failed)
		log_lose_queued(log, later);
	log->queue.failed = false;
	buf_free(later);
}

void log_take_back(struct log *log, struct log *writer)
{
	struct log meanwhile = *log;

	*log = *writer;
	free(writer);
	log->borrowed_at = 0;
	log->generation = meanwhile.generation;
	log->lost += meanwhile.lost;
	if (meanwhile.trouble_since && !log->trouble_since) {
		log->trouble_since = meanwhile.trouble_since;
		log->error = meanwhile.error;
	}
	take_queue(log, &meanwhile.queue);
}

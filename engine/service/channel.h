/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The stream socket between the plugin and ibtenant-etcd. A message is a JSON object, whose "is"
 * names its kind, and any bytes after it. Nothing here waits. After an error, close the channel.
 *
 *   to the helper                            to the plugin
 *   ping                                     pong
 *   write {expected} and a head              written, overtaken, failed {problem}
 *   announce {manager}, forget {guid}        head, managers {list}, trouble {problem}
 *   forward {ticket} and a letter            answered {ticket} and a letter
 *   withdraw {ticket}                        unanswered {ticket, maybe, problem}
 *   answer {number} and a letter             request {number} and a letter, gone {number}
 *
 * A head's policies travel as edits of those in the last head that went the same way.
 */
#ifndef IBTENANT_ENGINE_SERVICE_CHANNEL_H
#define IBTENANT_ENGINE_SERVICE_CHANNEL_H

#include "lib/base/buf.h"
#include "policy/head.h"
#include "policy/limits.h"

/* An upgrade replaces the helper under a running plugin, so a new protocol needs a new verb. */
#define CHANNEL_VERB "serve-1"
#define CHANNEL_MAX_LETTER (256 * MEBIBYTE)

/* Set `fd`, and zero the rest. */
struct channel {
	int fd;
	struct buf in, out;
	size_t taken, sent;
	struct bundle *last_in[2], *last_out[2]; /* in force, and previous */
};

/* The receiver frees `fields`. `data` lasts until the next channel_fill(). */
struct message {
	json_t *fields;
	const char *data;
	size_t size;
};

/* Both queue a message, and take `fields`. They return 0, -ENOMEM or -ENOBUFS. */
int channel_send(struct channel *channel, json_t *fields, const char *data, size_t size);
int channel_send_head(struct channel *channel, json_t *fields, const struct head *head);
/* Returns 0 once all is sent, -EAGAIN, or another -errno. */
int channel_flush(struct channel *channel);

/* Reads what has arrived. Returns 0, -EPIPE at the end of the stream, or another -errno. */
int channel_fill(struct channel *channel);
/* Returns 1 with a message, 0 without, or -errno. */
int channel_next(struct channel *channel, struct message *message);
/* Call it for each message that has a head. Returns 0 or -errno. Clear `head` either way. */
int channel_take_head(struct channel *channel, const struct message *message, struct head *head);

/* Leaves `fd` at -1. */
void channel_close(struct channel *channel);

#endif

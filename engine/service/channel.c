/* SPDX-License-Identifier: BSD-2-Clause */
/* Frames messages, and carries heads as edits. */
#include "engine/service/channel.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/text.h"

#define MAX_QUEUED (1024 * MEBIBYTE)
#define MAX_FILL (4 * MEBIBYTE) /* in one call, so that the caller's turn stays short */
#define REMOVED UINT32_MAX

struct frame {
	uint32_t fields_size;
	uint32_t data_size;
};

int channel_send(struct channel *channel, json_t *fields, const char *data, size_t size)
{
	struct buf *out = &channel->out;
	size_t start = out->length;
	struct frame frame = { 0, (uint32_t)size };

	if (start + size > MAX_QUEUED) {
		json_decref(fields);
		return -ENOBUFS;
	}
	buf_add(out, &frame, sizeof(frame));
	buf_add_json(out, fields, JSON_COMPACT);
	json_decref(fields);
	frame.fields_size = (uint32_t)(out->length - start - sizeof(frame));
	if (size)
		buf_add(out, data, size);
	if (out->failed)
		return -ENOMEM;
	memcpy(out->data + start, &frame, sizeof(frame));
	return 0;
}

int channel_flush(struct channel *channel)
{
	struct buf *out = &channel->out;

	if (out->failed)
		return -ENOMEM;
	while (channel->sent < out->length) {
		ssize_t sent = send(channel->fd, out->data + channel->sent,
				    out->length - channel->sent, MSG_NOSIGNAL | MSG_DONTWAIT);

		if (sent < 0)
			return errno == EINTR ? -EAGAIN : -errno;
		channel->sent += (size_t)sent;
	}
	buf_free(out);
	channel->sent = 0;
	return 0;
}

static void drop_taken(struct channel *channel)
{
	struct buf *in = &channel->in;

	if (channel->taken == in->length) {
		buf_free(in);
	} else if (channel->taken) {
		memmove(in->data, in->data + channel->taken, in->length - channel->taken);
		buf_truncate(in, in->length - channel->taken);
	}
	channel->taken = 0;
}

int channel_fill(struct channel *channel)
{
	char bytes[16384];

	drop_taken(channel);
	for (size_t total = 0; total < MAX_FILL;) {
		ssize_t got = recv(channel->fd, bytes, sizeof(bytes), MSG_DONTWAIT);

		if (got < 0 && (errno == EAGAIN || errno == EINTR))
			break;
		/* What came before the end is read first. */
		if (got <= 0)
			return total ? 0 : -EPIPE;
		buf_add(&channel->in, bytes, (size_t)got);
		total += (size_t)got;
	}
	return channel->in.failed ? -ENOMEM : 0;
}

int channel_next(struct channel *channel, struct message *message)
{
	const char *start = buf_text(&channel->in) + channel->taken;
	size_t rest = channel->in.length - channel->taken, size;
	struct frame frame;
	int error;

	if (rest < sizeof(frame))
		return 0;
	memcpy(&frame, start, sizeof(frame));
	if ((uint64_t)frame.fields_size + frame.data_size > MAX_QUEUED)
		return -EBADMSG;
	size = sizeof(frame) + frame.fields_size + frame.data_size;
	if (rest < size)
		return 0;
	channel->taken += size;
	message->data = start + sizeof(frame) + frame.fields_size;
	message->size = frame.data_size;
	error = json_parse(start + sizeof(frame), frame.fields_size, &message->fields);
	return error ? error : 1;
}

/* Each edit is a name, a NUL, a size and the text. Returns [base, count], or null for no bundle. */
static json_t *add_edits(struct buf *out, const struct bundle *bundle, struct bundle *bases[3],
			 int base)
{
	struct bundle_diff diff = { .after = bundle };
	int count = 0;

	if (!bundle)
		return json_null();
	for (int i = 0; i < 3; i++)
		if (bundle_equal(bundle, bases[i]))
			return json_pack("[ii]", i, 0);
	diff.before = bases[base];
	for (; bundle_diff_next(&diff); count++) {
		const char *name = diff.new ? diff.new->name : diff.old->name;
		uint32_t size = diff.new ? (uint32_t)diff.new->size : REMOVED;

		buf_add(out, name, strlen(name) + 1);
		buf_add(out, &size, sizeof(size));
		if (diff.new)
			buf_add(out, diff.new->text, size);
	}
	return json_pack("[ii]", base, count);
}

int channel_send_head(struct channel *channel, json_t *fields, const struct head *head)
{
	const struct stored_state *state = &head->state;
	struct bundle *bases[3] = { channel->last_out[0], channel->last_out[1], NULL };
	struct buf edits = { 0 };
	int error;

	if (!head->mark.history)
		return channel_send(channel, fields, NULL, 0);
	fields = json_with(fields, "head", head_to_json(head));
	fields = json_with(fields, "in_force", add_edits(&edits, state->in_force, bases, 0));
	bases[2] = state->in_force;
	fields = json_with(fields, "previous", add_edits(&edits, state->previous, bases, 2));
	channel->out.failed |= edits.failed;
	error = channel_send(channel, fields, edits.data, edits.length);
	buf_free(&edits);
	bundle_assign(&channel->last_out[0], state->in_force);
	bundle_assign(&channel->last_out[1], state->previous);
	return error;
}

static bool take_edit(struct message *rest, struct source_edit *edit)
{
	size_t used = strnlen(rest->data, rest->size) + 1;
	uint32_t size;

	if (used + sizeof(size) > rest->size)
		return false;
	memcpy(&size, rest->data + used, sizeof(size));
	used += sizeof(size);
	*edit = (struct source_edit){ .name = rest->data };
	if (size != REMOVED) {
		if (size > rest->size - used)
			return false;
		edit->text = rest->data + used;
		edit->size = size;
	}
	rest->data += used + edit->size;
	rest->size -= used + edit->size;
	return true;
}

static int take_bundle(struct message *rest, const char *member, struct bundle *bases[3],
		       struct bundle **bundle)
{
	const json_t *pair = json_object_get(rest->fields, member);
	size_t base = (size_t)json_integer_value(json_array_get(pair, 0));
	size_t count = (size_t)json_integer_value(json_array_get(pair, 1)), taken = 0;
	struct source_edit *edits;

	if (!json_is_array(pair))
		return 0;
	if (base >= 3 || count > rest->size)
		return -EBADMSG;
	if (!count && bases[base]) {
		*bundle = bundle_ref(bases[base]);
		return 0;
	}
	edits = calloc(count + 1, sizeof(*edits));
	if (!edits)
		return -ENOMEM;
	while (taken < count && take_edit(rest, &edits[taken]))
		taken++;
	*bundle = taken == count ? bundle_edit(bases[base], edits, count) : NULL;
	free(edits);
	if (taken < count)
		return -EBADMSG;
	return *bundle ? 0 : -ENOMEM;
}

int channel_take_head(struct channel *channel, const struct message *message, struct head *head)
{
	const json_t *object = json_object_get(message->fields, "head");
	struct bundle *bases[3] = { channel->last_in[0], channel->last_in[1], NULL };
	struct bundle *in_force = NULL, *previous = NULL;
	struct message rest = *message;
	int error;

	*head = (struct head){ 0 };
	if (!object)
		return 0;
	error = take_bundle(&rest, "in_force", bases, &in_force);
	bases[2] = in_force;
	error = error ? error : take_bundle(&rest, "previous", bases, &previous);
	error = error ? error : head_from_json(object, in_force, previous, head);
	bundle_unref(channel->last_in[0]);
	bundle_unref(channel->last_in[1]);
	channel->last_in[0] = in_force;
	channel->last_in[1] = previous;
	return error;
}

void channel_close(struct channel *channel)
{
	if (channel->fd >= 0)
		close(channel->fd);
	buf_free(&channel->in);
	buf_free(&channel->out);
	for (size_t i = 0; i < ARRAY_SIZE(channel->last_in); i++) {
		bundle_unref(channel->last_in[i]);
		bundle_unref(channel->last_out[i]);
	}
	*channel = (struct channel){ .fd = -1 };
}

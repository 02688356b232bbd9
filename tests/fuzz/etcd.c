/* SPDX-License-Identifier: BSD-2-Clause */
/* Fuzzes all that comes out of etcd: the gateway's answers, heads, checkpoints and letters. */
#include <errno.h>

#include "engine/service/helper_mail.h"
#include "etcd/format/anchors.h"
#include "etcd/format/kv.h"
#include "etcd/format/stored_head.h"
#include "lib/base/text.h"
#include "tests/fuzz/target.h"

#define MAX_PARTS 10

struct fake_store {
	struct fetcher fetcher;
	json_t *blobs;
};

static int fetch(struct fetcher *fetcher, json_t *wanted)
{
	const char *name;
	json_t *bytes;

	json_object_foreach(wanted, name, bytes) {
		json_t *found = json_object_get(((struct fake_store *)fetcher)->blobs, name);

		if (!found)
			return -ENOENT;
		json_object_set_nocheck(wanted, name, found);
	}
	return 0;
}

/*
 * No fuzzer finds a digest. So each part is a blob, in which "$N" stands for the name of part N,
 * "|" for a NUL and a newline for nothing. Returns the last part.
 */
static json_t *store_parts(struct input input, json_t *blobs)
{
	char names[MAX_PARTS][BLOB_NAME_SIZE] = { "" };
	json_t *last = NULL;

	for (size_t count = 0; input.data && count < MAX_PARTS; count++) {
		struct input part = input_take(&input);
		struct buf text = { 0 };

		for (size_t i = 0; i < part.size; i++) {
			if (part.data[i] == '$' && i + 1 < part.size && is_digit(part.data[i + 1]))
				buf_puts(&text, names[part.data[++i] - '0']);
			else if (part.data[i] != '\n')
				buf_add(&text, part.data[i] == '|' ? "" : &part.data[i], 1);
		}
		blob_name(names[count], buf_text(&text), text.length);
		last = json_stringn_nocheck(buf_text(&text), text.length);
		json_object_set_new(blobs, names[count], last);
		buf_free(&text);
	}
	return last;
}

/* What is read can be written again, and pruning would keep each blob that that needs. */
static void check_head(struct stored_head *stored, struct fake_store *store)
{
	const struct stored_head nothing = { 0 };
	json_t *fresh = json_object(), *needed = json_object(), *value;
	struct stored_head again = { 0 };
	const char *name;
	size_t at;

	stored_head_build(&again, &stored->head, &nothing, fresh);
	for (size_t i = 0; i < TREE_COUNT; i++) {
		const struct bundle *bundle = stored->trees[i].bundle;

		REQUIRE(!bundle || json_equal(again.trees[i].roots, stored->trees[i].roots));
		json_array_foreach(stored->trees[i].roots, at, value)
			REQUIRE(tree_mark(json_string_value(value), &store->fetcher, needed) == 0);
		for (at = 0; bundle && at < bundle->count; at++) {
			name = bundle->sources[at]->name;
			REQUIRE(*name != '/' && strncmp(name, "../", 3) != 0 &&
				!strstr(name, "/../"));
		}
	}
	json_object_foreach(fresh, name, value)
		REQUIRE(strcmp(name, again.state) == 0 || json_object_get(needed, name));
	stored_head_clear(&again);
	json_decref(fresh);
	json_decref(needed);
}

static void read_as_head(struct input input)
{
	struct fake_store store = { { fetch }, json_object() };
	json_t *record = store_parts(input, store.blobs);
	const struct stored_head nothing = { 0 };
	struct stored_head stored;
	int error = stored_head_read(&stored, record, &nothing, &store.fetcher);

	REQUIRE(!error || error == -EBADMSG || error == -ENOENT || error == -ENOTSUP);
	if (record && !error)
		check_head(&stored, &store);
	stored_head_clear(&stored);
	json_decref(store.blobs);
}

static void read_as_answer(struct input input)
{
	json_t *response = json_loadb(input.data, input.size, 0, NULL);
	struct answer answer = { 0 };

	kv_set_prefix("/ibtenant/");
	kv_read_answer(response, &answer);
	array_for_each(pair, &answer.pairs)
		REQUIRE(json_is_string(pair->value) &&
			(!pair->name || kv_find(&answer, pair->name)));
	kv_free_answer(&answer);
	json_decref(response);
}

static void read_as_checkpoints(struct input input)
{
	struct buf text = { 0 }, kept = { 0 }, again = { 0 };

	buf_add(&text, input.data, input.size);
	anchors_select(&text, &kept);
	anchors_select(&kept, &again);
	REQUIRE(strcmp(buf_text(&kept), buf_text(&again)) == 0);
	buf_free(&text);
	buf_free(&kept);
	buf_free(&again);
}

/* A request is either passed to the engine or refused, and an answer always ends the wait. */
static void read_as_letters(struct input input)
{
	struct message message = { json_pack("{ss si}", "is", "request", "ticket", 1), input.data,
				   input.size };
	struct channel channel = { .fd = -1 };
	struct mail mail = { .channel = &channel };
	struct forwarded request = { 0 };
	struct shared_reply reply;

	REQUIRE(mail_handle(&mail, &message, 0) == 0);
	REQUIRE(mail_take_request(&mail, &request) != (channel.out.length > 0));
	REQUIRE(!request.body || request.principal.via[0]);
	json_decref(request.body);

	REQUIRE(mail_forward(&mail, 1, &request.principal, message.fields, NULL) == 0);
	json_object_set_new(message.fields, "is", json_string("answered"));
	REQUIRE(mail_handle(&mail, &message, 0) == 0 && mail_take_reply(&mail, 0, &reply));
	finish_diags(&reply.diags, reply.delivery != ANSWERED);
	json_decref(reply.result);
	json_decref(message.fields);
	mail_free(&mail);
	channel_close(&channel);
}

void fuzz_etcd(struct input input)
{
	if (!input.size)
		return;
	read_as_head(input);
	read_as_answer(input);
	read_as_checkpoints(input);
	read_as_letters(input);
}

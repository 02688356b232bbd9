/* SPDX-License-Identifier: BSD-2-Clause */
/* Other managers' requests. Only the one whose swap marks a request "begun" carries it out. */
#include <errno.h>
#include <stdio.h>

#include "etcd/client/chunks.h"
#include "etcd/format/memory.h"
#include "etcd/jobs/helper.h"

/* A request that the plugin has been given. It is kept until its key has left the state "begun". */
struct begun {
	int64_t number;
	char key[KEY_SIZE];
	int64_t lease; /* its sender's */
	json_t *value;
	json_t *answer; /* NULL before there is one, and once it is sent */
	bool answered;
};

static struct {
	struct ARRAY_OF(struct begun) requests;
	int64_t last_number;
	int64_t revision; /* of the last read */
	int64_t restored; /* the revision that etcd has gone back to, or 0 */
} self;

static bool send_answer(struct etcd *etcd, const struct begun *request)
{
	json_t *name = json_sprintf("answer-%zu", json_string_length(request->answer));
	json_t *value = json_spelled(json_pack("{ss sO}", "state", REQUEST_ANSWERED, "body", name));
	struct answer answer = { 0 };
	char folder[KEY_SIZE];
	bool sent = chunks_upload(
		etcd,
		(struct upload){
			.folder = request_bodies(folder, request->key),
			.values = json_pack("{sO}", json_string_value(name), request->answer),
			.lease = request->lease,
			.conditions = json_pack("[o]", kv_if_value(request->key, request->value)),
			.then = json_pack("[o]", kv_put(request->key, value, request->lease)),
		},
		&answer);

	/* A full store still deletes, and so tells the sender not to wait. */
	if (!sent && etcd->code)
		sent = etcd_txn(etcd, json_pack("[o]", kv_if_value(request->key, request->value)),
				json_pack("[o]", kv_delete(request->key)), NULL, &answer);
	kv_free_answer(&answer);
	json_decref(name);
	json_decref(value);
	return sent;
}

static bool is_known(const char *key)
{
	array_for_each(request, &self.requests)
		if (strcmp(request->key, key) == 0)
			return true;
	return false;
}

static bool claim(struct etcd *etcd, const struct pair *pair, const json_t *value)
{
	struct answer answer = { 0 };
	bool ours = etcd_txn(etcd,
			     json_pack("[o]", kv_if_revision(pair->name, "EQUAL", pair->revision)),
			     json_pack("[o]", kv_put(pair->name, value, pair->lease)),
			     json_pack("[o]", kv_get(pair->name)), &answer) &&
		    (answer.succeeded || json_equal(kv_value(&answer, pair->name), value));

	kv_free_answer(&answer);
	return ours;
}

/* One that is marked as ours, and that we do not know, is of a claim that got no answer. */
static void take_up(struct helper *helper, struct etcd *etcd, const struct pair *pair)
{
	json_t *fields = json_unspelled(pair->value), *letter = NULL;
	struct begun request = {
		.lease = pair->lease,
		.value = json_spelled(json_pack("{ss ss so}", "state", REQUEST_BEGUN, "body",
						json_member_text(fields, "body", ""), "by",
						kv_integer(helper->lease))),
	};

	if ((json_equal(pair->value, request.value) ||
	     (json_member_is(fields, "state", REQUEST_POSTED) && presence_serves())) &&
	    !request_download(etcd, pair->name, fields, &letter) && !helper->stopping &&
	    claim(etcd, pair, request.value)) {
		request.number = ++self.last_number;
		snprintf(request.key, sizeof(request.key), "%s", pair->name);
		need_memory(array_add(&self.requests, request));
		helper_tell(
			helper,
			json_pack("{ss sI}", "is", "request", "number", (json_int_t)request.number),
			letter);
	} else {
		json_decref(request.value);
	}
	json_decref(letter);
	json_decref(fields);
}

static bool drop_if_gone(struct helper *helper, struct begun *request, const struct answer *mailbox)
{
	if (json_equal(kv_value(mailbox, request->key), request->value))
		return false;
	if (!request->answered)
		helper_tell(
			helper,
			json_pack("{ss sI}", "is", "gone", "number", (json_int_t)request->number),
			NULL);
	json_decref(request->value);
	json_decref(request->answer);
	return true;
}

static void send_answers(struct etcd *etcd)
{
	array_for_each(request, &self.requests) {
		if (!request->answer || !send_answer(etcd, request))
			continue;
		json_decref(request->answer);
		request->answer = NULL;
	}
}

/* A snapshot can bring back a request that has been carried out since. */
static void discard(struct etcd *etcd, const struct pair *pair)
{
	struct answer answer = { 0 };

	etcd_txn(etcd, json_pack("[o]", kv_if_revision(pair->name, "EQUAL", pair->revision)),
		 json_pack("[o]", kv_delete(pair->name)), NULL, &answer);
	kv_free_answer(&answer);
}

static void go_through(struct helper *helper, struct etcd *etcd, const struct answer *mailbox)
{
	if (mailbox->revision < self.revision)
		self.restored = mailbox->revision;
	self.revision = mailbox->revision;
	array_keep_if(request, &self.requests, !drop_if_gone(helper, request, mailbox));
	array_for_each(pair, &mailbox->pairs) {
		if (!pair->lease || !kv_name_in(pair, KEY_REQUESTS) ||
		    strlen(pair->name) >= KEY_SIZE || is_known(pair->name))
			continue;
		if (pair->revision <= self.restored)
			discard(etcd, pair);
		else if (helper->lease)
			take_up(helper, etcd, pair);
	}
}

int64_t answer_step(struct helper *helper, struct etcd *etcd)
{
	struct answer mailbox = { 0 };

	send_answers(etcd);
	if (helper->stopping || (!self.requests.count && !presence_serves()))
		return POLL_INTERVAL;
	if (etcd_txn(etcd, NULL, json_pack("[o]", kv_get(KEY_REQUESTS)), NULL, &mailbox))
		go_through(helper, etcd, &mailbox);
	kv_free_answer(&mailbox);
	return POLL_INTERVAL;
}

void answer_on_answer(struct helper *helper, const struct message *message)
{
	array_for_each(request, &self.requests) {
		if (request->answered ||
		    request->number != json_member_integer(message->fields, "number", 0))
			continue;
		request->answer = json_stringn_nocheck(message->data, message->size);
		request->answered = true;
	}
	helper_wake(helper, JOB_ANSWER);
}

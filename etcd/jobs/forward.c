/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Our requests to the master. Each is a key that goes from "posted" to "begun" to "answered", and
 * that we then delete. All its keys are under our lease, so a crash leaves nothing behind.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "etcd/client/chunks.h"
#include "etcd/format/memory.h"
#include "etcd/jobs/helper.h"

#define MAX_LETTERS 256
#define MOST_TRIES 3

struct letter {
	int64_t ticket;
	json_t *text;        /* the request until it is posted; later, the answer */
	char key[KEY_SIZE];  /* "" until it may have been posted */
	uint64_t after_read; /* with an answer: the read of the head that has to come first */
	bool ended;
};

static struct {
	/* Letters come in during calls, so these are walked by index. */
	struct ARRAY_OF(struct letter *) letters;
	uint64_t posts;
	int64_t fence;   /* the revision of our fence, as last seen */
	bool left_overs; /* the store may have requests of ours that have ended */
} self;

static void give_up(struct helper *helper, struct letter *letter, const char *problem)
{
	if (!letter->ended)
		helper_tell(helper,
			    json_pack("{ss sI sb ss}", "is", "unanswered", "ticket",
				      (json_int_t)letter->ticket, "maybe", letter->key[0] != '\0',
				      "problem", problem),
			    NULL);
	letter->ended = true;
}

/*
 * A post that is repeated, or that arrives late, must not bring back a request that has been
 * carried out and deleted. So each one moves our fence, and asks that no other has.
 */
static bool try_post(struct etcd *etcd, const struct letter *letter, int64_t lease,
		     struct answer *answer)
{
	json_t *name = json_sprintf("request-%zu", json_string_length(letter->text));
	json_t *fields = json_spelled(json_pack("{ss sO}", "state", REQUEST_POSTED, "body", name));
	json_t *key = json_string(letter->key);
	char fence[KEY_SIZE], folder[KEY_SIZE];
	const struct pair *found;
	bool sent;

	snprintf(fence, sizeof(fence), KEY_FENCES "%016" PRIx64, lease);
	sent = chunks_upload(
		etcd,
		(struct upload){
			.folder = request_bodies(folder, letter->key),
			.values = json_pack("{sO}", json_string_value(name), letter->text),
			.lease = lease,
			.conditions = json_pack("[o]", kv_if_revision(fence, "EQUAL", self.fence)),
			.then = json_pack("[oo]", kv_put(letter->key, fields, lease),
					  kv_put(fence, key, lease)),
			.otherwise = json_pack("[o]", kv_get(fence)),
		},
		answer);
	found = kv_find(answer, fence);
	if (sent && answer->succeeded) {
		self.fence = answer->revision;
	} else if (sent) {
		self.fence = found ? found->revision : 0;
		answer->succeeded = found && json_equal(found->value, key);
	}
	json_decref(name);
	json_decref(fields);
	json_decref(key);
	return sent;
}

static void post(struct helper *helper, struct etcd *etcd, struct letter *letter)
{
	struct answer answer = { 0 };
	int64_t lease = helper->lease;
	bool sent = true, unsure = false;

	snprintf(letter->key, sizeof(letter->key), KEY_REQUESTS "%016" PRIx64 "-%012" PRIu64, lease,
		 ++self.posts);
	for (int tries = 0; sent && !answer.succeeded && !unsure && tries < MOST_TRIES; tries++) {
		sent = try_post(etcd, letter, lease, &answer);
		unsure = etcd->unsure;
	}
	if (!sent || !answer.succeeded) {
		self.left_overs = true;
		if (!unsure)
			letter->key[0] = '\0';
		give_up(helper, letter, sent ? "etcd did not take the request" : etcd->problem);
	}
	json_decref(letter->text);
	letter->text = NULL;
	kv_free_answer(&answer);
}

static bool is_posted(const struct letter *letter)
{
	return !letter->ended && letter->key[0] && !letter->after_read;
}

static bool is_running(const struct answer *mailbox, int64_t lease)
{
	array_for_each(pair, &mailbox->pairs)
		if (kv_name_in(pair, KEY_RUNNING) && pair->lease == lease)
			return true;
	return false;
}

static void collect(struct helper *helper, struct etcd *etcd, struct letter *letter,
		    const struct answer *mailbox)
{
	json_t *fields = json_unspelled(kv_value(mailbox, letter->key));
	int error = fields ? 0 : -ENOENT;

	if (json_member_is(fields, "state", REQUEST_ANSWERED))
		error = request_download(etcd, letter->key, fields, &letter->text);
	if (error) {
		give_up(helper, letter,
			error == -EIO ? etcd->problem :
					"the request or its answer is gone from etcd");
	} else if (letter->text) {
		letter->after_read = helper->reads_begun + 1;
		helper->read_due = true;
		helper_wake(helper, JOB_HEAD);
	} else if (json_member_is(fields, "state", REQUEST_BEGUN) &&
		   !is_running(mailbox, kv_member_integer(fields, "by"))) {
		give_up(helper, letter, "the manager that began it has gone");
	}
	json_decref(fields);
}

static bool is_wanted(const char *key)
{
	array_for_each(letter, &self.letters)
		if (!(*letter)->ended && strcmp((*letter)->key, key) == 0)
			return true;
	return false;
}

static bool delete_request(struct etcd *etcd, const char *key)
{
	struct answer answer = { 0 };
	char folder[KEY_SIZE];
	bool done =
		etcd_txn(etcd, NULL,
			 json_pack("[oo]", kv_delete(key), kv_delete(request_bodies(folder, key))),
			 NULL, &answer);

	kv_free_answer(&answer);
	return done;
}

static void check_mailbox(struct helper *helper, struct etcd *etcd)
{
	struct answer mailbox = { 0 };
	bool read =
		etcd_txn(etcd, NULL, json_pack("[oo]", kv_get(KEY_REQUESTS), kv_get(KEY_RUNNING)),
			 NULL, &mailbox);

	for (size_t i = 0; i < self.letters.count; i++) {
		if (is_posted(self.letters.items[i]) && read)
			collect(helper, etcd, self.letters.items[i], &mailbox);
		else if (is_posted(self.letters.items[i]))
			give_up(helper, self.letters.items[i], etcd->problem);
	}
	self.left_overs = !read;
	array_for_each(pair, &mailbox.pairs)
		if (!self.left_overs && kv_name_in(pair, KEY_REQUESTS) && helper->lease &&
		    pair->lease == helper->lease && !is_wanted(pair->name))
			self.left_overs = !delete_request(etcd, pair->name);
	kv_free_answer(&mailbox);
}

static void advance(struct helper *helper, struct etcd *etcd, struct letter *letter)
{
	if (letter->after_read && letter->after_read <= helper->last_good_read) {
		helper_tell(helper,
			    json_pack("{ss sI}", "is", "answered", "ticket",
				      (json_int_t)letter->ticket),
			    letter->text);
		letter->ended = true;
	} else if (helper->trouble[0]) {
		give_up(helper, letter, helper->trouble);
	} else if (!letter->key[0] && helper->lease) {
		post(helper, etcd, letter);
	} else if (!letter->key[0] && helper->no_lease[0]) {
		give_up(helper, letter, helper->no_lease);
	}
}

static bool free_if_ended(struct letter *letter)
{
	if (!letter->ended)
		return false;
	self.left_overs |= letter->key[0] != '\0';
	json_decref(letter->text);
	free(letter);
	return true;
}

int64_t forward_step(struct helper *helper, struct etcd *etcd)
{
	bool expects_news = false;

	for (size_t i = 0; i < self.letters.count; i++) {
		if (!self.letters.items[i]->ended)
			advance(helper, etcd, self.letters.items[i]);
		expects_news |= is_posted(self.letters.items[i]);
	}
	array_keep_if(letter, &self.letters, !free_if_ended(*letter));
	if ((expects_news || self.left_overs) && !helper->trouble[0] && !helper->stopping)
		check_mailbox(helper, etcd);
	return POLL_INTERVAL;
}

void forward_on_forward(struct helper *helper, const struct message *message)
{
	struct letter *letter = allocate(sizeof(*letter));

	*letter = (struct letter){
		.ticket = json_member_integer(message->fields, "ticket", 0),
		.text = json_stringn_nocheck(message->data, message->size),
	};
	if (helper->trouble[0])
		give_up(helper, letter, helper->trouble);
	else if (self.letters.count >= MAX_LETTERS)
		give_up(helper, letter, "too many requests are waiting");
	if (!free_if_ended(letter))
		need_memory(array_add(&self.letters, letter));
	helper_wake(helper, JOB_FORWARD);
}

void forward_on_withdraw(struct helper *helper, const struct message *message)
{
	array_for_each(letter, &self.letters)
		(*letter)->ended |=
			(*letter)->ticket == json_member_integer(message->fields, "ticket", 0);
	helper_wake(helper, JOB_FORWARD);
}

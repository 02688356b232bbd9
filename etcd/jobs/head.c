/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows the head and replaces it. One job does both, so the plugin hears of them in order. */
#include <inttypes.h>
#include <stdio.h>

#include "etcd/client/chunks.h"
#include "etcd/client/reading.h"
#include "etcd/format/memory.h"
#include "etcd/jobs/helper.h"

#define RETRY_INTERVAL (250 * MILLISECOND)
#define MOST_TRIES 3
#define BYTES_PER_LITTER ((size_t)128 * 1024)

enum outcome {
	WRITTEN,
	OVERTAKEN,
	FAILED
};

static struct {
	bool write_waits;
	struct head_mark expected;
	struct head head;

	bool told; /* the plugin needs no new head while the store's stays as it is */
	int64_t cluster;
	int64_t revision;
	int64_t next_read;
} self;

static void report_trouble(struct helper *helper, const struct etcd *etcd)
{
	self.told = false;
	if (strcmp(helper->trouble, etcd->problem) == 0)
		return;
	memcpy(helper->trouble, etcd->problem, sizeof(helper->trouble));
	helper_tell(helper, json_pack("{ss ss}", "is", "trouble", "problem", helper->trouble),
		    NULL);
}

static void take_reading(struct helper *helper, struct store_reading *reading)
{
	/* A restored etcd may have the same head, and yet lack what lay beside it. */
	if (reading->cluster != self.cluster || reading->revision < self.revision) {
		self.told = false;
		helper->mirror_due = true;
	}
	self.cluster = reading->cluster;
	self.revision = reading->revision;
	if (!self.told || !json_equal(reading->managers, helper->managers)) {
		json_decref(helper->managers);
		helper->managers = json_incref(reading->managers);
		helper_tell(helper,
			    json_pack("{ss sO}", "is", "managers", "list", helper->managers), NULL);
	}
	if (reading->head_is_new) {
		stored_head_clear(&helper->known);
		helper->known = reading->stored;
		reading->stored = (struct stored_head){ 0 };
	}
	if (reading->head_is_new || !self.told)
		helper_tell_head(helper, &helper->known.head);
	if (!self.told)
		helper_wake(helper, JOB_PRESENCE);
	self.told = true;
	helper->trouble[0] = '\0';
}

static bool read_head(struct helper *helper, struct etcd *etcd)
{
	uint64_t number = ++helper->reads_begun;
	struct store_reading reading;
	bool read;

	helper->read_due = false;
	read = store_read(etcd, &helper->known, &reading);
	if (read) {
		take_reading(helper, &reading);
		helper->last_good_read = number;
	} else {
		report_trouble(helper, etcd);
	}
	store_reading_clear(&reading);
	self.next_read = clock_monotonic() + (read ? POLL_INTERVAL : RETRY_INTERVAL);
	helper_wake(helper, JOB_FORWARD);
	return read;
}

/* The head's own key, and an entry in the history if the operator's files have changed. */
static json_t *puts_for(const struct stored_head *next, const struct stored_head *known)
{
	json_t *files = json_array_get(next->trees[TREE_IN_FORCE].roots, 0), *entry;
	json_t *puts = json_pack("[o]", kv_put(KEY_HEAD, next->record, 0));
	char key[KEY_SIZE];

	if (!files || json_equal(files, json_array_get(known->trees[TREE_IN_FORCE].roots, 0)))
		return puts;
	snprintf(key, sizeof(key), KEY_HISTORY "%020" PRIu64, next->head.state.generation);
	entry = json_spelled(json_pack("{sI ss sO}", "time", (json_int_t)clock_wall(), "state",
				       next->state, "files", files));
	json_array_append_new(puts, kv_put(key, entry, 0));
	json_decref(entry);
	return puts;
}

/*
 * Leaves out the blobs of the known head. Those are there for as long as that is the store's head,
 * which is just what the transaction asks.
 */
static enum outcome swap(struct helper *helper, struct etcd *etcd, const struct stored_head *next,
			 json_t *fresh)
{
	const struct stored_head *known = &helper->known;
	enum outcome outcome = FAILED;
	struct answer answer = { 0 };

	for (int tries = 0; outcome == FAILED && tries < MOST_TRIES; tries++) {
		struct upload upload = {
			.folder = KEY_BLOBS,
			.values = json_incref(fresh),
			.fears_pruning = true,
			.conditions = json_pack("[o]", kv_if_value(KEY_HEAD, known->record)),
			.then = puts_for(next, known),
			.otherwise = json_pack("[o]", kv_get(KEY_HEAD)),
		};

		if (!chunks_upload(etcd, upload, &answer))
			break;
		/* An attempt that got no answer may be what overtook this one. */
		if (answer.succeeded || same_bytes(kv_value(&answer, KEY_HEAD), next->record)) {
			outcome = WRITTEN;
		} else if (same_bytes(kv_value(&answer, KEY_HEAD), known->record)) {
			etcd_blame_data(etcd, "it was pruned during the write");
		} else if (!etcd->unsure) {
			outcome = OVERTAKEN;
		} else {
			etcd_blame_data(etcd,
					"its head has changed during a write that got no answer");
			break;
		}
	}
	if (outcome == WRITTEN && answer.cluster == self.cluster && answer.revision > self.revision)
		self.revision = answer.revision;
	kv_free_answer(&answer);
	return outcome;
}

static void count_litter(struct helper *helper, json_t *fresh)
{
	const char *name;
	size_t bytes = 0;
	json_t *blob;

	json_object_foreach(fresh, name, blob)
		bytes += json_string_length(blob);
	helper->litter += 1 + bytes / BYTES_PER_LITTER;
}

static enum outcome write_head(struct helper *helper, struct etcd *etcd, struct head *head,
			       struct head_mark expected)
{
	struct stored_head next = { 0 };
	enum outcome outcome;
	json_t *fresh;

	if ((!self.told || !head_mark_equal(&expected, &helper->known.head.mark)) &&
	    !read_head(helper, etcd))
		return FAILED;
	if (!head_mark_equal(&expected, &helper->known.head.mark))
		return OVERTAKEN;
	if (!head->mark.history) {
		etcd_blame_data(etcd, "a head without a history cannot be written");
		return FAILED;
	}
	fresh = json_object();
	stored_head_build(&next, head, &helper->known, fresh);
	helper->offered = next.record;
	outcome = swap(helper, etcd, &next, fresh);
	helper->offered = NULL;
	count_litter(helper, fresh);
	json_decref(fresh);
	stored_head_clear(outcome == WRITTEN ? &helper->known : &next);
	if (outcome == WRITTEN)
		helper->known = next;
	return outcome;
}

static void carry_out_write(struct helper *helper, struct etcd *etcd)
{
	static const char *const names[] = { "written", "overtaken", "failed" };
	struct head head = self.head;
	enum outcome outcome;

	self.head = (struct head){ 0 };
	self.write_waits = false;
	outcome = write_head(helper, etcd, &head, self.expected);
	helper_tell(helper,
		    json_pack("{ss ss*}", "is", names[outcome], "problem",
			      outcome == FAILED ? etcd->problem : NULL),
		    NULL);
	head_clear(&head);
	if (outcome == WRITTEN)
		return;
	self.told = false;
	helper->read_due = true;
}

int64_t head_step(struct helper *helper, struct etcd *etcd)
{
	if (self.write_waits)
		carry_out_write(helper, etcd);
	if (!helper->stopping && (helper->read_due || clock_monotonic() >= self.next_read))
		read_head(helper, etcd);
	return helper->stopping ? POLL_INTERVAL : self.next_read - clock_monotonic();
}

void head_on_write(struct helper *helper, const struct message *message)
{
	head_clear(&self.head);
	need_memory(!channel_take_head(&helper->channel, message, &self.head));
	self.expected = head_mark_from_json(json_object_get(message->fields, "expected"));
	self.write_waits = true;
	helper_wake(helper, JOB_HEAD);
}

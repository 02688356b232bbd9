/* SPDX-License-Identifier: BSD-2-Clause */
/* Our entry among the managers, and the lease that shows it alive while the plugin announces. */
#include "etcd/format/memory.h"
#include "etcd/jobs/helper.h"

#define LEASE_SECONDS 4
#define LONGEST_SILENCE (2 * SECOND)
/* Each change makes every manager read the store, so those in a row are put together. */
#define BETWEEN_PUTS (50 * MILLISECOND)

static struct {
	json_t *announced;
	int64_t heard;
	json_t *stored; /* what we have put under the present lease, or NULL */
	int64_t next_renewal;
	int64_t next_put;
	struct guids forgotten;
} self;

static bool plugin_is_alive(void)
{
	return self.announced && clock_monotonic() - self.heard < LONGEST_SILENCE;
}

bool presence_serves(void)
{
	return plugin_is_alive() && json_member_true(self.announced, "serves");
}

static void put_again(void)
{
	json_decref(self.stored);
	self.stored = NULL;
}

static void lose_lease(struct helper *helper)
{
	helper->lease = 0;
	put_again();
}

static bool is_listed(const struct helper *helper)
{
	json_t *entry = json_with(json_copy(self.stored), "alive", json_true()), *manager;
	bool found = false;
	size_t i;

	json_array_foreach(helper->managers, i, manager)
		found |= json_equal(manager, entry);
	json_decref(entry);
	return found;
}

static void renew(struct helper *helper, struct etcd *etcd)
{
	json_t *answer = etcd_call(etcd, "lease/keepalive",
				   json_pack("{so}", "ID", kv_integer(helper->lease)));

	if (answer ? kv_member_integer(answer, "TTL") <= 0 : etcd->code == GRPC_NOT_FOUND)
		lose_lease(helper);
	else if (answer && !is_listed(helper))
		put_again();
	json_decref(answer);
}

static bool put_entry(struct helper *helper, struct etcd *etcd, int64_t lease)
{
	json_t *entry = json_incref(self.announced), *text = json_spelled(json_incref(entry));
	char listed[KEY_SIZE], running[KEY_SIZE];
	struct answer answer = { 0 };
	json_t *puts = json_pack(
		"[oo]", kv_put(manager_key(listed, KEY_MANAGERS, helper->guid), text, 0),
		kv_put_bytes(manager_key(running, KEY_RUNNING, helper->guid), "", 0, lease));
	bool done = etcd_txn(etcd, NULL, puts, NULL, &answer);

	put_again();
	if (done)
		self.stored = json_incref(entry);
	kv_free_answer(&answer);
	json_decref(text);
	json_decref(entry);
	return done;
}

/* Other jobs get a new lease only once it shows us alive. */
static void sign_in(struct helper *helper, struct etcd *etcd)
{
	int64_t lease = helper->lease;
	bool done;

	if (!lease) {
		json_t *answer = etcd_call(etcd, "lease/grant",
					   json_pack("{so}", "TTL", kv_integer(LEASE_SECONDS)));

		lease = kv_member_integer(answer, "ID");
		json_decref(answer);
	}
	done = lease && put_entry(helper, etcd, lease);
	self.next_put = clock_monotonic() + (done ? BETWEEN_PUTS : POLL_INTERVAL / 2);
	if (done) {
		helper->lease = lease;
		helper->no_lease[0] = '\0';
	} else {
		memcpy(helper->no_lease, etcd->problem, sizeof(helper->no_lease));
		if (etcd->code == GRPC_NOT_FOUND)
			lose_lease(helper);
	}
	helper_wake(helper, JOB_FORWARD);
	if (presence_serves())
		helper_wake(helper, JOB_ANSWER);
}

static void forget_one(struct etcd *etcd, uint64_t guid)
{
	char listed[KEY_SIZE], running[KEY_SIZE];
	struct answer answer = { 0 };

	etcd_txn(etcd, json_pack("[o]", kv_if_value(manager_key(running, KEY_RUNNING, guid), NULL)),
		 json_pack("[o]", kv_delete(manager_key(listed, KEY_MANAGERS, guid))), NULL,
		 &answer);
	kv_free_answer(&answer);
}

/* Nothing is written under a prefix that has not been found to be ours. */
static bool put_is_wanted(const struct helper *helper)
{
	return helper->last_good_read && !helper->trouble[0] && plugin_is_alive() &&
	       !json_equal(self.announced, self.stored);
}

int64_t presence_step(struct helper *helper, struct etcd *etcd)
{
	int64_t next;

	if (self.forgotten.count)
		forget_one(etcd, self.forgotten.items[--self.forgotten.count]);
	if (helper->stopping)
		return POLL_INTERVAL;
	if (clock_monotonic() >= self.next_renewal) {
		self.next_renewal = clock_monotonic() + POLL_INTERVAL;
		if (helper->lease && plugin_is_alive())
			renew(helper, etcd);
	}
	if (put_is_wanted(helper) && clock_monotonic() >= self.next_put)
		sign_in(helper, etcd);
	next = put_is_wanted(helper) && self.next_put < self.next_renewal ? self.next_put :
									    self.next_renewal;
	return self.forgotten.count ? 0 : next - clock_monotonic();
}

void presence_on_announce(struct helper *helper, const struct message *message)
{
	json_t *manager = json_object_get(message->fields, "manager");
	uint64_t guid = json_member_guid(manager, "guid");
	bool was_alive = plugin_is_alive();

	if (!guid_is_valid(guid))
		return;
	if (!was_alive)
		self.next_renewal = 0;
	if (!was_alive || !json_equal(manager, self.announced))
		helper_wake(helper, JOB_PRESENCE);
	json_decref(self.announced);
	self.announced = json_incref(manager);
	self.heard = clock_monotonic();
	helper->guid = guid;
}

void presence_on_forget(struct helper *helper, const struct message *message)
{
	uint64_t guid = json_member_guid(message->fields, "guid");

	array_keep_if(other, &self.forgotten, *other != guid);
	need_memory(array_add(&self.forgotten, guid));
	helper_wake(helper, JOB_PRESENCE);
}

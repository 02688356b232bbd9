/* SPDX-License-Identifier: BSD-2-Clause */
/* Wakes the job that a change in etcd concerns. */
#include "etcd/jobs/helper.h"

#define PAUSE_AFTER_END (250 * MILLISECOND)

static void have_head_read(struct helper *helper)
{
	helper->read_due = true;
	helper_wake(helper, JOB_HEAD);
}

static void wake_mail(struct helper *helper)
{
	helper_wake(helper, JOB_FORWARD);
	helper_wake(helper, JOB_ANSWER);
}

static bool is_news(const struct helper *helper, const struct pair *pair)
{
	if (kv_name_in(pair, KEY_MANAGERS) || kv_name_in(pair, KEY_RUNNING))
		return true;
	return pair->name && strcmp(pair->name, KEY_HEAD) == 0 &&
	       !json_equal(pair->value, helper->known.record) &&
	       !json_equal(pair->value, helper->offered);
}

static bool take_result(void *context, const json_t *result)
{
	struct helper *helper = context;
	struct answer changed = { 0 };
	const json_t *event;
	size_t i;

	/* Anything may have happened while there was no watch. */
	if (json_member_true(result, "created")) {
		have_head_read(helper);
		wake_mail(helper);
		helper->mirror_due = true;
	}
	json_array_foreach(json_object_get(result, "events"), i, event)
		kv_add_pair(json_object_get(event, "kv"), &changed.pairs);
	array_for_each(pair, &changed.pairs) {
		if (is_news(helper, pair))
			have_head_read(helper);
		if (kv_name_in(pair, KEY_REQUESTS))
			wake_mail(helper);
		if (kv_name_in(pair, KEY_HISTORY) || kv_name_in(pair, KEY_CHECKPOINTS))
			helper->mirror_due = true;
	}
	kv_free_answer(&changed);
	return !json_member_true(result, "canceled");
}

int64_t watch_step(struct helper *helper, struct etcd *etcd)
{
	if (helper->last_good_read && !helper->trouble[0])
		etcd_stream(etcd, "watch",
			    json_pack("{so}", "create_request", kv_span_from(KEY_FIRST_WATCHED)),
			    take_result, helper);
	return helper->last_good_read ? PAUSE_AFTER_END : PAUSE_AFTER_END / 10;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Generations whose numbers recur under a later epoch, and those that only the store keeps. */
#include "tests/unit/log_fixture.h"

#include <inttypes.h>

#include "audit/files.h"
#include "audit/record.h"
#include "engine/store/look_back.h"
#include "lib/base/text.h"

static struct log *audit;
static struct bundle *in_force;
static struct head_mark mark;
static uint64_t rotate_bytes;

/* Its one file says which it is. */
static struct bundle *policy_of(const char *word)
{
	struct source_edit edit = { "fabric.conf", word, strlen(word) };
	struct bundle *bundle = bundle_edit(NULL, &edit, 1);

	assert_non_null(bundle);
	return bundle;
}

static void settle(void)
{
	test_time += MINUTE;
	log_tick(audit);
	if (!log_wants_snapshot(audit))
		return;
	log_begin_snapshot(audit);
	log_append(audit, "snapshot",
		   json_pack("{so s{si sI}}", "policy",
			     in_force ? files_to_json(in_force, NULL) : json_null(), "store",
			     "history", 1, "epoch", (json_int_t)mark.epoch));
	assert_int_equal(log_commit(audit), 0);
}

static void accept_policy(uint64_t generation, const char *word)
{
	struct bundle *bundle = policy_of(word);

	/* A file is full once its changes outweigh its snapshot. */
	add_notes(audit, 50);
	log_set_generation(audit, generation);
	record_policy_accepted(audit, bundle, in_force,
			       &(struct origin){ CAUSE_APPLY, NULL, word });
	bundle_unref(in_force);
	in_force = bundle;
	settle();
}

static void begin_epoch(void)
{
	mark.epoch++;
	record_epoch(audit, &mark);
}

static void keep(int generation, const char *word)
{
	struct bundle *bundle = policy_of(word);
	json_t *file =
		json_pack("{si sI so so}", "generation", generation, "time", (json_int_t)test_time,
			  "origin", record_origin(&(struct origin){ CAUSE_APPLY, NULL, word }),
			  "policy", files_to_json(bundle, NULL));
	char path[PATH_MAX];

	snprintf(path, sizeof(path), STATE "/history/%d.json", generation);
	assert_int_equal(folder_make(STATE "/history", 0700), 0);
	assert_int_equal(json_dump_file(file, path, 0), 0);
	json_decref(file);
	bundle_unref(bundle);
}

/* `word` is NULL if there must be none. */
static void assert_recalls(uint64_t generation, const char *word)
{
	json_t *answer = look_back_for_policy(STATE, generation);
	json_t *policy = json_object_get(answer, "policy");
	struct bundle *bundle = NULL;

	assert_null(json_object_get(answer, "error"));
	assert_int_equal(policy != NULL, word != NULL);
	if (word) {
		assert_int_equal(files_from_json(policy, NULL, &bundle), 0);
		assert_string_equal(bundle->sources[0]->text, word);
		assert_string_equal(
			json_member_text(json_object_get(answer, "origin"), "reason", ""), word);
	}
	bundle_unref(bundle);
	json_decref(answer);
}

/* Newest first, as "2=b 1=a ". */
static void assert_lists(const char *expected)
{
	int64_t next = 0, limit = INT64_MAX;
	struct buf listed = { 0 };

	do {
		json_t *page = look_back_for_changes(STATE, (uint64_t)next);
		json_t *changes = json_object_get(page, "generations");
		int64_t withdrawn = json_member_integer(page, "withdrawn_from", 0);

		for (size_t i = json_array_size(changes); i--;) {
			json_t *change = json_array_get(changes, i);
			int64_t number = json_member_integer(change, "generation", 0);

			assert_int_equal(json_array_size(json_object_get(change, "files")), 1);
			if (number < limit)
				buf_printf(&listed, "%" PRId64 "=%s ", number,
					   json_member_text(change, "reason", ""));
		}
		limit = withdrawn && withdrawn < limit ? withdrawn : limit;
		next = json_member_integer(page, "next", 0);
		json_decref(page);
	} while (next);
	assert_string_equal(buf_text(&listed), expected);
	buf_free(&listed);
}

static void assert_reopens_at(uint64_t generation)
{
	log_close(audit);
	audit = open_log(STATE, rotate_bytes, 0);
	assert_int_equal(log_last_generation(audit), generation);
	assert_intact(verify());
}

static int set_up(void **state)
{
	rotate_bytes = *state ? 1 : 0;
	if (enter_scratch(state))
		return -1;
	audit = open_log(STATE, rotate_bytes, 0);
	mark = (struct head_mark){ .history = 1, .epoch = 1 };
	settle();
	accept_policy(1, "a");
	return 0;
}

static int tear_down(void **state)
{
	log_close(audit);
	bundle_assign(&in_force, NULL);
	return leave_scratch(state);
}

static void number_on_alone(void)
{
	accept_policy(2, "lost2");
	accept_policy(3, "lost3");
	accept_policy(4, "lost4");
	accept_policy(5, "lost5");
}

static void the_later_epoch_wins(void **state)
{
	(void)state;
	number_on_alone();
	begin_epoch();
	accept_policy(3, "c");
	assert_reopens_at(3);
	settle();
	accept_policy(5, "e");
	accept_policy(6, "f");
	assert_recalls(1, "a");
	assert_recalls(3, "c");
	assert_recalls(4, NULL);
	assert_recalls(5, "e");
	assert_lists("6=f 5=e 3=c 2=lost2 1=a ");
	assert_int_equal(verify()->files > 5, rotate_bytes);

	keep(2, "b");
	keep(3, "c");
	keep(4, "d");
	assert_recalls(2, "b");
	assert_recalls(4, "d");
	assert_lists("6=f 5=e 4=d 3=c 2=b 1=a ");
}

static void only_an_epoch_takes_the_numbers_back(void **state)
{
	(void)state;
	begin_epoch();
	number_on_alone();
	accept_policy(3, "c");
	assert_reopens_at(5);
}

static void the_store_has_what_a_standby_skipped(void **state)
{
	(void)state;
	accept_policy(4, "d");
	assert_recalls(2, NULL);
	keep(2, "b");
	keep(3, "c");
	assert_recalls(2, "b");
	assert_lists("4=d 3=c 2=b 1=a ");
}

static void a_damaged_copy_counts_as_missing(void **state)
{
	static const char edited[] =
		"{\"generation\":1,\"policy\":{\"digest\":\"0\",\"files\":[]}}";

	(void)state;
	accept_policy(4, "d");
	keep(2, "b");
	copy_file(STATE "/history/2.json", STATE "/history/3.json");
	assert_int_equal(file_publish(STATE "/history/1.json", edited, strlen(edited), 0600), 0);
	assert_int_equal(file_publish(STATE "/history/4.json", "{", 1, 0600), 0);
	assert_recalls(1, "a");
	assert_recalls(3, NULL);
	assert_recalls(4, "d");
	assert_lists("4=d 2=b 1=a ");
}

#define in_one_file(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
#define in_many_files(test) cmocka_unit_test_prestate_setup_teardown(test, set_up, tear_down, &mark)

int main(void)
{
	const struct CMUnitTest tests[] = {
		in_one_file(the_later_epoch_wins),
		in_many_files(the_later_epoch_wins),
		in_one_file(only_an_epoch_takes_the_numbers_back),
		in_one_file(the_store_has_what_a_standby_skipped),
		in_many_files(the_store_has_what_a_standby_skipped),
		in_one_file(a_damaged_copy_counts_as_missing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

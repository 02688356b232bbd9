/* SPDX-License-Identifier: BSD-2-Clause */
/* What history answers about a moment, and when it says that nobody was watching. */
#include "tests/unit/log_fixture.h"

#include <stdio.h>

#include "audit/files.h"
#include "audit/history/history.h"
#include "audit/record.h"
#include "tests/unit/seeded.h"

#define GUID 0x101
#define STANDBY "standby"

static const char policy_text[] = "host \"a1\" { port \"p\" { guid = 0x101 } }\n"
				  "host \"a2\" { port \"p\" { guid = 0x201 } }\n"
				  "tenant \"acme\" { pkey = 0x10 hosts = {\"a1\", \"a2\"} }\n";
static const char *const both[] = { STATE, STANDBY };
static const uint16_t closed_keys[] = { 0x7fff }, acme_keys[] = { 0x8010, 0x7fff };
static const struct pkeys closed = { closed_keys, 1 }, acme = { acme_keys, 2 };
static const struct origin sweep = { .cause = CAUSE_SWEEP };
static const struct fabric_port card = { .node = &(struct fabric_node){ .type = NODE_CA } };
static struct policy *policy;

static int compile_policy(void **state)
{
	struct source_edit edit = { "a.conf", policy_text, sizeof(policy_text) - 1 };
	struct bundle *bundle = bundle_edit(NULL, &edit, 1);
	struct diags diags = { 0 };

	(void)state;
	policy = policy_compile(bundle, &diags);
	bundle_unref(bundle);
	diags_free(&diags);
	return policy ? 0 : -1;
}

static int free_policy(void **state)
{
	(void)state;
	policy_unref(policy);
	return 0;
}

/* A moment with no record near it. */
static int64_t moment(void)
{
	test_time += 2 * SECOND;
	return test_time - SECOND;
}

static struct log *start(const char *state_dir, const char *role)
{
	struct log *log = open_log(state_dir, 0, 0);
	struct view *view = view_new(policy, 0);

	record_start(log, &(struct recorder){ .writer = "plugin" }, json_object());
	record_snapshot(log, &(struct recorder){ .writer = "plugin" }, view, role, NULL, 0);
	view_free(view);
	return log;
}

static void decide_keys(struct log *log, struct pkeys keys)
{
	struct decision decision = { .guid = GUID, .seen = &card, .pkeys = keys };

	record_decision(log, policy, &decision, closed, NULL, &sweep);
}

static void read_keys(struct log *log, struct pkeys keys)
{
	struct decision decision = { .guid = GUID, .seen = &card, .pkeys = keys };
	struct reading reading = { .port_read = true, .port = keys };

	record_outcome(log, policy, &decision, &reading, NULL);
}

static struct log *start_master(void)
{
	struct log *log = start(STATE, "master");

	decide_keys(log, closed);
	read_keys(log, closed);
	assert_int_equal(log_commit(log), 0);
	return log;
}

static void stop(struct log *log)
{
	record_stop(log);
	log_close(log);
}

/* "decided/seen gap", with the keys at index 0, or the error. Valid until the next call. */
static const char *answer(size_t folders, int64_t time)
{
	static char text[400];
	struct observation observation;
	struct diags diags = { 0 };
	struct view *view = history_at(both, folders, time, &observation, &diags);
	const struct view_port *port = view ? view_find(view, GUID) : NULL;

	if (port)
		snprintf(text, sizeof(text), "%x/%x %s", port->present ? port->decided.keys[0] : 0,
			 port->observed ? port->seen.keys[0] : 0,
			 observation.observed ? "observed" : gap_kind_name(observation.kind));
	else
		snprintf(text, sizeof(text), "%s", diags.list.items->message);
	view_free(view);
	diags_free(&diags);
	return text;
}

static void decided_and_seen_are_told_apart(void **state)
{
	int64_t early = moment(), starting, decided, read, gone, stopped;
	struct log *log = start(STATE, "master");

	(void)state;
	starting = moment();
	decide_keys(log, closed);
	read_keys(log, closed);
	decide_keys(log, acme);
	decided = moment();
	read_keys(log, acme);
	read = moment();
	record_port_left(log, policy, GUID, "acme");
	gone = moment();
	stop(log);
	stopped = moment();
	assert_non_null(strstr(answer(1, early), "is before the audit log began, at 2020-"));
	assert_string_equal(answer(1, starting), "0/0 starting");
	assert_string_equal(answer(1, decided), "8010/7fff observed");
	assert_string_equal(answer(1, read), "8010/8010 observed");
	assert_string_equal(answer(1, gone), "0/0 observed");
	assert_string_equal(answer(1, stopped), "0/0 stopped");
}

static void run_without_stop_ends_at_its_last_record(void **state)
{
	struct log *log = start_master();
	int64_t after = moment();

	(void)state;
	assert_string_equal(answer(1, after), "7fff/7fff observed");
	assert_string_equal(answer(1, after + 40 * MINUTE), "7fff/7fff silent");
	assert_string_equal(answer(1, clock_wall() + MINUTE), "7fff/7fff future");
	log_close(log);
	after = moment();
	assert_string_equal(answer(1, after), "7fff/7fff ended");
	log_close(open_log(STATE, 0, 0));
	assert_string_equal(answer(1, after), "7fff/7fff ended");
	after = moment();
	stop(start_master());
	assert_string_equal(answer(1, after), "7fff/7fff ended");
}

static void unwritable_log_is_a_gap(void **state)
{
	struct log *log = start_master();
	int64_t during, after, lost;

	(void)state;
	assert_int_equal(rename(STATE "/audit", "away") | file_publish(STATE "/audit", "", 0, 0600),
			 0);
	read_keys(log, acme);
	assert_true(log_commit(log) < 0);
	during = moment();
	test_time += 60 * MINUTE;
	assert_int_equal(unlink(STATE "/audit") | rename("away", STATE "/audit"), 0);
	assert_int_equal(log_commit(log), 0);
	assert_string_equal(answer(1, during), "7fff/8010 unwritable");
	after = moment();
	log_append(log, "outcome", NULL);
	assert_int_equal(log_commit(log), 0);
	lost = moment();
	stop(log);
	assert_string_equal(answer(1, during), "7fff/8010 unwritable");
	assert_string_equal(answer(1, after), "7fff/8010 observed");
	assert_string_equal(answer(1, lost), "7fff/8010 lost");
}

static void master_and_standby_are_read_together(void **state)
{
	struct log *master = start_master(), *standby = start(STANDBY, "standby");
	int64_t first = moment(), between, second;

	(void)state;
	stop(master);
	between = moment();
	record_role(standby, "master");
	decide_keys(standby, acme);
	read_keys(standby, acme);
	second = moment();
	stop(standby);
	assert_string_equal(answer(2, first), "7fff/7fff observed");
	assert_string_equal(answer(2, between), "7fff/7fff stopped");
	assert_string_equal(answer(2, second), "8010/8010 observed");
	assert_string_equal(answer(1, second), "7fff/7fff stopped");
	assert_string_equal(answer(2, moment()), "8010/8010 stopped");
}

static void time_that_came_twice_is_flagged(void **state)
{
	struct log *log = start_master();
	int64_t once = moment(), twice, later;

	(void)state;
	test_time += 2 * MINUTE;
	twice = moment();
	read_keys(log, closed);
	log_tick(log);
	test_time -= MINUTE;
	decide_keys(log, acme);
	read_keys(log, acme);
	test_time += 2 * MINUTE;
	later = moment();
	stop(log);
	assert_string_equal(answer(1, once), "7fff/7fff observed");
	assert_string_equal(answer(1, twice), "7fff/7fff clock");
	assert_string_equal(answer(1, later), "8010/8010 observed");
}

/* Property: after any flipped bit, the answer is the true one or a refusal. */
static void damage_never_gives_a_wrong_answer(void **state)
{
	struct log *log = start_master();
	uint64_t seed = 7;
	struct buf text = { 0 };
	int64_t time;
	int refused = 0;

	(void)state;
	decide_keys(log, acme);
	time = moment();
	read_keys(log, acme);
	log_tick(log);
	read_keys(log, closed);
	stop(log);
	assert_int_equal(file_read(FIRST_FILE, SIZE_MAX / 2, &text), 0);
	for (int round = 0; round < 400; round++) {
		unsigned char *byte = (unsigned char *)text.data + below(&seed, text.length);
		unsigned char bit = 1U << below(&seed, 8);
		FILE *file = fopen(FIRST_FILE, "r+");
		const char *said;

		assert_non_null(file);
		*byte ^= bit;
		fwrite(text.data, 1, text.length, file);
		fclose(file);
		*byte ^= bit;
		said = answer(1, time);
		if (strstr(said, "is damaged around that time"))
			refused++;
		else
			assert_string_equal(said, "8010/7fff observed");
	}
	assert_in_range(refused, 200, 399);
	buf_free(&text);
}

static void files_come_back_byte_for_byte(void **state)
{
	const struct source_edit edits[] = {
		{ "caf\xe9.conf", "# caf\xe9\r\n", 8 },
		{ "nul.conf", "a\0b", 3 },
		{ "utf8.conf", "\xef\xbb\xbf# \xe2\x82\xac\x1b", 9 },
		{ "a.conf", NULL, 0 },
	};
	struct bundle *bundle = bundle_edit(policy->bundle, edits, ARRAY_SIZE(edits)), *rebuilt;
	json_t *change = files_to_json(bundle, policy->bundle);

	(void)state;
	assert_int_equal(files_from_json(change, policy->bundle, &rebuilt), 0);
	assert_int_equal(rebuilt->count, 3);
	for (size_t i = 0; i < 3; i++)
		assert_memory_equal(bundle_find(rebuilt, edits[i].name)->text, edits[i].text,
				    edits[i].size);
	bundle_unref(rebuilt);
	json_object_del(change, "removed");
	assert_true(files_from_json(change, policy->bundle, &rebuilt) < 0);
	json_decref(change);
	bundle_unref(bundle);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(decided_and_seen_are_told_apart),
		scratch_test(run_without_stop_ends_at_its_last_record),
		scratch_test(unwritable_log_is_a_gap),
		scratch_test(master_and_standby_are_read_together),
		scratch_test(time_that_came_twice_is_flagged),
		scratch_test(damage_never_gives_a_wrong_answer),
		cmocka_unit_test(files_come_back_byte_for_byte),
	};

	return cmocka_run_group_tests(tests, compile_policy, free_policy);
}

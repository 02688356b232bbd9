/* SPDX-License-Identifier: BSD-2-Clause */
/* The store, the audit log and the control socket, with each allocation and file operation failing.
 */
#include "lib/ib/keyset.h"
#include "lib/log/seal.h"
#include "tests/unit/failure_sweep.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "audit/record.h"
#include "policy/store.h"
#include "tests/unit/log_fixture.h"

#define EVERYTHING (FAIL_MEMORY | FAIL_CRYPTO | FAIL_FILES)
#define LARGE_SOURCE 9000

static struct stored_state old_state, new_state;
static struct decisions *decisions;
static struct log *running_log;

static int build_states(void **state)
{
	static char large[LARGE_SOURCE];
	struct policy *policy = site_policy(SITE_TENANTS);
	struct diags diags = { 0 };

	(void)state;
	memset(large, '#', sizeof(large) - 1);
	old_state = (struct stored_state){ .generation = 1, .in_force = site_bundle("# old") };
	new_state = (struct stored_state){ .generation = 2,
					   .in_force = site_bundle(large),
					   .previous = bundle_ref(old_state.in_force),
					   .confirm_by = SECOND };
	decisions = decide(policy, NULL, NULL, &diags);
	policy_unref(policy);
	return conclude(decisions, &diags) ? 0 : -1;
}

static int free_states(void **state)
{
	(void)state;
	stored_state_clear(&old_state);
	stored_state_clear(&new_state);
	decisions_unref(decisions);
	return 0;
}

/* Returns the generation, or 0 if it could not be loaded. */
static uint64_t load_state(struct buf *result)
{
	struct stored_state state;
	struct diags diags = { 0 };
	int error = store_load(STATE, &state, &diags);
	uint64_t generation = state.generation;

	/* The caller would take the first for a new site, and the second for damage. */
	assert_int_not_equal(error, -ENOENT);
	assert_int_not_equal(error, -EBADMSG);
	if (conclude(!error, &diags))
		buf_printf(result, "%s %s %d", state.in_force->digest,
			   state.previous ? state.previous->digest : "", state.confirm_by > 0);
	stored_state_clear(&state);
	return generation;
}

/* After a failure either save may be in effect, since the last sync comes after the rename. */
static bool save(struct buf *result)
{
	uint64_t generation;
	int error;

	assert_int_equal(store_save(STATE, &old_state), 0);
	store_prune(STATE, &old_state);
	arm();
	error = store_save(STATE, &new_state);
	if (!error)
		store_prune(STATE, &new_state);
	disarm();
	generation = load_state(result);
	assert_in_range(generation, error ? 1 : 2, 2);
	return !error;
}

static bool load(struct buf *result)
{
	arm();
	return load_state(result);
}

static void store_holds_the_old_state_or_the_new(void **state)
{
	(void)state;
	sweep_failures(save, EVERYTHING);
	assert_int_equal(store_save(STATE, &new_state), 0);
	sweep_failures(load, EVERYTHING);
}

/* Appends the records of the first file from `offset` on, without their prefixes. */
static void describe_records(off_t offset, struct buf *result)
{
	struct log_file file;
	struct log_line line;
	const char *text;
	size_t length;

	assert_int_equal(log_file_open(&file, STATE, 1), 0);
	assert_int_equal(lseek(file.fd, offset, SEEK_SET), offset);
	while (log_file_next(&file, &text, &length) > 0) {
		assert_true(log_line_parse(text, length, &line));
		buf_printf(result, "%s%.*s\n", line.type, (int)(length - line.prefix_length),
			   text + line.prefix_length);
	}
	log_file_close(&file);
}

static void add_records(struct log *log, const struct view *view)
{
	static const struct control_peer peer = { .pid = 1, .login_uid = (uid_t)-1 };
	static const struct origin origin = { CAUSE_APPLY, &peer, "a reason" };
	static const struct alarm alarm = { .kind = "quarantine",
					    .subject = "h3",
					    .message = "a message",
					    .fix = "a fix",
					    .since = 1 };
	const struct decision *decision = decisions_find(decisions, 0x201);
	const struct reading reading = { true, decision->pkeys, true, decision->pkeys };
	const struct policy *policy = decisions->policy;

	record_snapshot(log, &(struct recorder){ .writer = "plugin" }, view, "master", &alarm, 1);
	record_policy_accepted(log, policy->bundle, old_state.in_force, &origin);
	record_decision(log, policy, decision, decision->pkeys, "bank", &origin);
	record_outcome(log, policy, decision, &reading, "a problem");
	record_drift(log, policy, decision, &reading, "a difference", 1);
	record_port_left(log, policy, decision->guid, "acme");
}

/* A commit with no call for a snapshot promises every record; and any failure must pass. */
static bool record(struct buf *result)
{
	struct view *view = view_from_decisions(decisions);
	struct stat before;
	bool promised;

	for (size_t i = 0; i < view->port_count; i++)
		view->ports[i].present = i == 1;
	assert_int_equal(stat(FIRST_FILE, &before), 0);
	arm();
	add_records(running_log, view);
	promised = !log_commit(running_log) && !log_wants_snapshot(running_log);
	disarm();
	assert_int_equal(log_commit(running_log), 0);
	describe_records(before.st_size, result);
	view_free(view);
	return promised;
}

static void records_are_whole_or_known_to_be_lost(void **state)
{
	(void)state;
	running_log = open_log(STATE, 0, 0);
	sweep_failures(record, EVERYTHING);
	assert_null(log_damage(running_log));
	log_close(running_log);
	assert_intact(verify());
}

/* Opens, commits, starts a new file, changes the key and closes. */
static bool live_through_a_run(void)
{
	struct log_options options = { .rotate_bytes = 1, .clock = test_clock };
	struct log *log;
	bool promised;

	arm();
	log = log_open(STATE, &options);
	if (!log)
		return false;
	add_notes(log, 0);
	log_append(log, "note", json_object());
	promised = !log_commit(log) && !log_wants_snapshot(log);
	log_tick(log);
	promised &= !log_rotate_key(log, NULL);
	assert_null(log_damage(log));
	log_close(log);
	return promised;
}

static int count_notes(void)
{
	struct log_reader *reader;
	struct log_line line;
	struct log_trust none = { 0 };
	int count = 0;

	assert_int_equal(log_reader_open(STATE, &none, INT64_MIN, 0, &reader), 0);
	while (log_reader_next(reader, &line) > 0)
		count += log_line_is(&line, "note");
	log_reader_close(reader);
	return count;
}

/* The next run must find nothing wrong, and leave a log that verifies. */
static bool run_on_new_log(struct buf *result)
{
	bool promised = live_through_a_run();
	struct log *log;

	disarm();
	log = open_log(STATE, 0, 0);
	log_tick(log);
	assert_null(log_damage(log));
	log_close(log);
	assert_intact(verify());
	buf_printf(result, "%d notes", count_notes());
	assert_int_equal(folder_remove(STATE), 0);
	return promised;
}

static bool run_on_old_log(struct buf *result)
{
	struct log *log = open_log(STATE, 0, 0);

	add_notes(log, 1);
	log_close(log);
	return run_on_new_log(result);
}

static void log_verifies_after_any_failure(void **state)
{
	/* Each run makes and loads several keys, which is slow. */
	long stride = getenv("IBTENANT_WIDE") ? 1 : 13;

	(void)state;
	sample_failures(run_on_new_log, FAIL_MEMORY | FAIL_FILES, stride);
	sample_failures(run_on_old_log, FAIL_MEMORY | FAIL_FILES, stride);
}

/* These are thousands of runs, so they are for when the log's use of libcrypto has changed. */
static void log_verifies_after_a_failure_in_libcrypto(void **state)
{
	(void)state;
	if (!getenv("IBTENANT_WIDE"))
		skip();
	sweep_failures(run_on_old_log, FAIL_CRYPTO);
}

static struct signer *signer;

static bool sign_a_line(struct buf *result)
{
	struct buf line = { 0 };
	int error;

	buf_puts(&line, "{\"type\":\"checkpoint\"");
	arm();
	error = seal_line(signer, &line, 0);
	disarm();
	buf_printf(result, "%d", !error && seal_holds(line.data, line.length));
	buf_free(&line);
	return !error;
}

static void signature_holds_or_is_refused(void **state)
{
	(void)state;
	assert_int_equal(signer_generate(&signer), 0);
	sweep_failures(sign_a_line, FAIL_CRYPTO);
	signer_free(signer);
}

static void echo(void *context, uint64_t ticket, const struct control_peer *peer, json_t *request)
{
	struct control_server **server = context;

	(void)peer;
	control_reply(*server, ticket, 0, NULL, NULL, json_incref(request));
}

static void exchange(struct control_server *server, struct buf *reply)
{
	static const char request[] =
		"{\"v\":1,\"command\":\"apply\",\"reason\":\"a reason that is "
		"longer than the parser's first buffer\"}\n";
	struct sockaddr_un address = { AF_UNIX, CONTROL_SOCKET_NAME };
	struct pollfd fds[CONTROL_MAX_POLLFDS];
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
	char text[400] = "";
	size_t count;

	assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	assert_int_equal(send(fd, request, strlen(request), 0), strlen(request));
	count = control_pollfds(server, fds);
	assert_int_equal(poll(fds, count, 0), 1);
	control_serve(server, fds, count);
	disarm();
	/* The client gets an answer or loses its connection, and is not left waiting. */
	assert_true(recv(fd, text, sizeof(text) - 1, 0) >= 0 || errno == ECONNRESET);
	buf_puts(reply, text);
	close(fd);
}

static bool answer_request(struct buf *result)
{
	struct control_server *server;

	arm();
	if (control_listen(".", NULL, echo, &server, &server))
		return false;
	exchange(server, result);
	control_close(server);
	return result->length && !strstr(result->data, "out of memory");
}

static void request_is_answered_or_dropped(void **state)
{
	(void)state;
	sweep_failures(answer_request, FAIL_MEMORY | FAIL_FILES);
}

static bool fill_keyset(struct buf *result)
{
	static const uint16_t table[] = { 0x8010, 0, 1, 2, 2, 3, 4, 5, 6, 7 };
	struct keyset set;
	bool complete;

	keyset_init(&set, 7);
	arm();
	keyset_assign(&set, (struct pkeys){ table, ARRAY_SIZE(table) });
	keyset_settle(&set, table[0]);
	disarm();
	complete = !set.incomplete;
	assert_int_equal(set.keys[0], 0x8010);
	assert_int_equal(set.keys[set.count - 1], PKEY_DEFAULT);
	if (complete)
		assert_memory_equal(set.keys, ((uint16_t[]){ 0x8010, 1, 2, 3, 4, 5, 0x7fff }), 14);
	buf_printf(result, "%u", set.count);
	keyset_free(&set);
	return complete;
}

static void keyset_is_whole_or_says_that_it_is_not(void **state)
{
	(void)state;
	sweep_failures(fill_keyset, FAIL_OWN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(store_holds_the_old_state_or_the_new),
		scratch_test(records_are_whole_or_known_to_be_lost),
		scratch_test(log_verifies_after_any_failure),
		scratch_test(log_verifies_after_a_failure_in_libcrypto),
		cmocka_unit_test(signature_holds_or_is_refused),
		scratch_test(request_is_answered_or_dropped),
		cmocka_unit_test(keyset_is_whole_or_says_that_it_is_not),
	};

	return cmocka_run_group_tests(tests, build_states, free_states);
}

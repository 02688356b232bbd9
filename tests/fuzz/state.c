/* SPDX-License-Identifier: BSD-2-Clause */
/* Fuzzes what is read from a state folder: the audit log, and the stored policy. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "audit/loader/load.h"
#include "audit/page/page.h"
#include "audit/report/questions.h"
#include "lib/base/file.h"
#include "lib/log/files.h"
#include "lib/log/log.h"
#include "policy/store.h"
#include "tests/fuzz/target.h"

#define STATE "state"
#define FIRST_FILE STATE "/audit/000000000000000001.jsonl"

/* Nothing here has to survive a crash, and the disk would set the pace. */
int fsync(int fd)
{
	return fd < 0 ? -1 : 0;
}

int fdatasync(int fildes)
{
	return fsync(fildes);
}

/* Returns the time of the last record. */
static int64_t verify(void)
{
	struct log_trust trust = { 0 };
	struct log_reader *reader;
	struct log_line line;
	int64_t last_time;
	int got;

	got = log_trust_add_checkpoints(&trust, FIRST_FILE);
	REQUIRE(got == 0 || got == -EBADMSG);
	REQUIRE(log_reader_open(STATE, &trust, INT64_MIN, 0, &reader) == 0);
	while ((got = log_reader_next(reader, &line)) > 0)
		continue;
	REQUIRE(got == 0);
	last_time = log_reader_verdict(reader)->last_time;
	log_reader_close(reader);
	log_trust_free(&trust);
	return last_time;
}

static void ask_history(int64_t time)
{
	static const char *const folders[] = { STATE };
	struct observation observation;
	struct diags diags = { 0 };
	struct view *view = history_at(folders, 1, time, &observation, &diags);

	finish_diags(&diags, !view);
	view_free(view);
}

static void replay_line(struct replay *replay, const struct log_line *line)
{
	json_t *record = replay_needs_json(line) ? log_line_json(line) : NULL;

	replay_observe(replay, line->time, line, false);
	REQUIRE(replay_apply(replay, line, record) == 0);
	json_decref(record);
}

/* Whoever can write the log can also mend its chain, so records get here whatever their hashes. */
static void replay_unchecked(struct input input)
{
	const char *at = input.data, *end = input.data + input.size, *stop;
	struct replay *replay = replay_new();
	struct diags diags = { 0 };
	struct log_line line;

	REQUIRE(replay);
	for (; (stop = memchr(at, '\n', (size_t)(end - at))); at = stop + 1)
		if (log_line_parse(at, (size_t)(stop - at), &line))
			replay_line(replay, &line);
	if (replay_has_state(replay) && replay_policy(replay, &diags)) {
		const struct view *view = replay_view(replay);

		for (size_t i = 0; i < view->port_count; i++) {
			json_t *port = view_port_to_json(view, &view->ports[i]);

			REQUIRE(port);
			json_decref(port);
		}
	}
	finish_diags(&diags, false);
	replay_free(replay);
}

/* Gives each line the hash of the one before, as a forger would. */
static void write_with_mended_chain(struct input input)
{
	char hash[DIGEST_TEXT_SIZE] = LOG_NO_HASH, *text = need(malloc(input.size + 1));
	char *at = memcpy(text, input.data, input.size), *stop;
	struct log_line line;

	for (; (stop = memchr(at, '\n', input.size - (size_t)(at - text))); at = stop + 1) {
		if (log_line_parse(at, (size_t)(stop - at), &line))
			memcpy(at + (line.prev - at), hash, sizeof(hash) - 1);
		REQUIRE(digest_hex(at, (size_t)(stop - at), hash) == 0);
	}
	input_write((struct input){ text, input.size }, FIRST_FILE);
	free(text);
}

static bool discard(struct buf *out, void *context)
{
	(void)context;
	buf_reset(out);
	return true;
}

static void ask_of_tenant(const struct past *past, const struct party *tenant, const char *other)
{
	json_t *report = report_for_tenant(past, tenant, NULL);
	struct diags diags = { 0 };
	struct buf page = { 0 };

	page_for_tenant(&page, report);
	json_decref(ask_why(past, (const char *[]){ tenant->name, other }, NULL));
	json_decref(ask_reach(past, tenant->name, &diags));
	json_decref(ask_holders(past, tenant->name, &diags));
	diags_free(&diags);
	buf_free(&page);
	json_decref(report);
}

static void ask_past(int64_t from)
{
	static const char *const folders[] = { STATE };
	const struct past_request request = { folders, 1, from, INT64_MAX, DEFAULT_MAX_GAP, true };
	const struct party *tenant = NULL;
	const char *other = "management";
	struct diags diags = { 0 };
	struct past *past = past_load(&request, &diags);
	struct buf page = { 0 };
	struct report report;

	finish_diags(&diags, !past);
	if (!past)
		return;
	report_make(&report, past, json_array(), "");
	page_for_operator(&page, &report, discard, NULL);
	array_for_each(party, &past->parties) {
		if (past_has_tenant(past, *party)) {
			other = tenant ? tenant->name : other;
			tenant = *party;
		}
	}
	if (tenant) {
		past_narrow(past, tenant);
		ask_of_tenant(past, tenant, other);
	}
	buf_free(&page);
	report_free(&report);
	past_free(past);
}

void fuzz_past(struct input input)
{
	struct log_line line;
	const char *middle = memchr(input.data + input.size / 2, '\n', input.size - input.size / 2);
	int64_t from = INT64_MIN;

	REQUIRE(folder_make(STATE "/" LOG_FOLDER, 0700) == 0);
	write_with_mended_chain(input);
	/* Half of the periods start within the log. */
	if (input.size % 2 && middle &&
	    log_line_parse(middle + 1, input.size - (size_t)(middle + 1 - input.data), &line))
		from = line.time;
	ask_past(from);
	REQUIRE(folder_remove(STATE) == 0);
}

/* No content of the log may keep the plugin from recording. */
static void write_on(void)
{
	struct log *log = log_open(STATE, &(struct log_options){ 0 });

	REQUIRE(log);
	log_append(log, "note", json_object());
	REQUIRE(log_commit(log) == 0);
	log_close(log);
}

void fuzz_log(struct input input)
{
	replay_unchecked(input);
	REQUIRE(folder_make(STATE "/" LOG_FOLDER, 0700) == 0);
	input_write(input, FIRST_FILE);
	/* Signatures are slow, so each input takes one of the ways. */
	if (input.size % 4)
		ask_history(verify());
	else
		write_on();
	REQUIRE(folder_remove(STATE) == 0);
}

/* The first line gets the digest that has to follow it. */
static void write_state_file(struct input input)
{
	const char *end = memchr(input.data, '\n', input.size);
	size_t length = end ? (size_t)(end - input.data) : input.size;
	char digest[DIGEST_TEXT_SIZE];
	struct buf text = { 0 };

	REQUIRE(digest_hex(input.data, length, digest) == 0);
	buf_add(&text, input.data, length);
	buf_printf(&text, "\n%s", digest);
	buf_add(&text, input.data + length, input.size - length);
	input_write((struct input){ text.data, text.length }, STATE "/policy/state");
	buf_free(&text);
}

void fuzz_store(struct input input)
{
	struct stored_state state;
	struct diags diags = { 0 };
	int error;

	REQUIRE(folder_make(STATE "/policy", 0700) == 0);
	write_state_file(input);
	error = store_load(STATE, &state, &diags);
	finish_diags(&diags, error);
	if (!error)
		REQUIRE(store_save(STATE, &state) == 0);
	stored_state_clear(&state);
	REQUIRE(folder_remove(STATE) == 0);
}

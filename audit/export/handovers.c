/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds and checks the handovers between signing keys. */
#include "audit/export/handovers.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "audit/report/lists.h"
#include "lib/base/file.h"
#include "lib/log/files.h"
#include "lib/log/reader.h"

bool handover_parse(const char *line, struct public_key *from, struct public_key *to)
{
	size_t length = strlen(line);
	struct log_line record;
	json_t *members;
	bool ok;

	if (strncmp(line, LOG_HANDOVER_START, strlen(LOG_HANDOVER_START)) != 0 &&
	    !(log_line_parse(line, length, &record) && log_line_is(&record, "key")))
		return false;
	members = json_loads(line, JSON_REJECT_DUPLICATES, NULL);
	/* The record of a first or a lost key is signed by that key itself. */
	ok = public_key_parse(json_member_text(members, "new_key", NULL), to) &&
	     seal_key(line, length, from) && !public_key_equal(from, to) &&
	     seal_holds(line, length);
	json_decref(members);
	return ok;
}

/* `found` maps each key to the statement that names it. */
static void take_record(json_t *found, const char *text, size_t length)
{
	json_t *record = json_loadb(text, length, JSON_REJECT_DUPLICATES, NULL);
	json_t *statement = json_incref(json_object_get(record, "handover"));
	struct public_key from, to;

	if (record && !statement && !json_is_object(json_object_get(record, "actor")))
		statement = json_stringn(text, length);
	if (json_is_string(statement) && handover_parse(json_string_value(statement), &from, &to))
		put(found, to.text, json_incref(statement));
	json_decref(statement);
	json_decref(record);
}

static int take_history(json_t *found, const char *state_dir)
{
	struct log_file file;
	char path[PATH_MAX];
	const char *text;
	size_t length;
	int err = path_join(path, state_dir, LOG_KEY_HISTORY);

	if (err)
		return err;
	err = log_file_open_text(&file, path);
	while (err >= 0 && (err = log_file_next(&file, &text, &length)) > 0)
		take_record(found, text, length);
	log_file_close(&file);
	return err == -ENOENT ? 0 : err;
}

/* Also appends each key on the way to `keys`. */
static json_t *trace_back(const json_t *found, struct public_key key, struct public_keys *keys)
{
	json_t *lines = need(json_array()), *line;

	while (!public_keys_contain(keys, &key)) {
		push(keys, key);
		line = json_object_get(found, key.text);
		if (!line || json_array_size(lines) == MAX_HANDOVERS)
			break;
		if (json_array_insert(lines, 0, line))
			out_of_memory();
		seal_key(json_string_value(line), json_string_length(line), &key);
	}
	return lines;
}

/* After a crash or a restore, the history can lack what the log has. It reads up to a known key. */
static int take_log(json_t *found, const char *state_dir, const struct public_keys *known)
{
	struct log_reader *reader = NULL;
	struct public_key signer;
	struct log_line line;
	int err = log_reader_open(state_dir, NULL, INT64_MIN, 0, &reader);

	while (err >= 0 && (err = log_reader_next(reader, &line)) > 0) {
		if (!log_line_is_sealed(&line) || !seal_key(line.text, line.length, &signer))
			continue;
		if (public_keys_contain(known, &signer))
			break;
		if (log_line_is(&line, "key"))
			take_record(found, line.text, line.length);
	}
	log_reader_close(reader);
	return err < 0 ? err : 0;
}

int handovers_collect(const char *state_dir, const struct public_key *key, json_t **lines)
{
	json_t *found = need(json_object());
	int err = take_history(found, state_dir);
	struct public_keys keys = { 0 };

	json_decref(trace_back(found, *key, &keys));
	if (!err)
		err = take_log(found, state_dir, &keys);
	array_reset(&keys);
	*lines = err ? NULL : trace_back(found, *key, &keys);
	array_free(&keys);
	json_decref(found);
	return err;
}

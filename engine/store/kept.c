/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the files of the state folder's history/. */
#include "engine/store/kept.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "audit/files.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/log/line.h"

#define KEPT_FOLDER "history"

/* All is NULL for one that is missing. */
struct kept {
	json_t *file;
	struct bundle *bundle;
};

int kept_list(const char *state_dir, struct kept_numbers *numbers)
{
	char path[PATH_MAX], *end;
	struct dirent *entry;
	DIR *folder;

	if (path_join(path, state_dir, KEPT_FOLDER))
		return 0;
	folder = opendir(path);
	if (!folder)
		return errno == ENOMEM ? -ENOMEM : 0;
	while ((entry = readdir(folder))) {
		uint64_t number = strtoull(entry->d_name, &end, 10);

		if (number && number <= INT64_MAX && strcmp(end, ".json") == 0)
			array_add(numbers, number);
	}
	closedir(folder);
	array_sort(numbers, compare_guids);
	return numbers->failed ? -ENOMEM : 0;
}

static void kept_clear(struct kept *kept)
{
	json_decref(kept->file);
	bundle_unref(kept->bundle);
	*kept = (struct kept){ 0 };
}

static int kept_read(const char *state_dir, uint64_t generation, struct kept *kept)
{
	char name[sizeof(KEPT_FOLDER "/.json") + 20], path[PATH_MAX];
	struct buf text = { 0 };
	int error;

	snprintf(name, sizeof(name), KEPT_FOLDER "/%" PRIu64 ".json", generation);
	error = path_join(path, state_dir, name);
	if (!error)
		error = file_read(path, LOG_MAX_LINE, &text);
	if (!error)
		error = json_parse(buf_text(&text), text.length, &kept->file);
	if (!error && (uint64_t)json_member_integer(kept->file, "generation", 0) != generation)
		error = -EINVAL;
	if (!error)
		error = files_from_json(json_object_get(kept->file, "policy"), NULL, &kept->bundle);
	buf_free(&text);
	if (error)
		kept_clear(kept);
	return error == -ENOMEM ? error : 0;
}

static json_t *origin_of(const struct kept *kept)
{
	const json_t *origin = json_object_get(kept->file, "origin");

	return json_pack(
		"{sO so sO? sO? sO?}", "generation", json_object_get(kept->file, "generation"),
		"time", json_time(json_member_integer(kept->file, "time", 0)), "cause",
		json_object_get(origin, "cause"), "actor", json_object_get(origin, "actor"),
		"reason", json_object_get(origin, "reason"));
}

static bool overrules(const struct kept *kept, const json_t *logged)
{
	return kept->bundle && !json_member_is(logged, "digest", kept->bundle->digest);
}

int kept_amend_policy(const char *state_dir, uint64_t generation, json_t **answer)
{
	struct kept kept = { 0 };
	int error = kept_read(state_dir, generation, &kept);

	if (overrules(&kept, json_object_get(*answer, "policy"))) {
		json_decref(*answer);
		*answer = json_pack("{so sO}", "origin", origin_of(&kept), "policy",
				    json_object_get(kept.file, "policy"));
		error = *answer ? 0 : -ENOMEM;
	}
	kept_clear(&kept);
	return error;
}

static json_t *change_to_json(const struct kept *kept, const struct kept *before)
{
	struct bundle_diff diff = { .before = before->bundle, .after = kept->bundle };
	json_t *names = json_array();

	while (bundle_diff_next(&diff)) {
		const char *name = (diff.new ? diff.new : diff.old)->name;

		if (!source_is_generated(name))
			names = json_append(names, json_text(name));
	}
	return json_with(json_with(origin_of(kept), "files", names), "restored", json_null());
}

static uint64_t number_at(const json_t *changes, size_t at)
{
	return (uint64_t)json_member_integer(json_array_get(changes, at), "generation", INT64_MAX);
}

static bool has_sums(const struct bundle *bundle, const json_t *sums)
{
	size_t count = 0;

	for (size_t i = 0; i < bundle->count; i++) {
		const struct source *source = bundle->sources[i];

		if (source_is_generated(source->name))
			continue;
		if (!json_member_is(sums, source->name, source->digest))
			return false;
		count++;
	}
	return count == json_object_size(sums);
}

static bool is_logged(const json_t *logged, uint64_t number, const struct bundle *bundle)
{
	for (size_t at = 0; at < json_array_size(logged); at++)
		if (number_at(logged, at) == number &&
		    has_sums(bundle, json_object_get(json_array_get(logged, at), "sums")))
			return true;
	return false;
}

static int amend_change(json_t *changes, uint64_t number, const struct kept *kept,
			const struct kept *before)
{
	size_t at = 0;

	while (number_at(changes, at) < number)
		at++;
	if (at < json_array_size(changes) && number_at(changes, at) == number)
		json_array_remove(changes, at);
	return json_array_insert_new(changes, at, change_to_json(kept, before)) ? -ENOMEM : 0;
}

int kept_amend_changes(const char *state_dir, const struct kept_numbers *numbers, uint64_t after,
		       uint64_t last, const json_t *logged, json_t *changes)
{
	struct kept before = { 0 };
	int error = 0;

	for (size_t i = 0; !error && i < numbers->count && numbers->items[i] <= last; i++) {
		struct kept kept = { 0 };

		/* The last one before the range tells which files the first has changed. */
		if (i + 1 < numbers->count && numbers->items[i + 1] <= after)
			continue;
		error = kept_read(state_dir, numbers->items[i], &kept);
		if (kept.bundle && numbers->items[i] > after &&
		    !is_logged(logged, numbers->items[i], kept.bundle))
			error = amend_change(changes, numbers->items[i], &kept, &before);
		kept_clear(&before);
		before = kept;
	}
	kept_clear(&before);
	return error;
}

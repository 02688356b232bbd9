/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the records about policies from the audit log's files. */
#include "engine/store/look_back.h"

#include <errno.h>
#include <limits.h>

#include "audit/acceptance.h"
#include "engine/store/kept.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/log/files.h"
#include "lib/log/seal.h"
#include "policy/bundle.h"

/* `line` is NULL for one that is no record. Returns 0 to go on, 1 to stop, or -errno. */
typedef int line_visitor(void *context, const struct log_line *line);

struct log_folder {
	const char *state_dir;
	struct log_file_numbers files;
	struct kept_numbers kept;
	uint64_t oldest;
};

/* Reads the files at positions `first` to before `end`. Returns 0 or -errno. */
static int scan(const struct log_folder *log, size_t first, size_t end, line_visitor *visit,
		void *context)
{
	int result = 0;

	for (size_t at = first; !result && at < end; at++) {
		struct log_file file;
		struct log_line line;
		const char *text;
		size_t length;

		result = log_file_open(&file, log->state_dir, log->files.items[at]);
		while (!result && (result = log_file_next(&file, &text, &length)) > 0)
			result = visit(context, log_line_parse(text, length, &line) ? &line : NULL);
		log_file_close(&file);
	}
	return result < 0 ? result : 0;
}

static bool states_policy(const struct log_line *line)
{
	return line && line->generation &&
	       (log_line_is(line, "policy_accepted") || log_line_is(line, "snapshot"));
}

static int note_oldest(void *oldest, const struct log_line *line)
{
	if (states_policy(line))
		*(uint64_t *)oldest = line->generation;
	return states_policy(line);
}

static int open_folder(struct log_folder *log)
{
	int error = log_files_list(log->state_dir, &log->files);

	if (!error)
		error = kept_list(log->state_dir, &log->kept);
	return error ? error : scan(log, 0, log->files.count, note_oldest, &log->oldest);
}

/* Takes `answer`. */
static json_t *close_folder(struct log_folder *log, int error, json_t *answer)
{
	if (log->kept.count && (!log->oldest || log->kept.items[0] < log->oldest))
		log->oldest = log->kept.items[0];
	array_free(&log->kept);
	array_free(&log->files);
	if (error) {
		json_decref(answer);
		return error == -ENOMEM ? NULL : json_pack("{si}", "error", -error);
	}
	return json_with(answer, "oldest", json_integer((json_int_t)log->oldest));
}

static json_t *origin_of(const struct log_line *line, const json_t *record)
{
	return json_pack("{sI so sO? sO? sO?}", "generation", (json_int_t)line->generation, "time",
			 json_time(line->time), "cause", json_object_get(record, "cause"), "actor",
			 json_object_get(record, "actor"), "reason",
			 json_object_get(record, "reason"));
}

static int add_former_keys(const char *path, struct public_keys *keys)
{
	struct public_key key;
	struct log_file file;
	const char *text;
	size_t length;
	int got = log_file_open_text(&file, path);

	while (got >= 0 && (got = log_file_next(&file, &text, &length)) > 0) {
		json_t *record;

		keys->failed |= json_parse(text, length, &record) == -ENOMEM;
		if (public_key_parse(json_member_text(record, "old_key", NULL), &key))
			array_add(keys, key);
		json_decref(record);
	}
	log_file_close(&file);
	return keys->failed ? -ENOMEM : got;
}

/* A file that cannot be read adds no key, and so vouches for nothing. Returns 0 or -ENOMEM. */
static int load_own_keys(const char *state_dir, struct public_keys *keys)
{
	char path[PATH_MAX];
	int error = 0;

	if (!path_join(path, state_dir, LOG_PUBLIC_KEY))
		error = public_keys_load(path, keys);
	if (error != -ENOMEM && !path_join(path, state_dir, LOG_KEY_HISTORY))
		error = add_former_keys(path, keys);
	return error == -ENOMEM ? error : 0;
}

struct search {
	uint64_t wanted;
	uint64_t from_seq; /* before this record, its number may have stood for another policy */
	struct public_keys own_keys;
	char last_hash[DIGEST_TEXT_SIZE];
	json_t *files;  /* of the policy so far, by name: as the records have them */
	json_t *digest; /* likewise */
	json_t *origin; /* set once they are the wanted generation's */
	bool damaged;   /* since the last record that had a whole policy */
};

/* Sets a file, or removes it if `file` is NULL. A name may be {"hex": ...}. */
static int put_file(struct search *search, const json_t *name, json_t *file)
{
	struct buf key = { 0 };
	int error = 0;

	search->damaged |= !name;
	buf_add_json(&key, name ? name : json_null(), JSON_COMPACT | JSON_ENCODE_ANY);
	if (key.failed || (file && json_object_set(search->files, key.data, file)))
		error = -ENOMEM;
	else if (!file)
		json_object_del(search->files, key.data);
	buf_free(&key);
	return error;
}

/* Only the last policy is built, as most of a busy log's generations are leases. */
static int take_policy(struct search *search, const json_t *policy)
{
	const json_t *base = json_object_get(policy, "base");
	json_t *item;
	int error = 0;
	size_t i;

	if (json_is_string(base)) {
		search->damaged |= !json_equal(base, search->digest);
	} else {
		json_object_clear(search->files);
		search->damaged = !json_is_object(policy);
	}
	json_array_foreach(json_object_get(policy, "files"), i, item)
		error = error ? error : put_file(search, json_object_get(item, "name"), item);
	json_array_foreach(json_object_get(policy, "removed"), i, item)
		error = error ? error : put_file(search, item, NULL);
	json_decref(search->digest);
	search->digest = json_incref(json_object_get(policy, "digest"));
	return error;
}

static int take_record(struct search *search, const struct log_line *line)
{
	json_t *record;
	int error = json_parse(line->text, line->length, &record);

	if (error == -ENOMEM)
		return error;
	error = take_policy(
		search, log_line_is(line, "snapshot") ? json_object_get(record, "policy") : record);
	if (!error && line->generation == search->wanted && line->seq >= search->from_seq &&
	    !search->origin) {
		search->origin = origin_of(line, record);
		error = search->origin ? 0 : -ENOMEM;
	}
	json_decref(record);
	return error;
}

/* Another manager's files would hold together too, and have other policies under our numbers. */
static bool is_own_seal(const struct search *search, const struct log_line *line)
{
	struct public_key key;

	return seal_key(line->text, line->length, &key) &&
	       public_keys_contain(&search->own_keys, &key) && seal_holds(line->text, line->length);
}

static int follow_policy(void *context, const struct log_line *line)
{
	struct search *search = context;

	if (!line) {
		search->damaged = true;
		return 0;
	}
	search->damaged |= search->last_hash[0] &&
			   memcmp(search->last_hash, line->prev, DIGEST_TEXT_SIZE - 1) != 0;
	if (digest_hex(line->text, line->length, search->last_hash))
		return -EIO;
	if (search->origin && !search->damaged && log_line_is_sealed(line)) {
		search->damaged = !is_own_seal(search, line);
		return 1;
	}
	/* After damage, a later snapshot of the same generation would still do. */
	if (line->generation > search->wanted && line->seq >= search->from_seq)
		return !search->origin || search->damaged;
	return states_policy(line) && (!search->origin || search->damaged) ?
		       take_record(search, line) :
		       0;
}

/* Each file opens with a snapshot. Its generation is 0 while the stored policy is lost. */
static uint64_t opening_generation(const struct log_folder *log, size_t at)
{
	struct log_file file;
	struct log_line line;
	int got = log_file_first_line(&file, log->state_dir, log->files.items[at], &line);

	log_file_close(&file);
	return got > 0 ? line.generation : 0;
}

static size_t last_file_before(const struct log_folder *log, uint64_t generation)
{
	for (size_t at = log->files.count; at--;) {
		uint64_t opening = opening_generation(log, at);

		if (opening && opening < generation)
			return at;
	}
	return 0;
}

static int search_log(const struct log_folder *log, struct search *search)
{
	struct acceptance latest;
	int error = acceptance_find(log->state_dir, search->wanted, &latest);

	if (error || latest.withdrawn || (!latest.seq && search->wanted < log->oldest))
		return error;
	search->from_seq = latest.seq;
	return scan(log, latest.seq ? latest.first_file : last_file_before(log, search->wanted),
		    log->files.count, follow_policy, search);
}

static json_t *findings_to_json(const struct search *search)
{
	json_t *files, *file;
	const char *name;

	if (!search->origin || search->damaged)
		return json_pack("{sb}", "damaged", search->damaged);
	files = json_array();
	json_object_foreach(search->files, name, file)
		files = json_append(files, json_incref(file));
	return json_pack("{sO s{sO? so}}", "origin", search->origin, "policy", "digest",
			 search->digest, "files", files);
}

json_t *look_back_for_policy(const char *state_dir, uint64_t generation)
{
	struct search search = { .wanted = generation, .files = json_object() };
	struct log_folder log = { .state_dir = state_dir };
	int error = search.files ? open_folder(&log) : -ENOMEM;
	json_t *answer;

	if (!error)
		error = load_own_keys(state_dir, &search.own_keys);
	if (!error && generation)
		error = search_log(&log, &search);
	answer = findings_to_json(&search);
	if (!error && answer && array_find(&log.kept, &generation, compare_guids))
		error = kept_amend_policy(state_dir, generation, &answer);
	answer = close_folder(&log, error, answer);
	array_free(&search.own_keys);
	json_decref(search.files);
	json_decref(search.digest);
	json_decref(search.origin);
	return answer;
}

struct listing {
	json_t *changes;
	uint64_t oldest;         /* listed even if only a snapshot tells of it; 0 once it is */
	uint64_t withdrawn_from; /* the lowest number that followed an epoch; 0 for none */
	bool after_epoch;
	const struct kept_numbers *kept;
	json_t *sums;   /* of the operator's files so far, by name */
	json_t *logged; /* a copy of `sums` for each kept generation, with its `generation` */
};

static json_t *add_file_names(json_t *names, const json_t *files)
{
	const json_t *file;
	size_t i;

	json_array_foreach(files, i, file) {
		const char *name = json_is_string(file) ? json_string_value(file) :
							  json_member_text(file, "name", "?");

		if (!source_is_generated(name))
			names = json_append(names, json_text(name));
	}
	return names;
}

static void list_change(struct listing *listing, const struct log_line *line, const json_t *record)
{
	json_t *names = add_file_names(json_array(), json_object_get(record, "files"));

	names = add_file_names(names, json_object_get(record, "removed"));
	if (!names || json_array_size(names) || line->generation == listing->oldest)
		listing->changes = json_append(
			listing->changes,
			json_with(json_with(origin_of(line, record), "files", json_incref(names)),
				  "restored", json_null()));
	json_decref(names);
	listing->oldest = 0;
}

/* A record's own digest covers the leases too, which the store's history leaves out. */
static void follow_sums(struct listing *listing, const struct log_line *line, const json_t *record)
{
	bool is_snapshot = log_line_is(line, "snapshot");
	const json_t *policy = is_snapshot ? json_object_get(record, "policy") : record, *file;
	size_t i;

	if (!json_member_text(policy, "base", NULL))
		json_object_clear(listing->sums);
	json_array_foreach(json_object_get(policy, "files"), i, file) {
		const char *name = json_member_text(file, "name", "?");

		if (!source_is_generated(name))
			json_object_set(listing->sums, name, json_object_get(file, "sha256"));
	}
	json_array_foreach(json_object_get(policy, "removed"), i, file)
		json_object_del(listing->sums, json_string_value(file));
	if (!is_snapshot && array_find(listing->kept, &line->generation, compare_guids))
		json_array_append_new(listing->logged, json_pack("{sI so}", "generation",
								 (json_int_t)line->generation,
								 "sums", json_copy(listing->sums)));
}

static json_t *last_change(const struct listing *listing)
{
	return json_array_get(listing->changes, json_array_size(listing->changes) - 1);
}

static void drop_from(json_t *list, uint64_t from)
{
	for (size_t at = json_array_size(list); from && at--;)
		if ((uint64_t)json_member_integer(json_array_get(list, at), "generation", 0) >=
		    from)
			json_array_remove(list, at);
}

/* Under a later epoch, this number and those above it stand for other policies. */
static void withdraw(struct listing *listing, uint64_t from)
{
	drop_from(listing->changes, from);
	drop_from(listing->logged, from);
	if (!listing->withdrawn_from || from < listing->withdrawn_from)
		listing->withdrawn_from = from;
	listing->after_epoch = false;
}

static int note_change(void *context, const struct log_line *line)
{
	struct listing *listing = context;
	json_t *last = last_change(listing);
	bool restores = line && log_line_is(line, "rollback");
	bool is_listed = states_policy(line) && (log_line_is(line, "policy_accepted") ||
						 line->generation == listing->oldest);
	json_t *record;
	int error;

	listing->after_epoch |= line && log_line_is(line, "epoch");
	if (listing->after_epoch && line && log_line_is(line, "policy_accepted"))
		withdraw(listing, line->generation);
	if (!restores && !is_listed && !(states_policy(line) && listing->kept->count))
		return 0;
	error = json_parse(line->text, line->length, &record);
	if (error)
		return error == -ENOMEM ? error : 0;
	if (!restores)
		follow_sums(listing, line, record);
	if (is_listed)
		list_change(listing, line, record);
	else if (restores &&
		 (uint64_t)json_member_integer(last, "generation", -1) == line->generation &&
		 json_object_set(last, "restored", json_object_get(record, "restored")))
		error = -ENOMEM;
	json_decref(record);
	return listing->changes ? error : -ENOMEM;
}

/* Each page has the kept generations of its own time, and the oldest also those before it. */
static int add_kept(const struct log_folder *log, size_t end, struct listing *listing)
{
	uint64_t after = end > 1 ? opening_generation(log, end - 1) : 0;
	uint64_t last = end < log->files.count ? opening_generation(log, end) : UINT64_MAX;

	if (listing->withdrawn_from && listing->withdrawn_from <= after)
		after = listing->withdrawn_from - 1;
	return kept_amend_changes(log->state_dir, &log->kept, after, last, listing->logged,
				  listing->changes);
}

/* A page is a file, known by its number, so that rotation and retention do not shift it. */
json_t *look_back_for_changes(const char *state_dir, uint64_t page)
{
	struct log_folder log = { .state_dir = state_dir };
	struct listing listing = { .changes = json_array(),
				   .kept = &log.kept,
				   .sums = json_object(),
				   .logged = json_array() };
	int error = open_folder(&log);
	size_t end = log.files.count;

	while (page && end && log.files.items[end - 1] > page)
		end--;
	listing.oldest = end == 1 ? log.oldest : 0;
	if (!error && end)
		error = scan(&log, end - 1, end, note_change, &listing);
	if (!error && listing.changes)
		error = add_kept(&log, end, &listing);
	json_decref(listing.sums);
	json_decref(listing.logged);
	return close_folder(&log, error,
			    json_pack("{so sI sI}", "generations", listing.changes,
				      "withdrawn_from", (json_int_t)listing.withdrawn_from, "next",
				      (json_int_t)(end > 1 ? log.files.items[end - 2] : 0)));
}

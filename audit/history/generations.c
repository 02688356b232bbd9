/* SPDX-License-Identifier: BSD-2-Clause */
/* Searches the log by the generation that each line starts with. */
#include "audit/history/generations.h"

#include <inttypes.h>
#include <string.h>

#include "audit/acceptance.h"
#include "audit/history/history.h"
#include "audit/pool/pool.h"
#include "audit/record.h"
#include "lib/base/array.h"
#include "lib/base/text.h"
#include "lib/log/files.h"
#include "lib/log/reader.h"

/* Given each line in turn, until it returns false. */
typedef bool line_visitor(void *context, const struct log_line *line);

static bool report_reading(const char *state_dir, struct log_reader *reader, int err,
			   struct diags *diags)
{
	if (err)
		diag_error(diags, NOWHERE, "cannot read the audit log in %s: %s", state_dir,
			   strerror(-err));
	else if (log_reader_breaks(reader))
		diag_error(diags, NOWHERE,
			   "the audit log in %s is damaged, so no answer is safe: %s; run "
			   "`ibtenant audit verify`, and ask again of a good copy",
			   state_dir, log_reader_verdict(reader)->findings[0].message);
	else if (!log_reader_file(reader))
		history_report_no_log(state_dir, diags);
	else
		return true;
	return false;
}

/* Starts as log_reader_open() does, and reads on to the signature over the last line. */
static bool scan(const char *state_dir, int64_t time, size_t files_back, line_visitor *visit,
		 void *context, struct diags *diags)
{
	struct log_reader *reader = NULL;
	int got = log_reader_open(state_dir, NULL, time, files_back, &reader);
	struct log_line line;
	bool wanted = true, good;

	while (reader && (got = log_reader_next(reader, &line)) > 0) {
		wanted = wanted && visit(context, &line);
		if (!wanted && log_line_is_sealed(&line))
			break;
	}
	if (reader)
		log_reader_stop(reader);
	good = report_reading(state_dir, reader, got < 0 ? got : 0, diags);
	log_reader_close(reader);
	return good;
}

static bool read_first_line(const char *state_dir, uint64_t number, struct log_line *line)
{
	struct log_file file;
	const char *text;
	size_t length;
	bool good = log_file_open(&file, state_dir, number) == 0 &&
		    log_file_next(&file, &text, &length) > 0 && log_line_parse(text, length, line);

	log_file_close(&file);
	return good;
}

/*
 * The start of the last file that begins under an earlier generation, or INT64_MIN. The numbers are
 * not sorted, as they are 0 while the stored policy is lost. Errors come up again in the scan.
 */
static int64_t where_to_start(const char *state_dir, uint64_t generation)
{
	struct log_file_numbers files = { 0 };
	int64_t time = INT64_MIN;
	struct log_line line;

	log_files_list(state_dir, &files);
	for (size_t at = files.count; time == INT64_MIN && at--;)
		if (read_first_line(state_dir, files.items[at], &line) && line.generation &&
		    line.generation < generation)
			time = line.time;
	array_free(&files);
	return time;
}

static bool states_policy(const struct log_line *line)
{
	return log_line_is(line, "policy_accepted") || log_line_is(line, "snapshot");
}

struct search {
	uint64_t wanted;
	uint64_t from_seq; /* before this record, its number may have stood for another policy */
	struct generation_start start;
	uint64_t below; /* the nearest generations that were met; 0 for none */
	uint64_t above;
	uint64_t first_seq;
};

static bool look_for_start(void *context, const struct log_line *line)
{
	struct search *search = context;
	struct generation_start *start = &search->start;

	if (!search->first_seq)
		search->first_seq = line->seq;
	if (line->seq < search->from_seq)
		return true;
	if (line->generation != search->wanted) {
		if (line->generation > search->wanted)
			search->above = line->generation;
		else if (line->generation)
			search->below = line->generation;
		return !search->above && !start->after;
	}
	if (!start->before)
		start->before = line->time - 1;
	/* A replay has no state until the first snapshot is whole. */
	if (states_policy(line) || (start->after && log_line_is(line, "snapshot_ports")))
		start->after = line->time;
	return !start->after || start->after == line->time || log_line_is_sealed(line);
}

static void report_missing(const char *state_dir, const struct search *search, struct diags *diags)
{
	struct buf why = { 0 };

	if (search->above && !search->below && search->first_seq > 1)
		buf_printf(&why,
			   "its oldest files were removed, as retention does, and it now begins at "
			   "generation %" PRIu64,
			   search->above);
	else if (search->above || search->start.before)
		buf_puts(&why, "its records were lost, or never written");
	else if (search->below)
		buf_printf(&why, "the latest is %" PRIu64, search->below);
	else
		buf_puts(&why, "no policy has been accepted");
	diag_error(diags, NOWHERE, "the audit log in %s has no generation %" PRIu64 ": %s",
		   state_dir, search->wanted, buf_text(&why));
	buf_free(&why);
}

static bool is_preferred(const struct acceptance *one, const struct acceptance *other)
{
	if (!one->seq || !other->seq)
		return one->seq;
	if (memcmp(&one->id, &other->id, sizeof(one->id)) == 0)
		return other->followed && !one->followed;
	return epoch_compare(&one->epoch, &other->epoch) > 0;
}

bool generation_find(const char *const *state_dirs, size_t count, uint64_t generation,
		     struct generation_start *start, struct diags *diags)
{
	struct search search = { .wanted = generation };
	struct acceptance best = { 0 }, found;
	const char *state_dir;

	for (size_t i = 0; i < count; i++) {
		int err = acceptance_find(state_dirs[i], generation, &found);

		if (err)
			return report_reading(state_dirs[i], NULL, err, diags);
		if (is_preferred(&found, &best)) {
			best = found;
			search.start = (struct generation_start){ .log = i, .shared = true };
		}
	}
	state_dir = state_dirs[search.start.log];
	search.from_seq = best.seq;
	if (!scan(state_dir, best.seq ? best.time : where_to_start(state_dir, generation), 0,
		  look_for_start, &search, diags))
		return false;
	*start = search.start;
	if (!start->after)
		report_missing(state_dir, &search, diags);
	return start->after;
}

static bool note_latest(void *latest, const struct log_line *line)
{
	if (line->generation)
		*(uint64_t *)latest = line->generation;
	return true;
}

bool generation_find_latest(const char *state_dir, uint64_t *generation, struct diags *diags)
{
	*generation = 0;
	if (!scan(state_dir, where_to_start(state_dir, UINT64_MAX), 0, note_latest, generation,
		  diags))
		return false;
	if (!*generation)
		diag_error(diags, NOWHERE, "the audit log in %s has no accepted policy", state_dir);
	return *generation;
}

struct listing {
	const char *state_dir;
	size_t log;
	const struct clocks *clocks;
	int64_t place; /* of the last line */
	bool followed; /* this pass takes the generations that others made, and no others */
	bool any_followed;
	struct pool known; /* of struct generation_id */
	int64_t from;
	int64_t to;
	uint64_t generation; /* the last whose policy the log has stated */
	struct ARRAY_OF(json_t *) changes;
	size_t leases; /* listed or not, as are `others` */
	size_t others;
	struct diags *diags;
};

static void add_change(struct listing *listing, const struct log_line *line, const json_t *record)
{
	json_t *change;

	if (cause_as_logged(json_member_text(record, "cause", NULL)) == CAUSE_LEASE ?
		    ++listing->leases > MAX_LISTED_LEASE_CHANGES :
		    ++listing->others > MAX_LISTED_CHANGES)
		return;
	change = json_pack("{so sI so sI sO? sO? sO?}", "log", json_text(listing->state_dir), "seq",
			   (json_int_t)line->seq, "time", json_time(line->time), "generation",
			   (json_int_t)line->generation, "cause", json_object_get(record, "cause"),
			   "actor", json_object_get(record, "actor"), "reason",
			   json_object_get(record, "reason"));
	listing->changes.failed |= !change;
	if (!array_add(&listing->changes, change))
		json_decref(change);
}

/* The record of the manager that made a generation stands for all, or else the first. */
static bool is_due(struct listing *listing, const struct log_line *line)
{
	struct generation_id id = generation_id_of(line);
	bool followed = generation_was_followed(line, NULL);

	listing->any_followed |= followed;
	if (followed != listing->followed ||
	    (followed && pool_find(&listing->known, &id, sizeof(id))))
		return false;
	pool_add(&listing->known, &id, sizeof(id), sizeof(id));
	return line->time > listing->from;
}

static bool note_change(void *context, const struct log_line *logged)
{
	struct listing *listing = context;
	struct log_line line = *logged;
	json_t *record = NULL;

	clocks_place_line(listing->clocks, listing->log, listing->place, &line);
	listing->place = line.time;
	if (line.time > listing->to)
		return false;
	if (log_line_is(&line, "policy_accepted") && is_due(listing, &line)) {
		record = log_line_json(&line);
		if (!record)
			diag_error(listing->diags, NOWHERE,
				   "record %" PRIu64
				   " of the audit log in %s cannot be read as JSON",
				   line.seq, listing->state_dir);
		add_change(listing, &line, record);
	} else if (line.time > listing->from && log_line_is(&line, "snapshot") &&
		   line.generation != listing->generation && !listing->followed) {
		add_change(listing, &line, NULL);
	}
	if (line.time <= listing->from || states_policy(&line))
		listing->generation = line.generation;
	json_decref(record);
	return true;
}

/* It starts a file early, as a generation from before the period may be followed within it. */
static void list_each(struct listing *listing, const char *const *state_dirs, size_t count)
{
	for (listing->log = 0; listing->log < count; listing->log++) {
		const char *state_dir = listing->state_dir = state_dirs[listing->log];

		listing->generation = 0;
		listing->place = 0;
		scan(state_dir, clocks_before(listing->clocks, listing->log, listing->from),
		     clocks_are_shared(listing->clocks), note_change, listing, listing->diags);
	}
}

static int compare_times(const void *a, const void *b)
{
	return strcmp(json_member_text(*(json_t *const *)a, "time", ""),
		      json_member_text(*(json_t *const *)b, "time", ""));
}

static json_int_t excess(size_t count, size_t limit)
{
	return (json_int_t)(count > limit ? count - limit : 0);
}

/* Empties `listing`. */
static json_t *listing_to_json(struct listing *listing)
{
	json_t *changes = listing->changes.failed ? NULL : json_array();

	array_sort(&listing->changes, compare_times);
	array_for_each(change, &listing->changes)
		changes = json_append(changes, *change);
	array_free(&listing->changes);
	return json_pack("{so sI sI}", "changes", changes, "changes_not_listed",
			 excess(listing->others, MAX_LISTED_CHANGES), "lease_changes_not_listed",
			 excess(listing->leases, MAX_LISTED_LEASE_CHANGES));
}

json_t *generations_list_changes(const char *const *state_dirs, size_t count, int64_t from,
				 int64_t to, struct diags *diags)
{
	struct clocks *clocks = clocks_compare(state_dirs, count);
	struct listing listing = { .clocks = clocks, .from = from, .to = to, .diags = diags };
	size_t errors = diags->errors;
	json_t *list;

	list_each(&listing, state_dirs, count);
	listing.followed = true;
	if (listing.any_followed && diags->errors == errors)
		list_each(&listing, state_dirs, count);
	pool_free(&listing.known);
	clocks_free(clocks);
	list = listing_to_json(&listing);
	if (!list)
		diag_no_memory(diags);
	if (diags->errors == errors)
		return list;
	json_decref(list);
	return NULL;
}

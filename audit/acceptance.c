/* SPDX-License-Identifier: BSD-2-Clause */
/* Searches a log's files from the newest to the oldest. */
#include "audit/acceptance.h"

#include "lib/log/files.h"

struct search {
	uint64_t wanted;
	size_t position; /* of the file */
	struct epoch epoch;
	uint64_t highest;
	bool after_epoch;
	bool after_snapshot;
	struct acceptance found;
};

static void take_line(struct search *search, const struct log_line *line)
{
	if (epoch_follow(&search->epoch, line))
		*(log_line_is(line, "epoch") ? &search->after_epoch : &search->after_snapshot) =
			true;
	if (line->generation > search->highest)
		search->highest = line->generation;
	if (!log_line_is(line, "policy_accepted"))
		return;
	if (line->generation == search->wanted && search->epoch.history)
		search->found = (struct acceptance){
			.seq = line->seq,
			.time = line->time,
			.first_file =
				search->position - (search->position && !search->after_snapshot),
			.epoch = search->epoch,
			.id = generation_id_of(line),
			.followed = generation_was_followed(line, NULL),
		};
	search->found.withdrawn |= search->after_epoch && line->generation < search->wanted &&
				   search->highest >= search->wanted;
	search->after_epoch = false;
}

static int search_file(struct search *search, const char *state_dir, uint64_t number)
{
	struct log_file file;
	struct log_line line;
	int got = log_file_open(&file, state_dir, number);

	while (got >= 0 && (got = log_file_next_record(&file, &line)) > 0)
		take_line(search, &line);
	log_file_close(&file);
	return got;
}

static bool begins_below(const char *state_dir, uint64_t number, uint64_t generation)
{
	struct log_file file;
	struct log_line line;
	int got = log_file_first_line(&file, state_dir, number, &line);

	log_file_close(&file);
	return got > 0 && line.generation && line.generation < generation;
}

int acceptance_find(const char *state_dir, uint64_t generation, struct acceptance *acceptance)
{
	struct log_file_numbers files = { 0 };
	int err = log_files_list(state_dir, &files);
	struct epoch later = { 0 };
	bool below = false;

	*acceptance = (struct acceptance){ 0 };
	for (size_t at = files.count;
	     !err && !acceptance->seq && (later.history || !below) && at--;) {
		struct search search = { .wanted = generation,
					 .position = at,
					 .epoch = epoch_of_file(state_dir, files.items[at]) };
		bool may_go_back = at + 1 == files.count || epoch_compare(&search.epoch, &later);
		bool ends_below = below;

		later = search.epoch;
		below = !at || begins_below(state_dir, files.items[at], generation);
		if (!may_go_back && !(below && !ends_below && later.history))
			continue;
		err = search_file(&search, state_dir, files.items[at]);
		search.found.withdrawn |= acceptance->withdrawn;
		*acceptance = search.found;
	}
	array_free(&files);
	return err;
}

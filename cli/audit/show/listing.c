/* SPDX-License-Identifier: BSD-2-Clause */
/* Merges, filters and formats the records that `audit show` prints. */
#include "cli/audit/show/listing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/logs/describe.h"
#include "lib/base/text.h"

bool listing_add_inputs(struct listing *listing, const struct values *folders)
{
	listing->inputs = calloc(folders->list.count, sizeof(*listing->inputs));
	if (!listing->inputs) {
		diag_no_memory(&listing->cli->diags);
		return false;
	}
	listing->input_count = folders->list.count;
	listing->clocks = clocks_compare(folders->list.items, folders->list.count);
	for (size_t i = 0; i < folders->list.count; i++)
		listing->inputs[i].state_dir = folders->list.items[i];
	return true;
}

int listing_advance(const struct listing *listing, struct listing_input *input)
{
	int got = log_reader_next(input->reader, &input->next);

	input->has_next = got > 0 && input->next.time <= listing->period.to;
	if (input->has_next) {
		struct log_line placed = input->next;

		clocks_place_line(listing->clocks, (size_t)(input - listing->inputs), input->place,
				  &placed);
		input->place = placed.time;
	}
	return got;
}

struct listing_input *listing_earliest(const struct listing *listing)
{
	struct listing_input *best = NULL;

	for (size_t i = 0; i < listing->input_count; i++) {
		struct listing_input *input = &listing->inputs[i];

		if (input->has_next && (!best || input->place < best->place))
			best = input;
	}
	return best;
}

static bool is_wanted(const struct listing *listing, const struct log_line *line)
{
	bool is_bookkeeping =
		log_line_is(line, "checkpoint") || log_line_is(line, "snapshot_ports");

	if (is_bookkeeping && !listing->cli->json && !listing->filter.types)
		return false;
	return line->time >= listing->period.from && filter_matches(&listing->filter, line);
}

static void add_words(const struct listing *listing, const struct listing_input *input,
		      json_t *record, struct buf *out)
{
	const struct log_line *line = &input->next;
	char time[TIME_TEXT_SIZE];

	buf_printf(out, "%s ", time_format(time, line->time));
	if (listing->input_count > 1)
		text_escape(out, input->state_dir, strlen(input->state_dir));
	buf_printf(out, "#%" PRIu64 " gen %" PRIu64 " ", line->seq, line->generation);
	cli_paint(out, COLOUR_BOLD, line->type);
	audit_describe(out, line, record);
}

bool listing_format(struct listing *listing, const struct listing_input *input, struct buf *out)
{
	json_t *record;

	if (!is_wanted(listing, &input->next))
		return false;
	record = log_line_json(&input->next);
	if (!record) {
		listing->unreadable++;
		return false;
	}
	if (listing->cli->json) {
		if (listing->input_count > 1)
			record = json_with(record, "source", json_text(input->state_dir));
		buf_add_json(out, record, JSON_COMPACT | JSON_ENSURE_ASCII);
	} else {
		add_words(listing, input, record, out);
	}
	listing->shown++;
	json_decref(record);
	return true;
}

bool listing_warn_of_damage(struct listing *listing)
{
	bool damaged = listing->unreadable > 0;

	for (size_t i = 0; i < listing->input_count; i++) {
		const struct listing_input *input = &listing->inputs[i];

		log_reader_stop(input->reader);
		if (!log_reader_breaks(input->reader))
			continue;
		damaged = true;
		diag_warning(&listing->cli->diags, NOWHERE,
			     "the audit log in %s is damaged: %s; run `ibtenant audit verify`",
			     input->state_dir,
			     log_reader_verdict(input->reader)->findings[0].message);
	}
	if (listing->unreadable)
		diag_warning(&listing->cli->diags, NOWHERE,
			     "left out %" PRIu64 " record%s that cannot be read as JSON",
			     listing->unreadable, plural((int64_t)listing->unreadable));
	return damaged;
}

void listing_free(struct listing *listing)
{
	for (size_t i = 0; i < listing->input_count; i++)
		log_reader_close(listing->inputs[i].reader);
	free(listing->inputs);
	clocks_free(listing->clocks);
	filter_free(&listing->filter);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Judges the records after the last signature, which anyone who can write the file can make. A
 * writer that works signs them within seconds, so they cannot show it running for long.
 */
#include "lib/log/check.h"

#include <inttypes.h>

#include "lib/base/text.h"

#define MAX_UNSIGNED_MINUTES 15
/* From one record to the next. More may be a step of the clock. */
#define MAX_STEP (5 * MINUTE)

/* The records that waited while the log could not be written come late, with their old times. */
static void pass_over_gap(struct log_check *check, const struct log_line *line)
{
	json_t *record = log_line_json(line);
	int64_t until;

	if (time_parse(json_member_text(record, "until", ""), &until) &&
	    until > check->writer_ran_at)
		check->writer_ran_at = until;
	json_decref(record);
}

void check_tail_record(struct log_check *check, const struct log_line *line, struct spot spot)
{
	int64_t step = line->time - check->writer_ran_at;

	if (log_line_is_sealed(line)) {
		check->unsigned_from.seq = 0;
		check->unsigned_for = 0;
		check->writer_ran_at = line->time;
		return;
	}
	if (!check->unsigned_from.seq)
		check->unsigned_from = spot;
	if (step > 0) {
		if (!log_line_is(line, "opened"))
			check->unsigned_for += step < MAX_STEP ? step : MAX_STEP;
		check->writer_ran_at = line->time;
	}
	if (log_line_is(line, "gap"))
		pass_over_gap(check, line);
}

void check_tail_ends(struct log_check *check)
{
	struct spot from = check->unsigned_from;

	if (check->unsigned_for > MAX_UNSIGNED_MINUTES * MINUTE)
		check_report(check, "unsigned_tail", from,
			     "the records from %" PRIu64 " on are unsigned, and go on for over %d "
			     "minutes: they were added, or the plugin cannot sign, which `ibtenant "
			     "status` would show",
			     from.seq, MAX_UNSIGNED_MINUTES);
	else if (from.seq && check->trust->strict)
		check_report(check, "unsigned_tail", from,
			     "the records from %" PRIu64 " on are unsigned: if the log is in use, "
			     "copy it again",
			     from.seq);
}

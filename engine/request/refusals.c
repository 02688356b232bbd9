/* SPDX-License-Identifier: BSD-2-Clause */
/* The audit log's "refused" records. */
#include "engine/request/refusals.h"

#include <stdio.h>
#include <string.h>

#include "audit/record.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

/* `refusal` is NULL for those that were not told apart. */
static void record(struct log *log, const struct refusal *refusal, uint64_t count)
{
	bool in_full = refusal && !refusal->mixed;
	const struct origin origin = {
		.cause = CAUSE_REQUEST,
		.actor = refusal ? &refusal->peer : NULL,
		.reason = in_full && refusal->reason[0] ? refusal->reason : NULL,
	};

	if (count)
		record_event(log, "refused",
			     json_pack("{ss? sI so}", "command", refusal ? refusal->command : NULL,
				       "count", (json_int_t)count, "problem",
				       json_text(in_full ? refusal->problem : NULL)),
			     &origin);
}

static bool is_same_user(const struct control_peer *a, const struct control_peer *b)
{
	return a->uid == b->uid && !strcmp(a->sudo.user, b->sudo.user);
}

/* The earlier refusal that `new` is counted with, or NULL if it gets a record of its own. */
static struct refusal *find_earlier(struct refusals *refusals, const struct refusal *new)
{
	struct refusal *same_command = NULL;
	size_t of_user = 0;

	for (size_t i = 0; i < refusals->count; i++) {
		struct refusal *seen = &refusals->seen[i];

		if (!is_same_user(&seen->peer, &new->peer))
			continue;
		of_user++;
		if (seen->command != new->command)
			continue;
		if (!strcmp(seen->problem, new->problem) && !strcmp(seen->reason, new->reason))
			return seen;
		same_command = seen;
	}
	if (!same_command ||
	    (of_user < REFUSALS_OF_ONE_USER && refusals->count < REFUSALS_TOLD_APART))
		return NULL;
	same_command->mixed = true;
	return same_command;
}

void refusals_note(struct refusals *refusals, struct log *log, int64_t now,
		   const struct control_peer *peer, const char *command, const char *problem,
		   const char *reason)
{
	struct refusal new = { .peer = *peer, .command = command }, *earlier;

	snprintf(new.problem, sizeof(new.problem), "%s", problem);
	snprintf(new.reason, sizeof(new.reason), "%s", reason ? reason : "");
	if (!refusals->count)
		refusals->until = now + MINUTE;
	earlier = find_earlier(refusals, &new);
	if (earlier) {
		earlier->peer = *peer;
		earlier->repeats++;
	} else if (refusals->count == REFUSALS_TOLD_APART) {
		refusals->others++;
	} else {
		refusals->seen[refusals->count++] = new;
		record(log, &new, 1);
	}
}

void refusals_flush(struct refusals *refusals, struct log *log)
{
	for (size_t i = 0; i < refusals->count; i++)
		record(log, &refusals->seen[i], refusals->seen[i].repeats);
	record(log, NULL, refusals->others);
	refusals->count = refusals->others = 0;
}

void refusals_tick(struct refusals *refusals, struct log *log, int64_t now)
{
	if (now >= refusals->until)
		refusals_flush(refusals, log);
}

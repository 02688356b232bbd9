/* SPDX-License-Identifier: BSD-2-Clause */
/* The audit log's "refused" records. */
#include "plugin/refusals.h"

#include "lib/clock.h"

static void record(struct log *log, const struct control_peer *peer, const char *command,
		   uint64_t count)
{
	if (count)
		record_event(log, "refused",
			     json_pack("{ss? sI}", "command", command, "count", (json_int_t)count),
			     &(struct origin){ .cause = "request", .actor = peer });
}

void refusals_note(struct refusals *refusals, struct log *log, const struct control_peer *peer,
		   const char *command)
{
	if (!refusals->count)
		refusals->until = clock_monotonic() + MINUTE;
	for (size_t i = 0; i < refusals->count; i++) {
		struct refusal *seen = &refusals->seen[i];

		if (seen->peer.uid == peer->uid && seen->command == command) {
			seen->peer = *peer;
			seen->repeats++;
			return;
		}
	}
	if (refusals->count == REFUSALS_TOLD_APART) {
		refusals->others++;
		return;
	}
	refusals->seen[refusals->count++] = (struct refusal){ *peer, command, 0 };
	record(log, peer, command, 1);
}

void refusals_flush(struct refusals *refusals, struct log *log)
{
	for (size_t i = 0; i < refusals->count; i++)
		record(log, &refusals->seen[i].peer, refusals->seen[i].command,
		       refusals->seen[i].repeats);
	record(log, NULL, NULL, refusals->others);
	refusals->count = refusals->others = 0;
}

void refusals_tick(struct refusals *refusals, struct log *log, int64_t now)
{
	if (now >= refusals->until)
		refusals_flush(refusals, log);
}

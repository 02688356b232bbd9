/* SPDX-License-Identifier: BSD-2-Clause */
/* A round's work on its ports' records: which ports have a job, and what came of each. */
#ifndef IBTENANT_ENGINE_ROUND_JOBS_H
#define IBTENANT_ENGINE_ROUND_JOBS_H

#include "engine/core/feature.h"
#include "engine/round/gate.h"

struct round {
	struct engine *engine;
	struct change change;
	/* Copies of what `change` points to, as the round may outlast its caller's. */
	struct origin origin;
	struct control_peer actor;
	struct diags unread; /* for a caller that wants no errors */

	struct arena *arena;
	struct job **jobs;
	size_t count;
	struct link_tables **links; /* those of the step at hand; it has room for every job */
	size_t link_count;
	bool awaits_backend;
	uint64_t save_mark;
	int64_t commit_deadline; /* monotonic; 0 until the round waits for the shared store */

	enum gate_position gate;
	bool features_done;
	bool quarantine_changed;
};

/* Makes a job for each port that is not confirmed or has a new decision, and loads its link. */
void jobs_collect(struct round *round);
/* Records each job's decision, and takes it as the port's. */
void jobs_take_decisions(struct round *round);
/* Records what was read back, and withholds the new links that are not right. */
void jobs_report_outcomes(struct round *round);

/* Records that a confirmed port was found otherwise, and leaves it for the next round to repair. */
void port_note_drift(struct engine *engine, struct tracked_port *port,
		     const struct link_tables *link);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The ports that do not follow the policy: those in doubt (engine/trust/doubt.h), and those that
 * a timer would have passed to another owner. Each has its `kept` keys instead.
 */
#ifndef IBTENANT_ENGINE_PORTS_HOLDS_H
#define IBTENANT_ENGINE_PORTS_HOLDS_H

#include "engine/core/core.h"

/* Whether some port is held: `frozen` in `status`. */
static inline bool holds_any(const struct engine *engine)
{
	return port_notes_held(&engine->state.notes) > 0;
}

/* Switches have no owner, and we could not be master without our own port's keys. */
bool port_is_beyond_doubt(const struct engine *engine, const struct decision *decision);

/* The keys that the port is to have. */
struct pkeys holds_target(const struct engine *engine, const struct tracked_port *port,
			  const struct decision *decision);

typedef enum hold_kind hold_rule(const void *context, const struct decision *decision,
				 enum hold_kind before);
/* Asks `rule` about every port of `decisions`. Returns false, with no change, if out of memory. */
bool holds_restate(struct engine *engine, const struct decisions *decisions, hold_rule *rule,
		   const void *context);
/* Holds each port that `next` would take from one owner and give to another. False likewise. */
bool holds_add_for_rollback(struct engine *engine, const struct decisions *next);
/* Before a round: what a change takes from a held port goes, and what it gives is `held_back`. */
void holds_follow_change(struct engine *engine);
/* Leaves each held port only those of its keys that the policy gives it too. */
void holds_revoke(struct engine *engine);
void holds_release(struct engine *engine, enum hold_kind kind);

/* A port that links up shows nothing of its owner. So it keeps no key, and is held from now. */
void holds_settle_down_links(struct engine *engine);

/* For `plan` and `apply`: a plan lists the held ports, but absent ones have no keys to compare. */
void holds_warn_of_release(const struct engine *engine, struct diags *diags);
void holds_review_alarms(struct engine *engine);

#endif

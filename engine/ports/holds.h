/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The ports that do not follow the policy: those in doubt (doubt.h), and those that a timer would
 * have passed to another owner. Each has its `kept` keys instead. Needs the plugin's lock.
 */
#ifndef IBTENANT_ENGINE_PORTS_HOLDS_H
#define IBTENANT_ENGINE_PORTS_HOLDS_H

#include "plugin/core/plugin.h"

/* Whether some port is held: `frozen` in `status`. */
static inline bool holds_any(const struct plugin *plugin)
{
	return port_notes_held(&plugin->state.notes) > 0;
}

/* The keys that the port is to have. */
struct pkeys holds_target(const struct plugin *plugin, const struct tracked_port *port,
			  const struct decision *decision);

typedef enum hold_kind hold_rule(const void *context, const struct decision *decision,
				 enum hold_kind before);
/* Asks `rule` about every port of `decisions`. Returns false, with no change, if out of memory. */
bool holds_restate(struct plugin *plugin, const struct decisions *decisions, hold_rule *rule,
		   const void *context);
/* Holds each port that `next` would take from one owner and give to another. False likewise. */
bool holds_add_for_rollback(struct plugin *plugin, const struct decisions *next);
/* Before a round: what a change takes from a held port goes, and what it gives is `held_back`. */
void holds_follow_change(struct plugin *plugin);
/* Leaves each held port only those of its keys that the policy gives it too. */
void holds_revoke(struct plugin *plugin);
void holds_release(struct plugin *plugin, enum hold_kind kind);

/* Call after changing a hold's kind in place, and then holds_settle(). */
void holds_note_change(struct plugin *plugin);
/* Drops the holds of kind HOLD_NONE. With `examined`, ports whose links are down lose `kept`. */
void holds_settle(struct plugin *plugin, bool examined);

/* For `plan` and `apply`: a plan lists the held ports, but absent ones have no keys to compare. */
void holds_warn_of_release(const struct plugin *plugin, struct diags *diags);
void holds_review_alarms(struct plugin *plugin);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows the ports, and makes their stints. */
#ifndef IBTENANT_AUDIT_LOADER_PORTS_H
#define IBTENANT_AUDIT_LOADER_PORTS_H

#include "audit/loader/loader.h"

/* Adds the port if it is new. */
struct followed_port *ports_follow(struct loader *loader, uint64_t guid);
/* Takes a decision, an outcome or a port that left. The event must have joined the round. */
void ports_take_record(struct loader *loader, const struct history_event *event);
/* Takes every port of the followed master. Those that it lacks are gone once it has read any. */
void ports_take_view(struct loader *loader);
/* Takes names, and the ports that are not on the fabric, from loader->policy. */
void ports_take_policy(struct loader *loader);
/* A run of `verify` has ended, whose snapshot was a reading. */
void ports_note_reading(struct loader *loader);
/* Begins the stint of a port that has come onto the fabric, ahead of the round's end. */
void ports_show_arrival(struct loader *loader, struct followed_port *port, uint32_t change);
void ports_drop_missed(struct loader *loader);
/* Begins new stints for the ports that the round changed. Returns whether tables differ. */
bool ports_settle(struct loader *loader, int64_t time);
/* The state of the port's stint that has not ended yet; NULL if there is none. */
const struct port_state *ports_open_state(const struct past *past,
					  const struct followed_port *port);

#endif

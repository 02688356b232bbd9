/* SPDX-License-Identifier: BSD-2-Clause */
/* Which of its decided keys a port may have now. Every grant passes through here. */
#ifndef IBTENANT_PLUGIN_GATE_H
#define IBTENANT_PLUGIN_GATE_H

#include "plugin/job.h"

/* Call before and after the revocation. The second sets job->stuck; `before` may be NULL. */
void gate_note_exposure(struct job *job);
void gate_note_revocation(struct job *job, const struct decisions *before);

/*
 * Sets each job's port->authorised. A port keeps what it has and is still to have. It gains a key
 * only if that is `on_record`, no port of its host is stuck, and no former holder is in the way:
 *
 * - A key that has passed to a new owner waits for every former holder.
 * - A key that stays with its owner waits only for a holder that its switch does not stop, and then
 *   only for new members. A member that reboots gets it back, or one card could lock a tenant out.
 */
void gate_authorise(struct plugin *plugin, struct job *const *jobs, size_t count, bool on_record);

/* Takes from port->authorised what `target` does not give. */
void gate_revoke(struct tracked_port *port, struct pkeys target);

#endif

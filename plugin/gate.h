/* SPDX-License-Identifier: BSD-2-Clause */
/* Which of its decided keys a port may have now. Every grant passes through here. */
#ifndef IBTENANT_PLUGIN_GATE_H
#define IBTENANT_PLUGIN_GATE_H

#include "plugin/job.h"

/*
 * Sets each job's port->authorised. A port keeps what it has and is still to have. It gains a key
 * only if that is `on_record`, no port of its host is stuck, and no stuck or vanished port could
 * reach it through that key.
 */
void gate_authorise(struct plugin *plugin, struct job *const *jobs, size_t count, bool on_record);

/* Takes from port->authorised what `target` does not give. */
void gate_revoke(struct tracked_port *port, struct pkeys target);

#endif

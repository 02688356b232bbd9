/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Tells a SIGHUP from the other causes of a heavy sweep, which OpenSM does not. Our handler notes
 * the sender and calls OpenSM's. A process has one handler, so this state is global.
 */
#ifndef IBTENANT_PLUGIN_HANGUP_H
#define IBTENANT_PLUGIN_HANGUP_H

#include <stdbool.h>

#include "lib/control/control.h"

/* Does nothing until OpenSM has set its own handler, or after it has once succeeded. */
void hangup_watch(void);
/* Gives OpenSM its handler back. Call before the plugin is unloaded. */
void hangup_unwatch(void);

/* Whether a process has sent SIGHUP since the last call, and if so the last one that did. */
bool hangup_take(struct control_peer *sender);

#endif

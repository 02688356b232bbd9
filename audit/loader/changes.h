/* SPDX-License-Identifier: BSD-2-Clause */
/* Lists the events of a period. */
#ifndef IBTENANT_AUDIT_LOADER_CHANGES_H
#define IBTENANT_AUDIT_LOADER_CHANGES_H

#include "audit/loader/loader.h"

/* Adds a change for the event, and returns its number. */
uint32_t changes_add(struct loader *loader, const struct history_event *event, const char *type);
/* The same for an event that is no part of a round, if it is one to tell of. */
void changes_note(struct loader *loader, const struct history_event *event);
struct change *change_at(struct past *past, uint32_t number);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* The list of tracked ports. engine/core/port.h has the type, and the rules that it keeps. */
#ifndef IBTENANT_ENGINE_PORTS_PORTS_H
#define IBTENANT_ENGINE_PORTS_PORTS_H

#include "engine/core/core.h"

/* NULL when out of memory. */
struct tracked_port *port_new(const struct fabric_port *seen);
void port_free(struct tracked_port *port);
/* Whether it is the same HCA on the same edge port. */
bool port_is_same_link(const struct tracked_port *port, const struct fabric_port *seen);
void ports_forget(struct port_list *ports);

/* NULL for a port that is not on the fabric. */
struct tracked_port *ports_lookup(const struct port_list *ports, uint64_t guid);
/* The index of that port, or of the first with a higher GUID. */
size_t ports_position(const struct port_list *ports, uint64_t guid);

/* Leaves `kept` with 0x7fff alone. */
void port_keep_nothing(struct tracked_port *port);
/* The port's decision as it is in force, which for a held port is not the policy's. */
struct decision port_decision(const struct engine *engine, const struct tracked_port *port);
/* Each port's authorised keys, until the next round. The caller frees it. NULL if no memory. */
struct holding *ports_holdings(const struct port_list *ports);
struct view *ports_view(const struct engine *engine);

/* Takes from `keys` what `target` does not give. */
void keys_revoke(struct keyset *keys, struct pkeys target);
/* Whether a key belongs to the same partition in both. `then` may be NULL. */
bool pkey_has_same_owner(const struct policy *then, const struct policy *now, uint16_t pkey);
/* Appends "leaf01/7", or the switch's GUID in place of a name that the inventory lacks. */
void switch_port_name(const struct policy *policy, uint64_t switch_guid, uint8_t number,
		      struct buf *out);

/* Whether the table has the default key as a limited member, and nothing else. */
bool pkeys_are_only_default(struct pkeys table);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Where keys sit in a device's table. The layouts are ones that OpenSM's own PKey manager leaves
 * alone, so a sweep after a change writes nothing. Tables have `size` entries and do not overlap.
 */
#ifndef IBTENANT_POLICY_LAYOUT_H
#define IBTENANT_POLICY_LAYOUT_H

#include "lib/ib/pkey.h"

/* `current` without what `allowed` does not cover. Nothing moves and nothing is gained. */
void layout_strip(const uint16_t *current, struct pkeys allowed, uint16_t *out, size_t size);

/* An endport's table for `wanted`: the first key at index 0, others where `current` has them. */
void layout_port(const uint16_t *current, struct pkeys wanted, uint16_t *out, size_t size);

/* The switch port's table for a port's: packed, with no limited key whose full form is there. */
void layout_switch_port(struct pkeys port_table, uint16_t *out, size_t size);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* Has OpenSM write our QoS tables, through the hooks of its routing engines. */
#ifndef IBTENANT_PLUGIN_QOS_HOOKS_H
#define IBTENANT_PLUGIN_QOS_HOOKS_H

#include "plugin/qos/state.h"

/* These need OpenSM's lock for writing. */

void qos_take_over(struct qos *qos);
/* Undoes what reading opensm.conf again, or a new routing engine, may have changed. */
void qos_reassert(struct qos *qos);
void qos_hand_back(struct qos *qos);
/* Has OpenSM write its own tables whatever opensm.conf says. Not after qos_take_over(). */
void qos_force_on(struct qos *qos, bool on);
/* Call after each parse of the path rules: see QOS_RULES_EXCEPTIONS. */
void qos_clear_default_level(osm_opensm_t *osm);

/* These need it at least for reading. */

/* The name of a routing engine in use that chooses SLs or lanes itself, or NULL. */
const char *qos_rival_engine(const osm_opensm_t *osm);
/* Call after taking the lock: what the memo points to may have changed meanwhile. */
void qos_forget(struct qos *qos);
ib_slvl_table_t qos_wanted_sl2vl(struct qos *qos, osm_physp_t *out, unsigned int in);
/* `block` is 0 and 1 for the low table, 2 and 3 for the high one. */
void qos_wanted_vlarb(struct qos *qos, osm_physp_t *port, unsigned int block,
		      ib_vl_arb_table_t *vlarb);

/* This takes the lock itself. */
void qos_set_laneless(struct qos *qos, uint16_t levels);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* What the plugin remembers of each port that is on the fabric. Needs the plugin's lock. */
#ifndef IBTENANT_ENGINE_PORTS_PORTS_H
#define IBTENANT_ENGINE_PORTS_PORTS_H

#include "lib/ib/keyset.h"
#include "policy/view.h"

struct plugin;

struct tracked_port {
	uint64_t guid;
	uint64_t switch_guid; /* with switch_port, where it is cabled; 0 if not to a switch */
	uint8_t switch_port;
	const struct decision *decision; /* of the last round; NULL before its first */

	struct keyset decided;    /* its keys as the audit log has them */
	struct keyset authorised; /* those of them that it may have by now */
	struct keyset exposed;    /* all that we may have written since its tables last read back */
	struct keyset listed;     /* the partitions of OpenSM's that list it */
	struct keyset kept;       /* what it is to have while it is held (holds.h) */
	struct keyset seen;       /* its own table as last read */

	bool stuck;                   /* a revocation is not confirmed */
	struct policy *exposed_under; /* while stuck, the policy that gave its keys; may be NULL */

	bool arrived;    /* its link came up, or was first seen, and no round has seen it since */
	bool withheld;   /* kept from going Active, so there is nothing to write to */
	bool confirmed;  /* both tables read back as decided */
	bool silent;     /* its own table could not be read in its last round */
	bool enforced;   /* its switch can enforce in both directions, or it has none */
	bool changed;    /* the last round gave it a new decision */
	bool unpoliced;  /* its switch port may still pass a service level that it is to lose */
	bool held_back;  /* the last round changed its decision, and its hold keeps that from it */
	bool trespassed; /* it was found running with a key that its hold does not let it keep */
	uint8_t missed_reads;
	uint8_t drifts;      /* since it was last found right many times in a row */
	uint8_t clean_reads; /* since the last drift */
	uint64_t waits_for;  /* the port whose unconfirmed revocation holds up its grant, or 0 */
	const char *problem; /* static text, as in its last outcome record; NULL if none */
	int64_t read_at;     /* wall time at which it was last found right */
};

struct port_list {
	struct tracked_port **items; /* by GUID */
	size_t count;
	/* Those that the last round worked on, which include all that are changed or unconfirmed.
	 */
	struct tracked_port **touched;
	size_t touched_count;
};

/*
 * Brings the list in line with the fabric that `decisions` is for, and records the ports that left.
 * Returns 0, or -ENOMEM with nothing changed.
 */
int ports_track(struct plugin *plugin, const struct decisions *decisions);
void ports_forget(struct port_list *ports);
/* NULL for a port that is not on the fabric. */
struct tracked_port *ports_lookup(const struct port_list *ports, uint64_t guid);
/* The index of that port, or of the first with a higher GUID. */
size_t ports_position(const struct port_list *ports, uint64_t guid);

/* Leaves `kept` with 0x7fff alone. */
void port_keep_nothing(struct tracked_port *port);
/* The port's decision as it is in force, which for a held port is not the policy's. */
struct decision port_decision(const struct plugin *plugin, const struct tracked_port *port);

/* Each port's authorised keys, valid until the next round. The caller frees it. NULL if no memory.
 */
struct holding *ports_holdings(const struct port_list *ports);
struct view *ports_view(const struct plugin *plugin);

#endif

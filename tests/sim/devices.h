/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The fake fabric: two leaves below a spine. Each host has an HCA on either leaf, and so has each
 * manager on one. A cut takes the second leaf's uplinks, and leaves the spine with the first. The
 * third manager is on the first leaf, at a site that has one.
 */
#ifndef IBTENANT_TESTS_SIM_DEVICES_H
#define IBTENANT_TESTS_SIM_DEVICES_H

#include <stdbool.h>

#include "tests/sim/keys.h"

#define LEAVES 2
#define MANAGERS 3
#define LEAF_PORTS 12
#define EDGES (LEAVES * LEAF_PORTS)
#define HOSTS 8
#define NONE (-1)

#define HCA_PKEYS 64
#define EDGE_PKEYS 32
#define SWITCH_PKEYS 8
#define BLOCK_PKEYS 32

/* The endports. Host n has the HCAs 2n and 2n + 1. */
enum {
	HOST_HCAS = 2 * HOSTS,
	STRANGER = HOST_HCAS, /* in no inventory, and unplugged until it is mispatched */
	JUDGED_HCAS,          /* the rest belong to no tenant */
	STORAGE_HCA = JUDGED_HCAS,
	MANAGER_HCA,
	HCAS = MANAGER_HCA + MANAGERS,
	LEAF_SWITCH = HCAS,
	SPINE_SWITCH = LEAF_SWITCH + LEAVES,
	ENDPORTS,
};

/* GUIDs are handed out in order, also to HCAs that replace others. */
#define GUIDS 256
#define GUID(serial) (UINT64_C(0x2c9000000000) + 16 * (uint64_t)(serial))
#define SERIAL(guid) (((guid)-GUID(0)) / 16)

enum packet {
	GET_PKEYS = 1 << 0,
	SET_PKEYS = 1 << 1,
	GET_PORT_INFO = 1 << 2,
	SET_PORT_INFO = 1 << 3,
	GET_NODE_INFO = 1 << 4,
	ANY_PACKET = (1 << 5) - 1,
};

/* To its sender, a packet that is dropped, refused or ignored is all the same: it has no effect. */
struct loss {
	unsigned int packets;
	int skip;
	int count; /* negative for no end */
};

/* A port with a PKey table. */
struct end {
	uint16_t entries[HCA_PKEYS];
	uint16_t size;
	keys_t keys;
	keys_t drifted; /* those of `keys` that no manager put there */
	bool tampered;  /* drift has added or removed keys since the fabric last converged */
	struct loss loss;
	unsigned int writes;
};

struct endport {
	struct end end;
	char name[16];
	uint64_t guid;
	uint16_t master_lid;
	int edge; /* NONE while it is unplugged, and for a switch */
	int home; /* where it was last plugged in */
	bool active;
	unsigned int flaps;
};

struct edge {
	struct end end;
	int hca; /* or NONE */
	bool enforcing;
};

struct devices {
	struct endport ports[ENDPORTS];
	struct edge edges[EDGES];
	bool cut;
	unsigned int routes;  /* grows when routes between the leaves stop working */
	unsigned int changes; /* grows with everything that a light sweep would notice */
	int guids;
	struct loss loss; /* at any port */
};

extern struct devices devices;

void devices_reset(void);
void devices_add_third_manager(void);
void devices_unplug(int hca);
void devices_plug(int hca, int edge);
/* The link goes down, and comes back in the state Init. */
void devices_flap(int hca);
void devices_set_cut(bool cut);
void devices_mend(void);

/* Gives the port the table that it has after power-on. */
void end_reset(struct end *end);
/* Call after a change of `entries`. Returns the keys that are new. */
keys_t end_recount(struct end *end);
/* Whether a packet has its effect. One that has none costs its sender a timeout. */
bool end_takes(struct end *end, enum packet packet);

/* The side of a cut that an endport is on. */
int side_of(int port);
/* What managers have left in the HCA's table and its edge port's: root on the host can use both. */
keys_t exposure_of(int hca);
/* Its name and both tables. The text lasts until the next call but one. */
const char *hca_text(int hca);

static inline int host_of(int hca)
{
	return hca < HOST_HCAS ? hca / 2 : NONE;
}

static inline uint16_t lid_of(int port)
{
	return (uint16_t)(port + 1);
}

/* Only for an HCA that is plugged in. */
static inline struct end *edge_end_of(int hca)
{
	return &devices.edges[devices.ports[hca].edge].end;
}

static inline keys_t end_written(const struct end *end)
{
	return end->keys & ~end->drifted;
}

#endif

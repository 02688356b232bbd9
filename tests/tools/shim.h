/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The shim: a library that tests preload into the programs of a lab, to watch their packets and
 * make them fail. It comes before the lab's own library, which tells it where each packet goes.
 *
 * Every process of a lab maps the file $IBTENANT_SHIM/control. So does the test, which changes the
 * settings while they run: tests/harness/shim.py mirrors struct shim_settings.
 */
#ifndef IBTENANT_TESTS_TOOLS_SHIM_H
#define IBTENANT_TESTS_TOOLS_SHIM_H

#include "cli/lab/devices/devices.h"

#define SHIM_RULES 32
#define SHIM_ARBITRATION_BLOCKS 4096

enum shim_action {
	SHIM_PASS,
	SHIM_DROP,       /* the device never sees it, and the sender gets a timeout */
	SHIM_DROP_REPLY, /* the device acts on it, and the sender gets a timeout */
	SHIM_REJECT,     /* the device answers with an error status */
	SHIM_IGNORE,     /* the device answers as if it had acted */
	SHIM_HOLD,       /* the sending thread waits until the rule is withdrawn */
	SHIM_KILL,       /* SIGKILL instead of sending */
	SHIM_KILL_AFTER, /* SIGKILL instead of receiving the reply */
	SHIM_BUSY,       /* the device does not act, and answers that it is busy */
	SHIM_PATCH,      /* the device's answer has the rule's bytes in its attribute */
};

struct shim_patch {
	uint8_t offset;
	uint8_t length;
	uint8_t bytes[62];
};

/* Applies to the requests that match all its fields; -1, and a `node` of 0, match any. */
struct shim_rule {
	uint64_t node;
	int32_t action;
	int32_t from_manager;
	int32_t method;
	int32_t attribute;
	int32_t port;
	int32_t skip;  /* matches to let through first */
	int32_t count; /* matches to act on */
	int32_t matches;
	struct shim_patch patch;
};

struct shim_settings {
	uint64_t manager_packets; /* SMP requests sent by OpenSM and its plugins */
	uint64_t client_packets;
	int32_t log;         /* append each SMP to $IBTENANT_SHIM/packets.jsonl */
	int32_t enforcement; /* 0 for switches that cannot enforce */
	int32_t disk_error;  /* for OpenSM's writes below `disk_folder`; 0 for none */
	int32_t other_cards; /* programs but OpenSM see local cards that lead nowhere, too */
	int32_t any_m_key;   /* devices take any M_Key, as they always do from the probe */
	int32_t arbitration_entries;  /* of each table, kept here; 0 for the simulator's */
	int32_t m_key_clock;          /* seconds by which M_Key leases run ahead */
	uint64_t other_card_guids[4]; /* of their ports; 0 for the simulator's own */
	char disk_folder[1024];
	struct shim_rule rules[SHIM_RULES];
};

/* Where a packet ends up. */
struct shim_target {
	uint64_t node; /* 0 if no NodeInfo has come from there yet */
	uint8_t port;  /* the card's port, or the switch port that the modifier names */
	bool is_switch;
};

/* A block of an arbitration table that is longer than the simulator's. */
struct shim_arbitration {
	uint64_t key;
	bool written;
	uint8_t data[UMAD_LEN_SMP_DATA];
};

struct shim_control {
	struct shim_settings settings;
	struct shim_arbitration arbitration[SHIM_ARBITRATION_BLOCKS];
};

/* NULL where there is no lab. */
extern struct shim_control *shim;
extern bool shim_in_manager;

/* For a request that will reach its device, and for a good reply. */
void shim_odd_request(struct umad_smp *request, const struct shim_target *target);
void shim_odd_reply(const struct umad_smp *request, struct umad_smp *reply,
		    const struct shim_target *target);

#endif

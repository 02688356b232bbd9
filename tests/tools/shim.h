/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The shim: a library that tests preload between a program and the simulator, to watch its packets,
 * make them fail, and stand in for what real switches do and ibsim does not.
 *
 * Every process of a lab maps the file $IBTENANT_SHIM/control. So does the test, which changes the
 * settings while they run: tests/harness/shim.py mirrors struct shim_settings.
 */
#ifndef IBTENANT_TESTS_TOOLS_SHIM_H
#define IBTENANT_TESTS_TOOLS_SHIM_H

#include <dlfcn.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>
#include <stdbool.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))
#define NEXT(function)                                                        \
	({                                                                    \
		static __typeof__(&(function)) next;                          \
		if (!next)                                                    \
			next = (__typeof__(next))dlsym(RTLD_NEXT, #function); \
		next;                                                         \
	})

#define SHIM_RULES 32
#define SHIM_SLOTS (1U << 17)
#define SHIM_MEMORIES 1024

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

enum shim_m_keys {
	SHIM_M_KEYS_FORGOTTEN,
	SHIM_M_KEYS_REMEMBERED, /* by cards and switches */
	SHIM_M_KEYS_CHECKED,    /* too, for every program but the probe */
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
	int32_t log;              /* append each SMP to $IBTENANT_SHIM/packets.jsonl */
	int32_t enforcement;      /* switches advertise it, and remember the bits */
	int32_t switch_port_keys; /* table sizes to advertise; 0 for the simulator's */
	int32_t card_keys;
	int32_t disk_error;  /* for OpenSM's writes below `disk_folder`; 0 for none */
	int32_t other_cards; /* programs but OpenSM see local cards that lead nowhere, too */
	int32_t m_keys;      /* an enum shim_m_keys */
	int32_t arbitration_entries;  /* of each table, kept here; 0 for the simulator's */
	int32_t m_key_clock;          /* seconds, for M_Key leases; only the test moves it */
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

struct shim_slot {
	uint64_t key;
	uint64_t node;
	uint8_t port;
	bool is_switch;
	uint8_t enforcement;
	bool disabled;
};

/* What a port of a small fabric has been given, and the simulator would not keep. */
struct shim_memory {
	uint8_t m_key[8];
	uint8_t protection;
	uint16_t lease;
	int32_t lease_end; /* by m_key_clock; 0 unless a wrong key has started the lease */
	bool written[4];
	uint8_t arbitration[4][UMAD_LEN_SMP_DATA];
};

struct shim_control {
	struct shim_settings settings;
	struct shim_slot routes[SHIM_SLOTS * 4]; /* by sender and route */
	struct shim_slot switch_ports[SHIM_SLOTS];
	struct shim_slot memory_slots[SHIM_MEMORIES];
	struct shim_memory memories[SHIM_MEMORIES];
};

struct shim_packet {
	ib_user_mad_t header;
	struct umad_smp smp;
};

/* The upper half of a transaction id belongs to the layers below. */
static inline uint32_t shim_transaction(const struct umad_smp *smp)
{
	return (uint32_t)be64toh(smp->tid);
}

/* NULL where there is no lab. */
extern struct shim_control *shim;
extern bool shim_in_manager;

struct shim_target shim_target_of(const struct umad_smp *request, uint16_t lid);
/* Notes, and where needed rewrites, a request that will reach its device. */
void shim_device_request(struct umad_smp *request, const struct shim_target *target);
/* Learns from a good reply, and makes it what a real device would have sent. */
void shim_device_reply(const struct umad_smp *request, uint16_t lid, struct umad_smp *reply,
		       struct shim_target *target);

struct shim_memory *shim_memory_of(const struct shim_target *target);

/* Whether the device acts on the request. A wrong M_Key starts its lease, and the right one ends
 * it. */
bool shim_m_key_admits(const struct umad_smp *request, const struct shim_target *target);
/* For a Set of PortInfo, and for the reply to any PortInfo request. */
void shim_m_key_store(const uint8_t *info, const struct shim_target *target);
void shim_m_key_show(const struct umad_smp *request, uint8_t *info,
		     const struct shim_target *target);

/* Starts the clock on a request that another subnet manager must answer; ignores the rest. */
void shim_watch(int port, int agent, const struct shim_packet *packet, int timeout, int retries);
void shim_unwatch(const struct umad_smp *reply);
/* Sends overdue requests again. For one that is out of tries, fills `umad` and returns its agent.
 */
int shim_expire(void *umad);

#endif

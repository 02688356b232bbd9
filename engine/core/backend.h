/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the engine asks of the subnet manager that it works with. engine/engine.h has the other
 * direction: what a back end tells the engine. Everything is in host byte order.
 *
 * A back end embeds `struct engine` in its own state, and finds that again from the pointer. Every
 * operation is required unless it says otherwise. None calls back into engine/engine.h.
 */
#ifndef IBTENANT_ENGINE_CORE_BACKEND_H
#define IBTENANT_ENGINE_CORE_BACKEND_H

#include <jansson.h>

#include "engine/core/job.h"
#include "engine/core/link_health.h"
#include "lib/control/control.h"
#include "mad/link.h"
#include "mad/walk.h"

struct engine;

struct backend_settings {
	const char *version;         /* of the subnet manager */
	uint64_t sm_guid;            /* its port */
	uint64_t former_master_guid; /* the master that it last stood by for, or 0 */
	bool allow_both_pkeys;
	const char *routing_engines; /* as its configuration lists them; may be NULL */
};

/* The subnet manager's state, as in SMInfo. One that is not active counts as a standby. */
enum sm_state {
	SM_DISCOVERING,
	SM_STANDBY,
	SM_MASTER,
};

/* Its place in the election. */
enum rank {
	RANK_AS_CONFIGURED,
	RANK_FIRST,
	RANK_BELOW_FIRST, /* as configured, unless that could beat RANK_FIRST */
};

/* The LIDs of the subnet manager's own port. Each is 0 if there is none. */
struct own_lids {
	uint16_t lid;
	uint16_t former_lid; /* the one that it had before a reboot */
	uint16_t master_lid; /* MasterSMLID */
};

enum link_state {
	LINK_GONE, /* the last discovery did not find the port, or it was withheld */
	LINK_NOT_ACTIVE,
	LINK_ACTIVE, /* it may be carrying traffic */
};

enum program_step {
	PROGRAM_REVOKE,
	PROGRAM_GRANT, /* also turns on the enforcement that each switch advertises */
};

enum program_result {
	PROGRAM_DONE,    /* each table's `actual`, `fresh` and `silent` say how it went */
	PROGRAM_PENDING, /* engine_programmed() will follow */
	PROGRAM_FAILED,  /* nothing is known of any of the tables */
};

typedef void links_fn(struct engine *engine, struct link_tables *const *links, size_t count);

struct backend {
	/*
	 * Set if the subnet manager goes on as soon as engine_fabric_found() returns. program()
	 * then is never pending, and the engine waits for its store instead of leaving a round
	 * open.
	 */
	bool synchronous;

	/* The subnet manager. */

	/* Once the log is open and the stored policy is in force. May add features. 0 or -errno. */
	int (*start)(struct engine *engine);
	struct backend_settings (*settings)(const struct engine *engine);
	/* One line of escaped text, for its log and syslog. Called on any thread. */
	void (*log)(struct engine *engine, const char *line);
	/* Once this is true, the engine begins nothing new. */
	bool (*is_stopping)(const struct engine *engine);
	/* Whether a process has sent SIGHUP since the last call, and if so which. */
	bool (*take_hangup)(struct engine *engine, struct control_peer *sender);
	/* For `posture`: [{"id", "title", "result", "detail", "fix"}]. NULL when out of memory. */
	json_t *(*posture)(struct engine *engine);

	/* Sweeps and mastership. */

	/* Asks for a heavy sweep, and returns at once. */
	void (*request_sweep)(struct engine *engine);
	/* Asked at each tick of a sweep: whether it has ended, although no event said so. */
	bool (*sweep_has_ended)(struct engine *engine);
	enum sm_state (*sm_state)(struct engine *engine);
	/* After discovery: whether it is about to leave the subnet to another manager. */
	bool (*is_yielding)(struct engine *engine);
	/* Asks the device. If that is silent, returns false and gives all but `master_lid`. */
	bool (*read_own_lids)(struct engine *engine, struct own_lids *lids);
	/* Whether the manager on this port answers SMInfo as master. */
	bool (*claims_mastership)(struct engine *engine, uint64_t guid);
	/* Optional, for `handover`. Called often, as the configuration may have been read again. */
	void (*set_rank)(struct engine *engine, enum rank rank);

	/* What the last discovery found. None of these sends a packet. */

	/* Without what has left or was withheld. The caller owns it. NULL when out of memory. */
	struct fabric *(*fabric)(struct engine *engine);
	enum link_state (*link_state)(struct engine *engine, uint64_t guid);
	/* Whether an edge port may be Active with no known HCA, as on a switch that is lost. */
	bool (*edge_is_orphaned)(struct engine *engine, uint64_t switch_guid, uint8_t number);
	/* The GUID of the port with this LID, or 0. */
	uint64_t (*port_with_lid)(struct engine *engine, uint16_t lid);
	/*
	 * Fills `link` with the tables as last read, and `wanted` equal to `actual`. It starts
	 * zeroed, or was loaded before and has memory to use again. 0, -ENOENT or -ENOMEM.
	 */
	int (*load_link)(struct engine *engine, struct arena *arena, uint64_t guid,
			 struct link_tables *link);
	/* Optional. The cable on a switch port: that end, then the other. False if not known. */
	bool (*describe_cable)(struct engine *engine, uint64_t switch_guid, uint8_t number,
			       struct link_end ends[2]);

	/*
	 * The devices. Only program() may be pending. Nothing is sent to a link that is `cut_off`,
	 * or for a table that is `left_alone`.
	 */

	/* Sets `cut_off` where a link's route no longer leads to its switch. */
	links_fn *check_routes;
	/* Reads both tables whole. */
	links_fn *read_links;
	/* Refreshes `enforced` where the switch advertises enforcement. */
	links_fn *read_enforcement;
	/* Turns on the enforcement that is advertised and off, and reads it back. */
	links_fn *enforce;
	/*
	 * Makes each table `wanted` and reads it back, and reads those that are not `fresh`. The
	 * engine compares slot by slot. It calls this twice in each round, perhaps with no link.
	 * Every port that is not among the links is to keep what it has.
	 *
	 * While the call is pending, the links stay valid until the engine is closed, and may be
	 * filled in only when a call into the engine could be made. The engine sets no deadline and
	 * starts no other round, so the back end must give up by itself, with PROGRAM_FAILED. It
	 * reports a sweep that its own writing has caused only after that round has ended.
	 */
	enum program_result (*program)(struct engine *engine, enum program_step step,
				       struct link_tables *const *links, size_t count);
	/* Optional. Between the gate and the grant: these ports have their `authorised` keys. */
	void (*authorised)(struct engine *engine, struct job *const *jobs, size_t count);
	/* Optional, in PHASE_CONFIGURING: keeps a link down until the next sweep, and says so. */
	bool (*withhold)(struct engine *engine, uint64_t guid);
	/* The same for every link that is not Active yet, with no use of memory. Optional too. */
	void (*withhold_new_links)(struct engine *engine);
	/* For a standby: one step. 1 while there is more to do, 0 at the end, or -ENOMEM. */
	int (*walk)(struct engine *engine, struct walk *walk);
	uint64_t (*packets_sent)(const struct engine *engine);

	/* Error counters. The two are optional together, and neither waits for a device. */

	/* Takes the queries, and sets about answering them. False if it could not begin. */
	bool (*ask_counters)(struct engine *engine, struct counter_queries *queries);
	/* Gives them back once each is answered or has failed, and says whether it did. */
	bool (*take_counters)(struct engine *engine, struct counter_queries *queries);
};

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A manager's server: the real engine, and the state of the fakes round it. disk.c, backend.c and
 * manager.c each work on their part of it.
 */
#ifndef IBTENANT_TESTS_SIM_SERVER_H
#define IBTENANT_TESTS_SIM_SERVER_H

#include "engine/engine.h"
#include "engine/request/inbox.h"
#include "engine/shared/store.h"
#include "engine/store/state_folder.h"
#include "engine/store/store.h"
#include "tests/sim/devices.h"

/* The PKey tables of one link, as a subnet manager last read them. */
struct sighting {
	uint64_t guid;
	bool present; /* discovery found it, and it was not withheld */
	bool arrived; /* the discovery before did not */
	bool active;
	bool enforcing;
	bool is_sm;
	int edge;
	unsigned int flaps;
	uint16_t master_lid;
	struct cached_table {
		uint16_t entries[HCA_PKEYS];
		bool fresh; /* read by this sweep's discovery */
	} own, at_edge;
};

/* What a subnet manager's last discovery found. */
struct subnet {
	struct sighting ports[ENDPORTS];
	bool edge_active[EDGES];
	unsigned int routes;
	unsigned int changes;
};

enum sweep_stage {
	BETWEEN_SWEEPS,
	DISCOVERING,
	CONFIGURING,
};

/* A program() that is pending. */
struct programming {
	bool pending;
	enum program_step step;
	struct link_tables *const *links;
	size_t count;
	size_t done;
};

/* All that is lost with the process. */
struct process {
	struct engine engine;
	struct store store;
	struct state_folder folder;
	bool running;
	bool stopping;
	bool crashed; /* nothing that it does has any effect, and it ends when the engine returns */
	bool paused;
	bool no_memory_for_fabric;

	/* It crashes at the write to a device, or the sync, that takes one of these to zero. */
	int writes_left;
	int syncs_left;

	bool saving;
	int64_t save_began;
	struct programming programming;
	uint64_t packets;

	enum sm_state state;
	enum sweep_stage stage;
	struct subnet subnet;
	bool sweep_wanted;
	bool sweep_requested; /* by the engine, since the last one began */
	bool reads_all;       /* its next discovery reads every table */
	bool yielding;
	bool hangup;
	int64_t swept_at;
	int64_t master_heard_at;
	uint64_t former_master;
};

struct server {
	struct process process; /* first, so that the engine leads to the server */
	int index;
	int leaf;
	struct clock clock;
	int64_t wall_offset;

	/* The disk. */
	struct bundle *files; /* the policy folder; NULL if it cannot be read */
	bool files_hang;
	int disk_error; /* an errno that every sync fails with */
	bool disk_hangs;
	int64_t disk_delay;

	/* The subnet manager's configuration. */
	const char *options;
	int sm_key;
	bool resumable;
	int program_failures; /* in percent, if it is resumable */
	bool program_hangs;
	bool discovery_hangs;

	bool shares; /* it has osmtenant.store */
	bool cut_from_store;
};

struct call;

/* Whoever judges is told of these. Each may be NULL. */
struct watcher {
	/* After each call into the engine, and before anything of its doing reaches a device. */
	void (*look)(struct server *server);
	void (*discovered)(struct server *server);
	void (*walked)(struct server *server);
	void (*hangup_taken)(struct server *server);
	/* A write that was meant for the port with this GUID has added keys to a table. */
	void (*written)(struct server *server, uint64_t guid, keys_t added);
	/* An Active link has new keys in a table, or has just gone Active with them. */
	void (*gained)(struct server *server, int hca, keys_t gained);
	void (*save_began)(struct server *server);
	void (*state_saved)(struct server *server);
	void (*log_synced)(struct server *server, int fd);
	/* A round begins. `actor` may be NULL. */
	void (*round_began)(struct server *server, const struct control_peer *actor);
	/* Another master has written its LID into this manager's port. */
	void (*usurped)(struct server *server);

	/* The shared store. A manager has sent a write, or is about to be given an event. */
	void (*offered)(struct server *server, const struct head_mark *expected,
			const struct head *head);
	void (*heard)(struct server *server, const struct shared_event *event);
	void (*landed)(struct server *server, const struct head *head);
	/* It has ended a request that was passed on to it. */
	void (*served)(struct server *server, const struct control_peer *principal,
		       const struct call *call);
};

#define TELL(event, ...) (watcher.event ? watcher.event(__VA_ARGS__) : (void)0)

extern struct server servers[MANAGERS];
extern struct watcher watcher;

static inline struct server *server_with(const struct engine *engine)
{
	return &servers[(const struct server *)engine - servers];
}

static inline bool exists(const struct server *server)
{
	return devices.ports[MANAGER_HCA + server->index].edge != NONE;
}

static inline bool can_meet(const struct server *one, const struct server *other)
{
	return !devices.cut || one->leaf == other->leaf;
}

static inline int64_t wall_time_of(const struct server *server)
{
	return server->clock.wall(&server->clock);
}

static inline bool is_awake(const struct server *server)
{
	return server->process.running && !server->process.paused && !server->process.crashed;
}

static inline bool acts_as_master(const struct server *server)
{
	return is_awake(server) && server->process.state == SM_MASTER;
}

/* Whether the routes of its last discovery still lead to that side of the fabric. */
static inline bool has_route(const struct server *server, int side)
{
	return side == server->leaf ||
	       (!devices.cut && server->process.subnet.routes == devices.routes);
}

/* Of the others that pass `test`, the one that is nearest to being master. NULL if none does. */
struct server *foremost_other(const struct server *server,
			      bool (*test)(const struct server *, const struct server *));
/* The same among all others, so there is one. */
struct server *other_server(const struct server *server);

/* Counts a fuse down. Returns whether the process is still alive. */
bool survives(struct server *server, int *fuse);
/* Gives the servers a clock, and nothing else. */
void servers_reset(void);

#endif

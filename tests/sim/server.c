/* SPDX-License-Identifier: BSD-2-Clause */
/* The servers, and their clocks. */
#include "tests/sim/server.h"

#include "tests/sim/run.h"

#define BOOTED_AT (20000 * DAY)

struct server servers[MANAGERS];
struct watcher watcher;

static int64_t wall(const struct clock *clock)
{
	const struct server *server = servers;

	while (&server->clock != clock)
		server++;
	return BOOTED_AT + run.now + server->wall_offset;
}

static int64_t monotonic(const struct clock *clock)
{
	(void)clock;
	return run.now;
}

void servers_reset(void)
{
	for (int i = 0; i < MANAGERS; i++)
		servers[i] = (struct server){
			.index = i, .leaf = i % LEAVES, .clock = { wall, monotonic }, .options = ""
		};
}

static int rank_of(const struct server *server)
{
	if (!is_awake(server))
		return server->process.paused && server->process.running ? 3 : 0;
	return acts_as_master(server) ? 4 : server->process.state == SM_DISCOVERING ? 2 : 1;
}

struct server *foremost_other(const struct server *server,
			      bool (*test)(const struct server *, const struct server *))
{
	struct server *best = NULL;

	/* Of equals, one on the other leaf comes first. */
	for (struct server *other = servers; other < servers + MANAGERS; other++)
		if (other != server && exists(other) && test(server, other) &&
		    (!best || rank_of(other) + (best->leaf == server->leaf) > rank_of(best)))
			best = other;
	return best;
}

static bool is_any(const struct server *server, const struct server *other)
{
	(void)server;
	(void)other;
	return true;
}

struct server *other_server(const struct server *server)
{
	return foremost_other(server, is_any);
}

bool survives(struct server *server, int *fuse)
{
	if (!server->process.crashed && *fuse && !--*fuse) {
		trace("  m%d crashes", server->index);
		tally("crash",
		      fuse == &server->process.syncs_left ? "in a save" : "between writes");
		server->process.crashed = true;
	}
	return !server->process.crashed;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* The servers, and their clocks. */
#include "tests/sim/server.h"

#include "tests/sim/run.h"

#define BOOTED_AT (20000 * DAY)

struct server servers[LEAVES];
struct watcher watcher;

static int64_t wall(const struct clock *clock)
{
	return BOOTED_AT + run.now + servers[clock != &servers[0].clock].wall_offset;
}

static int64_t monotonic(const struct clock *clock)
{
	(void)clock;
	return run.now;
}

void servers_reset(void)
{
	for (int i = 0; i < LEAVES; i++)
		servers[i] =
			(struct server){ .index = i, .clock = { wall, monotonic }, .options = "" };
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

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The back end's operations on devices. As in the plugin, a packet goes by the route of the last
 * discovery, so it reaches whatever is cabled there now.
 */
#ifndef IBTENANT_TESTS_SIM_LINKS_H
#define IBTENANT_TESTS_SIM_LINKS_H

#include "tests/sim/server.h"

int links_load(struct engine *engine, struct arena *arena, uint64_t guid, struct link_tables *link);
links_fn links_check_routes;
links_fn links_read_tables;
links_fn links_read_enforcement;
links_fn links_enforce;
enum program_result links_program(struct engine *engine, enum program_step step,
				  struct link_tables *const *links, size_t count);
/* Does some of a pending program(), and returns how it stands. */
enum program_result links_go_on(struct server *server);

#endif

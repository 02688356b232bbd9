/* SPDX-License-Identifier: BSD-2-Clause */
/* The parts of `ibtenant routes`. Results are as doc/routing.md describes; NULL is out of memory.
 */
#ifndef IBTENANT_CLI_ROUTES_ROUTES_H
#define IBTENANT_CLI_ROUTES_ROUTES_H

#include "cli/live/live.h"
#include "policy/routing/analysis.h"

struct route_ends ARRAY_OF(struct fabric_port *);

struct routes {
	struct decisions *decisions;
	struct view *view; /* of the decisions */
	bool every_path;
	struct forwarding forwarding; /* its arrays are in the graph's arena */
};

/*
 * Reads each switch's LFT and each link's SL2VL table. With `only`, just what leads to
 * those ports. False with an error if any of it cannot be read.
 */
bool read_forwarding(struct cli *cli, struct live *live, const struct route_ends *only,
		     struct forwarding *forwarding);

/* `limit` bounds the lists of links. */
json_t *summarise_routes(const struct routes *routes, const struct route_analysis *survey,
			 size_t limit);
json_t *describe_path(const struct routes *routes, const struct fabric_port *from,
		      const struct fabric_port *to);

void format_summary(struct buf *out, const json_t *result);
/* The verdict, and then the few paths that matter most; or all of them. */
void format_paths(struct buf *out, const json_t *result);
void format_every_path(struct buf *out, const json_t *result);

#endif

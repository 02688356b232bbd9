/* SPDX-License-Identifier: BSD-2-Clause */
/* How to reach a device by directed route. Everything is in host byte order. */
#ifndef IBTENANT_MAD_TARGET_H
#define IBTENANT_MAD_TARGET_H

#include <stdint.h>

#define DR_MAX_HOPS 63

struct dr_path {
	uint8_t path[DR_MAX_HOPS + 1]; /* the exit port of each hop, from index 1 */
	uint8_t hop_count;
};

/* Adds a hop. Returns 0, or -1 if the path is full. */
static inline int dr_path_extend(struct dr_path *path, uint8_t port)
{
	if (path->hop_count == DR_MAX_HOPS)
		return -1;
	path->path[++path->hop_count] = port;
	return 0;
}

struct smp_target {
	struct dr_path path;
	uint64_t m_key;
};

#endif

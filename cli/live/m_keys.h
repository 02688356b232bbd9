/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The M_Key to send to each device: the one that this host's OpenSM would send. A wrong key raises
 * a trap and starts the device's lease, so there is one answer for each route and no second try.
 */
#ifndef IBTENANT_CLI_LIVE_M_KEYS_H
#define IBTENANT_CLI_LIVE_M_KEYS_H

#include "cli/common/opensm_unit.h"
#include "lib/base/array.h"
#include "lib/base/diag.h"
#include "mad/target.h"

#define GUID2MKEY_FILE "guid2mkey"

/* A line of OpenSM's cache: "0xGUID 0xKEY", or "0xGUID:PORT 0xGUID:PORT". */
struct cache_line {
	uint64_t guid;
	uint64_t port;
	uint64_t value;
};

struct cache_lines ARRAY_OF(struct cache_line);

/* Start from { 0 }. The loaders are false with an error in `diags`. */
struct m_keys {
	uint64_t configured;
	struct cache_lines by_guid;   /* OpenSM's guid2mkey */
	struct cache_lines neighbors; /* OpenSM's list of cables, which says where a route leads */
};

/* One key for every device, from a file that holds the number alone or is an opensm.conf. */
bool m_keys_from_file(struct m_keys *keys, const char *path, struct diags *diags);
/* The keys of opensm.conf and guid2mkey. Either may be absent, and the cache may be "". */
bool m_keys_from_opensm(struct m_keys *keys, const struct opensm_files *files, struct diags *diags);
void m_keys_free(struct m_keys *keys);

/* For the device at the end of `route`, which starts at the port `local_guid`. */
uint64_t m_keys_for_route(const struct m_keys *keys, uint64_t local_guid,
			  const struct dr_path *route);
/* Whether guid2mkey lists the port, and with which key. */
bool m_keys_remembered(const struct m_keys *keys, uint64_t guid, uint64_t *key);
/* Whether it lists any port with a key other than this. */
bool m_keys_remember_another(const struct m_keys *keys, uint64_t key);

#endif

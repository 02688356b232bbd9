/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The M_Key to send to each device: the one that this host's OpenSM would send. A wrong key raises
 * a trap and starts the device's lease, so there is one answer for each route and no second try.
 */
#ifndef IBTENANT_CLI_M_KEYS_H
#define IBTENANT_CLI_M_KEYS_H

#include <infiniband/mad.h>

#include "cli/common/opensm_unit.h"
#include "lib/base/diag.h"

#define GUID2MKEY_FILE "guid2mkey"

/* Start from { 0 }. The loaders are false with an error in `diags`. */
struct m_keys {
	uint64_t configured;
	struct buf by_guid;   /* OpenSM's guid2mkey */
	struct buf neighbors; /* OpenSM's list of cables, which says where a route leads */
};

/* One key for every device, from a file that holds the number alone or is an opensm.conf. */
bool m_keys_from_file(struct m_keys *keys, const char *path, struct diags *diags);
/* The keys of opensm.conf and guid2mkey. Either may be absent, and the cache may be "". */
bool m_keys_from_opensm(struct m_keys *keys, const struct opensm_files *files, struct diags *diags);
void m_keys_free(struct m_keys *keys);

/* For the device at the end of `route`, which starts at the port `local_guid`. */
uint64_t m_keys_for_route(const struct m_keys *keys, uint64_t local_guid,
			  const ib_dr_path_t *route);
/* Whether guid2mkey lists the port, and with which key. */
bool m_keys_remembered(const struct m_keys *keys, uint64_t guid, uint64_t *key);
/* Whether it lists any port with a key other than this. */
bool m_keys_remember_another(const struct m_keys *keys, uint64_t key);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The live fabric: one discovery, then any number of directed-route Gets, several at a time.
 * Nothing here can change a device, and only counters need a subnet manager's LIDs and routes.
 */
#ifndef IBTENANT_CLI_LIVE_LIVE_H
#define IBTENANT_CLI_LIVE_LIVE_H

#include "cli/cli.h"
#include "cli/live/counters.h"
#include "mad/discovery.h"

/* For the option table of each command that reads the live fabric. */
#define LIVE_M_KEY_OPTION                                                                  \
	{                                                                                  \
		"m-key-file", "FILE",                                                      \
			"take the M_Key from FILE, which holds the number alone or is an " \
			"opensm.conf (default: the keys that this host's OpenSM uses)"     \
	}
#define LIVE_DEVICE_OPTION                                                                    \
	{                                                                                     \
		"device", "CA[:PORT]",                                                        \
			"the local port to send from (default: the subnet manager's, or the " \
			"first active one)"                                                   \
	}

struct live_options {
	const char *m_key_file; /* NULL for the keys of this host's OpenSM */
	const char *device;     /* "mlx5_0" or "mlx5_0:1"; NULL to have one chosen */
};

struct live;
struct opensm_files;

/* Discovers the fabric. `options` may be NULL. NULL with errors in cli->diags. */
struct live *live_open(struct cli *cli, const struct live_options *options);
/* The same for a caller that knows OpenSM's files. */
struct live *live_open_for(struct cli *cli, const struct live_options *options,
			   const struct opensm_files *files);
/* Accepts NULL. */
void live_close(struct live *live);
/* Gives the fabric's ports the lanes that they will have under an OpenSM with this option. */
void live_assume_lanes(struct live *live, uint64_t max_op_vls);

/* Valid until live_close(), unless the caller takes a reference. */
struct fabric *live_fabric(const struct live *live);
/* What was read of each device, and the source of further Gets. Valid until live_close(). */
const struct discovery *live_discovery(const struct live *live);

/* Sends every Get and fills in its result. `what` labels the progress line; NULL shows none. */
void live_get_all(struct live *live, struct smp *gets, size_t count, const char *what);

/* Reads counters by LID, sending with the key at this index of the local port's table. */
void live_read_counters(struct live *live, int pkey_index, struct port_counters *ports,
			size_t count);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* Opens the local port, finds the M_Keys, and keeps what discovery found for further Gets. */
#include "cli/live/live.h"

#include "cli/live/local_port.h"
#include "cli/live/m_keys.h"
#include "cli/live/umad.h"
#include "lib/ib/topology.h"
#include "mad/describe.h"

struct live {
	struct local_port port;
	struct m_keys m_keys;
	struct smp_channel *channel;
	struct discovery discovery;
};

struct fabric *live_fabric(const struct live *live)
{
	return live->discovery.fabric;
}

const struct discovery *live_discovery(const struct live *live)
{
	return &live->discovery;
}

void live_assume_lanes(struct live *live, uint64_t max_op_vls)
{
	discovery_assume_lanes(&live->discovery, max_op_vls);
}

static bool open_port(struct cli *cli, struct live *live)
{
	live->channel = umad_channel_open(live->port.ca_name, live->port.number);
	if (!live->channel)
		cli_fail(cli,
			 "cannot send management packets from %s:%d; run as root, load the ib_umad "
			 "module, and use a port that is not a virtual function",
			 live->port.ca_name, live->port.number);
	return live->channel;
}

static uint64_t m_key_for(const void *context, const struct dr_path *route)
{
	const struct live *live = context;

	return m_keys_for_route(&live->m_keys, live->port.guid, route);
}

static bool discover(struct cli *cli, struct live *live)
{
	const struct local_port *port = &live->port;
	const struct fabric_port *local;
	int error;

	cli_progress("discovering the fabric", 0, 1);
	error = discovery_run(&live->discovery, live->channel, m_key_for, live);
	cli_progress("discovering the fabric", 1, 1);
	local = live->discovery.local;
	if (error == -E2BIG) {
		cli_fail(cli,
			 "the fabric seems to have over %d nodes or %d ports, which is past the "
			 "limit; look with ibnetdiscover for a device that invents them",
			 TOPOLOGY_MAX_NODES, TOPOLOGY_MAX_PORTS);
		return false;
	}
	if (error)
		return !diag_no_memory(&cli->diags);
	/* The local HCA alone would pass for a whole fabric on which nothing is wrong. */
	if (!local || (local->node->type != NODE_SWITCH && !local->peer)) {
		cli_fail(cli,
			 "the fabric does not answer on %s:%d; if it is protected by an M_Key, "
			 "give the master's opensm.conf with --m-key-file, or to `activate` with "
			 "--keys-from",
			 port->ca_name, port->number);
		return false;
	}
	discovery_describe(&live->discovery);
	return true;
}

static bool find_m_keys(struct cli *cli, const char *key_file, const struct opensm_files *files,
			struct live *live)
{
	struct opensm_program program;
	struct opensm_files found;

	if (key_file)
		return m_keys_from_file(&live->m_keys, key_file, &cli->diags);
	if (!files) {
		/* With no OpenSM here, a copy of the master's file may be in the usual place. */
		opensm_program_find(NULL, &program);
		opensm_unit_files("", &program, live->port.guid, &found);
		opensm_files_from_environment(&found);
	}
	return m_keys_from_opensm(&live->m_keys, files ? files : &found, &cli->diags);
}

struct live *live_open(struct cli *cli, const struct live_options *options)
{
	static const struct live_options defaults;

	return live_open_for(cli, options ? options : &defaults, NULL);
}

struct live *live_open_for(struct cli *cli, const struct live_options *options,
			   const struct opensm_files *files)
{
	struct live *live = calloc(1, sizeof(*live));

	if (!live) {
		diag_no_memory(&cli->diags);
		return NULL;
	}
	if (local_port_choose(cli, options->device, &live->port) &&
	    find_m_keys(cli, options->m_key_file, files, live) && open_port(cli, live) &&
	    discover(cli, live))
		return live;
	live_close(live);
	return NULL;
}

void live_close(struct live *live)
{
	if (!live)
		return;
	umad_channel_close(live->channel);
	m_keys_free(&live->m_keys);
	discovery_free(&live->discovery);
	free(live);
}

void live_get_all(struct live *live, struct smp *gets, size_t count, const char *what)
{
	smp_run_with_progress(live->channel, gets, count, what ? cli_progress : NULL, what);
}

void live_read_counters(struct live *live, int pkey_index, struct port_counters *ports,
			size_t count)
{
	counters_read(umad_channel_fd(live->channel), pkey_index, ports, count);
}

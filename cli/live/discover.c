/* SPDX-License-Identifier: BSD-2-Clause */
/* Gives a command its fabric, from a file or live, and the policy to judge a live one by. */
#include "cli/live/discover.h"

#include <inttypes.h>
#include <unistd.h>

#include "cli/common/opensm_program.h"
#include "lib/ib/link_speed.h"
#include "lib/ib/topology.h"

void cli_warn_of_blind_ports(struct cli *cli, const struct live *live)
{
	const struct fabric *fabric = live_fabric(live);
	const struct fabric_port *first = NULL;
	size_t count = 0;

	for (size_t i = 0; i < fabric->node_count; i++) {
		const struct fabric_node *node = fabric->nodes[i];

		for (unsigned int n = 1; node->type == NODE_SWITCH && n <= node->port_count; n++)
			if (discovered_port_is_blind(live_discovery(live), &node->ports[n]) &&
			    !count++)
				first = &node->ports[n];
	}
	if (first)
		diag_warning(&cli->diags, NOWHERE,
			     "the fabric is incomplete: nothing answered on %zu switch ports, the "
			     "first being port %u of 0x%016" PRIx64
			     " (\"%s\"); check the M_Key, and "
			     "look for two cards with one GUID",
			     count, first->number, first->node->guid, first->node->description);
}

bool cli_check_link_speeds(struct cli *cli, const struct fabric *fabric, const char *version,
			   enum severity severity)
{
	struct buf problem = { 0 }, fix = { 0 };
	struct opensm_program program;
	enum speed_support support;

	if (fabric_fastest_lane_mbps(fabric) < LANE_MBPS_NDR)
		return true;
	if (!version && opensm_program_find(NULL, &program)) {
		diag_note(&cli->diags, NOWHERE,
			  "the fabric has NDR or faster links, which OpenSM before 3.3.24 does not "
			  "know; run this on the subnet manager's host to check its version");
		return true;
	}
	support = link_speed_support(fabric, version ? version : program.version, &problem, &fix);
	if (support != SPEED_SUPPORTED)
		diag_add(&cli->diags, support == SPEED_UNSUPPORTED ? severity : SEVERITY_NOTE,
			 NOWHERE, "%s; %s", buf_text(&problem), buf_text(&fix));
	buf_free(&problem);
	buf_free(&fix);
	return support != SPEED_UNSUPPORTED;
}

struct fabric *cli_load_fabric_with(struct cli *cli, const char *topology,
				    const struct live_options *options)
{
	struct fabric *fabric;
	struct live *live;

	if (topology)
		return topology_read(topology, &cli->diags);
	live = live_open(cli, options);
	if (!live)
		return NULL;
	cli_warn_of_blind_ports(cli, live);
	fabric = fabric_ref(live_fabric(live));
	live_close(live);
	return fabric;
}

struct fabric *cli_load_fabric(struct cli *cli, const char *topology)
{
	return cli_load_fabric_with(cli, topology, NULL);
}

struct policy *cli_load_running_policy(struct cli *cli, bool from_files)
{
	uint64_t generation = 0;
	struct policy *policy;

	if (from_files)
		return cli_load_policy(cli);
	policy = access(cli->state_dir, R_OK | X_OK) == 0 ?
			 cli_load_stored_policy(cli, &generation) :
			 policy_closed();
	if (!policy || generation || (!cli->policy_given && access(cli->policy_dir, F_OK) != 0))
		return policy;
	policy_unref(policy);
	return cli_load_policy(cli);
}

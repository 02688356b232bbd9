/* SPDX-License-Identifier: BSD-2-Clause */
/* `lab up`. */
#include <unistd.h>

#include "cli/lab/commands/options.h"
#include "cli/lab/lab.h"
#include "cli/lab/shape.h"
#include "lib/base/text.h"
#include "lib/ib/topology.h"

#define MAX_LIDS 49151
#define MAX_PKEYS 1024

enum {
	OPTION_TOPOLOGY = SHAPE_OPTION_COUNT,
	OPTION_HCA_PKEYS,
	OPTION_SWITCH_PKEYS,
	OPTION_SM_PORT,
	OPTION_CONFIG,
	OPTION_NO_SM = OPTION_CONFIG + CONFIG_OPTION_COUNT,
	OPTION_TIMEOUT,
};

static const struct cli_option options[] = {
	SHAPE_OPTIONS,
	[OPTION_TOPOLOGY] = { "topology", "FILE", "simulate this ibnetdiscover output instead" },
	[OPTION_HCA_PKEYS] = { "hca-pkeys", "N", "the size of an HCA's PKey table (default 128)" },
	[OPTION_SWITCH_PKEYS] = { "switch-pkeys", "N", "and of a switch port's (default 32)" },
	[OPTION_SM_PORT] = SM_PORT_OPTION,
	[OPTION_CONFIG] = CONFIG_OPTIONS,
	[OPTION_NO_SM] = { "no-sm", NULL, "leave the subnet manager to `lab sm start`" },
	[OPTION_TIMEOUT] = TIMEOUT_OPTION,
	{ 0 },
};

static int table_size(struct lab *lab, const struct arguments *arguments, size_t option,
		      unsigned int *size)
{
	const char *text = arguments->values[option];
	uint64_t value = *size;

	if (text && (!parse_u64(text, &value) || !value || value > MAX_PKEYS))
		return lab_fail(lab, "--%s \"%s\" is not a table size; write a number from 1 to %d",
				options[option].name, text, MAX_PKEYS);
	*size = (unsigned int)value;
	return 0;
}

static struct fabric *read_fabric(struct lab *lab, const struct arguments *arguments)
{
	const char *path = arguments->values[OPTION_TOPOLOGY];

	if (!path)
		return lab_generate(lab->cli, arguments);
	for (size_t i = 0; i < SHAPE_OPTION_COUNT; i++) {
		if (arguments->values[i]) {
			lab_fail(lab,
				 "--%s shapes a generated tree; give it or --topology, not both",
				 options[i].name);
			return NULL;
		}
	}
	return topology_read(path, &lab->cli->diags);
}

static int place(struct lab *lab, struct fabric *fabric, struct manager *manager,
		 const char *sm_port)
{
	const struct endport *endport;
	size_t index;

	if (fabric->endport_count > MAX_LIDS)
		return lab_fail(lab,
				"the fabric needs %zu addresses, and a subnet has %d; simulate a "
				"part of it",
				fabric->endport_count, MAX_LIDS);
	if (endports_from_fabric(lab, fabric))
		return -1;
	endport = sm_port ? endport_find(lab, manager->policy_dir, sm_port) :
			    endport_for_manager(lab, manager->policy_dir, fabric->sm_guid);
	if (!endport)
		return -1;
	/* A manager on an HCA's second port splits that HCA into two nodes, with new names. */
	index = endport - lab->endports;
	fabric->sm_guid = endport->guid;
	if (endports_from_fabric(lab, fabric))
		return -1;
	manager->node = lab->endports[index].node;
	manager->port = endport_name(lab, &lab->endports[index]);
	return 0;
}

/* Checks all that can be checked before anything is created. */
static struct fabric *prepare(struct lab *lab, const struct arguments *arguments)
{
	const char *const *values = arguments->values;
	struct manager *manager = manager_add(lab, LAB_MAIN_MANAGER);
	struct fabric *fabric;

	manager->state_dir = lab->state_dir;
	manager->policy_dir = lab_absolute(lab, lab->cli->policy_dir);
	if (state_check_free(lab, lab->state_dir) ||
	    config_take(lab, manager, &values[OPTION_CONFIG]))
		return NULL;
	fabric = read_fabric(lab, arguments);
	if (fabric && !place(lab, fabric, manager, values[OPTION_SM_PORT]))
		return fabric;
	fabric_unref(fabric);
	return NULL;
}

static const char *suggestions(struct lab *lab, const struct manager *manager, int exit_code)
{
	const char *prefix = lab_command_prefix(lab), *first = "exec ibtenant status";
	/* The devices would refuse smpquery, which does not find the key by itself. */
	const char *second = json_object_get(manager->opensm_options, "m_key") ?
				     "ibtenant verify" :
				     "smpquery -D pkeys 0";

	if (!process_running(&manager->process))
		first = "sm start";
	else if (!manager->plugin)
		first = "exec sminfo";
	else if (exit_code != EXIT_FINE)
		first = access(manager->policy_dir, F_OK) ? "exec ibtenant enroll" :
							    "exec ibtenant check";
	return lab_text(lab, "\nTry:\n  %s lab %s\n  %s lab exec %s\n  %s lab down\n", prefix,
			first, prefix, second, prefix);
}

static int up(struct lab *lab, const struct arguments *arguments)
{
	struct manager *manager = &lab->managers[0];
	struct table_sizes sizes = { ASSUMED_CA_PKEYS, ASSUMED_SWITCH_PORT_PKEYS };
	bool with_manager = !arguments->values[OPTION_NO_SM];
	struct fabric *fabric;
	int error, exit_code;
	int64_t timeout;

	if (lab->exists && process_running(&lab->simulator))
		return lab_fail(lab,
				"a lab is already running in %s; end it with `%s lab down`, or "
				"give this one its own --state",
				lab->state_dir, lab_command_prefix(lab));
	if (lab_timeout(lab, arguments->values[OPTION_TIMEOUT], &timeout) ||
	    table_size(lab, arguments, OPTION_HCA_PKEYS, &sizes.hca) ||
	    table_size(lab, arguments, OPTION_SWITCH_PKEYS, &sizes.switch_port) ||
	    (lab->exists && lab_remove(lab)))
		return -1;
	fabric = prepare(lab, arguments);
	if (!fabric || lab_create(lab)) {
		fabric_unref(fabric);
		return -1;
	}
	error = simulator_start(lab, fabric, &sizes);
	fabric_unref(fabric);
	if (!error && with_manager)
		error = opensm_start(lab, manager);
	if (error) {
		lab_remove(lab);
		return -1;
	}
	/* A large fabric takes minutes, and `lab down` must be able to cut that short. */
	lab_unlock(lab);
	if (with_manager && manager_wait_until_up(lab, manager, timeout)) {
		if (process_running(&lab->simulator))
			lab_remove(lab);
		return -1;
	}
	exit_code = with_manager ? lab_report_alarms(lab, manager) : EXIT_FINE;
	return lab_print_status(lab, suggestions(lab, manager, exit_code), exit_code);
}

const struct command lab_up_command = {
	.name = "up",
	.summary = "start a simulated fabric, and OpenSM with the plugin on it",
	.description =
		"Simulates the fabric in a topology file, or a generated rail-optimized fat tree, "
		"and returns when the subnet is up. The plugin reads the --policy folder. Its "
		"state "
		"goes to the --state folder, or to a private one; a real subnet manager's is "
		"refused.\n"
		"\n"
		"Exits 0 when the lab is up, 1 when it is up but the plugin did not accept the "
		"policy "
		"or its options, and 2 when it could not start, which leaves nothing running.\n"
		"\n"
		"Example:\n"
		"  ibtenant --policy ./policy lab up --topology fabric.topo",
	.options = options,
	.run = lab_run,
	.form = &(const struct lab_form){ up },
};

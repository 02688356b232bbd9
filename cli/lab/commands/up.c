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
	OPTION_MANAGERS,
	OPTION_ETCD,
	OPTION_ETCD_MEMBERS,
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
	[OPTION_MANAGERS] = { "managers", "N", "a master and N - 1 standbys (default 1)" },
	[OPTION_ETCD] = { "etcd", NULL, "start an etcd, as the managers' shared store" },
	[OPTION_ETCD_MEMBERS] = { "etcd-members", "N", "the same, with 1 or 3 members" },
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

static int prepare_etcd(struct lab *lab, const char *const *values)
{
	const char *text = values[OPTION_ETCD_MEMBERS];
	uint64_t count = 1;

	if (text && (!parse_u64(text, &count) || (count != 1 && count != LAB_MAX_ETCD_MEMBERS)))
		return lab_fail(lab, "--etcd-members \"%s\" is neither 1 nor %d", text,
				LAB_MAX_ETCD_MEMBERS);
	return text || values[OPTION_ETCD] ? etcd_prepare(lab, count) : 0;
}

/* It has the first manager's policy folder and options, and the lowest priority. */
static int add_standby(struct lab *lab)
{
	const struct manager *first = &lab->managers[0];
	size_t number = lab->manager_count;
	struct manager *standby =
		manager_add(lab, number == 1 ? "standby" : lab_text(lab, "standby%zu", number));
	const struct endport *endport = endport_for_manager(lab, first->policy_dir, 0);

	if (!endport)
		return -1;
	standby->node = endport->node;
	standby->port = endport_name(lab, endport);
	standby->policy_dir = first->policy_dir;
	standby->state_dir = manager_path(lab, standby, "state");
	standby->plugin = first->plugin;
	if (json_object_update(standby->opensm_options, first->opensm_options) ||
	    json_object_update(standby->plugin_options, first->plugin_options))
		return lab_fail(lab, "out of memory");
	json_object_del(standby->opensm_options, "sm_priority");
	return 0;
}

static int add_standbys(struct lab *lab, const char *text)
{
	json_t *first = lab->managers[0].opensm_options;
	uint64_t count = 1;
	size_t seats;

	if (text && (!parse_u64(text, &count) || !count || count > LAB_MAX_MANAGERS))
		return lab_fail(lab, "--managers \"%s\" is not a number from 1 to %d", text,
				LAB_MAX_MANAGERS);
	seats = count > 1 ? endports_of_management(lab, lab->managers[0].policy_dir) : 0;
	if (seats && seats < count)
		return lab_fail(
			lab,
			"--managers %s needs that many management ports, and the policy has "
			"%zu on this fabric; add a host to its management section",
			text, seats);
	while (lab->manager_count < count)
		if (add_standby(lab))
			return -1;
	/* Between equal priorities the lower GUID wins, and that may be a standby's. */
	if (count > 1 && !strcmp(json_member_text(first, "sm_priority", "0"), "0") &&
	    json_object_set_new(first, "sm_priority", json_string("1")))
		return lab_fail(lab, "out of memory");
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
	    config_take(lab, manager, &values[OPTION_CONFIG]) || prepare_etcd(lab, values))
		return NULL;
	fabric = read_fabric(lab, arguments);
	if (fabric && !place(lab, fabric, manager, values[OPTION_SM_PORT]) &&
	    !add_standbys(lab, values[OPTION_MANAGERS]))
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

static int start_etcd(struct lab *lab)
{
	for (size_t i = 0; i < lab->etcd_count; i++)
		if (etcd_start(lab, &lab->etcd[i]))
			return -1;
	return etcd_wait_until_up(lab);
}

/* One after the other, so that the first is master before any other looks for one. */
static int start_managers(struct lab *lab, int64_t timeout)
{
	for (size_t i = 0, count = lab->manager_count; i < count; i++) {
		if ((i && lab_lock_again(lab)) || opensm_start(lab, &lab->managers[i]))
			return -1;
		/* A large fabric takes minutes, and `lab down` must be able to cut that short. */
		lab_unlock(lab);
		if (manager_wait_until_up(lab, &lab->managers[i], timeout))
			return -1;
	}
	return 0;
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
	if (error || start_etcd(lab) || (with_manager && start_managers(lab, timeout))) {
		/* If it was unlocked and its simulator is gone, the folder may be another lab's. */
		if (lab->lock >= 0 || process_running(&lab->simulator))
			lab_remove(lab);
		return -1;
	}
	lab_unlock(lab);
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
		"Examples:\n"
		"  ibtenant --policy ./policy lab up --topology fabric.topo\n"
		"  ibtenant --policy ./policy lab up --topology fabric.topo --managers 2 --etcd",
	.options = options,
	.run = lab_run,
	.form = &(const struct lab_form){ up },
};

/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant show: the table of its commands. */
#include "cli/show/show.h"

extern const struct command show_tenants, show_tenant, show_services, show_partitions;
extern const struct command show_hosts, show_host, show_all_ports, show_port, show_quarantine;
extern const struct command show_partition, show_switches, show_switch;

static const struct command *const subcommands[] = {
	&show_tenants,
	&show_tenant,
	&show_services,
	&show_partitions,
	&show_partition,
	&show_hosts,
	&show_host,
	&show_all_ports,
	&show_port,
	&show_switches,
	&show_switch,
	&show_quarantine,
	NULL,
};

const struct command show_command = {
	.name = "show",
	.summary = "list tenants, services, hosts, ports, switches and the quarantine",
	.description = SHOW_HELP,
	.subcommands = subcommands,
};

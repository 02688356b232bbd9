/* SPDX-License-Identifier: BSD-2-Clause */
/* This host's InfiniBand ports, and the choice of one to send from. */
#ifndef IBTENANT_CLI_LIVE_LOCAL_PORT_H
#define IBTENANT_CLI_LIVE_LOCAL_PORT_H

#include <infiniband/umad.h>

#include "cli/cli.h"
#include "lib/base/array.h"

struct local_port {
	char ca_name[UMAD_CA_NAME_LEN];
	int number;
	uint64_t guid;
	int merit; /* how good a way into a fabric it is; 0 if it has no InfiniBand link */
};

struct local_ports ARRAY_OF(struct local_port);

/* Appends the ports, by name. */
void local_ports_list(struct local_ports *ports);
/* `device` is as in struct live_options. False with an error in cli->diags. */
bool local_port_choose(struct cli *cli, const char *device, struct local_port *port);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* Lists the local ports through libibumad, and picks the best way into the fabric. */
#include "cli/live/local_port.h"

#include <endian.h>
#include <stdio.h>

#include "lib/base/text.h"
#include "mad/attributes.h"

/* Virtual functions count as HCAs. */
#define MAX_HCAS 512

static bool parse_device(struct cli *cli, const char *device, char name[UMAD_CA_NAME_LEN],
			 int *port)
{
	size_t length = strcspn(device, ":");
	uint64_t number = 0;

	if (!length || length >= UMAD_CA_NAME_LEN || strchr(device, '/') ||
	    (device[length] &&
	     (!parse_u64(device + length + 1, &number) || number > MAX_PORT_NUMBER))) {
		cli_fail(cli, "--device takes a name such as mlx5_0 or mlx5_0:1, not \"%s\"",
			 device);
		return false;
	}
	snprintf(name, UMAD_CA_NAME_LEN, "%.*s", (int)length, device);
	*port = (int)number;
	return true;
}

/* How good a way into the fabric a port is; 0 if it is none. */
static int merit_of(const umad_port_t *port)
{
	/* A switch's own port 0 has no link. */
	if (!port || !strcmp(port->link_layer, "Ethernet") ||
	    (port->portnum && port->phys_state != PHYSICAL_LINK_UP))
		return 0;
	if (be32toh(port->capmask) & CAPABILITY_IS_SM)
		return 3;
	return port->state == PORT_STATE_ACTIVE ? 2 : 1;
}

static void list_hca(const char name[UMAD_CA_NAME_LEN], struct local_ports *ports)
{
	umad_ca_t hca;

	if (umad_get_ca(name, &hca) < 0)
		return;
	for (int n = 0; n <= hca.numports; n++) {
		struct local_port port = { .number = n, .merit = merit_of(hca.ports[n]) };

		if (!hca.ports[n])
			continue;
		memcpy(port.ca_name, name, sizeof(port.ca_name));
		port.guid = be64toh(hca.ports[n]->port_guid);
		array_add(ports, port);
	}
	umad_release_ca(&hca);
}

void local_ports_list(struct local_ports *ports)
{
	char names[MAX_HCAS][UMAD_CA_NAME_LEN];
	int count = umad_init() ? 0 : umad_get_cas_names(names, MAX_HCAS);

	for (int i = 0; i < count; i++)
		list_hca(names[i], ports);
}

/*
 * libibumad's own choice follows the order of a directory, and a host may be on several fabrics.
 * Ours is the subnet manager's port, or else the first active one by name.
 */
bool local_port_choose(struct cli *cli, const char *device, struct local_port *port)
{
	char name[UMAD_CA_NAME_LEN];
	struct local_ports ports = { 0 };
	size_t matching = 0, usable = 0;
	int number = 0;

	*port = (struct local_port){ 0 };
	if (device && !parse_device(cli, device, name, &number))
		return false;
	local_ports_list(&ports);
	array_for_each(local, &ports) {
		if (device &&
		    (strcmp(local->ca_name, name) != 0 || (number && local->number != number)))
			continue;
		matching++;
		usable += local->merit > 0;
		if (local->merit > port->merit)
			*port = *local;
	}
	array_free(&ports);
	if (device && !matching)
		cli_fail(cli, "this host has no InfiniBand port %s; `ibstat` lists its ports",
			 device);
	else if (device && !port->merit)
		cli_fail(cli, "%s has no InfiniBand link; `ibstat` shows which ports have one",
			 device);
	else if (!port->merit)
		cli_fail(cli, "this host has no InfiniBand port that is up; run this on a "
			      "management host, or in a lab with `ibtenant lab exec`");
	else if (usable > 1 && !device)
		diag_note(
			&cli->diags, NOWHERE,
			"reading the fabric of %s:%d, one of %zu InfiniBand ports that are up here",
			port->ca_name, port->number, usable);
	return port->merit;
}

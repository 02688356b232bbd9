/* SPDX-License-Identifier: BSD-2-Clause */
/* Opens a local InfiniBand port, and keeps several directed-route Gets on the wire. */
#include "cli/smp_port.h"

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/text.h"

/* The kernel reports each timeout itself; this only bounds the wait if it does not. */
#define SILENCE_MS (SMP_TIMEOUT_MS * (SMP_RETRIES + 1) + 4000)
/* The kernel sends a lost packet again, but takes "busy" for an answer. */
#define BUSY_RETRIES 5
#define FIRST_BUSY_PAUSE_US 10000
#define STATE_ACTIVE 4
/* Virtual functions count as cards. */
#define MAX_CARDS 512

union packet {
	struct ib_user_mad header;
	uint8_t bytes[sizeof(struct ib_user_mad) + IB_MAD_SIZE];
};

struct flight {
	struct live_get *get; /* NULL when the slot is free */
	uint32_t transaction;
};

static bool parse_device(struct cli *cli, const char *device, char name[UMAD_CA_NAME_LEN],
			 int *port)
{
	size_t length = strcspn(device, ":");
	uint64_t number = 0;

	if (!length || length >= UMAD_CA_NAME_LEN || strchr(device, '/') ||
	    (device[length] && (!parse_u64(device + length + 1, &number) || number > 254))) {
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
	return port->state == STATE_ACTIVE ? 2 : 1;
}

static void list_card(const char name[UMAD_CA_NAME_LEN], struct buf *ports)
{
	umad_ca_t card;

	if (umad_get_ca(name, &card) < 0)
		return;
	for (int n = 0; n <= card.numports; n++) {
		struct local_port port = { .number = n, .merit = merit_of(card.ports[n]) };

		if (!card.ports[n])
			continue;
		memcpy(port.ca_name, name, sizeof(port.ca_name));
		port.guid = be64toh(card.ports[n]->port_guid);
		buf_add(ports, &port, sizeof(port));
	}
	umad_release_ca(&card);
}

void local_ports_list(struct buf *ports)
{
	char names[MAX_CARDS][UMAD_CA_NAME_LEN];
	int count = umad_init() ? 0 : umad_get_cas_names(names, MAX_CARDS);

	for (int i = 0; i < count; i++)
		list_card(names[i], ports);
}

struct choice {
	int merit;
	size_t usable;
	bool exists; /* whether any port has the name and number that were asked for */
};

static void weigh_port(const struct local_port *port, struct smp_port *best, struct choice *choice)
{
	choice->exists = true;
	choice->usable += port->merit > 0;
	if (port->merit <= choice->merit)
		return;
	choice->merit = port->merit;
	memcpy(best->ca_name, port->ca_name, sizeof(best->ca_name));
	best->number = port->number;
	best->guid = port->guid;
}

/*
 * libibumad's own choice follows the order of a directory, and a host may be on several fabrics.
 * Ours is the subnet manager's port, or else the first active one by name.
 */
bool smp_port_find(struct cli *cli, const char *device, struct smp_port *port)
{
	char name[UMAD_CA_NAME_LEN];
	struct choice choice = { 0 };
	struct buf ports = { 0 };
	int number = 0;

	*port = (struct smp_port){ .fd = -1, .agent = -1 };
	if (device && !parse_device(cli, device, name, &number))
		return false;
	local_ports_list(&ports);
	for (size_t i = 0; i < BUF_COUNT(&ports, struct local_port); i++) {
		const struct local_port *local = &BUF_ITEMS(&ports, struct local_port)[i];

		if (!device ||
		    (!strcmp(local->ca_name, name) && (!number || local->number == number)))
			weigh_port(local, port, &choice);
	}
	buf_free(&ports);
	if (device && !choice.exists)
		cli_fail(cli, "this host has no InfiniBand port %s; `ibstat` lists its ports",
			 device);
	else if (device && !choice.merit)
		cli_fail(cli, "%s has no InfiniBand link; `ibstat` shows which ports have one",
			 device);
	else if (!choice.merit)
		cli_fail(cli, "this host has no InfiniBand port that is up; run this on a "
			      "management host, or in a lab with `ibtenant lab exec`");
	else if (choice.usable > 1 && !device)
		diag_note(
			&cli->diags, NOWHERE,
			"reading the fabric of %s:%d, one of %zu InfiniBand ports that are up here",
			port->ca_name, port->number, choice.usable);
	return choice.merit;
}

bool smp_port_open(struct cli *cli, struct smp_port *port)
{
	port->fd = umad_open_port(port->ca_name, port->number);
	if (port->fd >= 0)
		port->agent = umad_register(port->fd, IB_SMI_DIRECT_CLASS, 1, 0, NULL);
	if (port->agent >= 0)
		return true;
	cli_fail(cli,
		 "cannot send management packets from %s:%d; run as root, load the ib_umad "
		 "module, and use a port that is not a virtual function",
		 port->ca_name, port->number);
	return false;
}

void smp_port_close(struct smp_port *port)
{
	if (port->fd >= 0)
		umad_close_port(port->fd);
	port->fd = -1;
	m_keys_free(&port->m_keys);
}

static bool send_get(struct smp_port *port, const struct flight *flight, ib_portid_t *to)
{
	ib_rpc_t request = { .mgtclass = IB_SMI_DIRECT_CLASS,
			     .method = IB_MAD_METHOD_GET,
			     .attr = { flight->get->attribute, flight->get->modifier },
			     .dataoffs = IB_SMP_DATA_OFFS,
			     .datasz = IB_SMP_DATA_SIZE,
			     .mkey = m_keys_for_route(&port->m_keys, port->guid, &to->drpath),
			     .trid = flight->transaction };
	union packet packet = { .bytes = { 0 } };

	return mad_build_pkt(&packet, &request, to, NULL, NULL) >= 0 &&
	       umad_send(port->fd, port->agent, &packet, IB_MAD_SIZE, SMP_TIMEOUT_MS,
			 SMP_RETRIES) >= 0;
}

static void take_answer(struct live_get *get, union packet *packet)
{
	uint8_t *mad = umad_get_mad(packet);
	uint32_t status = mad_get_field(mad, 0, IB_DRSMP_STATUS_F);

	if (umad_status(packet))
		get->error = -ETIMEDOUT;
	else if (status == IB_MAD_STS_BUSY)
		get->error = -EBUSY;
	else if (status || mad_get_field(mad, 0, IB_MAD_ATTRID_F) != get->attribute ||
		 mad_get_field(mad, 0, IB_MAD_ATTRMOD_F) != get->modifier)
		get->error = -EPROTO;
	else
		get->error = 0;
	if (!get->error)
		memcpy(get->data, mad + IB_SMP_DATA_OFFS, sizeof(get->data));
}

/* Waits for one packet. Returns how many Gets that ended: all of them if none came. */
static size_t receive(struct smp_port *port, struct flight *flights)
{
	union packet packet;
	int length = IB_MAD_SIZE;
	bool silent = umad_recv(port->fd, &packet, &length, SILENCE_MS) < 0;
	/* The kernel owns the upper half of a transaction ID. */
	uint32_t transaction =
		silent ? 0 : (uint32_t)mad_get_field64(umad_get_mad(&packet), 0, IB_MAD_TRID_F);
	size_t ended = 0;

	for (size_t i = 0; i < SMP_WINDOW; i++) {
		if (!flights[i].get || (!silent && flights[i].transaction != transaction))
			continue;
		if (silent)
			flights[i].get->error = -ETIMEDOUT;
		else
			take_answer(flights[i].get, &packet);
		flights[i].get = NULL;
		ended++;
	}
	return ended;
}

/* Sends the Gets whose error is -EBUSY, which are `count` of those at `next`. */
static void run_round(struct smp_port *port, smp_route_fn *find_route, const void *context,
		      struct live_get *next, size_t count, const char *what)
{
	struct flight flights[SMP_WINDOW] = { 0 };
	size_t sent = 0, done = 0, shown = 0;

	while (done < count) {
		for (size_t i = 0; i < SMP_WINDOW && sent < count; i++) {
			ib_portid_t to = { 0 };

			if (flights[i].get)
				continue;
			while (next->error != -EBUSY)
				next++;
			sent++;
			flights[i] = (struct flight){ next++, ++port->last_transaction };
			flights[i].get->error = -EIO;
			find_route(context, flights[i].get->port, &to.drpath);
			if (!send_get(port, &flights[i], &to)) {
				flights[i].get = NULL;
				done++;
			}
		}
		if (done < sent)
			done += receive(port, flights);
		if (what && (done == count || done - shown > count / 100)) {
			cli_progress(what, done, count);
			shown = done;
		}
	}
}

void smp_port_get_all(struct smp_port *port, smp_route_fn *find_route, const void *context,
		      struct live_get *gets, size_t count, const char *what)
{
	size_t waiting = count;

	for (size_t i = 0; i < count; i++)
		gets[i].error = -EBUSY;
	for (unsigned int round = 0; waiting && round <= BUSY_RETRIES; round++) {
		if (round)
			usleep(FIRST_BUSY_PAUSE_US << (round - 1));
		run_round(port, find_route, context, gets, waiting, round ? NULL : what);
		waiting = 0;
		for (size_t i = 0; i < count; i++)
			waiting += gets[i].error == -EBUSY;
	}
}

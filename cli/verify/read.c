/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the PKey tables of every endport and of the switch port that it is cabled to. */
#include <errno.h>
#include <infiniband/mad.h>
#include <stdlib.h>

#include "cli/verify/verify.h"

/* A card states its own table size. Real ones hold 128 keys; one that claims 65,535 is not read. */
#define MAX_KEYS 4096

static size_t blocks_of(const struct fabric_port *port)
{
	if (!port || port->pkey_capacity > MAX_KEYS)
		return 0;
	return (port->pkey_capacity + PKEY_BLOCK_SIZE - 1U) / PKEY_BLOCK_SIZE;
}

static struct live_get *ask_for_table(struct live_get *get, const struct fabric_port *port)
{
	for (uint32_t block = 0; block < blocks_of(port); block++, get++) {
		get->port = port;
		get->attribute = IB_ATTR_PKEY_TBL;
		get->modifier = block;
		if (port->node->type == NODE_SWITCH)
			get->modifier |= (uint32_t)port->number << 16;
	}
	return get;
}

static uint16_t key_at(const struct live_get *gets, size_t index)
{
	const uint8_t *bytes = &gets[index / PKEY_BLOCK_SIZE].data[index % PKEY_BLOCK_SIZE * 2];

	return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

/* Keeps index 0 and the entries in use. Returns 0, or why the table is not known. */
static int take_table(struct arena *arena, const struct live_get *gets,
		      const struct fabric_port *port, struct pkeys *table)
{
	uint16_t *keys, count = 1;

	if (!blocks_of(port))
		return -ERANGE;
	for (size_t block = 0; block < blocks_of(port); block++)
		if (gets[block].error)
			return gets[block].error;
	for (size_t i = 1; i < port->pkey_capacity; i++)
		count += pkey_base(key_at(gets, i)) != 0;
	keys = arena_array(arena, count, sizeof(*keys));
	if (!keys)
		return -ENOMEM;
	*table = (struct pkeys){ keys, count };
	for (size_t i = 0; i < port->pkey_capacity; i++)
		if (!i || pkey_base(key_at(gets, i)))
			*keys++ = key_at(gets, i);
	return 0;
}

static void take_tables(struct verification *run, const struct live_get *gets)
{
	for (size_t i = 0; i < run->port_count; i++) {
		struct observed_port *seen = &run->ports[i];

		seen->port_error = take_table(run->arena, gets, seen->port, &seen->reading.port);
		seen->reading.port_read = !seen->port_error;
		gets += blocks_of(seen->port);
		if (!seen->edge || !seen->edge->pkey_capacity)
			continue;
		seen->switch_error =
			take_table(run->arena, gets, seen->edge, &seen->reading.switch_port);
		seen->reading.switch_read = !seen->switch_error;
		run->switch_ports += seen->reading.switch_read;
		gets += blocks_of(seen->edge);
	}
}

int verify_read_keys(struct verification *run)
{
	struct live_get *gets, *next;
	size_t count = 0;

	run->ports = arena_array(run->arena, run->fabric->endport_count, sizeof(*run->ports));
	if (!run->ports)
		return -ENOMEM;
	run->port_count = run->fabric->endport_count;
	for (size_t i = 0; i < run->port_count; i++) {
		struct observed_port *seen = &run->ports[i];

		seen->port = run->fabric->endports[i];
		seen->edge = fabric_edge_port(seen->port);
		seen->decision = decisions_find(run->decisions, seen->port->guid);
		count += blocks_of(seen->port) + blocks_of(seen->edge);
	}
	gets = next = calloc(count + 1, sizeof(*gets));
	if (!gets)
		return -ENOMEM;
	for (size_t i = 0; i < run->port_count; i++)
		next = ask_for_table(ask_for_table(next, run->ports[i].port), run->ports[i].edge);
	live_get_all(run->live, gets, count, "reading key tables");
	take_tables(run, gets);
	free(gets);
	return 0;
}

const char *verify_error_text(int error)
{
	switch (error) {
	case -ETIMEDOUT:
		return "no answer; if it has an M_Key, give that with --m-key-file";
	case -EBUSY:
		return "the device stays busy; try again";
	case -EPROTO:
		return "the device refused";
	case -ERANGE:
		return "the device states an impossible table size";
	case -ENOMEM:
		return "out of memory";
	default:
		return "the request could not be sent";
	}
}

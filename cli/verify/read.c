/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the PKey tables of every endport and of the switch port that it is cabled to. */
#include "cli/verify/verify.h"
#include "mad/pkey_table.h"

/* A table that claims to be larger than any real one is not read. */
static size_t capacity_of(const struct fabric_port *port)
{
	return port && port->pkey_capacity <= MAX_TABLE_KEYS ? port->pkey_capacity : 0;
}

static void ask_for_table(const struct verification *run, struct smps *gets,
			  const struct fabric_port *port)
{
	if (port)
		pkey_table_ask(gets, discovered_target(live_discovery(run->live), port),
			       port->node->type == NODE_SWITCH ? port->number : 0,
			       capacity_of(port));
}

/* Keeps index 0 and the entries in use. Returns 0, or why the table is not known. */
static int take_table(struct arena *arena, const struct smp *gets, const struct fabric_port *port,
		      struct pkeys *table)
{
	uint16_t keys[MAX_TABLE_KEYS], count = 1;
	int error = capacity_of(port) ? pkey_table_take(gets, capacity_of(port), keys) : -ERANGE;

	if (error)
		return error;
	for (size_t i = 1; i < capacity_of(port); i++)
		if (pkey_base(keys[i]))
			keys[count++] = keys[i];
	return pkeys_copy(arena, (struct pkeys){ keys, count }, table);
}

static void take_tables(struct verification *run, const struct smp *gets)
{
	for (size_t i = 0; i < run->port_count; i++) {
		struct observed_port *observed = &run->ports[i];

		observed->port_error =
			take_table(run->arena, gets, observed->port, &observed->reading.port);
		observed->reading.port_read = !observed->port_error;
		gets += pkey_table_blocks(capacity_of(observed->port));
		if (!observed->edge || !observed->edge->pkey_capacity)
			continue;
		observed->switch_error = take_table(run->arena, gets, observed->edge,
						    &observed->reading.switch_port);
		observed->reading.switch_read = !observed->switch_error;
		run->switch_ports += observed->reading.switch_read;
		gets += pkey_table_blocks(capacity_of(observed->edge));
	}
}

int verify_read_keys(struct verification *run)
{
	struct smps gets = { 0 };
	int error;

	run->ports = arena_array(run->arena, run->fabric->endport_count, sizeof(*run->ports));
	if (!run->ports)
		return -ENOMEM;
	run->port_count = run->fabric->endport_count;
	for (size_t i = 0; i < run->port_count; i++) {
		struct observed_port *observed = &run->ports[i];

		observed->port = run->fabric->endports[i];
		observed->edge = fabric_edge_port(observed->port);
		observed->decision = decisions_find(run->decisions, observed->port->guid);
		ask_for_table(run, &gets, observed->port);
		ask_for_table(run, &gets, observed->edge);
	}
	error = gets.failed ? -ENOMEM : 0;
	if (!error) {
		live_get_all(run->live, gets.items, gets.count, "reading key tables");
		take_tables(run, gets.items);
	}
	array_free(&gets);
	return error;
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

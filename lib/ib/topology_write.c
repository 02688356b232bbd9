/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes a fabric for ibsim, within what its parser and its rule for GUIDs allow. */
#include <inttypes.h>
#include <stdio.h>

#include "lib/ib/topology.h"

#define MAX_DESCRIPTION 63

struct writer {
	const struct fabric *fabric;
	struct buf *out;
	json_t *taken;      /* the node GUIDs given out, as a set */
	json_t *renumbered; /* by node id: the port number of an HCA that could not have port 1 */
};

static const char *const record_words[] = { "", "Ca", "Switch", "Rt" };
static const char *const guid_words[] = { "", "caguid", "switchguid", "rtguid" };

/* Whether the node can be written as it is. ibsim attaches a client to an HCA's first port. */
static bool stays_whole(const struct fabric *fabric, const struct fabric_node *node)
{
	if (node->type == NODE_SWITCH)
		return true;
	if (!node->port_count || !node->ports[1].peer)
		return false;
	for (unsigned int n = 2; n <= node->port_count; n++) {
		const struct fabric_port *port = &node->ports[n];

		if (port->peer &&
		    (port->guid != node->ports[1].guid + n - 1 || port->guid == fabric->sm_guid))
			return false;
	}
	return true;
}

char *topology_node_id(const struct fabric *fabric, const struct fabric_port *port,
		       char out[TOPOLOGY_ID_SIZE])
{
	const struct fabric_node *node = port->node;
	int length =
		snprintf(out, TOPOLOGY_ID_SIZE, "%c-%016" PRIx64, "?HSR"[node->type], node -> guid);

	if (stays_whole(fabric, node))
		return out;
	for (unsigned int n = 1; n < port->number; n++)
		if (node->ports[n].peer)
			snprintf(out + length, TOPOLOGY_ID_SIZE - length, "-%u", port->number);
	return out;
}

static bool claim_guid(struct writer *writer, uint64_t guid)
{
	char key[17];

	snprintf(key, sizeof(key), "%" PRIx64, guid);
	if (!guid || json_object_get(writer->taken, key))
		return false;
	if (json_object_set_new_nocheck(writer->taken, key, json_true()))
		writer->out->failed = true;
	return true;
}

/* The number that a port has in the file. */
static unsigned int written_number(const struct writer *writer, const struct fabric_port *port)
{
	char id[TOPOLOGY_ID_SIZE];
	const json_t *shift =
		json_object_get(writer->renumbered, topology_node_id(writer->fabric, port, id));

	return (stays_whole(writer->fabric, port->node) ? port->number : 1U) +
	       (unsigned int)json_integer_value(shift);
}

/* Whether this port is the first of a node in the file. */
static bool opens_record(const struct fabric *fabric, const struct fabric_port *port)
{
	return port->number <= 1 || !stays_whole(fabric, port->node);
}

/* Where the node GUID that an HCA needs is another node's, its ports get higher numbers. */
static void choose_node_guids(struct writer *writer)
{
	const struct fabric *fabric = writer->fabric;

	for (size_t i = 0; i < fabric->endport_count; i++)
		if (fabric->endports[i]->node->type == NODE_SWITCH)
			claim_guid(writer, fabric->endports[i]->guid);
	for (size_t i = 0; i < fabric->endport_count; i++) {
		const struct fabric_port *port = fabric->endports[i];
		char id[TOPOLOGY_ID_SIZE];
		unsigned int shift = 0;

		if (port->node->type == NODE_SWITCH || !opens_record(fabric, port))
			continue;
		while (shift < 128 && !claim_guid(writer, port->guid - 1 - shift))
			shift++;
		if (shift && json_object_set_new_nocheck(writer->renumbered,
							 topology_node_id(fabric, port, id),
							 json_integer(shift)))
			writer->out->failed = true;
	}
}

/* The nearest link that ibsim knows and that is no slower, or else 4xHDR. */
static const char *link_name(const struct fabric_port *port)
{
	static const struct {
		uint32_t mbps;
		const char *name;
	} links[] = { { 2500, "1xSDR" },  { 5000, "1xDDR" },   { 10000, "4xSDR" },
		      { 14000, "1xFDR" }, { 20000, "4xDDR" },  { 25000, "1xEDR" },
		      { 28000, "2xFDR" }, { 30000, "12xSDR" }, { 40000, "4xQDR" },
		      { 50000, "2xEDR" }, { 56000, "4xFDR" },  { 60000, "12xDDR" },
		      { 80000, "8xQDR" }, { 100000, "4xEDR" } };
	uint32_t mbps = port->rate_mbps, far_mbps = port->peer->rate_mbps;

	if (!mbps || (far_mbps && far_mbps < mbps))
		mbps = far_mbps;
	for (size_t i = 0; mbps && i < ARRAY_SIZE(links); i++)
		if (mbps <= links[i].mbps)
			return links[i].name;
	return "4xHDR";
}

/* On a port's line ibsim takes '=' for an option. For an empty text it would use the node id. */
static void write_description(struct buf *out, const char *text, bool on_port_line)
{
	buf_puts(out, *text ? "\"" : "\" ");
	for (size_t i = 0; text[i] && i < MAX_DESCRIPTION; i++) {
		bool safe = text[i] >= ' ' && text[i] <= '~' && text[i] != '"' &&
			    !(on_port_line && text[i] == '=');

		buf_add(out, safe ? &text[i] : "_", 1);
	}
	buf_putc(out, '"');
}

static void write_port(struct writer *writer, const struct fabric_port *port)
{
	const struct fabric_port *peer = port->peer;
	bool on_switch = port->node->type == NODE_SWITCH;
	struct buf *out = writer->out;
	char id[TOPOLOGY_ID_SIZE];

	buf_printf(out, "[%u]", written_number(writer, port));
	if (!on_switch)
		buf_printf(out, "(%" PRIx64 ")", port->guid);
	buf_printf(out, "\t\"%s\"[%u]", topology_node_id(writer->fabric, peer, id),
		   written_number(writer, peer));
	if (peer->node->type != NODE_SWITCH)
		buf_printf(out, "(%" PRIx64 ")", peer->guid);
	/* ibsim does not read a router's rate, so let the other end choose. */
	if (port->node->type == NODE_ROUTER)
		buf_puts(out, " w=31 s=7 e=7");
	buf_puts(out, on_switch ? "\t# " : "\t# lid 0 lmc 0 ");
	write_description(out, peer->node->description, true);
	buf_printf(out, " lid 0 %s\n", link_name(port));
}

static void write_record(struct writer *writer, const struct fabric_port *first)
{
	const struct fabric_node *node = first->node;
	unsigned int last = stays_whole(writer->fabric, node) ? node->port_count : first->number;
	struct buf *out = writer->out;
	char id[TOPOLOGY_ID_SIZE];

	buf_printf(out, "\nvendid=0x%x\ndevid=0x%x\n", node->vendor_id, node->device_id);
	if (node->system_guid)
		buf_printf(out, "sysimgguid=0x%" PRIx64 "\n", node->system_guid);
	buf_printf(out, "%s=0x%" PRIx64 "\n%s\t%u \"%s\"\t# ", guid_words[node->type],
		   first->guid - written_number(writer, first), record_words[node->type],
		   written_number(writer, &node->ports[last]),
		   topology_node_id(writer->fabric, first, id));
	write_description(out, node->description, false);
	buf_puts(out, node->type == NODE_SWITCH ? " enhanced port 0 lid 0 lmc 0\n" : "\n");
	for (unsigned int n = first->number; n <= last; n++)
		if (node->ports[n].peer)
			write_port(writer, &node->ports[n]);
}

void topology_write(const struct fabric *fabric, struct buf *out)
{
	struct writer writer = { fabric, out, json_object(), json_object() };
	const struct fabric_port *sm = fabric_find_endport(fabric, fabric->sm_guid);

	if (!writer.taken || !writer.renumbered)
		out->failed = true;
	choose_node_guids(&writer);
	buf_puts(out, "# A topology in the form of ibnetdiscover's output, for ibsim.\n");
	if (sm) {
		buf_printf(out, TOPOLOGY_SM_COMMENT " 0x%016" PRIx64 "\n", sm->guid);
		write_record(&writer, sm);
	}
	for (size_t i = 0; i < fabric->endport_count; i++)
		if (fabric->endports[i] != sm && opens_record(fabric, fabric->endports[i]))
			write_record(&writer, fabric->endports[i]);
	json_decref(writer.taken);
	json_decref(writer.renumbered);
}

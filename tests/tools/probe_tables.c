/* SPDX-License-Identifier: BSD-2-Clause */
/* probe: every node's tables as JSON, and the time it takes to read the keys one by one. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tests/tools/probe.h"

#define LIDS_PER_BLOCK 64
#define GROUPS_PER_BLOCK 32
#define GROUP_BLOCKS 8
#define FIRST_MULTICAST_LID 0xc000
#define ARBITRATION_LOW 1
#define ARBITRATION_HIGH 3
#define ARBITRATION_BLOCK_ENTRIES 32

static bool has_word(char **words, const char *word)
{
	while (*words && strcmp(*words, word) != 0)
		words++;
	return *words;
}

static bool faces_a_card(const ibnd_port_t *port)
{
	return port->remoteport && port->remoteport->node->type != IB_NODE_SWITCH;
}

static const char *comma(bool *first)
{
	const char *separator = *first ? "" : ",";

	*first = false;
	return separator;
}

static void print_keys(ibnd_port_t *port)
{
	unsigned int length = key_capacity(port);
	uint16_t keys[MAX_KEYS];

	printf(",\"capacity\":%u,\"keys\":", length);
	if (!read_keys(port, keys)) {
		printf("null");
		return;
	}
	while (length && !keys[length - 1])
		length--;
	putchar('[');
	for (unsigned int i = 0; i < length; i++)
		printf("%s%u", i ? "," : "", keys[i]);
	putchar(']');
}

static void print_sl2vl(ibnd_port_t *port, unsigned int modifier)
{
	uint8_t data[IB_SMP_DATA_SIZE];

	if (!smp_get(port, IB_ATTR_SLVL_TABLE, modifier, data))
		die("cannot read an SL-to-VL table");
	putchar('[');
	for (unsigned int i = 0; i < 8; i++)
		printf("%s%d,%d", i ? "," : "", data[i] >> 4, data[i] & 15);
	putchar(']');
}

static void print_arbitration(ibnd_port_t *port, const char *name, unsigned int table,
			      enum MAD_FIELDS size_field)
{
	unsigned int size = mad_get_field(port->info, 0, size_field);
	uint8_t data[IB_SMP_DATA_SIZE];

	printf(",\"%s\":[", name);
	for (unsigned int i = 0; i < size; i++) {
		unsigned int block = table + i / ARBITRATION_BLOCK_ENTRIES;
		const uint8_t *entry = data + 2 * (size_t)(i % ARBITRATION_BLOCK_ENTRIES);

		if (entry == data &&
		    !smp_get(port, IB_ATTR_VL_ARBITRATION, block << 16 | port->portnum, data))
			die("cannot read a VL arbitration table");
		printf("%s[%d,%d]", i ? "," : "", entry[0] & 15, entry[1]);
	}
	putchar(']');
}

/* For a switch, the maps of the packets that come in by this port, by the port they leave by. */
static void print_lanes(ibnd_port_t *port)
{
	ibnd_node_t *node = port->node;
	bool first = true;

	printf(",\"sl2vl\":");
	if (node->type != IB_NODE_SWITCH) {
		print_sl2vl(port, 0);
	} else {
		putchar('{');
		for (int out = 1; out <= node->numports; out++) {
			if (!node->ports[out] || !node->ports[out]->remoteport)
				continue;
			printf("%s\"%d\":", comma(&first), out);
			print_sl2vl(port, port->portnum << 8 | out);
		}
		putchar('}');
	}
	if (!port->portnum)
		return;
	print_arbitration(port, "vlarb_low", ARBITRATION_LOW, IB_PORT_VL_ARBITRATION_LOW_CAP_F);
	print_arbitration(port, "vlarb_high", ARBITRATION_HIGH, IB_PORT_VL_ARBITRATION_HIGH_CAP_F);
}

static void print_port(ibnd_port_t *port, bool lanes)
{
	const ibnd_port_t *peer = port->remoteport;

	printf("{\"number\":%d,\"guid\":%" PRIu64 ",\"lid\":%u", port->portnum, port->guid,
	       port->base_lid);
	printf(",\"state\":%u,\"physical_state\":%u,\"inbound\":%u,\"outbound\":%u",
	       mad_get_field(port->info, 0, IB_PORT_STATE_F),
	       mad_get_field(port->info, 0, IB_PORT_PHYS_STATE_F),
	       mad_get_field(port->info, 0, IB_PORT_PART_EN_INB_F),
	       mad_get_field(port->info, 0, IB_PORT_PART_EN_OUTB_F));
	if (peer)
		printf(",\"peer\":[%" PRIu64 ",%d]", peer->node->guid, peer->portnum);
	if (peer || !port->portnum)
		print_keys(port);
	if (lanes && (peer || !port->portnum))
		print_lanes(port);
	putchar('}');
}

static void print_unicast(ibnd_node_t *node)
{
	unsigned int top = mad_get_field(node->switchinfo, 0, IB_SW_LINEAR_FDB_TOP_F);
	uint8_t data[IB_SMP_DATA_SIZE];

	printf(",\"unicast\":[");
	for (unsigned int lid = 0; lid <= top; lid++) {
		if (lid % LIDS_PER_BLOCK == 0 &&
		    !smp_get(node->ports[0], IB_ATTR_LINEARFORWTBL, lid / LIDS_PER_BLOCK, data))
			die("cannot read a forwarding table");
		printf("%s%d", lid ? "," : "", data[lid % LIDS_PER_BLOCK]);
	}
	putchar(']');
}

/* [multicast LID, port] pairs. A packet holds 16 ports of 32 groups. */
static void print_multicast_block(ibnd_node_t *node, unsigned int block, unsigned int position,
				  bool *first)
{
	uint8_t data[IB_SMP_DATA_SIZE];

	if (!smp_get(node->ports[0], IB_ATTR_MULTICASTFORWTBL, position << 28 | block, data))
		die("cannot read a multicast table");
	for (unsigned int i = 0; i < GROUPS_PER_BLOCK * 16; i++) {
		unsigned int group = i / 16, mask = data[2 * group] << 8 | data[2 * group + 1];

		if (mask >> i % 16 & 1)
			printf("%s[%u,%u]", comma(first),
			       FIRST_MULTICAST_LID + block * GROUPS_PER_BLOCK + group,
			       position * 16 + i % 16);
	}
}

static void print_multicast(ibnd_node_t *node)
{
	bool first = true;

	printf(",\"multicast\":[");
	for (unsigned int block = 0; block < GROUP_BLOCKS; block++)
		for (int position = 0; position <= node->numports / 16; position++)
			print_multicast_block(node, block, position, &first);
	putchar(']');
}

static void print_node(ibnd_node_t *node, char **words)
{
	bool first = true;

	printf("{\"guid\":%" PRIu64 ",\"type\":%d,\"description\":\"", node->guid, node->type);
	for (const char *at = node->nodedesc; at < node->nodedesc + IB_SMP_DATA_SIZE && *at; at++)
		printf("\\u%04x", (unsigned char)*at);
	printf("\",\"ports\":[");
	for (int i = 0; i <= node->numports; i++) {
		if (!node->ports[i])
			continue;
		fputs(comma(&first), stdout);
		print_port(node->ports[i], has_word(words, "lanes"));
	}
	putchar(']');
	if (node->type == IB_NODE_SWITCH && has_word(words, "routes")) {
		print_unicast(node);
		print_multicast(node);
	}
	puts("}");
}

void command_tables(char **words)
{
	bool first = true;

	putchar('[');
	for (ibnd_node_t *node = fabric()->nodes; node; node = node->next) {
		fputs(comma(&first), stdout);
		print_node(node, words);
	}
	puts("]");
}

/* Discovery is not timed. With "port-info", each edge port's enforcement bits are read too. */
void command_time(char **words)
{
	ibnd_node_t *nodes = fabric()->nodes;
	uint8_t data[IB_SMP_DATA_SIZE];
	uint16_t keys[MAX_KEYS];
	unsigned int ports = 0;
	double start = now();

	for (ibnd_node_t *node = nodes; node; node = node->next) {
		for (int i = 1; node->type == IB_NODE_SWITCH && i <= node->numports; i++) {
			ibnd_port_t *port = node->ports[i];

			if (!port || !faces_a_card(port))
				continue;
			if (!read_keys(port, keys) || !read_keys(port->remoteport, keys) ||
			    (has_word(words, "port-info") &&
			     !smp_get(port, IB_ATTR_PORT_INFO, i, data)))
				die("cannot read port %d of %s", i, node->nodedesc);
			ports++;
		}
	}
	printf("{\"ports\":%u,\"seconds\":%.6f}\n", ports, now() - start);
}

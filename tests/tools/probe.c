/* SPDX-License-Identifier: BSD-2-Clause */
/* probe: its commands, and reading and writing single ports. */
#include "tests/tools/probe.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define AWAIT_SECONDS 600
#define PHYSICAL_POLLING 2
#define PHYSICAL_DISABLED 3

struct ibmad_port *probe_port;

void die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	exit(2);
}

uint64_t number(const char *text)
{
	char *end;
	uint64_t value = strtoull(text, &end, 0);

	if (end == text || *end)
		die("\"%s\" is not a number", text);
	return value;
}

double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void open_port(void)
{
	int classes[] = { IB_SMI_CLASS, IB_SMI_DIRECT_CLASS, IB_SA_CLASS };

	probe_port = mad_rpc_open_port(NULL, 0, classes, 3);
	if (!probe_port)
		die("cannot open the port");
	mad_rpc_set_timeout(probe_port, PATIENCE_MS);
}

ibnd_fabric_t *fabric(void)
{
	static ibnd_fabric_t *discovered;
	struct ibnd_config config = { .timeout_ms = PATIENCE_MS };

	if (discovered)
		return discovered;
	/* The simulator gives all of a class's replies to whoever opened the port last. */
	mad_rpc_close_port(probe_port);
	discovered = ibnd_discover_fabric(NULL, 0, NULL, &config);
	if (!discovered)
		die("discovery failed");
	open_port();
	return discovered;
}

/* A card answers only for the port that the packet comes in by. */
static ib_portid_t route_to(const ibnd_port_t *port)
{
	const ibnd_port_t *peer = port->remoteport;
	ib_portid_t route = port->node->path_portid;

	if (port->node->type != IB_NODE_SWITCH && peer && peer->node->type == IB_NODE_SWITCH) {
		route = peer->node->path_portid;
		route.drpath.p[++route.drpath.cnt] = (uint8_t)peer->portnum;
	}
	return route;
}

bool smp_get(ibnd_port_t *port, unsigned int attribute, unsigned int modifier, uint8_t *data)
{
	ib_portid_t route = route_to(port);

	memset(data, 0, IB_SMP_DATA_SIZE);
	return smp_query_via(data, &route, attribute, modifier, 0, probe_port);
}

bool smp_put(ibnd_port_t *port, unsigned int attribute, unsigned int modifier, uint8_t *data)
{
	ib_portid_t route = route_to(port);

	return smp_set_via(data, &route, attribute, modifier, 0, probe_port);
}

unsigned int key_capacity(const ibnd_port_t *port)
{
	ibnd_node_t *node = port->node;
	unsigned int capacity = mad_get_field(node->info, 0, IB_NODE_PARTITION_CAP_F);

	if (node->type == IB_NODE_SWITCH && port->portnum)
		capacity = mad_get_field(node->switchinfo, 0, IB_SW_PARTITION_ENFORCE_CAP_F);
	return capacity < MAX_KEYS ? capacity : MAX_KEYS;
}

unsigned int key_modifier(const ibnd_port_t *port, unsigned int block)
{
	return port->node->type == IB_NODE_SWITCH ? (unsigned int)port->portnum << 16 | block :
						    block;
}

bool read_keys(ibnd_port_t *port, uint16_t keys[MAX_KEYS])
{
	uint8_t data[IB_SMP_DATA_SIZE];

	for (unsigned int i = 0; i < key_capacity(port); i++) {
		unsigned int at = i % KEYS_PER_BLOCK * 2;

		if (!at &&
		    !smp_get(port, IB_ATTR_PKEY_TBL, key_modifier(port, i / KEYS_PER_BLOCK), data))
			return false;
		keys[i] = (uint16_t)(data[at] << 8 | data[at + 1]);
	}
	return true;
}

static ibnd_port_t *find_port(char **words)
{
	ibnd_node_t *node = ibnd_find_node_guid(fabric(), number(words[0]));
	uint64_t port = number(words[1]);

	if (!node || port > (uint64_t)node->numports || !node->ports[port])
		die("no port %s of node %s", words[1], words[0]);
	return node->ports[port];
}

static void command_write(char **words)
{
	ibnd_port_t *port = find_port(words);
	char **key = words + 2;

	for (unsigned int block = 0; block * KEYS_PER_BLOCK < key_capacity(port); block++) {
		uint8_t data[IB_SMP_DATA_SIZE] = { 0 };

		for (unsigned int at = 0; at < sizeof(data) && *key; at += 2, key++) {
			data[at] = (uint8_t)(number(*key) >> 8);
			data[at + 1] = (uint8_t)number(*key);
		}
		if (!smp_put(port, IB_ATTR_PKEY_TBL, key_modifier(port, block), data))
			die("cannot write block %u", block);
	}
}

static void change_port_info(ibnd_port_t *port, enum MAD_FIELDS field, uint32_t value)
{
	uint8_t data[IB_SMP_DATA_SIZE];

	if (!smp_get(port, IB_ATTR_PORT_INFO, port->portnum, data))
		die("cannot read PortInfo");
	/* Zero means no change. */
	mad_set_field(data, 0, IB_PORT_STATE_F, 0);
	mad_set_field(data, 0, IB_PORT_PHYS_STATE_F, 0);
	mad_set_field(data, 0, field, value);
	if (!smp_put(port, IB_ATTR_PORT_INFO, port->portnum, data))
		die("cannot write PortInfo");
}

static void command_enforce(char **words)
{
	change_port_info(find_port(words), IB_PORT_PART_EN_INB_F, number(words[2]));
	change_port_info(find_port(words), IB_PORT_PART_EN_OUTB_F, number(words[3]));
}

static void command_enable(char **words)
{
	change_port_info(find_port(words), IB_PORT_PHYS_STATE_F,
			 number(words[2]) ? PHYSICAL_POLLING : PHYSICAL_DISABLED);
}

/* Prints "ready", and the monotonic clock once index 0 of the port holds the key. */
static void command_await(char **words)
{
	ibnd_port_t *port = find_port(words);
	double deadline = now() + AWAIT_SECONDS;
	uint8_t data[IB_SMP_DATA_SIZE];

	puts("ready");
	fflush(stdout);
	while (!smp_get(port, IB_ATTR_PKEY_TBL, key_modifier(port, 0), data) ||
	       (uint64_t)(data[0] << 8 | data[1]) != number(words[2])) {
		if (now() > deadline)
			die("the key never came");
		usleep(2000);
	}
	printf("%.6f\n", now());
}

static const struct {
	const char *name;
	int min_words;
	void (*run)(char **words);
	const char *usage;
} commands[] = {
	{ "tables", 0, command_tables, "[lanes] [routes]" },
	{ "time", 0, command_time, "[port-info]" },
	{ "write", 2, command_write, "NODE-GUID PORT [KEY...]" },
	{ "enforce", 4, command_enforce, "NODE-GUID PORT INBOUND OUTBOUND" },
	{ "enable", 3, command_enable, "NODE-GUID PORT 0|1" },
	{ "await", 3, command_await, "NODE-GUID PORT KEY" },
	{ "join", 2, command_join, "MGID KEY [create]" },
	{ "leave", 2, command_leave, "MGID KEY" },
	{ "join-for", 3, command_join_for, "PORT-GUID MGID KEY" },
	{ "fill-groups", 1, command_fill_groups, "KEY" },
	{ "alias", 2, command_alias, "LID GUID" },
	{ "service", 4, command_service, "set|get|delete PORT-GUID KEY ID..." },
	{ "m-key", 1, command_m_key, "SA-KEY" },
	{ "path", 1, command_path, "PORT-GUID [KEY]" },
	{ "trap", 6, command_trap, "NUMBER LID1 LID2 KEY GUID1 GUID2 [SWITCH-PORT]" },
};

int main(int argc, char **argv)
{
	const size_t count = sizeof(commands) / sizeof(commands[0]);

	/* It writes to devices, so it must never find real ones. */
	if (!getenv("IBSIM_SOCKNAME"))
		die("run this under `ibtenant lab exec`");
	for (size_t i = 0; i < count; i++) {
		if (argc < 2 + commands[i].min_words || strcmp(argv[1], commands[i].name) != 0)
			continue;
		open_port();
		commands[i].run(argv + 2);
		return 0;
	}
	for (size_t i = 0; i < count; i++)
		fprintf(stderr, "usage: probe %s %s\n", commands[i].name, commands[i].usage);
	return 2;
}

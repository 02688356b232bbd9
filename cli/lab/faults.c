/* SPDX-License-Identifier: BSD-2-Clause */
/* The console commands that the lab adds to ibsim's, or applies to every port of a host. */
#include "cli/lab/lab.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/lab/devices/ports.h"
#include "lib/base/text.h"

#define BLANKS " \t"
#define MAX_PORT 254
#define MAX_SL_OR_LANE 15

/* "name" or "name"[port], as the operator wrote it. */
struct operand {
	const char *name;
	struct endports endports;
	unsigned int port; /* 0 if none was given */
};

struct fault {
	struct lab *lab;
	const char *verb;
	struct operand operands[2];
	const char *value;
	struct buf *answer;
};

/* A port, as ibsim has it now. */
struct cable_end {
	const char *node;
	uint64_t node_guid;
	unsigned int port;
	const char *peer; /* "node"[port], or NULL if it has no cable */
};

static bool on_switch(const struct endport *endport)
{
	return endport->node[0] == 'S';
}

/*
 * Reads these lines of `Dump`, whose first column is the port's GUID as it was loaded:
 *
 *   Ca 2 "H-10"  nodeguid 10  sysimgguid 10
 *   11  [1]  "S-20"[3]  lid 4 ...
 *
 * A `port` of 0 stands for the endport itself.
 */
static int look_at(struct lab *lab, const struct endport *endport, unsigned int port,
		   struct cable_end *end)
{
	struct buf dump = { 0 };
	int error = simulator_ask(lab, lab_text(lab, "Dump \"%s\"", endport->node), &dump);
	char *rest = dump.data, *line, *at;
	bool found = false;

	*end = (struct cable_end){ .node = endport->node };
	while (!error && !found && (line = strsep(&rest, "\n"))) {
		uint64_t guid = strtoull(line, &at, 16);

		if (!strncmp(at, "\t[", 2)) {
			end->port = (unsigned int)strtoul(at + 2, &at, 10);
			found = port ? end->port == port : guid == endport->guid;
			if (found && !strncmp(at, "]\t\"", 3))
				end->peer =
					lab_text(lab, "%.*s", (int)strcspn(at + 2, "\t"), at + 2);
		} else if ((at = strstr(line, "\tnodeguid "))) {
			end->node_guid = strtoull(at + strlen("\tnodeguid "), NULL, 16);
		}
	}
	buf_free(&dump);
	if (!error && !found)
		return lab_fail(lab, "%s has no port %u", endport_name(lab, endport), port);
	return error;
}

static struct endport *only_endport(struct lab *lab, const struct operand *operand)
{
	if (operand->endports.count == 1)
		return operand->endports.items[0];
	lab_fail(lab, "\"%s\" has %zu ports; name one, as host:port or by its GUID", operand->name,
		 operand->endports.count);
	return NULL;
}

static int only_port(struct lab *lab, const struct operand *operand, struct cable_end *end)
{
	const struct endport *endport = only_endport(lab, operand);

	if (!endport)
		return -1;
	if (on_switch(endport) && !operand->port) {
		lab_fail(lab, "\"%s\" is a switch; add the port's number: \"%s\"[3]", operand->name,
			 operand->name);
		return -1;
	}
	return look_at(lab, endport, operand->port, end);
}

static int only_cable(struct lab *lab, const struct operand *operand, struct cable_end *end)
{
	if (only_port(lab, operand, end))
		return -1;
	return end->peer ? 0 : lab_fail(lab, "that port of \"%s\" has no cable", operand->name);
}

static const char *end_text(struct lab *lab, const struct cable_end *end)
{
	return lab_text(lab, "\"%s\"[%u]", end->node, end->port);
}

static int tell(const struct fault *fault, const char *verb, const char *words)
{
	return simulator_ask(fault->lab, lab_text(fault->lab, "%s %s", verb, words), fault->answer);
}

static bool shares_its_node(const struct lab *lab, const struct endport *endport)
{
	for (size_t i = 0; i < lab->endport_count; i++)
		if (&lab->endports[i] != endport && !strcmp(lab->endports[i].node, endport->node))
			return true;
	return false;
}

/* Unlink, ReLink and Clear. ibsim would take the name of one port for all that its HCA has. */
static int on_every_port(const struct fault *fault)
{
	const struct operand *operand = &fault->operands[0];
	struct lab *lab = fault->lab;

	array_for_each(item, &operand->endports) {
		struct cable_end end = { .node = (*item)->node, .port = operand->port };

		if (!end.port && strcmp(operand->name, end.node) != 0 &&
		    shares_its_node(lab, *item) && look_at(lab, *item, 0, &end))
			return -1;
		if (tell(fault, fault->verb,
			 end.port ? end_text(lab, &end) : lab_text(lab, "\"%s\"", end.node)))
			return -1;
		/* A port's number belongs to one node. */
		if (operand->port)
			break;
	}
	return 0;
}

static int swap(const struct fault *fault)
{
	struct lab *lab = fault->lab;
	struct cable_end one, other;
	const char *first, *second;

	if (only_cable(lab, &fault->operands[0], &one) ||
	    only_cable(lab, &fault->operands[1], &other))
		return -1;
	first = end_text(lab, &one);
	second = end_text(lab, &other);
	if (!strcmp(first, second) || !strcmp(first, other.peer))
		return lab_fail(lab, "both ports are on one cable; name two different cables");
	if (tell(fault, "Unlink", first) || tell(fault, "Unlink", second) ||
	    tell(fault, "Link", lab_text(lab, "%s %s", first, other.peer)))
		return -1;
	return tell(fault, "Link", lab_text(lab, "%s %s", second, one.peer));
}

static int replace(const struct fault *fault)
{
	struct lab *lab = fault->lab;
	struct endport *endport = only_endport(lab, &fault->operands[0]);
	const struct manager *manager = endport ? endport_manager(lab, endport) : NULL;
	char old_text[GUID_TEXT_SIZE], new_text[GUID_TEXT_SIZE];
	struct cable_end end;
	const char *node;
	uint64_t guid;

	if (!endport || look_at(lab, endport, 0, &end))
		return -1;
	if (!guid_guess(fault->value, &guid) && !parse_u64(fault->value, &guid))
		guid = 0;
	if (!guid_is_valid(guid) || guid <= end.port)
		return lab_fail(lab, "\"%s\" is not a GUID; write 0x and up to 16 hex digits",
				fault->value);
	if (manager && process_running(&manager->process))
		return lab_fail(lab, "the manager \"%s\" runs there; stop it first", manager->name);
	if (endport_add_guid(lab, endport, guid))
		return -1;
	node = lab_text(lab, "\"%s\"", end.node);
	/* In ibsim, an HCA's port has the node's GUID plus its own number. */
	if (tell(fault, "Clear", node) ||
	    tell(fault, "Guid", lab_text(lab, "%s 0x%" PRIx64, node, guid - end.port)) ||
	    tell(fault, "ReLink", node))
		return -1;
	buf_printf(fault->answer, "Replaced %s with %s.\n",
		   guid_format(old_text, end.node_guid + end.port), guid_format(new_text, guid));
	return 0;
}

/* Finds the record that the lab's library keeps of the port. lab_ports_unmap() ends its use. */
static struct lab_port *open_record(const struct fault *fault, struct cable_end *end,
				    struct lab_ports **ports)
{
	struct lab *lab = fault->lab;
	struct lab_port *port;

	if (only_port(lab, &fault->operands[0], end))
		return NULL;
	*ports = lab_ports_map(simulator_ports_file(lab));
	port = *ports ? lab_port_find(*ports, end->node_guid, (uint8_t)end->port) : NULL;
	if (port)
		return port;
	lab_fail(lab, "cannot use %s: %s; start the lab afresh", simulator_ports_file(lab),
		 strerror(*ports ? ENOSPC : errno));
	if (*ports)
		lab_ports_unmap(*ports);
	return NULL;
}

/* Returns whether that is a change. */
static bool set_limits(struct lab_port *port, uint8_t width, uint8_t speed)
{
	bool changed = port->width_limit != width || port->speed_limit != speed;

	port->width_limit = width;
	port->speed_limit = speed;
	return changed;
}

/* With no limits, it undoes MapSL too. */
static int limit_link(const struct fault *fault, uint8_t width, uint8_t speed)
{
	struct lab_ports *ports;
	struct cable_end end;
	struct lab_port *port = open_record(fault, &end, &ports), *peer;
	bool changed;

	if (!port)
		return -1;
	port->has_wrong_lane &= width || speed;
	changed = set_limits(port, width, speed);
	peer = lab_port_at(ports, port->peer);
	if (peer && lab_port_at(ports, peer->peer) == port)
		changed |= set_limits(peer, 0, 0);
	lab_ports_unmap(ports);
	if (!changed || !end.peer)
		return 0;
	/* A link changes its rate only as it trains. */
	if (tell(fault, "Unlink", end_text(fault->lab, &end)))
		return -1;
	return tell(fault, "ReLink", end_text(fault->lab, &end));
}

static int map_sl(const struct fault *fault)
{
	size_t length = strcspn(fault->value, ":");
	struct lab_ports *ports;
	struct cable_end end;
	struct lab_port *port;
	uint64_t sl, lane;

	if (!fault->value[length] || !parse_u64(fault->value + length + 1, &lane) ||
	    !parse_u64(lab_text(fault->lab, "%.*s", (int)length, fault->value), &sl) ||
	    sl > MAX_SL_OR_LANE || lane > MAX_SL_OR_LANE)
		return lab_fail(fault->lab, "\"%s\" is not SL:VL, each from 0 to %d", fault->value,
				MAX_SL_OR_LANE);
	port = open_record(fault, &end, &ports);
	if (!port)
		return -1;
	port->sl = (uint8_t)sl;
	port->lane = (uint8_t)lane;
	port->has_wrong_lane = true;
	lab_ports_unmap(ports);
	return 0;
}

static int degrade(const struct fault *fault)
{
	static const char *const speeds[] = { "",   [LAB_SPEED_SDR] = "SDR", "DDR", "QDR", "FDR",
					      "EDR" };
	const char *text = fault->value;
	uint8_t width = 0;

	if (!strncasecmp(text, "1x", 2) || !strncasecmp(text, "2x", 2)) {
		width = *text == '1' ? LAB_WIDTH_1X : LAB_WIDTH_2X;
		text += 2;
	} else if (!strncasecmp(text, "4x", 2) && text[2]) {
		text += 2;
	}
	for (size_t speed = 0; speed < ARRAY_SIZE(speeds); speed++)
		if (!strcasecmp(text, speeds[speed]))
			return limit_link(fault, width, (uint8_t)speed);
	return lab_fail(fault->lab,
			"a link cannot be degraded to \"%s\"; give 1x or 2x, a speed (SDR, DDR, "
			"QDR, FDR or EDR), or both: 1xSDR",
			fault->value);
}

static int restore(const struct fault *fault)
{
	return limit_link(fault, 0, 0);
}

static const struct verb {
	const char *name;
	int (*act)(const struct fault *fault);
	size_t operands;
	bool has_value;
	const char *example;
	const char *help; /* NULL for one of ibsim's */
} verbs[] = {
	{ "Unlink", on_every_port, 1, false, "\"leaf01\"[3]", NULL },
	{ "ReLink", on_every_port, 1, false, "\"leaf01\"[3]", NULL },
	{ "Clear", on_every_port, 1, false, "\"leaf01\"[3]", NULL },
	{ "Swap", swap, 2, false, "\"gpu001:mlx5_0\" \"leaf01\"[3]", "swap two ports' cables" },
	{ "Replace", replace, 1, true, "\"leaf01\" 0x2c9000000beef",
	  "put in a switch or HCA with that GUID" },
	{ "Degrade", degrade, 1, true, "\"leaf01\"[3] 1xSDR", "lower a link's width or speed" },
	{ "MapSL", map_sl, 1, true, "\"gpu001:mlx5_0\" 1:15",
	  "put SL:VL into a port's SL2VL table" },
	{ "Restore", restore, 1, false, "\"leaf01\"[3]", "undo Degrade and MapSL" },
};

static bool parse_operand(struct lab *lab, const char **text, struct operand *operand)
{
	const char *open = *text + strspn(*text, BLANKS);
	const char *close = *open == '"' ? strchr(open + 1, '"') : NULL;
	unsigned long port;
	char *end;

	if (!close)
		return false;
	operand->name = lab_text(lab, "%.*s", (int)(close - open - 1), open + 1);
	*text = close + 1;
	if (**text != '[')
		return true;
	port = strtoul(*text + 1, &end, 10);
	operand->port = (unsigned int)port;
	*text = end + (*end == ']');
	return *end == ']' && port && port <= MAX_PORT;
}

static bool parse(struct fault *fault, const struct verb *verb, const char *text)
{
	size_t length;

	for (size_t i = 0; i < verb->operands; i++)
		if (!parse_operand(fault->lab, &text, &fault->operands[i]))
			return false;
	text += strspn(text, BLANKS);
	length = strcspn(text, BLANKS);
	fault->value = lab_text(fault->lab, "%.*s", (int)length, text);
	return verb->has_value == (length > 0) && !text[length + strspn(text + length, BLANKS)];
}

static int run(struct lab *lab, const struct verb *verb, const char *text, struct buf *answer)
{
	struct fault fault = { .lab = lab, .verb = verb->name, .answer = answer };
	int error = 0;

	if (!parse(&fault, verb, text))
		return lab_fail(lab,
				"write it like '%s %s', with names in double quotes and the "
				"command in single ones",
				verb->name, verb->example);
	for (size_t i = 0; !error && i < verb->operands; i++)
		error = endports_select(lab, lab_master(lab)->policy_dir, fault.operands[i].name,
					&fault.operands[i].endports);
	if (!error)
		error = verb->act(&fault);
	for (size_t i = 0; i < verb->operands; i++)
		array_free(&fault.operands[i].endports);
	return error;
}

int faults_run(struct lab *lab, const char *command, struct buf *answer)
{
	const char *word = command + strspn(command, BLANKS);
	size_t length = strcspn(word, BLANKS);

	for (const struct verb *verb = verbs; verb < verbs + ARRAY_SIZE(verbs); verb++)
		if (length == strlen(verb->name) && !strncasecmp(word, verb->name, length))
			return run(lab, verb, word + length, answer) ? -1 : 1;
	return 0;
}

void faults_help(struct buf *out)
{
	buf_puts(out, "The lab adds:\n");
	for (const struct verb *verb = verbs; verb < verbs + ARRAY_SIZE(verbs); verb++)
		if (verb->help)
			buf_printf(out, "\t%s %s : %s\n", verb->name, verb->example, verb->help);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Recognises the lines of ibnetdiscover's output. */
#include "lib/ib/topology_scan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/ib/link_speed.h"

#define MAX_PORT_NUMBER 254

enum form {
	FORM_UNKNOWN,
	FORM_RECORDS,
	FORM_PORT_LIST
};

struct scan {
	struct statements *out;
	enum form form;
	uint32_t line;
	struct stated_node next; /* what the "name=value" lines say of the coming record */
	const char *current_id;  /* of the record that port lines belong to */
};

/* The take_*() functions skip blanks, and move `*at` only when they succeed. */

static char *skip_blanks(char *at)
{
	return at + strspn(at, " \t");
}

static bool take(char **at, const char *word)
{
	char *text = skip_blanks(*at);

	if (strncmp(text, word, strlen(word)) != 0)
		return false;
	*at = text + strlen(word);
	return true;
}

static bool take_number(char **at, uint64_t *value)
{
	char *text = skip_blanks(*at);

	if (!is_digit(*text))
		return false;
	*value = strtoull(text, at, 10);
	return true;
}

static bool take_hex(char **at, uint64_t *value)
{
	char *text = skip_blanks(*at);
	size_t digits;

	take(&text, "0x");
	digits = strspn(text, "0123456789abcdefABCDEF");
	if (!digits || digits > 16)
		return false;
	*value = strtoull(text, at, 16);
	return true;
}

static bool take_port_number(char **at, uint8_t *number)
{
	uint64_t value;

	if (!take_number(at, &value) || !value || value > MAX_PORT_NUMBER)
		return false;
	*number = (uint8_t)value;
	return true;
}

static bool take_lid(char **at, uint16_t *lid)
{
	uint64_t value;

	if (!take_number(at, &value))
		return false;
	*lid = value <= MAX_UNICAST_LID ? (uint16_t)value : 0;
	return true;
}

static void take_lid_and_lmc(char **at, uint16_t *lid, uint8_t *lmc)
{
	uint64_t value;

	if (take(at, "lid") && take_lid(at, lid) && take(at, "lmc") && take_number(at, &value))
		*lmc = value & 7;
}

/* "4xEDR" or "4x EDR". A rate that is not known stays 0. */
static void take_rate(char **at, struct stated_link *link)
{
	uint64_t width;

	if (!take_number(at, &width) || !take(at, "x") || width > 12)
		return;
	for (const struct lane_speed *speed = lane_speeds; speed->name && !link->lane_mbps; speed++)
		if (take(at, speed->name))
			link->lane_mbps = speed->mbps;
	link->rate_mbps = (uint32_t)width * link->lane_mbps;
}

static bool take_id(char **at, const char **id)
{
	char *start = *at, *end;

	if (!take(&start, "\""))
		return false;
	end = strchr(start, '"');
	if (!end)
		return false;
	*end = '\0';
	*id = start;
	*at = end + 1;
	return true;
}

/* A description may hold quotes itself, so it runs to the line's last one. */
static bool take_description(char **at, const char **description)
{
	char *start = strchr(*at, '"'), *end = strrchr(*at, '"');

	if (start == end)
		return false;
	*end = '\0';
	*description = start + 1;
	*at = end + 1;
	return true;
}

/* "[3]", then perhaps "[ext 3]" and "(guid)". */
static bool take_end(char **at, struct stated_end *end)
{
	uint64_t label;

	if (!take(at, "[") || !take_port_number(at, &end->number) || !take(at, "]"))
		return false;
	if (take(at, "[ext") && !(take_number(at, &label) && take(at, "]")))
		return false;
	return !take(at, "(") || (take_hex(at, &end->guid) && take(at, ")"));
}

static bool fail(struct scan *scan, const char *problem)
{
	diag_error(scan->out->diags, (struct place){ scan->out->name, scan->line }, "%s" SAVE_AGAIN,
		   problem);
	return false;
}

struct stated_node *topology_stated_node(const struct statements *statements, const char *id)
{
	const json_t *position = json_object_get(statements->by_id, id);

	if (!position)
		return NULL;
	return &statements->nodes.items[json_integer_value(position)];
}

static bool add_node(struct scan *scan, struct stated_node *node)
{
	struct statements *out = scan->out;
	size_t count = out->nodes.count;

	if (count == TOPOLOGY_MAX_NODES)
		return fail(scan, "more than 262144 nodes, which is past the limit");
	node->line = scan->line;
	if (!array_add(&out->nodes, *node) ||
	    json_object_set_new_nocheck(out->by_id, node->id, json_integer((json_int_t)count)))
		return !diag_no_memory(out->diags);
	return true;
}

static bool add_link(struct scan *scan, struct stated_link *link)
{
	if (scan->out->links.count == TOPOLOGY_MAX_PORTS)
		return fail(scan, "more than 2097152 ports, which is past the limit");
	link->line = scan->line;
	return array_add(&scan->out->links, *link) || !diag_no_memory(scan->out->diags);
}

static void scan_assignment(struct scan *scan, char *at)
{
	struct stated_node *next = &scan->next;
	uint64_t value;

	if (take(&at, "vendid=") && take_hex(&at, &value))
		next->vendor_id = value & 0xffffff;
	else if (take(&at, "devid=") && take_hex(&at, &value))
		next->device_id = value & 0xffff;
	else if (take(&at, "sysimgguid="))
		take_hex(&at, &next->system_guid);
	else if (take(&at, "Non-Chassis Nodes"))
		scan->out->grouped = true;
	else if (take(&at, TOPOLOGY_SM_COMMENT))
		take_hex(&at, &scan->out->sm_guid);
	else if ((take(&at, "switchguid=") || take(&at, "caguid=") || take(&at, "rtguid=")) &&
		 take_hex(&at, &next->guid) && take(&at, "("))
		take_hex(&at, &next->port0_guid);
}

/* Whether the line starts as a record does. `*at` is then at the number of ports. */
static bool starts_record(char **at, enum node_type *type)
{
	char *text = *at, *rest;
	uint64_t ports;

	if (take(&text, "Switch"))
		*type = NODE_SWITCH;
	else if (take(&text, "Ca") || take(&text, "Hca"))
		*type = NODE_CA;
	else if (take(&text, "Rt"))
		*type = NODE_ROUTER;
	else
		return false;
	rest = text;
	if (!take_number(&rest, &ports) || !take(&rest, "\""))
		return false;
	*at = text;
	return true;
}

static bool scan_record(struct scan *scan, char *at, enum node_type type)
{
	struct stated_node node = scan->next;
	char *text;

	scan->form = FORM_RECORDS;
	scan->next = (struct stated_node){ 0 };
	node.type = type;
	node.description = "";
	if (!take_port_number(&at, &node.port_count))
		return fail(scan, "a node has 1 to 254 ports");
	text = skip_blanks(at) + 1;
	if (!take_id(&at, &node.id))
		return fail(scan, "this node's line is cut short");
	if (!node.guid && (take(&text, "S-") || take(&text, "H-") || take(&text, "R-")))
		take_hex(&text, &node.guid);
	if (!node.guid)
		return fail(scan, "this node has no GUID");
	if (topology_stated_node(scan->out, node.id))
		return fail(scan, "this node is described twice, as if the file held two runs");
	if (strchr(at, '"') && !take_description(&at, &node.description))
		return fail(scan, "this node's description is cut short");
	text = strstr(at, "lid ");
	if (text)
		take_lid_and_lmc(&text, &node.lid, &node.lmc);
	scan->current_id = node.id;
	return add_node(scan, &node);
}

/* Shell prompts, job notices and time stamps start with a bracket too. */
static bool starts_port_line(char *at)
{
	uint64_t number;

	return take(&at, "[") && take_number(&at, &number) && take(&at, "]") &&
	       (take(&at, "\"") || take(&at, "(") || take(&at, "[ext"));
}

static bool scan_port_line(struct scan *scan, char *at)
{
	struct stated_link link = { .near.id = scan->current_id };
	const char *description;

	if (!scan->current_id)
		return fail(scan, "a port comes before any Switch, Ca or Rt line");
	if (!take_end(&at, &link.near) || !take_id(&at, &link.far.id) || !take_end(&at, &link.far))
		return fail(scan, "this port's line is damaged or cut short");
	at += strcspn(at, "#");
	if (take(&at, "#")) {
		take_lid_and_lmc(&at, &link.near.lid, &link.near.lmc);
		take_description(&at, &description);
		if (take(&at, "lid"))
			take_lid(&at, &link.far.lid);
		take_rate(&at, &link);
	}
	return add_link(scan, &link);
}

/* One end in -p output: "CA 134 1 0x7cfe9003003b4bde". */
static bool take_listed_end(char **at, enum node_type *type, struct stated_end *end)
{
	if (take(at, "SW"))
		*type = NODE_SWITCH;
	else if (take(at, "CA"))
		*type = NODE_CA;
	else if (take(at, "RT"))
		*type = NODE_ROUTER;
	else
		return false;
	return take_lid(at, &end->lid) && take_port_number(at, &end->number) &&
	       take_hex(at, &end->guid) && end->guid;
}

static bool note_listed_node(struct scan *scan, enum node_type type, struct stated_end *end,
			     const char *description)
{
	struct stated_node fresh = { .type = type, .guid = end->guid, .description = description };
	struct stated_node *node;

	end->id = arena_printf(scan->out->arena, "%d-%016" PRIx64, type, end->guid);
	if (!end->id)
		return !diag_no_memory(scan->out->diags);
	node = topology_stated_node(scan->out, end->id);
	if (node) {
		if (end->number > node->port_count)
			node->port_count = end->number;
		return true;
	}
	fresh.id = end->id;
	fresh.port_count = end->number;
	fresh.lid = end->lid;
	return add_node(scan, &fresh);
}

/* Splits "near' - 'far". A host can put that separator in its own description; a switch won't. */
static char *split_descriptions(char *both, enum node_type near_type)
{
	static const char separator[] = "' - '";
	char *split = strstr(both, separator);

	if (!split)
		return NULL;
	for (char *later = split; later && near_type != NODE_SWITCH;
	     later = strstr(later + 1, separator))
		split = later;
	*split = '\0';
	return split + strlen(separator);
}

static bool scan_listed_port(struct scan *scan, char *at, enum node_type type,
			     struct stated_link *link)
{
	char *start = strchr(at, '\''), *end = strrchr(at, '\''), *far_description;
	enum node_type far_type;

	scan->form = FORM_PORT_LIST;
	if (start == end)
		return fail(scan, "this port's line is damaged or cut short");
	*start++ = '\0';
	*end = '\0';
	take_rate(&at, link);
	at += strcspn(at, "-");
	if (!take(&at, "-"))
		return note_listed_node(scan, type, &link->near, start);
	far_description = split_descriptions(start, type);
	if (!far_description || !take_listed_end(&at, &far_type, &link->far))
		return fail(scan, "this port's line is damaged or cut short");
	return note_listed_node(scan, type, &link->near, start) &&
	       note_listed_node(scan, far_type, &link->far, far_description) &&
	       add_link(scan, link);
}

static bool scan_line(struct scan *scan, char *line)
{
	struct stated_link link = { 0 };
	enum node_type type;

	if (scan->form != FORM_PORT_LIST) {
		if (starts_port_line(line))
			return scan_port_line(scan, line);
		if (starts_record(&line, &type))
			return scan_record(scan, line, type);
	}
	scan_assignment(scan, line);
	if (scan->form != FORM_RECORDS && take_listed_end(&line, &type, &link.near))
		return scan_listed_port(scan, line, type, &link);
	return true;
}

bool topology_scan(struct statements *statements, char *text)
{
	struct scan scan = { .out = statements };

	while (*text) {
		char *line = text, *end = text + strcspn(text, "\r\n");

		/* A terminal's log can end a line with several CRs. */
		text = end + strspn(end, "\r");
		text += *text == '\n';
		*end = '\0';
		scan.line++;
		if (!scan_line(&scan, line))
			return false;
	}
	return true;
}

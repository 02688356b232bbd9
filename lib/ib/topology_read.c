/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes a fabric of what a topology file states, and checks that it fits together. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/base/plain_text.h"
#include "lib/ib/topology_scan.h"

static bool build_nodes(struct statements *stated, struct fabric *fabric)
{

	size_t ports = 0;

	array_for_each(from, &stated->nodes) {
		struct fabric_node *node;

		ports += from->port_count;
		if (ports > TOPOLOGY_MAX_PORTS) {
			diag_error(stated->diags, (struct place){ stated->name, from->line },
				   "more than %d ports, which is past the limit",
				   TOPOLOGY_MAX_PORTS);
			return false;
		}
		node = fabric_add_node(fabric, from->type, from->guid, from->port_count,
				       from->description);
		if (!node)
			return !diag_no_memory(stated->diags);
		from->built = node;
		node->system_guid = from->system_guid;
		node->vendor_id = from->vendor_id;
		node->device_id = from->device_id;
		if (node->type != NODE_SWITCH)
			continue;
		node->ports[0].lid = from->lid;
		node->ports[0].lmc = from->lmc;
		if (from->port0_guid)
			node->ports[0].guid = from->port0_guid;
	}
	return true;
}

static struct fabric_port *resolve_end(struct statements *stated, const struct stated_end *end,
				       struct place place)
{
	const struct stated_node *node = topology_stated_node(stated, end->id);
	struct fabric_port *port;

	if (!node) {
		diag_error(stated->diags, place,
			   "this port is cabled to \"%.80s\", which the file does not describe, %s",
			   end->id,
			   stated->grouped ?
				   "and ibnetdiscover -g leaves out the routers of a chassis; save "
				   "the output again, whole and without -g" :
				   "so it may be cut short" SAVE_AGAIN);
		return NULL;
	}
	if (end->number > node->port_count) {
		diag_error(stated->diags, place,
			   "\"%.80s\" has no port %u: line %u gives it %u" SAVE_AGAIN, end->id,
			   end->number, node->line, node->port_count);
		return NULL;
	}
	port = &node->built->ports[end->number];
	if (node->type == NODE_SWITCH)
		return port;
	if (end->guid && port->guid && end->guid != port->guid) {
		diag_error(stated->diags, place,
			   "port %u of \"%.80s\" has another GUID on an earlier line" SAVE_AGAIN,
			   end->number, end->id);
		return NULL;
	}
	port->guid = end->guid ? end->guid : port->guid;
	port->lid = end->lid ? end->lid : port->lid;
	port->lmc = end->lmc ? end->lmc : port->lmc;
	return port;
}

static bool build_link(struct statements *stated, const struct stated_link *link)
{
	struct place place = { stated->name, link->line };
	struct fabric_port *near = resolve_end(stated, &link->near, place);
	struct fabric_port *far = near ? resolve_end(stated, &link->far, place) : NULL;
	const struct fabric_port *taken;

	if (!far)
		return false;
	taken = near->peer && near->peer != far ? near : far;
	if (near == far || (taken->peer && taken->peer != near)) {
		diag_error(stated->diags, place,
			   "port %u of node 0x%016" PRIx64 " has two cables; if two devices share "
			   "that GUID, unplug one" SAVE_AGAIN,
			   taken->number, taken->node->guid);
		return false;
	}
	fabric_link(near, far);
	if (link->rate_mbps && (!near->rate_mbps || link->rate_mbps < near->rate_mbps)) {
		near->rate_mbps = far->rate_mbps = link->rate_mbps;
		near->lane_mbps = far->lane_mbps = link->lane_mbps;
	}
	return true;
}

/* Files written by hand for ibsim leave port GUIDs out, and mean ibsim's own rule. */
static void derive_port_guids(struct fabric *fabric)
{
	for (size_t i = 0; i < fabric->node_count; i++) {
		struct fabric_node *node = fabric->nodes[i];

		for (unsigned int n = 1; node->type != NODE_SWITCH && n <= node->port_count; n++)
			if (node->ports[n].peer && !node->ports[n].guid)
				node->ports[n].guid = node->guid + n;
	}
}

static bool build(struct statements *stated, struct fabric *fabric)
{
	if (!build_nodes(stated, fabric))
		return false;
	array_for_each(link, &stated->links)
		if (!build_link(stated, link))
			return false;
	derive_port_guids(fabric);
	if (fabric_finish(fabric))
		return !diag_no_memory(stated->diags);
	if (!fabric->endport_count) {
		diag_error(
			stated->diags, (struct place){ stated->name, stated->nodes.items->line },
			"the port of \"%.80s\" has no link, so ibnetdiscover saw no fabric; check "
			"it with ibstat, or choose another with ibnetdiscover -C CARD -P PORT",
			stated->nodes.items->description);
		return false;
	}
	if (fabric_find_endport(fabric, stated->sm_guid))
		fabric->sm_guid = stated->sm_guid;
	return true;
}

/* What operators run in place of ibnetdiscover, and text that gives each away. */
static const struct {
	const char *mark;
	const char *what;
} other_outputs[] = {
	{ "] ==(", "the output of iblinkinfo" },
	{ "\t: 0x", "the output of ibnodes, ibhosts or ibswitches" },
	{ "Physical state:", "the output of ibstat" },
	{ "phys state:", "the output of ibstatus" },
	{ "hca_id:", "the output of ibv_devinfo" },
	{ "START_NODES", "ibdiagnet's db_csv file" },
	{ " SystemGUID:", "a list of links from ibdiagnet or OpenSM" },
	{ "ibwarn:", "what a failed run of ibnetdiscover printed" },
	{ "iberror:", "what a failed run of ibnetdiscover printed" },
};

static const char *recognise_other_output(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(other_outputs); i++)
		if (strstr(text, other_outputs[i].mark))
			return other_outputs[i].what;
	return NULL;
}

static bool read_text(struct statements *stated, char *text, struct fabric *fabric)
{
	const char *other = recognise_other_output(text);

	if (!topology_scan(stated, text))
		return false;
	if (stated->nodes.count)
		return build(stated, fabric);
	diag_error(stated->diags, WHOLE_FILE(stated->name),
		   "%s%s; give the output of ibnetdiscover or ibnetdiscover -p, run as root",
		   other ? "this is not a topology file, but " :
			   "no switch or card is described here",
		   other ? other : "");
	return false;
}

struct fabric *topology_parse(const char *name, const char *text, size_t size, struct diags *diags)
{
	struct statements stated = { .name = name, .diags = diags };
	struct fabric *fabric = fabric_new();
	struct buf copy = { 0 };
	int error = plain_text(text, size, &copy);
	bool fine = false;

	stated.arena = arena_new();
	stated.by_id = json_object();
	if (!fabric || !stated.arena || !stated.by_id || error == -ENOMEM)
		diag_no_memory(diags);
	else if (error)
		diag_error(diags, WHOLE_FILE(name),
			   "this is not a text file: it has a NUL byte, so it is UTF-16 or binary; "
			   "give the output of ibnetdiscover, uncompressed and saved as UTF-8");
	else
		fine = read_text(&stated, copy.data, fabric);

	buf_free(&copy);
	array_free(&stated.nodes);
	array_free(&stated.links);
	json_decref(stated.by_id);
	arena_free(stated.arena);
	if (fine)
		return fabric;
	fabric_unref(fabric);
	return NULL;
}

struct fabric *topology_read(const char *path, struct diags *diags)
{
	const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
	struct fabric *fabric = NULL;
	struct buf text = { 0 };
	int error = file_read_input(path, TOPOLOGY_MAX_BYTES, &text);

	if (error == -EFBIG)
		diag_error(diags, WHOLE_FILE(name), "larger than %u MiB, the limit for a topology",
			   TOPOLOGY_MAX_BYTES >> 20);
	else if (error)
		diag_error(diags, WHOLE_FILE(name),
			   "cannot read the topology: %s; make one with `ibnetdiscover > FILE`",
			   strerror(-error));
	else
		fabric = topology_parse(name, buf_text(&text), text.length, diags);
	buf_free(&text);
	return fabric;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Collects the devices to enroll, and writes them as inventory sections. */
#include "cli/enroll/enroll.h"

#include <inttypes.h>
#include <string.h>

#include "lib/base/text.h"

int enrollment_start(struct enrollment *enrollment, const struct fabric *fabric,
		     const struct policy *known, const struct name_map *map, struct diags *diags)
{
	*enrollment = (struct enrollment){
		.fabric = fabric, .known = known, .map = map, .arena = arena_new()
	};
	if (enrollment->arena)
		enrollment->switch_names =
			arena_array(enrollment->arena, fabric->node_count, sizeof(const char *));
	return enrollment->switch_names ? 0 : diag_no_memory(diags);
}

void enrollment_free(struct enrollment *enrollment)
{
	array_free(&enrollment->switches);
	array_free(&enrollment->ports);
	arena_free(enrollment->arena);
}

static bool port_has_twin(const struct fabric *fabric, size_t at)
{
	uint64_t guid = fabric->endports[at]->guid;

	return (at && fabric->endports[at - 1]->guid == guid) ||
	       (at + 1 < fabric->endport_count && fabric->endports[at + 1]->guid == guid);
}

/* A switch is enrolled by its node GUID, which need not be its port's. */
static bool switch_has_twin(const struct fabric *fabric, const struct fabric_node *node)
{
	size_t at = node->index;

	return node->type == NODE_SWITCH &&
	       ((at && fabric->nodes[at - 1]->guid == node->guid) ||
		(at + 1 < fabric->node_count && fabric->nodes[at + 1]->guid == node->guid));
}

bool enrollment_admits(struct enrollment *enrollment, size_t endport_index, struct diags *diags)
{
	const struct fabric *fabric = enrollment->fabric;
	const struct fabric_port *port = fabric->endports[endport_index];
	const struct fabric_node *node = port->node;
	uint64_t guid = node->type == NODE_SWITCH ? node->guid : port->guid;

	if (fabric_is_aggregation_node(node)) {
		enrollment->aggregation_nodes++;
		return false;
	}
	if (!guid_is_valid(guid)) {
		diag_warning(diags, NOWHERE,
			     "\"%s\" is left out, because 0x%016" PRIx64
			     " cannot be a GUID; give it "
			     "a real one, then run enroll --update",
			     node->description, guid);
		return false;
	}
	if (port_has_twin(fabric, endport_index) || switch_has_twin(fabric, node)) {
		diag_warning(diags, NOWHERE,
			     "\"%s\" is left out, because another port has its GUID 0x%016" PRIx64
			     " too; give one of them a new GUID, then run enroll --update",
			     node->description,
			     port_has_twin(fabric, endport_index) ? port->guid : node->guid);
		return false;
	}
	return true;
}

void enrollment_add(struct enrollment *enrollment, const struct fabric_port *endport)
{
	struct enrolled_switch new_switch = { .node = endport->node };
	struct enrolled_port new_port = { .port = endport };

	if (endport->node->type == NODE_SWITCH)
		array_add(&enrollment->switches, new_switch);
	else
		array_add(&enrollment->ports, new_port);
}

int enrollment_of_all(struct enrollment *enrollment, const struct fabric *fabric,
		      const struct name_map *map, struct diags *diags)
{
	int error = enrollment_start(enrollment, fabric, NULL, map, diags);

	for (size_t i = 0; !error && i < fabric->endport_count; i++)
		if (enrollment_admits(enrollment, i, diags))
			enrollment_add(enrollment, fabric->endports[i]);
	if (enrollment->aggregation_nodes)
		diag_note(diags, NOWHERE,
			  "SHARP aggregation nodes are part of their switches, and are left out "
			  "(%zu)",
			  enrollment->aggregation_nodes);
	return error ? error : enrollment_name(enrollment, diags);
}

/* Ends a line. Where the name does not show the description, a comment does. */
static void end_line(struct buf *out, const struct fabric_node *node, enum naming unnamed)
{
	if (unnamed && *node->description) {
		buf_puts(out, "  # ");
		for (size_t i = 0; node->description[i] && i < 64; i++) {
			const char *byte = &node->description[i];

			buf_add(out, *byte >= ' ' && *byte <= '~' ? byte : "?", 1);
		}
	}
	buf_putc(out, '\n');
}

static bool starts_host(const struct enrolled_port *ports, size_t i)
{
	return !i || strcmp(ports[i - 1].host, ports[i].host) != 0;
}

void enrollment_write_port(const struct enrollment *enrollment, const struct enrolled_port *hca,
			   struct buf *out)
{
	const char *at = enrollment_switch_of(enrollment, hca->port);

	buf_printf(out, "    port \"%s\" { guid = 0x%016" PRIx64, hca->name, hca->port->guid);
	if (at)
		buf_printf(out, "  at = \"%s/%u\"", at, hca->port->peer->number);
	buf_puts(out, " }");
}

void enrollment_write(const struct enrollment *enrollment, struct buf *out)
{
	const struct enrolled_switch *sw = enrollment->switches.items;
	const struct enrolled_port *ports = enrollment->ports.items;
	size_t count = enrollment->ports.count;

	for (size_t i = 0; i < enrollment->switches.count; i++) {
		buf_printf(out, "%sswitch \"%s\" { guid = 0x%016" PRIx64 " }", i ? "" : "\n",
			   sw[i].name, sw[i].node->guid);
		end_line(out, sw[i].node, sw[i].unnamed);
	}
	for (size_t i = 0; i < count; i++) {
		if (ports[i].joins)
			continue;
		if (starts_host(ports, i))
			buf_printf(out, "\nhost \"%s\" {\n", ports[i].host);
		enrollment_write_port(enrollment, &ports[i], out);
		end_line(out, ports[i].port->node, ports[i].unnamed);
		if (i + 1 == count || starts_host(ports, i + 1))
			buf_puts(out, "}\n");
	}
}

static json_t *port_to_json(const struct enrollment *enrollment, const struct enrolled_port *hca)
{
	const struct fabric_port *port = hca->port;
	const char *at = enrollment_switch_of(enrollment, port);

	return json_pack("{ss so so so}", "name", hca->name, "guid", json_guid(port->guid), "at",
			 at ? json_sprintf("%s/%u", at, port->peer->number) : json_null(),
			 "description", json_text(port->node->description));
}

json_t *enrollment_to_json(const struct enrollment *enrollment)
{
	const struct enrolled_port *ports = enrollment->ports.items;
	size_t count = enrollment->ports.count;
	json_t *switches = json_array(), *hosts = json_array();

	array_for_each(sw, &enrollment->switches)
		switches = json_append(switches,
				       json_pack("{ss so so sb}", "name", sw->name, "guid",
						 json_guid(sw->node->guid), "description",
						 json_text(sw->node->description), "named_by_guid",
						 sw->unnamed != NAMING_FINE));
	for (size_t i = 0; i < count;) {
		const struct enrolled_port *first = &ports[i];
		json_t *host_ports = json_array();

		do
			host_ports = json_append(host_ports, port_to_json(enrollment, &ports[i]));
		while (++i < count && !starts_host(ports, i));
		hosts = json_append(hosts,
				    json_pack("{ss sb so}", "name", first->host, "named_by_guid",
					      first->unnamed != NAMING_FINE, "ports", host_ports));
	}
	return json_pack("{so so}", "switches", switches, "hosts", hosts);
}

void enrollment_write_file(const struct enrollment *enrollment, struct buf *out)
{
	buf_printf(out,
		   "# The inventory: each port's GUID, and the switch port that it is cabled to.\n"
		   "# Names came from %sthe devices' own descriptions: review them. Edit freely;\n"
		   "# `ibtenant enroll --update` keeps your names, comments and layout.\n",
		   enrollment->map && enrollment->map->rows.count ? "a map and " : "");
	enrollment_write(enrollment, out);
}

int enroll_inventory(const struct fabric *fabric, struct buf *out, struct diags *diags)
{
	struct enrollment enrollment;
	int error = enrollment_of_all(&enrollment, fabric, NULL, diags);

	if (!error)
		enrollment_write_file(&enrollment, out);
	enrollment_free(&enrollment);
	return !error && out->failed ? diag_no_memory(diags) : error;
}

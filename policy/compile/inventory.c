/* SPDX-License-Identifier: BSD-2-Clause */
/* Links switches, hosts and their ports, and the ports that are named only by GUID. */
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "policy/compile/compiler.h"
#include "policy/limits.h"

#define GUID_EXAMPLE "0x0002c90300000101"

/* A port before it has its place in the order of GUIDs. */
struct found_port {
	struct inventory_port port;
	const struct inventory_port **slot; /* in its host's list; NULL for a bare GUID */
};

struct found_ports ARRAY_OF(struct found_port);

static void add_switch(struct compiler *compiler, struct inventory_switch *switches,
		       const struct keyed *entry)
{
	const struct section *section = entry->item;
	struct inventory_switch *added = &switches[compiler->policy->switch_count];
	const struct inventory_switch *first;

	if (added > switches && added[-1].guid == entry->key) {
		diag_error(compiler->diags, section->place,
			   "switch '%s' has the GUID of switch '%s' (%s); correct or remove one",
			   section->name, added[-1].name, name_of_place(added[-1].place).text);
		compiler_lose(compiler, section);
		return;
	}
	*added = (struct inventory_switch){ entry->key, section->name, section->place };
	compiler->policy->switch_count++;
	first = name_index_add(&compiler->compiled->switches, added->name, added);
	if (first)
		report_defined_twice(compiler, section, first->place);
}

static bool link_switches(struct compiler *compiler)
{
	const struct section_list *list = &compiler->sections[SECTION_SWITCH];
	struct inventory_switch *switches =
		compiler_array(compiler, list->count, sizeof(*switches));
	struct keyed_list order = { 0 };
	bool linked;

	for (size_t i = 0; i < list->count; i++) {
		const struct value *guid =
			compiler_require(compiler, list->items[i], FIELD_GUID, GUID_EXAMPLE);

		if (guid)
			array_add(&order, (struct keyed){ guid->number, .item = list->items[i] });
	}
	compiler->policy->switches = switches;
	linked = switches && compiler_sort(compiler, &order);
	for (size_t i = 0; linked && i < order.count; i++)
		add_switch(compiler, switches, &order.items[i]);
	array_free(&order);
	return linked;
}

static void pin_port(struct compiler *compiler, struct inventory_port *port,
		     const struct section *section)
{
	const struct value *at = section_value(section, FIELD_AT);
	struct keyed_list found = { 0 };

	if (!at)
		return;
	port->at_port = (uint8_t)at->number;
	port->at = name_index_find(&compiler->compiled->switches, at->text, strlen(at->text));
	if (port->at)
		return;
	/* It may be the switch's GUID; if not, this reports it. */
	select_switches(compiler, at->text, value_place(section, at), &found);
	if (found.failed)
		diag_no_memory(compiler->diags);
	else if (found.count == 1)
		port->at = found.items->item;
	else if (found.count)
		diag_error(compiler->diags, value_place(section, at),
			   "a port is cabled to one switch, not to '%.80s'; name it", at->text);
	array_free(&found);
}

static bool find_host_ports(struct compiler *compiler, const struct section *section,
			    struct host *host, struct found_ports *found)
{
	if (section->child_count > POLICY_MAX_HOST_PORTS) {
		diag_error(
			compiler->diags, section->place,
			"host '%s' has over %d ports; split it into the hosts that it stands for",
			host->name, POLICY_MAX_HOST_PORTS);
		return false;
	}
	if (!section->child_count && !lost_any(&compiler->lost))
		diag_error(
			compiler->diags, section->place,
			"host '%s' has no port; add port \"mlx5_0\" { guid = ... }, or remove it",
			host->name);
	host->ports =
		compiler_array(compiler, section->child_count, sizeof(struct inventory_port *));
	if (!host->ports)
		return false;
	for (uint32_t i = 0; i < section->child_count; i++) {
		const struct section *child = &section->children[i];
		const struct value *guid =
			compiler_require(compiler, child, FIELD_GUID, GUID_EXAMPLE);
		struct found_port port = {
			{ .host = host, .name = child->name, .place = child->place },
			&host->ports[host->port_count]
		};

		if (i && !strcasecmp(child[-1].name, child->name)) {
			report_defined_twice(compiler, child, child[-1].place);
		} else if (guid) {
			port.port.guid = guid->number;
			pin_port(compiler, &port.port, child);
			array_add(found, port);
			host->port_count++;
		}
	}
	return true;
}

static bool link_hosts(struct compiler *compiler, struct found_ports *found)
{
	const struct section_list *list = &compiler->sections[SECTION_HOST];
	struct host *hosts = compiler_array(compiler, list->count, sizeof(*hosts));

	compiler->policy->hosts = hosts;
	for (size_t i = 0; hosts && i < list->count; i++) {
		const struct section *section = list->items[i];
		struct host *host = &hosts[compiler->policy->host_count];
		const struct host *first;

		*host = (struct host){ .name = section->name, .place = section->place };
		first = name_index_add(&compiler->compiled->hosts, host->name, host);
		if (first) {
			report_defined_twice(compiler, section, first->place);
			continue;
		}
		if (keyword_find(host->name) != KEYWORD_COUNT)
			diag_error(compiler->diags, host->place,
				   "'%s' is a keyword and cannot name a host; rename it",
				   host->name);
		compiler->policy->host_count++;
		if (!find_host_ports(compiler, section, host, found))
			return false;
	}
	return hosts;
}

static void find_bare_guids(const struct section_list *list, struct found_ports *found)
{
	const uint64_t member_fields = FIELD_BIT(FIELD_HOSTS) | FIELD_BIT(FIELD_FULL) |
				       FIELD_BIT(FIELD_LIMITED) | FIELD_BIT(FIELD_BOTH);

	for (size_t i = 0; i < list->count; i++) {
		const struct section *section = list->items[i];

		for (uint32_t v = 0; v < section->value_count; v++) {
			const struct value *value = &section->values[v];
			struct found_port port = { .port = {
							   .guid = value->number,
							   .place = value_place(section, value) } };

			if (value->number && (member_fields & FIELD_BIT(value->field)))
				array_add(found, port);
		}
	}
}

static void add_port(struct compiler *compiler, const struct found_port *found)
{
	const struct policy *policy = compiler->policy;
	struct inventory_port *port = &compiler->ports[policy->port_count];

	/* Hosts' ports were found first, so a bare GUID never comes before the port it names. */
	if (port > compiler->ports && port[-1].guid == found->port.guid) {
		if (!found->slot)
			return;
		diag_error(compiler->diags, found->port.place,
			   "%s:%s has the GUID 0x%016" PRIx64 " of %s (%s); correct or remove one",
			   found->port.host->name, found->port.name, port[-1].guid,
			   name_of_port(policy, port[-1].guid).text,
			   name_of_place(port[-1].place).text);
		*found->slot = &port[-1];
		return;
	}
	compiler->policy->port_count++;
	*port = found->port;
	if (found->slot)
		*found->slot = port;
	if (port->at)
		array_add(&compiler->compiled->pins,
			  (struct keyed){ pin_key(policy, port->at, port->at_port), .item = port });
}

static bool link_ports(struct compiler *compiler, const struct found_ports *found)
{
	struct keyed_list order = { .failed = found->failed };
	bool linked;

	if (array_reserve(&order, found->count))
		array_for_each(port, found)
			order.items[order.count++] =
				(struct keyed){ port->port.guid, .item = port };
	compiler->ports = compiler_array(compiler, found->count, sizeof(*compiler->ports));
	compiler->policy->ports = compiler->ports;
	linked = compiler->ports && compiler_sort(compiler, &order);
	for (size_t i = 0; linked && i < order.count; i++) {
		if (i + LOOK_AHEAD < order.count)
			__builtin_prefetch(order.items[i + LOOK_AHEAD].item);
		add_port(compiler, order.items[i].item);
	}
	array_free(&order);
	return linked;
}

static bool check_pins(struct compiler *compiler)
{
	struct keyed_list *list = &compiler->compiled->pins;
	const struct keyed *pins = list->items;

	if (!compiler_sort(compiler, list))
		return false;
	for (size_t i = 1; i < list->count; i++) {
		const struct inventory_port *first = pins[i - 1].item;
		const struct inventory_port *port = pins[i].item;

		if (pins[i - 1].key == pins[i].key)
			diag_error(compiler->diags, port->place,
				   "%s is pinned to %s/%u, and so is %s (%s); correct one, or run "
				   "'ibtenant enroll --update'",
				   name_of_port(compiler->policy, port->guid).text, port->at->name,
				   port->at_port, name_of_port(compiler->policy, first->guid).text,
				   name_of_place(first->place).text);
	}
	return true;
}

bool link_inventory(struct compiler *compiler)
{
	static const enum section_kind with_members[] = { SECTION_MANAGEMENT, SECTION_TENANT,
							  SECTION_SHARE,      SECTION_SERVICE,
							  SECTION_PARTITION,  SECTION_LEASES,
							  SECTION_ISOLATED };
	struct compiled_policy *compiled = compiler->compiled;
	struct found_ports found = { 0 };
	bool linked;

	if (!name_index_init(&compiled->switches, compiled->arena,
			     compiler->sections[SECTION_SWITCH].count) ||
	    !name_index_init(&compiled->hosts, compiled->arena,
			     compiler->sections[SECTION_HOST].count))
		return !diag_no_memory(compiler->diags);
	linked = link_switches(compiler) && link_hosts(compiler, &found);
	for (size_t i = 0; i < ARRAY_SIZE(with_members); i++)
		find_bare_guids(&compiler->sections[with_members[i]], &found);
	linked = linked && link_ports(compiler, &found) && check_pins(compiler);
	array_free(&found);
	return linked;
}

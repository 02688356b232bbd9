/* SPDX-License-Identifier: BSD-2-Clause */
/* Links what has been isolated to its ports. No edit of the inventory can make this pass fail. */
#include "policy/compile/compiler.h"

static bool link_ports(struct compiler *compiler, const struct section *section,
		       struct isolated_host *isolated)
{
	struct keyed_list found = { 0 };
	const struct port_query query = { .policy = compiler->policy,
					  .nameable = NAMES_PORTS,
					  .found = &found };
	size_t stated;

	for (uint32_t i = 0; i < section->value_count; i++)
		if (section->values[i].field == FIELD_HOSTS)
			select_ports(&query, section->values[i].text);
	stated = found.count;
	select_ports(&query, section->name);
	if (compiler_sort(compiler, &found))
		isolated->ports =
			compiler_array(compiler, found.count, sizeof(struct inventory_port *));
	for (size_t i = 0; isolated->ports && i < found.count; i++) {
		const struct inventory_port *named = found.items[i].item;
		struct inventory_port *port;

		if (!named || (i && found.items[i - 1].item == named))
			continue;
		port = &compiler->ports[named - compiler->policy->ports];
		isolated->ports[isolated->port_count++] = port;
		if (!port_is_out_for_repair(port))
			port->isolated = isolated;
	}
	isolated->has_new_ports = isolated->port_count > stated;
	array_free(&found);
	return isolated->ports;
}

bool link_isolated(struct compiler *compiler)
{
	const struct section_list *list = &compiler->sections[SECTION_ISOLATED];
	struct isolated_host *all = compiler_array(compiler, list->count, sizeof(*all));

	compiler->policy->isolated = all;
	for (size_t i = 0; all && i < list->count; i++) {
		const struct section *section = list->items[i];
		const struct value *reason = section_value(section, FIELD_REASON);

		all[i] = (struct isolated_host){
			.name = section->name,
			.reason = reason ? reason->text : NULL,
			.since = (int64_t)section_number(section, FIELD_SINCE, 0),
			.owner = (uint32_t)section_number(section, FIELD_OWNER, 0),
			.repair = section_number(section, FIELD_REPAIR, false),
			.place = section->place,
		};
		compiler->policy->isolated_count++;
		if (!link_ports(compiler, section, &all[i]))
			return false;
	}
	return all;
}

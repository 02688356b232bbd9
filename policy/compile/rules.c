/* SPDX-License-Identifier: BSD-2-Clause */
/* Links the fabric-wide rules: the choice of routing, and `never` and `must`. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "policy/compile/compiler.h"

bool link_routing(struct compiler *compiler)
{
	const struct section *section = compiler_single(compiler, SECTION_ROUTING);
	struct routing_choice *routing = &compiler->policy->routing;

	if (!section)
		return true;
	routing->place = section->place;
	routing->engines = compiler_array(compiler, section->value_count, sizeof(const char *));
	routing->roots = link_switch_list(compiler, section, FIELD_ROOTS, &routing->root_count);
	if (!routing->engines || !routing->roots)
		return false;
	for (uint32_t i = 0; i < section->value_count; i++)
		if (section->values[i].field == FIELD_ENGINE)
			routing->engines[routing->engine_count++] = section->values[i].text;
	return true;
}

static bool select_side(struct compiler *compiler, const struct section *section, enum field field,
			struct keyed_list *found)
{
	struct port_query query = {
		compiler->policy, NAMES_PARTITIONS, section->place, compiler->diags, found,
		&compiler->lost
	};
	bool all_known = true;

	if (!section_value(section, field) && field != FIELD_FROM_ALL_BUT)
		diag_error(compiler->diags, section->place,
			   "%s '%s' names nothing in '%s'; add %s = {\"NAME\"}",
			   section_rules[section->kind].name, section->name,
			   field_rules[field].name, field_rules[field].name);
	for (uint32_t i = 0; i < section->value_count; i++) {
		size_t before = found->count;

		if (section->values[i].field != field)
			continue;
		query.place = value_place(section, &section->values[i]);
		all_known &= select_ports(&query, section->values[i].text);
		if (!compiler_count_mentions(compiler, found->count - before, query.place))
			return false;
	}
	if (all_known && !found->count && section_value(section, field) &&
	    field != FIELD_FROM_ALL_BUT && !lost_any(&compiler->lost))
		diag_warning(compiler->diags, query.place,
			     "%s '%s' asserts nothing, as '%s' has no ports",
			     section_rules[section->kind].name, section->name,
			     field_rules[field].name);
	return compiler_sort(compiler, found);
}

static const struct asserted_port *
link_side(struct compiler *compiler, const struct section *section, enum field field, size_t *count)
{
	struct asserted_port *ports = NULL;
	struct keyed_list found = { 0 };

	if (select_side(compiler, section, field, &found))
		ports = compiler_array(compiler, found.count, sizeof(*ports));
	for (size_t i = 0; ports && i < found.count; i++) {
		const struct keyed *entry = &found.items[i];

		if (i && entry[-1].key == entry->key)
			continue;
		ports[(*count)++] = (struct asserted_port){ entry->key, entry->item };
		if (entry->item || lost_any(&compiler->lost))
			continue;
		if (field == FIELD_FROM_ALL_BUT)
			diag_error(compiler->diags, section->place,
				   "never '%s' excepts %s, which the rest of the policy does not "
				   "name; correct the GUID, or enroll the card",
				   section->name, name_of_port(compiler->policy, entry->key).text);
		else
			diag_warning(
				compiler->diags, section->place,
				"%s '%s' names %s, which the rest of the policy does not, so it "
				"counts only while that port is on the fabric; check the GUID",
				section_rules[section->kind].name, section->name,
				name_of_port(compiler->policy, entry->key).text);
	}
	array_free(&found);
	return ports;
}

/* A lease or a new tenant makes a new policy, so this is always worked out with them in it. */
static bool link_from_all(struct compiler *compiler, const struct section *section,
			  struct assertion *never)
{
	const struct policy *policy = compiler->policy;
	const struct asserted_port *excepted;
	struct asserted_port *ports;
	size_t count = 0;

	if (section_states(section, FIELD_FROM))
		diag_error(compiler->diags, section->place,
			   "never '%s' has both 'from' and 'from_all_but'; keep one of the two",
			   section->name);
	excepted = link_side(compiler, section, FIELD_FROM_ALL_BUT, &count);
	if (!excepted || !compiler_count_mentions(compiler, policy->port_count, section->place))
		return false;
	ports = compiler_array(compiler, policy->port_count, sizeof(*ports));
	for (size_t i = 0; ports && i < policy->port_count; i++) {
		const struct inventory_port *port = &policy->ports[i];

		if (!asserted_ports_have(excepted, count, port->guid) &&
		    !asserted_ports_have(never->to, never->to_count, port->guid))
			ports[never->from_count++] = (struct asserted_port){ port->guid, port };
	}
	never->from = ports;
	return ports;
}

static bool link_sides(struct compiler *compiler, const struct section *section,
		       struct assertion *assertion)
{
	assertion->from_all = section_states(section, FIELD_FROM_ALL_BUT);
	if (!assertion->from_all) {
		assertion->from = link_side(compiler, section, FIELD_FROM, &assertion->from_count);
		if (!assertion->from)
			return false;
	}
	assertion->to = link_side(compiler, section, FIELD_TO, &assertion->to_count);
	return assertion->to &&
	       (!assertion->from_all || link_from_all(compiler, section, assertion));
}

/* One of the services that idle ports keep, if a port of this side provides it. */
static const struct partition *idle_service_in(const struct policy *policy,
					       const struct asserted_port *side, size_t count)
{
	const struct partition *defaults = &policy->lease_pool.defaults;

	for (size_t u = 0; u < defaults->use_count; u++)
		for (size_t m = 0; m < defaults->uses[u]->member_count; m++)
			if (asserted_ports_have(side, count,
						defaults->uses[u]->members[m].port->guid))
				return defaults->uses[u];
	return NULL;
}

/*
 * A `never` outranks the services that free hosts keep. It cannot be an error instead, as the first
 * release gave those hosts none, and what it accepted must still load.
 */
static void deny_idle_ports(struct compiler *compiler, const struct assertion *never,
			    const struct partition *service, const struct asserted_port *side,
			    size_t count)
{
	bool first = true;

	for (size_t i = 0; service && i < count; i++) {
		if (!side[i].port || !side[i].port->idle)
			continue;
		compiler->ports[side[i].port - compiler->ports].idle = false;
		if (first)
			diag_warning(
				compiler->diags, never->place,
				"never '%s' keeps leasable ports such as %s from '%s', so they "
				"have no service between jobs; exempt them here, or move the "
				"service from 'uses' to 'may_use' in the leases section (%s)",
				never->name, name_of_port(compiler->policy, side[i].guid).text,
				service->name,
				name_of_place(compiler->policy->lease_pool.place).text);
		first = false;
	}
}

static void limit_idle_services(struct compiler *compiler, const struct assertion *never)
{
	const struct policy *policy = compiler->policy;

	deny_idle_ports(compiler, never, idle_service_in(policy, never->to, never->to_count),
			never->from, never->from_count);
	deny_idle_ports(compiler, never, idle_service_in(policy, never->from, never->from_count),
			never->to, never->to_count);
}

static bool link_assertion_kind(struct compiler *compiler, enum section_kind kind,
				struct assertion *assertions)
{
	const struct section_list *list = &compiler->sections[kind];

	for (size_t i = 0; i < list->count; i++) {
		const struct section *section = list->items[i];
		struct assertion *assertion = &assertions[compiler->policy->assertion_count++];

		if (i && !strcasecmp(list->items[i - 1]->name, section->name))
			report_defined_twice(compiler, section, list->items[i - 1]->place);
		assertion->name = section->name;
		assertion->must = kind == SECTION_MUST;
		assertion->place = section->place;
		if (!link_sides(compiler, section, assertion))
			return false;
		if (!assertion->must)
			limit_idle_services(compiler, assertion);
	}
	return true;
}

static int compare_assertions(const void *a, const void *b)
{
	const struct assertion *left = a;
	const struct assertion *right = b;
	int order = name_compare(left->name, right->name);

	return order ? order : COMPARE(left->must, right->must);
}

bool link_assertions(struct compiler *compiler)
{
	size_t count =
		compiler->sections[SECTION_NEVER].count + compiler->sections[SECTION_MUST].count;
	struct assertion *assertions = compiler_array(compiler, count, sizeof(*assertions));

	compiler->policy->assertions = assertions;
	if (!assertions || !link_assertion_kind(compiler, SECTION_NEVER, assertions) ||
	    !link_assertion_kind(compiler, SECTION_MUST, assertions))
		return false;
	qsort(assertions, count, sizeof(*assertions), compare_assertions);
	return true;
}

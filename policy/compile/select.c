/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns names, host lists and GUIDs into ports and switches. */
#include <string.h>
#include <strings.h>

#include "lib/base/hostlist.h"
#include "policy/compile/compiler.h"
#include "policy/limits.h"

struct list_walk {
	const struct port_query *query;
	const char *list;
};

static void add_port(const struct port_query *query, const struct inventory_port *port)
{
	array_add(query->found, (struct keyed){ port->guid, .item = port });
}

static bool stays_silent(const struct port_query *query, const char *name, size_t length)
{
	return !query->diags || (query->lost && lost_has(query->lost, name, length));
}

static int compare_port_name(const void *name, const void *port)
{
	return name_compare(name, (*(const struct inventory_port *const *)port)->name);
}

static bool select_host_port(const struct port_query *query, const struct host *host,
			     const char *name)
{
	const struct inventory_port **port = bsearch(name, host->ports, host->port_count,
						     sizeof(*host->ports), compare_port_name);
	struct suggestion suggestion = { .wanted = name };

	if (port) {
		add_port(query, *port);
		return true;
	}
	if (stays_silent(query, name, strlen(name)) || !host->port_count)
		return false;
	for (size_t i = 0; i < host->port_count; i++)
		suggestion_offer(&suggestion, host->ports[i]->name);
	diag_error(query->diags, query->place, "host '%s' has no port '%.255s'; did you mean '%s'?",
		   host->name, name, suggestion.best ? suggestion.best : host->ports[0]->name);
	return false;
}

/* Like a service's, a share's name stands for the hosts that it offers and not for their users. */
static bool stands_for(const struct partition *partition, const struct member *member)
{
	return !partition->owner || member->membership == MEMBER_FULL;
}

static bool host_is_within(const struct host *host, const struct partition *partition)
{
	size_t inside = 0;

	for (size_t i = 0; i < partition->member_count; i++)
		inside += partition->members[i].port->host == host &&
			  stands_for(partition, &partition->members[i]);
	return inside == host->port_count;
}

static bool select_partition(const struct port_query *query, const struct partition *partition,
			     const struct host *namesake)
{
	if (namesake && !host_is_within(namesake, partition)) {
		if (query->diags)
			diag_error(
				query->diags, query->place,
				"'%s' names both a host and a %s; write %s:PORT for the host, or "
				"rename one",
				partition->name, partition_noun(partition), namesake->name);
		return false;
	}
	for (size_t i = 0; i < partition->member_count; i++)
		if (stands_for(partition, &partition->members[i]))
			add_port(query, partition->members[i].port);
	return true;
}

static void select_management(const struct port_query *query)
{
	const struct policy *policy = query->policy;
	const struct partition *partition = policy_default_partition(policy);

	for (size_t i = 0; i < partition->member_count; i++)
		if (partition->members[i].port->management)
			add_port(query, partition->members[i].port);
}

static bool select_name(const struct port_query *query, const char *name, const char *list)
{
	const struct compiled_policy *compiled = compiled_of(query->policy);
	const char *colon = strchrnul(name, ':');
	const struct host *host = name_index_find(&compiled->hosts, name, (size_t)(colon - name));
	bool groups = query->nameable != NAMES_PORTS;
	const struct partition *partition = NULL;
	uint64_t guid;

	if (looks_like_guid(name) && parse_u64(name, &guid) && guid) {
		array_add(query->found,
			  (struct keyed){ guid, .item = policy_find_port(query->policy, guid) });
		return true;
	}
	if (groups)
		partition = policy_find_partition(query->policy, name);
	if (partition && (!partition->lease || query->nameable == NAMES_LEASES))
		return select_partition(query, partition, host);
	if (groups && !strcasecmp(name, MANAGEMENT)) {
		select_management(query);
		return true;
	}
	if (!host) {
		if (!stays_silent(query, name, (size_t)(colon - name)))
			report_unknown_host(query, name, list);
		return false;
	}
	if (*colon)
		return select_host_port(query, host, colon + 1);
	for (size_t i = 0; i < host->port_count; i++)
		add_port(query, host->ports[i]);
	return true;
}

static int visit_port_name(const char *name, void *context)
{
	const struct list_walk *walk = context;
	const struct port_query *query = walk->query;

	if (query->found->count <= POLICY_MAX_MENTIONS)
		return !select_name(query, name, walk->list);
	if (query->diags)
		diag_error(query->diags, query->place,
			   "this list expands to over %d ports; remove repeated ranges",
			   POLICY_MAX_MENTIONS);
	return 1;
}

/* Stops at the first name in error, so that a wrong range gives one message. */
static bool expand(const char *list, int (*visit)(const char *name, void *context), void *context,
		   struct place place, struct diags *diags)
{
	const char *problem = NULL;
	int result;

	if (!strpbrk(list, "[], "))
		return !visit(list, context);
	result = hostlist_expand(list, visit, context, &problem);
	if (result < 0 && diags && problem)
		diag_error(diags, place, "cannot expand '%.80s': %s", list, problem);
	else if (result < 0 && diags)
		diag_no_memory(diags);
	return !result;
}

bool select_ports(const struct port_query *query, const char *text)
{
	struct list_walk walk = { query, text };

	return expand(text, visit_port_name, &walk, query->place, query->diags);
}

static int select_guids(const struct policy *policy, enum nameable nameable, const char *selector,
			struct guids *guids, struct diags *diags)
{
	struct keyed_list found = { 0 };
	struct port_query query = { policy, nameable, NOWHERE, diags, &found, NULL };
	bool selected = select_ports(&query, selector);

	array_for_each(guid, guids)
		array_add(&found, (struct keyed){ .key = *guid });
	if (selected && (guids->failed || !keyed_sort(&found)))
		selected = !diag_no_memory(diags);
	if (selected)
		array_reset(guids);

	for (size_t i = 0; selected && i < found.count; i++)
		if (!i || found.items[i].key != found.items[i - 1].key)
			array_add(guids, found.items[i].key);
	array_free(&found);
	if (selected && guids->failed)
		selected = !diag_no_memory(diags);
	return selected ? 0 : -1;
}

int policy_select(const struct policy *policy, const char *selector, struct guids *guids,
		  struct diags *diags)
{
	return select_guids(policy, NAMES_LEASES, selector, guids, diags);
}

int policy_select_ports(const struct policy *policy, const char *selector, struct guids *guids,
			struct diags *diags)
{
	return select_guids(policy, NAMES_PORTS, selector, guids, diags);
}

struct switch_query {
	struct compiler *compiler;
	struct place place;
	struct keyed_list *found;
};

static int visit_switch_name(const char *name, void *context)
{
	const struct switch_query *query = context;
	const struct policy *policy = query->compiler->policy;
	struct diags *diags = compiler_name_diags(query->compiler, name);
	const struct inventory_switch *found =
		name_index_find(&query->compiler->compiled->switches, name, strlen(name));
	struct suggestion suggestion = { .wanted = name };
	uint64_t guid;

	if (!found && looks_like_guid(name) && parse_u64(name, &guid))
		found = policy_find_switch(policy, guid);
	if (found) {
		array_add(query->found, (struct keyed){ found->guid, .item = found });
		return 0;
	}
	for (size_t i = 0; worth_suggesting(diags) && i < policy->switch_count; i++)
		suggestion_offer(&suggestion, policy->switches[i].name);
	report_unknown_name(
		diags, query->place, "switch", &suggestion,
		"correct the name, or add switch \"NAME\" { guid = ... } to the inventory");
	return 1;
}

void select_switches(struct compiler *compiler, const char *list, struct place place,
		     struct keyed_list *found)
{
	struct switch_query query = { compiler, place, found };

	expand(list, visit_switch_name, &query, place, compiler->diags);
}

const struct inventory_switch **link_switch_list(struct compiler *compiler,
						 const struct section *section, enum field field,
						 size_t *count)
{
	const struct inventory_switch **switches = NULL;
	struct keyed_list found = { 0 };
	bool within_limit = true;

	for (uint32_t i = 0; within_limit && i < section->value_count; i++) {
		const struct value *value = &section->values[i];
		size_t before = found.count;

		if (value->field != field)
			continue;
		select_switches(compiler, value->text, value_place(section, value), &found);
		within_limit = compiler_count_mentions(compiler, found.count - before,
						       value_place(section, value));
	}
	if (within_limit && compiler_sort(compiler, &found))
		switches = compiler_array(compiler, found.count,
					  sizeof(const struct inventory_switch *));
	*count = 0;
	for (size_t i = 0; switches && i < found.count; i++) {
		const struct inventory_switch *item = found.items[i].item;

		if (!*count || switches[*count - 1] != item)
			switches[(*count)++] = item;
	}
	array_free(&found);
	return switches;
}

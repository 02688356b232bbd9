/* SPDX-License-Identifier: BSD-2-Clause */
/* show partitions and show partition, and what tenants and services have in common with them. */
#include "cli/show/partitions.h"

#include <stdlib.h>

#include "policy/explain.h"

static bool is_full(const struct member *member)
{
	return member->membership >= MEMBER_FULL;
}

/* Hosts lie in one array, by name, so their addresses are in order too. */
static int compare_members(const void *left, const void *right)
{
	const struct inventory_port *a = (*(const struct member *const *)left)->port;
	const struct inventory_port *b = (*(const struct member *const *)right)->port;

	if (!a->host || !b->host)
		return a->host == b->host ? COMPARE(a->guid, b->guid) : COMPARE(!a->host, !b->host);
	return a->host == b->host ? name_compare(a->name, b->name) : COMPARE(a->host, b->host);
}

/* The full or the limited members as a policy would name them: a whole host by its name alone. */
static json_t *member_names(const struct policy *policy, const struct partition *partition,
			    bool full)
{
	const struct member **members = calloc(partition->member_count + 1, sizeof(*members));
	json_t *names = json_array();
	size_t count = 0;

	if (!members)
		return json_append(names, NULL);
	for (size_t i = 0; i < partition->member_count; i++)
		if (is_full(&partition->members[i]) == full)
			members[count++] = &partition->members[i];
	qsort(members, count, sizeof(*members), compare_members);
	for (size_t i = 0; i < count; i++) {
		const struct host *host = members[i]->port->host;
		size_t last = host ? i + host->port_count - 1 : count;

		if (last < count && members[last]->port->host == host) {
			names = json_append(names, json_text(host->name));
			i = last;
		} else {
			names = json_append(names,
					    explain_port_name(policy, members[i]->port->guid));
		}
	}
	free(members);
	return names;
}

static json_t *add_keywords(json_t *names, const struct partition *partition, bool full)
{
	for (enum keyword keyword = 0; keyword < KEYWORD_COUNT; keyword++) {
		enum membership membership = partition->keywords[keyword].membership;

		if (membership != MEMBER_NONE && (membership >= MEMBER_FULL) == full)
			names = json_append(names, json_text(keyword_name(keyword)));
	}
	return names;
}

json_t *show_partition_json(const struct showing *showing, const struct partition *partition)
{
	const struct policy *policy = showing->policy;
	json_t *object = json_object();
	struct port_counts counts = { 0 };

	for (size_t i = 0; i < partition->member_count; i++)
		port_counts_add(&counts, showing->view, partition->members[i].port->guid);
	object = json_with(object, "name", json_text(partition->name));
	object = json_with(object, "pkey", json_pkey(partition->pkey));
	object = json_with(object, "kind", json_text(partition_noun(partition)));
	object = json_with(object, "hosts",
			   add_keywords(member_names(policy, partition, true), partition, true));
	object = json_with(object, "limited",
			   add_keywords(member_names(policy, partition, false), partition, false));
	object = json_with(object, "qos", json_text(partition->qos ? partition->qos->name : NULL));
	object = json_with(object, "sl", json_integer(partition->sl));
	object = json_with(object, "ipoib", json_boolean(partition->ipoib));
	object = json_with(object, "defined_at", explain_place(partition->place));
	return port_counts_put(object, showing, &counts);
}

static int compare_names(const void *a, const void *b)
{
	return name_compare((*(const struct partition *const *)a)->name,
			    (*(const struct partition *const *)b)->name);
}

json_t *show_partitions_of_kind(const struct showing *showing, enum partition_kind kind,
				json_t *(*describe)(const struct showing *,
						    const struct partition *))
{
	const struct policy *policy = showing->policy;
	const struct partition **found = calloc(policy->partition_count, sizeof(*found));
	size_t count = 0;
	json_t *list;

	if (!found)
		return NULL;
	for (size_t i = 0; i < policy->partition_count; i++)
		if (policy->partitions[i].kind == kind)
			found[count++] = &policy->partitions[i];
	qsort(found, count, sizeof(*found), compare_names);
	list = json_array();
	for (size_t i = 0; list && i < count; i++)
		list = json_append(list, describe(showing, found[i]));
	free(found);
	return list;
}

void show_format_members(struct buf *out, const json_t *partition)
{
	const json_t *limited = json_object_get(partition, "limited");

	format_hosts(out, json_object_get(partition, "hosts"));
	if (json_array_size(limited)) {
		buf_puts(out, "; limited: ");
		format_hosts(out, limited);
	}
}

const struct partition *show_find_partition(const struct showing *showing, const char *noun)
{
	const struct policy *policy = showing->policy;
	const struct partition *partition = policy_find_partition(policy, showing->name);
	enum word_kind kind = word_kind(showing->view, showing->name);
	struct suggestion suggestion = { .wanted = showing->name };

	if (partition)
		return partition;
	if (kind == WORD_PKEY)
		return lookup_pkey(showing->cli, policy, showing->name);
	if (kind == WORD_LID) {
		cli_fail(showing->cli,
			 "there is no %s '%s': write a key as 0x0010 or pkey:16, and for a LID use "
			 "'ibtenant show port'",
			 noun, showing->name);
		return NULL;
	}
	for (size_t i = 0; i < policy->partition_count; i++)
		if (policy->partitions[i].kind == PARTITION_TENANT || strcmp(noun, "tenant") != 0)
			suggestion_offer(&suggestion, policy->partitions[i].name);
	show_unknown(showing, noun, &suggestion);
	return NULL;
}

json_t *show_member_ports(const struct showing *showing, const struct partition *partition)
{
	struct guids guids = { 0 };

	for (size_t i = 0; i < partition->member_count; i++)
		array_add(&guids, partition->members[i].port->guid);
	return show_ports(showing, &guids);
}

static json_t *build_partitions(const struct showing *showing)
{
	json_t *list = json_array();

	for (size_t i = 0; list && i < showing->policy->partition_count; i++)
		list = json_append(list,
				   show_partition_json(showing, &showing->policy->partitions[i]));
	return json_pack("{so}", "partitions", list);
}

static void format_partitions(struct buf *out, const json_t *result)
{
	static const struct column columns[] = {
		{ "PKEY", "pkey", NULL },
		{ "NAME", "name", NULL },
		{ "KIND", "kind", NULL },
		{ "SL", "sl", NULL },
		{ "IPOIB", "ipoib", NULL },
		{ "DEFINED AT", "defined_at", NULL },
		{ "MEMBERS", NULL, show_format_members },
		{ NULL, NULL, NULL },
	};

	table_format(out, "", columns, json_object_get(result, "partitions"));
}

const struct command show_partitions = {
	.name = "partitions",
	.summary = "list every key in use, whatever it is for",
	.description = SHOW_HELP,
	.options = show_options,
	.run = show_run,
	.form = &(const struct show_form){ .build = build_partitions, .format = format_partitions },
};

static json_t *build_partition(const struct showing *showing)
{
	const struct partition *partition = show_find_partition(showing, "partition");

	if (!partition)
		return NULL;
	return json_with(show_partition_json(showing, partition), "ports",
			 show_member_ports(showing, partition));
}

static void format_partition(struct buf *out, const json_t *partition)
{
	static const struct column fields[] = {
		{ "Name", "name", NULL },
		{ "Kind", "kind", NULL },
		{ "Key", "pkey", NULL },
		{ "Defined at", "defined_at", NULL },
		{ "Members", NULL, show_format_members },
		{ "QoS class", "qos", NULL },
		{ "Service level", "sl", NULL },
		{ "IPoIB", "ipoib", NULL },
		{ NULL, NULL, NULL },
	};

	fields_format(out, fields, partition);
	buf_putc(out, '\n');
	show_port_table(out, partition, "It names no ports.");
}

const struct command show_partition = {
	.name = "partition",
	.usage = "NAME",
	.summary = "show what a key is for, by name or key",
	.description = SHOW_HELP,
	.options = show_options,
	.min_words = 1,
	.max_words = 1,
	.run = show_run,
	.form = &(const struct show_form){ .build = build_partition, .format = format_partition },
};

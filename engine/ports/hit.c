/* SPDX-License-Identifier: BSD-2-Clause */
/* From ports to the tenants that depend on them. */
#include "engine/ports/hit.h"

#include "lib/base/hostlist.h"

/* Of the tenants in a message. The JSON has them all. */
#define MAX_NAMED 20
#define MAX_LIST_WIDTH 400

typedef void namer(const struct policy *policy, uint64_t guid, struct buf *out);

void name_switch(const struct policy *policy, uint64_t guid, struct buf *out)
{
	switch_name(policy, &(struct fabric_node){ .guid = guid, .type = NODE_SWITCH }, out);
}

static void name_host(const struct policy *policy, uint64_t guid, struct buf *out)
{
	const struct inventory_port *port = policy_find_port(policy, guid);

	if (port && port->host)
		buf_puts(out, port->host->name);
	else
		policy_port_name(policy, guid, out);
}

static void name_all(const struct policy *policy, const struct guids *guids, namer *name,
		     struct buf *out)
{
	struct names names = { 0 };
	struct buf texts = { 0 };

	array_for_each(guid, guids) {
		name(policy, *guid, &texts);
		buf_putc(&texts, '\0');
	}
	for (size_t at = 0; !texts.failed && at < texts.length; at += strlen(texts.data + at) + 1)
		array_add(&names, texts.data + at);
	hostlist_abridge(names.items, names.count, MAX_LIST_WIDTH, out);
	out->failed |= guids->failed || names.failed || texts.failed;
	array_free(&names);
	buf_free(&texts);
}

void name_ports(const struct policy *policy, const struct guids *ports, struct buf *out)
{
	name_all(policy, ports, policy_port_name, out);
}

void name_hosts(const struct policy *policy, const struct guids *ports, struct buf *out)
{
	name_all(policy, ports, name_host, out);
}

void name_switches(const struct policy *policy, const struct guids *switches, struct buf *out)
{
	name_all(policy, switches, name_switch, out);
}

static void add_users(const struct policy *policy, const struct partition *service,
		      struct names *hit)
{
	for (size_t i = 0; i < policy->partition_count; i++)
		for (size_t k = 0; k < policy->partitions[i].use_count; k++)
			if (policy->partitions[i].uses[k] == service)
				array_add(hit, policy->partitions[i].name);
}

static void hit_by_port(const struct policy *policy, const struct decision *decision,
			struct names *hit)
{
	if (decision->port->tenant) {
		array_add(hit, decision->port->tenant->name);
		return;
	}
	/* A quarantined port has lost its keys, so the policy's lists are asked instead. */
	for (size_t i = 0; decision->status != PORT_UNASSIGNED && i < policy->partition_count;
	     i++) {
		const struct partition *partition = &policy->partitions[i];

		if (partition == policy_default_partition(policy) ||
		    partition->kind == PARTITION_TENANT ||
		    !partition_find_member(partition, decision->guid))
			continue;
		array_add(hit, partition->name);
		if (partition->kind == PARTITION_SERVICE)
			add_users(policy, partition, hit);
	}
}

void hit_by_ports(const struct decisions *decisions, const struct guids *ports, struct names *hit)
{
	array_for_each(guid, ports) {
		const struct decision *decision = decisions_find(decisions, *guid);

		if (decision && decision->port)
			hit_by_port(decisions->policy, decision, hit);
	}
}

void hit_report(struct engine *engine, enum alarm_kind kind, struct alarm alarm, enum onset onset,
		struct names *hit)
{
	struct buf message = { 0 };
	size_t count = 0;

	alarm.tenants = json_array();
	buf_printf(&message, "%s; %s", alarm.message,
		   hit->count ? "tenants hit: " : "no tenant is hit");
	array_sort(hit, name_compare_items);
	for (size_t i = 0; i < hit->count; i++) {
		if (i && hit->items[i] == hit->items[i - 1])
			continue;
		alarm.tenants = json_append(alarm.tenants, json_text(hit->items[i]));
		if (++count <= MAX_NAMED)
			buf_printf(&message, "%s%s", i ? ", " : "", hit->items[i]);
	}
	if (count > MAX_NAMED)
		buf_printf(&message, " and %zu more", count - MAX_NAMED);
	/* Without the memory for all of them, it names none. */
	if (message.failed || hit->failed) {
		json_decref(alarm.tenants);
		alarm.tenants = NULL;
	} else {
		alarm.message = buf_text(&message);
	}
	alarm_report(engine, kind, alarm, onset);
	json_decref(alarm.tenants);
	buf_free(&message);
}

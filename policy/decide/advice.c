/* SPDX-License-Identifier: BSD-2-Clause */
/* What an operator should hear about decisions that are safe, but may not be what was meant. */
#include <inttypes.h>
#include <stdlib.h>

#include "lib/base/keyed.h"
#include "policy/decide/decider.h"
#include "policy/isolated.h"
#include "policy/units.h"

/* The first port that something is true of, and how many there are. */
struct finding {
	const struct decision *port;
	const struct rule *rule;
	size_t count;
};

enum finding_kind {
	FINDING_ABSENT,
	FINDING_SLOW,
	FINDING_SMALL_MTU,
	FINDING_NO_INDEX0,
	FINDING_KINDS,
};

struct adviser {
	const struct decisions *decisions;
	const struct decisions *in_force;
	struct diags *diags;
	struct finding (*findings)[FINDING_KINDS]; /* for each partition */
	size_t quarantined[PORT_REFUSED + 1];
};

static void count(struct adviser *adviser, enum finding_kind kind, const struct decision *port,
		  const struct rule *rule)
{
	struct finding *finding =
		&adviser->findings[partition_index(adviser->decisions->policy, rule)][kind];

	if (!finding->count++) {
		finding->port = port;
		finding->rule = rule;
	}
}

static void examine_keys(struct adviser *adviser, const struct decision *port)
{
	const struct fabric_port *seen = port->seen;

	/* A switch's own port, number 0, runs no jobs and joins no groups. */
	if (seen && !seen->number)
		return;
	for (size_t k = 0; k < port->pkeys.count; k++) {
		const struct rule *rule = &port->rules[k];
		const struct multicast_group *group = rule->partition->groups;

		if (port->pkeys.keys[0] == PKEY_DEFAULT && rule->partition->pkey != PKEY_DEFAULT &&
		    rule->partition->kind == PARTITION_PLAIN && pkey_is_full(port->pkeys.keys[k]))
			count(adviser, FINDING_NO_INDEX0, port, rule);
		if (!seen || !rule->partition->ipoib)
			continue;
		if (seen->rate_mbps && seen->rate_mbps < group->rate_mbps)
			count(adviser, FINDING_SLOW, port, rule);
		if (seen->mtu && seen->mtu < group->mtu)
			count(adviser, FINDING_SMALL_MTU, port, rule);
	}
}

/* A host chooses its node GUID, so a GUID that the policy in force names cannot block a change. */
static bool report_node_guid(struct adviser *adviser, const struct decision *port)
{
	const struct fabric_node *node = fabric_find_node(adviser->decisions->fabric, port->guid);
	bool known = adviser->in_force && policy_find_port(adviser->in_force->policy, port->guid);

	for (size_t i = 0; node && i <= node->port_count; i++) {
		const struct fabric_port *real = &node->ports[i];

		if (!real->guid || (!real->peer && node->type != NODE_SWITCH))
			continue;
		/* On many HCAs the node GUID is also that of port 1, which may just be down. */
		if (i > 1 && node->type != NODE_SWITCH)
			return false;
		diag_add(adviser->diags, known ? SEVERITY_WARNING : SEVERITY_ERROR,
			 port->port->place,
			 "0x%016" PRIx64
			 " is the node GUID of \"%s\", which OpenSM would skip; write "
			 "its port GUID, 0x%016" PRIx64,
			 port->guid, node->description, real->guid);
		return true;
	}
	return false;
}

static void report_quarantine(struct adviser *adviser, const struct decision *port)
{
	const struct policy *policy = adviser->decisions->policy;
	const struct fabric_port *edge = fabric_edge_port(port->seen);
	struct place place = port->port ? port->port->place : NOWHERE;
	struct short_name name;
	struct buf at = { 0 };

	if (++adviser->quarantined[port->status] > MAX_REPORTS / 4)
		return;
	name = name_of_port(policy, port->guid);
	if (edge)
		cabling_name(policy, edge, &at);
	else
		buf_puts(&at, "no switch");
	if (port->status == PORT_UNKNOWN)
		diag_warning(
			adviser->diags, place,
			"%s (\"%s\", at %s) is not in the inventory, so it gets no tenant's keys; "
			"if it belongs here, run 'ibtenant enroll --update'",
			name.text, port->seen->node->description, buf_text(&at));
	else if (port->status == PORT_DUPLICATE)
		diag_warning(adviser->diags, place,
			     "the GUID of %s (at %s) is on the fabric twice, so it is quarantined; "
			     "unplug the card that does not belong",
			     name.text, buf_text(&at));
	else if (port->port)
		diag_warning(
			adviser->diags, place,
			"%s is pinned to %s/%u but cabled to %s, so it is quarantined; move the "
			"cable back, or correct 'at'",
			name.text, port->port->at->name, port->port->at_port, buf_text(&at));
	buf_free(&at);
}

static void report_finding(struct adviser *adviser, enum finding_kind kind,
			   const struct finding *finding)
{
	const struct partition *partition = finding->rule->partition;
	struct short_name name = name_of_port(adviser->decisions->policy, finding->port->guid);
	const struct fabric_port *seen = finding->port->seen;
	char rates[2][RATE_TEXT_SIZE];
	struct buf text = { 0 };

	if (kind == FINDING_ABSENT)
		buf_printf(&text, "%s of '%s' is absent from the fabric", name.text,
			   partition->name);
	else if (kind == FINDING_SLOW)
		buf_printf(
			&text,
			"%s runs at %sb/s and cannot join the %sb/s IPoIB group of '%s'; mend the "
			"link, or lower 'rate'",
			name.text, rate_format(rates[0], seen->rate_mbps),
			rate_format(rates[1], partition->groups->rate_mbps), partition->name);
	else if (kind == FINDING_SMALL_MTU)
		buf_printf(
			&text,
			"%s has an MTU of %u and cannot join the IPoIB group of '%s', whose MTU is "
			"%u; lower 'mtu'",
			name.text, seen->mtu, partition->name, partition->groups->mtu);
	else
		buf_printf(
			&text,
			"%s is a full member of '%s', but its index 0 holds the limited default "
			"key, so NCCL and NVSHMEM jobs will hang; set index0 = true, or make it a "
			"tenant",
			name.text, partition->name);
	if (finding->count > 1)
		buf_printf(&text, " (and %zu more of its ports)", finding->count - 1);
	diag_warning(adviser->diags,
		     finding->rule->place.file ? finding->rule->place : partition->place, "%s",
		     buf_text(&text));
	buf_free(&text);
}

static void report_findings(struct adviser *adviser)
{
	for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
		size_t reports = 0;

		for (size_t p = 0; p < adviser->decisions->policy->partition_count; p++)
			if (adviser->findings[p][kind].count && ++reports <= MAX_REPORTS)
				report_finding(adviser, kind, &adviser->findings[p][kind]);
		if (reports > MAX_REPORTS)
			diag_warning(adviser->diags, NOWHERE, "likewise in %zu more partitions",
				     reports - MAX_REPORTS);
	}
	for (enum port_status status = PORT_UNKNOWN; status < PORT_REFUSED; status++)
		if (adviser->quarantined[status] > MAX_REPORTS / 4)
			diag_warning(adviser->diags, NOWHERE, "%zu ports are %s in all",
				     adviser->quarantined[status], port_status_name(status));
}

static void examine_absent(struct adviser *adviser, const struct decision *port)
{
	if (report_node_guid(adviser, port))
		return;
	for (size_t k = 0; k < port->pkeys.count; k++) {
		if (!port->rules[k].by_keyword) {
			count(adviser, FINDING_ABSENT, port, &port->rules[k]);
			return;
		}
	}
}

/* Said when the files change, as that may be meant to give such a host to a tenant. */
static void report_isolated(const struct adviser *adviser)
{
	const struct policy *policy = adviser->decisions->policy;
	struct buf names = { 0 };

	if (!policy->isolated_count ||
	    (adviser->in_force && strcmp(adviser->in_force->policy->bundle->files_digest,
					 policy->bundle->files_digest) == 0))
		return;
	isolated_names(policy, &names);
	diag_note(adviser->diags, NOWHERE,
		  "isolated, and so left with the default key until `ibtenant release`: %.400s",
		  buf_text(&names));
	buf_free(&names);
}

void decisions_advise(const struct decisions *decisions, const struct decisions *in_force,
		      struct diags *diags)
{
	struct adviser adviser = { .decisions = decisions, .in_force = in_force, .diags = diags };

	adviser.findings = calloc(decisions->policy->partition_count, sizeof(*adviser.findings));
	if (!adviser.findings) {
		diag_no_memory(diags);
		return;
	}
	for (size_t i = 0; i < decisions->count; i++) {
		const struct decision *port = &decisions->ports[i];

		if (i + LOOK_AHEAD < decisions->count)
			__builtin_prefetch(port[LOOK_AHEAD].seen);
		if (decisions->fabric && !port->seen)
			examine_absent(&adviser, port);
		else if (port_is_quarantined(port->status) && port->status < PORT_REFUSED)
			report_quarantine(&adviser, port);
		examine_keys(&adviser, port);
	}
	report_findings(&adviser);
	report_isolated(&adviser);
	check_stale_members(decisions->policy, in_force ? in_force->policy : NULL, diags);
	free(adviser.findings);
}

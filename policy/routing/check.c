/* SPDX-License-Identifier: BSD-2-Clause */
/* Checks the routing section and the tenants' reservations. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "policy/routing/breach.h"
#include "policy/routing/ftree.h"
#include "policy/routing/roots.h"
#include "policy/routing/routing.h"

static const char *const upstream_engines[] = {
	TENANT_ENGINE, "minhop", "updn",       "dnup", "file",   "ftree",
	"lash",        "dor",    "torus-2QoS", "nue",  "dfsssp", "sssp",
};

static const char *const nvidia_engines[] = {
	"ar_updn", "ar_ftree", "ar_dor", "ar_torus", "ar_minhop",
	"chain",   "dfp",      "dfp2",   "kdor-hc",  "pqft",
};

/* Returns `count` if the name is not there. */
static size_t index_of(const char *const *names, size_t count, const char *name)
{
	size_t i = 0;

	while (i < count && strcmp(names[i], name) != 0)
		i++;
	return i;
}

#define IS_IN(names, name) (index_of(names, ARRAY_SIZE(names), name) < ARRAY_SIZE(names))

static void report_unknown_engine(const char *name, struct place place, struct diags *diags)
{
	struct suggestion suggestion = { .wanted = name };
	struct buf known = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(upstream_engines); i++) {
		suggestion_offer(&suggestion, upstream_engines[i]);
		buf_printf(&known, "%s%s", i ? ", " : "", upstream_engines[i]);
	}
	if (suggestion.best)
		diag_error(diags, place, "unknown routing engine \"%s\"; did you mean \"%s\"?",
			   name, suggestion.best);
	else
		diag_error(diags, place, "unknown routing engine \"%s\"; choose from %s", name,
			   buf_text(&known));
	buf_free(&known);
}

static void check_engines(const struct routing_choice *choice, struct diags *diags)
{
	for (size_t i = 0; i < choice->engine_count; i++) {
		const char *name = choice->engines[i];

		if (!IS_IN(upstream_engines, name) && !IS_IN(nvidia_engines, name))
			report_unknown_engine(name, choice->place, diags);
		else if (index_of(choice->engines, i, name) < i)
			diag_error(diags, choice->place,
				   "routing engine \"%s\" is listed twice; remove one", name);
		else if (IS_IN(nvidia_engines, name))
			diag_warning(diags, choice->place,
				     "routing engine \"%s\" needs NVIDIA's OpenSM; upstream OpenSM "
				     "ignores it and runs the next engine, or minhop",
				     name);
	}
}

static void check_engine_honours(const struct policy *policy, const struct partition *tenant,
				 const char *configured, struct diags *diags)
{
	const struct routing_choice *choice = &policy->routing;
	char first[ENGINE_NAME_SIZE];

	if (choice->engine_count && strcmp(choice->engines[0], TENANT_ENGINE) != 0)
		diag_error(
			diags, tenant->spines_place,
			"tenant \"%s\" reserves spines, which routing engine \"%s\" knows nothing "
			"of; put \"tenant\" first in the routing section's engine list",
			tenant->name, choice->engines[0]);
	/* Not an error: opensm.conf is not known everywhere, and may change under a policy. */
	if (!choice->engine_count &&
	    (!routing_next_engine(&configured, first) || strcmp(first, TENANT_ENGINE) != 0))
		diag_warning(
			diags, tenant->spines_place,
			"tenant \"%s\" reserves spines, which only the \"tenant\" routing engine "
			"honours; add routing { engine = {\"tenant\"} }",
			tenant->name);
}

static bool is_absent(const struct fabric *fabric, const struct inventory_switch *wanted)
{
	const struct fabric_node *node = fabric ? fabric_find_node(fabric, wanted->guid) : NULL;

	return fabric && (!node || node->type != NODE_SWITCH);
}

static void check_spines(const struct decisions *decisions, const struct partition *tenant,
			 const struct partition **owners, struct diags *diags)
{
	for (size_t i = 0; i < tenant->spine_count; i++) {
		const struct inventory_switch *spine = tenant->spines[i];
		const struct partition **owner = &owners[spine - decisions->policy->switches];

		if (*owner && *owner != tenant)
			diag_error(diags, tenant->spines_place,
				   "switch \"%s\" is reserved for both \"%s\" and \"%s\" (%s:%u); "
				   "give it to one of them",
				   spine->name, tenant->name, (*owner)->name,
				   (*owner)->spines_place.file, (*owner)->spines_place.line);
		else if (is_absent(decisions->fabric, spine))
			diag_warning(diags, tenant->spines_place,
				     "spine \"%s\" of tenant \"%s\" is not on the fabric; bring it "
				     "back, or reserve another",
				     spine->name, tenant->name);
		*owner = tenant;
	}
}

static void check_reservations(const struct decisions *decisions, const char *configured,
			       struct diags *diags)
{
	const struct policy *policy = decisions->policy;
	const struct partition **owners = calloc(policy->switch_count, sizeof(struct partition *));
	bool engine_checked = false;

	if (!owners) {
		diag_no_memory(diags);
		return;
	}
	for (size_t i = 0; i < policy->partition_count; i++) {
		const struct partition *tenant = &policy->partitions[i];

		if (tenant->spine_count && !engine_checked) {
			check_engine_honours(policy, tenant, configured, diags);
			engine_checked = true;
		}
		check_spines(decisions, tenant, owners, diags);
	}
	free(owners);
}

/* Where the engine is in the list, or its length if an earlier one takes every fabric. */
static size_t turn_of(const struct routing_choice *choice, const char *engine)
{
	size_t at = index_of(choice->engines, choice->engine_count, engine);

	if (index_of(choice->engines, at, TENANT_ENGINE) < at ||
	    index_of(choice->engines, at, "minhop") < at)
		return choice->engine_count;
	return at;
}

static void check_ftree(const struct decisions *decisions, const struct routing_choice *choice,
			struct diags *diags)
{
	size_t at = turn_of(choice, "ftree");

	if (at == choice->engine_count)
		return;
	while (++at < choice->engine_count && !IS_IN(upstream_engines, choice->engines[at]))
		;
	ftree_check(decisions, at < choice->engine_count ? choice->engines[at] : "minhop", diags);
}

void routing_check(const struct decisions *decisions, const char *configured_engines,
		   struct diags *diags)
{
	const struct routing_choice *choice = &decisions->policy->routing;

	check_engines(choice, diags);
	if (routing_has_reservations(decisions->policy))
		check_reservations(decisions, configured_engines, diags);
	if (!decisions->fabric)
		return;
	for (size_t i = 0; i < choice->root_count; i++)
		if (is_absent(decisions->fabric, choice->roots[i]))
			diag_warning(
				diags, choice->place,
				"root \"%s\" is not on the fabric; bring it back, or remove it "
				"from the roots",
				choice->roots[i]->name);
	check_ftree(decisions, choice, diags);
	if (choice->root_count && turn_of(choice, "updn") < turn_of(choice, "ftree"))
		roots_check_updn(decisions, diags);
}

void routing_check_configured(const struct decisions *decisions, const char *engines,
			      struct diags *diags)
{
	char names[ARRAY_SIZE(upstream_engines)][ENGINE_NAME_SIZE];
	const char *list[ARRAY_SIZE(upstream_engines)];
	struct routing_choice choice = { .engines = list };

	for (size_t i = 0; i < ARRAY_SIZE(list) && routing_next_engine(&engines, names[i]); i++)
		list[choice.engine_count++] = names[i];
	if (decisions->fabric)
		check_ftree(decisions, &choice, diags);
}

static void report_reserved_leaves(const struct paths *paths, const struct policy *policy,
				   struct diags *diags)
{
	for (uint32_t v = 0; v < paths->graph->count; v++) {
		const struct vertex *vertex = &paths->graph->vertices[v];

		if (paths->owner[v] && vertex->level == 0)
			diag_error(
				diags, paths->owner[v]->spines_place,
				"tenant \"%s\" cannot reserve \"%s\": it is a leaf, and routes to "
				"other leaves do not pass through it; name spines or cores",
				paths->owner[v]->name,
				policy_find_switch(policy, vertex->node->guid)->name);
	}
}

static int report_breaches(struct paths *paths, const struct decisions *decisions,
			   struct diags *diags)
{
	struct breaches breaches = { 0 };
	struct buf text = { 0 };
	int error = find_breaches(paths, decisions, &breaches);

	array_for_each(breach, &breaches) {
		const struct partition *tenant = breach->tenant;

		buf_reset(&text);
		breach_describe(decisions->policy, breach, &text);
		diag_error(diags, tenant->spine_count ? tenant->spines_place : tenant->place,
			   "a reservation cannot be honoured: %s; %s", buf_text(&text),
			   tenant->spine_count ?
				   "mend the cabling, or reserve spines that join all its leaves" :
				   "reserve spines for this tenant too, or leave some unreserved");
	}
	array_free(&breaches);
	buf_free(&text);
	return error;
}

void routing_check_reservations(const struct decisions *decisions, struct diags *diags)
{
	const struct policy *policy = decisions->policy;

	if (!decisions->fabric || !routing_has_reservations(policy))
		return;

	struct graph *graph = graph_new(decisions->fabric);
	int error = graph ? graph_order(graph, &policy->routing) : -ENOMEM;

	if (!error) {
		struct paths *paths = paths_new(graph, policy);

		if (paths)
			report_reserved_leaves(paths, policy, diags);
		error = paths ? report_breaches(paths, decisions, diags) : -ENOMEM;
	}
	if (error == -ENOTCONN)
		diag_error(diags, policy->routing.place,
			   "spines cannot be reserved: the switches do not form one connected "
			   "fabric; use the topology of a single subnet");
	else if (error)
		diag_no_memory(diags);
	graph_free(graph);
}

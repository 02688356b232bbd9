/* SPDX-License-Identifier: BSD-2-Clause */
/* What a policy asks of routing: compared with another's, and put in OpenSM's terms. */
#include <stdio.h>
#include <string.h>

#include "lib/base/text.h"
#include "policy/routing/routing.h"

#define ENGINE_SEPARATORS ", \t\n"

bool routing_next_engine(const char **list, char name[ENGINE_NAME_SIZE])
{
	if (!*list)
		return false;

	const char *start = *list + strspn(*list, ENGINE_SEPARATORS);
	size_t length = strcspn(start, ENGINE_SEPARATORS);

	snprintf(name, ENGINE_NAME_SIZE, "%.*s", (int)length, start);
	*list = start + length;
	return length > 0;
}

bool routing_has_reservations(const struct policy *policy)
{
	for (size_t i = 0; i < policy->partition_count; i++)
		if (policy->partitions[i].spine_count)
			return true;
	return false;
}

static bool same_choice(const struct routing_choice *a, const struct routing_choice *b)
{
	for (size_t i = 0; i < a->engine_count && i < b->engine_count; i++)
		if (strcmp(a->engines[i], b->engines[i]) != 0)
			return false;
	return a->engine_count == b->engine_count &&
	       switch_lists_equal(a->roots, a->root_count, b->roots, b->root_count);
}

static bool reservations_kept(const struct policy *from, const struct policy *in)
{
	for (size_t i = 0; i < from->partition_count; i++) {
		const struct partition *a = &from->partitions[i];
		const struct partition *b = a->spine_count ? policy_find_pkey(in, a->pkey) : a;

		if (!b || strcmp(a->name, b->name) != 0 ||
		    !switch_lists_equal(a->spines, a->spine_count, b->spines, b->spine_count))
			return false;
	}
	return true;
}

/* Moves to the next port that is on the fabric and in a tenant. NULL at the end. */
static const struct decision *next_tenant_port(const struct decisions *decisions, size_t *at)
{
	while (*at < decisions->count) {
		const struct decision *port = &decisions->ports[(*at)++];

		if (port->tenant && port->seen)
			return port;
	}
	return NULL;
}

/* Tenants without spines count too: their routes decide whether the reservations hold. */
static bool same_tenants(const struct decisions *a, const struct decisions *b)
{
	for (size_t in_a = 0, in_b = 0;;) {
		const struct decision *x = next_tenant_port(a, &in_a);
		const struct decision *y = next_tenant_port(b, &in_b);

		if (!x || !y)
			return !x && !y;
		if (x->guid != y->guid || x->tenant->pkey != y->tenant->pkey)
			return false;
	}
}

bool routing_same_request(const struct decisions *a, const struct decisions *b)
{
	return same_choice(&a->policy->routing, &b->policy->routing) &&
	       reservations_kept(a->policy, b->policy) && reservations_kept(b->policy, a->policy) &&
	       (!routing_has_reservations(a->policy) || same_tenants(a, b));
}

void routing_render_roots(const struct policy *policy, struct buf *out)
{
	char guid[GUID_TEXT_SIZE];

	for (size_t i = 0; i < policy->routing.root_count; i++)
		buf_printf(out, "%s\n", guid_format(guid, policy->routing.roots[i]->guid));
}

static void render_engines(const struct routing_choice *choice, struct buf *options,
			   struct diags *diags)
{
	size_t written = 0;

	for (size_t i = 0; i < choice->engine_count; i++) {
		if (strcmp(choice->engines[i], TENANT_ENGINE) != 0)
			buf_printf(options, "%s%s", written++ ? "," : "routing_engine ",
				   choice->engines[i]);
		else
			diag_warning(
				diags, choice->place,
				"the \"tenant\" routing engine needs the plugin and is left out%s",
				choice->engine_count > 1 ?
					"" :
					"; list an engine after it, such as \"updn\"");
	}
	if (written)
		buf_putc(options, '\n');
}

void routing_render(const struct decisions *decisions, const char *folder, struct buf *roots_file,
		    struct buf *options, struct diags *diags)
{
	const struct policy *policy = decisions->policy;

	render_engines(&policy->routing, options, diags);
	routing_render_roots(policy, roots_file);
	if (policy->routing.root_count)
		buf_printf(options, "root_guid_file %s/%s\n", folder, ROUTING_ROOTS_FILE);
	for (size_t i = 0; i < policy->partition_count; i++)
		if (policy->partitions[i].spine_count)
			diag_warning(
				diags, policy->partitions[i].spines_place,
				"the spines of tenant \"%s\" are not reserved without the plugin: "
				"other tenants' routes will share them",
				policy->partitions[i].name);
}

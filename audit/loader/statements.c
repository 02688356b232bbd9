/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Follows the operator's assertions. One that leaves the policy has lapsed, unless others assert as
 * much of the same ports, or the tenants and hosts that it was about have gone too.
 */
#include "audit/loader/loader.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/hostlist.h"
#include "policy/source.h"
#include "policy/syntax/syntax.h"

static void add_side(struct buf *text, const struct section *section, enum field field)
{
	size_t count = 0;

	for (uint32_t i = 0; i < section->value_count; i++)
		if (section->values[i].field == field)
			buf_printf(text, "%s%s", count++ ? ", " : "", section->values[i].text);
}

static const char *word(struct past *past, const struct section *section)
{
	struct buf text = { 0 };
	const char *kept;

	if (section_states(section, FIELD_FROM_ALL_BUT)) {
		buf_puts(&text,
			 section_value(section, FIELD_FROM_ALL_BUT) ? "Nobody but " : "Nobody");
		add_side(&text, section, FIELD_FROM_ALL_BUT);
	} else {
		buf_puts(&text, section->kind == SECTION_MUST ? "Every port of " : "No port of ");
		add_side(&text, section, FIELD_FROM);
	}
	buf_puts(&text, section->kind == SECTION_MUST ? " reaches every port of " : " reaches ");
	add_side(&text, section, FIELD_TO);
	kept = pool_text(&past->texts, need(text.failed ? NULL : text.data));
	buf_free(&text);
	return kept;
}

struct statement_entry {
	const char *name; /* with `text`, the key in its pool */
	const char *text;
	struct statement *statement;
};

struct resolver {
	struct loader *loader;
	const struct statement *statement;
	bool *ports; /* for each of the policy's */
};

static int is_newcomer(const char *name, void *context)
{
	const struct resolver *resolver = context;
	const struct party *tenant = parties_known_tenant(resolver->loader, name);

	return tenant && tenant->life.until == FOREVER &&
	       !statement_knows(resolver->statement, tenant);
}

/* The same words about another tenant of the same name are another statement. */
static bool names_newcomer(struct loader *loader, const struct statement *statement)
{
	struct resolver resolver = { loader, statement, NULL };
	const char *problem;

	for (size_t i = 0; i < ARRAY_SIZE(statement->sides); i++)
		array_for_each(item, &statement->sides[i])
			if (hostlist_expand(*item, is_newcomer, &resolver, &problem) > 0)
				return true;
	return false;
}

static void state(struct loader *loader, const struct section *section, int64_t time)
{
	struct past *past = loader->past;
	struct statement_entry key = { pool_text(&past->texts, section->name), word(past, section),
				       NULL };
	struct statement_entry *entry =
		pool_add(&loader->statements, &key, offsetof(struct statement_entry, statement),
			 sizeof(key));
	struct statement *statement = entry->statement;

	if (!statement || (!spans_find(&statement->in_force, time - 1, FOREVER) &&
			   names_newcomer(loader, statement))) {
		statement = entry->statement = need(arena_alloc(past->arena, sizeof(*statement)));
		*statement = (struct statement){
			.name = key.name,
			.text = key.text,
			.place = pool_text(&past->texts, name_of_place(section->place).text),
			.must = section->kind == SECTION_MUST,
			.from_all = section_states(section, FIELD_FROM_ALL_BUT),
		};
		for (uint32_t i = 0; i < section->value_count; i++)
			push(&statement->sides[section->values[i].field == FIELD_TO],
			     pool_text(&past->texts, section->values[i].text));
		push(&past->statements, statement);
	}
	spans_add(&statement->in_force, (struct span){ time, FOREVER, loader->round.change });
}

/* A name that the policy no longer has stands for nothing. */
static int resolve_name(const char *name, void *context)
{
	const struct resolver *resolver = context;
	const struct policy *policy = resolver->loader->policy;
	struct diags ignored = { 0 };
	struct guids guids = { 0 };

	if (is_newcomer(name, context))
		return 0;
	policy_select(policy, name, &guids, &ignored);
	array_for_each(guid, &guids) {
		const struct inventory_port *port = policy_find_port(policy, *guid);

		if (port)
			resolver->ports[port - policy->ports] = true;
	}
	if (ignored.out_of_memory)
		out_of_memory();
	array_free(&guids);
	diags_free(&ignored);
	return 0;
}

static bool *resolve(struct loader *loader, const struct statement *statement, size_t side)
{
	struct resolver resolver = { loader, statement,
				     need(calloc(loader->policy->port_count + 1, sizeof(bool))) };
	const char *problem;

	array_for_each(item, &statement->sides[side])
		hostlist_expand(*item, resolve_name, &resolver, &problem);
	return resolver.ports;
}

static bool has_all(const struct policy *policy, const struct asserted_port *side, size_t count,
		    const bool *ports)
{
	for (size_t i = 0; i < policy->port_count; i++)
		if (ports[i] && !asserted_ports_have(side, count, policy->ports[i].guid))
			return false;
	return true;
}

static void strike(const struct policy *policy, const struct asserted_port *side, size_t count,
		   bool *ports)
{
	for (size_t i = 0; i < count; i++)
		if (side[i].port)
			ports[side[i].port - policy->ports] = false;
}

/* Whether each port of `each` is set against all of `whole` by some assertion of the policy. */
static bool is_covered(const struct policy *policy, const struct statement *statement,
		       const bool *whole, const bool *each)
{
	bool *left = need(malloc(policy->port_count + 1)), covered;

	memcpy(left, each, policy->port_count);
	for (size_t i = 0; i < policy->assertion_count; i++) {
		const struct assertion *other = &policy->assertions[i];

		if (other->must != statement->must || (statement->from_all && !other->from_all))
			continue;
		if (has_all(policy, other->from, other->from_count, whole))
			strike(policy, other->to, other->to_count, left);
		if (has_all(policy, other->to, other->to_count, whole))
			strike(policy, other->from, other->from_count, left);
	}
	covered = !memchr(left, true, policy->port_count);
	free(left);
	return covered;
}

static bool has_lapsed(struct loader *loader, const struct statement *statement)
{
	bool *from = resolve(loader, statement, 0), *to = resolve(loader, statement, 1), lapsed;
	const struct policy *policy = loader->policy;

	for (size_t i = 0; statement->from_all && i < policy->port_count; i++)
		from[i] = !from[i] && !to[i];
	lapsed = !is_covered(policy, statement, from, to) &&
		 !is_covered(policy, statement, to, from);
	free(from);
	free(to);
	return lapsed;
}

void statements_settle(struct loader *loader, int64_t time)
{
	const struct bundle *bundle = loader->bundle;
	struct ARRAY_OF(struct statement *) before = { 0 };

	array_for_each(statement, &loader->past->statements)
		if (spans_close(&(*statement)->in_force, time) ||
		    spans_close(&(*statement)->lapses, time))
			push(&before, *statement);
	for (size_t i = 0; loader->policy->assertion_count && i < bundle->count; i++) {
		const struct syntax *syntax = source_syntax(bundle->sources[i]);

		for (size_t k = 0; k < syntax->section_count; k++)
			if (syntax->sections[k].kind == SECTION_NEVER ||
			    syntax->sections[k].kind == SECTION_MUST)
				state(loader, &syntax->sections[k], time);
	}
	array_for_each(statement, &before)
		if (!spans_find(&(*statement)->in_force, time, FOREVER) &&
		    has_lapsed(loader, *statement))
			spans_add(&(*statement)->lapses,
				  (struct span){ time, FOREVER, loader->round.change });
	array_free(&before);
}

bool statements_are_lapsed(const struct past *past)
{
	array_for_each(statement, &past->statements) {
		const struct span *lapse = spans_find(&(*statement)->lapses, FOREVER - 1, FOREVER);

		if (lapse && lapse->from <= past->to)
			return true;
	}
	return false;
}

/* An assertion that never comes back counts as lapsed only in the period in which it went. */
void statements_finish(struct past *past)
{
	array_for_each(statement, &past->statements) {
		const struct span *lapse = spans_find(&(*statement)->lapses, FOREVER - 1, FOREVER);

		if (lapse && lapse->from < past->from)
			spans_close(&(*statement)->lapses, lapse->from);
	}
}

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Follows the policy, and with it the tenants' lives. Compiling each policy would cost as much as
 * the fabric is large. Most changes are leases or move hosts, and the records of their ports say
 * all that follows, so only the others are compiled.
 */
#include "audit/loader/loader.h"

#include <string.h>

#include "lib/base/text.h"
#include "policy/source.h"
#include "policy/syntax/syntax.h"

static void end_tenant(struct loader *loader, struct party *party, int64_t time)
{
	const struct key_use *use =
		past_key_use(loader->past, party->pkey, &(struct span){ time, time + 1, 0 });

	party->life.until = time;
	if (party->kind == PARTY_LEASE && use && use->name == party->name)
		key_use_end(loader->past, party->pkey, time);
}

static bool resume(struct loader *loader, struct party *party)
{
	array_for_each(suspended, &loader->suspended) {
		if (*suspended == party) {
			party->life.until = FOREVER;
			return true;
		}
	}
	return false;
}

static void state_tenant(struct loader *loader, const struct section *section, int64_t time)
{
	enum party_kind kind = section->kind == SECTION_LEASE ? PARTY_LEASE : PARTY_TENANT;
	struct name_entry *entry = parties_entry(loader, PARTY_TENANT, section->name);
	const struct value *user = section_value(section, FIELD_USER);
	uint16_t pkey = pkey_base((uint16_t)section_number(section, FIELD_PKEY, 0));
	struct party *party = entry->party;
	struct past *past = loader->past;

	entry->stated_in = loader->round.change;
	/* A lease never changes its key, so one with another key is another lease. */
	if (party && party->life.until == FOREVER &&
	    (party->kind != kind || (kind == PARTY_LEASE && party->pkey != pkey)))
		end_tenant(loader, party, time);
	if (!party ||
	    (party->life.until != FOREVER && !(party->kind == kind && resume(loader, party)))) {
		party = parties_add(past, entry, kind, section->name);
		party->life =
			(struct span){ loader->bundle ? time : 0, FOREVER, loader->round.change };
		party->user = pool_text(&past->texts, user ? user->text : NULL);
	}
	if (!party->pkey || time <= past->to)
		party->pkey = pkey;
	party->reserves_spines |= time <= past->to && section_value(section, FIELD_SPINES);
	if (kind == PARTY_LEASE)
		key_use_begin(past, pkey,
			      (struct key_use){ .span = { time, FOREVER, loader->round.change },
						.kind = PARTITION_TENANT,
						.name = party->name,
						.noun = "lease",
						.place = "a lease" });
}

/* A master that takes over with an older policy has not ended the tenants that it never knew. */
static void unstate_tenant(struct loader *loader, const struct section *section, int64_t time)
{
	struct name_entry *entry = parties_entry(loader, PARTY_TENANT, section->name);
	struct party *party = entry->party;

	if (!party || entry->stated_in == loader->round.change || party->life.until != FOREVER)
		return;
	end_tenant(loader, party, time);
	if (party->kind == PARTY_TENANT && !loader->round.accepted &&
	    loader->logs[loader->log].policy_time <= party->life.from)
		push(&loader->suspended, party);
}

static const struct syntax *syntax_of(const struct source *source)
{
	static const struct syntax none;
	const struct syntax *syntax = source ? source_syntax(source) : &none;

	if (!syntax)
		out_of_memory();
	return syntax;
}

static void visit_tenants(struct loader *loader, const struct source *source, int64_t time,
			  void (*visit)(struct loader *, const struct section *, int64_t))
{
	const struct syntax *syntax = syntax_of(source);

	for (size_t i = 0; i < syntax->section_count; i++)
		if (syntax->sections[i].kind == SECTION_TENANT ||
		    syntax->sections[i].kind == SECTION_LEASE)
			visit(loader, &syntax->sections[i], time);
}

static const struct value *next_setting(const struct section *section, uint32_t *at)
{
	while (*at < section->value_count) {
		const struct value *value = &section->values[(*at)++];

		if (section->kind != SECTION_TENANT ||
		    (value->field != FIELD_HOSTS && value->field != FIELD_LIMITED))
			return value;
	}
	return NULL;
}

static bool has_same_settings(const struct section *a, const struct section *b)
{
	const struct value *one, *other;
	uint32_t in_a = 0, in_b = 0;

	if (a->kind != b->kind || strcmp(a->name, b->name) != 0 || a->child_count != b->child_count)
		return false;
	do {
		one = next_setting(a, &in_a);
		other = next_setting(b, &in_b);
	} while (one && other && one->field == other->field && one->number == other->number &&
		 strcmp(one->text, other->text) == 0);
	return !one && !other;
}

static bool is_same_but_for_hosts(const struct section *a, const struct section *b)
{
	bool same = has_same_settings(a, b);

	for (uint32_t i = 0; same && i < a->child_count; i++)
		same = has_same_settings(&a->children[i], &b->children[i]);
	return same;
}

static bool only_moves_hosts(const struct source *old, const struct source *new)
{
	const struct syntax *a = syntax_of(old), *b = syntax_of(new);

	if (source_is_generated((old ? old : new)->name))
		return true;
	if (a->section_count != b->section_count)
		return false;
	for (size_t i = 0; i < a->section_count; i++)
		if (!is_same_but_for_hosts(&a->sections[i], &b->sections[i]))
			return false;
	return true;
}

/* Only a running plugin records what a change does to ports that are not on the fabric. */
static bool records_absent_ports(const struct loader *loader)
{
	return loader->round.accepted && loader->round.by_plugin &&
	       json_member_is(replay_writer(loader->replay), "writer", "plugin");
}

/* Returns whether the policy has to be compiled. */
static bool follow_files(struct loader *loader, int64_t time)
{
	struct bundle_diff diff = { .before = loader->bundle, .after = loader->next_bundle };
	bool compile = loader->absent && !records_absent_ports(loader), by_operator = false;
	struct ARRAY_OF(const struct source *) gone = { 0 };

	while (bundle_diff_next(&diff)) {
		by_operator |= !source_is_generated((diff.old ? diff.old : diff.new)->name);
		compile = compile || !only_moves_hosts(diff.old, diff.new);
		visit_tenants(loader, diff.new, time, state_tenant);
		push(&gone, diff.old);
	}
	if (by_operator && loader->round.accepted)
		array_reset(&loader->suspended);
	array_for_each(old, &gone)
		visit_tenants(loader, *old, time, unstate_tenant);
	array_free(&gone);
	return compile;
}

static void compile(struct loader *loader, int64_t time)
{
	struct policy *before = loader->policy;
	struct diags diags = { 0 };

	if (!before || strcmp(before->bundle->digest, loader->bundle->digest) != 0) {
		loader->policy = policy_compile(loader->bundle, &diags);
		if (diags.out_of_memory)
			out_of_memory();
		diags_free(&diags);
		if (!loader->policy) {
			loader->past->policy_unknown |= time <= loader->past->to;
			loader->policy = before;
			return;
		}
		key_uses_settle(loader, before, time);
		statements_settle(loader, time);
		policy_unref(before);
	}
	ports_take_policy(loader);
}

void tenants_settle(struct loader *loader, int64_t time)
{
	struct bundle *next = loader->next_bundle;
	bool wanted = loader->ask_policy;

	/* With no policy at all the fabric is closed, which ends no tenant. */
	if (next && (!loader->bundle || strcmp(next->digest, loader->bundle->digest) != 0)) {
		wanted |= follow_files(loader, time);
		bundle_unref(loader->bundle);
		loader->bundle = bundle_ref(next);
	}
	if (wanted && loader->bundle)
		compile(loader, time);
}

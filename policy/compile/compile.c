/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs the compiler's passes over a bundle. */
#include <stdlib.h>
#include <string.h>

#include "policy/compile/compiler.h"
#include "policy/source.h"

static int compare_sections(const void *a, const void *b)
{
	const struct section *left = *(const struct section *const *)a;
	const struct section *right = *(const struct section *const *)b;
	int order = name_compare(left->name, right->name);

	if (!order)
		order = strcmp(left->place.file, right->place.file);
	return order ? order : COMPARE(left->place.line, right->place.line);
}

/* Each file's sections are in order already, so a kind that has one file needs no sorting. */
static void sort_sections(struct section_list *list)
{
	for (size_t i = 1; i < list->count; i++) {
		if (list->items[i - 1]->place.file != list->items[i]->place.file &&
		    compare_sections(&list->items[i - 1], &list->items[i]) > 0) {
			qsort(list->items, list->count, sizeof(const struct section *),
			      compare_sections);
			return;
		}
	}
}

/* Shares are written inside their tenant, and linked like the sections of a file. */
static size_t share_count(const struct section *section)
{
	return section->kind == SECTION_TENANT ? section->child_count : 0;
}

static void list_section(struct compiler *compiler, const struct section *section)
{
	struct section_list *list = &compiler->sections[section->kind];

	list->items[list->count++] = section;
}

static bool parse_sources(struct compiler *compiler, const struct bundle *bundle, size_t *counts)
{
	size_t total = 0;

	for (size_t i = 0; i < bundle->count; i++) {
		const struct syntax *syntax = source_syntax(bundle->sources[i]);

		if (!syntax)
			return !diag_no_memory(compiler->diags);
		diags_merge(compiler->diags, &syntax->diags);
		if (syntax->lost)
			lost_merge(&compiler->lost, syntax->lost);
		for (size_t s = 0; s < syntax->section_count; s++) {
			counts[syntax->sections[s].kind]++;
			counts[SECTION_SHARE] += share_count(&syntax->sections[s]);
		}
		if (!source_is_generated(bundle->sources[i]->name))
			total += syntax->section_count;
	}
	if (bundle->count && !total && !lost_any(&compiler->lost))
		diag_error(
			compiler->diags, WHOLE_FILE(bundle->sources[bundle->count - 1]->name),
			"the policy is empty: its files define nothing; start with the inventory "
			"that 'ibtenant enroll' prints");
	return true;
}

static void check_single(struct compiler *compiler, enum section_kind kind)
{
	const struct section_list *list = &compiler->sections[kind];

	for (size_t i = 1; i < list->count; i++)
		diag_error(compiler->diags, list->items[i]->place,
			   "there is already a %s section at %s; merge the two",
			   section_rules[kind].name, name_of_place(list->items[0]->place).text);
}

static bool gather_sections(struct compiler *compiler, const struct bundle *bundle)
{
	size_t counts[SECTION_KINDS] = { 0 };

	if (!parse_sources(compiler, bundle, counts))
		return false;
	for (enum section_kind kind = 0; kind < SECTION_KINDS; kind++) {
		compiler->sections[kind].items =
			compiler_array(compiler, counts[kind], sizeof(const struct section *));
		if (!compiler->sections[kind].items)
			return false;
	}
	for (size_t i = 0; i < bundle->count; i++) {
		const struct syntax *syntax = source_syntax(bundle->sources[i]);

		for (size_t s = 0; s < syntax->section_count; s++) {
			list_section(compiler, &syntax->sections[s]);
			for (size_t c = 0; c < share_count(&syntax->sections[s]); c++)
				list_section(compiler, &syntax->sections[s].children[c]);
		}
	}
	for (enum section_kind kind = 0; kind < SECTION_KINDS; kind++) {
		sort_sections(&compiler->sections[kind]);
		if (!section_rules[kind].titled)
			check_single(compiler, kind);
	}
	return true;
}

struct policy *policy_compile(struct bundle *bundle, struct diags *diags)
{
	struct arena *arena;
	struct compiled_policy *compiled = arena_new_object(sizeof(*compiled), &arena);
	struct compiler compiler = { .compiled = compiled, .diags = diags };
	size_t errors = diags->errors;
	struct policy *policy;

	if (!compiled) {
		diag_no_memory(diags);
		return NULL;
	}
	compiled->arena = arena;
	atomic_init(&compiled->references, 1);
	policy = compiler.policy = &compiled->policy;
	if (gather_sections(&compiler, bundle) && link_inventory(&compiler) &&
	    link_isolated(&compiler) && link_classes(&compiler) && link_partitions(&compiler) &&
	    link_members(&compiler) && link_shares(&compiler) && link_groups(&compiler) &&
	    link_routing(&compiler) && link_assertions(&compiler) && check_policy(&compiler) &&
	    diags->errors == errors) {
		policy->bundle = qos_remember_levels(bundle, policy->classes, policy->class_count);
		if (policy->bundle)
			return policy;
		diag_no_memory(diags);
	}
	policy_unref(policy);
	return NULL;
}

struct policy *policy_closed(void)
{
	struct bundle *bundle = bundle_edit(NULL, NULL, 0);
	struct diags diags = { 0 };
	struct policy *policy = bundle ? policy_compile(bundle, &diags) : NULL;

	bundle_unref(bundle);
	diags_free(&diags);
	return policy;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* What all of the compiler's passes need: memory, limits and the usual errors. */
#include "policy/compile/compiler.h"

#include <string.h>

#include "policy/limits.h"

void *compiler_array(struct compiler *compiler, size_t count, size_t size)
{
	void *array = arena_array(compiler->compiled->arena, count, size);

	if (!array)
		diag_no_memory(compiler->diags);
	return array;
}

bool compiler_sort(struct compiler *compiler, struct keyed_list *list)
{
	return keyed_sort(list) || !diag_no_memory(compiler->diags);
}

bool compiler_count_mentions(struct compiler *compiler, size_t count, struct place place)
{
	compiler->mentions += count;
	if (compiler->mentions <= POLICY_MAX_MENTIONS)
		return true;
	diag_error(compiler->diags, place,
		   "the policy's lists expand to over %d entries in all; remove repeated ranges",
		   POLICY_MAX_MENTIONS);
	return false;
}

const struct section *compiler_single(const struct compiler *compiler, enum section_kind kind)
{
	return compiler->sections[kind].count ? compiler->sections[kind].items[0] : NULL;
}

const struct value *compiler_require(struct compiler *compiler, const struct section *section,
				     enum field field, const char *example)
{
	const struct value *value = section_value(section, field);

	if (!section_states(section, field))
		diag_error(compiler->diags, section->place, "%s '%s' has no %s; add %s = %s",
			   section_rules[section->kind].name, section->name,
			   field_rules[field].name, field_rules[field].name, example);
	if (!value)
		compiler_lose(compiler, section);
	return value;
}

void report_defined_twice(struct compiler *compiler, const struct section *section,
			  struct place first)
{
	diag_error(compiler->diags, section->place,
		   "%s '%s' has a name that is already defined at %s; rename or remove one of the "
		   "two",
		   section_rules[section->kind].name, section->name, name_of_place(first).text);
}

void compiler_lose(struct compiler *compiler, const struct section *section)
{
	lost_add(&compiler->lost, section->name, strlen(section->name));
}

struct diags *compiler_name_diags(const struct compiler *compiler, const char *name)
{
	bool may_be_lost = looks_like_guid(name) ? lost_any(&compiler->lost) :
						   lost_has(&compiler->lost, name, strlen(name));

	return may_be_lost ? NULL : compiler->diags;
}

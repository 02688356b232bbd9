/* SPDX-License-Identifier: BSD-2-Clause */
/* Compares the assertions of two policies, by their words and by the ports that they cover. */
#include "policy/plan/assertions.h"

#include <string.h>

#include "lib/base/text.h"
#include "policy/source.h"
#include "policy/syntax/syntax.h"

static const struct section *section_of(const struct policy *policy,
					const struct assertion *assertion)
{
	const struct source *source = bundle_find(policy->bundle, assertion->place.file);
	const struct syntax *syntax = source ? source_syntax(source) : NULL;
	enum section_kind kind = assertion->must ? SECTION_MUST : SECTION_NEVER;

	for (size_t i = 0; syntax && i < syntax->section_count; i++)
		if (syntax->sections[i].kind == kind &&
		    strcmp(syntax->sections[i].name, assertion->name) == 0)
			return &syntax->sections[i];
	return NULL;
}

/* Sorted, so that a list in another order is the same statement. */
static void add_list(struct buf *out, const struct section *section, enum field field)
{
	struct ARRAY_OF(const char *) names = { 0 };

	for (uint32_t i = 0; i < section->value_count; i++)
		if (section->values[i].field == field)
			array_add(&names, section->values[i].text);
	array_sort(&names, name_compare_items);
	buf_printf(out, "%s = {", field_rules[field].name);
	for (size_t i = 0; i < names.count; i++)
		buf_printf(out, "%s\"%s\"", i ? ", " : "", names.items[i]);
	buf_putc(out, '}');
	out->failed |= names.failed;
	array_free(&names);
}

static json_t *statement_of(const struct policy *policy, const struct assertion *assertion)
{
	const struct section *section = assertion ? section_of(policy, assertion) : NULL;
	struct buf text = { 0 };

	if (!section)
		return assertion ? NULL : json_null();
	add_list(&text, section, assertion->from_all ? FIELD_FROM_ALL_BUT : FIELD_FROM);
	buf_putc(&text, ' ');
	add_list(&text, section, FIELD_TO);
	return json_take_text(&text);
}

struct side {
	const struct asserted_port *ports;
	size_t count;
};

/* An HCA that has left the policy is quarantined, so it counts only if the side is now empty. */
static json_t *list_uncovered(const struct policy *before, struct side old,
			      const struct policy *after, struct side new)
{
	json_t *names = json_array();

	for (size_t i = 0; i < old.count; i++) {
		uint64_t guid = old.ports[i].guid;
		struct buf name = { 0 };

		if (asserted_ports_have(new.ports, new.count, guid) ||
		    (new.count && !policy_find_port(after, guid)))
			continue;
		policy_port_name(before, guid, &name);
		names = json_append(names, json_take_text(&name));
	}
	return names;
}

static json_t *compare_cover(const struct policy *before, const struct assertion *old,
			     const struct policy *after, const struct assertion *new)
{
	if (!old || !new)
		return json_pack("{s[] s[]}", "from", "to");
	return json_pack("{so so}", "from",
			 list_uncovered(before, (struct side){ old->from, old->from_count }, after,
					(struct side){ new->from, new->from_count }),
			 "to",
			 list_uncovered(before, (struct side){ old->to, old->to_count }, after,
					(struct side){ new->to, new->to_count }));
}

static bool is_unchanged(const json_t *item)
{
	const json_t *uncovered = json_object_get(item, "uncovered");

	return json_equal(json_object_get(item, "before"), json_object_get(item, "after")) &&
	       !json_array_size(json_object_get(uncovered, "from")) &&
	       !json_array_size(json_object_get(uncovered, "to"));
}

/* Either assertion may be NULL. */
static json_t *add_if_changed(json_t *list, const struct policy *before,
			      const struct assertion *old, const struct policy *after,
			      const struct assertion *new)
{
	const struct assertion *named = old ? old : new;
	const char *change = old ? "changed" : "gained";
	json_t *item =
		json_pack("{so ss ss so so so}", "name", json_text(named->name), "kind",
			  named->must ? "must" : "never", "change", new ? change : "lost", "before",
			  statement_of(before, old), "after", statement_of(after, new), "uncovered",
			  compare_cover(before, old, after, new));

	if (!is_unchanged(item))
		return json_append(list, item);
	json_decref(item);
	return list;
}

static const struct assertion *find_namesake(const struct policy *policy,
					     const struct assertion *assertion)
{
	for (size_t i = 0; i < policy->assertion_count; i++)
		if (policy->assertions[i].must == assertion->must &&
		    !name_compare(policy->assertions[i].name, assertion->name))
			return &policy->assertions[i];
	return NULL;
}

json_t *plan_assertions(const struct policy *before, const struct policy *after)
{
	json_t *list = json_array();

	for (size_t i = 0; i < before->assertion_count; i++)
		list = add_if_changed(list, before, &before->assertions[i], after,
				      find_namesake(after, &before->assertions[i]));
	for (size_t i = 0; i < after->assertion_count; i++)
		if (!find_namesake(before, &after->assertions[i]))
			list = add_if_changed(list, before, NULL, after, &after->assertions[i]);
	return list;
}

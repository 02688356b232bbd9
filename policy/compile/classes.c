/* SPDX-License-Identifier: BSD-2-Clause */
/* Links QoS classes, and gives each a service level that stays when others come and go. */
#include <string.h>
#include <strings.h>

#include "policy/compile/compiler.h"

/* SL 0 stays open to all. */
#define CLASS_LEVELS 15

struct levels {
	const struct qos_class *owners[CLASS_LEVELS + 1];
	bool used_by_partition[CLASS_LEVELS + 1];
};

static void take_level(struct levels *levels, struct qos_class *class, uint64_t sl)
{
	class->sl = (uint8_t)sl;
	levels->owners[sl] = class;
}

static void link_class(struct compiler *compiler, const struct section *section,
		       struct qos_class *class, struct levels *levels)
{
	const struct value *sl = section_value(section, FIELD_SL);

	*class = (struct qos_class){
		.name = section->name,
		.share = (uint8_t)section_number(section, FIELD_SHARE, 0),
		.high_priority = section_number(section, FIELD_PRIORITY, false),
		.police = section_number(section, FIELD_POLICE, true),
		.police_stated = section_states(section, FIELD_POLICE),
		.sl_stated = sl,
		.place = section->place,
	};
	if (section_states(section, FIELD_SHARE) && section_states(section, FIELD_PRIORITY))
		diag_error(compiler->diags, class->place,
			   "class '%s' has both a share and a priority; keep one", class->name);
	else if (!section_states(section, FIELD_SHARE) && !section_states(section, FIELD_PRIORITY))
		diag_error(compiler->diags, class->place,
			   "class '%s' would be a lane with no weight; add share = PERCENT or "
			   "priority = high",
			   class->name);
	if (!sl)
		return;
	if (!sl->number)
		diag_error(
			compiler->diags, value_place(section, sl),
			"SL 0 stays open to all and cannot be a class's; write 1 to 15, or leave "
			"it out");
	else if (levels->owners[sl->number])
		diag_error(
			compiler->diags, value_place(section, sl),
			"SL %s is already that of class '%s' (%s); choose another, or leave it out",
			sl->text, levels->owners[sl->number]->name,
			name_of_place(levels->owners[sl->number]->place).text);
	else
		take_level(levels, class, sl->number);
}

static void recall_level(const struct compiler *compiler, struct qos_class *class,
			 struct levels *levels)
{
	const struct section_list *list = &compiler->sections[SECTION_SERVICE_LEVEL];

	for (size_t i = 0; !class->sl && i < list->count; i++) {
		uint64_t sl = section_number(list->items[i], FIELD_SL, 0);

		if (sl && !levels->owners[sl] && !strcasecmp(list->items[i]->name, class->name))
			take_level(levels, class, sl);
	}
}

/* The first lap of probing passes over levels that plain partitions state for themselves. */
static void derive_level(struct qos_class *class, struct levels *levels)
{
	uint32_t hash = 2166136261U;

	for (const char *at = class->name; *at; at++)
		hash = (hash ^ ((unsigned char)*at | 0x20U)) * 16777619U;
	for (uint32_t probe = 0; !class->sl && probe < 2 * CLASS_LEVELS; probe++) {
		uint32_t sl = 1 + (hash % CLASS_LEVELS + probe) % CLASS_LEVELS;

		class->sl_displaced = probe;
		if (!levels->owners[sl] &&
		    (probe >= CLASS_LEVELS || !levels->used_by_partition[sl]))
			take_level(levels, class, sl);
	}
}

bool link_classes(struct compiler *compiler)
{
	const struct section_list *list = &compiler->sections[SECTION_QOS];
	const struct section_list *plain = &compiler->sections[SECTION_PARTITION];
	struct qos_class *classes = compiler_array(compiler, CLASS_LEVELS, sizeof(*classes));
	struct levels levels = { 0 };
	size_t count = 0;

	if (!classes)
		return false;
	for (size_t i = 0; i < list->count; i++) {
		const struct section *section = list->items[i];

		if (count && !strcasecmp(classes[count - 1].name, section->name)) {
			report_defined_twice(compiler, section, classes[count - 1].place);
		} else if (count == CLASS_LEVELS) {
			diag_error(compiler->diags, section->place,
				   "too many classes: there are %d service levels for them, and "
				   "fewer lanes; merge some",
				   CLASS_LEVELS);
			compiler->lost.untold = true;
			break;
		} else {
			link_class(compiler, section, &classes[count++], &levels);
		}
	}
	for (size_t i = 0; i < plain->count; i++)
		if (!section_states(plain->items[i], FIELD_QOS))
			levels.used_by_partition[section_number(plain->items[i], FIELD_SL, 0)] =
				true;
	for (size_t i = 0; i < count; i++)
		recall_level(compiler, &classes[i], &levels);
	for (size_t i = 0; i < count; i++)
		derive_level(&classes[i], &levels);
	compiler->policy->classes = classes;
	compiler->policy->class_count = count;
	return true;
}

struct bundle *qos_remember_levels(struct bundle *bundle, const struct qos_class *classes,
				   size_t count)
{
	const struct source *old = bundle_find(bundle, SERVICE_LEVELS_SOURCE);
	struct bundle *result = NULL;
	struct buf text = { 0 };

	if (count)
		buf_printf(&text, "version = %d\n", POLICY_VERSION);
	for (size_t i = 0; i < count; i++)
		if (classes[i].sl)
			buf_printf(&text, "service_level \"%s\" { sl = %u }\n", classes[i].name,
				   classes[i].sl);
	if (!text.failed) {
		struct source_edit edit = { SERVICE_LEVELS_SOURCE, text.data, text.length };
		bool same = !strcmp(old ? old->text : "", buf_text(&text));

		result = same ? bundle_ref(bundle) : bundle_edit(bundle, &edit, 1);
	}
	buf_free(&text);
	return result;
}

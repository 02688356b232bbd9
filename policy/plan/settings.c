/* SPDX-License-Identifier: BSD-2-Clause */
/* Compares the settings of two policies, in the words of the policy language. */
#include "policy/plan/settings.h"

#include <arpa/inet.h>

#include "lib/base/hostlist.h"
#include "lib/base/text.h"
#include "policy/multicast.h"
#include "policy/source.h"
#include "policy/syntax/syntax.h"
#include "policy/units.h"

#define NONE "none"
#define UNSET "(opensm.conf)"
#define REROUTES                                                                                   \
	"The fabric is rerouted. Running jobs go on, but may stall for a moment, and their links " \
	"change."
#define REJOINS                                                                                  \
	"IPoIB is interrupted while its members rejoin, and RDMA goes on. A port whose link is " \
	"below the new value cannot rejoin."
#define REWEIGHS "Running jobs go on. Their part of a busy link changes at once."

struct names ARRAY_OF(const char *);

/* The section at hand, and the list that its changes go to. */
struct comparer {
	const struct policy *before;
	const struct policy *after;
	json_t *list;
	const char *section;
	const char *name;
	const struct qos_class *class; /* of the new policy, if that is what the section is */
};

static json_t *list_users(const struct comparer *self)
{
	json_t *users = json_array();

	for (size_t i = 0; self->class && i < self->after->partition_count; i++)
		if (self->after->partitions[i].qos == self->class)
			users = json_append(users, json_string(self->after->partitions[i].name));
	return users;
}

/* Takes both values. `effect` may be NULL. */
static void compare(struct comparer *self, const char *setting, json_t *before, json_t *after,
		    const char *effect)
{
	if (!json_equal(before, after))
		self->list = json_append(self->list,
					 json_pack("{ss ss? ss sO sO ss? so}", "section",
						   self->section, "name", self->name, "setting",
						   setting, "before", before, "after", after,
						   "effect", effect, "used_by", list_users(self)));
	json_decref(before);
	json_decref(after);
}

/* A host list, or `fallback` if there are no names. Frees them. */
static json_t *take_list(struct names *names, const char *fallback)
{
	struct buf text = { .failed = names->failed };

	hostlist_compress(names->items, names->count, ",", &text);
	buf_puts(&text, names->count ? "" : fallback);
	array_free(names);
	return json_take_text(&text);
}

static json_t *switches_text(const struct inventory_switch **switches, size_t count,
			     const char *fallback)
{
	struct names names = { 0 };

	for (size_t i = 0; i < count; i++)
		array_add(&names, switches[i]->name);
	return take_list(&names, fallback);
}

/* Classes */

static const struct qos_class *find_class(const struct policy *policy, const char *name)
{
	for (size_t i = 0; i < policy->class_count; i++)
		if (!name_compare(policy->classes[i].name, name))
			return &policy->classes[i];
	return NULL;
}

static const char *police_text(const struct qos_class *class)
{
	if (!class->police)
		return "false";
	return class->police_stated ? "true" : "where possible";
}

static json_t *share_text(const struct qos_class *class)
{
	return class->high_priority ? json_string(NONE) : json_sprintf("%u%%", class->share);
}

static json_t *class_text(const struct qos_class *class)
{
	if (!class)
		return json_string(NONE);
	if (class->high_priority)
		return json_sprintf("priority high, sl %u, police %s", class->sl,
				    police_text(class));
	return json_sprintf("share %u%%, sl %u, police %s", class->share, class->sl,
			    police_text(class));
}

static void compare_class(struct comparer *self, const struct qos_class *a,
			  const struct qos_class *b)
{
	self->class = b;
	if (!a || !b) {
		compare(self, "class", class_text(a), class_text(b),
			"Every SL2VL table is rewritten, which takes minutes on a large fabric. "
			"Running jobs go on.");
		return;
	}
	compare(self, "share", share_text(a), share_text(b), REWEIGHS);
	compare(self, "priority", json_string(a->high_priority ? "high" : "normal"),
		json_string(b->high_priority ? "high" : "normal"), REWEIGHS);
	compare(self, "sl", json_sprintf("%u", a->sl), json_sprintf("%u", b->sl),
		"Running jobs keep the old SL, and so leave the class until they are restarted.");
	compare(self, "police", json_string(police_text(a)), json_string(police_text(b)),
		b->police ? "Its own jobs go on. Other ports' packets on its SL are dropped." :
			    "Running jobs go on. Any port can now send in this class.");
}

/* SL 0 gets what the classes leave over, and at least 1%. */
static json_t *leftover_text(const struct policy *policy)
{
	int share = 100;

	for (size_t i = 0; i < policy->class_count; i++)
		share -= policy->classes[i].share;
	return json_sprintf("%d%%", share > 1 ? share : 1);
}

static void compare_classes(struct comparer *self)
{
	self->section = "qos";
	for (size_t i = 0; i < self->before->class_count; i++) {
		self->name = self->before->classes[i].name;
		compare_class(self, &self->before->classes[i], find_class(self->after, self->name));
	}
	for (size_t i = 0; i < self->after->class_count; i++) {
		self->name = self->after->classes[i].name;
		if (!find_class(self->before, self->name))
			compare_class(self, NULL, &self->after->classes[i]);
	}
	self->name = NULL;
	self->class = NULL;
	compare(self, "share of SL 0", leftover_text(self->before), leftover_text(self->after),
		"Running jobs in no class go on. Their part of a busy link changes at once.");
}

/* Partitions */

static bool same_class(const struct qos_class *a, const struct qos_class *b)
{
	if (!a || !b)
		return a == b;
	return !strcmp(a->name, b->name) && a->share == b->share && a->police == b->police &&
	       a->high_priority == b->high_priority;
}

/* What is not reported by itself: the broadcast group's MTU and rate, and the partition's SL. */
static bool same_groups(const struct partition *a, const struct partition *b)
{
	if (a->group_count - a->ipoib != b->group_count - b->ipoib)
		return false;
	for (size_t i = 0; a->ipoib == b->ipoib && i < a->group_count; i++) {
		const struct multicast_group *x = &a->groups[i];
		const struct multicast_group *y = &b->groups[i];

		if (x->qkey != y->qkey || x->flow_label != y->flow_label || x->scope != y->scope ||
		    x->traffic_class != y->traffic_class)
			return false;
		if ((i || !a->ipoib) &&
		    (memcmp(x->mgid, y->mgid, sizeof(x->mgid)) != 0 || x->mtu != y->mtu ||
		     x->rate_mbps != y->rate_mbps || x->sl != y->sl))
			return false;
	}
	return true;
}

json_t *plan_setting_names(const struct partition *a, const struct partition *b)
{
	bool both_ipoib = a->ipoib && b->ipoib;
	const struct {
		const char *name;
		bool differs;
	} settings[] = {
		{ "kind", a->kind != b->kind || !a->owner != !b->owner },
		{ "pkey", a->pkey != b->pkey },
		{ "qos", !same_class(a->qos, b->qos) },
		{ "sl", a->sl != b->sl },
		{ "spines",
		  !switch_lists_equal(a->spines, a->spine_count, b->spines, b->spine_count) },
		{ "ipoib", a->ipoib != b->ipoib },
		{ "mtu", both_ipoib && a->groups->mtu != b->groups->mtu },
		{ "rate", both_ipoib && a->groups->rate_mbps != b->groups->rate_mbps },
		{ "groups", !same_groups(a, b) },
	};
	json_t *names = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		if (settings[i].differs)
			names = json_append(names, json_string(settings[i].name));
	return names;
}

/* Whether the SL that a partition's jobs are using becomes a policed one that is not theirs. */
static bool loses_level(const struct policy *after, const struct partition *a,
			const struct partition *b)
{
	if (a->sl == b->sl)
		return false;
	for (size_t i = 0; i < b->use_count; i++)
		if (b->uses[i]->sl == a->sl)
			return false;
	for (size_t i = 0; i < after->class_count; i++)
		if (after->classes[i].sl == a->sl)
			return after->classes[i].police;
	return false;
}

static json_t *groups_text(const struct partition *partition)
{
	char mgid[INET6_ADDRSTRLEN], rate[RATE_TEXT_SIZE];
	struct buf text = { 0 };

	for (size_t i = 0; i < partition->group_count; i++) {
		const struct multicast_group *group = &partition->groups[i];

		buf_printf(&text,
			   "%s%s (mtu %u, rate %s, sl %u, qkey 0x%x, tclass %u, flow_label %u)",
			   i ? ", " : "", inet_ntop(AF_INET6, group->mgid, mgid, sizeof(mgid)),
			   group->mtu, rate_format(rate, group->rate_mbps), group->sl, group->qkey,
			   group->traffic_class, group->flow_label);
	}
	buf_puts(&text, partition->group_count ? "" : NONE);
	return json_take_text(&text);
}

static void compare_ipoib(struct comparer *self, const struct partition *a,
			  const struct partition *b)
{
	char rates[2][RATE_TEXT_SIZE];

	compare(self, "ipoib", json_string(a->ipoib ? "true" : "false"),
		json_string(b->ipoib ? "true" : "false"),
		b->ipoib ? "Running jobs go on." :
			   "IPoIB stops on this PKey, and with it jobs that use IP there.");
	if (a->ipoib && b->ipoib) {
		compare(self, "mtu", json_sprintf("%u", a->groups->mtu),
			json_sprintf("%u", b->groups->mtu), REJOINS);
		compare(self, "rate", json_string(rate_format(rates[0], a->groups->rate_mbps)),
			json_string(rate_format(rates[1], b->groups->rate_mbps)), REJOINS);
	}
	if (!same_groups(a, b))
		compare(self, "groups", groups_text(a), groups_text(b),
			"Multicast is interrupted while the members of a changed group rejoin.");
}

static void compare_partition(struct comparer *self, const struct partition *a,
			      const struct partition *b)
{
	compare(self, "kind", json_string(partition_noun(a)), json_string(partition_noun(b)),
		"Running jobs go on where their ports keep their keys.");
	if (a->pkey != b->pkey)
		compare(self, "pkey", json_pkey(a->pkey), json_pkey(b->pkey),
			"Jobs that are running with the old PKey break.");
	compare_ipoib(self, a, b);
}

static const char *class_effect(const struct partition *after)
{
	return after->qos ? "Only jobs that use the new class's SL get its bandwidth." :
			    "Its jobs share the bandwidth that the classes leave over.";
}

/* A class and reserved spines matter to the others too, so they are told of for a new tenant. */
static void compare_allotment(struct comparer *self, const struct partition *a,
			      const struct partition *b)
{
	static const struct partition nothing;
	const struct partition *old = a ? a : &nothing, *new = b ? b : &nothing;
	const struct partition *named = b ? b : old;

	self->section = named->lease ? "lease" : partition_noun(named);
	self->name = named->name;
	if (b && (old->qos || new->qos))
		compare(self, "qos", json_string(old->qos ? old->qos->name : NONE),
			json_string(new->qos ? new->qos->name : NONE), a ? class_effect(b) : NULL);
	if (a && b && a->sl != b->sl)
		compare(self, "sl", json_sprintf("%u", a->sl), json_sprintf("%u", b->sl),
			loses_level(self->after, a, b) ?
				"Running jobs keep the old SL, which is policed, so they break. "
				"Restart them with the new one." :
				"Running jobs keep the old SL until they are restarted. IPoIB is "
				"interrupted for a moment.");
	if (old->spine_count || new->spine_count)
		compare(self, "spines", switches_text(old->spines, old->spine_count, NONE),
			switches_text(new->spines, new->spine_count, NONE), REROUTES);
}

static bool differs(const struct partition *a, const struct partition *b)
{
	json_t *names = plan_setting_names(a, b);
	bool any = !names || json_array_size(names);

	json_decref(names);
	return any;
}

static void compare_partitions(struct comparer *self)
{
	for (size_t i = 0; i < self->after->partition_count; i++) {
		const struct partition *new = &self->after->partitions[i];
		const struct partition *old = policy_find_partition(self->before, new->name);

		compare_allotment(self, old, new);
		if (old && differs(old, new))
			compare_partition(self, old, new);
	}
	for (size_t i = 0; i < self->before->partition_count; i++)
		if (!policy_find_partition(self->after, self->before->partitions[i].name))
			compare_allotment(self, &self->before->partitions[i], NULL);
}

json_t *plan_warn_of_levels(json_t *warnings, const struct policy *before,
			    const struct policy *after)
{
	struct names names = { 0 };
	struct buf text = { 0 };

	for (size_t i = 0; i < after->partition_count; i++) {
		const struct partition *new = &after->partitions[i];
		const struct partition *old = policy_find_partition(before, new->name);

		if (old && loses_level(after, old, new))
			array_add(&names, new->name);
	}
	if (!names.count && !names.failed)
		return warnings;
	hostlist_compress(names.items, names.count, ",", &text);
	buf_puts(&text, ": the old SL is closed, which breaks the jobs that are running on it");
	text.failed |= names.failed;
	array_free(&names);
	return json_append(warnings, json_take_text(&text));
}

/* Routing and the lease pool */

/* In order of preference, so not as a host list. */
static json_t *engines_text(const struct routing_choice *routing)
{
	struct buf text = { 0 };

	for (size_t i = 0; i < routing->engine_count; i++)
		buf_printf(&text, "%s%s", i ? "," : "", routing->engines[i]);
	buf_puts(&text, routing->engine_count ? "" : UNSET);
	return json_take_text(&text);
}

static void compare_routing(struct comparer *self)
{
	const struct routing_choice *a = &self->before->routing, *b = &self->after->routing;

	self->section = "routing";
	self->name = NULL;
	compare(self, "engine", engines_text(a), engines_text(b), REROUTES);
	compare(self, "roots", switches_text(a->roots, a->root_count, UNSET),
		switches_text(b->roots, b->root_count, UNSET), REROUTES);
}

/* A compiled policy keeps little of this section, so its values are taken as written. */
static const struct section *pool_section(const struct policy *policy)
{
	const char *file = policy->lease_pool.place.file;
	const struct source *source = file ? bundle_find(policy->bundle, file) : NULL;
	const struct syntax *syntax = source ? source_syntax(source) : NULL;

	for (size_t i = 0; syntax && i < syntax->section_count; i++)
		if (syntax->sections[i].kind == SECTION_LEASES)
			return &syntax->sections[i];
	return NULL;
}

static json_t *pool_text(const struct policy *policy, enum field field)
{
	const struct section *section = pool_section(policy);
	char rate[RATE_TEXT_SIZE];
	struct names names = { 0 };

	if (field == FIELD_PKEYS)
		return json_sprintf("0x%04x-0x%04x", policy->lease_pool.first_pkey,
				    policy->lease_pool.last_pkey);
	for (uint32_t i = 0; section && i < section->value_count; i++)
		if (section->values[i].field == field)
			array_add(&names, section->values[i].text);
	if (field == FIELD_MTU && !names.count && !names.failed)
		return json_sprintf("%d", GROUP_MTU);
	if (field == FIELD_RATE)
		return take_list(&names, rate_format(rate, GROUP_RATE_MBPS));
	if (field == FIELD_HOSTS && !(section && section_states(section, field)))
		return json_string("any");
	return take_list(&names, NONE);
}

static const char *pool_effect(enum field field)
{
	if (field == FIELD_PKEYS || field == FIELD_HOSTS)
		return "Running leases go on as they are.";
	return "Running leases follow this too; each one that changes is listed.";
}

static void compare_pool(struct comparer *self)
{
	self->section = "leases";
	self->name = NULL;
	for (enum field field = 0; field < FIELD_COUNT; field++)
		if (section_rules[SECTION_LEASES].fields & FIELD_BIT(field))
			compare(self, field_rules[field].name, pool_text(self->before, field),
				pool_text(self->after, field), pool_effect(field));
}

json_t *plan_settings(const struct policy *before, const struct policy *after)
{
	struct comparer self = { .before = before, .after = after, .list = json_array() };

	compare_classes(&self);
	compare_partitions(&self);
	compare_routing(&self);
	compare_pool(&self);
	return self.list;
}

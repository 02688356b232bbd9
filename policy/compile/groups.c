/* SPDX-License-Identifier: BSD-2-Clause */
/* Links multicast groups, with the defaults and the rules that OpenSM has for them. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "policy/compile/compiler.h"
#include "policy/limits.h"
#include "policy/multicast.h"

struct multicast_groups ARRAY_OF(struct multicast_group);

static uint16_t scopes_of(const struct section *section, uint16_t fallback)
{
	uint16_t scopes = 0;

	for (uint32_t i = 0; section && i < section->value_count; i++)
		if (section->values[i].field == FIELD_SCOPE)
			scopes |= (uint16_t)(1U << section->values[i].number);
	return scopes ? scopes : fallback;
}

static void apply_settings(const struct section *section, struct multicast_group *group)
{
	if (!section)
		return;
	group->mtu = (uint16_t)section_number(section, FIELD_MTU, group->mtu);
	group->rate_mbps = (uint32_t)section_number(section, FIELD_RATE, group->rate_mbps);
	group->qkey = (uint32_t)section_number(section, FIELD_QKEY, group->qkey);
	group->flow_label = (uint32_t)section_number(section, FIELD_FLOW_LABEL, group->flow_label);
	group->sl = (uint8_t)section_number(section, FIELD_SL, group->sl);
	group->traffic_class = (uint8_t)section_number(section, FIELD_TCLASS, 0);
	group->place = section->place;
}

static void add_in_scopes(struct multicast_groups *groups, struct multicast_group group,
			  uint16_t scopes)
{
	if (!group.qkey && mgid_is_ip(group.mgid))
		group.qkey = IPOIB_QKEY;
	for (group.scope = 1; scopes >> group.scope; group.scope++) {
		group.mgid[1] = (group.mgid[1] & 0xf0) | group.scope;
		if (scopes & (1U << group.scope))
			array_add(groups, group);
	}
}

/* OpenSM drops an IP group that differs from its partition in key, MTU or rate. */
static void check_ip_group(struct compiler *compiler, const struct section *section,
			   struct multicast_group *group, const struct multicast_group *broadcast)
{
	bool any_key = !group->mgid[4] && !group->mgid[5];
	bool ipoib_broadcast = group->mgid[4] == 0xff && group->mgid[5] == 0xff &&
			       !memcmp(group->mgid + 6, broadcast->mgid + 6, 10);

	if (!any_key && !ipoib_broadcast && memcmp(group->mgid + 4, broadcast->mgid + 4, 2) != 0)
		diag_error(compiler->diags, section->place,
			   "IP group %s has another partition's key in its third field; write "
			   "%02x%02x "
			   "or 0 there",
			   section->name, broadcast->mgid[4], broadcast->mgid[5]);
	if (group->mtu != broadcast->mtu || group->rate_mbps != broadcast->rate_mbps)
		diag_error(compiler->diags, section->place,
			   "IP group %s must have its partition's mtu and rate; set them on the "
			   "partition instead",
			   section->name);
	memcpy(group->mgid + 4, broadcast->mgid + 4, 2);
}

static void add_stated_groups(struct compiler *compiler, const struct section *section,
			      const struct multicast_group *defaults,
			      struct multicast_groups *groups)
{
	uint16_t scopes = scopes_of(section, 1U << LINK_LOCAL_SCOPE);

	if (section->child_count > POLICY_MAX_GROUPS) {
		diag_error(compiler->diags, section->place,
			   "partition '%s' has over %d groups, more than switches forward; remove "
			   "some",
			   section->name, POLICY_MAX_GROUPS);
		return;
	}
	for (uint32_t i = 0; i < section->child_count; i++) {
		const struct section *child = &section->children[i];
		struct multicast_group group = *defaults;

		if (inet_pton(AF_INET6, child->name, group.mgid) != 1)
			continue;
		apply_settings(child, &group);
		if (mgid_is_ip(group.mgid))
			check_ip_group(compiler, child, &group, defaults);
		add_in_scopes(groups, group, scopes_of(child, scopes));
	}
}

static int compare_groups(const void *a, const void *b)
{
	const struct multicast_group *left = a;
	const struct multicast_group *right = b;
	int order = memcmp(left->mgid, right->mgid, sizeof(left->mgid));

	return order ? order : COMPARE(left->place.line, right->place.line);
}

static bool keep_groups(struct compiler *compiler, struct partition *partition,
			const struct multicast_groups *found)
{
	size_t count = found->count;
	struct multicast_group *groups = compiler_array(compiler, count, sizeof(*groups));

	if (!groups || found->failed)
		return groups && !diag_no_memory(compiler->diags);
	if (count)
		memcpy(groups, found->items, count * sizeof(*groups));
	if (count > 1)
		qsort(groups + partition->ipoib, count - partition->ipoib, sizeof(*groups),
		      compare_groups);
	partition->groups = groups;
	partition->group_count = count;
	return true;
}

static bool link_partition_groups(struct compiler *compiler, struct partition *partition,
				  const struct section *section, struct multicast_groups *found)
{
	struct multicast_group defaults = broadcast_group(partition->pkey);

	defaults.sl = partition->sl;
	defaults.qkey = 0;
	apply_settings(partition->lease ? compiler_single(compiler, SECTION_LEASES) : section,
		       &defaults);
	partition->ipoib = partition->kind != PARTITION_PLAIN || partition->owner;
	if (section)
		partition->ipoib = section_number(section, FIELD_IPOIB, partition->ipoib);
	partition->ipoib_stated = section && section_states(section, FIELD_IPOIB);
	array_reset(found);
	if (partition->ipoib)
		add_in_scopes(found, defaults, scopes_of(section, 1U << LINK_LOCAL_SCOPE));
	if (section)
		add_stated_groups(compiler, section, &defaults, found);
	if (section && !found->count && !found->failed &&
	    (section_states(section, FIELD_MTU) || section_states(section, FIELD_RATE)))
		diag_warning(
			compiler->diags, section->place,
			"mtu and rate have no effect on '%s', which has no multicast group; set "
			"ipoib = true, or remove them",
			partition->name);
	return keep_groups(compiler, partition, found);
}

static int compare_group_pointers(const void *a, const void *b)
{
	const struct multicast_group *left = *(const struct multicast_group *const *)a;
	const struct multicast_group *right = *(const struct multicast_group *const *)b;
	int order = compare_groups(left, right);

	return order ? order : strcmp(left->place.file, right->place.file);
}

/* An MGID is one group on the whole fabric. Only plain partitions can state one twice. */
static bool check_repeated_groups(struct compiler *compiler)
{
	const struct policy *policy = compiler->policy;
	const struct multicast_group **groups;
	struct ARRAY_OF(const struct multicast_group *) all = { 0 };

	for (size_t i = 0; i < policy->partition_count; i++) {
		const struct partition *partition = &policy->partitions[i];

		for (size_t g = 0; partition->kind == PARTITION_PLAIN && g < partition->group_count;
		     g++)
			array_add(&all, &partition->groups[g]);
	}
	array_sort(&all, compare_group_pointers);
	groups = all.items;
	for (size_t i = 1; i < all.count; i++)
		if (!memcmp(groups[i - 1]->mgid, groups[i]->mgid, sizeof(groups[i]->mgid)))
			diag_warning(
				compiler->diags, groups[i]->place,
				"this multicast group is also defined at %s, and OpenSM creates "
				"it once; remove one of the two",
				name_of_place(groups[i - 1]->place).text);
	if (all.failed)
		diag_no_memory(compiler->diags);
	array_free(&all);
	return true;
}

bool link_groups(struct compiler *compiler)
{
	const uint64_t group_fields =
		FIELD_BIT(FIELD_IPOIB) | FIELD_BIT(FIELD_MTU) | FIELD_BIT(FIELD_RATE);
	const struct section *management = compiler_single(compiler, SECTION_MANAGEMENT);
	size_t count = compiler->policy->partition_count;
	const struct section *replacement = compiler->partition_sections[count - 1];
	struct multicast_groups found = { 0 };
	bool linked = true;

	if (management && replacement && (management->stated & group_fields))
		diag_error(
			compiler->diags, management->place,
			"partition '%s' (%s) replaces the default partition; move ipoib, mtu and "
			"rate there",
			replacement->name, name_of_place(replacement->place).text);
	for (size_t i = 0; linked && i < count; i++) {
		const struct section *section = compiler->partition_sections[i];

		linked = link_partition_groups(compiler, &compiler->partitions[i],
					       section ? section : management, &found);
	}
	array_free(&found);
	return linked && check_repeated_groups(compiler);
}

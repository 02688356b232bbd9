/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Links shares. A share's members are worked out from the tenants, so that nobody keeps its key
 * after leaving one: the listed hosts that are still the owner's are full members, and every port
 * of a guest is a limited member.
 */
#include "policy/compile/compiler.h"

/* A host that has left is no error, so that a share never holds up its removal from the tenant. */
static void add_hosts(struct compiler *compiler, const struct partition *share,
		      struct keyed_list *found)
{
	const struct member *stale = NULL;
	size_t stale_count = 0;

	for (size_t i = 0; i < share->member_count; i++) {
		const struct member *member = &share->members[i];

		if (member->port->tenant == share->owner)
			array_add(found, (struct keyed){ member->port->guid, .item = member });
		else if (!stale_count++)
			stale = member;
	}
	if (stale && !compiler->diags->errors)
		diag_warning(
			compiler->diags, stale->place,
			"%s is not in tenant '%s', so share '%s' leaves it out; remove it here "
			"(ports left out: %zu)",
			name_of_port(compiler->policy, stale->port->guid).text, share->owner->name,
			share->name, stale_count);
}

static bool add_guest(struct compiler *compiler, const struct partition *guest, struct place place,
		      struct keyed_list *found)
{
	struct member *members;

	if (!compiler_count_mentions(compiler, guest->member_count, place))
		return false;
	members = compiler_array(compiler, guest->member_count, sizeof(*members));
	for (size_t i = 0; members && i < guest->member_count; i++) {
		members[i] = (struct member){ .port = guest->members[i].port,
					      .membership = MEMBER_LIMITED,
					      .place = place };
		array_add(found, (struct keyed){ members[i].port->guid, .item = &members[i] });
	}
	return members;
}

static bool keep_members(struct compiler *compiler, struct partition *share,
			 struct keyed_list *found)
{
	size_t count = found->count;
	struct member *members = compiler_array(compiler, count, sizeof(*members));

	if (!members || !compiler_sort(compiler, found))
		return false;
	for (size_t i = 0; i < count; i++)
		members[i] = *(const struct member *)found->items[i].item;
	share->members = members;
	share->member_count = count;
	return true;
}

static bool link_bridges(struct compiler *compiler, struct partition *share,
			 const struct references *guests)
{
	size_t at = 0;

	share->bridges = compiler_array(compiler, guests->count + 1, sizeof(struct partition *));
	if (!share->bridges)
		return false;
	while (at < guests->count && guests->partitions[at] < share->owner)
		share->bridges[share->bridge_count++] = guests->partitions[at++];
	share->bridges[share->bridge_count++] = share->owner;
	while (at < guests->count)
		share->bridges[share->bridge_count++] = guests->partitions[at++];
	return true;
}

/*
 * A guest that does not exist is an error. If it were passed over, the next customer to be given
 * that name would find itself a guest.
 */
static bool link_share(struct compiler *compiler, const struct section *section,
		       struct partition *share, struct keyed_list *found)
{
	struct references guests;

	if (!link_references(compiler, section, FIELD_BIT(FIELD_GUESTS), PARTITION_TENANT, &guests))
		return false;
	if (!section_value(section, FIELD_GUESTS))
		diag_warning(compiler->diags, section->place,
			     "share '%s' has no guests; add guests = {\"TENANT\"}, or remove it",
			     share->name);
	array_reset(found);
	add_hosts(compiler, share, found);
	for (size_t i = 0; i < guests.count; i++) {
		if (guests.partitions[i] == share->owner)
			diag_error(compiler->diags, guests.places[i],
				   "tenant '%s' offers share '%s' and cannot be its guest too; "
				   "remove it from 'guests'",
				   share->owner->name, share->name);
		else if (!add_guest(compiler, guests.partitions[i], guests.places[i], found))
			return false;
	}
	return keep_members(compiler, share, found) && link_bridges(compiler, share, &guests);
}

bool link_shares(struct compiler *compiler)
{
	struct keyed_list found = { 0 }; /* a GUID and its member */
	bool linked = true;

	for (size_t i = 0; linked && i < compiler->policy->partition_count; i++)
		if (compiler->partitions[i].owner)
			linked = link_share(compiler, compiler->partition_sections[i],
					    &compiler->partitions[i], &found);
	array_free(&found);
	return linked;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Expands member lists, and sees to it that a port has one tenant and one key at index 0. */
#include <stdlib.h>

#include "policy/compile/compiler.h"

/* What a port has been given so far. */
struct claim {
	const struct partition *owner; /* its tenant, or else the first service it provides */
	const struct member *owned_by;
	const struct partition *index0;
	const struct member *index0_by;
};

struct linker {
	struct compiler *compiler;
	struct claim *claims;       /* for each port */
	bool *leasable;             /* likewise; NULL if the pool names no hosts */
	struct keyed_list found;    /* the ports of one value */
	struct keyed_list mentions; /* a port's index, and the value that names it */
	const struct value *last_faulted;
	const struct partition *keyword_index0[KEYWORD_COUNT];
};

static enum membership membership_of(const struct value *value)
{
	switch (value->field) {
	case FIELD_HOSTS:
	case FIELD_FULL:
		return MEMBER_FULL;
	case FIELD_LIMITED:
		return MEMBER_LIMITED;
	case FIELD_BOTH:
		return MEMBER_BOTH;
	default:
		return MEMBER_NONE;
	}
}

/* One wrong range is one mistake, however many ports it has. */
static bool first_fault(struct linker *linker, const struct value *value)
{
	bool first = linker->last_faulted != value;

	linker->last_faulted = value;
	return first;
}

static bool mention_ports(struct linker *linker, const struct section *section,
			  const struct value *value)
{
	struct compiler *compiler = linker->compiler;
	struct port_query query = { compiler->policy, NAMES_PORTS,    value_place(section, value),
				    compiler->diags,  &linker->found, &compiler->lost };

	array_reset(&linker->found);
	select_ports(&query, value->text);

	linker->mentions.failed |= linker->found.failed;
	array_for_each(entry, &linker->found) {
		const struct inventory_port *port = entry->item;

		if (port)
			array_add(&linker->mentions,
				  (struct keyed){ (uint64_t)(port - compiler->ports),
						  .item = value });
		else if (first_fault(linker, value))
			diag_error(compiler->diags, query.place,
				   "the policy has no port %s; a GUID that is new to it must be an "
				   "item of its own in a list of members",
				   name_of_port(compiler->policy, entry->key).text);
	}
	return compiler_count_mentions(compiler, linker->found.count, query.place);
}

static void add_keyword(struct linker *linker, const struct section *section,
			const struct value *value, struct keyword_member *member)
{
	struct diags *diags = linker->compiler->diags;

	if (section->kind != SECTION_PARTITION)
		diag_error(diags, value_place(section, value),
			   "%s is only for plain partitions, since it takes in ports that the "
			   "policy does not name; list the hosts",
			   value->text);
	else if (member->membership && member->membership != membership_of(value))
		diag_error(diags, value_place(section, value),
			   "%s is already in another list, on line %u; keep it in one", value->text,
			   member->place.line);
	else
		*member = (struct keyword_member){ .membership = membership_of(value),
						   .place = value_place(section, value) };
}

/* Fills linker->mentions from the section's member lists, in the order of GUIDs. */
static bool gather(struct linker *linker, const struct section *section,
		   struct keyword_member *keywords)
{
	array_reset(&linker->mentions);
	for (uint32_t i = 0; i < section->value_count; i++) {
		const struct value *value = &section->values[i];
		enum keyword keyword;

		if (!membership_of(value))
			continue;
		keyword = keyword_find(value->text);
		if (keyword != KEYWORD_COUNT)
			add_keyword(linker, section, value, &keywords[keyword]);
		else if (!mention_ports(linker, section, value))
			return false;
	}
	return compiler_sort(linker->compiler, &linker->mentions);
}

static void report_taken(struct linker *linker, const struct partition *partition,
			 const struct member *member, const struct claim *claim)
{
	const struct partition *owner = claim->owner;
	const char *fix = "a tenant's port can be in no service and not in management, which all "
			  "tenants reach; remove it from one, or offer it to guests in a share";

	if (partition->lease)
		fix = "a lease takes only free hosts; end the lease, or free the host";
	else if (owner->kind == PARTITION_TENANT)
		fix = "a port cannot be in two tenants, and only one key can be at index 0; remove "
		      "it from one";
	diag_error(linker->compiler->diags, member->place,
		   "%s '%s' takes %s, which is in %s%s%s%s (%s): %s",
		   partition->lease ? "lease" : "tenant", partition->name,
		   name_of_port(linker->compiler->policy, member->port->guid).text,
		   owner->pkey == PKEY_DEFAULT ? "management" :
		   owner->lease                ? "lease" :
						 partition_kind_name(owner->kind),
		   owner->pkey == PKEY_DEFAULT ? "" : " '",
		   owner->pkey == PKEY_DEFAULT ? "" : owner->name,
		   owner->pkey == PKEY_DEFAULT ? "" : "'",
		   name_of_place(claim->owned_by->place).text, fix);
}

/* Tenants are linked last, so every clash shows at a tenant's line. */
static void claim_port(struct linker *linker, const struct partition *partition,
		       struct member *member, const struct value *value)
{
	struct compiler *compiler = linker->compiler;
	size_t index = (size_t)(member->port - compiler->ports);
	struct claim *claim = &linker->claims[index];

	if (partition->kind != PARTITION_TENANT) {
		if (!claim->owner)
			*claim = (struct claim){ .owner = partition, .owned_by = member };
		return;
	}
	member->index0 = true;
	if (claim->owner) {
		if (first_fault(linker, value))
			report_taken(linker, partition, member, claim);
		return;
	}
	if (partition->lease && linker->leasable && !linker->leasable[index] &&
	    first_fault(linker, value))
		diag_error(compiler->diags, member->place,
			   "%s is not among the hosts that may be leased; add it to the leases "
			   "section (%s)",
			   name_of_port(compiler->policy, member->port->guid).text,
			   name_of_place(compiler->policy->lease_pool.place).text);
	*claim = (struct claim){ partition, member, partition, member };
	compiler->ports[index].tenant = partition;
}

static bool link_lists(struct linker *linker, const struct section *section,
		       struct partition *partition)
{
	struct compiler *compiler = linker->compiler;
	struct member *members;
	size_t count = 0;

	if (!gather(linker, section, partition->keywords))
		return false;
	members = compiler_array(compiler, linker->mentions.count, sizeof(*members));
	for (size_t i = 0; members && i < linker->mentions.count; i++) {
		const struct keyed *mention = &linker->mentions.items[i];
		struct member member = { .port = &compiler->ports[mention->key],
					 .membership = membership_of(mention->item),
					 .place = value_place(section, mention->item) };

		if (!count || members[count - 1].port != member.port) {
			members[count] = member;
			if (partition->kind != PARTITION_PLAIN)
				claim_port(linker, partition, &members[count], mention->item);
			count++;
		} else if (members[count - 1].membership != member.membership &&
			   first_fault(linker, mention->item)) {
			diag_error(compiler->diags, member.place,
				   "%s is already in another list of '%s', on line %u; a member is "
				   "full or limited, so keep it in one",
				   name_of_port(compiler->policy, member.port->guid).text,
				   partition->name, members[count - 1].place.line);
		}
	}
	partition->members = members;
	partition->member_count = count;
	return members;
}

static void put_member_first(struct linker *linker, const struct partition *partition,
			     struct member *member, const struct value *value)
{
	struct compiler *compiler = linker->compiler;
	struct claim *claim = &linker->claims[member->port - compiler->ports];

	member->index0 = true;
	if (!claim->index0) {
		claim->index0 = partition;
		claim->index0_by = member;
	} else if (claim->index0 != partition && first_fault(linker, value)) {
		diag_error(compiler->diags, (struct place){ partition->place.file, value->line },
			   "%s has the key of %s '%s' at index 0 (%s), and only one key can be at "
			   "index 0; leave it out of index0 here",
			   name_of_port(compiler->policy, member->port->guid).text,
			   partition_kind_name(claim->index0->kind), claim->index0->name,
			   name_of_place(claim->index0_by->place).text);
	}
}

static void put_keyword_first(struct linker *linker, struct partition *partition,
			      enum keyword keyword, struct place place)
{
	const struct partition *other = linker->keyword_index0[keyword];

	if (!partition->keywords[keyword].membership)
		diag_error(linker->compiler->diags, place,
			   "%s is in index0 but is no member; add it to full, limited or both",
			   keyword_name(keyword));
	else if (other && other != partition)
		diag_error(linker->compiler->diags, place,
			   "%s has the key of partition '%s' at index 0 (%s), and only one key can "
			   "be at index 0; leave it out of index0 here",
			   keyword_name(keyword), other->name, name_of_place(other->place).text);
	linker->keyword_index0[keyword] = partition;
	partition->keywords[keyword].index0 = true;
}

static bool put_list_first(struct linker *linker, const struct section *section,
			   struct partition *partition, const struct value *value)
{
	struct compiler *compiler = linker->compiler;

	array_reset(&linker->mentions);
	if (!mention_ports(linker, section, value) || !compiler_sort(compiler, &linker->mentions))
		return false;
	array_for_each(mention, &linker->mentions) {
		const struct inventory_port *port = &compiler->ports[mention->key];
		struct member *member =
			(struct member *)partition_find_member(partition, port->guid);

		if (member)
			put_member_first(linker, partition, member, value);
		else if (first_fault(linker, value))
			diag_error(compiler->diags, value_place(section, value),
				   "%s is in index0 but is not named as a member; add it to full, "
				   "limited or both",
				   name_of_port(compiler->policy, port->guid).text);
	}
	return true;
}

static void put_all_first(struct linker *linker, struct partition *partition,
			  const struct value *value)
{
	for (size_t i = 0; i < partition->member_count; i++)
		put_member_first(linker, partition, (struct member *)&partition->members[i], value);
	for (enum keyword keyword = 0; keyword < KEYWORD_COUNT; keyword++)
		if (partition->keywords[keyword].membership)
			put_keyword_first(linker, partition, keyword,
					  (struct place){ partition->place.file, value->line });
}

static bool link_index0(struct linker *linker, const struct section *section,
			struct partition *partition)
{
	for (uint32_t i = 0; i < section->value_count; i++) {
		const struct value *value = &section->values[i];
		bool all;

		if (value->field != FIELD_INDEX0)
			continue;
		if (parse_boolean(value->text, &all)) {
			if (all)
				put_all_first(linker, partition, value);
		} else if (keyword_find(value->text) != KEYWORD_COUNT) {
			put_keyword_first(linker, partition, keyword_find(value->text),
					  value_place(section, value));
		} else if (!put_list_first(linker, section, partition, value)) {
			return false;
		}
	}
	return true;
}

/* Management hosts are full members of a replaced default partition, unless it names them. */
static bool merge_management(struct linker *linker, struct partition *partition,
			     const struct partition *management)
{
	struct member *merged =
		compiler_array(linker->compiler, partition->member_count + management->member_count,
			       sizeof(*merged));
	size_t count = 0;
	size_t at = 0;

	for (size_t i = 0; merged && i < management->member_count; i++) {
		const struct member *member = &management->members[i];

		linker->compiler->ports[member->port - linker->compiler->ports].management = true;
		while (at < partition->member_count && partition->members[at].port < member->port)
			merged[count++] = partition->members[at++];
		if (at == partition->member_count || partition->members[at].port != member->port)
			merged[count++] = *member;
	}
	while (merged && at < partition->member_count)
		merged[count++] = partition->members[at++];
	partition->members = merged;
	partition->member_count = count;
	return merged;
}

static bool find_leasable(struct linker *linker)
{
	struct compiler *compiler = linker->compiler;
	const struct section *pool = compiler_single(compiler, SECTION_LEASES);
	struct keyword_member unused[KEYWORD_COUNT] = { 0 };

	if (!pool || !section_states(pool, FIELD_HOSTS))
		return true;
	linker->leasable = compiler_array(compiler, compiler->policy->port_count, sizeof(bool));
	if (!linker->leasable || !gather(linker, pool, unused))
		return false;
	array_for_each(mention, &linker->mentions)
		linker->leasable[mention->key] = true;
	return true;
}

/* Only hosts that the section names: any other free host may be one that was offboarded. */
static void mark_idle(struct linker *linker)
{
	struct compiler *compiler = linker->compiler;
	const struct partition *defaults = &compiler->policy->lease_pool.defaults;

	if (!defaults->use_count)
		return;
	if (!linker->leasable)
		diag_note(compiler->diags, defaults->use_places[0],
			  "a host has '%s' only while it is leased; to keep it mounted between "
			  "jobs, list the scheduler's nodes in this section, as in hosts = "
			  "{\"gpu[01-16]\"}",
			  defaults->uses[0]->name);
	for (size_t i = 0; linker->leasable && i < compiler->policy->port_count; i++)
		compiler->ports[i].idle = linker->leasable[i] && !linker->claims[i].owner;
}

static bool link_kind(struct linker *linker, enum section_kind kind)
{
	struct compiler *compiler = linker->compiler;

	for (size_t i = 0; i < compiler->policy->partition_count; i++) {
		const struct section *section = compiler->partition_sections[i];
		struct partition *partition = &compiler->partitions[i];

		if (section && section->kind == kind &&
		    !(link_lists(linker, section, partition) &&
		      link_index0(linker, section, partition)))
			return false;
	}
	return true;
}

bool link_members(struct compiler *compiler)
{
	const struct section *section = compiler_single(compiler, SECTION_MANAGEMENT);
	struct partition *last = &compiler->partitions[compiler->policy->partition_count - 1];
	struct partition management = { .kind = PARTITION_DEFAULT, .pkey = PKEY_DEFAULT };
	struct linker linker = { .compiler = compiler,
				 .claims = calloc(compiler->policy->port_count + 1,
						  sizeof(struct claim)) };
	bool linked;

	if (!linker.claims)
		return !diag_no_memory(compiler->diags);
	linked = find_leasable(&linker) &&
		 (!section || link_lists(&linker, section, &management)) &&
		 link_kind(&linker, SECTION_SERVICE) && link_kind(&linker, SECTION_TENANT) &&
		 link_kind(&linker, SECTION_LEASE) && link_kind(&linker, SECTION_SHARE) &&
		 link_kind(&linker, SECTION_PARTITION) &&
		 merge_management(&linker, last, &management);
	if (linked)
		mark_idle(&linker);
	free(linker.claims);
	array_free(&linker.found);
	array_free(&linker.mentions);
	return linked;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds what a well-formed old file does to the fabric against its author's likely wish. */
#include "cli/import/draft.h"
#include "policy/multicast.h"

struct adviser {
	const struct draft *draft;
	const struct outcome *outcome;
	struct diags *diags;
	bool from_ufm;
	struct guids guids;
	struct buf names;
	const struct holder *first; /* of those that select_members() found */
};

typedef bool member_test(const struct old_partition *partition, const struct holder *holder);

static struct place line_of(const struct adviser *adviser, uint32_t line)
{
	return (struct place){ adviser->outcome->old->file, line };
}

/* The names of the members that pass `test`; NULL if none does. Valid until the next call. */
static const char *select_members(struct adviser *adviser, const struct old_partition *partition,
				  member_test *test)
{
	array_reset(&adviser->guids);
	buf_reset(&adviser->names);
	adviser->first = NULL;
	array_for_each(holder, &outcome_holders(adviser->outcome, partition->pkey)->list) {
		if (!test(partition, holder))
			continue;
		if (!adviser->first)
			adviser->first = holder;
		array_add(&adviser->guids, holder_port(holder)->guid);
	}
	if (!adviser->first)
		return NULL;
	draft_describe_ports(adviser->draft, &adviser->guids, &adviser->names);
	return buf_text(&adviser->names);
}

static bool is_too_slow(const struct old_partition *partition, const struct holder *holder)
{
	const struct fabric_port *seen = holder_port(holder)->seen;

	return partition->ipoib && seen && holder_port(holder)->type == NODE_CA &&
	       seen->rate_mbps && seen->rate_mbps < partition->broadcast.rate_mbps;
}

/* Only one key can take index 0, so a port is named once, with the first that it holds in full. */
static bool is_first_full_member(const struct holder *holder)
{
	const struct old_member *member = holder_member(holder);

	while (member > holder_port(holder)->memberships)
		if (member_is_full(--member))
			return false;
	return true;
}

static bool would_hang(const struct old_partition *partition, const struct holder *holder)
{
	const struct old_port *port = holder_port(holder);

	return partition->pkey != PKEY_DEFAULT && port->type == NODE_CA && holder->full &&
	       port->index0 == PKEY_DEFAULT &&
	       !member_is_full(old_port_member(port, PKEY_DEFAULT)) && is_first_full_member(holder);
}

static bool lost_index0(const struct old_partition *partition, const struct holder *holder)
{
	return holder_port(holder)->lost_index0 == partition->pkey &&
	       holder_port(holder)->type == NODE_CA;
}

static bool is_at_index0(const struct old_partition *partition, const struct holder *holder)
{
	return holder_port(holder)->index0 == partition->pkey &&
	       holder_port(holder)->type == NODE_CA;
}

static bool is_absent(const struct old_partition *partition, const struct holder *holder)
{
	(void)partition;
	return holder_member(holder)->named && !holder_port(holder)->seen;
}

static void advise_on_openness(struct adviser *adviser, const struct old_partition *partition)
{
	const struct old_member *member =
		old_port_member(&adviser->outcome->others[KEYWORD_ALL_CAS], partition->pkey);

	if (member_is_full(member))
		diag_warning(
			adviser->diags, line_of(adviser, member->line),
			"everyone reaches everyone through \"%.60s\" (0x%04x): any card that is "
			"plugged in becomes a full member, so no other partition keeps it out; "
			"the policy keeps that, so make ALL limited there",
			partition->name, partition->pkey);
	if (partition->virtual_ports >= MEMBER_FULL)
		diag_warning(
			adviser->diags, line_of(adviser, partition->virtual_line),
			"all virtual ports reach each other through \"%.60s\" (0x%04x), whoever "
			"has their hosts; the policy keeps that",
			partition->name, partition->pkey);
}

static void advise_on_index0(struct adviser *adviser, const struct old_partition *partition)
{
	const char *names = select_members(adviser, partition, lost_index0);
	const struct old_port *port = names ? holder_port(adviser->first) : NULL;

	if (port && port->index0 != PKEY_DEFAULT)
		diag_add(adviser->diags, adviser->from_ufm ? SEVERITY_ERROR : SEVERITY_WARNING,
			 line_of(adviser, port->index0_line),
			 "%s: in two tenants, 0x%04x and 0x%04x, and only one key can be at index "
			 "0; %s",
			 names, partition->pkey, port->index0,
			 adviser->from_ufm ? "the data does not say which UFM chose, so remove the "
					     "port from one, or set its index0 to false there" :
					     "OpenSM takes the later one, and so does the policy");
	else if (port)
		diag_warning(
			adviser->diags, line_of(adviser, port->index0_line),
			"%s: this later rule takes 0x%04x off index 0 again; put indx0 on every "
			"rule for that key",
			names, partition->pkey);

	names = select_members(adviser, partition, would_hang);
	if (names)
		diag_warning(
			adviser->diags, partition->place,
			"index 0 of %s holds the limited default key, not 0x%04x, so NCCL and "
			"NVSHMEM jobs will hang there; you probably meant indx0: in the policy, "
			"make \"%s\" a tenant or give it index0 = true",
			names, partition->pkey, adviser->draft->sections[partition->pkey].name);
}

static void advise_on_groups(struct adviser *adviser, const struct old_partition *partition)
{
	const struct old_group *own = &partition->broadcast;

	array_for_each(group, &partition->groups) {
		if (!mgid_is_ip(group->mgid) ||
		    (group->mtu == own->mtu && group->rate_mbps == own->rate_mbps))
			continue;
		diag_warning(adviser->diags, partition->place,
			     "the rules for 0x%04x give its IP groups different sizes; the policy "
			     "gives all of them %u bytes and %g Gb/s",
			     partition->pkey, own->mtu, own->rate_mbps / 1000.0);
		return;
	}
}

/* Linux's parent IPoIB interface joins the broadcast group of the key at index 0. */
static void advise_on_ipoib(struct adviser *adviser, const struct old_partition *partition)
{
	const struct outcome *outcome = adviser->outcome;
	const char *names;

	if (partition->ipoib)
		return;
	names = select_members(adviser, partition, is_at_index0);
	if (!outcome->fabric && outcome->others[KEYWORD_ALL_CAS].index0 == partition->pkey)
		names = "any card that has no other key there";
	if (names)
		diag_warning(
			adviser->diags, line_of(adviser, partition->place.line),
			"0x%04x has no IPoIB broadcast group, and is at index 0 of %s, so ib0 "
			"stays down there; the policy keeps that, so set ipoib = true in it if "
			"those hosts use IP over InfiniBand",
			partition->pkey, names);
}

static void advise_on_absent_ports(struct adviser *adviser, const struct old_partition *partition)
{
	const struct old_options *options = adviser->draft->options;
	const char *names =
		adviser->outcome->fabric ? select_members(adviser, partition, is_absent) : NULL;
	bool virtual_ports = options->given ? options->virtual_ports : adviser->from_ufm;

	if (!names)
		return;
	if (virtual_ports || adviser->outcome->old->has_virtual_ports)
		diag_warning(adviser->diags, line_of(adviser, holder_member(adviser->first)->line),
			     "not in the topology: %s; it may be a virtual port, which "
			     "ibnetdiscover does "
			     "not list, so the policy keeps it in 0x%04x. The subnet manager's "
			     "opensm-virtualization.dump lists those",
			     names, partition->pkey);
	else
		diag_warning(adviser->diags, line_of(adviser, holder_member(adviser->first)->line),
			     "not in the topology, so OpenSM skips it for now: %s; the policy "
			     "keeps it in "
			     "0x%04x, so remove it there unless its host is only switched off%s",
			     names, partition->pkey,
			     options->given ? "" : ", or it is a virtual port");
}

static void advise_on_partition(struct adviser *adviser, const struct old_partition *partition)
{
	const struct old_options *options = adviser->draft->options;
	const char *names;

	advise_on_openness(adviser, partition);
	advise_on_index0(adviser, partition);
	advise_on_groups(adviser, partition);
	advise_on_ipoib(adviser, partition);
	advise_on_absent_ports(adviser, partition);
	names = select_members(adviser, partition, is_too_slow);
	if (names)
		diag_warning(
			adviser->diags, partition->place,
			"%s runs at %g Gb/s and cannot join the %g Gb/s IPoIB group of 0x%04x; "
			"mend the link, or lower the group's rate",
			names, holder_port(adviser->first)->seen->rate_mbps / 1000.0,
			partition->broadcast.rate_mbps / 1000.0, partition->pkey);
	if (partition->broadcast.sl && options->given && !options->qos)
		diag_warning(adviser->diags, partition->place,
			     "OpenSM uses SL 0, not sl=%u, while opensm.conf lacks `qos TRUE`",
			     partition->broadcast.sl);
}

static void check_capacity(struct adviser *adviser, const struct old_port *port)
{
	const struct fabric_port *edge = port->seen ? fabric_edge_port(port->seen) : NULL;
	unsigned int own = port->seen ? port->seen->pkey_capacity : ASSUMED_CA_PKEYS;
	unsigned int outer = edge ? edge->pkey_capacity : ASSUMED_SWITCH_PORT_PKEYS;
	size_t needed = port->membership_count;

	for (size_t i = 0; adviser->draft->options->allow_both_pkeys && i < port->membership_count;
	     i++)
		needed += port->memberships[i].membership == MEMBER_BOTH;
	if (port->type == NODE_SWITCH ||
	    (needed <= own && (port->membership_count <= outer || !outer)))
		return;
	array_reset(&adviser->guids);
	buf_reset(&adviser->names);
	array_add(&adviser->guids, port->guid);
	draft_describe_ports(adviser->draft, &adviser->guids, &adviser->names);
	diag_error(
		adviser->diags, WHOLE_FILE(adviser->outcome->old->file),
		"%s needs %zu keys, the default key included, but its HCA holds %u and its switch "
		"port %u: OpenSM %sswitches enforcement off on that switch port; take it out of "
		"some partitions (a service needs one key for any number of tenants)",
		buf_text(&adviser->names), needed, own, outer,
		needed > own ? "drops the rest and " : "");
}

static void advise_on_narrowing(struct adviser *adviser)
{
	const struct outcome *outcome = adviser->outcome;

	if (outcome->narrowing)
		diag_warning(adviser->diags, WHOLE_FILE(outcome->old->file),
			     "the file gives each switch %zu keys, but a switch's own port holds "
			     "%d: stock "
			     "OpenSM drops the rest there, and gives every card all of its keys. "
			     "Outside "
			     "the default partition, the policy has ALL_CAS for ALL%s, so the "
			     "cards keep "
			     "those keys and the switches lose them",
			     outcome->switch_keys, ASSUMED_SWITCH_PORT0_PKEYS,
			     outcome->narrowing == NARROW_SWITCHES ? " and no ALL_SWITCHES" : "");
}

static bool sm_may_be_full(const struct outcome *outcome)
{
	for (size_t i = 0; i < outcome->count; i++) {
		const struct old_member *member = old_port_member(&outcome->ports[i], PKEY_DEFAULT);

		if (outcome->ports[i].is_sm)
			return member_is_full(member);
		if (!outcome->sm_guid && member->named && member_is_full(member))
			return true;
	}
	return member_is_full(old_port_member(&outcome->others[KEYWORD_SELF], PKEY_DEFAULT));
}

/* Where SELF and a GUID may be one port, the file's order decides, which a policy does not have. */
static void advise_on_self(struct adviser *adviser)
{
	const struct outcome *outcome = adviser->outcome;
	const struct old_port *self = &outcome->others[KEYWORD_SELF];
	const struct old_member *in_default = old_port_member(self, PKEY_DEFAULT);

	if (!sm_may_be_full(outcome))
		diag_warning(adviser->diags, line_of(adviser, in_default->line),
			     "this makes the subnet manager's own port a limited member of the "
			     "default partition, so limited hosts cannot query it; you probably "
			     "meant SELF=full after it");
	for (size_t i = 0; !outcome->sm_guid && i < self->membership_count; i++) {
		const struct old_member *member = &self->memberships[i];

		array_for_each(holder, &outcome_holders(outcome, member->pkey)->list) {
			const struct old_member *other = holder_member(holder);

			if (!other->named || other->membership == member->membership ||
			    other->line > member->line ||
			    old_port_member(&outcome->others[KEYWORD_ALL_CAS], member->pkey))
				continue;
			diag_note(
				adviser->diags, line_of(adviser, member->line),
				"the policy takes SELF to be none of the ports that 0x%04x names; "
				"if it is one, say which with --sm-port",
				member->pkey);
			break;
		}
	}
}

void draft_advise(const struct draft *draft, bool from_ufm, struct diags *diags)
{
	struct adviser adviser = {
		.draft = draft, .outcome = draft->outcome, .diags = diags, .from_ufm = from_ufm
	};

	for (size_t i = 0; i < draft->outcome->count; i++)
		check_capacity(&adviser, &draft->outcome->ports[i]);
	for (size_t key = 1; key < PKEY_COUNT; key++)
		if (draft->sections[key].name)
			advise_on_partition(&adviser, draft->outcome->old->by_key[key]);
	advise_on_narrowing(&adviser);
	if (draft->options->allow_both_pkeys)
		diag_note(diags, WHOLE_FILE(draft->outcome->old->file),
			  "with allow_both_pkeys, OpenSM leaves index 0 empty where a port is a "
			  "limited default member with no indx0 key; the policy puts 0x7fff there. "
			  "Give `check` and `render` the option --allow-both-pkeys");
	advise_on_self(&adviser);
	array_free(&adviser.guids);
	buf_free(&adviser.names);
}

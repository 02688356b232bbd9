/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Writes OpenSM's partition file. A later mention of a port overrides an earlier one, so keywords
 * come first, from the widest, and named ports after them. A ';' never stands alone on a line,
 * where OpenSM's parser would read past the line's end.
 */
#include "policy/render.h"

#include <arpa/inet.h>
#include <string.h>

#include "lib/base/keyed.h"
#include "lib/base/text.h"
#include "policy/multicast.h"
#include "policy/units.h"

const char closed_partition_file[] =
	RENDER_BANNER "Default=0x7fff,ipoib,mtu=4,rate=3 : ALL=limited, SELF=full ;\n";

static const char *const membership_names[] = { "", "limited", "full", "both" };

/* A mention is a struct keyed with a GUID, and a key that sorts it into its rule of the file. */
static void add_mention(struct keyed_list *mentions, uint64_t guid, uint16_t pkey, bool index0,
			enum membership membership)
{
	uint64_t key = (uint64_t)pkey_base(pkey) << 1 | index0;

	array_add(mentions,
		  (struct keyed){ key << 2 | (MEMBER_BOTH - membership), .number = guid });
}

static uint16_t mention_pkey(const struct keyed *mention)
{
	return (uint16_t)(mention->key >> 3);
}

static bool mention_index0(const struct keyed *mention)
{
	return mention->key >> 2 & 1;
}

/* MEMBER_NONE for an empty slot, and for the second form of a key. */
static enum membership membership_at(struct pkeys table, size_t index)
{
	uint16_t key = table.keys[index];

	if (!pkey_base(key))
		return MEMBER_NONE;
	for (size_t i = 0; i < table.count; i++)
		if (table.keys[i] == (key ^ PKEY_FULL))
			return i < index ? MEMBER_NONE : MEMBER_BOTH;
	return pkey_is_full(key) ? MEMBER_FULL : MEMBER_LIMITED;
}

/* Each rule sets the partition's SL anew, so each states it. */
static void start_rule(const struct partition *partition, bool index0, struct buf *out)
{
	char guid[GUID_TEXT_SIZE];

	buf_puts(out, partition->kind == PARTITION_DEFAULT ? "Default" : partition->name);
	buf_puts(out, "=0x");
	buf_puts(out, guid_format(guid, partition->pkey) + GUID_TEXT_SIZE - 5);
	if (partition->sl)
		buf_printf(out, ",sl=%u", partition->sl);
	if (index0)
		buf_puts(out, ",indx0");
}

static void add_group_size(const struct multicast_group *group, struct buf *out)
{
	buf_printf(out, ",mtu=%u,rate=%u", mtu_to_code(group->mtu), rate_to_code(group->rate_mbps));
}

static void add_group_flags(const struct multicast_group *group, uint32_t usual_qkey,
			    struct buf *out)
{
	if (group->scope != LINK_LOCAL_SCOPE)
		buf_printf(out, ",scope=%u", group->scope);
	if (group->qkey != usual_qkey)
		buf_printf(out, ",Q_Key=0x%x", group->qkey);
	if (group->traffic_class)
		buf_printf(out, ",TClass=%u", group->traffic_class);
	if (group->flow_label)
		buf_printf(out, ",FlowLabel=0x%x", group->flow_label);
}

/* Each has a rule to itself, since a group inherits from its rule in ways that cannot be undone. */
static void add_further_groups(const struct partition *partition, struct buf *out)
{
	for (size_t i = partition->ipoib; i < partition->group_count; i++) {
		const struct multicast_group *group = &partition->groups[i];
		char mgid[INET6_ADDRSTRLEN];

		start_rule(partition, false, out);
		add_group_size(group, out);
		buf_printf(out, " :\n\tmgid=%s,sl=%u",
			   inet_ntop(AF_INET6, group->mgid, mgid, sizeof(mgid)), group->sl);
		add_group_flags(group, 0, out);
		buf_puts(out, "\n\tNONE ;\n");
	}
}

static void add_member_line(const struct keyed *mention, struct buf *out)
{
	char line[2 + GUID_TEXT_SIZE + sizeof("limited,")] = "\n\t";
	char *end = line + 2 + GUID_TEXT_SIZE - 1;

	guid_format(line + 2, mention->number);
	*end++ = '=';
	end = stpcpy(end, membership_names[MEMBER_BOTH - (mention->key & 3)]);
	*end++ = ',';
	buf_add(out, line, (size_t)(end - line));
}

/* Writes the partition's rules, and returns the first mention that is not its. */
static const struct keyed *add_partition(const struct partition *partition,
					 const struct keyed *mention, const struct keyed *end,
					 struct buf *out)
{
	bool first = true;

	buf_putc(out, '\n');
	while (first || (mention != end && mention_pkey(mention) == partition->pkey)) {
		bool any = mention != end && mention_pkey(mention) == partition->pkey;
		bool index0 = any && mention_index0(mention);

		start_rule(partition, index0, out);
		if (first && partition->ipoib) {
			buf_puts(out, ",ipoib");
			add_group_size(partition->groups, out);
			add_group_flags(partition->groups, IPOIB_QKEY, out);
		}
		buf_puts(out, any ? " :" : " : NONE,");
		for (; mention != end && mention_pkey(mention) == partition->pkey &&
		       mention_index0(mention) == index0;
		     mention++)
			add_member_line(mention, out);
		if (!out->failed)
			buf_truncate(out, out->length - 1);
		buf_puts(out, " ;\n");
		first = false;
	}
	add_further_groups(partition, out);
	return mention;
}

static const struct keyed *add_unnamed(const struct keyed *mention, const struct keyed *end,
				       struct buf *out)
{
	struct multicast_group group = broadcast_group(mention_pkey(mention));
	struct partition partition = { .kind = PARTITION_PLAIN,
				       .name = "unnamed",
				       .pkey = mention_pkey(mention),
				       .ipoib = true,
				       .groups = &group,
				       .group_count = 1 };

	return add_partition(&partition, mention, end, out);
}

/* Frees the mentions. Partitions without any are written only if `keywords` give them members. */
static void add_partitions(const struct policy *policy, struct keyed_list *mentions, bool keywords,
			   struct buf *out)
{
	const struct keyed *mention = NULL;
	const struct keyed *end = NULL;

	if (!keyed_sort(mentions)) {
		out->failed = true;
	} else if (mentions->count) {
		mention = mentions->items;
		end = mention + mentions->count;
	}
	for (size_t i = 0; i < policy->partition_count; i++) {
		const struct partition *partition = &policy->partitions[i];

		while (mention != end && mention_pkey(mention) < partition->pkey)
			mention = add_unnamed(mention, end, out);
		if ((mention != end && mention_pkey(mention) == partition->pkey) ||
		    partition->pkey == PKEY_DEFAULT ||
		    (keywords && partition_has_keywords(partition)))
			mention = add_partition(partition, mention, end, out);
	}
	array_free(mentions);
}

static void add_keyword_rule(const struct partition *partition, enum keyword keyword,
			     enum membership membership, bool index0, struct buf *out)
{
	start_rule(partition, index0, out);
	buf_printf(out, " : %s=%s ;\n", keyword_name(keyword), membership_names[membership]);
}

/* Whether another partition's keyword has put its key at index 0 of this keyword's ports. */
static bool index0_is_taken(const struct policy *policy, enum keyword keyword)
{
	/* The subnet manager is taken to run on an HCA. */
	const enum keyword widening[] = { keyword,
					  keyword == KEYWORD_SELF ? KEYWORD_ALL_CAS : keyword,
					  KEYWORD_ALL };

	for (size_t w = 0; w < ARRAY_SIZE(widening); w++)
		for (size_t i = 0; i < policy->partition_count; i++)
			if (policy->partitions[i].keywords[widening[w]].index0)
				return policy->partitions[i].pkey != PKEY_DEFAULT;
	return false;
}

static void add_keyword_rules(const struct decisions *decisions, enum keyword keyword,
			      struct buf *out)
{
	const struct policy *policy = decisions->policy;

	for (size_t i = 0; i < policy->partition_count; i++) {
		const struct partition *partition = &policy->partitions[i];
		const struct keyword_member *member = &partition->keywords[keyword];
		bool index0 = member->index0;

		if (partition->kind != PARTITION_PLAIN || !member->membership)
			continue;
		if (decisions->allow_both_pkeys && partition->pkey == PKEY_DEFAULT &&
		    member->membership == MEMBER_LIMITED)
			index0 |= !index0_is_taken(policy, keyword);
		add_keyword_rule(partition, keyword, member->membership, index0, out);
	}
}

/* Gives index 0 back to the default key at ports that are excepted from a keyword's claim to it. */
static bool restore_index0(const struct decisions *decisions, struct buf *out)
{
	const struct policy *policy = decisions->policy;
	bool restored = false;

	if (!decisions->allow_both_pkeys ||
	    !(index0_is_taken(policy, KEYWORD_SELF) || index0_is_taken(policy, KEYWORD_ALL_CAS) ||
	      index0_is_taken(policy, KEYWORD_ALL_SWITCHES) ||
	      index0_is_taken(policy, KEYWORD_ALL_ROUTERS)))
		return false;
	for (size_t i = 0; i < decisions->count; i++) {
		const struct decision *port = &decisions->ports[i];
		char guid[GUID_TEXT_SIZE];

		if (port->pkeys.keys[0] != PKEY_DEFAULT || !port->rules[0].by_keyword)
			continue;
		start_rule(policy_default_partition(policy), true, out);
		buf_printf(out, " : %s=%s ;\n", guid_format(guid, port->guid),
			   membership_names[membership_at(port->pkeys, 0)]);
		restored = true;
	}
	return restored;
}

static void add_all_keyword_rules(const struct decisions *decisions, struct buf *out)
{
	const struct partition *last = policy_default_partition(decisions->policy);
	bool sm_known = decisions->fabric && decisions->fabric->sm_guid;
	bool sm_full =
		last->kind == PARTITION_DEFAULT || (!last->keywords[KEYWORD_ALL].membership &&
						    !last->keywords[KEYWORD_ALL_CAS].membership);

	for (enum keyword keyword = 0; keyword < KEYWORD_SELF; keyword++)
		add_keyword_rules(decisions, keyword, out);
	/* Any restored port may turn out to be the subnet manager's, so SELF has the last word. */
	if (!sm_known && restore_index0(decisions, out) && sm_full)
		add_keyword_rule(last, KEYWORD_SELF, MEMBER_FULL, false, out);
	add_keyword_rules(decisions, KEYWORD_SELF, out);
	if (sm_known)
		restore_index0(decisions, out);
}

/* A keyword cannot leave a port out, so with one to leave out, every member is named instead. */
static bool keywords_are_safe(const struct decisions *decisions)
{
	for (size_t i = 0; i < decisions->count; i++)
		if (port_is_excluded(decisions->ports[i].status))
			return false;
	return true;
}

static bool needs_index0_flag(const struct decisions *decisions, const struct decision *port,
			      enum membership membership)
{
	uint16_t key = port->pkeys.keys[0];

	if (pkey_base(key) != PKEY_DEFAULT || (key == PKEY_DEFAULT && decisions->allow_both_pkeys))
		return true;
	/* Of `both`, the flag would put the limited form first. */
	if (membership == MEMBER_BOTH)
		return false;
	/* Only a replaced default partition can ask for index 0 against another's keyword. */
	return port->pkeys.count > 1 && port->rules[0].partition->kind == PARTITION_PLAIN;
}

static void mention_port(const struct decisions *decisions, const struct decision *port,
			 bool keywords, struct keyed_list *mentions)
{
	bool is_sm = decisions->fabric && port->guid == decisions->fabric->sm_guid;

	for (size_t k = 0; k < port->pkeys.count; k++) {
		uint16_t key = port->pkeys.keys[k];
		bool is_default = pkey_base(key) == PKEY_DEFAULT;
		bool named = !port->rules[k].by_keyword;
		enum membership membership;

		if (!named && keywords)
			continue;
		/* The first two rules of the file give the default key as it is built in. */
		membership = membership_at(port->pkeys, k);
		if (!named && is_default && membership == (is_sm ? MEMBER_FULL : MEMBER_LIMITED))
			continue;
		if (membership)
			add_mention(mentions, port->guid, key,
				    !k && needs_index0_flag(decisions, port, membership),
				    membership);
	}
}

static void add_file(const struct decisions *decisions, bool keywords, bool virtual_ports,
		     struct buf *out)
{
	const struct policy *policy = decisions->policy;
	struct keyed_list mentions = { 0 };

	/* With allow_both_pkeys, OpenSM puts a limited 0x7fff at index 0 only if asked to. */
	buf_puts(out, RENDER_BANNER);
	add_keyword_rule(policy_default_partition(policy), KEYWORD_ALL, MEMBER_LIMITED,
			 decisions->allow_both_pkeys, out);
	add_keyword_rule(policy_default_partition(policy), KEYWORD_SELF, MEMBER_FULL, false, out);
	if (keywords)
		add_all_keyword_rules(decisions, out);
	if (virtual_ports) {
		buf_puts(out,
			 "# For NVIDIA's OpenSM only: upstream OpenSM would open the fabric.\n");
		add_keyword_rules(decisions, KEYWORD_ALL_VCAS, out);
	}
	for (size_t i = 0; i < decisions->count; i++)
		mention_port(decisions, &decisions->ports[i], keywords, &mentions);
	add_partitions(policy, &mentions, keywords, out);
}

void render_partitions(const struct decisions *decisions, struct buf *out)
{
	add_file(decisions, keywords_are_safe(decisions), false, out);
}

void render_with_virtual_ports(const struct decisions *decisions, struct buf *out,
			       struct diags *diags)
{
	const struct policy *policy = decisions->policy;
	const struct keyword_member *first = NULL;
	bool keywords = keywords_are_safe(decisions);

	for (size_t i = 0; !first && i < policy->partition_count; i++)
		if (policy->partitions[i].keywords[KEYWORD_ALL_VCAS].membership)
			first = &policy->partitions[i].keywords[KEYWORD_ALL_VCAS];
	add_file(decisions, keywords, first && keywords, out);
	if (first && keywords)
		diag_warning(diags, first->place,
			     "ALL_VCAS makes the partition file one for NVIDIA's OpenSM only: "
			     "upstream OpenSM would drop it and open the fabric to everyone. For "
			     "upstream OpenSM, use the plugin or take ALL_VCAS out");
	else if (first)
		diag_warning(diags, first->place,
			     "ALL_VCAS is left out, since it would take in the virtual ports of a "
			     "quarantined card too; settle that card, and render again");
}

void render_holdings(const struct policy *policy, const struct holding *holdings, size_t count,
		     struct buf *out)
{
	/* Only a replaced default partition can make the subnet manager's own port limited. */
	bool name_limited = policy_default_partition(policy)->kind == PARTITION_PLAIN;
	struct keyed_list mentions = { 0 };

	buf_puts(out, RENDER_BANNER);
	for (size_t i = 0; i < count; i++) {
		struct pkeys table = holdings[i].pkeys;

		for (size_t k = 0; k < table.count; k++) {
			enum membership membership = membership_at(table, k);
			bool is_default = pkey_base(table.keys[k]) == PKEY_DEFAULT;
			bool limited_of_both =
				membership == MEMBER_BOTH && !pkey_is_full(table.keys[k]);

			if (membership &&
			    (!is_default || membership != MEMBER_LIMITED || name_limited))
				add_mention(&mentions, holdings[i].guid, table.keys[k],
					    !k && (!is_default || limited_of_both), membership);
		}
	}
	add_partitions(policy, &mentions, false, out);
}

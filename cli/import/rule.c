/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the flags and multicast groups of a partition file's rule. */
#include "cli/import/rule.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "policy/multicast.h"
#include "policy/units.h"

enum group_flag {
	FLAG_MTU,
	FLAG_RATE,
	FLAG_SCOPE,
	FLAG_QKEY,
	FLAG_TCLASS,
	FLAG_SL,
	FLAG_FLOW_LABEL,
	FLAG_COUNT,
};

/* In the order that settles an abbreviation: "s" is scope, not sl. */
static const struct {
	const char *name;
	unsigned long max;
} group_flags[FLAG_COUNT] = {
	{ "mtu", UINT32_MAX },    { "rate", UINT32_MAX }, { "scope", 15 },
	{ "Q_Key", UINT32_MAX },  { "TClass", 255 },      { "sl", 15 },
	{ "FlowLabel", 0xfffff },
};

struct rule_field field_next(char **text)
{
	char *value = strsep(text, ",");
	char *name = strsep(&value, "=");

	return (struct rule_field){ old_trim(name), value ? old_trim(value) : NULL };
}

bool abbreviates(const char *word, const char *keyword)
{
	return strncmp(word, keyword, strlen(word)) == 0;
}

enum membership rule_membership(struct old_rule *rule, const char *word)
{
	if (!*word)
		diag_warning(rule->diags, rule->place,
			     "OpenSM reads nothing after '=' as \"full\"; write full or limited");
	if (abbreviates(word, "full"))
		return MEMBER_FULL;
	if (abbreviates(word, "both"))
		return MEMBER_BOTH;
	return abbreviates(word, "limited") ? MEMBER_LIMITED : MEMBER_NONE;
}

static void read_mtu(struct old_rule *rule, struct old_group *group, uint32_t code)
{
	if (mtu_from_code(code)) {
		group->mtu = mtu_from_code(code);
	} else if (mtu_to_code(code)) {
		group->mtu = (uint16_t)code;
		diag_warning(rule->diags, rule->place,
			     "mtu=%u: this file takes codes, and %u bytes is mtu=%u; OpenSM makes "
			     "no usable group of it, and the policy gets %u bytes",
			     code, code, mtu_to_code(code), code);
	} else {
		diag_warning(rule->diags, rule->place,
			     "mtu=%u: %u is no MTU code (2048 bytes is 4, 4096 bytes is 5); the "
			     "policy gets %u bytes",
			     code, code, group->mtu);
	}
}

static void read_rate(struct old_rule *rule, struct old_group *group, uint32_t code)
{
	uint8_t meant = code <= 10000 ? rate_to_code(code * 1000) : 0;

	if (rate_from_code(code)) {
		group->rate_mbps = rate_from_code(code);
	} else if (meant) {
		group->rate_mbps = code * 1000;
		diag_warning(rule->diags, rule->place,
			     "rate=%u: this file takes codes, and %u Gb/s is rate=%u; OpenSM does "
			     "not make that group, and the policy gets %u Gb/s",
			     code, code, meant, code);
	} else {
		diag_warning(
			rule->diags, rule->place,
			"rate=%u: %u is no rate code (2.5 Gb/s is 2, 10 Gb/s is 3); the policy "
			"gets %g Gb/s",
			code, code, group->rate_mbps / 1000.0);
	}
}

static void set_group_flag(struct old_rule *rule, struct old_group *group, enum group_flag flag,
			   uint32_t number)
{
	switch (flag) {
	case FLAG_MTU:
		read_mtu(rule, group, number);
		break;
	case FLAG_RATE:
		read_rate(rule, group, number);
		break;
	case FLAG_SCOPE:
		group->scopes |= (uint16_t)(1U << number);
		break;
	case FLAG_QKEY:
		group->qkey = number;
		break;
	case FLAG_TCLASS:
		group->traffic_class = (uint8_t)number;
		break;
	case FLAG_SL:
		group->sl = (uint8_t)number;
		break;
	default:
		group->flow_label = number;
		break;
	}
}

/* False if this is no flag of a group. */
static bool read_group_flag(struct old_rule *rule, struct old_group *group, struct rule_field field)
{
	const char *value = field.value ? field.value : "";
	enum group_flag flag = FLAG_MTU;
	unsigned long number;
	char *end;

	if (!*field.name && !field.value)
		return true;
	while (flag < FLAG_COUNT && !abbreviates(field.name, group_flags[flag].name))
		flag++;
	if (flag == FLAG_COUNT)
		return false;
	if (strcmp(field.name, group_flags[flag].name) != 0)
		diag_warning(rule->diags, rule->place,
			     "OpenSM reads the flag \"%s\" as %s; write it in full", field.name,
			     group_flags[flag].name);

	number = strtoul(value, &end, 0);
	if (end == value || number > group_flags[flag].max || (flag == FLAG_SCOPE && !number) ||
	    (flag >= FLAG_SL && *end && *end != ' ' && *end != '\t')) {
		diag_warning(rule->diags, rule->place,
			     "\"%.60s\" is no value for %s, which takes a number up to %lu; the "
			     "policy leaves the flag out",
			     value, group_flags[flag].name, group_flags[flag].max);
		return true;
	}
	if (*end)
		diag_warning(rule->diags, rule->place,
			     "OpenSM reads %s=%.60s as %lu and ignores the rest; write a plain "
			     "number, and a comma before the next flag",
			     group_flags[flag].name, value, number);
	set_group_flag(rule, group, flag, (uint32_t)number);
	return true;
}

static void warn_of_unknown_flag(struct old_rule *rule, const char *name)
{
	struct suggestion near = { .wanted = name };

	suggestion_offer(&near, "indx0");
	suggestion_offer(&near, "ipoib");
	suggestion_offer(&near, "defmember");
	for (size_t i = 0; i < FLAG_COUNT; i++)
		suggestion_offer(&near, group_flags[i].name);
	diag_warning(rule->diags, rule->place, "OpenSM ignores the unknown flag \"%.60s\"%s%s",
		     name, near.best ? "; you probably meant " : "", near.best ? near.best : "");
}

void rule_read_flag(struct old_rule *rule, struct rule_field flag)
{
	enum membership membership;

	if (read_group_flag(rule, &rule->group, flag))
		return;
	if (abbreviates(flag.name, "ipoib")) {
		rule->ipoib = true;
	} else if (abbreviates(flag.name, "defmember")) {
		membership = flag.value ? rule_membership(rule, flag.value) : MEMBER_NONE;
		if (membership != MEMBER_NONE)
			rule->membership = membership;
		else
			diag_warning(rule->diags, rule->place,
				     "OpenSM ignores defmember=%.60s; write full, limited or both, "
				     "in lower case",
				     flag.value ? flag.value : "");
		return;
	} else if (strcmp(flag.name, "indx0") == 0) {
		rule->index0 = true;
	} else {
		warn_of_unknown_flag(rule, flag.name);
		return;
	}
	if (flag.value)
		diag_warning(rule->diags, rule->place,
			     "OpenSM turns %s on whatever follows '='; leave the flag out to turn "
			     "it off",
			     flag.name);
}

void rule_apply_flags(struct old_rule *rule)
{
	struct old_partition *partition = rule->partition;
	const struct old_group *first = &partition->broadcast;

	if (!partition->ipoib) {
		partition->ipoib = rule->ipoib;
		partition->broadcast = rule->group;
	} else if (rule->ipoib && (first->mtu != rule->group.mtu || first->sl != rule->group.sl ||
				   first->rate_mbps != rule->group.rate_mbps)) {
		diag_warning(
			rule->diags, rule->place,
			"an earlier rule made the IPoIB group of 0x%04x, so OpenSM ignores this "
			"rule's mtu, rate and sl for it; state them once",
			partition->pkey);
	}
}

static bool is_broadcast_group(const struct old_group *group)
{
	return group->mgid[2] == 0x40 && group->mgid[3] == 0x1b &&
	       memcmp(&group->mgid[6], "\0\0\0\0\0\0\xff\xff\xff\xff", 10) == 0;
}

/* Puts the partition's key into an IP group's MGID. False if OpenSM would skip the group. */
static bool settle_ip_group(struct old_rule *rule, struct old_group *group, const char *mgid)
{
	unsigned int own = rule->partition->pkey | PKEY_FULL;
	unsigned int stated = (unsigned int)group->mgid[4] << 8 | group->mgid[5];

	if (stated && stated != own && !(stated == 0xffff && is_broadcast_group(group))) {
		diag_warning(rule->diags, rule->place,
			     "OpenSM skips the IP group %s, which holds the key 0x%04x; write %04x "
			     "or 0 there",
			     mgid, stated, own);
		return false;
	}
	if (group->mtu != rule->group.mtu || group->rate_mbps != rule->group.rate_mbps) {
		diag_warning(rule->diags, rule->place,
			     "OpenSM skips the IP group %s, whose mtu or rate is not its rule's; "
			     "leave them out",
			     mgid);
		return false;
	}
	group->mgid[4] = (uint8_t)(own >> 8);
	group->mgid[5] = (uint8_t)own;
	if (!group->qkey)
		group->qkey = IPOIB_QKEY;
	return true;
}

static bool add_group(struct old_rule *rule, const struct old_group *group)
{
	struct old_partition *partition = rule->partition;

	if (is_broadcast_group(group)) {
		if (!partition->ipoib)
			partition->broadcast = *group;
		partition->ipoib = true;
		return true;
	}
	if (++rule->old->group_count > OLD_MAX_GROUPS) {
		diag_error(rule->diags, rule->place,
			   "more than %d multicast groups, which is all that a subnet can hold",
			   OLD_MAX_GROUPS);
		return false;
	}
	array_for_each(known, &partition->groups)
		if (memcmp(known->mgid, group->mgid, sizeof(group->mgid)) == 0)
			return true;
	return array_add(&partition->groups, *group) || !diag_no_memory(rule->diags);
}

bool rule_read_group(struct old_rule *rule, const char *mgid, char *flags)
{
	struct old_group group = rule->group;

	group.traffic_class = 0; /* the one flag that a group does not inherit */
	if (!mgid) {
		diag_error(rule->diags, rule->place,
			   "\"mgid\" with no address crashes OpenSM; write mgid=ff12:...");
		return true;
	}
	if (inet_pton(AF_INET6, mgid, group.mgid) != 1 || group.mgid[0] != 0xff) {
		diag_warning(rule->diags, rule->place,
			     "OpenSM skips \"%.60s\" and the rest of its line: an MGID is an IPv6 "
			     "address that starts with ff",
			     mgid);
		return true;
	}
	while (flags) {
		struct rule_field flag = field_next(&flags);

		if (!read_group_flag(rule, &group, flag))
			diag_warning(rule->diags, rule->place,
				     "OpenSM ignores \"%.60s\": only the group's flags may follow "
				     "an mgid, so put members on a line of their own",
				     flag.name);
	}
	if (mgid_is_ip(group.mgid) && !settle_ip_group(rule, &group, mgid))
		return true;
	return add_group(rule, &group);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether a rail's ports can talk with the PKey at index 0, which is the one that NCCL uses. */
#include "cli/diagnose/diagnosis.h"
#include "mad/pkey_table.h"

#define DRIFT_FIX                                                                            \
	"'ibtenant status' says why, as for a held port; without the plugin, run 'ibtenant " \
	"verify'"

static bool keys_join(uint16_t a, uint16_t b)
{
	return pkeys_reach((struct pkeys){ &a, 1 }, (struct pkeys){ &b, 1 });
}

static const char *key_text(struct diagnosis *run, uint16_t pkey)
{
	const struct partition *partition = policy_find_pkey(run->policy, pkey_base(pkey));

	if (pkey_base(pkey) == PKEY_DEFAULT)
		return phrase(run, "0x%04x (the default key)", pkey);
	if (!partition)
		return phrase(run, "0x%04x", pkey);
	return phrase(run, "0x%04x (%s %s)", pkey, partition_noun(partition), partition->name);
}

static const char *tenant_text(struct diagnosis *run, const struct decision *end)
{
	return end->tenant ? phrase(run, "tenant %s", end->tenant->name) : "no tenant";
}

/* For two ports that the policy does not join by their keys at index 0. */
static struct finding cause_in_policy(struct diagnosis *run, const struct decision *a,
				      const struct decision *b)
{
	uint16_t shared = pkeys_reach(a->pkeys, b->pkeys), first = a->pkeys.keys[0],
		 second = b->pkeys.keys[0];
	const char *one = end_name(run, a), *other = end_name(run, b);
	struct finding cause = { EFFECT_FAULT, FINDING_PKEY,
				 phrase(run, "0x%04x 0x%04x", first, second),
				 .fix = "put both in one tenant, or give them a lease" };

	if (shared) {
		cause.message = phrase(run, "index 0 is %s on %s and %s on %s; they share only %s",
				       key_text(run, first), one, key_text(run, second), other,
				       key_text(run, shared));
		cause.fix = "for NCCL, put both in one tenant; storage and other programs that "
			    "choose their key can use the shared one";
	} else if (a->tenant && a->tenant == b->tenant) {
		cause.message = phrase(run, "%s and %s are both limited members of %s", one, other,
				       tenant_text(run, a));
		cause.fix = "make one of them a full member";
	} else {
		cause.kind = FINDING_TENANTS;
		cause.message = phrase(run, "%s%s is in %s, and %s is in %s",
				       a->tenant && b->tenant ? "different tenants: " : "", one,
				       tenant_text(run, a), other, tenant_text(run, b));
	}
	return cause;
}

/* For ports of which the policy says nothing, as under another subnet manager's partitions. */
static struct finding cause_on_devices(struct diagnosis *run, const struct rail *rail,
				       const uint16_t keys[2])
{
	return (struct finding){
		EFFECT_FAULT, FINDING_PKEY, phrase(run, "0x%04x 0x%04x", keys[0], keys[1]),
		.message = phrase(run, "index 0 is %s on %s and %s on %s", key_text(run, keys[0]),
				  end_name(run, rail->ends[0]), key_text(run, keys[1]),
				  end_name(run, rail->ends[1])),
		.fix = "give both the same key at index 0, and make at least one a full member"
	};
}

static void explain_mismatch(struct diagnosis *run, struct rail *rail, const uint16_t keys[2])
{
	const struct decision *a = rail->ends[0], *b = rail->ends[1];

	/* check_quarantine() has the cause. */
	if (port_is_quarantined(a->status) || port_is_quarantined(b->status))
		return;
	if (!keys_join(a->pkeys.keys[0], b->pkeys.keys[0])) {
		bool as_decided = keys[0] == a->pkeys.keys[0] && keys[1] == b->pkeys.keys[0];

		add_finding(run, rail,
			    as_decided || a->tenant || b->tenant ?
				    cause_in_policy(run, a, b) :
				    cause_on_devices(run, rail, keys));
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(rail->ends); i++) {
		const struct decision *end = rail->ends[i];

		if (keys[i] != end->pkeys.keys[0])
			add_finding(run, rail,
				    (struct finding){
					    EFFECT_FAULT, FINDING_PKEY, end_name(run, end),
					    .message = phrase(run,
							      "%s has %s at index 0, where the "
							      "policy gives it %s",
							      end_name(run, end),
							      key_text(run, keys[i]),
							      key_text(run, end->pkeys.keys[0])),
					    .fix = DRIFT_FIX });
	}
}

static bool read_index0(struct diagnosis *run, struct rail *rail, uint16_t keys[2])
{
	for (size_t i = 0; i < ARRAY_SIZE(rail->ends); i++) {
		struct pkeys table;
		int error = read_pkeys(run, rail->ends[i]->seen, 1, &keys[i], &table);

		if (error) {
			add_unread(run, rail, rail->ends[i]->seen, "keys", error);
			return false;
		}
	}
	return true;
}

/* Of other ports, the policy may know nothing but the name. */
static bool is_claimed(const struct decision *end)
{
	return end->tenant || end->status == PORT_ISOLATED;
}

void check_index0(struct diagnosis *run, struct rail *rail)
{
	const struct decision *a = rail->ends[0], *b = rail->ends[1];
	uint16_t keys[2] = { 0, 0 };

	if (!read_index0(run, rail, keys))
		return;
	if (!keys_join(keys[0], keys[1])) {
		explain_mismatch(run, rail, keys);
		return;
	}
	rail->pkey = pkey_base(keys[0]);
	rail->partition = policy_find_pkey(run->policy, rail->pkey);
	if ((is_claimed(a) || is_claimed(b)) && !pkeys_reach(a->pkeys, b->pkeys))
		add_finding(run, rail,
			    (struct finding){
				    EFFECT_WARNING, FINDING_TENANTS, key_text(run, rail->pkey),
				    .message = phrase(run, "%s joins %s and %s, against the policy",
						      key_text(run, rail->pkey), end_name(run, a),
						      end_name(run, b)),
				    .fix = "run 'ibtenant verify'" });
}

/* `end` is the HCA whose key must pass. */
static void check_switch_port(struct diagnosis *run, struct rail *rail,
			      const struct fabric_port *port, const struct fabric_port *end)
{
	const struct discovery *discovery = live_discovery(run->live);
	const struct switch_info *able = discovered_switch_info(discovery, port->node);
	const struct port_info *info = discovered_port_info(discovery, port);
	uint16_t keys[MAX_TABLE_KEYS], own = 0;
	struct pkeys table;
	int error;

	/* Between switches, a table counts only where it is enforced. */
	if (!able || !info || !port->pkey_capacity || (port->peer != end && !info->enforced))
		return;
	error = read_pkeys(run, end, 1, &own, &table);
	if (!error)
		error = read_pkeys(run, port, ARRAY_SIZE(keys), keys, &table);
	if (error)
		add_unread(run, rail, port, "keys", error);
	else if (!pkeys_cover(table, own))
		add_finding(run, rail,
			    (struct finding){
				    able->enforceable && !info->enforced ? EFFECT_WARNING :
									   EFFECT_FAULT,
				    FINDING_PKEY, device_port_name(run, port),
				    .message = phrase(
					    run, "the switch port %s lacks %s, which %s sends with",
					    device_port_name(run, port), key_text(run, own),
					    device_port_name(run, end)),
				    .fix = DRIFT_FIX });
}

void check_switch_keys(struct diagnosis *run, struct rail *rail)
{
	for (size_t i = 0; rail->pkey && i < ARRAY_SIZE(rail->paths); i++) {
		const struct route_hops *path = &rail->paths[i];

		for (size_t hop = 1; hop < path->count; hop++) {
			check_switch_port(run, rail, path->items[hop - 1]->peer, path->items[0]);
			if (hop + 1 < path->count)
				check_switch_port(run, rail, path->items[hop], path->items[0]);
		}
	}
}

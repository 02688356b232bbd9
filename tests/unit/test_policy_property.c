/* SPDX-License-Identifier: BSD-2-Clause */
/* Random policies: the evaluator's keys, reach and assertions against brute force over all pairs.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "policy/decide.h"
#include "tests/unit/seeded.h"

#define SEEDS 3000
#define HOSTS 9 /* h0 to h8, a port each; the last is not in the inventory */
#define STRANGER (HOSTS - 1)
#define TENANTS 3
#define SERVICES 2
#define PLAIN 2
#define SHARE (TENANTS + SERVICES) /* the key of the share that one tenant may offer */
#define KEYS (SHARE + 1 + PLAIN + 1)
#define DEFAULT (KEYS - 1)
#define NONE (-1)

/* The policy as a matrix, worked out with none of the product's code. */
struct model {
	uint64_t random;
	int tenant[HOSTS];
	enum membership holds[HOSTS][KEYS];
	bool bridged[KEYS][TENANTS];
	bool open_to_routers[KEYS][2]; /* as a limited member, as a full one */
	bool from[HOSTS];
	bool to[HOSTS];
	bool from_all;
	int assertion; /* NONE, 0 for never, 1 for must */
	int sm;
	int misplaced;
	struct buf text;
};

static int pick(struct model *model, int choices)
{
	return (int)below(&model->random, (unsigned int)choices);
}

static uint16_t pkey_of(int key)
{
	return key == DEFAULT ? PKEY_DEFAULT : (uint16_t)(1 + key * 5 % KEYS);
}

static uint64_t guid_of(int host)
{
	return 0x1000 + (uint64_t)(host * 7 % HOSTS) * 0x100;
}

static void write_list(struct model *model, const char *name, int key, enum membership membership,
		       const char *keyword)
{
	buf_printf(&model->text, " %s = {%s", name, keyword);
	for (int h = 0; h < STRANGER; h++)
		if (model->holds[h][key] == membership)
			buf_printf(&model->text, "h%d, ", h);
	buf_puts(&model->text, "}\n");
}

/* It lists hosts whether or not they are the owner's. */
static void make_share(struct model *model, int owner)
{
	buf_printf(&model->text, " share sh { pkey = %u\n", pkey_of(SHARE));
	model->bridged[SHARE][owner] = true;
	for (int t = 0; t < TENANTS; t++) {
		if (t == owner || !pick(model, 3))
			continue;
		model->bridged[SHARE][t] = true;
		buf_printf(&model->text, "  guests += {t%d}\n", t);
	}
	for (int h = 0; h < STRANGER; h++) {
		int tenant = model->tenant[h];
		bool listed = pick(model, 3);

		if (listed)
			buf_printf(&model->text, "  hosts += {h%d}\n", h);
		if (tenant == owner)
			model->holds[h][SHARE] = listed ? MEMBER_FULL : MEMBER_NONE;
		else if (tenant != NONE && model->bridged[SHARE][tenant])
			model->holds[h][SHARE] = MEMBER_LIMITED;
	}
	buf_puts(&model->text, " }\n");
}

static void make_roles(struct model *model)
{
	int owner = pick(model, 2 * TENANTS);

	buf_puts(&model->text, "switch s { guid = 0x99 }\n");
	model->tenant[STRANGER] = NONE;
	for (int h = 0; h < STRANGER; h++) {
		int role = h ? pick(model, TENANTS + SERVICES + 2) : TENANTS + SERVICES;

		buf_printf(&model->text, "host h%d { port p { guid = %#lx at = s/%d } }\n", h,
			   (unsigned long)guid_of(h), h + 1);
		model->tenant[h] = role < TENANTS ? role : NONE;
		if (role < TENANTS + SERVICES)
			model->holds[h][role] =
				role < TENANTS && !pick(model, 4) ? MEMBER_LIMITED : MEMBER_FULL;
	}
	for (int s = TENANTS; s < TENANTS + SERVICES; s++) {
		buf_printf(&model->text, "service s%d { pkey = %u\n", s, pkey_of(s));
		write_list(model, "hosts", s, MEMBER_FULL, "");
		buf_puts(&model->text, "}\n");
	}
	for (int t = 0; t < TENANTS; t++) {
		buf_printf(&model->text, "tenant t%d { pkey = %u\n", t, pkey_of(t));
		write_list(model, "hosts", t, MEMBER_FULL, "");
		write_list(model, "limited", t, MEMBER_LIMITED, "");
		for (int s = TENANTS; s < TENANTS + SERVICES; s++) {
			if (pick(model, 2))
				continue;
			buf_printf(&model->text, " uses += {s%d}\n", s);
			for (int h = 0; h < HOSTS; h++)
				if (model->tenant[h] == t)
					model->holds[h][s] = MEMBER_LIMITED;
		}
		if (t == owner)
			make_share(model, t);
		buf_puts(&model->text, "}\n");
	}
}

static void make_plain(struct model *model, int key)
{
	static const char *const lists[] = { "", "limited", "full", "both" };
	int all = pick(model, 3) ? 0 : 1 + pick(model, 3);
	int cards = pick(model, 5) ? 0 : 1 + pick(model, 3);
	int self = pick(model, 3) ? 0 : 1 + pick(model, 3);

	buf_printf(&model->text, "partition p%d { pkey = %u\n", key, pkey_of(key));
	for (int h = 0; h < STRANGER; h++)
		model->holds[h][key] = pick(model, 4) ? MEMBER_NONE : 1 + pick(model, 3);
	for (int m = MEMBER_LIMITED; m <= MEMBER_BOTH; m++) {
		write_list(model, lists[m], key, m, all == m ? "ALL, " : "");
		buf_printf(&model->text, " %s += {%s%s}\n", lists[m], cards == m ? "ALL_CAS, " : "",
			   self == m ? "SELF" : "");
	}
	for (int h = 0; h < HOSTS; h++) {
		const int fallbacks[] = { h == model->sm ? self : 0, cards, all };

		for (size_t i = 0; !model->holds[h][key] && i < ARRAY_SIZE(fallbacks); i++)
			model->holds[h][key] = fallbacks[i];
	}
	model->open_to_routers[key][0] = all;
	model->open_to_routers[key][1] = all >= MEMBER_FULL;
	for (int t = 0; t < TENANTS; t++) {
		model->bridged[key][t] = pick(model, 5);
		if (model->bridged[key][t])
			buf_printf(&model->text, " bridges += {t%d}\n", t);
	}
	buf_puts(&model->text, "}\n");
}

static void make_side(struct model *model, const char *name, bool *side)
{
	buf_printf(&model->text, " %s = {", name);
	for (int n = pick(model, 3); n >= 0; n--) {
		int h = pick(model, STRANGER);
		bool whole_tenant = model->tenant[h] != NONE && pick(model, 2);

		buf_printf(&model->text, whole_tenant ? "t%d, " : "h%d, ",
			   whole_tenant ? model->tenant[h] : h);
		for (int other = 0; other < HOSTS; other++)
			side[other] |= whole_tenant ? model->tenant[other] == model->tenant[h] :
						      other == h;
	}
	buf_puts(&model->text, "}\n");
}

static void make_model(struct model *model, uint64_t seed)
{
	*model = (struct model){ .random = seed * 0x9e3779b97f4a7c15U };
	model->sm = pick(model, 5) ? 0 : pick(model, STRANGER);
	model->misplaced = pick(model, 4) ? NONE : pick(model, STRANGER);
	make_roles(model);
	for (int key = SHARE + 1; key < KEYS; key++)
		if (!pick(model, key == DEFAULT ? 4 : 2))
			make_plain(model, key);
	for (int h = 0; h < HOSTS; h++)
		if (!model->holds[h][DEFAULT])
			model->holds[h][DEFAULT] = h == model->sm ? MEMBER_FULL : MEMBER_LIMITED;
	model->assertion = pick(model, 3) - 1;
	if (model->assertion == NONE)
		return;
	buf_printf(&model->text, "%s x {\n", model->assertion ? "must" : "never");
	model->from_all = !model->assertion && pick(model, 2);
	make_side(model, model->from_all ? "from_all_but" : "from", model->from);
	make_side(model, "to", model->to);
	for (int h = 0; model->from_all && h < HOSTS; h++)
		model->from[h] = !model->from[h] && !model->to[h] && h != model->sm;
	buf_puts(&model->text, "}\n");
}

static struct fabric *make_fabric(const struct model *model)
{
	struct fabric *fabric = fabric_new();
	struct fabric_node *leaf = fabric_add_node(fabric, NODE_SWITCH, 0x99, 2 * HOSTS, "s");

	for (int h = 0; h < HOSTS; h++) {
		struct fabric_node *card = fabric_add_node(fabric, NODE_CA, guid_of(h) - 1, 1, "h");

		card->ports[1].guid = guid_of(h);
		fabric_link(&card->ports[1],
			    &leaf->ports[h == model->misplaced ? HOSTS + 1 : h + 1]);
	}
	fabric->sm_guid = guid_of(model->sm);
	assert_int_equal(fabric_finish(fabric), 0);
	return fabric;
}

static bool reach_on(const struct model *model, int a, int b, int key)
{
	enum membership x = model->holds[a][key];
	enum membership y = model->holds[b][key];

	return a != b && x && y && (x >= MEMBER_FULL || y >= MEMBER_FULL);
}

static bool reach(const struct model *model, int a, int b)
{
	for (int key = 0; key < KEYS; key++)
		if (reach_on(model, a, b, key))
			return true;
	return false;
}

static bool is_foreign(const struct model *model, int a, int b)
{
	return b == STRANGER || (model->tenant[b] != NONE && model->tenant[b] != model->tenant[a]);
}

static bool isolation_fails(const struct model *model)
{
	for (int a = 0; a < HOSTS; a++) {
		for (int key = 0; model->tenant[a] != NONE && key < KEYS; key++) {
			if (model->bridged[key][model->tenant[a]] || !model->holds[a][key])
				continue;
			if (model->open_to_routers[key][model->holds[a][key] == MEMBER_LIMITED])
				return true;
			for (int b = 0; b < HOSTS; b++)
				if (is_foreign(model, a, b) && reach_on(model, a, b, key))
					return true;
		}
	}
	return false;
}

static bool assertion_fails(const struct model *model)
{
	for (int h = 0; model->from_all && h < HOSTS; h++)
		for (int key = 0; model->to[h] && key < KEYS; key++)
			if (model->holds[h][key] &&
			    model->open_to_routers[key][model->holds[h][key] == MEMBER_LIMITED])
				return true;
	for (int a = 0; a < HOSTS; a++)
		for (int b = 0; b < HOSTS; b++)
			if (a != b && model->from[a] && model->to[b] &&
			    reach(model, a, b) != model->assertion)
				return true;
	return false;
}

static bool has_error(const struct diags *diags, const char *text)
{
	array_for_each(diag, &diags->list) {
		if (diag->severity == SEVERITY_ERROR && strstr(diag->message, text))
			return true;
	}
	return false;
}

static void check_tables(const struct model *model, const struct decisions *decisions)
{
	for (int h = 0; h < HOSTS; h++) {
		const struct decision *port = decisions_find(decisions, guid_of(h));

		if (h == model->misplaced) {
			assert_int_equal(port->status, PORT_MISPLACED);
			assert_int_equal(port->pkeys.count, 1);
			continue;
		}
		for (int key = 0; key < KEYS; key++) {
			enum membership held = model->holds[h][key];

			assert_int_equal(pkeys_contain(port->pkeys, pkey_of(key) | PKEY_FULL),
					 held >= MEMBER_FULL);
			assert_int_equal(pkeys_contain(port->pkeys, pkey_of(key)),
					 held == MEMBER_LIMITED || (held == MEMBER_BOTH &&
								    decisions->allow_both_pkeys));
		}
		if (model->tenant[h] != NONE)
			assert_int_equal(pkey_base(port->pkeys.keys[0]), pkey_of(model->tenant[h]));
		for (int other = 0; other < h; other++) {
			struct pkeys theirs = decisions_find(decisions, guid_of(other))->pkeys;

			if (other != model->misplaced)
				assert_int_equal(pkeys_reach(port->pkeys, theirs) != 0,
						 reach(model, h, other));
		}
	}
}

/* Even for a rejected policy, whoever still has a tenant reaches others only as bridges allow. */
static void check_safe_to_program(const struct model *model, const struct decisions *decisions)
{
	struct model final = *model;

	for (int h = 0; h < HOSTS; h++) {
		const struct decision *port = decisions_find(decisions, guid_of(h));

		if (!port->tenant)
			final.tenant[h] = NONE;
		for (int key = 0; key < KEYS; key++)
			final.holds[h][key] = pkeys_contain(port->pkeys, pkey_of(key) | PKEY_FULL) ?
						      MEMBER_FULL :
						      pkeys_contain(port->pkeys, pkey_of(key));
	}
	assert_false(isolation_fails(&final));
}

/* Returns 0 for an accepted policy, 1 if isolation fails, and 2 if only the assertion does. */
static int check_seed(uint64_t seed)
{
	struct decide_options options = { .allow_both_pkeys = seed % 2 };
	struct diags diags = { 0 };
	struct decisions *decisions;
	struct policy *policy;
	struct bundle *bundle;
	struct fabric *fabric;
	struct model model;
	int outcome;

	make_model(&model, seed);
	bundle = bundle_edit(
		NULL, &(struct source_edit){ "a.conf", model.text.data, model.text.length }, 1);
	policy = policy_compile(bundle, &diags);
	if (!policy)
		fail_msg("seed %lu does not compile:\n%s", (unsigned long)seed, model.text.data);
	fabric = make_fabric(&model);
	decisions = decide(policy, fabric, &options, &diags);
	outcome = isolation_fails(&model) ? 1 : 2 * assertion_fails(&model);
	if (has_error(&diags, "isolation fails") != (outcome == 1) || !diags.errors != !outcome ||
	    (outcome == 2 && !has_error(&diags, "'x' fails")))
		fail_msg("seed %lu: expected outcome %d of\n%s", (unsigned long)seed, outcome,
			 model.text.data);
	if (!outcome)
		check_tables(&model, decisions);
	check_safe_to_program(&model, decisions);

	decisions_unref(decisions);
	fabric_unref(fabric);
	policy_unref(policy);
	bundle_unref(bundle);
	diags_free(&diags);
	buf_free(&model.text);
	return outcome;
}

static void agrees_with_brute_force(void **state)
{
	size_t outcomes[3] = { 0 };

	(void)state;
	for (uint64_t seed = 1; seed <= SEEDS; seed++)
		outcomes[check_seed(seed)]++;
	for (size_t i = 0; i < ARRAY_SIZE(outcomes); i++)
		assert_true(outcomes[i] > SEEDS / 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(agrees_with_brute_force) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}

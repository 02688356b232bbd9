/* SPDX-License-Identifier: BSD-2-Clause */
/* Seeded trees, whole or damaged, with a policy to go with them. */
#ifndef IBTENANT_TESTS_UNIT_ROUTE_TREES_H
#define IBTENANT_TESTS_UNIT_ROUTE_TREES_H

#include <inttypes.h>

#include "policy/decide.h"
#include "tests/unit/route_judge.h"
#include "tests/unit/seeded.h"

struct shape {
	unsigned int seed;
	unsigned int pods;
	unsigned int leaves; /* in each pod, like the spines */
	unsigned int spines;
	unsigned int cores;  /* above each spine; 0 for two levels */
	unsigned int cables; /* between a leaf and a spine */
	unsigned int hosts;  /* on a leaf */
	unsigned int lmc;
	unsigned int percent_cut;
	unsigned int cut_cable;    /* which cable to leave out, counting from 1 */
	unsigned int stray_cables; /* between any two switches */
	bool uneven;
	bool hosts_on_spines;
	bool sharp;
};

/* Switches are numbered leaves first, then spines, then cores, and named "s0", "s1" and so on. */
struct tree {
	struct shape shape;
	struct fabric *fabric;
	struct fabric_node *switches[MAX_SWITCHES];
	uint8_t ports_used[MAX_SWITCHES];
	struct fabric_port *hosts[MAX_LIDS];
	unsigned int switch_count;
	unsigned int host_count;
	unsigned int cable_count;
	unsigned int next_lid;
	uint64_t random;
};

static inline struct fabric_port *next_port(struct tree *tree, unsigned int s)
{
	assert_true(tree->ports_used[s] < MAX_PORTS - 2);
	return &tree->switches[s]->ports[++tree->ports_used[s]];
}

static inline void add_cable(struct tree *tree, unsigned int a, unsigned int b)
{
	struct fabric_port *one = next_port(tree, a), *other = next_port(tree, b);

	if (++tree->cable_count != tree->shape.cut_cable &&
	    below(&tree->random, 100) >= tree->shape.percent_cut)
		fabric_link(one, other);
}

static inline struct fabric_port *add_card(struct tree *tree, struct fabric_port *at,
					   const char *description)
{
	struct fabric_node *node = fabric_add_node(tree->fabric, NODE_CA,
						   2 * (uint64_t)tree->next_lid, 1, description);

	assert_non_null(node);
	node->ports[1].guid = node->guid + 1;
	node->ports[1].lid = (uint16_t)tree->next_lid;
	node->ports[1].lmc = (uint8_t)tree->shape.lmc;
	tree->next_lid += 1U << tree->shape.lmc;
	assert_true(tree->next_lid <= MAX_LIDS);
	fabric_link(&node->ports[1], at);
	return &node->ports[1];
}

static inline void add_cards(struct tree *tree, unsigned int s, bool is_leaf)
{
	const struct shape *shape = &tree->shape;
	unsigned int hosts = is_leaf ? shape->hosts : 0;

	if (is_leaf ? shape->uneven : shape->hosts_on_spines)
		hosts = below(&tree->random, is_leaf ? hosts + 1 : 2);
	while (hosts--)
		tree->hosts[tree->host_count++] = add_card(tree, next_port(tree, s), "host");
	if (shape->sharp)
		add_card(tree, &tree->switches[s]->ports[MAX_PORTS - 1], "sharp")->node->device_id =
			0xcf09;
}

static inline void add_cables(struct tree *tree)
{
	const struct shape *shape = &tree->shape;
	unsigned int leaves = shape->pods * shape->leaves, spines = shape->pods * shape->spines;

	for (unsigned int leaf = 0; leaf < leaves; leaf++)
		for (unsigned int i = 0; i < shape->spines * shape->cables; i++)
			add_cable(tree, leaf,
				  leaves + leaf / shape->leaves * shape->spines +
					  i / shape->cables);
	for (unsigned int spine = 0; spine < spines; spine++)
		for (unsigned int i = 0; i < shape->cores; i++)
			add_cable(tree, leaves + spine,
				  leaves + spines + spine % shape->spines * shape->cores + i);
	for (unsigned int i = 0; i < shape->stray_cables; i++) {
		unsigned int a = below(&tree->random, tree->switch_count);

		add_cable(tree, a, below(&tree->random, tree->switch_count));
	}
}

static inline struct tree *tree_new(struct shape shape)
{
	struct tree *tree = calloc(1, sizeof(*tree));

	assert_non_null(tree);
	*tree = (struct tree){ .shape = shape,
			       .fabric = fabric_new(),
			       .random = shape.seed,
			       .next_lid = 2 * MAX_SWITCHES };
	tree->switch_count =
		shape.pods * (shape.leaves + shape.spines) + shape.spines * shape.cores;
	assert_true(tree->switch_count <= MAX_SWITCHES);
	for (unsigned int s = 0; s < tree->switch_count; s++) {
		/* GUIDs say nothing about a switch's place. */
		uint64_t guid = (uint64_t)(below(&tree->random, 1 << 20) + 1) << 16 | s;

		tree->switches[s] =
			fabric_add_node(tree->fabric, NODE_SWITCH, guid, MAX_PORTS - 1, "");
		assert_non_null(tree->switches[s]);
		tree->switches[s]->ports[0].lid = (uint16_t)(s + 1);
		add_cards(tree, s, s < shape.pods * shape.leaves);
	}
	add_cables(tree);
	assert_int_equal(fabric_finish(tree->fabric), 0);
	return tree;
}

static inline void tree_free(struct tree *tree)
{
	fabric_unref(tree->fabric);
	free(tree);
}

/* Deals the hosts out to tenants "t0", "t1"...; `spines` has each one's list, and ends at NULL. */
static inline struct decisions *tree_decide(const struct tree *tree, const char *const *spines)
{
	struct diags diags = { 0 };
	struct buf text = { 0 };
	unsigned int tenants = 0;

	while (spines && spines[tenants])
		tenants++;
	for (unsigned int s = 0; s < tree->switch_count; s++)
		buf_printf(&text, "switch \"s%u\" { guid = %#" PRIx64 " }\n", s,
			   tree->switches[s]->guid);
	for (unsigned int t = 0; t < tenants; t++) {
		buf_printf(&text, "tenant \"t%u\" { pkey = %u\n hosts = {", t, t + 1);
		for (unsigned int h = t; h < tree->host_count; h += tenants)
			buf_printf(&text, "%s\"0x%016" PRIx64 "\"", h == t ? "" : ", ",
				   tree->hosts[h]->guid);
		buf_printf(&text, *spines[t] ? "}\n spines = {\"%s\"} }\n" : "}%s }\n", spines[t]);
	}

	const struct source_edit file = { "policy.conf", text.data, text.length };
	struct bundle *bundle = bundle_edit(NULL, &file, 1);
	struct policy *policy = policy_compile(bundle, &diags);

	buf_reset(&text);
	diags_format(&diags, &text);
	if (!policy)
		fail_msg("%s", buf_text(&text));

	struct decisions *decisions = decide(policy, tree->fabric, NULL, &diags);

	assert_non_null(decisions);
	policy_unref(policy);
	bundle_unref(bundle);
	diags_free(&diags);
	buf_free(&text);
	return decisions;
}

#endif

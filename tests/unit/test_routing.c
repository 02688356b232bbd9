/* SPDX-License-Identifier: BSD-2-Clause */
/* The route planner and the analysis, held to a judge that shares no code with them. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "policy/routing/analysis.h"
#include "policy/routing/breach.h"
#include "policy/routing/planner.h"
#include "tests/unit/route_trees.h"

struct routed {
	struct tree *tree;
	struct decisions *decisions;
	struct graph *graph;
	struct paths *paths; /* NULL if the damage has split the tree */
	struct tables tables;
	struct verdict *verdict;
};

static const struct shape two_levels = {
	.pods = 1, .leaves = 8, .spines = 4, .cables = 1, .hosts = 8
};
static const struct shape three_levels = {
	.pods = 4, .leaves = 4, .spines = 4, .cores = 4, .cables = 1, .hosts = 4
};

static struct routed *route(struct shape shape, const char *const *spines,
			    const struct routed *before)
{
	struct routed *routed = calloc(1, sizeof(*routed));
	struct switch_tables tables[MAX_SWITCHES];

	assert_non_null(routed);
	routed->tree = tree_new(shape);
	routed->decisions = tree_decide(routed->tree, spines);
	routed->graph = graph_new(routed->tree->fabric);
	if (graph_order(routed->graph, &routed->decisions->policy->routing) == -ENOTCONN)
		return routed;
	routed->paths = paths_new(routed->graph, routed->decisions->policy);
	memset(&routed->tables, NO_ROUTE, sizeof(routed->tables));
	for (uint32_t v = 0; v < routed->graph->count; v++) {
		unsigned int s = number_of(routed->graph->vertices[v].node);

		tables[v].planned = routed->tables.port[s];
		tables[v].previous = before ? before->tables.port[s] : NULL;
	}
	const struct route_request request = { routed->decisions, tables, MAX_LIDS,
					       before != NULL };

	assert_int_equal(plan_routes(routed->paths, &request), 0);
	routed->verdict = judge(routed->tree->fabric, &routed->tables);
	return routed;
}

static void routed_free(struct routed *routed)
{
	free(routed->verdict);
	graph_free(routed->graph);
	decisions_unref(routed->decisions);
	tree_free(routed->tree);
	free(routed);
}

static struct shape random_shape(unsigned int seed)
{
	uint64_t state = seed * UINT64_C(977);
	struct shape shape = { .seed = seed };

	shape.pods = below(&state, 2) ? 1 : 2 + below(&state, 3);
	shape.leaves = 2 + below(&state, shape.pods == 1 ? 8 : 3);
	shape.spines = 2 + below(&state, 3);
	shape.cores = shape.pods == 1 ? 0 : 1 + below(&state, 3);
	shape.cables = 1 + below(&state, 2);
	shape.hosts = 1 + below(&state, 4);
	shape.lmc = below(&state, 5) == 0;
	shape.percent_cut = below(&state, 45);
	shape.stray_cables = below(&state, 4) ? 0 : below(&state, 8);
	shape.uneven = below(&state, 2);
	shape.hosts_on_spines = below(&state, 3) == 0;
	shape.sharp = below(&state, 3) == 0;
	return shape;
}

/* A multicast packet may turn from any cable of the tree to any other. */
static void add_multicast_turns(struct routed *routed)
{
	const struct graph *graph = routed->graph;
	const uint32_t *tree = plan_multicast_tree(routed->paths);
	bool on_tree[MAX_SWITCHES][MAX_PORTS] = { { false } };
	unsigned int roots = 0;

	for (uint32_t v = 0; v < graph->count; v++) {
		roots += tree[v] == NO_INDEX;
		if (tree[v] == NO_INDEX)
			continue;
		const struct fabric_port *up =
			&graph->vertices[v].node->ports[graph->links[tree[v]].port];

		on_tree[number_of(up->node)][up->number] = true;
		on_tree[number_of(up->peer->node)][up->peer->number] = true;
	}
	assert_int_equal(roots, 1);
	for (unsigned int s = 0; s < MAX_SWITCHES; s++)
		for (unsigned int in = 0; in < MAX_PORTS; in++)
			for (unsigned int out = 0; on_tree[s][in] && out < MAX_PORTS; out++)
				routed->verdict->turn[s][in][out] |= on_tree[s][out] && in != out;
}

static void analyse(struct routed *routed, struct route_analysis *result)
{
	struct forwarding_table tables[MAX_SWITCHES];
	const struct forwarding forwarding = { routed->graph, tables, NULL };

	for (uint32_t v = 0; v < routed->graph->count; v++)
		tables[v] = (struct forwarding_table){
			routed->tables.port[number_of(routed->graph->vertices[v].node)], MAX_LIDS
		};
	*result = (struct route_analysis){ 0 };
	assert_int_equal(analyse_routes(&forwarding, routed->decisions, result), 0);
}

static void assert_analysis_agrees(struct routed *routed)
{
	const struct graph *graph = routed->graph;
	struct route_analysis result;

	analyse(routed, &result);
	assert_int_equal(result.missing_host_routes + result.missing_switch_routes, 0);
	assert_int_equal(result.switch_loop.count > 0,
			 can_deadlock(routed->tree->fabric, routed->verdict));
	for (uint32_t l = 0; l < graph->link_count; l++) {
		unsigned int s = number_of(graph->vertices[link_from(graph, l)].node);

		assert_int_equal(result.routes[l], routed->verdict->load[s][graph->links[l].port]);
	}
	route_analysis_free(&result);
}

static void damaged_trees_are_complete_and_free_of_deadlock(void **state)
{
	static const char *const reserved[] = { "s3", "", NULL };
	unsigned int connected = 0;

	(void)state;
	for (unsigned int seed = 1; seed <= 600; seed++) {
		struct shape shape = random_shape(seed);
		const char *const *spines = seed % 2 && !shape.uneven ? reserved : NULL;
		struct routed *routed = route(shape, spines, NULL);

		if (routed->paths) {
			shape.cut_cable = 1 + seed % routed->tree->cable_count;
			shape.percent_cut = 0;

			/* Other damage makes the previous tables as wrong as they can be. */
			struct routed *later = route(shape, spines, routed);

			connected++;
			assert_analysis_agrees(routed);
			add_multicast_turns(routed);
			if (can_deadlock(routed->tree->fabric, routed->verdict) ||
			    (later->paths && can_deadlock(later->tree->fabric, later->verdict)))
				fail_msg("seed %u has a credit loop", seed);
			routed_free(later);
		}
		routed_free(routed);
	}
	assert_true(connected > 300);
}

static void any_connected_cabling_is_complete_and_free_of_deadlock(void **state)
{
	unsigned int connected = 0;

	(void)state;
	for (unsigned int seed = 1; seed <= 400; seed++) {
		/* No cable is regular. */
		const struct shape shape = { .seed = seed,
					     .pods = 1,
					     .leaves = 4,
					     .spines = 26,
					     .hosts = 1,
					     .hosts_on_spines = seed % 2,
					     .stray_cables = 50 + seed % 20 };
		struct routed *routed = route(shape, NULL, NULL);

		if (routed->paths) {
			connected++;
			add_multicast_turns(routed);
			if (can_deadlock(routed->tree->fabric, routed->verdict))
				fail_msg("seed %u has a credit loop", seed);
		}
		routed_free(routed);
	}
	assert_true(connected > 100);
}

static void whole_trees_are_perfectly_balanced(void **state)
{
	const struct {
		struct shape shape;
		unsigned int hottest, longest;
	} cases[] = {
		{ two_levels, 8 * 56 / 4, 3 },
		{ three_levels, 4 * 60 / 4, 5 },
		{ { .pods = 1, .leaves = 6, .spines = 3, .cables = 2, .hosts = 6 }, 30, 3 },
		{ { .pods = 3, .leaves = 2, .spines = 2, .cores = 4, .cables = 2, .hosts = 4 },
		  20,
		  5 },
	};

	(void)state;
	for (unsigned int i = 0; i < 8 * ARRAY_SIZE(cases); i++) {
		struct shape shape = cases[i / 8].shape;

		shape.seed = i;
		shape.sharp = i % 2;
		shape.lmc = i / 2 % 2;

		struct routed *routed = route(shape, NULL, NULL);

		assert_int_equal(routed->verdict->hottest, cases[i / 8].hottest);
		assert_int_equal(routed->verdict->longest, cases[i / 8].longest);
		routed_free(routed);
	}
}

static void a_leafs_odd_host_is_spread_over_its_links(void **state)
{
	struct routed *routed = route(
		(struct shape){ .pods = 1, .leaves = 9, .spines = 4, .cables = 1, .hosts = 5 },
		NULL, NULL);

	(void)state;
	/* An even split is 50 routes a link. Two whole hosts on one link would be 80. */
	assert_in_range(routed->verdict->hottest, 50, 55);
	routed_free(routed);
}

/* The least that the busiest link of some leaf must carry. */
static unsigned int least_possible(const struct tree *tree)
{
	unsigned int worst = 0;

	for (unsigned int s = 0; s < tree->shape.pods * tree->shape.leaves; s++) {
		unsigned int hosts = 0, uplinks = 0;

		for (unsigned int p = 1; p < MAX_PORTS; p++) {
			const struct fabric_port *peer = tree->switches[s]->ports[p].peer;

			hosts += peer && peer->node->description[0] == 'h';
			uplinks += peer && peer->node->type == NODE_SWITCH;
		}
		if (uplinks && hosts * (tree->host_count - hosts) / uplinks > worst)
			worst = hosts * (tree->host_count - hosts) / uplinks;
	}
	return worst;
}

static void irregular_trees_stay_near_the_best_balance(void **state)
{
	(void)state;
	for (unsigned int seed = 1; seed <= 40; seed++) {
		struct shape shape = { .seed = seed,
				       .pods = 1,
				       .leaves = 16,
				       .spines = 8,
				       .cables = 1,
				       .hosts = 12,
				       .percent_cut = 4 };

		if (seed % 2)
			shape = (struct shape){ .seed = seed,
						.pods = 3,
						.leaves = 4,
						.spines = 6,
						.cores = 5,
						.cables = 1,
						.hosts = 6,
						.percent_cut = 2 };
		shape.uneven = seed / 2 % 2;
		shape.hosts_on_spines = seed % 8 == 0;

		struct routed *routed = route(shape, NULL, NULL);

		assert_in_range(routed->verdict->hottest, 1, least_possible(routed->tree) * 3 / 2);
		routed_free(routed);
	}
}

static void a_ports_lids_take_different_spines(void **state)
{
	struct shape shape = two_levels;

	(void)state;
	shape.lmc = 2;

	struct routed *routed = route(shape, NULL, NULL);

	for (unsigned int h = shape.hosts; h < routed->tree->host_count; h++) {
		const uint8_t *ports = &routed->tables.port[0][routed->tree->hosts[h]->lid];

		for (unsigned int i = 1; i < 4; i++)
			assert_null(memchr(ports, ports[i], i));
	}
	routed_free(routed);
}

static void assert_only_broken_routes_moved(const struct routed *before, const struct routed *after)
{
	const struct tree *tree = after->tree;

	for (unsigned int leaf = 0; leaf < tree->shape.pods * tree->shape.leaves; leaf++) {
		for (unsigned int h = 0; h < tree->host_count; h++) {
			const struct fabric_port *hops[MAX_SWITCHES], *to = before->tree->hosts[h];
			unsigned int count = walk(&before->tables, before->tree->switches[leaf], to,
						  to->lid, hops);
			bool broken = false, moved = false;

			for (unsigned int i = 0; i < count; i++) {
				unsigned int s = number_of(hops[i]->node);

				broken |= !tree->switches[s]->ports[hops[i]->number].peer;
				moved |= after->tables.port[s][to->lid] != hops[i]->number;
			}
			assert_int_equal(moved, broken);
		}
	}
}

static void a_failed_cable_moves_only_the_routes_that_used_it(void **state)
{
	const struct shape shapes[] = { two_levels, three_levels };

	(void)state;
	for (unsigned int i = 0; i < ARRAY_SIZE(shapes); i++) {
		struct shape shape = shapes[i];
		struct routed *whole = route(shape, NULL, NULL);

		for (shape.cut_cable = 1; shape.cut_cable <= whole->tree->cable_count;
		     shape.cut_cable++) {
			struct routed *cut = route(shape, NULL, whole);

			assert_true(routes_are_worth_keeping(whole->paths, cut->paths));
			assert_false(routes_are_worth_keeping(cut->paths, whole->paths));
			assert_only_broken_routes_moved(whole, cut);
			assert_in_range(cut->verdict->hottest, 1, whole->verdict->hottest * 3 / 2);
			routed_free(cut);
		}
		routed_free(whole);
	}
}

/* The tenants, as bits, that have a route between their own hosts across these switches. */
static unsigned int tenants_crossing(const struct routed *routed, unsigned int tenants,
				     unsigned int first, unsigned int last)
{
	const struct tree *tree = routed->tree;
	unsigned int crossing = 0;

	for (unsigned int a = 0; a < tree->host_count; a++) {
		for (unsigned int b = a % tenants; b < tree->host_count; b += tenants) {
			const struct fabric_port *hops[MAX_SWITCHES], *to = tree->hosts[b];
			unsigned int count = walk(&routed->tables, tree->hosts[a]->peer->node, to,
						  to->lid, hops);

			for (unsigned int i = 0; i < count; i++)
				if (number_of(hops[i]->node) >= first &&
				    number_of(hops[i]->node) <= last)
					crossing |= 1U << (a % tenants);
		}
	}
	return crossing;
}

static unsigned int tenants_in_breach(struct routed *routed)
{
	struct breaches breaches = { 0 };
	unsigned int tenants = 0;

	assert_int_equal(find_breaches(routed->paths, routed->decisions, &breaches), 0);
	for (size_t i = 0; i < breaches.count; i++)
		tenants |= 1U << (breaches.items[i].tenant->pkey - 1);
	array_free(&breaches);
	return tenants;
}

static void breaches_are_exactly_the_routes_off_their_spines(void **state)
{
	static const char *const spines[] = { "s[8-9]", "s[10-11]", "", NULL };
	unsigned int kept = 0, broken = 0;

	(void)state;
	for (unsigned int seed = 0; seed < 200; seed++) {
		struct routed *routed = route((struct shape){ .seed = seed,
							      .pods = 1,
							      .leaves = 8,
							      .spines = 6,
							      .cables = 1,
							      .hosts = 6,
							      .percent_cut = seed % 20 },
					      spines, NULL);

		if (routed->paths) {
			unsigned int off = (tenants_crossing(routed, 3, 8, 9) & ~1U) |
					   (tenants_crossing(routed, 3, 10, 11) & ~2U) |
					   (tenants_crossing(routed, 3, 12, 13) & ~4U);

			assert_int_equal(tenants_in_breach(routed), off);
			assert_true(routed->tree->shape.percent_cut || !off);
			*(off ? &broken : &kept) += 1;
		}
		routed_free(routed);
	}
	assert_true(kept > 20 && broken > 20);
}

static void cores_can_be_reserved(void **state)
{
	static const char *const cores[] = { "s[32-37]", "", NULL };
	struct routed *routed = route(three_levels, cores, NULL);

	(void)state;
	assert_int_equal(tenants_crossing(routed, 2, 32, 37), 1);
	assert_int_equal(tenants_crossing(routed, 2, 38, 47), 2);
	assert_int_equal(tenants_in_breach(routed), 0);
	routed_free(routed);
}

static void the_analysis_finds_holes_and_loops(void **state)
{
	const struct shape ring = { .pods = 1, .leaves = 2, .spines = 2, .cables = 1, .hosts = 1 };
	struct routed *routed = route(ring, NULL, NULL);
	struct tree *tree = routed->tree;
	struct route_analysis result;

	(void)state;
	/* Everything goes the same way round: s0, s2, s1, s3. */
	const uint8_t onwards[] = { 2, 3, 2, 1 };

	for (unsigned int s = 0; s < 4; s++)
		for (unsigned int other = 0; other < 4; other++)
			routed->tables.port[s][other + 1] = other == s ? 0 : onwards[s];
	free(routed->verdict);
	routed->verdict = judge(tree->fabric, &routed->tables);
	assert_true(can_deadlock(tree->fabric, routed->verdict));
	routed->tables.port[0][tree->hosts[1]->lid] = NO_ROUTE;
	analyse(routed, &result);
	assert_int_equal(result.switch_loop.count, 4);
	assert_int_equal(result.host_loop.count, 0);
	assert_int_equal(result.missing_host_routes, 1);
	assert_int_equal(result.dead_end_count, 1);
	assert_ptr_equal(result.dead_ends[0].to, tree->hosts[1]);
	route_analysis_free(&result);
	routed_free(routed);
}

static void a_cable_to_port_0_is_no_link(void **state)
{
	struct fabric *fabric = fabric_new();
	struct fabric_node *liar = fabric_add_node(fabric, NODE_SWITCH, 1, 4, "");
	struct fabric_node *other = fabric_add_node(fabric, NODE_SWITCH, 2, 4, "");
	struct graph *graph;

	(void)state;
	fabric_link(&other->ports[1], &liar->ports[0]);
	assert_int_equal(fabric_finish(fabric), 0);
	graph = graph_new(fabric);
	assert_int_equal(graph->link_count, 0);
	graph_free(graph);
	fabric_unref(fabric);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(damaged_trees_are_complete_and_free_of_deadlock),
		cmocka_unit_test(any_connected_cabling_is_complete_and_free_of_deadlock),
		cmocka_unit_test(whole_trees_are_perfectly_balanced),
		cmocka_unit_test(a_leafs_odd_host_is_spread_over_its_links),
		cmocka_unit_test(irregular_trees_stay_near_the_best_balance),
		cmocka_unit_test(a_ports_lids_take_different_spines),
		cmocka_unit_test(a_failed_cable_moves_only_the_routes_that_used_it),
		cmocka_unit_test(breaches_are_exactly_the_routes_off_their_spines),
		cmocka_unit_test(cores_can_be_reserved),
		cmocka_unit_test(the_analysis_finds_holes_and_loops),
		cmocka_unit_test(a_cable_to_port_0_is_no_link),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

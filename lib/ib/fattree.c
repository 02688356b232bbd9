/* SPDX-License-Identifier: BSD-2-Clause */
/* Generates rail-optimized fat trees. */
#include "lib/ib/fattree.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_RAILS 64
#define MAX_RADIX 254
#define MAX_PORTS 131072
#define LINK_RATE_MBPS 200000
#define LINK_MTU 4096
/* Locally administered, so no real device has one of these. */
#define GUID_BASE UINT64_C(0x0200000000000000)

enum role {
	GPU,
	MANAGEMENT,
	STORAGE,
	LEAF,
	SPINE,
	CORE
};

static const char *const role_names[] = { "gpu", "mgmt", "stor", "leaf", "spine", "core" };

struct tree {
	const struct fattree_shape *shape;
	struct fabric *fabric;
	unsigned int half;       /* of the radix: a switch's ports that face down */
	unsigned int gpu_ports;  /* these come first among the host ports */
	unsigned int host_ports; /* with those of management and storage */
	unsigned int gpu_leaves;
	unsigned int leaves;
	unsigned int pods;
	unsigned int uplinks; /* of a leaf, and so the spines of a pod */
	struct fabric_node **leaf;
	unsigned int *leaf_of;   /* by host port */
	unsigned int *leaf_load; /* host ports, by leaf */
};

static unsigned int divide_up(unsigned int a, unsigned int b)
{
	return (a + b - 1) / b;
}

static bool check_shape(const struct fattree_shape *shape, struct diags *diags)
{
	uint64_t ports = (uint64_t)shape->hosts * shape->rails + shape->management_hosts +
			 shape->storage_hosts;
	size_t errors = diags->errors;

	if (!shape->hosts)
		diag_error(diags, NOWHERE, "a fat tree needs at least one host");
	if (!shape->rails || shape->rails > MAX_RAILS)
		diag_error(diags, NOWHERE, "a host has 1 to %d rails, not %u", MAX_RAILS,
			   shape->rails);
	if (shape->radix < 4 || shape->radix > MAX_RADIX || shape->radix % 2)
		diag_error(diags, NOWHERE, "the radix is an even number from 4 to %d, not %u",
			   MAX_RADIX, shape->radix);
	else if (!shape->oversubscription || shape->oversubscription > shape->radix / 2)
		diag_error(diags, NOWHERE, "with radix %u, oversubscription is 1 to %u, not %u",
			   shape->radix, shape->radix / 2, shape->oversubscription);
	if (ports > MAX_PORTS)
		diag_error(diags, NOWHERE, "a fat tree has at most %d host ports; use fewer hosts",
			   MAX_PORTS);
	return diags->errors == errors;
}

static void size_tree(struct tree *tree)
{
	const struct fattree_shape *shape = tree->shape;
	unsigned int others = shape->management_hosts + shape->storage_hosts;
	unsigned int fullest = shape->hosts > others ? shape->hosts : others;

	tree->half = shape->radix / 2;
	tree->gpu_ports = shape->hosts * shape->rails;
	tree->host_ports = tree->gpu_ports + others;
	tree->gpu_leaves = divide_up(shape->hosts, tree->half) * shape->rails;
	tree->leaves = tree->gpu_leaves + divide_up(others, tree->half);
	tree->pods = tree->leaves > shape->radix ? divide_up(tree->leaves, tree->half) : 1;
	tree->leaves = divide_up(tree->leaves, tree->pods) * tree->pods;
	tree->uplinks =
		divide_up(fullest < tree->half ? fullest : tree->half, shape->oversubscription);
	if (tree->leaves == 1)
		tree->uplinks = 0;
}

static void place_host_ports(struct tree *tree)
{
	unsigned int rails = tree->shape->rails, port;

	for (port = 0; port < tree->host_ports; port++) {
		if (port < tree->gpu_ports)
			tree->leaf_of[port] = port / rails / tree->half * rails + port % rails;
		else
			tree->leaf_of[port] =
				tree->gpu_leaves + (port - tree->gpu_ports) / tree->half;
		tree->leaf_load[tree->leaf_of[port]]++;
	}
	/* ftree would take a leaf with no host for a core switch. */
	for (unsigned int leaf = 0; leaf < tree->leaves; leaf++) {
		while (!tree->leaf_load[leaf] && port--) {
			if (tree->leaf_load[tree->leaf_of[port]] < 2)
				continue;
			tree->leaf_load[tree->leaf_of[port]]--;
			tree->leaf_of[port] = leaf;
			tree->leaf_load[leaf]++;
		}
		if (!tree->leaf_load[leaf])
			return;
	}
}

static uint64_t node_guid(enum role role, unsigned int index, unsigned int rail)
{
	return GUID_BASE | (uint64_t)(role + 1) << 32 | (uint64_t)(index + 1) << 12 | rail << 4;
}

static void cable(struct fabric_node *a, unsigned int a_port, struct fabric_node *b,
		  unsigned int b_port)
{
	a->ports[a_port].rate_mbps = b->ports[b_port].rate_mbps = LINK_RATE_MBPS;
	a->ports[a_port].mtu = b->ports[b_port].mtu = LINK_MTU;
	fabric_link(&a->ports[a_port], &b->ports[b_port]);
}

static struct fabric_node *add_switch(struct tree *tree, enum role role, unsigned int index)
{
	char name[32];

	snprintf(name, sizeof(name), "%s%02u", role_names[role], index + 1);
	return fabric_add_node(tree->fabric, NODE_SWITCH, node_guid(role, index, 0),
			       (uint8_t)tree->shape->radix, name);
}

static struct fabric_node *add_hca(struct tree *tree, unsigned int port)
{
	const struct fattree_shape *shape = tree->shape;
	unsigned int index = port / shape->rails, rail = port % shape->rails;
	enum role role = GPU;
	struct fabric_node *hca;
	char name[48];

	if (port >= tree->gpu_ports) {
		index = port - tree->gpu_ports;
		rail = 0;
		role = index < shape->management_hosts ? MANAGEMENT : STORAGE;
		if (role == STORAGE)
			index -= shape->management_hosts;
	}
	snprintf(name, sizeof(name), "%s%0*u mlx5_%u", role_names[role], role == GPU ? 3 : 2,
		 index + 1, rail);
	hca = fabric_add_node(tree->fabric, NODE_CA, node_guid(role, index, rail), 1, name);
	if (!hca)
		return NULL;
	hca->ports[1].guid = hca->guid + 1;
	if (!port || (role == MANAGEMENT && !index))
		tree->fabric->sm_guid = hca->ports[1].guid;
	return hca;
}

static bool add_leaves_and_hosts(struct tree *tree)
{
	for (unsigned int leaf = 0; leaf < tree->leaves; leaf++) {
		tree->leaf[leaf] = add_switch(tree, LEAF, leaf);
		tree->leaf_load[leaf] = 0;
		if (!tree->leaf[leaf])
			return false;
	}
	for (unsigned int port = 0; port < tree->host_ports; port++) {
		struct fabric_node *hca = add_hca(tree, port);
		unsigned int leaf = tree->leaf_of[port];

		if (!hca)
			return false;
		cable(hca, 1, tree->leaf[leaf], ++tree->leaf_load[leaf]);
	}
	return true;
}

/* Joins one spine of each pod by as few cores as their ports allow. */
static bool add_cores(struct tree *tree, unsigned int plane, struct fabric_node **spines)
{
	unsigned int cables = tree->half, cores;

	while (tree->half % cables || cables * tree->pods > tree->shape->radix)
		cables--;
	cores = tree->half / cables;
	for (unsigned int i = 0; i < cores; i++) {
		struct fabric_node *core = add_switch(tree, CORE, plane * cores + i);

		if (!core)
			return false;
		for (unsigned int port = 0; port < cables * tree->pods; port++)
			cable(core, port + 1, spines[port / cables],
			      tree->half + i * cables + port % cables + 1);
	}
	return true;
}

/* A plane is all that the same uplink of every leaf leads to. */
static bool add_plane(struct tree *tree, unsigned int plane)
{
	unsigned int pod_leaves = tree->leaves / tree->pods;
	struct fabric_node *spines[MAX_RADIX] = { 0 };

	for (unsigned int pod = 0; pod < tree->pods; pod++) {
		spines[pod] = add_switch(tree, SPINE, pod * tree->uplinks + plane);
		if (!spines[pod])
			return false;
		for (unsigned int i = 0; i < pod_leaves; i++)
			cable(spines[pod], i + 1, tree->leaf[pod * pod_leaves + i],
			      tree->half + plane + 1);
	}
	return tree->pods == 1 || add_cores(tree, plane, spines);
}

static bool build(struct tree *tree)
{
	place_host_ports(tree);
	if (!add_leaves_and_hosts(tree))
		return false;
	for (unsigned int plane = 0; plane < tree->uplinks; plane++)
		if (!add_plane(tree, plane))
			return false;
	return !fabric_finish(tree->fabric);
}

struct fabric *fattree_generate(const struct fattree_shape *shape, struct diags *diags)
{
	struct tree tree = { .shape = shape };

	if (!check_shape(shape, diags))
		return NULL;
	size_tree(&tree);
	if (tree.pods > shape->radix) {
		diag_error(diags, NOWHERE,
			   "these hosts need %u leaves, and three levels of %u-port switches join "
			   "only %u; use a larger radix or fewer hosts",
			   tree.leaves, shape->radix, shape->radix * tree.half);
		return NULL;
	}
	tree.fabric = fabric_new();
	tree.leaf = calloc(tree.leaves, sizeof(struct fabric_node *));
	tree.leaf_load = calloc(tree.leaves, sizeof(*tree.leaf_load));
	tree.leaf_of = calloc(tree.host_ports, sizeof(*tree.leaf_of));
	if (!tree.fabric || !tree.leaf || !tree.leaf_load || !tree.leaf_of || !build(&tree)) {
		diag_no_memory(diags);
		fabric_unref(tree.fabric);
		tree.fabric = NULL;
	}
	free(tree.leaf);
	free(tree.leaf_load);
	free(tree.leaf_of);
	return tree.fabric;
}

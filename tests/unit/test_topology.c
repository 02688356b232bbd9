/* SPDX-License-Identifier: BSD-2-Clause */
/* The fabric graph, from topology files and from the fat-tree generator. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "lib/ib/fattree.h"
#include "lib/ib/topology.h"

static const char untidy[] =
	"\xef\xbb\xbf=~=~= PuTTY log =~=~=\r\n"
	"[root@ufm ~]# ibnetdiscover -g\r\r\n"
	"[1]+  Done\r\n"
	"Non-Chassis Nodes\r\n"
	"vendid=0x2c9\r\ndevid=0xd2f4\r\nsysimgguid=0x100\r\nswitchguid=0x100(100)\t# \r\n"
	"Switch129 \"S-0000000000000100\"# \"leaf \"one\"\" base port 0 lid 65535 lmc 0\r\n"
	"[1][ext 7]\"H-0000000000000200\"[1](201) # \"dual \" lid 5 2xNDR\r\n"
	"[2]\"H-0000000000000200\"[2](2f2) # \"dual \" lid 6 1xXDR\r\n"
	"[3]\"H-0000000000000101\"[1](101) # \"a=b\" lid 8 4xNDR\r\n"
	"[129]\"R-0000000000000300\"[1](300) # \"\" lid 7 4xFDR10\r\n"
	"caguid=0x200\r\nCa2 \"H-0000000000000200\"# \"dual \"\r\n"
	"[1](201) \"S-0000000000000100\"[1][ext 7]# lid 4 lmc 2 \"leaf\" lid 65535 2xNDR\r\n"
	"Ca1 \"H-0000000000000101\"# \"a=b\"\r\n"
	"rtguid=0x300\r\nRt1 \"R-0000000000000300\"# \"\"\r\n"
	"[root@ufm ~]# ";

static struct fabric *parse(const char *text)
{
	struct diags diags = { 0 };
	struct fabric *fabric = topology_parse("t", text, strlen(text), &diags);

	assert_non_null(fabric);
	assert_int_equal(diags.errors + diags.warnings, 0);
	return fabric;
}

static void reads_files_as_people_save_them(void **state)
{
	struct fabric *fabric = parse(untidy);
	const struct fabric_node *leaf = fabric_find_node(fabric, 0x100);
	const struct fabric_port *port = fabric_find_endport(fabric, 0x201);

	(void)state;
	assert_int_equal(fabric->node_count, 4);
	assert_int_equal(fabric->endport_count, 5);
	assert_string_equal(leaf->description, "leaf \"one\"");
	assert_int_equal(leaf->device_id, 0xd2f4);
	assert_int_equal(leaf->ports[0].lid, 0);
	assert_ptr_equal(fabric_edge_port(port), &leaf->ports[1]);
	assert_string_equal(port->node->description, "dual ");
	assert_int_equal(port->lmc, 2);
	assert_int_equal(port->rate_mbps, 200000);
	assert_int_equal(fabric_find_endport(fabric, 0x2f2)->rate_mbps, 200000);
	assert_int_equal(leaf->ports[129].rate_mbps, 40000);
	assert_int_equal(leaf->ports[129].peer->node->type, NODE_ROUTER);
	assert_null(fabric_find_endport(fabric, 0x200));
	fabric_unref(fabric);
}

static void reads_a_port_list(void **state)
{
	struct fabric *fabric =
		parse("DR path slid 0; dlid 0; 0,1 -> new Switch {0000000000000100} portnum 0\n"
		      "CA 4 1 0x0000000000000201 4x EDR - SW 9 10 0x0000000000000100 "
		      "( 'x' - 'y' - 'leaf' )\n"
		      "SW 9 37 0x0000000000000100 4x ???         'leaf'\n");
	const struct fabric_port *port = fabric_find_endport(fabric, 0x201);

	(void)state;
	assert_int_equal(port->rate_mbps, 100000);
	assert_int_equal(port->peer->number, 10);
	assert_int_equal(port->peer->node->port_count, 37);
	assert_string_equal(port->peer->node->description, "leaf");
	fabric_unref(fabric);
}

static void refuses_what_does_not_fit_together(void **state)
{
	static const char *const cases[][2] = {
		{ "", "t: error: no switch or card" },
		{ "[1] \"H-2\"[1]", "t:1: error: a port comes before" },
		{ "Switch 300 \"S-1\"", "t:1: error: a node has 1 to 254 ports" },
		{ "Switch 8 \"leaf\"", "t:1: error: this node has no GUID" },
		{ "Switch 8 \"S-1\"\nSwitch 8 \"S-1\"",
		  "t:2: error: this node is described twice" },
		{ "Switch 8 \"S-1\"\n[1] \"H-2", "t:2: error: this port's line is damaged" },
		{ "Switch 8 \"S-1\"\n[1] \"H-2\"[1]",
		  "t:2: error: this port is cabled to \"H-2\"" },
		{ "Switch 8 \"S-1\"\n[1] \"R-2\"[1](2)\n\nNon-Chassis Nodes\n",
		  "t:2: error: this port is cabled to \"R-2\", which the file does not describe, "
		  "and ibnetdiscover -g leaves out" },
		{ "Switch 8 \"S-1\"\n[9] \"S-1\"[1]", "t:2: error: \"S-1\" has no port 9" },
		{ "Switch 8 \"S-1\"\n[1] \"S-1\"[3]\n[2] \"S-1\"[3]",
		  "t:3: error: port 3 of node" },
		{ "CA 4 1 0x201 4x EDR - SW 9", "t:1: error: this port's line is damaged" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct diags diags = { 0 };
		struct buf text = { 0 };

		assert_null(topology_parse("t", cases[i][0], strlen(cases[i][0]), &diags));
		diags_format(&diags, &text);
		assert_ptr_equal(strstr(text.data, cases[i][1]), text.data);
		buf_free(&text);
		diags_free(&diags);
	}
}

static void every_truncation_is_read_or_refused(void **state)
{
	(void)state;
	for (size_t size = 0; size < sizeof(untidy); size++) {
		struct diags diags = { 0 };
		struct fabric *fabric = topology_parse("t", untidy, size, &diags);

		assert_int_equal(!fabric, diags.errors);
		fabric_unref(fabric);
		diags_free(&diags);
	}
}

static void writes_port_guids_by_the_simulators_rule(void **state)
{
	struct fabric *fabric = parse(untidy), *twin;
	char id[TOPOLOGY_ID_SIZE];
	struct buf text = { 0 };

	(void)state;
	fabric->sm_guid = 0x2f2;
	topology_write(fabric, &text);
	twin = parse(text.data);
	assert_int_equal(twin->sm_guid, 0x2f2);
	assert_string_equal(topology_node_id(fabric, fabric_find_endport(fabric, 0x2f2), id),
			    "H-0000000000000200-2");
	assert_true(strstr(text.data, id) < strstr(text.data, "\"S-"));
	assert_int_equal(twin->endport_count, fabric->endport_count);
	for (size_t i = 0; i < twin->endport_count; i++) {
		const struct fabric_port *port = twin->endports[i];

		assert_int_equal(port->guid, fabric->endports[i]->guid);
		assert_int_equal(port->guid, port->node->guid + port->number);
		if (port->peer)
			assert_int_equal(port->peer->number, fabric->endports[i]->peer->number);
	}
	for (size_t i = 1; i < twin->node_count; i++)
		assert_true(twin->nodes[i - 1]->guid < twin->nodes[i]->guid);
	assert_int_equal(fabric_find_endport(twin, 0x101)->rate_mbps, 200000);
	buf_free(&text);
	fabric_unref(twin);
	fabric_unref(fabric);
}

static size_t count_named(const struct fabric *fabric, const char *prefix)
{
	size_t count = 0;

	for (size_t i = 0; i < fabric->node_count; i++)
		count += !strncmp(fabric->nodes[i]->description, prefix, strlen(prefix));
	return count;
}

static void fat_trees_have_their_stated_shape(void **state)
{
	static const struct {
		struct fattree_shape shape;
		size_t leaves, spines, cores;
		const char *sm;
	} cases[] = {
		{ { 128, 8, 64, 2, 0, 0 }, 32, 16, 0, "gpu001 mlx5_0" },
		{ { 512, 8, 64, 1, 0, 0 }, 128, 128, 64, "gpu001 mlx5_0" },
		{ { 2048, 8, 64, 1, 0, 0 }, 512, 512, 256, "gpu001 mlx5_0" },
		{ { 512, 8, 64, 1, 1, 0 }, 130, 160, 128, "mgmt01 mlx5_0" },
		{ { 3, 1, 8, 1, 0, 0 }, 1, 0, 0, "gpu001 mlx5_0" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct diags diags = { 0 };
		struct fabric *fabric = fattree_generate(&cases[i].shape, &diags);

		assert_int_equal(count_named(fabric, "gpu"),
				 cases[i].shape.hosts * cases[i].shape.rails);
		assert_int_equal(count_named(fabric, "leaf"), cases[i].leaves);
		assert_int_equal(count_named(fabric, "spine"), cases[i].spines);
		assert_int_equal(count_named(fabric, "core"), cases[i].cores);
		assert_string_equal(fabric_find_endport(fabric, fabric->sm_guid)->node->description,
				    cases[i].sm);
		for (size_t n = 0; n < fabric->node_count; n++)
			assert_ptr_equal(fabric->nodes[n]->ports[1].peer->peer,
					 &fabric->nodes[n]->ports[1]);
		fabric_unref(fabric);
	}
}

static void impossible_fat_trees_are_refused(void **state)
{
	static const struct {
		struct fattree_shape shape;
		const char *message;
	} cases[] = {
		{ { 0, 8, 64, 1, 0, 0 }, "at least one host" },
		{ { 8, 0, 64, 1, 0, 0 }, "1 to 64 rails" },
		{ { 8, 8, 63, 1, 0, 0 }, "an even number" },
		{ { 8, 8, 64, 0, 0, 0 }, "oversubscription is 1 to 32" },
		{ { UINT32_MAX, 8, 64, 1, 0, 0 }, "at most 131072 host ports" },
		{ { 64, 8, 4, 1, 0, 0 }, "use a larger radix" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct diags diags = { 0 };

		assert_null(fattree_generate(&cases[i].shape, &diags));
		assert_non_null(strstr(diags.list.items->message, cases[i].message));
		diags_free(&diags);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_files_as_people_save_them),
		cmocka_unit_test(reads_a_port_list),
		cmocka_unit_test(refuses_what_does_not_fit_together),
		cmocka_unit_test(every_truncation_is_read_or_refused),
		cmocka_unit_test(writes_port_guids_by_the_simulators_rule),
		cmocka_unit_test(fat_trees_have_their_stated_shape),
		cmocka_unit_test(impossible_fat_trees_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

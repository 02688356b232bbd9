/* SPDX-License-Identifier: BSD-2-Clause */
/* mad/ on a fake transport, with faults that ibsim cannot make. Time is the transport's own. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "mad/describe.h"
#include "mad/link_tables.h"
#include "mad/pkey_table.h"
#include "mad/port_info.h"
#include "mad/route_check.h"
#include "mad/walk.h"

/* One switch with an HCA on each port. We are the HCA on port 1. */
#define HCAS 3
#define SWITCH 0
#define GUID(device) (0x1000U + (device))
#define KEYS 40
#define M_KEY 0xfeedU
#define TIMEOUT (200 * MILLISECOND)
#define BUSY_TRIES 5
#define ALWAYS 1000000

enum fault {
	NO_FAULT,
	UNSENDABLE,
	LOST_AT_ONCE,
	TIMES_OUT,
	NEVER_REPORTED,
	BUSY,
	REFUSED,
	OTHER_ATTRIBUTE,
	OTHER_MODIFIER,
	NOT_A_RESPONSE,
	IGNORES_SETS,
};

struct device {
	uint64_t guid;
	uint8_t claimed_port;
	uint8_t port_info[HCAS + 1][SMP_DATA_SIZE];
	uint8_t keys[HCAS + 1][2][SMP_DATA_SIZE];
	enum fault fault;
	unsigned int faults_left;
	unsigned int gets;
	unsigned int sets;
};

struct pending {
	struct smp_reply reply;
	int64_t arrives;
};

static struct fake {
	struct smp_channel channel;
	struct link_access access;
	struct device devices[HCAS + 1];
	struct smp_target targets[HCAS + 1];
	struct ARRAY_OF(struct pending) pending;
	int64_t now;
	unsigned int blocks_read, enforcement_changed, route_moved;
} fake;

static size_t device_at(const uint8_t *wire)
{
	if (wire[7] < 2)
		return wire[7] ? SWITCH : 1;
	return wire[128 + 2];
}

static void answer(size_t index, const uint8_t *request, bool writes, uint8_t *data)
{
	struct device *device = &fake.devices[index];
	uint64_t attribute = wire_get(request + 16, 2), modifier = wire_get(request + 20, 4);
	uint8_t *stored = NULL;

	memset(data, 0, SMP_DATA_SIZE);
	if (attribute == SMP_NODE_INFO) {
		data[2] = index == SWITCH ? NODE_SWITCH : NODE_CA;
		data[3] = index == SWITCH ? HCAS : 1;
		wire_put(data + 12, 8, device->guid);
		wire_put(data + 20, 8, device->guid);
		wire_put(data + 28, 2, KEYS);
		data[36] = device->claimed_port;
	} else if (attribute == SMP_SWITCH_INFO) {
		wire_put(data + 14, 2, KEYS);
		data[16] = 0xc0;
	} else if (attribute == SMP_PORT_INFO) {
		stored = device->port_info[modifier & 0xff];
	} else if (attribute == SMP_PKEY_TABLE) {
		stored = device->keys[modifier >> 16][modifier & 0xffff];
	}
	if (writes && attribute == SMP_PORT_INFO) {
		/* A state other than 0 would take the link down or up. */
		assert_int_equal(wire_get(request + 64 + 32, 2) & 0x0fff, 0);
		device->port_info[modifier][43] = request[64 + 43];
	} else if (writes && stored) {
		memcpy(stored, request + 64, SMP_DATA_SIZE);
	}
	if (stored)
		memcpy(data, stored, SMP_DATA_SIZE);
}

static bool fake_send(struct smp_channel *channel, const uint8_t wire[SMP_WIRE_SIZE], uint32_t tag)
{
	struct device *device = &fake.devices[device_at(wire)];
	enum fault fault = device->faults_left ? device->fault : NO_FAULT;
	struct pending pending = { { tag, fault != LOST_AT_ONCE && fault != TIMES_OUT, { 0 } },
				   fake.now };
	uint8_t *reply = pending.reply.wire;
	bool is_set = wire[3] == SMP_SET;

	assert_int_equal(wire_get(wire + 24, 8), M_KEY);
	device->faults_left -= fault != NO_FAULT;
	device->gets += !is_set;
	device->sets += is_set;
	if (fault == UNSENDABLE)
		return false;
	memcpy(reply, wire, SMP_REPLY_SIZE);
	answer(device_at(wire), wire, is_set && !fault, reply + 64);
	/* Such a device echoes what it was sent. */
	if (is_set && fault == IGNORES_SETS)
		memcpy(reply + 64, wire + 64, SMP_DATA_SIZE);
	reply[3] = fault == NOT_A_RESPONSE ? SMP_GET : 0x81;
	wire_put(reply + 4, 2, 0x8000 | (fault == BUSY ? 0x01 : 0) | (fault == REFUSED ? 0x1c : 0));
	reply[17] ^= fault == OTHER_ATTRIBUTE;
	reply[23] ^= fault == OTHER_MODIFIER;
	if (fault == TIMES_OUT)
		pending.arrives += TIMEOUT;
	if (fault == NEVER_REPORTED)
		pending.arrives += channel->patience + SMP_SILENCE;
	return array_add(&fake.pending, pending);
}

static bool fake_receive(struct smp_channel *channel, struct smp_reply *reply, int64_t wait)
{
	(void)channel;
	array_for_each(pending, &fake.pending) {
		if (pending->arrives > fake.now)
			continue;
		*reply = pending->reply;
		array_keep_if(other, &fake.pending, other->reply.tag != reply->tag);
		return true;
	}
	fake.now += wait;
	return false;
}

static int64_t fake_now(void)
{
	return fake.now;
}

static void count_blocks(void *context, const struct smp *replies,
			 const struct table_subject *subjects, size_t count)
{
	(void)context;
	(void)subjects;
	for (size_t i = 0; i < count; i++)
		fake.blocks_read += !replies[i].error;
}

static void count_enforcement(void *context, const struct link_tables *link)
{
	(void)context;
	(void)link;
	fake.enforcement_changed++;
}

static void count_move(void *context)
{
	(void)context;
	fake.route_moved++;
}

static int set_up(void **state)
{
	static const struct smp_transport transport = { fake_send, fake_receive, fake_now, NULL };

	(void)state;
	fake = (struct fake){
		.channel = { .transport = &transport,
			     .limits = { 4, SMP_MAX_FLYING, TIMEOUT },
			     .patience = 10 * TIMEOUT,
			     .busy_tries = BUSY_TRIES },
		.access = { &fake.channel, NULL, count_blocks, count_enforcement, count_move },
		.now = SECOND,
	};
	for (uint8_t i = 0; i <= HCAS; i++) {
		fake.devices[i].guid = GUID(i);
		fake.devices[i].claimed_port = 1;
		fake.targets[i] =
			(struct smp_target){ { { 0, 1, i }, i == SWITCH ? 1 : 2 }, M_KEY };
		for (size_t port = 0; port <= HCAS; port++) {
			fake.devices[i].port_info[port][32] = PORT_STATE_ACTIVE;
			fake.devices[i].port_info[port][33] = PHYSICAL_LINK_UP << 4;
		}
	}
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	array_free(&fake.pending);
	return 0;
}

static void inject(size_t device, enum fault fault, unsigned int times)
{
	fake.devices[device].fault = fault;
	fake.devices[device].faults_left = times;
}

static struct smp ask_who(size_t device)
{
	struct smp packet = smp_get(&fake.targets[device], SMP_NODE_INFO, 0);
	size_t failed = smp_run(&fake.channel, &packet, 1);

	assert_int_equal(failed, packet.error != 0);
	return packet;
}

static void a_bad_reply_is_an_error_and_gives_no_data(void **state)
{
	static const int errors[] = {
		[UNSENDABLE] = -EIO,
		[LOST_AT_ONCE] = -ETIMEDOUT,
		[TIMES_OUT] = -ETIMEDOUT,
		[NEVER_REPORTED] = -ETIMEDOUT,
		[BUSY] = -EBUSY,
		[REFUSED] = -EPROTO,
		[OTHER_ATTRIBUTE] = -EPROTO,
		[OTHER_MODIFIER] = -EPROTO,
		[NOT_A_RESPONSE] = -EPROTO,
	};

	(void)state;
	for (enum fault fault = UNSENDABLE; fault < ARRAY_SIZE(errors); fault++) {
		struct smp packet;

		fake.devices[2].gets = 0;
		inject(2, fault, ALWAYS);
		packet = ask_who(2);
		assert_int_equal(packet.error, errors[fault]);
		assert_int_equal(node_info_decode(packet.data).guid, 0);
		assert_int_equal(fake.devices[2].gets, fault == BUSY ? BUSY_TRIES : 1);
	}
}

static void only_the_busy_are_asked_again(void **state)
{
	struct smp packets[] = { smp_get(&fake.targets[2], SMP_NODE_INFO, 0),
				 smp_get(&fake.targets[3], SMP_NODE_INFO, 0) };

	(void)state;
	inject(2, BUSY, BUSY_TRIES - 1);
	assert_int_equal(smp_run(&fake.channel, packets, 2), 0);
	assert_int_equal(node_info_decode(packets[0].data).guid, GUID(2));
	assert_int_equal(fake.devices[3].gets, 1);
}

static void a_late_reply_is_not_taken_for_a_later_packet(void **state)
{
	struct smp packet;

	(void)state;
	inject(2, NEVER_REPORTED, 1);
	assert_int_equal(ask_who(2).error, -ETIMEDOUT);
	fake.now += SECOND;
	packet = ask_who(3);
	assert_int_equal(node_info_decode(packet.data).guid, GUID(3));
	assert_int_equal(fake.pending.count, 0);
}

static void a_dead_device_costs_one_window(void **state)
{
	struct smp packets[40];

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(packets); i++)
		packets[i] = smp_get(&fake.targets[i < 20 ? 2 : 3], SMP_NODE_INFO, 0);
	inject(2, TIMES_OUT, ALWAYS);
	assert_int_equal(smp_run(&fake.channel, packets, ARRAY_SIZE(packets)), 20);
	assert_int_equal(packets[19].error, -ETIMEDOUT);
	assert_int_equal(fake.devices[2].gets, 4);

	fake.channel.limits.dead_after = INT64_MAX;
	assert_int_equal(smp_run(&fake.channel, packets, ARRAY_SIZE(packets)), 20);
	assert_int_equal(fake.devices[2].gets, 4 + 20);
}

/* The link of HCA 2, known to be empty, which is to get one key in its second block. */
static struct link_tables *wanting_link(void)
{
	static uint16_t keys[4][KEYS];
	static struct link_tables link;

	memset(keys, 0, sizeof(keys));
	keys[1][KEYS - 1] = keys[3][KEYS - 1] = 0x8010;
	link = (struct link_tables){
		.guid = GUID(2),
		.switch_guid = GUID(SWITCH),
		.to_switch = fake.targets[SWITCH],
		.own = { fake.targets[2], 0, KEYS, KEYS, keys[0], keys[1], .fresh = true },
		.edge = { fake.targets[SWITCH], 2, KEYS, KEYS, keys[2], keys[3], .fresh = true },
		.enforceable = ENFORCE_BOTH,
	};
	return &link;
}

static void only_the_blocks_that_differ_are_written_and_read_back(void **state)
{
	struct link_tables *link = wanting_link();

	(void)state;
	links_program(&fake.access, &link, 1);
	assert_int_equal(pkey_block_entry(fake.devices[2].keys[0][1], 7), 0x8010);
	assert_int_equal(pkey_block_entry(fake.devices[SWITCH].keys[2][1], 7), 0x8010);
	assert_true(link_is_fresh(link) && !table_differs(&link->own) &&
		    !table_differs(&link->edge));
	assert_int_equal(fake.channel.sent, 4);
	assert_int_equal(fake.blocks_read, 2);
}

static void the_reply_to_a_set_proves_nothing(void **state)
{
	struct link_tables *link = wanting_link();

	(void)state;
	inject(2, IGNORES_SETS, ALWAYS);
	links_program(&fake.access, &link, 1);
	assert_true(table_differs(&link->own) && !link->own.silent && !table_differs(&link->edge));
	assert_int_equal(fake.devices[2].sets, 3);
}

static void a_lost_set_is_sent_again(void **state)
{
	struct link_tables *link = wanting_link();

	(void)state;
	inject(2, LOST_AT_ONCE, 2);
	links_program(&fake.access, &link, 1);
	assert_true(link_is_fresh(link) && !link->own.silent && !table_differs(&link->own));
	assert_int_equal(fake.devices[2].sets, 2);
}

static void a_dead_hca_does_not_hold_back_its_edge_port(void **state)
{
	struct link_tables *link = wanting_link();

	(void)state;
	inject(2, TIMES_OUT, ALWAYS);
	links_program(&fake.access, &link, 1);
	assert_true(link->own.silent && !link->own.fresh);
	assert_true(link->edge.fresh && !table_differs(&link->edge));
}

static void nothing_is_sent_down_a_route_to_another_switch(void **state)
{
	struct link_tables *link = wanting_link();

	(void)state;
	fake.devices[SWITCH].guid++;
	links_check_routes(&fake.access, &link, 1);
	assert_true(link->cut_off);
	assert_int_equal(fake.route_moved, 1);
	links_program(&fake.access, &link, 1);
	links_enforce(&fake.access, &link, 1);
	links_read(&fake.access, &link, 1);
	assert_int_equal(fake.channel.sent, 1);
	assert_false(link_is_fresh(link));
}

static void a_switch_has_three_tries_to_name_itself(void **state)
{
	struct link_tables *link = wanting_link();

	(void)state;
	inject(SWITCH, LOST_AT_ONCE, 3 + 2);
	links_check_routes(&fake.access, &link, 1);
	assert_true(link->cut_off);
	links_check_routes(&fake.access, &link, 1);
	assert_false(link->cut_off);
	assert_int_equal(fake.route_moved, 0);
}

static void enforcement_is_turned_on_unless_the_port_is_down(void **state)
{
	struct link_tables *link = wanting_link();
	uint8_t *info = fake.devices[SWITCH].port_info[2];

	(void)state;
	info[43] = 0x40;
	info[32] = PORT_STATE_DOWN;
	links_enforce(&fake.access, &link, 1);
	assert_int_equal(fake.devices[SWITCH].sets, 0);
	assert_int_equal(link->enforced, 0);

	info[32] = PORT_STATE_ACTIVE;
	links_enforce(&fake.access, &link, 1);
	assert_int_equal(info[43], 0x40 | ENFORCE_BOTH);
	assert_int_equal(link->enforced, ENFORCE_BOTH);
	assert_int_equal(fake.enforcement_changed, 1);
}

static void a_walk_leaves_out_an_hca_that_claims_an_impossible_port(void **state)
{
	struct walk walk = { 0 };

	(void)state;
	fake.devices[3].claimed_port = 2;
	wire_put(fake.devices[2].keys[0][1], 2, 0x8010);
	assert_int_equal(walk_step(&walk, &fake.channel, M_KEY), 1);
	assert_int_equal(walk_step(&walk, &fake.channel, M_KEY), 0);
	assert_int_equal(walk.unread, 1);
	assert_int_equal(walk.first_unread.port, 3);
	assert_int_equal(walk.ports.count, 3);
	assert_int_equal(walk.ports.items[2].guid, GUID(2));
	assert_int_equal(walk.ports.items[2].own.count, PKEY_BLOCK_SIZE + 1);
	assert_true(walk.ports.items[2].unenforced);
	walk_free(&walk);
}

static void a_walk_does_not_read_a_switch_that_moved_between_steps(void **state)
{
	struct walk walk = { 0 };

	(void)state;
	assert_int_equal(walk_step(&walk, &fake.channel, M_KEY), 1);
	fake.devices[SWITCH].guid++;
	assert_int_equal(walk_step(&walk, &fake.channel, M_KEY), 0);
	assert_int_equal(walk.ports.count, 0);
	assert_int_equal(walk.first_unread.switch_guid, GUID(SWITCH));
	walk_free(&walk);
}

static uint64_t the_m_key(const void *context, const struct dr_path *route)
{
	(void)context;
	(void)route;
	return M_KEY;
}

static void discovery_is_blind_where_a_guid_answers_twice(void **state)
{
	struct discovery discovery = { 0 };
	const struct fabric_node *leaf;

	(void)state;
	fake.devices[3].guid = GUID(2);
	assert_int_equal(discovery_run(&discovery, &fake.channel, the_m_key, NULL), 0);
	discovery_describe(&discovery);
	leaf = fabric_find_node(discovery.fabric, GUID(SWITCH));
	assert_int_equal(discovery.local->guid, GUID(1));
	assert_int_equal(leaf->ports[2].peer->pkey_capacity, KEYS);
	assert_false(discovered_port_is_blind(&discovery, &leaf->ports[2]));
	assert_true(discovered_port_is_blind(&discovery, &leaf->ports[3]));
	discovery_free(&discovery);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_bad_reply_is_an_error_and_gives_no_data),
		TEST(only_the_busy_are_asked_again),
		TEST(a_late_reply_is_not_taken_for_a_later_packet),
		TEST(a_dead_device_costs_one_window),
		TEST(only_the_blocks_that_differ_are_written_and_read_back),
		TEST(the_reply_to_a_set_proves_nothing),
		TEST(a_lost_set_is_sent_again),
		TEST(a_dead_hca_does_not_hold_back_its_edge_port),
		TEST(nothing_is_sent_down_a_route_to_another_switch),
		TEST(a_switch_has_three_tries_to_name_itself),
		TEST(enforcement_is_turned_on_unless_the_port_is_down),
		TEST(a_walk_leaves_out_an_hca_that_claims_an_impossible_port),
		TEST(a_walk_does_not_read_a_switch_that_moved_between_steps),
		TEST(discovery_is_blind_where_a_guid_answers_twice),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

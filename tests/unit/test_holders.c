/* SPDX-License-Identifier: BSD-2-Clause */
/* The index of who holds a key, against a comparison of every pair of ports. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "policy/holders.h"
#include "tests/unit/seeded.h"

#define PORTS 6
#define SLOTS 3
#define PARTIES 3

struct port {
	uint16_t keys[SLOTS];
	const void *party;
};

static const uint16_t bases[] = { 0, 1, 0x10, PKEY_DEFAULT };

static struct pkeys table_of(const struct port *port)
{
	return (struct pkeys){ port->keys, SLOTS };
}

/* Tables may have empty slots, both forms of a key, and one entry twice. */
static void fill(struct key_index *index, struct port *ports, uint64_t seed)
{
	static const char tenants[PARTIES];

	key_index_reset(index);
	for (struct port *port = ports; port < ports + PORTS; port++) {
		unsigned int party = below(&seed, PARTIES);

		port->party = party ? &tenants[party] : NULL;
		for (size_t k = 0; k < SLOTS; k++) {
			port->keys[k] = bases[below(&seed, ARRAY_SIZE(bases))];
			port->keys[k] |= below(&seed, 3) ? 0 : PKEY_FULL;
		}
		key_index_add_table(index, table_of(port), port, port->party);
	}
	assert_false(index->failed);
}

static const struct port *first_reached(const struct port *ports, uint16_t entry, const void *party)
{
	for (const struct port *port = ports; port < ports + PORTS; port++)
		if (port->party != party &&
		    pkeys_reach((struct pkeys){ &entry, 1 }, table_of(port)))
			return port;
	return NULL;
}

static void witnesses_show_the_first_port_of_another_party(void **state)
{
	struct key_index index = { 0 };
	struct port ports[PORTS];

	(void)state;
	for (uint64_t seed = 0; seed < 500; seed++) {
		fill(&index, ports, seed);
		for (const struct port *port = ports; port < ports + PORTS; port++) {
			for (size_t k = 0; k < SLOTS; k++) {
				const struct holder *reached =
					key_index_reached(&index, port->keys[k], port->party);

				assert_ptr_equal(reached ? reached->port : NULL,
						 first_reached(ports, port->keys[k], port->party));
			}
		}
	}
	key_index_free(&index);
}

static void assert_lists(const struct key_holders *key, const struct port *ports, uint16_t pkey)
{
	size_t count = 0;

	for (const struct port *port = ports; port < ports + PORTS; port++) {
		bool full = pkeys_contain(table_of(port), pkey | PKEY_FULL);
		bool limited = pkeys_contain(table_of(port), pkey);

		if (!full && !limited)
			continue;
		assert_true(count < key->list.count);
		assert_ptr_equal(key->list.items[count].port, port);
		assert_int_equal(key->list.items[count].full, full);
		assert_int_equal(key->list.items[count++].limited, limited);
	}
	assert_int_equal(key->list.count, count);
	assert_int_equal(key->ports, count);
}

static void lists_have_each_port_once_and_keys_come_in_order(void **state)
{
	struct key_index index = { .keeps_lists = true };
	struct port ports[PORTS];

	(void)state;
	for (uint64_t seed = 0; seed < 500; seed++) {
		const struct key_holders *previous = NULL;

		fill(&index, ports, seed);
		assert_int_equal(key_index_find(&index, 0)->ports, 0);
		for (size_t i = 1; i < ARRAY_SIZE(bases); i++) {
			const struct key_holders *key = key_index_find(&index, bases[i]);

			assert_lists(key, ports, bases[i]);
			if (!key->ports)
				continue;
			assert_ptr_equal(key_index_next(&index, previous), key);
			previous = key;
		}
		assert_null(key_index_next(&index, previous));
	}
	key_index_free(&index);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(witnesses_show_the_first_port_of_another_party),
		cmocka_unit_test(lists_have_each_port_once_and_keys_come_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

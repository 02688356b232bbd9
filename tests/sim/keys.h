/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The site's PKeys, and sets of them. Each partition has a slot. A set has bit `slot` for a member,
 * and bit `slot` + 32 too for a full one, so that `&` and `~` do the right thing with both forms.
 */
#ifndef IBTENANT_TESTS_SIM_KEYS_H
#define IBTENANT_TESTS_SIM_KEYS_H

#include <stdint.h>

#define FULL 0x8000
#define DEFAULT_KEY 0x7fff
#define STORAGE_KEY 0x0100
#define TENANT_KEYS 5
#define TENANT_KEY(n) ((uint16_t)(0x10 * ((n) + 1)))
#define FIRST_LEASE_KEY 0x7000
#define LAST_LEASE_KEY 0x7017

enum {
	DEFAULT_SLOT,
	STORAGE_SLOT,
	TENANT_SLOT,
	OTHER_SLOT = 7,
	LEASE_SLOT,
	SLOTS = 32
};

typedef uint64_t keys_t;

#define MEMBER_OF(slot) ((keys_t)1 << (slot))
#define ONLY_DEFAULT MEMBER_OF(DEFAULT_SLOT)
#define OF_TENANTS (MEMBER_OF(OTHER_SLOT) - MEMBER_OF(TENANT_SLOT))
#define OF_TENANTS_AND_LEASES (MEMBER_OF(SLOTS) - MEMBER_OF(TENANT_SLOT))

static inline int slot_of(uint16_t pkey)
{
	int base = pkey & ~FULL;

	if (base == DEFAULT_KEY || base == STORAGE_KEY)
		return base == DEFAULT_KEY ? DEFAULT_SLOT : STORAGE_SLOT;
	if (base >= FIRST_LEASE_KEY && base <= LAST_LEASE_KEY)
		return LEASE_SLOT + base - FIRST_LEASE_KEY;
	if (base % TENANT_KEY(0) || base > TENANT_KEY(TENANT_KEYS - 1))
		return OTHER_SLOT;
	return TENANT_SLOT + base / TENANT_KEY(0) - 1;
}

static inline keys_t keys_of(uint16_t pkey)
{
	keys_t member = pkey & ~FULL ? MEMBER_OF(slot_of(pkey)) : 0;

	return pkey & FULL ? member | member << SLOTS : member;
}

/* The partitions that a set has a key of, in either form. */
static inline keys_t partitions_of(keys_t keys)
{
	return (uint32_t)(keys | keys >> SLOTS);
}

/* The partitions through which the holders of two sets reach each other. */
static inline keys_t shared_partitions(keys_t one, keys_t other)
{
	return (one >> SLOTS & other) | (other >> SLOTS & one);
}

/* Such as "0x7fff 0x8010". The text lasts for the next few calls. */
const char *keys_text(keys_t keys);

#endif

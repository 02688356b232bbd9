/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Transactions and their answers, in the JSON of etcd's v3 gateway. Keys are named without the
 * prefix, and a name that ends in a slash, or is empty, stands for all the keys below it. Values
 * are JSON strings that may hold any bytes. They are borrowed.
 */
#ifndef IBTENANT_ETCD_FORMAT_KV_H
#define IBTENANT_ETCD_FORMAT_KV_H

#include <jansson.h>

#include "lib/base/array.h"

/* Once, before any other call. It keeps the pointer. */
void kv_set_prefix(const char *prefix);

/* {"key", "range_end"} of the keys from `first` to the end of the prefix. */
json_t *kv_span_from(const char *first);

json_t *kv_get(const char *name);
/* Gets up to `limit` keys without their values, from the key `first` on unless that is NULL. */
json_t *kv_list(const char *folder, const char *first, int limit);
/* Gets one key of those that sort before the prefix, or after it. */
json_t *kv_find_outside(bool before);
/* A `lease` of 0 is none. */
json_t *kv_put(const char *name, const json_t *value, int64_t lease);
json_t *kv_put_bytes(const char *name, const char *data, size_t size, int64_t lease);
json_t *kv_delete(const char *name);

/* A NULL value asks for there to be no such key. */
json_t *kv_if_value(const char *name, const json_t *value);
/* `relation` is "EQUAL" or "GREATER". A missing key was last changed at revision 0. */
json_t *kv_if_revision(const char *name, const char *relation, int64_t revision);

/* The gateway spells 64-bit integers as strings, and leaves out those that are 0. */
json_t *kv_integer(int64_t value);
int64_t kv_member_integer(const json_t *object, const char *key);

struct pair {
	char *name; /* NULL for a key outside the prefix */
	json_t *value;
	int64_t revision; /* of its last change */
	int64_t lease;
};

struct pairs ARRAY_OF(struct pair);

/* Start from { 0 }. */
struct answer {
	bool succeeded;
	bool more; /* a list was cut short by its limit */
	int64_t revision;
	int64_t cluster;
	struct pairs pairs; /* of all its gets, in order */
};

/* These return false for what no etcd would send. The first replaces what `answer` held. */
bool kv_read_answer(const json_t *response, struct answer *answer);
bool kv_add_pair(const json_t *kv, struct pairs *pairs);
void kv_free_answer(struct answer *answer);

/* Both give NULL if there is no such key. */
const struct pair *kv_find(const struct answer *answer, const char *name);
json_t *kv_value(const struct answer *answer, const char *name);
/* The rest of the pair's name if it lies in `folder`, or else NULL. */
const char *kv_name_in(const struct pair *pair, const char *folder);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* Builds the gateway's requests, and reads its answers. */
#include "etcd/format/kv.h"

#include <inttypes.h>
#include <limits.h>
#include <openssl/evp.h>

#include "etcd/format/memory.h"
#include "lib/base/text.h"

static const char *key_prefix;

void kv_set_prefix(const char *prefix)
{
	key_prefix = prefix;
}

static json_t *encode(const char *data, size_t size)
{
	unsigned char *text = allocate(size / 3 * 4 + 5);
	int length = EVP_EncodeBlock(text, (const unsigned char *)data, (int)size);
	json_t *string = json_stringn_nocheck((char *)text, (size_t)length);

	free(text);
	return string;
}

/* A missing member is empty. NULL if it is no base64. */
static json_t *decode(const json_t *member)
{
	const char *text = member ? json_string_value(member) : "";
	size_t length = json_string_length(member);
	unsigned char *bytes;
	json_t *string;
	int size;

	if (!text || length % 4 || length > INT_MAX)
		return NULL;
	bytes = allocate(length);
	size = EVP_DecodeBlock(bytes, (const unsigned char *)text, (int)length);
	if (length)
		size -= (text[length - 1] == '=') + (text[length - 2] == '=');
	string = size < 0 ? NULL : json_stringn_nocheck((char *)bytes, (size_t)size);
	free(bytes);
	return string;
}

/* With `past`, the first key after all those that start with this one. */
static json_t *encode_key(const char *name, bool past)
{
	struct buf key = { 0 };
	json_t *string;

	buf_printf(&key, "%s%s", key_prefix, name);
	need_memory(!key.failed);
	key.data[key.length - 1] = (char)(key.data[key.length - 1] + past);
	string = encode(key.data, key.length);
	buf_free(&key);
	return string;
}

static json_t *span(const char *name, const char *first)
{
	bool is_folder = !*name || name[strlen(name) - 1] == '/';

	return json_pack("{so so*}", "key", encode_key(first ? first : name, false), "range_end",
			 is_folder ? encode_key(name, true) : NULL);
}

json_t *kv_span_from(const char *first)
{
	return span("", first);
}

json_t *kv_get(const char *name)
{
	return json_pack("{so}", "request_range", span(name, NULL));
}

static json_t *list(json_t *range, int limit)
{
	range = json_with(json_with(range, "keys_only", json_true()), "limit", kv_integer(limit));
	return json_pack("{so}", "request_range", range);
}

json_t *kv_list(const char *folder, const char *first, int limit)
{
	return list(span(folder, first), limit);
}

/* A NUL is the first key of all, and as the end of a range it means that there is none. */
json_t *kv_find_outside(bool before)
{
	json_t *nul = encode("", 1), *edge = encode_key("", !before);

	return list(
		json_pack("{so so}", "key", before ? nul : edge, "range_end", before ? edge : nul),
		1);
}

json_t *kv_put_bytes(const char *name, const char *data, size_t size, int64_t lease)
{
	return json_pack("{s{so so so*}}", "request_put", "key", encode_key(name, false), "value",
			 encode(data, size), "lease", lease ? kv_integer(lease) : NULL);
}

json_t *kv_put(const char *name, const json_t *value, int64_t lease)
{
	return kv_put_bytes(name, json_string_value(value), json_string_length(value), lease);
}

json_t *kv_delete(const char *name)
{
	return json_pack("{so}", "request_delete_range", span(name, NULL));
}

json_t *kv_if_value(const char *name, const json_t *value)
{
	if (!value)
		return kv_if_revision(name, "EQUAL", 0);
	return json_pack("{so ss ss so}", "key", encode_key(name, false), "result", "EQUAL",
			 "target", "VALUE", "value",
			 encode(json_string_value(value), json_string_length(value)));
}

json_t *kv_if_revision(const char *name, const char *relation, int64_t revision)
{
	return json_pack("{so ss ss so}", "key", encode_key(name, false), "result", relation,
			 "target", "MOD", "mod_revision", kv_integer(revision));
}

json_t *kv_integer(int64_t value)
{
	return json_sprintf("%" PRId64, value);
}

int64_t kv_member_integer(const json_t *object, const char *key)
{
	return (int64_t)strtoull(json_member_text(object, key, "0"), NULL, 10);
}

bool kv_add_pair(const json_t *kv, struct pairs *pairs)
{
	json_t *key = decode(json_object_get(kv, "key"));
	const char *text = json_string_value(key);
	struct pair pair = {
		.value = text ? decode(json_object_get(kv, "value")) : NULL,
		.revision = kv_member_integer(kv, "mod_revision"),
		.lease = kv_member_integer(kv, "lease"),
	};

	if (pair.value && strncmp(text, key_prefix, strlen(key_prefix)) == 0) {
		pair.name = strdup(text + strlen(key_prefix));
		need_memory(pair.name);
	}
	json_decref(key);
	if (pair.value)
		need_memory(array_add(pairs, pair));
	return pair.value;
}

bool kv_read_answer(const json_t *response, struct answer *answer)
{
	const json_t *header = json_object_get(response, "header"), *item, *kv;
	size_t i, j;

	kv_free_answer(answer);
	answer->succeeded = json_member_true(response, "succeeded");
	answer->revision = kv_member_integer(header, "revision");
	answer->cluster = kv_member_integer(header, "cluster_id");
	json_array_foreach(json_object_get(response, "responses"), i, item) {
		const json_t *range = json_object_get(item, "response_range");

		answer->more |= json_member_true(range, "more");
		json_array_foreach(json_object_get(range, "kvs"), j, kv)
			if (!kv_add_pair(kv, &answer->pairs))
				return false;
	}
	return answer->revision > 0;
}

void kv_free_answer(struct answer *answer)
{
	array_for_each(pair, &answer->pairs) {
		free(pair->name);
		json_decref(pair->value);
	}
	array_free(&answer->pairs);
	*answer = (struct answer){ 0 };
}

const struct pair *kv_find(const struct answer *answer, const char *name)
{
	array_for_each(pair, &answer->pairs)
		if (pair->name && strcmp(pair->name, name) == 0)
			return pair;
	return NULL;
}

json_t *kv_value(const struct answer *answer, const char *name)
{
	const struct pair *pair = kv_find(answer, name);

	return pair ? pair->value : NULL;
}

const char *kv_name_in(const struct pair *pair, const char *folder)
{
	if (!pair->name || strncmp(pair->name, folder, strlen(folder)) != 0)
		return NULL;
	return pair->name + strlen(folder);
}

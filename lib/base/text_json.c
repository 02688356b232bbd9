/* SPDX-License-Identifier: BSD-2-Clause */
/* Builds, reads and parses JSON, so that a failed allocation needs only one check. */
#include <errno.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/headroom.h"
#include "lib/base/text.h"

/* Bytes of memory for a byte of JSON, at most: "{}," takes about 250. */
#define JSON_GROWTH 128

json_t *json_take_text(struct buf *text)
{
	json_t *string = text->failed ? NULL : json_text(buf_text(text));

	buf_free(text);
	return string;
}

json_t *json_time(int64_t time)
{
	char text[TIME_TEXT_SIZE];

	return time ? json_string_nocheck(time_format(text, time)) : json_null();
}

const char *json_member_text(const json_t *object, const char *key, const char *fallback)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : fallback;
}

int64_t json_member_integer(const json_t *object, const char *key, int64_t fallback)
{
	const json_t *member = json_object_get(object, key);

	return json_is_integer(member) ? json_integer_value(member) : fallback;
}

bool json_member_true(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

bool json_member_is(const json_t *object, const char *key, const char *text)
{
	const char *value = json_member_text(object, key, NULL);

	return value && strcmp(value, text) == 0;
}

json_t *json_append(json_t *array, json_t *item)
{
	if (json_array_append_new(array, item) == 0)
		return array;
	json_decref(array);
	return NULL;
}

json_t *json_with(json_t *object, const char *key, json_t *value)
{
	if (json_object_set_new(object, key, value) == 0)
		return object;
	json_decref(object);
	return NULL;
}

static int add_to_buf(const char *text, size_t size, void *context)
{
	struct buf *out = context;

	buf_add(out, text, size);
	return out->failed ? -1 : 0;
}

json_t *json_group_under(json_t *groups, const char *key, json_t *item)
{
	json_t *group = json_incref(json_object_get(groups, key));

	return json_with(
		groups, key,
		json_append(group ? group : json_array(), item ? json_incref(item) : json_null()));
}

void buf_add_json(struct buf *out, const json_t *value, size_t flags)
{
	if (!value || json_dump_callback(value, add_to_buf, out, flags | JSON_ENCODE_ANY) != 0)
		out->failed = true;
}

int json_parse(const char *text, size_t size, json_t **value)
{
	*value = NULL;
	if (size >= SIZE_MAX / JSON_GROWTH || !has_headroom((size + 1) * JSON_GROWTH))
		return -ENOMEM;
	*value = json_loadb(text, size, JSON_REJECT_DUPLICATES, NULL);
	return *value ? 0 : -EINVAL;
}

uint64_t json_member_guid(const json_t *object, const char *name)
{
	uint64_t guid;

	return parse_u64(json_member_text(object, name, ""), &guid) ? guid : 0;
}

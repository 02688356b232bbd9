/* SPDX-License-Identifier: BSD-2-Clause */
/* Notes on ports, and their form in the state file. */
#include "policy/port_notes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

static const char *const hold_names[] = { "none", "in_doubt", "held", "rolled_back" };

int port_notes_compare(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

struct hold *port_notes_hold(const struct port_notes *notes, uint64_t guid)
{
	if (!notes->holds.length)
		return NULL;
	return bsearch(&guid, notes->holds.data, BUF_COUNT(&notes->holds, struct hold),
		       sizeof(struct hold), port_notes_compare);
}

size_t port_notes_count(const struct port_notes *notes, enum hold_kind kind)
{
	size_t count = 0;

	for (size_t i = 0; i < BUF_COUNT(&notes->holds, struct hold); i++)
		count += BUF_ITEMS(&notes->holds, struct hold)[i].kind == kind;
	return count;
}

size_t port_notes_held(const struct port_notes *notes)
{
	return port_notes_count(notes, HOLD_HELD) + port_notes_count(notes, HOLD_ROLLED_BACK);
}

bool port_notes_add_lingering(struct port_notes *notes, struct lingering_key key)
{
	struct lingering_key *keys = BUF_ITEMS(&notes->lingering, struct lingering_key);
	size_t count = BUF_COUNT(&notes->lingering, struct lingering_key);
	size_t at = lower_bound(&key, keys, count, sizeof(key), port_notes_compare);

	for (; at < count && keys[at].guid == key.guid; at++)
		if (keys[at].pkey == key.pkey)
			return false;
	if (!BUF_PUSH(&notes->lingering, struct lingering_key))
		return false;
	keys = BUF_ITEMS(&notes->lingering, struct lingering_key);
	memmove(keys + at + 1, keys + at, (count - at) * sizeof(key));
	keys[at] = key;
	return true;
}

json_t *port_notes_to_json(const struct port_notes *notes)
{
	json_t *holds = json_array(), *lingering = json_array(), *changing = json_array();

	for (size_t i = 0; i < BUF_COUNT(&notes->holds, struct hold); i++) {
		const struct hold *hold = &BUF_ITEMS(&notes->holds, struct hold)[i];

		holds = json_append(
			holds, json_pack("[os]", json_guid(hold->guid), hold_names[hold->kind]));
	}
	for (size_t i = 0; i < BUF_COUNT(&notes->lingering, struct lingering_key); i++) {
		const struct lingering_key *key =
			&BUF_ITEMS(&notes->lingering, struct lingering_key)[i];

		lingering = json_append(lingering,
					json_pack("[ooiibb]", json_guid(key->guid),
						  json_guid(key->switch_guid), key->switch_port,
						  key->pkey, key->passed, key->waived));
	}
	for (size_t i = 0; i < BUF_COUNT(&notes->changing, uint64_t); i++)
		changing =
			json_append(changing, json_guid(BUF_ITEMS(&notes->changing, uint64_t)[i]));
	return json_pack("{sososo}", "holds", holds, "lingering", lingering, "changing", changing);
}

static bool read_guid(const json_t *value, uint64_t *guid)
{
	return json_is_string(value) && parse_u64(json_string_value(value), guid);
}

static bool read_hold(const json_t *item, struct buf *out)
{
	const char *name = json_string_value(json_array_get(item, 1));
	/* A later release may know more kinds, and each of them must still hold. */
	struct hold hold = { .kind = HOLD_HELD };

	if (!name || !read_guid(json_array_get(item, 0), &hold.guid))
		return false;
	for (size_t kind = HOLD_IN_DOUBT; kind < ARRAY_SIZE(hold_names); kind++)
		if (strcmp(name, hold_names[kind]) == 0)
			hold.kind = kind;
	buf_add(out, &hold, sizeof(hold));
	return true;
}

static bool read_lingering(const json_t *item, struct buf *out)
{
	struct lingering_key key = {
		.switch_port = (uint8_t)json_integer_value(json_array_get(item, 2)),
		.pkey = (uint16_t)json_integer_value(json_array_get(item, 3)),
		.passed = json_is_true(json_array_get(item, 4)),
		.waived = json_is_true(json_array_get(item, 5)),
	};

	if (!read_guid(json_array_get(item, 0), &key.guid) ||
	    !read_guid(json_array_get(item, 1), &key.switch_guid))
		return false;
	buf_add(out, &key, sizeof(key));
	return true;
}

static bool read_changing(const json_t *item, struct buf *out)
{
	uint64_t guid;

	if (!read_guid(item, &guid))
		return false;
	buf_add(out, &guid, sizeof(guid));
	return true;
}

static int read_list(const json_t *list, bool (*read_item)(const json_t *item, struct buf *out),
		     struct buf *out)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (!read_item(json_array_get(list, i), out))
			return -EBADMSG;
	return out->failed ? -ENOMEM : 0;
}

int port_notes_from_json(const json_t *object, struct port_notes *notes)
{
	int error = read_list(json_object_get(object, "holds"), read_hold, &notes->holds);

	if (!error)
		error = read_list(json_object_get(object, "lingering"), read_lingering,
				  &notes->lingering);
	if (!error)
		error = read_list(json_object_get(object, "changing"), read_changing,
				  &notes->changing);
	return error;
}

static bool copy_list(const struct buf *list, struct buf *copy)
{
	if (list->length)
		buf_add(copy, list->data, list->length);
	return !copy->failed;
}

int port_notes_copy(const struct port_notes *notes, struct port_notes *copy)
{
	*copy = (struct port_notes){ 0 };
	if (copy_list(&notes->holds, &copy->holds) &&
	    copy_list(&notes->lingering, &copy->lingering) &&
	    copy_list(&notes->changing, &copy->changing))
		return 0;
	return -ENOMEM;
}

void port_notes_free(struct port_notes *notes)
{
	buf_free(&notes->holds);
	buf_free(&notes->lingering);
	buf_free(&notes->changing);
}

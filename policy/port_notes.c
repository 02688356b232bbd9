/* SPDX-License-Identifier: BSD-2-Clause */
/* Notes on ports, and their form in the state file. */
#include "policy/port_notes.h"

#include <errno.h>
#include <string.h>

#include "lib/base/text.h"

static const char *const hold_names[] = { "none", "in_doubt", "held", "rolled_back" };

const char *hold_kind_name(enum hold_kind kind)
{
	return kind ? hold_names[kind] : NULL;
}

enum hold_kind hold_kind_named(const char *name)
{
	for (size_t kind = HOLD_IN_DOUBT; name && kind < ARRAY_SIZE(hold_names); kind++)
		if (strcmp(name, hold_names[kind]) == 0)
			return kind;
	return name ? HOLD_HELD : HOLD_NONE;
}

struct hold *port_notes_hold(const struct port_notes *notes, uint64_t guid)
{
	return array_find(&notes->holds, &guid, compare_guids);
}

size_t port_notes_count(const struct port_notes *notes, enum hold_kind kind)
{
	size_t count = 0;

	array_for_each(hold, &notes->holds)
		count += hold->kind == kind;
	return count;
}

size_t port_notes_held(const struct port_notes *notes)
{
	return port_notes_count(notes, HOLD_HELD) + port_notes_count(notes, HOLD_ROLLED_BACK);
}

void port_notes_add_lingering(struct port_notes *notes, struct lingering_key key)
{
	struct lingering_keys *keys = &notes->lingering;
	size_t at = array_position(keys, &key, compare_guids);

	for (; at < keys->count && keys->items[at].guid == key.guid; at++)
		if (keys->items[at].pkey == key.pkey)
			return;
	array_insert(keys, at, key);
}

json_t *port_notes_to_json(const struct port_notes *notes)
{
	json_t *holds = json_array(), *lingering = json_array(), *changing = json_array();

	array_for_each(hold, &notes->holds)
		holds = json_append(
			holds, json_pack("[os]", json_guid(hold->guid), hold_names[hold->kind]));
	array_for_each(key, &notes->lingering)
		lingering = json_append(lingering,
					json_pack("[ooiibb]", json_guid(key->guid),
						  json_guid(key->switch_guid), key->switch_port,
						  key->pkey, key->passed, key->waived));
	array_for_each(guid, &notes->changing)
		changing = json_append(changing, json_guid(*guid));
	return json_pack("{so so so}", "holds", holds, "lingering", lingering, "changing",
			 changing);
}

static bool read_guid(const json_t *value, uint64_t *guid)
{
	return json_is_string(value) && parse_u64(json_string_value(value), guid);
}

static bool read_hold(const json_t *item, struct port_notes *notes)
{
	const char *name = json_string_value(json_array_get(item, 1));
	struct hold hold = { .kind = hold_kind_named(name) };

	if (!name || !read_guid(json_array_get(item, 0), &hold.guid))
		return false;
	array_add(&notes->holds, hold);
	return true;
}

static bool read_lingering(const json_t *item, struct port_notes *notes)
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
	array_add(&notes->lingering, key);
	return true;
}

static bool read_changing(const json_t *item, struct port_notes *notes)
{
	uint64_t guid;

	if (!read_guid(item, &guid))
		return false;
	array_add(&notes->changing, guid);
	return true;
}

static bool read_list(const json_t *list,
		      bool (*read_item)(const json_t *item, struct port_notes *notes),
		      struct port_notes *notes)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (!read_item(json_array_get(list, i), notes))
			return false;
	return true;
}

static int memory_error(const struct port_notes *notes)
{
	return notes->holds.failed || notes->lingering.failed || notes->changing.failed ? -ENOMEM :
											  0;
}

int port_notes_from_json(const json_t *object, struct port_notes *notes)
{
	if (!read_list(json_object_get(object, "holds"), read_hold, notes) ||
	    !read_list(json_object_get(object, "lingering"), read_lingering, notes) ||
	    !read_list(json_object_get(object, "changing"), read_changing, notes))
		return -EBADMSG;
	return memory_error(notes);
}

int port_notes_copy(const struct port_notes *notes, struct port_notes *copy)
{
	*copy = (struct port_notes){ 0 };
	array_add_all(&copy->holds, notes->holds.items, notes->holds.count);
	array_add_all(&copy->lingering, notes->lingering.items, notes->lingering.count);
	array_add_all(&copy->changing, notes->changing.items, notes->changing.count);
	return memory_error(copy);
}

bool holds_equal(const struct holds *a, const struct holds *b)
{
	bool equal = a->count == b->count;

	for (size_t i = 0; equal && i < a->count; i++)
		equal = a->items[i].guid == b->items[i].guid &&
			a->items[i].kind == b->items[i].kind;
	return equal;
}

static bool same_lingering(const struct lingering_key *a, const struct lingering_key *b)
{
	return a->guid == b->guid && a->switch_guid == b->switch_guid &&
	       a->switch_port == b->switch_port && a->pkey == b->pkey && a->passed == b->passed &&
	       a->waived == b->waived;
}

bool port_notes_equal(const struct port_notes *a, const struct port_notes *b)
{
	bool equal = holds_equal(&a->holds, &b->holds) &&
		     a->lingering.count == b->lingering.count &&
		     a->changing.count == b->changing.count;

	for (size_t i = 0; equal && i < a->lingering.count; i++)
		equal = same_lingering(&a->lingering.items[i], &b->lingering.items[i]);
	for (size_t i = 0; equal && i < a->changing.count; i++)
		equal = a->changing.items[i] == b->changing.items[i];
	return equal;
}

bool port_notes_cover_lingering(const struct port_notes *notes, const struct port_notes *other)
{
	const struct lingering_keys *keys = &notes->lingering;

	array_for_each(key, &other->lingering) {
		size_t at = array_position(keys, key, compare_guids);

		while (at < keys->count && keys->items[at].guid == key->guid &&
		       !same_lingering(&keys->items[at], key))
			at++;
		if (at == keys->count || keys->items[at].guid != key->guid)
			return false;
	}
	return true;
}

void port_notes_free(struct port_notes *notes)
{
	array_free(&notes->holds);
	array_free(&notes->lingering);
	array_free(&notes->changing);
}

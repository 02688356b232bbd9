/* SPDX-License-Identifier: BSD-2-Clause */
/* Puts a policy's files into a record, and takes them out again. */
#include "audit/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/arena.h"
#include "lib/base/text.h"
#include "lib/log/line.h"

/* A string, or {"hex": ...} for bytes that JSON cannot hold. */
static json_t *bytes_to_json(const char *bytes, size_t size)
{
	json_t *value;
	char *digits;

	errno = 0;
	value = memchr(bytes, '\0', size) ? NULL : json_stringn(bytes, size);
	digits = value || errno == ENOMEM ? NULL : malloc(2 * size + 1);
	if (digits) {
		hex_encode((const unsigned char *)bytes, size, digits);
		value = json_pack("{ss}", "hex", digits);
		free(digits);
	}
	return value;
}

static int bytes_from_json(const json_t *value, struct arena *arena, const char **bytes,
			   size_t *size)
{
	const json_t *hex = json_object_get(value, "hex");
	unsigned char *decoded;

	*bytes = json_string_value(value);
	*size = json_string_length(value);
	if (*bytes)
		return 0;
	if (!json_is_string(hex) || json_string_length(hex) % 2)
		return -EINVAL;
	*size = json_string_length(hex) / 2;
	decoded = arena_alloc(arena, *size + 1);
	if (!decoded)
		return -ENOMEM;
	*bytes = (const char *)decoded;
	return hex_decode(json_string_value(hex), *size, decoded) ? 0 : -EINVAL;
}

static json_t *name_to_json(const struct source *source)
{
	return bytes_to_json(source->name, strlen(source->name));
}

static json_t *source_to_json(const struct source *source)
{
	return json_pack("{so ss so}", "name", name_to_json(source), "sha256", source->digest,
			 "text", bytes_to_json(source->text, source->size));
}

json_t *files_to_json(const struct bundle *bundle, const struct bundle *base)
{
	struct bundle_diff diff = { .before = base, .after = bundle };
	json_t *files = json_array(), *removed = json_array();

	while (bundle_diff_next(&diff)) {
		if (diff.new)
			files = json_append(files, source_to_json(diff.new));
		else
			removed = json_append(removed, name_to_json(diff.old));
	}
	return json_pack("{ss ss? so so}", "digest", bundle->digest, "base",
			 base ? base->digest : NULL, "files", files, "removed", removed);
}

static int read_edits(const json_t *files, const json_t *removed, struct arena *arena,
		      struct source_edit *edit)
{
	const json_t *item;
	size_t i, size;
	int err = 0;

	json_array_foreach(files, i, item) {
		err = bytes_from_json(json_object_get(item, "name"), arena, &edit->name, &size);
		if (!err)
			err = bytes_from_json(json_object_get(item, "text"), arena, &edit->text,
					      &edit->size);
		if (err)
			return err;
		edit++;
	}
	json_array_foreach(removed, i, item) {
		err = bytes_from_json(item, arena, &edit->name, &size);
		if (err)
			return err;
		edit++;
	}
	return 0;
}

int files_from_json(const json_t *object, const struct bundle *base, struct bundle **bundle)
{
	const json_t *files = json_object_get(object, "files");
	const json_t *removed = json_object_get(object, "removed");
	size_t count = json_array_size(files) + json_array_size(removed);
	struct arena *arena = arena_new();
	struct source_edit *edits = arena ? arena_array(arena, count, sizeof(*edits)) : NULL;
	int err = edits ? read_edits(files, removed, arena, edits) : -ENOMEM;

	*bundle = err ? NULL : bundle_edit(base, edits, count);
	if (!err && !*bundle)
		err = -ENOMEM;
	if (!err && strcmp((*bundle)->digest, json_member_text(object, "digest", "")) != 0) {
		bundle_unref(*bundle);
		*bundle = NULL;
		err = -EINVAL;
	}
	if (arena)
		arena_free(arena);
	return err;
}

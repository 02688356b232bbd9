/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns a head into its record and blobs, and back. */
#include "etcd/format/stored_head.h"

#include <errno.h>
#include <stdio.h>

#include "etcd/format/layout.h"
#include "etcd/format/memory.h"
#include "lib/base/text.h"

static const char *const tree_names[TREE_COUNT] = { "in_force", "previous" };

void stored_head_build(struct stored_head *stored, struct head *head,
		       const struct stored_head *known, json_t *fresh)
{
	struct bundle *bundles[TREE_COUNT] = { head->state.in_force, head->state.previous };
	json_t *state = json_spelled(head_to_json(head)), *record;

	blob_name(stored->state, json_string_value(state), json_string_length(state));
	json_object_set_new(fresh, stored->state, state);
	record = json_pack("{si so sI ss}", "version", LAYOUT_VERSION, "mark",
			   head_mark_to_json(&head->mark), "generation",
			   (json_int_t)head->state.generation, "state", stored->state);
	for (size_t i = 0; i < TREE_COUNT; i++) {
		tree_build(&stored->trees[i], bundles[i], stored_head_trees(known), fresh);
		if (bundles[i])
			json_object_set(record, tree_names[i], stored->trees[i].roots);
	}
	stored->record = json_spelled(record);
	stored->head = *head;
	*head = (struct head){ 0 };
}

int stored_state_read(const char *blob, struct fetcher *fetcher, json_t **state)
{
	json_t *blobs = json_pack("{sn}", blob);
	int error = blobs ? blobs_fetch(fetcher, blobs) : -EBADMSG;

	*state = error ? NULL : json_unspelled(json_object_get(blobs, blob));
	json_decref(blobs);
	return error || json_is_object(*state) ? error : -EBADMSG;
}

static int read_trees(struct stored_head *stored, const json_t *record,
		      const struct stored_head *known, struct fetcher *fetcher)
{
	struct tree at_hand[] = { known->trees[TREE_IN_FORCE], known->trees[TREE_PREVIOUS], { 0 } };
	int error = 0;

	for (size_t i = 0; !error && i < TREE_COUNT; i++) {
		const json_t *roots = json_object_get(record, tree_names[i]);

		if (roots && json_array_size(roots) != 2)
			return -EBADMSG;
		if (roots)
			error = tree_read(&stored->trees[i], roots,
					  (struct known_trees){ at_hand, ARRAY_SIZE(at_hand) },
					  fetcher);
		at_hand[TREE_COUNT] = stored->trees[i];
	}
	return error;
}

static int read_parts(struct stored_head *stored, const json_t *record,
		      const struct stored_head *known, struct fetcher *fetcher)
{
	const char *blob = json_member_text(record, "state", NULL);
	struct head_mark mark = head_mark_from_json(json_object_get(record, "mark"));
	json_t *state;
	int error = stored_state_read(blob, fetcher, &state);

	error = error ? error : read_trees(stored, record, known, fetcher);
	if (!error)
		error = head_from_json(state, stored->trees[TREE_IN_FORCE].bundle,
				       stored->trees[TREE_PREVIOUS].bundle, &stored->head);
	json_decref(state);
	need_memory(error != -ENOMEM);
	if (error)
		return error;
	snprintf(stored->state, sizeof(stored->state), "%s", blob);
	return head_mark_equal(&mark, &stored->head.mark) ? 0 : -EBADMSG;
}

int stored_head_read(struct stored_head *stored, json_t *record, const struct stored_head *known,
		     struct fetcher *fetcher)
{
	json_t *fields = json_unspelled(record);
	int64_t version = json_member_integer(fields, "version", 0);
	int error = version > LAYOUT_VERSION ? -ENOTSUP : -EBADMSG;

	*stored = (struct stored_head){ .record = json_incref(record) };
	if (version == LAYOUT_VERSION)
		error = read_parts(stored, fields, known, fetcher);
	json_decref(fields);
	return record ? error : 0;
}

void stored_head_clear(struct stored_head *stored)
{
	json_decref(stored->record);
	for (size_t i = 0; i < TREE_COUNT; i++)
		tree_clear(&stored->trees[i]);
	head_clear(&stored->head);
	*stored = (struct stored_head){ 0 };
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* A head as JSON, and its part of a manager's state. */
#include "policy/head.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/text.h"

#define HEAD_VERSION 1

static void assign_all_but_notes(struct stored_state *to, const struct stored_state *from)
{
	bundle_assign(&to->in_force, from->in_force);
	bundle_assign(&to->previous, from->previous);
	to->generation = from->generation;
	to->confirm_by = from->confirm_by;
	memcpy(to->rolled_back, from->rolled_back, sizeof(to->rolled_back));
	to->last_lease_pkey = from->last_lease_pkey;
	to->timer_dropped = from->timer_dropped;
	to->doubt = from->doubt;
	to->preferred = from->preferred;
}

int shared_members_assign(struct stored_state *to, const struct stored_state *from)
{
	struct port_notes notes;
	int error = port_notes_copy(&from->notes, &notes);

	if (error) {
		port_notes_free(&notes);
		return error;
	}
	port_notes_free(&to->notes);
	to->notes = notes;
	assign_all_but_notes(to, from);
	return 0;
}

void shared_members_take(struct stored_state *to, struct stored_state *from)
{
	struct port_notes old = to->notes;

	to->notes = from->notes;
	from->notes = old;
	assign_all_but_notes(to, from);
}

bool shared_members_equal(const struct stored_state *a, const struct stored_state *b)
{
	return a->generation == b->generation && bundle_equal(a->in_force, b->in_force) &&
	       bundle_equal(a->previous, b->previous) && a->confirm_by == b->confirm_by &&
	       !strcmp(a->rolled_back, b->rolled_back) &&
	       a->last_lease_pkey == b->last_lease_pkey && a->timer_dropped == b->timer_dropped &&
	       a->doubt == b->doubt && a->preferred == b->preferred &&
	       port_notes_equal(&a->notes, &b->notes);
}

bool head_is_settled_by(const struct head *head, const struct head *next)
{
	struct stored_state rest = next->state;
	struct head_mark mark = next->mark;

	mark.sequence = head->mark.sequence;
	rest.notes.lingering = head->state.notes.lingering;
	rest.notes.changing = head->state.notes.changing;
	return next->mark.sequence > head->mark.sequence && head_mark_equal(&mark, &head->mark) &&
	       shared_members_equal(&head->state, &rest) &&
	       port_notes_cover_lingering(&head->state.notes, &next->state.notes);
}

static const char *digest_of(const struct bundle *bundle)
{
	return bundle ? bundle->digest : "";
}

static json_t *earlier_to_json(const struct head *head)
{
	json_t *list = json_array();

	for (size_t i = 0; i < HEAD_MASTERS && head->earlier[i].master; i++)
		list = json_append(list, head_mark_to_json(&head->earlier[i]));
	return list;
}

json_t *head_to_json(const struct head *head)
{
	const struct stored_state *state = &head->state;

	return json_pack("{si sI so sI so sb sO? sI ss ss sI ss si sb ss? so so}", "version",
			 HEAD_VERSION, "time_left", (json_int_t)head->time_left, "mark",
			 head_mark_to_json(&head->mark), "epoch_began",
			 (json_int_t)head->epoch_began, "earlier", earlier_to_json(head), "vouched",
			 head->vouched, "origin", head->origin, "generation",
			 (json_int_t)state->generation, "in_force", digest_of(state->in_force),
			 "previous", digest_of(state->previous), "confirm_by",
			 (json_int_t)state->confirm_by, "rolled_back", state->rolled_back,
			 "last_lease_pkey", state->last_lease_pkey, "timer_dropped",
			 state->timer_dropped, "doubt", lapse_name(state->doubt), "preferred",
			 json_guid(state->preferred), "ports", port_notes_to_json(&state->notes));
}

int head_from_json(const json_t *object, struct bundle *in_force, struct bundle *previous,
		   struct head *head)
{
	struct stored_state *state = &head->state;
	json_t *origin = json_object_get(object, "origin");

	*head = (struct head){
		.mark = head_mark_from_json(json_object_get(object, "mark")),
		.epoch_began = (uint64_t)json_member_integer(object, "epoch_began", 0),
		.vouched = json_member_true(object, "vouched"),
		.time_left = json_member_integer(object, "time_left", 0),
		.origin = json_is_object(origin) ? json_incref(origin) : NULL,
	};
	if (json_member_integer(object, "version", 0) > HEAD_VERSION)
		return -ENOTSUP;
	if (!head->mark.history || !json_member_is(object, "in_force", digest_of(in_force)) ||
	    !json_member_is(object, "previous", digest_of(previous)))
		return -EBADMSG;
	for (size_t i = 0; i < HEAD_MASTERS; i++)
		head->earlier[i] =
			head_mark_from_json(json_array_get(json_object_get(object, "earlier"), i));
	state->in_force = bundle_ref(in_force);
	state->previous = bundle_ref(previous);
	state->generation = (uint64_t)json_member_integer(object, "generation", 0);
	state->confirm_by = json_member_integer(object, "confirm_by", 0);
	(void)snprintf(state->rolled_back, DIGEST_TEXT_SIZE, "%s",
		       json_member_text(object, "rolled_back", ""));
	state->last_lease_pkey = (uint16_t)json_member_integer(object, "last_lease_pkey", 0);
	state->timer_dropped = json_member_true(object, "timer_dropped");
	state->doubt = lapse_named(json_member_text(object, "doubt", NULL));
	state->preferred = json_member_guid(object, "preferred");
	return port_notes_from_json(json_object_get(object, "ports"), &state->notes);
}

int head_copy(const struct head *head, struct head *copy)
{
	*copy = *head;
	json_incref(copy->origin);
	return stored_state_copy(&head->state, &copy->state);
}

void head_clear(struct head *head)
{
	json_decref(head->origin);
	stored_state_clear(&head->state);
	*head = (struct head){ 0 };
}

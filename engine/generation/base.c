/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows which files in force this host's policy folder has seen. */
#include "engine/generation/base.h"

static bool has_files(const struct bundle *bundle, const char *digest)
{
	return bundle && !strcmp(bundle->files_digest, digest);
}

static void move_base(struct engine *engine, struct folder_base *base)
{
	struct stored_state *state = &engine->state;

	memcpy(state->folder_base, state->in_force->files_digest, sizeof(state->folder_base));
	bundle_assign(&base->files, state->in_force);
	base->offered[0] = '\0';
}

void base_start(struct engine *engine, struct folder_base *base)
{
	struct stored_state *state = &engine->state;

	/* A state that has never been in a store has its files from this folder. */
	if (has_files(state->in_force, state->folder_base) ||
	    (engine->shared_store && state->in_force && !state->agreed))
		move_base(engine, base);
	else if (has_files(state->previous, state->folder_base))
		base->files = bundle_ref(state->previous);
}

void base_free(struct folder_base *base)
{
	bundle_unref(base->files);
	bundle_unref(base->folder);
}

/* A folder that git keeps can get a change together with later ones, in other files. */
static bool has_every_change(const struct folder_base *base, const struct bundle *in_force)
{
	struct bundle_diff diff = { .before = base->files, .after = in_force };

	if (!base->files || !base->folder)
		return false;
	while (bundle_diff_next(&diff)) {
		const char *name = (diff.new ? diff.new : diff.old)->name;
		const struct source *ours = bundle_find(base->folder, name);

		if (!source_is_generated(name) &&
		    strcmp(ours ? ours->digest : "", diff.new ? diff.new->digest : "") != 0)
			return false;
	}
	return true;
}

void base_review(struct engine *engine, struct folder_base *base)
{
	const struct stored_state *state = &engine->state;
	const struct bundle *in_force = state->in_force;

	/* The base is saved only with a state that is or has been in a store. */
	if (!in_force || !state->agreed || has_files(in_force, state->folder_base))
		return;
	if (has_files(base->folder, in_force->files_digest) || has_files(in_force, base->offered) ||
	    has_every_change(base, in_force))
		move_base(engine, base);
}

void base_note_folder(struct engine *engine, struct folder_base *base, struct bundle *folder)
{
	base_review(engine, base);
	bundle_assign(&base->folder, folder);
	if (has_files(folder, engine->state.folder_base))
		bundle_assign(&base->files, folder);
	base_review(engine, base);
}

bool base_is_stale(const struct engine *engine, const char *files, const char *base)
{
	const struct stored_state *state = &engine->state;

	if (!engine->shared_store || !state->in_force || has_files(state->in_force, files) ||
	    has_files(state->in_force, base))
		return false;
	/* The files that were rolled back came after those that are in force again. */
	return !*base || strcmp(base, state->rolled_back) != 0;
}

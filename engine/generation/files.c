/* SPDX-License-Identifier: BSD-2-Clause */
/* When the policy folder is read, and what a SIGHUP may do with it. */
#include "engine/generation/files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/core/alarm.h"
#include "engine/generation/base.h"
#include "engine/generation/generation.h"
#include "engine/ports/holds.h"
#include "engine/store/persist.h"
#include "engine/store/store.h"

#define FIX_POLICY "run `ibtenant check`, correct the files, then run `ibtenant apply`"
#define LOOK_EVERY (2 * SECOND)
/* How long `status` waits for a fresh look. */
#define STATUS_WAITS (500 * MILLISECOND)

/* What a SIGHUP has asked for. */
struct reload {
	bool asked;
	struct control_peer sender;
	struct bundle *bundle; /* NULL if the folder could not be read */
	struct diags diags;
};

struct files {
	struct reload reload;
	char rejected[DIGEST_TEXT_SIZE]; /* of the last rejection that a sweep recorded */
	struct folder_base base;
	bool looked;
	int64_t next_look; /* monotonic */
};

int files_create(struct engine *engine)
{
	engine->files = calloc(1, sizeof(*engine->files));
	if (!engine->files)
		return -ENOMEM;
	base_start(engine, &engine->files->base);
	return 0;
}

/* The sender stays, as the round that follows still names it. */
static void drop_reload(struct reload *reload)
{
	bundle_unref(reload->bundle);
	diags_free(&reload->diags);
	*reload = (struct reload){ .sender = reload->sender };
}

void files_destroy(struct engine *engine)
{
	if (!engine->files)
		return;
	drop_reload(&engine->files->reload);
	base_free(&engine->files->base);
	free(engine->files);
}

static void note_found(struct engine *engine, struct bundle *bundle)
{
	struct files *files = engine->files;

	files->looked = true;
	base_note_folder(engine, &files->base, bundle);
	files->next_look = engine_now(engine) + LOOK_EVERY;
}

static void review_folder(struct engine *engine)
{
	if (engine->store->class->files_hang(engine->store))
		alarm_raise(engine, ALARM_POLICY_UNREADABLE, "",
			    STORE_FIX_HUNG
			    "; until then the policy in force stays, and leases go on",
			    "cannot read the policy folder %s: %s", engine->options.policy_dir,
			    store_strerror(-ETIME));
	else
		alarm_clear(engine, ALARM_POLICY_UNREADABLE, "");
}

struct bundle *files_read(struct engine *engine, struct diags *diags)
{
	struct bundle *bundle;
	int error = engine->store->class->read_files(engine->store, engine->state.in_force, &bundle,
						     diags);

	review_folder(engine);
	if (error)
		diag_error(diags, NOWHERE, "cannot read the policy folder %s: %s; " STORE_FIX_HUNG,
			   engine->options.policy_dir, store_strerror(error));
	note_found(engine, bundle);
	return bundle;
}

void files_reject(struct engine *engine, const struct bundle *bundle, const struct diags *diags,
		  const struct origin *origin)
{
	struct buf reason = { 0 };
	const char *text = diags_first_error(diags, &reason);

	record_policy_rejected(engine->log, bundle, diags, origin);
	if (!engine->state.in_force)
		alarm_raise(engine, ALARM_NO_POLICY, "", FIX_POLICY,
			    "there is no good policy, so ports hold 0x7fff alone: %s", text);
	else if (engine->options.reload_on_hangup)
		alarm_raise(engine, ALARM_POLICY_REJECTED, "", FIX_POLICY,
			    "the policy files were rejected and generation %" PRIu64
			    " stays in force: %s",
			    engine->state.generation, text);
	buf_free(&reason);
}

/* The same bad files may be met at many sweeps, and are recorded once. */
static void reject_once(struct engine *engine, const struct bundle *bundle,
			const struct diags *diags, const struct origin *origin)
{
	char digest[DIGEST_TEXT_SIZE] = "";
	struct buf text = { 0 };

	diags_format(diags, &text);
	buf_puts(&text, bundle ? bundle->files_digest : "");
	if (digest_hex(buf_text(&text), text.length, digest) ||
	    strcmp(digest, engine->files->rejected) != 0) {
		files_reject(engine, bundle, diags, origin);
		memcpy(engine->files->rejected, digest, sizeof(digest));
	}
	buf_free(&text);
}

static void forget_rejection(struct engine *engine)
{
	engine->files->rejected[0] = '\0';
	alarm_clear(engine, ALARM_POLICY_REJECTED, "");
}

void files_note_applied(struct engine *engine)
{
	struct control_peer superseded;

	engine->backend->take_hangup(engine, &superseded);
	drop_reload(&engine->files->reload);
	forget_rejection(engine);
	alarm_clear(engine, ALARM_STATE_DAMAGED, "");
	engine->state.rolled_back[0] = '\0';
	base_review(engine, &engine->files->base);
}

void files_note_offered(struct engine *engine, const struct bundle *bundle)
{
	memcpy(engine->files->base.offered, bundle->files_digest, DIGEST_TEXT_SIZE);
}

const struct bundle *files_base(const struct engine *engine)
{
	return engine->files->base.files;
}

void files_note_hangup(struct engine *engine)
{
	struct reload *reload = &engine->files->reload;

	if (!engine->backend->take_hangup(engine, &reload->sender) ||
	    !engine->options.reload_on_hangup)
		return;
	drop_reload(reload);
	reload->asked = true;
	reload->bundle = files_read(engine, &reload->diags);
}

/* A signal gets no answer and sees no plan, so it is not trusted with these. */
static bool hangup_may_adopt(const struct engine *engine, const struct policy *next,
			     struct diags *diags)
{
	const struct stored_state *state = &engine->state;
	/* The sweep of a takeover holds ports before we count as master. */
	bool has_fabric = engine_is_master(engine) || engine->phase == PHASE_CONFIGURING;
	const char *obstacle = NULL;

	if (!state->in_force && !holds_any(engine))
		return true;
	if (state->confirm_by)
		obstacle = "while a change awaits confirmation";
	else if (state->rolled_back[0])
		obstacle = "after a rollback, as they may bring back what it undid";
	else if (base_is_stale(engine, next->bundle->files_digest, state->folder_base))
		obstacle = "from a folder that has not seen those in force: see `ibtenant pull`";
	else if (has_fabric && holds_any(engine))
		obstacle = "while ports are held";
	if (obstacle) {
		diag_error(diags, NOWHERE, "SIGHUP takes up no files %s", obstacle);
		return false;
	}
	for (size_t i = 0; i < engine->policy->partition_count; i++) {
		const struct partition *old = &engine->policy->partitions[i];

		if (!generation_deletes_tenant(old, next))
			continue;
		diag_error(diags, NOWHERE,
			   "the files lack tenant '%s', and only `ibtenant apply` deletes a tenant",
			   old->name);
		return false;
	}
	return true;
}

/* The rotation of a log sends SIGHUP too, so files that nobody has edited are no request. */
static bool asks_for_nothing(const struct engine *engine, const struct bundle *bundle)
{
	const struct stored_state *state = &engine->state;

	return generation_is_in_force(engine, bundle) ||
	       !strcmp(bundle->files_digest, state->rolled_back) ||
	       (!strcmp(bundle->files_digest, state->folder_base) &&
		base_is_stale(engine, bundle->files_digest, state->folder_base));
}

/* Takes `bundle`, which is NULL after an error in `diags`. */
static bool take_up(struct engine *engine, struct bundle *bundle, struct fabric *fabric,
		    const struct origin *origin, struct diags *diags)
{
	struct candidate candidate = { 0 };
	bool adopted = false;

	if (bundle && asks_for_nothing(engine, bundle)) {
		forget_rejection(engine);
	} else if (bundle && candidate_prepare(engine, bundle, fabric, &candidate, diags) &&
		   hangup_may_adopt(engine, candidate.policy, diags)) {
		adopted = generation_adopt(engine, &candidate, origin);
		forget_rejection(engine);
	} else {
		reject_once(engine, bundle, diags, origin);
	}
	candidate_release(&candidate);
	bundle_unref(bundle);
	return adopted;
}

static bool take_first(struct engine *engine, struct fabric *fabric, const struct origin *origin)
{
	struct diags diags = { 0 };
	bool adopted;

	if (engine->state.in_force || holds_any(engine))
		return false;
	adopted = take_up(engine, files_read(engine, &diags), fabric, origin, &diags);
	diags_free(&diags);
	return adopted;
}

static bool take_requested(struct engine *engine, struct fabric *fabric, struct origin *origin)
{
	struct reload *reload = &engine->files->reload;
	struct origin asked = { origin->cause, &reload->sender, "SIGHUP" };
	const struct bundle *in_force = engine->state.in_force;
	struct bundle *bundle = NULL;
	bool adopted = false;

	/* A waiting `apply` is for the same files, with its own actor, plan and timer. */
	if (reload->asked && !(engine->apply_waits && in_force)) {
		/* A lease may have begun or ended since the files were read. */
		if (reload->bundle)
			bundle = in_force ? bundle_combine(reload->bundle, in_force) :
					    bundle_ref(reload->bundle);
		adopted = take_up(engine, bundle, fabric, &asked, &reload->diags);
	}
	if (adopted)
		*origin = asked;
	drop_reload(reload);
	return adopted;
}

bool files_take_requested(struct engine *engine, struct origin *origin)
{
	return take_requested(engine, engine->decisions->fabric, origin);
}

bool files_take_first(struct engine *engine, struct origin *origin)
{
	if (!engine->state.in_force && engine->files->reload.asked)
		return files_take_requested(engine, origin);
	return take_first(engine, engine->decisions->fabric, origin);
}

static const char *found_digest(const struct engine *engine)
{
	const struct bundle *folder = engine->files->base.folder;

	return folder ? folder->files_digest : "";
}

bool files_are_stale(const struct engine *engine)
{
	return engine->files->looked &&
	       base_is_stale(engine, found_digest(engine), engine->state.folder_base);
}

bool files_are_unapplied(const struct engine *engine)
{
	const struct bundle *in_force = engine->state.in_force;

	return in_force && engine->files->looked &&
	       strcmp(found_digest(engine), in_force->files_digest) != 0;
}

static void look(struct engine *engine, int64_t patience)
{
	struct diags ignored = { 0 };
	struct bundle *bundle;

	if (!engine->store->class->poll_files(engine->store, engine->state.in_force, patience,
					      &bundle, &ignored))
		return;
	note_found(engine, bundle);
	bundle_unref(bundle);
	diags_free(&ignored);
	if (!files_are_unapplied(engine))
		forget_rejection(engine);
}

void files_look(struct engine *engine)
{
	if (engine->state.in_force)
		look(engine, STATUS_WAITS);
}

void files_tick(struct engine *engine, int64_t now)
{
	struct origin origin = { .cause = CAUSE_STANDBY };
	bool due = now >= engine->files->next_look;

	files_note_hangup(engine);
	base_review(engine, &engine->files->base);
	/* With a shared store, a standby's policy is the master's and no other. */
	if (engine_is_standby(engine) && engine->shared_store && engine->files->reload.asked) {
		engine_log(engine, "SIGHUP takes up no files on a standby: run `ibtenant apply`");
		drop_reload(&engine->files->reload);
	}
	/* A standby has no sweep to wait for. */
	if (engine->state.standby && !engine->shared_store &&
	    (take_requested(engine, NULL, &origin) || (due && take_first(engine, NULL, &origin))))
		persist(engine, NULL);
	else if (due && engine->state.in_force)
		look(engine, 0);
	review_folder(engine);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* When the policy folder is read, and what a SIGHUP may do with it. */
#include "engine/generation/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "engine/store/folder_store.h"
#include "engine/generation/generation.h"
#include "plugin/hangup.h"
#include "engine/ports/holds.h"
#include "engine/request/inbox.h"
#include "engine/store/persist.h"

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
	char found[DIGEST_TEXT_SIZE];    /* files_digest at the last look; "" if unreadable */
	bool looked;
	int64_t next_look; /* monotonic */
};

int files_create(struct plugin *plugin)
{
	plugin->files = calloc(1, sizeof(*plugin->files));
	return plugin->files ? 0 : -ENOMEM;
}

/* The sender stays, as the round that follows still names it. */
static void drop_reload(struct reload *reload)
{
	bundle_unref(reload->bundle);
	diags_free(&reload->diags);
	*reload = (struct reload){ .sender = reload->sender };
}

void files_destroy(struct plugin *plugin)
{
	hangup_unwatch();
	if (plugin->files)
		drop_reload(&plugin->files->reload);
	free(plugin->files);
}

static void note_found(struct files *files, const struct bundle *bundle)
{
	files->looked = true;
	files->found[0] = '\0';
	if (bundle)
		memcpy(files->found, bundle->files_digest, sizeof(files->found));
	files->next_look = clock_monotonic() + LOOK_EVERY;
}

struct bundle *files_read(struct plugin *plugin, struct diags *diags)
{
	struct bundle *bundle = disk_read_policy(plugin, diags);

	note_found(plugin->files, bundle);
	return bundle;
}

void files_reject(struct plugin *plugin, const struct bundle *bundle, const struct diags *diags,
		  const struct origin *origin)
{
	struct buf reason = { 0 };
	const char *text = diags_first_error(diags, &reason);

	record_policy_rejected(plugin->log, bundle, diags, origin);
	if (!plugin->state.in_force)
		alarm_raise(plugin, "no_policy", "", FIX_POLICY,
			    "there is no good policy, so ports hold 0x7fff alone: %s", text);
	else if (plugin->options.reload_on_hangup)
		alarm_raise(plugin, "policy_rejected", "", FIX_POLICY,
			    "the policy files were rejected and generation %" PRIu64
			    " stays in force: %s",
			    plugin->state.generation, text);
	buf_free(&reason);
}

/* The same bad files may be met at many sweeps, and are recorded once. */
static void reject_once(struct plugin *plugin, const struct bundle *bundle,
			const struct diags *diags, const struct origin *origin)
{
	char digest[DIGEST_TEXT_SIZE] = "";
	struct buf text = { 0 };

	diags_format(diags, &text);
	buf_puts(&text, bundle ? bundle->files_digest : "");
	if (digest_hex(buf_text(&text), text.length, digest) ||
	    strcmp(digest, plugin->files->rejected) != 0) {
		files_reject(plugin, bundle, diags, origin);
		memcpy(plugin->files->rejected, digest, sizeof(digest));
	}
	buf_free(&text);
}

static void forget_rejection(struct plugin *plugin)
{
	plugin->files->rejected[0] = '\0';
	alarm_clear(plugin, "policy_rejected", "");
}

void files_note_applied(struct plugin *plugin)
{
	struct control_peer superseded;

	hangup_take(&superseded);
	drop_reload(&plugin->files->reload);
	forget_rejection(plugin);
	alarm_clear(plugin, "state_damaged", "");
	plugin->state_unsaved |= plugin->state.rolled_back[0];
	plugin->state.rolled_back[0] = '\0';
}

void files_note_hangup(struct plugin *plugin)
{
	struct reload *reload = &plugin->files->reload;

	hangup_watch();
	if (!hangup_take(&reload->sender) || !plugin->options.reload_on_hangup)
		return;
	drop_reload(reload);
	reload->asked = true;
	reload->bundle = files_read(plugin, &reload->diags);
}

/* A signal gets no answer and sees no plan, so it is not trusted with these. */
static bool hangup_may_adopt(const struct plugin *plugin, const struct policy *next,
			     struct diags *diags)
{
	const struct stored_state *state = &plugin->state;
	const char *obstacle = NULL;

	if (!state->in_force && !holds_any(plugin))
		return true;
	if (state->confirm_by)
		obstacle = "while a change awaits confirmation";
	else if (state->rolled_back[0])
		obstacle = "after a rollback, as they may bring back what it undid";
	else if (plugin->master && holds_any(plugin))
		obstacle = "while ports are held";
	if (obstacle) {
		diag_error(diags, NOWHERE, "SIGHUP takes up no files %s", obstacle);
		return false;
	}
	for (size_t i = 0; i < plugin->policy->partition_count; i++) {
		const struct partition *old = &plugin->policy->partitions[i];

		if (!generation_deletes_tenant(old, next))
			continue;
		diag_error(diags, NOWHERE,
			   "the files lack tenant '%s', and only `ibtenant apply` deletes a tenant",
			   old->name);
		return false;
	}
	return true;
}

/* Takes `bundle`, which is NULL after an error in `diags`. */
static bool take_up(struct plugin *plugin, struct bundle *bundle, struct fabric *fabric,
		    const struct origin *origin, struct diags *diags)
{
	struct candidate candidate = { 0 };
	bool adopted = false;

	if (bundle && (generation_is_in_force(plugin, bundle) ||
		       !strcmp(bundle->files_digest, plugin->state.rolled_back))) {
		forget_rejection(plugin);
	} else if (bundle && candidate_prepare(plugin, bundle, fabric, &candidate, diags) &&
		   hangup_may_adopt(plugin, candidate.policy, diags)) {
		adopted = generation_adopt(plugin, &candidate, origin);
		forget_rejection(plugin);
	} else {
		reject_once(plugin, bundle, diags, origin);
	}
	candidate_release(&candidate);
	bundle_unref(bundle);
	return adopted;
}

static bool take_first(struct plugin *plugin, struct fabric *fabric, const struct origin *origin)
{
	struct diags diags = { 0 };
	bool adopted;

	if (plugin->state.in_force || holds_any(plugin))
		return false;
	adopted = take_up(plugin, files_read(plugin, &diags), fabric, origin, &diags);
	diags_free(&diags);
	return adopted;
}

static bool take_requested(struct plugin *plugin, struct fabric *fabric, struct origin *origin)
{
	struct reload *reload = &plugin->files->reload;
	struct origin asked = { origin->cause, &reload->sender, "SIGHUP" };
	const struct bundle *in_force = plugin->state.in_force;
	struct bundle *bundle = NULL;
	bool adopted = false;

	/* A waiting `apply` is for the same files, with its own actor, plan and timer. */
	if (reload->asked && !inbox_has_waiting_apply(plugin)) {
		/* A lease may have begun or ended since the files were read. */
		if (reload->bundle)
			bundle = in_force ? bundle_combine(reload->bundle, in_force) :
					    bundle_ref(reload->bundle);
		adopted = take_up(plugin, bundle, fabric, &asked, &reload->diags);
	}
	if (adopted)
		*origin = asked;
	drop_reload(reload);
	return adopted;
}

bool files_take_requested(struct plugin *plugin, struct origin *origin)
{
	return take_requested(plugin, plugin->decisions->fabric, origin);
}

bool files_take_first(struct plugin *plugin, struct origin *origin)
{
	if (!plugin->state.in_force && plugin->files->reload.asked)
		return files_take_requested(plugin, origin);
	return take_first(plugin, plugin->decisions->fabric, origin);
}

bool files_are_unapplied(const struct plugin *plugin)
{
	const struct bundle *in_force = plugin->state.in_force;

	return in_force && plugin->files->looked &&
	       strcmp(plugin->files->found, in_force->files_digest) != 0;
}

static void look(struct plugin *plugin, int64_t patience)
{
	struct diags ignored = { 0 };
	struct bundle *bundle;

	if (!disk_poll_policy(plugin, patience, &bundle, &ignored))
		return;
	note_found(plugin->files, bundle);
	bundle_unref(bundle);
	diags_free(&ignored);
	if (!files_are_unapplied(plugin))
		forget_rejection(plugin);
}

void files_look(struct plugin *plugin)
{
	if (plugin->state.in_force)
		look(plugin, STATUS_WAITS);
}

void files_tick(struct plugin *plugin, int64_t now)
{
	struct origin origin = { .cause = CAUSE_STANDBY };
	bool due = now >= plugin->files->next_look;

	files_note_hangup(plugin);
	/* A standby has no sweep to wait for. */
	if (plugin->state.standby &&
	    (take_requested(plugin, NULL, &origin) || (due && take_first(plugin, NULL, &origin))))
		persist(plugin, NULL);
	else if (due && plugin->state.in_force)
		look(plugin, 0);
}

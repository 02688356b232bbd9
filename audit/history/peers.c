/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the files in audit.peers, and finds the log of each checkpoint in them. */
#include "audit/history/peers.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "audit/pool/pool.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/log/files.h"
#include "lib/log/mark.h"
#include "lib/log/mount.h"

struct stored {
	uint64_t manager;
	size_t found_with; /* the log in whose folder it is */
	struct anchor anchor;
};

struct peers {
	const char *const *state_dirs;
	struct ARRAY_OF(struct stored) checkpoints;
	size_t count;
	struct public_keys keys[]; /* that each log's folder names */
};

static void warn_unusable(const char *path, int err, struct diags *diags)
{
	char text[128];

	if (err == -ENOMEM)
		out_of_memory();
	if (err)
		diag_warning(
			diags, NOWHERE,
			"cannot use the shared store's checkpoints in %s, so a cut log may not "
			"show: %s",
			path,
			err == -EBADMSG ? "it has none with a good signature" :
					  strerror_r(-err, text, sizeof(text)));
}

static void read_folder(struct peers *peers, size_t log, struct diags *diags)
{
	const char *state_dir = peers->state_dirs[log];
	struct log_file_numbers managers = { 0 };
	char path[PATH_MAX], name[LOG_NAME_SIZE];
	int err = log_peers_list(state_dir, &managers);

	/* Where the log itself cannot be listed, that is the error to tell. */
	if (err && !log_files_list(state_dir, &managers))
		warn_unusable(state_dir, err, diags);
	for (size_t i = 0; !err && i < managers.count; i++) {
		struct log_trust file = { 0 };

		if (!path_join(path, state_dir, log_peer_name(name, managers.items[i])))
			warn_unusable(path, log_trust_add_checkpoints(&file, path), diags);
		array_for_each(anchor, &file.anchors)
			push(&peers->checkpoints,
			     (struct stored){ managers.items[i], log, *anchor });
		log_trust_free(&file);
	}
	array_free(&managers);
}

/* A false key in a folder can only add checkpoints that its log must have. */
static void read_keys(struct public_keys *keys, const char *state_dir)
{
	struct log_trust folder = { 0 };

	if (log_trust_add_folder(&folder, state_dir))
		out_of_memory();
	array_for_each(key, &folder.keys)
		push(keys, *key);
	array_for_each(anchor, &folder.anchors)
		push(keys, anchor->signer);
	log_trust_free(&folder);
}

struct peers *peers_read(const char *const *state_dirs, size_t count, struct diags *diags)
{
	struct peers *peers = need(calloc(1, sizeof(*peers) + count * sizeof(struct public_keys)));

	peers->state_dirs = state_dirs;
	peers->count = count;
	for (size_t i = 0; i < count; i++)
		read_folder(peers, i, diags);
	for (size_t i = 0; peers->checkpoints.count && i < count; i++)
		read_keys(&peers->keys[i], state_dirs[i]);
	return peers;
}

void peers_free(struct peers *peers)
{
	if (!peers)
		return;
	for (size_t i = 0; i < peers->count; i++)
		array_free(&peers->keys[i]);
	array_free(&peers->checkpoints);
	free(peers);
}

static bool is_signed_for(const struct peers *peers, size_t log, const struct stored *stored)
{
	return public_keys_contain(&peers->keys[log], &stored->anchor.signer);
}

static bool is_log_of(const struct peers *peers, size_t log, uint64_t manager)
{
	array_for_each(stored, &peers->checkpoints)
		if (stored->manager == manager && is_signed_for(peers, log, stored))
			return true;
	return false;
}

static bool is_in_log(const struct peers *peers, size_t log, const struct anchor *anchor)
{
	struct log_mark mark = { .seq = anchor->seq };

	memcpy(mark.hash, anchor->hash, sizeof(mark.hash));
	return log_mark_find(peers->state_dirs[log], &mark) > 0;
}

static bool is_only_in_another(const struct peers *peers, size_t log, const struct stored *stored)
{
	for (size_t other = 0; other < peers->count; other++)
		if (other != log && is_log_of(peers, other, stored->manager) &&
		    is_in_log(peers, other, &stored->anchor))
			return !is_in_log(peers, log, &stored->anchor);
	return false;
}

/* As it does if the log was cut back to before its key was rotated. */
static bool goes_on_from(const struct peers *peers, size_t log, const struct anchor *anchor)
{
	array_for_each(stored, &peers->checkpoints)
		if (is_signed_for(peers, log, stored) &&
		    (stored->anchor.seq >= anchor->seq || stored->anchor.time >= anchor->time))
			return false;
	return true;
}

static const struct stored *later_of(const struct stored *a, const struct stored *b)
{
	return a && a->anchor.time > b->anchor.time ? a : b;
}

void peers_add_anchors(const struct peers *peers, size_t log, struct log_trust *trust,
		       struct diags *diags)
{
	const char *state_dir = peers->state_dirs[log];
	const struct stored *too_new = NULL, *of_another_log = NULL;
	int64_t copied = log_mount_time(state_dir);
	char time[TIME_TEXT_SIZE], latest[TIME_TEXT_SIZE];

	array_for_each(stored, &peers->checkpoints) {
		struct anchor anchor = stored->anchor;

		anchor.stored = true;
		if (!is_log_of(peers, log, stored->manager) ||
		    is_only_in_another(peers, log, stored))
			continue;
		if (anchor.time > copied && stored->found_with != log &&
		    !is_in_log(peers, log, &anchor))
			too_new = later_of(too_new, stored);
		else if (!is_signed_for(peers, log, stored) && !goes_on_from(peers, log, &anchor) &&
			 !is_in_log(peers, log, &anchor))
			of_another_log = later_of(of_another_log, stored);
		else if (log_trust_add_anchor(trust, &anchor))
			out_of_memory();
	}
	if (too_new)
		diag_note(diags, NOWHERE,
			  "%s was packed at %s, and its manager's log has since gone on to %s",
			  state_dir, time_format(time, copied),
			  time_format(latest, too_new->anchor.time));
	if (of_another_log)
		diag_warning(
			diags, NOWHERE,
			"the manager of %s also had a log with another key, up to record %" PRIu64
			" at %s: if that log still exists, add it with --also",
			state_dir, of_another_log->anchor.seq,
			time_format(latest, of_another_log->anchor.time));
}

void peers_list_missing(const struct peers *peers, struct guids *guids)
{
	array_for_each(stored, &peers->checkpoints) {
		bool given = false;

		if (guids->count && *array_last(guids) == stored->manager)
			continue;
		for (size_t log = 0; !given && log < peers->count; log++)
			given = is_log_of(peers, log, stored->manager);
		if (!given)
			push(guids, stored->manager);
	}
}

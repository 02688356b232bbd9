/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * STATE/policy/state has a line of JSON, a line with that line's digest, and then an entry for each
 * source: "KIND SIZE DIGEST NAME\n", followed by the text and a line end if the source is small. A
 * large one is the file STATE/policy/DIGEST. KIND is '=' for the policy in force; the previous one
 * is told as its differences from that, '+' and '-', the agreed one likewise, '>' and '<', and the
 * offered one, ')' and '('. The first line has the bundles' digests, the notes on ports, and the
 * identity of the file that it was written to.
 */
#include "policy/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/arena.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "policy/limits.h"

#define STORE_VERSION 1
#define STATE_FILE "state"
#define SMALL_SOURCE 8192
#define MAX_STATE_SIZE (4 * POLICY_MAX_TOTAL_SIZE)
#define LOAD_ATTEMPTS 5

const char *lapse_name(enum lapse lapse)
{
	static const char *const names[] = { NULL, "behind", "other_master", "restored" };

	return names[lapse];
}

enum lapse lapse_named(const char *name)
{
	for (enum lapse lapse = LAPSE_OTHER_MASTER; name && lapse <= LAPSE_RESTORED; lapse++)
		if (strcmp(name, lapse_name(lapse)) == 0)
			return lapse;
	return name ? LAPSE_BEHIND : LAPSE_NONE;
}

json_t *head_mark_to_json(const struct head_mark *mark)
{
	return json_pack("{sI sI sI so sI}", "history", (json_int_t)mark->history, "epoch",
			 (json_int_t)mark->epoch, "sequence", (json_int_t)mark->sequence, "master",
			 json_guid(mark->master), "run", (json_int_t)mark->run);
}

struct head_mark head_mark_from_json(const json_t *object)
{
	return (struct head_mark){ (uint64_t)json_member_integer(object, "history", 0),
				   (uint64_t)json_member_integer(object, "epoch", 0),
				   (uint64_t)json_member_integer(object, "sequence", 0),
				   json_member_guid(object, "master"),
				   (uint64_t)json_member_integer(object, "run", 0) };
}

bool head_mark_equal(const struct head_mark *a, const struct head_mark *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

/* What no copy of a file shares with it: its time of birth, or else its inode's number. */
static int identify(int fd, const char *path, json_int_t *identity)
{
	struct statx status;

	if (statx(fd, path, *path ? 0 : AT_EMPTY_PATH, STATX_BTIME | STATX_INO, &status))
		return -errno;
	*identity = (json_int_t)(status.stx_ino & INT64_MAX);
	if (status.stx_mask & STATX_BTIME)
		*identity = status.stx_btime.tv_sec * SECOND + status.stx_btime.tv_nsec / 1000;
	return 0;
}

static int read_in(const char *folder, const char *name, size_t limit, struct buf *out)
{
	char path[PATH_MAX];
	int result = path_join(path, folder, name);

	return result ? result : file_read(path, limit, out);
}

/* Comparing is cheap beside a sync, and mends a copy that was deleted or damaged. */
static int save_large(const char *folder, const struct source *source)
{
	char path[PATH_MAX];
	int result = path_join(path, folder, source->digest);

	if (result || file_holds(path, source->text, source->size))
		return result;
	return file_publish(path, source->text, source->size, 0600);
}

static bool is_removal(char kind)
{
	return kind == '-' || kind == '<' || kind == '(';
}

static int save_source(const char *folder, char kind, const struct source *source, struct buf *out)
{
	buf_printf(out, "%c %zu %s %s\n", kind, source->size, source->digest, source->name);
	if (is_removal(kind))
		return 0;
	if (source->size > SMALL_SOURCE)
		return save_large(folder, source);
	buf_add(out, source->text, source->size);
	buf_putc(out, '\n');
	return 0;
}

/* `kinds` has the kind of a source that is put in, and that of one that is taken out. */
static int save_differences(const char *folder, const char kinds[2], const struct bundle *base,
			    const struct bundle *bundle, struct buf *out)
{
	struct bundle_diff diff = { .before = base, .after = bundle };
	int result = 0;

	while (!result && bundle_diff_next(&diff))
		result = diff.new ? save_source(folder, kinds[0], diff.new, out) :
				    save_source(folder, kinds[1], diff.old, out);
	return result;
}

static json_t *sharing_to_json(const struct stored_state *state)
{
	return json_pack("{so so ss ss sb sb ss}", "preferred", json_guid(state->preferred),
			 "followed", head_mark_to_json(&state->followed), "agreed",
			 state->agreed ? state->agreed->digest : "", "offered",
			 state->offered ? state->offered->digest : "", "sole_master",
			 state->sole_master, "went_back", state->went_back, "folder_base",
			 state->folder_base);
}

static int format_header(const struct stored_state *state, json_int_t identity, struct buf *out)
{
	json_t *header = json_pack(
		"{si sI ss ss sI ss si sb sb sb sb ss? ss? so sI}", "version", STORE_VERSION,
		"generation", (json_int_t)state->generation, "in_force",
		state->in_force ? state->in_force->digest : "", "previous",
		state->previous ? state->previous->digest : "", "confirm_by",
		(json_int_t)state->confirm_by, "rolled_back", state->rolled_back, "last_lease_pkey",
		state->last_lease_pkey, "standby", state->standby, "running", state->running,
		"has_partner", state->has_partner, "timer_dropped", state->timer_dropped, "lapse",
		lapse_name(state->lapse), "doubt", lapse_name(state->doubt), "ports",
		port_notes_to_json(&state->notes), "file", identity);
	char digest[DIGEST_TEXT_SIZE];
	int result;

	if (state->agreed)
		header = json_with(header, "shared", sharing_to_json(state));
	/* Not json_dumps(), which can drop part of a key when an allocation fails. */
	buf_add_json(out, header, JSON_COMPACT);
	result = out->failed ? -ENOMEM : digest_hex(out->data, out->length, digest);
	if (!result)
		buf_printf(out, "\n%s\n", digest);
	json_decref(header);
	return result;
}

struct state_file {
	const struct stored_state *state;
	struct buf entries;
};

static int write_state_file(int fd, void *context)
{
	const struct state_file *file = context;
	struct buf text = { 0 };
	json_int_t identity = 0;
	int result = identify(fd, "", &identity);

	if (!result)
		result = format_header(file->state, identity, &text);
	buf_add(&text, buf_text(&file->entries), file->entries.length);
	if (!result)
		result = text.failed || file->entries.failed ?
				 -ENOMEM :
				 file_write_all(fd, text.data, text.length);
	buf_free(&text);
	return result;
}

static int make_folder(const char *state_dir, const char *folder)
{
	int result;

	if (!access(folder, F_OK))
		return 0;
	result = folder_make(folder, 0700);
	return result ? result : folder_sync(state_dir);
}

int store_save(const char *state_dir, const struct stored_state *state)
{
	char folder[PATH_MAX], path[PATH_MAX];
	struct state_file file = { .state = state };
	int result = path_join(folder, state_dir, STORE_FOLDER);

	if (!result)
		result = path_join(path, folder, STATE_FILE);
	if (!result)
		result = make_folder(state_dir, folder);
	for (size_t i = 0; !result && state->in_force && i < state->in_force->count; i++)
		result = save_source(folder, '=', state->in_force->sources[i], &file.entries);
	if (!result && state->previous)
		result = save_differences(folder, "+-", state->in_force, state->previous,
					  &file.entries);
	if (!result && state->agreed)
		result = save_differences(folder, "><", state->in_force, state->agreed,
					  &file.entries);
	if (!result && state->offered)
		result = save_differences(folder, ")(", state->in_force, state->offered,
					  &file.entries);
	if (!result)
		result = file_publish_with(path, 0600, write_state_file, &file);
	buf_free(&file.entries);
	return result;
}

int store_set_aside(const char *state_dir, char *kept)
{
	char folder[PATH_MAX];

	if (path_join(folder, state_dir, STORE_FOLDER) ||
	    snprintf(kept, PATH_MAX, "%s.damaged-%" PRId64, folder, clock_wall()) >= PATH_MAX)
		return -ENAMETOOLONG;
	return rename(folder, kept) ? -errno : folder_sync(state_dir);
}

bool store_exists(const char *state_dir)
{
	char path[PATH_MAX];

	return !path_join(path, state_dir, STORE_FOLDER "/" STATE_FILE) && !access(path, F_OK);
}

struct edits ARRAY_OF(struct source_edit);

struct loader {
	char folder[PATH_MAX];
	struct buf text;
	char *next;
	struct arena *arena; /* for the texts of large sources */
	struct edits in_force;
	struct edits previous;
	struct edits agreed;
	struct edits offered;
};

/* Ends the next line with a NUL and returns it. NULL if it is cut off. */
static char *take_line(struct loader *loader)
{
	char *line = loader->next;
	char *end = line ? strchr(line, '\n') : NULL;

	if (!end)
		return NULL;
	*end = '\0';
	loader->next = end + 1;
	return line;
}

static int load_large(struct loader *loader, const char *digest, struct source_edit *edit)
{
	struct buf text = { 0 };
	int result = read_in(loader->folder, digest, edit->size, &text);
	char *copy = NULL;

	if (result == -ENOENT || result == -EFBIG || (!result && text.length != edit->size))
		result = -EBADMSG;
	if (!result)
		copy = arena_alloc(loader->arena, edit->size);
	if (copy)
		edit->text = memcpy(copy, text.data, edit->size);
	buf_free(&text);
	return result || copy ? result : -ENOMEM;
}

static int load_entry(struct loader *loader)
{
	char *line = take_line(loader);
	size_t left = loader->text.length - (size_t)(loader->next - loader->text.data);
	struct source_edit edit = { 0 };
	char *digest;
	int result = 0;

	if (!line || !line[0] || !strchr("=+-><)(", line[0]))
		return -EBADMSG;
	edit.size = strtoul(line + 1, &digest, 10);
	if (*digest++ != ' ' || strspn(digest, "0123456789abcdef") != DIGEST_TEXT_SIZE - 1 ||
	    digest[DIGEST_TEXT_SIZE - 1] != ' ' || edit.size > POLICY_MAX_TOTAL_SIZE)
		return -EBADMSG;
	digest[DIGEST_TEXT_SIZE - 1] = '\0';
	edit.name = digest + DIGEST_TEXT_SIZE;
	if (!is_removal(line[0]) && edit.size > SMALL_SOURCE) {
		result = load_large(loader, digest, &edit);
	} else if (!is_removal(line[0])) {
		if (edit.size >= left)
			return -EBADMSG;
		edit.text = loader->next;
		loader->next += edit.size + 1;
	}
	if (line[0] == '=')
		array_add(&loader->in_force, edit);
	else if (strchr("+-", line[0]))
		array_add(&loader->previous, edit);
	else
		array_add(strchr("><", line[0]) ? &loader->agreed : &loader->offered, edit);
	return result;
}

static int build_bundle(const struct bundle *base, const struct edits *edits, const char *digest,
			struct bundle **bundle)
{
	if (!*digest)
		return 0;
	if (!edits->failed)
		*bundle = bundle_edit(base, edits->items, edits->count);
	if (!*bundle)
		return -ENOMEM;
	return strcmp((*bundle)->digest, digest) ? -EBADMSG : 0;
}

static int load_doubt(const struct loader *loader, const json_t *header, struct stored_state *state)
{
	const json_t *written_to = json_object_get(header, "file");
	json_int_t identity = 0;
	char path[PATH_MAX];
	int result = path_join(path, loader->folder, STATE_FILE);

	state->doubt = lapse_named(json_member_text(header, "doubt", NULL));
	state->lapse = lapse_named(json_member_text(header, "lapse", NULL));
	/* The first release stored no reason, and "frozen" for a doubt about every port. */
	if (!state->lapse && (state->standby || json_member_true(header, "frozen")))
		state->lapse = LAPSE_OTHER_MASTER;
	state->from_first_release = !written_to;
	if (!result)
		result = identify(AT_FDCWD, path, &identity);
	if (written_to && json_integer_value(written_to) != identity)
		state->lapse = LAPSE_RESTORED;
	return result ? result :
			port_notes_from_json(json_object_get(header, "ports"), &state->notes);
}

/* `sharing` may be NULL. */
static int load_sharing(const struct loader *loader, const json_t *sharing,
			struct stored_state *state)
{
	const char *agreed = json_member_text(sharing, "agreed", "");
	const char *offered = json_member_text(sharing, "offered", "");
	int result = build_bundle(state->in_force, &loader->agreed, agreed, &state->agreed);

	state->preferred = json_member_guid(sharing, "preferred");
	state->followed = head_mark_from_json(json_object_get(sharing, "followed"));
	state->sole_master = json_member_true(sharing, "sole_master");
	state->went_back = json_member_true(sharing, "went_back");
	(void)snprintf(state->folder_base, DIGEST_TEXT_SIZE, "%s",
		       json_member_text(sharing, "folder_base", ""));
	return result ? result :
			build_bundle(state->in_force, &loader->offered, offered, &state->offered);
}

static int load_body(struct loader *loader, const json_t *header, struct stored_state *state)
{
	const char *rolled_back = json_member_text(header, "rolled_back", "");
	int result;

	if (json_member_integer(header, "version", 0) != STORE_VERSION)
		return -ENOTSUP;
	state->generation = (uint64_t)json_member_integer(header, "generation", 0);
	state->confirm_by = json_member_integer(header, "confirm_by", 0);
	state->last_lease_pkey = (uint16_t)json_member_integer(header, "last_lease_pkey", 0);
	state->standby = json_member_true(header, "standby");
	state->running = json_member_true(header, "running");
	state->has_partner = json_member_true(header, "has_partner");
	state->timer_dropped = json_member_true(header, "timer_dropped");
	result = load_doubt(loader, header, state);
	memcpy(state->rolled_back, rolled_back, strnlen(rolled_back, DIGEST_TEXT_SIZE - 1));
	while (!result && loader->next < loader->text.data + loader->text.length)
		result = load_entry(loader);
	if (!result)
		result = build_bundle(NULL, &loader->in_force,
				      json_member_text(header, "in_force", ""), &state->in_force);
	if (!result)
		result = build_bundle(state->in_force, &loader->previous,
				      json_member_text(header, "previous", ""), &state->previous);
	return result ? result : load_sharing(loader, json_object_get(header, "shared"), state);
}

static int load_once(struct loader *loader, struct stored_state *state)
{
	int result = read_in(loader->folder, STATE_FILE, MAX_STATE_SIZE, &loader->text);
	char digest[DIGEST_TEXT_SIZE];
	const char *line;
	const char *sealed;
	json_t *header;

	if (result)
		return result;
	loader->next = loader->text.length ? loader->text.data : NULL;
	line = take_line(loader);
	sealed = take_line(loader);
	if (!line || !sealed)
		return -EBADMSG;
	result = digest_hex(line, strlen(line), digest);
	if (result || strcmp(digest, sealed) != 0)
		return result ? result : -EBADMSG;
	result = json_parse(line, strlen(line), &header);
	if (result)
		return result == -EINVAL ? -EBADMSG : result;
	loader->arena = arena_new();
	result = loader->arena ? load_body(loader, header, state) : -ENOMEM;
	json_decref(header);
	return result;
}

static void report_load_failure(const char *state_dir, int error, struct diags *diags)
{
	if (error == EBADMSG)
		diag_error(diags, NOWHERE,
			   "the saved policy in %s/" STORE_FOLDER
			   " is damaged: it does not match its "
			   "digests; the plugin sets it aside when it next starts",
			   state_dir);
	else if (error == ENOTSUP)
		diag_error(diags, NOWHERE,
			   "the saved policy in %s/" STORE_FOLDER
			   " has another format than version "
			   "%d; use the ibtenant that wrote it",
			   state_dir, STORE_VERSION);
	else
		diag_error(diags, NOWHERE,
			   "cannot read the saved policy in %s/" STORE_FOLDER ": %s; check --state "
			   "and the folder's permissions",
			   state_dir, strerror(error));
}

int store_load(const char *state_dir, struct stored_state *state, struct diags *diags)
{
	int result = -EBADMSG;

	*state = (struct stored_state){ 0 };
	/* A save and a prune can come between reading the state file and the files it names. */
	for (int attempt = 0; result == -EBADMSG && attempt < LOAD_ATTEMPTS; attempt++) {
		struct loader loader = { 0 };

		result = path_join(loader.folder, state_dir, STORE_FOLDER);
		if (!result)
			result = load_once(&loader, state);
		if (result)
			stored_state_clear(state);
		arena_free(loader.arena);
		buf_free(&loader.text);
		array_free(&loader.in_force);
		array_free(&loader.previous);
		array_free(&loader.agreed);
		array_free(&loader.offered);
	}
	if (result && result != -ENOENT)
		report_load_failure(state_dir, -result, diags);
	return result;
}

static bool has_large_source(const struct bundle *bundle, const char *digest)
{
	for (size_t i = 0; bundle && i < bundle->count; i++)
		if (bundle->sources[i]->size > SMALL_SOURCE &&
		    !strcmp(bundle->sources[i]->digest, digest))
			return true;
	return false;
}

void store_prune(const char *state_dir, const struct stored_state *state)
{
	char path[PATH_MAX];
	DIR *folder = path_join(path, state_dir, STORE_FOLDER) ? NULL : opendir(path);

	if (!folder)
		return;
	for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
		if (strcmp(entry->d_name, STATE_FILE) != 0 && entry->d_type != DT_DIR &&
		    !has_large_source(state->in_force, entry->d_name) &&
		    !has_large_source(state->previous, entry->d_name) &&
		    !has_large_source(state->agreed, entry->d_name) &&
		    !has_large_source(state->offered, entry->d_name))
			unlinkat(dirfd(folder), entry->d_name, 0);
	closedir(folder);
}

int stored_state_copy(const struct stored_state *state, struct stored_state *copy)
{
	*copy = *state;
	bundle_ref(copy->in_force);
	bundle_ref(copy->previous);
	bundle_ref(copy->agreed);
	bundle_ref(copy->offered);
	return port_notes_copy(&state->notes, &copy->notes);
}

bool stored_state_equal(const struct stored_state *a, const struct stored_state *b)
{
	return a->generation == b->generation && a->in_force == b->in_force &&
	       a->previous == b->previous && a->confirm_by == b->confirm_by &&
	       !strcmp(a->rolled_back, b->rolled_back) &&
	       a->last_lease_pkey == b->last_lease_pkey && a->standby == b->standby &&
	       a->running == b->running && a->has_partner == b->has_partner &&
	       a->timer_dropped == b->timer_dropped && a->lapse == b->lapse &&
	       a->doubt == b->doubt && port_notes_equal(&a->notes, &b->notes) &&
	       a->preferred == b->preferred && head_mark_equal(&a->followed, &b->followed) &&
	       a->agreed == b->agreed && a->offered == b->offered &&
	       a->sole_master == b->sole_master && a->went_back == b->went_back &&
	       !strcmp(a->folder_base, b->folder_base);
}

void stored_state_clear(struct stored_state *state)
{
	bundle_unref(state->in_force);
	bundle_unref(state->previous);
	bundle_unref(state->agreed);
	bundle_unref(state->offered);
	port_notes_free(&state->notes);
	*state = (struct stored_state){ 0 };
}

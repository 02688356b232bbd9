/* SPDX-License-Identifier: BSD-2-Clause */
/* Puts our checkpoints into the store, and copies all checkpoints and the history to the disk. */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "audit/files.h"
#include "etcd/client/chunks.h"
#include "etcd/format/anchors.h"
#include "etcd/format/memory.h"
#include "etcd/jobs/helper.h"
#include "lib/base/file.h"
#include "lib/log/files.h"

#define PEERS_FOLDER "audit.peers"
#define HISTORY_FOLDER "history"
/* A log makes at most about one checkpoint a second. */
#define LOOK_INTERVAL (250 * MILLISECOND)
#define FULL_PASS_INTERVAL (30 * SECOND)
#define RETRY_INTERVAL (2 * SECOND)

static struct {
	struct buf checkpoint; /* our log's latest */
	json_t *copied;        /* the time of each generation that is on the disk, by file name */
	int64_t next_pass;
} self;

/* A disk may hang, so these go round all work on files, which must touch nothing that is shared. */
static void begin_disk_work(struct helper *helper)
{
	pthread_mutex_unlock(&helper->cluster.lock);
}

static void end_disk_work(struct helper *helper)
{
	pthread_mutex_lock(&helper->cluster.lock);
}

/* It never makes the state folder itself, whose absence means something to the plugin. */
static bool path_in(const struct helper *helper, const char *folder, const char *name, char *path)
{
	char parent[PATH_MAX];

	return !path_join(parent, helper->state_dir, folder) &&
	       (mkdir(parent, 0700) == 0 || errno == EEXIST) && !path_join(path, parent, name);
}

static bool has_new_checkpoint(struct helper *helper)
{
	char path[PATH_MAX];
	struct buf text = { 0 };
	bool is_new;

	begin_disk_work(helper);
	is_new = !path_join(path, helper->state_dir, LOG_CHECKPOINT) &&
		 !file_read(path, LOG_MAX_CHECKPOINT, &text) &&
		 strcmp(buf_text(&text), buf_text(&self.checkpoint)) != 0;
	end_disk_work(helper);
	buf_free(is_new ? &self.checkpoint : &text);
	if (is_new)
		self.checkpoint = text;
	return is_new;
}

/* Joins what the store has, which may be NULL, with what the file has. The result is in `kept`. */
static bool copy_checkpoints(struct helper *helper, uint64_t guid, const json_t *stored,
			     struct buf *kept)
{
	bool is_own = guid == helper->guid, done;
	char name[GUID_TEXT_SIZE], path[PATH_MAX];
	struct buf all = { 0 };
	int error;

	begin_disk_work(helper);
	error = path_in(helper, PEERS_FOLDER, guid_format(name, guid), path) ?
			file_read(path, ANCHORS_MAX_SIZE, &all) :
			-EIO;
	if (stored && json_string_length(stored) <= ANCHORS_MAX_SIZE)
		buf_printf(&all, "\n%s", json_string_value(stored));
	buf_printf(&all, "\n%s\n", is_own ? buf_text(&self.checkpoint) : "");
	need_memory(!all.failed);
	anchors_select(&all, kept);
	done = (!error || error == -ENOENT) &&
	       (!kept->length || file_holds(path, kept->data, kept->length) ||
		!file_publish(path, kept->data, kept->length, 0600));
	end_disk_work(helper);
	buf_free(&all);
	return done;
}

static bool share_checkpoints(struct helper *helper, struct etcd *etcd, const struct answer *store)
{
	char key[KEY_SIZE];
	const json_t *stored = kv_value(store, manager_key(key, KEY_CHECKPOINTS, helper->guid));
	struct answer answer = { 0 };
	struct buf kept = { 0 };
	bool done = copy_checkpoints(helper, helper->guid, stored, &kept);

	if (kept.length && (!stored || strcmp(kept.data, json_string_value(stored)) != 0))
		done &= etcd_txn(etcd, NULL,
				 json_pack("[o]", kv_put_bytes(key, kept.data, kept.length, 0)),
				 NULL, &answer);
	array_for_each(pair, &store->pairs) {
		const char *name = kv_name_in(pair, KEY_CHECKPOINTS);
		uint64_t guid;

		buf_reset(&kept);
		if (name && parse_u64(name, &guid) && guid != helper->guid)
			done &= copy_checkpoints(helper, guid, pair->value, &kept);
	}
	kv_free_answer(&answer);
	buf_free(&kept);
	return done;
}

/* Each file is read once in a run, to see whether its number has been used again. */
static bool is_copied(struct helper *helper, const char *name, json_t *time)
{
	char path[PATH_MAX];
	bool copied;

	begin_disk_work(helper);
	copied = path_in(helper, HISTORY_FOLDER, name, path) && access(path, F_OK) == 0;
	if (copied && !json_equal(json_object_get(self.copied, name), time)) {
		json_t *file = json_load_file(path, 0, NULL);

		copied = json_equal(json_object_get(file, "time"), time);
		json_decref(file);
	}
	end_disk_work(helper);
	return copied;
}

static int write_generation(struct helper *helper, const char *name, json_t *fields,
			    const struct bundle *files)
{
	char path[PATH_MAX];
	json_t *text;
	int error = -EIO;

	begin_disk_work(helper);
	text = json_spelled(json_with(fields, "policy", files_to_json(files, NULL)));
	if (path_in(helper, HISTORY_FOLDER, name, path))
		error = file_publish(path, json_string_value(text), json_string_length(text), 0600);
	json_decref(text);
	end_disk_work(helper);
	return error;
}

/* `last` is the generation that was copied before, which has most of this one's files. */
static int copy_generation(struct helper *helper, struct etcd *etcd, const char *name,
			   uint64_t generation, json_t *entry, struct tree *last)
{
	struct tree at_hand[] = { *last, tree_copy(&helper->known.trees[TREE_IN_FORCE]) };
	json_t *roots = json_pack("[O]", json_object_get(entry, "files")), *state;
	struct blob_fetcher blobs = blob_fetcher(etcd);
	int error =
		stored_state_read(json_member_text(entry, "state", NULL), &blobs.fetcher, &state);

	*last = (struct tree){ 0 };
	if (!error)
		error = tree_read(last, roots, (struct known_trees){ at_hand, ARRAY_SIZE(at_hand) },
				  &blobs.fetcher);
	if (!error)
		error = write_generation(helper, name,
					 json_pack("{sI sO sO?}", "generation",
						   (json_int_t)generation, "time",
						   json_object_get(entry, "time"), "origin",
						   json_object_get(state, "origin")),
					 last->bundle);
	tree_clear(&at_hand[0]);
	tree_clear(&at_hand[1]);
	json_decref(roots);
	json_decref(state);
	return error;
}

static void remove_others(struct helper *helper, const json_t *kept)
{
	const struct dirent *entry;
	char path[PATH_MAX];
	DIR *folder;

	begin_disk_work(helper);
	folder = path_join(path, helper->state_dir, HISTORY_FOLDER) ? NULL : opendir(path);
	while (folder && (entry = readdir(folder))) {
		size_t digits = strspn(entry->d_name, "0123456789");

		if (digits && strcmp(entry->d_name + digits, ".json") == 0 &&
		    !json_object_get(kept, entry->d_name))
			unlinkat(dirfd(folder), entry->d_name, 0);
	}
	if (folder)
		closedir(folder);
	end_disk_work(helper);
}

static bool copy_history(struct helper *helper, struct etcd *etcd, const struct answer *store)
{
	json_t *kept = json_object();
	struct tree last = { 0 };
	bool done = true;

	array_for_each(pair, &store->pairs) {
		const char *number = kv_name_in(pair, KEY_HISTORY);
		json_t *entry = number ? json_unspelled(pair->value) : NULL;
		json_t *time = json_object_get(entry, "time");
		char name[KEY_SIZE];
		uint64_t generation;
		int error = 0;

		if (done && json_is_integer(time) && parse_u64(number, &generation)) {
			snprintf(name, sizeof(name), "%" PRIu64 ".json", generation);
			if (!is_copied(helper, name, time))
				error = copy_generation(helper, etcd, name, generation, entry,
							&last);
			if (!error)
				json_object_set(kept, name, time);
			/* One that is damaged, or has just been pruned, is passed over. */
			done = !error || error == -EBADMSG || error == -ENOENT;
		}
		json_decref(entry);
	}
	tree_clear(&last);
	/* While the store is wiped, the disk has the only history that there is. */
	if (done && json_object_size(kept))
		remove_others(helper, kept);
	json_decref(self.copied);
	self.copied = kept;
	return done;
}

int64_t mirror_step(struct helper *helper, struct etcd *etcd)
{
	struct answer store = { 0 };
	bool done;

	if (!helper->guid || !helper->last_good_read || helper->trouble[0])
		return LOOK_INTERVAL;
	if (!has_new_checkpoint(helper) && !helper->mirror_due &&
	    clock_monotonic() < self.next_pass)
		return LOOK_INTERVAL;
	helper->mirror_due = false;
	done = etcd_txn(etcd, NULL, json_pack("[oo]", kv_get(KEY_CHECKPOINTS), kv_get(KEY_HISTORY)),
			NULL, &store);
	if (done) {
		done = share_checkpoints(helper, etcd, &store);
		done &= copy_history(helper, etcd, &store);
	}
	kv_free_answer(&store);
	self.next_pass = clock_monotonic() + (done ? FULL_PASS_INTERVAL : RETRY_INTERVAL);
	return LOOK_INTERVAL;
}

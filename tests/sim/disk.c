/* SPDX-License-Identifier: BSD-2-Clause */
/* A store on the real state folder's code, which is as slow and as faulty as it is told to be. */
#include "tests/sim/disk.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "tests/sim/run.h"

#define LARGEST_FILE ((size_t)1 << 30)

static char root[PATH_MAX];
static struct server *at_work; /* whose folder the syncs are for */
static int64_t backed_up_at;   /* by the machine's own clock */

/* A failure takes back what was written: the log trims its tail, and a draft is never renamed. */
static int sync_file(void)
{
	if (!at_work)
		return 0;
	errno = survives(at_work, &at_work->process.syncs_left) ? at_work->disk_error : EIO;
	return errno ? -1 : 0;
}

int fdatasync(int fildes)
{
	if (sync_file())
		return -1;
	if (at_work)
		TELL(log_synced, at_work, fildes);
	return 0;
}

int fsync(int fd)
{
	struct stat status;

	/* A rename that has happened counts as durable. */
	return fstat(fd, &status) == 0 && S_ISDIR(status.st_mode) ? 0 : sync_file();
}

static struct server *server_of_store(const struct store *store)
{
	struct server *server = servers;

	while (&server->process.store != store)
		server++;
	return server;
}

static int64_t log_clock(void *server)
{
	return wall_time_of(server);
}

static int open_store(struct store *store, struct log **log)
{
	struct server *server = server_of_store(store);
	struct process *process = &server->process;
	const struct log_options options = {
		.retention = process->engine.options.audit_retention,
		.clock = log_clock,
		.context = server,
	};
	int error;

	process->folder =
		(struct state_folder){ .options = process->engine.options, .lock = -EBADF };
	at_work = server;
	error = state_folder_open(&process->folder, &options, log);
	at_work = NULL;
	return error;
}

static int load(struct store *store, struct found_state *found, struct diags *diags)
{
	return state_folder_load(disk_state_dir(server_of_store(store)), found, diags);
}

static void start_save(struct store *store)
{
	struct server *server = server_of_store(store);

	must(!server->process.saving, "run two saves at once");
	server->process.saving = true;
	server->process.save_began = run.now;
	TELL(look, server);
	TELL(save_began, server);
}

void disk_turn(struct server *server)
{
	struct process *process = &server->process;
	struct save *save = &process->store.save;

	if (!process->saving || server->disk_hangs ||
	    run.now < process->save_began + server->disk_delay)
		return;
	process->saving = false;
	if (process->crashed) {
		save->log_error = save->state_error = -EIO;
		return;
	}
	at_work = server;
	state_folder_save(&process->folder, save);
	at_work = NULL;
	if (save->save_state || save->log_error)
		trace("  m%d saves: log %d, state %d, safety net %d", server->index,
		      save->log_error, save->state_error, save->net_error);
	if (!save->state_error)
		TELL(state_saved, server);
}

static int collect(struct store *store, bool wait)
{
	struct server *server = server_of_store(store);
	struct process *process = &server->process;
	int64_t deadline = process->save_began + process->engine.options.disk_timeout;
	int64_t end = process->save_began + server->disk_delay;

	if (server->disk_hangs || end > deadline)
		end = deadline;
	if (process->saving && wait && !process->crashed && run.now < end)
		run.now = end;
	disk_turn(server);
	if (!process->saving)
		return 0;
	return run.now >= deadline || process->crashed ? -ETIME : -EINPROGRESS;
}

static void fall_behind(struct store *store, int lock)
{
	(void)store;
	log_fall_behind(lock);
}

static void close_log(struct store *store, struct log *log)
{
	at_work = server_of_store(store);
	log_close(log);
	at_work = NULL;
}

void disk_release(struct server *server)
{
	struct process *process = &server->process;
	struct save *save = &process->store.save;

	process->crashed = true;
	if (process->saving) {
		close_log(&process->store, save->log);
		stored_state_clear(&save->state);
		buf_free(&save->net);
		json_decref(save->actor);
	}
	state_folder_close(&process->folder);
}

static int read_files(struct store *store, struct bundle *in_force, struct bundle **bundle,
		      struct diags *diags)
{
	struct server *server = server_of_store(store);

	*bundle = NULL;
	if (server->files_hang)
		return -ETIME;
	if (!server->files)
		diag_error(diags, NOWHERE, "there is no policy folder");
	else
		*bundle = in_force ? bundle_combine(server->files, in_force) :
				     bundle_ref(server->files);
	return 0;
}

static bool poll_files(struct store *store, struct bundle *in_force, int64_t patience,
		       struct bundle **bundle, struct diags *diags)
{
	return read_files(store, patience ? in_force : NULL, bundle, diags) == 0;
}

static bool files_hang(struct store *store)
{
	return server_of_store(store)->files_hang;
}

static int same_file(struct store *store, const char *one, const char *other)
{
	(void)store;
	return strcmp(one, other) == 0;
}

const struct store_class disk_class = {
	.open = open_store,
	.load = load,
	.start_save = start_save,
	.collect = collect,
	.fall_behind = fall_behind,
	.close_log = close_log,
	.read_files = read_files,
	.poll_files = poll_files,
	.files_hang = files_hang,
	.same_file = same_file,
};

/* Paths are relative, so that no message differs from one run to the next. */
const char *disk_state_dir(const struct server *server)
{
	static const char *const names[MANAGERS] = { "state0", "state1", "state2" };

	return names[server->index];
}

static const char *backup_dir(const struct server *server)
{
	static const char *const names[MANAGERS] = { "backup0", "backup1", "backup2" };

	return names[server->index];
}

void disks_create(void)
{
	const char *parent = access("/dev/shm", W_OK) == 0 ? "/dev/shm" : getenv("TMPDIR");

	must(!path_join(root, parent ? parent : "/tmp", "ibtenant-sim-XXXXXX") && mkdtemp(root) &&
		     !chdir(root),
	     "make its folder");
}

void disks_remove(void)
{
	for (int i = 0; i < MANAGERS; i++)
		disk_put_files(&servers[i], NULL);
	must(!chdir("/") && !folder_remove(root), "remove its folder");
}

void disk_put_files(struct server *server, struct bundle *files)
{
	bundle_ref(files);
	bundle_unref(server->files);
	server->files = files;
}

/* NOLINTNEXTLINE(misc-no-recursion): the state folder is two levels deep. */
static void copy(const char *from, const char *to)
{
	DIR *folder = opendir(from);
	const struct dirent *entry;
	struct buf text = { 0 };

	if (!folder) {
		must(!file_read(from, LARGEST_FILE, &text) &&
			     !file_publish(to, buf_text(&text), text.length, 0600),
		     "copy a file");
		buf_free(&text);
		return;
	}
	must(!folder_make(to, 0700), "make a folder");
	while ((entry = readdir(folder))) {
		char source[PATH_MAX], target[PATH_MAX];

		if (entry->d_name[0] != '.' && !path_join(source, from, entry->d_name) &&
		    !path_join(target, to, entry->d_name))
			copy(source, target);
	}
	closedir(folder);
}

void disk_back_up(const struct server *server)
{
	folder_remove(backup_dir(server));
	copy(disk_state_dir(server), backup_dir(server));
	backed_up_at = clock_wall();
}

void disk_lose_state(const struct server *server)
{
	folder_remove(disk_state_dir(server));
}

void disk_restore(const struct server *server)
{
	struct timespec now;

	/* A copy is known by its time of birth, which the kernel takes from its coarse clock. */
	while (!clock_gettime(CLOCK_REALTIME_COARSE, &now) &&
	       now.tv_sec * SECOND + now.tv_nsec / 1000 <= backed_up_at)
		usleep(MILLISECOND);
	disk_lose_state(server);
	copy(backup_dir(server), disk_state_dir(server));
}

void disk_mend(struct server *server)
{
	server->disk_error = 0;
	server->disk_hangs = server->files_hang = false;
}

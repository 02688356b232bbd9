/* SPDX-License-Identifier: BSD-2-Clause */
/* Hands file work to threads, and waits for them no longer than it may. */
#include "engine/store/folder_store.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "engine/store/look_back.h"
#include "engine/store/state_folder.h"

#define START_UP_PAUSE_MS 100

enum folder_task {
	FOLDER_OPEN,
	FOLDER_LOAD,
	FOLDER_SAVE,
	FOLDER_CLOSE_LOG,
};

/* While a thread runs, the members of its group are its own. */
struct folder_store {
	struct store store;

	struct io_thread *state_thread;
	enum folder_task task;
	struct state_folder folder;
	struct log_options log_options;
	struct log *log;
	struct found_state found;
	struct diags load_diags;
	int error;

	/* It tells the log's readers when the state folder's thread is overdue. */
	struct io_thread *messenger;
	int log_lock;

	struct io_thread *files_thread;
	struct bundle *in_force;
	struct bundle *bundle;
	struct diags files_diags;
	bool polled; /* poll_files() began the last read, and has yet to take it */

	struct io_thread *look_thread;
	json_t *(*look)(const json_t *question);
	json_t *question;
	json_t *answer;

	/* The state folder's thread logs checkpoints through it. NULL once the engine is gone. */
	struct engine *engine;
	pthread_mutex_t engine_guard;
	const struct clock *clock;
};

static struct folder_store *folder_store_of(struct store *store)
{
	return (struct folder_store *)store;
}

/* OpenSM keeps its signals blocked until its plugins have started. */
static bool is_told_to_exit(void)
{
	sigset_t pending;

	return sigpending(&pending) == 0 &&
	       (sigismember(&pending, SIGTERM) || sigismember(&pending, SIGINT));
}

int folder_store_await(struct engine *engine, struct io_thread *thread)
{
	int error = io_thread_run(thread);

	if (error)
		engine_log(
			engine,
			"ALARM start_up: OpenSM waits for the state folder %s: %s; " STORE_FIX_HUNG,
			engine->options.state_dir, store_strerror(error));
	while (error && !is_told_to_exit()) {
		poll(NULL, 0, START_UP_PAUSE_MS);
		error = io_thread_poll(thread);
	}
	return error;
}

static void publish_checkpoint(void *context, const char *line)
{
	struct folder_store *self = context;

	pthread_mutex_lock(&self->engine_guard);
	if (self->engine)
		engine_log(self->engine, "%s", line);
	pthread_mutex_unlock(&self->engine_guard);
}

static int64_t log_clock(void *context)
{
	const struct clock *clock = ((struct folder_store *)context)->clock;

	return clock->wall(clock);
}

static void work_on_state(void *context)
{
	struct folder_store *self = context;

	switch (self->task) {
	case FOLDER_OPEN:
		self->error = state_folder_open(&self->folder, &self->log_options, &self->log);
		break;
	case FOLDER_LOAD:
		self->error = state_folder_load(self->folder.options.state_dir, &self->found,
						&self->load_diags);
		break;
	case FOLDER_SAVE:
		state_folder_save(&self->folder, &self->store.save);
		break;
	case FOLDER_CLOSE_LOG:
		log_close(self->log);
	}
}

static int open_store(struct store *store, struct log **log)
{
	struct folder_store *self = folder_store_of(store);
	const char *path = self->folder.options.state_dir;

	self->task = FOLDER_OPEN;
	if (folder_store_await(self->engine, self->state_thread))
		return -ETIME;
	/* A manager that could record nothing would win an election and then grant nothing. */
	if (self->folder.lock == -EBUSY)
		engine_log(self->engine,
			   "another OpenSM is using the state folder %s: run one OpenSM for each "
			   "fabric, as `ibtenant activate` arranges",
			   path);
	else if (self->folder.lock < 0)
		engine_log(self->engine, "cannot open the state folder %s", path);
	*log = self->log;
	return self->error;
}

static int load(struct store *store, struct found_state *found, struct diags *diags)
{
	struct folder_store *self = folder_store_of(store);

	self->task = FOLDER_LOAD;
	if (folder_store_await(self->engine, self->state_thread))
		return -ETIME;
	*found = self->found;
	diags_merge(diags, &self->load_diags);
	diags_free(&self->load_diags);
	return self->error;
}

static void start_save(struct store *store)
{
	struct folder_store *self = folder_store_of(store);

	self->task = FOLDER_SAVE;
	io_thread_start(self->state_thread);
}

static int collect(struct store *store, bool wait)
{
	struct io_thread *thread = folder_store_of(store)->state_thread;

	return wait ? io_thread_wait(thread) : io_thread_poll(thread);
}

static void tell_readers(void *context)
{
	log_fall_behind(((struct folder_store *)context)->log_lock);
}

static void fall_behind(struct store *store, int lock)
{
	struct folder_store *self = folder_store_of(store);

	if (io_thread_poll(self->messenger))
		return;
	self->log_lock = lock;
	io_thread_start(self->messenger);
}

static void close_log(struct store *store, struct log *log)
{
	struct folder_store *self = folder_store_of(store);

	self->task = FOLDER_CLOSE_LOG;
	self->log = log;
	io_thread_start(self->state_thread);
}

static void work_on_files(void *context)
{
	struct folder_store *self = context;

	self->bundle =
		bundle_read(self->folder.options.policy_dir, self->in_force, &self->files_diags);
}

static void drop_read(struct folder_store *self)
{
	bundle_unref(self->in_force);
	bundle_unref(self->bundle);
	diags_free(&self->files_diags);
	self->in_force = self->bundle = NULL;
	self->files_diags = (struct diags){ 0 };
	self->polled = false;
}

static void start_read(struct folder_store *self, struct bundle *in_force, bool polled)
{
	drop_read(self);
	self->in_force = bundle_ref(in_force);
	self->polled = polled;
	io_thread_start(self->files_thread);
}

static struct bundle *take_read(struct folder_store *self, struct diags *diags)
{
	struct bundle *bundle = bundle_ref(self->bundle);

	diags_merge(diags, &self->files_diags);
	drop_read(self);
	return bundle;
}

static int read_files(struct store *store, struct bundle *in_force, struct bundle **bundle,
		      struct diags *diags)
{
	struct folder_store *self = folder_store_of(store);
	/* An earlier read may have missed the edit that this one is for. */
	int error = io_thread_wait(self->files_thread);

	if (!error) {
		start_read(self, in_force, false);
		error = io_thread_wait(self->files_thread);
	}
	*bundle = error ? NULL : take_read(self, diags);
	return error;
}

static bool poll_files(struct store *store, struct bundle *in_force, int64_t patience,
		       struct bundle **bundle, struct diags *diags)
{
	struct folder_store *self = folder_store_of(store);

	if (io_thread_wait_up_to(self->files_thread, patience))
		return false;
	if (!self->polled || patience) {
		start_read(self, in_force, true);
		if (io_thread_wait_up_to(self->files_thread, patience))
			return false;
	}
	*bundle = take_read(self, diags);
	return true;
}

static bool files_hang(struct store *store)
{
	return io_thread_poll(folder_store_of(store)->files_thread) == -ETIME;
}

static void work_on_look(void *context)
{
	struct folder_store *self = context;

	self->answer = self->look(self->question);
	json_decref(self->question);
}

int folder_store_look(struct store *store, json_t *(*look)(const json_t *question),
		      json_t *question, json_t **answer)
{
	struct folder_store *self = folder_store_of(store);
	int error = question ? io_thread_wait(self->look_thread) : -ENOMEM;

	*answer = NULL;
	if (error) {
		json_decref(question);
		return error;
	}
	json_decref(self->answer); /* one that came too late */
	self->answer = NULL;
	self->look = look;
	self->question = question;
	error = io_thread_run(self->look_thread);
	if (error)
		return error;
	*answer = self->answer;
	self->answer = NULL;
	return *answer ? 0 : -ENOMEM;
}

static json_t *compare_files(const json_t *paths)
{
	struct stat one, other;

	return json_boolean(stat(json_string_value(json_array_get(paths, 0)), &one) == 0 &&
			    stat(json_string_value(json_array_get(paths, 1)), &other) == 0 &&
			    one.st_dev == other.st_dev && one.st_ino == other.st_ino);
}

static int same_file(struct store *store, const char *one, const char *other)
{
	json_t *same;
	int error;

	if (strcmp(one, other) == 0)
		return 1;
	/* A path need not be UTF-8. */
	error = folder_store_look(
		store, compare_files,
		json_pack("[oo]", json_string_nocheck(one), json_string_nocheck(other)), &same);
	return error ? error : json_is_true(same);
}

static json_t *read_log(const json_t *question)
{
	const char *state_dir = json_member_text(question, "state_dir", "");
	uint64_t number = (uint64_t)json_member_integer(question, "number", 0);

	if (json_member_integer(question, "what", 0) == LOOK_FOR_POLICY)
		return look_back_for_policy(state_dir, number);
	return look_back_for_changes(state_dir, number);
}

static int look_back(struct store *store, enum look_back what, uint64_t number, json_t **answer)
{
	const char *state_dir = folder_store_of(store)->folder.options.state_dir;
	int error = folder_store_look(store, read_log,
				      json_pack("{so si sI}", "state_dir",
						json_string_nocheck(state_dir), "what", what,
						"number", (json_int_t)number),
				      answer);

	if (!error)
		error = -(int)json_member_integer(*answer, "error", 0);
	if (error)
		json_decref(*answer);
	return error;
}

static const struct store_class folder_store_class = {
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
	.look_back = look_back,
};

struct store *folder_store_new(struct engine *engine)
{
	struct folder_store *self = calloc(1, sizeof(*self));
	const struct options *options = &engine->options;

	if (!self)
		return NULL;
	self->store.class = &folder_store_class;
	self->folder.options = *options;
	self->folder.lock = -EBADF;
	self->engine = engine;
	self->clock = engine->clock;
	pthread_mutex_init(&self->engine_guard, NULL);
	self->log_options = (struct log_options){
		.rotate_bytes = options->audit_rotate_bytes,
		.retention = options->audit_retention,
		.publish_checkpoint = publish_checkpoint,
		.clock = log_clock,
		.context = self,
	};
	self->state_thread = io_thread_new(work_on_state, NULL, self, options->disk_timeout);
	self->messenger = io_thread_new(tell_readers, NULL, self, options->disk_timeout);
	self->files_thread = io_thread_new(work_on_files, NULL, self, options->disk_timeout);
	self->look_thread = io_thread_new(work_on_look, NULL, self, options->disk_timeout);
	if (self->state_thread && self->messenger && self->files_thread && self->look_thread)
		return &self->store;
	folder_store_free(&self->store);
	return NULL;
}

void folder_store_free(struct store *store)
{
	struct folder_store *self = folder_store_of(store);
	bool ended;

	if (!self)
		return;
	ended = io_thread_free(self->state_thread);
	ended &= io_thread_free(self->messenger);
	if (ended)
		state_folder_close(&self->folder);
	else
		engine_log(self->engine,
			   "ALARM log_unwritable: OpenSM exits without its last records: %s",
			   store_strerror(-ETIME));
	pthread_mutex_lock(&self->engine_guard);
	self->engine = NULL;
	pthread_mutex_unlock(&self->engine_guard);
	ended &= io_thread_free(self->files_thread);
	ended &= io_thread_free(self->look_thread);
	if (!ended)
		return;
	drop_read(self);
	json_decref(self->answer);
	pthread_mutex_destroy(&self->engine_guard);
	free(self);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Hands the state folder's thread its jobs, and takes their results. */
#include "engine/store/persist.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "engine/store/folder_store.h"
#include "plugin/partitions/file.h"
#include "engine/store/state_folder.h"

#define FIX_FULL "free space in the state folder or make it writable; until then nothing is granted"
#define FIX_HUNG \
	"check the disk or file server that holds the state folder; until then nothing is granted"
/* A job may find that the log has to start afresh, or that the safety net is gone. */
#define JOBS_FOR_ONE_SAVE 3

struct persister {
	struct io_thread *thread;
	struct persist_job job; /* the thread's while it runs */
	bool lent;              /* the job has the log's files */
	bool overdue;
	int64_t next_tidy;

	/* What the last job came to. */
	int log_error;
	int state_error;
	int net_error;
	bool net_due;
	bool unfinished;

	/* A second thread tells the log's readers when the first is overdue. */
	struct io_thread *messenger;
	int log_lock;

	/* The thread logs checkpoints through this. It is NULL once the plugin is gone. */
	struct plugin *plugin;
	pthread_mutex_t plugin_guard;
};

static void publish_checkpoint(void *context, const char *line)
{
	struct persister *self = context;

	pthread_mutex_lock(&self->plugin_guard);
	if (self->plugin)
		plugin_log(self->plugin, OSM_LOG_SYS, "%s", line);
	pthread_mutex_unlock(&self->plugin_guard);
}

static int take_snapshot(struct plugin *plugin)
{
	const struct recorder recorder = options_recorder(&plugin->options);
	struct view *view = ports_view(plugin);
	struct buf alarms = { 0 };
	int error = -ENOMEM;

	alarms_list(plugin, &alarms);
	if (view && !alarms.failed) {
		record_snapshot(plugin->log, &recorder, view, plugin_role(plugin),
				BUF_ITEMS(&alarms, struct alarm), BUF_COUNT(&alarms, struct alarm));
		plugin->snapshot_due = false;
		plugin->statistics.snapshots++;
		error = 0;
	}
	buf_free(&alarms);
	view_free(view);
	return error;
}

/* Undone by stored_state_clear(). */
static int copy_state(struct stored_state *copy, const struct stored_state *state)
{
	*copy = *state;
	bundle_ref(copy->in_force);
	bundle_ref(copy->previous);
	return port_notes_copy(&state->notes, &copy->notes);
}

static int start_job(struct plugin *plugin, enum persist_task task)
{
	struct persister *self = plugin->persister;
	struct persist_job *job = &self->job;
	bool wants_snapshot = plugin->snapshot_due || log_wants_snapshot(plugin->log);

	job->task = task;
	job->log_error = wants_snapshot ? take_snapshot(plugin) : 0;
	job->log = log_lend(plugin->log);
	if (!job->log)
		return self->log_error = -ENOMEM;
	self->lent = true;
	job->state_error = copy_state(&job->state, &plugin->state);
	if (plugin->state_taken)
		job->state_error = -EBUSY;
	job->net_error = 0;
	job->save_state = plugin->state_unsaved;
	plugin->state_unsaved = false;
	job->save_net = safety_net_render(plugin, self->net_due, &job->net);
	io_thread_start(self->thread);
	return 0;
}

static void review_files(struct plugin *plugin, const struct persist_job *job)
{
	int error = log_signing_error(plugin->log);

	if (error)
		alarm_raise(plugin, "log_unsigned", "", "check the signing key in the state folder",
			    "the audit log's checkpoints cannot be signed: %s",
			    disk_strerror(error));
	else
		alarm_clear(plugin, "log_unsigned", "");
	if (log_damage(plugin->log))
		alarm_raise(
			plugin, "log_damaged", "",
			"run `ibtenant audit verify` and keep a copy; a restart clears this alarm",
			"the audit log is damaged: %s", log_damage(plugin->log));
	if (job->protect_error)
		alarm_raise(plugin, "state_exposed", "",
			    "make the user that OpenSM runs as the owner of all its files",
			    "cannot close the files in %s to other users: %s",
			    plugin->options.state_dir, disk_strerror(job->protect_error));
	else
		alarm_clear(plugin, "state_exposed", "");
}

static void take_result(struct plugin *plugin)
{
	struct persister *self = plugin->persister;
	struct persist_job *job = &self->job;

	log_take_back(plugin->log, job->log);
	stored_state_clear(&job->state);
	buf_free(&job->net);
	plugin->state_unsaved |= job->save_state && job->state_error;
	self->log_error = job->log_error;
	self->state_error = job->state_error;
	self->net_error = job->net_error;
	self->net_due = job->save_net;
	self->unfinished = (!job->log_error && log_wants_snapshot(plugin->log)) ||
			   (!job->state_error && !job->net_error && job->save_net);
	self->lent = self->overdue = false;
	if (job->task == PERSIST_TIDY)
		review_files(plugin, job);
}

static void tell_readers(void *context)
{
	log_fall_behind(((struct persister *)context)->log_lock);
}

static void note_overdue(struct plugin *plugin)
{
	struct persister *self = plugin->persister;
	int lock = log_note_overdue(plugin->log);

	self->log_error = self->state_error = -ETIME;
	if (!self->overdue && io_thread_poll(self->messenger) == 0) {
		self->log_lock = lock;
		io_thread_start(self->messenger);
	}
	self->overdue = true;
}

/* Returns what io_thread_poll() or io_thread_wait() does. */
static int collect(struct plugin *plugin, bool wait)
{
	struct persister *self = plugin->persister;
	int busy = wait ? io_thread_wait(self->thread) : io_thread_poll(self->thread);

	if (!busy && self->lent)
		take_result(plugin);
	else if (busy == -ETIME && self->lent)
		note_overdue(plugin);
	return busy;
}

static void report_one(struct plugin *plugin, const char *kind, const char *what, int error,
		       struct diags *diags)
{
	const char *folder = plugin->options.state_dir;
	const char *fix = error == -ETIME ? FIX_HUNG : FIX_FULL;

	if (!error) {
		alarm_clear(plugin, kind, "");
		return;
	}
	alarm_raise(plugin, kind, "", fix, "cannot write %s in %s: %s", what, folder,
		    disk_strerror(error));
	if (diags)
		diag_error(diags, NOWHERE, "cannot write %s in %s: %s; %s", what, folder,
			   disk_strerror(error), fix);
}

static int report(struct plugin *plugin, struct diags *diags)
{
	const struct persister *self = plugin->persister;
	int state_error = self->state_error ? self->state_error : self->net_error;

	report_one(plugin, "log_unwritable", "the audit log", self->log_error, diags);
	report_one(plugin, "state_unwritable",
		   self->state_error ? "the last good policy" : STORE_PARTITION_FILE, state_error,
		   diags);
	return self->log_error ? self->log_error : state_error;
}

static int run_job(struct plugin *plugin, enum persist_task task)
{
	int error = collect(plugin, true);

	if (!error)
		error = start_job(plugin, task);
	return error ? error : collect(plugin, true);
}

int persist(struct plugin *plugin, struct diags *diags)
{
	struct persister *self = plugin->persister;

	for (int jobs = 1; run_job(plugin, PERSIST_SAVE) == 0 && self->unfinished; jobs++) {
		if (jobs < JOBS_FOR_ONE_SAVE)
			continue;
		if (!self->log_error)
			self->log_error = -EIO;
		break;
	}
	return report(plugin, diags);
}

int persist_rotate_key(struct plugin *plugin, const struct control_peer *actor)
{
	struct persist_job *job = &plugin->persister->job;
	int error = collect(plugin, true);

	if (error)
		return error;
	json_decref(job->actor);
	job->actor = record_actor(actor);
	error = job->actor ? run_job(plugin, PERSIST_ROTATE) : -ENOMEM;
	return error ? error : job->rotate_error;
}

void persist_tick(struct plugin *plugin, int64_t now)
{
	struct persister *self = plugin->persister;
	int busy = collect(plugin, false);

	if (busy == -EINPROGRESS)
		return;
	report(plugin, NULL);
	if (busy)
		return;
	if (self->unfinished) {
		start_job(plugin, PERSIST_SAVE);
	} else if (now >= self->next_tidy) {
		self->next_tidy = now + SECOND;
		start_job(plugin, PERSIST_TIDY);
	}
}

int persist_load(struct plugin *plugin, struct found_state *found, struct diags *diags)
{
	struct persist_job *job = &plugin->persister->job;
	int error;

	job->task = PERSIST_LOAD;
	error = disk_run_at_start(plugin, plugin->persister->thread);
	if (error)
		return error;
	*found = job->found;
	diags_merge(diags, &job->diags);
	diags_free(&job->diags);
	return job->state_error;
}

int persist_create(struct plugin *plugin)
{
	struct persister *self = calloc(1, sizeof(*self));
	const struct options *options = &plugin->options;
	int error;

	if (!self)
		return -ENOMEM;
	plugin->persister = self;
	self->plugin = plugin;
	pthread_mutex_init(&self->plugin_guard, NULL);
	self->job.task = PERSIST_OPEN;
	self->job.options = *options;
	self->job.lock = -EBADF;
	self->job.log_options = (struct log_options){
		.rotate_bytes = options->audit_rotate_bytes,
		.retention = options->audit_retention,
		.publish_checkpoint = publish_checkpoint,
		.context = self,
	};
	self->thread = io_thread_new(persist_job_run, NULL, &self->job, options->disk_timeout);
	self->messenger = io_thread_new(tell_readers, NULL, self, options->disk_timeout);
	error = self->thread && self->messenger ? disk_run_at_start(plugin, self->thread) : -ENOMEM;
	if (error)
		return error;
	/* An OpenSM that could record nothing would win an election and then grant nothing. */
	if (self->job.lock == -EBUSY)
		plugin_log(plugin, OSM_LOG_SYS,
			   "another OpenSM is using the state folder %s: run one OpenSM for each "
			   "fabric, as `ibtenant activate` arranges",
			   options->state_dir);
	else if (self->job.lock < 0)
		plugin_log(plugin, OSM_LOG_SYS, "cannot open the state folder %s",
			   options->state_dir);
	if (self->job.lock < 0)
		return self->job.lock;
	plugin->log = self->job.log;
	if (!plugin->log)
		return -ENOMEM;
	log_set_generation(plugin->log, log_last_generation(plugin->log));
	return 0;
}

static void close_log(struct plugin *plugin)
{
	struct persister *self = plugin->persister;

	if (collect(plugin, true) == 0) {
		record_stop(plugin->log);
		self->job.task = PERSIST_CLOSE;
		self->job.log = plugin->log;
		io_thread_start(self->thread);
	} else if (self->lent) {
		log_close(plugin->log);
	}
	plugin->log = NULL;
}

void persist_destroy(struct plugin *plugin)
{
	struct persister *self = plugin->persister;
	bool ended;

	if (!self)
		return;
	if (plugin->log)
		close_log(plugin);
	ended = io_thread_free(self->thread);
	if (!io_thread_free(self->messenger) || !ended) {
		plugin_log(plugin, OSM_LOG_SYS,
			   "ALARM log_unwritable: OpenSM exits without its last records: %s",
			   disk_strerror(-ETIME));
		pthread_mutex_lock(&self->plugin_guard);
		self->plugin = NULL;
		pthread_mutex_unlock(&self->plugin_guard);
		return;
	}
	pthread_mutex_destroy(&self->plugin_guard);
	if (self->job.lock >= 0)
		close(self->job.lock);
	json_decref(self->job.actor);
	free(self);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* The worker thread's loop, and the queue of changes that wait for a sweep to end. */
#include "plugin/worker.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/clock.h"
#include "lib/file.h"
#include "lib/text.h"
#include "plugin/drift.h"
#include "plugin/features.h"
#include "plugin/generation.h"
#include "plugin/persist.h"
#include "plugin/reconcile.h"
#include "plugin/request.h"
#include "plugin/sweep.h"

#define TICK (100 * MILLISECOND)
#define DEFAULT_WAIT (120 * SECOND)
/* Once duplicate GUIDs are known, discovery will not end by itself. */
#define WAIT_ON_DUPLICATES SECOND
#define SWEEP_GIVES_WAY_FOR (2 * SECOND)
#define MAX_WAITING CONTROL_MAX_CLIENTS

struct waiting {
	uint64_t ticket;
	const struct request_kind *kind;
	json_t *body;
	struct control_peer peer;
	int64_t since;
	int64_t patience;
};

/* A change that is in force, and whose reply waits for what a feature has yet to write. */
struct held_reply {
	uint64_t ticket;
	int64_t until;
	struct request request; /* only its result and diagnostics are still valid */
};

struct worker {
	/* The worker thread's own. */
	struct control_server *server;
	int64_t next_tick;
	int64_t next_second;

	pthread_t thread;
	bool started;
	int wake_fd;

	/* Under the plugin's lock. */
	bool stopping;
	struct waiting queue[MAX_WAITING];
	size_t queued;
	uint64_t dequeued;
	struct buf held; /* struct held_reply */
	pthread_cond_t progress;
};

static void reply(struct worker *worker, uint64_t ticket, enum verdict verdict,
		  struct request *request)
{
	if (worker->server)
		control_reply(worker->server, ticket, (int)verdict, &request->diags,
			      request->result);
	else
		json_decref(request->result);
	diags_free(&request->diags);
}

static void finish_held(struct worker *worker, struct held_reply *held, const char *why_early)
{
	if (why_early)
		request_fail(&held->request, VERDICT_FINDING,
			     "the change is in force, but not every QoS table is written yet: %s",
			     why_early);
	reply(worker, held->ticket, held->request.diags.errors ? VERDICT_FINDING : VERDICT_FINE,
	      &held->request);
}

static void release_held(struct plugin *plugin, int64_t now)
{
	struct worker *worker = plugin->worker;
	struct held_reply *held = BUF_ITEMS(&worker->held, struct held_reply);
	size_t kept = 0;

	for (size_t i = 0; i < BUF_COUNT(&worker->held, struct held_reply); i++) {
		if (worker->stopping || osm_exit_flag)
			finish_held(worker, &held[i], "OpenSM is shutting down");
		else if (!features_unfinished(plugin, &held[i].request.diags))
			finish_held(worker, &held[i], NULL);
		else if (now >= held[i].until)
			finish_held(
				worker, &held[i],
				"the plugin goes on, and `ibtenant status` shows when it is done");
		else
			held[kept++] = held[i];
	}
	buf_truncate(&worker->held, kept * sizeof(*held));
}

static void run(struct plugin *plugin, const struct waiting *entry)
{
	struct request request = {
		.body = entry->body,
		.peer = &entry->peer,
		.began = clock_monotonic(),
		.generation = plugin->state.generation,
	};
	enum verdict verdict = entry->kind->handle(plugin, &request);
	struct held_reply held = { entry->ticket, entry->since + entry->patience, request };
	struct worker *worker = plugin->worker;

	if (verdict != VERDICT_FINE || !entry->kind->waits_for_sweep ||
	    features_unfinished(plugin, NULL) < plugin->state.generation) {
		reply(worker, entry->ticket, verdict, &request);
		return;
	}
	buf_add(&worker->held, &held, sizeof(held));
	if (worker->held.failed)
		finish_held(worker, &held, "there is no memory to wait for them");
	worker->held.failed = false;
}

static void refuse(struct worker *worker, uint64_t ticket, enum verdict verdict, const char *why,
		   const char *detail)
{
	struct request request = { 0 };

	reply(worker, ticket, request_fail(&request, verdict, "%s%s", why, detail), &request);
}

static void on_request(void *context, uint64_t ticket, const struct control_peer *peer,
		       json_t *body)
{
	struct plugin *plugin = context;
	struct worker *worker = plugin->worker;
	struct waiting entry = {
		.ticket = ticket,
		.kind = request_kind_of(body),
		.body = body,
		.peer = *peer,
		.since = clock_monotonic(),
		.patience = request_duration(body, "timeout", DEFAULT_WAIT),
	};

	plugin_lock(plugin);
	if (!entry.kind) {
		refuse(worker, ticket, VERDICT_TROUBLE,
		       "the plugin knows no such command: ", json_member_text(body, "command", ""));
	} else if (!entry.kind->waits_for_sweep) {
		run(plugin, &entry);
	} else if (entry.patience < 0) {
		refuse(worker, ticket, VERDICT_TROUBLE, "the timeout is out of range", "");
	} else if (worker->queued == MAX_WAITING) {
		refuse(worker, ticket, VERDICT_TROUBLE, "too many changes are waiting; try again",
		       "");
	} else {
		json_incref(body);
		worker->queue[worker->queued++] = entry;
	}
	plugin_unlock(plugin);
}

static void dequeue(struct worker *worker, size_t at)
{
	json_decref(worker->queue[at].body);
	worker->queued--;
	memmove(worker->queue + at, worker->queue + at + 1,
		(worker->queued - at) * sizeof(worker->queue[0]));
	worker->dequeued++;
	pthread_cond_signal(&worker->progress);
}

static bool may_run_changes(const struct plugin *plugin)
{
	/* Just after start-up there is no role yet, and the first sweep is worth waiting for. */
	return plugin->phase == PHASE_IDLE && strcmp(plugin_role(plugin), "discovering") != 0;
}

static void give_up_waiting(struct plugin *plugin, int64_t now)
{
	const struct alarm *duplicate = alarm_find(plugin, "duplicate_guid");
	struct worker *worker = plugin->worker;

	for (size_t at = worker->queued; at--;) {
		const struct waiting *entry = &worker->queue[at];

		if (duplicate && now - entry->since >= WAIT_ON_DUPLICATES)
			refuse(worker, entry->ticket, VERDICT_FINDING,
			       "nothing was changed, as OpenSM cannot finish discovery: ",
			       duplicate->message);
		else if (now - entry->since >= entry->patience)
			refuse(worker, entry->ticket, VERDICT_FINDING,
			       "nothing was changed, as OpenSM did not finish its sweep in time",
			       "");
		else
			continue;
		dequeue(worker, at);
	}
}

static void listen_for_requests(struct plugin *plugin)
{
	struct worker *worker = plugin->worker;
	const struct options *options = &plugin->options;
	char path[PATH_MAX];
	struct stat found;
	int error = path_join(path, options->state_dir, CONTROL_SOCKET_NAME);

	if (!error && worker->server &&
	    (worker->queued || worker->held.length || stat(path, &found) == 0))
		return;
	control_close(worker->server);
	worker->server = NULL;
	if (!error)
		error = persist_make_folder(plugin);
	if (!error)
		error = control_listen(options->state_dir, options->group, on_request, plugin,
				       &worker->server);
	plugin->state_taken = error == -EADDRINUSE;
	if (!error)
		alarm_clear(plugin, "control_socket", "");
	else
		alarm_raise(plugin, "control_socket", "",
			    "give each OpenSM a writable state folder of its own",
			    "cannot listen on %s/" CONTROL_SOCKET_NAME ": %s", options->state_dir,
			    strerror(-error));
}

static void run_timers(struct plugin *plugin, int64_t now)
{
	struct worker *worker = plugin->worker;

	worker->next_tick = now + TICK;
	sweep_tick(plugin, now);
	if (!alarm_find(plugin, "rollback_failed") || now >= worker->next_second)
		roll_back_if_overdue(plugin);
	reconcile_tick(plugin, now);
	features_tick(plugin, now);
	if (now < worker->next_second)
		return;
	worker->next_second = now + SECOND;
	end_expired_leases(plugin);
	generation_tick(plugin, clock_monotonic());
	listen_for_requests(plugin);
	persist_tick(plugin);
}

/* Does one step of each kind of work. Returns whether more is waiting. */
static bool work(struct plugin *plugin)
{
	struct worker *worker = plugin->worker;
	bool more;

	if (worker->queued && may_run_changes(plugin)) {
		sweep_tick(plugin, clock_monotonic());
		run(plugin, &worker->queue[0]);
		dequeue(worker, 0);
		more = true;
	} else {
		give_up_waiting(plugin, clock_monotonic());
		more = drift_step(plugin, clock_monotonic());
	}
	if (!more || clock_monotonic() >= worker->next_tick + TICK) {
		int64_t now = clock_monotonic();

		if (now >= worker->next_tick)
			run_timers(plugin, now);
	}
	release_held(plugin, clock_monotonic());
	return more;
}

static void serve(struct worker *worker, bool busy)
{
	struct pollfd fds[CONTROL_MAX_POLLFDS + 1];
	size_t count = worker->server ? control_pollfds(worker->server, fds) : 0;
	eventfd_t wakes;

	fds[count] = (struct pollfd){ .fd = worker->wake_fd, .events = POLLIN };
	if (poll(fds, count + 1, busy ? 0 : (int)(TICK / MILLISECOND)) < 0)
		return;
	if (fds[count].revents)
		eventfd_read(worker->wake_fd, &wakes);
	if (worker->server)
		control_serve(worker->server, fds, count);
}

static void *worker_main(void *context)
{
	struct plugin *plugin = context;
	bool stopping = false, busy = false;

	while (!stopping) {
		serve(plugin->worker, busy);
		plugin_lock(plugin);
		stopping = plugin->worker->stopping || osm_exit_flag;
		busy = !stopping && work(plugin);
		plugin_unlock(plugin);
	}
	return NULL;
}

int worker_create(struct plugin *plugin)
{
	struct worker *worker = calloc(1, sizeof(*worker));

	if (!worker)
		return -ENOMEM;
	plugin->worker = worker;
	pthread_cond_init(&worker->progress, NULL);
	/* Without it, the thread only reacts a tick later. */
	worker->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	listen_for_requests(plugin);
	return 0;
}

void worker_start(struct plugin *plugin)
{
	struct worker *worker = plugin->worker;
	int error = pthread_create(&worker->thread, NULL, worker_main, plugin);

	worker->started = !error;
	if (!error)
		return;
	control_close(worker->server);
	worker->server = NULL;
	alarm_raise(plugin, "start_up", "worker", "restart OpenSM",
		    "the plugin's thread could not start, so policy changes only at sweeps: %s",
		    strerror(error));
}

void worker_destroy(struct plugin *plugin)
{
	struct worker *worker = plugin->worker;

	if (!worker)
		return;
	plugin_lock(plugin);
	worker->stopping = true;
	worker_wake(plugin);
	plugin_unlock(plugin);
	if (worker->started)
		pthread_join(worker->thread, NULL);

	while (worker->queued) {
		refuse(worker, worker->queue[0].ticket, VERDICT_TROUBLE,
		       "nothing was changed, as OpenSM is shutting down", "");
		dequeue(worker, 0);
	}
	release_held(plugin, clock_monotonic());
	buf_free(&worker->held);
	control_close(worker->server);
	if (worker->wake_fd >= 0)
		close(worker->wake_fd);
	pthread_cond_destroy(&worker->progress);
	free(worker);
	plugin->worker = NULL;
}

void worker_wake(struct plugin *plugin)
{
	if (plugin->worker->wake_fd >= 0)
		eventfd_write(plugin->worker->wake_fd, 1);
}

size_t worker_waiting(const struct plugin *plugin)
{
	return plugin->worker->queued;
}

bool worker_has_waiting_apply(const struct plugin *plugin)
{
	for (size_t i = 0; i < plugin->worker->queued; i++)
		if (plugin->worker->queue[i].kind->handle == handle_apply)
			return plugin->state.in_force;
	return false;
}

void worker_let_requests_run(struct plugin *plugin)
{
	struct worker *worker = plugin->worker;
	uint64_t last = worker->dequeued + worker->queued;
	struct timespec deadline = clock_timespec(clock_monotonic() + SWEEP_GIVES_WAY_FOR);

	while (plugin->master && worker->dequeued < last && !osm_exit_flag)
		if (pthread_cond_clockwait(&worker->progress, &plugin->lock, CLOCK_MONOTONIC,
					   &deadline) == ETIMEDOUT)
			break;
}

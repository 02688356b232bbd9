/* SPDX-License-Identifier: BSD-2-Clause */
/* The worker thread's loop and its timers. */
#include "engine/service/service.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "engine/store/folder_store.h"
#include "engine/round/drift.h"
#include "engine/core/features.h"
#include "engine/generation/files.h"
#include "engine/request/inbox.h"
#include "engine/trust/mastership.h"
#include "engine/store/persist.h"
#include "engine/round/round.h"
#include "engine/request/request.h"
#include "engine/sweep.h"

#define TICK (100 * MILLISECOND)

struct worker {
	int64_t next_tick;
	int64_t next_second;
	pthread_t thread;
	bool started;
	int wake_fd;
	bool stopping; /* under the plugin's lock */
};

static void run_timers(struct plugin *plugin, int64_t now)
{
	struct worker *worker = plugin->worker;

	worker->next_tick = now + TICK;
	mastership_tick(plugin, now);
	sweep_tick(plugin, now);
	files_tick(plugin, now);
	if (!alarm_find(plugin, "rollback_failed") || now >= worker->next_second)
		roll_back_if_overdue(plugin);
	reconcile_tick(plugin, now);
	features_tick(plugin, now);
	if (now >= worker->next_second) {
		worker->next_second = now + SECOND;
		end_expired_leases(plugin);
	}
	inbox_tick(plugin, now);
	disk_tick(plugin);
	persist_tick(plugin, now);
}

/* Does one step of each kind of work. Returns whether more is waiting. */
static bool work(struct plugin *plugin)
{
	struct worker *worker = plugin->worker;
	bool more = inbox_run_change(plugin) || drift_step(plugin, clock_monotonic());

	if (!more || clock_monotonic() >= worker->next_tick + TICK) {
		int64_t now = clock_monotonic();

		if (now >= worker->next_tick)
			run_timers(plugin, now);
	}
	inbox_release_held(plugin, clock_monotonic());
	return more;
}

static void serve(struct worker *worker, struct control_server *server, bool busy)
{
	struct pollfd fds[CONTROL_MAX_POLLFDS + 1];
	size_t count = server ? control_pollfds(server, fds) : 0;
	eventfd_t wakes;

	fds[count] = (struct pollfd){ .fd = worker->wake_fd, .events = POLLIN };
	if (poll(fds, count + 1, busy ? 0 : (int)(TICK / MILLISECOND)) < 0)
		return;
	if (fds[count].revents)
		eventfd_read(worker->wake_fd, &wakes);
	if (server)
		control_serve(server, fds, count);
}

static void *worker_main(void *context)
{
	struct plugin *plugin = context;
	bool stopping = false, busy = false;

	while (!stopping) {
		serve(plugin->worker, inbox_server(plugin), busy);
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
	/* Without it, the thread only reacts a tick later. */
	worker->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return 0;
}

void worker_start(struct plugin *plugin)
{
	struct worker *worker = plugin->worker;
	int error = pthread_create(&worker->thread, NULL, worker_main, plugin);

	worker->started = !error;
	if (!error)
		return;
	inbox_stop_listening(plugin);
	alarm_raise(plugin, "start_up", "worker", "restart OpenSM",
		    "the plugin's thread could not start, so policy changes only at SIGHUP: %s",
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
	if (worker->wake_fd >= 0)
		close(worker->wake_fd);
	free(worker);
	plugin->worker = NULL;
}

void worker_wake(struct plugin *plugin)
{
	if (plugin->worker->wake_fd >= 0)
		eventfd_write(plugin->worker->wake_fd, 1);
}

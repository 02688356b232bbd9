/* SPDX-License-Identifier: BSD-2-Clause */
/* The worker thread, and the engine's lock. */
#include "engine/service/service.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "engine/core/alarm.h"
#include "engine/core/error.h"
#include "engine/core/feature.h"
#include "engine/engine.h"
#include "engine/request/inbox.h"
#include "engine/service/helper_process.h"
#include "engine/service/helper_store.h"
#include "engine/service/metrics.h"
#include "engine/service/socket.h"
#include "engine/store/folder_store.h"

#define SWEEP_GIVES_WAY_FOR (2 * SECOND)

struct service {
	struct clients clients;
	struct engine *engine;
	struct socket_keeper *socket;
	struct pollfd helper; /* the worker's own copy, as it polls without the lock */

	pthread_mutex_t lock;
	pthread_mutex_t turnstile; /* keeps a busy thread from starving the other */
	pthread_cond_t progress;   /* the worker has done a step */

	pthread_t worker;
	bool has_worker;
	int wake_fd;
	bool stopping; /* under the lock */
};

static void wake_worker(struct service *service)
{
	if (service->wake_fd >= 0)
		eventfd_write(service->wake_fd, 1);
}

static void take_turn(struct service *service)
{
	pthread_mutex_lock(&service->turnstile);
	pthread_mutex_lock(&service->lock);
	pthread_mutex_unlock(&service->turnstile);
}

void service_lock(struct service *service)
{
	atomic_fetch_add(&service->engine->sweeps_waiting, 1);
	take_turn(service);
	atomic_fetch_sub(&service->engine->sweeps_waiting, 1);
}

void service_unlock(struct service *service)
{
	if (service->engine->phase == PHASE_IDLE)
		wake_worker(service);
	pthread_mutex_unlock(&service->lock);
}

void service_let_changes_run(struct service *service)
{
	const struct engine *engine = service->engine;
	struct timespec deadline = clock_timespec(clock_monotonic() + SWEEP_GIVES_WAY_FOR);
	uint64_t last = engine->changes_queued;

	wake_worker(service);
	while (engine_is_master(engine) && engine->changes_dequeued < last &&
	       !engine->changes_wait_for_store && !engine_is_stopping(engine))
		if (pthread_cond_clockwait(&service->progress, &service->lock, CLOCK_MONOTONIC,
					   &deadline) == ETIMEDOUT)
			break;
}

static struct control_server *server_of(struct clients *clients)
{
	return socket_server(((struct service *)clients)->socket);
}

static struct shared_store *shared_store_of(struct clients *clients)
{
	return ((struct service *)clients)->engine->shared_store;
}

static bool is_waiting(struct clients *clients, uint64_t ticket)
{
	if (ticket & FORWARDED_TICKET)
		return helper_store_is_waiting(shared_store_of(clients), ticket);
	return control_is_waiting(server_of(clients), ticket);
}

static void reply(struct clients *clients, uint64_t ticket, enum request_error error,
		  const struct diags *diags, json_t *result)
{
	if (ticket & FORWARDED_TICKET)
		helper_store_reply(shared_store_of(clients), ticket, error, diags, result);
	else
		control_reply(server_of(clients), ticket, request_error_exit_status(error),
			      request_error_code(error), diags, result);
}

static void on_request(void *context, uint64_t ticket, const struct control_peer *peer,
		       json_t *body)
{
	struct service *service = context;

	take_turn(service);
	engine_submit(service->engine, ticket, peer, body);
	pthread_mutex_unlock(&service->lock);
}

static void serve(struct service *service, bool busy)
{
	struct control_server *server = socket_server(service->socket);
	struct pollfd fds[CONTROL_MAX_POLLFDS + 2];
	size_t count = server ? control_pollfds(server, fds) : 0;
	eventfd_t wakes;

	fds[count] = (struct pollfd){ .fd = service->wake_fd, .events = POLLIN };
	fds[count + 1] = service->helper;
	if (poll(fds, count + (service->helper.fd < 0 ? 1 : 2),
		 busy ? 0 : (int)(ENGINE_TICK / MILLISECOND)) < 0)
		return;
	if (fds[count].revents)
		eventfd_read(service->wake_fd, &wakes);
	if (server)
		control_serve(server, fds, count);
}

/* Returns whether there is more to do at once. */
static bool work_once(struct service *service)
{
	struct engine *engine = service->engine;
	struct shared_store *store = engine->shared_store;
	struct forwarded request;
	bool busy;

	while (store && helper_store_take_request(store, &request)) {
		engine_submit(engine, request.ticket, &request.principal, request.body);
		json_decref(request.body);
	}
	busy = engine_work(engine);
	socket_tick(service->socket, engine_now(engine));
	return (store && helper_store_prepare_poll(store, &service->helper)) || busy;
}

static void *work(void *context)
{
	struct service *service = context;
	struct engine *engine = service->engine;
	bool stopping = false, busy = false;

	while (!stopping) {
		serve(service, busy);
		take_turn(service);
		stopping = service->stopping || engine_is_stopping(engine);
		if (!stopping)
			busy = work_once(service);
		pthread_cond_signal(&service->progress);
		pthread_mutex_unlock(&service->lock);
	}
	return NULL;
}

/* Without the worker, the policy is still enforced at sweeps. */
static void start_worker(struct service *service)
{
	int error = pthread_create(&service->worker, NULL, work, service);

	service->has_worker = !error;
	if (!error)
		return;
	socket_close(service->socket);
	service->socket = NULL;
	alarm_raise(service->engine, ALARM_START_UP, "worker", "restart OpenSM",
		    "the plugin's thread could not start, so policy changes only at SIGHUP: %s",
		    strerror(error));
}

static int start_shared_store(struct engine *engine)
{
	char program[PATH_MAX];

	if (!store_is_wanted(&engine->options.store))
		return 0;
	helper_find(program);
	engine->shared_store = helper_store_new(&engine->options, program);
	return engine->shared_store ? 0 : -ENOMEM;
}

static int start_engine(struct service *service, const char *options)
{
	struct engine *engine = service->engine;
	struct diags bad_options = { 0 };
	int error;

	engine->clock = &system_clock;
	engine->clients = &service->clients;
	options_parse(&engine->options, options, &bad_options);
	engine->store = folder_store_new(engine);
	error = engine->store ? start_shared_store(engine) : -ENOMEM;
	error = error ? error : engine_open(engine, &bad_options);
	diags_free(&bad_options);
	/* The socket shows whether another manager uses the folder, so it comes before any save. */
	error = error ? error : socket_open(engine, on_request, service, &service->socket);
	error = error ? error : engine_start(engine);
	if (!error)
		features_add(engine, &metrics_feature);
	return error;
}

int service_start(struct engine *engine, const char *options, struct service **made)
{
	struct service *service = calloc(1, sizeof(*service));
	int error;

	*made = service;
	if (!service)
		return -ENOMEM;
	service->clients = (struct clients){ is_waiting, reply };
	service->engine = engine;
	service->helper.fd = -1;
	pthread_mutex_init(&service->lock, NULL);
	pthread_mutex_init(&service->turnstile, NULL);
	pthread_cond_init(&service->progress, NULL);
	/* Without it, the worker only reacts a tick later. */
	service->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	service_lock(service);
	error = start_engine(service, options);
	if (!error)
		start_worker(service);
	pthread_mutex_unlock(&service->lock);
	return error;
}

void service_stop(struct service *service)
{
	if (!service)
		return;
	service_lock(service);
	service->stopping = true;
	wake_worker(service);
	pthread_mutex_unlock(&service->lock);
	if (service->has_worker)
		pthread_join(service->worker, NULL);

	engine_close(service->engine);
	socket_close(service->socket);
	folder_store_free(service->engine->store);
	/* By now the log has its last checkpoint, which the helper passes on. */
	helper_store_free(service->engine->shared_store);
	if (service->wake_fd >= 0)
		close(service->wake_fd);
	pthread_cond_destroy(&service->progress);
	pthread_mutex_destroy(&service->turnstile);
	pthread_mutex_destroy(&service->lock);
	free(service);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* The control socket's file. */
#include "engine/service/socket.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/core/alarm.h"
#include "engine/store/folder_store.h"
#include "engine/store/modes.h"
#include "engine/store/store.h"
#include "lib/base/file.h"
#include "lib/base/io_thread.h"

struct socket_keeper {
	struct engine *engine; /* NULL once the keeper is being closed */
	control_handler *handler;
	void *context;
	struct control_server *server;
	int64_t next_look;

	struct io_thread *thread;
	/* The thread's while it runs. */
	struct options options;
	bool listening;
	bool closing;
	struct control_server *fresh;
	int error;
};

static void look_after(void *context)
{
	struct socket_keeper *keeper = context;
	const struct options *options = &keeper->options;
	char path[PATH_MAX];

	if (keeper->closing) {
		control_close(keeper->server);
		return;
	}
	keeper->error = path_join(path, options->state_dir, CONTROL_SOCKET_NAME);
	if (keeper->error || (keeper->listening && access(path, F_OK) == 0))
		return;
	keeper->error = state_folder_share(options);
	if (!keeper->error)
		keeper->error = control_listen(options->state_dir, &options->access,
					       keeper->handler, keeper->context, &keeper->fresh);
	keeper->listening = !keeper->error;
}

static void take_result(void *context)
{
	struct socket_keeper *keeper = context;
	struct engine *engine = keeper->engine;

	if (keeper->closing)
		return;
	if (!keeper->server)
		keeper->server = keeper->fresh;
	else if (keeper->fresh)
		control_listen_anew(keeper->server, keeper->fresh);
	keeper->fresh = NULL;
	if (!engine)
		return;
	engine->store_taken = keeper->error == -EADDRINUSE;
	if (!keeper->error)
		alarm_clear(engine, ALARM_CONTROL_SOCKET, "");
	else
		alarm_raise(engine, ALARM_CONTROL_SOCKET, "",
			    "give each OpenSM a writable state folder of its own",
			    "cannot listen on %s/" CONTROL_SOCKET_NAME ": %s",
			    engine->options.state_dir, store_strerror(keeper->error));
}

int socket_open(struct engine *engine, control_handler *handler, void *context,
		struct socket_keeper **made)
{
	struct socket_keeper *keeper = calloc(1, sizeof(*keeper));

	if (!keeper)
		return -ENOMEM;
	keeper->engine = engine;
	keeper->handler = handler;
	keeper->context = context;
	keeper->options = engine->options;
	keeper->thread =
		io_thread_new(look_after, take_result, keeper, engine->options.disk_timeout);
	if (!keeper->thread) {
		free(keeper);
		return -ENOMEM;
	}
	*made = keeper;
	return folder_store_await(engine, keeper->thread);
}

void socket_close(struct socket_keeper *keeper)
{
	if (!keeper)
		return;
	/* The engine may be closed already, and waiting takes the result of the last look. */
	keeper->engine = NULL;
	if (io_thread_wait(keeper->thread) == 0) {
		keeper->closing = true;
		io_thread_start(keeper->thread);
	}
	if (io_thread_free(keeper->thread))
		free(keeper);
}

/* A state folder that does not answer is persist.c's alarm. */
void socket_tick(struct socket_keeper *keeper, int64_t now)
{
	if (io_thread_poll(keeper->thread) || now < keeper->next_look)
		return;
	keeper->next_look = now + SECOND;
	io_thread_start(keeper->thread);
}

struct control_server *socket_server(const struct socket_keeper *keeper)
{
	return keeper ? keeper->server : NULL;
}

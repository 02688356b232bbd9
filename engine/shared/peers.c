/* SPDX-License-Identifier: BSD-2-Clause */
/* Announcements. */
#include "engine/shared/peers.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/shared/view.h"

#define ANNOUNCE_EVERY (300 * MILLISECOND)

/* What the others must hear of at once. */
struct news {
	enum role role;
	bool serves;
	size_t ports;
	uint64_t history;
	uint64_t distrusts;
};

struct peers {
	struct news told;
	int64_t next_announcement;
};

int peers_create(struct engine *engine)
{
	engine->peers = calloc(1, sizeof(*engine->peers));
	return engine->peers ? 0 : -ENOMEM;
}

void peers_destroy(struct engine *engine)
{
	free(engine->peers);
}

static struct news news_of(struct engine *engine)
{
	const struct shared *self = engine->shared;
	/* A master that only examines its ports again is not to lose the epoch for that. */
	bool leads = engine_is_master(engine) || (engine->role == ROLE_REDISCOVERING &&
						  engine->backend->sm_state(engine) == SM_MASTER);

	return (struct news){
		.role = engine->role,
		/* With no head to go by, it is `apply` that makes one. */
		.serves = engine_is_master(engine) &&
			  (view_has_epoch(engine) || self->verdict == VERDICT_WENT_BACK ||
			   !self->head.mark.history),
		.ports = leads ? engine->ports.count : 0,
		.history = engine->state.followed.history,
		.distrusts = self->saw_it_go_back ? self->head.mark.history : 0,
	};
}

static bool is_same_news(const struct news *a, const struct news *b)
{
	return a->role == b->role && a->serves == b->serves && a->ports == b->ports &&
	       a->history == b->history && a->distrusts == b->distrusts;
}

static json_t *announcement(const struct engine *engine, const struct news *news)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	return json_pack("{so so ss ss sb sI sI sI sI sI}", "guid",
			 json_guid(engine_settings(engine).sm_guid), "host", json_text(host),
			 "version", PACKAGE_VERSION, "role", engine_role_name(engine), "serves",
			 news->serves, "ports", (json_int_t)news->ports, "generation",
			 (json_int_t)engine->state.generation, "history", (json_int_t)news->history,
			 "epoch", (json_int_t)engine->state.followed.epoch, "distrusts",
			 (json_int_t)news->distrusts);
}

void peers_announce(struct engine *engine, int64_t now)
{
	struct peers *peers = engine->peers;
	enum verdict verdict = engine->shared->verdict;
	struct news news = news_of(engine);
	json_t *manager;

	/* In another fabric's store, what we said would be taken for one of its managers' word. */
	if (verdict == VERDICT_NONE || verdict == VERDICT_FOREIGN ||
	    (now < peers->next_announcement && is_same_news(&news, &peers->told)))
		return;
	manager = announcement(engine, &news);
	if (!manager)
		return;
	engine->shared_store->class->announce(engine->shared_store, manager);
	json_decref(manager);
	peers->told = news;
	peers->next_announcement = now + ANNOUNCE_EVERY;
}

bool peers_have_server(const struct engine *engine)
{
	const json_t *managers = engine->shared->managers;

	for (size_t i = 0; i < json_array_size(managers); i++) {
		const json_t *manager = json_array_get(managers, i);

		if (json_member_true(manager, "alive") && json_member_true(manager, "serves") &&
		    json_member_guid(manager, "guid") != engine_settings(engine).sm_guid)
			return true;
	}
	return false;
}

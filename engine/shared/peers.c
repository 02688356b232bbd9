/* SPDX-License-Identifier: BSD-2-Clause */
/* Announcements. */
#include "engine/shared/peers.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/core/alarm.h"
#include "engine/shared/view.h"

#define ANNOUNCE_EVERY (300 * MILLISECOND)

/* What the others must hear of at once. */
struct news {
	enum role role;
	bool serves;
	size_t ports;
	uint64_t history;
	uint64_t distrusts;
	bool preferred;
};

struct peers {
	struct news told;
	int64_t next_announcement;
	enum rank rank;
	uint64_t preferred; /* the manager that `rank` is for */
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

/*
 * Only a committed choice counts, and the chosen manager must have followed it. A master keeps its
 * rank until that one has its own, or a third could win in between.
 */
void peers_follow_preference(struct engine *engine)
{
	const struct shared *self = engine->shared;
	struct peers *peers = engine->peers;
	bool trusted = self->head.mark.history &&
		       (self->verdict == VERDICT_TRUSTED || self->verdict == VERDICT_NONE);
	uint64_t preferred = trusted ? self->head.state.preferred : engine->state.preferred;
	bool is_ours = preferred == engine_settings(engine).sm_guid;
	bool gives_way =
		preferred && !is_ours && preferred != peers->preferred && engine_is_master(engine);

	/* The sweep has just asked who outranks whom, and the answer must hold. */
	if (!engine->backend->set_rank || engine->phase == PHASE_CONFIGURING)
		return;
	if (gives_way ? json_member_true(view_manager(self, preferred), "preferred") :
			!is_ours || preferred == engine->state.preferred) {
		peers->preferred = preferred;
		peers->rank = is_ours ? RANK_FIRST : RANK_BELOW_FIRST;
	}
	engine->backend->set_rank(engine, peers->preferred ? peers->rank : RANK_AS_CONFIGURED);
	if (gives_way && peers->preferred == preferred)
		engine_request_sweep(engine);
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
		.preferred = engine->peers->preferred && engine->peers->rank == RANK_FIRST,
	};
}

static bool is_same_news(const struct news *a, const struct news *b)
{
	return a->role == b->role && a->serves == b->serves && a->ports == b->ports &&
	       a->history == b->history && a->distrusts == b->distrusts &&
	       a->preferred == b->preferred;
}

static json_t *announcement(const struct engine *engine, const struct news *news)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	return json_pack("{so so ss ss sb sI sI sI sI sI sI sb sI}", "guid",
			 json_guid(engine_settings(engine).sm_guid), "host", json_text(host),
			 "version", PACKAGE_VERSION, "role", engine_role_name(engine), "serves",
			 news->serves, "ports", (json_int_t)news->ports, "generation",
			 (json_int_t)engine->state.generation, "history", (json_int_t)news->history,
			 "epoch", (json_int_t)engine->state.followed.epoch, "distrusts",
			 (json_int_t)news->distrusts, "sequence",
			 (json_int_t)engine->state.followed.sequence, "preferred", news->preferred,
			 "alarms", (json_int_t)alarms_count(engine));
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

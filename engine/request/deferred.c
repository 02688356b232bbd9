/* SPDX-License-Identifier: BSD-2-Clause */
/* Replies that wait. */
#include "engine/request/deferred.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "engine/core/feature.h"
#include "engine/request/carry_out.h"
#include "engine/request/change.h"
#include "engine/round/round.h"
#include "engine/shared/commit.h"

/* Long enough for etcd to elect a leader, and for a write to be tried again. */
#define COMMIT_PATIENCE (8 * SECOND)
#define SHUTTING_DOWN "OpenSM is shutting down"

struct deferred {
	uint64_t ticket;
	int64_t until;
	int64_t commit_until;
	struct request request; /* its body and principal are gone */
	enum request_error error;
	uint64_t generation;
	char files_digest[DIGEST_TEXT_SIZE];
};

struct deferreds ARRAY_OF(struct deferred);

static bool awaits_commit(const struct engine *engine, const struct deferred *deferred, int64_t now)
{
	uint64_t write = deferred->request.write;
	enum commit_outcome outcome = commit_outcome(engine, write);

	if (outcome == COMMIT_PENDING)
		return now < deferred->commit_until;
	return outcome == COMMIT_DONE && engine_is_master(engine) && now < deferred->until &&
	       (rounds_owe_grants(engine, write) ||
		(deferred->request.awaiting.count && engine_round_is_open(engine)));
}

static void end_commit(struct engine *engine, struct deferred *deferred)
{
	struct request *request = &deferred->request;
	bool committed = commit_outcome(engine, request->write) == COMMIT_DONE;
	bool confirmed = carry_out_late(engine, request);
	struct buf obstacle = { 0 };

	request->write = 0;
	if (committed && confirmed)
		return;
	engine->statistics.applies_failed += !deferred->error && request->wants_round;
	deferred->error = deferred->error ? deferred->error : ERROR_UNCONFIRMED;
	if (committed)
		return;
	if (!commit_obstacle(engine, &obstacle))
		buf_puts(&obstacle, "this manager could not write to the shared store in time");
	deferred->error = request_fail(
		request, ERROR_NO_STORE,
		"%s; so the change is known only here, where it revokes keys and grants none, and "
		"it is shared or merged once that is mended: see `ibtenant status`",
		buf_text(&obstacle));
	buf_free(&obstacle);
}

static bool awaits_features(struct engine *engine, const struct deferred *deferred,
			    struct diags *diags)
{
	return !deferred->error && deferred->request.wants_round &&
	       features_unfinished(engine, deferred->generation, diags);
}

static void end(struct engine *engine, struct deferred *deferred, const char *why_early)
{
	struct request *request = &deferred->request;

	if (request->write)
		end_commit(engine, deferred);
	if (request->wants_round)
		conclude_late(engine, request, deferred->files_digest);
	if (why_early && awaits_features(engine, deferred, NULL))
		request_fail(request, ERROR_UNCONFIRMED,
			     "the change is in force, but not every QoS table is written yet: %s",
			     why_early);
	if (!deferred->error && request->diags.errors)
		deferred->error = ERROR_UNCONFIRMED;
	request_reply(engine, deferred->ticket, deferred->error, request);
}

/* Returns whether it did. */
static bool end_if_due(struct engine *engine, struct deferred *deferred, int64_t now)
{
	if (engine_is_stopping(engine)) {
		end(engine, deferred, SHUTTING_DOWN);
		return true;
	}
	if (deferred->request.write && awaits_commit(engine, deferred, now))
		return false;
	if (deferred->request.write)
		end_commit(engine, deferred);
	if (!awaits_features(engine, deferred, &deferred->request.diags))
		end(engine, deferred, NULL);
	else if (now >= deferred->until)
		end(engine, deferred,
		    "the plugin goes on, and `ibtenant status` shows when it is done");
	else
		return false;
	return true;
}

/* If the store is known to be away, the caller hears so at once. */
static int64_t commit_deadline(const struct engine *engine)
{
	return commit_is_near(engine) ? engine_now(engine) + COMMIT_PATIENCE : 0;
}

bool deferred_take(struct engine *engine, const struct envelope *envelope, enum request_error error,
		   const struct request *request)
{
	struct deferred deferred = { .ticket = envelope->ticket,
				     .until = envelope->since + envelope->patience,
				     .commit_until = commit_deadline(engine),
				     .request = *request,
				     .error = error,
				     .generation = engine->state.generation };

	if (!awaits_features(engine, &deferred, NULL) &&
	    (!request->write ||
	     (!request->awaiting.count && commit_outcome(engine, request->write) == COMMIT_DONE &&
	      !rounds_owe_grants(engine, request->write))))
		return false;
	memcpy(deferred.files_digest, engine->policy->bundle->files_digest,
	       sizeof(deferred.files_digest));
	if (!array_add(engine->deferreds, deferred))
		end(engine, &deferred, "there is no memory to wait for them");
	engine->deferreds->failed = false;
	return true;
}

void deferred_release(struct engine *engine, int64_t now)
{
	array_keep_if(deferred, engine->deferreds, !end_if_due(engine, deferred, now));
}

bool deferred_has_trial(const struct engine *engine)
{
	array_for_each(deferred, engine->deferreds)
		if (deferred->request.trial)
			return true;
	return false;
}

int deferred_create(struct engine *engine)
{
	engine->deferreds = calloc(1, sizeof(*engine->deferreds));
	return engine->deferreds ? 0 : -ENOMEM;
}

void deferred_destroy(struct engine *engine)
{
	if (!engine->deferreds)
		return;
	array_for_each(deferred, engine->deferreds)
		end(engine, deferred, SHUTTING_DOWN);
	array_free(engine->deferreds);
	free(engine->deferreds);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Hands the store its saves, and takes their results. */
#include "engine/store/persist.h"

#include <errno.h>
#include <stdlib.h>

#include "engine/core/alarm.h"
#include "engine/ports/changing.h"
#include "engine/ports/ports.h"
#include "engine/store/safety_net.h"

#define FIX_FULL "free space in the state folder or make it writable; until then nothing is granted"
#define FIX_HUNG \
	"check the disk or file server that holds the state folder; until then nothing is granted"
/* A save may find that the log has to start afresh, or that the safety net is gone. */
#define SAVES_IN_A_ROW 3

struct persist {
	struct stored_state stored; /* as the store last had it */
	bool stored_in_doubt;       /* a write of the state has failed since */
	uint64_t saves;             /* started so far */
	bool running;               /* the store has the last of them, and the log's files */
	bool overdue;
	int64_t next_tidy;

	/* What the last save came to. */
	int log_error;
	int state_error;
	int net_error;
	bool net_due;
	bool unfinished;
};

static int take_snapshot(struct engine *engine)
{
	struct recorder recorder = options_recorder(&engine->options);
	struct view *view = ports_view(engine);
	struct alarm_list alarms = { 0 };
	int error = -ENOMEM;

	recorder.followed = engine->shared_store ? &engine->state.followed : NULL;
	alarms_list(engine, &alarms);
	if (view && !alarms.failed) {
		record_snapshot(engine->log, &recorder, view, engine_role_name(engine),
				alarms.items, alarms.count);
		engine->snapshot_due = false;
		engine->statistics.snapshots++;
		error = 0;
	}
	array_free(&alarms);
	view_free(view);
	return error;
}

/* A restart may find them out of reach. With a shared store, it must find what a head would say. */
static bool add_unconfirmed_ports(const struct engine *engine, struct port_notes *notes)
{
	if (engine->shared && engine_is_master(engine))
		return changing_add_unconfirmed(engine, notes);
	return changing_add_old_keys(engine, notes);
}

static int start_save(struct engine *engine, enum save_task task)
{
	struct persist *self = engine->persist;
	struct save *save = &engine->store->save;
	bool wants_snapshot = engine->snapshot_due || log_wants_snapshot(engine->log);
	bool holds_changed = !holds_equal(&self->stored.notes.holds, &engine->state.notes.holds);

	save->task = task;
	save->log_error = wants_snapshot ? take_snapshot(engine) : 0;
	save->log = log_lend(engine->log);
	if (!save->log)
		return self->log_error = -ENOMEM;
	save->state_error = stored_state_copy(&engine->state, &save->state);
	if (!save->state_error && !add_unconfirmed_ports(engine, &save->state.notes))
		save->state_error = -ENOMEM;
	if (engine->store_taken)
		save->state_error = -EBUSY;
	save->net_error = 0;
	save->save_state =
		self->stored_in_doubt || !stored_state_equal(&self->stored, &save->state);
	save->save_net = safety_net_render(engine, self->net_due || holds_changed, &save->net);
	self->saves++;
	self->running = true;
	engine->store->class->start_save(engine->store);
	return 0;
}

static void review_files(struct engine *engine, const struct save *save)
{
	int error = log_signing_error(engine->log);

	if (error)
		alarm_raise(
			engine, ALARM_LOG_UNSIGNED, "", "check the signing key in the state folder",
			"the audit log's checkpoints cannot be signed: %s", store_strerror(error));
	else
		alarm_clear(engine, ALARM_LOG_UNSIGNED, "");
	if (log_damage(engine->log))
		alarm_raise(
			engine, ALARM_LOG_DAMAGED, "",
			"run `ibtenant audit verify` and keep a copy; a restart clears this alarm",
			"the audit log is damaged: %s", log_damage(engine->log));
	if (save->protect_error)
		alarm_raise(engine, ALARM_STATE_EXPOSED, "",
			    "make the user that OpenSM runs as the owner of all its files",
			    "cannot close the files in %s to other users: %s",
			    engine->options.state_dir, store_strerror(save->protect_error));
	else
		alarm_clear(engine, ALARM_STATE_EXPOSED, "");
}

static void take_result(struct engine *engine)
{
	struct persist *self = engine->persist;
	struct save *save = &engine->store->save;

	log_take_back(engine->log, save->log);
	if (save->save_state)
		self->stored_in_doubt = save->state_error;
	if (save->state_error) {
		stored_state_clear(&save->state);
	} else {
		stored_state_clear(&self->stored);
		self->stored = save->state;
	}
	buf_free(&save->net);
	json_decref(save->actor);
	save->actor = NULL;
	self->log_error = save->log_error;
	self->state_error = save->state_error;
	self->net_error = save->net_error;
	self->net_due = save->save_net;
	self->unfinished = (!save->log_error && log_wants_snapshot(engine->log)) ||
			   (!save->state_error && !save->net_error && save->save_net);
	self->running = self->overdue = false;
	if (save->task == SAVE_AND_TIDY)
		review_files(engine, save);
}

static void note_overdue(struct engine *engine)
{
	struct persist *self = engine->persist;
	int lock = log_note_overdue(engine->log);

	self->log_error = self->state_error = -ETIME;
	if (!self->overdue)
		engine->store->class->fall_behind(engine->store, lock);
	self->overdue = true;
}

/* Returns what the store's collect() does. */
static int collect(struct engine *engine, bool wait)
{
	int busy = engine->store->class->collect(engine->store, wait);

	if (!busy && engine->persist->running)
		take_result(engine);
	else if (busy == -ETIME && engine->persist->running)
		note_overdue(engine);
	return busy;
}

static void report_one(struct engine *engine, enum alarm_kind kind, const char *what, int error,
		       struct diags *diags)
{
	const char *folder = engine->options.state_dir;
	const char *fix = error == -ETIME ? FIX_HUNG : FIX_FULL;

	if (!error) {
		alarm_clear(engine, kind, "");
		return;
	}
	alarm_raise(engine, kind, "", fix, "cannot write %s in %s: %s", what, folder,
		    store_strerror(error));
	if (diags)
		diag_error(diags, NOWHERE, "cannot write %s in %s: %s; %s", what, folder,
			   store_strerror(error), fix);
}

static int report(struct engine *engine, struct diags *diags)
{
	const struct persist *self = engine->persist;
	int state_error = self->state_error ? self->state_error : self->net_error;

	report_one(engine, ALARM_LOG_UNWRITABLE, "the audit log", self->log_error, diags);
	report_one(engine, ALARM_STATE_UNWRITABLE,
		   self->state_error ? "the last good policy" : STORE_PARTITION_FILE, state_error,
		   diags);
	return self->log_error ? self->log_error : state_error;
}

uint64_t persist_mark(const struct engine *engine)
{
	return engine->persist->saves;
}

int persist_until(struct engine *engine, uint64_t mark, bool wait, struct diags *diags)
{
	struct persist *self = engine->persist;
	int busy;

	/* A save that began before the mark may lack what the caller is waiting for. */
	while (!(busy = collect(engine, wait)) && (self->saves == mark || self->unfinished)) {
		if (self->saves - mark >= SAVES_IN_A_ROW) {
			self->log_error = self->log_error ? self->log_error : -EIO;
			break;
		}
		if (start_save(engine, SAVE_PLAIN))
			break;
	}
	return busy == -EINPROGRESS ? busy : report(engine, diags);
}

int persist(struct engine *engine, struct diags *diags)
{
	return persist_until(engine, persist_mark(engine), true, diags);
}

void persist_soon(struct engine *engine)
{
	if (collect(engine, false) || start_save(engine, SAVE_PLAIN))
		engine->persist->next_tidy = 0;
}

int persist_rotate_key(struct engine *engine, const struct control_peer *actor)
{
	struct save *save = &engine->store->save;
	int error = collect(engine, true);

	if (error)
		return error;
	json_decref(save->actor);
	save->actor = record_actor(actor);
	error = save->actor ? start_save(engine, SAVE_AND_ROTATE_KEY) : -ENOMEM;
	if (!error)
		error = collect(engine, true);
	return error ? error : save->rotate_error;
}

void persist_tick(struct engine *engine, int64_t now)
{
	struct persist *self = engine->persist;
	int busy = collect(engine, false);

	if (busy == -EINPROGRESS)
		return;
	report(engine, NULL);
	if (busy)
		return;
	if (self->unfinished) {
		start_save(engine, SAVE_PLAIN);
	} else if (now >= self->next_tidy) {
		self->next_tidy = now + SECOND;
		start_save(engine, SAVE_AND_TIDY);
	}
}

int persist_load(struct engine *engine, struct found_state *found, struct diags *diags)
{
	int error = engine->store->class->load(engine->store, found, diags);

	return error ? error : stored_state_copy(&found->state, &engine->persist->stored);
}

int persist_create(struct engine *engine)
{
	int error;

	engine->persist = calloc(1, sizeof(*engine->persist));
	if (!engine->persist)
		return -ENOMEM;
	error = engine->store->class->open(engine->store, &engine->log);
	if (!error)
		log_set_generation(engine->log, log_last_generation(engine->log));
	return error;
}

void persist_destroy(struct engine *engine)
{
	struct persist *self = engine->persist;

	if (!self)
		return;
	if (engine->log && collect(engine, true) == 0) {
		record_stop(engine->log);
		engine->store->class->close_log(engine->store, engine->log);
	} else if (self->running) {
		/* Its files are lent out, so this only frees it. */
		log_close(engine->log);
	}
	engine->log = NULL;
	stored_state_clear(&self->stored);
	free(self);
}

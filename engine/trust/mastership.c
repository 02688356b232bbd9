/* SPDX-License-Identifier: BSD-2-Clause */
/* Looks for other masters, in MasterSMLID and by SMInfo. */
#include "engine/trust/mastership.h"

#include <errno.h>
#include <stdlib.h>

#include "engine/core/alarm.h"
#include "engine/ports/lapse.h"
#include "engine/shared/follow.h"
#include "engine/trust/managers.h"

/* Shorter than any takeover, so a pause that allowed one always makes the proof too old. */
#define PROOF_LASTS (200 * MILLISECOND)
#define LOOK_EVERY (5 * SECOND)
#define ASK_RIVAL_EVERY SECOND

/* Another manager that acts as master at the same time. */
struct rival {
	uint64_t guid; /* 0 for none */
	uint16_t lid;
};

struct mastership {
	int64_t proved_at; /* monotonic */
	int64_t next_look;
	uint16_t predecessor; /* its LID stays in our port until our sweep has written ours */
	bool sees_partner;    /* at the last sweep */
	struct rival rival;
};

int mastership_create(struct engine *engine)
{
	engine->mastership = calloc(1, sizeof(*engine->mastership));
	return engine->mastership ? 0 : -ENOMEM;
}

void mastership_destroy(struct engine *engine)
{
	free(engine->mastership);
}

/* `named` is a port's MasterSMLID. Returns it, or 0 if it stands for no master or for us. */
static uint16_t other_master(const struct own_lids *own, uint16_t named)
{
	if (named > MAX_UNICAST_LID || named == own->lid)
		return 0;
	return named == own->former_lid ? 0 : named;
}

/* What discovery has read of masters, past and present. */
struct traces {
	uint16_t other; /* the LID of another master that some switch names, or 0 */
	bool ours;      /* some switch, or our own port, names us */
	bool partner;   /* another subnet manager is running in management */
};

static struct traces find_traces(const struct engine *engine, const struct fabric *fabric,
				 const struct own_lids *lids)
{
	struct traces traces = { 0 };

	for (size_t i = 0; i < fabric->endport_count; i++) {
		const struct fabric_port *port = fabric->endports[i];
		uint16_t other = other_master(lids, port->master_lid);
		bool own = port->guid == fabric->sm_guid;

		traces.partner |=
			!own && port->is_sm && may_manage(engine->policy, claimant_of(port));
		/* A host could say anything. */
		if ((!own && port->node->type != NODE_SWITCH) || !port->master_lid ||
		    port->master_lid > MAX_UNICAST_LID)
			continue;
		traces.ours |= !other;
		if (other && !own)
			traces.other = other;
	}
	return traces;
}

/* A power cut wipes out all traces, those of a partner's time as master too. */
static void review_partner(struct engine *engine, const struct traces *traces)
{
	struct stored_state *state = &engine->state;

	if (state->has_partner && !engine_is_master(engine) && !traces->ours)
		lapse_note(engine, LAPSE_OTHER_MASTER);
	engine->mastership->sees_partner = traces->partner;
	state->has_partner |= traces->partner;
}

void mastership_note_applied(struct engine *engine)
{
	engine->state.has_partner = engine->mastership->sees_partner;
}

/* One outside management is not asked, as that would show it the M_Key. Its writes are lapses. */
static struct rival manager_with_lid(const struct engine *engine, const struct fabric *fabric,
				     uint16_t lid)
{
	for (size_t i = 0; i < fabric->endport_count; i++) {
		const struct fabric_port *port = fabric->endports[i];

		if (port->is_sm && port->lid == lid && port->guid != fabric->sm_guid &&
		    !is_foreign_manager(engine, claimant_of(port)))
			return (struct rival){ port->guid, lid };
	}
	return (struct rival){ 0 };
}

static bool claims_to_be_master(struct engine *engine, const struct rival *rival)
{
	return rival->guid && engine->backend->claims_mastership(engine, rival->guid);
}

static void raise_contested(struct engine *engine, uint64_t guid)
{
	struct buf name = { 0 };

	policy_port_name(engine->policy, guid, &name);
	alarm_raise(engine, ALARM_SECOND_MASTER, "",
		    "stop one of the two, and give both the same sm_key before you start it again",
		    "the subnet manager on %s is master too, so no key is granted",
		    buf_text(&name));
	buf_free(&name);
}

/* `other` is the LID of another master that the devices name, or 0. */
static void review_rival(struct engine *engine, const struct fabric *fabric, uint16_t other)
{
	struct mastership *self = engine->mastership;
	bool was_contested = self->rival.guid;
	struct rival rival = { 0 };

	if (other || was_contested)
		rival = manager_with_lid(engine, fabric, other ? other : self->rival.lid);
	if (claims_to_be_master(engine, &rival)) {
		self->rival = rival;
		raise_contested(engine, rival.guid);
	} else {
		mastership_forget(engine);
	}
	/* While a contest lasts nothing is granted, so the ports are examined again at its end. */
	if (was_contested ? !self->rival.guid : other)
		lapse_note(engine, LAPSE_OTHER_MASTER);
}

/* `lid` is that of another master that the devices name, or 0. Returns a GUID, or 0. */
static uint64_t last_other_master(const struct engine *engine, const struct fabric *fabric,
				  uint16_t lid)
{
	for (size_t i = 0; lid && i < fabric->endport_count; i++)
		if (fabric->endports[i]->lid == lid)
			return fabric->endports[i]->guid;
	return engine->state.standby ? engine_settings(engine).former_master_guid : 0;
}

void mastership_examine(struct engine *engine, const struct fabric *fabric)
{
	struct mastership *self = engine->mastership;
	struct own_lids lids = { 0 };
	bool answered = engine->backend->read_own_lids(engine, &lids);
	struct traces traces;
	uint16_t other;

	self->predecessor = answered ? other_master(&lids, lids.master_lid) : 0;
	self->proved_at = answered ? engine_now(engine) : 0;
	if (!fabric) {
		bool names_us = answered && lids.master_lid && !self->predecessor;

		/* Only our own port can tell, and this sweep goes on to overwrite what it says. */
		if (self->predecessor ||
		    (engine->state.has_partner && !engine_is_master(engine) && !names_us))
			lapse_note(engine, LAPSE_OTHER_MASTER);
		return;
	}
	traces = find_traces(engine, fabric, &lids);
	review_partner(engine, &traces);
	other = self->predecessor ? self->predecessor : traces.other;
	review_rival(engine, fabric, other);
	follow_note_other_master(engine, last_other_master(engine, fabric, other),
				 self->rival.guid);
}

void mastership_forget(struct engine *engine)
{
	engine->mastership->rival = (struct rival){ 0 };
	alarm_clear(engine, ALARM_SECOND_MASTER, "");
}

bool mastership_prove(struct engine *engine)
{
	struct mastership *self = engine->mastership;
	struct own_lids lids = { 0 };
	uint16_t named;

	if (engine->state.lapse)
		return false;
	if (self->proved_at && engine_now(engine) - self->proved_at < PROOF_LASTS)
		return true;
	if (!engine->backend->read_own_lids(engine, &lids))
		return false;
	named = other_master(&lids, lids.master_lid);
	if (!named)
		self->predecessor = 0;
	if (named && named != self->predecessor && named != self->rival.lid) {
		engine_log(engine, "the manager at LID %d has been master", named);
		lapse_note(engine, LAPSE_OTHER_MASTER);
		engine_request_sweep(engine);
		return false;
	}
	self->proved_at = engine_now(engine);
	return true;
}

void mastership_note_lids_written(struct engine *engine)
{
	engine->mastership->predecessor = 0;
}

bool mastership_is_contested(const struct engine *engine)
{
	return engine->mastership->rival.guid;
}

void mastership_tick(struct engine *engine, int64_t now)
{
	struct mastership *self = engine->mastership;

	if (!engine_may_start_round(engine) || now < self->next_look)
		return;
	if (mastership_prove(engine) && self->rival.guid &&
	    !claims_to_be_master(engine, &self->rival))
		engine_request_sweep(engine);
	self->next_look = engine_now(engine) + (self->rival.guid ? ASK_RIVAL_EVERY : LOOK_EVERY);
}

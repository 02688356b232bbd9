/* SPDX-License-Identifier: BSD-2-Clause */
/* Renders the safety net when what it says has changed. */
#include "engine/store/safety_net.h"

#include <errno.h>
#include <stdlib.h>

#include "engine/ports/ports.h"
#include "policy/render.h"

struct safety_net {
	struct decisions *decisions; /* as last noted; NULL unless we were master then */
	struct policy *policy;
	bool stale;
};

int safety_net_create(struct engine *engine)
{
	engine->safety_net = calloc(1, sizeof(*engine->safety_net));
	return engine->safety_net ? 0 : -ENOMEM;
}

void safety_net_destroy(struct engine *engine)
{
	if (!engine->safety_net)
		return;
	decisions_unref(engine->safety_net->decisions);
	policy_unref(engine->safety_net->policy);
	free(engine->safety_net);
}

/* Quarantine shows in the safety net, and a port that has left is no longer in it. */
static bool same_keys(const struct decisions *a, const struct decisions *b)
{
	if (a == b)
		return true;
	if (!a || !b || a->count != b->count)
		return false;
	for (size_t i = 0; i < a->count; i++)
		if (a->ports[i].guid != b->ports[i].guid ||
		    !a->ports[i].seen != !b->ports[i].seen ||
		    !pkeys_equivalent(a->ports[i].pkeys, b->ports[i].pkeys))
			return false;
	return true;
}

void safety_net_note(struct engine *engine, bool ports_changed)
{
	struct safety_net *net = engine->safety_net;
	struct decisions *current = engine_is_master(engine) ? engine->decisions : NULL;
	bool changed = net->policy != engine->policy || !same_keys(net->decisions, current);

	engine->ports.revision += changed || ports_changed;
	net->stale |= changed || (ports_changed && engine->state.notes.holds.count);
	decisions_unref(net->decisions);
	net->decisions = decisions_ref(current);
	policy_unref(net->policy);
	net->policy = policy_ref(engine->policy);
}

/* What a hold keeps from a port must not reach it by a failed upgrade either. */
static void render_with_holds(const struct engine *engine, const struct decisions *decisions,
			      struct buf *out)
{
	struct holding *holdings = calloc(decisions->count + 1, sizeof(*holdings));

	for (size_t i = 0; holdings && i < decisions->count; i++) {
		const struct decision *decision = &decisions->ports[i];
		const struct tracked_port *port = ports_lookup(&engine->ports, decision->guid);

		holdings[i] = (struct holding){ decision->guid, decision->pkeys };
		if (port_notes_hold(&engine->state.notes, decision->guid))
			holdings[i].pkeys = port ? keyset_pkeys(&port->kept) : (struct pkeys){ 0 };
	}
	if (holdings)
		render_holdings(engine->policy, holdings, decisions->count, out);
	else
		out->failed = true;
	free(holdings);
}

static void render_safety_net(struct engine *engine, struct buf *out)
{
	bool has_holds = engine_is_master(engine) && engine->state.notes.holds.count;
	struct decisions *decisions = engine_decisions(engine);

	if (!decisions)
		out->failed = true;
	else if (has_holds)
		render_with_holds(engine, decisions, out);
	else if (engine->state.in_force)
		render_partitions(decisions, out);
	else
		buf_puts(out, closed_partition_file);
	decisions_unref(decisions);
}

bool safety_net_render(struct engine *engine, bool regardless, struct buf *out)
{
	if (!regardless && !engine->safety_net->stale)
		return false;
	engine->safety_net->stale = false;
	render_safety_net(engine, out);
	return true;
}

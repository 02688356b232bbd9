/* SPDX-License-Identifier: BSD-2-Clause */
/* Edits and requests. */
#include "tests/sim/changes.h"

#include "tests/sim/cluster.h"
#include "tests/sim/disk.h"
#include "tests/sim/manager.h"
#include "tests/sim/run.h"

/* One of the set's bits, or 0. */
static unsigned int draw_host(unsigned int set)
{
	for (int skip = draw(__builtin_popcount(set)); skip; skip--)
		set &= set - 1;
	return set & -set;
}

static unsigned int free_hosts(const struct model *policy)
{
	const struct claim *claim = &notes_of(stage.master)->claim;
	unsigned int free = (1U << HOSTS) - 1;

	for (int i = 0; i < policy->tenant_count; i++)
		free &= ~policy->tenants[i].hosts;
	for (int i = 0; i < claim->lease_count; i++)
		free &= ~claim->leases[i]->tenant.hosts;
	return free;
}

static bool is_taken(const struct model *draft, int owner, uint16_t pkey)
{
	for (int i = 0; i < draft->tenant_count; i++)
		if (draft->tenants[i].owner == owner || draft->tenants[i].pkey == pkey)
			return true;
	return false;
}

static uint16_t spare_key(const struct model *draft)
{
	uint16_t pkey;

	do
		pkey = TENANT_KEY(draw(TENANT_KEYS));
	while (is_taken(draft, NONE, pkey));
	return pkey;
}

static int new_name(const struct model *draft)
{
	while (is_taken(draft, stage.tenant_names % TENANT_NAMES, 0))
		stage.tenant_names++;
	return stage.tenant_names++ % TENANT_NAMES;
}

static void trade(struct tenant *one, struct tenant *other, unsigned int moving)
{
	one->hosts ^= moving;
	other->hosts ^= moving;
}

static void edit_tenants(struct model *draft)
{
	enum kind {
		MOVE,
		TRADE,
		ADD,
		DROP,
		HEIR,
		SWAP_KEYS,
		REKEY,
		FOUND,
		CLOSE,
		STORAGE
	};
	static const enum kind kinds[] = { MOVE, MOVE,      TRADE, ADD,   ADD,   DROP,
					   HEIR, SWAP_KEYS, REKEY, FOUND, CLOSE, STORAGE };
	int count = draft->tenant_count, first = draw(count);
	struct tenant *one = &draft->tenants[first];
	struct tenant *other = &draft->tenants[(first + 1 + draw(count - 1)) % count];
	unsigned int own = draw_host(one->hosts), free = free_hosts(draft), spare = draw_host(free);
	uint16_t pkey = one->pkey, unused = spare_key(draft);
	enum kind kind = draw_from(kinds);

	if (kind == MOVE && own != one->hosts) {
		trade(one, other, own);
	} else if (kind == TRADE) {
		trade(one, other, own | draw_host(other->hosts));
	} else if (kind == ADD && spare != free) {
		one->hosts |= spare;
	} else if (kind == DROP && own != one->hosts) {
		one->hosts ^= own;
	} else if (kind == HEIR && spare) {
		*one = (struct tenant){ new_name(draft), pkey, spare, one->storage };
	} else if (kind == SWAP_KEYS) {
		one->pkey = other->pkey;
		other->pkey = pkey;
	} else if (kind == REKEY) {
		one->pkey = unused;
	} else if (kind == FOUND && spare && count < MAX_TENANTS) {
		draft->tenants[count] = (struct tenant){ new_name(draft), unused, spare, true };
		draft->tenant_count++;
	} else if (kind == CLOSE && count == MAX_TENANTS) {
		*one = draft->tenants[--draft->tenant_count];
	} else {
		one->storage = !one->storage;
	}
}

void draft_edit(void)
{
	struct model draft = *stage.policy;

	do
		edit_tenants(&draft);
	while (chance(40));
	if (chance(25))
		model_take_inventory(&draft);
	stage.policy = model_publish(draft);
}

void draft_move(int host)
{
	struct model draft = *stage.policy;
	const struct tenant *tenant = model_tenant_of(&draft, host);
	int index = tenant ? (int)(tenant - draft.tenants) : 0;
	struct tenant *other = &draft.tenants[(index + 1) % draft.tenant_count];

	if (tenant)
		trade(&draft.tenants[index], other, 1U << host | draw_host(other->hosts));
	stage.policy = model_publish(draft);
}

int draw_tenant_host(void)
{
	const struct tenant *tenant = &stage.policy->tenants[draw(stage.policy->tenant_count)];

	return __builtin_ctz(draw_host(tenant->hosts));
}

void write_files(struct server *server, const struct model *policy)
{
	trace("  m%d's folder has policy %d", server->index, policy->number);
	disk_put_files(server, policy->files);
}

void edit(void)
{
	draft_edit();
	write_files(stage.master, stage.policy);
}

void apply(void)
{
	if (chance(10))
		operator_apply_with_plan(stage.master);
	else
		operator_ask(stage.master, (struct change_request){ .verb = APPLY });
}

void apply_draft(void)
{
	write_files(stage.master, stage.policy);
	apply();
}

void change(void)
{
	draft_edit();
	apply_draft();
}

void shrink_tenant(void)
{
	struct model draft = *stage.policy;
	struct tenant *tenant = &draft.tenants[draw(draft.tenant_count)];
	unsigned int host = draw_host(tenant->hosts);

	if (host == tenant->hosts)
		tenant->storage = false;
	else
		tenant->hosts ^= host;
	if (chance(25))
		model_take_inventory(&draft);
	stage.policy = model_publish(draft);
	apply_draft();
}

/* A change, and a fault on an HCA that it takes a key from. */
void stuck_change(void)
{
	struct claim before = { .policy = stage.policy }, after = { 0 };
	int first = draw(HOST_HCAS);

	draft_edit();
	after.policy = stage.policy;
	for (int i = 0; i < HOST_HCAS; i++) {
		int hca = (first + i) % HOST_HCAS;
		struct end *end = &devices.ports[hca].end;

		if (devices.ports[hca].edge == NONE ||
		    !(claim_keys(&before, hca) & ~claim_keys(&after, hca) & OF_TENANTS))
			continue;
		end = chance(50) ? end : edge_end_of(hca);
		end->loss = (struct loss){ SET_PKEYS, 0, chance(60) ? -1 : 6 };
		trace("  a table of %s takes no write", devices.ports[hca].name);
		if (chance(20))
			devices_flap(hca);
		break;
	}
	apply_draft();
}

void bad_edit(void)
{
	struct model draft = *stage.policy;

	draft.flaw = (enum flaw)(1 + draw(FLAWS - 1));
	write_files(stage.master, model_publish(draft));
	apply();
}

void trial(void)
{
	static const int64_t times[] = { 50 * MILLISECOND, 500 * MILLISECOND, 3 * SECOND };

	edit();
	operator_ask(stage.master,
		     (struct change_request){ .verb = APPLY, .trial = draw_from(times) });
}

void confirm(void)
{
	operator_confirm(stage.master);
}

static bool timer_has_ended(void)
{
	const struct notes *notes = notes_of(stage.master);

	/* A clock that is set back while the manager is down does stretch the timer. */
	if (!notes->trial_ends || notes->trial_ends > wall_time_of(stage.master) + MINUTE)
		return true;
	/* Without the epoch, a master cannot know that nobody has confirmed it elsewhere. */
	return manager_shows(stage.master, "rollback_failed") ||
	       (stage.master->shares && manager_shows(stage.master, "store_restored"));
}

void let_lapse(void)
{
	cluster_mend();
	await_replies();
	await(timer_has_ended, "a change that was not confirmed has stayed");
}

void rollback(void)
{
	operator_ask(stage.master, (struct change_request){ .verb = ROLLBACK });
}

void lease(void)
{
	static const int64_t durations[] = { 0, 0, 50 * MILLISECOND, 2 * SECOND, HOUR };
	unsigned int free = free_hosts(stage.policy);
	struct sim_lease wanted = { .tenant = { .hosts = draw_host(free), .storage = true },
				    .server = stage.master };

	/* With none free it asks for a tenant's host, and must be refused. */
	wanted.tenant.hosts |= free ? draw_host(free) : 1;
	wanted.duration = draw_from(durations);
	operator_ask(stage.master,
		     (struct change_request){ .verb = LEASE_ADD, .lease = lease_new(wanted) });
}

void end_lease(void)
{
	const struct claim *claim = &notes_of(stage.master)->claim;

	if (claim->lease_count)
		operator_ask(stage.master,
			     (struct change_request){
				     .verb = LEASE_END,
				     .lease = claim->leases[draw(claim->lease_count)] });
	else
		lease();
}

void isolate(void)
{
	operator_ask(stage.master,
		     (struct change_request){ .verb = ISOLATE, .hosts = 1U << draw(HOSTS) });
}

void release(void)
{
	unsigned int hosts = notes_of(stage.master)->claim.isolated;

	/* With none isolated it must be refused. */
	operator_ask(stage.master,
		     (struct change_request){ .verb = RELEASE, .hosts = hosts ? hosts : 1 });
}

void withdraw(void)
{
	change();
	operator_withdraw(stage.master);
}

void reload(void)
{
	if (chance(60))
		edit();
	stage.master->process.hangup = stage.master->process.sweep_wanted = true;
}

void question(void)
{
	static const char *const questions[] = { "status", "status", "status",  "ports",
						 "plan",   "policy", "posture", "lease_list" };

	if (!is_awake(stage.master))
		return;
	if (engine_round_is_open(&stage.master->process.engine))
		tally("in an open round", "a question");
	json_decref(manager_ask(stage.master, draw_from(questions)));
}

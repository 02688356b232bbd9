/* SPDX-License-Identifier: BSD-2-Clause */
/* The episodes, and how often each kind of step is drawn. */
#include "tests/sim/episodes.h"

#include <string.h>

#include "cli/enroll/update.h"
#include "tests/sim/changes.h"
#include "tests/sim/disk.h"
#include "tests/sim/faults.h"
#include "tests/sim/ledger.h"
#include "tests/sim/manager.h"
#include "tests/sim/outages.h"
#include "tests/sim/review.h"
#include "tests/sim/run.h"
#include "tests/sim/sharing.h"
#include "tests/sim/subnet.h"

/* The host that the episode at hand is about, and its HCA. */
static int subject, subject_hca;

static const struct kind *draw_kind(const struct kind *kinds, size_t count)
{
	int total = 0;

	for (size_t i = 0; i < count; i++)
		total += kinds[i].weight;
	for (total = draw(total); total >= kinds->weight; kinds++)
		total -= kinds->weight;
	return kinds;
}

void take_one_of(const struct kind *kinds, size_t count)
{
	const struct kind *kind = draw_kind(kinds, count);

	take_step(kind->name, kind->take);
}

static void take_everyday_step(void)
{
	static const struct kind everyday[] = {
		KIND(change, 22),  KIND(lease, 20),       KIND(end_lease, 12),   KIND(flap, 15),
		KIND(sweep, 5),    KIND(apply, 5),        KIND(stuck_change, 5), KIND(mend, 8),
		KIND(rollback, 3), KIND(trial, 3),        KIND(question, 10),    KIND(turn, 25),
		KIND(reboot, 3),   KIND(lose_packets, 3),
	};
	static const struct kind with_store[] = {
		KIND(isolate, 8),       KIND(release, 8),        KIND(confirm, 2),
		KIND(shrink_tenant, 4), KIND(cut_from_store, 2), KIND(slow_store, 2),
		KIND(fail_writes, 1),   KIND(linger, 1),
	};

	if (stage.master->shares && chance(15))
		take_one_of(with_store, ARRAY_SIZE(with_store));
	else
		take_one_of(everyday, ARRAY_SIZE(everyday));
}

void meanwhile(void)
{
	for (int steps = 3 + draw(10); steps; steps--)
		take_everyday_step();
}

/* Recovery */

static bool awaits_vouching(void)
{
	return stage.master->shares && is_awake(stage.master) &&
	       manager_shows(stage.master, "store_restored");
}

static void converge(bool holds_allowed)
{
	int64_t until = run.now + 2 * MINUTE;
	const char *difference;

	do {
		turn();
		await_idle();
		difference = stage_is_over() || (holds_allowed && awaits_vouching()) ?
				     NULL :
				     review_difference(stage.master, holds_allowed);
		if (difference && run.now > until)
			report("no convergence", "%s", difference);
	} while (difference);
}

/* Once faults stop, the devices must come to hold whatever the manager has in force. */
static void recover(void)
{
	mend();
	favourite = stage.master;
	if (!notes_of(stage.master)->claim.policy)
		write_files(stage.master, stage.policy);
	if (chance(90))
		sweep();
	await_replies();
	if (stage.master->shares)
		await_news();
	converge(true);
}

void settle(void)
{
	const struct claim *claim;

	recover();
	confirm();
	if (stage.master->shares)
		await_replies();
	claim = &notes_of(stage.master)->claim;
	for (int i = 0; i < claim->lease_count; i++) {
		struct sim_lease *lease = claim->leases[i];

		for (int k = 0; k < stage.policy->tenant_count; k++)
			if (lease->tenant.hosts & stage.policy->tenants[k].hosts)
				operator_ask(stage.master,
					     (struct change_request){ .verb = LEASE_END,
								      .lease = lease });
	}
	await_replies();
	write_files(stage.master, stage.policy);
	for (int tries = 0; tries < 5 && !stage_is_over(); tries++) {
		const struct stored_state *state = &stage.master->process.engine.state;

		if (tries && state->confirm_by)
			confirm();
		operator_apply_with_plan(stage.master);
		await_replies();
		if (stage.master->shares)
			await_news();
		if (notes_of(stage.master)->claim.policy == stage.policy && !state->doubt &&
		    !awaits_vouching() && !state->confirm_by && !state->notes.holds.count)
			break;
	}
	converge(false);
	for (int hca = 0; hca < HCAS; hca++) {
		if (!devices.ports[hca].active)
			continue;
		devices.ports[hca].end.tampered = edge_end_of(hca)->tampered = false;
		devices.ports[hca].end.drifted = edge_end_of(hca)->drifted = 0;
	}
}

static void await_drift(void)
{
	settle();
	drift();
	await_read_back();
	for (int hca = 0; hca < HOST_HCAS && !stage_is_over(); hca++)
		if (devices.ports[hca].active &&
		    (devices.ports[hca].end.drifted | edge_end_of(hca)->drifted) &
			    ~claim_keys(&notes_of(stage.master)->claim, hca))
			report("drift outlived its interval", "%s", hca_text(hca));
}

/* Files */

/* Brings only some of the files up to date, or takes tenants.d away. */
static struct bundle *half_copied(struct bundle *old, const struct bundle *new, bool away)
{
	struct bundle *mixed = bundle_ref(old), *empty = bundle_edit(NULL, NULL, 0);
	struct bundle_diff diff = { .before = old, .after = away ? empty : new };

	while (bundle_diff_next(&diff)) {
		const struct source *file = diff.new ? diff.new : diff.old;
		struct source_edit copy = { file->name, diff.new ? file->text : NULL, file->size };
		struct bundle *before = mixed;

		if (away ? !strchr(file->name, '/') : chance(50))
			continue;
		mixed = bundle_edit(before, &copy, 1);
		bundle_unref(before);
	}
	bundle_unref(empty);
	return mixed;
}

/* With tenants.d away, not even SIGHUP may change anything. */
static void copy_half(void)
{
	struct server *server = stage.master;
	struct bundle *old = stage.policy->files, *mixed;
	bool away = chance(40);

	draft_edit();
	mixed = half_copied(old, stage.policy->files, away);
	disk_put_files(server, mixed);
	bundle_unref(mixed);
	server->process.hangup = away;
	if (chance(15))
		crash();
	flap();
	await_sweep();
	write_files(server, stage.policy);
}

static void half_copy(void)
{
	STEP(recover);
	await_sweep();
	STEP(copy_half);
}

/* With no consent to any swap, so the policy asked for stays the same. */
static void enroll(void)
{
	struct diags diags = { 0 };
	struct policy *policy = policy_compile(stage.policy->files, &diags);
	struct fabric *fabric = subnet_to_fabric(&stage.master->process.subnet, 0);
	struct update update;

	must(policy, "compile its policy");
	if (!update_plan(&update, policy, fabric, (struct update_consent){ 0 }, &diags))
		write_files(stage.master, model_reworded(stage.policy, update.bundle));
	update_free(&update);
	fabric_unref(fabric);
	policy_unref(policy);
	diags_free(&diags);
	apply();
	await_replies();
}

static void plug_stranger(void)
{
	subject_hca = draw_hca();
	devices_unplug(subject_hca);
	devices_plug(STRANGER, devices.ports[subject_hca].home);
	await_sweep();
}

static void unplug_stranger(void)
{
	devices_unplug(STRANGER);
	devices_plug(subject_hca, devices.ports[subject_hca].home);
	send_trap();
}

/* An HCA is out for repair, a stranger is plugged into its port, and somebody enrolls. */
static void mispatch(void)
{
	STEP(settle);
	STEP(plug_stranger);
	STEP(enroll);
	STEP(settle);
	STEP(unplug_stranger);
}

/* State */

static void replace_state(bool from_backup)
{
	struct server *server = stage.master;

	mend_all_but_store();
	manager_kill(server);
	ledger_check_nothing_lost(server);
	ledger_reset(server);
	from_backup &= notes_have_backup(server);
	if (from_backup)
		disk_restore(server);
	else
		disk_lose_state(server);
	notes_restore(server, from_backup);
	write_files(server, stage.policy);
}

static void restore(void)
{
	replace_state(true);
}

/* The files that it starts from may be older, or newer, than what was last asked for. */
static void lose_state(void)
{
	struct server *server = stage.master;
	const struct model *older = notes_of(server)->previous;

	draft_edit();
	replace_state(false);
	if (older && chance(50))
		write_files(server, older);
	await_master();
}

static void restored_state(void)
{
	if (chance(70)) {
		STEP(back_up);
		meanwhile();
	}
	STEP(restore);
	meanwhile();
}

static void lost_state(void)
{
	STEP(lose_state);
	meanwhile();
}

static void move_host(void)
{
	draft_move(subject);
	apply_draft();
	await_replies();
}

static void move_while_off(void)
{
	struct claim before = { .policy = stage.policy }, after = { 0 };

	draft_move(draw_tenant_host());
	after.policy = stage.policy;
	for (int host = 0; host < HOSTS; host++)
		if (model_tenant_of(before.policy, host) - before.policy->tenants !=
			    model_tenant_of(after.policy, host) - after.policy->tenants &&
		    model_tenant_of(before.policy, host))
			power(host, false);
	await_sweep();
	apply_draft();
	await_replies();
}

static void power_all_on(void)
{
	for (int host = 0; host < HOSTS; host++)
		power(host, true);
}

/* No running port tells the manager that comes next of the move. */
static void moved_while_off(void)
{
	bool by_restore = chance(40);

	STEP(settle);
	if (by_restore) {
		STEP(stop_standby);
		STEP(back_up);
	} else {
		STEP(start_standby);
	}
	STEP(move_while_off);
	if (by_restore)
		STEP(restore);
	else
		STEP(crash);
	await_master();
	STEP(power_all_on);
	meanwhile();
}

/* Managers */

/* At times a manager loses the fabric while grants wait for a port that stays stuck. */
static void unfinished_change(void)
{
	if (chance(40))
		STEP(stuck_change);
}

static void fail_back(void)
{
	STEP(lease);
	for (int i = 0; i < 2; i++) {
		STEP(start_standby);
		if (chance(30))
			STEP(trial);
		unfinished_change();
		STEP(crash);
		if (chance(60))
			STEP(apply);
		meanwhile();
	}
}

static void cut(void)
{
	devices_set_cut(true);
	judge_set_parted(true);
	if (chance(70))
		send_trap();
}

static void waive(void)
{
	power(subject, false);
	operator_waive(stage.master, subject);
}

static bool has_one_master(void)
{
	return !acts_as_master(other_server(stage.master));
}

/* Keys that no one master knew of meet now. They must be apart after one read-back. */
static void join(void)
{
	bool unknown = !has_one_master();

	mend_all_but_store();
	for (int hca = 0; hca < JUDGED_HCAS; hca++)
		unknown |= (exposure_of(hca) & ~judge_known_to(stage.master)[hca]) > ONLY_DEFAULT;
	favourite = chance(50) || has_one_master() ? stage.master : other_server(stage.master);
	devices_set_cut(false);
	send_trap();
	if (unknown) {
		await(has_one_master, "neither master gives way");
		await_sweep();
		await_read_back();
	}
	judge_set_parted(false);
}

static void cut_off_leaf(void)
{
	subject = draw_tenant_host();
	STEP(stop_standby);
	STEP(cut);
	if (chance(50))
		STEP(move_host);
	meanwhile();
	if (chance(30))
		STEP(crash);
	if (chance(30))
		STEP(waive);
	meanwhile();
	STEP(join);
	STEP(power_all_on);
}

static bool has_two_masters(void)
{
	const struct server *other = other_server(stage.master);

	return acts_as_master(stage.master) && acts_as_master(other) &&
	       engine_is_master(&other->process.engine);
}

/* The operator goes over to the other master, and takes the files along. */
static void turn_to_other(void)
{
	disk_put_files(other_server(stage.master), stage.master->files);
	stage.master = other_server(stage.master);
}

static void split(void)
{
	STEP(settle);
	STEP(start_standby);
	for (int steps = draw(3); steps; steps--)
		take_everyday_step();
	if (stage.master->shares && chance(60))
		STEP(cut_master_from_store);
	STEP(cut);
	await(has_two_masters, "the standby does not take over");
	for (int i = 0; i < 2; i++) {
		meanwhile();
		STEP(turn_to_other);
	}
	STEP(join);
	meanwhile();
}

static bool may_pause(void)
{
	const struct process *process = &stage.master->process;

	return process->stage == BETWEEN_SWEEPS && !process->programming.pending;
}

static void pause_master(void)
{
	await(may_pause, "the master never stops writing");
	if (engine_round_is_open(&stage.master->process.engine))
		tally("in an open round", "a pause and a takeover");
	stage.master->process.paused = true;
	await_master();
}

static void resume(void)
{
	struct server *paused = servers;

	while (!paused->process.paused)
		paused++;
	mend_all_but_store();
	paused->process.paused = false;
	if (chance(70))
		favourite = paused;
	/* The other may be gone by then, so that only the devices tell of it. */
	if (chance(30)) {
		manager_kill(stage.master);
		return;
	}
	/* SIGCONT makes OpenSM sweep, but its worker may well come first. */
	for (int turns = draw(4); turns; turns--)
		turn();
	send_trap();
	await(has_one_master, "neither master gives way");
}

static void paused_master(void)
{
	STEP(settle);
	STEP(start_standby);
	unfinished_change();
	if (chance(50))
		STEP(change);
	STEP(pause_master);
	subject = draw_tenant_host();
	STEP(move_host);
	meanwhile();
	STEP(resume);
	meanwhile();
}

/* With another SM_Key, so that each of the two ignores the other. */
static void start_rival(void)
{
	struct server *rival = other_server(stage.master);
	const struct model *older = notes_of(stage.master)->previous;

	write_files(rival, older && chance(50) ? older : stage.policy);
	rival->sm_key = stage.master->sm_key + 1;
	operator_start(rival);
	await(has_two_masters, "the second manager does not become master");
}

static void stop_rival(void)
{
	mend();
	kill_others();
	for (int i = 0; i < MANAGERS; i++)
		servers[i].sm_key = stage.master->sm_key;
	favourite = stage.master;
	send_trap();
}

static void two_masters(void)
{
	subject = draw_tenant_host();
	STEP(stop_standby);
	STEP(move_host);
	STEP(settle);
	unfinished_change();
	STEP(start_rival);
	for (int turns = 1 + draw(3); turns; turns--) {
		meanwhile();
		STEP(turn_to_other);
	}
	STEP(stop_rival);
	meanwhile();
}

static const struct kind store_episodes[] = {
	KIND(quiet_takeover, 3),
	KIND(outage, 8),
	KIND(lost_store, 3),
	KIND(outgrown_store, 1),
};

static const struct kind store_steps[] = {
	KIND(stop_store, 6),     KIND(cut_master_from_store, 6),
	KIND(cut_from_store, 8), KIND(fill_store, 3),
	KIND(slow_store, 15),    KIND(fail_writes, 8),
	KIND(linger, 4),         KIND(shrink_tenant, 10),
	KIND(start_standby, 10), KIND(kill_standby, 2),
	KIND(hand_over, 5),
};

static const struct kind episodes[] = {
	KIND(half_copy, 15),   KIND(mispatch, 4),        KIND(restored_state, 4),
	KIND(lost_state, 3),   KIND(moved_while_off, 4), KIND(fail_back, 3),
	KIND(cut_off_leaf, 8), KIND(split, 4),           KIND(paused_master, 4),
	KIND(two_masters, 3),
};

static const struct kind steps[] = {
	KIND(change, 110),        KIND(stuck_change, 45), KIND(edit, 40),
	KIND(bad_edit, 25),       KIND(apply, 50),        KIND(trial, 25),
	KIND(confirm, 20),        KIND(let_lapse, 6),     KIND(rollback, 35),
	KIND(lease, 55),          KIND(end_lease, 55),    KIND(withdraw, 8),
	KIND(reload, 30),         KIND(question, 90),     KIND(turn, 200),
	KIND(sweep, 30),          KIND(flap, 45),         KIND(reboot, 20),
	KIND(unplug, 20),         KIND(plug, 35),         KIND(recable, 12),
	KIND(swap_hca, 8),        KIND(lose_uplink, 10),  KIND(lose_packets, 50),
	KIND(drift, 25),          KIND(await_drift, 5),   KIND(fail_disk, 10),
	KIND(hang_disk, 6),       KIND(slow_disk, 15),    KIND(fail_backend, 15),
	KIND(step_clock, 10),     KIND(mend, 70),         KIND(crash, 5),
	KIND(crash_in_change, 8), KIND(restart, 3),       KIND(start_standby, 4),
	KIND(hand_over, 5),       KIND(back_up, 3),       KIND(settle, 15),
	KIND(isolate, 12),        KIND(release, 25),
};

static const struct kind *episode_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(episodes); i++)
		if (!strcmp(name, episodes[i].name))
			return &episodes[i];
	for (size_t i = 0; i < ARRAY_SIZE(store_episodes); i++)
		if (!strcmp(name, store_episodes[i].name))
			return &store_episodes[i];
	return NULL;
}

bool episode_exists(const char *name)
{
	return episode_named(name);
}

bool episode_needs_store(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(store_episodes); i++)
		if (!strcmp(name, store_episodes[i].name))
			return true;
	return false;
}

static const struct kind *draw_episode(void)
{
	if (stage.master->shares && chance(40))
		return draw_kind(store_episodes, ARRAY_SIZE(store_episodes));
	return draw_kind(episodes, ARRAY_SIZE(episodes));
}

void take_next(const char *only)
{
	const struct kind *episode;

	if (only && chance(70)) {
		take_everyday_step();
	} else if (!only && stage.master->shares && chance(7)) {
		take_one_of(store_steps, ARRAY_SIZE(store_steps));
	} else if (!only && chance(98)) {
		take_one_of(steps, ARRAY_SIZE(steps));
	} else {
		episode = only ? episode_named(only) : draw_episode();
		trace("episode: %s", episode->name);
		tally("episode", episode->name);
		episode->take();
	}
}

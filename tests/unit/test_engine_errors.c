/* SPDX-License-Identifier: BSD-2-Clause */
/* Provokes each error of engine/core/error.h, and checks the names of the alarms. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "engine/core/alarm.h"
#include "engine/core/permission.h"
#include "lib/base/file.h"
#include "tests/unit/engine_fixture.h"

#define APPLY "{\"command\": \"apply\"}"
#define TRIAL "{\"command\": \"apply\", \"confirm\": 60000000}"
#define LEASE "{\"command\": \"lease_add\", \"name\": \"job\", \"hosts\": \"h6\"}"

static bool provoked[ERROR_UNHEALTHY + 1];

static void assert_fails(struct call call, const char *code, int exit_status, const char *words)
{
	assert_int_not_equal(call.error, REQUEST_OK);
	assert_string_equal(request_error_code(call.error), code);
	assert_int_equal(request_error_exit_status(call.error), exit_status);
	if (!strstr(call.message, words))
		fail_msg("\"%s\" lacks \"%s\"", call.message, words);
	provoked[call.error] = true;
}

static void requests_that_make_no_sense(void **state)
{
	(void)state;
	assert_fails(ask("{\"command\": \"apply\", \"confirm\": -1}"), "bad_request", 2,
		     "out of range");
	assert_fails(ask("{\"command\": \"dance\"}"), "unknown_command", 2,
		     "no such command: dance");
	assert_fails(ask("{\"command\": \"apply\", \"policy_dir\": \"/elsewhere\"}"),
		     "wrong_folder", 2, "not from /elsewhere");
	assert_fails(ask("{\"command\": \"rollback\"}"), "not_found", 1, "no earlier policy");
}

static void requests_that_are_not_allowed(void **state)
{
	const struct control_peer ada = { .uid = 1001, .permissions = MAY_LEASE };
	const struct control_peer bob = { .uid = 1002, .permissions = MAY_LEASE };

	(void)state;
	assert_fails(ask_as(FIRST, &ada, APPLY), "permission_denied", 2, "run as root");
	assert_int_equal(ask_as(FIRST, &ada, LEASE).error, REQUEST_OK);
	assert_fails(ask_as(FIRST, &bob, "{\"command\": \"lease_end\", \"name\": \"job\"}"),
		     "not_owner", 2, "belongs to uid 1001");
}

static void requests_to_a_standby(void **state)
{
	(void)state;
	start(SECOND_SERVER);
	assert_fails(ask_as(SECOND_SERVER, NULL, LEASE), "not_master", 2, "is standby");
	assert_fails(ask_as(SECOND_SERVER, NULL, APPLY), "only_stored", 1, "no device was written");
}

static void requests_that_never_get_their_turn(void **state)
{
	static struct call waiting[CONTROL_MAX_CLIENTS];

	(void)state;
	FIRST->discovery_hangs = true;
	sweep_now();
	assert_fails(ask(APPLY), "timed_out", 1, "did not finish its sweep");
	for (size_t i = 0; i < ARRAY_SIZE(waiting); i++)
		manager_submit(FIRST, &waiting[i], NULL, json_loads(APPLY, 0, NULL));
	assert_fails(ask(APPLY), "busy", 2, "too many changes");
	manager_stop(FIRST);
	for (size_t i = 0; i < ARRAY_SIZE(waiting); i++)
		assert_fails(waiting[i], "shutting_down", 2, "nothing was changed");
}

static void *no_memory(size_t size)
{
	(void)size;
	return NULL;
}

static void a_question_with_no_memory_for_its_answer(void **state)
{
	json_t *body = json_pack("{ss}", "command", "policy");
	struct call call = { 0 };

	(void)state;
	json_set_alloc_funcs(no_memory, free);
	manager_submit(FIRST, &call, NULL, body);
	json_set_alloc_funcs(malloc, free);
	assert_fails(call, "no_memory", 2, "out of memory");
}

static void requests_on_a_full_disk(void **state)
{
	(void)state;
	put_policy(FIRST, grown_policy());
	succeed(TRIAL);
	FIRST->disk_error = ENOSPC;
	assert_fails(ask("{\"command\": \"confirm\"}"), "not_saved", 1, "No space left");
	assert_fails(ask("{\"command\": \"rotate_key\"}"), "store_failed", 2, "No space left");
	assert_fails(ask("{\"command\": \"status\"}"), "unhealthy", 1, "");
}

static void files_that_are_refused(void **state)
{
	struct model draft = model_first();

	(void)state;
	draft.flaw = MISSPELT;
	put_policy(FIRST, draft);
	assert_fails(ask(APPLY), "invalid_policy", 1, "pkye");
	draft = model_first();
	draft.tenant_count = 0;
	put_policy(FIRST, draft);
	assert_fails(ask(APPLY), "needs_plan", 1, "delete several tenants");
	assert_fails(ask("{\"command\": \"apply\", \"plan\": \"0123456789ab\"}"), "stale_plan", 1,
		     "is stale");
	assert_fails(ask("{\"command\": \"apply\", \"plan\": \"01234567\"}"), "bad_request", 2,
		     "is no plan ID, so nothing was applied: give all 12 hex digits");
	put_policy(FIRST, grown_policy());
	succeed(TRIAL);
	put_policy(FIRST, model_first());
	assert_fails(ask(APPLY), "on_trial", 1, "awaits confirmation");
}

static void a_lease_with_no_policy(void **state)
{
	(void)state;
	disk_put_files(FIRST, NULL);
	start(FIRST);
	assert_fails(ask(LEASE), "no_policy", 1, "no policy in force");
}

static void a_lease_on_a_held_port(void **state)
{
	(void)state;
	start(SECOND_SERVER);
	manager_kill(FIRST);
	devices_flap(FREE_HCA);
	pass(5 * SECOND);
	assert_fails(ask_as(SECOND_SERVER, NULL, LEASE), "port_held", 1, "h6:mlx5_0 is held");
}

static void a_lease_on_an_isolated_host(void **state)
{
	(void)state;
	succeed("{\"command\": \"isolate\", \"hosts\": \"h6\"}");
	assert_fails(ask(LEASE), "isolated", 1, "h6:mlx5_0 is isolated");
}

static void a_lease_on_a_misplaced_port(void **state)
{
	(void)state;
	devices_unplug(FREE_HCA);
	devices_plug(FREE_HCA, LEAF_PORTS - 1);
	sweep_now();
	assert_fails(ask(LEASE), "quarantined", 1, "h6:mlx5_0 is quarantined");
}

static void a_lease_on_a_port_that_takes_no_write(void **state)
{
	(void)state;
	devices.ports[FREE_HCA].end.loss = (struct loss){ SET_PKEYS, 0, -1 };
	assert_fails(ask(LEASE), "unconfirmed", 1, "");
}

static void a_lease_with_two_masters(void **state)
{
	(void)state;
	SECOND_SERVER->sm_key = FIRST->sm_key + 1;
	start(SECOND_SERVER);
	assert_fails(ask_as(SECOND_SERVER, NULL, LEASE), "contested", 1, "is master too");
}

static void a_lease_without_the_shared_store(void **state)
{
	(void)state;
	cluster.down = true;
	pass(3 * SECOND);
	assert_fails(ask(LEASE), "no_store", 1, "nothing was changed");
	assert_fails(ask_as(SECOND_SERVER, NULL, LEASE), "no_store", 1, "cannot pass the request");
	assert_holds(FREE_HCA, ONLY_DEFAULT);
}

static void a_lease_whose_master_never_answers(void **state)
{
	struct call call = { 0 };

	(void)state;
	FIRST->discovery_hangs = true;
	sweep_now();
	manager_submit(SECOND_SERVER, &call, NULL, json_loads(LEASE, 0, NULL));
	pass(SECOND);
	manager_kill(FIRST);
	pass(SECOND);
	assert_fails(call, "no_answer", 1, "may have made the change");
}

static void files_from_a_folder_that_is_behind(void **state)
{
	(void)state;
	put_policy(SECOND_SERVER, grown_policy());
	assert_int_equal(ask_as(SECOND_SERVER, NULL, APPLY).error, REQUEST_OK);
	assert_fails(ask(APPLY), "stale_folder", 1, "has not seen the files in force");
	assert_holds(FREE_HCA, IN_FIRST_TENANT);
}

static void ignore_rank(struct engine *engine, enum rank rank)
{
	(void)engine;
	(void)rank;
}

static void a_handover_to_nobody(void **state)
{
	const struct backend *own = ENGINE->backend;
	struct backend ranked = *own;
	struct call call;

	(void)state;
	ranked.set_rank = ignore_rank;
	ENGINE->backend = &ranked;
	call = ask("{\"command\": \"handover\", \"to\": \"h6\"}");
	ENGINE->backend = own;
	assert_fails(call, "no_standby", 1, "no manager of the shared store");
}

/* It comes after the tests above. */
static void every_error_has_been_provoked(void **state)
{
	(void)state;
	assert_null(request_error_code(REQUEST_OK));
	assert_int_equal(request_error_exit_status(REQUEST_OK), 0);
	for (enum request_error error = REQUEST_OK + 1; error < ARRAY_SIZE(provoked); error++)
		if (!provoked[error])
			fail_msg("no test provokes %s", request_error_code(error));
}

#define NAME_OF(id, name) name,

static struct buf manual;

static void alarm_kinds_are_in_the_order_of_their_names_and_documented(void **state)
{
	static const char *const names[] = { ALARM_KINDS(NAME_OF) };
	char quoted[64];

	(void)state;
	for (enum alarm_kind kind = 0; kind < ARRAY_SIZE(names); kind++) {
		assert_string_equal(alarm_kind_name(kind), names[kind]);
		if (kind && strcmp(names[kind - 1], names[kind]) >= 0)
			fail_msg("%s is out of order", names[kind]);
		(void)snprintf(quoted, sizeof(quoted), "`%s`", names[kind]);
		if (!strstr(buf_text(&manual), quoted))
			fail_msg("doc/osmtenant.8.md lacks %s", quoted);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		master_test(requests_that_make_no_sense),
		master_test(requests_that_are_not_allowed),
		master_test(requests_to_a_standby),
		master_test(requests_that_never_get_their_turn),
		master_test(a_question_with_no_memory_for_its_answer),
		master_test(requests_on_a_full_disk),
		master_test(files_that_are_refused),
		site_test(a_lease_with_no_policy),
		master_test(a_lease_on_a_held_port),
		master_test(a_lease_on_an_isolated_host),
		master_test(a_lease_on_a_misplaced_port),
		master_test(a_lease_on_a_port_that_takes_no_write),
		master_test(a_lease_with_two_masters),
		team_test(a_lease_without_the_shared_store),
		team_test(a_lease_whose_master_never_answers),
		team_test(files_from_a_folder_that_is_behind),
		team_test(a_handover_to_nobody),
		cmocka_unit_test(every_error_has_been_provoked),
		cmocka_unit_test(alarm_kinds_are_in_the_order_of_their_names_and_documented),
	};
	const char *source = getenv("srcdir");
	char path[PATH_MAX];
	int failed;

	/* The other tests change the working directory. */
	if (!path_join(path, source ? source : ".", "doc/osmtenant.8.md"))
		file_read(path, SIZE_MAX / 2, &manual);
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	buf_free(&manual);
	return failed;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* The real engine on the simulation's fakes (tests/sim), with no judge. Include it after cmocka.h.
 */
#ifndef IBTENANT_TESTS_UNIT_ENGINE_FIXTURE_H
#define IBTENANT_TESTS_UNIT_ENGINE_FIXTURE_H

#include <string.h>

#include "lib/base/text.h"
#include "tests/sim/cluster.h"
#include "tests/sim/disk.h"
#include "tests/sim/manager.h"
#include "tests/sim/model.h"
#include "tests/sim/run.h"

#define FIRST (&servers[0])
#define SECOND_SERVER (&servers[1])
#define ENGINE (&FIRST->process.engine)

/* In the first policy, h0 and h1 are the first tenant's, and h6 and h7 are free. */
#define FREE_HOST 6
#define FREE_HCA (2 * FREE_HOST)
#define IN_FIRST_TENANT (ONLY_DEFAULT | keys_of(STORAGE_KEY) | keys_of(FULL | TENANT_KEY(0)))

static inline void pass(int64_t duration)
{
	for (int64_t until = run.now + duration; run.now < until;)
		managers_turn(10 * MILLISECOND);
}

static inline void put_policy(struct server *server, struct model draft)
{
	disk_put_files(server, model_publish(draft)->files);
}

/* The first policy, with FREE_HOST in the first tenant. */
static inline struct model grown_policy(void)
{
	struct model draft = model_first();

	draft.tenants[0].hosts |= 1U << FREE_HOST;
	return draft;
}

static inline void start(struct server *server)
{
	manager_start(server);
	pass(SECOND);
}

static inline void sweep_now(void)
{
	FIRST->process.sweep_wanted = true;
	pass(ENGINE_TICK);
}

/* Sends the request that the JSON text gives, and waits for the reply. The result is dropped. */
static inline struct call ask_as(struct server *server, const struct control_peer *principal,
				 const char *body)
{
	struct call call = { 0 };

	manager_submit(server, &call, principal, json_loads(body, 0, NULL));
	for (int64_t until = run.now + HOUR; !call.answered && run.now < until;)
		pass(1);
	assert_true(call.answered);
	json_decref(call.result);
	call.result = NULL;
	return call;
}

static inline struct call ask(const char *body)
{
	return ask_as(FIRST, NULL, body);
}

static inline void succeed(const char *body)
{
	struct call call = ask(body);

	assert_string_equal(call.message, "");
	assert_int_equal(call.error, REQUEST_OK);
}

static inline bool has_alarm(struct server *server, const char *kind)
{
	return manager_shows(server, kind);
}

static inline void assert_status_says(struct server *server, const char *member, const char *text)
{
	json_t *status = manager_ask(server, "status");

	assert_string_equal(json_member_text(status, member, ""), text);
	json_decref(status);
}

static inline void assert_holds(int hca, keys_t keys)
{
	assert_string_equal(keys_text(devices.ports[hca].end.keys), keys_text(keys));
	assert_string_equal(keys_text(edge_end_of(hca)->keys), keys_text(keys));
}

/* Both servers have the first policy in their folders, and neither runs. */
static inline int set_up_site(void **state)
{
	(void)state;
	run_begin(1);
	disks_create();
	servers_reset();
	devices_reset();
	watcher = (struct watcher){ 0 };
	favourite = FIRST;
	put_policy(FIRST, model_first());
	disk_put_files(SECOND_SERVER, FIRST->files);
	return 0;
}

static inline int set_up_master(void **state)
{
	set_up_site(state);
	start(FIRST);
	return 0;
}

/* A master and a standby with a shared store. */
static inline int set_up_team(void **state)
{
	set_up_site(state);
	FIRST->shares = SECOND_SERVER->shares = true;
	start(FIRST);
	start(SECOND_SERVER);
	return 0;
}

static inline int tear_down_site(void **state)
{
	(void)state;
	manager_stop(FIRST);
	manager_stop(SECOND_SERVER);
	cluster_reset();
	disks_remove();
	models_free();
	assert_string_equal(run.finding, "");
	return 0;
}

#define site_test(test) cmocka_unit_test_setup_teardown(test, set_up_site, tear_down_site)
#define master_test(test) cmocka_unit_test_setup_teardown(test, set_up_master, tear_down_site)
#define team_test(test) cmocka_unit_test_setup_teardown(test, set_up_team, tear_down_site)

#endif

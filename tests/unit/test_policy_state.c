/* SPDX-License-Identifier: BSD-2-Clause */
/* Bundles, the store, leases, service levels, plans and the holdings file. */
#include <errno.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/base/text.h"
#include "policy/lease.h"
#include "policy/plan.h"
#include "policy/render.h"
#include "policy/store.h"
#include "policy/units.h"
#include "tests/unit/scratch.h"

#define INVENTORY                                                               \
	"host n1 { port p { guid = 0x1 } } host n2 { port p { guid = 0x2 } }\n" \
	"host n3 { port p { guid = 0x3 } } host n4 { port p { guid = 0x4 } }\n" \
	"service disk { pkey = 0x100 hosts = n4 }\n"

static struct bundle *with_file(struct bundle *base, const char *name, const char *text)
{
	struct source_edit edit = { name, text, text ? strlen(text) : 0 };
	struct bundle *bundle = bundle_edit(base, &edit, 1);

	assert_non_null(bundle);
	return bundle;
}

static void assert_says(struct diags *diags, const char *words)
{
	struct buf text = { 0 };

	diags_format(diags, &text);
	if (!strstr(buf_text(&text), words))
		fail_msg("no '%s' in: %s", words, buf_text(&text));
	buf_free(&text);
	diags_free(diags);
}

/* Takes the bundle. With `error`, compiling must fail and say that. */
static struct policy *compile_bundle(struct bundle *bundle, const char *error)
{
	struct diags diags = { 0 };
	struct policy *policy = policy_compile(bundle, &diags);

	assert_says(&diags, error ? error : "");
	assert_int_equal(!policy, error != NULL);
	bundle_unref(bundle);
	return policy;
}

static struct policy *compile(const char *text)
{
	return compile_bundle(with_file(NULL, "a.conf", text), NULL);
}

static void put(const char *path, const char *text)
{
	assert_int_equal(file_publish(path, text, strlen(text), 0644), 0);
}

static void units_go_both_ways(void **state)
{
	char text[RATE_TEXT_SIZE];

	(void)state;
	for (unsigned int code = 2; code <= 24; code++)
		assert_int_equal(rate_to_code(rate_parse(rate_format(text, rate_from_code(code)))),
				 code);
	assert_int_equal(rate_to_code(rate_parse("ndr")), 21);
	assert_int_equal(rate_parse("2xHDR"), 100000);
	assert_int_equal(rate_parse("4xFDR10"), 40000);
	assert_int_equal(rate_parse("2.5 Gb/s"), 2500);
	assert_int_equal(rate_parse("7G") + rate_parse("400") + rate_parse("") + rate_from_code(1),
			 0);
	assert_int_equal(mtu_to_code(4096), 5);
	assert_int_equal(mtu_to_code(1500) + mtu_from_code(6), 0);
}

static void reading_shares_what_is_unchanged(void **state)
{
	struct diags diags = { 0 };
	struct bundle *bundles[3];

	(void)state;
	put("a.conf", INVENTORY);
	put("b.conf", "# 1");
	bundles[0] = bundle_read(".", NULL, &diags);
	bundles[1] = with_file(bundles[0], "@kept", "# generated");
	assert_string_equal(bundles[1]->files_digest, bundles[0]->digest);
	assert_string_not_equal(bundles[1]->digest, bundles[0]->digest);
	put("b.conf", "# 2");
	bundles[2] = bundle_read(".", bundles[1], &diags);
	assert_ptr_equal(bundle_find(bundles[2], "a.conf"), bundle_find(bundles[0], "a.conf"));
	assert_string_equal(bundle_find(bundles[2], "b.conf")->text, "# 2");
	assert_non_null(bundle_find(bundles[2], "@kept"));
	put("@lease-x.conf", "lease x {}");
	assert_null(bundle_read(".", NULL, &diags));
	assert_says(&diags, "not start with '@'");
	for (size_t i = 0; i < ARRAY_SIZE(bundles); i++)
		bundle_unref(bundles[i]);
}

static void assert_loads(const struct stored_state *saved)
{
	struct diags diags = { 0 };
	struct stored_state loaded;

	assert_int_equal(store_load("state", &loaded, &diags), 0);
	assert_string_equal(loaded.in_force->digest, saved->in_force->digest);
	assert_string_equal(loaded.previous->digest, saved->previous->digest);
	assert_string_equal(loaded.rolled_back, saved->rolled_back);
	assert_true(loaded.generation == 7 && loaded.confirm_by == 9 &&
		    loaded.doubt == LAPSE_BEHIND);
	assert_true(loaded.last_lease_pkey == 0x7001 && !loaded.standby);
	stored_state_clear(&loaded);
}

static void assert_damaged(void)
{
	struct diags diags = { 0 };
	struct stored_state loaded;

	assert_int_equal(store_load("state", &loaded, &diags), -EBADMSG);
	assert_null(loaded.in_force);
	assert_says(&diags, "is damaged");
}

static void store_detects_damage_and_mends_it(void **state)
{
	struct stored_state saved = { .generation = 7,
				      .confirm_by = 9,
				      .rolled_back = "abc",
				      .last_lease_pkey = 0x7001,
				      .doubt = LAPSE_BEHIND };
	struct buf text = { 0 };
	struct stored_state none;
	struct bundle *base;
	char path[PATH_MAX];

	(void)state;
	assert_int_equal(store_load("state", &none, &(struct diags){ 0 }), -ENOENT);
	buf_printf(&text, "#%20000s", "large");
	base = with_file(NULL, "inventory.conf", text.data);
	saved.previous = with_file(base, "old one.conf", "old\n");
	saved.in_force = with_file(base, "new.conf", "new");
	assert_int_equal(store_save("state", &saved), 0);
	put("state/policy/leftover", "x");
	store_prune("state", &saved);
	assert_int_not_equal(access("state/policy/leftover", F_OK), 0);
	assert_loads(&saved);

	assert_int_equal(path_join(path, "state/policy", base->sources[0]->digest), 0);
	text.data[9] = 'x';
	put(path, text.data);
	assert_damaged();
	assert_int_equal(store_save("state", &saved), 0);
	assert_loads(&saved);

	buf_reset(&text);
	assert_int_equal(file_read("state/policy/state", 4096, &text), 0);
	for (size_t cut = 0; cut < text.length; cut += 37) {
		assert_int_equal(file_publish("state/policy/state", text.data, cut, 0644), 0);
		assert_damaged();
	}
	assert_int_equal(folder_remove("state"), 0);
	assert_false(store_exists("state"));
	assert_int_equal(store_save("state", &saved), 0);
	assert_true(store_exists("state"));
	assert_loads(&saved);
	stored_state_clear(&saved);
	bundle_unref(base);
	buf_free(&text);
}

static bool holds_0x7002(uint16_t pkey, void *context)
{
	(void)context;
	return pkey == 0x7002;
}

static struct policy *lease(const struct policy *policy, const char *name, const char *hosts,
			    const char *error)
{
	struct lease_request request = {
		name, hosts, NULL, { "\"} ${HOME}\\", "ann", 5000000, true, 7 }, 1
	};
	struct diags diags = { 0 };
	struct bundle *bundle = lease_add(policy, &request, 0x7001, holds_0x7002, NULL, &diags);

	if (bundle)
		return compile_bundle(bundle, error);
	assert_says(&diags, error ? error : "no error");
	return NULL;
}

static void leases_keep_to_their_pool(void **state)
{
	struct policy *base = compile(
		INVENTORY "tenant red { pkey = 0x7003 hosts = n1 }\n"
			  "leases { pkeys = 0x7001-0x7003 hosts = n[1-2] uses = disk mtu = 4096 }");
	struct policy *leased = lease(base, "job", "n2", NULL);
	const struct partition *job = policy_find_partition(leased, "job");
	struct bundle *ended = lease_remove(leased, &job, 1);
	json_t *json = lease_to_json(job);

	(void)state;
	assert_true(job->pkey == 0x7001 && job->use_count == 1 && job->groups->mtu == 4096);
	assert_string_equal(job->lease->job, "\"} ${HOME}\\");
	assert_string_equal(json_member_text(json, "expires", ""), "1970-01-01T00:00:05.000000Z");
	assert_string_equal(ended->digest, base->bundle->digest);
	lease(leased, "more", "n3", "no key is free");
	lease(leased, "JOB", "n3", "already a lease 'job'");
	lease(base, "red", "n2", "already a tenant");
	lease(base, "x\" {", "n2", "cannot name a lease");
	lease(base, "job", "n1", "which is in tenant 'red'");
	lease(base, "job", "n4", "which is in service 'disk'");
	lease(base, "job", "n3", "not among the hosts that may be leased");
	lease(base, "job", "0x99", "the policy has no port");
	lease(base, "job", "ALL", "only for plain partitions");
	lease(base, "job", "n2\"} uses = {\"x", "error: ");
	json_decref(json);
	bundle_unref(ended);
	policy_unref(leased);
	policy_unref(base);
}

static void a_stored_lease_keeps_the_services_that_it_states(void **state)
{
	struct policy *base = compile(INVENTORY);
	struct bundle *bundle = with_file(base->bundle, "@lease-job",
					  "version = 1\nlease \"job\" {\n\tpkey = 0x7000\n"
					  "\thosts = {\"n2\",}\n\tuses = {\"disk\",}\n}\n");
	struct diags diags = { 0 };
	struct policy *policy = policy_compile(bundle, &diags);

	(void)state;
	assert_non_null(policy);
	assert_int_equal(policy_find_partition(policy, "job")->use_count, 1);
	assert_says(&diags, "warning: lease 'job' keeps service 'disk'");
	policy_unref(policy);
	bundle_unref(bundle);
	policy_unref(base);
}

static void no_file_can_keep_a_lease_from_ending(void **state)
{
	static const char *const lines[] = {
		"never x { from = job to = n1 }",
		"must x { from = n4 to = job }",
		"partition p { pkey = 0x5 full = n3 bridges = job }",
		"partition p { pkey = 0x7f00 full = n3 bridges = job }",
	};
	struct policy *base = compile(INVENTORY "never y { from = n3 to = n1 }");
	struct policy *leased = lease(base, "job", "n2", NULL);
	struct policy *namesake = lease(base, "n3", "n2", NULL);
	struct guids guids = { 0 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		compile_bundle(with_file(leased->bundle, "b.conf", lines[i]), "'job' is a lease");
	assert_int_equal(namesake->assertions->from->guid, 0x3);
	assert_int_equal(policy_select(leased, "job", &guids, NULL), 0);
	assert_int_equal(guids.items[0], 0x2);
	array_free(&guids);
	policy_unref(namesake);
	policy_unref(leased);
	policy_unref(base);
}

static void a_class_keeps_its_service_level(void **state)
{
	struct policy *first = compile("qos zinc { share = 1 }");
	struct buf text = { 0 };
	struct policy *again;
	struct policy *full;
	unsigned int levels = 0;

	(void)state;
	for (int i = 0; i < 14; i++)
		buf_printf(&text, "qos c%d { share = 1 }\n", i);
	full = compile_bundle(with_file(first->bundle, "b.conf", text.data), NULL);
	assert_int_equal(full->classes[14].sl, first->classes[0].sl);
	for (size_t i = 0; i < full->class_count; i++)
		levels |= 1U << full->classes[i].sl;
	assert_int_equal(levels, 0xfffe);
	again = compile_bundle(bundle_ref(full->bundle), NULL);
	assert_ptr_equal(again->bundle, full->bundle);
	compile_bundle(with_file(full->bundle, "c.conf", "qos more { share = 1 }"), "too many");
	policy_unref(again);
	policy_unref(full);
	policy_unref(first);
	buf_free(&text);
}

static struct decisions *decide_text(const char *text, const struct decisions *in_force,
				     struct diags *diags)
{
	struct policy *policy = compile(text);
	struct decisions *decisions =
		decide(policy, NULL, &(struct decide_options){ .in_force = in_force }, diags);

	policy_unref(policy);
	return decisions;
}

static void a_port_refused_already_blocks_nothing(void **state)
{
	const char *text = INVENTORY "tenant red { pkey = 1 hosts = n1 }\n"
				     "partition all { pkey = 2 full = ALL }";
	struct diags first = { 0 };
	struct diags second = { 0 };
	struct decisions *before = decide_text(text, NULL, &first);
	struct decisions *after = decide_text(text, before, &second);

	(void)state;
	assert_int_equal(second.errors, 0);
	assert_says(&first, "error: isolation fails");
	assert_says(&second, "warning: isolation fails");
	assert_int_equal(decisions_find(after, 1)->status, PORT_REFUSED);
	decisions_unref(before);
	decisions_unref(after);
}

static void plan_names_ports_and_reach(void **state)
{
	static const uint16_t stale[] = { 0x8009, 0x7fff };
	const struct holding held = { 3, { stale, 2 } };
	struct diags diags = { 0 };
	struct decisions *before = decide_text(
		INVENTORY "tenant red { pkey = 1 hosts = n1 uses = disk }", NULL, &diags);
	struct decisions *after =
		decide_text(INVENTORY "tenant blue { pkey = 2 hosts = n1 }", NULL, &diags);
	json_t *plans[] = { plan_build(before, NULL, 0, after), plan_build(before, &held, 1, after),
			    plan_build(after, NULL, 0, after) };
	struct buf text = { 0 };

	(void)state;
	plan_format(plans[0], &text);
	assert_non_null(
		strstr(text.data, "n1:p: tenant red -> blue, keys -0x8001 -0x0100 +0x8002"));
	assert_non_null(strstr(text.data, "red loses reach to disk\n"));
	assert_non_null(strstr(text.data, "n1: index 0 changes"));
	assert_int_equal(json_array_size(json_object_get(plans[1], "ports")), 2);
	assert_string_not_equal(json_member_text(plans[0], "id", ""),
				json_member_text(plans[1], "id", ""));
	assert_true(json_is_false(json_object_get(plans[2], "changed")));
	for (size_t i = 0; i < ARRAY_SIZE(plans); i++)
		json_decref(plans[i]);
	decisions_unref(before);
	decisions_unref(after);
	buf_free(&text);
}

static void holdings_are_rendered_as_held(void **state)
{
	static const uint16_t keys[][3] = { { 0x8009, 0x0100, 0x7fff },
					    { 0, 0x8009, 0x0009 },
					    { 0xffff, 0, 0 } };
	const struct holding holdings[] = { { 1, { keys[0], 3 } },
					    { 2, { keys[1], 3 } },
					    { 3, { keys[2], 3 } } };
	struct policy *policy = compile(INVENTORY);
	struct buf text = { 0 };

	(void)state;
	render_holdings(policy, holdings, ARRAY_SIZE(holdings), &text);
	assert_string_equal(strchr(text.data, '\n'),
			    "\n\nunnamed=0x0009,ipoib,mtu=4,rate=3 :\n\t0x0000000000000002=both ;\n"
			    "unnamed=0x0009,indx0 :\n\t0x0000000000000001=full ;\n"
			    "\ndisk=0x0100,ipoib,mtu=4,rate=3 :\n\t0x0000000000000001=limited ;\n"
			    "\nDefault=0x7fff,ipoib,mtu=4,rate=3 :\n\t0x0000000000000003=full ;\n");
	policy_unref(policy);
	buf_free(&text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(units_go_both_ways),
		scratch_test(reading_shares_what_is_unchanged),
		scratch_test(store_detects_damage_and_mends_it),
		cmocka_unit_test(leases_keep_to_their_pool),
		cmocka_unit_test(a_stored_lease_keeps_the_services_that_it_states),
		cmocka_unit_test(no_file_can_keep_a_lease_from_ending),
		cmocka_unit_test(a_class_keeps_its_service_level),
		cmocka_unit_test(a_port_refused_already_blocks_nothing),
		cmocka_unit_test(plan_names_ports_and_reach),
		cmocka_unit_test(holdings_are_rendered_as_held),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

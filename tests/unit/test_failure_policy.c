/* SPDX-License-Identifier: BSD-2-Clause */
/* The way from policy files to keys, with each allocation and file operation failing in turn. */
#include "tests/unit/failure_sweep.h"

#include "lib/base/clock.h"
#include "lib/ib/topology.h"
#include "policy/evaluate.h"
#include "policy/lease.h"
#include "policy/plan.h"
#include "policy/qos/qos.h"
#include "policy/render.h"
#include "policy/routing/routing.h"
#include "policy/view.h"

/* Only decide() can tell that these are wrong. */
#define JOINED_TENANTS SITE_TENANTS "partition \"leak\" { pkey = 0x40 full = {\"h[1-2]\"} }\n"
#define BROKEN_PROMISE SITE_TENANTS "never \"x\" { from = {\"acme\"} to = {\"storage\"} }\n"

static struct fabric *fabric;
static struct decisions *former, *usual;
static const char *policy_text;

static struct decisions *site_decisions(const char *text)
{
	struct policy *policy = site_policy(text);
	struct diags diags = { 0 };
	struct decisions *decisions = decide(policy, fabric, NULL, &diags);

	assert_true(conclude(decisions, &diags));
	policy_unref(policy);
	return decisions;
}

static int build_site(void **state)
{
	struct diags diags = { 0 };

	(void)state;
	fabric = topology_parse("site", SITE_TOPOLOGY, sizeof(SITE_TOPOLOGY) - 1, &diags);
	assert_true(conclude(fabric, &diags));
	former = site_decisions("tenant \"old\" { pkey = 0x20 hosts = {\"h[1-3]\"} }");
	usual = site_decisions(SITE_TENANTS);
	return 0;
}

static int free_site(void **state)
{
	(void)state;
	decisions_unref(former);
	decisions_unref(usual);
	fabric_unref(fabric);
	return 0;
}

static void describe_decisions(const struct decisions *decisions, struct buf *result)
{
	for (size_t i = 0; i < decisions->count; i++) {
		buf_puts(result, port_status_name(decisions->ports[i].status));
		conclude_json(pkeys_to_json(decisions->ports[i].pkeys), result);
	}
}

static void describe_policy(struct policy *policy, struct buf *result)
{
	struct diags diags = { 0 };
	struct decisions *decisions = decide(policy, fabric, NULL, &diags);

	buf_printf(result, "%s %zu %zu %zu\n", policy->bundle->digest, policy->assertion_count,
		   policy->routing.engine_count, policy->routing.root_count);
	render_partitions(decisions, result);
	conclude_json(plan_build(usual, NULL, 0, decisions), result);
	decisions_unref(decisions);
	diags_free(&diags);
}

static bool read_folder(struct buf *result)
{
	struct diags diags = { 0 };
	struct bundle *bundle;
	bool read;

	arm();
	bundle = bundle_read("policy", usual->policy->bundle, &diags);
	read = conclude(bundle, &diags);
	assert_int_equal(read, bundle != NULL);
	if (read)
		buf_puts(result, bundle->digest);
	bundle_unref(bundle);
	return read;
}

static void folder_is_read_whole_or_not_at_all(void **state)
{
	static const char *const files[] = { "policy/a.conf", "policy/d/b.conf",
					     "policy/d/c.conf" };

	(void)state;
	assert_int_equal(folder_make("policy/d", 0700), 0);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		assert_int_equal(file_publish(files[i], files[i], strlen(files[i]), 0600), 0);
	sweep_failures(read_folder, FAIL_MEMORY | FAIL_CRYPTO | FAIL_FILES);
}

/* Sources keep their parse, so a failure must not stick to them. */
static bool compile(struct buf *result)
{
	struct bundle *bundle = site_bundle(SITE_TENANTS);
	struct diags diags = { 0 };
	struct policy *policy;
	bool compiled;

	arm();
	policy = policy_compile(bundle, &diags);
	compiled = conclude(policy, &diags);
	assert_int_equal(compiled, policy != NULL);
	if (!compiled)
		policy = policy_compile(bundle, &diags);
	assert_true(conclude(policy, &diags));
	describe_policy(policy, result);
	policy_unref(policy);
	bundle_unref(bundle);
	return compiled;
}

static bool compile_closed(struct buf *result)
{
	struct policy *policy;

	arm();
	policy = policy_closed();
	disarm();
	if (policy)
		describe_policy(policy, result);
	policy_unref(policy);
	return policy;
}

static void good_policy_compiles_the_same_or_not_at_all(void **state)
{
	(void)state;
	sweep_failures(compile, FAIL_MEMORY | FAIL_CRYPTO);
	sweep_failures(compile_closed, FAIL_MEMORY | FAIL_CRYPTO);
}

static bool compile_bad(struct buf *result)
{
	struct bundle *bundle = site_bundle(policy_text);
	struct diags diags = { 0 };
	bool judged;

	(void)result;
	arm();
	assert_null(policy_compile(bundle, &diags));
	judged = !diags.out_of_memory;
	conclude(false, &diags);
	bundle_unref(bundle);
	return judged;
}

static void bad_policy_never_compiles(void **state)
{
	static const char *const texts[] = {
		SITE_TENANTS "tenant \"c\" { pkey = 0x50 hosts = {\"h1\"} }",
		SITE_TENANTS "tenant \"c\" { pkey = 0x10 hosts = {\"h4\"} }",
		"tenant \"c\" { pkey = 0x50 mtu = 7 }",
		"tenant \"c\" { pkey = 0x50 host = {\"h1\"} }",
		"host \"twin\" { port \"p\" { guid = 0x201 at = \"leaf1/2\" } }",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		policy_text = texts[i];
		sweep_failures(compile_bad, FAIL_MEMORY);
	}
}

/* The plugin programs whatever decisions it gets, with errors or without. */
static bool evaluate_policy(struct buf *result)
{
	struct evaluate_options options = { { .in_force = former }, "ftree" };
	struct policy *policy = site_policy(policy_text);
	struct diags diags = { 0 };
	struct decisions *decisions;

	arm();
	decisions = evaluate(policy, fabric, &options, &diags);
	disarm();
	if (strcmp(policy_text, SITE_TENANTS) != 0)
		assert_true(diags.errors);
	conclude(decisions, &diags);
	if (decisions)
		describe_decisions(decisions, result);
	decisions_unref(decisions);
	policy_unref(policy);
	return decisions;
}

static void decisions_are_the_same_or_none(void **state)
{
	static const char *const texts[] = { SITE_TENANTS, JOINED_TENANTS, BROKEN_PROMISE };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		policy_text = texts[i];
		sweep_failures(evaluate_policy, FAIL_MEMORY);
	}
}

static bool render(struct buf *result)
{
	static const uint16_t keys[] = { 0x8010, 0x0777, 0x7fff };
	const struct holding holdings[] = { { 0x201, { keys, 3 } }, { 0x301, { keys + 1, 2 } } };
	struct buf out = { 0 };
	bool whole;

	arm();
	render_partitions(usual, &out);
	render_holdings(usual->policy, holdings, ARRAY_SIZE(holdings), &out);
	qos_path_rules(usual, QOS_RULES_EXCEPTIONS, &out);
	qos_path_rules(usual, QOS_RULES_COMPLETE, &out);
	routing_render_roots(usual->policy, &out);
	disarm();
	whole = !out.failed;
	buf_puts(result, buf_text(&out));
	buf_free(&out);
	return whole;
}

static bool plan(struct buf *result)
{
	arm();
	return conclude_json(plan_build(former, NULL, 0, usual), result);
}

static bool check_reservations(struct buf *result)
{
	struct diags diags = { 0 };

	(void)result;
	arm();
	routing_check_reservations(usual, &diags);
	return conclude(true, &diags);
}

static bool view_ports(struct buf *result)
{
	struct view *view;
	json_t *ports = NULL;

	arm();
	view = view_from_decisions(usual);
	if (view && !view_add_absent_ports(view))
		ports = json_array();
	for (size_t i = 0; ports && i < view->port_count; i++)
		ports = json_append(ports, view_port_to_json(view, &view->ports[i]));
	view_free(view);
	return conclude_json(ports, result);
}

static void files_plans_and_views_are_whole_or_refused(void **state)
{
	(void)state;
	sweep_failures(render, FAIL_MEMORY);
	sweep_failures(plan, FAIL_MEMORY | FAIL_CRYPTO);
	sweep_failures(check_reservations, FAIL_MEMORY);
	sweep_failures(view_ports, FAIL_MEMORY);
}

static bool is_never_held(uint16_t pkey, void *context)
{
	(void)pkey;
	(void)context;
	return false;
}

static bool lease_and_return(struct buf *result)
{
	struct lease_request request = {
		"job", "h3", "storage", { "7", "user", SECOND, true, 0 }, 1
	};
	struct bundle *leased, *extended, *shrunk, *returned = NULL;
	const struct partition *tenant;
	struct diags diags = { 0 };
	struct policy *policy;
	json_t *lease;
	bool done;

	arm();
	leased = lease_add(usual->policy, &request, 0, is_never_held, NULL, &diags);
	policy = leased ? policy_compile(leased, &diags) : NULL;
	bundle_unref(leased);
	if (!conclude(policy, &diags))
		return false;
	tenant = policy_find_partition(policy, "job");
	arm();
	lease = lease_to_json(tenant);
	returned = lease_remove(policy, &tenant, 1);
	extended = lease_extend(policy, tenant, &request, &diags);
	shrunk = lease_shrink(policy, tenant, "h3", 1, &diags);
	done = conclude_json(lease, result) && returned && extended && shrunk;
	if (extended)
		buf_puts(result, extended->digest);
	if (shrunk)
		assert_string_equal(shrunk->digest, usual->policy->bundle->digest);
	bundle_unref(extended);
	bundle_unref(shrunk);
	diags_free(&diags);
	if (returned)
		assert_string_equal(returned->digest, usual->policy->bundle->digest);
	buf_puts(result, policy->bundle->digest);
	bundle_unref(returned);
	policy_unref(policy);
	return done;
}

static void lease_is_as_asked_or_refused(void **state)
{
	(void)state;
	sweep_failures(lease_and_return, FAIL_MEMORY | FAIL_CRYPTO);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(folder_is_read_whole_or_not_at_all),
		cmocka_unit_test(good_policy_compiles_the_same_or_not_at_all),
		cmocka_unit_test(bad_policy_never_compiles),
		cmocka_unit_test(decisions_are_the_same_or_none),
		cmocka_unit_test(files_plans_and_views_are_whole_or_refused),
		cmocka_unit_test(lease_is_as_asked_or_refused),
	};

	return cmocka_run_group_tests(tests, build_site, free_site);
}

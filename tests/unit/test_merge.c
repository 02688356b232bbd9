/* SPDX-License-Identifier: BSD-2-Clause */
/* What is kept of a cut-off manager's edits, and how its state and a head are stored. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/base/array.h"
#include "lib/base/text.h"
#include "policy/head.h"
#include "policy/isolated.h"
#include "policy/lease.h"
#include "policy/merge.h"
#include "tests/unit/scratch.h"

#define INVENTORY(pin)                                                          \
	"switch s { guid = 0x10 } leases { pkeys = \"0x7000-0x7007\" }\n"       \
	"host n1 { port p { guid = 0x1 at = \"s/" pin "\" } }\n"                \
	"host n2 { port p { guid = 0x2 } } host n3 { port p { guid = 0x3 } }\n" \
	"host n4 { port p { guid = 0x4 } }\n"
#define FILES(hosts) INVENTORY("1") "tenant red { pkey = 0x10 hosts = {" hosts "} }\n"

/* Every bundle of a test, for its tear-down. */
static struct ARRAY_OF(struct bundle *) made;

static struct bundle *keep(struct bundle *bundle)
{
	assert_non_null(bundle);
	assert_true(array_add(&made, bundle));
	return bundle;
}

static int tear_down(void **state)
{
	array_for_each(bundle, &made)
		bundle_unref(*bundle);
	array_free(&made);
	return leave_scratch(state);
}

static struct policy *compile(struct bundle *bundle)
{
	struct diags diags = { 0 };
	struct policy *policy = policy_compile(bundle, &diags);

	diags_free(&diags);
	assert_non_null(policy);
	return policy;
}

static struct bundle *with_source(struct bundle *base, const char *name, const char *text)
{
	return keep(
		bundle_edit(base, &(struct source_edit){ name, text, text ? strlen(text) : 0 }, 1));
}

static struct bundle *with_files(struct bundle *base, const char *text)
{
	return with_source(base, "a.conf", text);
}

static struct bundle *first(void)
{
	return with_files(NULL, FILES("n1, n2"));
}

static struct bundle *isolating(struct bundle *base, uint64_t guid, uint64_t asked_in)
{
	struct policy *policy = compile(base);
	struct bundle *bundle =
		isolated_add(policy, &(struct guids){ .items = &guid, .count = 1 },
			     (struct isolated_host){ .since = 1, .asked_in = asked_in });

	policy_unref(policy);
	return keep(bundle);
}

static bool is_never_held(uint16_t pkey, void *context)
{
	(void)pkey;
	(void)context;
	return false;
}

static struct bundle *leasing(struct bundle *base, const char *hosts)
{
	struct policy *policy = compile(base);
	struct diags diags = { 0 };
	struct bundle *bundle =
		lease_add(policy, &(struct lease_request){ .name = "job", .hosts = hosts }, 0,
			  is_never_held, NULL, &diags);

	diags_free(&diags);
	policy_unref(policy);
	return keep(bundle);
}

/* `dropped` is the one name that is to be listed so, or NULL. */
static void assert_merge(struct unshared_edits edits, struct bundle *theirs,
			 const struct bundle *expected, const char *dropped)
{
	struct policy *policy = compile(theirs);
	struct merge merge;

	assert_int_equal(merge_edits(&edits, policy, false, &merge), 0);
	assert_string_equal(merge.policy->bundle->digest, expected->digest);
	assert_int_equal(json_array_size(merge.dropped), dropped != NULL);
	if (dropped)
		assert_string_equal(json_string_value(json_array_get(merge.dropped, 0)), dropped);
	merge_clear(&merge);
	policy_unref(policy);
}

#define EDITS(from, to) ((struct unshared_edits){ (from), (to), false })

static void what_takes_away_is_kept(void **state)
{
	struct bundle *base = leasing(first(), "n3"), *theirs = isolating(base, 4, 0);
	struct bundle *edited = isolating(with_files(first(), FILES("n1")), 1, 0);

	(void)state;
	assert_merge(EDITS(base, edited), theirs, isolating(edited, 4, 0), NULL);
}

static void what_gives_is_dropped(void **state)
{
	struct bundle *base = first(), *isolated = isolating(base, 1, 0);

	(void)state;
	assert_merge(EDITS(base, leasing(base, "n3")), base, base, "@lease-job");
	assert_merge(EDITS(isolated, base), isolated, isolated, "@isolated-n1");
	assert_merge(EDITS(base, with_files(base, FILES("n1, n3"))), base, base, MERGE_FILES);
}

static void an_isolation_hides_no_gain(void **state)
{
	struct bundle *base = first(), *theirs = isolating(base, 3, 0);
	struct bundle *service =
		with_files(base, FILES("n1, n2") "service disk { pkey = 0x100 hosts = n3 }\n");

	(void)state;
	assert_merge(EDITS(base, leasing(base, "n3")), theirs, theirs, "@lease-job");
	assert_merge(EDITS(base, service), theirs, theirs, MERGE_FILES);
}

static void a_moved_pin_and_a_new_owner_are_gains(void **state)
{
	struct bundle *base = first();
	struct bundle *moved =
		with_files(base, INVENTORY("2") "tenant red { pkey = 0x10 hosts = {n1, n2} }\n");
	struct bundle *renamed =
		with_files(base, INVENTORY("1") "tenant blue { pkey = 0x10 hosts = {n1, n2} }\n");

	(void)state;
	assert_merge(EDITS(base, moved), base, base, MERGE_FILES);
	assert_merge(EDITS(base, renamed), base, base, MERGE_FILES);
}

static void files_that_both_have_changed_or_that_must_stay_are_dropped(void **state)
{
	struct bundle *base = first(), *edited = with_files(base, FILES("n1"));
	struct bundle *theirs = with_files(base, FILES("n1, n2, n3"));

	(void)state;
	assert_merge(EDITS(base, edited), theirs, theirs, MERGE_FILES);
	assert_merge((struct unshared_edits){ base, edited, true }, base, base, MERGE_FILES);
}

static void the_end_of_a_lease_spares_a_later_one_of_its_name(void **state)
{
	struct bundle *theirs = leasing(first(), "n4");

	(void)state;
	assert_merge(EDITS(leasing(first(), "n3"), first()), theirs, theirs, "@lease-job");
}

static void to_isolate_again_outlasts_a_release_elsewhere(void **state)
{
	struct bundle *base = isolating(first(), 1, 1), *again = isolating(base, 1, 2);

	(void)state;
	assert_merge(EDITS(base, base), first(), first(), NULL);
	assert_merge(EDITS(base, again), first(), again, NULL);
}

static void a_lease_that_landed_unheard_can_be_ended(void **state)
{
	struct bundle *agreed = first(), *landed = leasing(agreed, "n3");
	struct bundle *offered = keep(merge_add_offer(keep(merge_add_offer(NULL, landed)), agreed));
	struct bundle *others = leasing(agreed, "n4");

	(void)state;
	assert_merge(EDITS(keep(merge_base(agreed, offered, landed)), agreed), landed, agreed,
		     NULL);
	assert_merge(EDITS(keep(merge_base(agreed, offered, others)), agreed), others, others,
		     NULL);
}

static void only_ends_and_isolations_are_sure_to_give_less(void **state)
{
	struct bundle *leased = leasing(first(), "n3"), *isolated = isolating(first(), 1, 0);

	(void)state;
	assert_true(merge_only_ends(leased, isolated));
	assert_false(merge_only_ends(first(), leased));
	assert_false(merge_only_ends(isolated, first()));
	assert_false(merge_only_ends(first(), with_files(NULL, FILES("n1"))));
}

static void the_state_keeps_what_it_knows_of_the_shared_store(void **state)
{
	const struct stored_state saved = {
		.generation = 7,
		.in_force = isolating(with_files(NULL, FILES("n1")), 2, 6),
		.previous = first(),
		.agreed = leasing(first(), "n3"),
		.offered = leasing(first(), "n4"),
		.preferred = 0xa,
		.followed = { 1, 2, 3, 4, 5 },
		.sole_master = true,
		.went_back = true,
		.folder_base = "0123",
	};
	struct stored_state loaded;
	struct diags diags = { 0 };

	(void)state;
	assert_int_equal(store_save(".", &saved), 0);
	assert_int_equal(store_load(".", &loaded, &diags), 0);
	assert_true(shared_members_equal(&loaded, &saved));
	assert_true(bundle_equal(loaded.agreed, saved.agreed));
	assert_true(bundle_equal(loaded.offered, saved.offered));
	assert_memory_equal(&loaded.followed, &saved.followed, sizeof(saved.followed));
	assert_true(loaded.sole_master && loaded.went_back);
	assert_string_equal(loaded.folder_base, saved.folder_base);
	stored_state_clear(&loaded);
}

static void a_head_keeps_the_last_head_of_each_other_master(void **state)
{
	const struct head head = { .mark = { 1, 3, 9, 0xa, 5 },
				   .earlier = { { 1, 2, 8, 0xb, 6 }, { 1, 1, 4, 0xc, 7 } },
				   .state.in_force = first() };
	json_t *object = head_to_json(&head);
	struct head read;

	(void)state;
	assert_int_equal(head_from_json(object, head.state.in_force, NULL, &read), 0);
	assert_memory_equal(read.earlier, head.earlier, sizeof(head.earlier));
	head_clear(&read);
	json_decref(object);
}

#define merge_test(test) cmocka_unit_test_setup_teardown(test, enter_scratch, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		merge_test(what_takes_away_is_kept),
		merge_test(what_gives_is_dropped),
		merge_test(an_isolation_hides_no_gain),
		merge_test(a_moved_pin_and_a_new_owner_are_gains),
		merge_test(files_that_both_have_changed_or_that_must_stay_are_dropped),
		merge_test(the_end_of_a_lease_spares_a_later_one_of_its_name),
		merge_test(to_isolate_again_outlasts_a_release_elsewhere),
		merge_test(a_lease_that_landed_unheard_can_be_ended),
		merge_test(only_ends_and_isolations_are_sure_to_give_less),
		merge_test(the_state_keeps_what_it_knows_of_the_shared_store),
		merge_test(a_head_keeps_the_last_head_of_each_other_master),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

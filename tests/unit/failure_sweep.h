/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs a piece of work once for each allocation or file operation in it, and fails that one. */
#ifndef IBTENANT_TESTS_UNIT_FAILURE_SWEEP_H
#define IBTENANT_TESTS_UNIT_FAILURE_SWEEP_H

#include <fcntl.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/base/text.h"
#include "policy/policy.h"
#include "tests/tools/failing.h"
#include "tests/unit/scratch.h"
#include "tests/unit/small_site.h"

#define DESCRIPTORS_WATCHED 64

#define SITE_TENANTS                                                                           \
	"qos \"gold\" { share = 60 police = true }\n"                                          \
	"tenant \"acme\" { pkey = 0x10 hosts = {\"h1\"} uses = {\"storage\"} qos = \"gold\"\n" \
	"  spines = {\"spine1\"} }\n"                                                          \
	"tenant \"bank\" { pkey = 0x20 hosts = {\"h2:p\"}\n"                                   \
	"  share \"data\" { pkey = 0x21 hosts = {\"h2\"} guests = {\"acme\"} } }\n"            \
	"leases { may_use = {\"storage\"} }\n"                                                 \
	"partition \"lab\" { pkey = 0x30 full = {\"s1\", \"ALL_SWITCHES\"} ipoib = true\n"     \
	"  group \"ff12:1::7\" { sl = 2 } }\n"                                                 \
	"routing { engine = {\"tenant\", \"ftree\"} roots = {\"spine[1-2]\"} }\n"              \
	"never \"apart\" { from_all_but = {\"acme\", \"management\"} to = {\"bank\"} }\n"

static long armed_kinds;

/* Work calls these around the part that is under test. */
static inline void arm(void)
{
	failing->kinds = armed_kinds;
}

static inline void disarm(void)
{
	failing->kinds = 0;
}

/* Returns whether it claims success, and then has described its result in `result`. */
typedef bool work_function(struct buf *result);

static inline int open_descriptors(void)
{
	int count = 0;

	for (int fd = 0; fd < DESCRIPTORS_WATCHED; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

static inline bool attempt(work_function *work, long first, long count, struct buf *result)
{
	int descriptors = open_descriptors();
	bool succeeded;

	failing->first = first;
	failing->count = count;
	failing->calls = 0;
	if (getenv("IBTENANT_WIDE"))
		print_message("call %ld, count %ld\n", first, count);
	buf_reset(result);
	succeeded = work(result);
	disarm();
	assert_int_equal(open_descriptors(), descriptors);
	return succeeded;
}

/*
 * One call in `stride` fails, once alone and once with all that follow it. Work may then fail, but
 * a success must be the same as with no failure at all. The sanitizers' build finds the leaks.
 */
static inline void sample_failures(work_function *work, long kinds, long stride)
{
	static const long counts[] = { 1, LONG_MAX };
	struct buf expected = { 0 }, result = { 0 };
	long calls, refusals = 0;

	armed_kinds = kinds;
	failing->skip_syncs = true;
	/* libcrypto sets itself up on first use, and never tries again. */
	assert_true(attempt(work, 0, 0, &expected) && attempt(work, 0, 0, &expected));
	calls = failing->calls;
	for (long first = 1; first <= calls; first += stride)
		for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
			if (!attempt(work, first, counts[i], &result))
				refusals++;
			else if (strcmp(buf_text(&result), buf_text(&expected)) != 0)
				fail_msg("with call %ld of %ld failing%s, it gave\n%s\nand not\n%s",
					 first, calls, i ? " and the rest" : "", buf_text(&result),
					 buf_text(&expected));
	print_message("%ld calls, %ld refusals\n", calls, refusals);
	assert_true(refusals > 0);
	buf_free(&expected);
	buf_free(&result);
}

static inline void sweep_failures(work_function *work, long kinds)
{
	sample_failures(work, kinds, 1);
}

/* The small site's inventory and `text`. */
static inline struct bundle *site_bundle(const char *text)
{
	const struct source_edit files[] = {
		{ "site.conf", SITE_INVENTORY, sizeof(SITE_INVENTORY) - 1 },
		{ "tenants.conf", text, strlen(text) },
	};
	struct bundle *bundle = bundle_edit(NULL, files, ARRAY_SIZE(files));

	assert_non_null(bundle);
	return bundle;
}

static inline struct policy *site_policy(const char *text)
{
	struct bundle *bundle = site_bundle(text);
	struct diags diags = { 0 };
	struct policy *policy = policy_compile(bundle, &diags);

	assert_non_null(policy);
	bundle_unref(bundle);
	diags_free(&diags);
	return policy;
}

/* Disarms and frees `diags`, which must give a reason unless the work `succeeded`. */
static inline bool conclude(bool succeeded, struct diags *diags)
{
	bool clean = !diags->errors;

	disarm();
	assert_true(succeeded || !clean);
	diags_free(diags);
	return succeeded && clean;
}

/* Disarms and takes `json`. */
static inline bool conclude_json(json_t *json, struct buf *result)
{
	disarm();
	if (json)
		buf_add_json(result, json, 0);
	json_decref(json);
	return json;
}

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* The shared store's options. They are only parsed here: nothing connects. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "engine/core/options.h"

#define STORE "osmtenant.store="
#define LOCAL STORE "http://127.0.0.1:2379 "

static struct options options;

static size_t count_errors(const char *words)
{
	struct diags diags = { 0 };
	size_t errors;

	options_parse(&options, words, &diags);
	errors = diags.errors;
	array_for_each(diag, &diags.list)
		assert_null(strstr(diag->message, "secret"));
	diags_free(&diags);
	return errors;
}

static void test_good_options(void **state)
{
	(void)state;
	assert_int_equal(count_errors("osmtenant.site=a other.store=b"), 0);
	assert_false(store_is_wanted(&options.store));
	assert_int_equal(count_errors("osmtenant.sight=a"), 1);
	assert_false(store_is_wanted(&options.store));

	assert_int_equal(
		count_errors(STORE "http://127.9.0.1:1/,http://[::1]:2,http://localhost:3"), 0);
	assert_string_equal(options.store.urls,
			    "http://127.9.0.1:1,http://[::1]:2,http://localhost:3");
	assert_string_equal(options.store.prefix, "/ibtenant/");

	assert_int_equal(
		count_errors(STORE
			     "https://etcd.example:2379 osmtenant.store_prefix=/a/b/ "
			     "osmtenant.store_ca=c osmtenant.store_cert=d osmtenant.store_key=e"),
		0);
	assert_string_equal(options.store.problem, "");
	assert_string_equal(options.store.prefix, "/a/b/");
	assert_string_equal(options.store.ca, "c");
	assert_string_equal(options.store.cert, "d");
	assert_string_equal(options.store.key, "e");
}

static void test_a_bad_option_still_asks_for_a_store(void **state)
{
	static const char *const cases[][2] = {
		{ "osmtenant.store", "takes up to 9 URLs" },
		{ STORE, "takes up to 9 URLs" },
		{ STORE "127.0.0.1:2379", "takes up to 9 URLs" },
		{ STORE "file://etcd.example:1", "takes up to 9 URLs" },
		{ STORE "https://etcd.example", "takes up to 9 URLs" },
		{ STORE "https://etcd.example:65536", "takes up to 9 URLs" },
		{ STORE "https://etcd.example:0x50", "takes up to 9 URLs" },
		{ STORE "https://etcd.example:2379/v3", "takes up to 9 URLs" },
		{ STORE "https://a.example:1, https://b.example:1", "takes up to 9 URLs" },
		{ STORE "http://127.0.0.1#.etcd.example:1", "takes up to 9 URLs" },
		{ STORE "https://ann:secret@etcd.example:2379", "no user name or password" },
		{ STORE "http://etcd.example:2379", "use TLS" },
		{ STORE "http://127.0.0.1.etcd.example:2379", "use TLS" },
		{ STORE "http://localhost:1,http://192.0.2.1:2379", "use TLS" },
		{ STORE "http://[2001:db8::1]:2379", "use TLS" },
		{ LOCAL "osmtenant.store_prefix=/", "store_prefix takes a path" },
		{ LOCAL "osmtenant.store_prefix=/a", "store_prefix takes a path" },
		{ LOCAL "osmtenant.store_prefix=/a\"b/", "store_prefix takes a path" },
		{ LOCAL "osmtenant.store_ca=", "store_ca takes the name" },
		{ LOCAL "osmtenant.store_ca=a", "must start with https://" },
		{ STORE "https://a.example:1 osmtenant.store_cert=a", "given together" },
		{ "osmtenant.store_prefix=/a/", "no URL" },
		{ "osmtenant.store_login=a", "no URL" },
		{ LOCAL "osmtenant.store_prefx=/a/", "store_prefx is unknown" },
		{ "osmtenant.stor=a", "stor is unknown" },
		{ "osmtenant.etcd=https://a.example:1", "etcd is unknown" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(count_errors(cases[i][0]), 1);
		assert_true(store_is_wanted(&options.store));
		if (!strstr(options.store.problem, cases[i][1]))
			fail_msg("%s: %s", cases[i][0], options.store.problem);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_good_options),
		cmocka_unit_test(test_a_bad_option_still_asks_for_a_store),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* The reader of opensm.conf, held to what OpenSM makes of each line. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "lib/base/buf.h"
#include "lib/ib/opensm_conf.h"

static void assert_settings(const char *text, const char *expected)
{
	struct opensm_conf conf = { .text = text, .size = strlen(text) };
	struct buf seen = { 0 };

	while (opensm_conf_next(&conf)) {
		assert_int_equal(strncmp(text + conf.value_at, conf.value, strlen(conf.value)), 0);
		buf_printf(&seen, "%u%s:%s=%.20s;", conf.line, conf.cut ? " cut" : "", conf.key,
			   conf.value);
	}
	assert_string_equal(buf_text(&seen), expected);
	buf_free(&seen);
}

static void test_keys_values_comments_and_quotes(void **state)
{
	(void)state;
	assert_settings("", "");
	assert_settings("# a\n\n \r\n\t lmc \t 1 # b\r\nqos TRUE", "4:lmc=1;5:qos=TRUE;");
	assert_settings("a \" b \"\nc 'd'\ne \"f'\ng \"h#i\"\n", "1:a= b ;2:c=d;3:e=\"f';4:g=\"h;");
	assert_settings("a\nb#c\nd \r\ne\r\nf=1\n", "1:a=;2:b=;3:d=;4:e\r=;5:f=1=;");
}

static void test_the_rest_of_a_long_line_is_another(void **state)
{
	struct buf text = { 0 };

	(void)state;
	buf_printf(&text, "a %*s\n#%*sqos TRUE\nb 2\n", OPENSM_CONF_MAX_LINE - 2, "1",
		   OPENSM_CONF_MAX_LINE - 1, "");
	assert_settings(buf_text(&text), "1:a=1;2 cut:qos=TRUE;3:b=2;");
	buf_free(&text);
}

static void test_numbers(void **state)
{
	static const char *const ignored[] = { "", "1 2", "0x", "08", "0x10000000000000000" };
	uint64_t number = 0;

	(void)state;
	assert_true(opensm_conf_number("0xffffffffffffffff", &number) && number == UINT64_MAX);
	assert_true(opensm_conf_number("010", &number) && number == 8);
	for (size_t i = 0; i < ARRAY_SIZE(ignored); i++)
		assert_false(opensm_conf_number(ignored[i], &number));
	assert_int_equal(number, 8);
}

static void test_files_that_opensm_cannot_read(void **state)
{
	(void)state;
	assert_true(opensm_conf_is_readable("a 1\r\n", 5));
	assert_false(opensm_conf_is_readable("a 1\rb 2\r", 8));
	assert_false(opensm_conf_is_readable("a\0 \0", 4));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_keys_values_comments_and_quotes),
		cmocka_unit_test(test_the_rest_of_a_long_line_is_another),
		cmocka_unit_test(test_numbers),
		cmocka_unit_test(test_files_that_opensm_cannot_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

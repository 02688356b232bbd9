/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * libconfuse ends the process when it cannot allocate, and jansson's parser loses bytes. Here both
 * are called in a process whose heap is really used up, but for a little more each time.
 */
#include <errno.h>
#include <malloc.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "lib/base/text.h"
#include "policy/policy.h"
#include "tests/unit/small_site.h"

#define LONG_TEXT 20000
#define MOST_LEFT ((size_t)16 << 20)

enum outcome {
	REFUSED = 10,
	RIGHT,
	WRONG,
};

static struct buf text;
static struct bundle *bundle;
static void *volatile taken;

static void use_up_heap(size_t left)
{
	void *spare;

	mallopt(M_MMAP_MAX, 0);
	mallopt(M_TRIM_THRESHOLD, -1);
	taken = spare = malloc(left);
	setrlimit(RLIMIT_DATA, &(struct rlimit){ 1, 1 });
	for (size_t size = 65536; size; size -= size > 1024 ? size / 2 : 8)
		while ((taken = malloc(size)))
			continue;
	free(spare);
}

static enum outcome run_with(size_t left, enum outcome (*work)(void))
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		signal(SIGSEGV, SIG_DFL);
		use_up_heap(left);
		_exit((int)work());
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	if (!WIFEXITED(status) || (WEXITSTATUS(status) != REFUSED && WEXITSTATUS(status) != RIGHT))
		fail_msg("with %zu bytes left, the wait status is %#x", left, (unsigned int)status);
	return (enum outcome)WEXITSTATUS(status);
}

static void tighten(enum outcome (*work)(void))
{
	size_t left = 16;

	assert_int_equal(run_with(left, work), REFUSED);
	for (; run_with(left, work) == REFUSED; left += left / 16 + 256)
		assert_true(left < MOST_LEFT);
}

/* Sanitizers bring their own allocator, which knows no limit. */
static void start_text(void)
{
	void *probe = malloc(1);
	bool is_glibc = malloc_usable_size(probe) > 1 && mallinfo2().arena;

	free(probe);
	if (!is_glibc)
		skip();
	buf_free(&text);
}

static enum outcome compile(void)
{
	struct diags diags = { 0 };
	struct policy *policy = policy_compile(bundle, &diags);

	if (!policy)
		return diags.out_of_memory ? REFUSED : WRONG;
	return policy->assertions[0].from_count == 2 ? RIGHT : WRONG;
}

static void policy_is_compiled_or_refused(void **state)
{
	(void)state;
	start_text();
	buf_puts(&text, SITE_INVENTORY);
	for (int i = 1; i < 500; i++)
		buf_printf(&text, "host \"x%d\" { port \"p\" { guid = 0x%d000 } }\n", i, i);
	buf_puts(&text, "never \"n\" { to = {\"h3\"} from = {\"");
	for (int i = 0; i < LONG_TEXT / 3; i++)
		buf_puts(&text, "h1,");
	buf_puts(&text, "h2\"} }\n");
	bundle = bundle_edit(NULL, &(struct source_edit){ "a.conf", text.data, text.length }, 1);
	tighten(compile);
	bundle_unref(bundle);
}

static enum outcome parse_json(void)
{
	json_t *value;
	int error = json_parse(text.data, text.length, &value);

	if (error)
		return error == -ENOMEM ? REFUSED : WRONG;
	return strlen(json_member_text(value, "last", "")) == LONG_TEXT ? RIGHT : WRONG;
}

static void json_is_parsed_or_refused(void **state)
{
	(void)state;
	start_text();
	buf_puts(&text, "{\"first\":[{}");
	for (int i = 0; i < 2000; i++)
		buf_puts(&text, ",{}");
	buf_printf(&text, "],\"last\":\"%0*d\"}", LONG_TEXT, 0);
	tighten(parse_json);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(policy_is_compiled_or_refused),
		cmocka_unit_test(json_is_parsed_or_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

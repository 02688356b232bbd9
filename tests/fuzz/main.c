/* SPDX-License-Identifier: BSD-2-Clause */
/* libFuzzer's entry point. FUZZ_TARGET names the target, and FUZZ_SCRATCH an empty folder. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct target *start(void)
{
	const char *name = getenv("FUZZ_TARGET"), *scratch = getenv("FUZZ_SCRATCH");
	const struct target *target = targets;

	REQUIRE(name && scratch && chdir(scratch) == 0);
	while (target->name && strcmp(target->name, name) != 0)
		target++;
	REQUIRE(target->name);
	return target;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct target *target;

	if (!target)
		target = start();
	target->run((struct input){ size ? (const char *)data : "", size });
	return 0;
}

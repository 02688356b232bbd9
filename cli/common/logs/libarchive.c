/* SPDX-License-Identifier: BSD-2-Clause */
/* Loads libarchive. */
#include "cli/common/logs/libarchive.h"

#include <dlfcn.h>

/* That of all its releases since 3.1. */
#define SONAME "libarchive.so.13"

struct libarchive libarchive;

bool libarchive_load(struct cli *cli)
{
#define SYMBOL(name) { "archive_" #name, (void **)&libarchive.archive_##name },
	const struct {
		const char *name;
		void **function;
	} symbols[] = { LIBARCHIVE_FUNCTIONS(SYMBOL) };
#undef SYMBOL
	void *library = dlopen(SONAME, RTLD_NOW);
	size_t found = 0;

	while (library && found < ARRAY_SIZE(symbols) &&
	       (*symbols[found].function = dlsym(library, symbols[found].name)))
		found++;
	if (found < ARRAY_SIZE(symbols))
		cli_fail(cli, "bundles need libarchive, so install that: %s", dlerror());
	return found == ARRAY_SIZE(symbols);
}

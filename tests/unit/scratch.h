/* SPDX-License-Identifier: BSD-2-Clause */
/* cmocka set-up and tear-down that run a test inside an empty folder. */
#ifndef IBTENANT_TESTS_UNIT_SCRATCH_H
#define IBTENANT_TESTS_UNIT_SCRATCH_H

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/file.h"

static inline int enter_scratch(void **state)
{
	char *folder = strdup("/tmp/ibtenant-test-XXXXXX");

	*state = folder;
	return folder && mkdtemp(folder) ? chdir(folder) : -1;
}

static inline int leave_scratch(void **state)
{
	int error = chdir("/") == 0 ? folder_remove(*state) : -1;

	free(*state);
	return error;
}

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

#endif

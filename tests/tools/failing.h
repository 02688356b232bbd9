/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Makes the product's Nth allocation or file operation fail. It is linked into a unit test, or
 * preloaded into OpenSM, where tests/harness/failing.py arms it through the file $IBTENANT_FAILING.
 *
 * libconfuse and jansson's parser are spared. Neither survives a failed allocation, so the product
 * calls them only with memory to spare, and test_exhaustion.c shows that with a real limit.
 */
#ifndef IBTENANT_TESTS_TOOLS_FAILING_H
#define IBTENANT_TESTS_TOOLS_FAILING_H

#include <stdatomic.h>

enum failing_kind {
	FAIL_OWN = 1,  /* memory that the product asks for itself */
	FAIL_JSON = 2, /* memory that jansson asks for on its behalf */
	FAIL_MEMORY = FAIL_OWN | FAIL_JSON,
	FAIL_CRYPTO = 4, /* memory that libcrypto asks for */
	FAIL_FILES = 8,
};

struct failing {
	atomic_long kinds; /* 0 when not armed */
	atomic_long first; /* the first call to fail, from 1 */
	atomic_long count; /* how many fail in a row */
	atomic_long calls; /* of these kinds, so far */
	atomic_long skip_syncs;
};

extern struct failing *failing;

#endif

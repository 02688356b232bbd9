/* SPDX-License-Identifier: BSD-2-Clause */
/* SHA-256, as lower-case hex. */
#ifndef IBTENANT_LIB_DIGEST_H
#define IBTENANT_LIB_DIGEST_H

#include <stddef.h>

#include "lib/util.h"

#define DIGEST_TEXT_SIZE 65

/* Returns 0, or -EIO when libcrypto fails. Thread-safe. */
MUST_CHECK int digest_hex(const void *data, size_t size, char out[DIGEST_TEXT_SIZE]);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* SHA-256, and bytes as lower-case hex. */
#ifndef IBTENANT_LIB_BASE_DIGEST_H
#define IBTENANT_LIB_BASE_DIGEST_H

#include <stdbool.h>
#include <stddef.h>

#include "lib/base/util.h"

#define DIGEST_TEXT_SIZE 65
#define DIGEST_SHORT_LENGTH 12 /* the digits shown to people */

/* Returns 0, or -EIO when libcrypto fails. Thread-safe. */
MUST_CHECK int digest_hex(const void *data, size_t size, char out[DIGEST_TEXT_SIZE]);

/* SHA-256 as digest_hex() gives it, set up once for millions of short lines. */
struct hasher;

struct hasher *hasher_new(void);
void hasher_free(struct hasher *hasher);
MUST_CHECK int hasher_hex(struct hasher *hasher, const char *text, size_t length,
			  char out[DIGEST_TEXT_SIZE]);

/* Writes 2 * size lower-case digits and a NUL. */
void hex_encode(const unsigned char *bytes, size_t size, char *out);
/* Reads 2 * size digits, in lower case only, so that bytes have a single spelling. */
bool hex_decode(const char *digits, size_t size, unsigned char *out);

#endif

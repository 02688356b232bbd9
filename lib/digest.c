/* SPDX-License-Identifier: BSD-2-Clause */
/* SHA-256, as lower-case hex. */
#include "lib/digest.h"

#include <errno.h>
#include <openssl/evp.h>

int digest_hex(const void *data, size_t size, char out[DIGEST_TEXT_SIZE])
{
	static const char digits[] = "0123456789abcdef";
	unsigned char bytes[DIGEST_TEXT_SIZE / 2];

	out[0] = '\0';
	if (!EVP_Digest(data, size, bytes, NULL, EVP_sha256(), NULL))
		return -EIO;
	for (size_t i = 0; i < sizeof(bytes); i++) {
		out[2 * i] = digits[bytes[i] >> 4];
		out[2 * i + 1] = digits[bytes[i] & 0xf];
	}
	out[DIGEST_TEXT_SIZE - 1] = '\0';
	return 0;
}

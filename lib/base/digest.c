/* SPDX-License-Identifier: BSD-2-Clause */
/* SHA-256, and bytes as lower-case hex. */
#include "lib/base/digest.h"

#include <errno.h>
#include <openssl/evp.h>
#include <stdlib.h>

int digest_hex(const void *data, size_t size, char out[DIGEST_TEXT_SIZE])
{
	unsigned char bytes[DIGEST_TEXT_SIZE / 2];

	out[0] = '\0';
	if (!EVP_Digest(data, size, bytes, NULL, EVP_sha256(), NULL))
		return -EIO;
	hex_encode(bytes, sizeof(bytes), out);
	return 0;
}

struct hasher {
	EVP_MD *sha256;
	EVP_MD_CTX *context;
};

struct hasher *hasher_new(void)
{
	struct hasher *hasher = calloc(1, sizeof(*hasher));

	if (!hasher)
		return NULL;
	hasher->sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
	hasher->context = EVP_MD_CTX_new();
	if (hasher->sha256 && hasher->context)
		return hasher;
	hasher_free(hasher);
	return NULL;
}

void hasher_free(struct hasher *hasher)
{
	if (!hasher)
		return;
	EVP_MD_CTX_free(hasher->context);
	EVP_MD_free(hasher->sha256);
	free(hasher);
}

int hasher_hex(struct hasher *hasher, const char *text, size_t length, char out[DIGEST_TEXT_SIZE])
{
	unsigned char digest[DIGEST_TEXT_SIZE / 2];

	if (!EVP_DigestInit_ex2(hasher->context, hasher->sha256, NULL) ||
	    !EVP_DigestUpdate(hasher->context, text, length) ||
	    !EVP_DigestFinal_ex(hasher->context, digest, NULL))
		return -EIO;
	hex_encode(digest, sizeof(digest), out);
	return 0;
}

void hex_encode(const unsigned char *bytes, size_t size, char *out)
{
	static const char digits[] = "0123456789abcdef";

	for (size_t i = 0; i < size; i++) {
		*out++ = digits[bytes[i] >> 4];
		*out++ = digits[bytes[i] & 15];
	}
	*out = '\0';
}

static int digit_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

bool hex_decode(const char *digits, size_t size, unsigned char *out)
{
	for (size_t i = 0; i < size; i++) {
		int high = digit_value(digits[2 * i]), low = digit_value(digits[2 * i + 1]);

		if (high < 0 || low < 0)
			return false;
		out[i] = (unsigned char)(high << 4 | low);
	}
	return true;
}

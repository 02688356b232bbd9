/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Signed JSON lines. A sealed line ends ,"alg":"ecdsa-p256-sha256","key":"HEX","sig":"HEX"}
 * and the signature covers every byte before ,"sig". The line carries its own public key, as a
 * compressed point, so anyone can check it; whether that key deserves trust is the caller's
 * question. Functions return 0 or -errno.
 */
#ifndef IBTENANT_LIB_LOG_SEAL_H
#define IBTENANT_LIB_LOG_SEAL_H

#include "lib/base/array.h"
#include "lib/base/buf.h"

#define SEAL_KEY_TEXT_SIZE 67
#define SEAL_MAX_KEY_FILE ((size_t)1 << 20)

/* A public key as text. Empty for none. */
struct public_key {
	char text[SEAL_KEY_TEXT_SIZE];
};

struct public_keys ARRAY_OF(struct public_key);

bool public_key_equal(const struct public_key *a, const struct public_key *b);
/* Takes the text form, as a record holds it. `text` may be NULL. */
bool public_key_parse(const char *text, struct public_key *key);
/* Appends every key of a PEM text to `keys`. -EBADMSG if it has none. */
int public_keys_parse(const struct buf *text, struct public_keys *keys);
/* The same for a file. */
int public_keys_load(const char *path, struct public_keys *keys);
bool public_keys_contain(const struct public_keys *keys, const struct public_key *key);

/* A private key. */
struct signer;

int signer_generate(struct signer **signer);
/* -EBADMSG if the file holds no unencrypted P-256 key. */
int signer_load(const char *path, struct signer **signer);
/* Both write PEM, durably; the private key with mode 0600. */
int signer_save(const struct signer *signer, const char *path);
int signer_save_public(const struct signer *signer, const char *path);
const struct public_key *signer_public(const struct signer *signer);
/* Accepts NULL. */
void signer_free(struct signer *signer);

/* Seals the unclosed JSON object that `out` holds from `start` on, and closes it. */
int seal_line(const struct signer *signer, struct buf *out, size_t start);
/* The key that a line (without its newline) claims; false if it has no seal. Cheap. */
bool seal_key(const char *line, size_t length, struct public_key *key);
/* Whether the line is signed by the key that it claims. */
bool seal_holds(const char *line, size_t length);

#endif

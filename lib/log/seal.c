/* SPDX-License-Identifier: BSD-2-Clause */
/* ECDSA P-256 keys, and the signatures at the end of sealed lines. */
#include "lib/log/seal.h"

#include <errno.h>
#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/digest.h"
#include "lib/base/file.h"

#define CURVE "prime256v1"
#define POINT_SIZE 33
#define KEY_DIGITS (SEAL_KEY_TEXT_SIZE - 1)
#define MAX_SIGNATURE 72
#define BEFORE_KEY ",\"alg\":\"ecdsa-p256-sha256\",\"key\":\""
#define BEFORE_SIGNATURE ",\"sig\":\""
#define LENGTH(literal) (sizeof(literal) - 1)

struct signer {
	EVP_PKEY *key;
	struct public_key public_key;
};

/* Given as the passphrase, it keeps libcrypto from asking for one on the terminal. */
static const char no_passphrase[] = "";

bool public_key_equal(const struct public_key *a, const struct public_key *b)
{
	return strcmp(a->text, b->text) == 0;
}

bool public_key_parse(const char *text, struct public_key *key)
{
	unsigned char point[POINT_SIZE];

	if (!text || strlen(text) != KEY_DIGITS || !hex_decode(text, POINT_SIZE, point))
		return false;
	memcpy(key->text, text, sizeof(key->text));
	return true;
}

bool public_keys_contain(const struct public_keys *keys, const struct public_key *key)
{
	array_for_each(known, keys)
		if (public_key_equal(known, key))
			return true;
	return false;
}

static bool public_key_of(const EVP_PKEY *key, struct public_key *out)
{
	unsigned char point[POINT_SIZE];
	BIGNUM *x = NULL, *y = NULL;
	char curve[32];
	bool ok = EVP_PKEY_get_group_name(key, curve, sizeof(curve), NULL) &&
		  strcmp(curve, CURVE) == 0 &&
		  EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_EC_PUB_X, &x) &&
		  EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_EC_PUB_Y, &y) &&
		  BN_bn2binpad(x, point + 1, POINT_SIZE - 1) > 0;

	if (ok) {
		point[0] = BN_is_odd(y) ? 3 : 2;
		hex_encode(point, POINT_SIZE, out->text);
	}
	BN_free(x);
	BN_free(y);
	return ok;
}

static EVP_PKEY *key_from_public(const struct public_key *public_key)
{
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, "EC", NULL);
	unsigned char point[POINT_SIZE];
	char curve[] = CURVE;
	OSSL_PARAM parameters[] = {
		OSSL_PARAM_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME, curve, LENGTH(CURVE)),
		OSSL_PARAM_octet_string(OSSL_PKEY_PARAM_PUB_KEY, point, sizeof(point)),
		OSSL_PARAM_END,
	};
	EVP_PKEY *key = NULL;

	if (context && hex_decode(public_key->text, POINT_SIZE, point) &&
	    EVP_PKEY_fromdata_init(context) > 0)
		EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, parameters);
	EVP_PKEY_CTX_free(context);
	return key;
}

int public_keys_parse(const struct buf *text, struct public_keys *keys)
{
	BIO *bio = BIO_new_mem_buf(buf_text(text), (int)text->length);
	size_t before = keys->count;
	EVP_PKEY *key;
	int err = 0;

	while (bio && (key = PEM_read_bio_PUBKEY(bio, NULL, NULL, (void *)no_passphrase))) {
		struct public_key public_key;

		if (public_key_of(key, &public_key))
			array_add(keys, public_key);
		EVP_PKEY_free(key);
	}
	if (!bio || keys->failed)
		err = -ENOMEM;
	if (!err && keys->count == before)
		err = -EBADMSG;
	ERR_clear_error();
	BIO_free(bio);
	return err;
}

int public_keys_load(const char *path, struct public_keys *keys)
{
	struct buf text = { 0 };
	int err = file_read(path, SEAL_MAX_KEY_FILE, &text);

	if (!err)
		err = public_keys_parse(&text, keys);
	buf_free(&text);
	return err;
}

/* Takes `key`. */
static int signer_from(EVP_PKEY *key, struct signer **out)
{
	struct signer *signer = calloc(1, sizeof(*signer));
	int err = signer ? -EBADMSG : -ENOMEM;

	if (signer && key && public_key_of(key, &signer->public_key)) {
		signer->key = key;
		*out = signer;
		return 0;
	}
	ERR_clear_error();
	EVP_PKEY_free(key);
	free(signer);
	return err;
}

int signer_generate(struct signer **signer)
{
	EVP_PKEY *key = EVP_EC_gen(CURVE);

	return key ? signer_from(key, signer) : -EIO;
}

int signer_load(const char *path, struct signer **signer)
{
	struct buf text = { 0 };
	int err = file_read(path, SEAL_MAX_KEY_FILE, &text);
	BIO *bio = err ? NULL : BIO_new_mem_buf(buf_text(&text), (int)text.length);

	errno = 0;
	if (bio)
		err = signer_from(PEM_read_bio_PrivateKey(bio, NULL, NULL, (void *)no_passphrase),
				  signer);
	/* Only errno tells libcrypto's want of memory from a damaged key, which gets replaced. */
	if (bio ? err && errno == ENOMEM : !err)
		err = -ENOMEM;
	BIO_free(bio);
	if (text.data)
		OPENSSL_cleanse(text.data, text.length);
	buf_free(&text);
	return err == -EFBIG ? -EBADMSG : err;
}

static int publish_and_free(BIO *bio, bool written, const char *path, mode_t mode)
{
	char *data = NULL;
	long size = written ? BIO_get_mem_data(bio, &data) : 0;
	int err = size > 0 ? file_publish(path, data, (size_t)size, mode) : -ENOMEM;

	BIO_free(bio);
	return err;
}

int signer_save(const struct signer *signer, const char *path)
{
	BIO *bio = BIO_new(BIO_s_secmem());
	bool written = bio && PEM_write_bio_PrivateKey(bio, signer->key, NULL, NULL, 0, NULL, NULL);

	return publish_and_free(bio, written, path, 0600);
}

int signer_save_public(const struct signer *signer, const char *path)
{
	BIO *bio = BIO_new(BIO_s_mem());

	return publish_and_free(bio, bio && PEM_write_bio_PUBKEY(bio, signer->key), path, 0644);
}

const struct public_key *signer_public(const struct signer *signer)
{
	return &signer->public_key;
}

void signer_free(struct signer *signer)
{
	if (signer)
		EVP_PKEY_free(signer->key);
	free(signer);
}

int seal_line(const struct signer *signer, struct buf *out, size_t start)
{
	unsigned char signature[MAX_SIGNATURE];
	char digits[2 * MAX_SIGNATURE + 1];
	size_t size = sizeof(signature);
	EVP_MD_CTX *context;
	bool ok;

	buf_printf(out, BEFORE_KEY "%s\"", signer->public_key.text);
	if (out->failed)
		return -ENOMEM;
	context = EVP_MD_CTX_new();
	ok = context && EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, signer->key) > 0 &&
	     EVP_DigestSign(context, signature, &size, (unsigned char *)out->data + start,
			    out->length - start) > 0;
	EVP_MD_CTX_free(context);
	/* Out of memory while encoding it, libcrypto 3.0 reports success and a size of -1. */
	if (!ok || !size || size > sizeof(signature)) {
		ERR_clear_error();
		return -EIO;
	}
	hex_encode(signature, size, digits);
	buf_printf(out, BEFORE_SIGNATURE "%s\"}", digits);
	return out->failed ? -ENOMEM : 0;
}

/* How many bytes of the line are signed; 0 if it has no seal. */
static size_t signed_length(const char *line, size_t length, struct public_key *key)
{
	const size_t fixed = LENGTH(BEFORE_KEY) + KEY_DIGITS + 1 + LENGTH(BEFORE_SIGNATURE);
	char text[SEAL_KEY_TEXT_SIZE] = "";
	const char *quote, *seal, *after_key;

	if (length < fixed + 2 || memcmp(line + length - 2, "\"}", 2) != 0)
		return 0;
	quote = memrchr(line, '"', length - 2);
	if (!quote || (size_t)(quote + 1 - line) < fixed)
		return 0;
	seal = quote + 1 - fixed;
	after_key = seal + LENGTH(BEFORE_KEY) + KEY_DIGITS;
	memcpy(text, seal + LENGTH(BEFORE_KEY), KEY_DIGITS);
	if (memcmp(seal, BEFORE_KEY, LENGTH(BEFORE_KEY)) != 0 ||
	    memcmp(after_key, "\"" BEFORE_SIGNATURE, 1 + LENGTH(BEFORE_SIGNATURE)) != 0 ||
	    !public_key_parse(text, key))
		return 0;
	return (size_t)(after_key + 1 - line);
}

bool seal_key(const char *line, size_t length, struct public_key *key)
{
	return signed_length(line, length, key) != 0;
}

bool seal_holds(const char *line, size_t length)
{
	unsigned char signature[MAX_SIGNATURE];
	struct public_key public_key;
	size_t covered = signed_length(line, length, &public_key), digits;
	EVP_MD_CTX *context;
	EVP_PKEY *key;
	bool ok;

	if (!covered)
		return false;
	digits = length - covered - LENGTH(BEFORE_SIGNATURE) - 2;
	if (digits % 2 || digits / 2 > sizeof(signature) ||
	    !hex_decode(line + covered + LENGTH(BEFORE_SIGNATURE), digits / 2, signature))
		return false;
	key = key_from_public(&public_key);
	context = EVP_MD_CTX_new();
	ok = key && context && EVP_DigestVerifyInit(context, NULL, EVP_sha256(), NULL, key) > 0 &&
	     EVP_DigestVerify(context, signature, digits / 2, (const unsigned char *)line,
			      covered) == 1;
	EVP_MD_CTX_free(context);
	EVP_PKEY_free(key);
	ERR_clear_error();
	return ok;
}

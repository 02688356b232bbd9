/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes and checks a tenant's signed evidence. */
#include "audit/export/evidence.h"

#include <errno.h>
#include <openssl/evp.h>
#include <string.h>
#include <strings.h>

#include "lib/log_files.h"
#include "lib/text.h"

/* The log's key signs this too, so it must never start as a line of the log does. */
#define SEAL_START "{\"type\":\"seal\",\"evidence\":1,"
#define MAX_SEAL 4096

struct evidence {
	const struct evidence_output *output;
	const char *tenant;
	EVP_MD_CTX *digest;
	struct buf line;
	int64_t lines;
	bool failed;
};

static EVP_MD_CTX *digest_begin(void)
{
	EVP_MD_CTX *digest = EVP_MD_CTX_new();

	if (digest && EVP_DigestInit_ex(digest, EVP_sha256(), NULL) == 1)
		return digest;
	EVP_MD_CTX_free(digest);
	return NULL;
}

static bool digest_end(EVP_MD_CTX *digest, char text[DIGEST_TEXT_SIZE])
{
	unsigned char bytes[EVP_MAX_MD_SIZE];

	if (EVP_DigestFinal_ex(digest, bytes, NULL) != 1)
		return false;
	hex_encode(bytes, DIGEST_TEXT_SIZE / 2, text);
	return true;
}

/* Takes `object`. */
static void emit(struct evidence *evidence, json_t *object)
{
	struct buf *line = &evidence->line;

	buf_reset(line);
	buf_add_json(line, object, JSON_COMPACT | JSON_ENSURE_ASCII);
	buf_putc(line, '\n');
	json_decref(object);
	evidence->failed |=
		line->failed || EVP_DigestUpdate(evidence->digest, line->data, line->length) != 1;
	if (!evidence->failed)
		evidence->output->write(evidence->output->context, line->data, line->length);
	evidence->lines++;
}

static void emit_seal(struct evidence *evidence, const json_t *period)
{
	json_t *tenant = json_text(evidence->tenant);
	struct buf *line = &evidence->line;
	char digest[DIGEST_TEXT_SIZE] = "";

	evidence->failed |= !digest_end(evidence->digest, digest);
	buf_reset(line);
	buf_puts(line, SEAL_START "\"tenant\":");
	buf_add_json(line, tenant, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
	json_decref(tenant);
	buf_printf(line, ",\"from\":\"%s\",\"to\":\"%s\",\"lines\":%lld,\"sha256\":\"%s\"",
		   json_member_text(period, "from", ""), json_member_text(period, "to", ""),
		   (long long)evidence->lines, digest);
	evidence->failed |= seal_line(evidence->output->signer, line, 0) != 0;
	buf_putc(line, '\n');
	evidence->failed |= line->failed;
	if (!evidence->failed)
		evidence->output->write(evidence->output->context, line->data, line->length);
}

bool evidence_write(const json_t *report, const struct evidence_output *output, struct diags *diags)
{
	struct evidence evidence = {
		output, json_member_text(report, "tenant", ""), digest_begin(), { 0 }, 0, false
	};

	evidence.failed = !evidence.digest;
	emit(&evidence, json_deep_copy(report));
	emit_seal(&evidence, json_object_get(report, "period"));
	if (evidence.failed)
		diag_no_memory(diags);
	EVP_MD_CTX_free(evidence.digest);
	buf_free(&evidence.line);
	return !evidence.failed;
}

/* Leaves the last line in `last`, and gives the digest of all before it. */
static int read_evidence(struct log_file *file, struct buf *last, char text[DIGEST_TEXT_SIZE])
{
	EVP_MD_CTX *digest = digest_begin();
	const char *line;
	size_t length;
	int got = digest ? 1 : -ENOMEM;

	while (got > 0 && (got = log_file_next(file, &line, &length)) > 0) {
		if (file->lines > 1)
			buf_putc(last, '\n');
		if (last->failed || EVP_DigestUpdate(digest, buf_text(last), last->length) != 1)
			got = -ENOMEM;
		buf_reset(last);
		buf_add(last, line, length);
	}
	if (!got && (last->failed || !digest_end(digest, text)))
		got = -ENOMEM;
	EVP_MD_CTX_free(digest);
	return got;
}

static const char *find_problem(const struct log_file *file, const struct buf *last,
				const json_t *seal, const char *digest)
{
	if (log_file_torn(file) || !seal)
		return "it does not end with a seal: it was cut or added to, or is no evidence";
	if (!seal_holds(last->data, last->length))
		return "its seal was altered: the signature does not hold";
	if (strcmp(digest, json_member_text(seal, "sha256", "")) != 0)
		return "its lines were changed after it was signed";
	return NULL;
}

static json_t *judge(const struct log_file *file, const struct buf *last, const char *digest,
		     const struct buf *keys)
{
	bool is_seal = last->length < MAX_SEAL &&
		       strncmp(buf_text(last), SEAL_START, strlen(SEAL_START)) == 0;
	json_t *seal = is_seal ? json_loadb(last->data, last->length, 0, NULL) : NULL, *result;
	const char *problem = find_problem(file, last, seal, digest);
	struct public_key key = { "" };
	bool trusted = !problem && seal_key(last->data, last->length, &key) && keys &&
		       public_keys_contain(keys, &key);
	const json_t *claims;

	if (!problem && keys && !trusted)
		problem = "it was signed by another key than the one given";
	claims = problem ? NULL : seal;
	result = json_pack("{sb ss? ss? so so so so so}", "valid", !problem, "problem", problem,
			   "key", key.text[0] ? key.text : NULL, "key_trusted",
			   keys ? json_boolean(trusted) : json_null(), "tenant",
			   json_text(json_member_text(claims, "tenant", NULL)), "from",
			   json_text(json_member_text(claims, "from", NULL)), "to",
			   json_text(json_member_text(claims, "to", NULL)), "lines",
			   json_integer(json_member_integer(claims, "lines", 0)));
	json_decref(seal);
	return result;
}

int evidence_verify(const char *path, const struct buf *keys, json_t **result)
{
	char digest[DIGEST_TEXT_SIZE] = "";
	struct buf last = { 0 };
	struct log_file file;
	int err = log_file_open_text(&file, path);

	if (!err)
		err = read_evidence(&file, &last, digest);
	*result = err ? NULL : judge(&file, &last, digest, keys);
	log_file_close(&file);
	buf_free(&last);
	return err || *result ? err : -ENOMEM;
}

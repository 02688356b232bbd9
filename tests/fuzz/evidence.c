/* SPDX-License-Identifier: BSD-2-Clause */
/* Fuzzes the reader of a tenant's evidence, which tenants run on files from anywhere. */
#include "audit/export/evidence.h"
#include "lib/base/text.h"
#include "tests/fuzz/target.h"

#define PATH "evidence"
#define MAX_FILES 4

/* Anyone can sign a file, so all that lies behind the seal gets any bytes too. */
static void write_sealed(struct input input, const struct signer *signer, int day)
{
	char digest[DIGEST_TEXT_SIZE];
	struct buf text = { 0 };
	size_t start;

	buf_add(&text, input.data, input.size);
	if (!input.size || input.data[input.size - 1] != '\n')
		buf_putc(&text, '\n');
	start = text.length;
	REQUIRE(digest_hex(text.data, start, digest) == 0);
	buf_printf(&text,
		   SEAL_START "\"tenant\":\"t\",\"from\":\"2026-01-0%dT00:00:00Z\",\"to\":"
			      "\"2026-01-0%dT00:00:00Z\",\"lines\":1,\"sha256\":\"%s\"",
		   day, day + 1, digest);
	REQUIRE(seal_line(signer, &text, start) == 0);
	buf_putc(&text, '\n');
	input_write((struct input){ text.data, text.length }, PATH);
	buf_free(&text);
}

static json_t *verify(const struct public_keys *keys)
{
	json_t *result;

	REQUIRE(evidence_verify(PATH, keys, &result) == 0);
	REQUIRE(json_member_true(result, "valid") == !json_member_text(result, "problem", NULL));
	REQUIRE(json_member_true(result, "valid") ==
		json_is_object(json_object_get(result, "verdict")));
	return result;
}

void fuzz_evidence(struct input input)
{
	json_t *files = json_array(), *result;
	struct public_keys keys = { 0 };
	struct signer *signer;
	const json_t *hole;
	size_t i;

	REQUIRE(signer_generate(&signer) == 0);
	array_add(&keys, *signer_public(signer));
	input_write(input, PATH);
	result = verify(&keys);
	REQUIRE(!json_member_true(result, "valid"));
	json_decref(result);
	for (int file = 0; input.data && file < MAX_FILES; file++) {
		write_sealed(input_take(&input), signer, 1 + 2 * file);
		files = json_append(files, verify(&keys));
	}
	result = series_judge(files);
	json_array_foreach(json_object_get(result, "holes"), i, hole)
		REQUIRE(json_member_integer(hole, "duration_us", 0) > 0);
	json_decref(result);
	signer_free(signer);
	array_free(&keys);
}

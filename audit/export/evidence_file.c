/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads evidence line by line, in memory that does not grow with the number of port lines. */
#include "audit/export/evidence_file.h"

#include <errno.h>
#include <openssl/evp.h>
#include <string.h>

#include "audit/export/handovers.h"
#include "audit/report/lists.h"
#include "lib/log/files.h"

enum mangling {
	MANGLED_UTF16 = 1 << 0,
	MANGLED_BOM = 1 << 1,
	MANGLED_CRLF = 1 << 2,
	MANGLED_END = 1 << 3,
};

static bool starts_with(const char *text, size_t length, const char *start)
{
	return length >= strlen(start) && memcmp(text, start, strlen(start)) == 0;
}

static unsigned int find_mangling(const char *text, size_t length, bool is_first)
{
	if (is_first &&
	    (starts_with(text, length, "\xff\xfe") || starts_with(text, length, "\xfe\xff")))
		return MANGLED_UTF16;
	return (is_first && text_bom_length(text, length) ? MANGLED_BOM : 0) |
	       (memchr(text, '\r', length) ? MANGLED_CRLF : 0);
}

static void describe_mangling(unsigned int found, struct buf *out)
{
	static const char *const causes[] = { "it was saved as UTF-16",
					      "it starts with a byte order mark (BOM)",
					      "its line ends were changed to CRLF or CR",
					      "its final newline is missing" };

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		if (found >> i & 1)
			buf_printf(out, "%s%s", out->length ? ", and " : "", causes[i]);
	if (found)
		buf_puts(out, ", as mail or Windows can do. The signature covers every byte: undo "
			      "that, or have the file sent again in a zip or tar archive");
}

static void take_signed(struct evidence_file *file, const struct buf *line, const char *start,
			json_t *lines)
{
	size_t skipped = strlen(start);
	json_t *text = NULL;

	if (!starts_with(line->data, line->length, start))
		return;
	if (line->length > skipped && line->length < LOG_MAX_CHECKPOINT &&
	    strlen(line->data) == line->length && json_array_size(lines) < MAX_HANDOVERS)
		text = json_stringn(line->data + skipped, line->length - skipped - 1);
	file->malformed |= !text;
	if (text)
		append(lines, text);
}

/* Another line follows, so the one before it was not the seal. */
static void take_line(struct evidence_file *file, EVP_MD_CTX *digest)
{
	struct buf line = file->seal;

	if (EVP_DigestUpdate(digest, buf_text(&line), line.length) != 1 ||
	    EVP_DigestUpdate(digest, "\n", 1) != 1)
		out_of_memory();
	take_signed(file, &line, CHECKPOINT_LINE_START, file->checkpoints);
	take_signed(file, &line, HANDOVER_LINE_START, file->handovers);
	file->drift += starts_with(line.data, line.length, "{\"type\":\"drift\",");
	file->unconfirmed += starts_with(line.data, line.length, "{\"type\":\"read\",") &&
			     strstr(line.data, ",\"confirmed\":false,");
	file->seal = file->summary;
	file->summary = line;
}

static unsigned int take_tail(struct evidence_file *file, const struct log_file *in)
{
	const char *tail = in->data + in->start;
	size_t length = log_file_torn(in);
	bool is_seal = starts_with(tail, length, SEAL_START) && tail[length - 1] == '}';

	file->torn = length > 0;
	return find_mangling(tail, length, !in->lines) | (is_seal ? MANGLED_END : 0);
}

static int read_lines(struct evidence_file *file, struct log_file *in, EVP_MD_CTX *digest)
{
	unsigned int mangling = 0;
	const char *text;
	size_t length;
	int got;

	while ((got = log_file_next(in, &text, &length)) > 0) {
		mangling |= find_mangling(text, length, in->lines == 1);
		if (in->lines > 1)
			take_line(file, digest);
		buf_truncate(&file->seal, 0);
		buf_add(&file->seal, text, length);
		if (file->seal.failed)
			return -ENOMEM;
	}
	if (!got)
		describe_mangling(mangling | take_tail(file, in), &file->mangling);
	return got;
}

int evidence_file_read(const char *path, struct evidence_file *file)
{
	EVP_MD_CTX *digest = need(EVP_MD_CTX_new());
	unsigned char bytes[EVP_MAX_MD_SIZE];
	struct log_file in;
	int err = log_file_open_text(&in, path);

	*file = (struct evidence_file){ .checkpoints = need(json_array()),
					.handovers = need(json_array()) };
	if (!err && EVP_DigestInit_ex(digest, EVP_sha256(), NULL) != 1)
		err = -EIO;
	if (!err)
		err = read_lines(file, &in, digest);
	if (!err && EVP_DigestFinal_ex(digest, bytes, NULL) != 1)
		err = -EIO;
	if (!err)
		hex_encode(bytes, DIGEST_TEXT_SIZE / 2, file->digest);
	log_file_close(&in);
	EVP_MD_CTX_free(digest);
	return err;
}

void evidence_file_free(struct evidence_file *file)
{
	buf_free(&file->seal);
	buf_free(&file->summary);
	buf_free(&file->mangling);
	json_decref(file->checkpoints);
	json_decref(file->handovers);
}

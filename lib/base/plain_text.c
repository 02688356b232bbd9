/* SPDX-License-Identifier: BSD-2-Clause */
/* Undoes what Windows shells, spreadsheets and web pages do to ASCII text. */
#include "lib/base/plain_text.h"

#include <errno.h>
#include <string.h>

#include "lib/base/text.h"

int plain_text(const char *text, size_t size, struct buf *out)
{
	bool little_endian = size >= 2 && !memcmp(text, "\xff\xfe", 2);
	bool utf16 = little_endian || (size >= 2 && !memcmp(text, "\xfe\xff", 2));
	size_t bom = text_bom_length(text, size);

	if (!utf16)
		buf_add(out, text + bom, size - bom);
	for (size_t i = 2; utf16 && i + 1 < size; i += 2) {
		const char *low = &text[i + !little_endian], *high = &text[i + little_endian];

		buf_add(out, *high ? "?" : *low == '\xa0' ? " " : low, 1);
	}
	buf_putc(out, '\n');
	if (out->failed)
		return -ENOMEM;
	if (strlen(out->data) != out->length)
		return -EILSEQ;
	for (char *at = out->data; (at = strstr(at, "\xc2\xa0"));)
		memset(at, ' ', 2);
	return 0;
}

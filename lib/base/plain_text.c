/* SPDX-License-Identifier: BSD-2-Clause */
/* Takes out what editors and web pages add to text unseen. */
#include "lib/base/plain_text.h"

#include <errno.h>
#include <string.h>

#include "lib/base/text.h"

int plain_text(const char *text, size_t size, struct buf *out)
{
	size_t bom = text_bom_length(text, size);

	if (size && memchr(text, '\0', size))
		return -EILSEQ;
	buf_add(out, text + bom, size - bom);
	buf_putc(out, '\n');
	if (out->failed)
		return -ENOMEM;
	for (char *at = out->data; (at = strstr(at, "\xc2\xa0"));)
		memset(at, ' ', 2);
	return 0;
}

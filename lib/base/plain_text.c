/* SPDX-License-Identifier: BSD-2-Clause */
/* Takes out what editors and web pages add to text unseen. */
#include "lib/base/plain_text.h"

#include <errno.h>
#include <string.h>

#include "lib/base/text.h"

int plain_text(const char *text, size_t size, struct buf *out)
{
	const char *at = text + text_bom_length(text, size), *end = text + size, *space;

	if (memchr(text, '\0', size))
		return -EILSEQ;
	for (; (space = memmem(at, (size_t)(end - at), NO_BREAK_SPACE, 2)); at = space + 2) {
		buf_add(out, at, (size_t)(space - at));
		buf_putc(out, ' ');
	}
	buf_add(out, at, (size_t)(end - at));
	buf_putc(out, '\n');
	return out->failed ? -ENOMEM : 0;
}

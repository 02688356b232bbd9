/* SPDX-License-Identifier: BSD-2-Clause */
/* Quotes text for the policy language. */
#include "policy/syntax/write.h"

#include <string.h>

#include "lib/base/text.h"

void write_quoted(struct buf *out, const char *text, size_t length)
{
	struct buf escaped = { 0 };

	text_escape(&escaped, text, length);
	buf_putc(out, '"');
	for (const char *at = buf_text(&escaped); *at; at++) {
		if (strchr("\"\\$", *at))
			buf_putc(out, '\\');
		buf_putc(out, *at);
	}
	buf_putc(out, '"');
	out->failed |= escaped.failed;
	buf_free(&escaped);
}

void write_setting(struct buf *out, const char *setting, const char *text)
{
	if (!text)
		return;
	buf_printf(out, "\t%s = ", setting);
	write_quoted(out, text, strlen(text));
	buf_putc(out, '\n');
}

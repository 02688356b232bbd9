/* SPDX-License-Identifier: BSD-2-Clause */
/* UTF-8 text as people save it, for formats in which only ASCII matters. */
#ifndef IBTENANT_LIB_BASE_PLAIN_TEXT_H
#define IBTENANT_LIB_BASE_PLAIN_TEXT_H

#include "lib/base/buf.h"

#define NO_BREAK_SPACE "\xc2\xa0"

/*
 * Fills the empty `out` with the text and a last line end, without a byte order mark, and with
 * plain spaces for no-break ones. Returns 0, -ENOMEM, or -EILSEQ if there is a NUL.
 */
int plain_text(const char *text, size_t size, struct buf *out);

#endif

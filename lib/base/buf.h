/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A growing buffer of bytes or text. Start from { 0 }.
 * Running out of memory sets `failed` and makes later additions no-ops, so check once at the end.
 */
#ifndef IBTENANT_LIB_BASE_BUF_H
#define IBTENANT_LIB_BASE_BUF_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "lib/base/util.h"

struct buf {
	char *data; /* NUL-terminated once anything was added */
	size_t length;
	size_t capacity;
	bool failed;
};

void buf_add(struct buf *buf, const void *data, size_t size);
void buf_puts(struct buf *buf, const char *text);
void buf_putc(struct buf *buf, char byte);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list args) PRINTF_LIKE(2, 0);
/* Appends `size` zero bytes and returns them, valid until the next addition; NULL on failure. */
void *buf_extend(struct buf *buf, size_t size);

/* The content as a string: "" when empty, never NULL. */
const char *buf_text(const struct buf *buf);
/* Drops what lies past `length`. */
void buf_truncate(struct buf *buf, size_t length);
/* Empties the buffer and clears `failed`, keeping the memory. */
void buf_reset(struct buf *buf);
void buf_free(struct buf *buf);

#endif

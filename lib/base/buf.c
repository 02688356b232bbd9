/* SPDX-License-Identifier: BSD-2-Clause */
/* A growing byte buffer. */
#include "lib/base/buf.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/array.h"

#define FIRST_CAPACITY 64

/* Makes room for `size` more bytes and the terminator. */
static bool reserve(struct buf *buf, size_t size)
{
	size_t capacity = buf->capacity ? buf->capacity * 2 : FIRST_CAPACITY;
	char *data;

	if (buf->failed)
		return false;
	if (buf->data && size < buf->capacity - buf->length)
		return true;
	if (size >= PTRDIFF_MAX / 2 - buf->length) {
		buf->failed = true;
		return false;
	}
	if (capacity <= buf->length + size)
		capacity = buf->length + size + 1;
	data = realloc(buf->data, capacity);
	if (!data) {
		buf->failed = true;
		return false;
	}
	buf->data = data;
	buf->capacity = capacity;
	return true;
}

void buf_add(struct buf *buf, const void *data, size_t size)
{
	if (!reserve(buf, size))
		return;
	if (size)
		memcpy(buf->data + buf->length, data, size);
	buf->length += size;
	buf->data[buf->length] = '\0';
}

void buf_puts(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

void buf_putc(struct buf *buf, char byte)
{
	buf_add(buf, &byte, 1);
}

void buf_vprintf(struct buf *buf, const char *format, va_list args)
{
	va_list first_try;
	size_t room;
	int length;

	if (!reserve(buf, 0))
		return;
	room = buf->capacity - buf->length;
	va_copy(first_try, args);
	length = vsnprintf(buf->data + buf->length, room, format, first_try);
	va_end(first_try);
	if (length < 0 || !reserve(buf, (size_t)length)) {
		buf->failed = true;
		buf->data[buf->length] = '\0';
		return;
	}
	if ((size_t)length >= room)
		vsnprintf(buf->data + buf->length, (size_t)length + 1, format, args);
	buf->length += (size_t)length;
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buf_vprintf(buf, format, args);
	va_end(args);
}

void *buf_extend(struct buf *buf, size_t size)
{
	char *added;

	if (!reserve(buf, size))
		return NULL;
	added = buf->data + buf->length;
	memset(added, 0, size + 1);
	buf->length += size;
	return added;
}

const char *buf_text(const struct buf *buf)
{
	return buf->data ? buf->data : "";
}

void buf_truncate(struct buf *buf, size_t length)
{
	if (length >= buf->length)
		return;
	buf->length = length;
	buf->data[length] = '\0';
}

void buf_reset(struct buf *buf)
{
	buf->length = 0;
	buf->failed = false;
	if (buf->data)
		buf->data[0] = '\0';
}

void buf_free(struct buf *buf)
{
	array_release(buf->data, buf->capacity);
	*buf = (struct buf){ 0 };
}

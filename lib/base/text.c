/* SPDX-License-Identifier: BSD-2-Clause */
/* Untrusted text, numbers and GUIDs. Nothing here depends on the locale. */
#include "lib/base/text.h"

#include <arpa/inet.h>
#include <endian.h>
#include <string.h>

#define LINK_LOCAL_PREFIX 0xfe80

static const char hex_digits[] = "0123456789abcdef";

/* The length of the well-formed UTF-8 sequence of two or more bytes at `bytes`, or 0. */
static size_t decode_utf8(const unsigned char *bytes, size_t available, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);

	if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || length > available)
		return 0;
	*code = bytes[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < smallest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

/* C1, the line and paragraph separators, and all that changes the direction of text. */
static bool is_wide_control(uint32_t code)
{
	return code <= 0x9f || code == 0x061c || code == 0x200e || code == 0x200f ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/* How many leading bytes need no escape. */
static size_t plain_length(const char *text, size_t length)
{
	const unsigned char *bytes = (const unsigned char *)text;
	size_t at = 0;

	while (at < length) {
		uint32_t code = 0;
		size_t size;

		if (bytes[at] >= 0x20 && bytes[at] < 0x7f) {
			at++;
			continue;
		}
		size = decode_utf8(bytes + at, length - at, &code);
		if (!size || is_wide_control(code))
			break;
		at += size;
	}
	return at;
}

void text_escape(struct buf *out, const char *text, size_t length)
{
	size_t at = 0;

	while (at < length) {
		size_t plain = plain_length(text + at, length - at);

		buf_add(out, text + at, plain);
		at += plain;
		if (at < length)
			buf_printf(out, "\\x%02x", (unsigned char)text[at++]);
	}
}

size_t text_bom_length(const char *text, size_t size)
{
	static const char mark[] = { '\xef', '\xbb', '\xbf' };

	return size >= sizeof(mark) && !memcmp(text, mark, sizeof(mark)) ? sizeof(mark) : 0;
}

json_t *json_text(const char *text)
{
	struct buf escaped = { 0 };
	json_t *string = NULL;
	size_t length;

	if (!text)
		return json_null();
	length = strlen(text);
	if (plain_length(text, length) == length)
		return json_stringn_nocheck(text, length);
	text_escape(&escaped, text, length);
	if (!escaped.failed)
		string = json_stringn_nocheck(escaped.data, escaped.length);
	buf_free(&escaped);
	return string;
}

/* 16 for what is no digit at all. */
static unsigned int digit_value(char byte)
{
	if (byte >= '0' && byte <= '9')
		return (unsigned int)(byte - '0');
	if (byte >= 'a' && byte <= 'f')
		return (unsigned int)(byte - 'a' + 10);
	return byte >= 'A' && byte <= 'F' ? (unsigned int)(byte - 'A' + 10) : 16;
}

bool parse_u64(const char *text, uint64_t *value)
{
	unsigned int base = 10;
	uint64_t result = 0;

	if (!text)
		return false;
	if (text[0] == '0' && (text[1] == 'x' || text[1] == 'X')) {
		base = 16;
		text += 2;
	}
	if (!*text)
		return false;
	for (; *text; text++) {
		unsigned int digit = digit_value(*text);

		if (digit >= base || __builtin_mul_overflow(result, base, &result) ||
		    __builtin_add_overflow(result, digit, &result))
			return false;
	}
	*value = result;
	return true;
}

char *guid_format(char out[GUID_TEXT_SIZE], uint64_t guid)
{
	out[0] = '0';
	out[1] = 'x';
	for (int i = GUID_TEXT_SIZE - 2; i >= 2; i--, guid >>= 4)
		out[i] = hex_digits[guid & 0xf];
	out[GUID_TEXT_SIZE - 1] = '\0';
	return out;
}

static bool guid_of_gid(const char *text, uint64_t *guid)
{
	uint64_t gid[2];

	if (inet_pton(AF_INET6, text, gid) != 1 || be64toh(gid[0]) >> 48 != LINK_LOCAL_PREFIX)
		return false;
	*guid = be64toh(gid[1]);
	return true;
}

bool guid_guess(const char *text, uint64_t *guid)
{
	size_t digits = 0, colons = 0;
	uint64_t value = 0;

	if (!guid_of_gid(text, &value)) {
		for (; *text == ':' || digit_value(*text) < 16; text++) {
			colons += *text == ':';
			digits += *text != ':';
			if (*text != ':')
				value = value << 4 | digit_value(*text);
		}
		if (*text || digits > 16 || digits < (colons ? 16 : 12))
			return false;
	}
	*guid = value;
	return value && value != UINT64_MAX;
}

json_t *json_guid(uint64_t guid)
{
	char text[GUID_TEXT_SIZE];

	return json_stringn_nocheck(guid_format(text, guid), GUID_TEXT_SIZE - 1);
}

const char *plural(int64_t count)
{
	return count == 1 ? "" : "s";
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Numbers, names and untrusted text. Nothing here depends on the locale. */
#include "lib/text.h"

#include <arpa/inet.h>
#include <endian.h>
#include <errno.h>
#include <string.h>

#include "lib/clock.h"
#include "lib/headroom.h"

/* Bytes of memory for a byte of JSON, at most: "{}," takes about 250. */
#define JSON_GROWTH 128

#define MAX_SUGGESTED_LENGTH 64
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

json_t *json_take_text(struct buf *text)
{
	json_t *string = text->failed ? NULL : json_text(buf_text(text));

	buf_free(text);
	return string;
}

json_t *json_time(int64_t time)
{
	char text[TIME_TEXT_SIZE];

	return time ? json_string_nocheck(time_format(text, time)) : json_null();
}

const char *json_member_text(const json_t *object, const char *key, const char *fallback)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : fallback;
}

int64_t json_member_integer(const json_t *object, const char *key, int64_t fallback)
{
	const json_t *member = json_object_get(object, key);

	return json_is_integer(member) ? json_integer_value(member) : fallback;
}

bool json_member_true(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

json_t *json_append(json_t *array, json_t *item)
{
	if (json_array_append_new(array, item) == 0)
		return array;
	json_decref(array);
	return NULL;
}

json_t *json_with(json_t *object, const char *key, json_t *value)
{
	if (json_object_set_new(object, key, value) == 0)
		return object;
	json_decref(object);
	return NULL;
}

json_t *json_from_fields(const struct json_field *fields, size_t count)
{
	json_t *object = json_object();

	for (size_t i = 0; i < count; i++)
		object = json_with(object, fields[i].key, fields[i].value);
	return object;
}

static int add_to_buf(const char *text, size_t size, void *context)
{
	struct buf *out = context;

	buf_add(out, text, size);
	return out->failed ? -1 : 0;
}

void buf_add_json(struct buf *out, const json_t *value, size_t flags)
{
	if (!value || json_dump_callback(value, add_to_buf, out, flags | JSON_ENCODE_ANY) != 0)
		out->failed = true;
}

int json_parse(const char *text, size_t size, json_t **value)
{
	*value = NULL;
	if (size >= SIZE_MAX / JSON_GROWTH || !has_headroom((size + 1) * JSON_GROWTH))
		return -ENOMEM;
	*value = json_loadb(text, size, JSON_REJECT_DUPLICATES, NULL);
	return *value ? 0 : -EINVAL;
}

static int lower(char byte)
{
	return byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : (unsigned char)byte;
}

static bool is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

/* 16 for what is no digit at all. */
static unsigned int digit_value(char byte)
{
	if (is_digit(byte))
		return (unsigned int)(byte - '0');
	return lower(byte) >= 'a' && lower(byte) <= 'f' ? (unsigned int)(lower(byte) - 'a' + 10) :
							  16;
}

bool parse_u64(const char *text, uint64_t *value)
{
	unsigned int base = 10;
	uint64_t result = 0;

	if (!text)
		return false;
	if (text[0] == '0' && lower(text[1]) == 'x') {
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

/* Compares two runs of digits, of any length, by value, and steps past them if they are equal. */
static int compare_numbers(const char **a, const char **b)
{
	int order = 0;

	while (**a == '0')
		++*a;
	while (**b == '0')
		++*b;
	for (; is_digit(**a) && is_digit(**b); ++*a, ++*b)
		if (!order)
			order = COMPARE(**a, **b);
	if (is_digit(**a) != is_digit(**b))
		return is_digit(**a) ? 1 : -1;
	return order;
}

int name_compare(const char *a, const char *b)
{
	int padding = 0; /* "gpu01" and "gpu1" are two names */

	while (*a || *b) {
		if (is_digit(*a) && is_digit(*b)) {
			const char *a_start = a;
			const char *b_start = b;
			int order = compare_numbers(&a, &b);

			if (order)
				return order;
			if (!padding)
				padding = COMPARE(a - a_start, b - b_start);
		} else if (lower(*a) == lower(*b)) {
			a++;
			b++;
		} else {
			return COMPARE(lower(*a), lower(*b));
		}
	}
	return padding;
}

int name_compare_items(const void *a, const void *b)
{
	return name_compare(*(const char *const *)a, *(const char *const *)b);
}

const char *plural(int64_t count)
{
	return count == 1 ? "" : "s";
}

static size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	uint8_t rows[3][MAX_SUGGESTED_LENGTH + 1] = { { 0 } };

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = (uint8_t)j;
	for (size_t i = 1; i <= a_length; i++) {
		const uint8_t *two_above = rows[(i + 1) % 3];
		const uint8_t *above = rows[(i + 2) % 3];
		uint8_t *row = rows[i % 3];

		row[0] = (uint8_t)i;
		for (size_t j = 1; j <= b_length; j++) {
			size_t best = above[j - 1] + (size_t)(lower(a[i - 1]) != lower(b[j - 1]));

			best = smaller(best, smaller(above[j], row[j - 1]) + 1);
			if (i > 1 && j > 1 && lower(a[i - 1]) == lower(b[j - 2]) &&
			    lower(a[i - 2]) == lower(b[j - 1]))
				best = smaller(best, two_above[j - 2] + 1U);
			row[j] = (uint8_t)best;
		}
	}
	return rows[a_length % 3][b_length];
}

static bool same_but_for_zeros(const char *a, size_t a_length, const char *b, size_t b_length)
{
	const char *a_end = a + a_length, *b_end = b + b_length;

	while (a < a_end && b < b_end) {
		if (is_digit(*a) && is_digit(*b)) {
			if (compare_numbers(&a, &b))
				return false;
		} else if (lower(*a++) != lower(*b++)) {
			return false;
		}
	}
	return a == a_end && b == b_end;
}

/* SIZE_MAX if the two are not near. */
static size_t name_distance(const char *wanted, const char *candidate)
{
	const char *end = strchr(wanted, '.') && strchr(candidate, '.') ? "" : ".";
	size_t wanted_length = strcspn(wanted, end), length = strcspn(candidate, end);
	size_t limit = smaller(3, 1 + wanted_length / 5);
	size_t distance;

	if (!wanted_length || wanted_length > MAX_SUGGESTED_LENGTH || length > MAX_SUGGESTED_LENGTH)
		return SIZE_MAX;
	if (same_but_for_zeros(wanted, wanted_length, candidate, length))
		return 0;
	if (length > wanted_length + limit || wanted_length > length + limit)
		return SIZE_MAX;
	distance = edit_distance(wanted, wanted_length, candidate, length);
	return distance > limit || distance >= wanted_length ? SIZE_MAX : distance;
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t distance = name_distance(suggestion->wanted, candidate);

	if (distance == SIZE_MAX || (suggestion->best && distance > suggestion->distance))
		return;
	/* Ties go by name, so that the order of offers does not show. */
	if (suggestion->best && distance == suggestion->distance &&
	    name_compare(candidate, suggestion->best) >= 0)
		return;
	suggestion->best = candidate;
	suggestion->distance = distance;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads a GUID as tools print it and spreadsheets keep it, and adds its row to a name map. */
#include "cli/enroll/map_row.h"

#include <ctype.h>
#include <stdio.h>

#include "lib/base/text.h"

#define GUID_DIGITS 16
#define GID_DIGITS 32
#define IPOIB_ADDRESS_DIGITS 40
#define MAX_SPELLING 64

/* "2.00E+14", or "2,00E+14" where the comma is the decimal sign. */
static bool is_scientific(const char *text)
{
	const char *exponent = text + strspn(text, "0123456789.,");

	return is_digit(*text) && tolower((unsigned char)*exponent) == 'e' &&
	       (exponent[1] == '+' || text[1] == '.' || text[1] == ',') &&
	       !exponent[1 + strspn(exponent + 1, "+0123456789")];
}

static bool read_guid(const char *text, uint64_t *guid)
{
	char bare[MAX_SPELLING] = "", digits[MAX_SPELLING] = "";
	size_t count = 0;

	/* People keep a cell as text by writing '0002... or ="0002...". */
	text += strspn(text, "='\"");
	if (snprintf(bare, sizeof(bare), "%.*s", (int)strcspn(text, "'\""), text) >= MAX_SPELLING ||
	    is_scientific(bare))
		return false;
	if (!strncasecmp(bare, "0x", 2)) {
		bare[1] = 'x';
		return strlen(bare + 2) <= GUID_DIGITS && parse_u64(bare, guid) &&
		       guid_is_valid(*guid);
	}
	if (guid_guess(bare, guid))
		return true;
	for (const char *at = bare; *at; at++)
		if (!strchr(":-. ", *at))
			digits[count++] = *at;
	return (count == GUID_DIGITS ||
		(strchr(bare, ':') && (count == GID_DIGITS || count == IPOIB_ADDRESS_DIGITS))) &&
	       guid_guess(digits + count - GUID_DIGITS, guid);
}

bool map_means_guid(const char *text)
{
	size_t length = strlen(text), hex = 0;
	uint64_t guid;

	for (const char *at = text; *at; at++)
		hex += isxdigit((unsigned char)*at) || *at == ':';
	/* A slip or two of the keyboard must not make a row pass for a title. */
	return read_guid(text, &guid) || is_scientific(text) || !strncasecmp(text, "0x", 2) ||
	       (length >= GUID_DIGITS - 2 && hex + 2 >= length && !strchr(text, ' '));
}

bool map_is_sheet_error(const char *text)
{
	static const char *const errors[] = { "#N/A",  "#REF!",  "#VALUE!", "#NAME?", "#DIV/0!",
					      "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!" };

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (!strncmp(text, errors[i], strlen(errors[i])))
			return true;
	return false;
}

void map_add_row(struct name_map *map, const char *guid, struct map_row row, struct diags *diags)
{
	struct place place = row.place;

	row.order = map->rows.count;
	if (is_scientific(guid))
		diag_error(
			diags, place,
			"a spreadsheet has rounded this GUID to %.40s, and its digits are lost; "
			"format the column as text, and enter the GUIDs again with 0x before them",
			guid);
	else if (!read_guid(guid, &row.guid))
		diag_error(diags, place,
			   "\"%.60s\" is no GUID; write 16 hex digits, as in 0x0002c90300000101",
			   guid);
	else if (!*row.name)
		diag_error(diags, place,
			   "%.60s has no name; give one in every row, with no merged cells", guid);
	else if (map_is_sheet_error(row.name))
		diag_error(diags, place,
			   "%.60s has no name, as a spreadsheet's formula has failed with %.20s; "
			   "give its name, or remove the row",
			   guid, row.name);
	else if (!array_add(&map->rows, row))
		diag_no_memory(diags);
}

size_t map_line_length(const char *text)
{
	size_t length = strcspn(text, "\r\n");

	length += text[length] == '\r';
	return length + (text[length] == '\n');
}

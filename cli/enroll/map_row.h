/* SPDX-License-Identifier: BSD-2-Clause */
/* A name map's rows, and the GUIDs in them, as both of its formats have them. */
#ifndef IBTENANT_CLI_ENROLL_MAP_ROW_H
#define IBTENANT_CLI_ENROLL_MAP_ROW_H

#include "lib/base/arena.h"
#include "lib/base/diag.h"

struct map_row {
	uint64_t guid;    /* first, for compare_guids() */
	const char *name; /* as written; once matched, the host's or the switch's name alone */
	const char *port; /* the port's name, or NULL */
	struct place place;
	size_t order;
	bool of_switch; /* the name is under a heading such as "switch" */
};

/* Start from { 0 }. */
struct name_map {
	struct arena *arena;
	struct ARRAY_OF(struct map_row) rows; /* once matched, those on the fabric, by GUID */
};

/* Whether the text is meant as a GUID, even a damaged one. */
bool map_means_guid(const char *text);
/* Adds `row` with this GUID, or reports what is wrong. Its texts must be in the map's arena. */
void map_add_row(struct name_map *map, const char *guid, struct map_row row, struct diags *diags);
/* The length of the line that `text` starts with, with its LF, CRLF or CR. */
size_t map_line_length(const char *text);

/* Whether the text starts with what a spreadsheet leaves for a failed formula, such as #N/A. */
bool map_is_sheet_error(const char *text);

#endif

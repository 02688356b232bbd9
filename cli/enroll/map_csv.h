/* SPDX-License-Identifier: BSD-2-Clause */
/* A name map as a spreadsheet saves it. Private to map.c. */
#ifndef IBTENANT_CLI_ENROLL_MAP_CSV_H
#define IBTENANT_CLI_ENROLL_MAP_CSV_H

#include "cli/enroll/map_row.h"

/* The separator that most lines have outside quotes, or 0 if there is none. */
char csv_find_separator(const char *text);
void csv_read_rows(struct name_map *map, const char *file, const char *text, struct diags *diags);

#endif

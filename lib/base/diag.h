/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Diagnostics, collected with their place instead of printed. Start from { 0 }.
 * Messages are copied and escaped (see text_escape()), so arguments may hold anyone's text.
 * An error is counted even when it cannot be stored, for want of memory or past DIAG_MAX.
 * Past that limit, there is room only for errors and for a few messages of new kinds.
 */
#ifndef IBTENANT_LIB_BASE_DIAG_H
#define IBTENANT_LIB_BASE_DIAG_H

#include <jansson.h>
#include <stdint.h>

#include "lib/base/array.h"
#include "lib/base/buf.h"

#define DIAG_MAX 1000

/* A line of a file. Line 0 means the whole file; a NULL file means no place at all. */
struct place {
	const char *file;
	uint32_t line;
};

#define NOWHERE ((struct place){ NULL, 0 })
#define WHOLE_FILE(path) ((struct place){ (path), 0 })

enum severity {
	SEVERITY_NOTE,
	SEVERITY_WARNING,
	SEVERITY_ERROR,
};

struct diag {
	enum severity severity;
	char *file;
	uint32_t line;
	char *message;
};

struct diags {
	struct ARRAY_OF(struct diag) list;
	size_t errors;
	size_t warnings;
	size_t dropped;
	bool out_of_memory;
};

/* "note", "warning" or "error". */
const char *severity_name(enum severity severity);

void diag_add(struct diags *diags, enum severity severity, struct place place, const char *format,
	      ...) PRINTF_LIKE(4, 5);
void diag_vadd(struct diags *diags, enum severity severity, struct place place, const char *format,
	       va_list args) PRINTF_LIKE(4, 0);
#define diag_error(diags, ...) diag_add(diags, SEVERITY_ERROR, __VA_ARGS__)
#define diag_warning(diags, ...) diag_add(diags, SEVERITY_WARNING, __VA_ARGS__)
#define diag_note(diags, ...) diag_add(diags, SEVERITY_NOTE, __VA_ARGS__)
/* Records "out of memory" as an error, without allocating. Returns -ENOMEM. */
int diag_no_memory(struct diags *diags);

/* Appends copies of `from`'s diagnostics. */
void diags_merge(struct diags *into, const struct diags *from);
/* Appends one "file:line: error: message" line for each, and the count of any dropped. */
void diags_format(const struct diags *diags, struct buf *out);
/* The first error on one line, and how many more there are. The result may lie in `out`. */
const char *diags_first_error(const struct diags *diags, struct buf *out);
/* [{"severity", "file", "line", "message"}]; file and line are null where there is none. */
json_t *diags_to_json(const struct diags *diags);
void diags_from_json(struct diags *diags, const json_t *array);
void diags_free(struct diags *diags);

#endif

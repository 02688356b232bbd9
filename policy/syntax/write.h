/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes the settings of a generated source. Whatever a text is, it stays one string. */
#ifndef IBTENANT_POLICY_SYNTAX_WRITE_H
#define IBTENANT_POLICY_SYNTAX_WRITE_H

#include "lib/base/buf.h"

void write_quoted(struct buf *out, const char *text, size_t length);
/* A line `setting = "text"`, or nothing if `text` is NULL. */
void write_setting(struct buf *out, const char *setting, const char *text);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* What one or more files of evidence say together: their links, and the times that none covers. */
#ifndef IBTENANT_AUDIT_EXPORT_SERIES_H
#define IBTENANT_AUDIT_EXPORT_SERIES_H

#include <jansson.h>

/*
 * Takes an array of evidence_verify()'s results in any order, and gives each its "link". Returns
 * {"valid", "problem", "key_trusted", "tenant", "from", "to", "verdict", "holes", "files"}, with
 * the worst verdict, and the files by time.
 */
json_t *series_judge(json_t *files);

#endif

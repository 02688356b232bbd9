/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows gaps and standing alarms. */
#ifndef IBTENANT_AUDIT_LOADER_WATCH_H
#define IBTENANT_AUDIT_LOADER_WATCH_H

#include "audit/loader/loader.h"

/* The gap that has not ended yet; NULL if there is none. */
struct gap *watch_open_gap(const struct past *past);
/* Judges the time from loader->now until `next`, in which there is no record. */
void watch_pass_time(struct loader *loader, int64_t next);
/* Notes that tables read at `time` differ from before the gaps that no round has followed yet. */
void watch_note_difference(struct loader *loader, int64_t time);
void watch_note_clock(struct loader *loader, const struct log_line *line);
void watch_note_reading(struct loader *loader);
/* Every port has been read since then, which settles the gaps that had ended. */
void watch_note_read_back(struct loader *loader, int64_t since);
void watch_note_alarm(struct loader *loader, const json_t *alarm);
/* Brings the standing alarms in line with the followed master's. */
void watch_review_alarms(struct loader *loader);
void watch_finish(struct loader *loader);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* The standing alarms, kept in order of kind and subject. */
#include "engine/core/alarm.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "plugin/core/plugin.h"

/* A rack of unknown cards is one event to an operator. The audit log still gets each of them. */
#define LOGGED_PER_KIND 20

struct standing {
	struct alarm alarm;
	char *strings; /* owns the alarm's texts */
	bool in_review;
};

static struct standing *first_standing(const struct plugin *plugin)
{
	return BUF_ITEMS(&plugin->alarms, struct standing);
}

static size_t standing_count(const struct plugin *plugin)
{
	return BUF_COUNT(&plugin->alarms, struct standing);
}

static int compare_to_standing(const void *key, const void *item)
{
	const struct alarm *one = key, *other = &((const struct standing *)item)->alarm;
	int order = strcmp(one->kind, other->kind);

	return order ? order : strcmp(one->subject, other->subject);
}

/* Where the alarm is, or would go. */
static size_t position_of(const struct plugin *plugin, const char *kind, const char *subject)
{
	return lower_bound(&(struct alarm){ .kind = kind, .subject = subject },
			   first_standing(plugin), standing_count(plugin), sizeof(struct standing),
			   compare_to_standing);
}

static bool is_kind_at(const struct plugin *plugin, size_t at, const char *kind)
{
	return at < standing_count(plugin) &&
	       strcmp(first_standing(plugin)[at].alarm.kind, kind) == 0;
}

static bool stands_at(const struct plugin *plugin, size_t at, const char *kind, const char *subject)
{
	return is_kind_at(plugin, at, kind) &&
	       strcmp(first_standing(plugin)[at].alarm.subject, subject) == 0;
}

static bool is_one_of_many(const struct plugin *plugin, const char *kind)
{
	return is_kind_at(plugin, position_of(plugin, kind, "") + LOGGED_PER_KIND, kind);
}

/* Replaces the alarm's texts with copies in one allocation. */
static char *own_strings(struct alarm *alarm)
{
	const char **texts[] = { &alarm->kind, &alarm->subject, &alarm->message, &alarm->fix };
	size_t size = 0;
	char *strings, *end;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		size += strlen(*texts[i]) + 1;
	strings = end = malloc(size);
	for (size_t i = 0; strings && i < ARRAY_SIZE(texts); i++) {
		const char *copy = end;

		end = stpcpy(end, *texts[i]) + 1;
		*texts[i] = copy;
	}
	return strings;
}

static void insert(struct plugin *plugin, size_t at, struct standing standing)
{
	size_t count = standing_count(plugin);

	if (!standing.strings || !BUF_PUSH(&plugin->alarms, struct standing)) {
		plugin->alarms.failed = false;
		free(standing.strings);
		return;
	}
	memmove(first_standing(plugin) + at + 1, first_standing(plugin) + at,
		(count - at) * sizeof(standing));
	first_standing(plugin)[at] = standing;
}

static void announce(struct plugin *plugin, const struct alarm *alarm)
{
	record_alarm(plugin->log, alarm);
	if (!is_one_of_many(plugin, alarm->kind))
		plugin_log(plugin, OSM_LOG_SYS, "%s %s: %s; %s",
			   alarm->warning ? "WARNING" : "ALARM", alarm->kind, alarm->message,
			   alarm->fix);
}

static void PRINTF_LIKE(3, 0)
	raise_alarm(struct plugin *plugin, struct alarm alarm, const char *format, va_list args)
{
	size_t at = position_of(plugin, alarm.kind, alarm.subject);
	struct standing fresh = { .alarm = alarm };
	struct buf message = { 0 };

	buf_vprintf(&message, format, args);
	fresh.alarm.message = buf_text(&message);
	if (stands_at(plugin, at, alarm.kind, alarm.subject)) {
		struct standing *old = &first_standing(plugin)[at];

		old->in_review = false;
		fresh.alarm.since = old->alarm.since;
		fresh.strings = own_strings(&fresh.alarm);
		if (fresh.strings) {
			free(old->strings);
			*old = fresh;
		}
	} else {
		fresh.alarm.since = clock_wall();
		announce(plugin, &fresh.alarm);
		fresh.strings = own_strings(&fresh.alarm);
		insert(plugin, at, fresh);
	}
	buf_free(&message);
}

void alarm_raise(struct plugin *plugin, const char *kind, const char *subject, const char *fix,
		 const char *format, ...)
{
	va_list args;

	va_start(args, format);
	raise_alarm(plugin, (struct alarm){ .kind = kind, .subject = subject, .fix = fix }, format,
		    args);
	va_end(args);
}

void alarm_warn(struct plugin *plugin, const char *kind, const char *subject, const char *fix,
		const char *format, ...)
{
	struct alarm warning = { .kind = kind, .subject = subject, .fix = fix, .warning = true };
	va_list args;

	va_start(args, format);
	raise_alarm(plugin, warning, format, args);
	va_end(args);
}

static void retire(struct plugin *plugin, struct standing *standing, bool quietly)
{
	record_alarm_cleared(plugin->log, &standing->alarm);
	if (!quietly)
		plugin_log(plugin, OSM_LOG_SYS, "cleared %s: %s", standing->alarm.kind,
			   standing->alarm.message);
	free(standing->strings);
}

static void close_gap(struct plugin *plugin, size_t from, size_t to)
{
	if (from == to)
		return;
	memmove(first_standing(plugin) + from, first_standing(plugin) + to,
		(standing_count(plugin) - to) * sizeof(struct standing));
	plugin->alarms.length -= (to - from) * sizeof(struct standing);
}

void alarm_clear(struct plugin *plugin, const char *kind, const char *subject)
{
	size_t at = position_of(plugin, kind, subject);

	if (!stands_at(plugin, at, kind, subject))
		return;
	retire(plugin, &first_standing(plugin)[at], false);
	close_gap(plugin, at, at + 1);
}

void alarms_review(struct plugin *plugin, const char *kind)
{
	for (size_t at = position_of(plugin, kind, ""); is_kind_at(plugin, at, kind); at++)
		first_standing(plugin)[at].in_review = true;
}

void alarms_settle(struct plugin *plugin, const char *kind)
{
	size_t at = position_of(plugin, kind, ""), kept = at;

	for (; is_kind_at(plugin, at, kind); at++) {
		struct standing *standing = &first_standing(plugin)[at];

		if (standing->in_review)
			retire(plugin, standing, at - kept >= LOGGED_PER_KIND);
		else
			first_standing(plugin)[kept++] = *standing;
	}
	close_gap(plugin, kept, at);
}

const struct alarm *alarm_find(const struct plugin *plugin, const char *kind)
{
	size_t at = position_of(plugin, kind, "");

	return is_kind_at(plugin, at, kind) ? &first_standing(plugin)[at].alarm : NULL;
}

void alarms_list(const struct plugin *plugin, struct buf *out)
{
	for (size_t i = 0; i < standing_count(plugin); i++)
		buf_add(out, &first_standing(plugin)[i].alarm, sizeof(struct alarm));
}

void alarms_free(struct plugin *plugin)
{
	for (size_t i = 0; i < standing_count(plugin); i++)
		free(first_standing(plugin)[i].strings);
	buf_free(&plugin->alarms);
}

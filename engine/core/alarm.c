/* SPDX-License-Identifier: BSD-2-Clause */
/* The standing alarms. */
#include "engine/core/alarm.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* A rack of unknown HCAs is one event to an operator. The audit log still gets each of them. */
#define LOGGED_PER_KIND 20

struct standing {
	enum alarm_kind kind;
	struct alarm alarm;
	char *strings;      /* owns the alarm's texts; it has a reference to its tenants too */
	int64_t grace_ends; /* monotonic, while it is unrecorded */
	bool in_review;
};

/* In order of kind and subject. */
struct alarms ARRAY_OF(struct standing);

#define ALARM_NAME(id, name) name,

const char *alarm_kind_name(enum alarm_kind kind)
{
	static const char *const names[] = { ALARM_KINDS(ALARM_NAME) };

	return names[kind];
}

int alarms_create(struct engine *engine)
{
	engine->alarms = calloc(1, sizeof(*engine->alarms));
	return engine->alarms ? 0 : -ENOMEM;
}

static void release(struct standing *standing)
{
	free(standing->strings);
	json_decref(standing->alarm.tenants);
}

void alarms_destroy(struct engine *engine)
{
	if (!engine->alarms)
		return;
	array_for_each(standing, engine->alarms)
		release(standing);
	array_free(engine->alarms);
	free(engine->alarms);
}

static int compare_standing(const void *left, const void *right)
{
	const struct standing *a = left, *b = right;

	return a->kind != b->kind ? COMPARE(a->kind, b->kind) :
				    strcmp(a->alarm.subject, b->alarm.subject);
}

/* Where the alarm is, or would go. */
static size_t position_of(const struct alarms *alarms, enum alarm_kind kind, const char *subject)
{
	struct standing key = { .kind = kind, .alarm.subject = subject };

	return array_position(alarms, &key, compare_standing);
}

static bool is_kind_at(const struct alarms *alarms, size_t at, enum alarm_kind kind)
{
	return at < alarms->count && alarms->items[at].kind == kind;
}

static bool stands_at(const struct alarms *alarms, size_t at, enum alarm_kind kind,
		      const char *subject)
{
	return is_kind_at(alarms, at, kind) && !strcmp(alarms->items[at].alarm.subject, subject);
}

/* Replaces the alarm's texts with copies in one allocation. */
static char *own_strings(struct alarm *alarm)
{
	const char **texts[] = { &alarm->subject, &alarm->message, &alarm->fix };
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

/* One that had a grace period is in the list already, so its place there counts. */
static void announce(struct engine *engine, const struct standing *standing)
{
	const struct alarm *alarm = &standing->alarm;
	size_t first = position_of(engine->alarms, standing->kind, "");

	record_alarm(engine->log, alarm);
	if (!is_kind_at(engine->alarms, first + LOGGED_PER_KIND, standing->kind) ||
	    (standing->grace_ends && standing < engine->alarms->items + first + LOGGED_PER_KIND))
		engine_log(engine, "%s %s: %s; %s", alarm->warning ? "WARNING" : "ALARM",
			   alarm->kind, alarm->message, alarm->fix);
}

void alarm_report(struct engine *engine, enum alarm_kind kind, struct alarm alarm, enum onset onset)
{
	struct alarms *alarms = engine->alarms;
	size_t at = position_of(alarms, kind, alarm.subject);
	struct standing fresh = { .kind = kind, .alarm = alarm };

	fresh.alarm.kind = alarm_kind_name(kind);
	fresh.strings = own_strings(&fresh.alarm);
	json_incref(alarm.tenants);
	if (stands_at(alarms, at, kind, alarm.subject)) {
		struct standing *old = &alarms->items[at];

		old->in_review = false;
		fresh.alarm.since = old->alarm.since;
		fresh.grace_ends = old->grace_ends;
		fresh.alarm.unrecorded = old->alarm.unrecorded;
		if (old->alarm.unrecorded)
			fresh.alarm.warning = old->alarm.warning;
		release(fresh.strings ? old : &fresh);
		if (fresh.strings)
			*old = fresh;
		if (onset == ONSET_RECORDED && old->alarm.unrecorded)
			old->grace_ends = engine_now(engine);
		return;
	}
	fresh.alarm.since = engine_wall_time(engine);
	fresh.alarm.warning |= onset == ONSET_WARNED;
	fresh.alarm.unrecorded = onset != ONSET_RECORDED;
	if (fresh.alarm.unrecorded)
		fresh.grace_ends =
			engine_now(engine) + (onset == ONSET_WARNED ? WARNING_GRACE : ALARM_GRACE);
	else
		announce(engine, &fresh);
	if (!fresh.strings || !array_insert(alarms, at, fresh))
		release(&fresh);
	alarms->failed = false;
}

void alarms_tick(struct engine *engine, int64_t now)
{
	array_for_each(standing, engine->alarms) {
		if (!standing->alarm.unrecorded || now < standing->grace_ends)
			continue;
		standing->alarm.unrecorded = standing->alarm.warning = false;
		announce(engine, standing);
	}
}

static void PRINTF_LIKE(4, 0) raise_alarm(struct engine *engine, enum alarm_kind kind,
					  struct alarm alarm, const char *format, va_list args)
{
	struct buf message = { 0 };

	buf_vprintf(&message, format, args);
	alarm.message = buf_text(&message);
	alarm_report(engine, kind, alarm, ONSET_RECORDED);
	buf_free(&message);
}

void alarm_raise(struct engine *engine, enum alarm_kind kind, const char *subject, const char *fix,
		 const char *format, ...)
{
	va_list args;

	va_start(args, format);
	raise_alarm(engine, kind, (struct alarm){ .subject = subject, .fix = fix }, format, args);
	va_end(args);
}

void alarm_warn(struct engine *engine, enum alarm_kind kind, const char *subject, const char *fix,
		const char *format, ...)
{
	struct alarm warning = { .subject = subject, .fix = fix, .warning = true };
	va_list args;

	va_start(args, format);
	raise_alarm(engine, kind, warning, format, args);
	va_end(args);
}

static void retire(struct engine *engine, struct standing *standing, bool quietly)
{
	if (!standing->alarm.unrecorded)
		record_alarm_cleared(engine->log, &standing->alarm);
	if (!standing->alarm.unrecorded && !quietly)
		engine_log(engine, "cleared %s: %s", standing->alarm.kind, standing->alarm.message);
	release(standing);
}

static void close_gap(struct alarms *alarms, size_t from, size_t to)
{
	if (from == to)
		return;
	memmove(alarms->items + from, alarms->items + to,
		(alarms->count - to) * sizeof(*alarms->items));
	alarms->count -= to - from;
}

void alarm_clear(struct engine *engine, enum alarm_kind kind, const char *subject)
{
	size_t at = position_of(engine->alarms, kind, subject);

	if (!stands_at(engine->alarms, at, kind, subject))
		return;
	retire(engine, &engine->alarms->items[at], false);
	close_gap(engine->alarms, at, at + 1);
}

void alarms_review(struct engine *engine, enum alarm_kind kind)
{
	struct alarms *alarms = engine->alarms;

	for (size_t at = position_of(alarms, kind, ""); is_kind_at(alarms, at, kind); at++)
		alarms->items[at].in_review = true;
}

void alarms_settle(struct engine *engine, enum alarm_kind kind)
{
	struct alarms *alarms = engine->alarms;
	size_t at = position_of(alarms, kind, ""), kept = at;

	for (; is_kind_at(alarms, at, kind); at++) {
		if (alarms->items[at].in_review)
			retire(engine, &alarms->items[at], at - kept >= LOGGED_PER_KIND);
		else
			alarms->items[kept++] = alarms->items[at];
	}
	close_gap(alarms, kept, at);
}

void alarms_clear(struct engine *engine, enum alarm_kind kind)
{
	alarms_review(engine, kind);
	alarms_settle(engine, kind);
}

size_t alarms_count(const struct engine *engine)
{
	size_t count = 0;

	array_for_each(standing, engine->alarms)
		count += !standing->alarm.warning;
	return count;
}

void alarms_list(const struct engine *engine, struct alarm_list *out)
{
	array_for_each(standing, engine->alarms)
		array_add(out, standing->alarm);
}

const char *alarm_message(const struct engine *engine, enum alarm_kind kind, const char *fallback)
{
	const struct alarms *alarms = engine->alarms;
	size_t at = position_of(alarms, kind, "");

	return is_kind_at(alarms, at, kind) ? alarms->items[at].alarm.message : fallback;
}

/* The exceptions are listed, so that a kind which is added later counts. */
static bool is_about_tables(enum alarm_kind kind)
{
	switch (kind) {
	case ALARM_LINK_DEGRADED:
	case ALARM_LINK_DOWN:
	case ALARM_LINK_ERRORS:
	case ALARM_MANAGER_BEHIND:
	case ALARM_MANAGER_GONE:
	case ALARM_NO_EPOCH:
	case ALARM_POLICY_REJECTED:
	case ALARM_PORT_DOWN:
	case ALARM_QUARANTINE:
	case ALARM_STORE_UNAVAILABLE:
	case ALARM_SWITCH_MISSING:
		return false;
	default:
		return true;
	}
}

const struct alarm *alarm_about_tables(const struct engine *engine)
{
	array_for_each(standing, engine->alarms)
		if (!standing->alarm.warning && is_about_tables(standing->kind))
			return &standing->alarm;
	return NULL;
}

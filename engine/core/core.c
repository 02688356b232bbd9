/* SPDX-License-Identifier: BSD-2-Clause */
/* What every part of the engine uses. */
#include "engine/core/core.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MAX_LOG_MESSAGE 3000
#define MAX_DURATION (3660 * DAY)

const char *engine_role_name(const struct engine *engine)
{
	if (engine_is_master(engine))
		return "master";
	return engine_is_standby(engine) ? "standby" : "discovering";
}

void engine_log(struct engine *engine, const char *format, ...)
{
	char message[MAX_LOG_MESSAGE];
	struct buf escaped = { 0 };
	va_list args;

	va_start(args, format);
	(void)vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	text_escape(&escaped, message, strlen(message));
	/* Out of memory, the format is still our own text, and says what happened. */
	engine->backend->log(engine, escaped.failed ? format : buf_text(&escaped));
	buf_free(&escaped);
}

struct decisions *engine_decide(const struct engine *engine, struct policy *policy,
				struct fabric *fabric)
{
	struct decide_options options = { engine_settings(engine).allow_both_pkeys,
					  engine->decisions };

	return decide(policy, fabric, &options, NULL);
}

struct decisions *engine_decisions(const struct engine *engine)
{
	return engine_is_master(engine) ? decisions_ref(engine->decisions) :
					  engine_decide(engine, engine->policy, NULL);
}

int64_t member_duration(const json_t *body, const char *member, int64_t fallback)
{
	const json_t *value = json_object_get(body, member);

	if (!value || json_is_null(value))
		return fallback;
	if (!json_is_integer(value) || json_integer_value(value) < 0 ||
	    json_integer_value(value) > MAX_DURATION)
		return -1;
	return json_integer_value(value);
}

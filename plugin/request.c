/* SPDX-License-Identifier: BSD-2-Clause */
/* The table of requests, and what their handlers share. */
#include "plugin/request.h"

#include <string.h>

#include "lib/clock.h"
#include "lib/text.h"

#define MAX_DURATION (SECOND * 86400 * 3660)

static enum verdict handle_rotate_key(struct plugin *plugin, struct request *request)
{
	int error = log_rotate_key(plugin->log);

	if (error)
		return request_fail(request, VERDICT_TROUBLE, "cannot rotate the signing key: %s",
				    strerror(-error));
	request->result = json_object();
	return VERDICT_FINE;
}

static const struct request_kind kinds[] = {
	{ "status", handle_status, false },
	{ "ports", handle_ports, false },
	{ "posture", handle_posture, false },
	{ "plan", handle_plan, false },
	{ "apply", handle_apply, true },
	{ "confirm", handle_confirm, false },
	{ "rollback", handle_rollback, true },
	{ "waive", handle_waive, true },
	{ "lease_add", handle_lease_add, true },
	{ "lease_end", handle_lease_end, true },
	{ "lease_list", handle_lease_list, false },
	{ "rotate_key", handle_rotate_key, false },
};

const struct request_kind *request_kind_of(const json_t *body)
{
	const char *command = json_member_text(body, "command", "");

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (strcmp(command, kinds[i].name) == 0)
			return &kinds[i];
	return NULL;
}

enum verdict request_fail(struct request *request, enum verdict verdict, const char *format, ...)
{
	struct buf message = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&message, format, args);
	va_end(args);
	diag_error(&request->diags, NOWHERE, "%s", message.failed ? "out of memory" : message.data);
	buf_free(&message);
	return verdict;
}

int64_t request_duration(const json_t *body, const char *member, int64_t fallback)
{
	const json_t *value = json_object_get(body, member);

	if (!value || json_is_null(value))
		return fallback;
	if (!json_is_integer(value) || json_integer_value(value) < 0 ||
	    json_integer_value(value) > MAX_DURATION)
		return -1;
	return json_integer_value(value);
}

struct origin request_origin(const struct request *request, const char *cause)
{
	return (struct origin){ cause, request->peer,
				json_member_text(request->body, "reason", NULL) };
}

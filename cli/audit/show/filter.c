/* SPDX-License-Identifier: BSD-2-Clause */
/* Picks audit records by type, tenant, host and port. */
#include "cli/audit/show/filter.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"
#include "lib/base/hostlist.h"
#include "lib/base/text.h"

#define NAME_SIZE (HOSTLIST_MAX_NAME_LENGTH + 1)

static void copy_in_lower_case(char out[NAME_SIZE], const char *name, size_t length)
{
	size_t i;

	for (i = 0; i < length && i < NAME_SIZE - 1; i++)
		out[i] = (char)tolower((unsigned char)name[i]);
	out[i] = '\0';
}

static int add_name(const char *name, void *set)
{
	char lower[NAME_SIZE], text[GUID_TEXT_SIZE];
	uint64_t guid;

	copy_in_lower_case(lower, name, strlen(name));
	if ((guid_guess(lower, &guid) || parse_u64(lower, &guid)) &&
	    json_object_set_new(set, guid_format(text, guid), json_true()))
		return -ENOMEM;
	return json_object_set_new_nocheck(set, lower, json_true()) ? -ENOMEM : 0;
}

bool filter_add(struct cli *cli, const char *option, const char *lists, json_t **set)
{
	struct values values = { 0 };
	bool ok = cli_list_values(cli, NULL, lists, &values);

	*set = lists ? json_object() : NULL;
	for (size_t i = 0; ok && i < values.list.count; i++) {
		const char *problem = "out of memory";

		ok = hostlist_expand(values.list.items[i], add_name, *set, &problem) == 0;
		if (!ok)
			cli_fail(cli, "--%s '%s': %s", option, values.list.items[i], problem);
	}
	if (ok && lists && !json_object_size(*set)) {
		cli_fail(cli, "--%s is empty: give a name, or leave the option out", option);
		ok = false;
	}
	values_free(&values);
	return ok;
}

/* A quote inside a JSON string is escaped, so "KEY":" can only be the start of a member. */
static bool find_member(const struct log_line *line, const char *key, char value[NAME_SIZE])
{
	const char *from = line->text + line->prefix_length, *end = line->text + line->length;
	char pattern[32];
	size_t length = (size_t)snprintf(pattern, sizeof(pattern), "\"%s\":\"", key);
	const char *start = memmem(from, (size_t)(end - from), pattern, length);
	const char *quote =
		start ? memchr(start + length, '"', (size_t)(end - start) - length) : NULL;

	if (quote)
		copy_in_lower_case(value, start + length, (size_t)(quote - start) - length);
	return quote != NULL;
}

static bool member_is_in(const struct log_line *line, const char *key, const json_t *set)
{
	char value[NAME_SIZE];

	return find_member(line, key, value) && json_object_get(set, value);
}

static bool port_name_is_in(const struct log_line *line, const json_t *set)
{
	char host[NAME_SIZE], port[NAME_SIZE], name[2 * NAME_SIZE];

	if (!find_member(line, "host", host) || !find_member(line, "port", port))
		return false;
	snprintf(name, sizeof(name), "%s:%s", host, port);
	return json_object_get(set, name) != NULL;
}

static bool tenant_is_in(const struct log_line *line, const json_t *set)
{
	return member_is_in(line, "tenant", set) || member_is_in(line, "previous_tenant", set) ||
	       (log_line_is(line, "lease") && member_is_in(line, "name", set));
}

static bool host_is_in(const struct log_line *line, const json_t *set)
{
	char subject[NAME_SIZE];

	if (member_is_in(line, "host", set))
		return true;
	return find_member(line, "subject", subject) &&
	       json_object_getn(set, subject, strcspn(subject, ":"));
}

static bool port_is_in(const struct log_line *line, const json_t *set)
{
	return member_is_in(line, "guid", set) || member_is_in(line, "at", set) ||
	       port_name_is_in(line, set) || member_is_in(line, "subject", set);
}

bool filter_matches(const struct filter *filter, const struct log_line *line)
{
	if (filter->types && !json_object_get(filter->types, line->type))
		return false;
	if (!filter->tenants && !filter->hosts && !filter->ports)
		return true;
	/* A snapshot is about every port, and so about none in particular. */
	if (log_line_is(line, "snapshot") || log_line_is(line, "snapshot_ports"))
		return false;
	return (!filter->tenants || tenant_is_in(line, filter->tenants)) &&
	       (!filter->hosts || host_is_in(line, filter->hosts)) &&
	       (!filter->ports || port_is_in(line, filter->ports));
}

void filter_free(struct filter *filter)
{
	json_decref(filter->types);
	json_decref(filter->tenants);
	json_decref(filter->hosts);
	json_decref(filter->ports);
}

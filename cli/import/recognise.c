/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells from its text which of a subnet manager's files this is. */
#include <string.h>

#include "cli/import/import.h"
#include "cli/import/old_options.h"

const char *import_kind_name(enum import_kind kind)
{
	static const char *const names[] = { "partitions", "ufm", "options", "qos", "topology" };

	return names[kind];
}

static bool starts_with_any(const char *line, const char *const *starts)
{
	for (; *starts; starts++)
		if (strncmp(line, *starts, strlen(*starts)) == 0)
			return true;
	return false;
}

/* False if the line could be from any of them. */
static bool recognise_line(char *line, enum import_kind *kind)
{
	static const char *const qos[] = { "qos-ulps",   "port-groups",     "qos-setup",
					   "qos-levels", "qos-match-rules", NULL };
	static const char *const topology[] = { "vendid=0x", "switchguid=0x", "caguid=0x", NULL };
	size_t word = strcspn(line, " \t");
	const char *rest = line + word + strspn(line + word, " \t");
	bool has_rule = strpbrk(line, ":;") != NULL;

	*kind = IMPORT_QOS;
	if (!has_rule && starts_with_any(line, qos))
		return true;
	*kind = IMPORT_TOPOLOGY;
	if (!has_rule && starts_with_any(line, topology))
		return true;
	*kind = IMPORT_OPTIONS;
	line[word] = '\0';
	if (!strchr("=,:", *rest) && (is_upstream_option(line) || nvidia_option_purpose(line)))
		return true;
	*kind = IMPORT_PARTITIONS;
	return has_rule;
}

enum import_kind import_recognise(struct old_text text)
{
	enum import_kind kind = IMPORT_PARTITIONS;
	struct buf line = { 0 };
	bool first = true;

	old_skip_bom(&text);
	while (old_next_line(&text, &line)) {
		if (!line.length)
			continue;
		if (line.data[0] == '{' || (first && line.data[0] == '[')) {
			kind = IMPORT_UFM;
			break;
		}
		if (recognise_line(line.data, &kind))
			break;
		first = false;
	}
	buf_free(&line);
	return kind;
}

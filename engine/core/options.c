/* SPDX-License-Identifier: BSD-2-Clause */
/* The engine's options. */
#include "engine/core/options.h"

#include <grp.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/core/permission.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define PREFIX "osmtenant."
#define DEFAULT_VERIFY_INTERVAL (60 * SECOND)
#define DEFAULT_DISK_TIMEOUT (10 * SECOND)
#define MIN_ROTATE_BYTES 4096
#define GROUP_ENTRY_SIZE ((size_t)1024 * 1024)

static bool set_path(char *out, const char *value)
{
	return *value && snprintf(out, PATH_MAX, "%s", value) < PATH_MAX;
}

static bool set_choice(bool *out, const char *value, const char *yes, const char *no)
{
	if (strcmp(value, yes) != 0 && strcmp(value, no) != 0)
		return false;
	*out = strcmp(value, yes) == 0;
	return true;
}

static bool set_policy(struct options *options, const char *value)
{
	return set_path(options->policy_dir, value);
}

static bool set_state(struct options *options, const char *value)
{
	return set_path(options->state_dir, value);
}

static bool set_metrics(struct options *options, const char *value)
{
	return set_path(options->metrics_file, value);
}

static bool set_site(struct options *options, const char *value)
{
	if (!site_name_is_valid(value))
		return false;
	memcpy(options->site, value, strlen(value) + 1);
	return true;
}

static bool set_reload(struct options *options, const char *value)
{
	return set_choice(&options->reload_on_hangup, value, "sweep", "apply");
}

static bool set_duplicates(struct options *options, const char *value)
{
	return set_choice(&options->disable_duplicates, value, "disable", "alarm");
}

static bool grant(struct control_group *group, const char *value, unsigned int permissions)
{
	struct group entry, *found = NULL;
	uint64_t number;
	char *space;

	if (parse_u64(value, &number) && number < (gid_t)-1) {
		*group = (struct control_group){ (gid_t)number, permissions };
		return true;
	}
	space = malloc(GROUP_ENTRY_SIZE);
	if (space && getgrnam_r(value, &entry, space, GROUP_ENTRY_SIZE, &found) == 0 && found)
		*group = (struct control_group){ entry.gr_gid, permissions };
	free(space);
	return found;
}

static bool set_group(struct options *options, const char *value)
{
	return grant(&options->access.groups[0], value,
		     MAY_READ | MAY_LEASE | MAY_END_OWNERLESS_LEASE);
}

static bool set_read_group(struct options *options, const char *value)
{
	return grant(&options->access.groups[1], value, MAY_READ);
}

static bool set_lease_group(struct options *options, const char *value)
{
	return grant(&options->access.groups[2], value, MAY_LEASE);
}

static bool set_admin_group(struct options *options, const char *value)
{
	return grant(&options->access.groups[3], value, MAY_READ | MAY_LEASE | MAY_CHANGE);
}

static bool set_disk_timeout(struct options *options, const char *value)
{
	int64_t timeout;

	if (!duration_parse(value, &timeout) || timeout < SECOND || timeout > MINUTE)
		return false;
	options->disk_timeout = timeout;
	return true;
}

static bool set_verify_interval(struct options *options, const char *value)
{
	return duration_parse(value, &options->verify_interval);
}

static bool set_audit_rotate(struct options *options, const char *value)
{
	uint64_t bytes;

	if (!parse_u64(value, &bytes) || bytes < MIN_ROTATE_BYTES)
		return false;
	options->audit_rotate_bytes = bytes;
	return true;
}

static bool set_audit_retention(struct options *options, const char *value)
{
	return duration_parse(value, &options->audit_retention);
}

static bool set_store_after(struct options *options, const char *value)
{
	return parse_u64(value, &options->store_after);
}

static const struct known_option {
	const char *name;
	const char *takes;
	bool (*set)(struct options *options, const char *value); /* NULL for the store's */
} known_options[] = {
	{ "policy", "a folder", set_policy },
	{ "state", "a folder", set_state },
	{ "site", SITE_NAME_RULE, set_site },
	{ "reload", "sweep or apply", set_reload },
	{ "verify_interval", "a number of seconds", set_verify_interval },
	{ "group", "the name or number of an existing group", set_group },
	{ "read_group", "the name or number of an existing group", set_read_group },
	{ "lease_group", "the name or number of an existing group", set_lease_group },
	{ "admin_group", "the name or number of an existing group", set_admin_group },
	{ "disk_timeout", "a number of seconds from 1 to 60", set_disk_timeout },
	{ "duplicates", "alarm or disable", set_duplicates },
	{ "metrics", "a file name", set_metrics },
	{ "audit_rotate", "a number of bytes, 4096 or more", set_audit_rotate },
	{ "audit_retention", "a duration such as 400d", set_audit_retention },
	{ "store_after", "the number that `ibtenant activate` wrote", set_store_after },
	{ .name = "store" },
	{ .name = "store_prefix" },
	{ .name = "store_ca" },
	{ .name = "store_cert" },
	{ .name = "store_key" },
	{ .name = "store_login" },
};

/* A manager that was meant to share a store must never run as if it had none. */
static void spoil_store(struct options *options, const char *name, const char *problem)
{
	if (!options->store.problem[0])
		snprintf(options->store.problem, sizeof(options->store.problem), PREFIX "%.40s %s",
			 name, problem);
}

static void set_store(struct options *options, const char *name, const char *value,
		      struct diags *diags)
{
	const char *problem = store_options_set(&options->store, name, value ? value : "");

	if (!problem)
		return;
	diag_error(diags, NOWHERE, PREFIX "%s %s", name, problem);
	spoil_store(options, name, problem);
}

static void finish_store(struct options *options, struct diags *diags)
{
	const char *problem = store_options_finish(&options->store);

	if (!problem || options->store.problem[0])
		return;
	spoil_store(options, "store:", problem);
	diag_error(diags, NOWHERE, "%s", options->store.problem);
}

static bool is_about_store(const char *name)
{
	return name && strncmp(name, "store", strlen("store")) == 0;
}

static void parse_word(struct options *options, char *word, struct diags *diags)
{
	const char *name = strsep(&word, "=");
	struct suggestion suggestion = { .wanted = name };

	for (size_t i = 0; i < ARRAY_SIZE(known_options); i++) {
		const struct known_option *option = &known_options[i];

		suggestion_offer(&suggestion, option->name);
		if (strcmp(name, option->name) != 0)
			continue;
		if (!option->set)
			set_store(options, name, word, diags);
		else if (!word || !option->set(options, word))
			diag_error(diags, NOWHERE, PREFIX "%s takes %s, not \"%s\"", name,
				   option->takes, word ? word : "");
		return;
	}
	if (is_about_store(name) || is_about_store(suggestion.best) ||
	    (word && strstr(word, "://")))
		spoil_store(options, name, "is unknown, and may be meant for the store");
	if (suggestion.best)
		diag_error(diags, NOWHERE,
			   "unknown option " PREFIX "%s; did you mean " PREFIX "%s?", name,
			   suggestion.best);
	else
		diag_error(diags, NOWHERE, "unknown option " PREFIX "%s", name);
}

void options_parse(struct options *options, const char *words, struct diags *diags)
{
	char *copy = strdup(words ? words : "");
	char *rest = copy, *word;

	*options = (struct options){
		.policy_dir = IBTENANT_POLICY_DIR,
		.state_dir = IBTENANT_STATE_DIR,
		.reload_on_hangup = true,
		.disk_timeout = DEFAULT_DISK_TIMEOUT,
		.verify_interval = DEFAULT_VERIFY_INTERVAL,
	};
	if (!copy)
		diag_no_memory(diags);
	if (!copy && words && strstr(words, PREFIX "store"))
		spoil_store(options, "store", "could not be read: out of memory");
	while ((word = strsep(&rest, " \t\r\n")))
		if (strncmp(word, PREFIX, strlen(PREFIX)) == 0)
			parse_word(options, word + strlen(PREFIX), diags);
	free(copy);
	finish_store(options, diags);

	if (!options->metrics_file[0] &&
	    path_join(options->metrics_file, options->state_dir, "metrics.prom"))
		diag_error(diags, NOWHERE, PREFIX "state is too long a path");
	/* The mistyped word may be the one that forbids it. */
	if (diags->errors)
		options->reload_on_hangup = false;
}

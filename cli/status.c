/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant status: what is in force and what needs an operator. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/common/isolated.h"
#include "cli/common/table.h"
#include "lib/base/digest.h"
#include "lib/base/file.h"
#include "lib/base/hostlist.h"
#include "lib/base/text.h"
#include "policy/store.h"

#define MAX_SHOWN_OF_A_KIND 5
#define SHOWN_OF_MANY 3
#define MAX_LIST 400

/* What tends to cause other alarms is shown before them. */
enum rank {
	RANK_CAUSE,
	RANK_OTHER,
	RANK_CONSEQUENCE,
	RANK_WARNING,
};

static const struct {
	const char *kind;
	enum rank rank;
} ranks[] = {
	{ "duplicate_guid", RANK_CAUSE },         { "link_down", RANK_CAUSE },
	{ "store_unavailable", RANK_CAUSE },      { "store_restored", RANK_CAUSE },
	{ "second_master", RANK_CAUSE },          { "switch_missing", RANK_CAUSE },
	{ "qos_unconfirmed", RANK_CONSEQUENCE },  { "reservation", RANK_CONSEQUENCE },
	{ "routing_fallback", RANK_CONSEQUENCE }, { "sweep_stuck", RANK_CONSEQUENCE },
	{ "unconfirmed", RANK_CONSEQUENCE },
};

enum {
	OPTION_STRICT,
	OPTION_ALL
};

static const struct cli_option options[] = {
	[OPTION_STRICT] = { "strict", NULL, "count switches that cannot enforce as a finding" },
	[OPTION_ALL] = { "all", NULL, "list every alarm, even where there are many of one kind" },
	{ NULL, NULL, NULL },
};

static void format_generation(struct buf *out, const json_t *status)
{
	int64_t generation = json_member_integer(status, "generation", 0);

	if (generation)
		buf_printf(out, "%" PRId64 " (files %.*s)", generation, DIGEST_SHORT_LENGTH,
			   json_member_text(status, "files_digest", "unknown"));
	else
		buf_puts(out, "0 (no policy has been accepted)");
}

static void format_manager(struct buf *out, const json_t *status)
{
	const char *role = json_member_text(status, "role", "");
	const char *phase = json_member_text(status, "phase", role);

	format_value(out, json_object_get(status, "role"));
	if (strcmp(phase, role) != 0)
		buf_printf(out, ", %s", phase);
	if (json_member_true(status, "frozen"))
		buf_puts(out, ", holding ports");
}

static void format_ports(struct buf *out, const json_t *ports)
{
	static const struct {
		const char *key;
		const char *words;
	} counts[] = {
		{ "unassigned", "unassigned" },
		{ "quarantined", "quarantined" },
		{ "absent", "more absent" },
		{ "unconfirmed", "unconfirmed" },
		{ "held", "held" },
		{ "in_doubt", "in doubt" },
		{ "not_enforced", "not enforced by their switch" },
	};

	buf_printf(out, "%" PRId64 ": %" PRId64 " assigned", json_member_integer(ports, "total", 0),
		   json_member_integer(ports, "assigned", 0));
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		int64_t count = json_member_integer(ports, counts[i].key, 0);

		if (count)
			buf_printf(out, ", %" PRId64 " %s", count, counts[i].words);
	}
}

static void format_last_verified(struct buf *out, const json_t *statistics)
{
	if (json_member_text(statistics, "last_verified", NULL))
		format_time(out, json_object_get(statistics, "last_verified"));
	else
		buf_puts(out, "not yet");
}

static void format_deadline(struct buf *out, const json_t *time)
{
	format_time(out, time);
	buf_puts(out, ", unless 'ibtenant confirm' is run");
}

static void format_store(struct buf *out, const json_t *store)
{
	format_value(out, json_object_get(store, "urls"));
	buf_puts(out, " under ");
	format_value(out, json_object_get(store, "prefix"));
	if (json_member_text(store, "problem", NULL))
		buf_puts(out, ", not usable");
	else
		buf_printf(out, ", epoch %" PRId64, json_member_integer(store, "epoch", 0));
	if (!json_member_true(store, "committed"))
		buf_puts(out, "; it lacks changes that were made here");
}

static void format_role(struct buf *out, const json_t *manager)
{
	const json_t *alive = json_object_get(manager, "alive");

	if (json_is_true(alive))
		format_value(out, json_object_get(manager, "role"));
	else
		buf_puts(out, json_is_false(alive) ? "gone" : "not known");
	if (json_member_true(manager, "preferred"))
		buf_puts(out, ", preferred");
	if (json_member_true(manager, "self"))
		buf_puts(out, " (this one)");
}

static void format_managers(struct buf *out, const json_t *managers)
{
	static const struct column columns[] = {
		{ "MANAGER", "name", NULL },   { "HOST", "host", NULL },
		{ "ROLE", NULL, format_role }, { "GENERATION", "generation", NULL },
		{ "LAG", "lag", NULL },        { NULL, NULL, NULL },
	};

	if (!json_array_size(managers))
		return;
	buf_putc(out, '\n');
	table_format(out, "", columns, managers);
}

static const struct column fields[] = {
	{ "Generation", NULL, format_generation },
	{ "Policy", "policy_dir", NULL },
	{ "Subnet manager", NULL, format_manager },
	{ "Shared store", "store", format_store },
	{ "Tenants", "tenants", NULL },
	{ "Leases", "leases", NULL },
	{ "Ports", "ports", format_ports },
	{ "Last read back", "statistics", format_last_verified },
	{ "Rollback at", "confirm_by", format_deadline },
	{ "Safety net", "safety_net", NULL },
	{ NULL, NULL, NULL },
};

static bool is_warning(const json_t *alarm)
{
	return json_member_is(alarm, "severity", "warning");
}

static void format_alarm(struct buf *out, const json_t *alarm)
{
	buf_putc(out, '\n');
	if (is_warning(alarm))
		cli_paint(out, COLOUR_YELLOW, "warning");
	else
		cli_paint(out, COLOUR_RED, "ALARM");
	buf_printf(out, " [%s]: ", json_member_text(alarm, "kind", ""));
	format_value(out, json_object_get(alarm, "message"));
	buf_puts(out, "\n  since: ");
	format_time(out, json_object_get(alarm, "since"));
	buf_puts(out, "\n  fix:   ");
	format_value(out, json_object_get(alarm, "fix"));
	buf_putc(out, '\n');
}

/* Appends the names that are the object's keys, as a host list. */
static void format_names(struct buf *out, const char *label, json_t *set)
{
	struct ARRAY_OF(const char *) names = { 0 };
	struct buf list = { 0 };
	const char *name;
	json_t *value;

	json_object_foreach(set, name, value)
		if (*name)
			array_add(&names, name);
	hostlist_abridge(names.items, names.count, MAX_LIST, &list);
	if (list.length) {
		buf_puts(out, label);
		text_escape(out, list.data, list.length);
		buf_putc(out, '\n');
	}
	buf_free(&list);
	array_free(&names);
}

static void format_rest(struct buf *out, const char *kind, const json_t *alarms)
{
	json_t *subjects = json_object(), *tenants = json_object();
	const json_t *alarm, *tenant;
	size_t index, at;

	json_array_foreach(alarms, index, alarm) {
		if (index < SHOWN_OF_MANY)
			continue;
		json_object_set_new(subjects, json_member_text(alarm, "subject", ""), json_null());
		json_array_foreach(json_object_get(alarm, "tenants"), at, tenant)
			json_object_set_new(tenants, json_string_value(tenant), json_null());
	}
	buf_printf(out, "\n%zu more [%s]; --all lists them\n",
		   json_array_size(alarms) - SHOWN_OF_MANY, kind);
	format_names(out, "  about:   ", subjects);
	format_names(out, "  tenants: ", tenants);
	json_decref(subjects);
	json_decref(tenants);
}

static enum rank rank_of(const char *kind)
{
	for (size_t i = 0; i < ARRAY_SIZE(ranks); i++)
		if (strcmp(kind, ranks[i].kind) == 0)
			return ranks[i].rank;
	return RANK_OTHER;
}

static void format_alarms(struct buf *out, const json_t *alarms, enum rank rank, bool all)
{
	json_t *by_kind = json_object(), *alarm, *run;
	const char *kind;
	size_t index;

	json_array_foreach(alarms, index, alarm) {
		kind = json_member_text(alarm, "kind", "");
		if (rank == (is_warning(alarm) ? RANK_WARNING : rank_of(kind)))
			by_kind = json_group_under(by_kind, kind, alarm);
	}
	out->failed |= !by_kind;
	json_object_foreach(by_kind, kind, run) {
		bool many = !all && json_array_size(run) > MAX_SHOWN_OF_A_KIND;

		json_array_foreach(run, index, alarm)
			if (!many || index < SHOWN_OF_MANY)
				format_alarm(out, alarm);
		if (many)
			format_rest(out, kind, run);
	}
	json_decref(by_kind);
}

static bool has_alarm(const json_t *alarms, const json_t *wanted)
{
	const json_t *alarm;
	size_t index;

	json_array_foreach(alarms, index, alarm)
		if (json_member_is(alarm, "kind", json_member_text(wanted, "kind", "")) &&
		    json_member_is(alarm, "subject", json_member_text(wanted, "subject", "")))
			return true;
	return false;
}

/* Those that this manager lacks. Only a master that has announced some is asked, and waited for. */
static json_t *ask_masters_alarms(struct cli *cli, const json_t *status)
{
	json_t *theirs = NULL, *alarms = json_array(), *item;
	size_t index;

	json_array_foreach(json_object_get(status, "managers"), index, item)
		if (!theirs && json_member_true(item, "serves") &&
		    !json_member_true(item, "self") && json_member_integer(item, "alarms", 0))
			cli_ask_quietly(cli, "master_status", &theirs);
	json_array_foreach(json_object_get(theirs, "alarms"), index, item)
		if (!is_warning(item) && !has_alarm(json_object_get(status, "alarms"), item))
			alarms = json_append(alarms, json_incref(item));
	json_decref(theirs);
	return alarms;
}

/* The first line stands alone, as monitoring systems show only that. */
static void format_verdict(struct buf *out, const json_t *alarms, size_t on_master, int exit_code)
{
	int64_t warnings = 0;
	int64_t raised = 0;
	const json_t *alarm;
	size_t index;

	json_array_foreach(alarms, index, alarm)
		++*(is_warning(alarm) ? &warnings : &raised);
	if (exit_code == EXIT_FINE)
		cli_paint(out, COLOUR_GREEN, "Healthy");
	else
		cli_paint(out, COLOUR_RED, "Needs attention");
	buf_printf(out, ": %" PRId64 " alarm%s, %" PRId64 " warning%s", raised, plural(raised),
		   warnings, plural(warnings));
	if (exit_code != EXIT_FINE && !raised)
		buf_puts(out, "; --strict counts ports that are not enforced");
	if (on_master)
		buf_printf(out, "; the master has %zu %salarm%s", on_master, raised ? "more " : "",
			   plural((int64_t)on_master));
	buf_puts(out, "\n\n");
}

static int print_running(struct cli *cli, json_t *status, bool all, int exit_code)
{
	const json_t *alarms = json_object_get(status, "alarms");
	struct buf text = { 0 };
	json_t *on_master;

	if (cli->json)
		return cli_print_json(cli, json_with(status, "running", json_true()), exit_code);
	on_master = ask_masters_alarms(cli, status);
	/* A standby tracks no ports, which is not to say that the fabric has none. */
	if (json_member_is(status, "role", "standby"))
		json_object_del(status, "ports");
	format_verdict(&text, alarms, json_array_size(on_master), exit_code);
	fields_format(&text, fields, status);
	format_managers(&text, json_object_get(status, "managers"));
	if (json_member_true(status, "stale_folder"))
		buf_puts(&text, "\nThe policy folder has not seen the files in force: run "
				"'ibtenant pull' before you edit it.\n");
	else if (json_member_true(status, "unapplied"))
		buf_puts(&text,
			 "\nThe policy files are not those in force: see 'ibtenant plan'.\n");
	for (enum rank rank = RANK_CAUSE; rank <= RANK_WARNING; rank++)
		format_alarms(&text, alarms, rank, all);
	format_isolated_groups(&text, json_object_get(status, "isolated"));
	if (json_array_size(on_master))
		buf_puts(&text, "\nOn the master:\n");
	for (enum rank rank = RANK_CAUSE; rank < RANK_WARNING; rank++)
		format_alarms(&text, on_master, rank, all);
	json_decref(on_master);
	json_decref(status);
	return cli_print(cli, &text, exit_code);
}

static json_t *stored_status(const struct cli *cli, const struct stored_state *state)
{
	char path[PATH_MAX];
	bool has_net = path_join(path, cli->state_dir, STORE_PARTITION_FILE) == 0 &&
		       access(path, F_OK) == 0;
	json_t *object = json_object();

	object = json_with(object, "running", json_false());
	object = json_with(object, "healthy", json_false());
	object = json_with(object, "generation", json_integer((json_int_t)state->generation));
	object = json_with(object, "digest",
			   json_text(state->in_force ? state->in_force->digest : NULL));
	object = json_with(object, "files_digest",
			   json_text(state->in_force ? state->in_force->files_digest : NULL));
	object = json_with(object, "role", json_text(state->standby ? "standby" : "master"));
	object = json_with(object, "frozen", json_boolean(port_notes_held(&state->notes)));
	object = json_with(object, "confirm_by", json_time(state->confirm_by));
	object = json_with(object, "safety_net", json_text(has_net ? path : NULL));
	return json_with(object, "diagnostics", diags_to_json(&cli->diags));
}

static void format_stored(struct buf *out, const json_t *status)
{
	cli_paint(out, COLOUR_RED, "Not running");
	buf_puts(out, ": nothing watches the fabric. As last saved:\n\n");
	fields_format(out, fields, status);
}

static int print_stopped(struct cli *cli)
{
	struct stored_state state = { 0 };
	json_t *status;

	cli_no_plugin(cli);
	if (store_load(cli->state_dir, &state, &cli->diags) == 0) {
		status = stored_status(cli, &state);
		stored_state_clear(&state);
		return cli_print_result(cli, status, format_stored, EXIT_TROUBLE);
	}
	if (!cli->json)
		return EXIT_TROUBLE;
	status = json_pack("{sb sb so}", "running", false, "healthy", false, "diagnostics",
			   diags_to_json(&cli->diags));
	return cli_print_json(cli, status, EXIT_TROUBLE);
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	json_t *request = json_pack("{ss sb}", "command", "status", "strict",
				    arguments->values[OPTION_STRICT] != NULL);
	json_t *status = NULL;
	int exit_code = cli_ask_plugin(cli, request, &status);

	if (exit_code == CLI_NO_PLUGIN)
		return print_stopped(cli);
	if (!status)
		return exit_code;
	return print_running(cli, status, arguments->values[OPTION_ALL] != NULL, exit_code);
}

const struct command status_command = {
	.name = "status",
	.summary = "show the generation in force, and each alarm with its fix",
	.description =
		"The first line and the exit status suit a monitoring system. With a shared store "
		"it lists every manager. A standby also shows the master's alarms, but its exit "
		"status is about its own.\n"
		"\n"
		"Exit status: 0 when healthy, warnings or not; 1 when an alarm stands; 2 when no\n"
		"plugin answers, in which case what the state folder remembers is shown.",
	.options = options,
	.run = run,
};

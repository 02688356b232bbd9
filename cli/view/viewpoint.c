/* SPDX-License-Identifier: BSD-2-Clause */
/* Where `show` and `why` take their view from. */
#include "cli/view/viewpoint.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "audit/loader/load.h"
#include "cli/cli.h"
#include "cli/common/logs/question.h"
#include "cli/common/table.h"
#include "cli/live/discover.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "policy/explain.h"

#define ATTEMPTS 3

static bool from_files(struct cli *cli, const char *topology, struct viewpoint *viewpoint)
{
	struct fabric *fabric = topology ? cli_load_fabric(cli, topology) : NULL;
	struct decisions *decisions = fabric || !topology ? cli_evaluate(cli, fabric, false) : NULL;

	viewpoint->kind = FROM_FILES;
	viewpoint->view = decisions ? view_from_decisions(decisions) : NULL;
	if (decisions && !viewpoint->view)
		diag_no_memory(&cli->diags);
	if (viewpoint->view)
		viewpoint->decisions = decisions_ref(decisions);
	decisions_unref(decisions);
	fabric_unref(fabric);
	return viewpoint->view;
}

static void warn_of_gap(struct cli *cli, const struct observation *observation)
{
	char since[TIME_TEXT_SIZE];

	diag_warning(
		&cli->diags, NOWHERE,
		"the fabric was not observed at that time (%s%s%s): this is what was last known",
		observation->gap ? observation->gap : "no record",
		observation->since ? ", since " : "",
		observation->since ? time_format(since, observation->since) : "");
}

/* With `around`, which has --also and --max-gap, this also loads the past of that moment. */
static bool from_log(struct cli *cli, const char *const *values,
		     const struct question_options *around, struct viewpoint *viewpoint)
{
	const struct question_options options = { .also = values[VIEWPOINT_ALSO] };
	struct question question = { 0 };
	struct past_request *request = &question.request;

	viewpoint->kind = FROM_LOG;
	if (cli_parse_time(cli, "at", values[VIEWPOINT_AT], &viewpoint->time) &&
	    question_parse(cli, around ? *around : options, &question)) {
		request->from = request->to = viewpoint->time;
		if (around)
			viewpoint->past = past_load_with_view(request, &viewpoint->view,
							      &viewpoint->observation, &cli->diags);
		else
			viewpoint->view =
				history_at(request->state_dirs, request->count, viewpoint->time,
					   &viewpoint->observation, &cli->diags);
	}
	question_free(&question);
	if (viewpoint->view && !viewpoint->observation.observed)
		warn_of_gap(cli, &viewpoint->observation);
	return viewpoint->view;
}

static struct view *view_from_reply(struct cli *cli, struct policy *policy, const json_t *reply)
{
	const json_t *ports = json_object_get(reply, "ports");
	struct view *view = view_new(policy, json_array_size(ports));
	int error = view ? 0 : -ENOMEM;

	for (size_t i = 0; !error && i < view->port_count; i++)
		error = view_port_from_json(view, json_array_get(ports, i), &view->ports[i]);
	if (error) {
		cli_fail(cli, "cannot read the plugin's list of ports: %s", strerror(-error));
		view_free(view);
		return NULL;
	}
	view->generation = (uint64_t)json_member_integer(reply, "generation", 0);
	parse_u64(json_member_text(reply, "sm_guid", "0"), &view->sm_guid);
	return view;
}

/* Ports come from the plugin and the policy from the disk; `*stored` is the latter's generation. */
static int ask_plugin(struct cli *cli, struct viewpoint *viewpoint, uint64_t *stored)
{
	json_t *reply = NULL;
	int code = cli_ask_plugin(cli, json_pack("{ss}", "command", "ports"), &reply);
	struct policy *policy = code == EXIT_FINE ? cli_load_stored_policy(cli, stored) : NULL;

	view_free(viewpoint->view);
	viewpoint->view = policy ? view_from_reply(cli, policy, reply) : NULL;
	policy_unref(policy);
	json_decref(reply);
	return code;
}

static bool from_plugin(struct cli *cli, struct viewpoint *viewpoint)
{
	uint64_t stored = 0;

	viewpoint->kind = FROM_PLUGIN;
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		if (ask_plugin(cli, viewpoint, &stored) == CLI_NO_PLUGIN) {
			diag_note(&cli->diags, NOWHERE,
				  "no plugin is running on %s, so this is what the policy folder "
				  "says, not what the devices hold",
				  cli->state_dir);
			viewpoint->fallback = FALLBACK_NO_PLUGIN;
			return from_files(cli, NULL, viewpoint);
		}
		if (!viewpoint->view || viewpoint->view->generation == stored)
			return viewpoint->view;
	}
	diag_warning(&cli->diags, NOWHERE,
		     "generation %" PRIu64 " is in force but the state folder holds %" PRIu64
		     ": keys are current, names and policy lines may not be; see 'ibtenant status'",
		     viewpoint->view->generation, stored);
	return true;
}

/* Whoever asks about a draft must not take the answer for the policy in force, or the reverse. */
static void note_unapplied(struct cli *cli, enum viewpoint_kind kind)
{
	if (!folder_is_unapplied(cli, cli->policy_dir))
		return;
	if (kind == FROM_PLUGIN)
		diag_note(&cli->diags, NOWHERE,
			  "this is about the policy in force, and the files in %s differ from it: "
			  "add --files to ask about them",
			  cli->policy_dir);
	else
		diag_warning(&cli->diags, NOWHERE,
			     "the files in %s differ from the policy that was last in force: use "
			     "--at TIME to ask about that",
			     cli->policy_dir);
}

bool viewpoint_load(struct cli *cli, const char *const *values,
		    const struct question_options *around, struct viewpoint *viewpoint)
{
	bool files = values[VIEWPOINT_FILES] || values[VIEWPOINT_TOPOLOGY];
	bool loaded = false;

	*viewpoint = (struct viewpoint){ 0 };
	if (values[VIEWPOINT_AT] && files)
		cli_fail(cli, "--at answers from the audit log: leave out --files and --topology");
	else if (values[VIEWPOINT_ALSO] && !values[VIEWPOINT_AT])
		cli_fail(cli, "--also names another audit log: add --at TIME");
	else if (values[VIEWPOINT_AT])
		loaded = from_log(cli, values, around, viewpoint);
	else if (files)
		loaded = from_files(cli, values[VIEWPOINT_TOPOLOGY], viewpoint);
	else
		loaded = from_plugin(cli, viewpoint);
	if (!loaded)
		return false;
	if (!values[VIEWPOINT_AT] && !files)
		note_unapplied(cli, viewpoint->kind);
	for (size_t i = 0; i < viewpoint->view->port_count; i++)
		viewpoint->knows_fabric |= viewpoint->view->ports[i].present;
	if (viewpoint->kind == FROM_PLUGIN && !viewpoint->knows_fabric) {
		viewpoint->fallback = FALLBACK_NOT_MASTER;
		diag_note(&cli->diags, NOWHERE,
			  "this subnet manager is not master, or has not swept yet, so this is "
			  "what its policy says, not what the devices hold");
	}
	if (view_add_absent_ports(viewpoint->view) == 0)
		return true;
	diag_no_memory(&cli->diags);
	viewpoint_free(viewpoint);
	return false;
}

void viewpoint_free(struct viewpoint *viewpoint)
{
	view_free(viewpoint->view);
	decisions_unref(viewpoint->decisions);
	past_free(viewpoint->past);
}

static const char *const kind_names[] = {
	[FROM_PLUGIN] = "plugin",
	[FROM_LOG] = "log",
	[FROM_FILES] = "files",
};

static const char *const fallback_names[] = {
	[FALLBACK_NONE] = NULL,
	[FALLBACK_NO_PLUGIN] = "no_plugin",
	[FALLBACK_NOT_MASTER] = "not_master",
};

json_t *viewpoint_to_json(const struct viewpoint *viewpoint)
{
	const struct observation *observation = &viewpoint->observation;
	json_t *object = json_object();

	object = json_with(object, "kind", json_text(kind_names[viewpoint->kind]));
	object = json_with(object, "generation",
			   viewpoint->kind == FROM_FILES ?
				   json_null() :
				   json_integer((json_int_t)viewpoint->view->generation));
	object =
		json_with(object, "from_devices", json_boolean(viewpoint_knows_devices(viewpoint)));
	object = json_with(object, "fallback", json_text(fallback_names[viewpoint->fallback]));
	object = json_with(object, "at", json_time(viewpoint->time));
	object = json_with(object, "observed",
			   viewpoint->kind == FROM_LOG ? json_boolean(observation->observed) :
							 json_null());
	object = json_with(object, "gap",
			   json_text(observation->observed ? NULL : observation->gap));
	object = json_with(object, "gap_kind",
			   json_text(observation->gap ? gap_kind_name(observation->kind) : NULL));
	return json_with(object, "since", json_time(observation->since));
}

bool viewpoint_fell_back(const json_t *source)
{
	return json_is_string(json_object_get(source, "fallback"));
}

void viewpoint_format(struct buf *out, const json_t *source)
{
	int64_t generation = json_member_integer(source, "generation", -1);
	const char *at = json_member_text(source, "at", NULL);

	if (viewpoint_fell_back(source)) {
		buf_puts(out, generation < 0 ?
				      "From the policy files, not the fabric: no plugin is "
				      "running, and no device was read.\n" :
				      "From this manager's policy, not the fabric: it is not "
				      "master, or has not swept yet.\n");
		return;
	}
	if (generation < 0) {
		buf_puts(out, "From the policy folder; no device was read.\n");
		return;
	}
	if (!at) {
		buf_printf(out, "From the running plugin, generation %" PRId64 ".\n", generation);
		return;
	}
	buf_printf(out, "From the audit log at %s, generation %" PRId64 ".\n", at, generation);
	if (!json_member_true(source, "observed")) {
		buf_printf(out, "The fabric was not observed then: %s.\n",
			   json_member_text(source, "gap", "no record"));
	} else if (json_member_text(source, "since", NULL)) {
		buf_puts(out, "The devices had last all been read at ");
		format_time(out, json_object_get(source, "since"));
		buf_puts(out, ".\n");
	}
}

json_t *viewpoint_switches(struct cli *cli, const struct viewpoint *viewpoint)
{
	json_t *reply = NULL, *switches;

	if (viewpoint->kind == FROM_FILES)
		return explain_switches(viewpoint->decisions, viewpoint->view);
	if (viewpoint->kind == FROM_LOG) {
		cli_fail(cli,
			 "the audit log does not keep the links between switches: leave out --at");
		return NULL;
	}
	if (cli_ask_plugin(cli, json_pack("{ss}", "command", "switches"), &reply) == CLI_NO_PLUGIN)
		cli_no_plugin(cli);
	switches = json_incref(json_object_get(reply, "switches"));
	json_decref(reply);
	return switches;
}

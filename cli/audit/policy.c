/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant audit policy: rebuilds the policy of a past time from the log. */
#include <string.h>

#include "audit/history/generations.h"
#include "audit/history/history.h"
#include "cli/common/logs/logs.h"
#include "cli/common/paths.h"
#include "lib/base/text.h"

enum {
	AT,
	GENERATION,
	OUT,
	ALSO
};

/* The log may come from anywhere, so a name in it must not lead out of the folder. */
static bool stays_inside(const char *name)
{
	for (;;) {
		size_t length = strcspn(name, "/");

		if (strspn(name, ".") == length && length <= 2)
			return false;
		if (!name[length])
			return true;
		name += length + 1;
	}
}

static bool write_bundle(struct cli *cli, const char *folder, const struct bundle *bundle)
{
	int err;

	for (size_t i = 0; i < bundle->count; i++)
		if (!stays_inside(bundle->sources[i]->name))
			return cli_refuse(cli,
					  "the log names a file outside the policy folder, '%s': "
					  "do not trust it",
					  bundle->sources[i]->name);
	if (!folder_is_new_or_empty(folder))
		return cli_refuse(cli, "--out %s is in use: name a new or empty folder", folder);
	err = folder_write_bundle(folder, bundle);
	if (err)
		cli_fail(cli, "cannot write to %s: %s", folder, strerror(-err));
	return !err;
}

static json_t *result_to_json(const struct replay *replay, const char *folder,
			      const struct observation *observation)
{
	const struct bundle *bundle = replay_bundle(replay);
	json_t *files = json_array();

	for (size_t i = 0; i < bundle->count; i++)
		files = json_append(files, json_text(bundle->sources[i]->name));
	return json_pack("{sI ss so so sb ss?}", "generation",
			 (json_int_t)replay_view(replay)->generation, "digest", bundle->digest,
			 "out", json_text(folder), "files", files, "observed",
			 observation->observed, "gap", observation->gap);
}

static void format_result(struct buf *out, const json_t *result)
{
	size_t count = json_array_size(json_object_get(result, "files"));

	buf_printf(out, "Wrote generation %lld to %s: %zu file%s, digest %s\n",
		   (long long)json_member_integer(result, "generation", 0),
		   json_member_text(result, "out", ""), count, plural((int64_t)count),
		   json_member_text(result, "digest", ""));
}

static int rebuild(struct cli *cli, const struct values *folders, int64_t time, const char *out)
{
	struct observation observation;
	const struct replay *replay;
	int code = EXIT_TROUBLE;
	size_t source = 0;
	struct history *history = history_open_at(folders->list.items, folders->list.count, time,
						  &source, &observation, &cli->diags);

	if (!history)
		return code;
	replay = history_replay(history, source);
	if (!observation.observed)
		diag_warning(&cli->diags, NOWHERE,
			     "the fabric was not observed at that time (%s): this is the last "
			     "policy known",
			     observation.gap);
	if (!replay_bundle(replay)) {
		cli_fail(cli, "no policy had been accepted by then, so the fabric was closed");
		code = EXIT_FINDING;
	} else if (write_bundle(cli, out, replay_bundle(replay))) {
		code = cli_print_result(cli, result_to_json(replay, out, &observation),
					format_result, EXIT_FINE);
	}
	history_close(history);
	return code;
}

/* Leaves only the log that has it. Without a shared store, each manager numbers its own. */
static bool find_time_of(struct cli *cli, const char *text, bool also, struct values *folders,
			 int64_t *time)
{
	struct generation_start start;
	uint64_t generation;

	if (!parse_u64(text, &generation) || !generation)
		return cli_refuse(cli, "'%s' is not a generation: give a number from 1 on", text);
	if (!generation_find(folders->list.items, folders->list.count, generation, &start,
			     &cli->diags))
		return false;
	if (also && !start.shared)
		return cli_refuse(cli,
				  "generation %s is not from a shared store, so --generation is of "
				  "the log in --state: give it without --also",
				  text);
	folders->list.items[0] = folders->list.items[start.log];
	folders->list.count = 1;
	*time = start.after;
	return true;
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	const char *const *values = arguments->values;
	struct values folders = { 0 };
	int64_t time = clock_wall();
	int code = EXIT_TROUBLE;

	if (!values[OUT] || !*values[OUT])
		return cli_fail(cli, "say where to write the policy: --out DIR");
	if (values[GENERATION] && values[AT])
		return cli_fail(cli, "--generation is in place of a time: give it without --at");
	if ((!values[AT] || cli_parse_time(cli, "at", values[AT], &time)) &&
	    audit_list_logs(cli, values[ALSO], &folders) &&
	    (!values[GENERATION] ||
	     find_time_of(cli, values[GENERATION], values[ALSO], &folders, &time)))
		code = rebuild(cli, &folders, time, values[OUT]);
	values_free(&folders);
	return code;
}

static const struct cli_option options[] = {
	[AT] = { "at", "TIME", "RFC 3339, or a plain date in UTC (default: now)" },
	[GENERATION] = { "generation", "NUMBER", "a generation, in place of a time" },
	[OUT] = { "out", "DIR", "a new or empty folder for the files" },
	[ALSO] = ALSO_OPTION,
	{ NULL, NULL, NULL },
};

const struct command audit_policy_command = {
	.name = "policy",
	.summary = "rebuild the policy that was in force at a time",
	.description =
		"Writes the policy's files byte for byte as they were accepted. Names that start "
		"with '@' were generated, for leases and service levels.\n"
		"\n"
		"Exit status: 0 when written; 1 when no policy was in force then; 2 for a time "
		"before the log began, or a damaged log.\n"
		"\n"
		"Example:\n"
		"  ibtenant audit policy --at 2026-03-01T09:30:00Z --out policy-then",
	.options = options,
	.run = run,
};

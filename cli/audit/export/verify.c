/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant audit export --verify: a tenant's or an auditor's check of signed evidence. */
#include <errno.h>
#include <string.h>

#include "audit/export/checkpoints.h"
#include "audit/export/series.h"
#include "audit/export/stated_verdict.h"
#include "audit/report/lists.h"
#include "cli/audit/export/export.h"
#include "lib/log/files.h"

struct verification {
	struct cli *cli;
	struct log_trust trust;
	json_t *files;
};

static bool take_key(struct verification *job, const char *path)
{
	int err = public_keys_load(path, &job->trust.keys);

	if (err)
		cli_fail(job->cli, "cannot use --key %s: %s; give the operator's " LOG_PUBLIC_KEY,
			 path, err == -EBADMSG ? "it holds no P-256 public key" : strerror(-err));
	return !err;
}

static bool take_checkpoints(struct verification *job, const char *path)
{
	struct log_trust more = { 0 };
	int err = log_trust_add_checkpoints(&more, path);

	if (!array_add_all(&job->trust.anchors, more.anchors.items, more.anchors.count))
		out_of_memory();
	log_trust_free(&more);
	if (err)
		cli_fail(job->cli,
			 "cannot use --checkpoint %s: %s; give a file of the log, or whole lines "
			 "from syslog, not compressed and not as UTF-16",
			 path,
			 err == -EBADMSG ? "it holds no checkpoint with a good signature" :
					   strerror(-err));
	return !err;
}

static bool take_file(struct verification *job, const char *path)
{
	json_t *file;
	int err = evidence_verify(path, job->trust.keys.count ? &job->trust.keys : NULL, &file);

	if (err)
		cli_fail(job->cli, "cannot read %s: %s", path, strerror(-err));
	else
		append(job->files, file);
	return !err;
}

static bool take_each(struct verification *job, const char *option,
		      bool (*take)(struct verification *job, const char *path))
{
	struct values paths = { 0 };
	bool ok = cli_list_values(job->cli, NULL, option, &paths);

	for (size_t i = 0; ok && i < paths.list.count; i++)
		ok = take(job, paths.list.items[i]);
	values_free(&paths);
	return ok;
}

/* JSON null if no copies were given. A file with no checkpoint cannot be tied to them. */
static json_t *match_checkpoints(const struct verification *job)
{
	const json_t *file;
	bool all = true;
	size_t i;

	if (!job->trust.anchors.count)
		return json_null();
	json_array_foreach(job->files, i, file) {
		json_t *checkpoints = json_object_get(file, "checkpoints");

		all &= checkpoints_match(checkpoints, &job->trust) && json_array_size(checkpoints);
	}
	return json_boolean(all);
}

static json_t *conclude(const struct verification *job)
{
	json_t *result = series_judge(json_incref(job->files));

	put(result, "checkpoints_matched", match_checkpoints(job));
	put(result, "passed",
	    json_boolean(verdict_rank(json_object_get(result, "verdict")) == 0 &&
			 !json_array_size(json_object_get(result, "holes")) &&
			 !json_is_false(json_object_get(result, "checkpoints_matched"))));
	if (json_array_size(job->files) == 1) {
		json_object_del(result, "files");
		if (json_object_update(result, json_array_get(job->files, 0)))
			out_of_memory();
	}
	return result;
}

int export_verify(struct cli *cli, const struct arguments *arguments)
{
	struct verification job = { .cli = cli, .files = need(json_array()) };
	const char *const *values = arguments->values;
	bool ok = take_each(&job, values[EXPORT_KEY], take_key) &&
		  take_each(&job, values[EXPORT_CHECKPOINT], take_checkpoints) &&
		  take_each(&job, values[EXPORT_VERIFY], take_file);
	json_t *result;

	for (int i = 0; ok && i < arguments->word_count; i++)
		ok = take_file(&job, arguments->words[i]);
	result = ok ? conclude(&job) : NULL;
	json_decref(job.files);
	log_trust_free(&job.trust);
	if (!result)
		return EXIT_TROUBLE;
	if (json_member_true(result, "valid") && !values[EXPORT_KEY])
		diag_warning(&cli->diags, NOWHERE,
			     "anyone can sign such a file: give the operator's " LOG_PUBLIC_KEY
			     " with --key to check who did");
	return cli_print_result(cli, result, export_format_verification,
				json_member_true(result, "passed") ? EXIT_FINE : EXIT_FINDING);
}

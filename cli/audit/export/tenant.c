/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant audit export --tenant: signs a tenant's evidence, and enters it in the ledger. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "audit/export/checkpoints.h"
#include "audit/export/handovers.h"
#include "audit/export/ledger.h"
#include "audit/export/predecessor.h"
#include "audit/report/report.h"
#include "cli/audit/export/export.h"
#include "cli/common/logs/failure.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/log/files.h"

/* The steps below return an exit code, and the first that is not EXIT_FINE ends the export. */
struct job {
	struct cli *cli;
	const char *const *values;
	struct past_request request;
	json_t *chain;
	struct signer *signer;
	struct ledger ledger;
	struct export_id after; /* that of --after */
	bool resumes;           /* the period starts where an earlier export ended */
	struct past *past;
	const struct party *tenant;
	const struct export_id *previous;
	json_t *checkpoints;
	json_t *handovers;
	struct buf body;
	struct buf seal;
};

static int check_logs(struct job *job)
{
	return export_check_logs(job->cli, &job->request, SEVERITY_ERROR, &job->chain);
}

static int load_signer(struct job *job)
{
	const char *logs_key = json_member_text(json_array_get(job->chain, 0), "key", "");
	const char *state_dir = job->cli->state_dir;
	char path[PATH_MAX];
	int err = path_join(path, state_dir, LOG_PRIVATE_KEY);

	if (!err)
		err = signer_load(path, &job->signer);
	if (err == -ENOTDIR)
		return cli_fail(job->cli,
				"cannot sign from a bundle, which has no private key: run this on "
				"a subnet manager's state folder, or use `ibtenant audit report "
				"--tenant`");
	if (err)
		return cli_fail(
			job->cli,
			"cannot sign with %s/" LOG_PRIVATE_KEY ": %s; run this on the subnet "
			"manager's host, as its user",
			state_dir, err == -EBADMSG ? "it holds no P-256 key" : strerror(-err));
	if (strcmp(signer_public(job->signer)->text, logs_key) != 0)
		return cli_fail(
			job->cli,
			"cannot sign with %s: it is not the key that signs the log; if that "
			"was just rotated, try again",
			path);
	return EXIT_FINE;
}

static int read_after(struct job *job)
{
	const char *path = job->values[EXPORT_AFTER], *tenant = job->values[EXPORT_TENANT];
	json_t *file = NULL;
	int code = EXIT_FINE, err = path ? evidence_verify(path, NULL, &file) : 0;

	if (err)
		code = cli_fail(job->cli, "cannot read %s: %s", path, strerror(-err));
	else if (file && !export_id_parse(file, &job->after))
		code = cli_fail(job->cli, "cannot follow --after %s: %s", path,
				json_member_text(file, "problem", ""));
	else if (file && strcasecmp(json_member_text(file, "tenant", ""), tenant) != 0)
		code = cli_fail(job->cli, "--after %s is evidence for tenant '%s', not for '%s'",
				path, json_member_text(file, "tenant", ""), tenant);
	json_decref(file);
	return code;
}

static int64_t find_logs_end(const json_t *chain)
{
	int64_t end = 0, time;
	const json_t *log;
	size_t i;

	json_array_foreach(chain, i, log)
		if (time_parse(json_member_text(log, "last_time", ""), &time) && time > end)
			end = time;
	return end;
}

static int find_start(struct job *job)
{
	const struct export_id *last = job->values[EXPORT_AFTER] ? &job->after : NULL;
	int64_t logs_end = find_logs_end(job->chain), to = job->request.to;
	char time[TIME_TEXT_SIZE];

	if (!ledger_read(&job->ledger, job->cli->state_dir, job->values[EXPORT_TENANT],
			 &job->cli->diags))
		return EXIT_TROUBLE;
	array_for_each(earlier, &job->ledger.exports)
		if (job->values[EXPORT_CONTINUE] && (!last || earlier->to > last->to))
			last = earlier;
	job->resumes = last && !job->values[QUESTION_FROM];
	if (job->resumes && last->to >= (to == INT64_MAX ? logs_end : to))
		return cli_fail(job->cli,
				"the earlier export goes up to %s, and %s: there is nothing to add",
				time_format(time, last->to),
				to == INT64_MAX ? "the log no further" : "--to is no later");
	if (job->resumes)
		job->request.from = last->to + 1;
	/* Such an export would stand in the ledger as the one to continue from. */
	if (job->request.from > logs_end && job->request.from > clock_wall())
		return cli_fail(job->cli, "the period starts at %s, which is yet to come",
				time_format(time, job->request.from));
	return EXIT_FINE;
}

static int load_past(struct job *job)
{
	job->request.follow_lapses = true;
	/* A time up to the epoch would be written as no time at all. */
	if (job->request.from != INT64_MIN && job->request.from <= 0)
		job->request.from = 1;
	job->past = past_load_tenant(&job->request, job->values[EXPORT_TENANT], &job->tenant,
				     &job->cli->diags);
	if (!job->past)
		return EXIT_TROUBLE;
	diags_merge(&job->cli->diags, &job->past->damage);
	return job->past->damage.errors ? EXIT_FINDING : EXIT_FINE;
}

static int collect_signed_lines(struct job *job)
{
	const char *folder = job->cli->state_dir;
	int err = handovers_collect(folder, signer_public(job->signer), &job->handovers);

	for (size_t i = 0; !err && i < job->request.count; i++) {
		folder = job->request.state_dirs[i];
		err = checkpoint_collect(folder, job->past->to, job->checkpoints);
	}
	return err ? audit_fail_to_read(job->cli, folder, err) : EXIT_FINE;
}

/* If the logs cannot tell whose the earlier export was, --after is the operator's word for it. */
static int chain_to_file(struct job *job)
{
	const char *path = job->values[EXPORT_AFTER];
	enum kinship kinship;

	if (job->after.from > job->past->from)
		return cli_fail(job->cli,
				"--after %s starts later than this period: name an earlier export",
				path);
	kinship = predecessor_kinship(&job->after, job->past, job->tenant, &job->cli->diags);
	if (kinship == KINSHIP_OTHER)
		return cli_fail(
			job->cli,
			"--after %s ended before this tenant '%s' began, so it is about an earlier "
			"tenant: leave the option out. If it is the same one, add the other "
			"manager's log with --also",
			path, job->tenant->name);
	job->previous = &job->after;
	return kinship == KINSHIP_ERROR ? EXIT_TROUBLE : EXIT_FINE;
}

static int chain_to_ledger(struct job *job)
{
	int64_t ended_after = INT64_MIN;
	char time[TIME_TEXT_SIZE];

	while ((job->previous = predecessor_choose(&job->ledger.exports, job->past, ended_after))) {
		enum kinship kinship = predecessor_kinship(job->previous, job->past, job->tenant,
							   &job->cli->diags);

		if (kinship == KINSHIP_SAME || kinship == KINSHIP_ERROR)
			return kinship == KINSHIP_SAME ? EXIT_FINE : EXIT_TROUBLE;
		ended_after = job->previous->to;
		if (kinship == KINSHIP_OTHER)
			continue;
		diag_add(
			&job->cli->diags, job->resumes ? SEVERITY_ERROR : SEVERITY_WARNING, NOWHERE,
			"the log does not go back to %s, when the export before ended, so that may "
			"have been another tenant's and is not followed: if it was this one's, "
			"name "
			"it with --after FILE",
			time_format(time, ended_after));
		if (job->resumes)
			return EXIT_TROUBLE;
	}
	return EXIT_FINE;
}

static int find_previous(struct job *job)
{
	char time[TIME_TEXT_SIZE], duration[DURATION_TEXT_SIZE];
	int code;

	if (!ledger_lock(&job->ledger, &job->cli->diags))
		return EXIT_TROUBLE;
	code = job->values[EXPORT_AFTER] ? chain_to_file(job) : chain_to_ledger(job);
	if (code == EXIT_FINE && job->previous &&
	    export_leaves_hole(job->previous, job->past->from))
		diag_warning(
			&job->cli->diags, NOWHERE,
			"this leaves a hole of %s after the export that ended at %s, which the "
			"tenant's check will show: export with --from at that time instead",
			report_duration(duration, job->past->from - job->previous->to - 1),
			time_format(time, job->previous->to));
	return code;
}

static int sign(struct job *job)
{
	json_t *report = report_for_tenant(job->past, job->tenant, job->chain);
	const struct evidence_parts parts = { report, job->previous, job->checkpoints,
					      job->handovers };
	const json_t *verdict = json_object_get(report, "verdict");
	const char *result = json_member_text(verdict, "result", "");
	int err;

	if (job->values[EXPORT_SITE])
		need(json_with(json_object_get(report, "about"), "site",
			       json_text(job->values[EXPORT_SITE])));
	err = evidence_write(&parts, job->signer, &job->body, &job->seal);
	if (!err && strcmp(result, "apart") != 0)
		diag_note(&job->cli->diags, NOWHERE, "the evidence's verdict is %s: \"%s\"", result,
			  json_member_text(verdict, "summary", ""));
	json_decref(report);
	return err ? cli_fail(job->cli, "cannot sign: %s", strerror(-err)) : EXIT_FINE;
}

/* This bypasses stdio, which would report a failed write only when the command ends. */
static bool print(struct job *job, const struct buf *text)
{
	int err = file_write_all(STDOUT_FILENO, text->data, text->length);

	if (err)
		cli_fail(job->cli, "cannot write to standard output: %s", strerror(-err));
	return !err;
}

/* Only the seal makes it evidence, so no export gets out that the ledger does not have. */
static int publish(struct job *job)
{
	(void)signal(SIGPIPE, SIG_IGN);
	if (!print(job, &job->body) || !ledger_add(&job->ledger, &job->seal, &job->cli->diags))
		return EXIT_TROUBLE;
	if (print(job, &job->seal))
		return EXIT_FINE;
	ledger_take_back(&job->ledger, &job->cli->diags);
	return EXIT_TROUBLE;
}

int export_tenant(struct cli *cli, const struct past_request *request, const char *const *values)
{
	static int (*const steps[])(struct job * job) = {
		read_after,           check_logs,    load_signer, find_start, load_past,
		collect_signed_lines, find_previous, sign,        publish,
	};
	struct job job = { .cli = cli,
			   .values = values,
			   .request = *request,
			   .ledger.fd = -1,
			   .checkpoints = need(json_array()) };
	int code = EXIT_FINE;

	for (size_t i = 0; code == EXIT_FINE && i < ARRAY_SIZE(steps); i++)
		code = steps[i](&job);
	buf_free(&job.body);
	buf_free(&job.seal);
	json_decref(job.handovers);
	json_decref(job.checkpoints);
	past_free(job.past);
	ledger_close(&job.ledger);
	signer_free(job.signer);
	json_decref(job.chain);
	return code;
}

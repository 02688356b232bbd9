/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs squeue, and accepts only a whole answer: a job that is missing from it loses its key. */
#include "cli/lease/squeue.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

#define COMMAND "exec squeue --all --local --Format='JobID:0|,HetJobID:0|,State:0|,NodeList:0|'"
#define HEADER "JOBID|"
#define MAX_ANSWER ((size_t)256 << 20)
#define NOT_FOUND_STATUS 127

enum {
	JOB,
	HET_JOB,
	STATE,
	NODES,
	COLUMNS
};

/* A user's defaults for squeue would hide jobs. */
static void forget_filters(void)
{
	char name[64];

	unsetenv("SLURM_CLUSTERS");
	for (size_t i = 0; environ[i];) {
		const char *entry = environ[i];

		snprintf(name, sizeof(name), "%.*s", (int)strcspn(entry, "="), entry);
		if (strncmp(name, "SQUEUE_", strlen("SQUEUE_")) == 0)
			unsetenv(name);
		i += environ[i] == entry;
	}
}

static bool run_squeue(struct cli *cli, struct buf *answer)
{
	FILE *output;
	int error, status;

	forget_filters();
	output = popen(COMMAND, "re"); /* NOLINT(cert-env33-c): the command is a constant */
	if (!output)
		return cli_refuse(cli, "cannot start squeue: %m");
	error = file_read_fd(fileno(output), MAX_ANSWER, answer);
	status = pclose(output);
	if (error)
		return cli_refuse(cli, "cannot read squeue's answer: %s", strerror(-error));
	if (WIFEXITED(status) && WEXITSTATUS(status) == NOT_FOUND_STATUS)
		return cli_refuse(cli, "squeue was not found: add Slurm's commands to PATH");
	return !status || cli_refuse(cli, "squeue failed, so its jobs keep their leases: check "
					  "that slurmctld is running");
}

static json_t *add_nodes(json_t *jobs, const char *job, const char *nodes)
{
	const char *earlier = json_member_text(jobs, job, "");

	return json_with(jobs, job, json_sprintf("%s%s%s", earlier, *earlier ? "," : "", nodes));
}

static bool split_row(char *row, char *fields[COLUMNS])
{
	uint64_t id;

	for (size_t i = 0; i < COLUMNS; i++)
		fields[i] = strsep(&row, "|");
	return row && !*row && parse_u64(fields[JOB], &id) &&
	       (strcmp(fields[HET_JOB], "N/A") == 0 || parse_u64(fields[HET_JOB], &id));
}

static json_t *parse_rows(struct cli *cli, char *rows)
{
	json_t *jobs = json_object();
	char *fields[COLUMNS];

	for (size_t line = 2; jobs && *rows; line++) {
		if (!split_row(strsep(&rows, "\n"), fields)) {
			cli_fail(cli, "line %zu of squeue's answer is not a job: try `%s`", line,
				 &COMMAND[strlen("exec ")]);
			json_decref(jobs);
			return NULL;
		}
		/* A job that is copying its burst buffer out still lists the nodes that it had. */
		if (!*fields[NODES] || strcmp(fields[STATE], "STAGE_OUT") == 0)
			continue;
		jobs = add_nodes(jobs, fields[JOB], fields[NODES]);
		if (*fields[HET_JOB] != 'N' && strcmp(fields[HET_JOB], fields[JOB]) != 0)
			jobs = add_nodes(jobs, fields[HET_JOB], fields[NODES]);
	}
	if (!jobs)
		diag_no_memory(&cli->diags);
	return jobs;
}

json_t *squeue_nodes_by_job(struct cli *cli)
{
	struct buf answer = { 0 };
	json_t *jobs = NULL;

	if (run_squeue(cli, &answer)) {
		const char *text = buf_text(&answer);

		if (strncmp(text, HEADER, strlen(HEADER)) == 0 && strlen(text) == answer.length &&
		    text[answer.length - 1] == '\n')
			jobs = parse_rows(cli, strchr(answer.data, '\n') + 1);
		else
			cli_fail(cli, "squeue's answer is cut short, or has no heading, so its "
				      "jobs keep their leases");
	}
	buf_free(&answer);
	return jobs;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* `lab etcd start` and `lab etcd stop`. */
#include "cli/lab/lab.h"
#include "lib/base/text.h"

/* Does `act` to the member that was named, or else to all. */
static int for_members(struct lab *lab, const struct arguments *arguments,
		       int (*act)(struct lab *lab, struct etcd_member *member))
{
	uint64_t number;

	if (lab_require_running(lab))
		return -1;
	if (!lab->etcd_count)
		return lab_fail(lab,
				"this lab has no etcd; start one that has with `%s lab up --etcd`",
				lab_command_prefix(lab));
	if (!arguments->word_count) {
		for (size_t i = 0; i < lab->etcd_count; i++)
			if (act(lab, &lab->etcd[i]))
				return -1;
		return 0;
	}
	if (!parse_u64(arguments->words[0], &number) || !number || number > lab->etcd_count)
		return lab_fail(lab, "the lab's etcd has no member \"%s\"; `lab status` lists them",
				arguments->words[0]);
	return act(lab, &lab->etcd[number - 1]);
}

static int start(struct lab *lab, const struct arguments *arguments)
{
	if (for_members(lab, arguments, etcd_start) || etcd_wait_until_up(lab))
		return -1;
	return lab_print_status(lab, "", EXIT_FINE);
}

static const struct command start_command = {
	.name = "start",
	.usage = "[MEMBER]",
	.summary = "start the lab's etcd again, or one member of it",
	.description = "It has the data that it had. If most members are then running, the command "
		       "returns when they serve.",
	.max_words = 1,
	.run = lab_run,
	.form = &(const struct lab_form){ start },
};

static int stop(struct lab *lab, const struct arguments *arguments)
{
	if (for_members(lab, arguments, etcd_stop) || lab_save(lab))
		return -1;
	return lab_print_status(lab, "", EXIT_FINE);
}

static const struct command stop_command = {
	.name = "stop",
	.usage = "[MEMBER]",
	.summary = "end the lab's etcd, or one member of it, as a crash would",
	.description = "MEMBER is 1, 2 or 3. The subnet managers go on running.",
	.max_words = 1,
	.run = lab_run,
	.form = &(const struct lab_form){ stop },
};

const struct command lab_etcd_command = {
	.name = "etcd",
	.summary = "stop and start the managers' shared store, to rehearse an outage",
	.description = "For a lab that was started with `lab up --etcd`.",
	.subcommands = (const struct command *const[]){ &start_command, &stop_command, NULL },
};

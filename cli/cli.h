/* SPDX-License-Identifier: BSD-2-Clause */
/* What every command shares: its table entry, option parsing, output and loading. */
#ifndef IBTENANT_CLI_CLI_H
#define IBTENANT_CLI_CLI_H

#include "lib/base/array.h"
#include "policy/evaluate.h"
#include "policy/view.h"

struct stored_state;

enum exit_code {
	EXIT_FINE = 0,
	EXIT_FINDING = 1,
	EXIT_TROUBLE = 2, /* wrong usage, or could not run */
};

struct cli {
	const char *policy_dir;
	const char *state_dir;
	bool policy_given; /* by option or environment, rather than the default */
	bool state_given;
	bool json;
	bool verbose; /* diagnostics that are alike are not summed up */
	const struct command *command;
	char *const *argv;
	char error[32];     /* the code of the plugin's last reply, or "" */
	struct diags diags; /* main() prints these to stderr when the command returns */
};

/*
 * One option of a command. The table drives both parsing and --help. If the argument's name ends
 * in "...", the option may be repeated, and its values arrive with newlines between.
 */
struct cli_option {
	const char *name;     /* without the dashes */
	const char *argument; /* its name in the help; NULL for a flag */
	const char *help;
};

#define CLI_MAX_OPTIONS 24

struct arguments {
	/* By position in the option table: the argument, "" for a flag, NULL if not given. */
	const char *values[CLI_MAX_OPTIONS];
	char **words; /* what is left, NULL-terminated */
	int word_count;
};

/*
 * --policy, --state, --json and the other common options work before or after a command's name.
 * A command has either `run` or `subcommands`. Help text is wrapped when it is shown, except for
 * lines that start with a space.
 */
struct command {
	const char *name;
	const char *usage;                /* the words after the options: "A B" */
	const char *summary;              /* one line */
	const char *description;          /* for --help: what it does, its exit codes, an example */
	const struct cli_option *options; /* ends at a NULL name; may be NULL */
	int min_words;
	int max_words;              /* -1 for any number */
	bool words_end_the_options; /* the first word starts another program's command line */
	int (*run)(struct cli *cli, const struct arguments *arguments);
	const void *form; /* for a `run` that serves several commands, which says what this is */
	const struct command *const *subcommands; /* NULL-terminated */
};

/* Records an error and returns EXIT_TROUBLE. */
int cli_fail(struct cli *cli, const char *format, ...) PRINTF_LIKE(2, 3);
/* The same, but gives false. It is a macro so that static analysis sees that. */
#define cli_refuse(cli, ...) (cli_fail(cli, __VA_ARGS__), false)

/* Prints `document` (taken) to stdout. Returns `exit_code`, or EXIT_TROUBLE if it is NULL. */
int cli_print_json(struct cli *cli, json_t *document, int exit_code);
/* Prints `text` and frees it. Returns `exit_code`, or EXIT_TROUBLE if the buffer failed. */
int cli_print(struct cli *cli, struct buf *text, int exit_code);
/* For long output: the same once `text` has grown large, and else nothing. */
int cli_print_if_full(struct cli *cli, struct buf *text, int exit_code);
/* cli_print(), except that under --json the text is the one member of an object. */
int cli_print_as(struct cli *cli, const char *member, struct buf *text, int exit_code);
/* Prints `result` (taken) as JSON under --json, else as `format` words it. Returns likewise. */
int cli_print_result(struct cli *cli, json_t *result,
		     void (*format)(struct buf *out, const json_t *result), int exit_code);
/* For a command that runs on: prints the diagnostics so far, and forgets them. */
void cli_flush_diags(struct cli *cli);
/* Flushes the result and prints the diagnostics. Returns the process's exit code. */
int output_finish(struct cli *cli, int exit_code);
/* Shows progress on stderr if that is a terminal. The line is erased when done == total. */
void cli_progress(const char *what, size_t done, size_t total);

/* Parses a TIME option. Returns false with an error that names `option` (no dashes). */
bool cli_parse_time(struct cli *cli, const char *option, const char *text, int64_t *time);
/* The same for a DURATION, which must be above zero. */
bool cli_parse_duration(struct cli *cli, const char *option, const char *text, int64_t *duration);

struct value_list ARRAY_OF(const char *);

/* The values of a repeatable option. Start from { 0 }. */
struct values {
	struct buf text;
	struct value_list list;
	/* What else the items point into, if anything. values_free() releases it. */
	void *backing;
	void (*release)(void *backing);
};

/* `first`, then each value in `repeated`. Either may be NULL. False with an error. */
bool cli_list_values(struct cli *cli, const char *first, const char *repeated,
		     struct values *values);
void values_free(struct values *values);

enum colour {
	COLOUR_BOLD,
	COLOUR_RED,
	COLOUR_YELLOW,
	COLOUR_GREEN,
};

/* Appends `text`, in colour if stdout is a terminal that wants it. */
void cli_paint(struct buf *out, enum colour colour, const char *text);

/* Adds `from` to cli->diags, with `folder` put before the names of a bundle's files. */
void cli_add_diags(struct cli *cli, const struct diags *from, const char *folder);

/* The loaders return NULL with the errors in cli->diags. */

/*
 * Compiles the policy folder, together with the leases and service levels of the state folder if
 * that can be read, less expired leases. Diagnostics name files by their path from the current
 * folder.
 */
struct policy *cli_load_policy(struct cli *cli);
/* The same for another folder. */
struct policy *cli_load_folder(struct cli *cli, const char *folder);
/* Compiles a bundle of the state folder, without its warnings; the closed policy for NULL. */
struct policy *cli_compile_stored(struct cli *cli, struct bundle *bundle);
/*
 * The policy in force, as the state folder has it or, with a shared store, as the master does.
 * Returns 0, -ENOENT if there never was one, or another -errno with an error. Only `generation`,
 * `in_force` and `followed` can be relied on. `current` may be NULL, and is set unless another
 * manager may know a later one.
 */
int cli_load_in_force(struct cli *cli, struct stored_state *state, bool *current);
/* The same compiled; the closed policy if there never was one. */
struct policy *cli_load_stored_policy(struct cli *cli, uint64_t *generation);
/*
 * True if the files in `folder` are not those that the state folder has in force, as after an edit
 * or a rollback. False also where either cannot be read, which is no error.
 */
bool folder_is_unapplied(const struct cli *cli, const char *folder);
/* The policy's leases, each as lease_to_json() gives it. */
json_t *cli_leases_to_json(const struct policy *policy);
/* cli_load_policy() and evaluate(), on `fabric` or, if NULL, the inventory. NULL on any error. */
struct decisions *cli_evaluate(struct cli *cli, struct fabric *fabric, bool allow_both_pkeys);
/* The same with all of evaluate()'s options. */
struct decisions *cli_evaluate_with(struct cli *cli, struct fabric *fabric,
				    const struct evaluate_options *options);
/*
 * Refuses what `apply` would refuse only as a change: from `record`, which `render` kept, or if
 * that is NULL from the state folder's policy, where one can be read. False after an error.
 */
bool cli_check_change(struct cli *cli, const struct policy *policy, const json_t *record);

/*
 * Sends a request (taken) to the plugin and adds the reply's diagnostics to cli->diags. Returns the
 * reply's exit code and its result, if any, or EXIT_TROUBLE with an error that says what to do.
 */
int cli_call_plugin(struct cli *cli, json_t *request, json_t **result);
/*
 * The same for a question that should be answered at once, except that it returns CLI_NO_PLUGIN,
 * and records nothing, when no plugin is running.
 */
int cli_ask_plugin(struct cli *cli, json_t *request, json_t **result);
#define CLI_NO_PLUGIN (-1)
/* The same for a command with no arguments, whose failure is no error of ours. */
int cli_ask_quietly(const struct cli *cli, const char *command, json_t **result);
/* The same for a request (taken) with arguments. */
int cli_request_quietly(const struct cli *cli, json_t *request, json_t **result);
/* Records that no plugin is running, and what to do. Returns EXIT_TROUBLE. */
int cli_no_plugin(struct cli *cli);

#endif

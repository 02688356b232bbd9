/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The command line, taken apart. Unlike getopt_long() this takes no abbreviations, which would
 * break scripts whenever an option is added.
 */
#include "cli/common/arguments.h"

#include <stdio.h>
#include <string.h>

#include "lib/base/text.h"

enum {
	OPTION_POLICY,
	OPTION_STATE,
	OPTION_JSON,
	OPTION_VERBOSE,
	OPTION_HELP,
	OPTION_VERSION
};

const struct cli_option common_options[] = {
	[OPTION_POLICY] = { "policy", "DIR",
			    "the policy folder (default: $IBTENANT_POLICY, "
			    "else " IBTENANT_POLICY_DIR ")" },
	[OPTION_STATE] = { "state", "DIR",
			   "the state folder (default: $IBTENANT_STATE, else " IBTENANT_STATE_DIR
			   ")" },
	[OPTION_JSON] = { "json", NULL, "print the result as JSON" },
	[OPTION_VERBOSE] = { "verbose", NULL, "print each of many like errors and warnings" },
	[OPTION_HELP] = { "help", NULL, "show this help" },
	[OPTION_VERSION] = { "version", NULL, "show the version" },
	{ NULL, NULL, NULL },
};

static bool is_option(const char *word)
{
	return word[0] == '-' && word[1];
}

/* `word` is "--name" or "--name=value". */
static const struct cli_option *find_option(const struct cli_option *options, const char *word)
{
	size_t length = strcspn(word, "=");

	if (strncmp(word, "--", 2) != 0)
		return NULL;
	for (; options && options->name; options++)
		if (strlen(options->name) == length - 2 &&
		    strncmp(options->name, word + 2, length - 2) == 0)
			return options;
	return NULL;
}

/* An option may come before the name of its command, as in "show --at TIME tenants". */
static const struct cli_option *find_option_below(const struct command *command, const char *word)
{
	const struct cli_option *option = find_option(command->options, word);

	for (size_t i = 0; !option && command->subcommands && command->subcommands[i]; i++)
		option = find_option_below(command->subcommands[i], word);
	return option;
}

static bool takes_next_word(const struct command *command, const char *word)
{
	const struct cli_option *option = find_option(common_options, word);

	if (!option)
		option = find_option_below(command, word);
	return option && option->argument && !strchr(word, '=');
}

static bool descend(struct cli *cli, struct invocation *invocation, const char *word)
{
	struct suggestion suggestion = { .wanted = word };
	size_t length = strlen(invocation->name);

	for (const struct command *const *next = invocation->command->subcommands; *next; next++) {
		if (strcmp((*next)->name, word) == 0) {
			invocation->command = *next;
			snprintf(invocation->name + length, sizeof(invocation->name) - length,
				 " %s", word);
			return true;
		}
		suggestion_offer(&suggestion, (*next)->name);
	}
	if (suggestion.best)
		cli_fail(cli, "'%s' has no command '%s': did you mean '%s'?", invocation->name,
			 word, suggestion.best);
	else
		cli_fail(cli, "'%s' has no command '%s': see '%s --help'", invocation->name, word,
			 invocation->name);
	return false;
}

/* Finds the command, and copies all words but its names to `rest`. */
static bool find_command(struct cli *cli, struct invocation *invocation, char **words, char **rest)
{
	for (; *words; words++) {
		if (!invocation->command->subcommands) {
			*rest++ = *words;
		} else if (is_option(*words)) {
			if (takes_next_word(invocation->command, *words) && words[1])
				*rest++ = *words++;
			*rest++ = *words;
		} else if (strcmp(*words, "help") == 0) {
			invocation->help = true;
		} else if (!descend(cli, invocation, *words)) {
			return false;
		}
	}
	return true;
}

static void offer_options(struct suggestion *suggestion, const struct cli_option *options)
{
	for (; options && options->name; options++) {
		suggestion_offer(suggestion, options->name);
		if (!suggestion->best && strlen(suggestion->wanted) > 1 &&
		    strncmp(options->name, suggestion->wanted, strlen(suggestion->wanted)) == 0)
			*suggestion = (struct suggestion){ suggestion->wanted, options->name, 1 };
	}
}

static void reject_option(struct cli *cli, const struct invocation *invocation, const char *word)
{
	const char *bare = word + strspn(word, "-");
	int length = (int)strcspn(word, "=");
	char name[64];
	struct suggestion suggestion = { .wanted = name };

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(bare, "="), bare);
	offer_options(&suggestion, invocation->command->options);
	offer_options(&suggestion, common_options);
	if (suggestion.best)
		cli_fail(cli, "'%s' has no option %.*s: did you mean --%s?", invocation->name,
			 length, word, suggestion.best);
	else
		cli_fail(cli, "'%s' has no option %.*s: see '%s --help'", invocation->name, length,
			 word, invocation->name);
}

/* The option's value, "" for a flag, or NULL after an error. Steps `next` past what it used. */
static const char *take_value(struct cli *cli, const struct cli_option *option, const char *word,
			      char ***next)
{
	const char *equals = strchr(word, '=');

	if (equals && !option->argument) {
		cli_fail(cli, "--%s takes no value", option->name);
		return NULL;
	}
	if (!option->argument)
		return "";
	if (equals)
		return equals + 1;
	if (**next)
		return *(*next)++;
	cli_fail(cli, "--%s needs a value: --%s %s", option->name, option->name, option->argument);
	return NULL;
}

static void set_common_option(struct cli *cli, struct invocation *invocation,
			      const struct cli_option *option, const char *value)
{
	/* Most likely a script's unset variable, which must not select the real fabric. */
	if (option->argument && !*value) {
		cli_fail(cli, "--%s is empty: name a folder", option->name);
		return;
	}
	switch (option - common_options) {
	case OPTION_POLICY:
		cli->policy_dir = value;
		cli->policy_given = true;
		break;
	case OPTION_STATE:
		cli->state_dir = value;
		cli->state_given = true;
		break;
	case OPTION_JSON:
		cli->json = true;
		break;
	case OPTION_VERBOSE:
		cli->verbose = true;
		break;
	case OPTION_HELP:
		invocation->help = true;
		break;
	default:
		invocation->version = true;
	}
}

static void set_own_option(struct cli *cli, struct invocation *invocation,
			   const struct cli_option *option, const char *value)
{
	const char **slot = &invocation->arguments.values[option - invocation->command->options];

	if (!*slot || !option->argument) {
		*slot = value;
	} else if (!strstr(option->argument, "...")) {
		cli_fail(cli, "--%s is given twice: give it once", option->name);
	} else {
		*slot = arena_printf(invocation->arena, "%s\n%s", *slot, value);
		if (!*slot)
			diag_no_memory(&cli->diags);
	}
}

static void take_option(struct cli *cli, struct invocation *invocation, const char *word,
			char ***next)
{
	const struct cli_option *own = find_option(invocation->command->options, word);
	const struct cli_option *option = own ? own : find_option(common_options, word);
	const char *value;

	if (!option) {
		reject_option(cli, invocation, word);
		return;
	}
	value = take_value(cli, option, word, next);
	if (value && own)
		set_own_option(cli, invocation, own, value);
	else if (value)
		set_common_option(cli, invocation, option, value);
}

/* Takes the options out of arguments.words. */
static void take_options(struct cli *cli, struct invocation *invocation)
{
	struct arguments *arguments = &invocation->arguments;
	char **next = arguments->words;
	bool ended = false;

	while (*next) {
		char *word = *next++;

		if (ended || !is_option(word)) {
			arguments->words[arguments->word_count++] = word;
			ended |= invocation->command->words_end_the_options;
		} else if (strcmp(word, "--") == 0) {
			ended = true;
		} else {
			take_option(cli, invocation, strcmp(word, "-h") == 0 ? "--help" : word,
				    &next);
		}
	}
	arguments->words[arguments->word_count] = NULL;
}

static void check_word_count(struct cli *cli, const struct invocation *invocation)
{
	const struct arguments *arguments = &invocation->arguments;
	const struct command *command = invocation->command;

	if (arguments->word_count < command->min_words)
		cli_fail(cli, "too few arguments: the form is '%s %s'", invocation->name,
			 command->usage ? command->usage : "...");
	else if (command->max_words >= 0 && arguments->word_count > command->max_words)
		cli_fail(cli, "unexpected argument '%s': see '%s --help'",
			 arguments->words[command->max_words], invocation->name);
}

bool invocation_parse(struct cli *cli, const struct command *top, int argc, char **argv,
		      struct invocation *invocation)
{
	char **words = argc > 0 ? argv + 1 : argv;

	*invocation = (struct invocation){ .command = top, .arena = arena_new() };
	snprintf(invocation->name, sizeof(invocation->name), "%s", top->name);
	if (invocation->arena)
		invocation->arguments.words =
			arena_array(invocation->arena, (size_t)argc + 1, sizeof(char *));
	if (!invocation->arguments.words) {
		diag_no_memory(&cli->diags);
		return false;
	}
	if (!find_command(cli, invocation, words, invocation->arguments.words)) {
		for (; *words; words++)
			cli->json |= strcmp(*words, "--json") == 0;
		return false;
	}
	cli->command = invocation->command;
	take_options(cli, invocation);
	if (!cli->diags.errors && !invocation->help && !invocation->version)
		check_word_count(cli, invocation);
	return !cli->diags.errors;
}

void invocation_free(struct invocation *invocation)
{
	arena_free(invocation->arena);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant audit show: the records, filtered and in words. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/audit/audit.h"
#include "cli/audit/filter.h"
#include "cli/audit/logs.h"
#include "lib/log_reader.h"
#include "lib/text.h"

enum {
	TENANT,
	HOST,
	PORT,
	TYPE,
	FROM,
	TO,
	ALSO
};

struct input {
	const char *state_dir;
	struct log_reader *reader;
	struct log_line next;
	bool has_next;
};

struct listing {
	struct cli *cli;
	struct filter filter;
	struct period period;
	struct input *inputs;
	size_t input_count;
	struct buf out;
	uint64_t shown;
	uint64_t unreadable;
};

static bool advance(struct listing *listing, struct input *input)
{
	int got = log_reader_next(input->reader, &input->next);

	input->has_next = got > 0 && input->next.time <= listing->period.to;
	if (got < 0)
		audit_fail_to_read(listing->cli, input->state_dir, got);
	return got >= 0;
}

static bool open_input(struct listing *listing, struct input *input, const char *state_dir)
{
	int err = log_reader_open(state_dir, NULL, listing->period.from, 0, &input->reader);

	input->state_dir = state_dir;
	if (!err && !advance(listing, input))
		return false;
	if (!err && (log_reader_file(input->reader) || log_reader_breaks(input->reader)))
		return true;
	audit_fail_to_read(listing->cli, state_dir, err);
	return false;
}

static struct input *earliest(const struct listing *listing)
{
	struct input *best = NULL;

	for (size_t i = 0; i < listing->input_count; i++) {
		struct input *input = &listing->inputs[i];

		if (input->has_next && (!best || input->next.time < best->next.time))
			best = input;
	}
	return best;
}

static bool is_wanted(const struct listing *listing, const struct log_line *line)
{
	bool is_bookkeeping =
		log_line_is(line, "checkpoint") || log_line_is(line, "snapshot_ports");

	if (is_bookkeeping && !listing->cli->json && !listing->filter.types)
		return false;
	return line->time >= listing->period.from && filter_matches(&listing->filter, line);
}

static void add_words(struct listing *listing, const struct input *input, json_t *record)
{
	const struct log_line *line = &input->next;
	struct buf *out = &listing->out;
	char time[TIME_TEXT_SIZE];

	buf_printf(out, "%s ", time_format(time, line->time));
	if (listing->input_count > 1)
		text_escape(out, input->state_dir, strlen(input->state_dir));
	buf_printf(out, "#%" PRIu64 " gen %" PRIu64 " ", line->seq, line->generation);
	cli_paint(out, COLOUR_BOLD, line->type);
	audit_describe(out, line, record);
	buf_putc(out, '\n');
}

static void add_record(struct listing *listing, const struct input *input)
{
	json_t *record = log_line_json(&input->next);

	if (!record) {
		listing->unreadable++;
		return;
	}
	if (listing->cli->json) {
		if (listing->input_count > 1)
			record = json_with(record, "source", json_text(input->state_dir));
		buf_puts(&listing->out, listing->shown ? ",\n" : "\n");
		buf_add_json(&listing->out, record, JSON_COMPACT | JSON_ENSURE_ASCII);
	} else {
		add_words(listing, input, record);
	}
	listing->shown++;
	json_decref(record);
}

static bool warn_of_damage(struct listing *listing)
{
	bool damaged = listing->unreadable > 0;

	for (size_t i = 0; i < listing->input_count; i++) {
		const struct input *input = &listing->inputs[i];

		log_reader_stop(input->reader);
		if (!log_reader_breaks(input->reader))
			continue;
		damaged = true;
		diag_warning(&listing->cli->diags, NOWHERE,
			     "the audit log in %s is damaged: %s; run `ibtenant audit verify`",
			     input->state_dir,
			     log_reader_verdict(input->reader)->findings[0].message);
	}
	if (listing->unreadable)
		diag_warning(&listing->cli->diags, NOWHERE,
			     "left out %" PRIu64 " record%s that cannot be read as JSON",
			     listing->unreadable, plural((int64_t)listing->unreadable));
	return damaged;
}

static int list(struct listing *listing)
{
	struct cli *cli = listing->cli;
	int code = EXIT_FINE;
	struct input *input;

	if (cli->json)
		buf_puts(&listing->out, "{\"records\": [");
	while (code == EXIT_FINE && (input = earliest(listing))) {
		if (is_wanted(listing, &input->next))
			add_record(listing, input);
		code = cli_print_if_full(cli, &listing->out, code);
		if (!advance(listing, input))
			code = EXIT_TROUBLE;
	}
	if (code == EXIT_FINE && warn_of_damage(listing))
		code = EXIT_FINDING;
	if (cli->json)
		buf_printf(&listing->out, "\n], \"intact\": %s}\n", code ? "false" : "true");
	else if (!listing->shown && code == EXIT_FINE)
		diag_note(&cli->diags, NOWHERE, "no record matches");
	return cli_print(cli, &listing->out, code);
}

static int list_folders(struct listing *listing, const struct values *folders)
{
	bool ok = true;
	int code;

	listing->inputs = calloc(folders->count, sizeof(*listing->inputs));
	if (!listing->inputs)
		return cli_fail(listing->cli, "out of memory");
	listing->input_count = folders->count;
	for (size_t i = 0; i < folders->count; i++)
		ok &= open_input(listing, &listing->inputs[i], folders->items[i]);
	code = ok ? list(listing) : EXIT_TROUBLE;
	for (size_t i = 0; i < folders->count; i++)
		log_reader_close(listing->inputs[i].reader);
	free(listing->inputs);
	return code;
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	const char *const *values = arguments->values;
	struct listing listing = { .cli = cli };
	struct values folders = { 0 };
	int code = EXIT_TROUBLE;

	if (audit_period(cli, values[FROM], values[TO], &listing.period) &&
	    filter_add(cli, "tenant", values[TENANT], &listing.filter.tenants) &&
	    filter_add(cli, "host", values[HOST], &listing.filter.hosts) &&
	    filter_add(cli, "port", values[PORT], &listing.filter.ports) &&
	    filter_add(cli, "type", values[TYPE], &listing.filter.types) &&
	    audit_list_logs(cli, values[ALSO], &folders))
		code = list_folders(&listing, &folders);
	filter_free(&listing.filter);
	values_free(&folders);
	return code;
}

static const struct cli_option options[] = {
	[TENANT] = { "tenant", "NAME...", "only ports that are in this tenant, or leave it" },
	[HOST] = { "host", "HOSTS...", "only these hosts' ports; takes a host list" },
	[PORT] = { "port", "PORT...", "only this port: a GUID, host:port or switch/number" },
	[TYPE] = { "type", "TYPE...",
		   "only this type, such as policy_accepted, policy_rejected, decision, outcome, "
		   "drift, port_left, lease, alarm, start, stop or checkpoint" },
	[FROM] = { "from", "TIME", "nothing earlier than this" },
	[TO] = { "to", "TIME", "nothing later than this; a plain date includes that day" },
	[ALSO] = ALSO_OPTION,
	{ NULL, NULL, NULL },
};

const struct command audit_show_command = {
	.name = "show",
	.summary = "list the records, or those of a tenant, host, port or period",
	.description =
		"Prints a line for each record, oldest first. A record must pass every filter "
		"that is given. Checkpoints and the ports of snapshots appear only with --type or "
		"--json. TIME is RFC 3339 or a plain date, in UTC.\n"
		"\n"
		"Exit status: 0, also when nothing matches; 1 when the part read is damaged; 2 "
		"when there is no log to read.\n"
		"\n"
		"Example:\n"
		"  ibtenant audit show --host 'dgx[01-02]' --type decision --from 2026-03-01",
	.options = options,
	.run = run,
};

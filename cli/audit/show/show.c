/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant audit show: the records, filtered and in words. */
#include "cli/audit/show/listing.h"
#include "cli/common/logs/logs.h"

enum {
	TENANT,
	HOST,
	PORT,
	TYPE,
	FROM,
	TO,
	ALSO,
	FOLLOW,
	CURSOR
};

static bool advance(struct listing *listing, struct listing_input *input)
{
	int got = listing_advance(listing, input);

	if (got < 0)
		audit_fail_to_read(listing->cli, input->state_dir, got);
	return got >= 0;
}

static bool open_input(struct listing *listing, struct listing_input *input)
{
	int err = log_reader_open(input->state_dir, NULL, listing->period.from, 0, &input->reader);

	if (!err && !advance(listing, input))
		return false;
	if (!err && (log_reader_file(input->reader) || log_reader_breaks(input->reader)))
		return true;
	audit_fail_to_read(listing->cli, input->state_dir, err);
	return false;
}

static void add_record(struct listing *listing, const struct listing_input *input, struct buf *out)
{
	size_t start = out->length;

	if (listing->cli->json)
		buf_puts(out, listing->shown ? ",\n" : "\n");
	if (!listing_format(listing, input, out))
		buf_truncate(out, start);
	else if (!listing->cli->json)
		buf_putc(out, '\n');
}

static int list(struct listing *listing)
{
	struct cli *cli = listing->cli;
	struct listing_input *input;
	struct buf out = { 0 };
	int code = EXIT_FINE;

	for (size_t i = 0; i < listing->input_count; i++)
		if (!open_input(listing, &listing->inputs[i]))
			code = EXIT_TROUBLE;
	if (code != EXIT_FINE)
		return code;
	clocks_explain(listing->clocks, listing->period.from, listing->period.to, &cli->diags);
	if (cli->json)
		buf_puts(&out, "{\"records\": [");
	while (code == EXIT_FINE && (input = listing_earliest(listing))) {
		add_record(listing, input, &out);
		code = cli_print_if_full(cli, &out, code);
		if (!advance(listing, input))
			code = EXIT_TROUBLE;
	}
	if (code == EXIT_FINE && listing_warn_of_damage(listing))
		code = EXIT_FINDING;
	if (cli->json)
		buf_printf(&out, "\n], \"intact\": %s}\n", code ? "false" : "true");
	else if (!listing->shown && code == EXIT_FINE)
		diag_note(&cli->diags, NOWHERE, "no record matches");
	return cli_print(cli, &out, code);
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	const char *const *values = arguments->values;
	struct listing listing = { .cli = cli };
	struct values folders = { 0 };
	int code = EXIT_TROUBLE;

	if (values[FOLLOW] && values[TO])
		return cli_fail(cli, "--follow has no end: leave out --to");
	if (audit_period(cli, values[FROM], values[TO], &listing.period) &&
	    filter_add(cli, "tenant", values[TENANT], &listing.filter.tenants) &&
	    filter_add(cli, "host", values[HOST], &listing.filter.hosts) &&
	    filter_add(cli, "port", values[PORT], &listing.filter.ports) &&
	    filter_add(cli, "type", values[TYPE], &listing.filter.types) &&
	    audit_list_logs(cli, values[ALSO], &folders) && listing_add_inputs(&listing, &folders))
		code = values[FOLLOW] || values[CURSOR] ?
			       feed_run(&listing, values[CURSOR], values[FOLLOW]) :
			       list(&listing);
	listing_free(&listing);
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
	[FOLLOW] = { "follow", NULL, "go on printing records as they are signed, until stopped" },
	[CURSOR] = { "cursor", "FILE",
		     "start behind the record that this file names, and keep it up to date" },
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
		"With --follow or --cursor it is a feed: only signed records are printed, and "
		"--json "
		"gives one on each line.\n"
		"\n"
		"Exit status: 0, also when nothing matches; 1 when the part read is damaged; 2 "
		"when there is no log to read, or it no longer has the cursor's record.\n"
		"\n"
		"Examples:\n"
		"  ibtenant audit show --follow --json --cursor siem.cursor >> siem.jsonl\n"
		"  ibtenant audit show --host 'dgx[01-02]' --type decision --from 2026-03-01",
	.options = options,
	.run = run,
};

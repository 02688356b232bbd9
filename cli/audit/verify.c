/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant audit verify: checks the whole log against its key and checkpoints. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "cli/audit/audit.h"
#include "lib/file.h"
#include "lib/log_files.h"
#include "lib/log_reader.h"
#include "lib/text.h"

/* Retention may remove a file between our listing it and opening it. */
#define ATTEMPTS 3
#define PROGRESS_STEP 65536

enum {
	KEY,
	CHECKPOINT,
	STRICT
};

struct basis {
	const char *state_dir;
	const char *outside[2]; /* the values of --key and --checkpoint */
	struct log_trust trust;
	/* Of the state folder's own files, where no outside ones were given. */
	int key_error;
	int checkpoint_error;
};

static bool load_outside(struct cli *cli, struct basis *basis, int option)
{
	struct log_trust *trust = &basis->trust;
	struct values paths = { 0 };
	bool ok = cli_list_values(cli, NULL, basis->outside[option], &paths);

	for (size_t i = 0; ok && i < paths.count; i++) {
		const char *path = paths.items[i];
		int err = option == KEY ? log_trust_add_keys(trust, path, basis->state_dir) :
					  log_trust_add_checkpoints(trust, path);

		ok = !err;
		if (err == -EBADMSG && option == KEY)
			cli_fail(cli,
				 "--key %s holds no P-256 public key: give a copy "
				 "of " LOG_PUBLIC_KEY,
				 path);
		else if (err == -EBADMSG)
			cli_fail(
				cli,
				"--checkpoint %s holds no checkpoint with a good signature: give a "
				"copy of " LOG_CHECKPOINT ", or whole lines from syslog",
				path);
		else if (err)
			cli_fail(cli, "cannot read %s: %s", path, strerror(-err));
	}
	values_free(&paths);
	return ok;
}

static bool load_basis(struct cli *cli, struct basis *basis)
{
	char key[PATH_MAX], checkpoint[PATH_MAX];
	int err = path_join(checkpoint, basis->state_dir, LOG_CHECKPOINT);

	if (!err)
		err = path_join(key, basis->state_dir, LOG_PUBLIC_KEY);
	if (err) {
		audit_fail_to_read(cli, basis->state_dir, err);
		return false;
	}
	if (!load_outside(cli, basis, KEY) || !load_outside(cli, basis, CHECKPOINT))
		return false;
	for (size_t i = 0; i < BUF_COUNT(&basis->trust.anchors, struct anchor); i++)
		BUF_ITEMS(&basis->trust.anchors, struct anchor)[i].outside = true;
	/* The folder's own checkpoint can only add to what outside ones demand. */
	err = log_trust_add_checkpoints(&basis->trust, checkpoint);
	if (!basis->outside[CHECKPOINT])
		basis->checkpoint_error = err;
	if (!basis->outside[KEY])
		basis->key_error = log_trust_add_keys(&basis->trust, key, basis->state_dir);
	return true;
}

/* Whether the checkpoints that the verdict rests on are all both too old and by unknown signers. */
static bool rests_on_strangers(const struct basis *basis, const struct log_verdict *verdict)
{
	const struct anchor *anchors = BUF_ITEMS(&basis->trust.anchors, struct anchor);

	for (size_t i = 0; i < BUF_COUNT(&basis->trust.anchors, struct anchor); i++)
		if ((anchors[i].outside || !basis->outside[CHECKPOINT]) &&
		    log_trust_anchor_counts(&basis->trust, &anchors[i], verdict->first_seq))
			return false;
	return !basis->checkpoint_error;
}

static int read_all(const struct basis *basis, struct log_reader **reader)
{
	const struct log_trust *trust = &basis->trust;
	const struct anchor *anchors = BUF_ITEMS(&trust->anchors, struct anchor);
	size_t count = BUF_COUNT(&trust->anchors, struct anchor);
	struct log_line line;
	int got = log_reader_open(basis->state_dir, trust, INT64_MIN, 0, reader);

	while (got >= 0 && (got = log_reader_next(*reader, &line)) > 0)
		if (count && line.seq % PROGRESS_STEP == 0 && line.seq < anchors[count - 1].seq)
			cli_progress("records", line.seq, anchors[count - 1].seq);
	return got;
}

static json_t *number_or_null(uint64_t number)
{
	return number ? json_integer((json_int_t)number) : json_null();
}

static json_t *finding_to_json(const struct log_finding *finding)
{
	char name[LOG_NAME_SIZE];

	return json_pack("{ss so ss? so ss}", "kind", finding->kind, "seq",
			 number_or_null(finding->seq), "file",
			 finding->file ? log_file_name(name, finding->file) : NULL, "line",
			 number_or_null(finding->line), "message", finding->message);
}

static json_t *absence_to_json(const char *kind, const char *file, int err, const char *consequence)
{
	return json_pack("{ss sn ss sn so}", "kind", kind, "seq", "file", file, "line", "message",
			 json_sprintf("%s, so %s",
				      err == -ENOENT  ? "the file is missing" :
				      err == -EBADMSG ? "the file is damaged" :
							strerror(-err),
				      consequence));
}

static json_t *findings_to_json(const struct log_verdict *verdict, const struct basis *basis)
{
	json_t *findings = json_array();

	for (size_t i = 0; i < verdict->finding_count; i++)
		findings = json_append(findings, finding_to_json(&verdict->findings[i]));
	if (basis->key_error)
		findings = json_append(findings,
				       absence_to_json("no_key", LOG_PUBLIC_KEY, basis->key_error,
						       "nothing says whose signatures to trust: "
						       "give a copy with --key"));
	if (basis->checkpoint_error)
		findings =
			json_append(findings, absence_to_json("no_checkpoint", LOG_CHECKPOINT,
							      basis->checkpoint_error,
							      "a cut tail would not show: give a "
							      "copy with --checkpoint"));
	if (rests_on_strangers(basis, verdict))
		findings = json_append(
			findings,
			json_pack(
				"{ss sn sn sn ss}", "kind", "foreign_checkpoint", "seq", "file",
				"line", "message",
				"no checkpoint given is in the log or signed by a trusted key, so "
				"a cut tail would not show: give a newer one with --checkpoint"));
	return findings;
}

static json_t *verdict_to_json(const struct log_verdict *verdict, const struct basis *basis)
{
	uint64_t problems = verdict->problems + !!basis->key_error + !!basis->checkpoint_error +
			    rests_on_strangers(basis, verdict);
	uint64_t covered = verdict->signed_seq ? verdict->signed_seq :
						 verdict->first_seq - (verdict->first_seq > 0);
	const struct json_field fields[] = {
		{ "intact", json_boolean(!problems) },
		{ "first_bad",
		  number_or_null(verdict->finding_count ? verdict->findings[0].seq : 0) },
		{ "problems", json_integer((json_int_t)problems) },
		{ "findings", findings_to_json(verdict, basis) },
		{ "records", json_integer((json_int_t)verdict->records) },
		{ "files", json_integer((json_int_t)verdict->files) },
		{ "first_seq", number_or_null(verdict->first_seq) },
		{ "last_seq", number_or_null(verdict->last_seq) },
		{ "first_time", json_time(verdict->first_time) },
		{ "last_time", json_time(verdict->last_time) },
		{ "checkpoints", json_integer((json_int_t)verdict->checkpoints) },
		{ "checkpoints_matched", json_integer((json_int_t)verdict->anchors_matched) },
		{ "checkpoints_expired", json_integer((json_int_t)verdict->anchors_expired) },
		{ "signed_seq", number_or_null(verdict->signed_seq) },
		{ "signed_time", json_time(verdict->signed_time) },
		{ "unsigned_records",
		  json_integer(verdict->last_seq > covered ?
				       (json_int_t)(verdict->last_seq - covered) :
				       0) },
		{ "torn_bytes", json_integer((json_int_t)verdict->torn_bytes) },
		{ "key", json_text(verdict->key.text[0] ? verdict->key.text : NULL) },
	};

	return json_from_fields(fields, ARRAY_SIZE(fields));
}

static void format_findings(struct buf *out, const json_t *result)
{
	const json_t *findings = json_object_get(result, "findings"), *finding;
	int64_t first_bad = json_member_integer(result, "first_bad", 0);
	int64_t more =
		json_member_integer(result, "problems", 0) - (int64_t)json_array_size(findings);
	size_t i;

	cli_paint(out, COLOUR_RED, "NOT VERIFIED");
	if (first_bad)
		buf_printf(out, ": the first bad record is %" PRId64, first_bad);
	buf_putc(out, '\n');
	json_array_foreach(findings, i, finding) {
		int64_t line = json_member_integer(finding, "line", 0);

		buf_printf(out, "  %s", json_member_text(finding, "file", LOG_FOLDER));
		if (line)
			buf_printf(out, ":%" PRId64, line);
		buf_printf(out, ": %s\n", json_member_text(finding, "message", ""));
	}
	if (more)
		buf_printf(out, "  and %" PRId64 " more\n", more);
}

static void add_count(struct buf *out, const char *before, const json_t *result, const char *key,
		      const char *noun)
{
	int64_t count = json_member_integer(result, key, 0);

	buf_printf(out, "%s%" PRId64 " %s%s", before, count, noun, plural(count));
}

static void format_verdict(struct buf *out, const json_t *result)
{
	bool intact = json_member_true(result, "intact");

	if (intact) {
		cli_paint(out, COLOUR_GREEN, "verified");
		buf_puts(out, ": the audit log is intact");
		if (json_member_integer(result, "unsigned_records", 0))
			buf_printf(out, " up to %s; what follows is not signed, and proves nothing",
				   json_member_text(result, "signed_time", "its start"));
		buf_putc(out, '\n');
	} else {
		format_findings(out, result);
	}
	add_count(out, "read:     ", result, "records", "record");
	add_count(out, " in ", result, "files", "file");
	if (json_member_integer(result, "records", 0))
		buf_printf(out, ", from %s to %s", json_member_text(result, "first_time", ""),
			   json_member_text(result, "last_time", ""));
	if (intact && json_member_integer(result, "first_seq", 0) > 1)
		buf_printf(out, "\nexpired:  retention removed the records before %" PRId64,
			   json_member_integer(result, "first_seq", 0));
	add_count(out, "\nsigned:   ", result, "checkpoints", "checkpoint");
	buf_printf(out, ", %" PRId64 " of them matched with a copy",
		   json_member_integer(result, "checkpoints_matched", 0));
	buf_printf(out, "\nkey:      %s", json_member_text(result, "key", "none"));
	add_count(out, "\nunsigned: ", result, "unsigned_records", "record");
	buf_puts(out, " at the tail that no signature covers yet\n");
	if (json_member_integer(result, "torn_bytes", 0)) {
		add_count(out, "torn:     ", result, "torn_bytes", "byte");
		buf_puts(out,
			 " of an unfinished last line, as a crash or a write in progress leaves\n");
	}
}

static json_t *verify(struct cli *cli, const struct basis *basis)
{
	const struct log_verdict *verdict;
	struct log_reader *reader = NULL;
	int err = -ENOENT;
	json_t *result;

	for (int i = 0; i < ATTEMPTS && err == -ENOENT; i++) {
		log_reader_close(reader);
		reader = NULL;
		err = read_all(basis, &reader);
	}
	verdict = err ? NULL : log_reader_verdict(reader);
	if (!verdict || (!verdict->files && !verdict->problems && basis->key_error == -ENOENT)) {
		log_reader_close(reader);
		audit_fail_to_read(cli, basis->state_dir, err);
		return NULL;
	}
	if (verdict->anchors_expired)
		diag_warning(&cli->diags, NOWHERE,
			     "%" PRIu64 " of the checkpoints given are older than the log's first "
			     "record, and prove nothing about it: give a newer one",
			     verdict->anchors_expired);
	result = verdict_to_json(verdict, basis);
	if (!result)
		diag_no_memory(&cli->diags);
	log_reader_close(reader);
	return result;
}

static json_t *load_and_verify(struct cli *cli, struct basis *basis)
{
	json_t *result = load_basis(cli, basis) ? verify(cli, basis) : NULL;

	log_trust_free(&basis->trust);
	return result;
}

json_t *audit_verify_folder(struct cli *cli, const char *state_dir, const char *keys,
			    const char *checkpoints)
{
	struct basis basis = { .state_dir = state_dir, .outside = { keys, checkpoints } };

	return load_and_verify(cli, &basis);
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	struct basis basis = { .state_dir = cli->state_dir,
			       .outside = { arguments->values[KEY], arguments->values[CHECKPOINT] },
			       .trust.strict = arguments->values[STRICT] };
	json_t *result = load_and_verify(cli, &basis);
	bool intact = json_member_true(result, "intact");

	if (!result)
		return EXIT_TROUBLE;
	return cli_print_result(cli, result, format_verdict, intact ? EXIT_FINE : EXIT_FINDING);
}

static const struct cli_option options[] = {
	[KEY] = { "key", "FILE...",
		  "trust this copy of " LOG_PUBLIC_KEY ", however many rotations ago it was taken, "
		  "and not the state folder's" },
	[CHECKPOINT] = { "checkpoint", "FILE...",
			 "the log must contain every checkpoint in this file: a copy "
			 "of " LOG_CHECKPOINT ", or lines as they went to syslog" },
	[STRICT] = { "strict", NULL, "exit 1 if any record at the end is not signed yet" },
	{ NULL, NULL, NULL },
};

const struct command audit_verify_command = {
	.name = "verify",
	.summary = "check that no record was changed, moved or removed",
	.description =
		"Follows the hash chain through every file, checks the signatures, and names the "
		"first bad record. The log may be in use meanwhile. By default it relies on the "
		"public key and latest checkpoint in the state folder; only copies kept elsewhere "
		"can show what root on that host has done.\n"
		"\n"
		"Exit status: 0 when the log is intact; 1 when it is not, when its key or "
		"checkpoint is gone, or when it goes on unsigned for over 15 minutes; 2 when there "
		"is no log to read.\n"
		"\n"
		"Example:\n"
		"  ibtenant --state copy audit verify --key sm1.pub --checkpoint "
		"sm1-checkpoints.txt",
	.options = options,
	.run = run,
};

/* SPDX-License-Identifier: BSD-2-Clause */
/* Checks whole logs, each against the keys and checkpoints that are its own. */
#include "cli/common/logs/chain.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "audit/history/peers.h"
#include "cli/common/logs/logs.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/log/files.h"
#include "lib/log/reader.h"

/* Retention may remove a file between our listing it and opening it. */
#define ATTEMPTS 3
#define PROGRESS_STEP 65536

struct basis {
	const struct chain_request *request;
	struct log_trust trust; /* the outside checkpoints, and what one log at a time adds */
	bool *owned;            /* for each outside checkpoint: some log has taken it as its own */
	struct peers *peers;

	const char *state_dir;
	/* Of the state folder's own files, where no outside ones were given. */
	int key_error;
	int checkpoint_error;
	bool rests_outside; /* on outside checkpoints, and not on the folder's */
};

static bool load_keys(struct cli *cli, struct basis *basis, const char *path)
{
	int err = log_trust_add_keys(&basis->trust, path, basis->state_dir);

	if (err == -EBADMSG)
		cli_fail(cli, "--key %s holds no P-256 public key: give a copy of " LOG_PUBLIC_KEY,
			 path);
	else if (err)
		cli_fail(cli, "cannot read %s: %s", path, strerror(-err));
	return !err;
}

static bool load_checkpoints(struct cli *cli, struct basis *basis, const char *path)
{
	int err = log_trust_add_checkpoints(&basis->trust, path);

	if (err == -EBADMSG)
		cli_fail(cli,
			 "--checkpoint %s holds no checkpoint with a good signature: give a "
			 "copy of " LOG_CHECKPOINT ", or whole lines from syslog, not compressed "
			 "and not as UTF-16",
			 path);
	else if (err)
		cli_fail(cli, "cannot read %s: %s", path, strerror(-err));
	return !err;
}

static bool load_each(struct cli *cli, struct basis *basis, const char *option,
		      bool (*load)(struct cli *cli, struct basis *basis, const char *path))
{
	struct values paths = { 0 };
	bool ok = cli_list_values(cli, NULL, option, &paths);

	for (size_t i = 0; ok && i < paths.list.count; i++)
		ok = load(cli, basis, paths.list.items[i]);
	values_free(&paths);
	return ok;
}

/* Once for all logs: there may be very many, and they may come from a pipe. */
static bool load_outside_checkpoints(struct cli *cli, struct basis *basis)
{
	size_t count;

	if (!load_each(cli, basis, basis->request->checkpoints, load_checkpoints))
		return false;
	count = basis->trust.anchors.count;
	for (size_t i = 0; i < count; i++)
		basis->trust.anchors.items[i].outside = true;
	basis->owned = calloc(count + 1, sizeof(bool));
	if (!basis->owned)
		diag_no_memory(&cli->diags);
	return basis->owned;
}

/* The folder's own keys are safe to use here: they only add checkpoints that its log must have. */
static int load_own_keys(struct basis *basis)
{
	struct log_trust folder = { 0 };
	int err = log_trust_add_folder(&folder, basis->state_dir);

	array_add_all(&basis->trust.own_keys, folder.keys.items, folder.keys.count);
	log_trust_free(&folder);
	return basis->trust.own_keys.failed ? -ENOMEM : err;
}

static bool load_folder(struct cli *cli, struct basis *basis, size_t log)
{
	char key[PATH_MAX], checkpoint[PATH_MAX];
	int err = path_join(checkpoint, basis->state_dir, LOG_CHECKPOINT);

	if (!err)
		err = path_join(key, basis->state_dir, LOG_PUBLIC_KEY);
	if (!err && basis->trust.shared)
		err = load_own_keys(basis);
	if (err) {
		audit_fail_to_read(cli, basis->state_dir, err);
		return false;
	}
	/* The folder's own checkpoint can only add to what outside ones demand. */
	err = log_trust_add_checkpoints(&basis->trust, checkpoint);
	basis->checkpoint_error = err;
	peers_add_anchors(basis->peers, log, &basis->trust, &cli->diags);
	if (!basis->request->keys)
		basis->key_error = log_trust_add_keys(&basis->trust, key, basis->state_dir);
	return load_each(cli, basis, basis->request->keys, load_keys);
}

static void unload_folder(struct log_trust *trust)
{
	array_keep_if(anchor, &trust->anchors, anchor->outside);
	array_for_each(anchor, &trust->anchors)
		anchor->stored = false;
	array_reset(&trust->keys);
	array_reset(&trust->own_keys);
}

/* Notes the log's outside checkpoints, and returns the newest that has not expired, or NULL. */
static const struct anchor *take_own_checkpoints(struct basis *basis, struct log_reader *reader)
{
	const struct anchor *anchors = basis->trust.anchors.items;
	uint64_t first_seq = log_reader_verdict(reader)->first_seq;
	const struct anchor *newest = NULL;
	bool *owned = basis->owned;

	for (size_t i = 0; i < basis->trust.anchors.count; i++) {
		if (!anchors[i].outside)
			continue;
		/* A single log answers for all of them itself. */
		if (!basis->trust.shared || log_reader_owns(reader, i)) {
			*owned = true;
			newest = anchors[i].seq >= first_seq ? &anchors[i] : newest;
		}
		owned++;
	}
	return newest;
}

/* The newer of `newest`, which may be NULL, and the shared store's checkpoints in this log. */
static const struct anchor *take_stored(const struct basis *basis, uint64_t first_seq,
					const struct anchor *newest)
{
	array_for_each(anchor, &basis->trust.anchors)
		if (anchor->stored && anchor->seq >= first_seq && (!newest || anchor > newest))
			newest = anchor;
	return newest;
}

/* Whether the checkpoints that the verdict rests on are all both too old and by unknown signers. */
static bool rests_on_strangers(const struct basis *basis, const struct log_verdict *verdict)
{
	const struct anchor *anchors = basis->trust.anchors.items;

	for (size_t i = 0; i < basis->trust.anchors.count; i++)
		if (anchors[i].outside == basis->rests_outside &&
		    log_trust_anchor_counts(&basis->trust, &anchors[i], verdict->first_seq))
			return false;
	return !basis->checkpoint_error;
}

static int read_all(const struct basis *basis, struct log_reader **reader)
{
	const struct log_trust *trust = &basis->trust;
	const struct anchor *anchors = trust->anchors.items;
	size_t count = trust->anchors.count;
	struct log_line line;
	int got = log_reader_open(basis->state_dir, trust, INT64_MIN, 0, reader);

	while (got >= 0 && (got = log_reader_next(*reader, &line)) > 0)
		if (basis->request->shows_progress && count && line.seq % PROGRESS_STEP == 0 &&
		    line.seq < anchors[count - 1].seq)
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

static json_t *foreign_to_json(json_t *message)
{
	return json_pack("{ss sn sn sn so}", "kind", "foreign_checkpoint", "seq", "file", "line",
			 "message", message);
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
			foreign_to_json(json_string(
				"no checkpoint given is in the log or signed by a trusted key, so "
				"a cut tail would not show: give a newer one with --checkpoint")));
	return findings;
}

static json_t *verdict_to_json(const struct log_verdict *verdict, const struct basis *basis)
{
	uint64_t problems = verdict->problems + !!basis->key_error + !!basis->checkpoint_error +
			    rests_on_strangers(basis, verdict);
	uint64_t covered = verdict->signed_seq ? verdict->signed_seq :
						 verdict->first_seq - (verdict->first_seq > 0);
	json_t *object = json_object();

	object = json_with(object, "intact", json_boolean(!problems));
	object = json_with(object, "first_bad",
			   number_or_null(verdict->finding_count ? verdict->findings[0].seq : 0));
	object = json_with(object, "problems", json_integer((json_int_t)problems));
	object = json_with(object, "findings", findings_to_json(verdict, basis));
	object = json_with(object, "records", json_integer((json_int_t)verdict->records));
	object = json_with(object, "files", json_integer((json_int_t)verdict->files));
	object = json_with(object, "first_seq", number_or_null(verdict->first_seq));
	object = json_with(object, "last_seq", number_or_null(verdict->last_seq));
	object = json_with(object, "first_time", json_time(verdict->first_time));
	object = json_with(object, "last_time", json_time(verdict->last_time));
	object = json_with(object, "checkpoints", json_integer((json_int_t)verdict->checkpoints));
	object = json_with(object, "checkpoints_matched",
			   json_integer((json_int_t)verdict->anchors_matched));
	object = json_with(object, "checkpoints_expired",
			   json_integer((json_int_t)verdict->anchors_expired));
	object = json_with(object, "signed_seq", number_or_null(verdict->signed_seq));
	object = json_with(object, "signed_time", json_time(verdict->signed_time));
	object = json_with(object, "unsigned_records",
			   json_integer(verdict->last_seq > covered ?
						(json_int_t)(verdict->last_seq - covered) :
						0));
	object = json_with(object, "torn_bytes", json_integer((json_int_t)verdict->torn_bytes));
	return json_with(object, "key", json_text(verdict->key.text[0] ? verdict->key.text : NULL));
}

static json_t *conclude(struct basis *basis, struct log_reader *reader)
{
	const struct anchor *newest = take_own_checkpoints(basis, reader);
	json_t *log;

	basis->rests_outside =
		basis->trust.shared ? newest != NULL : basis->request->checkpoints != NULL;
	newest = take_stored(basis, log_reader_verdict(reader)->first_seq, newest);
	if (basis->rests_outside || newest)
		basis->checkpoint_error = 0;
	log = verdict_to_json(log_reader_verdict(reader), basis);
	log = json_with(log, "state", json_text(basis->state_dir));
	log = json_with(log, "outside_key", json_boolean(basis->request->keys));
	log = json_with(log, "outside_checkpoint", json_boolean(newest));
	return json_with(log, "outside_time", json_time(newest ? newest->time : 0));
}

static json_t *verify(struct cli *cli, struct basis *basis)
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
			     "record in %s, and prove nothing about it: give a newer one",
			     verdict->anchors_expired, basis->state_dir);
	result = conclude(basis, reader);
	if (!result)
		diag_no_memory(&cli->diags);
	log_reader_close(reader);
	return result;
}

static json_t *stray_to_json(const struct basis *basis)
{
	const struct anchor *anchors = basis->trust.anchors.items;

	for (size_t i = basis->trust.anchors.count; i--;)
		if (!basis->owned[i])
			return foreign_to_json(json_sprintf(
				"the checkpoint kept of record %" PRIu64 ", signed by %.16s..., "
				"belongs to none of the logs given: it is forged, or its log was "
				"left out or made anew",
				anchors[i].seq, anchors[i].signer.text));
	return json_null();
}

static bool add_finding(json_t *log, json_t *finding)
{
	return !json_array_append(json_object_get(log, "findings"), finding) &&
	       !json_object_set_new(log, "intact", json_false()) &&
	       !json_integer_set(json_object_get(log, "problems"),
				 json_member_integer(log, "problems", 0) + 1);
}

/* A stray checkpoint counts against the logs that have none of their own, or else the first. */
static bool settle_checkpoints(struct cli *cli, const struct basis *basis, json_t *chain)
{
	json_t *stray = stray_to_json(basis), *log;
	bool ok = stray, blamed = false;
	size_t i;

	json_array_foreach(chain, i, log) {
		if (json_member_true(log, "outside_checkpoint"))
			continue;
		diag_warning(&cli->diags, NOWHERE,
			     "no checkpoint given vouches for the log in %s, so a cut tail would "
			     "not show there: add its own with --checkpoint",
			     json_member_text(log, "state", ""));
		blamed = true;
		ok = ok && (json_is_null(stray) || add_finding(log, stray));
	}
	if (ok && !blamed && !json_is_null(stray))
		ok = add_finding(json_array_get(chain, 0), stray);
	if (!ok)
		diag_no_memory(&cli->diags);
	json_decref(stray);
	return ok;
}

json_t *chain_verify(struct cli *cli, const struct chain_request *request)
{
	struct basis basis = { .request = request,
			       .trust = { .strict = request->strict,
					  .shared = request->count > 1 && request->checkpoints } };
	json_t *chain = load_outside_checkpoints(cli, &basis) ? json_array() : NULL;

	basis.peers = peers_read(request->state_dirs, request->count, &cli->diags);
	for (size_t i = 0; chain && i < request->count; i++) {
		basis.state_dir = request->state_dirs[i];
		chain = json_append(chain,
				    load_folder(cli, &basis, i) ? verify(cli, &basis) : NULL);
		unload_folder(&basis.trust);
	}
	if (chain && basis.trust.shared && !settle_checkpoints(cli, &basis, chain)) {
		json_decref(chain);
		chain = NULL;
	}
	log_trust_free(&basis.trust);
	peers_free(basis.peers);
	free(basis.owned);
	return chain;
}

bool chain_all(const json_t *chain, const char *member)
{
	const json_t *log;
	size_t i;

	json_array_foreach(chain, i, log)
		if (!json_member_true(log, member))
			return false;
	return true;
}

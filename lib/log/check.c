/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows the sealed log's chain, and names the first record that each break puts in doubt. */
#include "lib/log/check.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "lib/base/text.h"

#define HASH_DIGITS (DIGEST_TEXT_SIZE - 1)

static void report_missing(struct log_check *check, const char *kind, struct spot from,
			   uint64_t last, const char *how)
{
	if (from.seq >= last)
		check_report(check, kind, from, "record %" PRIu64 " is missing%s", from.seq, how);
	else
		check_report(check, kind, from, "records %" PRIu64 " to %" PRIu64 " are missing%s",
			     from.seq, last, how);
}

static bool hash_fits(const struct chain_link *link, const struct log_line *line)
{
	return link->hash[0] && memcmp(link->hash, line->prev, HASH_DIGITS) == 0;
}

static void report_edit(struct log_check *check, struct spot spot)
{
	check_report(check, "edited", spot, "record %" PRIu64 " was edited", spot.seq);
}

/*
 * A hash that does not fit means that the line before was edited, or this line's copy of its hash.
 * Hashing this line with that mended lets its signature, or the next line, tell which.
 */
static int blame_previous(struct log_check *check, const struct log_line *line, struct spot spot)
{
	struct buf mended = { 0 };
	int err = 0;

	buf_add(&mended, line->text, line->length);
	if (mended.failed)
		return -ENOMEM;
	memcpy(mended.data + (line->prev - line->text), check->last.hash, HASH_DIGITS);
	if (!check->last.spot.seq ||
	    (log_line_is_sealed(line) && seal_holds(mended.data, mended.length))) {
		report_edit(check, spot);
	} else {
		err = hasher_hex(check->hasher, mended.data, mended.length, check->repaired);
		check->blamed = check->last.spot;
		check->verdict.breaks++;
	}
	buf_free(&mended);
	return err;
}

/* `line` is NULL when no record follows. Returns whether it was the later of the two lines. */
static bool settle_blame(struct log_check *check, const struct log_line *line)
{
	bool later;

	if (!check->repaired[0])
		return false;
	later = line && memcmp(check->repaired, line->prev, HASH_DIGITS) == 0;
	report_edit(check, later ? check->last.spot : check->blamed);
	check->repaired[0] = '\0';
	return later;
}

/* May correct `spot`'s number to what the chain says that it was. */
static int check_link(struct log_check *check, const struct log_line *line, struct spot *spot)
{
	uint64_t expected = check->last.spot.seq + 1;
	struct spot place = { check->highest.spot.seq + 1, spot->file, spot->line };

	if (settle_blame(check, line) || check->adrift)
		return 0;
	if (line->seq == expected)
		return !check->last.hash[0] || hash_fits(&check->last, line) ?
			       0 :
			       blame_previous(check, line, *spot);
	if (line->seq == place.seq && hash_fits(&check->highest, line))
		return 0;
	if (hash_fits(&check->last, line) && (spot->line > 1 || line->seq != spot->file)) {
		report_edit(check, place);
		*spot = place;
	} else if (line->seq > place.seq && check->merged) {
		report_edit(check, check->last.spot);
	} else if (line->seq > place.seq) {
		report_missing(check, "missing", place, line->seq - 1, ", or out of place");
	} else {
		check_report(check, "reordered", place,
			     "record %" PRIu64 " follows record %" PRIu64, line->seq, expected - 1);
	}
	return 0;
}

/* Anyone can sign a line and send it to syslog. Only the log's own signer can say what it held. */
static bool is_foreign(const struct log_check *check, const struct anchor *anchor)
{
	const struct log_trust *trust = check->trust;

	return !anchor->stored && !public_key_equal(&anchor->signer, &check->verdict.key) &&
	       !public_keys_contain(&check->signers, &anchor->signer) &&
	       !public_keys_contain(trust->shared ? &trust->own_keys : &trust->keys,
				    &anchor->signer);
}

static bool may_be_anothers(const struct log_check *check, const struct anchor *anchor)
{
	return check->trust->shared && anchor->outside && !anchor->stored;
}

bool check_owns_anchor(const struct log_check *check, size_t index)
{
	return !check->disowned[index] && !is_foreign(check, &check->trust->anchors.items[index]);
}

static void report_foreign(struct log_check *check, struct spot spot, const struct anchor *anchor)
{
	if (may_be_anothers(check, anchor))
		return;
	check_report(check, "foreign_checkpoint", spot,
		     "the checkpoint kept of record %" PRIu64
		     " is signed by another key, %.16s...: "
		     "it is forged or another subnet manager's, or this log was made anew",
		     anchor->seq, anchor->signer.text);
}

static void check_anchor(struct log_check *check, const struct anchor *anchor,
			 const struct log_line *line)
{
	struct spot spot = check->last.spot;

	if (strcmp(anchor->hash, check->last.hash) == 0) {
		/* A copy of a key or retention record binds the log too, but is no checkpoint. */
		check->verdict.anchors_matched += log_line_is(line, "checkpoint");
	} else if (is_foreign(check, anchor)) {
		check->disowned[check->next_anchor] = true;
		report_foreign(check, spot, anchor);
	} else {
		check_report(check, "rewritten", spot,
			     "record %" PRIu64 " is not the checkpoint that was kept of it: "
			     "the log was changed there or before, or is another log",
			     spot.seq);
	}
}

static void check_anchors(struct log_check *check, const struct log_line *line)
{
	const struct anchor *anchors = check->trust->anchors.items;
	size_t count = check->trust->anchors.count;
	uint64_t seq = check->last.spot.seq;

	for (; check->next_anchor < count && anchors[check->next_anchor].seq <= seq;
	     check->next_anchor++)
		if (anchors[check->next_anchor].seq == seq)
			check_anchor(check, &anchors[check->next_anchor], line);
}

static void check_damage_record(struct log_check *check, const struct log_line *line,
				struct spot spot)
{
	json_t *record = log_line_json(line);

	/* The other kinds show in the chain, unless someone has since restored what was lost. */
	if (strcmp(json_member_text(record, "kind", ""), "unanchored") == 0)
		check_report(check, "unanchored", spot,
			     "the latest checkpoint was gone when record %" PRIu64
			     " was written, so earlier records may have been removed",
			     spot.seq);
	json_decref(record);
}

static void count_record(struct log_verdict *verdict, const struct log_line *line, uint64_t seq)
{
	if (!verdict->records++) {
		verdict->first_seq = seq;
		verdict->first_time = line->time;
	}
	if (seq >= verdict->last_seq) {
		verdict->last_seq = seq;
		verdict->last_time = line->time;
	}
}

static void report_malformed(struct log_check *check, struct spot spot, const char *why)
{
	settle_blame(check, NULL);
	spot.seq = check->highest.spot.seq + 1;
	check_report(check, "malformed", spot, "record %" PRIu64 " %s", spot.seq, why);
	check->adrift = true;
}

/* Braces are rare, so this is several times faster than memmem(). */
static bool holds_another_record(const struct log_line *line)
{
	const char *at = line->text + line->prefix_length, *end = line->text + line->length;
	size_t length = strlen(LOG_LINE_START);

	for (; (at = memchr(at, '{', (size_t)(end - at))); at++)
		if ((size_t)(end - at) >= length && memcmp(at, LOG_LINE_START, length) == 0)
			return true;
	return false;
}

int check_line(struct log_check *check, const char *text, size_t length, struct spot spot,
	       struct log_line *line)
{
	bool in_order;
	int err;

	if (!log_line_parse(text, length, line)) {
		report_malformed(
			check, spot,
			length && text[length - 1] == '\r' ?
				"ends in a carriage return: copy the log again, as binary" :
				"is damaged, or in a format that this version cannot read");
		return 0;
	}
	spot.seq = line->seq;
	err = check_link(check, line, &spot);
	if (!err)
		err = hasher_hex(check->hasher, text, length, check->last.hash);
	if (err)
		return err;
	check->last.spot = spot;
	check->adrift = false;
	check->merged = holds_another_record(line);
	in_order = spot.seq > check->highest.spot.seq;
	if (in_order)
		check->highest = check->last;
	if (in_order && spot.line == 1 && spot.seq != spot.file)
		check_report(check, "reordered", spot,
			     "record %" PRIu64 " starts a file that is named for record %" PRIu64,
			     spot.seq, spot.file);
	count_record(&check->verdict, line, spot.seq);
	if (in_order && log_line_is_sealed(line))
		err = check_seal(check, line, spot);
	else if (log_line_is(line, "damage"))
		check_damage_record(check, line, spot);
	check_tail_record(check, line, spot);
	check_anchors(check, line);
	return err ? err : 1;
}

void check_file_begins(struct log_check *check, uint64_t file)
{
	if (check->verdict.files++)
		return;
	check->first_file = file;
	check->key_since = (struct spot){ file, file, 1 };
	check->sealed_seq = file ? file - 1 : 0;
	check->last.spot = check->highest.spot = (struct spot){ check->sealed_seq, file, 0 };
	if (file == 1)
		memcpy(check->last.hash, LOG_NO_HASH, DIGEST_TEXT_SIZE);
}

void check_resumes(struct log_check *check, const struct log_mark *mark)
{
	check_file_begins(check, mark->file);
	check->sealed_seq = check->last.spot.seq = mark->seq;
	memcpy(check->last.hash, mark->hash, DIGEST_TEXT_SIZE);
	check->highest = check->last;
	check->key_since = (struct spot){ mark->seq + 1, 0, 0 };
}

void check_file_ends(struct log_check *check, uint64_t file, uint64_t lines, size_t torn,
		     bool is_last)
{
	/* Only the last file can be caught in the middle of a write, or just after its creation. */
	if (is_last && (lines || file == check->last.spot.seq + 1)) {
		check->verdict.torn_bytes = torn;
	} else if (torn) {
		report_malformed(check, (struct spot){ 0, file, lines + 1 }, "is cut short");
	} else if (!lines) {
		struct spot spot = { check->last.spot.seq + 1, file, 0 };

		check_report(check, "missing", spot,
			     "the file is empty: records are missing from %" PRIu64 " on",
			     spot.seq);
	}
}

void check_reading_ends(struct log_check *check)
{
	settle_blame(check, NULL);
	check_waiting_seals(check);
	check_key_is_trusted(check);
}

static void check_anchors_past_end(struct log_check *check)
{
	const struct anchor *anchors = check->trust->anchors.items;
	size_t count = check->trust->anchors.count, own = count;
	struct spot next = { check->highest.spot.seq + 1, check->highest.spot.file, 0 };

	while (count && may_be_anothers(check, &anchors[count - 1]))
		count--;
	while (own && is_foreign(check, &anchors[own - 1]))
		own--;
	if (own && anchors[own - 1].seq >= next.seq)
		report_missing(check, "cut_tail", next, anchors[own - 1].seq,
			       " from the tail: a checkpoint shows that the log went further");
	else if (count && anchors[count - 1].seq >= next.seq)
		report_foreign(check, next, &anchors[count - 1]);
}

static void count_expired_anchors(struct log_check *check)
{
	const struct anchor *anchors = check->trust->anchors.items;

	for (size_t i = 0; i < check->next_anchor && anchors[i].seq < check->verdict.first_seq; i++)
		check->verdict.anchors_expired +=
			(anchors[i].outside || !anchors[i].stored) &&
			(!may_be_anothers(check, &anchors[i]) || !is_foreign(check, &anchors[i]));
}

void check_log_ends(struct log_check *check)
{
	uint64_t kept_from = check->kept_from ? check->kept_from : 1;

	check_reading_ends(check);
	if (check->whole && check->first_file > kept_from)
		report_missing(check, "cut_head", (struct spot){ kept_from, 0, 0 },
			       check->first_file - 1,
			       " from the head, and no retention record accounts for that");
	check_anchors_past_end(check);
	count_expired_anchors(check);
	check_tail_ends(check);
}

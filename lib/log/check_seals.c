/* SPDX-License-Identifier: BSD-2-Clause */
/* Checks the sealed log's signatures, and follows its keys. */
#include "lib/log/check.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "lib/base/text.h"

/* A good signature vouches for the earlier ones through the chain, so one in a batch will do. */
#define BATCH 1024

struct waiting {
	struct spot spot;
	uint64_t covers_from; /* the first record that no earlier signature covers */
	int64_t time;
	size_t length;
};

static bool chain_goes_on_from(const struct log_check *check, const struct waiting *seal)
{
	const struct log_verdict *verdict = &check->verdict;
	uint64_t seq = seal->spot.seq;

	for (size_t i = 0; i < verdict->finding_count; i++)
		if (verdict->findings[i].seq == seq || verdict->findings[i].seq == seq + 1)
			return false;
	return seq + (check->repaired[0] != 0) < check->last.spot.seq;
}

static bool check_signature(struct log_check *check, const struct waiting *seal, const char *text)
{
	struct spot first = seal->spot;

	if (seal_holds(text, seal->length)) {
		check->verdict.signed_seq = seal->spot.seq;
		check->verdict.signed_time = seal->time;
		return true;
	}
	/* The chain was made to fit, so the change can be anywhere since the last signature. */
	if (chain_goes_on_from(check, seal)) {
		uint64_t back = first.seq - seal->covers_from;

		first = first.line > back ?
				(struct spot){ seal->covers_from, first.file, first.line - back } :
				(struct spot){ seal->covers_from, 0, 0 };
	}
	check_report(check, "rewritten", first,
		     "the signature in record %" PRIu64 " does not hold: records %" PRIu64
		     " to %" PRIu64 " are in doubt",
		     seal->spot.seq, seal->covers_from, seal->spot.seq);
	return false;
}

void check_waiting_seals(struct log_check *check)
{
	const struct buf *waiting = &check->waiting;
	struct waiting seal = { 0 };
	size_t at;

	for (at = 0; at < waiting->length; at += sizeof(seal) + seal.length)
		memcpy(&seal, waiting->data + at, sizeof(seal));
	if (at && !check->verdict.breaks &&
	    seal_holds(waiting->data + at - seal.length, seal.length)) {
		check->verdict.signed_seq = seal.spot.seq;
		check->verdict.signed_time = seal.time;
	} else {
		for (at = 0; at < waiting->length; at += sizeof(seal) + seal.length) {
			memcpy(&seal, waiting->data + at, sizeof(seal));
			check_signature(check, &seal, waiting->data + at + sizeof(seal));
		}
	}
	buf_reset(&check->waiting);
	check->waiting_count = 0;
}

void check_key_is_trusted(struct log_check *check)
{
	if (check->verdict.key.text[0] && !check->key_trusted && check->trust->keys.count)
		check_report(check, "wrong_key", check->key_since,
			     "from record %" PRIu64 " on, the log is signed with another key than "
			     "the trusted one: it was rewritten, or is another log",
			     check->key_since.seq);
}

/* A key that the one before did not hand over to. That is in order if both are trusted. */
static void switch_key(struct log_check *check, const struct log_line *line, struct spot spot,
		       const struct public_key *key, uint64_t covers_from)
{
	bool trusted = public_keys_contain(&check->trust->keys, key);
	/* Behind a break, the handover may be what is missing. Earlier records stay good. */
	struct spot since = check->verdict.breaks ? spot : (struct spot){ covers_from, 0, 0 };

	if (check->verdict.key.text[0] && !(trusted && check->key_trusted)) {
		if (trusted && log_line_is(line, "key"))
			check_report(check, "key_lost", spot,
				     "the signing key was lost before record %" PRIu64
				     ": to vouch for the log, give both the old and the new "
				     "public key with --key",
				     spot.seq);
		else
			check_report(check, "wrong_key", since,
				     "records %" PRIu64 " to %" PRIu64 " are signed with another "
				     "key, which the one before did not hand over to",
				     covers_from, spot.seq);
	}
	if (check->verdict.key.text[0])
		check->key_since = since;
	check->verdict.key = *key;
	check->key_trusted = trusted;
}

static void take_effect(struct log_check *check, const struct log_line *line)
{
	json_t *record = log_line_json(line);
	int64_t kept_from = json_member_integer(record, "kept_from", 0);

	if (log_line_is(line, "key"))
		public_key_parse(json_member_text(record, "new_key", NULL), &check->verdict.key);
	if (log_line_is(line, "retention") && kept_from > (int64_t)check->kept_from)
		check->kept_from = (uint64_t)kept_from;
	json_decref(record);
}

int check_seal(struct log_check *check, const struct log_line *line, struct spot spot)
{
	struct waiting seal = { spot, check->sealed_seq + 1, line->time, line->length };
	bool is_checkpoint = log_line_is(line, "checkpoint");
	struct public_key key = { "" };
	bool same_key = seal_key(line->text, line->length, &key) &&
			public_key_equal(&key, &check->verdict.key);

	check->sealed_seq = spot.seq;
	check->verdict.checkpoints += is_checkpoint;
	if (is_checkpoint && same_key && check->key_trusted) {
		if (check->waiting_count == BATCH)
			check_waiting_seals(check);
		buf_add(&check->waiting, &seal, sizeof(seal));
		buf_add(&check->waiting, line->text, line->length);
		check->waiting_count++;
		if (!check->waiting.failed)
			return 0;
		buf_reset(&check->waiting);
		return -ENOMEM;
	}
	check_waiting_seals(check);
	if (!check_signature(check, &seal, line->text))
		return 0;
	if (!same_key)
		switch_key(check, line, spot, &key, seal.covers_from);
	if (check->trust->shared && !public_keys_contain(&check->signers, &key))
		array_add(&check->signers, key);
	/* Only a signature by a trusted key gives trust. A record that names one does not. */
	check->key_trusted |= public_keys_contain(&check->trust->keys, &key);
	if (!is_checkpoint)
		take_effect(check, line);
	return check->signers.failed ? -ENOMEM : 0;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* The sealed log's keys and checkpoints. */
#include "lib/log/writer.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

#define MAX_KEY_HISTORY ((size_t)16 << 20)

static int load_signer(const struct log *log, const char *name, struct signer **signer)
{
	char path[PATH_MAX];
	int err = path_join(path, log->state_dir, name);

	return err ? err : signer_load(path, signer);
}

static int save_signer(const struct log *log, const char *name, const struct signer *signer)
{
	char path[PATH_MAX];
	int err = path_join(path, log->state_dir, name);

	return err ? err : signer_save(signer, path);
}

static bool is_chain_key(const struct log *log, const struct signer *signer)
{
	return signer && public_key_equal(signer_public(signer), &log->chain_key);
}

/* Keeps what may be a key that someone can still mend. */
static void set_damaged_key_aside(const struct log *log)
{
	char path[PATH_MAX], aside[PATH_MAX];

	if (!path_join(path, log->state_dir, LOG_PRIVATE_KEY) &&
	    !path_join(aside, log->state_dir, LOG_PRIVATE_KEY ".damaged"))
		(void)rename(path, aside);
}

/* A key that cannot be read just now is not lost: only a missing or damaged one is replaced. */
static bool may_pass(int err)
{
	return err && err != -ENOENT && err != -EBADMSG;
}

static int find_signer(struct log *log)
{
	struct signer *next = NULL;
	int next_err, err = load_signer(log, LOG_PRIVATE_KEY, &log->signer);

	if (is_chain_key(log, log->signer) || may_pass(err))
		return err;
	/* A rotation that a crash interrupted after its record. */
	next_err = load_signer(log, LOG_NEXT_PRIVATE_KEY, &next);
	if (may_pass(next_err) || is_chain_key(log, next)) {
		signer_free(log->signer);
		log->signer = next;
		return next_err;
	}
	signer_free(next);
	if (!err)
		return 0;
	if (err == -EBADMSG)
		set_damaged_key_aside(log);
	next = NULL;
	err = signer_generate(&next);
	if (!err)
		err = save_signer(log, LOG_PRIVATE_KEY, next);
	if (err)
		signer_free(next);
	else
		log->signer = next;
	return err;
}

static json_t *key_fields(const struct log *log, const char *cause, const struct signer *signer,
			  json_t *actor)
{
	return json_pack("{ss ss? ss sO?}", "cause", cause, "old_key",
			 log->chain_key.text[0] ? log->chain_key.text : NULL, "new_key",
			 signer_public(signer)->text, "actor", actor);
}

/* Brings the files in line with the key in memory, also if someone removed or changed them. */
static int publish_keys(struct log *log)
{
	char private_path[PATH_MAX], path[PATH_MAX];
	struct signer *stored = NULL;
	struct public_keys keys = { 0 };
	int err = path_join(private_path, log->state_dir, LOG_PRIVATE_KEY);

	if (!err)
		err = path_join(path, log->state_dir, LOG_PUBLIC_KEY);
	if (err || (log->keys_published && !access(private_path, F_OK) && !access(path, F_OK)))
		return err;
	if (signer_load(private_path, &stored) || !is_chain_key(log, stored))
		err = signer_save(log->signer, private_path);
	if (!err && (public_keys_load(path, &keys) || !public_keys_contain(&keys, &log->chain_key)))
		err = signer_save_public(log->signer, path);
	if (!err && !path_join(path, log->state_dir, LOG_NEXT_PRIVATE_KEY))
		(void)unlink(path);
	log->keys_published = !err;
	signer_free(stored);
	array_free(&keys);
	return err;
}

/* Lets an old public key vouch for a new one after retention has removed the record itself. */
static int remember_rotation(const struct log *log, const struct buf *line)
{
	struct buf history = { 0 };
	char path[PATH_MAX];
	int err = path_join(path, log->state_dir, LOG_KEY_HISTORY);

	if (!err)
		err = file_read(path, MAX_KEY_HISTORY, &history);
	if (!err || err == -ENOENT) {
		buf_add(&history, buf_text(line), line->length);
		err = history.failed || line->failed ?
			      -ENOMEM :
			      file_publish(path, history.data, history.length, 0600);
	}
	buf_free(&history);
	return err;
}

int log_settle_key(struct log *log)
{
	int err = log->signer ? 0 : find_signer(log);
	bool lost = log->chain_key.text[0];
	struct buf line = { 0 };

	if (err || is_chain_key(log, log->signer))
		return err;
	err = log_write_sealed(log, "key",
			       key_fields(log, lost ? "lost" : "first", log->signer, NULL), &line);
	if (!err && lost)
		(void)remember_rotation(log, &line);
	buf_free(&line);
	if (err)
		return err;
	log->chain_key = *signer_public(log->signer);
	if (lost && !log->damage)
		log->damage = "the signing key was missing, damaged or replaced";
	return 0;
}

/* Off the host first: that copy matters most when the disk is the trouble. */
static int publish_checkpoint(struct log *log, struct buf *line)
{
	char path[PATH_MAX];
	int err = line->failed ? -ENOMEM : path_join(path, log->state_dir, LOG_CHECKPOINT);

	if (err)
		return err;
	if (log->options.publish_checkpoint) {
		line->data[line->length - 1] = '\0';
		log->options.publish_checkpoint(log->options.context, line->data);
		line->data[line->length - 1] = '\n';
	}
	err = publish_keys(log);
	return err ? err : file_publish(path, line->data, line->length, 0644);
}

int log_checkpoint(struct log *log)
{
	struct buf line = { 0 };
	int err = log_settle_key(log);

	if (!err)
		err = log_write_sealed(log, "checkpoint", json_object(), &line);
	if (!err) {
		log->checkpoint_seq = log->head.seq;
		log->checkpoint_time = log_now(log);
		err = publish_checkpoint(log, &line);
	}
	buf_free(&line);
	log->signing_error = err;
	return err;
}

/* The record names the actor, so it also holds a handover that can be shown to tenants alone. */
static int write_rotation(struct log *log, const struct signer *next, json_t *actor,
			  struct buf *line)
{
	struct buf handover = { 0 };
	int err;

	buf_printf(&handover, LOG_HANDOVER_START "%s\"", signer_public(next)->text);
	err = seal_line(log->signer, &handover, 0);
	if (!err)
		err = log_write_sealed(log, "key",
				       json_with(key_fields(log, "rotation", next, actor),
						 "handover", json_string(handover.data)),
				       line);
	buf_free(&handover);
	return err;
}

int log_rotate_key(struct log *log, json_t *actor)
{
	struct signer *next = NULL;
	struct buf line = { 0 };
	int signed_err, err = log_commit(log);

	if (!err)
		err = log_settle_key(log);
	if (!err)
		err = publish_keys(log);
	if (!err)
		err = signer_generate(&next);
	/* Durable before the log names it, so that no crash loses the key in use. */
	if (!err)
		err = save_signer(log, LOG_NEXT_PRIVATE_KEY, next);
	if (!err)
		err = write_rotation(log, next, actor, &line);
	if (err) {
		signer_free(next);
		return err;
	}
	signer_free(log->signer);
	log->signer = next;
	log->chain_key = *signer_public(next);
	log->keys_published = false;
	err = remember_rotation(log, &line);
	signed_err = log_checkpoint(log);
	buf_free(&line);
	return err ? err : signed_err;
}

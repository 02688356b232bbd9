/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The helper at work for a plugin. Each job is a thread with a connection of its own, so that none
 * waits behind another's calls. They take turns under the cluster's lock, which a job gives up only
 * while it waits: in a call to etcd, for the disk, or between its steps.
 *
 * Every job finds out for itself, by reading, what there is to do. The watch only wakes it early.
 * So a watch that is lost or compacted, or an etcd that is restored, needs no care of its own.
 */
#ifndef IBTENANT_ETCD_JOBS_HELPER_H
#define IBTENANT_ETCD_JOBS_HELPER_H

#include "engine/service/channel.h"
#include "etcd/client/client.h"
#include "etcd/format/layout.h"
#include "etcd/format/stored_head.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

#define POLL_INTERVAL SECOND

enum job_name {
	JOB_HEAD,     /* reads and writes the head */
	JOB_PRESENCE, /* keeps our announcement and its lease */
	JOB_FORWARD,  /* posts our requests, and collects their answers */
	JOB_ANSWER,   /* takes up others' requests */
	JOB_MIRROR,   /* checkpoints and history, in the state folder */
	JOB_PRUNE,
	JOB_WATCH,
	JOB_COUNT,
};

struct job {
	struct helper *helper;
	/* Returns how long to wait for the next step, unless the job is woken. */
	int64_t (*step)(struct helper *helper, struct etcd *etcd);
	pthread_cond_t bell;
	bool woken;
	bool working;
};

struct helper {
	struct cluster cluster;
	struct channel channel;
	const char *state_dir;
	struct job jobs[JOB_COUNT];
	pthread_cond_t step_ended;
	bool stopping;

	/* JOB_HEAD sets these. */
	struct stored_head known;          /* what the plugin was told last, or has written */
	json_t *offered;                   /* the record that is being written, or NULL */
	json_t *managers;                  /* NULL before the first read */
	char trouble[SHARED_PROBLEM_SIZE]; /* "" while the store can be read */
	uint64_t reads_begun;
	uint64_t last_good_read; /* its number, counting from 1 */
	uint64_t litter;         /* grows with what writes leave for pruning */

	/* JOB_PRESENCE sets these. */
	uint64_t guid; /* 0 before the first announcement */
	int64_t lease; /* 0 without one */
	char no_lease[SHARED_PROBLEM_SIZE];

	/* Any job may set these. */
	bool read_due;
	bool mirror_due;
};

void helper_wake(struct helper *helper, enum job_name name);
/* Takes `fields`, and borrows `bytes`, which may be NULL. They wait until the plugin has room. */
void helper_tell(struct helper *helper, json_t *fields, const json_t *bytes);
void helper_tell_head(struct helper *helper, const struct head *head);
/* The key of a manager in a folder. Returns `key`. */
char *manager_key(char key[KEY_SIZE], const char *folder, uint64_t guid);

/* A request's key holds {"state", "body": the name of a letter in its folder of bodies, "by"}. */
#define REQUEST_POSTED "posted"
#define REQUEST_BEGUN "begun"
#define REQUEST_ANSWERED "answered"
/* Returns `folder`. */
char *request_bodies(char folder[KEY_SIZE], const char *request_key);
/* The letter that a request's fields name. Returns as chunks_download(). */
int request_download(struct etcd *etcd, const char *request_key, const json_t *fields,
		     json_t **letter);

/* Each job's step, and the plugin's messages that it takes. */
int64_t head_step(struct helper *helper, struct etcd *etcd);
void head_on_write(struct helper *helper, const struct message *message);

int64_t presence_step(struct helper *helper, struct etcd *etcd);
void presence_on_announce(struct helper *helper, const struct message *message);
void presence_on_forget(struct helper *helper, const struct message *message);
/* Whether the plugin has said, a moment ago, that it carries out requests. */
bool presence_serves(void);

int64_t forward_step(struct helper *helper, struct etcd *etcd);
void forward_on_forward(struct helper *helper, const struct message *message);
void forward_on_withdraw(struct helper *helper, const struct message *message);

int64_t answer_step(struct helper *helper, struct etcd *etcd);
void answer_on_answer(struct helper *helper, const struct message *message);

int64_t mirror_step(struct helper *helper, struct etcd *etcd);
int64_t prune_step(struct helper *helper, struct etcd *etcd);
int64_t watch_step(struct helper *helper, struct etcd *etcd);

#endif

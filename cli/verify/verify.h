/* SPDX-License-Identifier: BSD-2-Clause */
/* One run of `ibtenant verify`: read the devices, compare, then report and record. */
#ifndef IBTENANT_CLI_VERIFY_VERIFY_H
#define IBTENANT_CLI_VERIFY_VERIFY_H

#include "audit/record.h"
#include "cli/live/live.h"

/* An endport, as its own device and its switch port have it. */
struct observed_port {
	const struct fabric_port *port;
	const struct fabric_port *edge;  /* NULL if it is on no switch port */
	const struct decision *decision; /* with no policy, good for its name only */
	struct reading reading;
	int port_error; /* as in struct smp */
	int switch_error;
	const char *problem; /* the first finding on its keys or their enforcement */
};

struct verification {
	struct live *live;
	const struct fabric *fabric;
	struct decisions *decisions; /* with no policy, of the inventory that enroll would print */
	bool has_policy;
	bool strict;
	const char *site; /* for the record; may be NULL */
	int64_t began;
	struct arena *arena;

	struct observed_port *ports; /* one for each endport, in their order */
	size_t port_count;

	json_t *findings; /* NULL once memory has run out, as is `warnings` */
	json_t *warnings;
	size_t switch_ports; /* that were read */
	size_t unread;
	size_t differing;
	size_t not_enforced;
	size_t qos_tables;
};

/* For want of a policy: the inventory that enroll would print. NULL with an error. */
struct policy *policy_of_names(struct cli *cli, const struct fabric *fabric);

/* Reads every endport's and edge switch port's keys into `ports`. Returns 0 or -ENOMEM. */
int verify_read_keys(struct verification *run);

/* These add findings and warnings. */
void verify_compare(struct verification *run);
void verify_reach(struct verification *run);
void verify_qos(struct verification *run);

/* [{"pkey", "name", "full", "limited"}]: who holds each key on the devices. */
json_t *verify_members(const struct verification *run);

/* Adds to `*list` an item on `port`, which may be any port or NULL. Returns the message. */
const char *verify_report(struct verification *run, json_t **list, const char *kind,
			  const struct fabric_port *port, const char *format, ...)
	PRINTF_LIKE(5, 6);
/* "gpu01:mlx5_0", "leaf01" or "leaf01/7". */
void verify_port_name(const struct verification *run, const struct fabric_port *port,
		      struct buf *out);
/* "no answer" and the like, for the error of a struct smp. */
const char *verify_error_text(int error);

/* Words the result for people. */
void verify_format(struct buf *out, const json_t *result, bool show_reach);
/* Adds the run to the audit log in the state folder. False with an error in cli->diags. */
bool verify_record(struct cli *cli, const struct verification *run);

#endif

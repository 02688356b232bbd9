/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Brings an inventory up to date with a fabric. A new HCA or switch takes the place of one that is
 * gone only if the operator names that one, since a mispatched device looks just the same. Any
 * other new HCA becomes part of a new host, or of the host that the name map gives. A description
 * can stop a swap, but never brings one about. Nothing is ever removed.
 */
#ifndef IBTENANT_CLI_ENROLL_UPDATE_H
#define IBTENANT_CLI_ENROLL_UPDATE_H

#include "cli/enroll/enroll.h"

enum amendment_kind {
	AMEND_HCA,    /* a port's GUID */
	AMEND_SWITCH, /* a switch's GUID */
	AMEND_PIN,    /* a port's `at` */
};

/* One value to replace, in the section that has `guid`. */
struct amendment {
	uint64_t guid; /* first, for compare_guids() */
	enum amendment_kind kind;
	const char *subject; /* "gpu01:mlx5_0" or "leaf01" */
	const char *from;
	const char *to;
	const char *file;
};

struct amendments ARRAY_OF(struct amendment);

enum swap_verdict {
	SWAP_ACCEPTED,
	SWAP_NEEDS_CONSENT,
	SWAP_CLAIMS_OTHER_HOST,
};

/* A new HCA on the pin of one that is gone. */
struct swap {
	const char *subject; /* "gpu01:mlx5_0" */
	const struct inventory_port *old;
	const struct fabric_port *hca;
	/* Whose keys the HCA would get, as "tenant 'acme', service 'storage'"; or "". */
	const char *keys;
	enum swap_verdict verdict;
};

/* A new switch that seems to stand in for one that is gone. */
struct switch_swap {
	const struct inventory_switch *old; /* NULL if it could be any of several */
	const struct fabric_node *node;
	bool accepted;
};

/* What the operator says of the fabric. */
struct update_consent {
	bool repin;        /* known HCAs have been recabled */
	const char *swaps; /* a list of the hosts, ports and switches that were replaced, or NULL */
	const struct name_map *map; /* matched with the fabric; may be NULL */
};

struct update {
	struct enrollment added;
	struct amendments amendments;
	struct ARRAY_OF(struct swap) swaps;               /* accepted or not */
	struct ARRAY_OF(struct switch_swap) switch_swaps; /* likewise */
	struct guids accepted_ports;                      /* what the consent names, sorted */
	struct guids accepted_switches;
	size_t absent;         /* ports of the inventory that the fabric lacks; they are kept */
	size_t unsettled;      /* devices left as they were, each with a warning */
	struct bundle *bundle; /* the policy's files after the update, known to compile */
};

/* Returns 0, or -1 with errors in `diags`. The update must be freed either way. */
int update_plan(struct update *update, struct policy *policy, const struct fabric *fabric,
		struct update_consent consent, struct diags *diags);
void update_free(struct update *update);

/* Private to update_plan(): fills in what `list` accepts. False after an error. */
bool update_read_consent(struct update *update, const char *list, struct diags *diags);
/* Private to update_plan(): moves replacements from the added switches. False if out of memory. */
bool update_match_switches(struct update *update, struct diags *diags);
/* Private to update_plan(): gives each swap its keys and verdict, and reports it. 0 or -1. */
int update_judge_swaps(struct update *update, struct policy *policy, struct diags *diags);
/* Private to update_plan(): the policy's files with the update made in place. NULL on an error. */
struct bundle *update_rewrite(const struct update *update, struct diags *diags);
/* Appends a unified diff of two versions of a file, whose lines were only changed or added. */
void update_diff(const char *path, const char *before, const char *after, struct buf *out);

#endif

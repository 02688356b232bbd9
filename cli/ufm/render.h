/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Requests for UFM's PKey REST API, made from the difference between a policy and a baseline.
 *
 * UFM's own replies are an exact baseline, and give the fewest requests. The last file of requests
 * is not exact, as nobody tells us whether it was sent. So each file lists every membership that
 * UFM may hold, before or after it is sent. The next file revokes those that the policy does not
 * give, and states all that it does. The members then end up right whichever earlier files were
 * sent. The exception is a port that stays in a key with another membership or index. It is taken
 * out and added again only once, so where no PUT can state its key, only UFM's reply settles it.
 */
#ifndef IBTENANT_CLI_UFM_RENDER_H
#define IBTENANT_CLI_UFM_RENDER_H

#include "cli/import/read_ufm.h"
#include "policy/decide.h"

#define UFM_REQUESTS_FILE "ufm-requests.json"
#define UFM_REQUESTS_VERSION 1

struct ufm_baseline {
	struct ufm_data data;
	bool exact;
	json_t *last; /* the file of requests that it was read from; NULL if exact */
};

/* Both return NULL with errors in `diags`. The texts' names must outlive the baseline. */
struct ufm_baseline *ufm_baseline_from_replies(const struct old_text *replies, size_t count,
					       struct diags *diags);
struct ufm_baseline *ufm_baseline_from_requests(struct old_text file, struct diags *diags);
/* Accepts NULL. */
void ufm_baseline_free(struct ufm_baseline *baseline);

/*
 * Appends the file of requests, as doc/migrating.md describes it. `baseline` may be NULL. What
 * UFM's API cannot state goes into `diags`. Running out of memory sets `out->failed`.
 */
void render_ufm(const struct decisions *decisions, const struct ufm_baseline *baseline,
		struct buf *out, struct diags *diags);

#endif

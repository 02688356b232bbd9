/* SPDX-License-Identifier: BSD-2-Clause */
/* Checks the logs that an export is made from. */
#include "cli/audit/export/export.h"
#include "cli/common/logs/chain.h"
#include "lib/base/text.h"

int export_check_logs(struct cli *cli, const struct past_request *request, enum severity severity,
		      json_t **chain)
{
	const json_t *log;
	size_t i;

	*chain = chain_verify(cli, &(struct chain_request){ .state_dirs = request->state_dirs,
							    .count = request->count,
							    .shows_progress = true });
	if (!*chain)
		return EXIT_TROUBLE;
	json_array_foreach(*chain, i, log) {
		const json_t *first = json_array_get(json_object_get(log, "findings"), 0);

		if (!json_member_true(log, "intact"))
			diag_add(&cli->diags, severity, NOWHERE,
				 "the audit log in %s does not verify, so %s: %s; run `ibtenant "
				 "audit verify`",
				 request->state_dirs[i],
				 severity == SEVERITY_ERROR ? "nothing is signed on its word" :
							      "records may be wrong or left out",
				 json_member_text(first, "message", ""));
	}
	return chain_all(*chain, "intact") ? EXIT_FINE : EXIT_FINDING;
}

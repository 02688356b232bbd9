/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds and checks the audit logs that a command reads. */
#include "cli/audit/logs.h"

#include "cli/audit/audit.h"
#include "lib/text.h"

bool audit_list_logs(struct cli *cli, const char *also, struct values *logs)
{
	return cli_list_values(cli, cli->state_dir, also, logs);
}

/* Outside checkpoints belong to one log, so they are taken as the first folder's. */
json_t *audit_verify_logs(struct cli *cli, const struct values *logs, const char *keys,
			  const char *checkpoints)
{
	json_t *chain = json_array();

	for (size_t i = 0; chain && i < logs->count; i++) {
		json_t *log =
			audit_verify_folder(cli, logs->items[i], keys, i ? NULL : checkpoints);

		log = json_with(log, "state", json_text(logs->items[i]));
		log = json_with(log, "outside_key", json_boolean(keys));
		chain = json_append(chain, json_with(log, "outside_checkpoint",
						     json_boolean(checkpoints && !i)));
	}
	return chain;
}

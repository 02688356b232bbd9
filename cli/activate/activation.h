/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One run of `activate`. Each part first settles its changes in memory, and nothing is written
 * until all have. A function that returns false has put an error in cli->diags.
 */
#ifndef IBTENANT_CLI_ACTIVATE_ACTIVATION_H
#define IBTENANT_CLI_ACTIVATE_ACTIVATION_H

#include "cli/activate/conf.h"
#include "cli/activate/loadable.h"
#include "cli/live/live.h"
#include "cli/live/local_port.h"
#include "cli/live/m_keys.h"

enum {
	OPTION_CONF,
	OPTION_DRY_RUN,
	OPTION_TOPOLOGY,
	OPTION_OPENSM,
	OPTION_M_KEY,
	OPTION_DEVICE,
	OPTION_NO_KEYS,
	OPTION_KEYS_FROM,
	OPTION_NEW_KEYS,
	OPTION_ANY_SPEED,
	OPTION_ROOT,
	OPTION_STORE,
	OPTION_STORE_PREFIX,
	OPTION_STORE_CA,
	OPTION_STORE_CERT,
	OPTION_STORE_KEY,
	OPTION_STORE_LOGIN,
	OPTION_NO_STORE
};

enum service_file_kind {
	FILE_DROP_IN,
	FILE_PORT_DROP_IN,
	FILE_PORTS,
	SERVICE_FILES
};

struct service_file {
	char path[PATH_MAX];
	struct buf text; /* empty if the file that is there stays */
};

struct activation {
	struct cli *cli;
	const char *const *values;
	char root[PATH_MAX]; /* "" for this host's own */
	struct installation installation;
	struct opensm_files files;
	struct conf conf;
	bool is_services_conf; /* the file that systemd's OpenSM reads, so its unit is ours too */

	struct local_ports local_ports;
	const struct local_port *port; /* that OpenSM will run on; NULL if none is up */
	struct live *live;             /* NULL if the fabric was not read */
	struct fabric *fabric;         /* that the policy is checked against; may be NULL */
	const char *checked_against;

	char policy_dir[PATH_MAX];
	char state_dir[PATH_MAX];
	char net_path[PATH_MAX];
	struct buf net; /* empty if the file that is there stays */

	json_t *store; /* what the store that was given holds; NULL if none was given */

	json_t *changes;
	bool keys_changed;
	bool guid2mkey_is_stale;
	struct service_file service[SERVICE_FILES];
	char backup[PATH_MAX];
};

/* Records an error and returns false. */
bool activation_refuse(struct activation *self, const char *format, ...) PRINTF_LIKE(2, 3);
/* Sets an option of opensm.conf, and lists the change. A key's value is left out of the list. */
bool activation_change(struct activation *self, const char *option, const char *value);
/* Whether the port is one of this host's. */
bool activation_is_local(const struct activation *self, uint64_t guid);

/* plugin_options.c: the plugin's lines in opensm.conf. */

/* Chooses the two folders, and names them and the plugin in opensm.conf. */
bool plugin_options_settle(struct activation *self);
/* Whether another OpenSM's options have the plugin use our state folder. */
bool plugin_options_share_state(struct activation *self, struct conf *other);

/* store.c: the move into a shared store, or out of it. */

/* Checks the store, and edits the plugin's `words`. Without an option for it, it does nothing. */
bool store_settle(struct activation *self, struct buf *words);
/* Refuses a store whose managers are all strangers to this policy and this fabric. */
bool store_is_ours(struct activation *self, const struct policy *policy);

/* service.c: how systemd runs OpenSM on this host. */

/* Chooses the port, and reads the opensm.conf of the OpenSM that runs on it. */
bool service_find(struct activation *self);
/* Leaves one OpenSM on this fabric. May move `conf` to a file of that OpenSM's own. */
bool service_settle_ports(struct activation *self);
bool service_settle_unit(struct activation *self);
/* What must be in place before opensm.conf holds keys, and what must not be before it exists. */
bool service_write_before_conf(struct activation *self);
bool service_write_after_conf(struct activation *self);

/* result.c: tells what `activate` did, or would do. */

int activation_print(struct activation *self, int exit_code);

#endif

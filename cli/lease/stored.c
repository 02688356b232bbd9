/* SPDX-License-Identifier: BSD-2-Clause */
/* Ends a lease while no plugin is running. */
#include "cli/lease/stored.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "audit/record.h"
#include "cli/common/logs/logs.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/log/files.h"
#include "policy/lease.h"
#include "policy/render.h"
#include "policy/store.h"

#define MAX_SAFETY_NET ((size_t)256 << 20)
#define SAFETY_NET_MODE 0600

struct ending {
	struct cli *cli;
	const char *reason;
	struct stored_state state;
	struct log *log;
	const struct partition *lease; /* of `before` */
	struct policy *before;
	struct policy *after;
};

/* Rendering the policy anew would give keys to ports that the plugin had kept them from. */
static int rewrite_safety_net(const struct ending *ending)
{
	struct decisions *before = decide(ending->before, NULL, NULL, NULL);
	struct decisions *after = decide(ending->after, NULL, NULL, NULL);
	struct buf old = { 0 }, text = { 0 };
	char path[PATH_MAX];
	int error = before && after ?
			    path_join(path, ending->cli->state_dir, STORE_PARTITION_FILE) :
			    -ENOMEM;

	if (!error)
		error = file_read(path, MAX_SAFETY_NET, &old);
	if (error == -ENOENT)
		error = 0;
	if (!error && !render_without_lease(buf_text(&old), ending->lease, before, after, &text)) {
		diag_warning(&ending->cli->diags, WHOLE_FILE(path),
			     "this file was missing or damaged, and now gives no port a tenant's "
			     "key; the plugin writes it anew when it starts");
		buf_puts(&text, closed_partition_file);
	}
	if (!error)
		error = text.failed ? -ENOMEM :
				      file_publish(path, text.data, text.length, SAFETY_NET_MODE);
	buf_free(&old);
	buf_free(&text);
	decisions_unref(before);
	decisions_unref(after);
	return error;
}

/* Otherwise the plugin would find the lease's key on these ports, and suspect another manager. */
static int note_unrevoked(struct ending *ending)
{
	struct port_notes *notes = &ending->state.notes;

	for (size_t i = 0; i < ending->lease->member_count; i++) {
		const struct inventory_port *port = ending->lease->members[i].port;

		port_notes_add_lingering(
			notes, (struct lingering_key){ .guid = port->guid,
						       .switch_guid = port->at ? port->at->guid : 0,
						       .switch_port = port->at_port,
						       .pkey = ending->lease->pkey | PKEY_FULL,
						       .passed = true });
	}
	return notes->lingering.failed ? -ENOMEM : 0;
}

/* Moves the state on by one generation. Returns 0, or -errno if that is not on record. */
static int adopt_and_record(struct ending *ending)
{
	const struct control_peer actor = control_self();
	const struct origin origin = { .cause = CAUSE_LEASE,
				       .actor = &actor,
				       .reason = ending->reason };
	struct stored_state *state = &ending->state;
	uint64_t logged = log_last_generation(ending->log);
	/* A reader can follow a difference only from a policy that the log has. */
	const struct bundle *base = logged == state->generation ? state->in_force : NULL;
	json_t *fields = json_with(lease_to_json(ending->lease), "action", json_string("end"));

	state->generation = (state->generation > logged ? state->generation : logged) + 1;
	log_set_generation(ending->log, state->generation);
	record_policy_accepted(ending->log, ending->after->bundle, base, &origin);
	record_event(ending->log, "lease",
		     json_with(fields, "tenant", json_text(ending->lease->name)), &origin);
	bundle_unref(state->in_force);
	state->in_force = bundle_ref(ending->after->bundle);
	return log_commit(ending->log);
}

/* The store comes last, so that after any failure the command can be run again. */
static int write_all(struct ending *ending)
{
	struct cli *cli = ending->cli;
	int error = note_unrevoked(ending), unrecorded = 0;

	if (!error)
		error = rewrite_safety_net(ending);
	if (!error) {
		unrecorded = adopt_and_record(ending);
		error = store_save(cli->state_dir, &ending->state);
	}
	if (error)
		return cli_fail(cli,
				"cannot write to %s: %s; the lease has not ended, so mend that and "
				"try again",
				cli->state_dir, strerror(-error));
	/* A revocation does not wait for its record. */
	if (unrecorded)
		diag_error(&cli->diags, NOWHERE,
			   "the lease has ended, but the audit log in %s cannot be written: %s; "
			   "mend that before OpenSM starts",
			   cli->state_dir, strerror(-unrecorded));
	return EXIT_FINDING;
}

static int end_lease(struct ending *ending)
{
	struct bundle *bundle = lease_remove(ending->before, &ending->lease, 1);
	int exit_code;

	ending->after = bundle ? cli_compile_stored(ending->cli, bundle) : NULL;
	ending->log = ending->after ? audit_open_to_write(ending->cli) : NULL;
	if (!ending->log)
		exit_code = cli_fail(ending->cli, "the lease has not ended: try again");
	else if (log_commit(ending->log) == -EBUSY)
		exit_code = LEASE_STATE_BUSY;
	else
		exit_code = write_all(ending);
	log_close(ending->log);
	policy_unref(ending->after);
	bundle_unref(bundle);
	return exit_code;
}

static int end_if_stored(struct ending *ending, const char *name, json_t **result)
{
	struct cli *cli = ending->cli;
	int error = store_load(cli->state_dir, &ending->state, &cli->diags), exit_code;

	if (error)
		return error == -ENOENT ? cli_no_plugin(cli) : EXIT_TROUBLE;
	ending->before = cli_compile_stored(cli, ending->state.in_force);
	if (!ending->before)
		return EXIT_TROUBLE;
	ending->lease = policy_find_partition(ending->before, name);
	if ((!ending->lease || !ending->lease->lease) && ending->state.followed.history) {
		cli_no_plugin(cli);
		return cli_fail(cli,
				"this state folder has no lease named \"%s\", but the shared store "
				"may: run this on a host whose manager is running",
				name);
	}
	if (!ending->lease || !ending->lease->lease) {
		*result = json_pack("{sb}", "changed", false);
		return EXIT_FINE;
	}
	exit_code = end_lease(ending);
	if (exit_code == EXIT_FINDING && ending->state.followed.history)
		diag_note(&cli->diags, NOWHERE,
			  "the shared store learns of this when OpenSM starts here; if another "
			  "manager is running, end the lease on its host too");
	if (exit_code == EXIT_FINDING)
		*result = json_pack("{sI sb sb so}", "generation",
				    (json_int_t)ending->state.generation, "changed", true,
				    "running", false, "lease", lease_to_json(ending->lease));
	return exit_code;
}

/* Files that another user made could be closed to OpenSM. The audit folder is always its own. */
static bool is_ours_to_write(struct cli *cli)
{
	char path[PATH_MAX];
	struct stat status;

	if (path_join(path, cli->state_dir, LOG_FOLDER) == 0 &&
	    (stat(path, &status) == 0 ? status.st_uid == geteuid() : errno == ENOENT))
		return true;
	cli_no_plugin(cli);
	diag_note(&cli->diags, NOWHERE,
		  "without the plugin, only the user who runs OpenSM can end a lease");
	return false;
}

int stored_lease_end(struct cli *cli, const char *name, const char *reason, json_t **result)
{
	struct ending ending = { .cli = cli, .reason = reason };
	int folder, exit_code;

	*result = NULL;
	if (!is_ours_to_write(cli))
		return EXIT_TROUBLE;
	folder = open(cli->state_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0)
		return cli_no_plugin(cli);
	if (flock(folder, LOCK_EX | LOCK_NB) == 0)
		exit_code = end_if_stored(&ending, name, result);
	else if (errno == EWOULDBLOCK)
		exit_code = LEASE_STATE_BUSY;
	else
		exit_code = cli_fail(cli, "cannot lock %s: %s; start OpenSM, and try again",
				     cli->state_dir, strerror(errno));
	policy_unref(ending.before);
	stored_state_clear(&ending.state);
	close(folder);
	return exit_code;
}

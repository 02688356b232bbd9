/* SPDX-License-Identifier: BSD-2-Clause */
/* What `activate` reports. */
#include "cli/activate/activation.h"

#include "lib/base/text.h"

static void format_changes(struct buf *out, const json_t *result, const char *verb)
{
	const json_t *changes = json_object_get(result, "changes"), *item;
	const char *backup = json_member_text(result, "backup", NULL);
	size_t i;

	if (json_array_size(changes))
		buf_printf(out, "%s %s:\n", verb, json_member_text(result, "opensm_conf", ""));
	json_array_foreach(changes, i, item) {
		const char *key = json_member_text(item, "option", "");

		if (json_member_text(item, "from", NULL))
			buf_printf(out, "  - %s %s\n", key, json_member_text(item, "from", ""));
		buf_printf(out, "  + %s %s\n", key, json_member_text(item, "to", ""));
	}
	if (backup)
		buf_printf(out, "The old file is %s.\n", backup);
	json_array_foreach(json_object_get(result, "service_files"), i, item)
		buf_printf(out, "%s %s.\n", verb, json_string_value(item));
}

static void format_next_steps(struct buf *out, const json_t *result)
{
	if (!json_array_size(json_object_get(result, "changes")) &&
	    !json_array_size(json_object_get(result, "service_files"))) {
		buf_printf(out,
			   "%s names the plugin already. If 'ibtenant status' finds none running, "
			   "restart OpenSM.\n",
			   json_member_text(result, "opensm_conf", ""));
		return;
	}
	if (json_member_true(result, "dry_run"))
		return;
	/* `systemctl restart` would also restart the instances that are no longer wanted. */
	buf_puts(out, "To put this into effect, restart OpenSM:\n"
		      "  systemctl stop opensm; systemctl start opensm\n"
		      "After its first sweep, check 'ibtenant status'.\n");
	if (json_member_true(result, "keys_changed"))
		buf_puts(out,
			 "Every other subnet manager of this fabric needs these keys before it "
			 "starts:\n  ibtenant activate --keys-from COPY-OF-THIS-FILE\n");
}

static void format_store(struct buf *out, const json_t *store)
{
	if (json_member_true(store, "empty"))
		buf_puts(out, "The store answers, and is empty: the first master that starts with "
			      "it moves its state in.\n");
	else if (json_is_object(store))
		buf_printf(out, "The store answers, and holds generation %lld of this fabric.\n",
			   (long long)json_member_integer(store, "generation", 0));
}

static void format_result(struct buf *out, const json_t *result)
{
	bool dry_run = json_member_true(result, "dry_run");
	const char *verb = dry_run ? "Would write" : "Wrote";

	if (!json_member_true(result, "ok")) {
		buf_puts(out, "The policy is rejected, so nothing was changed.\n");
		return;
	}
	buf_printf(out, "The policy is valid for the %s, and %s can load %s.\n",
		   json_member_text(result, "checked_against", ""),
		   json_member_text(result, "opensm_version", ""),
		   json_member_text(result, "plugin", ""));
	buf_printf(out, "%s the safety net %s.\n",
		   json_member_true(result, "safety_net_changed") ? verb : "Kept",
		   json_member_text(result, "safety_net", ""));
	format_store(out, json_object_get(result, "store"));
	format_changes(out, result, verb);
	if (json_member_text(result, "port", NULL))
		buf_printf(out, "The fabric is that of port %s.\n",
			   json_member_text(result, "port", ""));
	if (json_member_true(result, "guid2mkey_removed"))
		buf_printf(out, "%s guid2mkey, whose old keys would lock OpenSM out.\n",
			   dry_run ? "Would remove" : "Removed");
	format_next_steps(out, result);
}

static json_t *list_service_files(const struct activation *self, bool ok)
{
	json_t *paths = json_array();

	for (size_t i = 0; ok && i < SERVICE_FILES; i++)
		if (self->service[i].text.length)
			paths = json_append(paths, json_text(self->service[i].path));
	return paths;
}

int activation_print(struct activation *self, int exit_code)
{
	json_t *object = json_object();

	object = json_with(object, "ok", json_boolean(exit_code == EXIT_FINE));
	object = json_with(object, "dry_run", json_boolean(self->values[OPTION_DRY_RUN]));
	object = json_with(object, "checked_against", json_text(self->checked_against));
	object = json_with(object, "opensm_version", json_text(self->installation.opensm.version));
	object = json_with(object, "plugin", json_text(self->installation.plugin));
	object = json_with(object, "safety_net", json_text(self->net_path));
	object = json_with(object, "safety_net_changed", json_boolean(self->net.length));
	object = json_with(object, "opensm_conf", json_text(self->conf.path));
	object = json_with(object, "changes",
			   exit_code == EXIT_FINE ? json_incref(self->changes) : json_array());
	object = json_with(object, "store", self->store ? json_incref(self->store) : json_null());
	object = json_with(object, "backup", json_text(self->backup[0] ? self->backup : NULL));
	object = json_with(object, "port", self->port ? json_guid(self->port->guid) : json_null());
	object = json_with(object, "keys_changed", json_boolean(self->keys_changed));
	object = json_with(object, "guid2mkey_removed", json_boolean(self->guid2mkey_is_stale));
	object = json_with(object, "service_files",
			   list_service_files(self, exit_code == EXIT_FINE));
	object = json_with(object, "diagnostics", diags_to_json(&self->cli->diags));
	return cli_print_result(self->cli, object, format_result, exit_code);
}

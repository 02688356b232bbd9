/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells the operator how the lab's processes fare. */
#include "cli/lab/lab.h"

#include <string.h>

#include "lib/base/text.h"

#define MAX_ALARMS_SHOWN 5

int lab_report_alarms(struct lab *lab, const struct manager *manager)
{
	json_t *reply = manager_plugin_status(manager), *alarm;
	json_t *alarms = json_object_get(json_object_get(reply, "result"), "alarms");
	int exit_code = EXIT_FINE;
	size_t i, shown = 0;

	if (manager->plugin && !reply) {
		diag_warning(&lab->cli->diags, NOWHERE, "the plugin does not answer; see %s",
			     manager_path(lab, manager, "opensm.log"));
		return EXIT_FINDING;
	}
	json_array_foreach(alarms, i, alarm) {
		const char *kind = json_member_text(alarm, "kind", "");

		if (!strcmp(kind, "no_policy") || !strcmp(kind, "policy_rejected") ||
		    !strcmp(kind, "options"))
			exit_code = EXIT_FINDING;
		else if (json_member_is(alarm, "severity", "warning") ||
			 shown++ >= MAX_ALARMS_SHOWN)
			continue;
		diag_warning(&lab->cli->diags, NOWHERE, "%s; %s",
			     json_member_text(alarm, "message", ""),
			     json_member_text(alarm, "fix", ""));
	}
	if (shown > MAX_ALARMS_SHOWN)
		diag_note(&lab->cli->diags, NOWHERE,
			  "`%s lab exec ibtenant status` shows %zu more alarms",
			  lab_command_prefix(lab), shown - MAX_ALARMS_SHOWN);
	json_decref(reply);
	return exit_code;
}

static json_t *pid_to_json(const struct process *process)
{
	return process_running(process) ? json_integer(process->pid) : json_null();
}

static json_t *manager_status(struct lab *lab, const struct manager *manager)
{
	return json_pack("{ss ss so ss ss sb so so so}", "name", manager->name, "role",
			 manager_role_name(manager_role(lab, manager)), "pid",
			 pid_to_json(&manager->process), "port", manager->port, "node",
			 manager->node, "plugin", manager->plugin, "policy_dir",
			 json_text(manager->policy_dir), "state_dir", json_text(manager->state_dir),
			 "log", json_text(manager_path(lab, manager, "opensm.log")));
}

static json_t *etcd_member_status(struct lab *lab, const struct etcd_member *member)
{
	return json_pack("{si so ss so}", "member", etcd_number(lab, member), "pid",
			 pid_to_json(&member->process), "url", etcd_url(lab, member), "log",
			 json_text(etcd_log(lab, member)));
}

static json_t *status_to_json(struct lab *lab)
{
	json_t *managers = json_array(), *etcd = json_array();

	for (size_t i = 0; i < lab->manager_count; i++)
		managers = json_append(managers, manager_status(lab, &lab->managers[i]));
	for (size_t i = 0; i < lab->etcd_count; i++)
		etcd = json_append(etcd, etcd_member_status(lab, &lab->etcd[i]));
	return json_pack("{sb so so ss? si si so so}", "running", process_running(&lab->simulator),
			 "state_dir", json_text(lab->state_dir), "simulator_pid",
			 pid_to_json(&lab->simulator), "socket_name", lab->socket_name, "switches",
			 lab->switch_count, "ports", lab->port_count, "managers", managers, "etcd",
			 etcd);
}

static void add_path(struct buf *text, const char *label, const char *path)
{
	buf_printf(text, "  %-7s ", label);
	text_escape(text, path, strlen(path));
	buf_putc(text, '\n');
}

static void add_manager(struct lab *lab, const struct manager *manager, struct buf *text)
{
	bool died = manager->process.pid && !process_running(&manager->process);

	buf_printf(text, "Subnet manager \"%s\"%s: %s, on %s\n", manager->name,
		   manager->plugin ? "" : " (no plugin)",
		   died ? "died" : manager_role_name(manager_role(lab, manager)), manager->port);
	if (manager->plugin) {
		add_path(text, "policy", manager->policy_dir);
		add_path(text, "state", manager->state_dir);
	}
	add_path(text, "log", manager_path(lab, manager, "opensm.log"));
}

static void add_etcd_member(struct lab *lab, const struct etcd_member *member, struct buf *text)
{
	const char *state = member->process.pid ? "died" : "stopped";

	buf_printf(text, "etcd member %d: %s, at %s\n", etcd_number(lab, member),
		   process_running(&member->process) ? "running" : state, etcd_url(lab, member));
	add_path(text, "log", etcd_log(lab, member));
}

int lab_print_status(struct lab *lab, const char *epilogue, int exit_code)
{
	struct buf text = { 0 };

	if (lab->cli->json)
		return cli_print_json(lab->cli, status_to_json(lab), exit_code);
	if (!lab->exists)
		buf_puts(&text, "No lab is running.\n");
	else if (!process_running(&lab->simulator))
		buf_printf(&text, "The lab's simulator has died. Clear up with `%s lab down`.\n",
			   lab_command_prefix(lab));
	else
		buf_printf(&text, "The lab is up: %d switch%s, %d port%s.\n", lab->switch_count,
			   lab->switch_count == 1 ? "" : "es", lab->port_count,
			   plural(lab->port_count));
	for (size_t i = 0; i < lab->manager_count; i++)
		add_manager(lab, &lab->managers[i], &text);
	for (size_t i = 0; i < lab->etcd_count; i++)
		add_etcd_member(lab, &lab->etcd[i], &text);
	buf_puts(&text, epilogue);
	return cli_print(lab->cli, &text, exit_code);
}

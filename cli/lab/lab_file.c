/* SPDX-License-Identifier: BSD-2-Clause */
/* Saves and loads lab.json. */
#include "cli/lab/lab.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/text.h"

#define LAB_FILE_VERSION 1
#define LAB_FILE "lab.json"

static json_t *manager_to_json(const struct manager *manager)
{
	return json_pack("{ss ss ss ss ss sb sO sO si ss sI}", "name", manager->name, "node",
			 manager->node, "port", manager->port, "state_dir", manager->state_dir,
			 "policy_dir", manager->policy_dir, "plugin", manager->plugin,
			 "opensm_options", manager->opensm_options, "plugin_options",
			 manager->plugin_options, "pid", manager->process.pid, "identity",
			 manager->process.identity, "log_start", (json_int_t)manager->log_start);
}

static json_t *etcd_member_to_json(const struct etcd_member *member)
{
	return json_pack("{si si si ss}", "client_port", member->client_port, "peer_port",
			 member->peer_port, "pid", member->process.pid, "identity",
			 member->process.identity);
}

int lab_save(struct lab *lab)
{
	const char *path = lab_text(lab, "%s/" LAB_FILE, lab->dir);
	json_t *managers = json_array(), *etcd = json_array(), *document;
	char *text;
	int error;

	for (size_t i = 0; i < lab->manager_count; i++)
		managers = json_append(managers, manager_to_json(&lab->managers[i]));
	for (size_t i = 0; i < lab->etcd_count; i++)
		etcd = json_append(etcd, etcd_member_to_json(&lab->etcd[i]));
	document = json_pack("{si sb ss ss ss* si ss si si so so}", "v", LAB_FILE_VERSION,
			     "private_state", lab->private_state, "socket_name", lab->socket_name,
			     "client_library", lab->client_library, "devices_library",
			     lab->devices_library, "pid", lab->simulator.pid, "identity",
			     lab->simulator.identity, "switches", lab->switch_count, "ports",
			     lab->port_count, "managers", managers, "etcd", etcd);
	text = json_dumps(document, JSON_INDENT(2));
	json_decref(document);
	if (!text)
		return lab_fail(lab, "cannot record the lab: give paths and options in UTF-8");
	error = lab_write_file(lab, path, text);
	free(text);
	lab->exists |= !error;
	return error;
}

static bool load_process(json_t *object, struct process *process)
{
	const char *identity;

	if (json_unpack(object, "{si ss}", "pid", &process->pid, "identity", &identity))
		return false;
	snprintf(process->identity, sizeof(process->identity), "%s", identity);
	return true;
}

static bool load_manager(struct lab *lab, json_t *object)
{
	struct manager *manager = &lab->managers[lab->manager_count];
	const char *name, *node, *port, *state_dir, *policy_dir;
	json_t *opensm_options, *plugin_options;
	json_int_t log_start;
	int plugin;

	if (lab->manager_count == LAB_MAX_MANAGERS ||
	    json_unpack(object, "{ss ss ss ss ss sb so so sI}", "name", &name, "node", &node,
			"port", &port, "state_dir", &state_dir, "policy_dir", &policy_dir, "plugin",
			&plugin, "opensm_options", &opensm_options, "plugin_options",
			&plugin_options, "log_start", &log_start))
		return false;
	*manager = (struct manager){
		.name = lab_text(lab, "%s", name),
		.node = lab_text(lab, "%s", node),
		.port = lab_text(lab, "%s", port),
		.state_dir = lab_text(lab, "%s", state_dir),
		.policy_dir = lab_text(lab, "%s", policy_dir),
		.plugin = plugin,
		.opensm_options = json_incref(opensm_options),
		.plugin_options = json_incref(plugin_options),
		.log_start = log_start,
	};
	lab->manager_count++;
	return load_process(object, &manager->process);
}

static bool load_etcd_member(struct lab *lab, json_t *object)
{
	struct etcd_member *member = &lab->etcd[lab->etcd_count];

	if (lab->etcd_count == LAB_MAX_ETCD_MEMBERS ||
	    json_unpack(object, "{si si}", "client_port", &member->client_port, "peer_port",
			&member->peer_port))
		return false;
	lab->etcd_count++;
	return load_process(object, &member->process);
}

static bool load_document(struct lab *lab, json_t *document)
{
	const char *socket_name, *client_library;
	const char *devices_library = json_member_text(document, "devices_library", NULL);
	int version, private_state;
	json_t *managers, *manager, *member;
	size_t i;

	if (json_unpack(document, "{si sb ss ss si si so}", "v", &version, "private_state",
			&private_state, "socket_name", &socket_name, "client_library",
			&client_library, "switches", &lab->switch_count, "ports", &lab->port_count,
			"managers", &managers) ||
	    version != LAB_FILE_VERSION)
		return false;
	lab->private_state = private_state;
	lab->socket_name = lab_text(lab, "%s", socket_name);
	lab->client_library = lab_text(lab, "%s", client_library);
	lab->devices_library = devices_library ? lab_text(lab, "%s", devices_library) : NULL;
	json_array_foreach(managers, i, manager)
		if (!load_manager(lab, manager))
			return false;
	json_array_foreach(json_object_get(document, "etcd"), i, member)
		if (!load_etcd_member(lab, member))
			return false;
	return lab->manager_count && load_process(document, &lab->simulator);
}

int lab_load(struct lab *lab)
{
	const char *path = lab_text(lab, "%s/" LAB_FILE, lab->dir);
	json_t *document;

	if (access(path, F_OK) && errno == ENOENT)
		return 0;
	document = json_load_file(path, 0, NULL);
	lab->exists = document && load_document(lab, document);
	json_decref(document);
	if (!lab->exists)
		return lab_fail(lab,
				"%s is damaged or from another version; end this lab's ibsim, "
				"opensm and etcd yourself, then remove %s",
				path, lab->dir);
	return 0;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* A lab's list of managers. */
#include "cli/lab/managers.h"

#include <string.h>

#define MAX_NAME 32

struct manager *manager_add(struct lab *lab, const char *name)
{
	struct manager *manager = &lab->managers[lab->manager_count];
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_");

	if (!length || length > MAX_NAME || name[length]) {
		lab_fail(lab,
			 "\"%s\" cannot name a manager; use up to %d small letters, digits, '-' "
			 "and '_'",
			 name, MAX_NAME);
		return NULL;
	}
	if (lab->manager_count == LAB_MAX_MANAGERS) {
		lab_fail(lab, "a lab has at most %d subnet managers", LAB_MAX_MANAGERS);
		return NULL;
	}
	*manager = (struct manager){
		.name = lab_text(lab, "%s", name),
		.plugin = true,
		.opensm_options = json_object(),
		.plugin_options = json_object(),
	};
	lab->manager_count++;
	return manager;
}

void lab_forget_managers(struct lab *lab)
{
	for (size_t i = 0; i < lab->manager_count; i++) {
		json_decref(lab->managers[i].opensm_options);
		json_decref(lab->managers[i].plugin_options);
	}
	lab->manager_count = 0;
}

struct manager *lab_find_manager(struct lab *lab, const char *name)
{
	for (size_t i = 0; i < lab->manager_count; i++)
		if (!strcmp(lab->managers[i].name, name))
			return &lab->managers[i];
	return NULL;
}

struct manager *lab_require_manager(struct lab *lab, const char *name)
{
	struct manager *manager = lab_find_manager(lab, name);

	if (!manager)
		lab_fail(lab, "the lab has no subnet manager named \"%s\"; `lab status` lists them",
			 name);
	return manager;
}

const char *manager_path(struct lab *lab, const struct manager *manager, const char *name)
{
	return lab_text(lab, "%s/sm/%s/%s", lab->dir, manager->name, name);
}

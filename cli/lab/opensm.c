/* SPDX-License-Identifier: BSD-2-Clause */
/* Starts and ends a manager's OpenSM. */
#include "cli/lab/lab.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"

#define PLUGIN_FILE "libosmtenant.so"
#define STOP_GRACE (20 * SECOND)

/* A link beside the manager's files spares LD_LIBRARY_PATH the rest of the plugin's folder. */
static int link_plugin(struct lab *lab, const struct manager *manager)
{
	const char *link = manager_path(lab, manager, "lib/" PLUGIN_FILE);
	const char *plugin = lab_text(lab, "%s/" PLUGIN_FILE, library_folder(lab));

	if (access(plugin, R_OK))
		return lab_fail(lab,
				"cannot read the plugin %s: %s; build or install it, or set "
				"IBTENANT_LIB_DIR to its folder",
				plugin, strerror(errno));
	unlink(link);
	if (symlink(plugin, link))
		return lab_fail(lab, "cannot create %s: %s", link, strerror(errno));
	return 0;
}

static int launch_opensm(struct lab *lab, struct manager *manager, const char *program)
{
	const char *argv[] = { program, "--config", "opensm.conf", NULL };
	const char *libraries = getenv("LD_LIBRARY_PATH");
	struct environment settings = { 0 };
	struct launch launch = {
		.argv = argv,
		.settings = &settings,
		.folder = manager_path(lab, manager, ""),
		.input = "/dev/null",
		.output = manager_path(lab, manager, "output.log"),
	};
	int error = simulator_environment(lab, manager->node, &settings);

	array_add(&settings, "OSM_CACHE_DIR=.");
	array_add(&settings, "OSM_TMP_DIR=.");
	array_add(&settings, libraries && *libraries ?
				     lab_text(lab, "LD_LIBRARY_PATH=lib:%s", libraries) :
				     "LD_LIBRARY_PATH=lib");
	manager->log_start = manager_log_size(lab, manager);
	if (!error) {
		error = process_start(&launch, &manager->process);
		if (error)
			error = lab_fail(lab, "cannot run %s: %s", program, strerror(-error));
	}
	array_free(&settings);
	return error;
}

int opensm_start(struct lab *lab, struct manager *manager)
{
	const char *folder = manager_path(lab, manager, "lib");
	int error = folder_make(folder, 0700);
	char program[PATH_MAX];

	if (error)
		return lab_fail(lab, "cannot create %s: %s", folder, strerror(-error));
	if (program_find("opensm", program))
		return lab_fail(lab, "cannot find opensm; install the opensm package");
	if ((manager->plugin && link_plugin(lab, manager)) || config_write(lab, manager) ||
	    simulator_drop_dead_clients(lab) || launch_opensm(lab, manager, program))
		return -1;
	if (!lab_save(lab))
		return 0;
	process_stop(&manager->process, 0);
	return -1;
}

int opensm_stop(struct lab *lab, struct manager *manager, bool kill_at_once)
{
	int error = process_stop(&manager->process, kill_at_once ? 0 : STOP_GRACE);

	if (error)
		return lab_fail(lab, "cannot end opensm, process %d: %s", (int)manager->process.pid,
				strerror(-error));
	/* What the simulator's library leaves after a kill. */
	folder_remove(
		manager_path(lab, manager, lab_text(lab, "sys-%d", (int)manager->process.pid)));
	manager->process = (struct process){ 0 };
	return 0;
}

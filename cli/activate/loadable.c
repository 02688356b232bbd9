/* SPDX-License-Identifier: BSD-2-Clause */
/* Asks OpenSM's dynamic loader for the plugin. */
#include "cli/activate/loadable.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/file.h"

#define PLUGIN_FILE "libosmtenant.so"
#define MAX_PLUGIN ((size_t)256 << 20)

/* As `ldd -r` does: the loader searches where dlopen() would, reports, and runs nothing. */
static const char *const loader_trace[] = { ("LD_PRELOAD=" PLUGIN_FILE),
					    "LD_TRACE_LOADED_OBJECTS=1", "LD_BIND_NOW=1",
					    "LD_WARN=1", NULL };

/* The trace has the line "\tlibosmtenant.so => PATH (0xADDRESS)". */
static bool locate_plugin(struct cli *cli, const char *trace, struct installation *found)
{
	static const char lead[] = "\t" PLUGIN_FILE " => ";
	const char *start = strstr(trace, lead);
	const char *end = start ? strstr(start, " (0x") : NULL;

	if (!end)
		return cli_refuse(cli,
				  "%s would not find " PLUGIN_FILE
				  "; install the plugin in a folder that the "
				  "dynamic loader searches (see ld.so(8)), and run ldconfig",
				  found->opensm.path);
	start += strlen(lead);
	snprintf(found->plugin, sizeof(found->plugin), "%.*s", (int)(end - start), start);
	return true;
}

static bool check_plugin_version(struct cli *cli, const struct installation *found)
{
	char built_for[sizeof(found->opensm.version)];
	struct buf bytes = { 0 };
	int error = file_read(found->plugin, MAX_PLUGIN, &bytes);

	opensm_find_version(&bytes, built_for, sizeof(built_for));
	buf_free(&bytes);
	if (error)
		cli_fail(cli, "cannot read %s: %s", found->plugin, strerror(-error));
	else if (strcmp(built_for, found->opensm.version) != 0)
		cli_fail(cli,
			 "%s was built for %s, but %s is %s; build it against that version or, for "
			 "NVIDIA's OpenSM, use 'ibtenant render' instead",
			 found->plugin, built_for[0] ? built_for : "no OpenSM", found->opensm.path,
			 found->opensm.version);
	return !error && !strcmp(built_for, found->opensm.version);
}

static bool check_linking(struct cli *cli, const char *trace, const struct installation *found)
{
	const char *problem = strstr(trace, "not found");

	if (!problem)
		problem = strstr(trace, "undefined symbol");
	if (!problem)
		return true;
	while (problem > trace && !strchr("\t\n", problem[-1]))
		problem--;
	return cli_refuse(cli, "%s could not load %s (%.*s); build the plugin again for this host",
			  found->opensm.path, found->plugin, (int)strcspn(problem, "\t\n"),
			  problem);
}

static void warn_of_library_path(struct cli *cli, const char *plugin)
{
	const char *folders = getenv("LD_LIBRARY_PATH");
	const char *slash = strrchr(plugin, '/');

	if (folders && slash && memmem(folders, strlen(folders), plugin, (size_t)(slash - plugin)))
		diag_warning(&cli->diags, WHOLE_FILE(plugin),
			     "found through LD_LIBRARY_PATH; set that for OpenSM's service too");
}

bool opensm_is_installed(struct cli *cli, const char *opensm, struct installation *found)
{
	int error = opensm_program_find(opensm, &found->opensm);

	if (error == -ENOENT && !opensm)
		cli_fail(cli,
			 "cannot find opensm; run this on the subnet manager's host, or name the "
			 "program with --opensm");
	else if (error)
		cli_fail(cli, "cannot run %s: %s; name OpenSM's program with --opensm",
			 found->opensm.path, strerror(-error));
	else if (!found->opensm.version[0])
		cli_fail(cli,
			 "%s does not give an OpenSM version; name OpenSM's program with --opensm",
			 found->opensm.path);
	return !error && found->opensm.version[0];
}

bool plugin_is_loadable(struct cli *cli, struct installation *found)
{
	struct buf trace = { 0 };
	int error = opensm_program_run(&found->opensm, loader_trace, &trace);
	bool loadable;

	if (error)
		cli_fail(cli, "cannot trace %s: %s", found->opensm.path, strerror(-error));
	loadable = !error && locate_plugin(cli, buf_text(&trace), found) &&
		   check_plugin_version(cli, found) && check_linking(cli, buf_text(&trace), found);
	buf_free(&trace);
	if (loadable)
		warn_of_library_path(cli, found->plugin);
	return loadable;
}

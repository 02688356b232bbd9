/* SPDX-License-Identifier: BSD-2-Clause */
/* Asks OpenSM for its version, and its dynamic loader for the plugin. */
#include "cli/activate/loadable.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/lab/process.h"
#include "lib/clock.h"
#include "lib/file.h"

#define PLUGIN_FILE "libosmtenant.so"
#define VERSION_PREFIX "OpenSM "
#define MAX_OUTPUT ((size_t)1 << 20)
#define MAX_PLUGIN ((size_t)256 << 20)
#define TIMEOUT (30 * SECOND)

static const char *const plain_run[] = { "LD_PRELOAD", NULL };
/* As `ldd -r` does: the loader searches where dlopen() would, reports, and runs nothing. */
static const char *const loader_trace[] = { ("LD_PRELOAD=" PLUGIN_FILE),
					    "LD_TRACE_LOADED_OBJECTS=1", "LD_BIND_NOW=1",
					    "LD_WARN=1", NULL };

static int wait_for_exit(const struct process *process)
{
	struct patience patience = patience_for(TIMEOUT);

	while (waitpid(process->pid, NULL, WNOHANG) == 0) {
		if (!patience_wait(&patience)) {
			process_stop(process, 0);
			return -ETIMEDOUT;
		}
	}
	return 0;
}

/* Collects what `opensm --version` prints. Given its real options, it would print their keys. */
static bool ask(struct cli *cli, const char *opensm, const char *const *environment,
		struct buf *output)
{
	const char *argv[] = { opensm, "--config", "/dev/null", "--version", NULL };
	int fd = memfd_create("opensm-output", MFD_CLOEXEC);
	int error = fd < 0 ? -errno : 0;
	struct buf settings = { 0 };
	struct process process;
	char path[32];
	const struct launch launch = {
		.argv = argv, .settings = &settings, .input = "/dev/null", .output = path
	};

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	while (*environment)
		settings_add(&settings, *environment++);
	error = error ? error : process_start(&launch, &process);
	error = error ? error : wait_for_exit(&process);
	error = error ? error : file_read_fd(fd, MAX_OUTPUT, output);
	if (fd >= 0)
		close(fd);
	buf_free(&settings);
	if (error)
		cli_fail(cli, "cannot run %s: %s; name OpenSM's program with --opensm", opensm,
			 strerror(-error));
	return !error;
}

/* Copies the first "OpenSM 3.3.23" of a program's output or a library's bytes, or else "". */
static void find_version(const struct buf *bytes, char *out, size_t size)
{
	const char *at = buf_text(bytes), *end = at + bytes->length;
	size_t prefix = strlen(VERSION_PREFIX);

	while ((at = memmem(at, (size_t)(end - at), VERSION_PREFIX, prefix)) &&
	       !isdigit((unsigned char)at[prefix]))
		at += prefix;
	snprintf(out, size, "%.*s", at ? (int)strcspn(at, "\n") : 0, at ? at : "");
}

static bool read_opensm_version(struct cli *cli, struct installation *found)
{
	struct buf output = { 0 };
	bool ran = ask(cli, found->opensm, plain_run, &output);

	find_version(&output, found->version, sizeof(found->version));
	buf_free(&output);
	if (ran && !found->version[0])
		cli_fail(cli,
			 "%s does not give an OpenSM version; name OpenSM's program with --opensm",
			 found->opensm);
	return ran && found->version[0];
}

/* The trace has the line "\tlibosmtenant.so => PATH (0xADDRESS)". */
static bool locate_plugin(struct cli *cli, const char *trace, struct installation *found)
{
	static const char lead[] = "\t" PLUGIN_FILE " => ";
	const char *start = strstr(trace, lead);
	const char *end = start ? strstr(start, " (0x") : NULL;

	if (!end) {
		cli_fail(cli,
			 "%s would not find " PLUGIN_FILE
			 "; install the plugin in a folder that the "
			 "dynamic loader searches (see ld.so(8)), and run ldconfig",
			 found->opensm);
		return false;
	}
	start += strlen(lead);
	snprintf(found->plugin, sizeof(found->plugin), "%.*s", (int)(end - start), start);
	return true;
}

static bool check_plugin_version(struct cli *cli, const struct installation *found)
{
	char built_for[sizeof(found->version)];
	struct buf bytes = { 0 };
	int error = file_read(found->plugin, MAX_PLUGIN, &bytes);

	find_version(&bytes, built_for, sizeof(built_for));
	buf_free(&bytes);
	if (error)
		cli_fail(cli, "cannot read %s: %s", found->plugin, strerror(-error));
	else if (strcmp(built_for, found->version) != 0)
		cli_fail(cli,
			 "%s was built for %s, but %s is %s; build it against that version or, for "
			 "NVIDIA's OpenSM, use 'ibtenant render' instead",
			 found->plugin, built_for[0] ? built_for : "no OpenSM", found->opensm,
			 found->version);
	return !error && !strcmp(built_for, found->version);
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
	cli_fail(cli, "%s could not load %s (%.*s); build the plugin again for this host",
		 found->opensm, found->plugin, (int)strcspn(problem, "\t\n"), problem);
	return false;
}

static void warn_of_library_path(struct cli *cli, const char *plugin)
{
	const char *folders = getenv("LD_LIBRARY_PATH");
	const char *slash = strrchr(plugin, '/');

	if (folders && slash && memmem(folders, strlen(folders), plugin, (size_t)(slash - plugin)))
		diag_warning(&cli->diags, WHOLE_FILE(plugin),
			     "found through LD_LIBRARY_PATH; set that for OpenSM's service too");
}

bool plugin_is_loadable(struct cli *cli, const char *opensm, struct installation *found)
{
	struct buf trace = { 0 };
	bool loadable;

	if (opensm) {
		snprintf(found->opensm, sizeof(found->opensm), "%s", opensm);
	} else if (program_find("opensm", found->opensm)) {
		cli_fail(cli,
			 "cannot find opensm; run this on the subnet manager's host, or name the "
			 "program with --opensm");
		return false;
	}
	loadable = read_opensm_version(cli, found) &&
		   ask(cli, found->opensm, loader_trace, &trace) &&
		   locate_plugin(cli, buf_text(&trace), found) &&
		   check_plugin_version(cli, found) && check_linking(cli, buf_text(&trace), found);
	buf_free(&trace);
	if (loadable)
		warn_of_library_path(cli, found->plugin);
	return loadable;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads OpenSM's systemd units, and the command lines of running OpenSMs. */
#include "cli/common/opensm_unit.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/common/paths.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define DEFAULT_CACHE "/var/cache/opensm"
#define CACHE_SETTING "OSM_CACHE_DIR="
#define MAX_TEXT ((size_t)1 << 20)
#define WORD_SEPARATORS " \t\r\"'"

static const char *const unit_folders[] = { DROP_IN_FOLDER, "/usr/local/lib/systemd/system",
					    "/usr/lib/systemd/system", "/lib/systemd/system" };

static bool find_unit(const char *root, const char *name, char path[PATH_MAX])
{
	for (size_t i = 0; i < ARRAY_SIZE(unit_folders); i++)
		if (snprintf(path, PATH_MAX, "%s%s/%s", root, unit_folders[i], name) < PATH_MAX &&
		    !access(path, F_OK))
			return true;
	return false;
}

enum unit_kind opensm_unit_kind(const char *root)
{
	char path[PATH_MAX];

	if (find_unit(root, "opensm@.service", path))
		return UNIT_PER_PORT;
	return find_unit(root, "opensm.service", path) ? UNIT_SINGLE : UNIT_NONE;
}

/* The file that `word` of OpenSM's command line names with -F or --config, or NULL. */
static const char *conf_argument(const char *previous, const char *word)
{
	static const char *const options[] = { "--config", "-config", "-F" };

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		size_t length = strlen(options[i]);

		if (!strcmp(previous, options[i]))
			return word;
		if (!strncmp(word, options[i], length) && word[length])
			return word + length + (word[length] == '=');
	}
	return NULL;
}

struct unit_reader {
	const char *root;
	const char *default_conf;
	char instance[GUID_TEXT_SIZE];
	struct opensm_files *files;
};

/* A path that is too long becomes "", which opens nothing. */
static void take_path(const struct unit_reader *reader, const char *path, char out[PATH_MAX])
{
	const char *mark = strcasestr(path, "%i");
	int before = (int)(mark ? (size_t)(mark - path) : strlen(path));

	if (snprintf(out, PATH_MAX, "%s%.*s%s%s", reader->root, before, path,
		     mark ? reader->instance : "", mark ? mark + 2 : "") >= PATH_MAX)
		out[0] = '\0';
}

static void read_unit_line(const struct unit_reader *reader, char *line)
{
	char *rest, *key = strtok_r(line, "= \t", &rest), *word;
	bool is_command = key && !strcmp(key, "ExecStart");
	const char *previous = "", *conf;

	if (is_command)
		take_path(reader, reader->default_conf, reader->files->conf);
	else if (!key || strcmp(key, "Environment") != 0)
		return;
	for (; (word = strtok_r(NULL, WORD_SEPARATORS, &rest)); previous = word) {
		conf = is_command ? conf_argument(previous, word) : NULL;
		if (conf && conf[0] == '/')
			take_path(reader, conf, reader->files->conf);
		else if (!strncmp(word, CACHE_SETTING, strlen(CACHE_SETTING)))
			take_path(reader, word + strlen(CACHE_SETTING), reader->files->cache);
	}
}

static void read_unit(const struct unit_reader *reader, const char *path)
{
	struct buf text = { 0 };
	char *rest = file_read(path, MAX_TEXT, &text) ? NULL : text.data, *line;

	for (char *at = rest; at && (at = strstr(at, "\\\n"));)
		memset(at, ' ', 2);
	while ((line = strsep(&rest, "\n")))
		read_unit_line(reader, line);
	buf_free(&text);
}

static void read_drop_ins(const struct unit_reader *reader, const char *name)
{
	char pattern[PATH_MAX];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s" DROP_IN_FOLDER "/%s.d/*.conf", reader->root, name);
	if (glob(pattern, 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		read_unit(reader, found.gl_pathv[i]);
	globfree(&found);
}

void opensm_unit_files(const char *root, const struct opensm_program *program, uint64_t guid,
		       struct opensm_files *files)
{
	struct unit_reader reader = { .root = root, .default_conf = program->conf, .files = files };
	bool per_port = opensm_unit_kind(root) == UNIT_PER_PORT;
	const char *name = per_port ? "opensm@.service" : "opensm.service";
	char path[PATH_MAX], own_name[64];

	snprintf(own_name, sizeof(own_name), "opensm@%s.service",
		 guid_format(reader.instance, guid));
	take_path(&reader, program->conf, files->conf);
	take_path(&reader, DEFAULT_CACHE, files->cache);
	if (find_unit(root, name, path))
		read_unit(&reader, path);
	read_drop_ins(&reader, name);
	if (per_port)
		read_drop_ins(&reader, own_name);
}

static void take_variable(const char *name, char out[PATH_MAX])
{
	const char *value = getenv(name);

	if (value && *value)
		snprintf(out, PATH_MAX, "%s", value);
}

void opensm_files_from_environment(struct opensm_files *files)
{
	take_variable("IBTENANT_OPENSM_CONF", files->conf);
	take_variable("OSM_CACHE_DIR", files->cache);
	take_variable("IBTENANT_OPENSM_CACHE", files->cache);
}

static bool process_reads(long pid, const char *conf, const char *default_conf)
{
	const char *previous = "", *named = default_conf;
	struct buf words = { 0 };
	char path[PATH_MAX];
	bool reads;

	snprintf(path, sizeof(path), "/proc/%ld/cmdline", pid);
	reads = !file_read(path, MAX_TEXT, &words) && words.length &&
		!strcmp(basename(words.data), "opensm");
	for (size_t at = 0; reads && at < words.length; at += strlen(words.data + at) + 1) {
		const char *argument = conf_argument(previous, words.data + at);

		named = argument ? argument : named;
		previous = words.data + at;
	}
	reads = reads &&
		snprintf(path, sizeof(path), "/proc/%ld/%s/%s", pid,
			 named[0] == '/' ? "root" : "cwd", named) < PATH_MAX &&
		folders_are_one(path, conf);
	buf_free(&words);
	return reads;
}

int opensm_process_reading(const char *conf, const struct opensm_program *program)
{
	long pid = 0;
	glob_t found;

	if (glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &found))
		return 0;
	for (size_t i = 0; !pid && i < found.gl_pathc; i++) {
		pid = strtol(basename(found.gl_pathv[i]), NULL, 10);
		pid = process_reads(pid, conf, program->conf) ? pid : 0;
	}
	globfree(&found);
	return (int)pid;
}

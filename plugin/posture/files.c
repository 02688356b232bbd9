/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the files and folders through which another user could change the policy or read a key. */
#include "plugin/posture/files.h"

#include <dirent.h>
#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/store/folder_store.h"
#include "lib/base/file.h"
#include "plugin/posture/conf.h"

/* Of symbolic links, one behind the other; the kernel's own limit. */
#define MAX_LINKS 40

static void blame(json_t **found, const char *path, const struct stat *status)
{
	struct buf name = { 0 };

	text_escape(&name, path, strlen(path));
	*found = json_with(*found, buf_text(&name),
			   name.failed ? NULL :
					 json_sprintf("mode %o, owner %u", status->st_mode & 0777,
						      status->st_uid));
	buf_free(&name);
}

static bool is_anothers(const struct stat *status)
{
	return status->st_uid && status->st_uid != geteuid();
}

/* Replaces the link at the end of `walked` by its target, which goes in front of `rest`. */
static bool follow_link(char *walked, char *rest)
{
	char target[PATH_MAX], joined[PATH_MAX];
	ssize_t length = readlink(walked, target, sizeof(target) - 1);

	if (length <= 0)
		return false;
	target[length] = '\0';
	if (path_join(joined, target, rest))
		return false;
	memcpy(rest, joined, strlen(joined) + 1);
	*(target[0] == '/' ? walked : strrchr(walked, '/')) = '\0';
	return true;
}

/* Moves the first name of `rest` to the end of `walked`. False when none is left, or fits. */
static bool step(char *walked, char *rest)
{
	const char *name = rest + strspn(rest, "/");
	size_t length = strcspn(name, "/"), used = strlen(walked);

	if (!length || used + 1 + length >= PATH_MAX)
		return false;
	if (length != 1 || *name != '.')
		(void)snprintf(walked + used, PATH_MAX - used, "/%.*s", (int)length, name);
	memmove(rest, name + length, strlen(name + length) + 1);
	return true;
}

/*
 * Whoever can write to a folder can replace all that lies behind it, so this goes the way that the
 * kernel goes to `path`. A sticky folder, such as /tmp, protects the entries that are ours.
 */
static void check_way(json_t **found, const char *path)
{
	char walked[PATH_MAX] = "", rest[PATH_MAX];
	bool in_shared_folder = false;
	struct stat status;
	int links = 0;

	if (*path != '/' && !getcwd(walked, sizeof(walked)))
		return;
	if (path_join(rest, *path == '/' ? "/" : walked, path))
		return;
	walked[0] = '\0';
	while (step(walked, rest) && lstat(*walked ? walked : "/", &status) == 0) {
		bool folder = S_ISDIR(status.st_mode), shared = folder && status.st_mode & S_IWOTH;

		if ((shared && !(status.st_mode & S_ISVTX)) ||
		    ((folder || in_shared_folder) && is_anothers(&status)))
			blame(found, *walked ? walked : "/", &status);
		in_shared_folder = shared;
		if (S_ISLNK(status.st_mode) && (++links > MAX_LINKS || !follow_link(walked, rest)))
			return;
	}
}

static void check_mode(json_t **found, const char *path, mode_t forbidden)
{
	struct stat status;

	if (stat(path, &status) == 0 && status.st_mode & forbidden)
		blame(found, path, &status);
}

static void check_file(json_t **found, const char *folder, const char *name, mode_t forbidden)
{
	char path[PATH_MAX];

	if (name && path_join(path, folder, name))
		return;
	check_way(found, name ? path : folder);
	check_mode(found, name ? path : folder, forbidden);
}

static bool is_policy_name(const char *name)
{
	const char *suffix = strrchr(name, '.');

	return suffix && strcmp(suffix, ".conf") == 0;
}

/* Appends the subfolders' paths, each with its NUL, to `subfolders` unless that is NULL. */
static void check_policy_entries(json_t **found, const char *folder, struct buf *subfolders)
{
	DIR *entries = opendir(folder);
	const struct dirent *entry;
	char path[PATH_MAX];
	struct stat status;

	check_file(found, folder, NULL, S_IWOTH);
	while (entries && (entry = readdir(entries))) {
		if (entry->d_name[0] == '.' || path_join(path, folder, entry->d_name))
			continue;
		if (is_policy_name(entry->d_name) && entry->d_type == DT_REG)
			check_mode(found, path, S_IWOTH);
		else if (subfolders && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
			buf_add(subfolders, path, strlen(path) + 1);
		else if (is_policy_name(entry->d_name))
			check_file(found, path, NULL, S_IWOTH);
	}
	if (entries)
		closedir(entries);
}

/* What is on the disk counts, not what is in force: an empty subfolder can be given a file. */
static void check_policy_folder(json_t **found, const char *folder)
{
	struct buf subfolders = { 0 };

	check_policy_entries(found, folder, &subfolders);
	for (size_t at = 0; at < subfolders.length; at += strlen(subfolders.data + at) + 1)
		check_policy_entries(found, subfolders.data + at, NULL);
	if (subfolders.failed) {
		json_decref(*found);
		*found = NULL;
	}
	buf_free(&subfolders);
}

/* OpenSM makes its files readable by all each time it writes them, so a private folder will do. */
static void check_secret(json_t **found, const char *path)
{
	char real[PATH_MAX], folder[PATH_MAX];
	struct stat status;

	if (!realpath(path, real))
		return;
	memcpy(folder, real, strlen(real) + 1);
	if (stat(dirname(folder), &status) != 0 || status.st_mode & S_IXOTH)
		check_mode(found, real, S_IROTH);
}

static bool has_secrets(const osm_subn_opt_t *opensm)
{
	return opensm->m_key || opensm->cc_key || !opensm_key_is_default(opensm->sm_key) ||
	       !opensm_key_is_default(opensm->sa_key);
}

/* On the disk's thread. */
static json_t *find_open_files(const json_t *question)
{
	static const char *const state_files[] = { NULL, "audit", "policy", "policy/state",
						   STORE_PARTITION_FILE };
	const char *state_dir = json_member_text(question, "state", "");
	const char *config = json_member_text(question, "config", NULL);
	const char *store_key = json_member_text(question, "store_key", NULL);
	json_t *found = json_object(), *secret;
	size_t at;

	check_policy_folder(&found, json_member_text(question, "policy", ""));
	for (size_t i = 0; i < ARRAY_SIZE(state_files); i++)
		check_file(&found, state_dir, state_files[i], S_IWGRP | S_IWOTH);
	check_file(&found, state_dir, "audit.key", S_IRWXG | S_IRWXO);
	if (store_key)
		check_file(&found, store_key, NULL, S_IRWXO);
	if (config)
		check_file(&found, config, NULL, S_IWOTH);
	json_array_foreach(json_object_get(question, "secrets"), at, secret)
		if (json_is_string(secret))
			check_secret(&found, json_string_value(secret));
	return found;
}

/* A path need not be UTF-8. */
static json_t *path_if(bool wanted, const char *path)
{
	return wanted && path ? json_string_nocheck(path) : json_null();
}

int posture_open_files(struct plugin *plugin, json_t **found)
{
	const osm_subn_opt_t *opensm = &plugin->osm->subn.opt;
	const char *cache_dir = getenv("OSM_CACHE_DIR");
	const char *store_key = plugin->engine.options.store.key;
	bool secrets = has_secrets(opensm), has_cache;
	char cache[PATH_MAX];

	has_cache = !path_join(cache, cache_dir && *cache_dir ? cache_dir : OSM_DEFAULT_CACHE_DIR,
			       "guid2mkey");
	/* OpenSM logs the sa_key when a host sends a wrong one, and the m_key when debugging. */
	return folder_store_look(
		plugin->engine.store, find_open_files,
		json_pack("{so so so so s[ooo]}", "store_key", path_if(*store_key, store_key),
			  "policy", path_if(true, plugin->engine.options.policy_dir), "state",
			  path_if(true, plugin->engine.options.state_dir), "config",
			  path_if(true, opensm->config_file), "secrets",
			  path_if(secrets, opensm->config_file), path_if(secrets, opensm->log_file),
			  path_if(opensm->m_key && has_cache, cache)),
		found);
}

static void check_standard_output(json_t **found)
{
	struct stat output, null;

	if (fstat(STDOUT_FILENO, &output) != 0)
		return;
	if (S_ISREG(output.st_mode))
		check_secret(found, "/proc/self/fd/1");
	else if (!S_ISCHR(output.st_mode) || stat("/dev/null", &null) != 0 ||
		 output.st_rdev != null.st_rdev)
		*found = json_with(*found, "standard output",
				   json_string("the journal, a pipe or a terminal"));
}

/* OpenSM prints each option that differs from its default, before it loads any plugin. */
json_t *posture_key_outputs(const struct plugin *plugin)
{
	json_t *found = json_object();

	if (!has_secrets(&plugin->osm->subn.opt))
		return found;
	check_standard_output(&found);
	if (!dlsym(RTLD_DEFAULT, "osmredact_loaded"))
		found = json_with(found, "syslog", json_string("libosmredact.so is not preloaded"));
	return found;
}

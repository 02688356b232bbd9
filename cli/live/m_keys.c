/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads M_Keys from a key file, or from OpenSM's options and cache. */
#include "cli/live/m_keys.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/ib/opensm_conf.h"
#include "lib/ib/topology.h"

struct key_options {
	bool found;
	bool no_lookup;
	bool is_public;
};

/* Takes a line that is a number alone, or opensm.conf's "m_key NUMBER". The last one counts. */
static void parse_options(const struct buf *text, uint64_t *m_key, struct key_options *options)
{
	size_t mark = text_bom_length(text->data, text->length);
	struct opensm_conf conf = { .text = text->data + mark, .size = text->length - mark };

	while (opensm_conf_next(&conf)) {
		if (!strcmp(conf.key, "m_key"))
			options->found |= opensm_conf_number(conf.value, m_key);
		else if (!strcmp(conf.key, "m_key_lookup"))
			options->no_lookup = strcmp(conf.value, "TRUE") != 0;
		else
			options->found |= parse_u64(strsep(&conf.key, "\r"), m_key);
	}
	explicit_bzero(&conf, sizeof(conf));
}

static bool read_options(struct m_keys *keys, const char *path, struct key_options *options,
			 struct diags *diags)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct buf text = { 0 };
	int error = fd < 0 ? -errno : file_read_fd(fd, OPENSM_CONF_MAX_SIZE, &text);
	struct stat status;

	if (error)
		diag_error(diags, WHOLE_FILE(path), "cannot read the M_Key: %s", strerror(-error));
	else if (text.length)
		parse_options(&text, &keys->configured, options);
	options->is_public = !error && keys->configured && !fstat(fd, &status) &&
			     S_ISREG(status.st_mode) && (status.st_mode & S_IROTH);
	if (fd >= 0)
		close(fd);
	if (text.data)
		explicit_bzero(text.data, text.length);
	buf_free(&text);
	return !error;
}

bool m_keys_from_file(struct m_keys *keys, const char *path, struct diags *diags)
{
	struct key_options options = { 0 };

	if (read_options(keys, path, &options, diags) && !options.found)
		diag_error(
			diags, WHOLE_FILE(path),
			"no M_Key here; write it alone on a line, as 0x and up to 16 hex digits, "
			"or give an opensm.conf that sets m_key");
	if (options.is_public)
		diag_warning(diags, WHOLE_FILE(path),
			     "every user can read this M_Key; chmod 600 the file");
	return options.found;
}

static int compare_cached(const void *a, const void *b)
{
	const struct cache_line *one = a, *other = b;

	return one->guid != other->guid ? COMPARE(one->guid, other->guid) :
					  COMPARE(one->port, other->port);
}

static bool read_cache(const char *folder, const char *name, bool has_key, struct cache_lines *out,
		       struct diags *diags)
{
	char path[PATH_MAX], *rest, *line;
	struct buf text = { 0 };
	int error = path_join(path, folder, name);

	error = error ? error : file_read(path, TOPOLOGY_MAX_BYTES, &text);
	for (rest = error ? NULL : text.data; (line = strsep(&rest, "\n"));) {
		struct cache_line entry = { .guid = strtoull(line, &line, 0) };

		if (*line == ':')
			entry.port = strtoull(line + 1, &line, 0);
		entry.value = strtoull(line, NULL, 0);
		if (entry.guid)
			array_add(out, entry);
	}
	buf_free(&text);
	array_sort(out, compare_cached);
	error = out->failed ? -ENOMEM : error;
	/* The folder is private even on a fabric with no M_Key, where nothing in it is needed. */
	if (error == -ENOENT || (error == -EACCES && !has_key))
		return true;
	if (error)
		diag_error(diags, WHOLE_FILE(folder),
			   "cannot read OpenSM's %s: %s; run this as root, or give --m-key-file",
			   name, strerror(-error));
	return !error;
}

bool m_keys_from_opensm(struct m_keys *keys, const struct opensm_files *files, struct diags *diags)
{
	struct key_options options = { 0 };

	if ((!access(files->conf, F_OK) || errno != ENOENT) &&
	    !read_options(keys, files->conf, &options, diags))
		return false;
	return options.no_lookup || !files->cache[0] ||
	       (read_cache(files->cache, GUID2MKEY_FILE, keys->configured, &keys->by_guid, diags) &&
		read_cache(files->cache, "neighbors", keys->configured, &keys->neighbors, diags));
}

void m_keys_free(struct m_keys *keys)
{
	array_free(&keys->by_guid);
	array_free(&keys->neighbors);
}

static bool look_up(const struct cache_lines *cache, uint64_t guid, uint64_t port, uint64_t *value)
{
	const struct cache_line wanted = { .guid = guid, .port = port };
	const struct cache_line *found = array_find(cache, &wanted, compare_cached);

	*value = found ? found->value : 0;
	return found;
}

bool m_keys_remembered(const struct m_keys *keys, uint64_t guid, uint64_t *key)
{
	return look_up(&keys->by_guid, guid, 0, key);
}

bool m_keys_remember_another(const struct m_keys *keys, uint64_t key)
{
	array_for_each(line, &keys->by_guid)
		if (line->value != key)
			return true;
	return false;
}

uint64_t m_keys_for_route(const struct m_keys *keys, uint64_t local_guid,
			  const struct dr_path *route)
{
	uint64_t guid = local_guid, key;

	for (int hop = 1; hop <= route->hop_count; hop++)
		look_up(&keys->neighbors, guid, route->path[hop], &guid);
	/* A device that had no key takes any, and may have been given the configured one since. */
	return m_keys_remembered(keys, guid, &key) && key ? key : keys->configured;
}

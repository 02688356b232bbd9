/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads and edits opensm.conf. */
#include "cli/activate/conf.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/common/paths.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/ib/opensm_conf.h"

#define MAX_BACKUPS 1000
#define PRIVATE_MODE 0600
#define PUBLIC_MODE 0644

/* Where a value is, as offsets into the text. */
struct setting {
	uint32_t line; /* 0 if the key is not set */
	size_t start;
	size_t end;
	bool cut; /* its line is too long for OpenSM */
};

static bool check_text(struct conf *conf)
{
	const char *text = buf_text(&conf->original);

	if (!opensm_conf_is_readable(text, conf->original.length)) {
		diag_error(conf->diags, WHOLE_FILE(conf->path),
			   "OpenSM cannot read this; save it as ASCII or UTF-8, with LF line ends");
		return false;
	}
	if (text_bom_length(text, conf->original.length))
		diag_warning(conf->diags, ((struct place){ conf->path, 1 }),
			     "OpenSM ignores a line that starts with a byte order mark; remove it");
	return true;
}

bool conf_read(struct conf *conf, const char *path, struct diags *diags)
{
	int error = path_make_absolute(path, conf->path) ? 0 : -ENAMETOOLONG;

	conf->diags = diags;
	conf->arena = arena_new();
	conf->exists = !error && (!lstat(conf->path, &conf->status) || errno != ENOENT);
	if (conf->exists)
		error = file_read(conf->path, OPENSM_CONF_MAX_SIZE, &conf->original);
	buf_puts(&conf->text, buf_text(&conf->original));
	if (!conf->arena || conf->text.failed)
		error = -ENOMEM;
	if (error)
		diag_error(
			diags, WHOLE_FILE(path),
			"cannot read it: %s; run this as root, or name OpenSM's options file with "
			"--opensm-conf",
			error == -EINVAL ? "not a regular file" : strerror(-error));
	return !error && check_text(conf);
}

void conf_free(struct conf *conf)
{
	buf_free(&conf->original);
	buf_free(&conf->text);
	arena_free(conf->arena);
}

/* The last mention wins. */
static struct setting find(const struct conf *conf, const char *key)
{
	struct opensm_conf at = { .text = conf->text.data, .size = conf->text.length };
	struct setting found = { 0 };

	while (opensm_conf_next(&at))
		if (!strcmp(at.key, key))
			found = (struct setting){ at.line, at.value_at,
						  at.value_at + strlen(at.value), at.cut };
	return found;
}

const char *conf_get(struct conf *conf, const char *key, const char *fallback)
{
	struct setting setting = find(conf, key);
	char *value = arena_strndup(conf->arena, buf_text(&conf->text) + setting.start,
				    setting.end - setting.start);

	if (!value)
		diag_no_memory(conf->diags);
	return value && *value && strcmp(value, "(null)") != 0 ? value : fallback;
}

struct place conf_place(const struct conf *conf, const char *key)
{
	return (struct place){ conf->path, find(conf, key).line };
}

static void append_line(struct buf *text, const char *key, const char *value)
{
	const char *line_end = strstr(buf_text(text), "\r\n") ? "\r\n" : "\n";

	if (text->length && text->data[text->length - 1] != '\n')
		buf_puts(text, line_end);
	buf_printf(text, "%s %s%s", key, value, line_end);
}

static void replace_value(struct buf *text, struct setting setting, const char *value)
{
	struct buf changed = { .failed = text->failed };

	buf_add(&changed, text->data, setting.start);
	if (!strchr(" \t\"'", text->data[setting.start - 1]))
		buf_putc(&changed, ' ');
	buf_puts(&changed, value);
	buf_puts(&changed, text->data + setting.end);
	buf_free(text);
	*text = changed;
}

bool conf_set(struct conf *conf, const char *key, const char *value)
{
	struct setting setting = find(conf, key);

	if (setting.line)
		replace_value(&conf->text, setting, value);
	else
		append_line(&conf->text, key, value);
	if (conf->text.failed) {
		diag_no_memory(conf->diags);
		return false;
	}
	if (!setting.cut && !find(conf, key).cut)
		return true;
	diag_error(conf->diags, ((struct place){ conf->path, setting.line }),
		   "the %s line would be longer than the %d bytes that OpenSM reads; move its "
		   "comment, or use shorter paths",
		   key, OPENSM_CONF_MAX_LINE);
	return false;
}

bool conf_drop_earlier(struct conf *conf, const char *key)
{
	struct opensm_conf at = { .text = conf->text.data, .size = conf->text.length };
	uint32_t last = find(conf, key).line;
	struct buf changed = { 0 };
	size_t copied = 0;

	while (opensm_conf_next(&at) && at.line < last) {
		const char *line_end = memrchr(at.text, '\n', at.value_at);
		size_t start = line_end ? (size_t)(line_end - at.text) + 1 : 0;

		if (strcmp(at.key, key) != 0 || at.cut)
			continue;
		buf_add(&changed, at.text + copied, start - copied);
		buf_putc(&changed, '#');
		copied = start;
	}
	buf_puts(&changed, buf_text(&conf->text) + copied);
	buf_free(&conf->text);
	conf->text = changed;
	return !changed.failed || !diag_no_memory(conf->diags);
}

static bool is_exposed(const struct conf *conf)
{
	return conf->holds_secrets && (conf->status.st_mode & S_IROTH);
}

/* Like file_publish(), but with the old file's owner and mode from the moment it has its name. */
static int publish_like_original(const struct conf *conf, const char *path, const struct buf *text)
{
	char staged[PATH_MAX];
	int error;

	if (snprintf(staged, sizeof(staged), "%s.new-%ld", path, (long)getpid()) >= PATH_MAX)
		return -ENAMETOOLONG;
	error = file_publish(staged, buf_text(text), text->length,
			     conf->exists || conf->holds_secrets ? PRIVATE_MODE : PUBLIC_MODE);
	if (!error && conf->exists &&
	    (chown(staged, conf->status.st_uid, conf->status.st_gid) ||
	     chmod(staged, is_exposed(conf) ? PRIVATE_MODE : conf->status.st_mode & ALLPERMS)))
		error = -errno;
	if (!error && rename(staged, path))
		error = -errno;
	if (error)
		unlink(staged);
	return error;
}

/* An earlier backup is never replaced: it may be the only copy from before the plugin. */
static int back_up(const struct conf *conf, char backup[PATH_MAX])
{
	struct stat taken;

	for (int number = 1; number <= MAX_BACKUPS; number++) {
		if (snprintf(backup, PATH_MAX, "%s.backup-%d", conf->path, number) >= PATH_MAX)
			return -ENAMETOOLONG;
		if (lstat(backup, &taken))
			return publish_like_original(conf, backup, &conf->original);
	}
	return -EEXIST;
}

bool conf_write(const struct conf *conf, char backup[PATH_MAX])
{
	const char *slash = strrchr(conf->path, '/');
	char folder[PATH_MAX];
	int error;

	if (!is_exposed(conf) && !strcmp(buf_text(&conf->text), buf_text(&conf->original)))
		return true;
	snprintf(folder, sizeof(folder), "%.*s/", (int)(slash - conf->path), conf->path);
	error = conf->exists ? back_up(conf, backup) : folder_make(folder, 0755);
	if (!error)
		error = publish_like_original(conf, conf->path, &conf->text);
	if (!error)
		error = folder_sync(folder);
	if (error)
		diag_error(conf->diags, WHOLE_FILE(conf->path),
			   "cannot write it: %s; run this as root, with room in its folder",
			   strerror(-error));
	return !error;
}

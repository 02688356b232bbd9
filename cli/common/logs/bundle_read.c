/* SPDX-License-Identifier: BSD-2-Clause */
/* Indexes a tar file, and refuses any that could show us one thing and `tar x` another. */
#include "cli/common/logs/bundle_read.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/logs/libarchive.h"
#include "lib/base/clock.h"
#include "lib/log/mount.h"

#define TAR_BLOCK 512
#define MAX_MEMBERS 1000000

struct packed_log {
	char *state_dir;
	const char *folder; /* within the bundle: the end of `state_dir` */
	struct ARRAY_OF(struct log_member) members;
	struct log_mount *mount;
};

struct log_bundle {
	struct log_bundle *next;
	int fd;
	struct packed_log logs[BUNDLE_MAX_LOGS];
	size_t count;
};

struct scan {
	struct cli *cli;
	const char *path;
	uint64_t size;
	struct archive *archive;
	struct log_bundle *bundle;
};

static bool refuse(const struct scan *scan, const char *why)
{
	return cli_refuse(scan->cli, "cannot read the bundle %s: %s", scan->path, why);
}

static bool refuse_member(const struct scan *scan, const char *name, const char *why)
{
	return cli_refuse(scan->cli, "cannot read the bundle %s: its member '%.200s' %s",
			  scan->path, name, why);
}

static bool refuse_format(const struct scan *scan)
{
	static const char *const packers[][2] = {
		{ "\x1f\x8b", "gunzip" },         { "\xfd\x37zXZ", "unxz" },
		{ "\x28\xb5\x2f\xfd", "unzstd" }, { "BZh", "bunzip2" },
		{ "PK\x03\x04", "unzip" },
	};
	char start[8] = "";

	if (pread(scan->bundle->fd, start, sizeof(start), 0) < 0)
		return refuse(scan, strerror(errno));
	for (size_t i = 0; i < ARRAY_SIZE(packers); i++)
		if (memcmp(start, packers[i][0], strlen(packers[i][0])) == 0)
			return cli_refuse(scan->cli,
					  "the bundle %s is compressed: run %s on it first",
					  scan->path, packers[i][1]);
	return cli_refuse(
		scan->cli,
		"%s is neither a state folder nor a tar file, as `ibtenant audit bundle` makes",
		scan->path);
}

/* Whether no part of it is empty, "." or "..". A folder's may end in a slash. */
static bool is_plain_name(const char *name)
{
	while (*name) {
		size_t length = strcspn(name, "/");

		if (length <= 2 && strspn(name, ".") == length)
			return false;
		name += length + (name[length] == '/');
	}
	return true;
}

/* The end of `name` that a state folder would know it by, or NULL if it is no part of a log. */
static const char *name_in_folder(const char *name)
{
	while (name && !log_name_is_public(name)) {
		name = strchr(name, '/');
		name = name ? name + 1 : NULL;
	}
	return name;
}

static struct packed_log *find_log(const struct scan *scan, const char *folder, size_t length)
{
	struct log_bundle *bundle = scan->bundle;
	struct packed_log *log = bundle->logs;

	for (; log < bundle->logs + bundle->count; log++)
		if (strlen(log->folder) == length && memcmp(log->folder, folder, length) == 0)
			return log;
	if (bundle->count == BUNDLE_MAX_LOGS) {
		cli_fail(scan->cli, "the bundle %s holds more than %d logs", scan->path,
			 BUNDLE_MAX_LOGS);
		return NULL;
	}
	if (asprintf(&log->state_dir, "%s%s%.*s", scan->path, length ? "/" : "", (int)length,
		     folder) < 0) {
		diag_no_memory(&scan->cli->diags);
		return NULL;
	}
	log->folder = log->state_dir + strlen(log->state_dir) - length;
	bundle->count++;
	return log;
}

static bool take_file(const struct scan *scan, const char *name, struct log_member member)
{
	const char *inner = name_in_folder(name);
	struct packed_log *log;

	if (strcmp(basename(name), LOG_PRIVATE_KEY) == 0)
		diag_warning(&scan->cli->diags, NOWHERE,
			     "%s holds the private key: hand over only what `ibtenant audit "
			     "bundle` makes",
			     scan->path);
	if (!inner)
		return true;
	log = find_log(scan, name, inner > name ? (size_t)(inner - name) - 1 : 0);
	if (!log)
		return false;
	memcpy(member.name, inner, strlen(inner) + 1);
	return array_add(&log->members, member) || refuse(scan, strerror(ENOMEM));
}

static bool take_entry(const struct scan *scan, struct archive_entry *entry)
{
	const char *name = libarchive.archive_entry_pathname(entry);
	/* Just after a header, libarchive has consumed all that comes before the content. */
	struct log_member member = { .fd = scan->bundle->fd,
				     .offset = (uint64_t)libarchive.archive_filter_bytes(
					     scan->archive, 0),
				     .size = (uint64_t)libarchive.archive_entry_size(entry) };

	if (__builtin_mul_overflow(libarchive.archive_entry_mtime(entry), SECOND, &member.time))
		member.time = INT64_MAX;
	if (!name)
		return refuse(scan, "a member has no name");
	while (strncmp(name, "./", 2) == 0)
		name += 2;
	if (strcmp(name, ".") != 0 && !is_plain_name(name))
		return refuse_member(scan, name, "has an absolute or indirect path");
	if (libarchive.archive_entry_hardlink(entry) || libarchive.archive_entry_symlink(entry))
		return refuse_member(scan, name, "is a link");
	if (libarchive.archive_entry_filetype(entry) == AE_IFDIR)
		return true;
	if (libarchive.archive_entry_filetype(entry) != AE_IFREG ||
	    libarchive.archive_entry_sparse_count(entry))
		return refuse_member(scan, name, "is not a plain file");
	if (member.offset > scan->size || member.size > scan->size - member.offset)
		return refuse_member(scan, name, "is cut short: copy the bundle again");
	return take_file(scan, name, member);
}

/* libarchive asks for no end mark, so a cut between two members would lose the rest unnoticed. */
static bool check_end(const struct scan *scan)
{
	static const char zeros[TAR_BLOCK];
	uint64_t at = (uint64_t)libarchive.archive_read_header_position(scan->archive);
	char block[TAR_BLOCK];
	ssize_t got;

	if (at + 2 * sizeof(block) > scan->size)
		return refuse(scan, "it is cut short: copy it again");
	for (; (got = pread(scan->bundle->fd, block, sizeof(block), (off_t)at)) > 0; at += got)
		if (memcmp(block, zeros, (size_t)got) != 0)
			return refuse(scan, "more follows the end of the tar file; if that is "
					    "another bundle, give it with --also");
	return !got || refuse(scan, strerror(errno));
}

static bool read_entries(const struct scan *scan)
{
	struct archive_entry *entry;
	size_t count = 0;
	int result;

	if (libarchive.archive_read_support_format_tar(scan->archive) != ARCHIVE_OK ||
	    libarchive.archive_read_open_fd(scan->archive, scan->bundle->fd, TAR_BLOCK) !=
		    ARCHIVE_OK)
		return refuse_format(scan);
	while ((result = libarchive.archive_read_next_header(scan->archive, &entry)) ==
	       ARCHIVE_OK) {
		if (++count > MAX_MEMBERS)
			return refuse(scan, "it has more than a million members");
		if (!take_entry(scan, entry))
			return false;
	}
	if (result == ARCHIVE_EOF)
		return check_end(scan);
	return cli_refuse(scan->cli, "cannot read the bundle %s: it is damaged or cut short (%s)",
			  scan->path, libarchive.archive_error_string(scan->archive));
}

static bool index_file(struct scan *scan)
{
	struct stat status;
	bool ok;

	scan->bundle->fd = open(scan->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (scan->bundle->fd < 0 || fstat(scan->bundle->fd, &status) < 0)
		return refuse(scan, strerror(errno));
	if (!S_ISREG(status.st_mode))
		return refuse(scan, "it is a pipe or a device: save it to a file first");
	scan->size = (uint64_t)status.st_size;
	scan->archive = libarchive.archive_read_new();
	ok = scan->archive ? read_entries(scan) : refuse(scan, strerror(ENOMEM));
	libarchive.archive_read_free(scan->archive);
	return ok;
}

static bool mount_log(const struct scan *scan, struct packed_log *log)
{
	struct log_member *members = log->members.items;
	size_t count = log->members.count;

	log->mount = log_mount(log->state_dir, members, count);
	if (!log->mount)
		return refuse(scan, strerror(ENOMEM));
	for (size_t i = 1; i < count; i++)
		if (strcmp(members[i - 1].name, members[i].name) == 0)
			return refuse_member(scan, members[i].name, "is there twice");
	return true;
}

static bool is_chosen(const struct packed_log *log, const char *only)
{
	size_t length = strlen(log->folder);

	return !*only || (strncmp(only, log->folder, length) == 0 &&
			  !only[length + strspn(only + length, "/")]);
}

bool log_bundle_open(struct cli *cli, const char *path, const char *only, struct log_bundle **list,
		     struct value_list *state_dirs)
{
	struct log_bundle *bundle = calloc(1, sizeof(*bundle));
	struct scan scan = { .cli = cli, .path = path, .bundle = bundle };
	bool found = false;

	if (!bundle)
		return refuse(&scan, strerror(ENOMEM));
	bundle->next = *list;
	*list = bundle;
	if (!libarchive_load(cli) || !index_file(&scan))
		return false;
	for (struct packed_log *log = bundle->logs; log < bundle->logs + bundle->count; log++) {
		if (!is_chosen(log, only))
			continue;
		if (!mount_log(&scan, log))
			return false;
		array_add(state_dirs, log->state_dir);
		found = true;
	}
	if (!found)
		cli_fail(cli, "there is no audit log in %s%s%s: `tar tf` lists what it holds", path,
			 *only ? "/" : "", only);
	return found;
}

void log_bundles_close(struct log_bundle *list)
{
	for (struct log_bundle *next; list; list = next) {
		next = list->next;
		for (size_t i = 0; i < list->count; i++) {
			log_unmount(list->logs[i].mount);
			array_free(&list->logs[i].members);
			free(list->logs[i].state_dir);
		}
		if (list->fd >= 0)
			close(list->fd);
		free(list);
	}
}

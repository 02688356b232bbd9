/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes a bundle: a tar file that is private from its first byte, and whole once it has a name. */
#include "cli/audit/bundle/write.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/logs/libarchive.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

#define COPY_SIZE (128 << 10)

static bool fail(struct cli *cli, const struct bundle_output *output, int err)
{
	if (err == -EEXIST && output->path)
		cli_fail(cli, "%s exists: remove it, or name another file", output->path);
	else
		cli_fail(cli, "cannot write the bundle to %s: %s",
			 output->path ? output->path : "standard output", strerror(-err));
	return false;
}

/* An unnamed file leaves nothing behind if we are killed, but NFS does not offer one. */
static int create_file(struct bundle_output *output)
{
	char copy[PATH_MAX];
	struct stat status;

	if (lstat(output->path, &status) == 0)
		return -EEXIST;
	if (errno != ENOENT)
		return -errno;
	if (output->path[strlen(output->path) - 1] == '/')
		return -EISDIR;
	snprintf(copy, sizeof(copy), "%s", output->path);
	snprintf(output->folder, sizeof(output->folder), "%s", dirname(copy));
	output->fd = open(output->folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (output->fd < 0 && errno == EOPNOTSUPP &&
	    !path_join(copy, output->folder, ".bundle-XXXXXX") &&
	    (output->fd = mkostemp(copy, O_CLOEXEC)) >= 0)
		memcpy(output->temporary, copy, sizeof(copy));
	return output->fd < 0 ? -errno : 0;
}

static bool make_private(struct cli *cli, const struct bundle_output *output)
{
	struct stat status;

	if (fstat(output->fd, &status) < 0)
		return fail(cli, output, -errno);
	if (!S_ISREG(status.st_mode))
		return true;
	if (status.st_size)
		return cli_refuse(cli,
				  "standard output is a file that is not empty: use --out FILE");
	/* Some file systems take any mode, and keep none. */
	(void)fchmod(output->fd, 0600);
	if (fstat(output->fd, &status) == 0 && !(status.st_mode & (S_IRWXG | S_IRWXO)))
		return true;
	return cli_refuse(cli, "cannot make %s private: write the bundle somewhere else",
			  output->path ? output->path : "standard output");
}

bool bundle_output_open(struct cli *cli, const char *path, struct bundle_output *output)
{
	int err;

	*output = (struct bundle_output){ .path = path, .fd = path ? -1 : STDOUT_FILENO };
	err = path ? create_file(output) : 0;
	return err ? fail(cli, output, err) : make_private(cli, output);
}

static int error_of(struct archive *archive)
{
	return libarchive.archive_errno(archive) > 0 ? -libarchive.archive_errno(archive) : -EIO;
}

/* The modes keep what `tar x` makes private too. The time says how far the log must go. */
static int add_header(struct archive *archive, const struct log_copy *copy, const char *name,
		      unsigned int type, uint64_t size)
{
	struct archive_entry *entry = libarchive.archive_entry_new();
	char path[PATH_MAX];
	int err = entry ? path_join(path, copy->manager, name) : -ENOMEM;

	if (!err) {
		libarchive.archive_entry_set_pathname(entry, path);
		libarchive.archive_entry_set_mode(entry, type | (type == AE_IFDIR ? 0700 : 0600));
		libarchive.archive_entry_set_size(entry, (la_int64_t)size);
		libarchive.archive_entry_set_mtime(entry, log_mount_time(copy->state_dir) / SECOND,
						   0);
		if (libarchive.archive_write_header(archive, entry) != ARCHIVE_OK)
			err = error_of(archive);
	}
	libarchive.archive_entry_free(entry);
	return err;
}

static int add_content(struct archive *archive, const struct log_member *member)
{
	char data[COPY_SIZE];
	ssize_t got;

	for (uint64_t done = 0; done < member->size; done += (uint64_t)got) {
		uint64_t left = member->size - done;

		got = pread(member->fd, data, left < sizeof(data) ? (size_t)left : sizeof(data),
			    (off_t)(member->offset + done));
		if (got <= 0)
			return got ? -errno : -ENODATA;
		if (libarchive.archive_write_data(archive, data, (size_t)got) != got)
			return error_of(archive);
	}
	return 0;
}

static int add_copy(struct archive *archive, const struct log_copy *copy)
{
	const struct log_member *members = copy->members.items;
	size_t count = copy->members.count;
	bool has_peers = false;
	uint64_t guid;
	int err = add_header(archive, copy, "", AE_IFDIR, 0);

	if (!err)
		err = add_header(archive, copy, LOG_FOLDER, AE_IFDIR, 0);
	array_for_each(member, &copy->members)
		has_peers |= log_peer_guid(member->name, &guid);
	if (!err && has_peers)
		err = add_header(archive, copy, LOG_PEERS, AE_IFDIR, 0);
	for (size_t i = 0; !err && i < count; i++) {
		err = add_header(archive, copy, members[i].name, AE_IFREG, members[i].size);
		if (!err)
			err = add_content(archive, &members[i]);
		cli_progress("files", i + 1, count);
	}
	return err;
}

/* Once something has failed it writes no more, or libarchive would pad the rest and end the tar. */
struct sink {
	int fd;
	int err;
};

static la_ssize_t write_block(struct archive *archive, void *context, const void *data, size_t size)
{
	struct sink *sink = context;

	if (!sink->err)
		sink->err = file_write_all(sink->fd, data, size);
	if (sink->err)
		libarchive.archive_set_error(archive, -sink->err, "cannot write");
	return sink->err ? -1 : (la_ssize_t)size;
}

static int write_tar(int fd, const struct log_copy *copies, size_t count)
{
	struct archive *archive = libarchive.archive_write_new();
	struct sink sink = { fd, 0 };

	if (!archive)
		return -ENOMEM;
	if (libarchive.archive_write_set_format_pax_restricted(archive) != ARCHIVE_OK ||
	    libarchive.archive_write_set_bytes_per_block(archive, 0) != ARCHIVE_OK ||
	    libarchive.archive_write_open(archive, &sink, NULL, write_block, NULL) != ARCHIVE_OK)
		sink.err = error_of(archive);
	for (size_t i = 0; !sink.err && i < count; i++)
		sink.err = add_copy(archive, &copies[i]);
	if (libarchive.archive_write_close(archive) != ARCHIVE_OK && !sink.err)
		sink.err = error_of(archive);
	libarchive.archive_write_free(archive);
	return sink.err;
}

/* Unlike rename(), a link replaces nothing. */
static int publish(const struct bundle_output *output)
{
	char self[32];

	snprintf(self, sizeof(self), "/proc/self/fd/%d", output->fd);
	if (fsync(output->fd) < 0 ||
	    linkat(AT_FDCWD, output->temporary[0] ? output->temporary : self, AT_FDCWD,
		   output->path, AT_SYMLINK_FOLLOW) < 0)
		return -errno;
	/* Best effort: a drop box can be written but not read. */
	(void)folder_sync(output->folder);
	return 0;
}

bool bundle_output_write(struct cli *cli, struct bundle_output *output,
			 const struct log_copy *copies, size_t count)
{
	int err = write_tar(output->fd, copies, count);

	if (!err && output->path)
		err = publish(output);
	if (err != -ENODATA)
		return !err || fail(cli, output, err);
	return cli_refuse(cli, "a file of the log was cut while it was copied: try again");
}

void bundle_output_close(struct bundle_output *output)
{
	if (output->temporary[0])
		unlink(output->temporary);
	if (output->path && output->fd >= 0)
		close(output->fd);
}

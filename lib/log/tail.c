/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps the sealed log's last file ready to append to, whatever happens to its folder. */
#include "lib/log/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/file.h"

/* 1 or 0; or -errno where the system cannot tell just now, which must not pass for tampering. */
static int is_at(int fd, const char *path, struct stat *status)
{
	struct stat named;

	if (fd < 0)
		return 0;
	if (fstat(fd, status) < 0 || stat(path, &named) < 0)
		return errno == EIO ? -EIO : errno == ENOMEM ? -ENOMEM : 0;
	return named.st_dev == status->st_dev && named.st_ino == status->st_ino;
}

static int lock_byte(int fd, short type, off_t byte)
{
	struct flock lock = { .l_type = type, .l_start = byte, .l_len = 1 };

	if (fcntl(fd, F_OFD_SETLK, &lock) == 0)
		return 0;
	return errno == EAGAIN || errno == EACCES ? -EBUSY : -errno;
}

static int hold_folder(struct log *log)
{
	char path[PATH_MAX];
	struct stat status;
	int fd, err = path_join(path, log->state_dir, LOG_LOCK);
	int locked = err ? err : is_at(log->lock_fd, path, &status);

	if (locked)
		return locked < 0 ? locked : 0;
	err = folder_make(log->state_dir, 0750);
	if (err)
		return err;
	fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	if (fd < 0)
		return -errno;
	err = lock_byte(fd, F_WRLCK, LOG_LOCK_OWNER);
	if (err) {
		close(fd);
		return err;
	}
	if (log->lock_fd >= 0)
		close(log->lock_fd);
	log->lock_fd = fd;
	return 0;
}

void log_tail_set_current(struct log *log, bool current)
{
	if (log->lock_fd >= 0)
		(void)lock_byte(log->lock_fd, current ? F_WRLCK : F_UNLCK, LOG_LOCK_CURRENT);
}

/* The writer may have closed the descriptor since. Unlocking what is not locked does nothing. */
void log_fall_behind(int lock)
{
	(void)lock_byte(lock, F_UNLCK, LOG_LOCK_CURRENT);
}

int log_tail_intact(const struct log *log)
{
	char path[PATH_MAX];
	struct stat status;
	int found =
		log_file_path(path, log->state_dir, log->file) ? 0 : is_at(log->fd, path, &status);

	if (found <= 0)
		return found;
	return log->needs_trim ? (uint64_t)status.st_size >= log->size :
				 (uint64_t)status.st_size == log->size;
}

int log_tail_trim(struct log *log)
{
	int intact = log->needs_trim ? log_tail_intact(log) : 0;

	if (intact <= 0)
		return intact;
	if (ftruncate(log->fd, (off_t)log->size) < 0)
		return -errno;
	log->needs_trim = false;
	return 0;
}

static int open_for_append(const struct log *log, uint64_t file, int flags)
{
	char path[PATH_MAX];
	int fd, err = log_file_path(path, log->state_dir, file);

	if (err)
		return err;
	fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | flags, 0600);
	return fd < 0 ? -errno : fd;
}

/* An empty file of the right name, as a failed attempt leaves it, will do. */
static int begin_file(struct log *log)
{
	char folder[PATH_MAX];
	struct stat status;
	int fd, err = path_join(folder, log->state_dir, LOG_FOLDER);

	if (!err)
		err = hold_folder(log);
	if (!err)
		err = folder_make(folder, 0700);
	fd = err ? err : open_for_append(log, log->head.seq + 1, O_CREAT);
	if (fd < 0)
		return fd;
	if (fstat(fd, &status) < 0)
		err = -errno;
	else if (!S_ISREG(status.st_mode) || status.st_size)
		err = -EEXIST;
	if (!err)
		err = folder_sync(folder);
	if (!err)
		err = folder_sync(log->state_dir);
	if (err) {
		close(fd);
		return err;
	}
	if (log->fd >= 0)
		close(log->fd);
	log->fd = fd;
	log->file = log->head.seq + 1;
	log->size = log->opening_size = 0;
	log->file_time = 0;
	log->needs_trim = log->needs_new_file = false;
	/* A snapshot that is still queued lands in this file. */
	log->wants_snapshot |= !log->snapshot_queued;
	return 0;
}

/*
 * A full file is no reason to refuse records: where no new one can be made, it grows. But once an
 * attempt has left a new one behind, its name has promised it the next record.
 */
static int leave_full_file(struct log *log)
{
	char path[PATH_MAX];
	int err = begin_file(log);

	if (err && err != -EEXIST && !log_file_path(path, log->state_dir, log->head.seq + 1) &&
	    !access(path, F_OK))
		return err;
	log->needs_new_file = false;
	return 0;
}

static int resume(struct log *log)
{
	int fd, err = hold_folder(log);

	if (!err)
		err = log_recover(log);
	if (err)
		return err;
	if (!log->needs_new_file) {
		fd = open_for_append(log, log->file, 0);
		if (fd < 0 && (log->needs_trim || (fd != -EACCES && fd != -EPERM)))
			return fd;
		/* A file that was made read-only is left as it is. */
		log->needs_new_file = fd < 0;
		log->fd = fd < 0 ? -1 : fd;
	}
	log->recovered = true;
	return 0;
}

int log_tail_prepare(struct log *log)
{
	int intact, err = log->recovered ? 0 : resume(log);

	if (err)
		return err;
	if (log->fd < 0)
		return begin_file(log);
	intact = log_tail_intact(log);
	if (intact < 0)
		return intact;
	if (!intact) {
		/* The chain goes on from memory, so what is missing shows as a break in it. */
		err = begin_file(log);
		if (!err) {
			log->damage_kind = "removed";
			log->damage = "the file being written was removed, replaced or resized";
			log->keys_published = false;
		}
		return err;
	}
	err = log_tail_trim(log);
	return !err && log->needs_new_file ? leave_full_file(log) : err;
}

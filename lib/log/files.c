/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the sealed log's files and reads them line by line. */
#include "lib/log/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/log/mount.h"

#define READ_SIZE ((size_t)128 << 10)

static int list_folder(const char *state_dir, const char *name,
		       bool (*parse)(const char *name, uint64_t *number),
		       struct log_file_numbers *numbers)
{
	char path[PATH_MAX];
	struct dirent *entry;
	int err = path_join(path, state_dir, name);
	DIR *folder;

	if (err)
		return err;
	folder = opendir(path);
	if (!folder)
		return errno == ENOENT ? 0 : -errno;
	for (errno = 0; (entry = readdir(folder)); errno = 0) {
		uint64_t number;

		if (parse(entry->d_name, &number))
			array_add(numbers, number);
	}
	err = numbers->failed ? -ENOMEM : -errno;
	closedir(folder);
	if (!err)
		array_sort(numbers, compare_guids);
	return err;
}

int log_files_list(const char *state_dir, struct log_file_numbers *numbers)
{
	if (log_mount_list(state_dir, log_file_number, numbers))
		return numbers->failed ? -ENOMEM : 0;
	return list_folder(state_dir, LOG_FOLDER, log_file_base_number, numbers);
}

int log_peers_list(const char *state_dir, struct log_file_numbers *guids)
{
	if (log_mount_list(state_dir, log_peer_guid, guids))
		return guids->failed ? -ENOMEM : 0;
	return list_folder(state_dir, LOG_PEERS, log_peer_base_guid, guids);
}

int log_file_first_line(struct log_file *file, const char *state_dir, uint64_t first_seq,
			struct log_line *line)
{
	const char *text = NULL;
	size_t length = 0;
	int got = log_file_open(file, state_dir, first_seq);

	if (!got)
		got = log_file_next(file, &text, &length);
	return got > 0 ? log_line_parse(text, length, line) : got;
}

int log_file_next_record(struct log_file *file, struct log_line *line)
{
	const char *text = NULL;
	size_t length = 0;
	int got;

	do
		got = log_file_next(file, &text, &length);
	while (got > 0 && !log_line_parse(text, length, line));
	return got;
}

int log_file_start_time(const char *state_dir, uint64_t first_seq, int64_t *time)
{
	struct log_file file;
	struct log_line line;
	int got = log_file_first_line(&file, state_dir, first_seq, &line);

	log_file_close(&file);
	if (got <= 0)
		return got ? got : -EBADMSG;
	*time = line.time;
	return 0;
}

static int read_member(const struct log_member *member, struct buf *out)
{
	char *data = buf_extend(out, (size_t)member->size);
	ssize_t got;

	if (out->failed)
		return -ENOMEM;
	got = pread(member->fd, data, (size_t)member->size, (off_t)member->offset);
	return got < 0 ? -errno : (uint64_t)got < member->size ? -ENODATA : 0;
}

int log_read_whole(const char *path, size_t limit, struct buf *out)
{
	struct log_member member;
	int err, got = log_mount_open(path, &member);

	if (got <= 0)
		return got ? got : file_read(path, limit, out);
	err = member.size > limit ? -EFBIG : read_member(&member, out);
	close(member.fd);
	return err;
}

int log_checkpoint_load(const char *state_dir, struct buf *text, struct log_line *line)
{
	char path[PATH_MAX];
	int err = path_join(path, state_dir, LOG_CHECKPOINT);
	size_t length;

	if (!err)
		err = log_read_whole(path, LOG_MAX_CHECKPOINT, text);
	if (err)
		return err == -EFBIG ? -EBADMSG : err;
	length = strcspn(buf_text(text), "\r\n");
	errno = 0; /* all that tells libcrypto's want of memory from a bad signature */
	if (!log_line_parse(buf_text(text), length, line) || !log_line_can_anchor(line))
		return errno == ENOMEM ? -ENOMEM : -EBADMSG;
	return 0;
}

bool log_is_current(const char *state_dir)
{
	struct flock lock = { .l_type = F_RDLCK, .l_start = LOG_LOCK_CURRENT, .l_len = 1 };
	char path[PATH_MAX];
	bool locked;
	int fd;

	if (path_join(path, state_dir, LOG_LOCK))
		return false;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return false;
	locked = fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
	close(fd);
	return locked;
}

static int open_path(struct log_file *file, const char *path, int flags)
{
	struct log_member member;
	int got = log_mount_open(path, &member);

	if (got < 0)
		return got;
	if (got)
		*file = (struct log_file){ .fd = member.fd,
					   .is_member = true,
					   .origin = member.offset,
					   .length = member.size };
	else
		file->fd = open(path, O_RDONLY | O_CLOEXEC | flags);
	if (file->fd < 0)
		return -errno;
	file->data = malloc(READ_SIZE);
	file->capacity = READ_SIZE;
	return file->data ? 0 : -ENOMEM;
}

int log_file_open(struct log_file *file, const char *state_dir, uint64_t first_seq)
{
	char path[PATH_MAX];
	struct stat status;
	int err = log_file_path(path, state_dir, first_seq);

	*file = (struct log_file){ .fd = -1 };
	if (!err)
		err = open_path(file, path, O_NONBLOCK);
	if (err)
		return err;
	if (fstat(file->fd, &status) < 0)
		return -errno;
	return S_ISREG(status.st_mode) ? 0 : -EINVAL;
}

int log_file_open_text(struct log_file *file, const char *path)
{
	*file = (struct log_file){ .fd = -1 };
	return open_path(file, path, 0);
}

int log_file_seek(struct log_file *file, uint64_t size, uint64_t lines)
{
	file->size = size;
	file->lines = lines;
	return file->is_member || lseek(file->fd, (off_t)size, SEEK_SET) >= 0 ? 0 : -errno;
}

/* The members of a mount may share one file position, so they do not use it. */
static ssize_t read_some(struct log_file *file, size_t size)
{
	uint64_t done = file->size + (file->end - file->start);
	uint64_t left = done < file->length ? file->length - done : 0;

	if (!file->is_member)
		return read(file->fd, file->data + file->end, size);
	return pread(file->fd, file->data + file->end, left < size ? (size_t)left : size,
		     (off_t)(file->origin + done));
}

/* Returns 1 if there are more bytes, 0 at the end, or -errno. */
static int read_more(struct log_file *file)
{
	size_t room;
	ssize_t got;

	if (file->start) {
		memmove(file->data, file->data + file->start, file->end - file->start);
		file->end -= file->start;
		file->start = 0;
	}
	if (file->end == file->capacity) {
		char *larger;

		if (file->capacity >= LOG_MAX_LINE)
			return -EFBIG;
		larger = realloc(file->data, file->capacity + file->end);
		if (!larger)
			return -ENOMEM;
		file->data = larger;
		file->capacity += file->end;
	}
	room = file->capacity - file->end;
	do {
		got = read_some(file, room < READ_SIZE ? room : READ_SIZE);
	} while (got < 0 && errno == EINTR);
	if (got < 0)
		return -errno;
	file->end += (size_t)got;
	return got > 0;
}

int log_file_next(struct log_file *file, const char **text, size_t *length)
{
	size_t searched = 0;
	const char *newline;

	if (!file->data)
		return -EBADF;
	while (!(newline = memchr(file->data + file->start + searched, '\n',
				  file->end - file->start - searched))) {
		int more;

		searched = file->end - file->start;
		more = read_more(file);
		if (more <= 0)
			return more;
	}
	*text = file->data + file->start;
	*length = (size_t)(newline - *text);
	file->start += *length + 1;
	file->size += *length + 1;
	file->lines++;
	return 1;
}

size_t log_file_torn(const struct log_file *file)
{
	return file->end - file->start;
}

void log_file_close(struct log_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	free(file->data);
	*file = (struct log_file){ .fd = -1 };
}

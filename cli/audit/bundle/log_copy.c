/* SPDX-License-Identifier: BSD-2-Clause */
/* Takes a consistent copy of a log that may be in use. */
#include "cli/audit/bundle/log_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/logs/logs.h"
#include "lib/base/file.h"
#include "lib/log/files.h"
#include "lib/log/mark.h"

#define PATIENCE (5 * SECOND)
#define POLL_INTERVAL (100 * MILLISECOND)

struct taking {
	struct log_copy *copy;
	char path[PATH_MAX]; /* of the file that was last opened, for the error */
	int64_t time;        /* the copy has all that was written by then */
	uint64_t last_file;  /* that is pinned */
	struct log_mark end; /* `end.end` is 0 to take all that there is */
};

static int open_member(const char *path, struct log_member *member)
{
	struct stat status;
	int got = log_mount_open(path, member);

	if (got)
		return got < 0 ? got : 0;
	/* Whoever can write the folder could link to a secret that only we can read. */
	member->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY);
	if (member->fd < 0)
		return -errno;
	if (fstat(member->fd, &status) < 0 || !S_ISREG(status.st_mode)) {
		close(member->fd);
		return -ELOOP;
	}
	member->size = (uint64_t)status.st_size;
	return 0;
}

/* Pins a file as it is now, instead of any earlier state of it. Returns 1, 0 if it is missing. */
static int pin(struct taking *taking, const char *name)
{
	struct log_member member = { .time = taking->time };
	int err = path_join(taking->path, taking->copy->state_dir, name);

	if (!err)
		err = open_member(taking->path, &member);
	if (err)
		return err == -ENOENT ? 0 : err;
	snprintf(member.name, sizeof(member.name), "%s", name);
	array_for_each(earlier, &taking->copy->members) {
		if (strcmp(earlier->name, name) == 0) {
			close(earlier->fd);
			*earlier = member;
			return 1;
		}
	}
	if (array_add(&taking->copy->members, member))
		return 1;
	close(member.fd);
	return -ENOMEM;
}

/* From the last pinned file on. Retention takes the oldest first, so newest first leaves no hole.
 */
static int pin_files(struct taking *taking)
{
	struct log_file_numbers files = { 0 };
	char name[LOG_NAME_SIZE];
	uint64_t from = taking->last_file;
	int err = log_files_list(taking->copy->state_dir, &files);
	const uint64_t *numbers = files.items;

	for (size_t at = files.count; err >= 0 && at-- && numbers[at] >= from;) {
		if (taking->end.end && numbers[at] > taking->end.file)
			continue;
		err = pin(taking, log_file_name(name, numbers[at]));
		if (numbers[at] > taking->last_file)
			taking->last_file = numbers[at];
	}
	array_free(&files);
	return err;
}

static int pin_peers(struct taking *taking)
{
	struct log_file_numbers managers = { 0 };
	char name[LOG_NAME_SIZE];
	int got = log_peers_list(taking->copy->state_dir, &managers);

	for (size_t i = 0; got >= 0 && i < managers.count; i++)
		got = pin(taking, log_peer_name(name, managers.items[i]));
	array_free(&managers);
	return got;
}

/* A mark for the latest checkpoint, with no place yet. Its `seq` is 0 if there is no good one. */
static struct log_mark latest_checkpoint(const char *state_dir)
{
	struct log_mark mark = { 0 };
	struct buf text = { 0 };
	struct log_line line;

	if (!log_checkpoint_load(state_dir, &text, &line) &&
	    !digest_hex(line.text, line.length, mark.hash))
		mark.seq = line.seq;
	buf_free(&text);
	return mark;
}

/* Pins the checkpoint. If it covers every record that there was, the copy will end with it. */
static int pin_checkpoint(struct taking *taking)
{
	const char *state_dir = taking->copy->state_dir;
	int64_t deadline = clock_monotonic() + PATIENCE;
	uint64_t first_seq, last_seq;
	int got = 0;

	if (!log_is_current(state_dir) || log_find_ends(state_dir, &first_seq, &last_seq))
		return pin(taking, LOG_CHECKPOINT);
	for (; got >= 0 && clock_monotonic() < deadline; usleep(POLL_INTERVAL)) {
		struct log_mark mark = latest_checkpoint(state_dir);

		got = pin(taking, LOG_CHECKPOINT);
		/* The second look shows that it is this checkpoint that we have pinned. */
		if (got > 0 && mark.seq >= last_seq &&
		    mark.seq == latest_checkpoint(state_dir).seq) {
			if (log_mark_find(state_dir, &mark) > 0 && mark.file >= taking->last_file)
				taking->end = mark;
			break;
		}
	}
	return got;
}

static void cut_at_end(const struct taking *taking)
{
	uint64_t number;

	array_for_each(member, &taking->copy->members)
		if (log_file_number(member->name, &number) && number == taking->end.file)
			member->size = taking->end.end;
}

/*
 * The order matters. The key comes before the end is chosen, so that the copy has a signature by
 * it. So do the files, so that it has the retention record for any that are gone. The checkpoints
 * come before the last files, so that the copy is never behind them.
 */
static int pin_all(struct taking *taking)
{
	int got = pin(taking, LOG_PUBLIC_KEY);

	if (got >= 0)
		got = pin_peers(taking);
	if (got >= 0)
		got = pin_files(taking);
	if (got >= 0)
		got = pin_checkpoint(taking);
	if (got >= 0)
		got = pin(taking, LOG_KEY_HISTORY);
	if (got >= 0)
		got = pin_files(taking);
	if (got >= 0 && taking->end.end)
		cut_at_end(taking);
	return got < 0 ? got : 0;
}

/* The two keys' files are easily mixed up by hand, as when one is put back from a backup. */
static bool holds_private_key(const char *state_dir)
{
	static const char label[] = "PRIVATE KEY-----";
	struct buf text = { 0 };
	char path[PATH_MAX];
	bool found = !path_join(path, state_dir, LOG_PUBLIC_KEY) &&
		     !log_read_whole(path, SIZE_MAX, &text) &&
		     memmem(buf_text(&text), text.length, label, strlen(label));

	buf_free(&text);
	return found;
}

bool log_copy_take(struct cli *cli, const char *state_dir, struct log_copy *copy)
{
	/* A record gets its time a moment before it is written. */
	struct taking taking = { .copy = copy, .time = clock_wall() - SECOND };
	int err;

	copy->state_dir = state_dir;
	err = pin_all(&taking);
	if (!err) {
		copy->mount = log_mount(state_dir, copy->members.items, copy->members.count);
		err = copy->mount ? 0 : -ENOMEM;
	}
	if (err == -ELOOP)
		cli_fail(cli, "%s is a link, or not a plain file: put the file itself there",
			 taking.path);
	else if (err)
		audit_fail_to_read(cli, state_dir, err);
	else if (holds_private_key(state_dir))
		cli_fail(cli, "%s/" LOG_PUBLIC_KEY " holds a private key: put the public one there",
			 state_dir);
	else
		return true;
	return false;
}

void log_copy_release(struct log_copy *copy)
{
	log_unmount(copy->mount);
	array_for_each(member, &copy->members)
		close(member->fd);
	array_free(&copy->members);
}

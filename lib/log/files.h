/* SPDX-License-Identifier: BSD-2-Clause */
/* The sealed log's files in a state folder, read line by line. Functions return 0 or -errno. */
#ifndef IBTENANT_LIB_LOG_FILES_H
#define IBTENANT_LIB_LOG_FILES_H

#include "lib/log/line.h"
#include "lib/log/names.h"

/* A writer locks these bytes of LOG_LOCK: the first always, the second while no write fails. */
#define LOG_LOCK_OWNER 0
#define LOG_LOCK_CURRENT 1

/* What a key signs to name the next one. No record and no seal of evidence may start like it. */
#define LOG_HANDOVER_START "{\"handover\":1,\"new_key\":\""

#define LOG_MAX_CHECKPOINT 4096

/* Appends the files' numbers in order. A missing folder has none. */
int log_files_list(const char *state_dir, struct log_file_numbers *numbers);
/* The same for the GUIDs of the managers that have a file in LOG_PEERS. */
int log_peers_list(const char *state_dir, struct log_file_numbers *guids);
/* The time of a file's first record. -EBADMSG if it does not start with one. */
int log_file_start_time(const char *state_dir, uint64_t first_seq, int64_t *time);

/* As file_read(), but `path` may lie in a mount (see mount.h), as for every reader here. */
int log_read_whole(const char *path, size_t limit, struct buf *out);
/* Reads the latest checkpoint into `text`. -EBADMSG unless it is one, and its signature holds. */
int log_checkpoint_load(const char *state_dir, struct buf *text, struct log_line *line);
/* Whether a writer is at work here and has written all it was given. False for a copy. */
bool log_is_current(const char *state_dir);

struct log_file {
	int fd;
	bool is_member; /* of a mount: `length` bytes of the descriptor, from `origin` on */
	uint64_t origin;
	uint64_t length;
	char *data;
	size_t capacity;
	size_t start; /* of the bytes in `data` that were not handed out yet */
	size_t end;
	uint64_t lines; /* handed out so far */
	uint64_t size;  /* their bytes, newlines included */
};

/* Close the file whatever these return. The second takes any text, also from a pipe. */
int log_file_open(struct log_file *file, const char *state_dir, uint64_t first_seq);
int log_file_open_text(struct log_file *file, const char *path);
/* Opens the file likewise. 1 with its first record, 0 if it starts with none, or -errno. */
int log_file_first_line(struct log_file *file, const char *state_dir, uint64_t first_seq,
			struct log_line *line);
/* Before the first line is read: passes over `size` bytes, which count as that many `lines`. */
int log_file_seek(struct log_file *file, uint64_t size, uint64_t lines);
/* 1 with a whole line, valid until the next call; 0 at the end; or -errno. */
int log_file_next(struct log_file *file, const char **text, size_t *length);
/* The same for the next line that is a record. Others are passed over. */
int log_file_next_record(struct log_file *file, struct log_line *line);
/* At the end: how many bytes follow the last newline. */
size_t log_file_torn(const struct log_file *file);
void log_file_close(struct log_file *file);

#endif

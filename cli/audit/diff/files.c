/* SPDX-License-Identifier: BSD-2-Clause */
/* Has diff(1) compare the files of two policies. They reach it through memory, not the disk. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/audit/diff/diff.h"
#include "cli/common/process.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define MAX_OUTPUT ((size_t)1 << 30)
#define DIFF_FOUND_DIFFERENCES 1

struct memory_file {
	int fd;
	char path[64]; /* by which another process can open it */
};

/* `source` may be NULL, for an empty file. Close the file whatever this returns. */
static int open_memory_file(struct memory_file *file, const struct source *source)
{
	file->fd = memfd_create("ibtenant-diff", MFD_CLOEXEC);
	if (file->fd < 0)
		return -errno;
	snprintf(file->path, sizeof(file->path), "/proc/%d/fd/%d", (int)getpid(), file->fd);
	return source ? file_write_all(file->fd, source->text, source->size) : 0;
}

/* Returns 0, -errno, or diff's wait status if that means trouble. */
static int run_diff(const char *old, const char *new, const char *output)
{
	const char *argv[] = { "diff", "-a", "-u", old, new, NULL };
	struct environment settings = { 0 };
	const struct launch launch = {
		.argv = argv, .settings = &settings, .input = "/dev/null", .output = output
	};
	struct process process;
	int error, status = 0;

	array_add(&settings, "LC_ALL=C");
	array_add(&settings, "LD_PRELOAD");
	error = process_start(&launch, &process);
	array_free(&settings);
	if (error)
		return error;
	if (waitpid(process.pid, &status, 0) < 0)
		return -errno;
	return WIFEXITED(status) && WEXITSTATUS(status) <= DIFF_FOUND_DIFFERENCES ? 0 : status;
}

static int compare_sources(const struct bundle_diff *pair, struct buf *output)
{
	const struct source *contents[] = { pair->old, pair->new, NULL };
	struct memory_file files[ARRAY_SIZE(contents)];
	size_t opened = 0;
	int error = 0;

	for (; !error && opened < ARRAY_SIZE(files); opened++)
		error = open_memory_file(&files[opened], contents[opened]);
	error = error ? error : run_diff(files[0].path, files[1].path, files[2].path);
	error = error ? error : file_read_fd(files[2].fd, MAX_OUTPUT, output);
	while (opened--)
		if (files[opened].fd >= 0)
			close(files[opened].fd);
	return error;
}

static void add_header(struct buf *out, const char *mark, const char *folder,
		       const struct source *source)
{
	buf_printf(out, "%s %s", mark, source ? folder : "/dev/null");
	if (source)
		text_escape(out, source->name, strlen(source->name));
	buf_putc(out, '\n');
}

/* Leaves out diff's own header, which names the memory files. */
static void add_hunks(struct buf *out, const struct buf *output)
{
	const char *at = strstr(buf_text(output), "\n@@");
	const char *end = buf_text(output) + output->length;

	for (at = at ? at + 1 : end; at < end;) {
		size_t length = 0;

		while (at + length < end && at[length] != '\n' && at[length] != '\t')
			length++;
		text_escape(out, at, length);
		at += length;
		if (at < end)
			buf_putc(out, *at++);
	}
}

static json_t *file_to_json(const struct bundle_diff *pair, const struct buf *output)
{
	const char *change = pair->new ? "changed" : "removed";
	struct buf text = { 0 };
	json_t *file;

	add_header(&text, "---", "a/", pair->old);
	add_header(&text, "+++", "b/", pair->new);
	add_hunks(&text, output);
	file = json_pack("{so ss ss}", "name", json_text((pair->new ? pair->new : pair->old)->name),
			 "change", pair->old ? change : "added", "diff",
			 text.failed ? NULL : text.data);
	buf_free(&text);
	return file;
}

json_t *diff_files(struct cli *cli, const struct bundle *before, const struct bundle *after)
{
	struct bundle_diff pair = { .before = before, .after = after };
	json_t *files = json_array();

	while (files && bundle_diff_next(&pair)) {
		const char *name = (pair.new ? pair.new : pair.old)->name;
		struct buf output = { 0 };
		int error;

		if (source_is_generated(name))
			continue;
		error = compare_sources(&pair, &output);
		if (error)
			cli_fail(cli, "cannot compare %s with the program diff: %s%s", name,
				 error < 0 ? strerror(-error) : "it failed",
				 error == -ENOENT ? "; install diffutils" : "");
		files = json_append(files, error ? NULL : file_to_json(&pair, &output));
		buf_free(&output);
	}
	return files;
}

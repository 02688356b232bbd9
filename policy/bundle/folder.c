/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads a policy folder into a bundle, without opening the files that have not changed. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "policy/limits.h"
#include "policy/source.h"

#define SUFFIX ".conf"

struct reader {
	const struct bundle *previous;
	struct diags *diags;
	struct bundle_entries entries;
	struct buf subfolders; /* names, each with its NUL */
	struct buf name;       /* of the file at hand, from the policy folder */
	struct buf text;
	size_t total_size;
	int64_t started;
	bool too_large;
};

static struct place here(const struct reader *reader)
{
	return WHOLE_FILE(buf_text(&reader->name));
}

static void report_unreadable(struct reader *reader, int error)
{
	if (error == EFBIG)
		diag_error(reader->diags, here(reader), "the file is over %zu MiB; split it",
			   POLICY_MAX_FILE_SIZE / MEBIBYTE);
	else if (error == EINVAL)
		diag_error(reader->diags, here(reader),
			   "not a regular file; move it out of the policy folder");
	else
		diag_error(reader->diags, here(reader),
			   "cannot read it: %s; mend it, or move it out of the policy folder",
			   strerror(error));
}

/*
 * File times are coarse, so a file that was written just now can be written again and keep them.
 * It gets no stamp, and its bytes are compared next time.
 */
static struct file_stamp stamp_of(const struct reader *reader, const struct stat *status)
{
	int64_t changed = status->st_ctim.tv_sec * SECOND + status->st_ctim.tv_nsec / 1000;
	int64_t grain = status->st_ctim.tv_nsec ? 50 * MILLISECOND : 3 * SECOND;

	if (changed > reader->started - grain)
		return (struct file_stamp){ 0 };
	return (struct file_stamp){ status->st_dev, status->st_ino, status->st_mtim,
				    status->st_ctim };
}

static int read_text(struct reader *reader, int folder, const char *file)
{
	int fd = openat(folder, file, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	int result;

	if (fd < 0)
		return -errno;
	buf_reset(&reader->text);
	result = file_read_fd(fd, POLICY_MAX_FILE_SIZE, &reader->text);
	close(fd);
	return result;
}

/* Names are recorded as JSON text, and must come back from there as they were. */
static bool name_is_usable(struct reader *reader)
{
	struct buf escaped = { 0 };
	bool usable;

	text_escape(&escaped, buf_text(&reader->name), reader->name.length);
	usable = escaped.length == reader->name.length && !source_is_generated(buf_text(&escaped));
	if (escaped.failed)
		diag_no_memory(reader->diags);
	else if (!usable)
		diag_error(
			reader->diags, here(reader),
			"a file's name must be printable UTF-8 and not start with '@'; rename it");
	buf_free(&escaped);
	return usable;
}

static bool fits_the_limits(struct reader *reader, size_t size)
{
	reader->total_size += size;
	if (reader->total_size <= POLICY_MAX_TOTAL_SIZE && reader->entries.count < POLICY_MAX_FILES)
		return true;
	reader->too_large = true;
	diag_error(reader->diags, here(reader),
		   "the policy is over %d files or %zu MiB; move out what is not policy",
		   POLICY_MAX_FILES, POLICY_MAX_TOTAL_SIZE / MEBIBYTE);
	return false;
}

static void take_file(struct reader *reader, int folder, const char *file,
		      const struct stat *status)
{
	const char *name = buf_text(&reader->name);
	const struct bundle_entry *old = bundle_find_entry(reader->previous, name);
	struct bundle_entry entry = { .stamp = stamp_of(reader, status) };
	size_t size = (size_t)status->st_size;
	bool same = old && entry.stamp.inode && old->source->size == size &&
		    !memcmp(&old->stamp, &entry.stamp, sizeof(entry.stamp));

	if (size > POLICY_MAX_FILE_SIZE) {
		report_unreadable(reader, EFBIG);
		return;
	}
	if (!fits_the_limits(reader, size) || (!same && !name_is_usable(reader)))
		return;
	if (!same) {
		int result = read_text(reader, folder, file);

		if (result) {
			report_unreadable(reader, -result);
			return;
		}
		size = reader->text.length;
		same = old && old->source->size == size &&
		       !memcmp(old->source->text, buf_text(&reader->text), size);
	}
	entry.source =
		same ? source_ref(old->source) : source_new(name, buf_text(&reader->text), size);
	entries_add(&reader->entries, entry);
}

static const char *suffix_of(const char *file)
{
	const char *dot = strrchr(file, '.');

	return dot ? dot : "";
}

static void visit(struct reader *reader, int folder, const struct dirent *entry, bool top)
{
	const char *file = entry->d_name;
	bool is_policy = !strcmp(suffix_of(file), SUFFIX);
	struct stat status;

	if (!is_policy && !strcasecmp(suffix_of(file), SUFFIX))
		diag_warning(reader->diags, here(reader),
			     "not read: to be policy, its name must end in " SUFFIX
			     ", in lower case");
	if (!is_policy && entry->d_type == DT_REG)
		return;
	if (fstatat(folder, file, &status, 0)) {
		/* Anything but a file that has vanished could be a subfolder full of policy. */
		if (is_policy || errno != ENOENT || !strcmp(suffix_of(file), ".d"))
			report_unreadable(reader, errno);
	} else if (S_ISDIR(status.st_mode) && top) {
		buf_add(&reader->subfolders, file, strlen(file) + 1);
	} else if (S_ISDIR(status.st_mode)) {
		diag_warning(reader->diags, here(reader),
			     "not read: only direct subfolders of the policy folder are; "
			     "move its files up if they are policy");
	} else if (is_policy && S_ISREG(status.st_mode)) {
		take_file(reader, folder, file, &status);
	} else if (is_policy) {
		report_unreadable(reader, EINVAL);
	}
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && strcmp(entry->d_name, "lost+found") != 0;
}

static int compare_files(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

/* Files are visited by name, so that errors come in the same order on every run. */
static int read_folder(struct reader *reader, int folder, const char *subfolder)
{
	struct dirent **files;
	int count = scandirat(folder, ".", &files, is_visible, compare_files);

	if (count < 0)
		return -errno;
	for (int i = 0; i < count; i++) {
		buf_reset(&reader->name);
		if (subfolder) {
			buf_puts(&reader->name, subfolder);
			buf_putc(&reader->name, '/');
		}
		buf_puts(&reader->name, files[i]->d_name);
		if (reader->name.failed)
			reader->entries.failed = true;
		else if (!reader->too_large)
			visit(reader, folder, files[i], !subfolder);
		free(files[i]);
	}
	free(files);
	return 0;
}

static void read_subfolders(struct reader *reader, int top)
{
	for (size_t at = 0; at < reader->subfolders.length;) {
		const char *name = reader->subfolders.data + at;
		int folder = openat(top, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		int result = folder < 0 ? -errno : read_folder(reader, folder, name);

		if (result)
			diag_error(reader->diags, WHOLE_FILE(name),
				   "cannot read this folder: %s; mend it, or move it out of the "
				   "policy folder",
				   strerror(-result));
		if (folder >= 0)
			close(folder);
		at += strlen(name) + 1;
	}
	reader->entries.failed |= reader->subfolders.failed;
}

struct bundle *bundle_read(const char *folder, const struct bundle *previous, struct diags *diags)
{
	struct reader reader = { .previous = previous, .diags = diags, .started = clock_wall() };
	size_t errors = diags->errors;
	int top = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int result = top < 0 ? -errno : read_folder(&reader, top, NULL);
	struct bundle *bundle = NULL;

	if (result)
		diag_error(diags, NOWHERE,
			   "cannot read the policy folder %s: %s; it must be a folder of *" SUFFIX
			   " files",
			   folder, strerror(-result));
	else
		read_subfolders(&reader, top);
	if (top >= 0)
		close(top);
	if (diags->errors == errors && !reader.entries.count && !reader.entries.failed)
		diag_error(diags, NOWHERE,
			   "the policy folder %s has no *" SUFFIX " file; start with "
			   "'ibtenant enroll > %s/inventory.conf'",
			   folder, folder);
	if (diags->errors == errors) {
		entries_add_generated(&reader.entries, previous);
		bundle = bundle_from_entries(&reader.entries);
		if (!bundle)
			diag_no_memory(diags);
	}
	entries_free(&reader.entries);
	buf_free(&reader.subfolders);
	buf_free(&reader.name);
	buf_free(&reader.text);
	return bundle;
}

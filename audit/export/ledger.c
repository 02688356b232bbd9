/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps the seal of each export, for the next one to name. */
#include "audit/export/ledger.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "audit/pool/pool.h"
#include "lib/base/file.h"

#define LEDGER_FOLDER "audit.exports"
#define MAX_LEDGER ((size_t)64 << 20)

static bool fail(const struct ledger *ledger, const char *verb, int err, struct diags *diags)
{
	diag_error(diags, WHOLE_FILE(ledger->path), "cannot %s the ledger of exports: %s%s", verb,
		   strerror(-err),
		   err == -EACCES ? "; run this as the user who made the earlier ones" : "");
	return false;
}

/* Names match in any case, and no name may lead out of the folder. */
static int name_file(struct ledger *ledger, const char *state_dir, const char *tenant)
{
	int err = path_join(ledger->folder, state_dir, LEDGER_FOLDER);
	struct buf name = { 0 };

	for (const unsigned char *at = (const unsigned char *)tenant; *at; at++)
		if (*at < 0x80 && (isalnum(*at) || strchr("-_.", *at)))
			buf_putc(&name, (char)tolower(*at));
		else
			buf_printf(&name, "%%%02x", *at);
	buf_puts(&name, ".jsonl");
	if (!err)
		err = name.failed ? -ENOMEM : path_join(ledger->path, ledger->folder, name.data);
	buf_free(&name);
	return err;
}

/* An unfinished last line is what a crash leaves, before the evidence got its seal. */
static bool parse(struct ledger *ledger, const struct buf *text, struct diags *diags)
{
	const char *start = buf_text(text), *at = start, *end;
	uint32_t number = 1;

	array_reset(&ledger->exports);
	for (; (end = memchr(at, '\n', text->length - (size_t)(at - start))); at = end + 1) {
		size_t length = (size_t)(end - at);
		struct export_id id = { 0 };
		json_t *seal = seal_parse(at, length, &id);
		bool ok = seal && seal_holds(at, length);

		json_decref(seal);
		if (!ok) {
			diag_error(
				diags, (struct place){ ledger->path, number },
				"the ledger of exports is damaged: this line is not the seal of an "
				"export. Put back the last line of that export, or remove it");
			return false;
		}
		push(&ledger->exports, id);
		number++;
	}
	ledger->size = at - start;
	return true;
}

bool ledger_read(struct ledger *ledger, const char *state_dir, const char *tenant,
		 struct diags *diags)
{
	struct buf text = { 0 };
	bool ok;
	int err;

	*ledger = (struct ledger){ .fd = -1 };
	err = name_file(ledger, state_dir, tenant);
	if (!err)
		err = file_read(ledger->path, MAX_LEDGER, &text);
	ok = err && err != -ENOENT ? fail(ledger, "read", err, diags) : parse(ledger, &text, diags);
	buf_free(&text);
	return ok;
}

static int open_locked(struct ledger *ledger)
{
	int err = folder_make(ledger->folder, 0700);

	if (err)
		return err;
	ledger->fd = open(ledger->path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (ledger->fd < 0 || flock(ledger->fd, LOCK_EX) < 0)
		return -errno;
	return folder_sync(ledger->folder);
}

bool ledger_lock(struct ledger *ledger, struct diags *diags)
{
	struct buf text = { 0 };
	int err = open_locked(ledger);
	bool ok;

	if (!err)
		err = file_read_fd(ledger->fd, MAX_LEDGER, &text);
	ok = err ? fail(ledger, "write", err, diags) : parse(ledger, &text, diags);
	buf_free(&text);
	return ok;
}

bool ledger_take_back(struct ledger *ledger, struct diags *diags)
{
	return ftruncate(ledger->fd, ledger->size) == 0 || fail(ledger, "write", -errno, diags);
}

bool ledger_add(struct ledger *ledger, const struct buf *seal, struct diags *diags)
{
	int err;

	if (!ledger_take_back(ledger, diags))
		return false;
	err = file_write_all(ledger->fd, seal->data, seal->length);
	if (!err && fsync(ledger->fd) < 0)
		err = -errno;
	if (!err)
		return true;
	ledger_take_back(ledger, diags);
	return fail(ledger, "write", err, diags);
}

void ledger_close(struct ledger *ledger)
{
	if (ledger->fd >= 0)
		close(ledger->fd);
	array_free(&ledger->exports);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the decisions in the log's text, with none of the product's readers. */
#include "tests/sim/ledger.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/sim/run.h"

static struct ledger {
	bool is_open;
	int fd; /* of the file that was last synced */
	ino_t inode;
	struct buf text; /* all that is durable of it */
	keys_t decided[GUIDS];
} ledgers[MANAGERS];

/* Returns what follows the member's name, or "". Inside a string, a quote has a backslash. */
static const char *member(const char *line, const char *name)
{
	const char *at = strstr(line, name);

	return at ? at + strlen(name) : "";
}

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static void take_decision(struct ledger *ledger, const char *line)
{
	uint64_t serial = SERIAL(strtoull(member(line, "\"guid\":\""), NULL, 16));
	const char *key = member(line, "\"after\":[");

	must(serial < GUIDS && *key, "read a decision");
	ledger->decided[serial] = 0;
	for (; *key == '"'; key += strlen("\"0x0000\","))
		ledger->decided[serial] |= keys_of((uint16_t)strtoul(key + 1, NULL, 16));
}

static void take_record(const struct server *server, const char *line)
{
	const char *type = member(line, "\"type\":\"");

	if (starts_with(type, "decision\""))
		take_decision(&ledgers[server->index], line);
	if (starts_with(type, "damage\""))
		report("log", "m%d's writer has found damage: %s", server->index, line);
	if (starts_with(type, "policy_accepted\"") && strstr(line, "\"cause\":\"apply\"") &&
	    *member(line, "\"actor\":") != '{')
		report("log", "m%d has recorded an apply without its actor", server->index);
}

void ledger_check_nothing_lost(const struct server *server)
{
	const struct ledger *ledger = &ledgers[server->index];
	size_t size = ledger->text.length;
	char *text = malloc(size + 1);

	must(text, "allocate");
	if (size && (pread(ledger->fd, text, size, 0) != (ssize_t)size ||
		     memcmp(text, ledger->text.data, size) != 0))
		report("log", "records of m%d that were durable are gone or changed",
		       server->index);
	free(text);
}

static void close_file(struct ledger *ledger)
{
	if (ledger->is_open)
		close(ledger->fd);
	ledger->is_open = false;
	buf_free(&ledger->text);
}

void ledger_reset(const struct server *server)
{
	close_file(&ledgers[server->index]);
	memset(&ledgers[server->index], 0, sizeof(ledgers[0]));
}

static void follow_file(const struct server *server, int fd, ino_t inode)
{
	struct ledger *ledger = &ledgers[server->index];
	char path[32];

	ledger_check_nothing_lost(server);
	close_file(ledger);
	(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	ledger->fd = open(path, O_RDONLY | O_CLOEXEC);
	ledger->inode = inode;
	ledger->is_open = true;
	must(ledger->fd >= 0, "open a log");
}

void ledger_read(struct server *server, int fd)
{
	struct ledger *ledger = &ledgers[server->index];
	struct stat status;
	ssize_t size;
	char *line;

	must(!fstat(fd, &status), "look at a log");
	if (!ledger->is_open || status.st_ino != ledger->inode)
		follow_file(server, fd, status.st_ino);
	size = status.st_size - (off_t)ledger->text.length;
	if (size < 0)
		report("log", "m%d's log has lost records that were durable", server->index);
	if (size <= 0)
		return;
	line = buf_extend(&ledger->text, (size_t)size);
	must(line && pread(ledger->fd, line, (size_t)size, status.st_size - size) == size,
	     "read a log");
	for (char *end; (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		take_record(server, line);
		*end = '\n';
	}
}

void ledger_judge_write(struct server *server, uint64_t guid, keys_t added)
{
	keys_t decided = ledgers[server->index].decided[SERIAL(guid)];

	if (added & ~(decided | ONLY_DEFAULT))
		report("grant without record",
		       "m%d has written %s for %#" PRIx64 ", whose last durable decision is %s",
		       server->index, keys_text(added), guid, keys_text(decided));
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Starts and ends the members of a lab's etcd, which listen on loopback only. */
#include "cli/lab/lab.h"

#include <arpa/inet.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"

#define URL_FORMAT "http://127.0.0.1:%d"
#define START_TIMEOUT (60 * SECOND)
#define MAX_LOG ((size_t)1 << 26)
/* A member logs this once a write of its own has been committed. */
#define LOG_SERVING "published local member to cluster"

int etcd_number(const struct lab *lab, const struct etcd_member *member)
{
	return (int)(member - lab->etcd) + 1;
}

static const char *member_name(struct lab *lab, const struct etcd_member *member)
{
	return lab_text(lab, "etcd%d", etcd_number(lab, member));
}

const char *etcd_log(struct lab *lab, const struct etcd_member *member)
{
	return lab_text(lab, "%s/%s.log", lab->dir, member_name(lab, member));
}

const char *etcd_url(struct lab *lab, const struct etcd_member *member)
{
	return lab_text(lab, URL_FORMAT, member->client_port);
}

const char *etcd_urls(struct lab *lab)
{
	const char *urls = "";

	for (size_t i = 0; i < lab->etcd_count; i++)
		urls = lab_text(lab, "%s%s%s", urls, i ? "," : "", etcd_url(lab, &lab->etcd[i]));
	return urls;
}

static const char *peers(struct lab *lab)
{
	const char *list = "";

	for (size_t i = 0; i < lab->etcd_count; i++)
		list = lab_text(lab, "%s%s%s=" URL_FORMAT, list, i ? "," : "",
				member_name(lab, &lab->etcd[i]), lab->etcd[i].peer_port);
	return list;
}

/* Returns a socket that keeps the port from being chosen again, or -1. */
static int choose_port(struct lab *lab, int *port)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(address);

	if (holder >= 0 && !bind(holder, (struct sockaddr *)&address, size) &&
	    !getsockname(holder, (struct sockaddr *)&address, &size)) {
		*port = ntohs(address.sin_port);
		return holder;
	}
	lab_fail(lab, "cannot find a free port on 127.0.0.1 for etcd: %s", strerror(errno));
	if (holder >= 0)
		close(holder);
	return -1;
}

static int find_program(struct lab *lab, char *program)
{
	if (program_find("etcd", program))
		return lab_fail(lab, "cannot find etcd; install the etcd-server package");
	return 0;
}

int etcd_prepare(struct lab *lab, size_t count)
{
	int holders[2 * LAB_MAX_ETCD_MEMBERS];
	char program[PATH_MAX];
	int error = find_program(lab, program);
	size_t held = 0;

	while (!error && held < 2 * count) {
		struct etcd_member *member = &lab->etcd[held / 2];
		int holder = choose_port(lab, held % 2 ? &member->peer_port : &member->client_port);

		if (holder < 0)
			error = -1;
		else
			holders[held++] = holder;
	}
	while (held)
		close(holders[--held]);
	lab->etcd_count = error ? 0 : count;
	return error;
}

/* etcd takes options from ETCD_ variables, which on a server may describe the site's cluster. */
static void hide_site_settings(struct lab *lab, struct environment *settings)
{
	for (char **variable = environ; *variable; variable++)
		if (!strncmp(*variable, "ETCD_", strlen("ETCD_")))
			array_add(settings,
				  lab_text(lab, "%.*s", (int)strcspn(*variable, "="), *variable));
}

static int launch_member(struct lab *lab, struct etcd_member *member, const char *program)
{
	const char *name = member_name(lab, member), *url = etcd_url(lab, member);
	const char *peer_url = lab_text(lab, URL_FORMAT, member->peer_port);
	const char *argv[] = {
		program,
		lab_text(lab, "--name=%s", name),
		lab_text(lab, "--data-dir=%s", name),
		lab_text(lab, "--listen-client-urls=%s", url),
		lab_text(lab, "--advertise-client-urls=%s", url),
		lab_text(lab, "--listen-peer-urls=%s", peer_url),
		lab_text(lab, "--initial-advertise-peer-urls=%s", peer_url),
		lab_text(lab, "--initial-cluster=%s", peers(lab)),
		"--logger=zap",
		NULL,
	};
	struct environment settings = { 0 };
	struct launch launch = {
		.argv = argv,
		.settings = &settings,
		.folder = lab->dir,
		.input = "/dev/null",
		.output = etcd_log(lab, member),
	};
	int error;

	hide_site_settings(lab, &settings);
	unlink(launch.output);
	error = process_start(&launch, &member->process);
	array_free(&settings);
	return error ? lab_fail(lab, "cannot run %s: %s", program, strerror(-error)) : 0;
}

int etcd_start(struct lab *lab, struct etcd_member *member)
{
	char program[PATH_MAX];

	if (process_running(&member->process))
		return 0;
	if (find_program(lab, program) || launch_member(lab, member, program))
		return -1;
	if (!lab_save(lab))
		return 0;
	process_stop(&member->process, 0);
	return -1;
}

bool etcd_has_quorum(const struct lab *lab)
{
	size_t running = 0;

	for (size_t i = 0; i < lab->etcd_count; i++)
		running += process_running(&lab->etcd[i].process);
	return running > lab->etcd_count / 2;
}

static bool has_served(struct lab *lab, const struct etcd_member *member)
{
	struct buf log = { 0 };
	bool served = !file_read(etcd_log(lab, member), MAX_LOG, &log) &&
		      strstr(buf_text(&log), LOG_SERVING);

	buf_free(&log);
	return served;
}

int etcd_wait_until_up(struct lab *lab)
{
	struct patience patience = patience_for(START_TIMEOUT);
	const struct etcd_member *late;

	do {
		late = NULL;
		for (size_t i = 0; i < lab->etcd_count; i++) {
			const struct etcd_member *member = &lab->etcd[i];

			if (!member->process.pid || has_served(lab, member))
				continue;
			if (!process_running(&member->process)) {
				lab_fail(lab, "etcd's member %d has ended",
					 etcd_number(lab, member));
				lab_quote_log(lab, etcd_log(lab, member));
				return -1;
			}
			late = member;
		}
		if (!late || !etcd_has_quorum(lab))
			return 0;
	} while (patience_wait(&patience));
	lab_fail(lab, "etcd's member %d did not come up within a minute", etcd_number(lab, late));
	lab_quote_log(lab, etcd_log(lab, late));
	return -1;
}

int etcd_stop(struct lab *lab, struct etcd_member *member)
{
	/* It has synced all that it acknowledged, and would linger for its clients' watches. */
	int error = process_stop(&member->process, 0);

	if (error)
		return lab_fail(lab, "cannot end etcd, process %d: %s", (int)member->process.pid,
				strerror(-error));
	member->process = (struct process){ 0 };
	return 0;
}

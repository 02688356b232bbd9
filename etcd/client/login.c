/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the user and the password, and trades them for a token. */
#include "etcd/client/login.h"

#include <stdio.h>
#include <sys/stat.h>

#include "etcd/format/memory.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define MAX_FILE 4096
/* Each login makes etcd hash the password, which is slow on purpose. */
#define BETWEEN_LOGINS SECOND

static json_t *parse(const char *text)
{
	size_t line = strcspn(text, "\r\n"), user = strcspn(text, ":");

	if (!user || user >= line)
		return NULL;
	return json_pack("{ss% ss%}", "name", text, user, "password", text + user + 1,
			 line - user - 1);
}

/* The file is read for each login, so a new password needs no restart. NULL with `cause` set. */
static json_t *read_login(const char *file, char *cause)
{
	struct buf text = { 0 };
	int error = file_read(file, MAX_FILE, &text);
	json_t *request = NULL;
	struct stat status;

	if (error) {
		snprintf(cause, CAUSE_SIZE, "cannot read %.200s: %s", file, strerror(-error));
	} else if (stat(file, &status) == 0 && (status.st_mode & S_IROTH)) {
		snprintf(cause, CAUSE_SIZE, "every user can read %.200s: run chmod 600 on it",
			 file);
	} else {
		request = parse(buf_text(&text) + text_bom_length(buf_text(&text), text.length));
		if (!request)
			snprintf(cause, CAUSE_SIZE, "%.200s must hold USER:PASSWORD, in UTF-8",
				 file);
	}
	buf_free(&text);
	return request ? json_spelled(request) : NULL;
}

static enum verdict log_in(struct etcd *etcd, struct attempt attempt, char *cause)
{
	json_t *request = read_login(etcd->cluster->options->login, cause), *answer = NULL;
	struct login *login = &etcd->cluster->login;
	enum verdict verdict = VERDICT_REFUSED;
	bool unsure = etcd->unsure;
	const char *token;

	attempt.path = LOGIN_PATH;
	attempt.body = request;
	if (request)
		verdict = http_attempt(etcd, attempt, &answer, cause);
	etcd->unsure = unsure;
	/* So the managers can be given their logins before etcd starts to ask for them. */
	if (!answer && strstr(cause, "authentication is not enabled"))
		verdict = VERDICT_ANSWERED;
	if (verdict == VERDICT_ANSWERED || verdict == VERDICT_REFUSED)
		*login = (struct login){ .is_current = verdict == VERDICT_ANSWERED,
					 .not_before = clock_monotonic() + BETWEEN_LOGINS };
	if (verdict == VERDICT_REFUSED)
		snprintf(login->refusal, sizeof(login->refusal), "%s", cause);
	token = json_member_text(answer, "token", "");
	if (*token)
		snprintf(login->header, sizeof(login->header), "Authorization: %.*s",
			 (int)strcspn(token, "\r\n"), token);
	json_decref(request);
	json_decref(answer);
	return verdict;
}

enum verdict login_attempt(struct etcd *etcd, struct attempt attempt, json_t **answer, char *cause)
{
	struct login *login = &etcd->cluster->login;
	enum verdict verdict = VERDICT_ANSWERED;

	if (etcd->cluster->options->login[0] && !login->is_current &&
	    clock_monotonic() >= login->not_before)
		verdict = log_in(etcd, attempt, cause);
	if (login->refusal[0]) {
		memcpy(cause, login->refusal, CAUSE_SIZE);
		return VERDICT_REFUSED;
	}
	if (verdict == VERDICT_ANSWERED)
		verdict = http_attempt(etcd, attempt, answer, cause);
	/* Any failure may be the token's: a restored etcd leaves a call with an old one waiting. */
	login->is_current &= verdict == VERDICT_ANSWERED;
	return verdict;
}

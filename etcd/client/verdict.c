/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells an answer from a refusal and from a fault, and finds the words for it. */
#include "etcd/client/verdict.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/text.h"

#define QUOTED_LENGTH 60

static bool blame_file(const struct store_options *options, char *cause)
{
	const char *const files[] = { options->ca, options->cert, options->key };

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		if (!files[i][0] || access(files[i], R_OK) == 0)
			continue;
		snprintf(cause, CAUSE_SIZE, "cannot read %.200s: %s", files[i], strerror(errno));
		return true;
	}
	return false;
}

static bool is_broken_off(CURLcode result)
{
	return result == CURLE_SEND_ERROR || result == CURLE_RECV_ERROR ||
	       result == CURLE_GOT_NOTHING;
}

/* With TLS 1.3 a refusal comes after the handshake, and the reset behind it can overtake it. */
static bool is_turned_away(CURL *curl, CURLcode result, const char *message)
{
	curl_off_t handshake = 0;
	long connections = 0;

	curl_easy_getinfo(curl, CURLINFO_APPCONNECT_TIME_T, &handshake);
	curl_easy_getinfo(curl, CURLINFO_NUM_CONNECTS, &connections);
	return (strstr(message, "alert") && (strstr(message, "cert") || strstr(message, " ca"))) ||
	       (is_broken_off(result) && connections && handshake);
}

enum verdict judge_failure(struct etcd *etcd, CURLcode result, const char *message, char *cause)
{
	long os_error = 0, sent = 0;

	curl_easy_getinfo(etcd->curl, CURLINFO_OS_ERRNO, &os_error);
	curl_easy_getinfo(etcd->curl, CURLINFO_REQUEST_SIZE, &sent);
	etcd->unsure |= sent > 0 || is_broken_off(result);
	message = *message ? message : curl_easy_strerror(result);
	if (result == CURLE_OPERATION_TIMEDOUT) {
		snprintf(cause, CAUSE_SIZE, "no answer in time");
		return VERDICT_SILENT;
	}
	if (result == CURLE_COULDNT_CONNECT)
		snprintf(cause, CAUSE_SIZE, "cannot connect: %s",
			 os_error ? strerror((int)os_error) : curl_easy_strerror(result));
	else if (blame_file(etcd->cluster->options, cause))
		return VERDICT_UNUSABLE;
	else if (is_turned_away(etcd->curl, result, message))
		snprintf(cause, CAUSE_SIZE,
			 "it ends the TLS session at once: check that it trusts our client "
			 "certificate");
	else if (result == CURLE_PEER_FAILED_VERIFICATION)
		snprintf(cause, CAUSE_SIZE, "its certificate is not trusted (%s)", message);
	else if (result == CURLE_WRITE_ERROR || result == CURLE_UNSUPPORTED_PROTOCOL)
		snprintf(cause, CAUSE_SIZE, "it does not answer as etcd does");
	else if (is_broken_off(result))
		snprintf(cause, CAUSE_SIZE, "it closed the connection without an answer");
	else
		snprintf(cause, CAUSE_SIZE, "%s", message);
	return VERDICT_UNUSABLE;
}

static bool is_about_token(int code, const char *message)
{
	return code == GRPC_UNAUTHENTICATED || strstr(message, "user name is empty") ||
	       strstr(message, "auth store is old");
}

static enum verdict judge_refusal(struct etcd *etcd, int code, const char *message, char *cause)
{
	bool is_full = strstr(message, "space exceeded");
	bool is_too_large = strstr(message, "too large") || strstr(message, "larger than max") ||
			    strstr(message, "too many operations");
	bool has_login = etcd->cluster->options->login[0];

	if (is_full)
		snprintf(cause, CAUSE_SIZE,
			 "the store is full (%.100s): compact and defragment etcd, and disarm its "
			 "alarm",
			 message);
	else if (code == GRPC_PERMISSION_DENIED || is_about_token(code, message))
		snprintf(cause, CAUSE_SIZE, "permission denied (%.200s)%s", message,
			 has_login ? "" : ": name a user with store_login");
	else
		snprintf(cause, CAUSE_SIZE, "%.200s", message);
	if (has_login && is_about_token(code, message))
		return VERDICT_SILENT;
	/* Other errors may be this member's alone: it is a learner, say, or it is overloaded. */
	if (!is_full && !is_too_large && code != GRPC_INVALID_ARGUMENT && code != GRPC_NOT_FOUND &&
	    code != GRPC_PERMISSION_DENIED && code != GRPC_OUT_OF_RANGE &&
	    code != GRPC_UNAUTHENTICATED) {
		etcd->unsure |= !strstr(message, "no leader");
		return VERDICT_SILENT;
	}
	etcd->code = code;
	etcd->too_large = is_too_large;
	/* A member that finds itself full has applied the request already. */
	etcd->unsure |= is_full;
	return VERDICT_REFUSED;
}

/* A stream's one message, as of a lease, comes wrapped in "result" or "error". */
enum verdict judge_response(struct etcd *etcd, const struct buf *body, json_t **answer, char *cause)
{
	const char *text = buf_text(body);
	json_t *response = json_loadb(text, body->length, JSON_DISABLE_EOF_CHECK, NULL);
	json_t *result = json_object_get(response, "result");
	json_t *error = json_object_get(response, "error");
	enum verdict verdict = VERDICT_UNUSABLE;
	size_t line = strcspn(text, "\r\n");
	long status = 0;
	int64_t code;

	curl_easy_getinfo(etcd->curl, CURLINFO_RESPONSE_CODE, &status);
	result = result ? result : response;
	error = json_is_object(error) ? error : response;
	code = json_member_integer(error, "grpc_code", json_member_integer(error, "code", 0));
	if (status == 200 && kv_member_integer(json_object_get(result, "header"), "cluster_id")) {
		*answer = json_incref(result);
		verdict = VERDICT_ANSWERED;
	} else if (code > 0 && code <= GRPC_UNAUTHENTICATED &&
		   json_member_text(error, "message", NULL) &&
		   !json_member_is(error, "message", "Not Found")) {
		verdict = judge_refusal(etcd, (int)code, json_member_text(error, "message", ""),
					cause);
	} else if (strstr(text, "CommonName of client")) {
		snprintf(cause, CAUSE_SIZE,
			 "permission denied: an etcd with users takes only a client certificate "
			 "that has no common name (CN), and a user from store_login");
	} else {
		/* A proxy in between may have passed the request on. */
		etcd->unsure |= status >= 500;
		snprintf(
			cause, CAUSE_SIZE,
			"it does not answer as etcd's v3 JSON gateway does (HTTP status %ld: %.*s)",
			status, (int)(line < QUOTED_LENGTH ? line : QUOTED_LENGTH), text);
	}
	json_decref(response);
	return verdict;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* HTTP by libcurl, the turn from one member to the next, and the words for what went wrong. */
#include "etcd/client/client.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "etcd/format/memory.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "policy/limits.h"

#define PATIENCE (4 * SECOND) /* for one call, at all URLs together */
#define ATTEMPT_TIME SECOND
#define TIME_PER_BYTE 2 /* in microseconds, on top of that */
#define PAUSE_BETWEEN_ROUNDS (100 * MILLISECOND)
#define MAX_RESPONSE (64 * MEBIBYTE)
#define CAUSE_SIZE 340
#define ROOM_FOR_URLS 100 /* past which a problem leaves some out, to fit its cause */
#define QUOTED_LENGTH 60

enum verdict {
	VERDICT_ANSWERED,
	VERDICT_REFUSED,  /* by the cluster, so no other member would say otherwise */
	VERDICT_UNUSABLE, /* this URL is, for now */
	VERDICT_SILENT,   /* it is worth asking again, as during an election */
};

struct exchange {
	struct etcd *etcd;
	size_t turn;
	struct buf response;
	char curl_error[CURL_ERROR_SIZE];
	/* Of a stream. */
	bool (*take)(void *context, const json_t *result);
	void *context;
};

void cluster_open(struct cluster *cluster, const struct store_options *options)
{
	const char *url = options->urls;

	*cluster = (struct cluster){ .options = options };
	do {
		int length = (int)strcspn(url, ",");

		snprintf(cluster->urls[cluster->count++], STORE_URL_SIZE, "%.*s", length, url);
		url += length;
	} while (*url++);
	kv_set_prefix(options->prefix);
	need_memory(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
	pthread_mutex_init(&cluster->lock, NULL);
	pthread_mutex_lock(&cluster->lock);
}

static bool take_lines(struct exchange *exchange)
{
	struct buf *text = &exchange->response;
	pthread_mutex_t *lock = &exchange->etcd->cluster->lock;
	char *start = text->data, *newline;
	bool go_on = true;

	while (go_on && (newline = strchr(start, '\n'))) {
		json_t *line = json_loadb(start, (size_t)(newline - start), 0, NULL);
		const json_t *result = json_object_get(line, "result");

		pthread_mutex_lock(lock);
		go_on = result && exchange->take(exchange->context, result);
		pthread_mutex_unlock(lock);
		json_decref(line);
		start = newline + 1;
	}
	memmove(text->data, start, text->length - (size_t)(start - text->data));
	buf_truncate(text, text->length - (size_t)(start - text->data));
	return go_on;
}

static size_t on_data(char *data, size_t one, size_t size, void *context)
{
	struct exchange *exchange = context;

	buf_add(&exchange->response, data, one * size);
	if (exchange->response.failed || exchange->response.length > MAX_RESPONSE)
		return 0;
	return !exchange->take || !size || take_lines(exchange) ? size : 0;
}

/* Libcurl calls it at least once a second. */
static int on_progress(void *context, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
	const struct exchange *exchange = context;
	struct cluster *cluster = exchange->etcd->cluster;
	bool has_turned;

	(void)a, (void)b, (void)c, (void)d;
	pthread_mutex_lock(&cluster->lock);
	has_turned = cluster->turn != exchange->turn;
	pthread_mutex_unlock(&cluster->lock);
	return has_turned;
}

void etcd_open(struct etcd *etcd, struct cluster *cluster)
{
	/* The last makes a member that has no leader say so at once, and end its watches. */
	static const char *const headers[] = { "Content-Type: application/json",
					       "Expect:", "Grpc-Metadata-Hasleader: true" };
	const struct store_options *options = cluster->options;
	CURL *curl = curl_easy_init();

	need_memory(curl);
	*etcd = (struct etcd){ .cluster = cluster, .curl = curl };
	for (size_t i = 0; i < ARRAY_SIZE(headers); i++) {
		etcd->headers = curl_slist_append(etcd->headers, headers[i]);
		need_memory(etcd->headers);
	}
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, etcd->headers);
	curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_TCP_NODELAY, 1L);
	curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
	need_memory(!curl_easy_setopt(curl, CURLOPT_PROXY, ""));
	/* The site's authority replaces the system's, and does not join them. */
	if (options->ca[0]) {
		need_memory(!curl_easy_setopt(curl, CURLOPT_CAINFO, options->ca));
		curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	}
	if (options->cert[0])
		need_memory(!curl_easy_setopt(curl, CURLOPT_SSLCERT, options->cert) &&
			    !curl_easy_setopt(curl, CURLOPT_SSLKEY, options->key) &&
			    !curl_easy_setopt(curl, CURLOPT_KEYPASSWD, ""));
}

void etcd_close(struct etcd *etcd)
{
	curl_easy_cleanup(etcd->curl);
	curl_slist_free_all(etcd->headers);
}

static CURLcode perform(struct exchange *exchange, const char *path, const json_t *body,
			int64_t timeout)
{
	struct cluster *cluster = exchange->etcd->cluster;
	CURL *curl = exchange->etcd->curl;
	char url[2 * STORE_URL_SIZE];
	CURLcode result;

	snprintf(url, sizeof(url), "%s/v3/%s", cluster->urls[exchange->turn % cluster->count],
		 path);
	need_memory(!curl_easy_setopt(curl, CURLOPT_URL, url));
	curl_easy_setopt(curl, CURLOPT_POSTFIELDS, json_string_value(body));
	curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)json_string_length(body));
	curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(timeout / MILLISECOND));
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, exchange);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, (long)!exchange->take);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, exchange->curl_error);
	pthread_mutex_unlock(&cluster->lock);
	result = curl_easy_perform(curl);
	pthread_mutex_lock(&cluster->lock);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
	return result;
}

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

/* The words hold no times or counts, so that an alarm stays the same while its cause does. */
static enum verdict judge_failure(struct exchange *exchange, CURLcode result, char *cause)
{
	struct etcd *etcd = exchange->etcd;
	const char *detail =
		exchange->curl_error[0] ? exchange->curl_error : curl_easy_strerror(result);
	long os_error = 0, sent = 0;

	curl_easy_getinfo(etcd->curl, CURLINFO_OS_ERRNO, &os_error);
	curl_easy_getinfo(etcd->curl, CURLINFO_REQUEST_SIZE, &sent);
	etcd->unsure |= sent > 0;
	if (result == CURLE_OPERATION_TIMEDOUT) {
		snprintf(cause, CAUSE_SIZE, "no answer in time");
		return VERDICT_SILENT;
	}
	if (result == CURLE_COULDNT_CONNECT)
		snprintf(cause, CAUSE_SIZE, "cannot connect: %s", strerror((int)os_error));
	else if (blame_file(etcd->cluster->options, cause))
		return VERDICT_UNUSABLE;
	else if (strstr(detail, "alert") && (strstr(detail, "cert") || strstr(detail, " ca")))
		snprintf(cause, CAUSE_SIZE, "it does not accept our client certificate (%s)",
			 detail);
	else if (result == CURLE_PEER_FAILED_VERIFICATION)
		snprintf(cause, CAUSE_SIZE, "its certificate is not trusted (%s)", detail);
	else if (result == CURLE_WRITE_ERROR || result == CURLE_UNSUPPORTED_PROTOCOL)
		snprintf(cause, CAUSE_SIZE, "it does not answer as etcd does");
	else
		snprintf(cause, CAUSE_SIZE, "%s", detail);
	return VERDICT_UNUSABLE;
}

static enum verdict judge_refusal(struct etcd *etcd, int code, const char *message, char *cause)
{
	/* gRPC's codes from "invalid argument" to "out of range", and "unauthenticated". */
	bool is_final = code == 3 || (code >= GRPC_NOT_FOUND && code <= 11) || code == 16;

	if (strstr(message, "space exceeded"))
		snprintf(cause, CAUSE_SIZE,
			 "the store is full (%.100s): compact and defragment etcd, and disarm its "
			 "alarm",
			 message);
	else if (code == 7 || code == 16 || strstr(message, "user name is empty"))
		snprintf(cause, CAUSE_SIZE, "permission denied (%.200s)", message);
	else
		snprintf(cause, CAUSE_SIZE, "%.200s", message);
	if (!is_final) {
		etcd->unsure |= !strstr(message, "no leader");
		return VERDICT_SILENT;
	}
	etcd->code = code;
	etcd->too_large = strstr(message, "too large") || strstr(message, "larger than max") ||
			  strstr(message, "too many operations");
	/* A member that finds itself full has applied the request already. */
	etcd->unsure |= strstr(message, "space exceeded") != NULL;
	return VERDICT_REFUSED;
}

/* A stream's one message, as of a lease, comes wrapped in "result" or "error". */
static enum verdict judge_response(struct exchange *exchange, json_t **answer, char *cause)
{
	const char *text = buf_text(&exchange->response);
	json_t *response =
		json_loadb(text, exchange->response.length, JSON_DISABLE_EOF_CHECK, NULL);
	json_t *result = json_object_get(response, "result");
	json_t *error = json_object_get(response, "error");
	enum verdict verdict = VERDICT_UNUSABLE;
	size_t line = strcspn(text, "\r\n");
	long status = 0;
	int64_t code;

	curl_easy_getinfo(exchange->etcd->curl, CURLINFO_RESPONSE_CODE, &status);
	result = result ? result : response;
	error = json_is_object(error) ? error : response;
	code = json_member_integer(error, "grpc_code", json_member_integer(error, "code", 0));
	if (status == 200 && kv_member_integer(json_object_get(result, "header"), "cluster_id")) {
		*answer = json_incref(result);
		verdict = VERDICT_ANSWERED;
	} else if (code > 0 && code <= 16 && json_member_text(error, "message", NULL) &&
		   !json_member_is(error, "message", "Not Found")) {
		verdict = judge_refusal(exchange->etcd, (int)code,
					json_member_text(error, "message", ""), cause);
	} else if (strstr(text, "CommonName of client")) {
		snprintf(cause, CAUSE_SIZE,
			 "permission denied: etcd has users and roles enabled, which its JSON "
			 "gateway cannot take from a client certificate");
	} else {
		/* A proxy in between may have passed the request on. */
		exchange->etcd->unsure |= status >= 500;
		snprintf(
			cause, CAUSE_SIZE,
			"it does not answer as etcd's v3 JSON gateway does (HTTP status %ld: %.*s)",
			status, (int)(line < QUOTED_LENGTH ? line : QUOTED_LENGTH), text);
	}
	json_decref(response);
	return verdict;
}

static enum verdict attempt(struct etcd *etcd, size_t turn, const char *path, const json_t *body,
			    json_t **answer, char *cause)
{
	struct exchange exchange = { .etcd = etcd, .turn = turn };
	/* With a single URL there is nothing better to do than to wait. */
	int64_t timeout = etcd->cluster->count > 1 ? ATTEMPT_TIME : PATIENCE;
	enum verdict verdict;
	CURLcode result;

	result = perform(&exchange, path, body,
			 timeout + TIME_PER_BYTE * (int64_t)json_string_length(body));
	verdict = result ? judge_failure(&exchange, result, cause) :
			   judge_response(&exchange, answer, cause);
	buf_free(&exchange.response);
	return verdict;
}

/* Takes `text`. */
static void set_problem(struct etcd *etcd, struct buf *text)
{
	json_t *escaped = json_take_text(text);
	size_t length = json_string_length(escaped);
	const char *bytes = json_string_value(escaped);

	need_memory(escaped);
	length = length < sizeof(etcd->problem) ? length : sizeof(etcd->problem) - 1;
	while ((bytes[length] & 0xc0) == 0x80)
		length--;
	snprintf(etcd->problem, sizeof(etcd->problem), "%.*s", (int)length, bytes);
	json_decref(escaped);
}

/* Neighbours with one cause are named together. */
static void describe(struct etcd *etcd, char causes[][CAUSE_SIZE])
{
	const struct cluster *cluster = etcd->cluster;
	struct buf text = { 0 };

	buf_puts(&text, "etcd at ");
	for (size_t i = 0; i < cluster->count; i++) {
		bool is_last = i + 1 == cluster->count;

		if (is_last || strcmp(causes[i], causes[i + 1]) != 0)
			buf_printf(&text, "%s: %s%s", cluster->urls[i], causes[i],
				   is_last ? "" : "; ");
		else if (text.length < ROOM_FOR_URLS)
			buf_printf(&text, "%s,", cluster->urls[i]);
	}
	set_problem(etcd, &text);
}

static void pause_unlocked(struct cluster *cluster)
{
	pthread_mutex_unlock(&cluster->lock);
	usleep(PAUSE_BETWEEN_ROUNDS);
	pthread_mutex_lock(&cluster->lock);
}

json_t *etcd_call(struct etcd *etcd, const char *path, json_t *request)
{
	struct cluster *cluster = etcd->cluster;
	int64_t deadline = clock_monotonic() + PATIENCE;
	char causes[STORE_MAX_URLS][CAUSE_SIZE];
	json_t *body = json_spelled(request), *answer = NULL;
	size_t turn = cluster->turn, tried = 0;
	bool worth_another_round = false;

	etcd->code = 0;
	etcd->too_large = etcd->unsure = false;
	for (;; turn++) {
		char *cause = causes[turn % cluster->count];
		enum verdict verdict = attempt(etcd, turn, path, body, &answer, cause);

		etcd->member = turn % cluster->count;
		for (size_t i = 0; verdict == VERDICT_REFUSED && i < cluster->count; i++)
			memmove(causes[i], cause, CAUSE_SIZE);
		if (verdict == VERDICT_ANSWERED || verdict == VERDICT_REFUSED)
			break;
		if (cluster->turn % cluster->count == etcd->member)
			cluster->turn++;
		worth_another_round |= verdict == VERDICT_SILENT;
		if (++tried >= cluster->count &&
		    (!worth_another_round || clock_monotonic() >= deadline))
			break;
		if (tried % cluster->count == 0)
			pause_unlocked(cluster);
	}
	if (!answer)
		describe(etcd, causes);
	json_decref(body);
	return answer;
}

bool etcd_txn(struct etcd *etcd, json_t *conditions, json_t *then, json_t *otherwise,
	      struct answer *answer)
{
	json_t *response = etcd_call(etcd, "kv/txn",
				     json_pack("{so* so so*}", "compare", conditions, "success",
					       then, "failure", otherwise));
	bool read = response && kv_read_answer(response, answer);

	if (response && !read) {
		etcd->unsure = true;
		etcd_blame_data(etcd, "its answer cannot be read");
	}
	json_decref(response);
	return read;
}

bool etcd_blame_data(struct etcd *etcd, const char *format, ...)
{
	struct buf text = { 0 };
	va_list args;

	buf_printf(&text, "etcd at %s, prefix %s: ", etcd->cluster->urls[etcd->member],
		   etcd->cluster->options->prefix);
	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	set_problem(etcd, &text);
	return false;
}

void etcd_stream(struct etcd *etcd, const char *path, json_t *request,
		 bool (*take)(void *context, const json_t *result), void *context)
{
	struct exchange exchange = {
		.etcd = etcd, .turn = etcd->cluster->turn, .take = take, .context = context
	};
	json_t *body = json_spelled(request);

	perform(&exchange, path, body, 0);
	json_decref(body);
	buf_free(&exchange.response);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* HTTP by libcurl, and the turn from one member to the next. */
#include "etcd/client/client.h"

#include <stdio.h>
#include <unistd.h>

#include "etcd/client/verdict.h"
#include "etcd/format/memory.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "policy/limits.h"

#define PATIENCE (4 * SECOND) /* for one call, at all URLs together */
#define FIRST_ATTEMPT SECOND
#define TIME_PER_BYTE 2 /* in microseconds, on top of that */
#define PAUSE_BETWEEN_ROUNDS (100 * MILLISECOND)
#define MAX_RESPONSE (64 * MEBIBYTE)
#define ROOM_FOR_URLS 100 /* past which a problem leaves some out, to fit its cause */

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

/* A paused member costs little time, and a cluster that is slow as a whole still gets enough. */
static int64_t time_for(const struct cluster *cluster, size_t tried, const json_t *body)
{
	int64_t time =
		tried < 2 ? FIRST_ATTEMPT + (int64_t)tried * FIRST_ATTEMPT / 2 : 2 * FIRST_ATTEMPT;

	return (cluster->count > 1 ? time : PATIENCE) +
	       TIME_PER_BYTE * (int64_t)json_string_length(body);
}

static enum verdict attempt(struct exchange exchange, const char *path, const json_t *body,
			    int64_t timeout, json_t **answer, char *cause)
{
	CURLcode result = perform(&exchange, path, body, timeout);
	enum verdict verdict =
		result ? judge_failure(exchange.etcd, result, exchange.curl_error, cause) :
			 judge_response(exchange.etcd, &exchange.response, answer, cause);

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

/* Neighbours with one cause are named together. A URL that was not tried has none. */
static void describe(struct etcd *etcd, char causes[][CAUSE_SIZE])
{
	const struct cluster *cluster = etcd->cluster;
	const char *before = "etcd at ";
	struct buf text = { 0 };

	for (size_t i = 0; i < cluster->count; i++) {
		if (!causes[i][0])
			continue;
		if (i + 1 == cluster->count || strcmp(causes[i], causes[i + 1]) != 0) {
			buf_printf(&text, "%s%s: %s", before, cluster->urls[i], causes[i]);
			before = "; ";
		} else if (text.length < ROOM_FOR_URLS) {
			buf_printf(&text, "%s%s", before, cluster->urls[i]);
			before = ",";
		}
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
	char causes[STORE_MAX_URLS][CAUSE_SIZE] = { "" };
	json_t *body = json_spelled(request), *answer = NULL;
	size_t turn = cluster->turn, tried = 0;
	bool worth_another_round = false;

	etcd->code = 0;
	etcd->too_large = etcd->unsure = false;
	for (;; turn++) {
		char *cause = causes[turn % cluster->count];
		enum verdict verdict =
			attempt((struct exchange){ .etcd = etcd, .turn = turn }, path, body,
				time_for(cluster, tried, body), &answer, cause);

		etcd->member = turn % cluster->count;
		for (size_t i = 0; verdict == VERDICT_REFUSED && i < cluster->count; i++)
			memmove(causes[i], cause, CAUSE_SIZE);
		if (verdict == VERDICT_ANSWERED || verdict == VERDICT_REFUSED)
			break;
		if (cluster->turn % cluster->count == etcd->member)
			cluster->turn++;
		worth_another_round |= verdict == VERDICT_SILENT;
		if ((++tried >= cluster->count && !worth_another_round) ||
		    clock_monotonic() >= deadline)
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

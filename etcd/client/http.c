/* SPDX-License-Identifier: BSD-2-Clause */
/* HTTP and TLS, by libcurl. */
#include "etcd/client/http.h"

#include <stdio.h>

#include "etcd/format/memory.h"
#include "lib/base/clock.h"
#include "policy/limits.h"

#define MAX_RESPONSE (64 * MEBIBYTE)

struct exchange {
	struct etcd *etcd;
	size_t turn;
	struct buf response;
	char curl_error[CURL_ERROR_SIZE];
	/* Of a stream. */
	bool (*take)(void *context, const json_t *result);
	void *context;
};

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
	const struct store_options *options = cluster->options;
	CURL *curl = curl_easy_init();

	need_memory(curl);
	*etcd = (struct etcd){ .cluster = cluster, .curl = curl };
	curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_TCP_NODELAY, 1L);
	curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
	need_memory(!curl_easy_setopt(curl, CURLOPT_PROXY, ""));
	/* Each new connection reads the files, so new certificates need no restart. */
	curl_easy_setopt(curl, CURLOPT_SSL_SESSIONID_CACHE, 0L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
	curl_easy_setopt(curl, CURLOPT_CA_CACHE_TIMEOUT, 0L);
#endif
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
}

static struct curl_slist *headers_for(const struct cluster *cluster, const char *path)
{
	const char *const headers[] = {
		"Content-Type: application/json",
		"Expect:",
		/* A member that has no leader then says so at once, and ends its watches. */
		"Grpc-Metadata-Hasleader: true",
		strcmp(path, LOGIN_PATH) == 0 ? "" : cluster->login.header,
	};
	struct curl_slist *list = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(headers) && headers[i][0]; i++) {
		list = curl_slist_append(list, headers[i]);
		need_memory(list);
	}
	return list;
}

static CURLcode perform(struct exchange *exchange, const char *path, const json_t *body,
			int64_t timeout)
{
	struct cluster *cluster = exchange->etcd->cluster;
	CURL *curl = exchange->etcd->curl;
	struct curl_slist *headers = headers_for(cluster, path);
	curl_socket_t reused = CURL_SOCKET_BAD;
	char url[2 * STORE_URL_SIZE];
	long connections = 0;
	CURLcode result;

	snprintf(url, sizeof(url), "%s/v3/%s", cluster->urls[exchange->turn % cluster->count],
		 path);
	need_memory(!curl_easy_setopt(curl, CURLOPT_URL, url));
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_POSTFIELDS, json_string_value(body));
	curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)json_string_length(body));
	curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(timeout / MILLISECOND));
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, exchange);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, (long)!exchange->take);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, exchange->curl_error);
	curl_easy_getinfo(curl, CURLINFO_ACTIVESOCKET, &reused);
	pthread_mutex_unlock(&cluster->lock);
	result = curl_easy_perform(curl);
	pthread_mutex_lock(&cluster->lock);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, NULL);
	curl_slist_free_all(headers);
	/* If an old connection closes without an answer, libcurl silently asks again on a new one.
	 */
	curl_easy_getinfo(curl, CURLINFO_NUM_CONNECTS, &connections);
	exchange->etcd->unsure |= reused != CURL_SOCKET_BAD && connections;
	return result;
}

enum verdict http_attempt(struct etcd *etcd, struct attempt attempt, json_t **answer, char *cause)
{
	struct exchange exchange = { .etcd = etcd, .turn = attempt.turn };
	CURLcode result = perform(&exchange, attempt.path, attempt.body, attempt.timeout);
	enum verdict verdict = result ? judge_failure(etcd, result, exchange.curl_error, cause) :
					judge_response(etcd, &exchange.response, answer, cause);

	buf_free(&exchange.response);
	return verdict;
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

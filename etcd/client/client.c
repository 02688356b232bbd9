/* SPDX-License-Identifier: BSD-2-Clause */
/* The turn from one member to the next, and the words for a call that has failed at all of them. */
#include "etcd/client/client.h"

#include <stdio.h>
#include <unistd.h>

#include "etcd/client/login.h"
#include "etcd/format/memory.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

#define PATIENCE (4 * SECOND) /* for one call, at all URLs together */
#define FIRST_ATTEMPT SECOND
#define TIME_PER_BYTE 2 /* in microseconds, on top of that */
#define PAUSE_BETWEEN_ROUNDS (100 * MILLISECOND)
#define ROOM_FOR_URLS 100 /* past which a problem leaves some out, to fit its cause */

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

/* A paused member costs little time, and a cluster that is slow as a whole still gets enough. */
static int64_t time_for(const struct cluster *cluster, size_t tried, const json_t *body)
{
	int64_t time =
		tried < 2 ? FIRST_ATTEMPT + (int64_t)tried * FIRST_ATTEMPT / 2 : 2 * FIRST_ATTEMPT;

	return (cluster->count > 1 ? time : PATIENCE) +
	       TIME_PER_BYTE * (int64_t)json_string_length(body);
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
		struct attempt attempt = { turn, path, body, time_for(cluster, tried, body) };
		enum verdict verdict = login_attempt(etcd, attempt, &answer, cause);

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

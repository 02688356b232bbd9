/* SPDX-License-Identifier: BSD-2-Clause */
/* Says what a store holds. */
#include "etcd/check.h"

#include <stdio.h>

#include "etcd/client/reading.h"
#include "etcd/format/layout.h"

/* Managers that turned from one cluster to another would each have a history of their own. */
static bool is_one_cluster(struct etcd *etcd, int64_t id)
{
	struct cluster *cluster = etcd->cluster;
	size_t first = etcd->member;
	struct answer answer = { 0 };
	bool is_one = true;

	for (size_t i = 0; is_one && i < cluster->count; i++) {
		cluster->turn = i;
		if (i != first &&
		    etcd_txn(etcd, NULL, json_pack("[o]", kv_get(KEY_HEAD)), NULL, &answer) &&
		    answer.cluster != id)
			is_one = etcd_blame_data(etcd, "it is of another cluster than %s",
						 cluster->urls[first]);
	}
	kv_free_answer(&answer);
	return is_one;
}

static void print_reading(const struct store_reading *reading)
{
	const struct head *head = &reading->stored.head;
	const struct bundle *bundle = head->state.in_force;
	json_t *result = json_pack(
		"{sb so sI ss? ss? sO}", "empty", !head->mark.history, "mark",
		head_mark_to_json(&head->mark), "generation", (json_int_t)head->state.generation,
		"digest", bundle ? bundle->digest : NULL, "files_digest",
		bundle ? bundle->files_digest : NULL, "managers", reading->managers);

	json_dumpf(result, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
	putchar('\n');
	json_decref(result);
}

bool check_store(const struct store_options *options)
{
	const struct stored_head nothing = { 0 };
	struct store_reading reading;
	struct cluster cluster;
	struct etcd etcd;
	bool read;

	cluster_open(&cluster, options);
	etcd_open(&etcd, &cluster);
	read = store_read(&etcd, &nothing, &reading) && is_one_cluster(&etcd, reading.cluster);
	if (read)
		print_reading(&reading);
	else
		fprintf(stderr, "ibtenant-etcd: %s\n", etcd.problem);
	store_reading_clear(&reading);
	etcd_close(&etcd);
	pthread_mutex_unlock(&cluster.lock);
	return read && fflush(stdout) == 0;
}

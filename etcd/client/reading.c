/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the store, and says what is wrong with what it holds. */
#include "etcd/client/reading.h"

#include <errno.h>
#include <stdio.h>

#include "etcd/client/chunks.h"
#include "etcd/format/layout.h"
#include "etcd/format/memory.h"
#include "lib/base/text.h"

#define KEYS_TO_JUDGE 1000
#define MOST_TRIES 8

/* An entry that cannot be read is left out. Its manager, if it runs, then writes it anew. */
static json_t *list_managers(const struct answer *answer)
{
	json_t *managers = json_array();
	char running[KEY_SIZE], guid[GUID_TEXT_SIZE];

	array_for_each(pair, &answer->pairs) {
		const char *name = kv_name_in(pair, KEY_MANAGERS);
		json_t *manager = name ? json_unspelled(pair->value) : NULL;

		guid_format(guid, json_member_guid(manager, "guid"));
		snprintf(running, sizeof(running), KEY_RUNNING "%s", guid);
		if (json_is_object(manager) && name && strcmp(name, guid) == 0) {
			json_object_set(manager, "alive", json_boolean(kv_find(answer, running)));
			json_array_append(managers, manager);
		}
		json_decref(manager);
	}
	return managers;
}

static bool is_ours(const struct pair *pair)
{
	static const char *const folders[] = { KEY_FOLDERS };

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (kv_name_in(pair, folders[i]))
			return true;
	return !pair->name || strcmp(pair->name, KEY_HEAD) == 0;
}

/* A prefix with no head may be a mistyped one, that another program or fabric uses. */
static bool is_free(struct etcd *etcd)
{
	struct answer answer = { 0 };
	bool fine = etcd_txn(etcd, NULL, json_pack("[o]", kv_list("", NULL, KEYS_TO_JUDGE)), NULL,
			     &answer);

	array_for_each(pair, &answer.pairs)
		if (fine && !is_ours(pair))
			fine = etcd_blame_data(
				etcd,
				"the key \"%.80s\" below it is not this fabric's: give "
				"each fabric a prefix of its own",
				pair->name);
	kv_free_answer(&answer);
	return fine;
}

static bool explain(struct etcd *etcd, int error)
{
	if (error == -ENOTSUP)
		etcd_blame_data(etcd, "its head is of a later release: upgrade ibtenant here");
	else if (error == -ENOENT)
		etcd_blame_data(etcd, "its head is damaged: a part of it has been deleted");
	else if (error == -EBADMSG)
		etcd_blame_data(etcd, "its head is damaged, or is not ibtenant's");
	return !error;
}

bool store_read(struct etcd *etcd, const struct stored_head *known, struct store_reading *reading)
{
	struct blob_fetcher blobs = blob_fetcher(etcd);
	struct answer answer = { 0 };
	int error = -ENOENT;

	*reading = (struct store_reading){ 0 };
	/* A head can be replaced, and its blobs pruned, while we read them. */
	for (int tries = 0; error == -ENOENT && tries < MOST_TRIES; tries++) {
		json_t *record;

		if (!etcd_txn(etcd, NULL,
			      json_pack("[ooo]", kv_get(KEY_HEAD), kv_get(KEY_MANAGERS),
					kv_get(KEY_RUNNING)),
			      NULL, &answer)) {
			error = -EIO;
			break;
		}
		record = kv_value(&answer, KEY_HEAD);
		if (tries && same_bytes(record, reading->stored.record))
			break;
		stored_head_clear(&reading->stored);
		reading->head_is_new = !same_bytes(record, known->record);
		error = record || is_free(etcd) ? 0 : -EIO;
		if (!error && reading->head_is_new)
			error = stored_head_read(&reading->stored, record, known, &blobs.fetcher);
	}
	reading->cluster = answer.cluster;
	reading->revision = answer.revision;
	reading->managers = list_managers(&answer);
	kv_free_answer(&answer);
	return explain(etcd, error);
}

void store_reading_clear(struct store_reading *reading)
{
	json_decref(reading->managers);
	stored_head_clear(&reading->stored);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads and merges the JSON of UFM's PKey REST API. */
#include "cli/import/read_ufm.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/headroom.h"
#include "lib/base/text.h"
#include "policy/units.h"

#define GENERATED_NAME "api_pkey_"
#define HOW_TO_FETCH "save the replies to " UFM_MEMBERS_QUERY " and to " UFM_QOS_QUERY
#define RATE_OF_NEW_KEY_MBPS 2500
/* Bytes of memory for a byte of JSON. UFM's densest form, {"guid":"..."} over again, takes 18. */
#define MAX_JSON_GROWTH 24
#define SMALL_JSON_COST ((size_t)16 << 20)

struct ufm_reader {
	struct ufm_data *data;
	struct diags *diags;
	struct place place;
	struct old_partition *partition;
	bool stopped;
};

/* UFM writes hex with or without 0x. */
static bool parse_hex(const char *text, uint64_t *value)
{
	char *end;

	if (!text || !isxdigit((unsigned char)*text))
		return false;
	errno = 0;
	*value = strtoull(text, &end, 16);
	return !errno && !*end && *value;
}

static bool read_flag(struct ufm_reader *reader, const json_t *object, const char *name,
		      bool fallback)
{
	const json_t *value = json_object_get(object, name);

	if (value && !json_is_boolean(value))
		diag_error(reader->diags, reader->place,
			   "key 0x%04x: \"%s\" must be true or false, without quotes",
			   reader->partition->pkey, name);
	return value ? json_is_true(value) : fallback;
}

static enum membership read_membership(struct ufm_reader *reader, const json_t *value,
				       enum membership fallback)
{
	const char *word = json_is_string(value) ? json_string_value(value) : "";

	if (!value)
		return fallback;
	if (strcmp(word, "full") == 0)
		return MEMBER_FULL;
	if (strcmp(word, "limited") != 0)
		diag_error(reader->diags, reader->place,
			   "key 0x%04x: the membership \"%.60s\" must be \"full\" or \"limited\"",
			   reader->partition->pkey, word);
	return MEMBER_LIMITED;
}

static void add_member(struct ufm_reader *reader, struct mention mention)
{
	mention.pkey = reader->partition->pkey;
	if (!reader->stopped)
		reader->stopped = !old_mention(reader->data->old, mention, reader->diags);
}

static void read_members(struct ufm_reader *reader, const json_t *entry, const json_t *guids)
{
	const json_t *memberships = json_object_get(entry, "memberships"), *item;
	enum membership usual =
		read_membership(reader, json_object_get(entry, "membership"), MEMBER_FULL);
	bool index0 = read_flag(reader, entry, "index0", false);
	struct ufm_key *key = &reader->data->keys[reader->partition->pkey];
	size_t i;

	key->has_guids = true;
	/* Replies from two moments would add up to members that the key never had together. */
	if (json_array_size(guids) && key->members_from &&
	    key->members_from != reader->data->documents)
		diag_error(
			reader->diags, reader->place,
			"key 0x%04x: two replies list its members; give one with the members and "
			"one with the QoS: " HOW_TO_FETCH,
			reader->partition->pkey);
	else if (json_array_size(guids))
		key->members_from = reader->data->documents;
	if (memberships && json_array_size(memberships) != json_array_size(guids))
		diag_error(reader->diags, reader->place,
			   "key 0x%04x: \"memberships\" needs one entry for each GUID",
			   reader->partition->pkey);
	json_array_foreach(guids, i, item) {
		const char *guid = json_is_object(item) ? json_member_text(item, "guid", NULL) :
							  json_string_value(item);
		const json_t *membership = json_is_object(item) ?
						   json_object_get(item, "membership") :
						   json_array_get(memberships, i);
		struct mention mention = {
			.membership = read_membership(reader, membership, usual),
			.index0 = read_flag(reader, item, "index0", index0),
		};

		if (reader->diags->errors >= DIAG_MAX)
			return;
		if (parse_hex(guid, &mention.guid))
			add_member(reader, mention);
		else
			diag_error(reader->diags, reader->place,
				   "key 0x%04x: member %zu (\"%.60s\") is no GUID; write a string "
				   "of 16 hex digits",
				   reader->partition->pkey, i + 1, guid ? guid : "");
	}
}

/* On the default key, the entry's own membership is that of every port. */
static void read_default_membership(struct ufm_reader *reader, const json_t *entry)
{
	const json_t *membership = json_object_get(entry, "membership");

	if (read_membership(reader, membership, MEMBER_LIMITED) == MEMBER_FULL)
		add_member(reader,
			   (struct mention){ .keyword = KEYWORD_ALL, .membership = MEMBER_FULL });
}

/* Leaves `*value` alone if the member is missing. False if it is no number from 0 to `max`. */
static bool read_number(const json_t *object, const char *name, double max, double *value)
{
	const json_t *member = json_object_get(object, name);

	if (!member || json_is_null(member))
		return true;
	*value = json_number_value(member);
	return json_is_number(member) && *value >= 0 && *value <= max;
}

static void read_qos(struct ufm_reader *reader, const json_t *qos)
{
	struct old_group *group = &reader->partition->broadcast;
	double kilobytes = group->mtu / 1024.0, gbps = group->rate_mbps / 1000.0, sl = group->sl;

	if (!read_number(qos, "mtu_limit", 4, &kilobytes) ||
	    !read_number(qos, "rate_limit", 10000, &gbps) ||
	    !read_number(qos, "service_level", 15, &sl) || sl != (int)sl ||
	    !mtu_to_code((uint32_t)(kilobytes * 1024)) || !rate_to_code((uint32_t)(gbps * 1000))) {
		diag_error(reader->diags, reader->place,
			   "key 0x%04x: mtu_limit must be 2 or 4, service_level 0 to 15, and "
			   "rate_limit an InfiniBand rate in Gb/s, all without quotes",
			   reader->partition->pkey);
		return;
	}
	group->mtu = (uint16_t)(kilobytes * 1024);
	group->rate_mbps = (uint32_t)(gbps * 1000);
	group->sl = (uint8_t)sl;
	reader->data->keys[reader->partition->pkey].has_qos |=
		json_is_number(json_object_get(qos, "mtu_limit")) &&
		json_is_number(json_object_get(qos, "rate_limit")) &&
		json_is_number(json_object_get(qos, "service_level"));
}

/* The reply for one key does not repeat the key, except in a name that UFM made up. */
static const char *key_of(const json_t *entry)
{
	const char *name = json_member_text(entry, "partition", "");

	if (json_object_get(entry, "pkey"))
		return json_member_text(entry, "pkey", "");
	if (strncmp(name, GENERATED_NAME, strlen(GENERATED_NAME)) == 0)
		return name + strlen(GENERATED_NAME);
	return strcmp(name, "management") == 0 ? "0x7fff" : NULL;
}

static void read_entry(struct ufm_reader *reader, const char *key, const json_t *entry)
{
	const json_t *guids = json_object_get(entry, "guids");
	const json_t *qos = json_object_get(entry, "qos_conf");
	const char *name = json_member_text(entry, "partition_name", "");
	const struct old_partition *earlier;
	uint64_t pkey;
	bool ipoib;

	if (reader->diags->errors >= DIAG_MAX)
		return;
	if (!json_is_object(entry) || !parse_hex(key, &pkey) || pkey > UINT16_MAX ||
	    !pkey_base((uint16_t)pkey)) {
		diag_error(reader->diags, reader->place,
			   "\"%.60s\" does not give a key from 0x1 to 0x7fff and its members; %s",
			   key ? key : json_member_text(entry, "partition", ""), HOW_TO_FETCH);
		return;
	}
	earlier = reader->data->old->by_key[pkey_base((uint16_t)pkey)];
	ipoib = !earlier || !earlier->stated || earlier->ipoib;
	reader->partition = old_partition(reader->data->old, pkey_base((uint16_t)pkey),
					  json_member_text(entry, "partition", name), 0);
	if (!reader->partition) {
		diag_no_memory(reader->diags);
		return;
	}
	reader->partition->ipoib = read_flag(reader, entry, "ip_over_ib", ipoib);
	read_qos(reader, qos ? qos : entry);
	if (reader->partition->pkey == PKEY_DEFAULT)
		read_default_membership(reader, entry);
	if (json_is_array(guids))
		read_members(reader, entry, guids);
	else if (guids)
		diag_error(reader->diags, reader->place,
			   "key 0x%04x has no \"guids\" list, but something else of that name; %s",
			   reader->partition->pkey, HOW_TO_FETCH);
}

static void read_document(struct ufm_reader *reader, json_t *document)
{
	const char *key;
	json_t *entry;
	size_t i;

	if (!json_array_size(document) && !json_object_size(document)) {
		diag_error(reader->diags, reader->place, "the data has no keys; " HOW_TO_FETCH);
	} else if (json_is_array(document)) {
		json_array_foreach(document, i, entry)
			read_entry(reader,
				   json_is_string(entry) ? json_string_value(entry) : key_of(entry),
				   entry);
	} else if (json_object_get(document, "guids") || json_object_get(document, "partition")) {
		read_entry(reader, key_of(document), document);
	} else {
		json_object_foreach(document, key, entry)
			read_entry(reader, key, entry);
	}
}

void ufm_read_document(struct ufm_data *data, json_t *document, const char *file,
		       struct diags *diags)
{
	struct ufm_reader reader = { .data = data, .diags = diags, .place = WHOLE_FILE(file) };

	data->documents++;
	read_document(&reader, document);
}

bool ufm_json_fits(struct old_text text, struct diags *diags)
{
	/* A little more than jansson allocates for each of these signs. */
	static const uint8_t costs[256] = {
		['{'] = 240, ['['] = 128, [':'] = 96, [','] = 48, ['"'] = 24
	};
	size_t cost = text.size + 1;

	for (size_t i = 0; i < text.size; i++)
		cost += costs[(unsigned char)text.data[i]];
	if (cost > SMALL_JSON_COST && cost / MAX_JSON_GROWTH > text.size) {
		diag_error(
			diags, WHOLE_FILE(text.name),
			"this is mostly empty or tiny JSON values, which would take about %zu MiB "
			"to read, and not UFM's keys and GUIDs; " HOW_TO_FETCH,
			cost >> 20);
		return false;
	}
	/* jansson reports a failed allocation as a syntax error. */
	return has_headroom(cost) || !diag_no_memory(diags);
}

void ufm_read(struct ufm_data *data, struct old_text text, struct diags *diags)
{
	uint32_t lines_before = 0;
	size_t at = 0;

	old_skip_bom(&text);
	if (!ufm_json_fits(text, diags))
		return;
	do {
		json_error_t error;
		json_t *document;
		size_t end;

		errno = 0;
		document = json_loadb(text.data + at, text.size - at,
				      JSON_REJECT_DUPLICATES | JSON_DISABLE_EOF_CHECK, &error);
		end = at + (size_t)error.position;
		if (!document && errno == ENOMEM) {
			diag_no_memory(diags);
			return;
		}
		if (!document) {
			diag_error(diags,
				   (struct place){ text.name,
						   error.line > 0 ? lines_before + error.line : 0 },
				   "not valid JSON: %s; " HOW_TO_FETCH, error.text);
			return;
		}
		ufm_read_document(data, document, text.name, diags);
		json_decref(document);
		for (; at < text.size && (at < end || isspace((unsigned char)text.data[at])); at++)
			lines_before += text.data[at] == '\n';
	} while (at < text.size);
}

void ufm_require_members(const struct ufm_data *data, struct diags *diags)
{
	for (uint16_t pkey = 1; pkey < PKEY_DEFAULT; pkey++)
		if (data->old->by_key[pkey] && !data->keys[pkey].has_guids)
			diag_error(
				diags, WHOLE_FILE(data->old->file),
				"key 0x%04x has no \"guids\" list, so its members are not known; "
				"also give the reply to " UFM_MEMBERS_QUERY,
				pkey);
}

/* In a policy, MTU and rate belong to the IPoIB group. */
static bool has_limits_without_group(const struct old_partition *partition)
{
	const struct old_group *group = &partition->broadcast;

	return !partition->ipoib &&
	       (group->mtu != GROUP_MTU ||
		(group->rate_mbps != GROUP_RATE_MBPS && group->rate_mbps != RATE_OF_NEW_KEY_MBPS));
}

static void warn_of_lost_qos(const struct ufm_data *data, struct diags *diags)
{
	struct place place = WHOLE_FILE(data->old->file);
	unsigned int first = 0, count = 0;

	for (unsigned int pkey = 1; pkey < PKEY_COUNT; pkey++) {
		const struct old_partition *partition = data->old->by_key[pkey];

		if (!partition || !partition->stated)
			continue;
		if (!data->keys[pkey].has_qos && !count++)
			first = pkey;
		if (has_limits_without_group(partition))
			diag_warning(
				diags, place,
				"key 0x%04x has no IPoIB group, so the policy cannot state its "
				"QoS limits on MTU and rate; `render --ufm --against` keeps UFM's",
				pkey);
	}
	if (count)
		diag_warning(
			diags, place,
			"the data gives no QoS for %u key%s, starting with 0x%04x: the policy "
			"has MTU 2048, 10 Gb/s and SL 0 there, whatever UFM has; to keep UFM's, "
			"import again with the reply to " UFM_QOS_QUERY " as a second file",
			count, plural(count), first);
}

void old_read_ufm(struct old_config *old, struct old_text first, struct old_text second,
		  struct diags *diags)
{
	struct ufm_data *data = calloc(1, sizeof(*data));
	size_t errors = diags->errors;

	if (!data) {
		diag_no_memory(diags);
		return;
	}
	data->old = old;
	ufm_read(data, first, diags);
	if (second.data)
		ufm_read(data, second, diags);
	if (diags->errors == errors)
		ufm_require_members(data, diags);
	if (diags->errors == errors)
		warn_of_lost_qos(data, diags);
	free(data);
	if (old->by_key[PKEY_DEFAULT]->stated || diags->errors > errors)
		return;
	old->by_key[PKEY_DEFAULT]->ipoib = true;
	diag_warning(diags, WHOLE_FILE(first.name),
		     "the data leaves out the default key 0x7fff and may leave out others: the "
		     "policy makes every port a limited member of it; for the whole fabric, %s",
		     HOW_TO_FETCH);
}

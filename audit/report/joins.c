/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the times when a key joined tenants: two held it, and one of them in full. It counts who
 * holds each key and trusts no assertion of the policy, so a record costs as much as its keys.
 */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "audit/report/survey.h"

#define KEY_COUNT (PKEY_DEFAULT + 1)

struct holder {
	char *party;
	int counts[2];  /* of limited and of full entries */
	int membership; /* when last judged */
};

struct key_state {
	struct buf holders; /* by party; those that hold nothing stay until the key is judged */
	struct span span;
	struct spans *spans; /* that `span` belongs to */
	bool stale;
};

static int membership(const struct holder *holder)
{
	if (holder->counts[1])
		return MEMBER_FULL;
	return holder->counts[0] ? MEMBER_LIMITED : MEMBER_NONE;
}

void joins_init(struct survey *survey)
{
	for (enum basis basis = 0; basis < BASIS_COUNT; basis++) {
		survey->keys[basis] = calloc(KEY_COUNT, sizeof(struct key_state));
		survey->failed |= !survey->keys[basis];
	}
}

static int compare_holder(const void *party, const void *holder)
{
	return strcmp(party, ((const struct holder *)holder)->party);
}

static struct holder *holder_of(struct key_state *key, const char *party)
{
	struct holder *holders = BUF_ITEMS(&key->holders, struct holder);
	size_t count = BUF_COUNT(&key->holders, struct holder);
	size_t at = lower_bound(party, holders, count, sizeof(*holders), compare_holder);
	char *copy;

	if (at < count && compare_holder(party, &holders[at]) == 0)
		return &holders[at];
	copy = strdup(party);
	if (!copy || !BUF_PUSH(&key->holders, struct holder)) {
		free(copy);
		return NULL;
	}
	holders = BUF_ITEMS(&key->holders, struct holder);
	memmove(&holders[at + 1], &holders[at], (count - at) * sizeof(*holders));
	holders[at] = (struct holder){ .party = copy };
	return &holders[at];
}

static void count_key(struct survey *survey, enum basis basis, const char *party, uint16_t pkey,
		      int step)
{
	uint16_t base = pkey_base(pkey);
	struct key_state *key = &survey->keys[basis][base];
	struct holder *holder = holder_of(key, party);

	if (!holder) {
		survey->failed = true;
		return;
	}
	holder->counts[pkey_is_full(pkey)] += step;
	if (!key->stale && membership(holder) != holder->membership) {
		key->stale = true;
		buf_add(&survey->stale[basis], &base, sizeof(base));
		survey->failed |= survey->stale[basis].failed;
	}
}

void joins_count(struct survey *survey, const struct known_port *known, int step)
{
	const char *party = port_party(&known->port);

	for (enum basis basis = 0; party && basis < BASIS_COUNT; basis++) {
		struct pkeys table = port_keys(known, basis);

		for (size_t i = 0; i < table.count; i++)
			if (pkey_base(table.keys[i]))
				count_key(survey, basis, party, table.keys[i], step);
	}
}

/* Drops the holders that are gone, and counts the full ones. Returns whether any has changed. */
static bool settle(struct key_state *key, size_t *full)
{
	struct holder *holders = BUF_ITEMS(&key->holders, struct holder);
	bool changed = false;
	size_t kept = 0;

	for (size_t i = 0; i < BUF_COUNT(&key->holders, struct holder); i++) {
		changed |= holders[i].membership != membership(&holders[i]);
		holders[i].membership = membership(&holders[i]);
		*full += holders[i].membership == MEMBER_FULL;
		if (holders[i].membership)
			holders[kept++] = holders[i];
		else
			free(holders[i].party);
	}
	buf_truncate(&key->holders, kept * sizeof(*holders));
	key->stale = false;
	return changed;
}

/* Naming a tenant in `bridges` lets it meet outsiders on that key too. */
static bool is_bridged(const struct partition *partition, const char *party)
{
	for (size_t i = 0; partition && i < partition->bridge_count; i++)
		if (strcmp(partition->bridges[i]->name, party) == 0)
			return true;
	return strcmp(party, REPORT_OUTSIDER) == 0;
}

/* A share's key is for its owner in full, and for its guests in limited form only. */
static bool is_declared(const struct partition *partition, const struct holder *holder)
{
	if (partition && partition->owner && strcmp(holder->party, partition->owner->name) != 0 &&
	    (holder->membership == MEMBER_FULL || strcmp(holder->party, REPORT_OUTSIDER) == 0))
		return false;
	return is_bridged(partition, holder->party);
}

/* The first port of each of two parties that the key joins, those at fault before others. */
static json_t *find_witnesses(struct survey *survey, enum basis basis, uint16_t base)
{
	const struct known_port *ports = BUF_ITEMS(&survey->ports, struct known_port);
	size_t count = BUF_COUNT(&survey->ports, struct known_port);
	const struct known_port *first = NULL;
	uint16_t wanted;

	for (size_t i = 0; i < count; i++) {
		struct pkeys table = port_keys(&ports[i], basis);

		if (!port_party(&ports[i].port))
			continue;
		if (!first && pkeys_contain(table, base | PKEY_FULL))
			first = &ports[i];
		if (pkeys_cover(table, base) && !pkeys_cover(ports[i].port.decided, base)) {
			first = &ports[i];
			break;
		}
	}
	if (!first)
		return json_array();
	wanted = pkeys_contain(port_keys(first, basis), base | PKEY_FULL) ? base : base | PKEY_FULL;
	for (size_t i = 0; i < count; i++) {
		const char *party = port_party(&ports[i].port);

		if (party && strcmp(party, port_party(&first->port)) != 0 &&
		    pkeys_cover(port_keys(&ports[i], basis), wanted))
			return json_pack("[oo]", survey_port_name(survey, first->port.guid),
					 survey_port_name(survey, ports[i].port.guid));
	}
	return json_array();
}

/* A drift that is found now can have stood since its port was last read. */
static int64_t earliest_start(const struct survey *survey, enum basis basis, uint16_t base)
{
	const struct known_port *ports = BUF_ITEMS(&survey->ports, struct known_port);
	int64_t from = survey->now;

	for (size_t i = 0; i < BUF_COUNT(&survey->ports, struct known_port); i++) {
		const struct span *drift = &ports[i].troubles[TROUBLE_DRIFT];

		if (basis == BASIS_SEEN && drift->open && drift->from < from &&
		    pkeys_cover(port_keys(&ports[i], basis), base))
			from = drift->from;
	}
	return from;
}

static void describe(struct survey *survey, const struct key_state *key,
		     const struct partition *partition, json_t *entry)
{
	const struct holder *holders = BUF_ITEMS(&key->holders, struct holder);
	json_t *full = json_array(), *limited = json_array(), *bridged = json_array();

	for (size_t i = 0; i < BUF_COUNT(&key->holders, struct holder); i++) {
		survey_append(survey, holders[i].membership == MEMBER_FULL ? full : limited,
			      json_string(holders[i].party));
		if (is_declared(partition, &holders[i]))
			survey_append(survey, bridged, json_string(holders[i].party));
	}
	survey_set(survey, entry, "partition", json_text(partition ? partition->name : NULL));
	survey_set(survey, entry, "full", full);
	survey_set(survey, entry, "limited", limited);
	survey_set(survey, entry, "bridged", bridged);
}

static void open_join(struct survey *survey, enum basis basis, uint16_t base)
{
	struct key_state *key = &survey->keys[basis][base];
	const struct holder *holders = BUF_ITEMS(&key->holders, struct holder);
	const char *focus = survey->request->tenant;
	const struct policy *policy = survey_policy(survey);
	const struct partition *partition = policy ? policy_find_pkey(policy, base) : NULL;
	bool declared = true, wanted = !focus;
	json_t *entry;

	for (size_t i = 0; i < BUF_COUNT(&key->holders, struct holder); i++) {
		declared &= is_declared(partition, &holders[i]);
		wanted |= focus && strcasecmp(holders[i].party, focus) == 0;
	}
	if (!wanted || (declared && basis == BASIS_SEEN))
		return;
	key->spans = declared ? &survey->bridges : &survey->breaches[basis];
	entry = span_open(survey, key->spans, &key->span, earliest_start(survey, basis, base));
	if (!entry)
		return;
	survey_set(survey, entry, "pkey", json_pkey(base));
	survey_set(survey, entry, "witnesses", find_witnesses(survey, basis, base));
	describe(survey, key, partition, entry);
}

void joins_judge(struct survey *survey, enum basis basis)
{
	for (size_t i = 0; i < BUF_COUNT(&survey->stale[basis], uint16_t); i++) {
		uint16_t base = BUF_ITEMS(&survey->stale[basis], uint16_t)[i];
		struct key_state *key = &survey->keys[basis][base];
		size_t full = 0;

		if (!settle(key, &full))
			continue;
		span_close(survey, key->spans, &key->span, true);
		if (full && BUF_COUNT(&key->holders, struct holder) > 1)
			open_join(survey, basis, base);
	}
	buf_truncate(&survey->stale[basis], 0);
}

void joins_end(struct survey *survey)
{
	for (enum basis basis = 0; basis < BASIS_COUNT; basis++)
		for (size_t i = 0; i < KEY_COUNT; i++)
			span_close(survey, survey->keys[basis][i].spans,
				   &survey->keys[basis][i].span, false);
}

void joins_free(struct survey *survey)
{
	for (enum basis basis = 0; basis < BASIS_COUNT; basis++) {
		for (size_t i = 0; survey->keys[basis] && i < KEY_COUNT; i++) {
			struct buf *holders = &survey->keys[basis][i].holders;

			for (size_t k = 0; k < BUF_COUNT(holders, struct holder); k++)
				free(BUF_ITEMS(holders, struct holder)[k].party);
			buf_free(holders);
		}
		free(survey->keys[basis]);
		buf_free(&survey->stale[basis]);
		json_decref(survey->breaches[basis].listed);
	}
	json_decref(survey->bridges.listed);
}

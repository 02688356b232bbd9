/* SPDX-License-Identifier: BSD-2-Clause */
/* Plays the old configuration's mentions through, port by port. */
#include "cli/import/outcome.h"

#include <stdlib.h>

#include "lib/base/text.h"
#include "policy/decide.h"

#define MAX_MEMBERSHIPS 8388608

struct player {
	struct outcome *outcome;
	struct diags *diags;
	const struct mention *keywords; /* in the file's order */
	size_t keyword_count;
	size_t membership_total;
	struct old_member by_key[PKEY_COUNT];
	uint16_t keys[PKEY_COUNT];
	size_t key_count;
	bool may_have_routers;
};

static int compare_mentions(const void *left, const void *right)
{
	const struct mention *a = left, *b = right;

	return a->guid != b->guid ? COMPARE(a->guid, b->guid) : COMPARE(a->order, b->order);
}

static int compare_keys(const void *a, const void *b)
{
	return COMPARE(*(const uint16_t *)a, *(const uint16_t *)b);
}

static int compare_member(const void *pkey, const void *member)
{
	return COMPARE(*(const uint16_t *)pkey, ((const struct old_member *)member)->pkey);
}

static bool covers(const struct player *player, const struct mention *mention,
		   const struct old_port *port)
{
	enum narrowing narrowing =
		mention->pkey == PKEY_DEFAULT ? NARROW_NOTHING : player->outcome->narrowing;
	enum keyword keyword = mention->keyword;

	if (keyword == KEYWORD_ALL && narrowing)
		return port->type == NODE_CA ||
		       (port->type == NODE_ROUTER && player->may_have_routers);
	if (keyword == KEYWORD_ALL_SWITCHES && narrowing == NARROW_SWITCHES)
		return false;
	return keyword == KEYWORD_ALL || keyword == keyword_of_type(port->type) ||
	       (keyword == KEYWORD_SELF && port->is_sm);
}

static void play(struct player *player, struct old_port *port, const struct mention *mention)
{
	struct old_member *member = &player->by_key[mention->pkey];

	if (member->membership == MEMBER_NONE)
		player->keys[player->key_count++] = mention->pkey;
	*member = (struct old_member){ mention->line, mention->pkey, mention->membership,
				       member->named || mention->guid };

	/* A mention without indx0 takes the key off index 0, and no earlier key comes back. */
	if (port->index0 != PKEY_DEFAULT && mention->index0 != (port->index0 == mention->pkey))
		port->lost_index0 = port->index0;
	if (mention->index0 || port->index0 == mention->pkey) {
		port->index0 = mention->index0 ? mention->pkey : PKEY_DEFAULT;
		port->index0_line = mention->line;
		port->default_asked = mention->index0 && mention->pkey == PKEY_DEFAULT &&
				      mention->membership == MEMBER_BOTH;
	}
}

static bool keep_memberships(struct player *player, struct old_port *port)
{
	struct old_member *memberships;

	player->membership_total += player->key_count;
	if (player->membership_total > MAX_MEMBERSHIPS) {
		diag_error(
			player->diags, WHOLE_FILE(player->outcome->old->file),
			"the ports hold more than %d keys in all, which is more than import takes",
			MAX_MEMBERSHIPS);
		return false;
	}
	memberships =
		arena_array(player->outcome->old->arena, player->key_count, sizeof(*memberships));
	if (!memberships) {
		diag_no_memory(player->diags);
		return false;
	}
	qsort(player->keys, player->key_count, sizeof(player->keys[0]), compare_keys);
	for (size_t i = 0; i < player->key_count; i++) {
		memberships[i] = player->by_key[player->keys[i]];
		player->by_key[player->keys[i]] = (struct old_member){ 0 };
	}
	port->memberships = memberships;
	port->membership_count = player->key_count;
	player->key_count = 0;
	return true;
}

static bool play_port(struct player *player, struct old_port *port, const struct mention *own,
		      size_t own_count)
{
	struct mention unasked = { .pkey = PKEY_DEFAULT,
				   .membership = port->is_sm ? MEMBER_FULL : MEMBER_LIMITED };
	size_t next = 0;

	port->index0 = PKEY_DEFAULT;
	play(player, port, &unasked);
	for (size_t i = 0; i < player->keyword_count; i++) {
		const struct mention *keyword = &player->keywords[i];

		while (next < own_count && own[next].order < keyword->order)
			play(player, port, &own[next++]);
		if (covers(player, keyword, port))
			play(player, port, keyword);
	}
	while (next < own_count)
		play(player, port, &own[next++]);
	if (port->lost_index0 == port->index0)
		port->lost_index0 = 0;
	return keep_memberships(player, port);
}

static bool find_narrowing(struct player *player)
{
	struct outcome *outcome = player->outcome;
	const struct fabric *fabric = outcome->fabric;

	player->may_have_routers = !fabric;
	for (size_t i = 0; fabric && i < fabric->node_count; i++)
		player->may_have_routers |= fabric->nodes[i]->type == NODE_ROUTER;
	for (; outcome->narrowing < NARROW_SWITCHES; outcome->narrowing++) {
		struct old_port any_switch = { .type = NODE_SWITCH };

		if (!play_port(player, &any_switch, NULL, 0))
			return false;
		if (!outcome->narrowing)
			outcome->switch_keys = any_switch.membership_count;
		if (any_switch.membership_count <= ASSUMED_SWITCH_PORT0_PKEYS)
			break;
	}
	return true;
}

static bool play_others(struct player *player)
{
	struct outcome *outcome = player->outcome;
	const struct fabric_port *sm =
		outcome->fabric ? fabric_find_endport(outcome->fabric, outcome->sm_guid) : NULL;

	outcome->others[KEYWORD_ALL_CAS].type = NODE_CA;
	outcome->others[KEYWORD_ALL_SWITCHES].type = NODE_SWITCH;
	outcome->others[KEYWORD_ALL_ROUTERS].type = NODE_ROUTER;
	outcome->others[KEYWORD_SELF].type = sm ? sm->node->type : NODE_CA;
	outcome->others[KEYWORD_SELF].is_sm = true;
	for (enum keyword kind = KEYWORD_ALL_CAS; kind <= KEYWORD_SELF; kind++)
		if (!play_port(player, &outcome->others[kind], NULL, 0))
			return false;
	return true;
}

static void warn_of_node_guid(struct player *player, const struct fabric_node *node,
			      const struct mention *mention)
{
	struct buf ports = { 0 };
	char guid[GUID_TEXT_SIZE];

	for (size_t number = 0; number <= node->port_count; number++)
		if (node->ports[number].guid)
			buf_printf(&ports, "%s%s", ports.length ? " or " : "",
				   guid_format(guid, node->ports[number].guid));
	diag_warning(
		player->diags, (struct place){ player->outcome->old->file, mention->line },
		"%s is the node GUID of \"%s\", so OpenSM skips it, and so does the policy; its "
		"port GUID is %s",
		guid_format(guid, node->guid), node->description,
		ports.length ? buf_text(&ports) : "not in the topology");
	buf_free(&ports);
}

static bool add_port(struct player *player, uint64_t guid, const struct mention *own, size_t count)
{
	struct outcome *outcome = player->outcome;
	const struct fabric *fabric = outcome->fabric;
	const struct fabric_port *seen = fabric ? fabric_find_endport(fabric, guid) : NULL;
	const struct fabric_node *node = fabric && !seen ? fabric_find_node(fabric, guid) : NULL;
	struct old_port *port = &outcome->ports[outcome->count];

	if (node && count) {
		warn_of_node_guid(player, node, own);
		return true;
	}
	outcome->count++;
	*port = (struct old_port){ .guid = guid,
				   .seen = seen,
				   .type = seen ? seen->node->type : NODE_CA,
				   .is_sm = guid == outcome->sm_guid };
	if (!play_port(player, port, own, count))
		return false;
	for (size_t i = 0; i < port->membership_count; i++) {
		const struct old_member *member = &port->memberships[i];

		key_index_add(&outcome->holders,
			      member_is_full(member) ? member->pkey | PKEY_FULL : member->pkey,
			      port, NULL, member);
	}
	return !outcome->holders.failed || !diag_no_memory(player->diags);
}

/* Walks the named GUIDs and the fabric's, both sorted, side by side. */
static bool play_ports(struct player *player, const struct mention *named, size_t count)
{
	const struct fabric *fabric = player->outcome->fabric;
	size_t endports = fabric ? fabric->endport_count : 0, at = 0, seen = 0, distinct = 0;

	for (size_t i = 0; i < count; i++)
		distinct += !i || named[i].guid != named[i - 1].guid;
	player->outcome->ports = arena_array(player->outcome->old->arena, distinct + endports,
					     sizeof(struct old_port));
	if (!player->outcome->ports) {
		diag_no_memory(player->diags);
		return false;
	}
	while (at < count || seen < endports) {
		uint64_t guid = at < count ? named[at].guid : UINT64_MAX;
		size_t first = at;

		if (seen < endports && fabric->endports[seen]->guid < guid)
			guid = fabric->endports[seen]->guid;
		while (at < count && named[at].guid == guid)
			at++;
		while (seen < endports && fabric->endports[seen]->guid == guid)
			seen++;
		if (guid && !add_port(player, guid, at > first ? &named[first] : NULL, at - first))
			return false;
	}
	return true;
}

static bool play_all(struct player *player, struct old_config *old)
{
	struct mention *mentions = old->mentions.items;
	size_t count = old->mentions.count;

	if (!count)
		return play_others(player) && play_ports(player, NULL, 0);
	qsort(mentions, count, sizeof(*mentions), compare_mentions);
	player->keywords = mentions;
	player->keyword_count = old->keyword_mentions;
	return find_narrowing(player) && play_others(player) &&
	       play_ports(player, mentions + old->keyword_mentions, count - old->keyword_mentions);
}

struct outcome *outcome_new(struct old_config *old, const struct fabric *fabric, uint64_t sm_guid,
			    struct diags *diags)
{
	struct outcome *outcome = arena_alloc(old->arena, sizeof(*outcome));
	struct player *player = calloc(1, sizeof(*player));
	bool played = false;

	if (outcome && player) {
		*outcome = (struct outcome){ .old = old,
					     .fabric = fabric,
					     .sm_guid = sm_guid,
					     .holders.keeps_lists = true };
		player->outcome = outcome;
		player->diags = diags;
		played = play_all(player, old);
	} else {
		diag_no_memory(diags);
	}
	free(player);
	if (played)
		return outcome;
	outcome_free(outcome);
	return NULL;
}

void outcome_free(struct outcome *outcome)
{
	if (outcome)
		key_index_free(&outcome->holders);
}

const struct old_member *old_port_member(const struct old_port *port, uint16_t pkey)
{
	return bsearch(&pkey, port->memberships, port->membership_count, sizeof(*port->memberships),
		       compare_member);
}

const struct old_port *outcome_other(const struct outcome *outcome, const struct old_port *port)
{
	return &outcome->others[port->is_sm ? KEYWORD_SELF : keyword_of_type(port->type)];
}

bool outcome_has_keyword(const struct outcome *outcome, uint16_t pkey)
{
	for (enum keyword kind = KEYWORD_ALL_CAS; kind <= KEYWORD_SELF; kind++)
		if (old_port_member(&outcome->others[kind], pkey))
			return true;
	return outcome->old->by_key[pkey]->virtual_ports;
}

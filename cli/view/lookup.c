/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells names, GUIDs, LIDs and keys apart, and finds each in a view. */
#include "cli/view/lookup.h"

#include <inttypes.h>
#include <strings.h>

#include "lib/base/text.h"

static bool starts_with(const char *word, const char *prefix)
{
	return strncasecmp(word, prefix, strlen(prefix)) == 0;
}

enum word_kind word_kind(const struct view *view, const char *word)
{
	const struct policy *policy = view ? view->policy : NULL;
	uint64_t number;

	if (starts_with(word, "lid:") && !(policy && policy_find_host(policy, "lid")))
		return WORD_LID;
	if (starts_with(word, "pkey:") && !(policy && policy_find_host(policy, "pkey")))
		return WORD_PKEY;
	if (!parse_u64(word, &number) ||
	    (policy && (policy_find_host(policy, word) || policy_find_partition(policy, word))))
		return WORD_NAME;
	if (!starts_with(word, "0x"))
		return number > UINT16_MAX && view && view_find(view, number) ? WORD_NAME :
										WORD_LID;
	if (number > UINT16_MAX || strlen(word) > strlen("0xffff") ||
	    (view && view_find(view, number)))
		return WORD_NAME;
	return WORD_PKEY;
}

static bool number_of(const char *word, uint64_t *number)
{
	const char *colon = strchr(word, ':');

	return parse_u64(colon ? colon + 1 : word, number);
}

static bool knows_lids(const struct view *view)
{
	for (size_t i = 0; i < view->port_count; i++)
		if (view->ports[i].lid)
			return true;
	return false;
}

const struct view_port *lookup_lid(struct cli *cli, const struct view *view, const char *word)
{
	const struct view_port *port;
	uint64_t lid;

	if (!number_of(word, &lid) || !lid || lid > MAX_UNICAST_LID) {
		cli_fail(cli, "'%.80s' is no port's LID: those go from 1 to %d", word,
			 MAX_UNICAST_LID);
		return NULL;
	}
	port = view_find_lid(view, lid);
	if (!port && knows_lids(view))
		cli_fail(cli,
			 "no port on the fabric has the LID %" PRIu64
			 ", and one that is down has none: 'ibtenant show ports' lists them",
			 lid);
	else if (!port)
		cli_fail(cli,
			 "cannot look up the LID %" PRIu64
			 ": the policy and the audit log keep no LIDs; ask the master's plugin, or "
			 "give --topology with the output of ibnetdiscover",
			 lid);
	return port;
}

const struct partition *lookup_pkey(struct cli *cli, const struct policy *policy, const char *word)
{
	const struct partition *partition;
	uint64_t pkey;

	if (!number_of(word, &pkey) || pkey > UINT16_MAX || !pkey_base((uint16_t)pkey)) {
		cli_fail(cli,
			 "'%.80s' is not a key: those go from 0x0001 to 0x7fff, plus 0x8000 for a "
			 "full member",
			 word);
		return NULL;
	}
	partition = policy_find_pkey(policy, pkey_base((uint16_t)pkey));
	if (!partition)
		cli_fail(cli,
			 "no partition has the key 0x%04x: 'ibtenant show partitions' lists "
			 "them%s%s",
			 pkey_base((uint16_t)pkey),
			 strchr(word, ':') ? "" : "; for a LID, write lid:",
			 strchr(word, ':') ? "" : word);
	return partition;
}

static const struct view_port *find_in_view(const struct view *view, const char *word)
{
	uint64_t guid;

	if (parse_u64(word, &guid) && (starts_with(word, "0x") || guid > UINT16_MAX))
		return view_find(view, guid);
	for (size_t i = 0; i < view->port_count; i++) {
		const struct view_port *port = &view->ports[i];

		if (port->present && port->at && strcasecmp(port->at, word) == 0)
			return port;
	}
	return NULL;
}

/* A mistyped GUID, or a node's, must not be answered with "reaches nothing". */
static bool all_in_view(struct cli *cli, const struct view *view, const struct guids *guids)
{
	char text[GUID_TEXT_SIZE];

	array_for_each(guid, guids)
		if (!view_find(view, *guid))
			return cli_refuse(
				cli,
				"no known port has the GUID %s: 'ibtenant show ports' lists them",
				guid_format(text, *guid));
	return true;
}

bool lookup_selection(struct cli *cli, const struct view *view, const char *word,
		      struct selection *selection)
{
	enum word_kind kind = word_kind(view, word);
	struct guids *guids = &selection->guids;
	const struct view_port *port = NULL;
	const struct partition *partition;

	selection->name = word;
	if (kind == WORD_LID) {
		port = lookup_lid(cli, view, word);
		if (!port)
			return false;
		selection->port_name = name_of_port(view->policy, port->guid);
		selection->name = selection->port_name.text;
	} else if (kind == WORD_PKEY) {
		partition = lookup_pkey(cli, view->policy, word);
		if (!partition)
			return false;
		selection->name = partition->name;
	} else {
		port = find_in_view(view, word);
	}
	if (port)
		array_add(guids, port->guid);
	else if (policy_select(view->policy, selection->name, guids, &cli->diags) != 0)
		return false;
	if (guids->failed)
		diag_no_memory(&cli->diags);
	return !guids->failed && all_in_view(cli, view, guids);
}

bool lookup_ports(struct cli *cli, const struct view *view, const char *word, struct guids *guids)
{
	struct selection selection = { 0 };
	bool found = lookup_selection(cli, view, word, &selection);

	*guids = selection.guids;
	return found;
}

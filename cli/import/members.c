/* SPDX-License-Identifier: BSD-2-Clause */
/* Names a set of ports as briefly as the inventory allows: host lists, host:port, or GUIDs. */
#include <string.h>

#include "cli/import/draft.h"
#include "lib/base/array.h"
#include "lib/base/hostlist.h"
#include "lib/base/text.h"

#define NAMES_IN_A_SENTENCE 4

static bool has_whole_host(const struct guids *guids, const struct host *host)
{
	for (size_t i = 0; i < host->port_count; i++)
		if (!array_find(guids, &host->ports[i]->guid, compare_guids))
			return false;
	return true;
}

/* NULL where another of the host's ports stands for this one. */
static const char *port_name(struct arena *arena, const struct guids *guids,
			     const struct inventory_port *port, bool *failed)
{
	const char *name;

	if (has_whole_host(guids, port->host))
		return port->host->ports[0] == port ? port->host->name : NULL;
	name = arena_printf(arena, "%s:%s", port->host->name, port->name);
	*failed |= !name;
	return name;
}

void draft_name_ports(const struct draft *draft, const struct guids *guids, struct buf *lines)
{
	struct ARRAY_OF(const char *) names = { 0 };
	struct buf nameless = { 0 };
	struct arena *arena = arena_new();
	char text[GUID_TEXT_SIZE];

	if (!arena) {
		lines->failed = true;
		return;
	}
	for (size_t i = 0; i < guids->count; i++) {
		uint64_t guid = guids->items[i];
		const struct inventory_port *port =
			draft->inventory ? policy_find_port(draft->inventory, guid) : NULL;
		const char *name = NULL;

		if (port && port->host)
			name = port_name(arena, guids, port, &names.failed);
		else
			buf_printf(&nameless, "%s\n", guid_format(text, guid));
		if (name)
			array_add(&names, name);
	}
	if (names.count) {
		hostlist_compress(names.items, names.count, "\n", lines);
		buf_putc(lines, '\n');
	}
	buf_puts(lines, buf_text(&nameless));
	lines->failed |= guids->failed || names.failed || nameless.failed;
	array_free(&names);
	buf_free(&nameless);
	arena_free(arena);
}

void draft_describe_ports(const struct draft *draft, const struct guids *guids, struct buf *out)
{
	struct buf lines = { 0 };
	size_t count = 0;

	draft_name_ports(draft, guids, &lines);
	for (const char *at = buf_text(&lines); *at && !lines.failed; at += strcspn(at, "\n") + 1)
		if (count++ < NAMES_IN_A_SENTENCE)
			buf_printf(out, "%s%.*s", count > 1 ? ", " : "", (int)strcspn(at, "\n"),
				   at);
	if (count > NAMES_IN_A_SENTENCE)
		buf_printf(out, " and %zu more", count - NAMES_IN_A_SENTENCE);
	out->failed |= lines.failed;
	buf_free(&lines);
}

bool filter_takes(const struct old_port *port, struct member_filter filter)
{
	const struct old_member *member = old_port_member(port, filter.pkey);

	if (filter.membership == MEMBER_NONE)
		return old_port_asks_index0(port, filter.pkey);
	return member && member->membership == filter.membership;
}

bool ports_are_alike(const struct old_port *a, const struct old_port *b, uint16_t pkey)
{
	const struct old_member *of_a = old_port_member(a, pkey), *of_b = old_port_member(b, pkey);

	if (!of_a || !of_b)
		return of_a == of_b;
	return of_a->membership == of_b->membership &&
	       old_port_asks_index0(a, pkey) == old_port_asks_index0(b, pkey);
}

/* In a policy the narrower keyword wins, so ALL goes with the exceptions to it. */
void draft_name_keywords(const struct draft *draft, struct member_filter filter, struct buf *lines)
{
	const struct old_port *others = draft->outcome->others, *hcas = &others[KEYWORD_ALL_CAS];
	const struct old_port plain_sm = { .type = others[KEYWORD_SELF].type };
	const struct old_config *old = draft->outcome->old;
	bool all = true;

	for (enum keyword kind = KEYWORD_ALL_CAS; kind < KEYWORD_SELF; kind++)
		all &= old_port_member(&others[kind], filter.pkey) != NULL;
	if (all && filter_takes(hcas, filter))
		buf_puts(lines, "ALL\n");
	for (enum keyword kind = KEYWORD_ALL_CAS; kind <= KEYWORD_SELF; kind++) {
		const struct old_port *wider = all ? hcas : NULL;

		if (kind == KEYWORD_SELF)
			wider = outcome_other(draft->outcome, &plain_sm);
		if (filter_takes(&others[kind], filter) &&
		    !(wider && ports_are_alike(&others[kind], wider, filter.pkey)))
			buf_printf(lines, "%s\n", keyword_name(kind));
	}
	if (filter.membership ? old->by_key[filter.pkey]->virtual_ports == filter.membership :
				old->virtual_index0 == filter.pkey)
		buf_printf(lines, "%s\n", keyword_name(KEYWORD_ALL_VCAS));
}

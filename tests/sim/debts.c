/* SPDX-License-Identifier: BSD-2-Clause */
/* What has yet to be merged. */
#include "tests/sim/debts.h"

#include <stdio.h>

#include "tests/sim/history.h"
#include "tests/sim/run.h"

struct debt {
	const struct server *server;
	struct change_request request;
	int deed;
	bool saved;
};

static struct ARRAY_OF(struct debt) debts;

void debts_reset(void)
{
	array_free(&debts);
}

static bool is_owed(const struct debt *debt, const struct claim *committed)
{
	return debt->request.lease ? claim_has_lease(committed, debt->request.lease) :
				     debt->request.hosts & ~committed->isolated;
}

void debts_follow(const struct server *server, struct change_request request)
{
	struct debt debt = { server, request, notes_of(server)->deed, false };

	if (request.verb == RELEASE)
		array_keep_if(each, &debts, !(each->request.hosts & request.hosts));
	if ((request.verb == ISOLATE || request.verb == LEASE_END) &&
	    is_owed(&debt, &history_latest()->claim))
		must(array_add(&debts, debt), "allocate");
}

void debts_settle(const struct claim *committed)
{
	array_keep_if(debt, &debts, is_owed(debt, committed));
}

void debts_note_saved(const struct server *server, int deed)
{
	array_for_each(debt, &debts)
		debt->saved |= debt->server == server && deed_descends(deed, debt->deed);
}

void debts_write_off(const struct server *server, bool saved_too)
{
	array_keep_if(debt, &debts, debt->server != server || (debt->saved && !saved_too));
}

const char *debts_example(void)
{
	static char text[64];
	const struct debt *debt = debts.items;

	if (!debts.count)
		return NULL;
	if (debt->request.lease)
		(void)snprintf(text, sizeof(text), "m%d has ended job%d", debt->server->index,
			       debt->request.lease->number);
	else
		(void)snprintf(text, sizeof(text), "m%d has isolated %s", debt->server->index,
			       hosts_text(debt->request.hosts, ""));
	return text;
}

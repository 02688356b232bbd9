/* SPDX-License-Identifier: BSD-2-Clause */
/* Matches names against all that the past has a name for. */
#include "audit/past/selection.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/hostlist.h"
#include "lib/base/text.h"

struct wanted {
	const char *name; /* the key in its pool */
	const char *typed;
	bool found;
};

struct matcher {
	struct pool texts;
	struct pool by_name;
	struct ARRAY_OF(struct wanted *) wanted;
	struct suggestion *suggestion;
	const struct statement *statement; /* that has the names, if one does */
};

static int want(const char *typed, void *context)
{
	struct matcher *matcher = context;
	char text[GUID_TEXT_SIZE];
	struct wanted *wanted;
	const char *name;
	uint64_t guid;
	bool is_guid = strncasecmp(typed, "0x", 2) == 0 && parse_u64(typed, &guid);

	name = pool_name(&matcher->texts, is_guid ? guid_format(text, guid) : typed);
	wanted = pool_add(&matcher->by_name, &name, sizeof(name), sizeof(*wanted));
	if (!wanted->typed) {
		wanted->typed = pool_text(&matcher->texts, typed);
		push(&matcher->wanted, wanted);
	}
	return 0;
}

static bool matches(struct matcher *matcher, const char *candidate)
{
	const char *name = candidate ? pool_name(&matcher->texts, candidate) : NULL;
	struct wanted *wanted = pool_find(&matcher->by_name, &name, sizeof(name));

	if (wanted)
		wanted->found = true;
	if (candidate && matcher->suggestion)
		suggestion_offer(matcher->suggestion, pool_text(&matcher->texts, candidate));
	return wanted;
}

static bool matches_label(struct matcher *matcher, const struct label *label)
{
	char guid[GUID_TEXT_SIZE];
	struct buf both = { 0 };
	bool found = matches(matcher, guid_format(guid, label->guid));

	found |= matches(matcher, label->at);
	found |= matches(matcher, label->host);
	if (label->host && label->name) {
		buf_printf(&both, "%s:%s", label->host, label->name);
		found |= matches(matcher, need(both.data));
	}
	buf_free(&both);
	return found;
}

/* An assertion cannot name a lease, and there can be very many of those. */
static bool can_be_named(const struct matcher *matcher, const struct party *tenant)
{
	return !matcher->statement ||
	       (tenant->kind == PARTY_TENANT && statement_knows(matcher->statement, tenant));
}

static void match_all(struct matcher *matcher, const struct past *past, struct selection *selection)
{
	bool management = matches(matcher, "management");

	array_for_each(label, &past->labels)
		selection->labels[(*label)->number] = matches_label(matcher, *label);
	array_for_each(item, &past->parties) {
		const struct party *party = *item;

		if (party->kind == PARTY_MANAGEMENT)
			selection->parties[party->number] = management;
		else if (can_be_named(matcher, party) && past_has_tenant(past, party))
			selection->parties[party->number] = matches(matcher, party->name);
	}
	for (uint16_t pkey = 1; pkey < PKEY_COUNT; pkey++)
		array_for_each(use, &past->key_uses[pkey])
			if (use->kind != PARTITION_TENANT && matches(matcher, use->name))
				push(&selection->uses,
				     (struct selected_use){ use->span,
							    use->kind != PARTITION_SERVICE &&
									    !use->owner ?
								    pkey :
								    (uint16_t)(pkey | PKEY_FULL) });
}

static void report_unknown(struct matcher *matcher, const struct past *past,
			   struct selection *selection, const char *name, struct diags *diags)
{
	struct suggestion suggestion = { .wanted = name };

	matcher->suggestion = &suggestion;
	match_all(matcher, past, selection);
	diag_error(diags, NOWHERE,
		   "the log knows no tenant, service, host or port '%.255s' in that period%s%s%s",
		   name, suggestion.best ? "; did you mean '" : "",
		   suggestion.best ? suggestion.best : "", suggestion.best ? "'?" : "");
}

static bool select_names(struct selection *selection, const struct past *past,
			 const struct statement *statement, const char *const *items, size_t count,
			 struct diags *diags)
{
	struct matcher matcher = { .statement = statement };
	const char *problem = "it is empty";
	bool good = true;

	*selection = (struct selection){
		.parties = need(calloc(past->parties.count + 1, sizeof(bool))),
		.labels = need(calloc(past->labels.count + 1, sizeof(bool))),
	};
	for (size_t i = 0; good && i < count; i++) {
		good = (!hostlist_expand(items[i], want, &matcher, &problem) &&
			matcher.wanted.count) ||
		       !diags;
		if (!good)
			diag_error(diags, NOWHERE, "cannot expand '%.80s': %s", items[i], problem);
	}
	match_all(&matcher, past, selection);
	array_for_each(wanted, &matcher.wanted) {
		selection->has_unknown |= !(*wanted)->found;
		if (good && diags && !(*wanted)->found) {
			report_unknown(&matcher, past, selection, (*wanted)->typed, diags);
			good = false;
		}
	}
	array_free(&matcher.wanted);
	pool_free(&matcher.by_name);
	pool_free(&matcher.texts);
	return good;
}

bool selection_init(struct selection *selection, const struct past *past, const char *const *items,
		    size_t count, struct diags *diags)
{
	return select_names(selection, past, NULL, items, count, diags);
}

void selection_of_statement(struct selection *selection, const struct past *past,
			    const struct statement *statement, size_t side)
{
	const struct statement_side *items = &statement->sides[side];

	select_names(selection, past, statement, items->items, items->count, NULL);
}

bool selection_has(const struct selection *selection, const struct stint *stint)
{
	if (selection->parties[stint->state->party->number] ||
	    selection->labels[stint->label->number])
		return true;
	array_for_each(use, &selection->uses)
		if (span_meets(&use->span, stint->from, stint->until) &&
		    pkeys_cover(*stint->state->keys[BASIS_DECIDED], use->pkey))
			return true;
	return false;
}

void selection_free(struct selection *selection)
{
	free(selection->parties);
	free(selection->labels);
	array_free(&selection->uses);
}

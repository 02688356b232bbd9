/* SPDX-License-Identifier: BSD-2-Clause */
/* Decides whether a new HCA may take a missing HCA's place, and says what it would get there. */
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "cli/enroll/update.h"
#include "lib/base/hostlist.h"
#include "lib/base/text.h"
#include "policy/decide.h"

/* The inventory does not keep what a host's former cards called themselves. */
#define LIST_AGAIN                                                                                \
	"--hosts-csv or --node-name-map (a list that named the host before must be given again, " \
	"with the new GUIDs)"

/* "gpu01" and "gpu01.example.org" are one host. */
static bool same_host_name(const char *a, const char *b)
{
	size_t length = strlen(a) < strlen(b) ? strlen(a) : strlen(b);

	return !strncasecmp(a, b, length) && strchr(".", a[length]) && strchr(".", b[length]);
}

/* The operator may have renamed a host, so what its remaining HCAs call it counts too. */
static bool claims_other_host(struct enrollment *enrollment, const struct swap *swap)
{
	const char *claim = enrollment_claimed_host(enrollment, swap->hca);
	const struct host *claimed = claim ? policy_find_host(enrollment->known, claim) : NULL;
	const struct host *host = swap->old->host;

	if (claimed)
		return claimed != host;
	if (!claim || same_host_name(claim, host->name))
		return false;
	for (size_t i = 0; i < host->port_count; i++) {
		const struct fabric_port *sibling =
			fabric_find_endport(enrollment->fabric, host->ports[i]->guid);
		const char *name = sibling ? enrollment_claimed_host(enrollment, sibling) : NULL;

		if (name && !strcasecmp(name, claim))
			return false;
	}
	return true;
}

/* NULL when out of memory. */
static const char *describe_keys(struct arena *arena, const struct decision *decision)
{
	const struct partition *tenant = decision->port->tenant;
	struct buf text = { 0 };
	const char *kept;

	if (tenant)
		buf_printf(&text, "%s '%s'", tenant->lease ? "lease" : "tenant", tenant->name);
	else if (decision->port->management)
		buf_puts(&text, "management");
	for (size_t i = 0; i < decision->pkeys.count; i++) {
		const struct partition *partition = decision->rules[i].partition;

		if (partition != tenant && partition->kind != PARTITION_DEFAULT &&
		    !decision->rules[i].by_keyword)
			buf_printf(&text, "%s%s '%s'", text.length ? ", " : "",
				   partition_noun(partition), partition->name);
	}
	kept = text.failed ? NULL : arena_strdup(arena, buf_text(&text));
	buf_free(&text);
	return kept;
}

static void report(const struct enrollment *enrollment, const struct swap *swap,
		   struct diags *diags)
{
	const char *gets = *swap->keys ? "the keys of " : "a free host's place";
	const char *description = swap->hca->node->description;
	const struct map_row *row = name_map_find(enrollment->map, swap->hca);
	const struct inventory_port *old = swap->old;

	if (swap->verdict == SWAP_ACCEPTED)
		diag_note(diags, old->place, "the new card \"%s\" in %s gets %s%s", description,
			  swap->subject, gets, swap->keys);
	else if (swap->verdict == SWAP_NEEDS_CONSENT)
		diag_warning(diags, old->place,
			     "the new card 0x%016" PRIx64
			     " (\"%s\") is on %s/%u, the pin of %s, and would get %s%s, so it is "
			     "not enrolled; check the cable, and if the card was replaced, add "
			     "--accept-swap %s",
			     swap->hca->guid, description, old->at->name, old->at_port,
			     swap->subject, gets, swap->keys, swap->subject);
	else if (row)
		diag_warning(diags, row->place,
			     "the new card 0x%016" PRIx64
			     " is in %s by this line, but is on %s/%u, the pin of %s, so it is not "
			     "enrolled; move its cable, or correct the line",
			     swap->hca->guid, row->name, old->at->name, old->at_port,
			     swap->subject);
	else
		diag_warning(
			diags, old->place,
			"the new card 0x%016" PRIx64
			" (\"%s\") is on %s/%u, the pin of %s, and would get %s%s, but describes "
			"itself as another host, so it is not enrolled; move its cable, or if it "
			"really is in %s, correct its description or give it that name "
			"with " LIST_AGAIN,
			swap->hca->guid, description, old->at->name, old->at_port, swap->subject,
			gets, swap->keys, old->host->name);
}

static int compare_swaps(const void *left, const void *right)
{
	const struct swap *a = left, *b = right;

	return a->old->host != b->old->host ? COMPARE(a->old->host, b->old->host) :
					      name_compare(a->old->name, b->old->name);
}

/* How many swaps from `first` on are of one host, and alike. */
static size_t count_alike(const struct update *update, const struct swap *first)
{
	const struct swap *end = first;

	while (end <= array_last(&update->swaps) && end->old->host == first->old->host &&
	       end->verdict == first->verdict && !strcmp(end->keys, first->keys))
		end++;
	return (size_t)(end - first);
}

static void report_whole_host(const struct swap *first, struct diags *diags)
{
	const char *gets = *first->keys ? "the keys of " : "a free host's place";
	const char *description = first->hca->node->description;
	const struct host *host = first->old->host;

	if (first->verdict == SWAP_ACCEPTED)
		diag_note(diags, host->place, "the %zu new cards in %s get %s%s", host->port_count,
			  host->name, gets, first->keys);
	else if (first->verdict == SWAP_NEEDS_CONSENT)
		diag_warning(
			diags, host->place,
			"new cards (\"%s\" and others) are on all %zu pins of %s, and would get "
			"%s%s, so they are not enrolled; check the cables, and if the host was "
			"replaced, add --accept-swap %s",
			description, host->port_count, host->name, gets, first->keys, host->name);
	else
		diag_warning(
			diags, host->place,
			"new cards (\"%s\" and others) are on all %zu pins of %s, and would get "
			"%s%s, but are named as another host, so they are not enrolled; move the "
			"cables, or if they really are %s, correct their descriptions or give "
			"them that name with " LIST_AGAIN,
			description, host->port_count, host->name, gets, first->keys, host->name);
}

static bool judge(struct update *update, const struct decisions *decisions, struct diags *diags)
{
	array_sort(&update->swaps, compare_swaps);
	array_for_each(swap, &update->swaps) {
		swap->keys = describe_keys(update->added.arena,
					   decisions_find(decisions, swap->old->guid));
		if (!swap->keys)
			return false;
		if (claims_other_host(&update->added, swap))
			swap->verdict = SWAP_CLAIMS_OTHER_HOST;
		else if (array_find(&update->accepted_ports, &swap->old->guid, compare_guids))
			swap->verdict = SWAP_ACCEPTED;
		else
			swap->verdict = SWAP_NEEDS_CONSENT;
	}
	for (size_t i = 0, count; i < update->swaps.count; i += count) {
		const struct swap *swap = &update->swaps.items[i];

		count = count_alike(update, swap);
		if (count > 1 && count == swap->old->host->port_count)
			report_whole_host(swap, diags);
		else
			for (size_t k = 0; k < count; k++)
				report(&update->added, &swap[k], diags);
	}
	return true;
}

/* A free host's port needs consent too: a lease or a later edit would give the HCA keys. */
int update_judge_swaps(struct update *update, struct policy *policy, struct diags *diags)
{
	struct decisions *decisions = update->swaps.count ? decide(policy, NULL, NULL, NULL) : NULL;
	bool fine = !update->swaps.count || (decisions && judge(update, decisions, diags));

	decisions_unref(decisions);
	if (!fine)
		diag_no_memory(diags);
	return fine ? 0 : -1;
}

struct consent_reader {
	struct update *update;
	struct diags *diags;
};

static int accept_name(const char *name, void *context)
{
	const struct consent_reader *reader = context;
	struct update *update = reader->update;
	const struct policy *policy = update->added.known;
	const struct inventory_switch *listed = switch_named(policy, name);
	struct suggestion near = { .wanted = name };
	struct guids ports = { 0 };
	int error;

	if (listed)
		array_add(&update->accepted_switches, listed->guid);
	if (listed && !policy_find_host(policy, name))
		return 0;
	error = policy_select_ports(policy, name, &ports, reader->diags);
	array_add_all(&update->accepted_ports, ports.items, ports.count);
	array_free(&ports);
	for (size_t i = 0; error && i < policy->switch_count; i++)
		suggestion_offer(&near, policy->switches[i].name);
	if (near.best)
		diag_note(reader->diags, NOWHERE, "the switch with the nearest name is '%s'",
			  near.best);
	return error != 0;
}

bool update_read_consent(struct update *update, const char *list, struct diags *diags)
{
	struct consent_reader reader = { update, diags };
	const char *problem = NULL;
	int result = list ? hostlist_expand(list, accept_name, &reader, &problem) : 0;

	if (problem)
		diag_error(diags, NOWHERE, "cannot expand '%.80s': %s", list, problem);
	else if (result < 0 || update->accepted_ports.failed || update->accepted_switches.failed)
		result = diag_no_memory(diags);
	array_sort(&update->accepted_ports, compare_guids);
	array_sort(&update->accepted_switches, compare_guids);
	return !result;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Decides whether a new HCA may take a missing HCA's place, and says what it would get there. */
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "cli/enroll/update.h"
#include "lib/base/array.h"
#include "policy/decide.h"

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

static void report(const struct swap *swap, struct diags *diags)
{
	const char *gets = *swap->keys ? "the keys of " : "a free host's place";
	const char *description = swap->hca->node->description;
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
	else
		diag_warning(
			diags, old->place,
			"the new card 0x%016" PRIx64
			" (\"%s\") is on %s/%u, the pin of %s, and would get %s%s, but describes "
			"itself as another host, so it is not enrolled; move its cable, or if it "
			"really is in %s, correct its description or write its GUID on this line",
			swap->hca->guid, description, old->at->name, old->at_port, swap->subject,
			gets, swap->keys, old->host->name);
}

static bool judge(struct update *update, const struct decisions *decisions,
		  const struct guids *accepted, struct diags *diags)
{
	array_for_each(swap, &update->swaps) {
		swap->keys = describe_keys(update->added.arena,
					   decisions_find(decisions, swap->old->guid));
		if (!swap->keys)
			return false;
		if (claims_other_host(&update->added, swap))
			swap->verdict = SWAP_CLAIMS_OTHER_HOST;
		else if (array_find(accepted, &swap->old->guid, compare_guids))
			swap->verdict = SWAP_ACCEPTED;
		else
			swap->verdict = SWAP_NEEDS_CONSENT;
		report(swap, diags);
	}
	return true;
}

/* A free host's port needs consent too: a lease or a later edit would give the HCA keys. */
int update_judge_swaps(struct update *update, struct policy *policy, const char *accepted,
		       struct diags *diags)
{
	struct decisions *decisions = NULL;
	struct guids guids = { 0 };
	int error = accepted ? policy_select_ports(policy, accepted, &guids, diags) : 0;

	if (!error && update->swaps.count) {
		decisions = decide(policy, NULL, NULL, NULL);
		if (!decisions || !judge(update, decisions, &guids, diags))
			error = diag_no_memory(diags);
	}
	decisions_unref(decisions);
	array_free(&guids);
	return error ? -1 : 0;
}

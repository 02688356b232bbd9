/* SPDX-License-Identifier: BSD-2-Clause */
/* Reports names that the policy lacks, with a guess at what was meant. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "policy/compile/compiler.h"
#include "policy/limits.h"

/* A search for a near name visits every name, so a flood of errors goes without. */
#define MAX_SUGGESTIONS 50
#define DIGITS "0123456789"
#define ENROLL "add the host with 'ibtenant enroll --update'"

bool worth_suggesting(const struct diags *diags)
{
	return diags && diags->errors < MAX_SUGGESTIONS;
}

void report_unknown_name(struct diags *diags, struct place place, const char *what,
			 const struct suggestion *suggestion, const char *fix)
{
	uint64_t guid;

	if (!diags)
		return;
	if (suggestion->best)
		diag_error(diags, place, "there is no %s '%.255s'; did you mean '%s'?", what,
			   suggestion->wanted, suggestion->best);
	else if (guid_guess(suggestion->wanted, &guid))
		diag_error(diags, place,
			   "there is no %s '%s'; if it is a GUID, write 0x%016" PRIx64, what,
			   suggestion->wanted, guid);
	else
		diag_error(diags, place, "there is no %s '%.255s'; %s", what, suggestion->wanted,
			   fix);
}

void report_lease_named(struct diags *diags, struct place place, const char *name)
{
	diag_error(diags, place,
		   "'%s' is a lease, which could not end while the policy names it; name hosts or "
		   "tenants instead",
		   name);
}

/* False if the policy has nothing of that name. */
static bool report_other_kind(const struct port_query *query, const char *name)
{
	const struct compiled_policy *compiled = compiled_of(query->policy);
	const struct partition *partition = policy_find_partition(query->policy, name);
	const struct inventory_switch *known_switch =
		name_index_find(&compiled->switches, name, strlen(name));

	if (partition && partition->lease && query->nameable != NAMES_LEASES)
		report_lease_named(query->diags, query->place, name);
	else if (partition && query->nameable == NAMES_PORTS)
		diag_error(query->diags, query->place,
			   "'%s' is a %s, and this list takes hosts and ports; %s", name,
			   partition_noun(partition),
			   partition->kind == PARTITION_SERVICE ? "to use it, put it in 'uses'" :
								  "name its hosts");
	else if (known_switch)
		diag_error(query->diags, query->place,
			   "'%s' is a switch, not a host; for its own port, write 0x%016" PRIx64,
			   name, known_switch->guid);
	else
		return false;
	return true;
}

/* Writes "gpu[01-04]" for "gpu01-04" or "gpu01-gpu04", if gpu01 is a host. */
static bool guess_range(const struct policy *policy, const char *name, char *out, size_t size)
{
	const struct compiled_policy *compiled = compiled_of(policy);

	for (const char *dash = strchr(name, '-'); dash; dash = strchr(dash + 1, '-')) {
		size_t length = (size_t)(dash - name), stem = length;
		const char *last = dash + 1;

		while (stem && strchr(DIGITS, name[stem - 1]))
			stem--;
		if (!strncasecmp(last, name, stem))
			last += stem;
		if (stem < length && *last && !last[strspn(last, DIGITS)] &&
		    name_index_find(&compiled->hosts, name, length))
			return snprintf(out, size, "%.*s[%.*s-%s]", (int)stem, name,
					(int)(length - stem), name + stem, last) < (int)size;
	}
	return false;
}

static bool differ_in_numbers_only(const char *a, const char *b)
{
	for (;; a++, b++) {
		if (strspn(a, DIGITS) && strspn(b, DIGITS)) {
			a += strspn(a, DIGITS);
			b += strspn(b, DIGITS);
		}
		if (!*a || *a == '.' || !*b || *b == '.')
			return strchr(".", *a) && strchr(".", *b);
		if (strncasecmp(a, b, 1) != 0)
			return false;
	}
}

static void suggest_host(const struct port_query *query, struct suggestion *suggestion)
{
	const struct policy *policy = query->policy;

	if (!worth_suggesting(query->diags))
		return;
	for (size_t i = 0; i < policy->host_count; i++)
		suggestion_offer(suggestion, policy->hosts[i].name);
	/* gpu07 is no misspelling of gpu17, but another machine, and may be another tenant's. */
	if (suggestion->best && suggestion->distance &&
	    differ_in_numbers_only(suggestion->wanted, suggestion->best))
		suggestion->best = NULL;
	if (query->nameable == NAMES_PORTS)
		return;
	suggestion_offer(suggestion, MANAGEMENT);
	for (size_t i = 0; i < policy->partition_count; i++)
		suggestion_offer(suggestion, policy->partitions[i].name);
}

static void report_in_range(const struct port_query *query, const char *range,
			    const struct suggestion *suggestion)
{
	if (suggestion->best)
		diag_error(query->diags, query->place,
			   "there is no host '%s', which '%.80s' includes; did you mean '%s'?",
			   suggestion->wanted, range, suggestion->best);
	else
		diag_error(query->diags, query->place,
			   "there is no host '%s', which '%.80s' includes; correct the list, "
			   "or " ENROLL,
			   suggestion->wanted, range);
}

void report_unknown_host(const struct port_query *query, const char *name, const char *list)
{
	const char *what = query->nameable == NAMES_PORTS ? "host" : "host, tenant or service";
	char host[POLICY_MAX_NAME + 1], range[POLICY_MAX_NAME + 1];
	struct suggestion suggestion = { .wanted = host };
	const char *fix = "correct the name, or " ENROLL;
	uint64_t guid;

	snprintf(host, sizeof(host), "%s", name);
	*strchrnul(host, ':') = '\0';
	if (report_other_kind(query, host))
		return;
	if (guid_guess(name, &guid))
		suggestion.wanted = name;
	else if (strpbrk(host, "*?{}"))
		fix = "there are no patterns, so write a range, as in gpu[01-04,07]";
	else if (guess_range(query->policy, host, range, sizeof(range)))
		suggestion.best = range;
	else
		suggest_host(query, &suggestion);
	if (strcspn(list, "[") < strcspn(list, ":"))
		report_in_range(query, list, &suggestion);
	else
		report_unknown_name(query->diags, query->place, what, &suggestion, fix);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a tenant may know of a period. Others appear by kind alone, as the name of a service or an
 * assertion can be a customer's too. A key is given only if it was decided for the tenant.
 */
#include <string.h>

#include "audit/loader/load.h"
#include "audit/report/parts.h"

#define TENANT_REPORT_VERSION 1

static struct past *load_with(const struct past_request *request, const char *name,
			      const struct party **tenant, struct diags *diags)
{
	struct past *past = past_load(request, diags);
	const struct party *found = past ? past_find_tenant(past, name) : NULL;

	if (past && !found)
		diag_error(diags, NOWHERE,
			   "the log has no port of tenant '%s' in that period: `ibtenant audit "
			   "report` lists the tenants that it knows",
			   name);
	if (!found) {
		past_free(past);
		return NULL;
	}
	*tenant = found;
	return past;
}

struct past *past_load_tenant(const struct past_request *request, const char *name,
			      const struct party **tenant, struct diags *diags)
{
	struct past *past = load_with(request, name, tenant, diags);
	struct past_request life = *request;
	char time[TIME_TEXT_SIZE];
	const struct party *earlier;

	if (!past)
		return NULL;
	earlier = (*tenant)->earlier;
	if (earlier && past_has_tenant(past, earlier))
		diag_note(diags, NOWHERE,
			  "an earlier tenant had the name '%s' until %s, and is left out: for that "
			  "one, give --to with a time before then",
			  earlier->name, time_format(time, earlier->life.until));
	if (!past_narrow(past, *tenant))
		return past;
	/* Readings, posture and the like were summed up over more than the tenant's life. */
	life.from = past->from;
	life.to = past->to;
	past_free(past);
	past = load_with(&life, name, tenant, diags);
	return past;
}

/* A copy of each object of `array` with these members alone. */
static json_t *pick(const json_t *array, const char *const *members)
{
	json_t *picked = need(json_array());
	const json_t *item;
	size_t i;

	json_array_foreach(array, i, item) {
		json_t *copy = need(json_object());

		for (const char *const *member = members; *member; member++)
			if (json_object_get(item, *member))
				put(copy, *member, json_incref(json_object_get(item, *member)));
		append(picked, copy);
	}
	return picked;
}

static json_t *pick_list(const json_t *list, const char *const *members)
{
	return json_pack("{sO sO so}", "count", json_object_get(list, "count"), "incidents",
			 json_object_get(list, "incidents"), "listed",
			 pick(json_object_get(list, "listed"), members));
}

/* When, and never with whom. */
static json_t *bare_list(const json_t *list)
{
	static const char *const members[] = { "from", "until", "duration_us", "found", NULL };

	return pick_list(list, members);
}

/* Only here is "bridged" a flag. In lists of joins it names tenants. */
static json_t *gap_list(const json_t *list)
{
	static const char *const members[] = { "from",        "until",   "duration_us",
					       "same_tables", "bridged", NULL };

	return pick_list(list, members);
}

struct own {
	const struct past *past;
	const struct party *tenant;
	struct stint_list stints; /* by port and time */
	json_t *pkeys;            /* the bases that were decided for it, as keys */
};

static int compare_stints(const void *first, const void *second)
{
	const struct stint *a = *(const struct stint *const *)first;
	const struct stint *b = *(const struct stint *const *)second;

	if (a->label->guid != b->label->guid)
		return COMPARE(a->label->guid, b->label->guid);
	return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->until, b->until);
}

static void find_own(struct own *own)
{
	array_for_each(stint, &own->past->stints) {
		const struct pkeys *keys = stint->state->keys[BASIS_DECIDED];
		struct span span = stint_span(stint);

		if (stint->state->party != own->tenant || stint->from >= stint->until ||
		    !past_covers(own->past, past_start(own->past, &span), stint->until))
			continue;
		push(&own->stints, stint);
		for (size_t i = 0; i < keys->count; i++) {
			json_t *pkey = need(json_pkey(pkey_base(keys->keys[i])));

			put(own->pkeys, json_string_value(pkey), pkey);
		}
	}
	array_sort(&own->stints, compare_stints);
}

static json_t *stint_to_json(const struct own *own, const struct stint *stint)
{
	const struct port_state *state = stint->state;
	const struct pkeys *decided = state->keys[BASIS_DECIDED], *found = state->keys[BASIS_READ];
	json_t *seen = state->present && !state->unread ? need(json_array()) : json_null(), *entry;
	const struct past *past = own->past;
	struct span span = { stint->from < past->from ? past->from : stint->from,
			     stint->until > past->to ? FOREVER : stint->until, 0 };
	json_int_t others = 0;

	for (size_t i = 0; json_is_array(seen) && i < found->count; i++) {
		if (pkeys_contain(*decided, found->keys[i]))
			append(seen, json_pkey(found->keys[i]));
		else
			others += pkey_base(found->keys[i]) != 0;
	}
	span.from = span.from > past->to ? past->to : span.from;
	entry = span_to_json(past, &span);
	put(entry, "guid", json_guid(stint->label->guid));
	put(entry, "port",
	    state->disputed || !stint->label->host ? json_null() : label_to_json(stint->label));
	put(entry, "present", json_boolean(state->present));
	put(entry, "keys", pkeys_to_json(*decided));
	put(entry, "seen", seen);
	put(entry, "other_keys", json_integer(others));
	put(entry, "confirmed", json_boolean(state->present && !state->trouble));
	put(entry, "drift_found", json_time(state->found));
	return entry;
}

static json_t *list_ports(const struct own *own)
{
	json_t *list = need(json_array());

	array_for_each(stint, &own->stints)
		append(list, stint_to_json(own, *stint));
	return list;
}

static json_t *list_reach(const struct own *own, struct scope *scope)
{
	static const char *const members[] = { "from", "until",  "duration_us", "decided",
					       "seen", "breach", NULL };
	json_t *entries = reachers_to_json(&scope->reachers, own->tenant),
	       *list = need(json_array());
	const json_t *entry;
	size_t i;

	json_array_foreach(entries, i, entry) {
		json_t *pkey = json_object_get(own->pkeys, json_member_text(entry, "pkey", ""));
		const char *kind = json_member_text(entry, "kind", "");
		const char *through = pkey ? json_member_text(entry, "partition_kind", NULL) : NULL;
		bool is_tenant = !strcmp(kind, "tenant") || !strcmp(kind, "lease");

		if (json_member_text(entry, "split_host", NULL))
			through = "split host";
		append(list, json_pack("{ss so ss? sO? sO so}", "kind", is_tenant ? "tenant" : kind,
				       "hosts",
				       is_tenant ? json_null() :
						   json_integer((json_int_t)json_array_size(
							   json_object_get(entry, "names"))),
				       "through", through, "pkey", pkey, "breach",
				       json_object_get(entry, "breach"), "spans",
				       pick(json_object_get(entry, "spans"), members)));
	}
	json_decref(entries);
	return list;
}

static json_t *list_assertions(const json_t *assertions)
{
	json_t *list = need(json_array());
	const json_t *assertion;
	size_t i;

	json_array_foreach(assertions, i, assertion)
		append(list,
		       json_pack("{sO sO so so so so}", "kind", json_object_get(assertion, "kind"),
				 "result", json_object_get(assertion, "result"), "in_force",
				 bare_list(json_object_get(assertion, "in_force")), "lapses",
				 bare_list(json_object_get(assertion, "lapses")), "broken",
				 bare_list(json_object_get(assertion, "broken")),
				 "broken_while_lapsed",
				 bare_list(json_object_get(assertion, "broken_while_lapsed"))));
	return list;
}

/* "pass" only if it passed whenever it was recorded. */
static const char *worst_result(const struct past *past, const char *id)
{
	const char *worst = "not recorded";
	const json_t *posture, *check;
	size_t i, k;

	json_array_foreach(past->postures, i, posture) {
		json_array_foreach(json_object_get(posture, "checks"), k, check) {
			if (!json_member_is(check, "id", id))
				continue;
			if (!json_member_is(check, "result", "pass"))
				return "fail";
			worst = "pass";
		}
	}
	return worst;
}

static json_t *list_fabric_keys(const struct past *past)
{
	static const char *const ids[] = { "m_key", "m_key_protection_level", "sm_key", "sa_key" };
	json_t *results = need(json_object());

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		put(results, ids[i], json_string(worst_result(past, ids[i])));
	return results;
}

json_t *report_for_tenant(const struct past *past, const struct party *tenant, const json_t *chain)
{
	static const char *const lists[] = { "incidents", "joined_as_decided", "joined_as_seen",
					     "bridges",   "split_hosts",       "drift",
					     "qos_drift", "unconfirmed" };
	struct own own = { past, tenant, { 0 }, need(json_object()) };
	struct scope scope;
	json_t *report;

	find_own(&own);
	scope_gather(&scope, past, tenant);
	report = need(json_pack("{si so so so sO sO so}", "version", TENANT_REPORT_VERSION,
				"tenant", json_text(tenant->name), "verdict",
				verdict_weigh(&scope, chain), "about", site_to_json(past), "period",
				json_object_get(scope.findings, "period"), "enforcement",
				json_object_get(scope.findings, "enforcement"), "fabric_keys",
				list_fabric_keys(past)));
	put(report, "reach", list_reach(&own, &scope));
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		put(report, lists[i], bare_list(json_object_get(scope.findings, lists[i])));
	put(report, "gaps", gap_list(json_object_get(scope.findings, "gaps")));
	put(report, "unwatched", gap_list(json_object_get(scope.findings, "unwatched")));
	put(report, "assertions", list_assertions(json_object_get(scope.findings, "assertions")));
	put(report, "ports", list_ports(&own));
	scope_free(&scope);
	array_free(&own.stints);
	json_decref(own.pkeys);
	return report;
}

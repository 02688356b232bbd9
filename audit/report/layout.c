/* SPDX-License-Identifier: BSD-2-Clause */
/* The tenants of the period, its leases summed up, and how ports were cabled at its end. */
#include <stdlib.h>
#include <string.h>

#include "audit/report/parts.h"

#define MAX_PORT_NUMBER 255
/* Leases can bring a new name every minute. */
#define MAX_LEASES_LISTED 4096

static bool is_at_end(const struct past *past, const struct stint *stint)
{
	return stint->from <= past->to && stint->until > past->to && stint->state->present;
}

struct tenant_end {
	int64_t ports;
	json_t *uses; /* the services' names, as keys; may be NULL */
};

static void count_ports(const struct past *past, struct tenant_end *ends)
{
	array_for_each(stint, &past->stints) {
		const struct pkeys *keys = stint->state->keys[BASIS_DECIDED];
		struct tenant_end *end = &ends[stint->state->party->number];

		if (!is_at_end(past, stint) || !party_is_tenant(stint->state->party))
			continue;
		end->ports++;
		end->uses = end->uses ? end->uses : need(json_object());
		for (size_t i = 0; i < keys->count; i++) {
			const struct key_use *use =
				past_key_use(past, pkey_base(keys->keys[i]),
					     &(struct span){ past->to, past->to + 1, 0 });

			if (use && use->kind == PARTITION_SERVICE)
				put(end->uses, use->name, json_true());
		}
	}
}

static json_t *tenant_to_json(struct scope *scope, const struct party *tenant,
			      struct tenant_end *end)
{
	const struct past *past = scope->past;
	int64_t born = past_start(past, &tenant->life);
	bool ended = tenant->life.until <= past->to, lease = tenant->kind == PARTY_LEASE;
	json_t *uses = sorted_names(end->uses);

	end->uses = NULL;
	return json_pack("{so so so sb sI so so so so}", "name", json_text(tenant->name), "label",
			 json_text(tenant->label), "pkey",
			 ended ? json_null() : json_pkey(tenant->pkey), "lease", lease, "ports",
			 (json_int_t)end->ports, "uses", uses, "from",
			 json_time(born > past->from ? born : 0), "until",
			 json_time(ended ? tenant->life.until : 0), "reach",
			 lease ? json_null() : reachers_to_json(&scope->reachers, tenant));
}

static int compare_tenants(const void *first, const void *second)
{
	const struct party *a = *(struct party *const *)first, *b = *(struct party *const *)second;
	int order = name_compare(a->name, b->name);

	return order ? order : COMPARE(a->number, b->number);
}

static void add_tenants(struct scope *scope)
{
	const struct past *past = scope->past;
	size_t count = past->parties.count, ended_leases = 0;
	struct tenant_end *ends = need(calloc(count + 1, sizeof(*ends)));
	json_t *list = need(json_array());
	struct ARRAY_OF(struct party *) tenants = { 0 };

	count_ports(past, ends);
	array_for_each(party, &past->parties)
		if (past_has_tenant(past, *party) &&
		    ((*party)->kind != PARTY_LEASE || (*party)->life.until > past->to ||
		     ended_leases++ < MAX_LEASES_LISTED))
			push(&tenants, *party);
	array_sort(&tenants, compare_tenants);
	array_for_each(tenant, &tenants)
		append(list, tenant_to_json(scope, *tenant, &ends[(*tenant)->number]));
	put(scope->findings, "tenants", list);
	put(scope->findings, "all_tenants_listed", json_boolean(ended_leases <= MAX_LEASES_LISTED));
	for (size_t i = 0; i < count; i++)
		json_decref(ends[i].uses);
	free(ends);
	array_free(&tenants);
}

static void count_in(json_t *counts, const char *name)
{
	put(counts, name, json_integer(json_member_integer(counts, name, 0) + 1));
}

static void count_maker(json_t *counts, const struct change *change)
{
	json_t *actor = change && change->actor ? json_loads(change->actor, 0, NULL) : NULL;
	const char *name =
		json_member_text(actor, "sudo_user", json_member_text(actor, "login", NULL));
	struct buf text = { 0 };

	name = name ? name : json_member_text(actor, "user", NULL);
	if (actor && !name)
		buf_printf(&text, "uid %lld", (long long)json_member_integer(actor, "uid", 0));
	count_in(counts, name ? name : actor ? buf_text(&text) : "(not known)");
	buf_free(&text);
	json_decref(actor);
}

static void add_leases(struct scope *scope)
{
	json_t *users = need(json_object()), *makers = need(json_object());
	const struct past *past = scope->past;
	int64_t count = 0, running = 0, longest = 0;

	array_for_each(item, &past->parties) {
		const struct party *lease = *item;
		struct span life = lease->life;

		if (lease->kind != PARTY_LEASE || !past_has_tenant(past, lease))
			continue;
		count++;
		running += life.until > past->to;
		life.from = life.from > past->from ? life.from : past->from;
		longest =
			span_duration(past, &life) > longest ? span_duration(past, &life) : longest;
		count_in(users, lease->user ? lease->user : "(not stated)");
		count_maker(makers, past_change(past, lease->life.change));
	}
	put(scope->findings, "leases",
	    json_pack("{sI sI sI so so so}", "count", (json_int_t)count, "running",
		      (json_int_t)running, "longest_us", (json_int_t)longest, "users", users,
		      "made_by", makers, "reach", reachers_to_json(&scope->reachers, NULL)));
}

static const char *role_of(const struct party *party)
{
	if (party_is_tenant(party))
		return "tenant";
	if (party->kind == PARTY_QUARANTINED)
		return "quarantined";
	return party->kind == PARTY_FREE ? "unassigned" : "shared";
}

static void add_cabled(json_t *switches, const struct stint *stint)
{
	const char *place = stint->label->at, *slash = place ? strrchr(place, '/') : NULL;
	const struct party *party = stint->state->party;
	json_t *ports, *entry;
	uint64_t number;
	size_t at, length;

	if (!slash || !parse_u64(slash + 1, &number) || !number || number > MAX_PORT_NUMBER)
		return;
	length = (size_t)(slash - place);
	if (!json_object_getn(switches, place, length))
		json_object_setn_new_nocheck(switches, place, length, json_array());
	ports = need(json_object_getn(switches, place, length));
	at = json_array_size(ports);
	while (at && json_member_integer(json_array_get(ports, at - 1), "number", 0) > (int)number)
		at--;
	entry = json_pack("{si so ss so}", "number", (int)number, "port",
			  label_to_json(stint->label), "role", role_of(party), "tenant",
			  json_text(party_is_tenant(party) ? party->label : NULL));
	if (json_array_insert_new(ports, at, entry))
		out_of_memory();
}

static void add_switches(struct scope *scope)
{
	json_t *switches = need(json_object()), *list = need(json_array()), *names, *name;
	size_t i;

	array_for_each(stint, &scope->past->stints)
		if (is_at_end(scope->past, stint))
			add_cabled(switches, stint);
	names = sorted_names(json_incref(switches));
	json_array_foreach(names, i, name)
		append(list, json_pack("{sO sO?}", "name", name, "ports",
				       json_object_get(switches, json_string_value(name))));
	put(scope->findings, "switches", list);
	json_decref(names);
	json_decref(switches);
}

void add_layout(struct scope *scope)
{
	add_tenants(scope);
	add_leases(scope);
	add_switches(scope);
}

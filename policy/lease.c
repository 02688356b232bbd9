/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes and removes the generated sources that hold leases. */
#include "policy/lease.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/keyed.h"
#include "lib/base/text.h"
#include "policy/syntax/syntax.h"

#define LEASE_PREFIX "@lease-"
/* Of the text in one list item: a scheduler's host list may be longer than a token. */
#define ITEM_SIZE 1024

/* Whatever the text, it stays one string. */
static void add_quoted(struct buf *out, const char *text, size_t length)
{
	struct buf escaped = { 0 };

	text_escape(&escaped, text, length);
	buf_putc(out, '"');
	for (const char *at = buf_text(&escaped); *at; at++) {
		if (strchr("\"\\$", *at))
			buf_putc(out, '\\');
		buf_putc(out, *at);
	}
	buf_putc(out, '"');
	out->failed |= escaped.failed;
	buf_free(&escaped);
}

/* Splits `items` at commas outside brackets, once an item has `least` bytes. */
static void add_list(struct buf *out, const char *setting, const char *items, size_t least)
{
	const char *start = items;
	int depth = 0;

	buf_printf(out, "\t%s = {", setting);
	for (const char *at = items; *start; at++) {
		depth += (*at == '[') - (*at == ']');
		if (*at && (*at != ',' || depth || (size_t)(at - start) < least))
			continue;
		if (at > start) {
			add_quoted(out, start, (size_t)(at - start));
			buf_putc(out, ',');
		}
		start = *at ? at + 1 : at;
	}
	buf_puts(out, "}\n");
}

static void add_text(struct buf *out, const char *setting, const char *text)
{
	if (!text)
		return;
	buf_printf(out, "\t%s = ", setting);
	add_quoted(out, text, strlen(text));
	buf_putc(out, '\n');
}

static void write_lease(const struct lease_request *request, uint16_t pkey, struct buf *out)
{
	char time[TIME_TEXT_SIZE];

	buf_printf(out, "version = %d\nlease \"%s\" {\n\tpkey = 0x%04x\n", POLICY_VERSION,
		   request->name, pkey);
	add_list(out, "hosts", request->hosts, ITEM_SIZE);
	if (request->uses)
		add_list(out, "wants", request->uses, 0);
	add_text(out, "job", request->lease.job);
	add_text(out, "user", request->lease.user);
	if (request->lease.expires)
		add_text(out, "expires", time_format(time, request->lease.expires));
	if (request->lease.has_owner)
		buf_printf(out, "\towner = %u\n", request->lease.owner);
	buf_puts(out, "}\n");
}

static void report_not_allowed(const struct lease_pool *pool, const char *name, struct diags *diags)
{
	struct buf allowed = { 0 };

	for (size_t i = 0; i < pool->service_count; i++)
		buf_printf(&allowed, "%s%s", i ? ", " : "", pool->services[i]->name);
	diag_error(diags, pool->place,
		   "a lease may not use '%.80s': the policy allows leases %s%.200s; leave it out, "
		   "or add the service to 'may_use' in the leases section",
		   name, pool->service_count ? "only " : "no service", buf_text(&allowed));
	buf_free(&allowed);
}

static bool check_services(const struct policy *policy, const char *names, struct diags *diags)
{
	char *copy = names ? strdup(names) : NULL, *rest = NULL;
	const char *name;
	bool allowed;

	if (!copy)
		return !names || !diag_no_memory(diags);
	for (name = strtok_r(copy, ",", &rest); name; name = strtok_r(NULL, ",", &rest)) {
		const struct partition *service = policy_find_partition(policy, name);

		if (!service || !lease_pool_allows(&policy->lease_pool, service))
			break;
	}
	allowed = !name;
	if (!allowed)
		report_not_allowed(&policy->lease_pool, name, diags);
	free(copy);
	return allowed;
}

static bool check_request(const struct policy *policy, const struct lease_request *request,
			  struct diags *diags)
{
	const struct partition *namesake = policy_find_partition(policy, request->name);

	if (!section_name_check(SECTION_LEASE, request->name, NOWHERE, diags))
		return false;
	if (namesake && namesake->lease)
		diag_error(diags, NOWHERE,
			   "there is already a lease '%s'; end it first, or choose another name",
			   namesake->name);
	else if (namesake)
		diag_error(diags, NOWHERE, "'%s' is already a %s (%s); choose another name",
			   namesake->name, partition_noun(namesake),
			   name_of_place(namesake->place).text);
	else if (!request->hosts || !request->hosts[strspn(request->hosts, ", ")])
		diag_error(diags, NOWHERE, "lease '%s' has no hosts; name them, as in gpu[01-04]",
			   request->name);
	else
		return check_services(policy, request->uses, diags);
	return false;
}

static uint16_t next_free_key(const struct policy *policy, uint16_t after,
			      bool (*is_held)(uint16_t pkey, void *context), void *context)
{
	const struct lease_pool *pool = &policy->lease_pool;
	uint16_t pkey = after;

	for (unsigned int tried = pool->first_pkey; tried <= pool->last_pkey; tried++) {
		if (pkey < pool->first_pkey || pkey >= pool->last_pkey)
			pkey = pool->first_pkey;
		else
			pkey++;
		if (!policy_find_pkey(policy, pkey) && !(is_held && is_held(pkey, context)))
			return pkey;
	}
	return 0;
}

struct bundle *lease_add(const struct policy *policy, const struct lease_request *request,
			 uint16_t after_pkey, bool (*is_held)(uint16_t pkey, void *context),
			 void *context, struct diags *diags)
{
	struct bundle *bundle = NULL;
	struct buf name = { 0 };
	struct buf text = { 0 };
	uint16_t pkey;

	if (!check_request(policy, request, diags))
		return NULL;
	pkey = next_free_key(policy, after_pkey, is_held, context);
	if (!pkey) {
		diag_error(diags, policy->lease_pool.place,
			   "no key is free in the lease pool 0x%04x-0x%04x; end a lease, or widen "
			   "'pkeys' in the leases section",
			   policy->lease_pool.first_pkey, policy->lease_pool.last_pkey);
		return NULL;
	}
	buf_printf(&name, LEASE_PREFIX "%s", request->name);
	write_lease(request, pkey, &text);
	if (!name.failed && !text.failed)
		bundle = bundle_edit(policy->bundle,
				     &(struct source_edit){ name.data, text.data, text.length }, 1);
	if (!bundle)
		diag_no_memory(diags);
	buf_free(&name);
	buf_free(&text);
	return bundle;
}

struct bundle *lease_remove(const struct policy *policy, const struct partition **leases,
			    size_t count)
{
	struct source_edit *edits = calloc(count + 1, sizeof(*edits));
	struct bundle *bundle;
	size_t used = 0;

	if (!edits)
		return NULL;
	for (size_t i = 0; i < count; i++)
		if (leases[i]->lease)
			edits[used++].name = leases[i]->place.file;
	bundle = bundle_edit(policy->bundle, edits, used);
	free(edits);
	return bundle;
}

static json_t *hosts_to_json(const struct partition *tenant)
{
	struct keyed_list hosts = { 0 };
	json_t *names;

	/* Hosts lie in one array, by name. */
	for (size_t i = 0; i < tenant->member_count; i++) {
		const struct host *host = tenant->members[i].port->host;

		if (host)
			array_add(&hosts, (struct keyed){ (uintptr_t)host, .item = host->name });
	}
	names = keyed_sort(&hosts) ? json_array() : NULL;
	for (size_t i = 0; i < hosts.count; i++) {
		const struct keyed *host = &hosts.items[i];

		if (!i || host[-1].key != host->key)
			names = json_append(names, json_text(host->item));
	}
	array_free(&hosts);
	return names;
}

json_t *lease_to_json(const struct partition *tenant)
{
	const struct lease *lease = tenant->lease;

	return json_pack("{so so so so so so so}", "name", json_text(tenant->name), "pkey",
			 json_pkey(tenant->pkey), "hosts", hosts_to_json(tenant), "job",
			 json_text(lease->job), "user", json_text(lease->user), "expires",
			 json_time(lease->expires), "owner",
			 lease->has_owner ? json_integer(lease->owner) : json_null());
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes, changes and removes the generated sources that hold leases. */
#include "policy/lease.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/keyed.h"
#include "lib/base/text.h"
#include "policy/syntax/syntax.h"
#include "policy/syntax/write.h"

#define LEASE_PREFIX "@lease-"
/* Of the text in one list item: a scheduler's host list may be longer than a token. */
#define ITEM_SIZE 1024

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
			write_quoted(out, start, (size_t)(at - start));
			buf_putc(out, ',');
		}
		start = *at ? at + 1 : at;
	}
	buf_puts(out, "}\n");
}

/* Ends a lease's text with the settings that a later edit can replace. Each has one line. */
static void write_changeable(const struct lease_request *request, struct buf *out)
{
	char time[TIME_TEXT_SIZE];

	add_list(out, "hosts", request->hosts, ITEM_SIZE);
	if (request->uses)
		add_list(out, "wants", request->uses, 0);
	if (request->lease.expires)
		write_setting(out, "expires", time_format(time, request->lease.expires));
	buf_printf(out, "} # after generation %" PRIu64 "\n", request->generation);
}

static void write_lease(const struct lease_request *request, uint16_t pkey, struct buf *out)
{
	buf_printf(out, "version = %d\nlease \"%s\" {\n\tpkey = 0x%04x\n", POLICY_VERSION,
		   request->name, pkey);
	write_setting(out, "job", request->lease.job);
	write_setting(out, "user", request->lease.user);
	if (request->lease.has_owner)
		buf_printf(out, "\towner = %u\n", request->lease.owner);
	write_changeable(request, out);
}

static bool sets(const char *line, const char *setting)
{
	return line[0] == '\t' && strncmp(line + 1, setting, strlen(setting)) == 0;
}

static void rewrite_lease(const struct source *old, const struct lease_request *request,
			  struct buf *out)
{
	const char *end = old->text + old->size, *next;

	for (const char *line = old->text; line < end && *line != '}'; line = next) {
		next = memchr(line, '\n', (size_t)(end - line));
		next = next ? next + 1 : end;
		if (!sets(line, "hosts") && !(request->lease.expires && sets(line, "expires")) &&
		    !(request->uses && (sets(line, "wants") || sets(line, "uses"))))
			buf_add(out, line, (size_t)(next - line));
	}
	write_changeable(request, out);
}

/* Frees `text`. */
static struct bundle *with_source(const struct policy *policy, const char *name, struct buf *text,
				  struct diags *diags)
{
	struct source_edit edit = { name, text->data, text->length };
	struct bundle *bundle =
		name && !text->failed ? bundle_edit(policy->bundle, &edit, 1) : NULL;

	if (!bundle)
		diag_no_memory(diags);
	buf_free(text);
	return bundle;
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

static bool check_wishes(const struct policy *policy, const struct lease_request *request,
			 struct diags *diags)
{
	if (request->hosts && request->hosts[strspn(request->hosts, ", ")])
		return check_services(policy, request->uses, diags);
	diag_error(diags, NOWHERE, "lease '%s' has no hosts; name them, as in gpu[01-04]",
		   request->name);
	return false;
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
	else
		return check_wishes(policy, request, diags);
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
	struct bundle *bundle;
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
	bundle = with_source(policy, name.failed ? NULL : name.data, &text, diags);
	buf_free(&name);
	return bundle;
}

static bool stays(const struct inventory_port *port, const struct partition *tenant,
		  const struct guids *leaving)
{
	return port->tenant == tenant && !array_find(leaving, &port->guid, compare_guids);
}

static size_t count_staying(const struct host *host, const struct partition *tenant,
			    const struct guids *leaving)
{
	size_t count = 0;

	for (size_t i = 0; host && i < host->port_count; i++)
		count += stays(host->ports[i], tenant, leaving);
	return count;
}

/* A whole host goes by its name, so that the lease follows it when a card is replaced. */
static void list_staying(const struct policy *policy, const struct partition *tenant,
			 const struct guids *leaving, struct buf *out)
{
	for (size_t i = 0; i < tenant->member_count; i++) {
		const struct inventory_port *port = tenant->members[i].port;
		const struct host *host = port->host;

		if (host && count_staying(host, tenant, leaving) == host->port_count) {
			if (port == host->ports[0])
				buf_printf(out, "%s,", host->name);
		} else if (stays(port, tenant, leaving)) {
			policy_port_name(policy, port->guid, out);
			buf_putc(out, ',');
		}
	}
}

/* Frees `hosts`, which stand in for the request's. With none, the lease is removed. */
static struct bundle *with_hosts(const struct policy *policy, const struct partition *tenant,
				 struct lease_request request, struct buf *hosts,
				 struct diags *diags)
{
	struct buf text = { .failed = hosts->failed };

	request.hosts = buf_text(hosts);
	if (hosts->length)
		rewrite_lease(bundle_find(policy->bundle, tenant->place.file), &request, &text);
	buf_free(hosts);
	return with_source(policy, tenant->place.file, &text, diags);
}

/* A scheduler that has lost its state gives old job IDs to other users. */
static bool check_same(const struct partition *tenant, const char *what, const char *stored,
		       const char *given, struct diags *diags)
{
	struct buf escaped = { 0 };
	bool same;

	if (!given)
		return true;
	text_escape(&escaped, given, strlen(given));
	same = stored && strcmp(stored, buf_text(&escaped)) == 0;
	if (escaped.failed)
		same = !diag_no_memory(diags);
	else if (!same)
		diag_error(diags, NOWHERE,
			   "lease '%s' is not for the %s '%.80s'; end it first, or choose another "
			   "name",
			   tenant->name, what, given);
	buf_free(&escaped);
	return same;
}

struct bundle *lease_extend(const struct policy *policy, const struct partition *tenant,
			    const struct lease_request *request, struct diags *diags)
{
	struct buf hosts = { 0 };

	if (!check_same(tenant, "job", tenant->lease->job, request->lease.job, diags) ||
	    !check_same(tenant, "user", tenant->lease->user, request->lease.user, diags) ||
	    !check_wishes(policy, request, diags))
		return NULL;
	list_staying(policy, tenant, &(struct guids){ 0 }, &hosts);
	buf_puts(&hosts, request->hosts);
	return with_hosts(policy, tenant, *request, &hosts, diags);
}

/* A host may be named whole although the lease has only some of its ports. */
static bool check_leaving(const struct policy *policy, const struct partition *tenant,
			  const struct guids *leaving, struct diags *diags)
{
	array_for_each(guid, leaving) {
		const struct inventory_port *port = policy_find_port(policy, *guid);

		if (port && (port->tenant == tenant ||
			     count_staying(port->host, tenant, &(struct guids){ 0 }) >
				     count_staying(port->host, tenant, leaving)))
			continue;
		diag_error(diags, NOWHERE, "%s is not in lease '%s': see `ibtenant lease list`",
			   name_of_port(policy, *guid).text, tenant->name);
		return false;
	}
	return true;
}

struct bundle *lease_shrink(const struct policy *policy, const struct partition *tenant,
			    const char *hosts, uint64_t generation, struct diags *diags)
{
	struct lease_request request = { .generation = generation };
	struct bundle *bundle = NULL;
	struct guids leaving = { 0 };
	struct buf staying = { 0 };

	if (policy_select_ports(policy, hosts, &leaving, diags) == 0 &&
	    check_leaving(policy, tenant, &leaving, diags)) {
		list_staying(policy, tenant, &leaving, &staying);
		if (staying.length)
			buf_truncate(&staying, staying.length - 1);
		bundle = with_hosts(policy, tenant, request, &staying, diags);
	}
	array_free(&leaving);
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

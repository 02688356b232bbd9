/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes and removes the generated sources that isolate hosts. */
#include "policy/isolated.h"

#include <inttypes.h>
#include <string.h>

#include "lib/base/arena.h"
#include "lib/base/clock.h"
#include "lib/base/hostlist.h"
#include "lib/base/text.h"
#include "policy/syntax/syntax.h"
#include "policy/syntax/write.h"

#define ISOLATED_PREFIX "@isolated-"

struct source_edits ARRAY_OF(struct source_edit);

struct writer {
	const struct policy *policy;
	struct arena *arena; /* the edits' texts */
	struct source_edits edits;
};

bool isolated_is_source(const char *name)
{
	return strncmp(name, ISOLATED_PREFIX, strlen(ISOLATED_PREFIX)) == 0;
}

static int compare_name_to_isolated(const void *name, const void *isolated)
{
	return name_compare(name, ((const struct isolated_host *)isolated)->name);
}

const struct isolated_host *isolated_find(const struct policy *policy, const char *name)
{
	return bsearch(name, policy->isolated, policy->isolated_count, sizeof(*policy->isolated),
		       compare_name_to_isolated);
}

static size_t count_among(const struct inventory_port *const *ports, size_t count,
			  const struct guids *among)
{
	size_t found = 0;

	for (size_t i = 0; i < count; i++)
		found += array_find(among, &ports[i]->guid, compare_guids) != NULL;
	return found;
}

size_t isolated_overlap(const struct isolated_host *isolated, const struct guids *ports)
{
	return count_among(isolated->ports, isolated->port_count, ports);
}

static void write_section(const struct isolated_host *isolated, struct buf *out)
{
	char time[TIME_TEXT_SIZE], guid[GUID_TEXT_SIZE];
	struct guids ports = { 0 };

	for (size_t i = 0; i < isolated->port_count; i++)
		array_add(&ports, isolated->ports[i]->guid);
	array_sort(&ports, compare_guids);
	buf_printf(out, "version = %d\nisolated \"%s\" {\n\thosts = {", POLICY_VERSION,
		   isolated->name);
	array_for_each(port, &ports)
		buf_printf(out, "%s,", guid_format(guid, *port));
	buf_printf(out, "}\n\trepair = %s\n\towner = %u\n", isolated->repair ? "true" : "false",
		   isolated->owner);
	write_setting(out, "since", time_format(time, isolated->since));
	write_setting(out, "reason", isolated->reason);
	buf_puts(out, "}\n");
	if (isolated->asked_in)
		buf_printf(out, "# asked for in generation %" PRIu64 "\n", isolated->asked_in);
	out->failed |= ports.failed;
	array_free(&ports);
}

static const char *keep(struct writer *writer, struct buf *text)
{
	const char *kept = text->failed ? NULL : arena_strdup(writer->arena, buf_text(text));

	writer->edits.failed |= !kept;
	buf_free(text);
	return kept;
}

static void write_source(struct writer *writer, const struct isolated_host *isolated)
{
	struct buf file = { 0 }, text = { 0 };
	struct source_edit edit;

	buf_printf(&file, ISOLATED_PREFIX "%s", isolated->name);
	write_section(isolated, &text);
	edit.size = text.length;
	edit.name = keep(writer, &file);
	edit.text = keep(writer, &text);
	array_add(&writer->edits, edit);
}

/* `guid` is the port's. With a `host`, all of that host's ports are meant. */
static void add_source(struct writer *writer, struct isolated_host wanted, uint64_t guid,
		       const struct host *host)
{
	const struct inventory_port *port = &(struct inventory_port){ .guid = guid };
	const struct isolated_host *old;
	struct buf name = { 0 };

	if (host)
		buf_puts(&name, host->name);
	else
		policy_port_name(writer->policy, guid, &name);
	writer->edits.failed |= name.failed;
	wanted.name = buf_text(&name);
	wanted.ports = host ? host->ports : &port;
	wanted.port_count = host ? host->port_count : 1;
	/* An earlier one covers whatever has this name now, and any HCA that has had it. */
	old = isolated_find(writer->policy, wanted.name);
	if (old) {
		struct isolated_host restated = *old;

		restated.repair = wanted.repair;
		restated.asked_in = wanted.asked_in;
		if (wanted.reason) {
			restated.reason = wanted.reason;
			restated.owner = wanted.owner;
		}
		wanted = restated;
	}
	write_source(writer, &wanted);
	buf_free(&name);
}

static struct bundle *apply_edits(const struct policy *policy, struct source_edits *edits)
{
	struct bundle *bundle =
		edits->failed ? NULL : bundle_edit(policy->bundle, edits->items, edits->count);

	array_free(edits);
	return bundle;
}

struct bundle *isolated_add(const struct policy *policy, const struct guids *ports,
			    struct isolated_host how)
{
	struct writer writer = { policy, arena_new(), { 0 } };
	char reason[ISOLATED_REASON_SIZE + 1];
	struct bundle *bundle;

	if (!writer.arena)
		return NULL;
	snprintf(reason, sizeof(reason), "%s", how.reason ? how.reason : "");
	how.reason = *reason ? reason : NULL;
	array_for_each(guid, ports) {
		const struct inventory_port *port = policy_find_port(policy, *guid);
		const struct host *host = port ? port->host : NULL;

		if (!host || count_among(host->ports, host->port_count, ports) < host->port_count)
			add_source(&writer, how, *guid, NULL);
		else if (port == host->ports[0])
			add_source(&writer, how, *guid, host);
	}
	bundle = apply_edits(policy, &writer.edits);
	arena_free(writer.arena);
	return bundle;
}

struct policy *isolated_remember(struct policy *policy)
{
	struct writer writer = { policy, arena_new(), { 0 } };
	struct diags repeated = { 0 };
	struct bundle *bundle;

	writer.edits.failed = !writer.arena;
	for (size_t i = 0; writer.arena && i < policy->isolated_count; i++)
		if (policy->isolated[i].has_new_ports)
			write_source(&writer, &policy->isolated[i]);
	if (writer.edits.count || writer.edits.failed) {
		bundle = apply_edits(policy, &writer.edits);
		policy_unref(policy);
		policy = bundle ? policy_compile(bundle, &repeated) : NULL;
		bundle_unref(bundle);
	}
	diags_free(&repeated);
	arena_free(writer.arena);
	return policy;
}

struct bundle *isolated_remove(const struct policy *policy, const struct isolated_hosts *ended)
{
	struct source_edits edits = { .failed = ended->failed };

	array_for_each(isolated, ended)
		array_add(&edits, (struct source_edit){ .name = (*isolated)->place.file });
	return apply_edits(policy, &edits);
}

void isolated_names(const struct policy *policy, struct buf *out)
{
	struct ARRAY_OF(const char *) names = { 0 };

	for (size_t i = 0; i < policy->isolated_count; i++)
		array_add(&names, policy->isolated[i].name);
	hostlist_compress(names.items, names.count, ",", out);
	out->failed |= names.failed;
	array_free(&names);
}

static bool has_earlier_port_in(const struct isolated_host *isolated, size_t index,
				const struct partition *tenant)
{
	while (index--)
		if (isolated->ports[index]->tenant == tenant)
			return true;
	return false;
}

json_t *isolated_to_json(const struct isolated_host *isolated)
{
	json_t *ports = json_array(), *tenants = json_array();

	for (size_t i = 0; i < isolated->port_count; i++) {
		const struct partition *tenant = isolated->ports[i]->tenant;

		ports = json_append(ports, json_guid(isolated->ports[i]->guid));
		if (tenant && !has_earlier_port_in(isolated, i, tenant))
			tenants = json_append(tenants, json_text(tenant->name));
	}
	return json_pack("{so sb so so sI so so}", "name", json_text(isolated->name), "repair",
			 isolated->repair, "reason", json_text(isolated->reason), "since",
			 json_time(isolated->since), "owner", (json_int_t)isolated->owner, "ports",
			 ports, "tenants", tenants);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes and removes the generated sources that isolate hosts. */
#include "policy/isolated.h"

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
	const struct isolated_host *how;
	struct arena *arena; /* the edits' texts */
	struct source_edits edits;
};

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

static void write_section(const struct isolated_host *how, const struct isolated_host *old,
			  const char *name, const struct guids *ports, struct buf *out)
{
	const char *reason = how->reason || !old ? how->reason : old->reason;
	char time[TIME_TEXT_SIZE], guid[GUID_TEXT_SIZE], cut[ISOLATED_REASON_SIZE + 1];

	snprintf(cut, sizeof(cut), "%s", reason ? reason : "");
	buf_printf(out, "version = %d\nisolated \"%s\" {\n\thosts = {", POLICY_VERSION, name);
	array_for_each(port, ports)
		buf_printf(out, "%s,", guid_format(guid, *port));
	buf_printf(out, "}\n\trepair = %s\n\towner = %u\n", how->repair ? "true" : "false",
		   how->owner);
	write_setting(out, "since", time_format(time, old ? old->since : how->since));
	write_setting(out, "reason", *cut ? cut : NULL);
	buf_puts(out, "}\n");
}

static const char *keep(struct writer *writer, struct buf *text)
{
	const char *kept = text->failed ? NULL : arena_strdup(writer->arena, buf_text(text));

	writer->edits.failed |= !kept;
	buf_free(text);
	return kept;
}

/* `guid` is the port's. With a `host`, all of that host's ports are meant. */
static void add_source(struct writer *writer, uint64_t guid, const struct host *host)
{
	struct buf name = { 0 }, file = { 0 }, text = { 0 };
	const struct isolated_host *old;
	struct guids ports = { 0 };
	struct source_edit edit;

	if (host)
		buf_puts(&name, host->name);
	else
		policy_port_name(writer->policy, guid, &name);
	/* An earlier one covers whatever has this name now, and any HCA that has had it. */
	old = isolated_find(writer->policy, buf_text(&name));
	for (size_t i = 0; old && i < old->port_count; i++)
		array_add(&ports, old->ports[i]->guid);
	for (size_t i = 0; !old && i < (host ? host->port_count : 1); i++)
		array_add(&ports, host ? host->ports[i]->guid : guid);
	array_sort(&ports, compare_guids);

	buf_printf(&file, ISOLATED_PREFIX "%s", old ? old->name : buf_text(&name));
	write_section(writer->how, old, buf_text(&name), &ports, &text);
	text.failed |= name.failed || ports.failed;
	edit.size = text.length;
	edit.name = keep(writer, &file);
	edit.text = keep(writer, &text);
	array_add(&writer->edits, edit);
	array_free(&ports);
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
			    const struct isolated_host *how)
{
	struct writer writer = { policy, how, arena_new(), { 0 } };
	struct bundle *bundle;

	if (!writer.arena)
		return NULL;
	array_for_each(guid, ports) {
		const struct inventory_port *port = policy_find_port(policy, *guid);
		const struct host *host = port ? port->host : NULL;

		if (!host || count_among(host->ports, host->port_count, ports) < host->port_count)
			add_source(&writer, *guid, NULL);
		else if (port == host->ports[0])
			add_source(&writer, *guid, host);
	}
	bundle = apply_edits(policy, &writer.edits);
	arena_free(writer.arena);
	return bundle;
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

/* SPDX-License-Identifier: BSD-2-Clause */
/* The partition file in memory, and the safety net on disk. */
#include "plugin/partitions/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/generation/generation.h"
#include "plugin/core/memfile.h"
#include "policy/render.h"

#define TRIES 3

struct partition_file {
	struct memfile live;
	struct memfile closed;
	char *opensm_own; /* OpenSM frees this name, so it gets it back */
	int spare_fd;     /* given up just before OpenSM needs a descriptor for the file */
	bool live_stale;

	struct decisions *noted;
	struct policy *noted_policy;
	bool net_stale;
};

static void free_files(struct partition_file *file)
{
	memfile_close(&file->live);
	memfile_close(&file->closed);
	if (file->spare_fd >= 0)
		close(file->spare_fd);
	decisions_unref(file->noted);
	policy_unref(file->noted_policy);
	free(file);
}

int partition_file_create(struct plugin *plugin)
{
	struct partition_file *file = calloc(1, sizeof(*file));
	size_t size = strlen(closed_partition_file);
	int error;

	if (!file)
		return -ENOMEM;
	file->live.fd = file->spare_fd = -1;
	error = memfile_open(&file->closed, closed_partition_file, size);
	if (!error)
		error = memfile_open(&file->live, closed_partition_file, size);
	if (error) {
		free_files(file);
		return error;
	}
	plugin->partition_file = file;
	plugin->configured_partition_file = file->opensm_own =
		plugin->osm->subn.opt.partition_config_file;
	plugin->osm->subn.opt.partition_config_file = file->live.path;
	partition_file_offered(plugin);
	return 0;
}

void partition_file_destroy(struct plugin *plugin)
{
	if (!plugin->partition_file)
		return;
	plugin->osm->subn.opt.partition_config_file = plugin->partition_file->opensm_own;
	free_files(plugin->partition_file);
}

/* Quarantine shows in the safety net, and a port that has left is no longer in it. */
static bool same_keys(const struct decisions *a, const struct decisions *b)
{
	if (a == b)
		return true;
	if (!a || !b || a->count != b->count)
		return false;
	for (size_t i = 0; i < a->count; i++)
		if (a->ports[i].guid != b->ports[i].guid ||
		    !a->ports[i].seen != !b->ports[i].seen ||
		    !pkeys_equivalent(a->ports[i].pkeys, b->ports[i].pkeys))
			return false;
	return true;
}

void partition_file_note_round(struct plugin *plugin, bool ports_changed)
{
	struct partition_file *file = plugin->partition_file;
	struct decisions *current = plugin->master ? plugin->decisions : NULL;
	bool changed = file->noted_policy != plugin->policy || !same_keys(file->noted, current);

	file->live_stale |= changed || ports_changed;
	file->net_stale |= changed || (ports_changed && plugin->state.notes.holds.length);
	decisions_unref(file->noted);
	file->noted = decisions_ref(current);
	policy_unref(file->noted_policy);
	file->noted_policy = policy_ref(plugin->policy);
}

void partition_file_withdraw(struct plugin *plugin)
{
	plugin->partition_file->live_stale = true;
}

static void render_authorised(const struct plugin *plugin, struct buf *out)
{
	struct holding *holdings = ports_holdings(&plugin->ports);

	if (holdings)
		render_holdings(plugin->policy, holdings, plugin->ports.count, out);
	else
		out->failed = true;
	free(holdings);
}

static int replace_live_file(struct plugin *plugin)
{
	struct buf text = { 0 };
	int error;

	render_authorised(plugin, &text);
	error = text.failed ?
			-ENOMEM :
			memfile_replace(&plugin->partition_file->live, text.data, text.length);
	buf_free(&text);
	return error;
}

void partition_file_offer(struct plugin *plugin)
{
	struct partition_file *file = plugin->partition_file;
	int error = -EAGAIN;

	if (file->spare_fd >= 0)
		close(file->spare_fd);
	file->spare_fd = -1;
	if (!file->live_stale)
		return;

	/* Giving up takes every tenant down, so a passing failure must not be enough. */
	for (int try = 0; error && try < TRIES; try++)
		error = replace_live_file(plugin);
	file->live_stale = error;
	if (!error) {
		alarm_clear(plugin, "closed", "");
		return;
	}
	/* The file of the last sweep could give back a key that has been revoked since. */
	memfile_mirror(&file->live, &file->closed);
	alarm_raise(
		plugin, "closed", "", "free memory or descriptors on this host",
		"every port is being reduced to 0x7fff, as OpenSM could not be given its keys: %s",
		strerror(-error));
	plugin_request_sweep(plugin);
}

void partition_file_offered(struct plugin *plugin)
{
	struct partition_file *file = plugin->partition_file;

	if (file->spare_fd < 0)
		file->spare_fd = fcntl(file->closed.fd, F_DUPFD_CLOEXEC, 0);
}

void safety_net_outdate(struct plugin *plugin)
{
	plugin->partition_file->net_stale = true;
}

/* What a hold keeps from a port must not reach it by a failed upgrade either. */
static void render_with_holds(const struct plugin *plugin, const struct decisions *decisions,
			      struct buf *out)
{
	struct holding *holdings = calloc(decisions->count + 1, sizeof(*holdings));

	for (size_t i = 0; holdings && i < decisions->count; i++) {
		const struct decision *decision = &decisions->ports[i];
		const struct tracked_port *port = ports_lookup(&plugin->ports, decision->guid);

		holdings[i] = (struct holding){ decision->guid, decision->pkeys };
		if (port_notes_hold(&plugin->state.notes, decision->guid))
			holdings[i].pkeys = port ? keyset_pkeys(&port->kept) : (struct pkeys){ 0 };
	}
	if (holdings)
		render_holdings(plugin->policy, holdings, decisions->count, out);
	else
		out->failed = true;
	free(holdings);
}

static void render_safety_net(struct plugin *plugin, struct buf *out)
{
	bool has_holds = plugin->master && plugin->state.notes.holds.length;
	struct decisions *decisions = generation_decisions(plugin);

	if (!decisions)
		out->failed = true;
	else if (has_holds)
		render_with_holds(plugin, decisions, out);
	else if (plugin->state.in_force)
		render_partitions(decisions, out);
	else
		buf_puts(out, closed_partition_file);
	decisions_unref(decisions);
}

bool safety_net_render(struct plugin *plugin, bool regardless, struct buf *out)
{
	if (!regardless && !plugin->partition_file->net_stale)
		return false;
	plugin->partition_file->net_stale = false;
	render_safety_net(plugin, out);
	return true;
}

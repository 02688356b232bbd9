/* SPDX-License-Identifier: BSD-2-Clause */
/* The partition file in memory. */
#include "plugin/partitions/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/core/alarm.h"
#include "engine/ports/ports.h"
#include "plugin/core/memfile.h"
#include "policy/render.h"

#define TRIES 3

struct partition_file {
	struct memfile live;
	struct memfile closed;
	char *opensm_own;  /* OpenSM frees this name, so it gets it back */
	int spare_fd;      /* given up just before OpenSM needs a descriptor for the file */
	uint64_t revision; /* of the ports, as `live` has them */
};

static void free_files(struct partition_file *file)
{
	memfile_close(&file->live);
	memfile_close(&file->closed);
	if (file->spare_fd >= 0)
		close(file->spare_fd);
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

static void render_authorised(const struct plugin *plugin, struct buf *out)
{
	struct holding *holdings = ports_holdings(&plugin->engine.ports);

	if (holdings)
		render_holdings(plugin->engine.policy, holdings, plugin->engine.ports.count, out);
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
	if (file->revision == plugin->engine.ports.revision)
		return;

	/* Giving up takes every tenant down, so a passing failure must not be enough. */
	for (int try = 0; error && try < TRIES; try++)
		error = replace_live_file(plugin);
	if (!error) {
		file->revision = plugin->engine.ports.revision;
		alarm_clear(&plugin->engine, ALARM_CLOSED, "");
		return;
	}
	/* The file of the last sweep could give back a key that has been revoked since. */
	memfile_mirror(&file->live, &file->closed);
	alarm_raise(
		&plugin->engine, ALARM_CLOSED, "", "free memory or descriptors on this host",
		"every port is being reduced to 0x7fff, as OpenSM could not be given its keys: %s",
		strerror(-error));
	engine_request_sweep(&plugin->engine);
}

void partition_file_offered(struct plugin *plugin)
{
	struct partition_file *file = plugin->partition_file;

	if (file->spare_fd < 0)
		file->spare_fd = fcntl(file->closed.fd, F_DUPFD_CLOEXEC, 0);
}

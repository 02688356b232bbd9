/* SPDX-License-Identifier: BSD-2-Clause */
/* The list of fuzz targets, and what they share. */
#include "tests/fuzz/target.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/ib/topology.h"
#include "tests/unit/small_site.h"

#define SEPARATOR "\n%%\n"

const struct target targets[] = {
	{ "control", fuzz_control },   { "etcd", fuzz_etcd },
	{ "evidence", fuzz_evidence }, { "hostlist", fuzz_hostlist },
	{ "log", fuzz_log },           { "names", fuzz_names },
	{ "past", fuzz_past },         { "partitions", fuzz_partitions },
	{ "policy", fuzz_policy },     { "qos", fuzz_qos },
	{ "store", fuzz_store },       { "topology", fuzz_topology },
	{ "ufm", fuzz_ufm },           { NULL, NULL },
};

void broken(const char *file, int line, const char *promise)
{
	fprintf(stderr, "%s:%d: not true: %s\n", file, line, promise);
	abort();
}

struct input input_take(struct input *input)
{
	const char *end =
		input->data ? memmem(input->data, input->size, SEPARATOR, strlen(SEPARATOR)) : NULL;
	struct input part = *input;

	*input = (struct input){ NULL, 0 };
	if (end) {
		input->data = end + strlen(SEPARATOR);
		input->size = part.size - (size_t)(input->data - part.data);
		part.size = (size_t)(end - part.data) + 1;
	}
	return part;
}

void input_write(struct input input, const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	REQUIRE(fd >= 0 && file_write_all(fd, input.data, input.size) == 0);
	close(fd);
}

void finish_diags(struct diags *diags, bool refused)
{
	json_t *json = diags_to_json(diags);
	struct buf text = { 0 };

	REQUIRE(!refused || diags->errors);
	REQUIRE(!diags->out_of_memory);
	REQUIRE(json);
	diags_format(diags, &text);
	for (size_t i = 0; i < text.length; i++)
		REQUIRE((unsigned char)text.data[i] >= ' ' || text.data[i] == '\n');
	buf_free(&text);
	json_decref(json);
	diags_free(diags);
}

struct fabric *site_fabric(void)
{
	static struct fabric *fabric;
	struct diags diags = { 0 };

	if (!fabric)
		fabric = topology_parse("site", SITE_TOPOLOGY, sizeof(SITE_TOPOLOGY) - 1, &diags);
	REQUIRE(fabric && fabric->endport_count == 9);
	diags_free(&diags);
	return fabric;
}

struct policy *site_policy(void)
{
	static const struct source_edit file = { "site.conf", SITE_INVENTORY,
						 sizeof(SITE_INVENTORY) - 1 };
	static struct policy *policy;

	if (!policy) {
		struct bundle *bundle = bundle_edit(NULL, &file, 1);
		struct diags diags = { 0 };

		policy = policy_compile(bundle, &diags);
		bundle_unref(bundle);
		diags_free(&diags);
	}
	REQUIRE(policy);
	return policy;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* `lab topology`. */
#include "lib/ib/topology.h"
#include "cli/lab/shape.h"

static int run(struct cli *cli, const struct arguments *arguments)
{
	struct fabric *fabric = lab_generate(cli, arguments);
	struct buf text = { 0 };
	json_t *document;

	if (!fabric)
		return EXIT_TROUBLE;
	topology_write(fabric, &text);
	fabric_unref(fabric);
	if (!cli->json)
		return cli_print(cli, &text, EXIT_FINE);
	document = text.failed ? NULL : json_pack("{ss}", "topology", buf_text(&text));
	buf_free(&text);
	return cli_print_json(cli, document, EXIT_FINE);
}

const struct command lab_topology_command = {
	.name = "topology",
	.usage = "",
	.summary = "print a generated fat tree as a topology file",
	.description = "This is the fabric that `lab up` simulates for the same options. It needs "
		       "no lab.\n"
		       "\n"
		       "Example:\n"
		       "  ibtenant lab topology --hosts 32 > fabric.topo\n"
		       "  ibtenant enroll --topology fabric.topo > policy/inventory.conf",
	.options = shape_options,
	.run = run,
};

/* SPDX-License-Identifier: BSD-2-Clause */
/* Generates the fat tree that the options describe. */
#include "cli/lab/shape.h"

#include <limits.h>

#include "lib/base/text.h"
#include "lib/ib/fattree.h"

const struct cli_option shape_options[] = { SHAPE_OPTIONS, { 0 } };

static unsigned int shape_number(struct cli *cli, const struct arguments *arguments, size_t option,
				 unsigned int fallback)
{
	const char *text = arguments->values[option];
	uint64_t value = fallback;

	if (text && (!parse_u64(text, &value) || value > UINT_MAX))
		cli_fail(cli, "--%s \"%s\" is not a count; write a whole number such as %u",
			 shape_options[option].name, text, fallback);
	return (unsigned int)value;
}

struct fabric *lab_generate(struct cli *cli, const struct arguments *arguments)
{
	struct fattree_shape shape;

	shape.hosts = shape_number(cli, arguments, SHAPE_HOSTS, 8);
	shape.rails = shape_number(cli, arguments, SHAPE_RAILS, 8);
	shape.radix = shape_number(cli, arguments, SHAPE_RADIX, 64);
	shape.oversubscription = shape_number(cli, arguments, SHAPE_RATIO, 1);
	shape.management_hosts = shape_number(cli, arguments, SHAPE_MANAGEMENT, 2);
	shape.storage_hosts = shape_number(cli, arguments, SHAPE_STORAGE, 2);
	return cli->diags.errors ? NULL : fattree_generate(&shape, &cli->diags);
}

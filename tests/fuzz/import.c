/* SPDX-License-Identifier: BSD-2-Clause */
/* Fuzzes the import of partition files, QoS policy files, opensm.conf and UFM's JSON. */
#include "cli/import/import.h"

#include "cli/import/old_options.h"
#include "tests/fuzz/target.h"

static const char two_partitions[] = "Default=0x7fff, ipoib : ALL, SELF=full;\n"
				     "a=0x10, ipoib, sl=1 : 0x201=full, 0x301=full;\n"
				     "b=0x20, ipoib : 0x401=full;\n";

static struct old_text as_text(const char *name, struct input input)
{
	return (struct old_text){ name, input.data, input.size };
}

/* Half of all inputs come with a fabric. What is imported must compile. */
static void import(struct import_request request, size_t input_size)
{
	struct import_result result;
	struct diags diags = { 0 };

	if (input_size % 2) {
		request.fabric = site_fabric();
		request.sm_guid = request.fabric->sm_guid;
	}
	import_run(&request, &result, &diags);
	finish_diags(&diags, !result.files && (result.kind == IMPORT_PARTITIONS ||
					       result.kind == IMPORT_UFM));
	if (result.files) {
		struct diags again = { 0 };
		struct policy *policy = policy_compile(result.files, &again);

		REQUIRE(policy);
		policy_unref(policy);
		diags_free(&again);
	}
	import_result_free(&result);
}

/* A partition file, then perhaps an opensm.conf. */
void fuzz_partitions(struct input input)
{
	struct input file = input_take(&input);

	import((struct import_request){ .file = as_text("partitions.conf", file),
					.options = as_text("opensm.conf", input) },
	       file.size);
}

/* A QoS policy file, then perhaps an opensm.conf. */
void fuzz_qos(struct input input)
{
	struct input file = input_take(&input);

	import((struct import_request){ .file = { "partitions.conf", two_partitions,
						  sizeof(two_partitions) - 1 },
					.qos = as_text("qos-policy.conf", file),
					.options = as_text("opensm.conf", input) },
	       file.size);
}

void fuzz_ufm(struct input input)
{
	struct old_text text = as_text("pkeys.json", input);

	if (import_recognise(text) == IMPORT_UFM)
		import((struct import_request){ .file = text }, input.size);
}

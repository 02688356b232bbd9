/* SPDX-License-Identifier: BSD-2-Clause */
/* Fuzzes policy text, from the scanner to every rendering; also host lists and topology files. */
#include <stdlib.h>
#include <string.h>

#include "cli/enroll/enroll.h"
#include "cli/import/old.h"
#include "cli/ufm/render.h"
#include "lib/base/hostlist.h"
#include "lib/base/text.h"
#include "lib/ib/topology.h"
#include "policy/evaluate.h"
#include "policy/plan.h"
#include "policy/qos/qos.h"
#include "policy/render.h"
#include "policy/routing/routing.h"
#include "tests/fuzz/target.h"

#define MAX_PORTS_COMPARED 200
#define MAX_NAMES_COMPRESSED 2000

/* A partition file that OpenSM cannot parse opens the fabric. The importer knows what it takes. */
static void require_readable(const struct buf *file)
{
	struct old_config *old = old_new("rendered");
	struct diags diags = { 0 };

	REQUIRE(old);
	old_read_partitions(old, (struct old_text){ "rendered", buf_text(file), file->length },
			    &diags);
	REQUIRE(!diags.errors);
	diags_free(&diags);
	old_free(old);
}

static bool has_bridges(const struct policy *policy)
{
	for (size_t i = 0; i < policy->partition_count; i++)
		if (policy->partitions[i].bridge_count && !policy->partitions[i].owner)
			return true;
	return false;
}

static bool is_shared_with(const struct decision *host, const struct decision *guest)
{
	for (size_t k = 0; k < host->pkeys.count; k++)
		if (host->rules[k].partition->owner == host->tenant &&
		    partition_bridges(host->rules[k].partition, guest->tenant))
			return true;
	return false;
}

/* This holds for a rejected policy too, since one in force must serve a fabric that has changed. */
static void require_tenants_apart(const struct decisions *decisions)
{
	const struct decision *ports = decisions->ports;

	if (decisions->count > MAX_PORTS_COMPARED || has_bridges(decisions->policy))
		return;
	for (size_t i = 0; i < decisions->count; i++)
		for (size_t j = 0; j < i; j++)
			if (ports[i].tenant && ports[j].tenant &&
			    ports[i].tenant != ports[j].tenant &&
			    !is_shared_with(&ports[i], &ports[j]) &&
			    !is_shared_with(&ports[j], &ports[i]))
				REQUIRE(!pkeys_reach(ports[i].pkeys, ports[j].pkeys));
}

static void render_all(const struct decisions *decisions, struct diags *diags)
{
	struct buf out = { 0 }, options = { 0 };

	render_partitions(decisions, &out);
	require_readable(&out);
	qos_render(decisions, "/etc", &out, &options, diags);
	qos_path_rules(decisions, QOS_RULES_EXCEPTIONS, &out);
	routing_render(decisions, "/etc", &out, &options, diags);
	render_ufm(decisions, NULL, &out, diags);
	if (decisions->fabric)
		routing_check_reservations(decisions, diags);
	REQUIRE(!out.failed && !options.failed);
	buf_free(&out);
	buf_free(&options);
}

static void plan_from_site(const struct decisions *after)
{
	struct diags diags = { 0 };
	struct decisions *before = decide(site_policy(), after->fabric, NULL, &diags);
	json_t *plan = before ? plan_build(before, NULL, 0, after) : NULL;
	struct buf out = { 0 };

	REQUIRE(plan);
	plan_format(plan, &out);
	buf_free(&out);
	json_decref(plan);
	decisions_unref(before);
	diags_free(&diags);
}

static void use_policy(struct policy *policy, struct fabric *fabric, bool allow_both_pkeys)
{
	struct evaluate_options options = { { .allow_both_pkeys = allow_both_pkeys }, "ftree" };
	struct diags diags = { 0 };
	struct decisions *decisions = evaluate(policy, fabric, &options, &diags);

	REQUIRE(decisions);
	require_tenants_apart(decisions);
	if (!diags.errors) {
		render_all(decisions, &diags);
		plan_from_site(decisions);
	}
	decisions_unref(decisions);
	finish_diags(&diags, false);
}

static struct policy *compile(const struct bundle *base, struct input text)
{
	struct source_edit edit = { "fuzz.conf", text.data, text.size };
	struct bundle *bundle = bundle_edit(base, &edit, 1);
	struct diags diags = { 0 };
	struct policy *policy;

	REQUIRE(bundle);
	policy = policy_compile(bundle, &diags);
	REQUIRE(!policy || !diags.errors);
	finish_diags(&diags, !policy);
	bundle_unref(bundle);
	return policy;
}

static struct fabric *parse_topology(struct input text)
{
	struct diags diags = { 0 };
	struct fabric *fabric = topology_parse("fuzz.topo", text.data, text.size, &diags);

	finish_diags(&diags, !fabric);
	return fabric;
}

/* A file that joins the small site's, or a whole policy and then its topology. */
void fuzz_policy(struct input input)
{
	struct input text = input_take(&input);
	struct policy *policy = compile(input.data ? NULL : site_policy()->bundle, text);
	struct fabric *fabric;

	if (!policy)
		return;
	fabric = input.data ? parse_topology(input) : fabric_ref(site_fabric());
	use_policy(policy, fabric, text.size % 2);
	fabric_unref(fabric);
	policy_unref(policy);
}

/* Node descriptions are any host's text, and must give an inventory that compiles. */
static void enroll_and_route(struct fabric *fabric)
{
	struct diags diags = { 0 };
	struct buf text = { 0 };

	enroll_inventory(fabric, &text, &diags);
	if (!diags.errors) {
		struct policy *policy;

		buf_puts(&text, "routing { engine = {\"tenant\", \"ftree\"} }\n");
		policy = compile(NULL, (struct input){ text.data, text.length });
		REQUIRE(policy);
		use_policy(policy, fabric, false);
		policy_unref(policy);
	}
	buf_free(&text);
	finish_diags(&diags, false);
}

void fuzz_topology(struct input input)
{
	struct fabric *fabric = parse_topology(input);
	struct buf text = { 0 };

	if (!fabric)
		return;
	topology_write(fabric, &text);
	fabric_unref(parse_topology((struct input){ buf_text(&text), text.length }));
	buf_free(&text);
	enroll_and_route(fabric);
	fabric_unref(fabric);
}

/* A list of names that is accepted must give an inventory that compiles. */
void fuzz_names(struct input input)
{
	struct enrollment enrollment = { 0 };
	struct name_map map = { 0 };
	struct diags diags = { 0 };
	struct buf text = { 0 };
	bool accepted;

	input_write(input, "names");
	accepted = name_map_read(&map, "names", &diags) &&
		   name_map_match(&map, site_fabric(), &diags) &&
		   !enrollment_of_all(&enrollment, site_fabric(), &map, &diags);
	if (accepted) {
		struct policy *policy;

		enrollment_write_file(&enrollment, &text);
		policy = compile(NULL, (struct input){ text.data, text.length });
		REQUIRE(policy);
		policy_unref(policy);
	}
	finish_diags(&diags, !accepted);
	buf_free(&text);
	enrollment_free(&enrollment);
	name_map_free(&map);
}

struct names {
	struct arena *arena;
	struct ARRAY_OF(const char *) list;
};

static int keep_name(const char *name, void *context)
{
	struct names *names = context;
	const char *copy = arena_strdup(names->arena, name);

	REQUIRE(copy && *name && strlen(name) <= HOSTLIST_MAX_NAME_LENGTH);
	array_add(&names->list, copy);
	return names->list.count > MAX_NAMES_COMPRESSED;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Sorted, each once. */
static void list_names(struct names *names, struct buf *out)
{
	const char **items = names->list.items;
	size_t count = names->list.count;

	qsort(items, count, sizeof(*items), compare_names);
	for (size_t i = 0; i < count; i++)
		if (!i || strcmp(items[i - 1], items[i]) != 0)
			buf_printf(out, "%s,", items[i]);
}

/* Compressed and expanded again, a list has the same names. */
static void require_round_trip(struct names *names)
{
	struct buf compressed = { 0 }, before = { 0 }, after = { 0 };
	const char *problem = NULL;

	list_names(names, &before);
	hostlist_compress(names->list.items, names->list.count, ",", &compressed);
	array_reset(&names->list);
	REQUIRE(hostlist_expand(buf_text(&compressed), keep_name, names, &problem) == 0);
	list_names(names, &after);
	REQUIRE(strcmp(buf_text(&before), buf_text(&after)) == 0);
	buf_free(&compressed);
	buf_free(&before);
	buf_free(&after);
}

void fuzz_hostlist(struct input input)
{
	struct names names = { .arena = arena_new() };
	char *list = strndup(input.data, input.size);
	const char *problem = NULL;
	int result;

	REQUIRE(list && names.arena);
	result = hostlist_expand(list, keep_name, &names, &problem);
	REQUIRE(result >= 0 || (problem && !names.list.count));
	if (result == 0 && names.list.count)
		require_round_trip(&names);
	array_free(&names.list);
	arena_free(names.arena);
	free(list);
}

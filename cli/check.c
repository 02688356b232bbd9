/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant check: validates the policy, with or without a fabric. */
#include <inttypes.h>

#include "cli/live/discover.h"
#include "lib/base/text.h"
#include "policy/routing/graph.h"
#include "policy/routing/routing.h"

enum {
	OPTION_TOPOLOGY,
	OPTION_ALLOW_BOTH,
	OPTION_STRICT
};

static const struct cli_option options[] = {
	[OPTION_TOPOLOGY] = { "topology", "FILE",
			      "also check against the fabric in this ibnetdiscover output" },
	[OPTION_ALLOW_BOTH] = { "allow-both-pkeys", NULL,
				"assume that opensm.conf sets allow_both_pkeys" },
	[OPTION_STRICT] = { "strict", NULL, "exit 1 on warnings too" },
	{ NULL, NULL, NULL },
};

static json_t *summarize(const struct policy *policy)
{
	json_int_t kinds[PARTITION_PLAIN + 1] = { 0 };
	json_int_t leases = 0, shares = 0;

	for (size_t i = 0; i < policy->partition_count; i++) {
		if (policy->partitions[i].lease)
			leases++;
		else if (policy->partitions[i].owner)
			shares++;
		else
			kinds[policy->partitions[i].kind]++;
	}
	return json_pack("{ss sI sI sI sI sI sI sI sI sI sI}", "digest", policy->bundle->digest,
			 "switches", (json_int_t)policy->switch_count, "hosts",
			 (json_int_t)policy->host_count, "ports", (json_int_t)policy->port_count,
			 "tenants", kinds[PARTITION_TENANT], "leases", leases, "services",
			 kinds[PARTITION_SERVICE], "shares", shares, "partitions",
			 kinds[PARTITION_PLAIN], "classes", (json_int_t)policy->class_count,
			 "assertions", (json_int_t)policy->assertion_count);
}

static void add_count(struct buf *out, const char *before, const json_t *object, const char *member,
		      const char *noun)
{
	int64_t count = json_member_integer(object, member, 0);

	if (count || !*before)
		buf_printf(out, "%s%" PRId64 " %s%s", before, count, noun, plural(count));
}

static void format_result(struct buf *out, const json_t *result)
{
	const json_t *policy = json_object_get(result, "policy");

	if (!json_is_object(policy)) {
		buf_puts(out, "The policy is rejected: ");
		add_count(out, "", result, "errors", "error");
	} else {
		buf_puts(out, "The policy is valid: ");
		add_count(out, "", policy, "tenants", "tenant");
		add_count(out, ", ", policy, "leases", "lease");
		add_count(out, ", ", policy, "services", "service");
		add_count(out, ", ", policy, "shares", "share");
		add_count(out, ", ", policy, "partitions", "plain partition");
		add_count(out, ", ", policy, "hosts", "host");
		add_count(out, ", ", policy, "ports", "port");
		add_count(out, ", ", policy, "assertions", "assertion");
	}
	add_count(out, "; ", result, "warnings", "warning");
	buf_puts(out, ".\n");
}

static void check_reservations(struct cli *cli, const struct decisions *decisions)
{
	struct diags diags = { 0 };

	routing_check_reservations(decisions, &diags);
	cli_add_diags(cli, &diags, cli->policy_dir);
	diags_free(&diags);
}

static bool asks_cards_index0(const struct partition *partition)
{
	return partition->keywords[KEYWORD_ALL].index0 ||
	       partition->keywords[KEYWORD_ALL_CAS].index0;
}

static bool takes_unnamed_cards_first(const struct policy *policy,
				      const struct partition *partition)
{
	for (size_t i = 0; partition->pkey == PKEY_DEFAULT && i < policy->partition_count; i++)
		if (asks_cards_index0(&policy->partitions[i]))
			return &policy->partitions[i] == partition;
	return partition->pkey == PKEY_DEFAULT || asks_cards_index0(partition);
}

/* Linux's parent IPoIB interface joins the broadcast group of the key at index 0. */
static void check_broadcast_groups(struct cli *cli, const struct decisions *decisions)
{
	const struct policy *policy = decisions->policy;
	struct diags diags = { 0 };
	struct first_card {
		const struct decision *port;
		size_t count;
	} *cards = calloc(policy->partition_count, sizeof(*cards));

	for (size_t i = 0; cards && i < decisions->count; i++) {
		const struct decision *port = &decisions->ports[i];
		struct first_card *first = &cards[port->rules[0].partition - policy->partitions];

		if ((!port->seen || port_is_host(port->seen)) && !first->count++)
			first->port = port;
	}
	for (size_t i = 0; cards && i < policy->partition_count; i++) {
		const struct partition *partition = &policy->partitions[i];
		struct buf names = { 0 };

		if (partition->ipoib)
			continue;
		if (cards[i].count)
			policy_port_name(policy, cards[i].port->guid, &names);
		else if (!decisions->fabric && takes_unnamed_cards_first(policy, partition))
			buf_puts(&names, "the cards that the policy does not name");
		if (cards[i].count > 1)
			buf_printf(&names, " and %zu more", cards[i].count - 1);
		if (names.length)
			diag_add(&diags, partition->ipoib_stated ? SEVERITY_NOTE : SEVERITY_WARNING,
				 partition->place,
				 "0x%04x has no IPoIB broadcast group, and is at index 0 of %s, so "
				 "ib0 "
				 "stays down there%s",
				 partition->pkey, buf_text(&names),
				 partition->ipoib_stated ?
					 "" :
					 "; set ipoib = true, or ipoib = false if that is meant");
		buf_free(&names);
	}
	if (!cards)
		diag_no_memory(&diags);
	cli_add_diags(cli, &diags, cli->policy_dir);
	diags_free(&diags);
	free(cards);
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	const char *topology = arguments->values[OPTION_TOPOLOGY];
	struct fabric *fabric = topology ? cli_load_fabric(cli, topology) : NULL;
	struct decisions *decisions;
	json_t *result;
	bool valid;
	bool ok;

	if (topology && !fabric)
		return EXIT_TROUBLE;
	if (fabric)
		cli_check_link_speeds(cli, fabric, NULL, SEVERITY_WARNING);
	decisions = cli_evaluate(cli, fabric, arguments->values[OPTION_ALLOW_BOTH]);
	if (decisions && fabric)
		check_reservations(cli, decisions);
	if (decisions)
		check_broadcast_groups(cli, decisions);
	valid = decisions && cli_check_change(cli, decisions->policy, NULL);
	ok = valid && !(arguments->values[OPTION_STRICT] && cli->diags.warnings);
	result = json_pack("{sb sI sI so so}", "ok", ok, "errors", (json_int_t)cli->diags.errors,
			   "warnings", (json_int_t)cli->diags.warnings, "policy",
			   valid ? summarize(decisions->policy) : json_null(), "diagnostics",
			   diags_to_json(&cli->diags));
	decisions_unref(decisions);
	fabric_unref(fabric);
	if (cli->diags.out_of_memory) {
		json_decref(result);
		return EXIT_TROUBLE;
	}
	return cli_print_result(cli, result, format_result, ok ? EXIT_FINE : EXIT_FINDING);
}

const struct command check_command = {
	.name = "check",
	.summary = "validate the policy, with no fabric needed",
	.description =
		"Compiles the policy folder, decides every port, and asserts that tenants are "
		"apart and that each 'never' and 'must' holds. With --topology it also checks "
		"cabling, table sizes, link rates, QoS and routing. If the state folder can be "
		"read, its "
		"leases count, and a port that leaves a tenant of its policy must not keep that "
		"tenant's access. Nothing is changed. The language is in "
		"ibtenant-policy(5).\n"
		"\n"
		"Exit status: 0 when the policy would be accepted; 1 when it would be rejected, or "
		"has warnings under --strict; 2 when the topology cannot be read.\n"
		"\n"
		"Example:\n"
		"  ibtenant --policy ./policy check --topology fabric.topo --strict",
	.options = options,
	.run = run,
};

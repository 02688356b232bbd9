/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Writes the audit log of a busy site with the product's own writer, and no fabric.
 *
 *   busy_site STATE RECORDS HOSTS TENANTS ROTATE_BYTES
 *
 * Hosts gpu0... have 8 ports each, and gpuN starts in tenant t(N mod TENANTS). From the start of
 * 2024, a host moves every minute. Each move is printed as "TIME HOST TENANT".
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "audit/record.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

#define PORTS 8
#define FIRST_GUID UINT64_C(0x0002c90300000000)
#define FIRST_PKEY 0x10
#define RECORDS_PER_MOVE (2 * PORTS + 2)
#define MOVES_PER_READ_BACK 10

struct site {
	size_t hosts;
	size_t tenants;
	size_t *tenant_of;
	struct fabric *fabric;
	struct bundle *bundle;
	struct decisions *decisions; /* as of the last snapshot */
	struct log *log;
	uint64_t generation;
	int64_t time;
};

/* The log is to be the same on every machine. With no name, a bundle goes by the folder's. */
int gethostname(char *name, size_t len)
{
	return snprintf(name, len, "%s", "") < 0;
}

static void *need(void *pointer)
{
	if (!pointer) {
		fputs("busy_site: out of memory, or a policy that does not compile\n", stderr);
		exit(2);
	}
	return pointer;
}

static int64_t read_clock(void *site)
{
	return ((struct site *)site)->time += 10;
}

static uint64_t guid_of(size_t host, size_t port)
{
	return FIRST_GUID + (host * PORTS + port) * 2 + 1;
}

static void put_file(struct site *site, const char *name, struct buf *text)
{
	struct source_edit edit = { name, buf_text(text), text->length };
	struct bundle *bundle = need(bundle_edit(site->bundle, &edit, 1));

	bundle_unref(site->bundle);
	site->bundle = bundle;
	buf_free(text);
}

static void put_tenant(struct site *site, size_t tenant)
{
	struct buf text = { 0 };
	char name[64];

	buf_printf(&text, "# caf\xe9\ntenant \"t%zu\" {\n\tpkey = %#zx\n\thosts = {", tenant,
		   FIRST_PKEY + tenant);
	for (size_t host = 0; host < site->hosts; host++)
		if (site->tenant_of[host] == tenant)
			buf_printf(&text, "\"gpu%zu\", ", host);
	buf_puts(&text, "}\n}\n");
	snprintf(name, sizeof(name), "tenants.d/t%zu.conf", tenant);
	put_file(site, name, &text);
}

static void build(struct site *site)
{
	struct fabric_node *leaf = NULL;
	struct buf inventory = { 0 };

	site->fabric = need(fabric_new());
	for (size_t host = 0; host < site->hosts; host++) {
		site->tenant_of[host] = host % site->tenants;
		if (host % 4 == 0)
			leaf = need(
				fabric_add_node(site->fabric, NODE_SWITCH, host + 1, 64, "leaf"));
		buf_printf(&inventory, "host \"gpu%zu\" {\n", host);
		for (size_t port = 0; port < PORTS; port++) {
			uint64_t guid = guid_of(host, port);
			struct fabric_node *card =
				need(fabric_add_node(site->fabric, NODE_CA, guid - 1, 1, "card"));

			card->ports[1].guid = guid;
			fabric_link(&card->ports[1], &leaf->ports[host % 4 * PORTS + port + 1]);
			buf_printf(&inventory, "\tport \"mlx5_%zu\" { guid = %#llx }\n", port,
				   (unsigned long long)guid);
		}
		buf_puts(&inventory, "}\n");
	}
	need(fabric_finish(site->fabric) ? NULL : site);
	put_file(site, "inventory.conf", &inventory);
	for (size_t tenant = 0; tenant < site->tenants; tenant++)
		put_tenant(site, tenant);
}

static void write_snapshot(struct site *site)
{
	struct diags diags = { 0 };
	struct policy *policy = need(policy_compile(site->bundle, &diags));
	struct view *view;

	decisions_unref(site->decisions);
	site->decisions = need(decide(policy, site->fabric, NULL, &diags));
	view = need(view_from_decisions(site->decisions));
	for (size_t i = 0; i < view->port_count; i++) {
		view->ports[i].seen = view->ports[i].decided;
		view->ports[i].observed = view->ports[i].confirmed = true;
	}
	record_snapshot(site->log, &(struct recorder){ .writer = "plugin" }, view, "master", NULL,
			0);
	view_free(view);
	policy_unref(policy);
	diags_free(&diags);
}

/* Compiling the policy for each move would take hours, so this writes down what it would give. */
static void record_ports(struct site *site, size_t host, size_t from, const struct origin *origin)
{
	const struct policy *policy = site->decisions->policy;
	const struct partition *old = policy_find_pkey(policy, FIRST_PKEY + from);
	const struct partition *new = policy_find_pkey(policy, FIRST_PKEY + site->tenant_of[host]);
	const uint16_t before[] = { old->pkey | PKEY_FULL, PKEY_DEFAULT };
	const uint16_t after[] = { new->pkey | PKEY_FULL, PKEY_DEFAULT };
	const struct rule rules[] = { { .partition = new, .place = new->place },
				      { .partition = policy_find_pkey(policy, PKEY_DEFAULT) } };
	const struct reading reading = { true, { after, 2 }, true, { after, 2 } };

	for (size_t step = 0; step < 2 * PORTS; step++) {
		struct decision decision =
			*decisions_find(site->decisions, guid_of(host, step % PORTS));

		decision.tenant = new;
		decision.pkeys = reading.port;
		decision.rules = rules;
		if (step < PORTS)
			record_decision(site->log, policy, &decision, (struct pkeys){ before, 2 },
					old->name, origin);
		else
			record_outcome(site->log, policy, &decision, &reading, NULL);
	}
}

/* The first host of each tenant stays, so that none is ever empty. */
static void move_a_host(struct site *site, unsigned short seed[3])
{
	static const struct control_peer actor = { .pid = 4242, .login_uid = 60123 };
	static const struct origin origin = { CAUSE_APPLY, &actor, "ticket \"7\"\033[2J\n" };
	size_t host = site->tenants + (size_t)nrand48(seed) % (site->hosts - site->tenants);
	size_t from = site->tenant_of[host];
	size_t to = (from + 1 + (size_t)nrand48(seed) % (site->tenants - 1)) % site->tenants;
	struct bundle *base = bundle_ref(site->bundle);
	char time[TIME_TEXT_SIZE];

	site->tenant_of[host] = to;
	put_tenant(site, from);
	put_tenant(site, to);
	log_set_generation(site->log, ++site->generation);
	record_policy_accepted(site->log, site->bundle, base, &origin);
	record_ports(site, host, from, &origin);
	printf("%s gpu%zu t%zu\n", time_format(time, site->time), host, to);
	bundle_unref(base);
}

int main(int argc, char **argv)
{
	struct site site = { .generation = 1, .time = INT64_C(1704067200) * SECOND };
	struct log_options options = { .clock = read_clock, .context = &site };
	unsigned short seed[3] = { 1, 2, 3 };
	uint64_t records, hosts, tenants;
	int err;

	if (argc != 6 || !parse_u64(argv[2], &records) || !parse_u64(argv[3], &hosts) ||
	    !parse_u64(argv[4], &tenants) || !parse_u64(argv[5], &options.rotate_bytes) ||
	    tenants < 2 || hosts <= tenants) {
		fputs("usage: busy_site STATE RECORDS HOSTS TENANTS ROTATE_BYTES\n", stderr);
		return 2;
	}
	site.hosts = hosts;
	site.tenants = tenants;
	site.tenant_of = need(calloc(hosts, sizeof(*site.tenant_of)));
	build(&site);
	site.log = need(log_open(argv[1], &options));
	log_set_generation(site.log, site.generation);
	record_start(site.log, &(struct recorder){ .writer = "plugin" }, json_object());
	write_snapshot(&site);
	for (uint64_t written = 0; written < records; written += RECORDS_PER_MOVE) {
		site.time += 60 * SECOND - site.time % SECOND;
		if (site.generation % MOVES_PER_READ_BACK == 0)
			record_verified(site.log, site.time, hosts * PORTS, 0, 0);
		move_a_host(&site, seed);
		log_tick(site.log);
		if (log_wants_snapshot(site.log))
			write_snapshot(&site);
	}
	site.time += 60 * SECOND;
	record_stop(site.log);
	err = log_commit(site.log);
	log_close(site.log);
	decisions_unref(site.decisions);
	bundle_unref(site.bundle);
	fabric_unref(site.fabric);
	free(site.tenant_of);
	return err != 0;
}

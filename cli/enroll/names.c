/* SPDX-License-Identifier: BSD-2-Clause */
/* Chooses names for switches, hosts and ports, from the name map or else their descriptions. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/enroll/enroll.h"
#include "lib/base/name_index.h"
#include "lib/base/text.h"
#include "policy/limits.h"

static const char *port_name(struct arena *arena, const char *device, unsigned int number)
{
	return number > 1 ? arena_printf(arena, "%s-p%u", device, number) : device;
}

/* A mapped port for which nothing gives a name gets "" for now. False when out of memory. */
static bool parse_hca(struct enrollment *enrollment, struct enrolled_port *hca)
{
	const struct fabric_port *port = hca->port;
	struct described own;
	const char *device;

	if (!describe_hca(enrollment->arena, port->node->description, &own))
		return false;
	hca->row = name_map_find(enrollment->map, port);
	hca->host = hca->row ? hca->row->name : own.name;
	hca->unnamed = hca->row ? NAMING_FINE : own.naming;
	device = hca->row && hca->row->port ? hca->row->port : own.device;
	if (device)
		hca->name = port_name(enrollment->arena, device, port->number);
	else
		hca->name = hca->row ? "" : arena_printf(enrollment->arena, "port%u", port->number);
	return hca->name;
}

const char *enrollment_claimed_host(struct enrollment *enrollment, const struct fabric_port *port)
{
	struct enrolled_port hca = { .port = port };

	return parse_hca(enrollment, &hca) && !hca.unnamed ? hca.host : NULL;
}

/* Ports of one HCA. Where node GUIDs are not known, consecutive port GUIDs tell. */
static bool same_hca(const struct fabric_port *a, const struct fabric_port *b)
{
	return a->node == b->node || a->guid - a->number == b->guid - b->number;
}

/* Who has the first pick of a host's port names. */
enum precedence {
	STATED_IN_MAP,
	DESCRIBED,
	HOST_IN_MAP, /* the map gives the host alone */
};

static enum precedence precedence_of(const struct enrolled_port *hca)
{
	if (!hca->row)
		return DESCRIBED;
	return hca->row->port ? STATED_IN_MAP : HOST_IN_MAP;
}

static int compare_spelling(const void *left, const void *right)
{
	const struct enrolled_port *a = left, *b = right;
	int order = strcasecmp(a->host, b->host);

	if (!order)
		order = COMPARE(precedence_of(a), precedence_of(b));
	if (!order)
		order = strcasecmp(a->name, b->name);
	return order ? order : COMPARE(a->port->guid, b->port->guid);
}

static int compare_device(const void *left, const void *right)
{
	const struct enrolled_port *a = left, *b = right;

	return strcasecmp(a->port->node->description, b->port->node->description);
}

/* Two HCAs that claim one device show that two machines have this host name. */
static bool host_is_ambiguous(struct enrolled_port *ports, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (!strcasecmp(ports[i - 1].name, ports[i].name))
			return true;
	qsort(ports, count, sizeof(*ports), compare_device);
	for (size_t i = 1; i < count; i++)
		if (!compare_device(&ports[i - 1], &ports[i]) &&
		    !same_hca(ports[i - 1].port, ports[i].port))
			return true;
	return false;
}

static bool name_hca_by_guid(struct arena *arena, struct enrolled_port *hca)
{
	const struct fabric_port *first = hca->port->node->ports;

	while (!first->peer || !first->guid)
		first++;
	hca->host = arena_printf(arena, CARD_PREFIX "%016" PRIx64, first->guid);
	hca->name = arena_printf(arena, "port%u", hca->port->number);
	return hca->host && hca->name;
}

/* The name can be in use if the HCA is known by another port, or took another HCA's place. */
static bool avoid_known_host(struct enrollment *enrollment, struct enrolled_port *hca)
{
	const char *plain = hca->host;

	for (unsigned int n = 2;
	     hca->host && enrollment->known && policy_find_host(enrollment->known, hca->host); n++)
		hca->host = arena_printf(enrollment->arena, "%s-%u", plain, n);
	return hca->host;
}

/* By switch and switch port, which on most fabrics is the order of the rails. */
static int compare_cabling(const void *left, const void *right, void *enrollment)
{
	const struct fabric_port *a = ((const struct enrolled_port *)left)->port;
	const struct fabric_port *b = ((const struct enrolled_port *)right)->port;
	const char *a_at = enrollment_switch_of(enrollment, a),
		   *b_at = enrollment_switch_of(enrollment, b);
	int order = name_compare(a_at ? a_at : "", b_at ? b_at : "");

	if (!order)
		order = COMPARE(a->peer->number, b->peer->number);
	return order ? order : COMPARE(a->guid, b->guid);
}

static void report_name_in_use(const struct enrolled_port *hca, const struct place *other,
			       struct diags *diags)
{
	diag_error(diags, hca->row->place,
		   "%s:%s is also another card, at %s; give each card of a host its own port name, "
		   "or only the host's name",
		   hca->host, hca->name, name_of_place(*other).text);
}

/* Gives the ports of a host that the map speaks of distinct names. False when out of memory. */
static bool share_out_names(struct enrollment *enrollment, struct enrolled_port *ports,
			    size_t count, struct diags *diags)
{
	const struct host *known = ports->joins;
	size_t known_count = known ? known->port_count : 0;
	struct name_index taken; /* with the place of each name */
	unsigned int number = 0;

	if (!name_index_init(&taken, enrollment->arena, known_count + count))
		return false;
	for (size_t i = 0; i < known_count; i++)
		name_index_add(&taken, known->ports[i]->name, &known->ports[i]->place);
	for (struct enrolled_port *hca = ports; hca < ports + count; hca++) {
		static const struct place nowhere;
		const struct place *other = NULL;

		if (!hca->unnamed && *hca->name)
			other = name_index_add(&taken, hca->name,
					       hca->row ? &hca->row->place : &nowhere);
		if (other && precedence_of(hca) == STATED_IN_MAP)
			report_name_in_use(hca, other, diags);
		else if (other && hca->row)
			hca->name = "";
		else if (other)
			hca->unnamed = NAMING_SHARED;
	}
	qsort_r(ports, count, sizeof(*ports), compare_cabling, enrollment);
	for (struct enrolled_port *hca = ports; hca < ports + count; hca++) {
		while (!*hca->name) {
			hca->name = arena_printf(enrollment->arena, "port%u", ++number);
			if (!hca->name)
				return false;
			if (name_index_find(&taken, hca->name, strlen(hca->name)))
				hca->name = "";
		}
	}
	return true;
}

/* The map is the operator's word, so it may add a card to a known host. A description may not. */
static bool settle_host(struct enrollment *enrollment, struct enrolled_port *ports, size_t count,
			struct diags *diags)
{
	const struct policy *policy = enrollment->known;
	const struct host *known = policy ? policy_find_host(policy, ports->host) : NULL;
	bool is_partition = policy && !known && policy_find_partition(policy, ports->host);
	const struct map_row *row = ports->row ? ports->row : ports[count - 1].row;
	const char *host = known ? known->name : row ? row->name : ports->host;
	enum naming described = NAMING_FINE;
	size_t first = 0, end;

	while (first < count && ports[first].row)
		first++;
	for (end = first; end < count && !ports[end].row;)
		end++;
	if (known || is_partition)
		described = NAMING_TAKEN;
	else if (host_is_ambiguous(&ports[first], end - first))
		described = NAMING_SHARED;
	for (size_t i = 0; i < count; i++) {
		ports[i].host = host;
		ports[i].joins = known;
		ports[i].unnamed = ports[i].row ? NAMING_FINE : described;
	}
	if (row && is_partition)
		diag_error(diags, row->place,
			   "the policy has a tenant or partition named %s; give this host another "
			   "name",
			   host);
	else if (row && count > POLICY_MAX_HOST_PORTS)
		diag_error(diags, row->place,
			   "%s would have %zu ports, and a host has at most %d; is this column the "
			   "host's name?",
			   host, count, POLICY_MAX_HOST_PORTS);
	return !row || share_out_names(enrollment, ports, count, diags);
}

static int compare_ports(const void *left, const void *right)
{
	const struct enrolled_port *a = left, *b = right;
	int order = name_compare(a->host, b->host);

	if (!order)
		order = strcmp(a->host, b->host);
	if (!order)
		order = name_compare(a->name, b->name);
	return order ? order : COMPARE(a->port->guid, b->port->guid);
}

static bool name_ports(struct enrollment *enrollment, struct diags *diags)
{
	struct enrolled_port *ports = enrollment->ports.items;
	size_t count = enrollment->ports.count;

	if (!count)
		return true;
	for (size_t i = 0; i < count; i++)
		if (!parse_hca(enrollment, &ports[i]))
			return false;
	qsort(ports, count, sizeof(*ports), compare_spelling);
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first; end < count && !strcasecmp(ports[first].host, ports[end].host);)
			end++;
		if (!ports[first].unnamed &&
		    !settle_host(enrollment, &ports[first], end - first, diags))
			return false;
	}
	for (size_t i = 0; i < count; i++) {
		if (!ports[i].unnamed)
			continue;
		ports[i].joins = NULL;
		if (!name_hca_by_guid(enrollment->arena, &ports[i]) ||
		    !avoid_known_host(enrollment, &ports[i]))
			return false;
	}
	qsort(ports, count, sizeof(*ports), compare_ports);
	return true;
}

bool enrollment_claimed_switch(struct enrollment *enrollment, struct enrolled_switch *sw)
{
	struct described own;

	if (!describe_switch(enrollment->arena, sw->node->description, &own))
		return false;
	sw->row = name_map_find(enrollment->map, &sw->node->ports[0]);
	sw->name = sw->row ? sw->row->name : own.name;
	sw->unnamed = sw->row ? NAMING_FINE : own.naming;
	return true;
}

static int compare_switch_spelling(const void *a, const void *b)
{
	return strcasecmp(((const struct enrolled_switch *)a)->name,
			  ((const struct enrolled_switch *)b)->name);
}

static int compare_switches(const void *left, const void *right)
{
	const struct enrolled_switch *a = left, *b = right;
	int order = name_compare(a->name, b->name);

	return order ? order : COMPARE(a->node->guid, b->node->guid);
}

const struct inventory_switch *switch_named(const struct policy *policy, const char *name)
{
	for (size_t i = 0; policy && i < policy->switch_count; i++)
		if (!strcasecmp(policy->switches[i].name, name))
			return &policy->switches[i];
	return NULL;
}

/* Of the switches that claim one name, only the map's keeps it, and only if it has one. */
static void settle_switches(struct enrolled_switch *all, size_t count)
{
	size_t mapped = 0;

	for (size_t i = 0; i < count; i++)
		mapped += all[i].row != NULL;
	for (size_t i = 0; count > 1 && i < count; i++)
		if (!all[i].unnamed && !(all[i].row && mapped == 1))
			all[i].unnamed = NAMING_SHARED;
}

static bool name_switches(struct enrollment *enrollment)
{
	struct enrolled_switch *all = enrollment->switches.items;
	size_t count = enrollment->switches.count;

	if (!count)
		return true;
	for (size_t i = 0; i < count; i++) {
		if (!enrollment_claimed_switch(enrollment, &all[i]))
			return false;
		if (switch_named(enrollment->known, all[i].name))
			all[i].unnamed = NAMING_TAKEN;
	}
	qsort(all, count, sizeof(*all), compare_switch_spelling);
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first; end < count && !compare_switch_spelling(&all[first], &all[end]);)
			end++;
		settle_switches(&all[first], end - first);
	}
	for (size_t i = 0; i < count; i++) {
		if (all[i].unnamed)
			all[i].name = arena_printf(enrollment->arena, SWITCH_PREFIX "%016" PRIx64,
						   all[i].node->guid);
		if (!all[i].name)
			return false;
		enrollment->switch_names[all[i].node->index] = all[i].name;
	}
	qsort(all, count, sizeof(*all), compare_switches);
	return true;
}

/* One warning for all the devices with the same description, of which a fabric can have many. */
static bool tally(json_t *tallies, const char *kind, const char *text, enum naming naming,
		  const char *name)
{
	static const char *const reasons[] = {
		[NAMING_FACTORY_DEFAULT] = "is a factory default",
		[NAMING_UNFIT] = "gives no usable name",
		[NAMING_SHARED] = "gives a name that another device claims too",
		[NAMING_TAKEN] = "gives a name that the policy uses already",
	};
	struct buf key = { 0 };
	json_t *names;

	buf_printf(&key, "%s \"%s\" %s", kind, text, reasons[naming]);
	names = json_object_get(tallies, buf_text(&key));
	if (!names) {
		names = json_array();
		if (json_object_set_new_nocheck(tallies, buf_text(&key), names))
			names = NULL;
	}
	buf_free(&key);
	return names && !json_array_append_new(names, json_string(name));
}

static bool warn_of_guid_names(const struct enrollment *enrollment, struct diags *diags)
{
	json_t *tallies = json_object(), *names;
	const char *problem;
	bool fine = tallies;

	array_for_each(sw, &enrollment->switches)
		if (fine && sw->unnamed)
			fine = tally(tallies, sw->row ? "map's switch name" : "switch description",
				     sw->row ? sw->row->name : sw->node->description, sw->unnamed,
				     sw->name);
	array_for_each(hca, &enrollment->ports)
		if (fine && hca->unnamed)
			fine = tally(tallies, "card description", hca->port->node->description,
				     hca->unnamed, hca->host);
	json_object_foreach(tallies, problem, names) {
		const char *first = json_string_value(json_array_get(names, 0));

		if (json_array_size(names) > 1)
			diag_warning(diags, NOWHERE,
				     "the %s, so %s and %zu more are named by GUID; name them with "
				     "--node-name-map or --hosts-csv, or in the inventory",
				     problem, first, json_array_size(names) - 1);
		else if (first)
			diag_warning(
				diags, NOWHERE,
				"the %s, so it is enrolled as %s; name it with --node-name-map "
				"or --hosts-csv, or in the inventory",
				problem, first);
	}
	json_decref(tallies);
	return fine;
}

int enrollment_name(struct enrollment *enrollment, struct diags *diags)
{
	size_t errors = diags->errors;

	if (enrollment->switches.failed || enrollment->ports.failed || !name_switches(enrollment) ||
	    !name_ports(enrollment, diags))
		return diag_no_memory(diags);
	if (diags->errors > errors)
		return -EINVAL;
	return warn_of_guid_names(enrollment, diags) ? 0 : diag_no_memory(diags);
}

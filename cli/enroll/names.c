/* SPDX-License-Identifier: BSD-2-Clause */
/* Chooses names for switches, hosts and ports from their descriptions. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/enroll/enroll.h"
#include "lib/base/text.h"

#define MAX_NAME 63
#define MAX_PORT_WORD 56
#define CARD_PREFIX "card-"
#define SWITCH_PREFIX "switch-"

#define FACTORY_DEFAULT "is a factory default"
#define UNFIT "gives no usable name"
#define SHARED "gives a name that another device claims too"
#define TAKEN "gives a name that the policy uses already"

static bool is_one_of(const char *word, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!strcasecmp(word, words[i]))
			return true;
	return false;
}

static bool is_name(const char *word, size_t longest)
{
	size_t length = 0;

	while (word[length] > 0 &&
	       (isalnum((unsigned char)word[length]) || strchr("._-", word[length])))
		length++;
	return !word[length] && length <= longest && isalnum((unsigned char)word[0]);
}

static bool is_guid_based(const char *name, const char *prefix)
{
	return !strncasecmp(name, prefix, strlen(prefix)) && strlen(name) == strlen(prefix) + 16;
}

/* A device must not pass for a keyword, a GUID or another device's GUID-based name. */
static bool is_device_name(const char *word)
{
	static const char *const keywords[] = { "management",   "default",     "all", "all_cas",
						"all_switches", "all_routers", "self" };

	return is_name(word, MAX_NAME) && word[strspn(word, "0123456789")] &&
	       strncasecmp(word, "0x", 2) != 0 &&
	       !is_one_of(word, keywords, ARRAY_SIZE(keywords)) &&
	       !is_guid_based(word, CARD_PREFIX) && !is_guid_based(word, SWITCH_PREFIX);
}

/* What firmware says before any driver has spoken. */
static bool is_vendor_text(const char *description)
{
	return strcasestr(description, "Mellanox Technologies") ||
	       strcasestr(description, "NVIDIA Technologies") || strstr(description, "ConnectX") ||
	       strstr(description, "ConnectIB") || strstr(description, "BlueField");
}

/* What an installer calls every machine. */
static bool is_default_host_name(const char *host)
{
	static const char *const names[] = { "localhost", "localhost.localdomain",
					     "ubuntu",    "ubuntu-server",
					     "debian",    "fedora",
					     "linux",     "unknown",
					     "(none)" };

	return is_one_of(host, names, ARRAY_SIZE(names));
}

/* Reads "host device" or "host". False when out of memory. */
static bool parse_hca(struct arena *arena, struct enrolled_port *hca)
{
	const struct fabric_port *port = hca->port;
	char *words = arena_strdup(arena, port->node->description), *rest = NULL;
	const char *host = words ? strtok_r(words, " \t", &rest) : NULL;
	const char *device = host ? strtok_r(NULL, " \t", &rest) : NULL;

	if (is_vendor_text(port->node->description) || (host && is_default_host_name(host)))
		hca->unnamed = FACTORY_DEFAULT;
	else if (!host || !is_device_name(host) ||
		 (device && (!is_name(device, MAX_PORT_WORD) || strtok_r(NULL, " \t", &rest))))
		hca->unnamed = UNFIT;
	hca->host = hca->unnamed ? "" : host;
	if (hca->unnamed || !device)
		hca->name = arena_printf(arena, "port%u", port->number);
	else if (port->number > 1)
		hca->name = arena_printf(arena, "%s-p%u", device, port->number);
	else
		hca->name = device;
	return words && hca->name;
}

const char *enrollment_claimed_host(struct enrollment *enrollment, const struct fabric_port *port)
{
	struct enrolled_port hca = { .port = port };

	return parse_hca(enrollment->arena, &hca) && !hca.unnamed ? hca.host : NULL;
}

/* Ports of one HCA. Where node GUIDs are not known, consecutive port GUIDs tell. */
static bool same_hca(const struct fabric_port *a, const struct fabric_port *b)
{
	return a->node == b->node || a->guid - a->number == b->guid - b->number;
}

static int compare_spelling(const void *left, const void *right)
{
	const struct enrolled_port *a = left, *b = right;
	int order = strcasecmp(a->host, b->host);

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

static void settle_host(const struct policy *known, struct enrolled_port *ports, size_t count)
{
	const char *host = ports->host, *unnamed = NULL;

	if (known && (policy_find_host(known, host) || policy_find_partition(known, host)))
		unnamed = TAKEN;
	else if (host_is_ambiguous(ports, count))
		unnamed = SHARED;
	for (size_t i = 0; i < count; i++) {
		ports[i].host = host;
		ports[i].unnamed = unnamed;
	}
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

static bool name_ports(struct enrollment *enrollment)
{
	struct enrolled_port *ports = enrollment->ports.items;
	size_t count = enrollment->ports.count;

	if (!count)
		return true;
	for (size_t i = 0; i < count; i++)
		if (!parse_hca(enrollment->arena, &ports[i]))
			return false;
	qsort(ports, count, sizeof(*ports), compare_spelling);
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first; end < count && !strcasecmp(ports[first].host, ports[end].host);)
			end++;
		if (!ports[first].unnamed)
			settle_host(enrollment->known, &ports[first], end - first);
	}
	for (size_t i = 0; i < count; i++)
		if (ports[i].unnamed && !(name_hca_by_guid(enrollment->arena, &ports[i]) &&
					  avoid_known_host(enrollment, &ports[i])))
			return false;
	qsort(ports, count, sizeof(*ports), compare_ports);
	return true;
}

/* A managed switch says "MF0;leaf01:MQM8700/U1", and a director's chip "MF0;core:CS8500/L01/U1". */
static char *switch_label(struct arena *arena, const char *description)
{
	const char *name = strchr(description, ';'), *model = name ? strchr(name, ':') : NULL;
	const char *slot = model ? model + strcspn(model, "/") : "";
	char *label;
	size_t length;

	if (model)
		label = arena_printf(arena, "%.*s%s", (int)(model - name - 1), name + 1,
				     strcmp(slot, "/U1") != 0 ? slot : "");
	else
		label = arena_strdup(arena, description + strspn(description, " "));
	if (!label)
		return NULL;
	for (length = strlen(label); length && label[length - 1] == ' '; length--)
		label[length - 1] = '\0';
	for (size_t i = 0; i < length; i++)
		if (label[i] == ' ' || label[i] == '/')
			label[i] = '-';
	return label;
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

static bool switch_name_is_taken(const struct policy *known, const char *name)
{
	for (size_t i = 0; known && i < known->switch_count; i++)
		if (!strcasecmp(known->switches[i].name, name))
			return true;
	return false;
}

static bool name_switches(struct enrollment *enrollment)
{
	struct enrolled_switch *all = enrollment->switches.items;
	size_t count = enrollment->switches.count;

	if (!count)
		return true;
	for (size_t i = 0; i < count; i++) {
		all[i].name = switch_label(enrollment->arena, all[i].node->description);
		if (!all[i].name)
			return false;
		if (is_vendor_text(all[i].node->description))
			all[i].unnamed = FACTORY_DEFAULT;
		else if (!is_device_name(all[i].name))
			all[i].unnamed = UNFIT;
		else if (switch_name_is_taken(enrollment->known, all[i].name))
			all[i].unnamed = TAKEN;
	}
	qsort(all, count, sizeof(*all), compare_switch_spelling);
	for (size_t i = 1; i < count; i++)
		if (!compare_switch_spelling(&all[i - 1], &all[i]) &&
		    (!all[i].unnamed || !all[i - 1].unnamed))
			all[i - 1].unnamed = all[i].unnamed = SHARED;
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
static bool tally(json_t *tallies, const char *kind, const char *description, const char *why,
		  const char *name)
{
	struct buf key = { 0 };
	json_t *names;

	buf_printf(&key, "%s description \"%s\" %s", kind, description, why);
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
	const struct enrolled_switch *sw = enrollment->switches.items;
	const struct enrolled_port *ports = enrollment->ports.items;
	json_t *tallies = json_object(), *names;
	const char *problem;
	bool fine = tallies;

	for (size_t i = 0; fine && i < enrollment->switches.count; i++)
		fine = !sw[i].unnamed ||
		       tally(tallies, "switch", sw[i].node->description, sw[i].unnamed, sw[i].name);
	for (size_t i = 0; fine && i < enrollment->ports.count; i++)
		fine = !ports[i].unnamed || tally(tallies, "card", ports[i].port->node->description,
						  ports[i].unnamed, ports[i].host);
	json_object_foreach(tallies, problem, names) {
		const char *first = json_string_value(json_array_get(names, 0));

		if (json_array_size(names) > 1)
			diag_warning(
				diags, NOWHERE,
				"the %s, so %s and %zu more are named by GUID; tell them by their "
				"cables, and rename or regroup them in the inventory",
				problem, first, json_array_size(names) - 1);
		else if (first)
			diag_warning(
				diags, NOWHERE,
				"the %s, so it is enrolled as %s; tell it by its cable, and rename "
				"or regroup it in the inventory",
				problem, first);
	}
	json_decref(tallies);
	return fine;
}

int enrollment_name(struct enrollment *enrollment, struct diags *diags)
{
	if (enrollment->switches.failed || enrollment->ports.failed || !name_switches(enrollment) ||
	    !name_ports(enrollment) || !warn_of_guid_names(enrollment, diags))
		return diag_no_memory(diags);
	return 0;
}

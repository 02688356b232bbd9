/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads node descriptions, as drivers, switch firmware and installers write them. */
#include "cli/enroll/description.h"

#include <ctype.h>
#include <string.h>

#include "policy/policy.h"

#define MAX_NAME 63
#define MAX_PORT_WORD 56
/* In a switch's name, each run of these becomes one '-'. */
#define SEPARATORS " /#=:,()[]"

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

bool is_port_name(const char *word)
{
	return is_name(word, MAX_PORT_WORD);
}

bool is_driver_name(const char *word)
{
	static const char *const stems[] = { "HCA-",  "mlx4_", "mlx5_", "mlx5_ib", "mlx5_bond_",
					     "mthca", "hfi1_", "qib",   "ib" };

	for (size_t i = 0; i < ARRAY_SIZE(stems); i++) {
		size_t length = strlen(stems[i]);

		if (!strncasecmp(word, stems[i], length) && is_digit(word[length]) &&
		    strlen(word) <= length + 2)
			return true;
	}
	/* udev names a device for its PCI address, as in ibp24s0. */
	return !strncmp(word, "ibp", 3) && is_digit(word[3]) && strchr(word, 's');
}

static bool is_guid_based(const char *name, const char *prefix)
{
	return !strncasecmp(name, prefix, strlen(prefix)) && strlen(name) == strlen(prefix) + 16;
}

/* A device must not pass for a keyword, a GUID or another device's GUID-based name. */
static bool is_device_name(const char *word)
{
	for (enum keyword keyword = 0; keyword < KEYWORD_COUNT; keyword++)
		if (!strcasecmp(word, keyword_name(keyword)))
			return false;
	return is_name(word, MAX_NAME) && word[strspn(word, "0123456789")] &&
	       strncasecmp(word, "0x", 2) != 0 && strcasecmp(word, "management") != 0 &&
	       strcasecmp(word, "default") != 0 && !is_guid_based(word, CARD_PREFIX) &&
	       !is_guid_based(word, SWITCH_PREFIX);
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

/* "ib0" is a device, but "ib01" may well be a host. */
static bool lacks_host_name(const char *text, const char *only_word)
{
	return *text == ' ' || (is_driver_name(only_word) && strpbrk(only_word, "_-s"));
}

/* Drivers write "host device", and leave the host empty if it has no name yet. */
bool describe_hca(struct arena *arena, const char *text, struct described *out)
{
	char *words = arena_strdup(arena, text), *rest = NULL;
	const char *host = words ? strtok_r(words, " \t", &rest) : NULL;
	const char *device = host ? strtok_r(NULL, " \t", &rest) : NULL;
	bool more = device && strtok_r(NULL, " \t", &rest);

	if (host && !device && lacks_host_name(text, host)) {
		device = host;
		host = NULL;
	}
	*out = (struct described){ .name = "" };
	if (device && !more && is_port_name(device))
		out->device = device;
	if (is_vendor_text(text) || (host && is_default_host_name(host)))
		out->naming = NAMING_FACTORY_DEFAULT;
	else if (!host || !is_device_name(host) || device != out->device)
		out->naming = NAMING_UNFIT;
	else
		out->name = host;
	return words;
}

static void join_words(char *label)
{
	char *to = label;

	for (const char *at = label + strspn(label, SEPARATORS); *at;) {
		size_t gap = strspn(at, SEPARATORS);

		if (!strncmp(at, "GUID=0x", 7))
			at += 7;
		else if (!gap)
			*to++ = *at++;
		else if (*(at += gap))
			*to++ = '-';
	}
	*to = '\0';
}

/*
 * A managed switch says "MF0;leaf01:MQM8700/U1", and a director's chip "MF0;core:CS8500/L01/U1".
 * Voltaire's say "Voltaire 4036 # leaf01". Their directors' chips have more before the '#', and
 * QLogic's have the chassis's GUID; both are needed to tell one chip from another.
 */
static char *switch_label(struct arena *arena, const char *text)
{
	const char *name = strchr(text, ';'), *model = name ? strchr(name, ':') : NULL;
	const char *slot = model ? model + strcspn(model, "/") : "";
	const char *second = strchr(text, ' '), *third = second ? strchr(second + 1, ' ') : NULL;

	if (model)
		return arena_printf(arena, "%.*s%s", (int)(model - name - 1), name + 1,
				    strcmp(slot, "/U1") != 0 ? slot : "");
	if (third && !strncmp(third, " # ", 3) && third[3 + strspn(third + 3, "0123456789")])
		return arena_strdup(arena, third + 3);
	return arena_strdup(arena, text);
}

bool describe_switch(struct arena *arena, const char *text, struct described *out)
{
	char *label = switch_label(arena, text);

	*out = (struct described){ .name = "" };
	if (!label)
		return false;
	join_words(label);
	if (is_vendor_text(text))
		out->naming = NAMING_FACTORY_DEFAULT;
	else if (!is_device_name(label))
		out->naming = NAMING_UNFIT;
	else
		out->name = label;
	return true;
}

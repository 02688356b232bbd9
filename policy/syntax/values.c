/* SPDX-License-Identifier: BSD-2-Clause */
/* The meaning of each value and name, as far as it does not depend on other files. */
#include <arpa/inet.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/ib/pkey.h"
#include "policy/limits.h"
#include "policy/syntax/syntax.h"
#include "policy/units.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define FASTEST_EVERYWHERE 600000 /* Mb/s */
#define HEX_DIGITS "0123456789abcdefABCDEF"

struct conversion {
	struct value *value;
	char *text;
	const char *name; /* of the setting */
	struct place place;
	struct diags *diags;
};

bool parse_boolean(const char *text, bool *value)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcasecmp(text, words[i])) {
			*value = i % 2;
			return true;
		}
	}
	return false;
}

bool looks_like_guid(const char *text)
{
	return text[0] == '0' && (text[1] == 'x' || text[1] == 'X') &&
	       !text[2 + strspn(text + 2, HEX_DIGITS)];
}

/* Reports what the setting takes instead of its value. Returns false. */
static bool refuse(const struct conversion *conversion, const char *wanted)
{
	diag_error(conversion->diags, conversion->place, "%s cannot be '%.80s'; write %s",
		   conversion->name, conversion->text, wanted);
	return false;
}

static bool convert_number(const struct conversion *conversion, uint64_t least, uint64_t most)
{
	uint64_t *number = &conversion->value->number;

	if (parse_u64(conversion->text, number) && *number >= least && *number <= most)
		return true;
	diag_error(conversion->diags, conversion->place,
		   "%s cannot be '%.80s'; write a number from %" PRIu64 " to %" PRIu64,
		   conversion->name, conversion->text, least, most);
	return false;
}

static bool convert_version(const struct conversion *conversion)
{
	uint64_t version;

	if (parse_u64(conversion->text, &version) && version == POLICY_VERSION)
		return true;
	diag_error(conversion->diags, conversion->place,
		   "this ibtenant reads policy version %d, not '%.80s'; upgrade it, or correct the "
		   "version",
		   POLICY_VERSION, conversion->text);
	return false;
}

static bool convert_guid(const struct conversion *conversion)
{
	const char *text = conversion->text;
	uint64_t *guid = &conversion->value->number;
	/* Tools print GUIDs as 16 bare hex digits, which would pass for a decimal number. */
	bool bare_hex = strlen(text) == 16 && !looks_like_guid(text);

	if (!bare_hex && parse_u64(text, guid) && guid_is_valid(*guid))
		return true;
	if (guid_guess(text, guid))
		diag_error(conversion->diags, conversion->place,
			   "'%s' is not a GUID as a policy spells it; write 0x%016" PRIx64, text,
			   *guid);
	else
		diag_error(conversion->diags, conversion->place,
			   "'%.80s' is not a GUID; write 0x and up to 16 hex digits, as ibstat "
			   "shows it",
			   text);
	return false;
}

static bool convert_pin(const struct conversion *conversion)
{
	char *slash = strrchr(conversion->text, '/');
	uint64_t *port = &conversion->value->number;

	if (!slash || slash == conversion->text || !parse_u64(slash + 1, port) || !*port ||
	    *port > 254)
		return refuse(conversion,
			      "a switch and its port from 1 to 254, as in \"leaf01/7\"");
	*slash = '\0';
	return true;
}

static bool convert_pkey(const struct conversion *conversion)
{
	const char *text = conversion->text;
	uint64_t *pkey = &conversion->value->number;

	if (!parse_u64(text, pkey) || *pkey > UINT16_MAX || !pkey_base((uint16_t)*pkey))
		return refuse(conversion, "a key from 0x0001 to 0x7fff");
	if (text[0] == '0' && !looks_like_guid(text) && *pkey > 7 && !strpbrk(text, "89"))
		diag_note(
			conversion->diags, conversion->place,
			"%.80s is decimal here, so the key is 0x%04" PRIx64
			"; OpenSM reads %.80s as %lu, in octal. Write it with 0x to leave no doubt",
			text, *pkey, text, strtoul(text, NULL, 8));
	return true;
}

/* The result has the first key in its upper half. */
static bool convert_key_range(const struct conversion *conversion)
{
	char *dash = strchr(conversion->text, '-');
	uint64_t first = 0;
	uint64_t last = 0;
	bool valid;

	if (dash)
		*dash = '\0';
	valid = parse_u64(conversion->text, &first) &&
		parse_u64(dash ? dash + 1 : conversion->text, &last);
	if (dash)
		*dash = '-';
	if (!valid || !first || first > last || last >= PKEY_DEFAULT)
		return refuse(conversion, "a rising range within 0x0001 to 0x7ffe, as in "
					  "\"0x7000-0x7eff\"");
	conversion->value->number = first << 16 | last;
	return true;
}

static bool convert_mtu(const struct conversion *conversion)
{
	uint64_t *bytes = &conversion->value->number;

	if (!parse_u64(conversion->text, bytes) || *bytes > UINT16_MAX)
		*bytes = 0;
	if (mtu_to_code((uint32_t)*bytes))
		return true;
	if (!mtu_from_code((unsigned int)*bytes))
		return refuse(conversion, "256, 512, 1024, 2048 or 4096");
	diag_error(
		conversion->diags, conversion->place,
		"mtu takes bytes, not OpenSM's codes: code %" PRIu64 " is %u bytes; write mtu = %u",
		*bytes, mtu_from_code((unsigned int)*bytes), mtu_from_code((unsigned int)*bytes));
	return false;
}

static bool convert_rate(const struct conversion *conversion)
{
	char meant[RATE_TEXT_SIZE];
	uint64_t code;

	conversion->value->number = rate_parse(conversion->text);
	if (conversion->value->number > FASTEST_EVERYWHERE)
		diag_warning(conversion->diags, conversion->place,
			     "OpenSM knows rates over 600G only from version 3.3.24; with an older "
			     "one, write \"400G\"");
	if (conversion->value->number)
		return true;
	if (!parse_u64(conversion->text, &code) || code > UINT16_MAX)
		return refuse(conversion, "a link's rate, such as \"100G\", \"NDR\" or \"2xHDR\"");
	if (rate_from_code((unsigned int)code))
		diag_error(conversion->diags, conversion->place,
			   "rate takes a unit, not OpenSM's codes; if code %" PRIu64
			   " was meant, write rate = \"%s\"",
			   code, rate_format(meant, rate_from_code((unsigned int)code)));
	else if (rate_to_code((uint32_t)code * 1000))
		diag_error(conversion->diags, conversion->place,
			   "rate needs a unit; write rate = \"%" PRIu64 "G\"", code);
	else
		diag_error(conversion->diags, conversion->place,
			   "%" PRIu64
			   " is no rate, and no rate code of OpenSM's either (2.5 Gb/s is "
			   "2); write a rate with its unit, such as \"2.5G\" or \"100G\"",
			   code);
	return false;
}

static bool convert_share(const struct conversion *conversion)
{
	size_t length = strlen(conversion->text);

	if (length > 1 && conversion->text[length - 1] == '%')
		conversion->text[length - 1] = '\0';
	if (strcmp(conversion->text, "0") != 0)
		return convert_number(conversion, 1, 100);
	diag_error(
		conversion->diags, conversion->place,
		"share = 0 leaves the class's lane with no weight, and weight 0 is not a filter: "
		"its traffic stalls; write a share from 1 to 100, and police = true to keep "
		"others out");
	return false;
}

static bool convert_boolean(const struct conversion *conversion)
{
	bool on;

	if (!parse_boolean(conversion->text, &on))
		return refuse(conversion, "true or false");
	conversion->value->number = on;
	return true;
}

static bool convert_time(const struct conversion *conversion)
{
	int64_t time;

	if (!time_parse(conversion->text, &time))
		return refuse(conversion, "a time as in RFC 3339");
	conversion->value->number = (uint64_t)time;
	return true;
}

bool value_convert(struct value *value, char *text, const char *file, struct diags *diags)
{
	const struct field_rule *rule = &field_rules[value->field];
	const struct conversion conversion = {
		value, text, rule->name, { file, value->line }, diags
	};

	if (rule->most)
		return convert_number(&conversion, rule->least, rule->most);
	switch (value->field) {
	case FIELD_VERSION:
		return convert_version(&conversion);
	case FIELD_GUID:
		return convert_guid(&conversion);
	case FIELD_AT:
		return convert_pin(&conversion);
	case FIELD_PKEY:
		return convert_pkey(&conversion);
	case FIELD_PKEYS:
		return convert_key_range(&conversion);
	case FIELD_MTU:
		return convert_mtu(&conversion);
	case FIELD_RATE:
		return convert_rate(&conversion);
	case FIELD_SHARE:
		return convert_share(&conversion);
	case FIELD_EXPIRES:
	case FIELD_SINCE:
		return convert_time(&conversion);
	case FIELD_IPOIB:
	case FIELD_POLICE:
	case FIELD_REPAIR:
		return convert_boolean(&conversion);
	case FIELD_PRIORITY:
		value->number = true;
		return !strcasecmp(text, "high") ||
		       refuse(&conversion, "priority = high, or a share instead");
	case FIELD_JOB:
	case FIELD_USER:
	case FIELD_REASON:
		return true;
	default:
		if (!*text)
			return refuse(&conversion, "a name, or leave it out");
		return !looks_like_guid(text) || convert_guid(&conversion);
	}
}

static bool check_mgid(const char *name, struct place place, struct diags *diags)
{
	uint8_t mgid[16];

	if (inet_pton(AF_INET6, name, mgid) == 1 && mgid[0] == 0xff)
		return true;
	diag_error(diags, place,
		   "'%.80s' is not a multicast GID; write one that starts with ff, as in "
		   "\"ff12:401b::1\"",
		   name);
	return false;
}

/* Names of partitions and classes go into OpenSM's files, and those of hosts into host lists. */
bool section_name_check(enum section_kind kind, const char *name, struct place place,
			struct diags *diags)
{
	bool inventory = kind == SECTION_SWITCH || kind == SECTION_HOST || kind == SECTION_PORT;
	bool label = kind == SECTION_NEVER || kind == SECTION_MUST;
	size_t most = inventory || label ? POLICY_MAX_NAME : POLICY_MAX_PARTITION_NAME;
	const char *what = section_rules[kind].name;
	size_t length = strlen(name);

	if (kind == SECTION_GROUP)
		return check_mgid(name, place, diags);
	/* That is the name of a host or a port, which has been checked. */
	if (kind == SECTION_ISOLATED)
		return true;
	if (!length || length > most)
		diag_error(diags, place, "the name of a %s has 1 to %zu characters; rename it",
			   what, most);
	else if (!label && name[strspn(name, ALPHANUMERIC "_.-")])
		diag_error(diags, place,
			   "'%s' cannot name a %s; use only letters, digits, '_', '.' and '-'",
			   name, what);
	else if (!label && kind != SECTION_PORT && kind != SECTION_SWITCH && looks_like_guid(name))
		diag_error(diags, place, "'%s' cannot name a %s, as it reads as a GUID; rename it",
			   name, what);
	else
		return true;
	return false;
}

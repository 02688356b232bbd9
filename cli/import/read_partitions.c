/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads a partition file the way OpenSM 3.3 does, and says where that is not what it seems to say.
 *
 * OpenSM cuts each line up inside one buffer that it never clears, and in two cases steps past the
 * line's end into what earlier lines left there. To tell what it finds, we keep such a buffer too.
 */
#include <byteswap.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/import/rule.h"
#include "lib/base/plain_text.h"

#define LINE_BYTES 4094 /* what OpenSM reads at a time, the line end included */
#define NAME_BYTES 31   /* what it keeps of a name */
#define OPENS_FABRIC "stock OpenSM would drop the whole file and open the fabric to everyone"

struct reader {
	struct old_rule rule;
	json_t *keys_by_name;
	uint16_t last_invented;
	bool any_rule;
	bool skipping; /* to the end of a rule that has an error */
	bool stopped;
	bool told_of_crlf;
	char line[LINE_BYTES + 8];
};

static void end_rule(struct reader *reader)
{
	struct old_rule *rule = &reader->rule;

	*rule = (struct old_rule){
		.old = rule->old,
		.diags = rule->diags,
		.place = rule->place,
		.group = { .mtu = GROUP_MTU, .rate_mbps = GROUP_RATE_MBPS },
		.membership = MEMBER_LIMITED,
	};
	reader->skipping = false;
}

static bool stop_for_memory(struct reader *reader)
{
	diag_no_memory(reader->rule.diags);
	reader->stopped = true;
	return false;
}

/* Of two partitions with one name, OpenSM finds the one whose key is lower in network order. */
static bool remember_name(struct reader *reader, const char *name, uint16_t pkey)
{
	char kept[NAME_BYTES + 1];
	const json_t *known;

	if (*name)
		snprintf(kept, sizeof(kept), "%.*s", NAME_BYTES, name);
	else
		snprintf(kept, sizeof(kept), "%04x", pkey);
	known = json_object_get(reader->keys_by_name, kept);
	if (known && bswap_16((uint16_t)json_integer_value(known)) < bswap_16(pkey))
		return true;
	return json_object_set_new_nocheck(reader->keys_by_name, kept, json_integer(pkey)) == 0;
}

/* The key of a rule that states none; 0 after an error. */
static uint16_t key_for_name(struct reader *reader, const char *name)
{
	const json_t *known = json_object_get(reader->keys_by_name, name);
	struct old_rule *rule = &reader->rule;

	if (known)
		return (uint16_t)json_integer_value(known);
	while (reader->last_invented < PKEY_DEFAULT - 1) {
		if (rule->old->by_key[++reader->last_invented])
			continue;
		diag_warning(rule->diags, rule->place,
			     "the rule \"%.60s\" has no key, so OpenSM invents 0x%04x, which can "
			     "change %s; the policy fixes it at that",
			     name, reader->last_invented,
			     *name && strlen(name) <= NAME_BYTES ? "when rules are added" :
								   "at every sweep");
		return reader->last_invented;
	}
	diag_error(rule->diags, rule->place, "no key is left for \"%.60s\": " OPENS_FABRIC, name);
	return 0;
}

static bool is_octal(const char *number)
{
	return number[0] == '0' && is_digit(number[1]);
}

static bool read_key(struct old_rule *rule, const char *text, uint16_t *pkey)
{
	char *end;
	unsigned long number = strtoul(text, &end, 0);

	if (end == text || *end) {
		diag_error(rule->diags, rule->place,
			   "\"%.60s\" is no key, so " OPENS_FABRIC
			   "; write it like 0x10, with a comma before each flag",
			   text);
		return false;
	}
	*pkey = pkey_base((uint16_t)number);
	rule->top_bit = (number & PKEY_FULL) && *pkey != PKEY_DEFAULT;
	if (number > UINT16_MAX)
		diag_warning(rule->diags, rule->place,
			     "a key has 16 bits, so OpenSM reads %.60s as 0x%04x", text, *pkey);
	else if (is_octal(text) && number > 7)
		diag_warning(rule->diags, rule->place,
			     "OpenSM reads %.60s as %lu (0x%04x), because a leading 0 means octal; "
			     "you probably meant 0x%.60s",
			     text, number, *pkey, text + strspn(text, "0"));
	return true;
}

static bool open_partition(struct reader *reader, struct rule_field title)
{
	struct old_rule *rule = &reader->rule;
	const struct old_partition *earlier;
	const char *name = title.name, *key = title.value;
	uint16_t pkey = 0;

	if (!key && is_digit(*name)) {
		key = name;
		name = "";
	}
	if (key && !read_key(rule, key, &pkey))
		return false;
	if (!pkey)
		pkey = key_for_name(reader, name);
	if (!pkey)
		return false;

	earlier = rule->old->by_key[pkey];
	if (earlier && pkey != PKEY_DEFAULT && *name && strcmp(name, earlier->name) != 0)
		diag_warning(
			rule->diags, rule->place,
			"\"%.60s\" and \"%.60s\" (line %u) are both key 0x%04x, so OpenSM makes "
			"them one partition; give each its own key to keep them apart",
			name, earlier->name, earlier->place.line, pkey);
	rule->partition = old_partition(rule->old, pkey, name, rule->place.line);
	if (!rule->partition || (!earlier && !remember_name(reader, name, pkey)))
		return stop_for_memory(reader);
	return true;
}

/* Reads up to the ':' and leaves `*text` after it. */
static bool read_header(struct reader *reader, char **text)
{
	struct old_rule *rule = &reader->rule;
	char *header = strsep(text, ":");
	struct rule_field title;

	if (!*text) {
		diag_error(rule->diags, rule->place,
			   "the rule \"%.80s\" stops before its ':', so " OPENS_FABRIC
			   "; if the file was cut short, restore it, or else keep name, key, flags "
			   "and ':' on one line",
			   old_trim(header));
		return false;
	}
	title = field_next(&header);
	while (header)
		rule_read_flag(rule, field_next(&header));
	if (!open_partition(reader, title))
		return false;
	rule_apply_flags(rule);
	return true;
}

static enum membership read_membership(struct old_rule *rule, struct rule_field member)
{
	enum membership membership;
	const char *blank;

	if (!member.value) {
		if (rule->top_bit && rule->membership == MEMBER_LIMITED) {
			diag_warning(rule->diags, rule->place,
				     "the top bit of 0x%04x grants nothing: %.60s is a limited "
				     "member; write =full or defmember=full for full ones",
				     rule->partition->pkey | PKEY_FULL, member.name);
			rule->top_bit = false;
		}
		return rule->membership;
	}
	membership = rule_membership(rule, member.value);
	if (membership != MEMBER_NONE)
		return membership;

	blank = strpbrk(member.value, " \t");
	if (strchr(member.value, ':'))
		diag_warning(
			rule->diags, rule->place,
			"missing ';' before \"%.80s\": OpenSM makes %.60s limited and adds the "
			"members that follow to 0x%04x",
			member.value, member.name, rule->partition->pkey);
	else if (blank)
		diag_warning(rule->diags, rule->place,
			     "missing comma after %.60s=%.*s: OpenSM makes %.60s limited and drops "
			     "%.200s",
			     member.name, (int)(blank - member.value), member.value, member.name,
			     blank + strspn(blank, " \t"));
	else
		diag_warning(rule->diags, rule->place,
			     "OpenSM does not know \"%.60s\" and makes %.60s limited; write full, "
			     "limited or both, in lower case",
			     member.value, member.name);
	return MEMBER_LIMITED;
}

static const char *advice_on_member(struct rule_field member)
{
	if (strstr(member.name, NO_BREAK_SPACE))
		return "it has a no-break space, as in text from a web page; type a plain one";
	if (strchr(member.name, ':') || (member.value && is_digit(*member.value)))
		return "if a new rule starts here, end the one before with ';'";
	if (strpbrk(member.name, " \t"))
		return "put a comma between members";
	return "write a port GUID with 0x, or ALL, ALL_CAS, ALL_SWITCHES, ALL_ROUTERS or SELF";
}

static bool read_target(struct old_rule *rule, struct rule_field member, struct mention *mention)
{
	char *end;

	for (enum keyword keyword = KEYWORD_ALL; keyword <= KEYWORD_SELF; keyword++) {
		if (!abbreviates(member.name, keyword_name(keyword)))
			continue;
		if (strcmp(member.name, keyword_name(keyword)) != 0)
			diag_warning(rule->diags, rule->place,
				     "OpenSM reads \"%s\" as %s; remove it if it is a stray, or "
				     "write the keyword in full",
				     member.name, keyword_name(keyword));
		mention->keyword = keyword;
		return true;
	}
	mention->guid = strtoull(member.name, &end, 0);
	if (!mention->guid || *end) {
		diag_error(rule->diags, rule->place,
			   "\"%.80s\" is no member, so " OPENS_FABRIC "; %s", member.name,
			   advice_on_member(member));
		return false;
	}
	if (is_octal(member.name) || mention->guid == UINT64_MAX || *member.name == '-')
		diag_warning(
			rule->diags, rule->place,
			"OpenSM reads %.60s as the GUID 0x%016llx; write 0x and at most 16 hex "
			"digits",
			member.name, (unsigned long long)mention->guid);
	return true;
}

/* No topology lists virtual ports, so they are kept apart from the mentions that are played. */
static void read_virtual_ports(struct old_rule *rule, struct rule_field member)
{
	struct old_config *old = rule->old;

	if (!old->has_virtual_ports)
		diag_warning(
			rule->diags, rule->place,
			"ALL_VCAS is NVIDIA's keyword for virtual ports, and the policy keeps it "
			"for `ibtenant render`; the plugin has no virtual ports, and upstream "
			"OpenSM would drop this file and open the fabric");
	old->has_virtual_ports = true;
	rule->partition->virtual_ports = read_membership(rule, member);
	rule->partition->virtual_line = rule->place.line;
	if (rule->index0 || old->virtual_index0 == rule->partition->pkey)
		old->virtual_index0 = rule->index0 ? rule->partition->pkey : 0;
}

static bool read_member(struct reader *reader, struct rule_field member)
{
	struct old_rule *rule = &reader->rule;
	struct mention mention = { .line = rule->place.line,
				   .pkey = rule->partition->pkey,
				   .index0 = rule->index0 };

	if (abbreviates(member.name, "NONE"))
		return true;
	if (strcmp(member.name, keyword_name(KEYWORD_ALL_VCAS)) == 0) {
		read_virtual_ports(rule, member);
		return true;
	}
	if (!read_target(rule, member, &mention))
		return false;
	mention.membership = read_membership(rule, member);
	reader->stopped = !old_mention(rule->old, mention, rule->diags);
	return !reader->stopped;
}

/* Whether OpenSM steps over the ';' that ends this text. Errors set `skipping`. */
static bool read_statement(struct reader *reader, char *text)
{
	struct old_rule *rule = &reader->rule;

	if (!*text && rule->partition)
		return true;
	if (!*text) {
		diag_error(rule->diags, rule->place,
			   "this ';' ends no rule, so " OPENS_FABRIC "; remove it");
		return false;
	}
	reader->skipping = !rule->partition && !read_header(reader, &text);
	while (text && !reader->skipping) {
		struct rule_field member = field_next(&text);

		if (strcmp(member.name, "mgid") == 0) {
			reader->stopped = !rule_read_group(rule, member.value, text);
			return !text;
		}
		reader->skipping = !read_member(reader, member);
	}
	return false;
}

/* After a ';' that follows no member, or a bare mgid, OpenSM goes on behind the line's end. */
static void check_overrun(struct reader *reader, char *rest)
{
	const char *behind = rest + strlen(rest) + 1;
	struct old_rule *rule = &reader->rule;

	if (rest[strspn(rest, " \t\n")])
		diag_error(
			rule->diags, rule->place,
			"OpenSM takes what follows this ';' for part of the rule before it; start "
			"the next rule on a new line");
	else if (behind[strspn(behind, " \t\n")])
		diag_warning(rule->diags, rule->place,
			     "after this ';' OpenSM reads on into what earlier lines left in its "
			     "buffer, so stock OpenSM has probably dropped the file and opened the "
			     "fabric; the policy has what the file says. In the file, put the ';' "
			     "right after a member");
}

static void read_line(struct reader *reader)
{
	char *rest = reader->line;

	rest[strcspn(rest, "#")] = '\0';
	while (rest && !reader->stopped) {
		char *statement;
		bool overrun;

		rest += strspn(rest, " \t\n");
		if (!*rest)
			return;
		reader->any_rule = true;
		statement = strsep(&rest, ";");
		overrun = !reader->skipping && read_statement(reader, statement);
		if (rest && overrun)
			check_overrun(reader, rest);
		if (rest)
			end_rule(reader);
	}
}

/* Copies what OpenSM would read next into the line buffer. Returns the bytes used up. */
static size_t fetch_line(struct reader *reader, const char *data, size_t size)
{
	size_t limit = size < LINE_BYTES ? size : LINE_BYTES;
	const char *end = memchr(data, '\n', limit);
	size_t used = end ? (size_t)(end - data) + 1 : limit;
	size_t length = end ? used - 1 : used;
	struct old_rule *rule = &reader->rule;

	if (!end && used < size && data[used] != '\n')
		diag_warning(
			rule->diags, rule->place,
			"OpenSM reads %d bytes at a time and cuts this line in two between "
			"\"%.20s\" and \"%.*s\", so a member there is lost or misread; wrap the "
			"line after a comma",
			LINE_BYTES, data + used - 20, (int)(size - used < 20 ? size - used : 20),
			data + used);
	if (length && data[length - 1] == '\r') {
		length--;
		if (!reader->told_of_crlf && !memchr(data, '#', length)) {
			diag_warning(rule->diags, rule->place,
				     "the file has Windows (CRLF) line ends, on which stock OpenSM "
				     "would have dropped it and opened the fabric to everyone; the "
				     "policy has what the file says");
			reader->told_of_crlf = true;
		}
	}
	memcpy(reader->line, data, length);
	if (end)
		reader->line[length++] = '\n';
	reader->line[length] = '\0';
	return used;
}

static void warn_of_bom(struct old_text text, struct diags *diags)
{
	bool before_rule = text.size && isalpha((unsigned char)*text.data);

	diag_warning(diags, (struct place){ text.name, 1 },
		     "the file starts with a byte order mark (BOM), %s stock OpenSM would have "
		     "dropped the file and opened the fabric to everyone; the policy has what the "
		     "file says",
		     before_rule ? "which here becomes part of the first name; before a comment," :
				   "on which");
}

static void read_lines(struct reader *reader, struct old_text text)
{
	struct old_rule *rule = &reader->rule;

	for (size_t at = 0; at < text.size && !reader->stopped;) {
		if (!at || text.data[at - 1] == '\n')
			rule->place.line++;
		at += fetch_line(reader, text.data + at, text.size - at);
		read_line(reader);
		reader->stopped |= rule->diags->errors >= DIAG_MAX;
	}
	if (!reader->any_rule)
		diag_error(rule->diags, WHOLE_FILE(text.name),
			   "the file has no rules, so " OPENS_FABRIC "; is it the right file?");
	else if (rule->partition && !reader->skipping && !reader->stopped)
		diag_warning(
			rule->diags, rule->place,
			"the last rule has no ';': OpenSM accepts that, but check that the file "
			"was not cut short");
}

void old_read_partitions(struct old_config *old, struct old_text text, struct diags *diags)
{
	struct reader *reader = calloc(1, sizeof(*reader));

	if (!reader) {
		diag_no_memory(diags);
		return;
	}
	reader->rule = (struct old_rule){ .old = old, .diags = diags, .place = { text.name, 0 } };
	end_rule(reader);
	if (old_skip_bom(&text))
		warn_of_bom(text, diags);
	reader->keys_by_name = json_object();
	if (reader->keys_by_name && remember_name(reader, "Default", PKEY_DEFAULT))
		read_lines(reader, text);
	else
		diag_no_memory(diags);
	json_decref(reader->keys_by_name);
	free(reader);
}

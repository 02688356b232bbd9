/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes a draft as policy files. Of the old file's text, only cleaned names get into them. */
#include <arpa/inet.h>
#include <string.h>

#include "cli/import/draft.h"
#include "policy/multicast.h"
#include "policy/units.h"

#define WRAP_COLUMN 96
#define INDENT "    "

struct writer {
	const struct draft *draft;
	const struct outcome *outcome;
	struct buf text;  /* the file being written */
	struct buf lines; /* the list being gathered, an item a line */
	struct guids guids;
	struct ARRAY_OF(struct source_edit) files;
};

/* Writes and empties the gathered list. */
static void write_list(struct writer *writer, const char *name)
{
	const char *first = buf_text(&writer->lines);
	size_t indent = strlen(INDENT " = {") + strlen(name), column = indent;

	writer->text.failed |= writer->lines.failed;
	if (!*first || writer->lines.failed)
		return;
	buf_printf(&writer->text, INDENT "%s = {", name);
	for (const char *item = first; *item; item += strcspn(item, "\n") + 1) {
		size_t length = strcspn(item, "\n");

		if (item != first && column + length + 4 > WRAP_COLUMN) {
			buf_printf(&writer->text, ",\n%*s", (int)indent, "");
			column = indent;
		} else if (item != first) {
			buf_puts(&writer->text, ", ");
		}
		buf_printf(&writer->text, "\"%.*s\"", (int)length, item);
		column += length + 4;
	}
	buf_puts(&writer->text, "}\n");
	buf_reset(&writer->lines);
}

/* A port is listed if the old file names it there, or if the keywords would get it wrong. */
static bool is_listed(const struct writer *writer, const struct holder *holder)
{
	return holder_member(holder)->named ||
	       !ports_are_alike(holder_port(holder),
				outcome_other(writer->outcome, holder_port(holder)),
				holder_member(holder)->pkey);
}

static void write_members(struct writer *writer, const char *name, struct member_filter filter)
{
	if (writer->draft->sections[filter.pkey].kind == PARTITION_PLAIN)
		draft_name_keywords(writer->draft, filter, &writer->lines);
	array_reset(&writer->guids);
	array_for_each(holder, &outcome_holders(writer->outcome, filter.pkey)->list) {
		if (is_listed(writer, holder) && filter_takes(holder_port(holder), filter))
			array_add(&writer->guids, holder_port(holder)->guid);
	}
	draft_name_ports(writer->draft, &writer->guids, &writer->lines);
	write_list(writer, name);
}

static void write_index0(struct writer *writer, uint16_t pkey)
{
	const struct outcome *outcome = writer->outcome;
	bool everyone =
		!outcome->old->by_key[pkey]->virtual_ports || outcome->old->virtual_index0 == pkey;

	for (enum keyword kind = KEYWORD_ALL_CAS; kind <= KEYWORD_SELF; kind++)
		everyone &= !old_port_member(&outcome->others[kind], pkey) ||
			    old_port_asks_index0(&outcome->others[kind], pkey);
	array_for_each(holder, &outcome_holders(outcome, pkey)->list)
		everyone &= old_port_asks_index0(holder_port(holder), pkey);
	if (everyone)
		buf_puts(&writer->text, INDENT "index0 = true\n");
	else
		write_members(writer, "index0", (struct member_filter){ MEMBER_NONE, pkey });
}

static void write_bridges(struct writer *writer, uint16_t pkey)
{
	const char *joins = writer->draft->sections[pkey].joins;

	if (!joins || !writer->draft->has_shapes)
		return;
	buf_puts(&writer->lines, joins);
	write_list(writer, "bridges");
}

/* Leaves out what is the same as in `usual`. */
static void write_size(struct buf *text, const char *indent, const struct old_group *group,
		       const struct old_group *usual)
{
	char rate[RATE_TEXT_SIZE];

	if (group->mtu != usual->mtu || group->mtu != GROUP_MTU)
		buf_printf(text, "%smtu = %u\n", indent, group->mtu);
	if (group->rate_mbps != usual->rate_mbps || group->rate_mbps != GROUP_RATE_MBPS)
		buf_printf(text, "%srate = \"%s\"\n", indent, rate_format(rate, group->rate_mbps));
}

static void write_details(struct buf *text, const char *indent, const struct old_group *group,
			  const struct old_group *usual)
{
	uint16_t scopes = group->scopes || !usual->scopes ? group->scopes : 1U << LINK_LOCAL_SCOPE;
	const char *comma = "";

	if (scopes) {
		buf_printf(text, "%sscope = {", indent);
		for (unsigned int scope = 0; scope < 16; scope++)
			if (scopes & 1U << scope) {
				buf_printf(text, "%s%u", comma, scope);
				comma = ", ";
			}
		buf_puts(text, "}\n");
	}
	if (group->qkey || usual->qkey)
		buf_printf(text, "%sqkey = 0x%x\n", indent, group->qkey);
	if (group->traffic_class || usual->traffic_class)
		buf_printf(text, "%stclass = %u\n", indent, group->traffic_class);
	if (group->flow_label || usual->flow_label)
		buf_printf(text, "%sflow_label = %u\n", indent, group->flow_label);
}

static void write_groups(struct writer *writer, const struct old_partition *partition)
{
	const struct old_group *own = &partition->broadcast;
	uint8_t class_sl = writer->draft->sections[partition->pkey].class_sl;
	char mgid[INET6_ADDRSTRLEN];

	if (own->sl && !class_sl)
		buf_printf(&writer->text, INDENT "sl = %u\n", own->sl);
	if (partition->ipoib)
		buf_puts(&writer->text, INDENT "ipoib = true\n");
	if (partition->ipoib || partition->groups.count) {
		write_size(&writer->text, INDENT, own, own);
		write_details(&writer->text, INDENT, own, own);
	}
	array_for_each(group, &partition->groups) {
		inet_ntop(AF_INET6, group->mgid, mgid, sizeof(mgid));
		buf_printf(&writer->text, INDENT "group \"%s\" {\n" INDENT INDENT "sl = %u\n", mgid,
			   group->sl);
		if (!mgid_is_ip(group->mgid))
			write_size(&writer->text, INDENT INDENT, group, own);
		write_details(&writer->text, INDENT INDENT, group, own);
		buf_puts(&writer->text, INDENT "}\n");
	}
}

static void write_plain(struct writer *writer, const struct old_partition *partition)
{
	uint16_t pkey = partition->pkey;

	write_members(writer, "limited", (struct member_filter){ MEMBER_LIMITED, pkey });
	write_members(writer, "both", (struct member_filter){ MEMBER_BOTH, pkey });
	write_index0(writer, pkey);
	write_bridges(writer, pkey);
	write_groups(writer, partition);
}

static void write_tenant(struct writer *writer, uint16_t pkey)
{
	const struct old_port *any =
		holder_port(outcome_holders(writer->outcome, pkey)->list.items);

	write_members(writer, "limited", (struct member_filter){ MEMBER_LIMITED, pkey });
	for (size_t i = 0; i < any->membership_count; i++) {
		const struct draft_section *section =
			&writer->draft->sections[any->memberships[i].pkey];

		if (section->kind == PARTITION_SERVICE)
			buf_printf(&writer->lines, "%s\n", section->name);
	}
	write_list(writer, "uses");
}

static void write_section(struct writer *writer, uint16_t pkey)
{
	const struct old_partition *partition = writer->outcome->old->by_key[pkey];
	const struct draft_section *section = &writer->draft->sections[pkey];
	bool plain = section->kind == PARTITION_PLAIN;

	if (writer->text.length)
		buf_putc(&writer->text, '\n');
	if (section->kind == PARTITION_DEFAULT)
		buf_puts(&writer->text, "management {\n");
	else
		buf_printf(&writer->text, "%s \"%s\" {\n" INDENT "pkey = 0x%04x\n",
			   partition_kind_name(section->kind), section->name, pkey);
	write_members(writer, plain ? "full" : "hosts",
		      (struct member_filter){ MEMBER_FULL, pkey });
	if (section->kind == PARTITION_TENANT)
		write_tenant(writer, pkey);
	if (plain)
		write_plain(writer, partition);
	else if (partition->ipoib)
		write_size(&writer->text, INDENT, &partition->broadcast, &partition->broadcast);
	else
		buf_puts(&writer->text, INDENT "ipoib = false\n");
	if (section->class_sl)
		buf_printf(&writer->text, INDENT "qos = \"sl%u\"\n", section->class_sl);
	buf_puts(&writer->text, "}\n");
}

static void write_classes(struct writer *writer)
{
	for (unsigned int sl = 1; sl < OLD_SL_COUNT; sl++) {
		const struct draft_class *class = &writer->draft->classes[sl];

		if (!class->used)
			continue;
		buf_printf(&writer->text, "\nqos \"sl%u\" {\n" INDENT "sl = %u\n", sl, sl);
		/* The old files let any port send on any service level. */
		buf_puts(&writer->text, INDENT "police = false\n");
		if (class->high_priority)
			buf_puts(&writer->text, INDENT "priority = high\n}\n");
		else
			buf_printf(&writer->text, INDENT "share = %u\n}\n", class->share);
	}
}

static void finish_file(struct writer *writer, const char *name)
{
	struct source_edit file = { name,
				    arena_strdup(writer->draft->arena, buf_text(&writer->text)),
				    writer->text.length };

	writer->files.failed |= !file.name || !file.text || writer->text.failed;
	array_add(&writer->files, file);
	buf_reset(&writer->text);
}

static void write_files(struct writer *writer)
{
	const struct draft_section *sections = writer->draft->sections;

	write_section(writer, PKEY_DEFAULT);
	for (uint16_t key = 1; key < PKEY_DEFAULT; key++)
		if (sections[key].name && sections[key].kind == PARTITION_SERVICE)
			write_section(writer, key);
	write_classes(writer);
	finish_file(writer, "fabric.conf");

	for (uint16_t key = 1; key < PKEY_DEFAULT; key++) {
		if (!sections[key].name || sections[key].kind == PARTITION_SERVICE)
			continue;
		write_section(writer, key);
		finish_file(writer, arena_printf(writer->draft->arena, "%ss.d/%s.conf",
						 partition_kind_name(sections[key].kind),
						 sections[key].name));
	}
}

struct bundle *draft_write(const struct draft *draft)
{
	struct writer writer = { .draft = draft, .outcome = draft->outcome };
	struct bundle *bundle = NULL;

	write_files(&writer);
	if (!writer.files.failed)
		bundle = bundle_edit(draft->inventory ? draft->inventory->bundle : NULL,
				     writer.files.items, writer.files.count);
	buf_free(&writer.text);
	buf_free(&writer.lines);
	array_free(&writer.guids);
	array_free(&writer.files);
	return bundle;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes a tenant's report as lines, and seals them. */
#include <errno.h>

#include "audit/export/evidence.h"
#include "audit/export/port_lines.h"
#include "audit/report/lists.h"

struct writer {
	struct buf *out;
	json_int_t lines;
};

static void add_line(struct writer *writer, const json_t *line)
{
	buf_add_json(writer->out, line, JSON_COMPACT | JSON_ENSURE_ASCII);
	buf_putc(writer->out, '\n');
	writer->lines++;
}

/* A new object that starts with "type". */
static json_t *typed(const char *type, const json_t *members)
{
	json_t *line = need(json_pack("{ss}", "type", type));

	if (json_object_update_missing(line, (json_t *)members))
		out_of_memory();
	return line;
}

static void add_ports(struct writer *writer, const json_t *stints)
{
	json_t *lines = port_lines(stints);
	const json_t *line;
	size_t i;

	json_array_foreach(lines, i, line)
		add_line(writer, line);
	json_decref(lines);
}

static void add_each(struct writer *writer, const char *type, const json_t *entries)
{
	const json_t *entry;
	size_t i;

	json_array_foreach(entries, i, entry) {
		json_t *line = typed(type, entry);

		add_line(writer, line);
		json_decref(line);
	}
}

static void add_signed(struct writer *writer, const char *start, const json_t *lines)
{
	const json_t *line;
	size_t i;

	json_array_foreach(lines, i, line) {
		buf_printf(writer->out, "%s%s}\n", start, json_string_value(line));
		writer->lines++;
	}
}

/* Everything in the report that gets no line of its own goes here. */
static void add_summary(struct writer *writer, const struct evidence_parts *parts)
{
	json_t *summary = typed("summary", parts->report);

	json_object_del(summary, "ports");
	json_object_del(summary, "reach");
	json_object_del(summary, "assertions");
	put(summary, "previous",
	    parts->previous ? export_id_to_json(parts->previous) : json_null());
	add_line(writer, summary);
	json_decref(summary);
}

static int write_seal(const struct writer *writer, const json_t *report,
		      const struct signer *signer, struct buf *seal)
{
	const json_t *period = json_object_get(report, "period");
	char digest[DIGEST_TEXT_SIZE];
	size_t start = seal->length;
	int err = writer->out->failed ? -ENOMEM :
					digest_hex(writer->out->data, writer->out->length, digest);

	if (err)
		return err;
	buf_puts(seal, SEAL_START "\"tenant\":");
	buf_add_json(seal, json_object_get(report, "tenant"), JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
	buf_printf(seal, ",\"from\":\"%s\",\"to\":\"%s\",\"lines\":%lld,\"sha256\":\"%s\"",
		   json_member_text(period, "from", ""), json_member_text(period, "to", ""),
		   writer->lines, digest);
	err = seal_line(signer, seal, start);
	buf_putc(seal, '\n');
	return seal->failed ? -ENOMEM : err;
}

int evidence_write(const struct evidence_parts *parts, const struct signer *signer,
		   struct buf *body, struct buf *seal)
{
	struct writer writer = { body, 0 };

	add_ports(&writer, json_object_get(parts->report, "ports"));
	add_each(&writer, "reach", json_object_get(parts->report, "reach"));
	add_each(&writer, "assertion", json_object_get(parts->report, "assertions"));
	add_signed(&writer, CHECKPOINT_LINE_START, parts->checkpoints);
	add_signed(&writer, HANDOVER_LINE_START, parts->handovers);
	add_summary(&writer, parts);
	return write_seal(&writer, parts->report, signer, seal);
}

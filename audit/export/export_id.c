/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads and writes what identifies an export. */
#include <string.h>

#include "audit/export/evidence.h"
#include "audit/pool/pool.h"
#include "lib/base/text.h"

bool export_id_parse(const json_t *object, struct export_id *id)
{
	const char *digest = json_member_text(object, "sha256", "");
	const char *from = json_member_text(object, "from", "");
	unsigned char bytes[DIGEST_TEXT_SIZE / 2];

	if (strlen(digest) != DIGEST_TEXT_SIZE - 1 || !hex_decode(digest, sizeof(bytes), bytes))
		return false;
	memcpy(id->sha256, digest, DIGEST_TEXT_SIZE);
	/* The first release left "from" empty for a period that starts by the epoch. */
	id->from = 0;
	return (!*from || time_parse(from, &id->from)) &&
	       time_parse(json_member_text(object, "to", ""), &id->to) && id->to &&
	       id->from <= id->to;
}

json_t *export_id_to_json(const struct export_id *id)
{
	return need(json_pack("{ss so so}", "sha256", id->sha256, "from", json_time(id->from), "to",
			      json_time(id->to)));
}

json_t *seal_parse(const char *line, size_t length, struct export_id *id)
{
	json_t *seal;

	if (length >= MAX_SEAL || length < strlen(SEAL_START) ||
	    memcmp(line, SEAL_START, strlen(SEAL_START)) != 0)
		return NULL;
	seal = json_loadb(line, length, JSON_REJECT_DUPLICATES, NULL);
	if (export_id_parse(seal, id) && json_member_text(seal, "tenant", NULL))
		return seal;
	json_decref(seal);
	return NULL;
}

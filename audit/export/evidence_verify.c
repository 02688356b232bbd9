/* SPDX-License-Identifier: BSD-2-Clause */
/* Checks one file of evidence: its seal, its signer, and the signed lines that it carries. */
#include <string.h>

#include "audit/export/evidence.h"
#include "audit/report/lists.h"

/* Each step below returns the problem that it finds, or NULL. */
struct check {
	struct evidence_file file;
	json_t *seal;
	struct export_id id;
	struct public_key signer;
	json_t *claims; /* the members that count only if there is no problem */
};

static const char *check_seal(struct check *check)
{
	const struct evidence_file *file = &check->file;

	if (file->mangling.length)
		return buf_text(&file->mangling);
	check->seal = seal_parse(buf_text(&file->seal), file->seal.length, &check->id);
	if (file->torn || !check->seal)
		return "it does not end with a seal: it was cut or added to, or is no evidence";
	if (!seal_holds(file->seal.data, file->seal.length))
		return "its seal was altered: the signature does not hold";
	if (strcmp(file->digest, check->id.sha256) != 0)
		return "its lines were changed after it was signed";
	seal_key(file->seal.data, file->seal.length, &check->signer);
	return file->malformed ? "it carries a malformed checkpoint or handover, or too many" :
				 NULL;
}

/* Trust only passes forward, from a key to the one that it named. */
static const char *check_signer(struct check *check, const struct public_keys *keys)
{
	struct public_key from, to, trusted = { "" };
	json_int_t followed = 0;
	const json_t *line;
	size_t i;

	json_array_foreach(check->file.handovers, i, line) {
		if (!handover_parse(json_string_value(line), &from, &to))
			return "it carries a handover of the key that the earlier key did not sign";
		if (keys && public_keys_contain(keys, &from))
			followed = 0;
		else if (!public_key_equal(&from, &trusted))
			continue;
		trusted = to;
		followed++;
	}
	if (!keys || public_keys_contain(keys, &check->signer))
		followed = 0;
	else if (!public_key_equal(&trusted, &check->signer))
		return "it was signed by another key than the one given, and that one did not hand "
		       "over to it. If your key is newer than this export, give an older "
		       "audit.pub; "
		       "otherwise the operator's key was lost, or the file is another manager's or "
		       "forged";
	put(check->claims, "rotations", json_integer(followed));
	return NULL;
}

static const char *check_checkpoints(struct check *check)
{
	json_t *list = need(json_array());
	const json_t *line;
	size_t i;

	put(check->claims, "checkpoints", list);
	json_array_foreach(check->file.checkpoints, i, line) {
		json_t *checkpoint = checkpoint_to_json(json_string_value(line));

		if (!checkpoint)
			return "it carries a checkpoint whose signature does not hold";
		append(list, checkpoint);
	}
	return NULL;
}

static const char *check_summary(struct check *check)
{
	const struct buf *line = &check->file.summary;
	json_t *summary = json_loadb(buf_text(line), line->length, JSON_REJECT_DUPLICATES, NULL);
	const json_t *link = json_object_get(summary, "previous");
	const json_t *about = json_object_get(summary, "about");
	json_t *simulated = json_object_get(about, "simulated");
	json_t *verdict = stated_verdict(&check->file, summary, &check->id);
	struct export_id previous;
	bool linked = export_id_parse(link, &previous);
	bool ok = verdict && (linked || !link || json_is_null(link)) &&
		  json_member_is(summary, "type", "summary");

	put(check->claims, "verdict", verdict ? verdict : json_null());
	put(check->claims, "previous", linked ? export_id_to_json(&previous) : json_null());
	put(check->claims, "site", json_text(json_member_text(about, "site", NULL)));
	put(check->claims, "simulated", json_is_boolean(simulated) ? simulated : json_null());
	json_decref(summary);
	return ok ? NULL : "it has no summary that this release can read";
}

static json_t *conclude(struct check *check, const char *path, const char *problem, bool has_keys)
{
	json_t *result =
		need(json_pack("{so sb ss? ss? so sn sn sn si sn sn sn sn sn si s[]}", "file",
			       json_text(path), "valid", !problem, "problem", problem, "key",
			       check->signer.text[0] ? check->signer.text : NULL, "key_trusted",
			       has_keys ? json_boolean(!problem) : json_null(), "tenant", "from",
			       "to", "lines", 0, "sha256", "verdict", "site", "simulated",
			       "previous", "rotations", 0, "checkpoints"));

	if (problem)
		return result;
	put(result, "tenant", json_text(json_member_text(check->seal, "tenant", "")));
	put(result, "lines", json_integer(json_member_integer(check->seal, "lines", 0)));
	if (json_object_update_new(result, export_id_to_json(&check->id)) ||
	    json_object_update(result, check->claims))
		out_of_memory();
	return result;
}

static const char *find_problem(struct check *check, const struct public_keys *keys)
{
	const char *problem = check_seal(check);

	if (!problem)
		problem = check_signer(check, keys);
	if (!problem)
		problem = check_checkpoints(check);
	return problem ? problem : check_summary(check);
}

int evidence_verify(const char *path, const struct public_keys *keys, json_t **result)
{
	struct check check = { .claims = need(json_object()) };
	int err = evidence_file_read(path, &check.file);

	*result = err ? NULL : conclude(&check, path, find_problem(&check, keys), keys);
	evidence_file_free(&check.file);
	json_decref(check.seal);
	json_decref(check.claims);
	return err;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* What UFM holds, from its replies, or what it may hold, from the last file of requests. */
#include <stdlib.h>
#include <string.h>

#include "cli/ufm/render.h"
#include "lib/base/text.h"

static struct ufm_baseline *baseline_new(const char *file, struct diags *diags)
{
	struct ufm_baseline *baseline = calloc(1, sizeof(*baseline));

	if (baseline)
		baseline->data.old = old_new(file);
	if (baseline && baseline->data.old)
		return baseline;
	free(baseline);
	diag_no_memory(diags);
	return NULL;
}

void ufm_baseline_free(struct ufm_baseline *baseline)
{
	if (!baseline)
		return;
	old_free(baseline->data.old);
	json_decref(baseline->last);
	free(baseline);
}

struct ufm_baseline *ufm_baseline_from_replies(const struct old_text *replies, size_t count,
					       struct diags *diags)
{
	struct ufm_baseline *baseline = baseline_new(replies[0].name, diags);
	size_t errors = diags->errors;

	if (!baseline)
		return NULL;
	baseline->exact = true;
	for (size_t i = 0; i < count; i++)
		ufm_read(&baseline->data, replies[i], diags);
	if (diags->errors == errors)
		ufm_require_members(&baseline->data, diags);
	/* UFM's list of all keys always has the default one. */
	if (diags->errors == errors && !baseline->data.old->by_key[PKEY_DEFAULT]->stated)
		diag_error(
			diags, WHOLE_FILE(replies[0].name),
			"this lacks the default key 0x7fff, so it is not the list of all keys, and "
			"some could not be revoked; give the reply to " UFM_MEMBERS_QUERY);
	if (diags->errors == errors)
		return baseline;
	ufm_baseline_free(baseline);
	return NULL;
}

/*
 * A file without "may_hold" states each key whole, so its bodies say the same. UFM may have ignored
 * `memberships` in a POST, which makes those ports full members.
 */
static json_t *bodies_with_members(const json_t *requests)
{
	json_t *bodies = json_array(), *request;
	size_t i;

	json_array_foreach(requests, i, request) {
		json_t *body = json_object_get(request, "body");

		if (strcmp(json_member_text(request, "method", ""), "POST") == 0)
			json_object_del(body, "memberships");
		if (json_object_get(body, "guids"))
			bodies = json_append(bodies, json_incref(body));
	}
	return bodies;
}

static bool read_last(struct ufm_baseline *baseline, const char *name, struct diags *diags)
{
	const json_t *requests = json_object_get(baseline->last, "requests");
	json_t *bodies = json_incref(json_object_get(baseline->last, "may_hold"));
	const json_t *unconfirmed = json_object_get(baseline->last, "unconfirmed");
	size_t errors = diags->errors;
	bool good;

	if (!bodies)
		bodies = bodies_with_members(requests);
	good = json_is_array(requests) && json_is_array(bodies) &&
	       (!unconfirmed || json_is_object(unconfirmed)) &&
	       json_member_integer(baseline->last, "version", 0) == UFM_REQUESTS_VERSION;
	if (good && json_array_size(bodies))
		ufm_read_document(&baseline->data, bodies, name, diags);
	json_decref(bodies);
	return good && diags->errors == errors;
}

struct ufm_baseline *ufm_baseline_from_requests(struct old_text file, struct diags *diags)
{
	struct ufm_baseline *baseline =
		ufm_json_fits(file, diags) ? baseline_new(file.name, diags) : NULL;

	if (!baseline)
		return NULL;
	old_skip_bom(&file);
	baseline->last = json_loadb(file.data, file.size, JSON_REJECT_DUPLICATES, NULL);
	if (read_last(baseline, file.name, diags))
		return baseline;
	diag_error(diags, WHOLE_FILE(file.name),
		   "this is not the file that render wrote, so what must be revoked is not known; "
		   "restore it, or give --against the reply to " UFM_MEMBERS_QUERY);
	ufm_baseline_free(baseline);
	return NULL;
}

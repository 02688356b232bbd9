/* SPDX-License-Identifier: BSD-2-Clause */
/* The policy folder of whoever asks. */
#include "engine/request/folder.h"

#include <errno.h>

#include "audit/files.h"
#include "engine/generation/base.h"
#include "engine/generation/files.h"
#include "engine/store/store.h"

#define EXAMPLES 8

/* Without this, an operator could check one folder and apply another. */
static bool require_our_folder(struct engine *engine, struct request *request)
{
	const char *given = json_member_text(request->body, "policy_dir", NULL);
	const char *ours = engine->options.policy_dir;
	int same = given ? engine->store->class->same_file(engine->store, given, ours) : 1;

	if (same < 0)
		request_fail(request, ERROR_WRONG_FOLDER,
			     "cannot tell whether %s is the plugin's policy folder, %s: %s", given,
			     ours, store_strerror(same));
	else if (!same)
		request_fail(
			request, ERROR_WRONG_FOLDER,
			"the plugin reads its policy from %s, not from %s: put the files there",
			ours, given);
	return same > 0;
}

static enum request_error take_sent_files(struct engine *engine, struct request *request,
					  struct bundle **bundle)
{
	const json_t *folder = json_object_get(request->body, "folder");
	struct bundle *files;
	int error = files_from_json(json_object_get(folder, "files"), NULL, &files);

	if (error && error != -ENOMEM)
		return request_fail(request, ERROR_BAD_REQUEST,
				    "the request from %s came without that host's policy files",
				    request->principal->via);
	*bundle = error ? NULL : bundle_combine(files, engine->state.in_force);
	bundle_unref(files);
	diags_from_json(&request->diags, json_object_get(folder, "diagnostics"));
	return *bundle ? REQUEST_OK : request_fail(request, ERROR_NO_MEMORY, "out of memory");
}

enum request_error folder_read(struct engine *engine, struct request *request,
			       struct bundle **bundle)
{
	*bundle = NULL;
	if (request_was_forwarded(request))
		return take_sent_files(engine, request, bundle);
	if (!require_our_folder(engine, request))
		return ERROR_WRONG_FOLDER;
	*bundle = files_read(engine, &request->diags);
	return *bundle ? REQUEST_OK : ERROR_INVALID_POLICY;
}

enum request_error pack_folder(struct engine *engine, struct request *request)
{
	struct bundle *bundle, *files;
	enum request_error error = folder_read(engine, request, &bundle);
	json_t *members;

	if (error)
		return error;
	if (request->kind->takes_files)
		files_note_offered(engine, bundle);
	files = bundle_combine(bundle, NULL);
	members = json_pack(
		"{s{so ss so}}", "folder", "files", files ? files_to_json(files, NULL) : NULL,
		"base", engine->state.folder_base, "diagnostics", diags_to_json(&request->diags));
	bundle_unref(files);
	bundle_unref(bundle);
	return request_answer(request, members);
}

static void name_differences(const struct bundle *in_force, const struct bundle *bundle,
			     struct buf *out)
{
	struct bundle_diff diff = { .before = in_force, .after = bundle };
	size_t count = 0;

	while (bundle_diff_next(&diff)) {
		const char *comma = out->length ? ", " : "";

		if (count++ >= EXAMPLES)
			continue;
		if (diff.new)
			buf_printf(out, "%s%s %s", comma, diff.old ? "change" : "add",
				   diff.new->name);
		else
			buf_printf(out, "%sremove %s", comma, diff.old->name);
	}
	if (count > EXAMPLES)
		buf_printf(out, " and %zu more", count - EXAMPLES);
}

bool folder_is_stale(const struct engine *engine, struct request *request,
		     const struct bundle *bundle, enum severity severity)
{
	const json_t *sent = json_object_get(request->body, "folder");
	const char *base = request_was_forwarded(request) ? json_member_text(sent, "base", "") :
							    engine->state.folder_base;
	struct buf names = { 0 };

	if (!base_is_stale(engine, bundle->files_digest, base))
		return false;
	name_differences(engine->state.in_force, bundle, &names);
	diag_add(&request->diags, severity, NOWHERE,
		 "this host's policy folder has not seen the files in force, so %s may undo "
		 "what was applied from another host: it would %s",
		 severity == SEVERITY_ERROR ? "nothing was applied, as it" : "to apply it",
		 buf_text(&names));
	diag_note(&request->diags, NOWHERE,
		  "run `ibtenant pull` and make the edit again; or, if the whole difference is "
		  "meant, give the ID from `ibtenant plan` to `ibtenant apply --plan`");
	buf_free(&names);
	return true;
}

enum request_error handle_folder(struct engine *engine, struct request *request)
{
	json_t *digests = json_object();
	const struct bundle *base;

	files_look(engine);
	base = files_base(engine);
	for (size_t i = 0; base && i < base->count; i++)
		if (!source_is_generated(base->sources[i]->name))
			digests = json_with(digests, base->sources[i]->name,
					    json_string(base->sources[i]->digest));
	return request_answer(request, json_pack("{so sb so}", "policy_dir",
						 json_text(engine->options.policy_dir), "stale",
						 files_are_stale(engine), "base", digests));
}

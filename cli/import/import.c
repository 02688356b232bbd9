/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs an import's passes in order: read, play through, advise, write, prove. */
#include "cli/import/import.h"

#include <string.h>

#include "cli/enroll/enroll.h"
#include "cli/import/draft.h"
#include "cli/import/read_ufm.h"
#include "policy/routing/routing.h"

static bool is_text(struct old_text text, struct diags *diags)
{
	if (!text.data)
		return true;
	if (!memchr(text.data, '\0', text.size)) {
		if (!memchr(text.data, '\r', text.size) || memchr(text.data, '\n', text.size) ||
		    import_recognise(text) == IMPORT_UFM)
			return true;
		diag_error(diags, WHOLE_FILE(text.name),
			   "the lines end in CR alone, which OpenSM cannot read either; convert "
			   "them with `tr '\\r' '\\n'`");
		return false;
	}
	diag_error(diags, WHOLE_FILE(text.name),
		   "the file has NUL bytes, so it is damaged or not plain text, and OpenSM cannot "
		   "read it either; if it is UTF-16, convert it with `iconv -f UTF-16 -t UTF-8`");
	return false;
}

static bool is_of_kind(struct old_text text, enum import_kind wanted, struct diags *diags)
{
	enum import_kind kind;

	if (!text.data || !is_text(text, diags))
		return !text.data;
	kind = import_recognise(text);
	if (kind == wanted || (kind == IMPORT_PARTITIONS && !memchr(text.data, ';', text.size)))
		return true;
	diag_error(diags, WHOLE_FILE(text.name), "--%s takes %s, but this is a %s file",
		   import_kind_name(wanted),
		   wanted == IMPORT_QOS ? "a QoS policy file" : "an opensm.conf",
		   import_kind_name(kind));
	return false;
}

/* Adds what another pass said about generated text, whose lines the user cannot see, at `place`. */
static void retell(const struct diags *from, enum severity least, enum severity most,
		   struct place place, struct diags *diags)
{
	array_for_each(diag, &from->list) {
		if (diag->severity >= least)
			diag_add(diags, diag->severity > most ? most : diag->severity, place, "%s",
				 diag->message);
	}
	if (from->out_of_memory)
		diag_no_memory(diags);
}

static struct policy *enroll_fabric(const struct fabric *fabric, struct diags *diags)
{
	struct policy *inventory = NULL;
	struct bundle *bundle = NULL;
	struct diags found = { 0 };
	struct buf text = { 0 };

	enroll_inventory(fabric, &text, diags);
	if (!text.failed)
		bundle = bundle_edit(
			NULL,
			&(struct source_edit){ DRAFT_INVENTORY_FILE, buf_text(&text), text.length },
			1);
	if (bundle)
		inventory = policy_compile(bundle, &found);
	else
		diag_no_memory(diags);
	retell(&found, SEVERITY_ERROR, SEVERITY_ERROR, NOWHERE, diags);
	diags_free(&found);
	bundle_unref(bundle);
	buf_free(&text);
	return inventory;
}

/* The engine stays opensm.conf's business, so its faults do not stop an import. */
static void check_engines(const struct draft *draft, struct diags *diags)
{
	struct diags found = { 0 };
	struct decisions *decisions;

	if (!draft->inventory || !*draft->options->engines || draft->options->has_roots)
		return;
	decisions = decide(draft->inventory, draft->fabric, NULL, NULL);
	if (decisions)
		routing_check_configured(decisions, draft->options->engines, &found);
	else
		diag_no_memory(diags);
	retell(&found, SEVERITY_NOTE, SEVERITY_WARNING, draft->options->engines_place, diags);
	if (found.warnings)
		diag_note(diags, draft->options->engines_place,
			  "opensm.conf takes roots as a root_guid_file, with a switch GUID a line");
	diags_free(&found);
	decisions_unref(decisions);
}

/* NULL, with the reasons in `found`, unless the draft as it stands gives the old keys. */
static struct bundle *write_and_prove(const struct draft *draft, struct diags *found)
{
	struct bundle *files = draft_write(draft);

	if (!files)
		diag_no_memory(found);
	else if (draft_prove(draft, files, found))
		return files;
	bundle_unref(files);
	return NULL;
}

static struct bundle *write_tidiest(struct draft *draft, struct diags *diags)
{
	struct place place = WHOLE_FILE(draft->outcome->old->file);
	struct diags tidy = { 0 }, plain = { 0 };
	struct bundle *files = write_and_prove(draft, &tidy);

	if (!files) {
		draft_forget_shapes(draft);
		files = write_and_prove(draft, &plain);
		if (files) {
			diag_note(diags, place,
				  "the policy has plain partitions only, because tenants and "
				  "services would not be the same:");
			retell(&tidy, SEVERITY_ERROR, SEVERITY_NOTE, place, diags);
		}
	}
	if (!files) {
		retell(&plain, SEVERITY_ERROR, SEVERITY_ERROR, place, diags);
		if (!diags->errors)
			diag_error(diags, place, "no policy gives the same keys as this file");
	}
	diags_free(&tidy);
	diags_free(&plain);
	return files;
}

static void make_policy(struct draft *draft, const struct old_qos_rules *qos_rules,
			struct import_result *result, struct diags *diags)
{
	draft_name_sections(draft, diags);
	if (draft->failed) {
		diag_no_memory(diags);
		return;
	}
	draft_advise(draft, result->kind == IMPORT_UFM, diags);
	draft_add_classes(draft, qos_rules, diags);
	if (diags->errors)
		return;
	draft_find_shapes(draft);
	draft_find_joins(draft, draft->first);
	result->files = write_tidiest(draft, diags);
	result->narrowed = draft->outcome->narrowing;
	result->partitions = draft_explain(draft);
	if (!result->partitions)
		diag_no_memory(diags);
}

static void import_partitions(const struct import_request *request, struct draft *draft,
			      const struct old_qos_rules *qos_rules, struct import_result *result,
			      struct diags *diags)
{
	struct old_config *old = old_new(request->file.name);
	struct outcome *outcome = NULL;

	if (!old)
		diag_no_memory(diags);
	else if (result->kind == IMPORT_UFM)
		old_read_ufm(old, request->file, request->second, diags);
	else
		old_read_partitions(old, request->file, diags);
	if (old && !diags->errors)
		outcome = outcome_new(old, request->fabric, request->sm_guid, diags);
	draft->outcome = outcome;
	if (outcome)
		make_policy(draft, qos_rules, result, diags);
	draft->outcome = NULL;
	outcome_free(outcome);
	old_free(old);
}

static void list_qos_rules(const struct old_qos_rules *rules, struct diags *diags)
{
	array_for_each(rule, rules) {
		diag_note(diags, rule->place,
			  "SL %u for the key 0x%04x%s can be carried over with its partition",
			  rule->sl, rule->first_pkey,
			  rule->last_pkey > rule->first_pkey ? " and the rest of its range" : "");
	}
}

static void import_files(const struct import_request *request, struct draft *draft,
			 struct import_result *result, struct diags *diags)
{
	struct old_text qos = result->kind == IMPORT_QOS ? request->file : request->qos;
	struct old_options options;
	struct old_qos_rules rules = { 0 };

	old_read_options(&options,
			 result->kind == IMPORT_OPTIONS ? request->file : request->options, diags);
	draft->options = &options;
	draft->fabric = request->fabric;
	if (request->fabric)
		draft->inventory = enroll_fabric(request->fabric, diags);
	check_engines(draft, diags);
	if (qos.data)
		old_read_qos(&rules, qos, diags);
	if (result->kind == IMPORT_PARTITIONS || result->kind == IMPORT_UFM)
		import_partitions(request, draft, &rules, result, diags);
	else
		list_qos_rules(&rules, diags);
	draft->options = NULL;
	array_free(&rules);
	policy_unref(draft->inventory);
}

void import_run(const struct import_request *request, struct import_result *result,
		struct diags *diags)
{
	struct diags later = { 0 };
	struct arena *arena;
	struct draft *draft;

	*result = (struct import_result){ .kind = import_recognise(request->file) };
	if (!is_text(request->file, diags) || !is_of_kind(request->qos, IMPORT_QOS, diags) ||
	    !is_of_kind(request->options, IMPORT_OPTIONS, diags) ||
	    !is_text(request->second, diags))
		return;
	if (request->second.data && result->kind != IMPORT_UFM) {
		diag_error(diags, WHOLE_FILE(request->file.name),
			   "this is %s, and only UFM's JSON comes in two files; give others with "
			   "--qos, --options or --topology",
			   request->file.size ? "no reply of UFM's" : "empty");
		return;
	}
	draft = arena_new_object(sizeof(*draft), &arena);
	if (!draft) {
		diag_no_memory(diags);
		return;
	}
	draft->arena = arena;
	draft->first = diags;
	import_files(request, draft, result, &later);
	diags_merge(diags, &later);
	diags_free(&later);
	arena_free(arena);
	if (diags->errors) {
		bundle_unref(result->files);
		result->files = NULL;
	}
}

void import_result_free(struct import_result *result)
{
	bundle_unref(result->files);
	json_decref(result->partitions);
	*result = (struct import_result){ 0 };
}

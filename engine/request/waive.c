/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers `waive`: an operator's word that ports which we cannot reach are down. */
#include <stdlib.h>
#include <strings.h>

#include "engine/ports/lingering.h"
#include "engine/request/request.h"
#include "lib/base/text.h"

/* The GUID of the switch that `selector` names, if it names one; else 0. */
static uint64_t switch_named(const struct policy *policy, const char *selector)
{
	uint64_t guid = 0;

	for (size_t i = 0; i < policy->switch_count; i++)
		if (strcasecmp(policy->switches[i].name, selector) == 0)
			return policy->switches[i].guid;
	return parse_u64(selector, &guid) ? guid : 0;
}

/* Appends GUIDs of ports and of switches, sorted. Returns false after an error. */
static bool select_all(const struct policy *policy, const json_t *selectors, struct buf *guids,
		       struct diags *diags)
{
	for (size_t i = 0; i < json_array_size(selectors); i++) {
		const char *selector = json_string_value(json_array_get(selectors, i));
		uint64_t guid = selector ? switch_named(policy, selector) : 0;
		struct guids ports = { 0 };

		if (guid)
			buf_add(guids, &guid, sizeof(guid));
		else if (policy_select(policy, selector ? selector : "", &ports, diags) == 0)
			buf_add(guids, ports.items, ports.count * sizeof(guid));
		array_free(&ports);
	}
	if (guids->failed)
		diag_no_memory(diags);
	else if (guids->length)
		qsort(guids->data, BUF_COUNT(guids, uint64_t), sizeof(uint64_t),
		      port_notes_compare);
	return !diags->errors;
}

static bool is_selected(const struct buf *guids, uint64_t guid)
{
	return guids->length && bsearch(&guid, guids->data, BUF_COUNT(guids, uint64_t),
					sizeof(guid), port_notes_compare);
}

/* Returns the names of the ports, or NULL with nothing waived. */
static json_t *waive_selected(struct plugin *plugin, const struct buf *guids)
{
	struct lingering all = lingering_all(plugin);
	json_t *names = json_array();
	uint64_t last = 0;

	for (size_t i = 0; names && i < all.count; i++) {
		struct lingering_key *key = &all.keys[i];
		struct buf name = { 0 };

		if (key->waived ||
		    !(is_selected(guids, key->guid) || is_selected(guids, key->switch_guid)))
			continue;
		if (key->guid != last) {
			policy_port_name(plugin->policy, key->guid, &name);
			names = json_append(names, json_take_text(&name));
		}
		last = key->guid;
	}
	for (size_t i = 0; names && i < all.count; i++)
		all.keys[i].waived |= is_selected(guids, all.keys[i].guid) ||
				      is_selected(guids, all.keys[i].switch_guid);
	return names;
}

enum verdict handle_waive(struct plugin *plugin, struct request *request)
{
	struct origin origin = request_origin(request, CAUSE_WAIVE);
	enum verdict verdict = VERDICT_FINDING;
	struct buf guids = { 0 };
	json_t *names;

	if (!origin.reason || !*origin.reason)
		return request_fail(request, VERDICT_TROUBLE,
				    "say with --reason how you know that these links are down");
	if (!require_master(plugin, request) ||
	    !select_all(plugin->policy, json_object_get(request->body, "names"), &guids,
			&request->diags)) {
		buf_free(&guids);
		return VERDICT_TROUBLE;
	}
	names = waive_selected(plugin, &guids);
	if (!names) {
		verdict = request_fail(request, VERDICT_TROUBLE, "out of memory");
	} else if (!json_array_size(names)) {
		request_fail(request, VERDICT_FINDING,
			     "none of these ports is out of reach with keys to give up: `ibtenant "
			     "status` lists those that are");
	} else {
		plugin->state_unsaved = true;
		record_event(plugin->log, "waive", json_pack("{sO}", "ports", names), &origin);
		verdict = carry_out(plugin, request, &origin, false);
		json_object_set(request->result, "waived", names);
	}
	json_decref(names);
	buf_free(&guids);
	return verdict;
}

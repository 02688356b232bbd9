/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers `waive`. */
#include "engine/request/waive.h"

#include <string.h>
#include <strings.h>

#include "engine/faults/faults.h"
#include "engine/ports/lingering.h"
#include "engine/shared/commit.h"
#include "engine/shared/roster.h"

/* The GUID of the switch that `selector` names, if it names one; else 0. */
static uint64_t switch_named(const struct policy *policy, const char *selector)
{
	uint64_t guid = 0;

	for (size_t i = 0; i < policy->switch_count; i++)
		if (strcasecmp(policy->switches[i].name, selector) == 0)
			return policy->switches[i].guid;
	return parse_u64(selector, &guid) ? guid : 0;
}

/* Whether the selector has the form of a switch port, as in "leaf01/35". */
static bool is_link(const char *selector)
{
	return selector && strchr(selector, '/');
}

/* Returns false if there is no such switch, or no number that a port could have. */
static bool parse_link(const struct policy *policy, const char *selector, uint64_t *switch_guid,
		       uint8_t *number)
{
	const char *slash = strrchr(selector, '/');
	struct buf name = { 0 };
	uint64_t parsed = 0;

	buf_add(&name, selector, (size_t)(slash - selector));
	*switch_guid = switch_named(policy, buf_text(&name));
	buf_free(&name);
	if (!parse_u64(slash + 1, &parsed) || !parsed || parsed > UINT8_MAX)
		return false;
	*number = (uint8_t)parsed;
	return *switch_guid;
}

/* A retired manager's host may have left the inventory already. */
static bool names_manager(const struct engine *engine, const char *selector)
{
	struct guids managers = { 0 };
	bool found;

	if (engine->shared && selector)
		roster_select(engine, selector, &managers);
	found = managers.count;
	array_free(&managers);
	return found;
}

/* Appends GUIDs of ports and of switches, sorted, and checks links. False after an error. */
static bool select_all(const struct engine *engine, const json_t *selectors, struct guids *guids,
		       struct diags *diags)
{
	const struct policy *policy = engine->policy;
	struct diags ignored = { 0 };

	for (size_t i = 0; i < json_array_size(selectors); i++) {
		const char *selector = json_string_value(json_array_get(selectors, i));
		uint64_t guid = selector ? switch_named(policy, selector) : 0;
		struct guids ports = { 0 };
		uint8_t number;

		if (is_link(selector)) {
			if (!parse_link(policy, selector, &guid, &number))
				diag_error(
					diags, NOWHERE,
					"\"%s\" is not a switch port: write SWITCH/NUMBER, with a "
					"switch of the inventory",
					selector);
		} else if (guid) {
			array_add(guids, guid);
		} else if (policy_select(policy, selector ? selector : "", &ports,
					 names_manager(engine, selector) ? &ignored : diags) == 0) {
			array_add_all(guids, ports.items, ports.count);
		}
		array_free(&ports);
	}
	diags_free(&ignored);
	if (guids->failed)
		diag_no_memory(diags);
	array_sort(guids, compare_guids);
	return !diags->errors;
}

static bool is_selected(const struct guids *guids, uint64_t guid)
{
	return array_find(guids, &guid, compare_guids);
}

/* Returns the names of the ports, or NULL with nothing waived. */
static json_t *waive_selected(struct engine *engine, const struct guids *guids)
{
	struct lingering all = lingering_all(engine);
	json_t *names = json_array();
	uint64_t last = 0;

	for (size_t i = 0; names && i < all.count; i++) {
		struct lingering_key *key = &all.keys[i];
		struct buf name = { 0 };

		if (key->waived ||
		    !(is_selected(guids, key->guid) || is_selected(guids, key->switch_guid)))
			continue;
		if (key->guid != last) {
			policy_port_name(engine->policy, key->guid, &name);
			names = json_append(names, json_take_text(&name));
		}
		last = key->guid;
	}
	for (size_t i = 0; names && i < all.count; i++)
		all.keys[i].waived |= is_selected(guids, all.keys[i].guid) ||
				      is_selected(guids, all.keys[i].switch_guid);
	return names;
}

/* Returns the links, and the switches outside the inventory, that it has waived. */
static json_t *waive_links(struct engine *engine, const json_t *selectors)
{
	json_t *names = json_array();

	for (size_t i = 0; names && i < json_array_size(selectors); i++) {
		const char *selector = json_string_value(json_array_get(selectors, i));
		uint64_t guid = switch_named(engine->policy, selector);
		uint8_t number = 0;
		bool applies = is_link(selector) ?
				       parse_link(engine->policy, selector, &guid, &number) :
				       guid && !policy_find_switch(engine->policy, guid);

		if (applies && faults_waive(engine, guid, number))
			names = json_append(names, json_text(selector));
	}
	return names;
}

/* Returns the managers that it has taken off the shared store's list. */
static json_t *waive_managers(struct engine *engine, const json_t *selectors)
{
	bool usable = engine->shared && !commit_obstacle(engine, NULL);
	json_t *names = json_array();
	struct guids guids = { 0 };

	for (size_t i = 0; usable && i < json_array_size(selectors); i++)
		roster_select(engine, json_string_value(json_array_get(selectors, i)), &guids);
	array_for_each(guid, &guids) {
		if (roster_presence(engine, *guid) != MANAGER_GONE)
			continue;
		roster_forget(engine, *guid);
		names = json_append(names, json_text(name_of_port(engine->policy, *guid).text));
	}
	array_free(&guids);
	return names;
}

/* Each kind has its own record, as only ports bear on isolation. NULL if there is no memory. */
static json_t *waive_on_record(struct engine *engine, const struct guids *guids,
			       const json_t *selectors, const struct origin *origin)
{
	json_t *ports = waive_selected(engine, guids);
	json_t *links = ports ? waive_links(engine, selectors) : NULL;
	json_t *managers = links ? waive_managers(engine, selectors) : NULL;
	json_t *names = json_array();

	if (json_array_size(ports))
		record_event(engine->log, "waive", json_pack("{sO}", "ports", ports), origin);
	if (json_array_size(links))
		record_event(engine->log, "waive_link", json_pack("{sO}", "links", links), origin);
	if (json_array_size(managers))
		record_event(engine->log, "waive_manager", json_pack("{sO}", "managers", managers),
			     origin);
	if (json_array_extend(names, ports) || json_array_extend(names, links) ||
	    json_array_extend(names, managers)) {
		json_decref(names);
		names = NULL;
	}
	json_decref(ports);
	json_decref(links);
	json_decref(managers);
	return names;
}

enum request_error handle_waive(struct engine *engine, struct request *request)
{
	struct origin origin = request_origin(request, CAUSE_WAIVE);
	const json_t *selectors = json_object_get(request->body, "names");
	struct guids guids = { 0 };
	json_t *names;

	if (!origin.reason || !*origin.reason)
		return request_fail(request, ERROR_BAD_REQUEST,
				    "say with --reason how you know that these links are down, or "
				    "are as they should be");
	if (!require_master(engine, request))
		return ERROR_NOT_MASTER;
	if (!select_all(engine, selectors, &guids, &request->diags)) {
		array_free(&guids);
		return ERROR_BAD_REQUEST;
	}
	names = waive_on_record(engine, &guids, selectors, &origin);
	array_free(&guids);
	if (!names)
		return request_fail(request, ERROR_NO_MEMORY, "out of memory");
	if (!json_array_size(names)) {
		json_decref(names);
		return request_fail(
			request, ERROR_NOT_FOUND,
			"none of these is a port that is out of reach with keys to give up, a "
			"link with an alarm, or a manager that is gone: `ibtenant status` lists "
			"those that are");
	}
	return request_round(
		request, (struct round_wish){ .origin = origin,
					      .more_result = json_pack("{so}", "waived", names) });
}

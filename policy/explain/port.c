/* SPDX-License-Identifier: BSD-2-Clause */
/* The policy lines behind a port's keys. */
#include "policy/explain.h"

#include <errno.h>

#include "lib/base/text.h"
#include "policy/isolated.h"

int explainer_open(struct explainer *explainer, const struct view *view)
{
	explainer->view = view;
	explainer->decisions = decide(view->policy, NULL, NULL, NULL);
	return explainer->decisions ? 0 : -ENOMEM;
}

void explainer_close(struct explainer *explainer)
{
	decisions_unref(explainer->decisions);
	explainer->decisions = NULL;
}

json_t *explain_place(struct place place)
{
	struct buf text = { 0 };

	buf_puts(&text, place.file ? place.file : "built in");
	if (place.file && place.line)
		buf_printf(&text, ":%u", place.line);
	return json_take_text(&text);
}

static bool grants(enum membership membership, uint16_t pkey)
{
	return membership == MEMBER_BOTH ||
	       membership == (pkey_is_full(pkey) ? MEMBER_FULL : MEMBER_LIMITED);
}

/* What only a fabric can tell: a port's type, and whether the subnet manager runs on it. */
static const struct place *keyword_place(const struct view *view, const struct view_port *port,
					 const struct partition *partition, uint16_t pkey)
{
	const bool applies[KEYWORD_COUNT] = {
		[KEYWORD_ALL] = true,
		[KEYWORD_ALL_CAS] = port->type == NODE_CA,
		[KEYWORD_ALL_SWITCHES] = port->type == NODE_SWITCH,
		[KEYWORD_ALL_ROUTERS] = port->type == NODE_ROUTER,
		[KEYWORD_SELF] = port->guid == view->sm_guid,
	};

	for (size_t i = KEYWORD_COUNT; partition && i-- > 0;)
		if (applies[i] && grants(partition->keywords[i].membership, pkey))
			return &partition->keywords[i].place;
	return NULL;
}

static const struct place *decided_place(const struct decision *decision, uint16_t pkey)
{
	for (size_t i = 0; decision && decision->rules && i < decision->pkeys.count; i++)
		if (decision->pkeys.keys[i] == pkey ||
		    decision->pkeys.keys[i] == (pkey | PKEY_FULL))
			return &decision->rules[i].place;
	return NULL;
}

json_t *explain_rule(const struct explainer *explainer, const struct view_port *port, uint16_t pkey)
{
	const struct view *view = explainer->view;
	const struct place *place = NULL;

	if (!pkeys_contain(port->decided, pkey))
		return json_null();
	if (!port_is_quarantined(port->status))
		place = decided_place(decisions_find(explainer->decisions, port->guid), pkey);
	if (!place)
		place = keyword_place(view, port, policy_find_pkey(view->policy, pkey_base(pkey)),
				      pkey);
	if (place)
		return explain_place(*place);
	return pkey_base(pkey) == PKEY_DEFAULT ? explain_place(NOWHERE) : json_null();
}

json_t *explain_key(const struct policy *policy, uint16_t pkey)
{
	const struct partition *partition = policy_find_pkey(policy, pkey_base(pkey));

	return json_pack("{so so so}", "pkey", json_pkey(pkey_base(pkey)), "partition",
			 json_text(partition ? partition->name : NULL), "kind",
			 json_text(partition ? partition_noun(partition) : NULL));
}

json_t *explain_port_name(const struct policy *policy, uint64_t guid)
{
	const struct inventory_switch *known_switch = policy_find_switch(policy, guid);
	struct buf name = { 0 };

	if (known_switch)
		return json_text(known_switch->name);
	policy_port_name(policy, guid, &name);
	return json_take_text(&name);
}

const char *explain_quarantine_fix(enum port_status status)
{
	static const struct {
		enum port_status status;
		const char *fix;
	} fixes[] = {
		{ PORT_UNKNOWN,
		  "if the card belongs here, add it with 'ibtenant enroll --update'" },
		{ PORT_MISPLACED,
		  "cable the card to its pin, or change its 'at' in the inventory" },
		{ PORT_DUPLICATE, "unplug the card that has taken another's GUID" },
		{ PORT_REFUSED,
		  "'ibtenant check --topology FILE' says why its keys cannot be given" },
		{ PORT_ISOLATED, "'ibtenant status' says why; 'ibtenant release' ends it" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(fixes); i++)
		if (fixes[i].status == status)
			return fixes[i].fix;
	return NULL;
}

json_t *explain_isolated(const struct policy *policy, const struct guids *ports)
{
	json_t *list = ports->failed ? NULL : json_array();

	for (size_t i = 0; i < policy->isolated_count; i++)
		if (isolated_overlap(&policy->isolated[i], ports))
			list = json_append(list, isolated_to_json(&policy->isolated[i]));
	return list;
}

static json_t *explain_entry(const struct explainer *explainer, const struct view_port *port,
			     uint16_t pkey)
{
	json_t *entry = explain_key(explainer->view->policy, pkey);

	entry = json_with(entry, "membership", json_text(pkey_is_full(pkey) ? "full" : "limited"));
	entry = json_with(entry, "rule", explain_rule(explainer, port, pkey));
	entry = json_with(entry, "decided", json_boolean(pkeys_contain(port->decided, pkey)));
	return json_with(entry, "seen",
			 port->observed ? json_boolean(pkeys_contain(port->seen, pkey)) :
					  json_null());
}

json_t *explain_port(const struct explainer *explainer, const struct view_port *port)
{
	json_t *entries = json_array();

	for (size_t i = 0; i < port->decided.count; i++)
		if (pkey_base(port->decided.keys[i]))
			entries = json_append(
				entries, explain_entry(explainer, port, port->decided.keys[i]));
	for (size_t i = 0; port->observed && i < port->seen.count; i++) {
		uint16_t pkey = port->seen.keys[i];

		if (pkey_base(pkey) && !pkeys_contain(port->decided, pkey))
			entries = json_append(entries, explain_entry(explainer, port, pkey));
	}
	return entries;
}

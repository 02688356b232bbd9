/* SPDX-License-Identifier: BSD-2-Clause */
/* A diagnosis as JSON. */
#include "cli/diagnose/diagnosis.h"
#include "lib/base/text.h"
#include "policy/explain.h"

static const char *const effect_names[] = {
	[EFFECT_FAULT] = "fault",
	[EFFECT_UNKNOWN] = "unknown",
	[EFFECT_WARNING] = "warning",
};

static const char *const kind_names[] = {
	[FINDING_ISOLATED] = "isolated",
	[FINDING_TENANTS] = "tenants",
	[FINDING_SWITCH_MISSING] = "switch_missing",
	[FINDING_CABLING] = "cabling",
	[FINDING_HOST_OFF] = "host_off",
	[FINDING_PORT_DOWN] = "port_down",
	[FINDING_QUARANTINE] = "quarantine",
	[FINDING_NOT_ACTIVE] = "not_active",
	[FINDING_PKEY] = "pkey",
	[FINDING_ROUTE] = "route",
	[FINDING_SL] = "sl",
	[FINDING_MTU] = "mtu",
	[FINDING_DEGRADED] = "link_degraded",
	[FINDING_ERRORS] = "link_errors",
	[FINDING_LINK_DOWN] = "link_down",
	[FINDING_UNREAD] = "unread",
};

/* True, false, or null for "cannot tell", given the first cause or NULL. */
static json_t *works(const struct finding *first)
{
	if (first && first->effect == EFFECT_UNKNOWN)
		return json_null();
	return json_boolean(!first || first->effect == EFFECT_WARNING);
}

static json_t *integer_or_null(json_int_t value)
{
	return value ? json_integer(value) : json_null();
}

static json_t *switches_on(struct diagnosis *run, const struct route_hops *path)
{
	json_t *names = path->count ? json_array() : json_null();

	for (size_t i = 1; i < path->count; i++)
		names = json_append(names, json_text(switch_label(run, path->items[i]->node)));
	return names;
}

static json_t *rail_to_json(struct diagnosis *run, const struct rail *rail)
{
	json_t *object = json_object();

	object = json_with(object, "from", explain_port_name(run->policy, rail->ends[0]->guid));
	object = json_with(object, "to", explain_port_name(run->policy, rail->ends[1]->guid));
	object = json_with(object, "works", works(rail->first));
	object = json_with(object, "cause",
			   json_text(rail->first ? kind_names[rail->first->kind] : NULL));
	object = json_with(object, "rate_mbps", integer_or_null(rail->rate_mbps));
	object = json_with(object, "pkey", rail->pkey ? json_pkey(rail->pkey) : json_null());
	object = json_with(object, "sl",
			   rail->sls_known ?
				   json_integer(run->sl == NO_SL ? (int)rail_sl(rail) : run->sl) :
				   json_null());
	object = json_with(object, "mtu", integer_or_null(rail->mtu));
	object = json_with(object, "route", switches_on(run, &rail->paths[0]));
	return json_with(object, "route_back", switches_on(run, &rail->paths[1]));
}

/* What jobs are to set, by the first rail that shows it; null if none does. */
static json_t *sl_to_json(const struct diagnosis *run)
{
	const struct rail *first = NULL;
	unsigned int blocked = 0;
	json_t *list;

	array_for_each(rail, &run->rails) {
		first = first || !rail->sls_known ? first : rail;
		blocked |= rail->blocked_sls;
	}
	if (!first)
		return json_null();
	list = json_array();
	for (int sl = 0; sl < SERVICE_LEVELS; sl++)
		if (blocked >> sl & 1)
			list = json_append(list, json_integer(sl));
	return json_pack(
		"{si so so so}", "right", (int)rail_sl(first), "class",
		json_text(first->partition && first->partition->qos ? first->partition->qos->name :
								      NULL),
		"given", run->sl == NO_SL ? json_null() : json_integer(run->sl), "blocked", list);
}

json_t *diagnosis_to_json(struct diagnosis *run, const char *from, const char *to)
{
	json_t *causes = json_array(), *rails = json_array(), *result;

	array_sort(&run->findings, compare_findings);
	array_for_each(item, &run->findings) {
		const struct finding *cause = *item;

		causes = json_append(
			causes,
			json_pack("{ss ss so so so sI}", "kind", kind_names[cause->kind], "effect",
				  effect_names[cause->effect], "subject", json_text(cause->subject),
				  "message", json_text(cause->message), "fix",
				  json_text(cause->fix), "rails", (json_int_t)cause->rails));
	}
	array_for_each(rail, &run->rails)
		rails = json_append(rails, rail_to_json(run, rail));
	result = json_pack("{so so so so so so so sb}", "works",
			   works(run->findings.count ? run->findings.items[0] : NULL), "from",
			   json_text(from), "to", json_text(to), "causes", causes, "sl",
			   sl_to_json(run), "rails", rails, "neighbours",
			   integer_or_null((json_int_t)run->neighbours), "plugin",
			   run->alarms != NULL);
	if (!run->failed)
		return result;
	json_decref(result);
	return NULL;
}

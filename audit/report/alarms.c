/* SPDX-License-Identifier: BSD-2-Clause */
/* What each kind of alarm means for the evidence, in an auditor's words. */
#include <string.h>

#include "audit/report/report.h"
#include "lib/base/text.h"

static const struct alarm_kind {
	const char *kind;
	enum alarm_weight weight;
	const char *meaning;
} kinds[] = {
	{ "quarantine", ALARM_HARMLESS, "a card was denied every tenant's keys" },
	{ "policy_rejected", ALARM_HARMLESS,
	  "a change was refused, and the policy stayed as it was" },
	{ "unconfirmed", ALARM_HARMLESS, "a port did not read back as decided" },
	{ "switch_missing", ALARM_HARMLESS, "a switch was down or out of reach" },
	{ "port_down", ALARM_HARMLESS, "a port was down while its host was running" },
	{ "link_down", ALARM_HARMLESS, "a link between two switches was down" },
	{ "link_degraded", ALARM_HARMLESS, "a link ran below its speed" },
	{ "link_errors", ALARM_HARMLESS, "a link had transmission errors" },
	{ "store_unavailable", ALARM_HARMLESS,
	  "the managers' shared store was out of reach, so new grants waited" },
	{ "no_epoch", ALARM_HARMLESS,
	  "the master did not hold the managers' shared store, so new grants waited" },
	{ "manager_gone", ALARM_HARMLESS, "a standby subnet manager was down" },
	{ "manager_behind", ALARM_HARMLESS, "a standby subnet manager lacked the latest changes" },
	{ "cut_off", ALARM_BLINDING,
	  "ports were out of the subnet manager's sight, with their keys" },
	{ "second_master", ALARM_BLINDING, "a second subnet manager acted as master" },
	{ "duplicate_guid", ALARM_BLINDING,
	  "two cards claimed one identity, which stalled all changes" },
	{ "frozen", ALARM_QUALIFYING,
	  "the subnet manager could not tell who owned some ports, and gave them no new keys" },
	{ "state_restored", ALARM_QUALIFYING,
	  "the subnet manager ran on state that was out of date" },
	{ "store_restored", ALARM_QUALIFYING,
	  "the managers' shared store was out of date, and may have lost changes" },
	{ "change_dropped", ALARM_QUALIFYING,
	  "a change that one subnet manager had accepted was dropped for another's" },
	{ "foreign_sm", ALARM_QUALIFYING,
	  "a subnet manager that the policy does not allow was running" },
	{ "foreign_switch", ALARM_QUALIFYING, "an unknown switch was cabled in a host's place" },
	{ "port_disabled", ALARM_QUALIFYING,
	  "a switch port was disabled to shut out a duplicate card" },
	{ "bad_device", ALARM_QUALIFYING, "a device gave impossible answers" },
	{ "recurring_drift", ALARM_QUALIFYING,
	  "someone else changed a port's keys again and again" },
	{ "fabric_differs", ALARM_QUALIFYING, "a standby found other keys than its policy gives" },
	{ "reservation", ALARM_QUALIFYING, "routes did not keep to reserved spines" },
	{ "no_policy", ALARM_QUALIFYING, "no policy was in force, so the fabric was closed" },
	{ "rollback_incomplete", ALARM_QUALIFYING,
	  "a change that was undone left ports with no owner" },
	{ "rollback_failed", ALARM_QUALIFYING,
	  "a change that nobody confirmed could not be undone" },
	{ "timer_dropped", ALARM_QUALIFYING, "a change was neither confirmed nor undone" },
	{ "sweep_stuck", ALARM_QUALIFYING,
	  "the subnet manager could not finish looking at the fabric" },
	{ "log_unwritable", ALARM_QUALIFYING, "the audit log could not be written" },
	{ "log_unsigned", ALARM_QUALIFYING, "the audit log could not be signed" },
	{ "log_damaged", ALARM_QUALIFYING, "the subnet manager found its audit log damaged" },
	{ "state_unwritable", ALARM_QUALIFYING, "the subnet manager could not save its state" },
	{ "state_damaged", ALARM_QUALIFYING, "the subnet manager found its saved state damaged" },
	{ "state_exposed", ALARM_QUALIFYING, "other users could read the subnet manager's state" },
	{ "closed", ALARM_QUALIFYING,
	  "the subnet manager closed the fabric, as it could not go on" },
};

static const struct alarm_kind *find(const char *kind)
{
	static const struct alarm_kind service = {
		"", ALARM_QUALIFYING, "bandwidth shares or routes were not as the policy asks"
	};
	static const struct alarm_kind other = {
		"", ALARM_QUALIFYING, "the subnet manager reported a fault that needed an operator"
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (strcmp(kind, kinds[i].kind) == 0)
			return &kinds[i];
	return strncmp(kind, "qos", 3) == 0 || strncmp(kind, "rout", 4) == 0 ? &service : &other;
}

const char *alarm_meaning(const char *kind)
{
	return find(kind)->meaning;
}

enum alarm_weight alarm_weigh(const char *kind)
{
	return find(kind)->weight;
}

static bool reaches_any(const struct stint *stint, const struct stint_list *others)
{
	array_for_each(other, others)
		if ((*other)->from < stint->until && (*other)->until > stint->from &&
		    pkeys_reach(*stint->state->keys[BASIS_READ],
				*(*other)->state->keys[BASIS_READ]))
			return true;
	return past_may_reach(stint, others);
}

/* Whether a port that was held under the alarm was the tenant's, or could reach it. */
static bool hold_concerns(const struct past *past, const struct standing_alarm *alarm,
			  const struct party *tenant)
{
	struct stint_list own = { 0 };
	bool found = false;

	array_for_each(stint, &past->stints)
		if (stint->state->party == tenant)
			push(&own, stint);
	array_for_each(stint, &past->stints) {
		int64_t from = stint->from > past->from ? stint->from : past->from;
		int64_t until = stint->until <= past->to ? stint->until : past->to + 1;

		if (!found && stint->state->held && from < until &&
		    spans_find(&alarm->spans, from, until))
			found = stint->state->party == tenant || reaches_any(stint, &own);
	}
	array_free(&own);
	return found;
}

/* A kind that is not named here concerns everyone, as the log cannot rule any tenant out. */
bool alarm_concerns(const struct past *past, const struct standing_alarm *alarm,
		    const struct party *tenant)
{
	const char *kind = alarm->kind;

	if (text_is(kind, "frozen") || text_is(kind, "rollback_incomplete"))
		return hold_concerns(past, alarm, tenant);
	/* One tenant's routes may have crossed the spines of any other. */
	if (text_is(kind, "reservation"))
		return tenant->reserves_spines;
	/* The change stays in force, and is judged by its keys like any other. */
	return !text_is(kind, "rollback_failed") && !text_is(kind, "timer_dropped");
}

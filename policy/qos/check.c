/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds QoS classes that cannot work as they are written. */
#include <strings.h>

#include "policy/qos/qos.h"
#include "policy/routing/routing.h"

static struct place last_class(const struct policy *policy)
{
	return policy->classes[policy->class_count - 1].place;
}

static void check_shares(const struct policy *policy, struct diags *diags)
{
	struct place place = NOWHERE;
	struct buf terms = { 0 };
	unsigned int total = 0;

	for (size_t i = 0; i < policy->class_count; i++) {
		const struct qos_class *class = &policy->classes[i];

		if (class->high_priority)
			continue;
		if (!class->share)
			diag_error(
				diags, class->place,
				"the lane of QoS class \"%s\" would have no weight, and weight 0 "
				"is not a filter: its traffic would stall; give it a share",
				class->name);
		buf_printf(&terms, "%s%s %u%%", terms.length ? ", " : "", class->name,
			   class->share);
		total += class->share;
		place = class->place;
	}
	if (total > 100)
		diag_error(diags, place,
			   "the QoS shares add up to %u%% (%s), which is over 100%%; lower them, "
			   "and leave some for SL 0",
			   total, buf_text(&terms));
	else if (total == 100)
		diag_warning(diags, place,
			     "the QoS shares add up to 100%% (%s), so SL 0, which carries "
			     "management and all traffic without a class, gets only the minimum of "
			     "1%%; lower a share to leave it more",
			     buf_text(&terms));
	buf_free(&terms);
}

static void check_usual_lanes(const struct policy *policy, struct diags *diags)
{
	size_t count = policy->class_count;

	if (count >= ASSUMED_DATA_LANES)
		diag_error(diags, last_class(policy),
			   "SL 0 and %zu QoS classes need %zu virtual lanes, but switches usually "
			   "have only %u, and cards %u; merge classes, or check against the live "
			   "fabric",
			   count, count + 1, ASSUMED_DATA_LANES, QOS_USUAL_HCA_LANES);
	else if (count >= QOS_USUAL_HCA_LANES)
		diag_warning(diags, last_class(policy),
			     "SL 0 and %zu QoS classes need %zu virtual lanes, but cards usually "
			     "have only %u; merge classes, or give the cards more (NUM_OF_VL_P1 on "
			     "a ConnectX) and check against the live fabric",
			     count, count + 1, QOS_USUAL_HCA_LANES);
}

static void check_lanes(const struct decisions *decisions, struct diags *diags)
{
	const struct policy *policy = decisions->policy;
	struct qos_shortage shortage = qos_find_shortage(decisions);
	struct buf what = { 0 };

	if (!shortage.example) {
		if (!qos_lanes_are_known(decisions))
			check_usual_lanes(policy, diags);
		return;
	}

	qos_describe_shortage(policy, &shortage, &what);
	/* Root on a host can shrink its HCA. That must not block changes to everyone's keys. */
	if (shortage.trunks || shortage.hcas * 2 > shortage.assigned_hcas)
		diag_error(
			diags, last_class(policy),
			"%s; merge or remove classes, or raise max_op_vls in opensm.conf if that "
			"is the limit",
			buf_text(&what));
	else
		diag_warning(
			diags, last_class(policy),
			"%s; on such a link the classes left over share the lane of SL 0: give "
			"the card more lanes, or merge classes",
			buf_text(&what));
	buf_free(&what);
}

static void check_engine(const char *name, struct place place, const char *where,
			 struct diags *diags)
{
	static const char *const engines[] = { "lash", "dfsssp", "nue", "torus-2QoS" };

	for (size_t i = 0; i < ARRAY_SIZE(engines); i++)
		if (!strcasecmp(name, engines[i]))
			diag_error(
				diags, place,
				"routing engine %s, selected in %s, needs the service levels "
				"for itself to avoid deadlock, so it cannot run with QoS classes; "
				"choose another engine, or remove the classes",
				engines[i], where);
}

static void check_engines(const struct policy *policy, const char *configured, struct diags *diags)
{
	const struct routing_choice *routing = &policy->routing;
	char name[ENGINE_NAME_SIZE];

	for (size_t i = 0; i < routing->engine_count; i++)
		check_engine(routing->engines[i], routing->place, "the policy", diags);
	while (!routing->engine_count && routing_next_engine(&configured, name))
		check_engine(name, policy->classes[0].place, "opensm.conf", diags);
}

/* Checks an SL that is stated as a number, on a partition or on one of its groups. */
static void check_level(const struct policy *policy, const struct partition *partition, uint8_t sl,
			struct place place, struct diags *diags)
{
	if (!sl || (partition->qos && partition->qos->sl == sl))
		return;
	for (size_t i = 0; i < policy->class_count; i++) {
		const struct qos_class *class = &policy->classes[i];

		if (class->sl != sl)
			continue;
		if (class->police && class->police_stated)
			diag_error(
				diags, place,
				"\"%s\" uses SL %u, which belongs to the policed QoS class \"%s\", "
				"so its traffic would be dropped; choose another SL, or join the "
				"class with qos = \"%s\"",
				partition->name, sl, class->name, class->name);
		else if (class->police)
			diag_note(diags, place,
				  "\"%s\" uses SL %u, which belongs to QoS class \"%s\", so the "
				  "class is not policed at its members; to keep them out, choose "
				  "another SL",
				  partition->name, sl, class->name);
		return;
	}
	diag_warning(
		diags, place,
		"\"%s\" uses SL %u, which no QoS class has, so it shares the lane of SL 0; for "
		"a lane of its own, add a class with sl = %u",
		partition->name, sl, sl);
}

static void check_partition(const struct policy *policy, const struct partition *partition,
			    struct diags *diags)
{
	check_level(policy, partition, partition->sl, partition->place, diags);
	for (size_t i = 0; i < partition->group_count; i++) {
		const struct multicast_group *group = &partition->groups[i];
		struct place place = group->place.file ? group->place : partition->place;

		if (group->sl == partition->sl)
			continue;
		if (partition->qos && partition->ipoib && i == 0)
			diag_error(diags, place,
				   "the IPoIB group of \"%s\" and its QoS class \"%s\" disagree on "
				   "the service level: %u and %u; remove the group's sl",
				   partition->name, partition->qos->name, group->sl, partition->sl);
		else
			check_level(policy, partition, group->sl, place, diags);
	}
}

void qos_check(const struct decisions *decisions, const char *configured_engines,
	       struct diags *diags)
{
	const struct policy *policy = decisions->policy;

	if (!policy->class_count)
		return;
	check_shares(policy, diags);
	check_lanes(decisions, diags);
	check_engines(policy, configured_engines, diags);
	for (size_t i = 0; i < policy->partition_count; i++)
		check_partition(policy, &policy->partitions[i], diags);
}

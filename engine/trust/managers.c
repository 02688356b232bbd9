/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells partners from strangers among the subnet managers. */
#include "engine/trust/managers.h"

#include "engine/core/alarm.h"
#include "engine/ports/ports.h"

struct claimant claimant_of(const struct fabric_port *endport)
{
	const struct fabric_port *edge = fabric_edge_port(endport);

	return (struct claimant){ endport->guid, endport->node->type, edge ? edge->node->guid : 0,
				  edge ? edge->number : 0 };
}

static int compare_guid_to_member(const void *guid, const void *member)
{
	return COMPARE(*(const uint64_t *)guid, ((const struct member *)member)->port->guid);
}

static enum membership default_membership(const struct policy *policy, struct claimant who)
{
	const struct partition *partition = policy_default_partition(policy);
	size_t at = lower_bound(&who.guid, partition->members, partition->member_count,
				sizeof(struct member), compare_guid_to_member);
	enum keyword of_type = KEYWORD_ALL_CAS;

	if (at < partition->member_count && partition->members[at].port->guid == who.guid)
		return partition->members[at].membership;
	if (who.type != NODE_CA)
		of_type = who.type == NODE_SWITCH ? KEYWORD_ALL_SWITCHES : KEYWORD_ALL_ROUTERS;
	return partition->keywords[partition->keywords[of_type].membership ? of_type : KEYWORD_ALL]
		.membership;
}

/* From the policy alone: there are no decisions on a standby, or during discovery. */
bool may_manage(const struct policy *policy, struct claimant who)
{
	const struct inventory_port *port = policy_find_port(policy, who.guid);

	if (policy_isolation(policy, port, who.switch_guid, who.switch_port))
		return false;
	if (port && port->at &&
	    (port->at->guid != who.switch_guid || port->at_port != who.switch_port))
		return false;
	if (port && (port->management || port->tenant))
		return port->management;
	/* A policy that replaces the default partition names its managers there. */
	return default_membership(policy, who) >= MEMBER_FULL;
}

bool is_foreign_manager(const struct engine *engine, struct claimant who)
{
	/* With no policy there is nothing to tell a partner from a stranger by. */
	return engine->state.in_force && who.guid != engine_settings(engine).sm_guid &&
	       !may_manage(engine->policy, who);
}

static void raise_foreign(struct engine *engine, struct claimant who)
{
	bool isolated = policy_isolation(engine->policy, policy_find_port(engine->policy, who.guid),
					 who.switch_guid, who.switch_port);
	struct buf name = { 0 }, at = { 0 };

	policy_port_name(engine->policy, who.guid, &name);
	if (who.switch_guid)
		switch_port_name(engine->policy, who.switch_guid, who.switch_port, &at);
	alarm_raise(engine, ALARM_FOREIGN_SM, buf_text(&name),
		    isolated ? "stop it, as its host is isolated; or run `ibtenant release`" :
			       "stop it, or add its host to `management`; set a secret sm_key and "
			       "m_key",
		    "a subnet manager outside management runs on %s%s%s", buf_text(&name),
		    who.switch_guid ? " at " : "", buf_text(&at));
	buf_free(&name);
	buf_free(&at);
}

void managers_review(struct engine *engine, const struct fabric *fabric)
{
	engine->foreign_managers = 0;
	alarms_review(engine, ALARM_FOREIGN_SM);
	for (size_t i = 0; i < fabric->endport_count; i++) {
		const struct fabric_port *port = fabric->endports[i];

		if (!port->is_sm || !is_foreign_manager(engine, claimant_of(port)))
			continue;
		engine->foreign_managers++;
		raise_foreign(engine, claimant_of(port));
	}
	alarms_settle(engine, ALARM_FOREIGN_SM);
}

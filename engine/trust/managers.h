/* SPDX-License-Identifier: BSD-2-Clause */
/* Which ports may run a subnet manager. */
#ifndef IBTENANT_ENGINE_TRUST_MANAGERS_H
#define IBTENANT_ENGINE_TRUST_MANAGERS_H

#include "engine/core/core.h"

/* An endport, and where it is cabled. */
struct claimant {
	uint64_t guid;
	enum node_type type;
	uint64_t switch_guid; /* 0 if it is not cabled to a switch */
	uint8_t switch_port;
};

struct claimant claimant_of(const struct fabric_port *endport);
/* No other port may be sent SMInfo, as its host would read the M_Key in the header. */
bool may_manage(const struct policy *policy, struct claimant who);
/* Whether a manager on that port would be neither ours nor a partner. */
bool is_foreign_manager(const struct engine *engine, struct claimant who);

/* Restates engine->foreign_managers and its alarms from a fabric. */
void managers_review(struct engine *engine, const struct fabric *fabric);

#endif

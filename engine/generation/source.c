/* SPDX-License-Identifier: BSD-2-Clause */
/* What all kinds of generated source have in common. */
#include "engine/generation/source.h"

#include "engine/generation/generation.h"

void source_record(struct engine *engine, const struct source_kind *kind, const char *action,
		   const struct partition *tenant, const struct origin *origin)
{
	json_t *fields = kind->to_json(tenant);

	fields = json_with(fields, "action", json_string(action));
	fields = json_with(fields, "tenant", json_text(tenant->name));
	record_event(engine->log, kind->name, fields, origin);
}

bool sources_remove(struct engine *engine, const struct source_kind *kind,
		    const struct tenants *tenants, const char *action, const struct origin *origin,
		    struct diags *diags)
{
	/* The tenants are part of the policy that is about to be replaced. */
	struct policy *old = policy_ref(engine->policy);
	struct bundle *bundle =
		tenants->failed ? NULL : kind->remove(old, tenants->items, tenants->count);
	bool removed = generation_adopt_regardless(engine, bundle, origin, diags);

	if (!bundle)
		diag_no_memory(diags);
	for (size_t i = 0; removed && i < tenants->count; i++)
		source_record(engine, kind, action, tenants->items[i], origin);
	bundle_unref(bundle);
	policy_unref(old);
	return removed;
}

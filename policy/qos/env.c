/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells a tenant's jobs their SL, their key and their IPoIB interfaces. */
#include "policy/qos/env.h"

#include <stdio.h>

#include "lib/base/text.h"

/* NCCL takes the key's index and UCX its value. NVSHMEM always uses index 0. */
static json_t *variables(const struct partition *tenant)
{
	char sl[4], pkey[8];

	snprintf(sl, sizeof(sl), "%u", tenant->sl);
	snprintf(pkey, sizeof(pkey), "0x%04x", tenant->pkey);
	return json_pack("{ss ss ss ss ss}", "NCCL_IB_PKEY", "0", "NCCL_IB_SL", sl, "NVSHMEM_IB_SL",
			 sl, "UCX_IB_PKEY", pkey, "UCX_IB_SL", sl);
}

/* Linux puts the key at index 0 on the parent interface, and names a child after its full key. */
static json_t *add_interface(json_t *list, const struct partition *partition)
{
	char name[16] = "ib0";

	if (!partition->ipoib)
		return list;
	if (partition->kind != PARTITION_TENANT)
		snprintf(name, sizeof(name), "ib0.%04x", partition->pkey | PKEY_FULL);
	return json_append(list, json_pack("{so so si ss}", "partition", json_text(partition->name),
					   "pkey", json_pkey(partition->pkey), "sl", partition->sl,
					   "interface", name));
}

json_t *qos_env_json(const struct policy *policy, const struct partition *tenant)
{
	json_t *interfaces = add_interface(json_array(), tenant);

	for (size_t i = 0; i < tenant->use_count; i++)
		interfaces = add_interface(interfaces, tenant->uses[i]);
	for (size_t i = 0; i < policy->partition_count; i++)
		if (policy->partitions[i].owner &&
		    partition_bridges(&policy->partitions[i], tenant))
			interfaces = add_interface(interfaces, &policy->partitions[i]);
	interfaces = add_interface(interfaces, policy_find_pkey(policy, PKEY_DEFAULT));
	return json_pack("{so so si so si so so}", "name", json_text(tenant->name), "qos",
			 json_text(tenant->qos ? tenant->qos->name : NULL), "sl", tenant->sl,
			 "pkey", json_pkey(tenant->pkey), "pkey_index", 0, "env", variables(tenant),
			 "ipoib", interfaces);
}

void qos_env_format(const json_t *settings, struct buf *out)
{
	const char *class = json_member_text(settings, "qos", NULL), *variable;
	json_t *value;
	size_t i;

	buf_printf(out, "# Tenant %s: key %s at index 0, SL %d (%s%s)\n",
		   json_member_text(settings, "name", ""), json_member_text(settings, "pkey", ""),
		   (int)json_member_integer(settings, "sl", 0),
		   class ? "QoS class " : "no QoS class", class ? class : "");
	json_object_foreach(json_object_get(settings, "env"), variable, value)
		buf_printf(out, "export %s=%s\n", variable, json_string_value(value));
	json_array_foreach(json_object_get(settings, "ipoib"), i, value) {
		if (!i)
			buf_puts(out, "# IPoIB, where ib0 stands for the card's own interface:\n");
		buf_printf(out, "#   %-9s %s, key %s, SL %d\n",
			   json_member_text(value, "interface", ""),
			   json_member_text(value, "partition", ""),
			   json_member_text(value, "pkey", ""),
			   (int)json_member_integer(value, "sl", 0));
	}
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* The sections of the policy language, and the settings that each takes. */
#include "policy/syntax/syntax.h"

#define F(name) FIELD_BIT(FIELD_##name)
#define IPOIB_FIELDS (F(IPOIB) | F(MTU) | F(RATE))
#define GROUP_FIELDS (F(MTU) | F(RATE) | F(SL) | F(SCOPE) | F(QKEY) | F(TCLASS) | F(FLOW_LABEL))

const struct section_rule section_rules[SECTION_KINDS] = {
	[SECTION_FILE] = { "", F(VERSION), .parent = SECTION_KINDS },
	[SECTION_SWITCH] = { "switch", F(GUID), .titled = true },
	[SECTION_HOST] = { "host", 0, .titled = true },
	[SECTION_PORT] = { "port", F(GUID) | F(AT), .parent = SECTION_HOST, .titled = true },
	[SECTION_MANAGEMENT] = { "management", F(HOSTS) | IPOIB_FIELDS, .titled = false },
	[SECTION_TENANT] = { "tenant",
			     F(PKEY) | F(HOSTS) | F(LIMITED) | F(USES) | F(QOS) | F(SPINES) |
				     IPOIB_FIELDS,
			     .titled = true },
	[SECTION_SHARE] = { "share", F(PKEY) | F(HOSTS) | F(GUESTS) | F(QOS) | IPOIB_FIELDS,
			    .parent = SECTION_TENANT, .titled = true },
	[SECTION_SERVICE] = { "service", F(PKEY) | F(HOSTS) | F(QOS) | IPOIB_FIELDS,
			      .titled = true },
	[SECTION_PARTITION] = { "partition",
				F(PKEY) | F(FULL) | F(LIMITED) | F(BOTH) | F(INDEX0) | F(BRIDGES) |
					F(QOS) | F(IPOIB) | GROUP_FIELDS,
				.titled = true },
	[SECTION_GROUP] = { "group", GROUP_FIELDS, .parent = SECTION_PARTITION, .titled = true },
	[SECTION_QOS] = { "qos", F(SHARE) | F(PRIORITY) | F(POLICE) | F(SL), .titled = true },
	[SECTION_ROUTING] = { "routing", F(ENGINE) | F(ROOTS), .titled = false },
	[SECTION_NEVER] = { "never", F(FROM) | F(FROM_ALL_BUT) | F(TO), .titled = true },
	[SECTION_MUST] = { "must", F(FROM) | F(TO), .titled = true },
	[SECTION_LEASES] = { "leases",
			     F(PKEYS) | F(HOSTS) | F(USES) | F(MAY_USE) | F(QOS) | F(MTU) | F(RATE),
			     .titled = false },
	[SECTION_LEASE] = { "lease",
			    F(PKEY) | F(HOSTS) | F(USES) | F(WANTS) | F(JOB) | F(USER) |
				    F(EXPIRES) | F(OWNER),
			    .titled = true, .generated = true },
	[SECTION_SERVICE_LEVEL] = { "service_level", F(SL), .titled = true, .generated = true },
};

const struct field_rule field_rules[FIELD_COUNT] = {
	[FIELD_VERSION] = { "version", .list = false },
	[FIELD_GUID] = { "guid", .list = false },
	[FIELD_AT] = { "at", .list = false },
	[FIELD_PKEY] = { "pkey", .list = false },
	[FIELD_PKEYS] = { "pkeys", .list = false },
	[FIELD_HOSTS] = { "hosts", .list = true },
	[FIELD_FULL] = { "full", .list = true },
	[FIELD_LIMITED] = { "limited", .list = true },
	[FIELD_BOTH] = { "both", .list = true },
	[FIELD_INDEX0] = { "index0", .list = true },
	[FIELD_BRIDGES] = { "bridges", .list = true },
	[FIELD_GUESTS] = { "guests", .list = true },
	[FIELD_USES] = { "uses", .list = true },
	[FIELD_MAY_USE] = { "may_use", .list = true },
	[FIELD_WANTS] = { "wants", .list = true },
	[FIELD_QOS] = { "qos", .list = false },
	[FIELD_SPINES] = { "spines", .list = true },
	[FIELD_IPOIB] = { "ipoib", .list = false },
	[FIELD_MTU] = { "mtu", .list = false },
	[FIELD_RATE] = { "rate", .list = false },
	[FIELD_SL] = { "sl", .list = false, .most = 15 },
	[FIELD_SCOPE] = { "scope", .list = true, .least = 1, .most = 15 },
	[FIELD_QKEY] = { "qkey", .list = false, .most = UINT32_MAX },
	[FIELD_TCLASS] = { "tclass", .list = false, .most = UINT8_MAX },
	[FIELD_FLOW_LABEL] = { "flow_label", .list = false, .most = 0xfffff },
	[FIELD_SHARE] = { "share", .list = false },
	[FIELD_PRIORITY] = { "priority", .list = false },
	[FIELD_POLICE] = { "police", .list = false },
	[FIELD_ENGINE] = { "engine", .list = true },
	[FIELD_ROOTS] = { "roots", .list = true },
	[FIELD_FROM] = { "from", .list = true },
	[FIELD_FROM_ALL_BUT] = { "from_all_but", .list = true },
	[FIELD_TO] = { "to", .list = true },
	[FIELD_JOB] = { "job", .list = false },
	[FIELD_USER] = { "user", .list = false },
	[FIELD_EXPIRES] = { "expires", .list = false },
	[FIELD_OWNER] = { "owner", .list = false, .most = UINT32_MAX },
};

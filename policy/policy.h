/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A compiled policy: names resolved, host lists expanded, and checked as far as is possible with
 * no fabric. It is immutable, owns its memory and is reference-counted atomically. Every array is
 * sorted, so neither the order of files nor that of sections shows in any result.
 */
#ifndef IBTENANT_POLICY_POLICY_H
#define IBTENANT_POLICY_POLICY_H

#include "lib/ib/pkey.h"
#include "policy/bundle.h"

struct inventory_switch {
	uint64_t guid; /* first, for compare_guids() */
	const char *name;
	struct place place;
};

struct inventory_port {
	uint64_t guid;                     /* first, for compare_guids() */
	const struct host *host;           /* NULL for a port that the policy names only by GUID */
	const char *name;                  /* NULL likewise */
	const struct inventory_switch *at; /* NULL when not pinned */
	uint8_t at_port;
	bool management;
	bool idle; /* free and named by the leases section, so it keeps that section's `uses` */
	const struct partition *tenant;       /* NULL if in none */
	const struct isolated_host *isolated; /* NULL unless it is isolated */
	struct place place;
};

struct host {
	const char *name;
	const struct inventory_port **ports; /* by name */
	size_t port_count;
	struct place place;
};

/*
 * What `ibtenant isolate` has cut off. It covers the ports that had this name then and those that
 * have it now, so that neither a new name nor a new HCA ends it.
 */
struct isolated_host {
	const char *name;   /* of a host, a host:port, or a port that has only a GUID */
	const char *reason; /* may be NULL */
	int64_t since;      /* wall time */
	uint32_t owner;     /* the uid that asked */
	bool repair;        /* out for repair: trouble with its links is expected */
	uint64_t
		asked_in; /* a generation that tells two like requests apart, or 0; not read back */
	const struct inventory_port **ports; /* by GUID */
	size_t port_count;
	bool has_new_ports; /* some are covered by the name alone; see isolated_remember() */
	struct place place;
};

enum membership {
	MEMBER_NONE,
	MEMBER_LIMITED,
	MEMBER_FULL,
	MEMBER_BOTH,
};

struct member {
	const struct inventory_port *port;
	enum membership membership;
	bool index0;
	struct place place;
};

/* OpenSM's keywords, from the widest to the narrowest. A narrower one, or a named port, wins. */
enum keyword {
	KEYWORD_ALL,
	KEYWORD_ALL_CAS,
	KEYWORD_ALL_SWITCHES,
	KEYWORD_ALL_ROUTERS,
	KEYWORD_SELF,
	KEYWORD_ALL_VCAS, /* NVIDIA's, for virtual ports; it takes in no port that we decide for */
	KEYWORD_COUNT,
};

struct keyword_member {
	enum membership membership;
	bool index0;
	struct place place;
};

/* A multicast group with every default filled in, and the key and scope set in its MGID. */
struct multicast_group {
	uint8_t mgid[16];
	uint16_t mtu; /* bytes */
	uint32_t rate_mbps;
	uint32_t qkey;
	uint32_t flow_label;
	uint8_t sl;
	uint8_t scope;
	uint8_t traffic_class;
	struct place place;
};

struct qos_class {
	const char *name;
	uint8_t share; /* percent; 0 for a high-priority class */
	bool high_priority;
	bool police;
	bool police_stated; /* else it is policed where that is possible */
	bool sl_stated;
	bool sl_displaced; /* it has just been given an SL, and that of its name was taken */
	uint8_t sl; /* 1 to 15: stated, else remembered in the bundle, else derived from the name */
	struct place place;
};

enum partition_kind {
	PARTITION_DEFAULT, /* built in; a plain partition on 0x7fff takes its place */
	PARTITION_TENANT,
	PARTITION_SERVICE,
	PARTITION_PLAIN, /* or a share, which is one whose members follow from tenants */
};

/* What makes a tenant temporary. */
struct lease {
	const char *job;  /* may be NULL */
	const char *user; /* may be NULL */
	int64_t expires;  /* wall time; 0 for never */
	bool has_owner;   /* false in a lease that an earlier release stored */
	uint32_t owner;   /* the uid that made it */
};

struct partition {
	enum partition_kind kind;
	const char *name;
	uint16_t pkey; /* without the membership bit */
	uint8_t sl;    /* its class's, or as a plain partition states it, or 0 */
	struct place place;

	const struct member *members; /* by GUID; a service's are its providers */
	size_t member_count;
	struct keyword_member keywords[KEYWORD_COUNT];

	bool ipoib; /* if set, groups[0] is the broadcast group */
	bool ipoib_stated;
	const struct multicast_group *groups;
	size_t group_count;

	const struct qos_class *qos; /* may be NULL */

	/* Plain partitions only: the tenants that it may join, by key. */
	const struct partition **bridges;
	size_t bridge_count;
	/*
	 * Of a share, the tenant that offers it; else NULL. The shared hosts are the full members
	 * and the guests' ports the limited ones. `bridges` has the owner and the guests.
	 */
	const struct partition *owner;

	/* Tenants only. */
	const struct partition **uses; /* by key */
	const struct place *use_places;
	size_t use_count;
	const struct inventory_switch **spines;
	size_t spine_count;
	struct place spines_place;
	const struct lease *lease; /* NULL for a permanent tenant */
};

struct asserted_port {
	uint64_t guid;                     /* first, for compare_guids() */
	const struct inventory_port *port; /* NULL if only an assertion names it */
};

/* A `never` or a `must`. Both sides are by GUID. */
struct assertion {
	const char *name;
	bool must;
	/*
	 * `from` is all of the policy's ports but those in `to` and those excepted, and the
	 * assertion also covers the HCAs and routers that the policy does not name. It never
	 * covers the subnet manager's port.
	 */
	bool from_all;
	const struct asserted_port *from;
	size_t from_count;
	const struct asserted_port *to;
	size_t to_count;
	struct place place;
};

struct routing_choice {
	const char **engines; /* in order of preference; none leaves it to opensm.conf */
	size_t engine_count;
	const struct inventory_switch **roots;
	size_t root_count;
	struct place place;
};

/* The `leases` section, or its defaults. */
struct lease_pool {
	uint16_t first_pkey;
	uint16_t last_pkey;
	const struct partition **services; /* that a lease may have, by key */
	size_t service_count;
	struct partition defaults; /* the class and the `uses` that a lease starts from */
	struct place place;
};

struct policy {
	struct bundle *bundle;

	const struct inventory_switch *switches; /* by GUID */
	size_t switch_count;
	const struct host *hosts; /* by name */
	size_t host_count;
	const struct inventory_port *ports; /* by GUID */
	size_t port_count;
	const struct partition *partitions; /* by key, so the default partition is always last */
	size_t partition_count;
	const struct qos_class *classes; /* by name */
	size_t class_count;
	const struct assertion *assertions; /* by name */
	size_t assertion_count;
	const struct isolated_host *isolated; /* by name */
	size_t isolated_count;

	struct routing_choice routing;
	struct lease_pool lease_pool;
};

/*
 * NULL after any error; all of them are in `diags`. The policy's bundle is `bundle`, or a copy
 * that also remembers newly given service levels; compiling that copy gives the same policy.
 * Places name files as the bundle does, relative to the policy folder.
 */
struct policy *policy_compile(struct bundle *bundle, struct diags *diags);
/* The policy in force when there never was a good one: the default partition and nothing else. */
struct policy *policy_closed(void);

/* The generated file of a bundle that remembers the SLs. */
#define SERVICE_LEVELS_SOURCE "@service-levels"

/*
 * `bundle`, or a copy that remembers these classes' SLs. When it is compiled, a class with SL 0
 * gets a free one. NULL when out of memory.
 */
struct bundle *qos_remember_levels(struct bundle *bundle, const struct qos_class *classes,
				   size_t count);

/* Both accept NULL. */
struct policy *policy_ref(struct policy *policy);
void policy_unref(struct policy *policy);

/* The partition with key 0x7fff, built in or replaced. */
static inline const struct partition *policy_default_partition(const struct policy *policy)
{
	return &policy->partitions[policy->partition_count - 1];
}

/* Of two generations in a row: false if management, the inventory or isolation may differ. */
bool policy_trusts_alike(const struct policy *a, const struct policy *b);

/* Accepts NULL. */
static inline bool port_is_out_for_repair(const struct inventory_port *port)
{
	return port && port->isolated && port->isolated->repair;
}

/* Lookups return NULL for no match. Names match in any letter case. */
const struct host *policy_find_host(const struct policy *policy, const char *name);
const struct inventory_port *policy_find_port(const struct policy *policy, uint64_t guid);
const struct inventory_switch *policy_find_switch(const struct policy *policy, uint64_t guid);
const struct partition *policy_find_partition(const struct policy *policy, const char *name);
const struct partition *policy_find_pkey(const struct policy *policy, uint16_t pkey);
/* The port that is pinned to this switch port. */
const struct inventory_port *policy_port_at(const struct policy *policy, uint64_t switch_guid,
					    uint8_t port_number);
/*
 * What cuts off `port`, which may be NULL, or the switch port that it is cabled to. Root on an
 * isolated host can give its HCA another GUID, so the cable counts too.
 */
const struct isolated_host *policy_isolation(const struct policy *policy,
					     const struct inventory_port *port,
					     uint64_t switch_guid, uint8_t port_number);

/*
 * Appends to `guids` (sorted, each once) the ports that `selector` names: a host,
 * host:port, a host list of either, a port GUID, a tenant, a service, or "management".
 * Returns 0, or -1 with an error that suggests a near name.
 */
int policy_select(const struct policy *policy, const char *selector, struct guids *guids,
		  struct diags *diags);
/* The same for a list that may name only hosts and ports. */
int policy_select_ports(const struct policy *policy, const char *selector, struct guids *guids,
			struct diags *diags);

/* "default", "tenant", "service" or "partition". */
const char *partition_kind_name(enum partition_kind kind);
/* Its kind's name, or "share". */
const char *partition_noun(const struct partition *partition);
/* NULL unless the partition has this port as a named member. */
const struct member *partition_find_member(const struct partition *partition, uint64_t guid);
bool partition_bridges(const struct partition *partition, const struct partition *tenant);
bool lease_pool_allows(const struct lease_pool *pool, const struct partition *service);
/* Whether one side of an assertion has this port. */
bool asserted_ports_have(const struct asserted_port *side, size_t count, uint64_t guid);
/* By GUID, so the lists may be those of two policies. */
bool switch_lists_equal(const struct inventory_switch *const *a, size_t a_count,
			const struct inventory_switch *const *b, size_t b_count);
/* "ALL", "ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", "SELF" or "ALL_VCAS". */
const char *keyword_name(enum keyword keyword);
/* The reverse. KEYWORD_COUNT if the text is none. */
enum keyword keyword_find(const char *text);
bool partition_has_keywords(const struct partition *partition);

/* Appends "dgx01:mlx5_0", or the GUID where the inventory has no name for the port. */
void policy_port_name(const struct policy *policy, uint64_t guid, struct buf *out);

/* A name for a message, cut if long. As an argument, its text lives until the call returns. */
struct short_name {
	char text[128];
};

/* "dgx01:mlx5_0", or the GUID. */
struct short_name name_of_port(const struct policy *policy, uint64_t guid);
/* "tenants.d/acme.conf:3", or "built in". */
struct short_name name_of_place(struct place place);

#endif

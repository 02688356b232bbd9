/* SPDX-License-Identifier: BSD-2-Clause */
/* The policy that an import is about to write, and the passes that make it. Private to import. */
#ifndef IBTENANT_CLI_IMPORT_DRAFT_H
#define IBTENANT_CLI_IMPORT_DRAFT_H

#include "cli/import/old_options.h"
#include "cli/import/outcome.h"

#define DRAFT_INVENTORY_FILE "inventory.conf"

/* What one old partition becomes. */
struct draft_section {
	const char *name; /* NULL for a key that the policy will not have */
	enum partition_kind kind;
	uint8_t class_sl; /* 0 for no class */
	bool has_class_rule;
	const char *joins; /* the tenants that it joins, a line each; NULL for none */
};

struct draft_class {
	bool used;
	bool high_priority;
	unsigned int share;
};

struct draft {
	struct arena *arena;
	const struct outcome *outcome;
	const struct old_options *options;
	struct fabric *fabric;    /* may be NULL */
	struct policy *inventory; /* the fabric's hosts alone; NULL with no fabric */
	struct draft_section sections[PKEY_COUNT];
	struct draft_class classes[OLD_SL_COUNT];
	bool has_shapes;     /* else every section is a plain partition */
	struct diags *first; /* what is said before all other diagnostics */
	bool failed;         /* out of memory */
};

/* Which members a list takes. */
struct member_filter {
	enum membership membership; /* MEMBER_NONE selects those with the key at index 0 */
	uint16_t pkey;
};

/* shape.c. Names each partition that has members, and makes it a plain one. */
void draft_name_sections(struct draft *draft, struct diags *diags);
/* Finds tenants, services and the built-in default partition. */
void draft_find_shapes(struct draft *draft);
void draft_forget_shapes(struct draft *draft);
/* The key of the port's tenant, or 0. */
uint16_t draft_tenant_of(const struct draft *draft, const struct old_port *port);

/* joins.c. Finds the keys that join tenants, and warns of each. It needs the shapes. */
void draft_find_joins(struct draft *draft, struct diags *diags);

/* classes.c. Gives partitions the classes that the old rules stand for. */
void draft_add_classes(struct draft *draft, const struct old_qos_rules *rules, struct diags *diags);

/* advise.c. Warns of what the old file does against its author's likely wish. */
void draft_advise(const struct draft *draft, bool from_ufm, struct diags *diags);

/* write.c. The policy's files; NULL when out of memory. */
struct bundle *draft_write(const struct draft *draft);

/* members.c. Appends the ports' shortest names, one a line. `guids` is sorted. */
void draft_name_ports(const struct draft *draft, const struct guids *guids, struct buf *lines);
/* The same for a sentence: a few names with commas between, and how many were left out. */
void draft_describe_ports(const struct draft *draft, const struct guids *guids, struct buf *out);
/* The same, a line each, for the keywords that stand for the selected ports that nothing names. */
void draft_name_keywords(const struct draft *draft, struct member_filter filter, struct buf *lines);
bool filter_takes(const struct old_port *port, struct member_filter filter);
/* Whether two ports have the same membership of this partition, and it at index 0 or not. */
bool ports_are_alike(const struct old_port *a, const struct old_port *b, uint16_t pkey);

/* prove.c. Whether the files compile, are accepted, and give every port the outcome's keys. */
bool draft_prove(const struct draft *draft, struct bundle *files, struct diags *diags);

/* explain.c. What each old partition allows, as import.h describes it. NULL when out of memory. */
json_t *draft_explain(const struct draft *draft);

#endif

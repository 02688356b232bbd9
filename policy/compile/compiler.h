/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the passes that link parsed files into a policy share. Each pass reports its errors and
 * carries on with what is sound, so that one run shows them all. A pass returns false only when it
 * cannot go on: out of memory, or past a limit.
 */
#ifndef IBTENANT_POLICY_COMPILE_COMPILER_H
#define IBTENANT_POLICY_COMPILE_COMPILER_H

#include "lib/base/text.h"
#include "policy/compiled.h"
#include "policy/syntax/syntax.h"

struct section_list {
	const struct section **items; /* by name */
	size_t count;
};

struct compiler {
	struct compiled_policy *compiled;
	struct policy *policy;
	struct diags *diags;
	struct section_list sections[SECTION_KINDS];
	struct inventory_port *ports;              /* the policy's, still writable */
	struct partition *partitions;              /* likewise */
	const struct section **partition_sections; /* for each; the built-in default has NULL */
	size_t mentions;
	struct lost_names lost;
};

bool link_inventory(struct compiler *compiler);
bool link_isolated(struct compiler *compiler);
bool link_classes(struct compiler *compiler);
bool link_partitions(struct compiler *compiler);
bool link_members(struct compiler *compiler);
bool link_shares(struct compiler *compiler);
bool link_groups(struct compiler *compiler);
bool link_routing(struct compiler *compiler);
bool link_assertions(struct compiler *compiler);
bool check_policy(struct compiler *compiler);

/* Zeroed memory that the policy owns. A failure is reported. */
void *compiler_array(struct compiler *compiler, size_t count, size_t size);
/* keyed_sort(), with a failure reported. */
bool compiler_sort(struct compiler *compiler, struct keyed_list *list);
/* Counts ports that a list names. False, with an error, past the limit. */
bool compiler_count_mentions(struct compiler *compiler, size_t count, struct place place);
/* The one section of a kind that has no name, or NULL. */
const struct section *compiler_single(const struct compiler *compiler, enum section_kind kind);
/* The value of a setting that the section must have; `example` shows one. NULL after an error. */
const struct value *compiler_require(struct compiler *compiler, const struct section *section,
				     enum field field, const char *example);
void report_defined_twice(struct compiler *compiler, const struct section *section,
			  struct place first);
/* Whether to search for a near name: not after a flood of errors. */
bool worth_suggesting(const struct diags *diags);
/* Reports an unknown `what`, with the suggestion if there is one and else with `fix`. */
void report_unknown_name(struct diags *diags, struct place place, const char *what,
			 const struct suggestion *suggestion, const char *fix);
/* Notes that an error keeps what this section defines out of the policy. */
void compiler_lose(struct compiler *compiler, const struct section *section);
/* Where the error that `name` is unknown goes: nowhere, if it may follow from an earlier one. */
struct diags *compiler_name_diags(const struct compiler *compiler, const char *name);

/* Finds switches by a list of names or a GUID, and adds each to `found` under its GUID. */
void select_switches(struct compiler *compiler, const char *list, struct place place,
		     struct keyed_list *found);
/* The switches that a setting of `section` names, by GUID. NULL when out of memory. */
const struct inventory_switch **link_switch_list(struct compiler *compiler,
						 const struct section *section, enum field field,
						 size_t *count);

struct references {
	const struct partition **partitions; /* by key, each once */
	struct place *places;
	size_t count;
};

/* The partitions that some settings of `section` name; `fields` has their FIELD_BIT()s. */
bool link_references(struct compiler *compiler, const struct section *section, uint64_t fields,
		     enum partition_kind kind, struct references *out);

#define MANAGEMENT "management"

/* What a list may name. Each takes in the one before. */
enum nameable {
	NAMES_PORTS,
	NAMES_PARTITIONS, /* and "management" */
	NAMES_LEASES,
};

struct port_query {
	const struct policy *policy;
	enum nameable nameable;
	struct place place;
	struct diags *diags;           /* NULL to say nothing */
	struct keyed_list *found;      /* a GUID, and its port if the policy has it */
	const struct lost_names *lost; /* NULL once the policy is compiled */
};

/* A line that named a lease would fail without it, and so keep it from ending. */
void report_lease_named(struct diags *diags, struct place place, const char *name);
/* `name`, as HOST or HOST:PORT, is what `list` expanded to. The query must have `diags`. */
void report_unknown_host(const struct port_query *query, const char *name, const char *list);

/* Adds the ports that `text` names, in no order. False after an error. */
bool select_ports(const struct port_query *query, const char *text);

#endif

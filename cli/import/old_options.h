/* SPDX-License-Identifier: BSD-2-Clause */
/* What an existing opensm.conf and QoS policy file mean for an import. */
#ifndef IBTENANT_CLI_IMPORT_OLD_OPTIONS_H
#define IBTENANT_CLI_IMPORT_OLD_OPTIONS_H

#include "cli/import/old.h"

#define OLD_SL_COUNT 16
#define OLD_LANE_COUNT 16

struct old_lanes {
	uint8_t of_sl[OLD_SL_COUNT];
	uint32_t low[OLD_LANE_COUNT]; /* VLArb weights, by VL */
	uint32_t high[OLD_LANE_COUNT];
};

struct old_options {
	bool given;
	bool qos;
	bool allow_both_pkeys;
	bool has_roots;
	bool virtual_ports;
	char engines[128]; /* those that upstream OpenSM has, with commas between */
	struct place engines_place;
	struct old_lanes lanes; /* on the switches' outer ports */
};

/* With no text, gives OpenSM's defaults. No value of a secret option is kept or shown. */
void old_read_options(struct old_options *options, struct old_text text, struct diags *diags);

bool is_upstream_option(const char *name);
bool is_upstream_engine(const char *name);
/* What this option of NVIDIA's OpenSM is for, if users would miss it; else NULL. */
const char *nvidia_option_purpose(const char *name);

/* A rule that gives the partitions in a range of keys a service level. */
struct old_qos_rule {
	uint16_t first_pkey;
	uint16_t last_pkey;
	uint8_t sl;
	struct place place;
};

struct old_qos_rules ARRAY_OF(struct old_qos_rule);

/*
 * Appends the rules that depend on the key alone, in OpenSM's order of precedence.
 * Every other rule gets a warning, and what OpenSM would refuse an error.
 */
void old_read_qos(struct old_qos_rules *rules, struct old_text text, struct diags *diags);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* What an operator means by a policy, and its files. It shares no code with the evaluator. */
#ifndef IBTENANT_TESTS_SIM_MODEL_H
#define IBTENANT_TESTS_SIM_MODEL_H

#include "policy/bundle.h"
#include "tests/sim/devices.h"

#define MAX_TENANTS 4
/* Permanent tenants are numbered below this, and leases from it to twice as much. */
#define TENANT_NAMES 32

struct tenant {
	int owner;
	uint16_t pkey;
	unsigned int hosts; /* a bit for each */
	bool storage;
};

enum flaw {
	NO_FLAW,
	CUT_SHORT,
	EMPTY,
	MISSING,
	MISSPELT,
	KEY_TWICE,
	HOST_TWICE,
	FLAWS
};

/* Immutable once published, and freed by models_free(). */
struct model {
	int number;
	struct tenant tenants[MAX_TENANTS];
	int tenant_count;
	struct pin {
		uint64_t guid;
		int edge;
	} inventory[HCAS];
	enum flaw flaw;
	struct bundle *files; /* NULL if they are MISSING */
};

/* A draft with three tenants of two hosts each, for the fabric as it is cabled. */
struct model model_first(void);
void model_take_inventory(struct model *draft);
/* Numbers the draft, and writes its files. */
const struct model *model_publish(struct model draft);
/* The same meaning in other files, of which it takes a reference. */
const struct model *model_reworded(const struct model *model, struct bundle *files);
/* NULL for files that no operator has written, such as half a copy. */
const struct model *model_with_files(const struct bundle *bundle);
void models_free(void);

/* Whether the inventory has this very HCA, and if `pinned`, has it where it is. */
bool model_knows(const struct model *model, int hca, bool pinned);
const struct tenant *model_tenant_of(const struct model *model, int host);
bool model_deletes_a_tenant_of(const struct model *model, const struct model *old);
/* The HCAs that would pass from one owner to another, as a bit for each. */
unsigned int model_changes_owner(const struct model *from, const struct model *to);

/* `tenant` may be NULL. */
keys_t tenant_keys(const struct tenant *tenant);
/* Such as "h0,h3". The text lasts until the next call. */
const char *hosts_text(unsigned int set, const char *quote);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* The parties of a past that is being loaded, by name. */
#ifndef IBTENANT_AUDIT_LOADER_PARTIES_H
#define IBTENANT_AUDIT_LOADER_PARTIES_H

#include "audit/loader/loader.h"

struct name_entry {
	const char *name; /* with `kind`, the key in its pool */
	uint64_t kind;
	struct party *party;
	uint32_t stated_in; /* the last change whose new files have this tenant */
};

struct name_entry *parties_entry(struct loader *loader, enum party_kind kind, const char *name);
/* Gives the entry's name to a new party. */
struct party *parties_add(struct past *past, struct name_entry *entry, enum party_kind kind,
			  const char *name);
/* The tenant that has this name, or had it last. It is added if none has. */
struct party *parties_tenant(struct loader *loader, const char *name);
/* The same, but NULL if none has had it. */
const struct party *parties_known_tenant(struct loader *loader, const char *name);
/* The party of a port that is in no tenant. */
const struct party *parties_host(struct loader *loader, enum party_kind kind, const char *name);
/* Labels the tenants whose names were given out again. */
void parties_finish(struct loader *loader);

#endif

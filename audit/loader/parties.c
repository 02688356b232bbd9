/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds parties by name, and adds those that are new. */
#include "audit/loader/parties.h"

#include <stddef.h>

#include "lib/base/clock.h"

struct name_entry *parties_entry(struct loader *loader, enum party_kind kind, const char *name)
{
	struct name_entry key = { .name = pool_name(&loader->past->texts, name), .kind = kind };

	return pool_add(&loader->names, &key, offsetof(struct name_entry, party), sizeof(key));
}

struct party *parties_add(struct past *past, struct name_entry *entry, enum party_kind kind,
			  const char *name)
{
	struct party *party = need(arena_alloc(past->arena, sizeof(*party)));

	*party = (struct party){ .kind = kind,
				 .number = (uint32_t)past->parties.count,
				 .name = pool_text(&past->texts, name),
				 .life.until = FOREVER,
				 .earlier = entry->party };
	party->label = party->name;
	push(&past->parties, party);
	return entry->party = party;
}

struct party *parties_tenant(struct loader *loader, const char *name)
{
	struct name_entry *entry = parties_entry(loader, PARTY_TENANT, name);

	return entry->party ? entry->party : parties_add(loader->past, entry, PARTY_TENANT, name);
}

const struct party *parties_known_tenant(struct loader *loader, const char *name)
{
	return parties_entry(loader, PARTY_TENANT, name)->party;
}

const struct party *parties_host(struct loader *loader, enum party_kind kind, const char *name)
{
	struct name_entry *entry = parties_entry(loader, kind, name);

	return entry->party ? entry->party : parties_add(loader->past, entry, kind, name);
}

void parties_finish(struct loader *loader)
{
	struct past *past = loader->past;
	char time[TIME_TEXT_SIZE];

	array_for_each(party, &past->parties) {
		struct party *earlier = (*party)->earlier;

		if (earlier && past_start(past, &(*party)->life) <= past->to)
			earlier->label =
				need(arena_printf(past->arena, "%s (until %s)", earlier->name,
						  time_format(time, earlier->life.until)));
	}
}

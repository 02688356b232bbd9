/* SPDX-License-Identifier: BSD-2-Clause */
/* What a subnet manager must remember of single ports across a restart. Start from { 0 }. */
#ifndef IBTENANT_POLICY_PORT_NOTES_H
#define IBTENANT_POLICY_PORT_NOTES_H

#include <jansson.h>
#include <stdint.h>

#include "lib/base/array.h"

enum hold_kind {
	HOLD_NONE,
	HOLD_IN_DOUBT,    /* not seen since the policy may have gone out of date */
	HOLD_HELD,        /* seen since, and it did not bear the policy out */
	HOLD_ROLLED_BACK, /* a timer would have passed it to another owner */
};

/* A port that does not get what the policy gives it. */
struct hold {
	uint64_t guid;
	enum hold_kind kind;
	/* Not stored: it was found running with only the default key, against the policy. */
	bool found_keyless;
};

/* In place of a key: the port was out of reach at a lapse, so it may hold any. */
#define PKEY_UNKNOWN 0

/* A key of a port that is out of our reach while its link may still be Active. */
struct lingering_key {
	uint64_t guid;
	uint64_t switch_guid;
	uint8_t switch_port;
	uint16_t pkey;
	bool passed; /* the key's partition has been deleted or replaced since */
	bool waived; /* an operator has said that the link is down */

	/* Not stored. */
	bool witnessed; /* we left the port with it, in this run */
	bool owed;      /* the policy no longer gives it, and it is not waived */
	bool concerned; /* it is owed, and the last round changed what its port is to have */
};

struct holds ARRAY_OF(struct hold);
struct lingering_keys ARRAY_OF(struct lingering_key);

/* Each list is sorted by GUID, for compare_guids(). */
struct port_notes {
	struct holds holds;
	struct lingering_keys lingering;
	struct guids changing; /* running ports that we have not finished writing */
};

/* Whether the port counts as held. One that is only in doubt does not yet. */
static inline bool hold_is_binding(enum hold_kind kind)
{
	return kind == HOLD_HELD || kind == HOLD_ROLLED_BACK;
}

/* "in_doubt", "held" or "rolled_back", and NULL for none. */
const char *hold_kind_name(enum hold_kind kind);
/* The reverse. A later release may know more kinds, and each of them must still hold. */
enum hold_kind hold_kind_named(const char *name);

/* NULL if the port has none. */
struct hold *port_notes_hold(const struct port_notes *notes, uint64_t guid);
size_t port_notes_count(const struct port_notes *notes, enum hold_kind kind);
/* The ports that are held or rolled back. */
size_t port_notes_held(const struct port_notes *notes);

/* A key that finds no memory leaves the list `failed`. */
void port_notes_add_lingering(struct port_notes *notes, struct lingering_key key);

/* NULL when out of memory. */
json_t *port_notes_to_json(const struct port_notes *notes);
/* `object` may be NULL. Returns 0, -EBADMSG or -ENOMEM. */
int port_notes_from_json(const json_t *object, struct port_notes *notes);
/* Returns 0 or -ENOMEM. Free `copy` either way. */
int port_notes_copy(const struct port_notes *notes, struct port_notes *copy);
/* Whether they would be stored alike. */
bool holds_equal(const struct holds *a, const struct holds *b);
bool port_notes_equal(const struct port_notes *a, const struct port_notes *b);
/* Whether `notes` has each lingering key of `other`, just as it is there. */
bool port_notes_cover_lingering(const struct port_notes *notes, const struct port_notes *other);
void port_notes_free(struct port_notes *notes);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The fabric at one moment, as `show`, `why` and the reports see it, and as the audit log's
 * snapshots keep it. It comes from the running plugin, from the log, or from policy files alone.
 */
#ifndef IBTENANT_POLICY_VIEW_H
#define IBTENANT_POLICY_VIEW_H

#include "policy/decide.h"
#include "policy/port_notes.h"

struct view_port {
	uint64_t guid;      /* first, for compare_guids() */
	const char *at;     /* where it is cabled, as cabling_name() says; NULL if not known */
	const char *tenant; /* NULL if in none */
	enum port_status status;
	enum node_type type;
	bool present;
	uint16_t lid;      /* its first; 0 if not known, as in the log */
	uint8_t lid_count; /* more than one with an LMC */
	struct pkeys decided;
	bool observed;       /* whether `seen` is known */
	struct pkeys seen;   /* as last read from the device */
	bool confirmed;      /* the port and its switch port read back as decided */
	enum hold_kind hold; /* only a running master knows of any */
	/* Its last reading, if it has not answered since. */
	struct pkeys stale;
};

static inline void view_port_fall_silent(struct view_port *port)
{
	if (port->observed)
		port->stale = port->seen;
	port->observed = false;
	port->seen = (struct pkeys){ 0 };
}

struct view {
	struct arena *arena; /* owns the ports and all they point to */
	struct policy *policy;
	uint64_t generation; /* 0 for policy files that are not in force */
	uint64_t sm_guid;
	struct view_port *ports; /* by GUID */
	size_t port_count;
};

/* An empty view with room for `port_count` ports. It takes a reference to `policy`. */
struct view *view_new(struct policy *policy, size_t port_count);
/* A port for each decision, in the same order, with nothing observed. */
struct view *view_from_decisions(const struct decisions *decisions);
/* Adds the policy's ports that the view lacks, as not present. Returns 0 or -ENOMEM. */
int view_add_absent_ports(struct view *view);
void view_free(struct view *view);

const struct view_port *view_find(const struct view *view, uint64_t guid);
/* The port that answers to this LID, or NULL. */
const struct view_port *view_find_lid(const struct view *view, uint64_t lid);

/*
 * {"guid", "host", "port", "at", "tenant", "status", "type", "present", "keys", "seen",
 * "confirmed"}. What is not known is null; "type" is "ca", "switch" or "router".
 */
json_t *view_port_to_json(const struct view *view, const struct view_port *port);
/* The same with "lid", "lid_count" and "hold", which the log does not keep. */
json_t *view_port_to_live_json(const struct view *view, const struct view_port *port);
/* Reads either. Returns 0, -EINVAL or -ENOMEM. */
int view_port_from_json(struct view *view, const json_t *object, struct view_port *port);
/* The reverse of port_status_name() and of node_type_name(), where an unknown name is an HCA. */
bool view_status_from_name(const char *name, enum port_status *status);
enum node_type view_type_from_name(const char *name);

#endif

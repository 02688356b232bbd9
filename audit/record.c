/* SPDX-License-Identifier: BSD-2-Clause */
/* Builds the audit log's records. */
#include "audit/record.h"

#include <dlfcn.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "audit/files.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

#define PORTS_PER_RECORD 256
#define MAX_REJECTION_DIAGNOSTICS 100

/* The members of both, which are taken. NULL if either is. */
static json_t *joined(json_t *first, json_t *second)
{
	if (json_object_update_new(first, second) == 0)
		return first;
	json_decref(first);
	return NULL;
}

/* From the local file alone: a directory service could keep the subnet manager waiting. */
static json_t *user_name(uid_t uid)
{
	FILE *file = uid == (uid_t)-1 ? NULL : fopen("/etc/passwd", "re");
	struct passwd entry, *found;
	json_t *name = json_null();
	char storage[1024];

	if (!file)
		return name;
	while (json_is_null(name) && !fgetpwent_r(file, &entry, storage, sizeof(storage), &found))
		if (entry.pw_uid == uid)
			name = json_text(entry.pw_name);
	(void)fclose(file);
	return name;
}

static json_t *actor_to_json(const struct control_peer *actor, bool with_names)
{
	json_t *numbers;

	if (!actor)
		return json_null();
	numbers = json_pack("{sI so sI}", "uid", (json_int_t)actor->uid, "login_uid",
			    actor->login_uid == (uid_t)-1 ? json_null() :
							    json_integer(actor->login_uid),
			    "pid", (json_int_t)actor->pid);
	if (with_names || actor->sudo.user[0])
		numbers = joined(numbers, sudo_to_json(&actor->sudo));
	if (actor->via[0])
		numbers = json_with(numbers, "via", json_text(actor->via));
	if (!with_names)
		return numbers;
	return joined(numbers, json_pack("{so so}", "user", user_name(actor->uid), "login",
					 user_name(actor->login_uid)));
}

json_t *record_actor(const struct control_peer *actor)
{
	return actor_to_json(actor, true);
}

static const char *const cause_names[] = {
	[CAUSE_SWEEP] = "sweep",       [CAUSE_START] = "start",       [CAUSE_FAILOVER] = "failover",
	[CAUSE_STANDBY] = "standby",   [CAUSE_LINK_UP] = "link up",   [CAUSE_DRIFT] = "drift",
	[CAUSE_APPLY] = "apply",       [CAUSE_ROLLBACK] = "rollback", [CAUSE_LEASE] = "lease",
	[CAUSE_WAIVE] = "waive",       [CAUSE_VERIFY] = "verify",     [CAUSE_REQUEST] = "request",
	[CAUSE_ISOLATE] = "isolate",   [CAUSE_RELEASE] = "release",   [CAUSE_MERGE] = "merge",
	[CAUSE_HANDOVER] = "handover",
};

const char *cause_name(enum cause cause)
{
	return cause_names[cause];
}

enum cause cause_as_logged(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(cause_names); i++)
		if (strcmp(name, cause_names[i]) == 0)
			return (enum cause)i;
	return CAUSE_OTHER;
}

static json_t *origin_to_json(const struct origin *origin, bool with_names)
{
	if (!origin)
		return json_object();
	return json_pack("{ss so so}", "cause", cause_name(origin->cause), "actor",
			 actor_to_json(origin->actor, with_names), "reason",
			 json_text(origin->reason));
}

void record_event(struct log *log, const char *type, json_t *fields, const struct origin *origin)
{
	log_append(log, type, joined(fields, origin_to_json(origin, true)));
}

/* Once ibsim's client library is loaded, under any file name, it takes every MAD. */
static bool fabric_is_simulated(void)
{
	return dlsym(RTLD_DEFAULT, "sim_client_init") != NULL;
}

static json_t *recorder_to_json(const struct recorder *recorder)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	return json_pack("{ss ss so so sb}", "writer", recorder->writer, "version", PACKAGE_VERSION,
			 "site", json_text(recorder->site), "sm_host", json_text(host), "simulated",
			 fabric_is_simulated());
}

void record_start(struct log *log, const struct recorder *recorder, json_t *details)
{
	log_append(log, "start", joined(recorder_to_json(recorder), details));
}

void record_stop(struct log *log)
{
	log_append(log, "stop", json_object());
}

void record_role(struct log *log, const char *role)
{
	log_append(log, "role", json_pack("{so}", "role", json_text(role)));
}

void record_policy_accepted(struct log *log, const struct bundle *bundle, const struct bundle *base,
			    const struct origin *origin)
{
	log_append(log, "policy_accepted",
		   joined(origin_to_json(origin, true), files_to_json(bundle, base)));
}

json_t *record_origin(const struct origin *origin)
{
	return json_with(origin_to_json(origin, true), "made", json_time(clock_wall()));
}

void record_policy_followed(struct log *log, const struct bundle *bundle, const struct bundle *base,
			    json_t *origin)
{
	/* Member by member, so that nothing in the store can pose as another part of the record. */
	json_t *asked = json_pack("{ss sO? sO? sb sO?}", "cause",
				  json_member_text(origin, "cause", cause_name(CAUSE_STANDBY)),
				  "actor", json_object_get(origin, "actor"), "reason",
				  json_object_get(origin, "reason"), "followed", true, "made",
				  json_object_get(origin, "made"));

	log_append(log, "policy_accepted", joined(asked, files_to_json(bundle, base)));
}

static json_t *epoch_to_json(const struct head_mark *mark, bool own)
{
	return json_pack("{sI sI so sb}", "history", (json_int_t)mark->history, "epoch",
			 (json_int_t)mark->epoch, "master", json_guid(mark->master), "own", own);
}

void record_epoch(struct log *log, const struct head_mark *mark)
{
	log_append(log, "epoch", epoch_to_json(mark, false));
}

void record_own_epoch(struct log *log, const struct head_mark *mark)
{
	log_append(log, "epoch", epoch_to_json(mark, true));
}

/* The files stay out: what was refused may be anything, such as a file of secrets. */
void record_policy_rejected(struct log *log, const struct bundle *bundle, const struct diags *diags,
			    const struct origin *origin)
{
	json_t *diagnostics = diags_to_json(diags);

	while (json_array_size(diagnostics) > MAX_REJECTION_DIAGNOSTICS)
		json_array_remove(diagnostics, json_array_size(diagnostics) - 1);
	record_event(log, "policy_rejected",
		     json_pack("{ss? sI so}", "digest", bundle ? bundle->digest : NULL, "errors",
			       (json_int_t)diags->errors, "diagnostics", diagnostics),
		     origin);
}

/* The members that every record about a port starts with. */
static json_t *port_to_json(uint64_t guid, const struct inventory_port *port, const char *tenant)
{
	return json_pack("{so so so so}", "guid", json_guid(guid), "host",
			 json_text(port && port->host ? port->host->name : NULL), "port",
			 json_text(port ? port->name : NULL), "tenant", json_text(tenant));
}

static json_t *decided_port_to_json(const struct policy *policy, const struct decision *decision)
{
	const struct fabric_port *edge = decision->seen ? fabric_edge_port(decision->seen) : NULL;
	struct buf at = { 0 };
	json_t *cabling;

	if (edge)
		cabling_name(policy, edge, &at);
	cabling =
		at.failed ? NULL : json_pack("{so}", "at", json_text(edge ? buf_text(&at) : NULL));
	buf_free(&at);
	return joined(port_to_json(decision->guid, decision->port,
				   decision->tenant ? decision->tenant->name : NULL),
		      cabling);
}

static json_t *rule_to_json(uint16_t pkey, const struct rule *rule)
{
	const struct place *place = &rule->place;

	return json_pack("{so so so so}", "key", json_pkey(pkey), "partition",
			 json_text(rule->partition ? rule->partition->name : NULL), "file",
			 json_text(place->file), "line",
			 place->line ? json_integer(place->line) : json_null());
}

static const char *node_name(const struct fabric_port *port)
{
	return port ? node_type_name(port->node->type) : NULL;
}

void record_decision(struct log *log, const struct policy *policy, const struct decision *decision,
		     struct pkeys before, const char *previous_tenant, const struct origin *origin)
{
	json_t *rules = json_array(), *fields;

	for (size_t i = 0; decision->rules && i < decision->pkeys.count; i++)
		rules = json_append(rules,
				    rule_to_json(decision->pkeys.keys[i], &decision->rules[i]));
	fields = json_pack("{so ss ss? so so so}", "previous_tenant", json_text(previous_tenant),
			   "status", port_status_name(decision->status), "node",
			   node_name(decision->seen), "before", pkeys_to_json(before), "after",
			   pkeys_to_json(decision->pkeys), "rules", rules);
	fields = joined(decided_port_to_json(policy, decision), fields);
	log_append(log, "decision", joined(fields, origin_to_json(origin, false)));
}

static json_t *reading_to_json(const struct policy *policy, const struct decision *decision,
			       const struct reading *reading)
{
	bool port_read = reading && reading->port_read;
	bool switch_read = reading && reading->switch_read;

	return joined(decided_port_to_json(policy, decision),
		      json_pack("{so so}", "seen",
				port_read ? pkeys_to_json(reading->port) : json_null(),
				"switch_seen",
				switch_read ? pkeys_to_json(reading->switch_port) : json_null()));
}

void record_outcome(struct log *log, const struct policy *policy, const struct decision *decision,
		    const struct reading *reading, const char *problem)
{
	log_append(
		log, "outcome",
		joined(reading_to_json(policy, decision, reading),
		       json_pack("{sb so}", "confirmed", !problem, "problem", json_text(problem))));
}

void record_drift(struct log *log, const struct policy *policy, const struct decision *decision,
		  const struct reading *found, const char *what, int64_t since)
{
	log_append(log, "drift",
		   joined(reading_to_json(policy, decision, found),
			  json_pack("{so so so}", "decided", pkeys_to_json(decision->pkeys),
				    "problem", json_text(what), "since", json_time(since))));
}

void record_port_left(struct log *log, const struct policy *policy, uint64_t guid,
		      const char *tenant)
{
	log_append(log, "port_left", port_to_json(guid, policy_find_port(policy, guid), tenant));
}

void record_verified(struct log *log, int64_t since, size_t ports, size_t unread, size_t differing)
{
	log_append(log, "verified",
		   json_pack("{so sI sI sI}", "since", json_time(since), "ports", (json_int_t)ports,
			     "unread", (json_int_t)unread, "differing", (json_int_t)differing));
}

json_t *alarm_to_json(const struct alarm *alarm)
{
	return json_pack("{so so so so ss so sO*}", "kind", json_text(alarm->kind), "subject",
			 json_text(alarm->subject), "message", json_text(alarm->message), "fix",
			 json_text(alarm->fix), "severity", alarm->warning ? "warning" : "alarm",
			 "since", json_time(alarm->since), "tenants", alarm->tenants);
}

void record_alarm(struct log *log, const struct alarm *alarm)
{
	log_append(log, "alarm", alarm_to_json(alarm));
}

void record_alarm_cleared(struct log *log, const struct alarm *alarm)
{
	log_append(log, "alarm_cleared", alarm_to_json(alarm));
}

static json_t *snapshot_port(const struct view *view, const struct view_port *port)
{
	json_t *json = view_port_to_json(view, port);

	return port->stale.count ? json_with(json, "silent", json_true()) : json;
}

/* In parts, so that neither writer nor reader holds a large fabric as one JSON tree. */
static void record_snapshot_ports(struct log *log, const struct view *view)
{
	for (size_t next = 0;;) {
		json_t *ports = json_array();
		size_t count = 0;

		for (; next < view->port_count && count < PORTS_PER_RECORD; next++) {
			if (!view->ports[next].present)
				continue;
			ports = json_append(ports, snapshot_port(view, &view->ports[next]));
			count++;
		}
		if (!count) {
			json_decref(ports);
			return;
		}
		log_append(log, "snapshot_ports", json_pack("{so}", "ports", ports));
	}
}

void record_snapshot(struct log *log, const struct recorder *recorder, const struct view *view,
		     const char *role, const struct alarm *alarms, size_t alarm_count)
{
	const struct bundle *bundle = view->policy ? view->policy->bundle : NULL;
	json_t *standing = json_array(), *fields;
	size_t present = 0;

	for (size_t i = 0; i < view->port_count; i++)
		present += view->ports[i].present;
	for (size_t i = 0; i < alarm_count; i++)
		if (!alarms[i].unrecorded)
			standing = json_append(standing, alarm_to_json(&alarms[i]));
	fields = json_pack("{so so sI so so}", "role", json_text(role), "sm_guid",
			   view->sm_guid ? json_guid(view->sm_guid) : json_null(), "ports",
			   (json_int_t)present, "alarms", standing, "policy",
			   bundle && bundle->count ? files_to_json(bundle, NULL) : json_null());
	if (recorder->followed && recorder->followed->history)
		fields = json_with(fields, "store",
				   epoch_to_json(recorder->followed,
						 recorder->followed->master == view->sm_guid));
	log_begin_snapshot(log);
	log_append(log, "snapshot", joined(recorder_to_json(recorder), fields));
	record_snapshot_ports(log, view);
}

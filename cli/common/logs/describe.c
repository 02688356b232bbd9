/* SPDX-License-Identifier: BSD-2-Clause */
/* An audit record in words. */
#include <string.h>

#include "audit/record.h"
#include "cli/common/logs/describe.h"
#include "lib/base/digest.h"
#include "lib/base/text.h"

#define MAX_NAMES_SHOWN 8

/* The log's text is escaped already, unless someone forged it. */
static void add_value(struct buf *out, const json_t *value)
{
	struct buf text = { 0 };

	if (json_is_string(value)) {
		text_escape(out, json_string_value(value), json_string_length(value));
	} else if (value) {
		buf_add_json(&text, value, JSON_COMPACT);
		text_escape(out, buf_text(&text), text.length);
		buf_free(&text);
	}
}

/* Appends `label` and the member, unless that is missing or empty. Returns whether it did. */
static bool add_member(struct buf *out, const char *label, const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	if (!value || json_is_null(value) || (json_is_string(value) && !json_string_length(value)))
		return false;
	buf_puts(out, label);
	add_value(out, value);
	return true;
}

static void add_keys(struct buf *out, const char *label, const json_t *record, const char *key)
{
	const json_t *keys = json_object_get(record, key), *item;
	size_t i;

	buf_puts(out, label);
	if (!json_is_array(keys)) {
		buf_puts(out, "(not read)");
		return;
	}
	buf_putc(out, '[');
	json_array_foreach(keys, i, item) {
		buf_puts(out, i ? " " : "");
		add_value(out, item);
	}
	buf_putc(out, ']');
}

void audit_describe_origin(struct buf *out, const json_t *record)
{
	const json_t *actor = json_object_get(record, "actor");

	if (!add_member(out, " (", record, "cause"))
		return;
	if (!add_member(out, " by ", actor, "user"))
		add_member(out, " by uid ", actor, "uid");
	add_member(out, ", through sudo from ", actor, "sudo_user");
	if (!json_equal(json_object_get(actor, "login_uid"), json_object_get(actor, "uid")) &&
	    !add_member(out, ", logged in as ", actor, "login"))
		add_member(out, ", logged in as uid ", actor, "login_uid");
	add_member(out, ", on ", actor, "via");
	add_member(out, ": ", record, "reason");
	buf_putc(out, ')');
}

static void add_port(struct buf *out, const json_t *record)
{
	if (add_member(out, " ", record, "host"))
		add_member(out, ":", record, "port");
	add_member(out, " ", record, "guid");
	add_member(out, " at ", record, "at");
}

static void describe_decision(struct buf *out, json_t *record)
{
	const json_t *rule, *previous = json_object_get(record, "previous_tenant");
	size_t i;

	add_port(out, record);
	if (json_is_null(json_object_get(record, "node")))
		buf_puts(out, ", not on the fabric");
	if (!add_member(out, ": tenant ", record, "tenant"))
		add_member(out, ": ", record, "status");
	if (!json_equal(previous, json_object_get(record, "tenant")))
		add_member(out,
			   cause_as_logged(json_member_text(record, "cause", NULL)) ==
					   CAUSE_LINK_UP ?
				   ", last seen in " :
				   ", was in ",
			   record, "previous_tenant");
	add_keys(out, ", ", record, "before");
	add_keys(out, " -> ", record, "after");
	json_array_foreach(json_object_get(record, "rules"), i, rule) {
		if (!json_member_text(rule, "file", NULL))
			continue;
		add_member(out, ", ", rule, "key");
		add_member(out, " from ", rule, "file");
		add_member(out, ":", rule, "line");
	}
	audit_describe_origin(out, record);
}

static void describe_reading(struct buf *out, json_t *record)
{
	add_port(out, record);
	buf_puts(out, json_member_true(record, "confirmed") ? ": confirmed" : "");
	add_member(out, ": ", record, "problem");
	add_keys(out, ", port ", record, "seen");
	if (json_is_array(json_object_get(record, "switch_seen")))
		add_keys(out, ", switch ", record, "switch_seen");
	if (json_object_get(record, "decided"))
		add_keys(out, ", decided ", record, "decided");
	add_member(out, ", possibly since ", record, "since");
}

static void describe_departure(struct buf *out, json_t *record)
{
	add_port(out, record);
	add_member(out, ": tenant ", record, "tenant");
}

static void add_names(struct buf *out, const char *label, const json_t *files)
{
	size_t count = json_array_size(files);

	for (size_t i = 0; i < count && i < MAX_NAMES_SHOWN; i++) {
		const json_t *file = json_array_get(files, i),
			     *name = json_object_get(file, "name");

		buf_puts(out, i ? " " : label);
		add_value(out, name ? name : file);
	}
	if (count > MAX_NAMES_SHOWN)
		buf_printf(out, " and %zu more", count - MAX_NAMES_SHOWN);
}

static void add_digest(struct buf *out, const char *label, const json_t *policy)
{
	const char *digest = json_member_text(policy, "digest", "none");

	buf_puts(out, label);
	text_escape(out, digest, strnlen(digest, DIGEST_SHORT_LENGTH));
}

static void describe_accepted(struct buf *out, json_t *record)
{
	add_digest(out, " ", record);
	add_names(out, json_member_text(record, "base", NULL) ? ", changed " : ", files ",
		  json_object_get(record, "files"));
	add_names(out, ", removed ", json_object_get(record, "removed"));
	if (json_member_true(record, "followed"))
		buf_puts(out, ", followed from the store");
	audit_describe_origin(out, record);
}

static void describe_epoch(struct buf *out, json_t *record)
{
	add_member(out, " ", record, "epoch");
	add_member(out, " of history ", record, "history");
	add_member(out,
		   json_member_true(record, "own") ? ", claimed by this manager, " :
						     ", claimed by ",
		   record, "master");
}

static void describe_merge(struct buf *out, json_t *record)
{
	add_member(out, " of the changes that the store lacked, from ", record, "from");
	add_names(out, ", kept ", json_object_get(record, "kept"));
	add_names(out, ", dropped ", json_object_get(record, "dropped"));
	audit_describe_origin(out, record);
}

static void describe_handover(struct buf *out, json_t *record)
{
	add_member(out, " of mastership to ", record, "to");
	audit_describe_origin(out, record);
}

static void describe_rejected(struct buf *out, json_t *record)
{
	int64_t errors = json_member_integer(record, "errors", 0);
	const json_t *diagnostic;
	size_t i;

	json_array_foreach(json_object_get(record, "diagnostics"), i, diagnostic) {
		if (!json_member_is(diagnostic, "severity", "error"))
			continue;
		if (add_member(out, " ", diagnostic, "file")) {
			add_member(out, ":", diagnostic, "line");
			buf_putc(out, ':');
		}
		add_member(out, " ", diagnostic, "message");
		break;
	}
	if (errors > 1)
		buf_printf(out, "; and %lld more error%s", (long long)errors - 1,
			   plural(errors - 1));
	audit_describe_origin(out, record);
}

static void describe_alarm(struct buf *out, json_t *record)
{
	add_member(out, " ", record, "kind");
	add_member(out, " ", record, "subject");
	add_member(out, ": ", record, "message");
}

static void describe_refused(struct buf *out, json_t *record)
{
	int64_t count = json_member_integer(record, "count", 1);

	if (!add_member(out, " ", record, "command"))
		buf_puts(out, " a request");
	if (count != 1)
		buf_printf(out, ", %lld times", (long long)count);
	add_member(out, ": ", record, "problem");
	audit_describe_origin(out, record);
}

static void describe_start(struct buf *out, json_t *record)
{
	buf_puts(out, json_member_is(record, "writer", "verify") ?
			      " of a reading by verify --record" :
			      " of the subnet manager");
	add_member(out, " on ", record, "sm_host");
	add_member(out, ", site ", record, "site");
	if (json_member_true(record, "simulated"))
		buf_puts(out, ", simulated fabric");
	add_member(out, ", ibtenant ", record, "version");
	add_member(out, ", ", record, "opensm");
	add_member(out, ", policy in ", record, "policy_dir");
	/* The first release named no actor. */
	if (!json_object_get(record, "actor"))
		add_member(out, ", by uid ", record, "uid");
	audit_describe_origin(out, record);
}

static void describe_stop(struct buf *out, json_t *record)
{
	buf_puts(out, json_member_is(record, "writer", "verify") ? " of the reading" :
								   " of the subnet manager");
}

static void describe_snapshot(struct buf *out, json_t *record)
{
	add_digest(out, " policy ", json_object_get(record, "policy"));
	if (json_member_is(record, "writer", "verify"))
		buf_puts(out, ", a reading");
	else
		add_member(out, ", role ", record, "role");
	add_member(out, ", epoch ", json_object_get(record, "store"), "epoch");
	add_member(out, ", ports ", record, "ports");
}

static void describe_snapshot_ports(struct buf *out, json_t *record)
{
	buf_printf(out, " %zu ports", json_array_size(json_object_get(record, "ports")));
}

/* Each check's detail and fix are left to --json. */
static void describe_posture(struct buf *out, json_t *record)
{
	const json_t *check;
	size_t i, failed = 0;

	json_array_foreach(json_object_get(record, "checks"), i, check)
		if (json_member_is(check, "result", "fail"))
			add_member(out, failed++ ? ", " : " fails: ", check, "id");
	if (!failed)
		buf_puts(out, " no check fails");
}

static bool is_told_elsewhere(const char *key)
{
	static const char *const keys[] = { "v",     "seq",   "time",  "prev",   "gen", "type",
					    "clock", "cause", "actor", "reason", "alg", "sig" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (strcmp(key, keys[i]) == 0)
			return true;
	return false;
}

static void describe_other(struct buf *out, json_t *record)
{
	const char *key;
	json_t *value;

	json_object_foreach(record, key, value) {
		if (json_is_null(value) || is_told_elsewhere(key))
			continue;
		buf_putc(out, ' ');
		text_escape(out, key, strlen(key));
		buf_putc(out, '=');
		add_value(out, value);
	}
	audit_describe_origin(out, record);
}

void audit_describe(struct buf *out, const struct log_line *line, json_t *record)
{
	static const struct {
		const char *type;
		void (*describe)(struct buf *out, json_t *record);
	} kinds[] = {
		{ "decision", describe_decision },
		{ "outcome", describe_reading },
		{ "drift", describe_reading },
		{ "port_left", describe_departure },
		{ "policy_accepted", describe_accepted },
		{ "policy_rejected", describe_rejected },
		{ "epoch", describe_epoch },
		{ "merge", describe_merge },
		{ "handover", describe_handover },
		{ "alarm", describe_alarm },
		{ "alarm_cleared", describe_alarm },
		{ "posture", describe_posture },
		{ "refused", describe_refused },
		{ "start", describe_start },
		{ "stop", describe_stop },
		{ "snapshot", describe_snapshot },
		{ "snapshot_ports", describe_snapshot_ports },
	};
	void (*describe)(struct buf * out, json_t * record) = describe_other;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (log_line_is(line, kinds[i].type))
			describe = kinds[i].describe;
	describe(out, record);
	add_member(out, "; the clock read ", record, "clock");
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* The engine's status as a Prometheus text file. Labels are only ever checked names. */
#include "engine/service/metrics.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "engine/core/alarm.h"
#include "engine/request/query.h"
#include "engine/store/store.h"
#include "lib/base/file.h"
#include "lib/base/io_thread.h"

/* Rewritten this often even when nothing changes, so that its age shows a dead OpenSM. */
#define HEARTBEAT (15 * SECOND)

struct metrics {
	struct engine *engine;
	struct buf written; /* without the time stamp */
	int64_t next_look;
	int64_t next_heartbeat;

	struct io_thread *thread;
	/* The thread's while it runs. */
	char path[PATH_MAX];
	struct buf text;
	int error;
};

static const struct {
	const char *name;
	const char *type;
	const char *group; /* the member of the status that holds `member`; NULL for the top */
	const char *member;
	const char *help;
} plain_metrics[] = {
	{ "healthy", "gauge", NULL, "healthy", "1 if no alarm stands." },
	{ "frozen", "gauge", NULL, "frozen", "1 while some port is held." },
	{ "unapplied", "gauge", NULL, "unapplied",
	  "1 if the policy files are not those in force." },
	{ "stale_folder", "gauge", NULL, "stale_folder",
	  "1 if the policy folder has not seen the files in force." },
	{ "waiting_changes", "gauge", NULL, "waiting", "Changes that wait for a sweep to end." },
	{ "generation", "gauge", NULL, "generation", "The policy generation in force." },
	{ "tenants", "gauge", NULL, "tenants", "Permanent tenants." },
	{ "leases", "gauge", NULL, "leases", "Temporary tenants." },
	{ "ports", "gauge", "ports", "total", "Card and router ports on the fabric." },
	{ "quarantined_ports", "gauge", "ports", "quarantined", "Ports in quarantine." },
	{ "absent_ports", "gauge", "ports", "absent",
	  "Assigned ports that are not on the fabric." },
	{ "isolated_ports", "gauge", "ports", "isolated", "Isolated ports on the fabric." },
	{ "unconfirmed_ports", "gauge", "ports", "unconfirmed", "Ports not read back as decided." },
	{ "held_ports", "gauge", "ports", "held", "Ports that are given no new key." },
	{ "in_doubt_ports", "gauge", "ports", "in_doubt", "Ports that will be held at link-up." },
	{ "not_enforced_ports", "gauge", "ports", "not_enforced",
	  "Ports whose switch cannot enforce partitions." },
	{ "drift_total", "counter", "statistics", "drifts",
	  "Ports found changed by someone else." },
	{ "heavy_sweeps_total", "counter", "statistics", "sweeps", "Finished heavy sweeps." },
	{ "apply_failures_total", "counter", "statistics", "applies_failed",
	  "Changes that were rejected or not confirmed." },
};

static void introduce(struct buf *out, const char *name, const char *type, const char *help)
{
	buf_printf(out, "# HELP ibtenant_%s %s\n# TYPE ibtenant_%s %s\n", name, help, name, type);
}

static void add_integer(struct buf *out, const char *name, const char *type, const char *help,
			int64_t value)
{
	introduce(out, name, type, help);
	buf_printf(out, "ibtenant_%s %" PRId64 "\n", name, value);
}

/* Not with %f, which would follow the locale of the process. */
static void add_seconds(struct buf *out, const char *name, int64_t microseconds)
{
	buf_printf(out, "ibtenant_%s %" PRId64 ".%06" PRId64 "\n", name, microseconds / SECOND,
		   microseconds % SECOND);
}

static void add_plain_metrics(struct buf *out, const json_t *status)
{
	for (size_t i = 0; i < ARRAY_SIZE(plain_metrics); i++) {
		const char *group = plain_metrics[i].group;
		const json_t *value = json_object_get(
			group ? json_object_get(status, group) : status, plain_metrics[i].member);

		add_integer(out, plain_metrics[i].name, plain_metrics[i].type,
			    plain_metrics[i].help,
			    json_is_true(value) ? 1 : json_integer_value(value));
	}
}

static void add_alarms(struct buf *out, const json_t *alarms)
{
	json_t *counts = json_object(), *value;
	struct buf labels = { 0 };
	const char *key;
	size_t at;

	json_array_foreach(alarms, at, value) {
		buf_reset(&labels);
		buf_printf(&labels, "kind=\"%s\",severity=\"%s\"",
			   json_member_text(value, "kind", ""),
			   json_member_text(value, "severity", ""));
		json_object_set_new(
			counts, buf_text(&labels),
			json_integer(json_member_integer(counts, buf_text(&labels), 0) + 1));
	}
	introduce(out, "alarms", "gauge", "Standing alarms and warnings.");
	json_object_foreach(counts, key, value)
		buf_printf(out, "ibtenant_alarms{%s} %lld\n", key, json_integer_value(value));
	out->failed |= !counts || labels.failed;
	json_decref(counts);
	buf_free(&labels);
}

static void add_labelled(struct buf *out, const char *name, const char *help, json_t *values,
			 const char *label, const char *member)
{
	const char *key;
	json_t *value;

	introduce(out, name, "counter", help);
	json_object_foreach(values, key, value)
		buf_printf(out, "ibtenant_%s{%s=\"%s\"} %lld\n", name, label, key,
			   json_integer_value(member ? json_object_get(value, member) : value));
}

static void add_isolated(struct buf *out, const struct policy *policy)
{
	int64_t repairs = 0;

	for (size_t i = 0; i < policy->isolated_count; i++)
		repairs += policy->isolated[i].repair;
	add_integer(out, "isolated_hosts", "gauge", "Hosts or single ports that are isolated.",
		    (int64_t)policy->isolated_count - repairs);
	add_integer(out, "repair_hosts", "gauge", "Hosts or single ports that are out for repair.",
		    repairs);
}

/* Leases are left out, as each job would make a series of its own. */
static void add_tenant_ports(struct buf *out, const struct engine *engine)
{
	static const char *const states[] = { "up", "absent", "quarantined" };
	const struct policy *policy = engine->policy;
	size_t(*counts)[ARRAY_SIZE(states)] = calloc(policy->partition_count, sizeof(*counts));

	introduce(out, "tenant_ports", "gauge", "The tenant's ports, by state.");
	out->failed |= !counts;
	for (size_t i = 0; counts && i < engine->decisions->count; i++) {
		const struct decision *decision = &engine->decisions->ports[i];
		size_t state = port_is_quarantined(decision->status) ? 2 : !decision->seen;

		if (decision->port && decision->port->tenant)
			counts[decision->port->tenant - policy->partitions][state]++;
	}
	for (size_t i = 0; counts && i < policy->partition_count; i++) {
		const struct partition *tenant = &policy->partitions[i];

		if (tenant->kind != PARTITION_TENANT || tenant->lease)
			continue;
		for (size_t state = 0; state < ARRAY_SIZE(states); state++)
			buf_printf(out, "ibtenant_tenant_ports{tenant=\"%s\",state=\"%s\"} %zu\n",
				   tenant->name, states[state], counts[i][state]);
	}
	free(counts);
}

static void add_managers(struct buf *out, const json_t *managers, const char *name,
			 const char *member, const char *help)
{
	const json_t *manager;
	size_t at;

	introduce(out, name, "gauge", help);
	json_array_foreach(managers, at, manager)
		buf_printf(out, "ibtenant_%s{manager=\"0x%016" PRIx64 "\"} %" PRId64 "\n", name,
			   json_member_guid(manager, "guid"),
			   json_member_integer(manager, member, json_member_true(manager, member)));
}

static void add_store(struct buf *out, const json_t *status)
{
	const json_t *store = json_object_get(status, "store");
	/* Without the store, nothing is known of the other managers. */
	const json_t *managers =
		json_member_true(store, "reachable") ? json_object_get(status, "managers") : NULL;

	if (!json_is_object(store))
		return;
	add_integer(out, "store_usable", "gauge", "1 if the shared store can be used.",
		    !json_member_text(store, "problem", NULL));
	add_integer(out, "store_epoch", "gauge", "Grows whenever a master claims the store.",
		    json_member_integer(store, "epoch", 0));
	add_integer(out, "store_committed", "gauge", "1 if the store has every change made here.",
		    json_member_true(store, "committed"));
	add_managers(out, managers, "manager_alive", "alive", "1 if that manager uses the store.");
	add_managers(out, managers, "manager_lag", "lag", "Generations that it has yet to follow.");
}

static void format_metrics(struct engine *engine, struct buf *out)
{
	const struct statistics *statistics = &engine->statistics;
	json_t *status = engine_status(engine);

	out->failed |= !status;
	add_plain_metrics(out, status);
	add_integer(out, "master", "gauge", "1 if this subnet manager is master.",
		    engine_is_master(engine));
	add_alarms(out, json_object_get(status, "alarms"));
	add_labelled(out, "violations_total", "Bad-key traps and constraint errors.",
		     json_object_get(status, "violations"), "kind", NULL);
	add_labelled(out, "tenant_sent_bytes_total", "Bytes sent by the tenant's cards.",
		     json_object_get(status, "traffic"), "tenant", "sent_bytes");
	add_labelled(out, "tenant_received_bytes_total", "Bytes received by the tenant's cards.",
		     json_object_get(status, "traffic"), "tenant", "received_bytes");
	add_store(out, status);
	json_decref(status);

	add_isolated(out, engine->policy);
	if (engine_is_master(engine))
		add_tenant_ports(out, engine);
	add_integer(out, "confirm_pending", "gauge", "1 while a change is on trial.",
		    engine->state.confirm_by != 0);
	add_integer(out, "confirm_deadline_timestamp_seconds", "gauge",
		    "When the change on trial is rolled back, or 0.",
		    engine->state.confirm_by / SECOND);
	introduce(out, "apply_duration_seconds", "summary",
		  "From taking a change up to reading it back.");
	add_seconds(out, "apply_duration_seconds_sum", statistics->apply_time);
	buf_printf(out, "ibtenant_apply_duration_seconds_count %" PRIu64 "\n", statistics->applies);
	introduce(out, "last_apply_duration_seconds", "gauge", "The same for the last change.");
	add_seconds(out, "last_apply_duration_seconds", statistics->last_apply_time);
	add_integer(out, "last_verified_timestamp_seconds", "gauge",
		    "When every table was last read back.", statistics->last_verified / SECOND);
}

static void write_file(void *context)
{
	struct metrics *self = context;

	self->error = file_publish(self->path, self->text.data, self->text.length, 0644);
}

static void report(struct metrics *self, int error)
{
	struct engine *engine = self->engine;

	if (error)
		alarm_warn(engine, ALARM_METRICS, "",
			   "make its folder writable, or change osmtenant.metrics",
			   "cannot write %s: %s", engine->options.metrics_file,
			   store_strerror(error));
	else
		alarm_clear(engine, ALARM_METRICS, "");
}

static void file_written(void *context)
{
	struct metrics *self = context;

	if (self->error)
		buf_reset(&self->written);
	report(self, self->error);
}

static void publish_if_due(struct metrics *self, int64_t now)
{
	struct buf *text = &self->text;

	buf_reset(text);
	format_metrics(self->engine, text);
	if (now < self->next_heartbeat && strcmp(buf_text(text), buf_text(&self->written)) == 0)
		return;
	buf_reset(&self->written);
	buf_add(&self->written, buf_text(text), text->length);
	add_integer(text, "updated_timestamp_seconds", "gauge", "When this file was written.",
		    engine_wall_time(self->engine) / SECOND);
	if (text->failed) {
		buf_reset(&self->written);
		return;
	}
	self->next_heartbeat = now + HEARTBEAT;
	io_thread_start(self->thread);
}

static void tick(void *context, int64_t now)
{
	struct metrics *self = context;
	int busy = io_thread_poll(self->thread);

	if (busy == -ETIME)
		report(self, busy);
	if (busy || now < self->next_look || self->engine->store_taken)
		return;
	self->next_look = now + SECOND;
	publish_if_due(self, now);
}

static void *create(struct engine *engine)
{
	struct metrics *self = calloc(1, sizeof(*self));

	if (!self)
		return NULL;
	self->engine = engine;
	memcpy(self->path, engine->options.metrics_file, sizeof(self->path));
	self->thread = io_thread_new(write_file, file_written, self, engine->options.disk_timeout);
	if (self->thread)
		return self;
	free(self);
	return NULL;
}

static void destroy(void *context)
{
	struct metrics *self = context;

	if (!io_thread_free(self->thread))
		return;
	buf_free(&self->written);
	buf_free(&self->text);
	free(self);
}

const struct feature metrics_feature = {
	.name = "metrics",
	.create = create,
	.destroy = destroy,
	.tick = tick,
};

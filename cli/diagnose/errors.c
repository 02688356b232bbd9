/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the error counters at both ends of each link that a rail uses, and judges them. */
#include "cli/diagnose/diagnosis.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "mad/pkey_table.h"

/* A counter does not say when it rose, so a count of this size has to be taken for a bad link. */
#define TOO_MANY 10

struct samples {
	struct route_hops ports;     /* by address, each once */
	struct port_counters *first; /* as `ports` */
	struct port_counters *second;
};

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(*(const uintptr_t *)a, *(const uintptr_t *)b);
}

static void list_ports(const struct diagnosis *run, struct route_hops *ports)
{
	const struct fabric_port *last = NULL;
	size_t kept = 0;

	array_for_each(rail, &run->rails) {
		for (size_t i = 0; i < ARRAY_SIZE(rail->paths); i++) {
			array_for_each(hop, &rail->paths[i]) {
				array_add(ports, *hop);
				array_add(ports, (*hop)->peer);
			}
		}
	}
	array_sort(ports, compare_addresses);
	array_for_each(port, ports)
		if (*port != last)
			last = ports->items[kept++] = *port;
	ports->count = kept;
}

/* Index 0 may hold another key, as on a management host that provides a service. */
static int index_of_default_key(struct diagnosis *run)
{
	uint16_t keys[MAX_TABLE_KEYS];
	struct pkeys table;
	int index = 0;

	if (read_pkeys(run, live_discovery(run->live)->local, ARRAY_SIZE(keys), keys, &table))
		return 0;
	for (int i = 0; i < table.count; i++)
		if (pkey_base(keys[i]) == PKEY_DEFAULT && keys[index] != (PKEY_DEFAULT | PKEY_FULL))
			index = i;
	return index;
}

static bool take_samples(struct diagnosis *run, struct samples *samples)
{
	static const uint16_t zeros[PORT_COUNTERS];
	size_t count = samples->ports.count;
	int index = index_of_default_key(run);
	struct timespec pause = clock_timespec(run->interval);
	bool all_zero = true;

	samples->first = arena_array(run->arena, count, sizeof(struct port_counters));
	samples->second = arena_array(run->arena, count, sizeof(struct port_counters));
	if (samples->ports.failed || !samples->first || !samples->second)
		return false;
	for (size_t i = 0; i < count; i++) {
		const struct fabric_port *port = samples->ports.items[i];

		samples->first[i].lid =
			port->node->type == NODE_SWITCH ? port->node->ports[0].lid : port->lid;
		samples->first[i].number = port->number;
	}
	live_read_counters(run->live, index, samples->first, count);
	for (size_t i = 0; i < count; i++) {
		samples->second[i] = samples->first[i];
		all_zero &= memcmp(samples->first[i].values, zeros, sizeof(zeros)) == 0;
	}
	if (!all_zero) {
		nanosleep(&pause, NULL);
		live_read_counters(run->live, index, samples->second, count);
	}
	return true;
}

static void judge_counter(struct diagnosis *run, struct rail *rail, const struct fabric_port *port,
			  enum port_counter counter, const struct port_counters *first,
			  const struct port_counters *second)
{
	unsigned int before = first->values[counter], now = second->values[counter];
	char interval[DURATION_TEXT_SIZE];
	const char *trend;

	/* Every reboot of a host adds to these two. */
	if (!now || (now <= before && (counter == LINK_DOWNS || counter == TRANSMIT_DISCARDS)))
		return;
	const char *name = device_port_name(run, port);
	struct finding cause = { EFFECT_FAULT, FINDING_ERRORS, link_name(run, port),
				 .fix = "reseat or replace that cable" };

	duration_format(interval, run->interval);
	if (now > before) {
		trend = phrase(run, "and rose by %u in %s", now - before, interval);
	} else {
		trend = now == port_counter_limit(counter) ?
				"at which it stops counting" :
				phrase(run, "of unknown age, with none in the last %s", interval);
		cause.effect = now < TOO_MANY ? EFFECT_WARNING : EFFECT_FAULT;
		cause.fix = phrase(run,
				   "clear the counters with 'perfquery -R %u %u'; if they rise "
				   "again under load, reseat or replace that cable",
				   first->lid, first->number);
	}
	if (counter == TRANSMIT_DISCARDS) {
		cause.effect = EFFECT_WARNING;
		cause.fix = "look for congestion, or for a job on an SL that is dropped";
	}
	cause.message = phrase(
		run, "%s at %s, on its link to %s: %s is %u, %s", counter_fields[counter].words,
		name, device_port_name(run, port->peer), counter_fields[counter].name, now, trend);
	add_finding(run, rail, cause);
}

static void judge_port(struct diagnosis *run, struct rail *rail, const struct samples *samples,
		       const struct fabric_port *port)
{
	size_t i = array_position(&samples->ports, &port, compare_addresses);
	const struct port_counters *first = &samples->first[i], *second = &samples->second[i];

	if (!first->read || !second->read) {
		add_finding(run, rail,
			    (struct finding){
				    EFFECT_UNKNOWN, FINDING_UNREAD, "counters",
				    .message = phrase(run, "cannot read the error counters of %s",
						      device_port_name(run, port)),
				    .fix = "run this on a management host, since they are "
					   "read by LID and with the default key" });
		return;
	}
	for (enum port_counter counter = 0; counter < PORT_COUNTERS; counter++)
		judge_counter(run, rail, port, counter, first, second);
}

void check_errors(struct diagnosis *run)
{
	struct samples samples = { 0 };

	list_ports(run, &samples.ports);
	run->failed |= !take_samples(run, &samples);
	array_for_each(rail, &run->rails) {
		for (size_t i = 0; !run->failed && i < ARRAY_SIZE(rail->paths); i++) {
			array_for_each(hop, &rail->paths[i]) {
				judge_port(run, rail, &samples, *hop);
				judge_port(run, rail, &samples, (*hop)->peer);
			}
		}
	}
	array_free(&samples.ports);
}

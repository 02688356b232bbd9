/* SPDX-License-Identifier: BSD-2-Clause */
/* Enforcement bits, and disabling a port. */
#include "mad/port_info.h"

#define BATCH 32

/* Of a port that is Down only the state is defined, so the rest is not used or written back. */
static bool is_valid(const struct smp *reply)
{
	return !reply->error && port_info_decode(reply->data).state != PORT_STATE_DOWN;
}

static void read_batch(const struct link_access *access, struct link_tables **links,
		       struct smp *packets, size_t count)
{
	for (size_t i = 0; i < count; i++)
		packets[i] =
			smp_get(&links[i]->edge.target, SMP_PORT_INFO, links[i]->edge.switch_port);
	smp_run(access->channel, packets, count);
	for (size_t i = 0; i < count; i++) {
		uint8_t enforced = port_info_decode(packets[i].data).enforced;

		if (packets[i].error) {
			links[i]->edge.silent = true;
		} else if (is_valid(&packets[i]) && enforced != links[i]->enforced) {
			links[i]->enforced = enforced;
			if (access->enforcement_changed)
				access->enforcement_changed(access->context, links[i]);
		}
	}
}

static void turn_on_batch(const struct link_access *access, struct link_tables **links,
			  struct smp *packets, size_t count)
{
	size_t writes = 0;

	read_batch(access, links, packets, count);
	for (size_t i = 0; i < count; i++) {
		if (!is_valid(&packets[i]))
			continue;
		port_info_set_enforcing(&packets[i], links[i]->enforceable);
		packets[writes++] = packets[i];
	}
	smp_run(access->channel, packets, writes);
	read_batch(access, links, packets, count);
}

static void for_enforceable(const struct link_access *access, struct link_tables *const *links,
			    size_t count, bool turn_on)
{
	struct link_tables *batch[BATCH];
	struct smp packets[BATCH];
	size_t size = 0;

	for (size_t i = 0; i < count; i++) {
		if (!links[i]->cut_off &&
		    links[i]->enforceable & ~(turn_on ? links[i]->enforced : 0))
			batch[size++] = links[i];
		if (size == BATCH || (size && i + 1 == count)) {
			(turn_on ? turn_on_batch : read_batch)(access, batch, packets, size);
			size = 0;
		}
	}
}

void links_read_enforcement(const struct link_access *access, struct link_tables *const *links,
			    size_t count)
{
	for_enforceable(access, links, count, false);
}

void links_enforce(const struct link_access *access, struct link_tables *const *links, size_t count)
{
	for_enforceable(access, links, count, true);
}

bool disable_switch_port(struct smp_channel *channel, const struct smp_target *target,
			 uint8_t number)
{
	struct smp packet = smp_get(target, SMP_PORT_INFO, number);

	if (smp_run(channel, &packet, 1) || !is_valid(&packet))
		return false;
	port_info_set_disabled(&packet);
	return smp_run(channel, &packet, 1) == 0;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads and writes PKey tables. */
#include "mad/link_tables.h"

#include "mad/pkey_table.h"

#define TRIES 3
/* A dead device costs whole timeouts, so it is left to the next round and others need not wait. */
#define TIME_FOR_TRIES SECOND
/* Bounds the memory for packets, and the time that a back end's hook takes. */
#define LINKS_PER_BATCH 256

static size_t entries_in_block(const struct table *table, size_t block)
{
	size_t rest = table->size - block * PKEY_BLOCK_SIZE;

	return rest < PKEY_BLOCK_SIZE ? rest : PKEY_BLOCK_SIZE;
}

void table_take_block(struct table *table, size_t block, const uint8_t *data)
{
	for (size_t i = 0; i < entries_in_block(table, block); i++) {
		uint16_t pkey = pkey_block_entry(data, i);

		table->actual[block * PKEY_BLOCK_SIZE + i] = pkey_base(pkey) ? pkey : 0;
	}
}

static bool block_differs(const struct table *table, size_t block)
{
	size_t first = block * PKEY_BLOCK_SIZE;

	return memcmp(table->actual + first, table->wanted + first,
		      entries_in_block(table, block) * sizeof(uint16_t)) != 0;
}

/* Packets, and for each the table that it is about. */
struct batch {
	struct smps packets;
	struct ARRAY_OF(struct table_subject) subjects;
};

static void add_packet(struct batch *batch, uint8_t method, struct table_subject subject,
		       size_t block)
{
	const struct table *table = subject.table;
	struct smp packet = pkey_block_get(&table->target, table->switch_port, block);

	packet.method = method;
	for (size_t i = 0; i < entries_in_block(table, block); i++)
		wire_put(packet.data + 2 * i, 2, table->wanted[block * PKEY_BLOCK_SIZE + i]);
	array_add(&batch->packets, packet);
	array_add(&batch->subjects, subject);
}

static void add_table(struct batch *batch, uint8_t method, struct table_subject subject)
{
	bool whole = method == SMP_GET && !subject.table->fresh;

	for (size_t block = 0; block < pkey_table_blocks(subject.table->size); block++)
		if (whole || block_differs(subject.table, block))
			add_packet(batch, method, subject, block);
}

static void take_replies(const struct link_access *access, const struct batch *batch)
{
	array_for_each(subject, &batch->subjects) {
		subject->table->fresh = true;
		subject->table->silent = false;
	}
	for (size_t i = 0; i < batch->packets.count; i++) {
		const struct smp *reply = &batch->packets.items[i];
		struct table *table = batch->subjects.items[i].table;

		if (reply->error) {
			table->fresh = false;
			table->silent = true;
		} else {
			table_take_block(table, pkey_block_number(reply), reply->data);
		}
	}
	if (access->blocks_read)
		access->blocks_read(access->context, batch->packets.items, batch->subjects.items,
				    batch->packets.count);
}

/* Returns the number of packets sent. The reply to a write proves nothing, and is not looked at. */
static size_t exchange(const struct link_access *access, uint8_t method,
		       struct link_tables *const *links, size_t count)
{
	struct batch batch = { 0 };
	size_t sent = 0;

	for (size_t i = 0; i < count; i++) {
		if (links[i]->cut_off)
			continue;
		add_table(&batch, method,
			  (struct table_subject){ links[i]->guid, &links[i]->edge });
		add_table(&batch, method, (struct table_subject){ links[i]->guid, &links[i]->own });
	}
	if (batch.packets.failed || batch.subjects.failed) {
		for (size_t i = 0; i < count; i++) {
			links[i]->own.fresh = false;
			links[i]->own.silent = true;
		}
	} else if (batch.packets.count) {
		sent = batch.packets.count;
		smp_run(access->channel, batch.packets.items, sent);
		if (method == SMP_GET)
			take_replies(access, &batch);
	}
	array_free(&batch.packets);
	array_free(&batch.subjects);
	return sent;
}

static size_t batch_size(size_t first, size_t count)
{
	return count - first < LINKS_PER_BATCH ? count - first : LINKS_PER_BATCH;
}

void links_read(const struct link_access *access, struct link_tables *const *links, size_t count)
{
	for (size_t i = 0; i < count; i++)
		links[i]->own.fresh = links[i]->edge.fresh = false;
	for (size_t first = 0; first < count; first += LINKS_PER_BATCH)
		exchange(access, SMP_GET, links + first, batch_size(first, count));
}

void links_program(const struct link_access *access, struct link_tables *const *links, size_t count)
{
	for (size_t first = 0; first < count; first += LINKS_PER_BATCH) {
		size_t size = batch_size(first, count);
		int64_t give_up = smp_now(access->channel) + TIME_FOR_TRIES;

		for (int try = 0; try < TRIES && smp_now(access->channel) < give_up; try++) {
			exchange(access, SMP_SET, links + first, size);
			if (!exchange(access, SMP_GET, links + first, size))
				break;
		}
	}
}

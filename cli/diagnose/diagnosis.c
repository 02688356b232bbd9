/* SPDX-License-Identifier: BSD-2-Clause */
/* What the checks share: their text, their findings, and the devices' replies. */
#include "cli/diagnose/diagnosis.h"

#include <search.h>

#include "cli/verify/verify.h"
#include "mad/pkey_table.h"

bool diagnosis_open(struct diagnosis *run)
{
	const struct fabric *fabric = live_fabric(run->live);
	struct graph *graph = graph_new(fabric);

	if (!graph)
		return false;
	run->forwarding.graph = graph;
	run->arena = graph->arena;
	run->forwarding.tables =
		arena_array(run->arena, graph->count, sizeof(struct forwarding_table));
	run->silent = arena_array(run->arena, fabric->node_count, sizeof(bool));
	return run->forwarding.tables && run->silent;
}

static void keep(void *item)
{
	(void)item;
}

void diagnosis_close(struct diagnosis *run)
{
	array_for_each(rail, &run->rails) {
		array_free(&rail->paths[0]);
		array_free(&rail->paths[1]);
	}
	array_free(&run->rails);
	array_free(&run->findings);
	tdestroy(run->findings_by_subject, keep);
	tdestroy(run->replies, keep);
	graph_free((struct graph *)run->forwarding.graph);
}

const char *phrase_of(struct diagnosis *run, struct buf *text)
{
	const char *copy = text->failed ? NULL : arena_strdup(run->arena, buf_text(text));

	buf_free(text);
	run->failed |= !copy;
	return copy ? copy : "";
}

const char *phrase(struct diagnosis *run, const char *format, ...)
{
	struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	return phrase_of(run, &text);
}

const char *device_port_name(struct diagnosis *run, const struct fabric_port *port)
{
	struct buf name = { 0 };

	if (port->node->type == NODE_SWITCH)
		cabling_name(run->policy, port, &name);
	else
		policy_port_name(run->policy, port->guid, &name);
	return phrase_of(run, &name);
}

const char *end_name(struct diagnosis *run, const struct decision *end)
{
	struct buf name = { 0 };

	policy_port_name(run->policy, end->guid, &name);
	return phrase_of(run, &name);
}

const char *switch_label(struct diagnosis *run, const struct fabric_node *node)
{
	struct buf name = { 0 };

	switch_name(run->policy, node, &name);
	return phrase_of(run, &name);
}

static int compare_ranks(const struct finding *a, const struct finding *b)
{
	return a->effect != b->effect ? COMPARE(a->effect, b->effect) : COMPARE(a->kind, b->kind);
}

static int compare_subjects(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return compare_ranks(a, b) ? compare_ranks(a, b) : strcmp(a->subject, b->subject);
}

int compare_findings(const void *left, const void *right)
{
	const struct finding *a = *(struct finding *const *)left,
			     *b = *(struct finding *const *)right;

	return compare_ranks(a, b) ? compare_ranks(a, b) : COMPARE(a->serial, b->serial);
}

/* The item of a tsearch() tree that equals `wanted`, or else a new copy. NULL on failure. */
static void *find_or_add(struct diagnosis *run, void **tree, const void *wanted, size_t size,
			 int (*compare)(const void *, const void *))
{
	void **found = tfind(wanted, tree, compare);
	void *item = found ? *found : arena_alloc(run->arena, size);

	if (found || (item && tsearch(memcpy(item, wanted, size), tree, compare)))
		return item;
	run->failed = true;
	return NULL;
}

void add_finding(struct diagnosis *run, struct rail *rail, struct finding cause)
{
	struct finding *kept = find_or_add(run, &run->findings_by_subject, &cause, sizeof(cause),
					   compare_subjects);

	if (!kept)
		return;
	if (!kept->serial) {
		run->failed |= !array_add(&run->findings, kept);
		kept->serial = run->findings.count;
	}
	if (!rail || kept->last_rail == rail)
		return;
	kept->last_rail = rail;
	kept->rails++;
	if (!rail->first || compare_ranks(kept, rail->first) < 0)
		rail->first = kept;
}

void add_unread(struct diagnosis *run, struct rail *rail, const struct fabric_port *port,
		const char *what, int error)
{
	const char *name = port->node->type == NODE_SWITCH ? switch_label(run, port->node) :
							     device_port_name(run, port);

	add_finding(run, rail,
		    (struct finding){
			    EFFECT_UNKNOWN, FINDING_UNREAD, name,
			    .message = phrase(run, "cannot read the %s of %s: %s", what, name,
					      verify_error_text(error)),
			    .fix = "try again; if it lasts, check that device and its cable" });
}

static int compare_gets(const void *left, const void *right)
{
	const struct smp *a = left, *b = right;

	if (a->target != b->target)
		return COMPARE((uintptr_t)a->target, (uintptr_t)b->target);
	return a->attribute != b->attribute ? COMPARE(a->attribute, b->attribute) :
					      COMPARE(a->modifier, b->modifier);
}

const struct smp *read_once(struct diagnosis *run, const struct fabric_port *port,
			    enum smp_attribute attribute, uint32_t modifier)
{
	static const struct smp no_memory = { .error = -ENOMEM };
	struct smp wanted = discovery_get(live_discovery(run->live), port, attribute, modifier);
	struct smp *get = find_or_add(run, &run->replies, &wanted, sizeof(wanted), compare_gets);
	bool *silent = &run->silent[port->node->index];

	if (!get)
		return &no_memory;
	/* Each lost packet costs most of a second, so a device gets to lose only one. */
	if (get->error == -EIO && *silent)
		get->error = -ETIMEDOUT;
	if (get->error == -EIO)
		live_get_all(run->live, get, 1, NULL);
	*silent |= get->error == -ETIMEDOUT;
	return get;
}

int read_pkeys(struct diagnosis *run, const struct fabric_port *port, size_t count, uint16_t *keys,
	       struct pkeys *table)
{
	uint8_t number = port->node->type == NODE_SWITCH ? port->number : 0;
	const struct smp *block = NULL;

	*table = (struct pkeys){ keys, count < port->pkey_capacity ? (uint16_t)count :
								     port->pkey_capacity };
	for (size_t i = 0; i < table->count; i++) {
		if (i % PKEY_BLOCK_SIZE == 0)
			block = read_once(
				run, port, SMP_PKEY_TABLE,
				pkey_block_get(NULL, number, i / PKEY_BLOCK_SIZE).modifier);
		if (block->error)
			return block->error;
		keys[i] = pkey_block_entry(block->data, i % PKEY_BLOCK_SIZE);
	}
	return table->count ? 0 : -ERANGE;
}

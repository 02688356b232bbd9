/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the QoS that the fabric runs with, so that a new master's policy disturbs no job. */
#include "plugin/qos/running.h"

#include <stdlib.h>
#include <string.h>

#include "engine/generation/generation.h"
#include "engine/ports/ports.h"
#include "engine/shared/commit.h"
#include "plugin/qos/ports.h"
#include "plugin/subnet/subnet.h"

#define UNKNOWN_CLASS "(unknown)"
#define BATCH 64
/* In place of an HCA's closed SLs, once it has no claim to the others. */
#define CHANGED_HANDS UINT16_MAX

/* Searches the first `count`. */
static struct running_hca *find_hca(const struct qos_found *found, size_t count, uint64_t guid)
{
	if (!count)
		return NULL;
	return bsearch(&guid, found->hcas.items, count, sizeof(struct running_hca), compare_guids);
}

static osm_physp_t *active_port(osm_node_t *node, unsigned int number)
{
	osm_physp_t *port = qos_sending_port(node, number);

	return port && osm_physp_get_port_state(port) == IB_LINK_ACTIVE ? port : NULL;
}

/* The running port with the most lanes, other than number `except`; or NULL. */
static osm_physp_t *widest_port(osm_node_t *node, unsigned int except)
{
	osm_physp_t *widest = NULL;

	for (unsigned int number = 1; node && number < osm_node_get_num_physp(node); number++) {
		osm_physp_t *port = number == except ? NULL : active_port(node, number);

		if (port && (!widest || ib_port_info_get_op_vls(&port->port_info) >
						ib_port_info_get_op_vls(&widest->port_info)))
			widest = port;
	}
	return widest;
}

static void copy_vlarb(const struct smp *reply, size_t entries, struct qos_weight *table)
{
	for (size_t i = 0; i < entries && i < QOS_MAX_LANES; i++) {
		struct vlarb_entry entry = vlarb_entry(reply, i);

		table[i] = (struct qos_weight){ entry.lane, entry.weight };
	}
}

/* Switches differ if their links are narrower, or a rewrite was cut short. The fullest counts. */
static void read_classes(struct qos *qos, uint64_t switch_guid)
{
	osm_opensm_t *osm = qos->plugin->osm;
	struct qos_running running = { 0 };
	struct qos_tables tables = { 0 };
	struct smp_target target;
	ib_port_info_t info;
	uint8_t number = 0;

	cl_plock_acquire(&osm->lock);

	osm_physp_t *port =
		widest_port(osm_get_node_by_guid(&osm->subn, cl_hton64(switch_guid)), 0);

	if (port) {
		target = smp_target_of(osm, port);
		info = port->port_info;
		number = port->port_num;
	}
	cl_plock_release(&osm->lock);
	if (!port)
		return;

	/* What comes from port 0 is never policed. */
	struct smp gets[] = { smp_get(&target, SMP_SL2VL, sl2vl_modifier(0, number)),
			      smp_get(&target, SMP_VLARB, vlarb_modifier(VLARB_LOW, number)),
			      smp_get(&target, SMP_VLARB, vlarb_modifier(VLARB_HIGH, number)) };

	if (smp_run(qos->plugin->smp, gets, info.vl_arb_high_cap ? 3 : 2))
		return;
	for (uint8_t sl = 0; sl < QOS_LEVELS; sl++)
		tables.lane_of[sl] = sl2vl_lane(gets[0].data, sl);
	copy_vlarb(&gets[1], info.vl_arb_low_cap, tables.low);
	copy_vlarb(&gets[2], info.vl_arb_high_cap, tables.high);
	if (!qos_running_from_tables(&running, &tables) ||
	    __builtin_popcount(running.levels) < __builtin_popcount(qos->found.running.levels))
		return;
	qos->found.running = running;
	qos->found.ours = true;
}

static void note_hca(struct qos_found *found, struct running_hca hca, const struct smp *sl2vl)
{
	for (uint8_t sl = 0; sl < QOS_LEVELS; sl++)
		hca.closed |= (sl2vl_lane(sl2vl->data, sl) == QOS_DROP_LANE) << sl;
	array_add(&found->hcas, hca);
	if (found->ours)
		found->running.policed |= hca.closed;
}

/* Reads one SL2VL table for each running HCA on a switch, unless it is among the first `known`. */
static void read_hcas(struct qos *qos, const struct fabric_node *leaf, size_t known)
{
	osm_opensm_t *osm = qos->plugin->osm;
	struct running_hca hcas[BATCH];
	struct smp_target target;
	struct smp gets[BATCH];

	for (unsigned int number = 1; number <= leaf->port_count;) {
		size_t count = 0;

		cl_plock_acquire(&osm->lock);

		osm_node_t *node = osm_get_node_by_guid(&osm->subn, cl_hton64(leaf->guid));

		for (; number <= leaf->port_count && count < BATCH; number++) {
			osm_physp_t *edge = node ? active_port(node, number) : NULL;
			osm_physp_t *out = qos_is_edge(edge) ? widest_port(node, number) : NULL;
			uint64_t guid = out ? cl_ntoh64(edge->p_remote_physp->port_guid) : 0;

			if (!out || find_hca(&qos->found, known, guid))
				continue;
			target = smp_target_of(osm, edge);
			hcas[count] = (struct running_hca){ guid, qos_first_key(edge), 0 };
			gets[count++] =
				smp_get(&target, SMP_SL2VL, sl2vl_modifier(number, out->port_num));
		}
		cl_plock_release(&osm->lock);
		if (count)
			smp_run(qos->plugin->smp, gets, count);
		for (size_t i = 0; i < count; i++)
			if (!gets[i].error)
				note_hca(&qos->found, hcas[i], &gets[i]);
	}
}

void qos_read_running(struct qos *qos)
{
	const struct fabric *fabric = qos->plugin->engine.decisions->fabric;
	struct qos_found *found = &qos->found;
	size_t known = found->hcas.count;

	for (size_t i = 0; !found->read && i < fabric->node_count; i++)
		if (fabric->nodes[i]->type == NODE_SWITCH)
			read_classes(qos, fabric->nodes[i]->guid);
	found->read = true;
	if (!found->ours && !qos->plugin->engine.policy->class_count)
		return;
	for (size_t i = 0; i < fabric->node_count; i++)
		if (fabric->nodes[i]->type == NODE_SWITCH)
			read_hcas(qos, fabric->nodes[i], known);
	array_sort(&found->hcas, compare_guids);
}

void qos_forget_running(struct qos *qos)
{
	array_free(&qos->found.hcas);
	qos->found = (struct qos_found){ 0 };
}

/* An HCA that runs in another tenant than our policy has it says nothing of our classes. */
static void gather_evidence(const struct qos *qos, struct qos_evidence *evidence)
{
	const struct decisions *decisions = qos->plugin->engine.decisions;

	array_for_each(hca, &qos->found.hcas) {
		const struct decision *decision = decisions_find(decisions, hca->guid);

		if (!decision || hca->closed == CHANGED_HANDS ||
		    pkey_base(decision->pkeys.keys[0]) != hca->first_key)
			continue;
		for (size_t j = 0; j < decision->pkeys.count; j++) {
			const struct partition *partition = decision->rules[j].partition;

			if (!partition || !partition->qos)
				continue;
			evidence[partition->qos - decisions->policy->classes].has_ports = true;
			evidence[partition->qos - decisions->policy->classes].closed |= hca->closed;
		}
	}
}

static void adopt_levels(struct plugin *plugin, const struct qos_class *classes,
			 const struct origin *origin)
{
	struct bundle *bundle = qos_remember_levels(plugin->engine.policy->bundle, classes,
						    plugin->engine.policy->class_count);
	struct origin why = { origin->cause, origin->actor,
			      "QoS classes keep the SLs that they run on" };
	struct diags diags = { 0 };

	if (!generation_adopt_regardless(&plugin->engine, bundle, &why, &diags))
		engine_log(&plugin->engine,
			   "the QoS classes could not be given the SLs that they run on");
	diags_free(&diags);
	bundle_unref(bundle);
}

/* At a takeover, and again for each new set of files that comes while the policy is in doubt. */
void qos_prepare(void *self, const struct change *change)
{
	struct qos *qos = self;
	const struct policy *policy = qos->plugin->engine.policy;
	const struct bundle *previous = qos->plugin->engine.state.previous;
	struct qos_evidence evidence[QOS_MAX_CLASSES] = { 0 };
	struct qos_class classes[QOS_MAX_CLASSES];

	if (!change->before) {
		qos_forget_running(qos);
		/* The removal of the last class may not have reached every switch. */
		if (policy->class_count ||
		    (previous && bundle_find(previous, SERVICE_LEVELS_SOURCE)))
			qos_read_running(qos);
	} else if (!qos->found.read || !strcmp(change->before->policy->bundle->files_digest,
					       policy->bundle->files_digest)) {
		return;
	}
	for (size_t i = 0; i < policy->class_count; i++)
		classes[i] = policy->classes[i];
	gather_evidence(qos, evidence);
	if (qos_match_levels(&qos->found.running, evidence, classes, policy->class_count))
		adopt_levels(qos->plugin, classes, change->origin);
}

static void keep_classes(const struct qos_running *running, struct qos_police *police)
{
	const struct policy *policy = police->decisions->policy;

	police->policed |= running->policed;
	police->class_count = 0;
	for (unsigned int sl = 1; sl < QOS_LEVELS; sl++) {
		struct qos_class class = running->by_sl[sl];

		class.name = UNKNOWN_CLASS;
		class.police = police->policed >> sl & 1;
		for (size_t i = 0; i < policy->class_count; i++)
			if (policy->classes[i].sl == sl)
				class.name = policy->classes[i].name;
		if (class.sl)
			police->classes[police->class_count++] = class;
	}
}

/*
 * The classes stay as the devices have them. A port gets the SLs of the keys that are in force for
 * it, and one that was running keeps its other SLs too, until it changes hands. Without
 * the shared store's epoch, a running port gains none.
 */
void qos_keep_running(struct qos *qos, struct qos_police *police)
{
	const struct plugin *plugin = qos->plugin;
	size_t hcas = qos->found.hcas.count;

	if (qos->found.ours)
		keep_classes(&qos->found.running, police);
	for (size_t i = 0; i < plugin->engine.ports.count; i++) {
		const struct tracked_port *port = plugin->engine.ports.items[i];
		const struct decision *decision = decisions_find(police->decisions, port->guid);
		struct running_hca *hca = find_hca(&qos->found, hcas, port->guid);
		struct decision in_force = port_decision(&plugin->engine, port);
		uint16_t earned = hca && commit_cannot_claim(&plugin->engine) ?
					  0 :
					  qos_police_earned(police, &in_force);

		if (hca && hca->first_key != pkey_base(in_force.pkeys.keys[0]))
			hca->closed = CHANGED_HANDS;
		if (decision)
			police->open[decision - police->decisions->ports] =
				earned | (hca ? ~hca->closed : 0);
	}
}

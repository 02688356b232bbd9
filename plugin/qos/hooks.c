/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns OpenSM's QoS on, and answers when it asks what a table is to hold. */
#include "plugin/qos/hooks.h"

#include <string.h>

#include "plugin/qos/ports.h"

#include <opensm/osm_qos_policy.h>

/* A hook gets its routing engine's context, which is not ours. OpenSM's lock guards this. */
static struct qos *hooked;

void qos_forget(struct qos *qos)
{
	qos->memo.node = NULL;
	qos->memo.port = NULL;
}

void qos_set_laneless(struct qos *qos, uint16_t levels)
{
	if (levels == qos->laneless)
		return;
	cl_plock_excl_acquire(&qos->plugin->osm->lock);
	qos->laneless = levels;
	qos->memo.built = false;
	qos_forget(qos);
	cl_plock_release(&qos->plugin->osm->lock);
}

static uint8_t agreed_lanes_code(const struct qos *qos, const osm_physp_t *port)
{
	osm_opensm_t *osm = qos->plugin->osm;

	return osm_physp_calc_link_op_vls(&osm->log, &osm->subn, port,
					  ib_port_info_get_op_vls(&port->port_info));
}

/*
 * OpenSM wraps lanes around at the count that the port runs with now, and sets the link's agreed
 * count only later in the sweep. Tables for the smaller of the two are right at both times.
 */
static struct qos_capacity capacity_of(const struct qos *qos, const osm_physp_t *port)
{

	uint8_t code = ib_port_info_get_op_vls(&port->port_info);
	uint8_t agreed = agreed_lanes_code(qos, port);

	if (agreed < code)
		code = agreed;
	return (struct qos_capacity){ vl_count(code) ? vl_count(code) : 1,
				      port->port_info.vl_arb_low_cap,
				      port->port_info.vl_arb_high_cap };
}

static const struct qos_tables *tables_of(struct qos *qos, const osm_physp_t *port)
{
	struct qos_memo *memo = &qos->memo;

	if (memo->port == port)
		return &memo->tables;

	struct qos_capacity capacity = capacity_of(qos, port);

	memo->port = port;
	if (memo->built && !memcmp(&capacity, &memo->capacity, sizeof(capacity)))
		return &memo->tables;
	memo->built = true;
	memo->capacity = capacity;
	qos_tables_build(qos->now->classes, qos->now->class_count, capacity, &memo->tables);
	for (uint8_t sl = 0; sl < QOS_LEVELS; sl++)
		ib_slvl_table_set(&memo->open_sl2vl, sl,
				  qos->laneless >> sl & 1 ? 0 : memo->tables.lane_of[sl]);
	return &memo->tables;
}

/* A port with no cable is closed, so whatever is plugged in later starts that way. */
static uint16_t closed_at(const struct qos *qos, osm_node_t *node, uint8_t number)
{
	const osm_physp_t *port = osm_node_get_physp_ptr(node, number);
	const osm_physp_t *peer = port ? port->p_remote_physp : NULL;
	uint64_t at = cl_ntoh64(osm_node_get_node_guid(node));
	uint64_t guid = peer ? cl_ntoh64(peer->port_guid) : 0;

	if (!number || (peer && peer->p_node->sw))
		return 0;
	return qos_police_closed_at(qos->now, at, number, guid) |
	       (qos->earlier ? qos_police_closed_at(qos->earlier, at, number, guid) : 0);
}

ib_slvl_table_t qos_wanted_sl2vl(struct qos *qos, osm_physp_t *out, unsigned int in)
{
	struct qos_memo *memo = &qos->memo;
	osm_node_t *node = out->p_node;

	tables_of(qos, out);
	if (!in)
		return memo->open_sl2vl;
	if (memo->node != node) {
		memo->node = node;
		for (unsigned int number = 0; number < osm_node_get_num_physp(node); number++)
			memo->closed[number] = closed_at(qos, node, number);
	}

	ib_slvl_table_t sl2vl = memo->open_sl2vl;

	for (unsigned int closed = memo->closed[in]; closed; closed &= closed - 1)
		ib_slvl_table_set(&sl2vl, __builtin_ctz(closed), QOS_DROP_LANE);
	return sl2vl;
}

void qos_wanted_vlarb(struct qos *qos, osm_physp_t *port, unsigned int block,
		      ib_vl_arb_table_t *vlarb)
{
	const struct qos_tables *tables = tables_of(qos, port);
	const struct qos_weight *table = block < 2 ? tables->low : tables->high;
	size_t count = block < 2 ? qos->memo.capacity.low_entries : qos->memo.capacity.high_entries;

	memset(vlarb, 0, sizeof(*vlarb));
	for (size_t i = 0; block % 2 == 0 && i < count && i < QOS_MAX_LANES; i++)
		vlarb->vl_entry[i] = (ib_vl_arb_element_t){ table[i].lane, table[i].weight };
}

void qos_clear_default_level(osm_opensm_t *osm)
{
	if (osm->subn.p_qos_policy && osm->subn.p_qos_policy->p_default_qos_level)
		osm->subn.p_qos_policy->p_default_qos_level->sl_set = FALSE;
}

static void touch(struct qos *qos, const osm_physp_t *port)
{
	ib_net64_t guid = osm_node_get_node_guid(port->p_node);
	size_t count = qos->touched.count;

	if (!count || qos->touched.items[count - 1] != guid)
		array_add(&qos->touched, guid);
}

static void forget_sl2vl(osm_physp_t *out)
{
	unsigned int inputs = out->p_node->sw ? osm_node_get_num_physp(out->p_node) : 1;

	for (unsigned int in = 0; in < inputs; in++)
		memset(osm_physp_get_slvl_tbl(out, in), QOS_UNKNOWN_BYTE, sizeof(ib_slvl_table_t));
}

static bool is_coming_up(const osm_physp_t *port)
{
	uint8_t state = port ? osm_physp_get_port_state(port) : IB_LINK_DOWN;

	return state == IB_LINK_INIT || state == IB_LINK_ARMED;
}

/* If so, OpenSM is given its own cache, and sends nothing. Changes would wait for a long sweep. */
static bool is_left_to_rollout(const struct qos *qos, const osm_physp_t *port)
{
	uint8_t lanes_code = ib_port_info_get_op_vls(&port->port_info);

	return qos->rolling_out && !port->need_update && !qos->plugin->osm->subn.need_update &&
	       !is_coming_up(port) && lanes_code > 1 && agreed_lanes_code(qos, port) == lanes_code;
}

/* Having this hook also keeps OpenSM from writing one table to all of a switch's ports at once. */
static void sl2vl_hook(void *context, osm_physp_t *port, uint8_t in, uint8_t out,
		       ib_slvl_table_t *sl2vl)
{
	(void)context;
	(void)out;
	/* A routing engine that was off the list at qos_hand_back() keeps its hooks. */
	if (!hooked)
		return;
	if (is_left_to_rollout(hooked, port) &&
	    !(in && is_coming_up(osm_node_get_physp_ptr(port->p_node, in)))) {
		*sl2vl = *osm_physp_get_slvl_tbl(port, in);
		return;
	}
	*sl2vl = qos_wanted_sl2vl(hooked, port, in);
	if (memcmp(sl2vl, osm_physp_get_slvl_tbl(port, in), sizeof(*sl2vl)) != 0)
		touch(hooked, port);
}

/* For each node, OpenSM calls this before sl2vl_hook(). */
static void vlarb_hook(void *context, osm_physp_t *port, uint8_t number, ib_vl_arb_table_t *vlarb,
		       unsigned int length, unsigned int block)
{
	struct qos *qos = hooked;

	(void)context;
	(void)number;
	if (!qos)
		return;

	bool is_new = port->need_update || qos->plugin->osm->subn.need_update;

	/* OpenSM has parsed the rules again and still has its lock, so no query came between. */
	qos_clear_default_level(qos->plugin->osm);
	if (!block)
		qos_forget(qos);
	port->vl_high_limit = QOS_HIGH_LIMIT;
	if (is_left_to_rollout(qos, port)) {
		*vlarb = port->vl_arb[block];
		return;
	}
	qos_wanted_vlarb(qos, port, block, vlarb);
	/* OpenSM skips SL2VL on a switch that does not advertise it. qos_routed() does not. */
	if (is_new && !block)
		forget_sl2vl(port);
	if (is_new || agreed_lanes_code(qos, port) != ib_port_info_get_op_vls(&port->port_info) ||
	    memcmp(vlarb, &port->vl_arb[block], length * sizeof(vlarb->vl_entry[0])) != 0)
		touch(qos, port);
}

static bool is_rival(const struct osm_routing_engine *engine)
{
	return engine->path_sl || (engine->update_sl2vl && engine->update_sl2vl != sl2vl_hook) ||
	       (engine->update_vlarb && engine->update_vlarb != vlarb_hook);
}

const char *qos_rival_engine(const osm_opensm_t *osm)
{
	for (const struct osm_routing_engine *e = osm->routing_engine_list; e; e = e->next)
		if (is_rival(e))
			return e->name;
	return NULL;
}

static void hook_engine(struct osm_routing_engine *engine, bool on)
{
	if (!engine || is_rival(engine))
		return;
	engine->update_sl2vl = on ? sl2vl_hook : NULL;
	engine->update_vlarb = on ? vlarb_hook : NULL;
}

static void hook_engines(osm_opensm_t *osm, bool on)
{
	for (struct osm_routing_engine *engine = osm->routing_engine_list; engine;
	     engine = engine->next)
		hook_engine(engine, on);
	hook_engine(osm->default_routing_engine, on);
	hook_engine(osm->routing_engine_used, on);
}

void qos_reassert(struct qos *qos)
{
	/* A rival has no hooks, so OpenSM would write opensm.conf's tables over ours. */
	qos->plugin->osm->subn.opt.qos = !qos_rival_engine(qos->plugin->osm);
	hook_engines(qos->plugin->osm, true);
	qos_forget(qos);
}

static bool file_says_on(const osm_subn_opt_t *options)
{
	return options->file_opts && options->file_opts->qos;
}

static void note_configured(struct qos *qos)
{
	const osm_subn_opt_t *options = &qos->plugin->osm->subn.opt;

	qos->configured_on = options->qos;
	qos->file_said_on = file_says_on(options);
}

static void restore_configured(struct qos *qos)
{
	osm_subn_opt_t *options = &qos->plugin->osm->subn.opt;
	bool edited = file_says_on(options) != qos->file_said_on;

	options->qos = edited ? file_says_on(options) : qos->configured_on;
}

void qos_force_on(struct qos *qos, bool on)
{
	if (on && !qos->forced_on)
		note_configured(qos);
	if (on)
		qos->plugin->osm->subn.opt.qos = TRUE;
	else if (qos->forced_on)
		restore_configured(qos);
	qos->forced_on = on;
}

/* The qos_* table options stay as they are: the sweeper frees and reads them with no lock. */
void qos_take_over(struct qos *qos)
{
	osm_subn_t *subnet = &qos->plugin->osm->subn;
	osm_node_t *node;

	hooked = qos;
	note_configured(qos);
	qos->configured_file = subnet->opt.qos_policy_file;
	subnet->opt.qos_policy_file = qos->rules_file.path;
	buf_reset(&qos->rules);

	/* With QoS off, OpenSM has not kept its cache true. */
	for_each_in_qmap(node, &subnet->node_guid_tbl) {
		for (unsigned int number = 0; number < osm_node_get_num_physp(node); number++) {
			osm_physp_t *port = osm_node_get_physp_ptr(node, number);

			if (!port)
				continue;
			forget_sl2vl(port);
			memset(port->vl_arb, QOS_UNKNOWN_BYTE, sizeof(port->vl_arb));
		}
	}
}

void qos_hand_back(struct qos *qos)
{
	hook_engines(qos->plugin->osm, false);
	hooked = NULL;
	restore_configured(qos);
	qos->plugin->osm->subn.opt.qos_policy_file = qos->configured_file;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Stands between a program and libibumad, and edits its SMPs and their replies. */
#include <errno.h>
#include <string.h>

#include "cli/lab/devices/devices.h"

#define TICK_MS 50

/*
 * What we need to know of a request when its reply comes. It travels in the SMP's reserved bytes,
 * which ibsim sends back as they were, so any number of requests can be under way.
 */
struct note {
	enum {
		NOTE_NONE,
		NOTE_REFUSED,
		NOTE_SET
	} kind;
	uint8_t method;
	uint16_t attribute;
	struct lab_port_settings before;
};

_Static_assert(sizeof(struct note) <= sizeof(((struct umad_smp *)0)->reserved), "it must fit");

static bool is_endport(const struct lab_port *port)
{
	return !port->on_switch || !port->number;
}

/* It takes effect now, as it does in ibsim: the sender may be killed before the reply. */
static void set_port_info(struct smp_packet *request, struct note *note)
{
	struct lab_port *port = ibtenant_lab_target(request);

	if (!port)
		return;
	note->before = port->settings;
	if (is_endport(port))
		m_key_set(port, request->smp.data);
	if (port->number)
		link_set(port, request->smp.data);
}

static void edit_request(struct smp_packet *request)
{
	struct umad_smp *smp = &request->smp;
	struct note note = { .method = smp->method, .attribute = be16toh(smp->attr_id) };
	struct lab_port *endport = routes_endport(request);

	/* A NodeInfo is checked with its reply, which may show that another device is there now. */
	if (!endport || note.attribute == UMAD_SM_ATTR_NODE_INFO)
		return;
	if (!m_key_admits(endport, smp->method, smp->mkey)) {
		/* A harmless SMP takes its place, so that there is a reply to make a timeout of. */
		note.kind = NOTE_REFUSED;
		smp->method = UMAD_METHOD_GET;
		smp->attr_id = htobe16(UMAD_SM_ATTR_NODE_INFO);
	} else if (smp->method == UMAD_METHOD_SET && note.attribute != UMAD_SM_ATTR_SM_INFO) {
		note.kind = NOTE_SET;
		if (note.attribute == UMAD_SM_ATTR_PORT_INFO)
			set_port_info(request, &note);
	}
	if (note.kind)
		memcpy(smp->reserved, &note, sizeof(note));
}

EXPORT int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	const struct smp_packet *packet = umad;
	struct smp_packet copy;

	if (length != sizeof(packet->smp) || !is_smp(&packet->smp) || !routes_ports())
		return NEXT(umad_send)(portid, agentid, umad, length, timeout_ms, retries);
	memcpy(&copy, umad, sizeof(copy));
	if (copy.smp.method == UMAD_METHOD_GET || copy.smp.method == UMAD_METHOD_SET)
		edit_request(&copy);
	timeouts_start(portid, agentid, &copy, timeout_ms, retries);
	return NEXT(umad_send)(portid, agentid, &copy, length, timeout_ms, retries);
}

/* The kernel reports a timeout by handing the request back. */
static void time_out(struct smp_packet *reply, uint8_t method, uint16_t attribute)
{
	reply->header.status = ETIMEDOUT;
	reply->smp.method = method;
	reply->smp.status = 0;
	reply->smp.attr_id = htobe16(attribute);
	memset(reply->smp.data, 0, sizeof(reply->smp.data));
}

static void edit_node_info(struct smp_packet *reply, const struct note *note)
{
	struct lab_port *endport;

	routes_learn_cable(reply);
	endport = note->kind == NOTE_REFUSED ? NULL : routes_endport(reply);
	if (endport && !m_key_admits(endport, UMAD_METHOD_GET, reply->smp.mkey))
		time_out(reply, UMAD_METHOD_GET, UMAD_SM_ATTR_NODE_INFO);
}

static void edit_port_info(struct smp_packet *reply, const struct note *note)
{
	struct lab_port *port = ibtenant_lab_target(reply);
	struct umad_smp *smp = &reply->smp;

	if (!port)
		return;
	if (is_endport(port)) {
		routes_learn_lids(port, smp->data);
		m_key_show(port, note->kind ? note->method : UMAD_METHOD_GET, smp->mkey, smp->data);
	}
	link_show(routes_ports(), port, smp->data);
}

static void edit_lanes(struct smp_packet *reply, const struct note *note)
{
	struct lab_port *port = ibtenant_lab_target(reply);

	if (port && port->has_wrong_lane && note->kind == NOTE_SET)
		port->has_wrong_lane = false;
	if (port)
		link_show_lanes(port, reply->smp.data);
}

/* Undoes a Set that never arrived, or was rejected. One that only lost its reply stands. */
static void undo_failed_set(const struct smp_packet *reply, const struct note *note)
{
	struct lab_port *port = ibtenant_lab_target(reply);

	if (port && (reply->smp.method == UMAD_METHOD_SET ||
		     be16toh(reply->smp.status) & ~UMAD_SMP_DIRECTION))
		port->settings = note->before;
}

static void edit_reply(struct smp_packet *reply)
{
	struct umad_smp *smp = &reply->smp;
	uint16_t attribute = be16toh(smp->attr_id);
	struct note note;

	memcpy(&note, smp->reserved, sizeof(note));
	memset(smp->reserved, 0, sizeof(note));
	if (!smp_succeeded(reply)) {
		if (note.kind == NOTE_SET && attribute == UMAD_SM_ATTR_PORT_INFO)
			undo_failed_set(reply, &note);
	} else if (attribute == UMAD_SM_ATTR_NODE_INFO) {
		edit_node_info(reply, &note);
	} else if (attribute == UMAD_SM_ATTR_PORT_INFO) {
		edit_port_info(reply, &note);
	} else if (attribute == UMAD_SM_ATTR_SLVL_TABLE) {
		edit_lanes(reply, &note);
	} else if (attribute == UMAD_SM_ATTR_SWITCH_INFO) {
		smp->data[SWITCH_CAPABILITIES] |= SWITCH_CAN_ENFORCE;
	}
	if (note.kind == NOTE_REFUSED)
		time_out(reply, note.method, note.attribute);
}

EXPORT int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
	struct smp_packet *packet = umad;
	int agent;

	/* A program that would wait for ever relies on the kernel's timeouts. */
	while (timeout_ms < 0 && *length >= (int)sizeof(packet->smp)) {
		agent = timeouts_expire(packet);
		if (agent >= 0) {
			*length = sizeof(packet->smp);
			return agent;
		}
		if (!NEXT(umad_poll)(portid, TICK_MS))
			break;
	}
	agent = NEXT(umad_recv)(portid, umad, length, timeout_ms);
	if (agent >= 0 && *length >= (int)sizeof(packet->smp) && is_smp(&packet->smp) &&
	    (packet->header.status || packet->smp.method == UMAD_METHOD_GET_RESP) &&
	    routes_ports()) {
		timeouts_cancel(&packet->smp);
		edit_reply(packet);
	}
	return agent;
}

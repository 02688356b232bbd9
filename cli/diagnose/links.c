/* SPDX-License-Identifier: BSD-2-Clause */
/* The state, rate and MTU of each link on a rail's paths, and the plugin's alarms about links. */
#include "cli/diagnose/diagnosis.h"
#include "lib/base/text.h"
#include "policy/degraded.h"

/* The end that a link goes by, as in the plugin's alarms: a switch port, and of two the lower. */
static const struct fabric_port *first_end(const struct fabric_port *port)
{
	const struct fabric_port *peer = port->peer;

	if (port->node->type != peer->node->type)
		return port->node->type == NODE_SWITCH ? port : peer;
	if (port->node != peer->node)
		return port->node->guid < peer->node->guid ? port : peer;
	return port->number < peer->number ? port : peer;
}

const char *link_name(struct diagnosis *run, const struct fabric_port *port)
{
	return device_port_name(run, first_end(port));
}

static struct link_end end_at(const struct discovery *discovery, const struct fabric_port *port)
{
	/* A switch states its capabilities on port 0 only. */
	const struct fabric_port *agent =
		port->node->type == NODE_SWITCH ? port->node->ports : port;

	return link_end_decode(discovered_port(discovery, port)->info_data,
			       discovered_port(discovery, agent)->info_data);
}

static struct link_rate rate_on(const void *discovery, const struct fabric_port *port)
{
	const struct fabric_port *first = first_end(port);
	struct link_end ends[] = { end_at(discovery, first), end_at(discovery, first->peer) };

	return link_running_rate(ends);
}

static void add_alarm(struct diagnosis *run, struct rail *rail, enum effect effect,
		      enum finding_kind kind, const json_t *alarm)
{
	add_finding(run, rail,
		    (struct finding){ effect, kind, json_member_text(alarm, "subject", ""),
				      .message = json_member_text(alarm, "message", ""),
				      .fix = json_member_text(alarm, "fix", "") });
}

/* NULL if the plugin has no such alarm for the link on this port. */
static const json_t *find_alarm(struct diagnosis *run, const char *kind,
				const struct fabric_port *port)
{
	const json_t *of_kind = json_object_get(run->alarms, kind);

	return of_kind ? json_object_get(of_kind, link_name(run, port)) : NULL;
}

/* A master that has no alarm for a slow link was told that it is meant, or is out for repair. */
static void check_rate(struct diagnosis *run, struct rail *rail, const struct fabric_port *port)
{
	const struct discovery *discovery = live_discovery(run->live);
	const json_t *alarm = find_alarm(run, "link_degraded", port);
	struct link_end ends[] = { end_at(discovery, port), end_at(discovery, port->peer) };
	struct rated_link link = { run->decisions,
				   port,
				   ends,
				   .to_endport = port->peer->node->type != NODE_SWITCH,
				   .rate_on = rate_on,
				   .context = discovery };
	struct buf how = { 0 };

	if (alarm)
		add_alarm(run, rail, EFFECT_FAULT, FINDING_DEGRADED, alarm);
	else if (link_is_degraded(&link, &how))
		add_finding(
			run, rail,
			(struct finding){
				run->has_master ? EFFECT_WARNING : EFFECT_FAULT, FINDING_DEGRADED,
				link_name(run, port),
				.message =
					phrase(run, "the link from %s to %s %s",
					       device_port_name(run, port->peer),
					       device_port_name(run, port), phrase_of(run, &how)),
				.fix = "reseat or replace the cable, unless that rate is meant" });
}

/* A connection takes the smaller of its two HCAs' MTUs, and asks nobody about the links between. */
static void check_mtu(struct diagnosis *run, struct rail *rail, const struct fabric_port *port)
{
	uint16_t a = port_info_of(run, rail->ends[0]->seen)->active_mtu,
		 b = port_info_of(run, rail->ends[1]->seen)->active_mtu;
	uint16_t used = a < b ? a : b, mtu = port_info_of(run, port)->active_mtu;

	if (!rail->mtu || mtu < rail->mtu)
		rail->mtu = mtu;
	if (mtu < used)
		add_finding(
			run, rail,
			(struct finding){
				EFFECT_FAULT, FINDING_MTU, device_port_name(run, port),
				.message = phrase(run,
						  "%s has an MTU of %u, and drops the packets of "
						  "%u bytes that the cards send",
						  device_port_name(run, port), mtu, used),
				.fix = "raise the MTU of that switch port and of its neighbour" });
}

static void check_link(struct diagnosis *run, struct rail *rail, const struct fabric_port *port)
{
	const struct fabric_port *first = first_end(port);
	/* The plugin has watched the link for longer, and counters may have been cleared since. */
	const json_t *errors = find_alarm(run, "link_errors", port);

	if (!rail->rate_mbps || first->rate_mbps < rail->rate_mbps)
		rail->rate_mbps = first->rate_mbps;
	check_rate(run, rail, first);
	check_mtu(run, rail, port);
	if (errors)
		add_alarm(run, rail, EFFECT_FAULT, FINDING_ERRORS, errors);
}

void check_links(struct diagnosis *run, struct rail *rail)
{
	for (size_t i = 0; i < ARRAY_SIZE(rail->paths); i++)
		array_for_each(hop, &rail->paths[i])
			if ((*hop)->peer && check_active(run, rail, *hop) &&
			    check_active(run, rail, (*hop)->peer))
				check_link(run, rail, *hop);
}

/* Only the plugin remembers a cable that is gone. Routes avoid it, and so crowd the others. */
void check_lost_links(struct diagnosis *run)
{
	const char *subject;
	const json_t *alarm;

	json_object_foreach(json_object_get(run->alarms, "link_down"), subject, alarm)
		add_alarm(run, NULL, EFFECT_WARNING, FINDING_LINK_DOWN, alarm);
}

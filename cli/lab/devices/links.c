/* SPDX-License-Identifier: BSD-2-Clause */
/* A link's enforcement bits, state, width, speed and lanes. */
#include "cli/lab/devices/devices.h"

enum {
	STATE_DOWN = 1,
	PHYSICAL_POLLING = 2,
	PHYSICAL_DISABLED = 3,
	PHYSICAL_LINK_UP = 5
};

static void set_high(uint8_t *byte, unsigned int nibble)
{
	*byte = (uint8_t)((*byte & 0x0f) | nibble << 4);
}

static void set_low(uint8_t *byte, unsigned int nibble)
{
	*byte = (uint8_t)((*byte & 0xf0) | (nibble & 0x0f));
}

void link_set(struct lab_port *port, uint8_t *port_info)
{
	uint8_t physical_state = port_info[PORT_PHYSICAL_STATE] >> 4;

	if (port->on_switch)
		port->settings.enforcement = port_info[PORT_ENFORCEMENT] & PORT_ENFORCES;
	/* A real port that is enabled again trains by itself; ibsim's would poll for ever. */
	if (physical_state == PHYSICAL_POLLING && port->settings.disabled) {
		set_low(&port_info[PORT_SPEED_SUPPORTED_AND_STATE], STATE_DOWN);
		set_high(&port_info[PORT_PHYSICAL_STATE], PHYSICAL_LINK_UP);
	}
	if (physical_state)
		port->settings.disabled = physical_state == PHYSICAL_DISABLED;
}

/*
 * ibsim says that every port supports 12xHDR, by which every link would look degraded. What it
 * enables follows the topology file. Only a split port has fewer than four lanes.
 */
static void show_supported(struct lab_port *port, uint8_t *port_info)
{
	port->widths |= port_info[PORT_WIDTH_ENABLED];
	port->speeds |= port_info[PORT_SPEED_ACTIVE_AND_ENABLED];
	port->extended_speeds |= port_info[PORT_EXTENDED_ENABLED];
	port_info[PORT_WIDTH_SUPPORTED] =
		port->widths | LAB_WIDTH_1X | (port->widths == LAB_WIDTH_2X ? 0 : LAB_WIDTH_4X);
	set_high(&port_info[PORT_SPEED_SUPPORTED_AND_STATE], port->speeds & 0x0f);
	set_low(&port_info[PORT_EXTENDED_ACTIVE_AND_SUPPORTED], port->extended_speeds);
}

static void lower_high(uint8_t *byte, unsigned int limit)
{
	if (*byte >> 4 > limit)
		set_high(byte, limit);
}

/* Each speed is one bit: SDR to QDR in LinkSpeedActive, and the rest in LinkSpeedExtActive. */
static void show_limits(const struct lab_port *end, uint8_t *port_info)
{
	unsigned int speed_bit = 1U << end->speed_limit >> LAB_SPEED_SDR;

	if (end->width_limit && port_info[PORT_WIDTH_ACTIVE] != LAB_WIDTH_1X)
		port_info[PORT_WIDTH_ACTIVE] = end->width_limit;
	if (end->speed_limit) {
		lower_high(&port_info[PORT_SPEED_ACTIVE_AND_ENABLED], speed_bit);
		lower_high(&port_info[PORT_EXTENDED_ACTIVE_AND_SUPPORTED],
			   speed_bit >> (LAB_SPEED_FDR - LAB_SPEED_SDR));
	}
}

void link_show(struct lab_ports *ports, struct lab_port *port, uint8_t *port_info)
{
	const struct lab_port *peer = lab_port_at(ports, port->peer);

	port_info[PORT_ENFORCEMENT] |= port->settings.enforcement;
	/* ibsim passes nothing through a disabled port, but leaves it Active. */
	if (port_info[PORT_PHYSICAL_STATE] >> 4 == PHYSICAL_DISABLED)
		set_low(&port_info[PORT_SPEED_SUPPORTED_AND_STATE], STATE_DOWN);
	show_supported(port, port_info);
	show_limits(port, port_info);
	if (peer && lab_port_at(ports, peer->peer) == port)
		show_limits(peer, port_info);
}

void link_show_lanes(const struct lab_port *port, uint8_t *sl2vl)
{
	if (port->has_wrong_lane)
		(port->sl % 2 ? set_low : set_high)(&sl2vl[port->sl / 2], port->lane);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What real ports remember and ibsim's do not. It is kept in a file that `lab up` creates and every
 * program on the lab's fabric maps. There is no lock, since a program may be killed at any moment:
 * a record is claimed atomically and never freed, and each member is written on its own.
 */
#ifndef IBTENANT_CLI_LAB_DEVICES_PORTS_H
#define IBTENANT_CLI_LAB_DEVICES_PORTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What the lab tells the library: this file's path in a program, and the table sizes in ibsim. */
#define LAB_PORTS_VARIABLE "IBTENANT_LAB_PORTS"
#define LAB_HCA_PKEYS_VARIABLE "IBTENANT_LAB_HCA_PKEYS"
#define LAB_SWITCH_PKEYS_VARIABLE "IBTENANT_LAB_SWITCH_PKEYS"

/* The values of LinkWidthActive. */
enum lab_width {
	LAB_WIDTH_1X = 1,
	LAB_WIDTH_4X = 2,
	LAB_WIDTH_2X = 16,
};

enum lab_speed {
	LAB_SPEED_SDR = 1,
	LAB_SPEED_DDR,
	LAB_SPEED_QDR,
	LAB_SPEED_FDR,
	LAB_SPEED_EDR,
};

/* What a Set of PortInfo gives a port. */
struct lab_port_settings {
	uint64_t m_key; /* in network order, as is the lease */
	uint16_t lease;
	uint8_t protection;
	uint8_t enforcement;
	bool disabled;
};

struct lab_port {
	uint64_t key;
	uint64_t node; /* its GUID */
	struct lab_port_settings settings;
	uint32_t peer;      /* the far end of its cable when last seen, for lab_port_at() */
	uint32_t lease_end; /* in seconds; 0 unless a wrong M_Key has started the lease */
	uint16_t m_key_violations;
	uint8_t number;
	bool on_switch;
	uint8_t widths, speeds, extended_speeds; /* all that it has ever had enabled */
	uint8_t width_limit, speed_limit;        /* of a degraded link; 0 for none */
	bool has_wrong_lane; /* until its SL2VL table is next written, that maps `sl` to `lane` */
	uint8_t sl, lane;
};

struct lab_ports {
	uint32_t format;
	uint32_t capacity; /* a power of two */
	uint32_t by_lid[UINT16_MAX + 1];
	struct lab_port records[];
};

/* Makes the file for a fabric of up to `count` ports. Returns 0 or -errno. */
int lab_ports_create(const char *path, size_t count);
/* NULL, with errno set, on failure. */
struct lab_ports *lab_ports_map(const char *path);
void lab_ports_unmap(struct lab_ports *ports);

/* A port's record, which is blank at first. NULL if the file is full. */
struct lab_port *lab_port_find(struct lab_ports *ports, uint64_t node, uint8_t number);

/* Each program maps the file at its own address, so records refer to each other by these. */
static inline uint32_t lab_port_reference(const struct lab_ports *ports,
					  const struct lab_port *port)
{
	return (uint32_t)(port - ports->records) + 1;
}

static inline struct lab_port *lab_port_at(struct lab_ports *ports, uint32_t reference)
{
	return reference ? &ports->records[reference - 1] : NULL;
}

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* A local port that sends directed-route Gets. Commands use it through cli/live.h. */
#ifndef IBTENANT_CLI_SMP_PORT_H
#define IBTENANT_CLI_SMP_PORT_H

#include <infiniband/mad.h>
#include <infiniband/umad.h>

#include "cli/live.h"
#include "cli/m_keys.h"

#define SMP_TIMEOUT_MS 200
#define SMP_RETRIES 3
/* Switches drop management packets that they have no room for, so few are sent at a time. */
#define SMP_WINDOW 8

/* Of PortInfo. */
#define CAPABILITY_IS_SM 0x0002
#define PHYSICAL_LINK_UP 5

struct smp_port {
	char ca_name[UMAD_CA_NAME_LEN];
	int number;
	int fd;
	int agent;
	uint64_t guid;
	struct m_keys m_keys;
	uint32_t last_transaction;
};

struct local_port {
	char ca_name[UMAD_CA_NAME_LEN];
	int number;
	uint64_t guid;
	int merit; /* how good a way into a fabric it is; 0 if it has no InfiniBand link */
};

/* Appends this host's ports (struct local_port), by name. */
void local_ports_list(struct buf *ports);

/* Chooses the port, with no M_Keys yet. This and the next are false with an error in cli->diags. */
bool smp_port_find(struct cli *cli, const char *device, struct smp_port *port);
bool smp_port_open(struct cli *cli, struct smp_port *port);
/* Also after a failure. */
void smp_port_close(struct smp_port *port);

typedef void smp_route_fn(const void *context, const struct fabric_port *to, ib_dr_path_t *route);

/* As live_get_all(). */
void smp_port_get_all(struct smp_port *port, smp_route_fn *find_route, const void *context,
		      struct live_get *gets, size_t count, const char *what);

#endif

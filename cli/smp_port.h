/* SPDX-License-Identifier: BSD-2-Clause */
/* A local port that sends directed-route Gets. Commands use it through cli/live.h. */
#ifndef IBTENANT_CLI_SMP_PORT_H
#define IBTENANT_CLI_SMP_PORT_H

#include <infiniband/mad.h>
#include <infiniband/umad.h>

#include "cli/live.h"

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
	uint64_t m_key;
	uint32_t last_transaction;
};

/* Chooses the port and reads the M_Key. This and the next are false with an error in cli->diags. */
bool smp_port_find(struct cli *cli, const struct live_options *options, struct smp_port *port);
bool smp_port_open(struct cli *cli, struct smp_port *port);
/* Also after a failure. */
void smp_port_close(struct smp_port *port);

typedef void smp_route_fn(const void *context, const struct fabric_port *to, ib_dr_path_t *route);

/* As live_get_all(). */
void smp_port_get_all(struct smp_port *port, smp_route_fn *find_route, const void *context,
		      struct live_get *gets, size_t count, const char *what);

#endif

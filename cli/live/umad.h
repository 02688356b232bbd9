/* SPDX-License-Identifier: BSD-2-Clause */
/* The commands' transport for SMPs: a local port, through libibumad. */
#ifndef IBTENANT_CLI_LIVE_UMAD_H
#define IBTENANT_CLI_LIVE_UMAD_H

#include "mad/channel.h"

/* NULL on failure. */
struct smp_channel *umad_channel_open(const char *ca_name, int port_number);
/* The open port, on which other agents can be registered. */
int umad_channel_fd(const struct smp_channel *channel);
/* Accepts NULL. */
void umad_channel_close(struct smp_channel *channel);

#endif

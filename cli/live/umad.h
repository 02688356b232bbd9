/* SPDX-License-Identifier: BSD-2-Clause */
/* The commands' transport for SMPs: a local port, through libibumad. */
#ifndef IBTENANT_CLI_LIVE_UMAD_H
#define IBTENANT_CLI_LIVE_UMAD_H

#include "mad/channel.h"

/* NULL on failure. */
struct smp_channel *umad_channel_open(const char *ca_name, int port_number);
/* Accepts NULL. */
void umad_channel_close(struct smp_channel *channel);

#endif

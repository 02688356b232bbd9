/* SPDX-License-Identifier: BSD-2-Clause */
/* The helper as the plugin runs it, with engine/service/channel.h on its standard input. */
#ifndef IBTENANT_ETCD_SERVE_H
#define IBTENANT_ETCD_SERVE_H

#include "engine/core/store_options.h"

/* Ends the process once the plugin has closed the channel. */
_Noreturn void serve_plugin(const struct store_options *options, const char *state_dir);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* ibsim: starting it, its console, and putting programs on its fabric. */
#ifndef IBTENANT_CLI_LAB_SIMULATOR_H
#define IBTENANT_CLI_LAB_SIMULATOR_H

#include "cli/lab/lab.h"

int simulator_start(struct lab *lab, const struct fabric *fabric);
/* Runs one console command and appends its answer. */
int simulator_ask(struct lab *lab, const char *command, struct buf *answer);
/* Frees the places of clients that died without saying so. Also shows that ibsim answers. */
int simulator_drop_dead_clients(struct lab *lab);
/* Appends the settings, for process_start(), that put a program on `node` of the lab's fabric. */
int simulator_environment(struct lab *lab, const char *node, struct environment *settings);

#endif

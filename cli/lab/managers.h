/* SPDX-License-Identifier: BSD-2-Clause */
/* A lab's list of managers. */
#ifndef IBTENANT_CLI_LAB_MANAGERS_H
#define IBTENANT_CLI_LAB_MANAGERS_H

#include "cli/lab/lab.h"

/* Adds one that is stopped and has no options. */
struct manager *manager_add(struct lab *lab, const char *name);
void lab_forget_managers(struct lab *lab);
/* NULL, with no error, if there is none of that name. */
struct manager *lab_find_manager(struct lab *lab, const char *name);
struct manager *lab_require_manager(struct lab *lab, const char *name);
/* The path of a file in the manager's working folder. */
const char *manager_path(struct lab *lab, const struct manager *manager, const char *name);

#endif

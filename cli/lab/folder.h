/* SPDX-License-Identifier: BSD-2-Clause */
/* A lab's folder, and the lock that lets one command at a time change it. */
#ifndef IBTENANT_CLI_LAB_FOLDER_H
#define IBTENANT_CLI_LAB_FOLDER_H

#include "cli/lab/lab.h"

/* Opens and locks the lab, calls `action` for an exit code, and closes the lab. */
typedef int lab_action(struct lab *lab, const struct arguments *arguments);
int lab_run(struct cli *cli, const struct arguments *arguments, lab_action *action);
/* Makes the lab's folders, and holds the lock on them. */
int lab_create(struct lab *lab);
/* Lets other commands in. After this, lab_save() could undo their changes. */
void lab_unlock(struct lab *lab);

#endif

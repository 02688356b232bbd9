/* SPDX-License-Identifier: BSD-2-Clause */
/* lab.json, in which one command leaves the lab to the next. Hold the lock on its folder. */
#ifndef IBTENANT_CLI_LAB_LAB_FILE_H
#define IBTENANT_CLI_LAB_LAB_FILE_H

#include "cli/lab/lab.h"

/* Sets lab->exists. A missing file is no error. */
int lab_load(struct lab *lab);
int lab_save(struct lab *lab);

#endif

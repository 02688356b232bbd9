/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells what `activate` did, or would do. */
#ifndef IBTENANT_CLI_ACTIVATE_RESULT_H
#define IBTENANT_CLI_ACTIVATE_RESULT_H

#include "cli/activate/activation.h"

int activation_print(struct activation *self, int exit_code);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells the operator how the lab's processes fare. */
#ifndef IBTENANT_CLI_LAB_SUMMARY_H
#define IBTENANT_CLI_LAB_SUMMARY_H

#include "cli/lab/lab.h"

/* Prints the lab's status, then `epilogue` unless the output is JSON. Returns `exit_code`. */
int lab_print_status(struct lab *lab, const char *epilogue, int exit_code);
/* Passes the plugin's alarms on. Returns EXIT_FINDING if it is not running the policy files. */
int lab_report_alarms(struct lab *lab, const struct manager *manager);

#endif

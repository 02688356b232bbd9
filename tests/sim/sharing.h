/* SPDX-License-Identifier: BSD-2-Clause */
/* The episodes that need a shared store. */
#ifndef IBTENANT_TESTS_SIM_SHARING_H
#define IBTENANT_TESTS_SIM_SHARING_H

void quiet_takeover(void);
void outage(void);
void lost_store(void);
void outgrown_store(void);

#endif

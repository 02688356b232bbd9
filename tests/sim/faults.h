/* SPDX-License-Identifier: BSD-2-Clause */
/* The steps of cables, devices, disks, clocks and processes. A fault lasts until it is mended. */
#ifndef IBTENANT_TESTS_SIM_FAULTS_H
#define IBTENANT_TESTS_SIM_FAULTS_H

#include "tests/sim/stage.h"

/* An HCA of a host that is plugged in. */
int draw_hca(void);
/* A link has changed, and the masters hear of it. */
void send_trap(void);
void power(int host, bool on);

void sweep(void);
void flap(void);
void reboot(void);
void unplug(void);
void plug(void);
void recable(void);
void swap_hca(void);
void lose_uplink(void);

void lose_packets(void);
void drift(void);
void fail_disk(void);
void hang_disk(void);
void slow_disk(void);
void fail_backend(void);
void step_clock(void);
void mend(void);
void mend_all_but_store(void);

void crash(void);
void crash_in_change(void);
void restart(void);
/* With the operator's latest files. They go stale, as nobody copies later edits. */
void start_standby(void);
void kill_others(void);
void stop_standby(void);
void hand_over(void);
void back_up(void);

#endif

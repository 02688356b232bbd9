/* SPDX-License-Identifier: BSD-2-Clause */
/* What goes wrong with a shared store, as steps, and what must hold of it once all is mended. */
#ifndef IBTENANT_TESTS_SIM_OUTAGES_H
#define IBTENANT_TESTS_SIM_OUTAGES_H

void stop_store(void);
/* Cuts the master off from the store, or any one manager. */
void cut_master_from_store(void);
void cut_from_store(void);
void fill_store(void);
void slow_store(void);
void fail_writes(void);
void snapshot_store(void);
void restore_store(void);
void wipe_store(void);

/* Any manager but the master. */
void kill_standby(void);
/* Waits for a few seconds, in which liveness runs out and alarms come. */
void linger(void);
/* Waits until all managers have heard all that there is to hear. */
void await_news(void);

/* Both need a site with no fault. The first needs all managers to be running. */
void await_merges(void);
void take_over_quietly(void);

#endif

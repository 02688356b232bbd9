/* SPDX-License-Identifier: BSD-2-Clause */
/* The operator's steps. Each goes to stage.master, and few wait for the reply. */
#ifndef IBTENANT_TESTS_SIM_CHANGES_H
#define IBTENANT_TESTS_SIM_CHANGES_H

#include "tests/sim/stage.h"

/* Publishes a new stage.policy, and writes it nowhere. */
void draft_edit(void);
/* The same, with a tenant's host and one of another tenant trading places. */
void draft_move(int host);
int draw_tenant_host(void);
void write_files(struct server *server, const struct model *policy);

void edit(void);
void apply(void);
void apply_draft(void);
void change(void);
/* A change that only takes keys away. */
void shrink_tenant(void);
void stuck_change(void);
void bad_edit(void);
void trial(void);
void confirm(void);
void let_lapse(void);
void rollback(void);
void lease(void);
void end_lease(void);
void isolate(void);
void release(void);
void withdraw(void);
void reload(void);
void question(void);

#endif

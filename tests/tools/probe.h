/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * probe: the tests' own view of a fabric, on libibmad and libibnetdisc alone. It shares no code
 * with ibtenant, so the two cannot agree by making the same mistake.
 */
#ifndef IBTENANT_TESTS_TOOLS_PROBE_H
#define IBTENANT_TESTS_TOOLS_PROBE_H

#include <infiniband/ibnetdisc.h>
#include <infiniband/mad.h>
#include <stdbool.h>

#define KEYS_PER_BLOCK 32
#define MAX_KEYS 1024
/* The simulator reports lost packets at once, so only a busy machine needs this long. */
#define PATIENCE_MS 20000

extern struct ibmad_port *probe_port;

__attribute__((noreturn, format(printf, 1, 2))) void die(const char *format, ...);
uint64_t number(const char *text);
double now(void);
/* Discovers the fabric on the first call. */
ibnd_fabric_t *fabric(void);

/* By directed route, which works before there are LIDs. `data` is sent, then the reply. */
bool smp_get(ibnd_port_t *port, unsigned int attribute, unsigned int modifier, uint8_t *data);
bool smp_put(ibnd_port_t *port, unsigned int attribute, unsigned int modifier, uint8_t *data);
unsigned int key_capacity(const ibnd_port_t *port);
unsigned int key_modifier(const ibnd_port_t *port, unsigned int block);
bool read_keys(ibnd_port_t *port, uint16_t keys[MAX_KEYS]);

/* Each takes its words, NULL-terminated. */
void command_tables(char **words);
void command_time(char **words);
void command_join(char **words);
void command_join_for(char **words);
void command_leave(char **words);
void command_fill_groups(char **words);
void command_alias(char **words);
void command_service(char **words);
void command_m_key(char **words);
void command_path(char **words);
void command_trap(char **words);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* The names of the sealed log's files. */
#ifndef IBTENANT_LIB_LOG_NAMES_H
#define IBTENANT_LIB_LOG_NAMES_H

#include "lib/base/array.h"

/* Names in the state folder. What vouches for the log lies outside its folder, to outlive it. */
#define LOG_FOLDER "audit"
#define LOG_PRIVATE_KEY "audit.key"
#define LOG_NEXT_PRIVATE_KEY "audit.key.next"
#define LOG_PUBLIC_KEY "audit.pub"
#define LOG_KEY_HISTORY "audit.rotations"
#define LOG_CHECKPOINT "audit.checkpoint"
#define LOG_PEERS "audit.peers" /* each manager's checkpoints, from the shared store */
#define LOG_LOCK "audit.lock"

#define LOG_NAME_SIZE 40

struct log_file_numbers ARRAY_OF(uint64_t);

/* A file is known by the number of its first record: "audit/000000000000000001.jsonl". */
char *log_file_name(char out[LOG_NAME_SIZE], uint64_t first_seq);
/* The reverse. False for any other name. */
bool log_file_number(const char *name, uint64_t *first_seq);
/* The same for a name within LOG_FOLDER. */
bool log_file_base_number(const char *name, uint64_t *first_seq);
/* A file in LOG_PEERS is known by its manager's GUID: "audit.peers/0x0002c90300000001". */
char *log_peer_name(char out[LOG_NAME_SIZE], uint64_t guid);
/* The reverse. False for any other name. */
bool log_peer_guid(const char *name, uint64_t *guid);
/* The same for a name within LOG_PEERS. */
bool log_peer_base_guid(const char *name, uint64_t *guid);
/* Whether a name in the state folder is the log or what vouches for it, and so for auditors. */
bool log_name_is_public(const char *name);
/* `out` holds PATH_MAX bytes. Returns 0 or -errno. */
int log_file_path(char *out, const char *state_dir, uint64_t first_seq);

#endif

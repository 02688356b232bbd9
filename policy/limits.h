/* SPDX-License-Identifier: BSD-2-Clause */
/* The limits of a policy, as ibtenant-policy(5) states them. */
#ifndef IBTENANT_POLICY_LIMITS_H
#define IBTENANT_POLICY_LIMITS_H

#define MEBIBYTE ((size_t)1024 * 1024)

#define POLICY_MAX_FILE_SIZE (32 * MEBIBYTE)
#define POLICY_MAX_TOTAL_SIZE (128 * MEBIBYTE)
#define POLICY_MAX_FILES 65536
#define POLICY_MAX_TOKEN 65536
#define POLICY_MAX_SECTIONS 524288 /* in one file */
#define POLICY_MAX_VALUES 2097152  /* in one file */
#define POLICY_MAX_HOST_PORTS 1024
#define POLICY_MAX_GROUPS 1024 /* in one partition */
#define POLICY_MAX_NAME 255
#define POLICY_MAX_PARTITION_NAME 63
/* Ports named by all lists together, after expansion. */
#define POLICY_MAX_MENTIONS 4194304
/* Each of these multiplies the work for every port, and no HCA holds as many keys. */
#define POLICY_MAX_USES 256
#define POLICY_MAX_KEYWORD_PARTITIONS 256

#endif

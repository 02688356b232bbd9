/* SPDX-License-Identifier: BSD-2-Clause */
/* Rates and MTUs: human units in policies, IBTA codes on the wire. 0 stands for "no such value". */
#ifndef IBTENANT_POLICY_UNITS_H
#define IBTENANT_POLICY_UNITS_H

#include <stdint.h>

/* "400G", "2.5G", "NDR" (a bare speed name means 4x), "2xNDR". */
uint32_t rate_parse(const char *text);
#define RATE_TEXT_SIZE 16
/* "400G". Returns `out`. */
char *rate_format(char out[RATE_TEXT_SIZE], uint32_t rate_mbps);
uint8_t rate_to_code(uint32_t rate_mbps);
uint32_t rate_from_code(unsigned int code);

uint8_t mtu_to_code(uint32_t bytes);
uint16_t mtu_from_code(unsigned int code);

#endif

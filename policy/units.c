/* SPDX-License-Identifier: BSD-2-Clause */
/* Rates and MTUs, between human units and IBTA codes. */
#include "policy/units.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/util.h"
#include "lib/ib/link_speed.h"

/* By IBTA rate code, in Mb/s. */
static const uint32_t rates[] = {
	0,      0,      2500,  10000,  30000,  5000,   20000,   40000,  60000,
	80000,  120000, 14000, 56000,  112000, 168000, 25000,   100000, 200000,
	300000, 28000,  50000, 400000, 600000, 800000, 1200000,
};

static uint32_t parse_speed_name(const char *text)
{
	static const char *const widths[] = { "1x", "2x", "4x", "8x", "12x" };
	uint32_t lanes = 4;

	if (!strcasecmp(text, "HDR100"))
		return 100000;
	if (!strcasecmp(text, "NDR200"))
		return 200000;
	for (size_t i = 0; i < ARRAY_SIZE(widths); i++) {
		if (!strncasecmp(text, widths[i], strlen(widths[i]))) {
			lanes = (uint32_t)strtoul(widths[i], NULL, 10);
			text += strlen(widths[i]);
			break;
		}
	}
	for (const struct lane_speed *speed = lane_speeds; speed->name; speed++)
		if (!strcasecmp(text, speed->name))
			return lanes * speed->mbps;
	return 0;
}

static uint32_t parse_gigabits(const char *text)
{
	static const char *const units[] = { "G", "Gb", "Gb/s", "Gbps", "Gbit/s" };
	size_t digits = strspn(text, "0123456789");
	uint32_t mbps;

	if (!digits || digits > 4)
		return 0;
	mbps = (uint32_t)strtoul(text, NULL, 10) * 1000;
	text += digits;
	if (text[0] == '.' && is_digit(text[1])) {
		mbps += (uint32_t)(text[1] - '0') * 100;
		text += 2;
	}
	text += strspn(text, " ");
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (!strcasecmp(text, units[i]))
			return mbps;
	return 0;
}

uint32_t rate_parse(const char *text)
{
	uint32_t mbps = parse_speed_name(text);

	if (!mbps)
		mbps = parse_gigabits(text);
	return rate_to_code(mbps) ? mbps : 0;
}

char *rate_format(char out[RATE_TEXT_SIZE], uint32_t rate_mbps)
{
	uint32_t tenths = rate_mbps % 1000 / 100;

	if (tenths)
		(void)snprintf(out, RATE_TEXT_SIZE, "%u.%uG", rate_mbps / 1000, tenths);
	else
		(void)snprintf(out, RATE_TEXT_SIZE, "%uG", rate_mbps / 1000);
	return out;
}

uint8_t rate_to_code(uint32_t rate_mbps)
{
	for (size_t code = 0; code < ARRAY_SIZE(rates); code++)
		if (rates[code] == rate_mbps)
			return (uint8_t)code;
	return 0;
}

uint32_t rate_from_code(unsigned int code)
{
	return code < ARRAY_SIZE(rates) ? rates[code] : 0;
}

uint8_t mtu_to_code(uint32_t bytes)
{
	for (uint8_t code = 1; mtu_from_code(code); code++)
		if (mtu_from_code(code) == bytes)
			return code;
	return 0;
}

uint16_t mtu_from_code(unsigned int code)
{
	return code >= 1 && code <= 5 ? (uint16_t)(128U << code) : 0;
}

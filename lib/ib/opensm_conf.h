/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The settings of an opensm.conf, in order, as OpenSM reads them: "key value # comment", with the
 * value perhaps in quotes. Of two settings of one key, the later counts. OpenSM takes a byte order
 * mark for a part of the first key, and so does this.
 */
#ifndef IBTENANT_LIB_IB_OPENSM_CONF_H
#define IBTENANT_LIB_IB_OPENSM_CONF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OPENSM_CONF_MAX_SIZE ((size_t)1 << 20)
/* OpenSM reads the rest of a longer line as another. */
#define OPENSM_CONF_MAX_LINE 1022

/* Set `text`, which is borrowed, and `size`; zero the rest. */
struct opensm_conf {
	const char *text;
	size_t size;

	/* The current setting. Its strings are copies, which the caller may change. */
	char *key;
	char *value;
	size_t value_at; /* in `text` */
	uint32_t line;
	bool cut; /* its line is too long, and is read in pieces */

	size_t at;
	size_t next_line_at;
	char piece[OPENSM_CONF_MAX_LINE + 1];
};

/* Steps to the next setting. False at the end. */
bool opensm_conf_next(struct opensm_conf *conf);

/* False for UTF-16, and for lines that end in CR alone, of which OpenSM would see only the first.
 */
bool opensm_conf_is_readable(const char *text, size_t size);
/* A value as a number, where a leading 0 means octal. False if OpenSM would ignore the setting. */
bool opensm_conf_number(const char *value, uint64_t *number);

/* Whether the option is one of the keys that guard a fabric. */
bool opensm_conf_is_key(const char *option);
/* Whether such an option's value is any but the defaults that everyone knows. */
bool opensm_conf_key_is_secret(const char *option, uint64_t value);

#endif

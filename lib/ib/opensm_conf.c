/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads an opensm.conf by the rules of OpenSM's osm_subn_parse_conf_file(). */
#include "lib/ib/opensm_conf.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Only these end a key, so in "key\r\n" the CR belongs to it. */
#define SEPARATORS " \t\n"
#define SPACES " \t\n\r\v\f"

static void start_line(struct opensm_conf *conf)
{
	const char *start = conf->text + conf->at;
	const char *end = memchr(start, '\n', conf->size - conf->at);
	size_t length = end ? (size_t)(end - start) : conf->size - conf->at;

	conf->line++;
	conf->cut = length > OPENSM_CONF_MAX_LINE;
	conf->next_line_at = conf->at + length + (end != NULL);
}

static void take_piece(struct opensm_conf *conf)
{
	size_t length = conf->next_line_at - conf->at;

	if (length > OPENSM_CONF_MAX_LINE)
		length = OPENSM_CONF_MAX_LINE;
	memcpy(conf->piece, conf->text + conf->at, length);
	conf->piece[length] = '\0';
	conf->at += length;
}

/* False if the piece has nothing but spaces and a comment. */
static bool split_piece(struct opensm_conf *conf)
{
	char *end = strchrnul(conf->piece, '#'), *key_end, *value;

	*end = '\0';
	conf->key = conf->piece + strspn(conf->piece, SEPARATORS);
	if (!conf->key[strspn(conf->key, SPACES)])
		return false;
	key_end = conf->key + strcspn(conf->key, SEPARATORS);
	while (end > key_end && strchr(SPACES, end[-1]))
		end--;
	*end = '\0';
	value = key_end + strspn(key_end, SPACES);
	if (end - value >= 2 && strchr("\"'", *value) && end[-1] == *value) {
		end[-1] = '\0';
		value++;
	}
	*key_end = '\0';
	conf->value = value;
	return true;
}

bool opensm_conf_next(struct opensm_conf *conf)
{
	while (conf->at < conf->size) {
		size_t piece_at = conf->at;

		if (conf->at == conf->next_line_at)
			start_line(conf);
		take_piece(conf);
		if (split_piece(conf)) {
			conf->value_at = piece_at + (size_t)(conf->value - conf->piece);
			return true;
		}
	}
	return false;
}

bool opensm_conf_is_readable(const char *text, size_t size)
{
	return !memchr(text, '\0', size) && (!memchr(text, '\r', size) || memchr(text, '\n', size));
}

bool opensm_conf_number(const char *value, uint64_t *number)
{
	char *end;
	uint64_t read;

	errno = 0;
	read = strtoull(value, &end, 0);
	if (!*value || *end || errno)
		return false;
	*number = read;
	return true;
}

bool opensm_conf_is_key(const char *option)
{
	return !strcmp(option, "m_key") || !strcmp(option, "sm_key") || !strcmp(option, "sa_key") ||
	       !strcmp(option, "cc_key");
}

/* The default of sm_key and sa_key is 1, which older releases kept in host byte order. */
bool opensm_conf_key_is_secret(const char *option, uint64_t value)
{
	return value && (option[0] != 's' || (value != 1 && value != UINT64_C(1) << 56));
}

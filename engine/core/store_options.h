/* SPDX-License-Identifier: BSD-2-Clause */
/* Where the shared store is. The plugin, its helper and `activate` all hold to these rules. */
#ifndef IBTENANT_ENGINE_CORE_STORE_OPTIONS_H
#define IBTENANT_ENGINE_CORE_STORE_OPTIONS_H

#include <limits.h>
#include <stdbool.h>

#define STORE_DEFAULT_PREFIX "/ibtenant/"
#define STORE_MAX_URLS 9
#define STORE_URL_SIZE 280
#define STORE_PREFIX_SIZE 129

/* Start from { 0 }. Each text is "" if it is not set. */
struct store_options {
	char urls[STORE_MAX_URLS * STORE_URL_SIZE]; /* with commas between */
	char prefix[STORE_PREFIX_SIZE];
	char ca[PATH_MAX];
	char cert[PATH_MAX];
	char key[PATH_MAX];
	char login[PATH_MAX]; /* a file with USER:PASSWORD */
	char problem[400];    /* the first reason why these cannot be used */
};

/* Whether a store was asked for, even if by options that cannot be used. */
static inline bool store_is_wanted(const struct store_options *options)
{
	return options->urls[0] || options->problem[0];
}

/*
 * `name` is "store", or "store_" and the name of a member. Returns NULL, or static text that says
 * what it takes. The text never repeats a URL, which may hold a password.
 */
const char *store_options_set(struct store_options *options, const char *name, const char *value);
/* Sets the default prefix. Returns NULL, or static text that says why they do not go together. */
const char *store_options_finish(struct store_options *options);

#endif

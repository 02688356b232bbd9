/* SPDX-License-Identifier: BSD-2-Clause */
/* The words of event_plugin_options. A prefix is such as "osmtenant.state=". */
#ifndef IBTENANT_CLI_ACTIVATE_WORDS_H
#define IBTENANT_CLI_ACTIVATE_WORDS_H

#include "lib/base/buf.h"

#define BLANKS " \t"
/* What opensm.conf cannot hold in a word. */
#define NOT_IN_WORDS BLANKS "\n\v\f\r#\"'"

/* The rest of the last word that starts with `prefix`, and its length; NULL if there is none. */
const char *words_find(const char *words, const char *prefix, size_t *length);
/* Changes that word, or appends one. An empty value takes out every word with the prefix. */
void words_set(struct buf *words, const char *prefix, const char *value);

#endif

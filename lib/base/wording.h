/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Tells messages of one kind by their wording, so that it works for any message, also one that
 * has come over a socket. A value is a word that is quoted, or has more than letters in it, as
 * names, keys and numbers do.
 */
#ifndef IBTENANT_LIB_BASE_WORDING_H
#define IBTENANT_LIB_BASE_WORDING_H

#include <stdbool.h>
#include <stddef.h>

/* Part of a message, without its quotes and the punctuation around it. */
struct word {
	const char *text;
	size_t length;
	bool is_value;
};

/* Reads the word at `*next`, and steps past it. False at the end of the message. */
bool wording_next(const char **next, struct word *word);
/* Whether two messages differ only in their values, or in the subject that they start with. */
bool wording_is_alike(const char *a, const char *b);

#endif

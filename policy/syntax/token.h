/* SPDX-License-Identifier: BSD-2-Clause */
/* Splits a policy file into tokens, for the scan and for `enroll --update`. */
#ifndef IBTENANT_POLICY_SYNTAX_TOKEN_H
#define IBTENANT_POLICY_SYNTAX_TOKEN_H

#include <string.h>

#include "policy/bundle.h"

enum token_kind {
	TOKEN_END,
	TOKEN_BAD, /* reported already */
	TOKEN_WORD,
	TOKEN_STRING,
	TOKEN_OPEN,
	TOKEN_CLOSE,
	TOKEN_EQUALS,
	TOKEN_APPEND,
	TOKEN_COMMA,
};

struct token {
	enum token_kind kind;
	char *start;
	size_t length;
	struct place place;
};

/*
 * It works on a copy of the file, and blanks the comments there as it goes. Every byte of the copy
 * keeps its offset, so a token can also be found in the source.
 */
struct lexer {
	const struct source *source;
	const char *text;
	char *next; /* in text that ends at its only NUL, and whose lines end in LF */
	struct place place;
	struct diags *diags;
};

/* Fills the empty `copy`, which the caller frees. The source has no NUL. False if out of memory. */
bool lexer_start(struct lexer *lexer, const struct source *source, struct buf *copy,
		 struct diags *diags);
struct token token_next(struct lexer *lexer);

static inline bool token_is(struct token token, const char *word)
{
	return token.start[0] == word[0] && !strncmp(token.start, word, token.length) &&
	       !word[token.length];
}

struct source_span {
	const char *text;
	size_t length;
};

/* Where a word, or a string without its quotes, stands in the source. */
struct source_span token_in_source(const struct lexer *lexer, struct token token);
/* Overwrites all but line ends with spaces. */
void text_blank(char *start, const char *end);

/* Arguments for "%.*s" that quote the start of a token. */
#define TOKEN_TEXT(token) (int)((token).length < 60 ? (token).length : 60), (token).start

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* Splits a policy file into tokens for the scan, blanking comments as it goes. */
#ifndef IBTENANT_POLICY_SYNTAX_TOKEN_H
#define IBTENANT_POLICY_SYNTAX_TOKEN_H

#include "lib/base/diag.h"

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

struct lexer {
	char *next; /* in text that ends at its only NUL, and whose lines end in LF */
	struct place place;
	struct diags *diags;
};

struct token token_next(struct lexer *lexer);
/* Overwrites all but line ends with spaces. */
void text_blank(char *start, const char *end);

/* Arguments for "%.*s" that quote the start of a token. */
#define TOKEN_TEXT(token) (int)((token).length < 60 ? (token).length : 60), (token).start

#endif

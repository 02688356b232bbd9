/* SPDX-License-Identifier: BSD-2-Clause */
/* The tokens of a policy file, with an error for each that libconfuse would silently misread. */
#include "policy/syntax/token.h"

#include <string.h>

#include "lib/base/text.h"
#include "policy/limits.h"

#define NO_VARIABLES "${...} is not expanded in a policy; write the value itself"

void text_blank(char *start, const char *end)
{
	for (; start < end; start++)
		if (*start != '\n')
			*start = ' ';
}

/* Leaves LF as the only line end. A lone CR counts too, or a comment would hide all after it. */
static void normalize(char *text)
{
	text_blank(text, text + text_bom_length(text, strlen(text)));
	for (char *at = strchr(text, '\r'); at; at = strchr(at, '\r'))
		*at = at[1] == '\n' ? ' ' : '\n';
}

bool lexer_start(struct lexer *lexer, const struct source *source, struct buf *copy,
		 struct diags *diags)
{
	buf_add(copy, source->text, source->size + 1);
	if (copy->failed)
		return false;
	normalize(copy->data);
	*lexer = (struct lexer){ source, copy->data, copy->data, { source->name, 1 }, diags };
	return true;
}

struct source_span token_in_source(const struct lexer *lexer, struct token token)
{
	size_t quote = token.kind == TOKEN_STRING;

	return (struct source_span){ lexer->source->text + (token.start - lexer->text) + quote,
				     token.length - 2 * quote };
}

static bool skip_block_comment(struct lexer *lexer)
{
	const char *end = strstr(lexer->next + 2, "*/");

	if (!end) {
		diag_error(lexer->diags, lexer->place,
			   "this comment is never closed; end it with */");
		return false;
	}
	for (end += 2; lexer->next < end; lexer->next++) {
		if (*lexer->next == '\n')
			lexer->place.line++;
		else
			*lexer->next = ' ';
	}
	return true;
}

static bool skip_space(struct lexer *lexer)
{
	for (;;) {
		char *at = lexer->next;

		if (*at == '\n') {
			lexer->place.line++;
			lexer->next++;
		} else if (*at == ' ' || *at == '\t' || *at == '\f' || *at == '\v') {
			*lexer->next++ = ' ';
		} else if (*at == '#' || (at[0] == '/' && at[1] == '/')) {
			lexer->next = strchrnul(at, '\n');
			text_blank(at, lexer->next);
		} else if (at[0] == '/' && at[1] == '*') {
			if (!skip_block_comment(lexer))
				return false;
		} else {
			return true;
		}
	}
}

static const char *read_string(struct token *token)
{
	char quote = token->start[0];
	const char *at = token->start + 1;

	for (; *at != quote; at++) {
		if (!*at || *at == '\n')
			return "this quote is not closed on its line; add the closing quote";
		if (at[0] == '$' && at[1] == '{')
			return NO_VARIABLES;
		if (*at != '\\')
			continue;
		at++;
		if (*at != '\\' && *at != quote && !(*at == '$' && quote == '"'))
			return "a backslash may only come before a quote, '$' or a backslash; "
			       "remove it";
	}
	token->kind = TOKEN_STRING;
	token->length = (size_t)(at + 1 - token->start);
	return NULL;
}

static bool is_word_byte(const char *at)
{
	unsigned char letter = (unsigned char)*at | 0x20;

	if ((letter >= 'a' && letter <= 'z') || is_digit(*at))
		return true;
	if (*at == '/')
		return at[1] != '/' && at[1] != '*';
	return *at && strchr("_.-:%@[]", *at);
}

static const char *explain_stray_byte(const char *at)
{
	if (at[0] == '$' && at[1] == '{')
		return NO_VARIABLES;
	if (*at == '*' || *at == '+')
		return "a bare '*' or '+' would be dropped; put the value in quotes "
		       "(there are no wildcards: write a range, as in \"gpu[01-16]\")";
	if (*at == ';')
		return "settings do not end with ';'; remove it "
		       "('ibtenant import' converts OpenSM's partitions.conf)";
	if (*at == '(')
		return "there is no include() or other function; every *.conf in the policy folder "
		       "is read, so put the file there";
	if (!strncmp(at, "<<<<<<<", 7) || !strncmp(at, ">>>>>>>", 7))
		return "this is the marker of a merge conflict; resolve the conflict";
	if (!strncmp(at, "\xc2\xa0", 2))
		return "this line has a no-break space, as pasted text often does; "
		       "type a plain space";
	if (!strncmp(at, "\xe2\x80", 2))
		return "this line has a typographic quote, dash or space, as pasted text often "
		       "does; type the plain ASCII one";
	return NULL;
}

static const char *read_word(struct token *token)
{
	const char *at = token->start;
	int depth = 0;

	for (; is_word_byte(at); at++)
		depth += (*at == '[') - (*at == ']');
	token->kind = TOKEN_WORD;
	token->length = (size_t)(at - token->start);
	if (token->start[0] == '[')
		return "lists take braces, not brackets; write {\"a\", \"b\"}";
	if (depth)
		return "a bare host list is split at its comma; put it in quotes, "
		       "as in \"gpu[1-3,7]\"";
	return at[0] == '+' && at[1] == '=' ? NULL : explain_stray_byte(at);
}

static enum token_kind punctuation(const char *at)
{
	switch (*at) {
	case '\0':
		return TOKEN_END;
	case '{':
		return TOKEN_OPEN;
	case '}':
		return TOKEN_CLOSE;
	case '=':
		return TOKEN_EQUALS;
	case ',':
		return TOKEN_COMMA;
	default:
		return at[0] == '+' && at[1] == '=' ? TOKEN_APPEND : TOKEN_BAD;
	}
}

struct token token_next(struct lexer *lexer)
{
	bool readable = skip_space(lexer);
	struct token token = { TOKEN_BAD, lexer->next, 0, lexer->place };
	const char *problem = NULL;

	if (!readable)
		return token;
	token.kind = punctuation(token.start);
	if (token.kind == TOKEN_END)
		return token;
	if (token.kind != TOKEN_BAD)
		token.length = token.kind == TOKEN_APPEND ? 2 : 1;
	else if (*token.start == '"' || *token.start == '\'')
		problem = read_string(&token);
	else
		problem = read_word(&token);

	lexer->next += token.length;
	if (problem)
		diag_error(lexer->diags, token.place, "%s", problem);
	else if (!token.length)
		diag_error(lexer->diags, token.place,
			   "unexpected character '%c'; remove it, or put the value in quotes",
			   *token.start);
	else if (token.length > POLICY_MAX_TOKEN)
		diag_error(lexer->diags, token.place,
			   "this value is over %d bytes long; split it into several",
			   POLICY_MAX_TOKEN);
	else
		return token;
	token.kind = TOKEN_BAD;
	return token;
}

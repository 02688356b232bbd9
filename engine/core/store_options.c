/* SPDX-License-Identifier: BSD-2-Clause */
/* Checks the shared store's URLs, prefix and files. */
#include "engine/core/store_options.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/text.h"

#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define PLAIN "http://"
#define SECURE "https://"
#define URL_RULE "takes up to 9 URLs such as https://HOST:2379, with commas and no spaces between"

static bool is_loopback(const char *host)
{
	struct in_addr address;

	if (inet_pton(AF_INET, host, &address) == 1)
		return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return !strcmp(host, "localhost") || !strcmp(host, "[::1]");
}

static size_t host_length(const char *text)
{
	size_t length;

	if (*text != '[')
		return strspn(text, NAME_BYTES);
	length = strspn(text + 1, "0123456789abcdefABCDEF:.");
	return length && text[length + 1] == ']' ? length + 2 : 0;
}

/* Stricter than libcurl, so that the two cannot differ about which host is meant. */
static const char *url_problem(char *url)
{
	bool plain = !strncmp(url, PLAIN, strlen(PLAIN));
	char *host, *port;
	uint64_t number;

	if (strchr(url, '@'))
		return "takes no user name or password: put them in a file for store_login";
	if (!plain && strncmp(url, SECURE, strlen(SECURE)) != 0)
		return URL_RULE;
	host = url + strlen(plain ? PLAIN : SECURE);
	port = host + host_length(host);
	if (port == host || *port != ':')
		return URL_RULE;
	*port++ = '\0';
	if (*port == '0' || !parse_u64(port, &number) || number > UINT16_MAX)
		return URL_RULE;
	if (plain && !is_loopback(host))
		return "takes http:// only for loopback, since anyone on the network could write "
		       "the policy: use TLS, with https:// and a client certificate";
	return NULL;
}

static const char *set_urls(struct store_options *options, const char *value)
{
	char urls[sizeof(options->urls)], url[STORE_URL_SIZE];
	size_t used = 0, count = 0;

	do {
		size_t span = strcspn(value, ",");
		int length = (int)span - (span && value[span - 1] == '/');
		const char *problem;

		if (span >= sizeof(url) || ++count > STORE_MAX_URLS)
			return URL_RULE;
		snprintf(url, sizeof(url), "%.*s", length, value);
		used += (size_t)snprintf(urls + used, sizeof(urls) - used, "%s%s", used ? "," : "",
					 url);
		problem = url_problem(url);
		if (problem)
			return problem;
		value += span;
	} while (*value++);
	memcpy(options->urls, urls, used + 1);
	return NULL;
}

static const char *set_prefix(struct store_options *options, const char *value)
{
	size_t length = strlen(value);

	if (length < 3 || length >= sizeof(options->prefix) || value[0] != '/' ||
	    value[length - 1] != '/' || strspn(value, NAME_BYTES "/") != length)
		return "takes a path such as /fabric1/, of up to 128 letters, digits and \"._-/\", "
		       "that starts and ends with a slash";
	memcpy(options->prefix, value, length + 1);
	return NULL;
}

static const char *set_file(char *out, const char *value)
{
	if (!*value || strlen(value) >= PATH_MAX)
		return "takes the name of a file";
	memcpy(out, value, strlen(value) + 1);
	return NULL;
}

const char *store_options_set(struct store_options *options, const char *name, const char *value)
{
	if (!strcmp(name, "store"))
		return set_urls(options, value);
	if (!strcmp(name, "store_prefix"))
		return set_prefix(options, value);
	if (!strcmp(name, "store_ca"))
		return set_file(options->ca, value);
	if (!strcmp(name, "store_login"))
		return set_file(options->login, value);
	return set_file(strcmp(name, "store_cert") == 0 ? options->cert : options->key, value);
}

const char *store_options_finish(struct store_options *options)
{
	bool has_files = options->ca[0] || options->cert[0] || options->key[0];

	if (!options->urls[0])
		return has_files || options->prefix[0] || options->login[0] ?
			       "the store has options, but no URL" :
			       NULL;
	if (!options->prefix[0])
		memcpy(options->prefix, STORE_DEFAULT_PREFIX, sizeof(STORE_DEFAULT_PREFIX));
	if (!options->cert[0] != !options->key[0])
		return "the store's client certificate and its key must be given together";
	if (has_files && strstr(options->urls, PLAIN))
		return "the store has certificates, so each of its URLs must start with https://";
	return NULL;
}

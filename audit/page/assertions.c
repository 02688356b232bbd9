/* SPDX-License-Identifier: BSD-2-Clause */
/* What the operator asserted, when it was in force, and what happened while it was not. */
#include "audit/page/html.h"

static void add_assertion(struct page *page, const json_t *assertion)
{
	static const struct column lapses[] = {
		{ "When", "{:span}" },
		{ "Removed or weakened by",
		  "{change?{change:change}}{change!a change before the period}" },
		{ NULL, NULL },
	};
	static const struct column breaks[] = {
		{ "When", "{:span}" },
		{ "From", "<b>{by}</b>" },
		{ "Such as", "{witnesses}" },
		{ "After a change by", "{change.actor?{change:change}}{change.actor!&ndash;}" },
		{ NULL, NULL },
	};

	buf_printf(page->out, "<div class=\"card assertion%s\">",
		   member_is(assertion, "result", "broken") ? " not_apart" :
		   member_is(assertion, "result", "lapsed") ? " qualified" :
							      "");
	html_fill(page, assertion,
		  "<h3>{result:result} {name} <small>{place}</small></h3>\n"
		  "<dl><dt>Asserts</dt><dd>{statement}</dd><dt>In force</dt><dd>"
		  "{in_force.listed:spans}{in_force.count!at no time in the period}</dd></dl>\n");
	html_list_limit(page, json_object_get(assertion, "in_force"));
	if (member_is(assertion, "result", "holds in part"))
		html_say(page, "<p>Some of its ports were absent or not read, or the fabric was "
			       "unwatched for a time.</p>\n");
	html_list(page, json_object_get(assertion, "broken"),
		  "<p><b>The devices contradicted it while it was in force:</b></p>\n", breaks);
	if (html_list(page, json_object_get(assertion, "lapses"), "<p><b>It lapsed:</b></p>\n",
		      lapses) &&
	    !html_list(page, json_object_get(assertion, "broken_while_lapsed"),
		       "<p><b>What it forbids then happened:</b></p>\n", breaks))
		html_say(page, member_is(assertion, "kind", "never") ?
				       "<p>Nothing that it forbids was found meanwhile.</p>\n" :
				       "<p>It was not checked meanwhile.</p>\n");
	buf_puts(page->out, "</div>\n");
	html_drain(page);
}

static bool is_spoilt(const json_t *assertion)
{
	return member_is(assertion, "result", "broken") || member_is(assertion, "result", "lapsed");
}

void html_assertions(struct page *page)
{
	const json_t *assertions = json_object_get(page->report, "assertions"), *assertion;
	size_t i;

	html_say(page,
		 "{assertions!<p>No assertion of the operator's own is known.</p>\n}"
		 "{assertions?<p>A policy is accepted only if its assertions hold. Here they "
		 "are checked against the devices too, over the whole period. One lapses when "
		 "it is taken out of the policy, or weakened.</p>\n}");
	json_array_foreach(assertions, i, assertion)
		if (is_spoilt(assertion))
			add_assertion(page, assertion);
	json_array_foreach(assertions, i, assertion)
		if (!is_spoilt(assertion))
			add_assertion(page, assertion);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The operator's `never` and `must` over the period. A policy is accepted only if they hold as
 * decided, so the devices are asked only while some port differed, or the assertion had lapsed.
 */
#include <stdlib.h>
#include <string.h>

#include "audit/past/selection.h"
#include "audit/report/parts.h"

struct violation {
	struct span span;
	const struct stint *stints[2];
};

struct checker {
	const struct scope *scope;
	struct spans differing; /* the times in which some port did not hold what was decided */
	struct stint_list odd;  /* those, and the absent and unread ones */

	const struct statement *statement;
	struct selection sides[2];
	struct spans window; /* the times that are being checked */
	bool lapsed;
	struct spans spans;
	struct ARRAY_OF(struct violation) violations;
};

static bool is_a_manager(const struct past *past, uint64_t guid)
{
	const json_t *writer;
	uint64_t known;
	size_t i;

	json_array_foreach(past->writers, i, writer)
		if (parse_u64(json_member_text(writer, "sm_guid", ""), &known) && known == guid)
			return true;
	return false;
}

/* While `from_all_but` is in force, only the subnet manager can be management and not excepted. */
static bool is_exempt(const struct checker *checker, const struct stint *stint)
{
	enum party_kind kind = stint->state->party->kind;

	return kind == PARTY_SWITCH ||
	       (kind == PARTY_MANAGEMENT &&
		(!checker->lapsed || is_a_manager(checker->scope->past, stint->label->guid)));
}

static unsigned int sides_of(const struct stint *stint, void *context)
{
	const struct checker *checker = context;
	bool from, to;

	if (!spans_find(&checker->window, stint->from, stint->until))
		return 0;
	from = selection_has(&checker->sides[0], stint);
	to = selection_has(&checker->sides[1], stint);
	if (checker->statement->from_all)
		from = !from && !to && !is_exempt(checker, stint);
	return (from ? SIDE_NEAR : 0) | (to ? SIDE_FAR : 0);
}

/* Another tenant in the same list is not this one's concern, but a service beside it in `to` is. */
static bool is_of_concern(const struct checker *checker, const struct violation *violation)
{
	const struct party *focus = checker->scope->focus,
			   *reached = violation->stints[1]->state->party;

	return !focus || checker->statement->from_all || reached == focus ||
	       violation->stints[0]->state->party == focus ||
	       (!party_is_tenant(reached) && checker->sides[1].parties[focus->number]);
}

static void note_violation(struct checker *checker, struct violation violation)
{
	const struct violation *last = array_last(&checker->violations);

	if (!is_of_concern(checker, &violation))
		return;
	spans_add(&checker->spans, violation.span);
	if (!last || last->span.from != violation.span.from ||
	    last->stints[0]->state->party != violation.stints[0]->state->party)
		push(&checker->violations, violation);
}

static void visit(const struct link *link, void *context)
{
	struct checker *checker = context;
	int64_t from = checker->scope->past->from;
	struct spans spans = { 0 };

	spans_intersect(&link->spans[BASIS_READ], &checker->window, &spans);
	array_for_each(span, &spans) {
		struct violation violation = { .span = *span };

		if (span->until > from &&
		    reach_witnesses(link, BASIS_READ, span->from > from ? span->from : from,
				    violation.stints))
			note_violation(checker, violation);
	}
	array_free(&spans);
}

static void check_against(struct checker *checker, const struct stint *odd, unsigned int wanted,
			  const struct stint_list *others)
{
	array_for_each(item, others) {
		const struct stint *other = *item;
		struct span both = stint_span(odd->from > other->from ? odd : other);
		const struct span *window;

		both.until = odd->until < other->until ? odd->until : other->until;
		window = spans_find(&checker->window, both.from, both.until);
		if (both.from >= both.until || !window || other->label->guid == odd->label->guid ||
		    pkeys_reach(*odd->state->keys[BASIS_READ], *other->state->keys[BASIS_READ]))
			continue;
		both.from = window->from > both.from ? window->from : both.from;
		note_violation(checker, (struct violation){ both,
							    { wanted == SIDE_FAR ? odd : other,
							      wanted == SIDE_FAR ? other : odd } });
	}
}

static bool was_read(const struct stint *stint)
{
	return stint->state->present && !stint->state->unread;
}

static void check_must(struct checker *checker)
{
	struct stint_list sides[SIDE_FAR + 1] = { 0 };

	array_for_each(stint, &checker->scope->past->stints)
		for (unsigned int side = SIDE_NEAR; side <= SIDE_FAR; side++)
			if (was_read(stint) && sides_of(stint, checker) & side)
				push(&sides[side], stint);
	for (unsigned int side = SIDE_NEAR; side <= SIDE_FAR; side++) {
		unsigned int other = SIDE_NEAR + SIDE_FAR - side;

		array_for_each(stint, &sides[side])
			if ((*stint)->state->trouble)
				check_against(checker, *stint, other, &sides[other]);
	}
	array_free(&sides[SIDE_NEAR]);
	array_free(&sides[SIDE_FAR]);
}

static void describe_violation(const struct past *past, const struct listed_span *listed,
			       json_t *entry)
{
	const struct checker *checker = listed->subject;
	const struct violation *first = NULL;
	json_t *names = need(json_object());

	array_for_each(violation, &checker->violations) {
		if (!span_meets(&listed->span, violation->span.from, violation->span.until))
			continue;
		put(names, violation->stints[0]->state->party->label, json_true());
		first = !first || violation->span.from < first->span.from ? violation : first;
	}
	put(entry, "by", sorted_names(names));
	put(entry, "witnesses",
	    first ? json_pack("[oo]", label_to_json(first->stints[0]->label),
			      label_to_json(first->stints[1]->label)) :
		    json_array());
	put(entry, "change", change_to_json(past, listed->span.change));
}

static json_t *check(struct checker *checker, bool lapsed)
{
	const struct statement *statement = checker->statement;
	const struct past *past = checker->scope->past;
	struct span_list list = { 0 };

	checker->lapsed = lapsed;
	array_reset(&checker->window);
	array_reset(&checker->spans);
	array_reset(&checker->violations);
	if (lapsed)
		spans_add_all(&checker->window, &statement->lapses);
	else
		spans_intersect(&statement->in_force, &checker->differing, &checker->window);
	if (checker->window.count && !statement->must)
		reach_ask(past, &(struct reach_question){ sides_of, visit, checker, true });
	else if (checker->window.count && !lapsed)
		check_must(checker);
	span_list_add(&list, past, &checker->spans, checker);
	return span_list_finish(&list, past, checker->scope->limit, describe_violation);
}

static bool names(const struct checker *checker, const struct stint *stint)
{
	return selection_has(&checker->sides[0], stint) || selection_has(&checker->sides[1], stint);
}

/* An absent port cannot break a `never`, but it leaves a `must` unmet. */
static bool is_known_in_part(const struct checker *checker)
{
	const struct past *past = checker->scope->past;

	array_for_each(item, &checker->odd) {
		const struct stint *stint = *item;

		if (stint->state->unread ? checker->statement->from_all || names(checker, stint) :
					   checker->statement->must && !stint->state->present &&
						   stint->until > past->to && names(checker, stint))
			return true;
	}
	return spans_find(&past->unwatched, past->from, past->to + 1);
}

static bool concerns_focus(const struct checker *checker)
{
	array_for_each(stint, &checker->scope->past->stints)
		if (stint->state->party == checker->scope->focus && names(checker, stint))
			return true;
	return false;
}

static void describe_change(const struct past *past, const struct listed_span *listed,
			    json_t *entry)
{
	put(entry, "change", change_to_json(past, listed->span.change));
}

static json_t *list_times(const struct scope *scope, const struct spans *spans)
{
	struct span_list list = { 0 };
	struct spans copy = { 0 };

	spans_add_all(&copy, spans);
	span_list_add(&list, scope->past, &copy, NULL);
	array_free(&copy);
	return span_list_finish(&list, scope->past, scope->limit, describe_change);
}

static json_t *statement_to_json(struct checker *checker, json_t *in_force, json_t *lapses)
{
	const struct statement *statement = checker->statement;
	json_t *broken = check(checker, false), *while_lapsed = check(checker, true);
	const json_t *first = json_array_get(json_object_get(broken, "listed"), 0);
	const char *result = first                                   ? "broken" :
			     json_member_integer(lapses, "count", 0) ? "lapsed" :
			     is_known_in_part(checker)               ? "holds in part" :
								       "holds";

	if (!first)
		first = json_array_get(json_object_get(while_lapsed, "listed"), 0);
	return json_pack("{so ss so so ss sO? so sO sO so so}", "name", json_text(statement->name),
			 "kind", statement->must ? "must" : "never", "statement",
			 json_text(statement->text), "place", json_text(statement->place), "result",
			 result, "time", json_object_get(first, "from"), "witnesses",
			 first ? json_incref(json_object_get(first, "witnesses")) : json_array(),
			 "in_force", in_force, "lapses", lapses, "broken", broken,
			 "broken_while_lapsed", while_lapsed);
}

static void add_statement(struct checker *checker, json_t *list)
{
	const struct statement *statement = checker->statement;
	const struct scope *scope = checker->scope;
	json_t *in_force = list_times(scope, &statement->in_force);
	json_t *lapses = list_times(scope, &statement->lapses);

	for (size_t i = 0; i < 2; i++)
		selection_of_statement(&checker->sides[i], scope->past, statement, i);
	if (json_member_integer(in_force, "count", 0) + json_member_integer(lapses, "count", 0) &&
	    (!scope->focus || concerns_focus(checker)))
		append(list, statement_to_json(checker, in_force, lapses));
	selection_free(&checker->sides[0]);
	selection_free(&checker->sides[1]);
	json_decref(in_force);
	json_decref(lapses);
}

static int compare_statements(const void *first, const void *second)
{
	const struct statement *a = *(struct statement *const *)first;
	const struct statement *b = *(struct statement *const *)second;
	int order = name_compare(a->name, b->name);

	return order ? order : strcmp(a->text, b->text);
}

void add_assertions(struct scope *scope)
{
	const struct past *past = scope->past;
	struct checker checker = { .scope = scope };
	json_t *list = need(json_array());
	struct ARRAY_OF(struct statement *) sorted = { 0 };

	array_for_each(stint, &past->stints) {
		struct span span = stint_span(stint);

		if (!past_covers(past, past_start(past, &span), stint->until))
			continue;
		if (stint->state->trouble)
			spans_add(&checker.differing, span);
		if (!was_read(stint))
			push(&checker.odd, stint);
	}
	spans_tidy(&checker.differing);
	array_for_each(statement, &past->statements)
		push(&sorted, *statement);
	array_sort(&sorted, compare_statements);
	array_for_each(statement, &sorted) {
		checker.statement = *statement;
		add_statement(&checker, list);
	}
	put(scope->findings, "assertions", list);
	array_free(&sorted);
	array_free(&checker.differing);
	array_free(&checker.odd);
	array_free(&checker.window);
	array_free(&checker.spans);
	array_free(&checker.violations);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* The operator's `never` and `must`, by key and by table rather than by pairs of ports. */
#include <stdlib.h>

#include "policy/decide/decider.h"

struct holder {
	const struct decision *port; /* NULL for none */
	const struct rule *rule;
};

/* Who on an assertion's `to` side holds one key. Two each, as a port does not reach itself. */
struct key_holders {
	const struct assertion *assertion; /* that the rest is about */
	struct holder any[2];
	struct holder full[2];
	size_t any_count;
	size_t full_count;
};

/* The ports of one side that have the same table. */
struct group {
	const struct decision *ports[2];
};

struct checker {
	struct decider *decider;
	const struct assertion *assertion;
	struct key_holders *keys; /* for each partition */
	size_t to_count;          /* ports */
	struct buf groups[2];     /* of struct group: `from`, then `to` */
};

static const struct decision *decision_of(const struct decider *decider,
					  const struct asserted_port *named)
{
	if (!named->port)
		return decisions_find(decider->decisions, named->guid);
	return &decider->ports[decider->positions[named->port - decider->policy->ports]];
}

static struct key_holders *holders_of(struct checker *checker, const struct rule *rule)
{
	struct key_holders *holders =
		&checker->keys[partition_index(checker->decider->policy, rule)];

	if (holders->assertion != checker->assertion)
		*holders = (struct key_holders){ .assertion = checker->assertion };
	return holders;
}

static void count_holder(struct holder pair[2], size_t *count, struct holder holder)
{
	if (*count < 2)
		pair[*count] = holder;
	++*count;
}

static void find_key_holders(struct checker *checker)
{
	checker->to_count = 0;
	for (size_t i = 0; i < checker->assertion->to_count; i++) {
		const struct decision *port =
			decision_of(checker->decider, &checker->assertion->to[i]);

		checker->to_count += port != NULL;
		for (size_t k = 0; port && k < port->pkeys.count; k++) {
			struct holder holder = { port, &port->rules[k] };
			struct key_holders *holders = holders_of(checker, holder.rule);
			uint16_t key = port->pkeys.keys[k];

			/* A port with both forms of a key counts once. */
			if (pkey_is_full(key))
				count_holder(holders->full, &holders->full_count, holder);
			else if (checker->decider->decisions->allow_both_pkeys &&
				 pkeys_contain(port->pkeys, key | PKEY_FULL))
				continue;
			count_holder(holders->any, &holders->any_count, holder);
		}
	}
}

/*
 * A port on the `to` side that `port` reaches, and `*own`, the rule on its own side. The default
 * key comes last, because it is the one that quarantine cannot take.
 */
static const struct holder *find_reached(struct checker *checker, const struct decision *port,
					 const struct rule **own)
{
	const struct holder *reached = NULL;

	for (size_t k = 0; k < port->pkeys.count; k++) {
		const struct key_holders *holders = holders_of(checker, &port->rules[k]);
		const struct holder *pair =
			pkey_is_full(port->pkeys.keys[k]) ? holders->any : holders->full;
		const struct holder *other = pair[0].port == port ? &pair[1] : &pair[0];

		if (!other->port)
			continue;
		*own = &port->rules[k];
		reached = other;
		if (pkey_base(port->pkeys.keys[k]) != PKEY_DEFAULT)
			break;
	}
	return reached;
}

/* The ports in a `never`'s `from` that reach its `to`. */
struct breaches {
	struct holder first[2];
	size_t count;
	bool any_new; /* not refused by the decisions in force */
};

static void check_never_from(struct checker *checker, const struct decision *port,
			     struct breaches *breaches)
{
	struct decider *decider = checker->decider;
	const struct rule *own = NULL;
	const struct holder *other;

	if (!port || (checker->assertion->from_all && port->guid == decider->sm_guid))
		return;
	other = find_reached(checker, port, &own);
	if (!other)
		return;
	if (!breaches->count++) {
		breaches->first[0] = (struct holder){ port, own };
		breaches->first[1] = *other;
	}
	breaches->any_new |= !refused_already(decider, port->guid);
	/* Quarantine cannot take the default key, so it would only do harm. */
	if (own->partition->pkey != PKEY_DEFAULT || pkeys_contain(port->pkeys, 0xffff))
		quarantine(decider, (size_t)(port - decider->ports), PORT_REFUSED);
}

static void check_never_from_unknown(struct checker *checker, struct breaches *breaches)
{
	const struct assertion *never = checker->assertion;
	const struct decider *decider = checker->decider;

	for (size_t i = 0; i < decider->count; i++) {
		const struct decision *port = &decider->ports[i];

		if (!port->port && decider->facts[i].type != NODE_SWITCH &&
		    !asserted_ports_have(never->to, never->to_count, port->guid))
			check_never_from(checker, port, breaches);
	}
}

/* A keyword breaks the assertion even while no unknown card is plugged in. */
static void check_open_doors(struct checker *checker)
{
	const struct policy *policy = checker->decider->policy;
	const struct assertion *never = checker->assertion;

	for (size_t p = 0; p < policy->partition_count; p++) {
		const struct partition *partition = &policy->partitions[p];
		const struct key_holders *holders = &checker->keys[p];
		const struct holder *holder = holders->full_count ? holders->full : holders->any;
		const struct keyword_member *door;

		if (holders->assertion != never || !holders->any_count)
			continue;
		door = find_open_door(partition, holders->full_count);
		if (!door)
			continue;
		diag_error(checker->decider->diags, never->place,
			   "never '%s' fails: any unknown card (%s) reaches %s (%s) on key 0x%04x "
			   "of '%s'. Change one of those two lines",
			   never->name, name_of_place(door->place).text,
			   name_of_port(policy, holder->port->guid).text,
			   name_of_place(holder->rule->place).text, partition->pkey,
			   partition->name);
		return;
	}
}

static void check_never(struct checker *checker)
{
	struct decider *decider = checker->decider;
	const struct assertion *never = checker->assertion;
	struct breaches breaches = { 0 };
	const struct holder *first = breaches.first;

	find_key_holders(checker);
	for (size_t i = 0; i < never->from_count; i++)
		check_never_from(checker, decision_of(decider, &never->from[i]), &breaches);
	if (never->from_all) {
		check_never_from_unknown(checker, &breaches);
		check_open_doors(checker);
	}
	if (!breaches.count)
		return;
	diag_add(decider->diags, breaches.any_new ? SEVERITY_ERROR : SEVERITY_WARNING, never->place,
		 "never '%s' fails: %s (%s) reaches %s (%s) on key 0x%04x of '%s'; ports in 'from' "
		 "that do: %zu. Change one of those two lines%s",
		 never->name, name_of_port(decider->policy, first[0].port->guid).text,
		 name_of_place(first[0].rule->place).text,
		 name_of_port(decider->policy, first[1].port->guid).text,
		 name_of_place(first[1].rule->place).text, first[0].rule->partition->pkey,
		 first[0].rule->partition->name, breaches.count,
		 never->from_all ? ", or if that is meant, add to 'from_all_but'" : "");
}

static void group_side(struct checker *checker, const struct asserted_port *side, size_t count,
		       struct buf *groups)
{
	struct decider *decider = checker->decider;

	buf_reset(groups);
	decider->visit++;
	for (size_t i = 0; i < count && !groups->failed; i++) {
		const struct decision *port = decision_of(decider, &side[i]);
		struct table *table = port ? decider->tables[port - decider->ports] : NULL;
		struct group group = { { port } };

		if (table && table->visit == decider->visit) {
			BUF_ITEMS(groups, struct group)[table->group].ports[1] = port;
		} else if (table) {
			table->visit = decider->visit;
			table->group = (uint32_t)BUF_COUNT(groups, struct group);
			buf_add(groups, &group, sizeof(group));
		}
	}
	decider->no_memory |= groups->failed;
}

static bool reaches_all_by_one_key(struct checker *checker, const struct decision *port)
{
	for (size_t k = 0; k < port->pkeys.count; k++) {
		const struct key_holders *holders = holders_of(checker, &port->rules[k]);

		if ((pkey_is_full(port->pkeys.keys[k]) ? holders->any_count :
							 holders->full_count) == checker->to_count)
			return true;
	}
	return false;
}

/* Finds two different ports of the groups that do not reach each other. */
static bool find_gap(const struct group *from, const struct group *to,
		     const struct decision *gap[2])
{
	if (pkeys_reach(from->ports[0]->pkeys, to->ports[0]->pkeys))
		return false;
	gap[0] = from->ports[0];
	gap[1] = to->ports[0];
	if (gap[0] == gap[1] && to->ports[1])
		gap[1] = to->ports[1];
	else if (gap[0] == gap[1] && from->ports[1])
		gap[0] = from->ports[1];
	return gap[0] != gap[1];
}

static struct place place_of(const struct decision *port)
{
	return port->rules[0].place.file || !port->port ? port->rules[0].place : port->port->place;
}

static void check_must(struct checker *checker)
{
	const struct assertion *must = checker->assertion;
	const struct policy *policy = checker->decider->policy;
	const struct decision *gap[2];

	find_key_holders(checker);
	group_side(checker, must->from, must->from_count, &checker->groups[0]);
	group_side(checker, must->to, must->to_count, &checker->groups[1]);
	for (size_t f = 0; f < BUF_COUNT(&checker->groups[0], struct group); f++) {
		const struct group *from = &BUF_ITEMS(&checker->groups[0], struct group)[f];

		if (reaches_all_by_one_key(checker, from->ports[0]))
			continue;
		for (size_t t = 0; t < BUF_COUNT(&checker->groups[1], struct group); t++) {
			if (!find_gap(from, &BUF_ITEMS(&checker->groups[1], struct group)[t], gap))
				continue;
			diag_error(
				checker->decider->diags, must->place,
				"must '%s' fails: %s (%s) does not reach %s (%s); give them a key "
				"that one holds in full, as a service and 'uses' do",
				must->name, name_of_port(policy, gap[0]->guid).text,
				name_of_place(place_of(gap[0])).text,
				name_of_port(policy, gap[1]->guid).text,
				name_of_place(place_of(gap[1])).text);
			return;
		}
	}
}

static bool warn_of_missing(struct checker *checker, const struct asserted_port *side, size_t count)
{
	const struct decider *decider = checker->decider;

	for (size_t i = 0; i < count; i++) {
		const struct decision *port = decision_of(decider, &side[i]);

		if (port && port->seen && !port_is_excluded(port->status))
			continue;
		diag_warning(decider->diags, checker->assertion->place,
			     "must '%s' does not hold now: %s is %s%s", checker->assertion->name,
			     name_of_port(decider->policy, side[i].guid).text,
			     port && port->seen ? "quarantined as " : "absent from the fabric",
			     port && port->seen ? port_status_name(port->status) : "");
		return true;
	}
	return false;
}

static void check_must_is_present(struct checker *checker)
{
	const struct assertion *must = checker->assertion;

	if (!warn_of_missing(checker, must->from, must->from_count))
		warn_of_missing(checker, must->to, must->to_count);
}

static void check_each(struct decider *decider, bool must, void (*check)(struct checker *checker))
{
	const struct policy *policy = decider->policy;
	struct checker checker = { .decider = decider };

	if (!policy->assertion_count)
		return;
	checker.keys = calloc(policy->partition_count, sizeof(*checker.keys));
	decider->no_memory |= !checker.keys;
	for (size_t i = 0; !decider->no_memory && i < policy->assertion_count; i++) {
		checker.assertion = &policy->assertions[i];
		if (checker.assertion->must == must)
			check(&checker);
	}
	free(checker.keys);
	buf_free(&checker.groups[0]);
	buf_free(&checker.groups[1]);
}

void assert_nevers(struct decider *decider)
{
	check_each(decider, false, check_never);
}

void assert_musts(struct decider *decider, bool finally)
{
	check_each(decider, true, finally ? check_must_is_present : check_must);
}

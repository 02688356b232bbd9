/* SPDX-License-Identifier: BSD-2-Clause */
/* The operator's `never` and `must`, by key and by table rather than by pairs of ports. */
#include "policy/decide/decider.h"

/* The ports of one side that have the same table. */
struct group {
	const struct decision *ports[2];
};

struct groups ARRAY_OF(struct group);

struct checker {
	struct decider *decider;
	const struct assertion *assertion;
	/* The `to` side. A port does not reach itself, so each is its own party. */
	struct key_index holders;
	size_t to_count;         /* ports */
	struct groups groups[2]; /* `from`, then `to` */
};

static const struct decision *decision_of(const struct decider *decider,
					  const struct asserted_port *named)
{
	if (!named->port)
		return decisions_find(decider->decisions, named->guid);
	return &decider->ports[decider->positions[named->port - decider->policy->ports]];
}

static void find_key_holders(struct checker *checker)
{
	checker->to_count = 0;
	key_index_reset(&checker->holders);
	for (size_t i = 0; i < checker->assertion->to_count; i++) {
		const struct decision *port =
			decision_of(checker->decider, &checker->assertion->to[i]);

		if (!port)
			continue;
		checker->to_count++;
		index_decision(&checker->holders, port, port);
	}
	checker->decider->no_memory |= checker->holders.failed;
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
		const struct holder *other =
			key_index_reached(&checker->holders, port->pkeys.keys[k], port);

		if (!other)
			continue;
		*own = &port->rules[k];
		reached = other;
		if (pkey_base(port->pkeys.keys[k]) != PKEY_DEFAULT)
			break;
	}
	return reached;
}

/* The ports in a `never`'s `from` that reach its `to`. */
struct violations {
	struct holder first[2];
	size_t count;
	bool any_new; /* not refused by the decisions in force */
};

static void check_never_from(struct checker *checker, const struct decision *port,
			     struct violations *violations)
{
	struct decider *decider = checker->decider;
	const struct rule *own = NULL;
	const struct holder *other;

	if (!port || (checker->assertion->from_all && port->guid == decider->sm_guid))
		return;
	other = find_reached(checker, port, &own);
	if (!other)
		return;
	if (!violations->count++) {
		violations->first[0] = (struct holder){ .port = port, .cause = own };
		violations->first[1] = *other;
	}
	violations->any_new |= !refused_already(decider, port->guid);
	/* Quarantine cannot take the default key, so it would only do harm. */
	if (own->partition->pkey != PKEY_DEFAULT || pkeys_contain(port->pkeys, 0xffff))
		quarantine(decider, (size_t)(port - decider->ports), PORT_REFUSED);
}

static void check_never_from_unknown(struct checker *checker, struct violations *violations)
{
	const struct assertion *never = checker->assertion;
	const struct decider *decider = checker->decider;

	for (size_t i = 0; i < decider->count; i++) {
		const struct decision *port = &decider->ports[i];

		if (!port->port && decider->facts[i].type != NODE_SWITCH &&
		    !asserted_ports_have(never->to, never->to_count, port->guid))
			check_never_from(checker, port, violations);
	}
}

/* A keyword breaks the assertion even while no unknown HCA is plugged in. */
static void check_open_doors(struct checker *checker)
{
	const struct policy *policy = checker->decider->policy;
	const struct assertion *never = checker->assertion;

	for (size_t p = 0; p < policy->partition_count; p++) {
		const struct partition *partition = &policy->partitions[p];
		const struct key_holders *holders =
			key_index_find(&checker->holders, partition->pkey);
		const struct holder *holder = key_holders_example(holders);
		const struct keyword_member *door;

		if (!holder)
			continue;
		door = find_open_door(partition, holder->full);
		if (!door)
			continue;
		diag_error(checker->decider->diags, never->place,
			   "never '%s' fails: any unknown card (%s) reaches %s (%s) on key 0x%04x "
			   "of '%s'. Change one of those two lines",
			   never->name, name_of_place(door->place).text,
			   holder_name(policy, holder).text, holder_place(holder).text,
			   partition->pkey, partition->name);
		return;
	}
}

static void check_never(struct checker *checker)
{
	struct decider *decider = checker->decider;
	const struct assertion *never = checker->assertion;
	struct violations violations = { 0 };
	const struct holder *first = violations.first;
	const struct partition *partition;

	find_key_holders(checker);
	for (size_t i = 0; i < never->from_count; i++)
		check_never_from(checker, decision_of(decider, &never->from[i]), &violations);
	if (never->from_all) {
		check_never_from_unknown(checker, &violations);
		check_open_doors(checker);
	}
	if (!violations.count)
		return;
	partition = ((const struct rule *)first->cause)->partition;
	diag_add(decider->diags, violations.any_new ? SEVERITY_ERROR : SEVERITY_WARNING,
		 never->place,
		 "never '%s' fails: %s (%s) reaches %s (%s) on key 0x%04x of '%s'; ports in 'from' "
		 "that do: %zu. Change one of those two lines%s",
		 never->name, holder_name(decider->policy, &first[0]).text,
		 holder_place(&first[0]).text, holder_name(decider->policy, &first[1]).text,
		 holder_place(&first[1]).text, partition->pkey, partition->name, violations.count,
		 never->from_all ? ", or if that is meant, add to 'from_all_but'" : "");
}

static void group_side(struct checker *checker, const struct asserted_port *side, size_t count,
		       struct groups *groups)
{
	struct decider *decider = checker->decider;

	array_reset(groups);
	decider->visit++;
	for (size_t i = 0; i < count && !groups->failed; i++) {
		const struct decision *port = decision_of(decider, &side[i]);
		struct table *table = port ? decider->tables[port - decider->ports] : NULL;
		struct group group = { { port } };

		if (table && table->visit == decider->visit) {
			groups->items[table->group].ports[1] = port;
		} else if (table) {
			table->visit = decider->visit;
			table->group = (uint32_t)groups->count;
			array_add(groups, group);
		}
	}
	decider->no_memory |= groups->failed;
}

static bool reaches_all_by_one_key(struct checker *checker, const struct decision *port)
{
	for (size_t k = 0; k < port->pkeys.count; k++) {
		const struct key_holders *holders =
			key_index_find(&checker->holders, port->pkeys.keys[k]);
		size_t reached =
			pkey_is_full(port->pkeys.keys[k]) ? holders->ports : holders->full_entries;

		if (reached == checker->to_count)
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
	array_for_each(from, &checker->groups[0]) {
		if (reaches_all_by_one_key(checker, from->ports[0]))
			continue;
		array_for_each(to, &checker->groups[1]) {
			if (!find_gap(from, to, gap))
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

	for (size_t i = 0; !decider->no_memory && i < policy->assertion_count; i++) {
		checker.assertion = &policy->assertions[i];
		if (checker.assertion->must == must)
			check(&checker);
	}
	key_index_free(&checker.holders);
	array_free(&checker.groups[0]);
	array_free(&checker.groups[1]);
}

void assert_nevers(struct decider *decider)
{
	check_each(decider, false, check_never);
}

void assert_musts(struct decider *decider, bool finally)
{
	check_each(decider, true, finally ? check_must_is_present : check_must);
}

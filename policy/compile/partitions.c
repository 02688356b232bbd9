/* SPDX-License-Identifier: BSD-2-Clause */
/* Links tenants, leases, services and plain partitions: their keys, and what they refer to. */
#include <string.h>
#include <strings.h>

#include "policy/compile/compiler.h"
#include "policy/limits.h"

#define FIRST_LEASE_PKEY 0x7000
#define LAST_LEASE_PKEY 0x7eff

/* In this order a clash is blamed on the later, so on a lease rather than on what was there. */
static const enum section_kind partition_sections[] = { SECTION_TENANT, SECTION_SERVICE,
							SECTION_SHARE, SECTION_PARTITION,
							SECTION_LEASE };

static enum partition_kind kind_of(const struct section *section)
{
	if (section->kind == SECTION_PARTITION || section->kind == SECTION_SHARE)
		return PARTITION_PLAIN;
	return section->kind == SECTION_SERVICE ? PARTITION_SERVICE : PARTITION_TENANT;
}

static void note_top_bit(struct compiler *compiler, const struct section *section,
			 const struct value *pkey)
{
	const struct value *limited = section_value(section, FIELD_LIMITED);

	diag_note(compiler->diags, value_place(section, pkey),
		  "%s is taken as 0x%04x: the top bit grants nothing, %s%.80s%s", pkey->text,
		  pkey_base((uint16_t)pkey->number), limited ? "and " : "",
		  limited ? limited->text : "the member lists say who is full",
		  limited ? " is limited" : "");
}

static void find_key(struct compiler *compiler, const struct section *section,
		     struct keyed_list *order)
{
	const struct value *pkey = compiler_require(
		compiler, section, FIELD_PKEY,
		"0x0010 or another free key (none is invented, as OpenSM would from 0x0001 up)");

	if (!pkey)
		return;
	if (pkey_is_full((uint16_t)pkey->number))
		note_top_bit(compiler, section, pkey);
	if (pkey_base((uint16_t)pkey->number) == PKEY_DEFAULT &&
	    section->kind != SECTION_PARTITION) {
		diag_error(compiler->diags, value_place(section, pkey),
			   "0x7fff is the default partition's key, which every port holds; choose "
			   "one from 0x0001 to 0x7ffe");
		compiler_lose(compiler, section);
		return;
	}
	array_add(order, (struct keyed){ pkey_base((uint16_t)pkey->number), .item = section });
}

static void add_partition(struct compiler *compiler, const struct section *section, uint16_t pkey)
{
	size_t index = compiler->policy->partition_count++;
	struct partition *partition = &compiler->partitions[index];
	const struct partition *first;

	*partition = (struct partition){ .kind = kind_of(section),
					 .name = section->name,
					 .pkey = pkey,
					 .place = section->place };
	compiler->partition_sections[index] = section;
	if (index && partition[-1].pkey == pkey)
		diag_error(compiler->diags,
			   value_place(section, section_value(section, FIELD_PKEY)),
			   "%s '%s' has key 0x%04x, and so has %s '%s' (%s): they would be one "
			   "partition; give each its own key",
			   section_rules[section->kind].name, section->name, pkey,
			   section_rules[compiler->partition_sections[index - 1]->kind].name,
			   partition[-1].name, name_of_place(partition[-1].place).text);
	first = name_index_add(&compiler->compiled->partitions, partition->name, partition);
	if (first)
		report_defined_twice(compiler, section, first->place);
	if (section->kind != SECTION_PARTITION && !strcasecmp(partition->name, "management"))
		diag_error(compiler->diags, section->place,
			   "'%s' stands for the management hosts and cannot name a %s; rename it",
			   section->name, section_rules[section->kind].name);
}

static void add_default_partition(struct compiler *compiler)
{
	const struct section *management = compiler_single(compiler, SECTION_MANAGEMENT);
	struct partition *partition = &compiler->partitions[compiler->policy->partition_count];
	const struct partition *namesake;

	if (partition > compiler->partitions && partition[-1].pkey == PKEY_DEFAULT)
		return;
	compiler->policy->partition_count++;
	*partition = (struct partition){ .kind = PARTITION_DEFAULT,
					 .name = "default",
					 .pkey = PKEY_DEFAULT,
					 .place = management ? management->place : NOWHERE };
	partition->keywords[KEYWORD_ALL].membership = MEMBER_LIMITED;
	partition->keywords[KEYWORD_SELF].membership = MEMBER_FULL;
	namesake = name_index_add(&compiler->compiled->partitions, partition->name, partition);
	if (namesake)
		diag_error(compiler->diags, namesake->place,
			   "'%s' is the name of the partition with key 0x7fff; rename this one",
			   namesake->name);
}

/* By its section, as partition->lease may not be linked yet. */
static bool is_lease(const struct compiler *compiler, const struct partition *partition)
{
	const struct section *section =
		compiler->partition_sections[partition - compiler->partitions];

	return section && section->kind == SECTION_LEASE;
}

static const struct partition *find_of_kind(struct compiler *compiler, enum partition_kind kind,
					    const char *name, struct place place)
{
	const struct policy *policy = compiler->policy;
	const struct partition *found = policy_find_partition(policy, name);
	struct suggestion suggestion = { .wanted = name };

	if (found && is_lease(compiler, found)) {
		report_lease_named(compiler->diags, place, found->name);
		return NULL;
	}
	if (found && found->kind == kind)
		return found;
	if (found) {
		diag_error(compiler->diags, place, "'%s' is a %s, and this list takes %ss; %s",
			   found->name, partition_noun(found), partition_kind_name(kind),
			   kind == PARTITION_SERVICE ? "to reach another tenant's hosts, be among "
						       "the guests of its share" :
						       "remove it");
		return NULL;
	}
	for (size_t i = 0; compiler->diags->errors < DIAG_MAX / 10 && i < policy->partition_count;
	     i++)
		if (policy->partitions[i].kind == kind)
			suggestion_offer(&suggestion, policy->partitions[i].name);
	report_unknown_name(compiler_name_diags(compiler, name), place, partition_kind_name(kind),
			    &suggestion, "correct the name, or define it");
	return NULL;
}

bool link_references(struct compiler *compiler, const struct section *section, uint64_t fields,
		     enum partition_kind kind, struct references *out)
{
	struct keyed_list found = { 0 };
	bool linked;

	for (uint32_t i = 0; i < section->value_count; i++) {
		const struct value *value = &section->values[i];
		const struct partition *partition;

		if (!(fields & FIELD_BIT(value->field)))
			continue;
		partition = find_of_kind(compiler, kind, value->text, value_place(section, value));
		if (partition)
			array_add(&found,
				  (struct keyed){ (uint64_t)(partition - compiler->partitions),
						  .item = value });
	}
	*out = (struct references){
		compiler_array(compiler, found.count, sizeof(struct partition *)),
		compiler_array(compiler, found.count, sizeof(struct place)), 0
	};
	linked = out->partitions && out->places && compiler_sort(compiler, &found);
	for (size_t i = 0; linked && i < found.count; i++) {
		const struct keyed *entry = &found.items[i];

		if (i && entry[-1].key == entry->key)
			continue;
		out->partitions[out->count] = &compiler->partitions[entry->key];
		out->places[out->count++] = value_place(section, entry->item);
	}
	array_free(&found);
	return linked;
}

static bool check_use_count(struct compiler *compiler, const struct references *uses)
{
	if (uses->count <= POLICY_MAX_USES)
		return true;
	diag_error(compiler->diags, uses->places[0],
		   "this names %zu services, and the limit is %d; no port holds as many keys",
		   uses->count, POLICY_MAX_USES);
	return false;
}

static bool link_uses(struct compiler *compiler, const struct section *section,
		      struct partition *tenant)
{
	struct references uses;

	if (!section_states(section, FIELD_USES))
		return true;
	if (!link_references(compiler, section, FIELD_BIT(FIELD_USES), PARTITION_SERVICE, &uses))
		return false;
	check_use_count(compiler, &uses);
	tenant->uses = uses.partitions;
	tenant->use_places = uses.places;
	tenant->use_count = uses.count;
	return true;
}

static void link_qos(struct compiler *compiler, const struct section *section,
		     struct partition *partition)
{
	const struct policy *policy = compiler->policy;
	const struct value *name = section_value(section, FIELD_QOS);
	const struct value *sl = section_value(section, FIELD_SL);
	struct suggestion suggestion = { .wanted = name ? name->text : NULL };

	partition->sl = sl ? (uint8_t)sl->number : 0;
	if (!name)
		return;
	for (size_t i = 0; i < policy->class_count; i++)
		if (!strcasecmp(policy->classes[i].name, name->text))
			partition->qos = &policy->classes[i];
	if (!partition->qos) {
		for (size_t i = 0; i < policy->class_count; i++)
			suggestion_offer(&suggestion, policy->classes[i].name);
		report_unknown_name(compiler_name_diags(compiler, name->text),
				    value_place(section, name), "QoS class", &suggestion,
				    "define it with qos \"NAME\" { share = PERCENT }");
		return;
	}
	if (sl && sl->number != partition->qos->sl)
		diag_error(
			compiler->diags, value_place(section, sl),
			"sl = %s and class '%s' (SL %u) disagree on the service level; remove sl, "
			"or state the same in the class",
			sl->text, partition->qos->name, partition->qos->sl);
	partition->sl = partition->qos->sl;
}

/*
 * A lease gets what it asked for only while the leases section allows it. So the policy can take
 * a service away without waiting for leases to end.
 */
static bool link_wants(struct compiler *compiler, const struct section *section,
		       struct partition *tenant)
{
	const struct lease_pool *pool = &compiler->policy->lease_pool;
	const struct partition **uses =
		compiler_array(compiler, section->value_count, sizeof(struct partition *));
	struct place *places = compiler_array(compiler, section->value_count, sizeof(*places));
	size_t count = 0;

	if (!uses || !places)
		return false;
	for (size_t s = 0; s < pool->service_count; s++) {
		for (uint32_t i = 0; i < section->value_count; i++) {
			const struct value *value = &section->values[i];

			if (value->field != FIELD_WANTS ||
			    strcasecmp(value->text, pool->services[s]->name) != 0)
				continue;
			uses[count] = pool->services[s];
			places[count++] = value_place(section, value);
			break;
		}
	}
	tenant->uses = uses;
	tenant->use_places = places;
	tenant->use_count = count;
	return true;
}

/* `pool` holds what the `leases` section gives to every lease. */
static bool link_lease(struct compiler *compiler, const struct section *section,
		       struct partition *tenant, const struct partition *pool)
{
	struct lease *lease = compiler_array(compiler, 1, sizeof(*lease));
	const struct value *job = section_value(section, FIELD_JOB);
	const struct value *user = section_value(section, FIELD_USER);

	if (!lease)
		return false;
	*lease = (struct lease){ job ? job->text : NULL, user ? user->text : NULL,
				 (int64_t)section_number(section, FIELD_EXPIRES, 0),
				 section_value(section, FIELD_OWNER) != NULL,
				 (uint32_t)section_number(section, FIELD_OWNER, 0) };
	tenant->lease = lease;
	tenant->qos = pool->qos;
	tenant->sl = pool->sl;
	tenant->uses = pool->uses;
	tenant->use_places = pool->use_places;
	tenant->use_count = pool->use_count;
	return !section_states(section, FIELD_WANTS) || link_wants(compiler, section, tenant);
}

static bool link_settings(struct compiler *compiler, const struct section *section,
			  struct partition *partition, const struct partition *pool)
{
	const struct value *spine = section_value(section, FIELD_SPINES);
	struct references bridges;

	link_qos(compiler, section, partition);
	if (section->kind == SECTION_LEASE && !link_lease(compiler, section, partition, pool))
		return false;
	if (spine) {
		partition->spines_place = value_place(section, spine);
		partition->spines =
			link_switch_list(compiler, section, FIELD_SPINES, &partition->spine_count);
		if (!partition->spines)
			return false;
	}
	if (section_states(section, FIELD_BRIDGES)) {
		if (!link_references(compiler, section, FIELD_BIT(FIELD_BRIDGES), PARTITION_TENANT,
				     &bridges))
			return false;
		partition->bridges = bridges.partitions;
		partition->bridge_count = bridges.count;
	}
	return link_uses(compiler, section, partition);
}

static bool link_pool(struct compiler *compiler, struct partition *defaults)
{
	const struct section *section = compiler_single(compiler, SECTION_LEASES);
	struct lease_pool *pool = &compiler->policy->lease_pool;
	uint64_t range = (uint64_t)FIRST_LEASE_PKEY << 16 | LAST_LEASE_PKEY;
	size_t errors = compiler->diags->errors;
	struct references allowed;

	if (section)
		range = section_number(section, FIELD_PKEYS, range);
	*pool = (struct lease_pool){ .first_pkey = (uint16_t)(range >> 16),
				     .last_pkey = (uint16_t)range,
				     .place = section ? section->place : NOWHERE };
	if (!section)
		return true;
	if (!link_settings(compiler, section, defaults, defaults))
		return false;
	/* After an error in 'uses', reading it again would report that error twice. */
	if (!link_references(
		    compiler, section,
		    FIELD_BIT(FIELD_MAY_USE) |
			    (compiler->diags->errors == errors ? FIELD_BIT(FIELD_USES) : 0),
		    PARTITION_SERVICE, &allowed))
		return false;
	pool->services = allowed.partitions;
	pool->service_count = check_use_count(compiler, &allowed) ? allowed.count : 0;
	return true;
}

static void find_owners(struct compiler *compiler)
{
	for (size_t i = 0; i < compiler->policy->partition_count; i++) {
		const struct section *tenant = compiler->partition_sections[i];

		if (!tenant || tenant->kind != SECTION_TENANT)
			continue;
		for (uint32_t c = 0; c < tenant->child_count; c++) {
			const struct partition *share =
				policy_find_partition(compiler->policy, tenant->children[c].name);
			size_t at = share ? (size_t)(share - compiler->partitions) : i;

			/* After an error, the name may be missing or another section's. */
			if (compiler->partition_sections[at] == &tenant->children[c])
				compiler->partitions[at].owner = &compiler->partitions[i];
		}
	}
}

static bool place_partitions(struct compiler *compiler, struct keyed_list *order)
{
	struct compiled_policy *compiled = compiler->compiled;
	size_t count = order->count;

	compiler->partitions = compiler_array(compiler, count + 1, sizeof(struct partition));
	compiler->partition_sections =
		compiler_array(compiler, count + 1, sizeof(struct section *));
	compiler->policy->partitions = compiler->partitions;
	if (!compiler->partitions || !compiler->partition_sections ||
	    !compiler_sort(compiler, order))
		return false;
	if (!name_index_init(&compiled->partitions, compiled->arena, count + 1))
		return !diag_no_memory(compiler->diags);
	for (size_t i = 0; i < count; i++) {
		const struct keyed *entry = &order->items[i];

		add_partition(compiler, entry->item, (uint16_t)entry->key);
	}
	add_default_partition(compiler);
	find_owners(compiler);
	return true;
}

bool link_partitions(struct compiler *compiler)
{
	struct partition *pool = &compiler->policy->lease_pool.defaults;
	struct keyed_list order = { 0 };
	bool linked;

	for (size_t k = 0; k < ARRAY_SIZE(partition_sections); k++) {
		const struct section_list *list = &compiler->sections[partition_sections[k]];

		for (size_t i = 0; i < list->count; i++)
			find_key(compiler, list->items[i], &order);
	}
	linked = place_partitions(compiler, &order) && link_pool(compiler, pool);
	array_free(&order);
	for (size_t i = 0; linked && i < compiler->policy->partition_count; i++)
		if (compiler->partition_sections[i])
			linked = link_settings(compiler, compiler->partition_sections[i],
					       &compiler->partitions[i], pool);
	return linked;
}

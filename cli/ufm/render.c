/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns decisions, and what UFM holds already, into its PKey requests. */
#include "cli/ufm/render.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/text.h"
#include "policy/multicast.h"

#define REMOVE_PATH "/ufmRest/actions/remove_guids_from_pkey"

/* One port in one key. Lists of them are sorted by key and GUID. */
struct grant {
	uint64_t guid;
	uint16_t pkey;
	bool full;
	bool index0;
};

/* A POST has one membership and one index0 flag, so a key's GUIDs fall into four JSON arrays. */
struct guid_lists {
	json_t *by[2][2]; /* [index0][full]; NULL while empty */
};

struct grants ARRAY_OF(struct grant);

struct grant_range {
	const struct grant *items;
	size_t count;
};

struct planner {
	const struct ufm_baseline *baseline; /* may be NULL */
	bool exact;
	struct diags *diags;
	json_t *revocations;
	json_t *grants;
	json_t *may_hold;
	json_t *unconfirmed; /* by port_id(): whether UFM may still have it as a full member */
	bool is_repeat;      /* the last file stays, so nothing depends on whether it was sent */
	bool failed;
};

/* The plan for one key. */
struct key_plan {
	uint16_t pkey;
	const struct partition *partition; /* NULL if the policy lacks the key */
	const struct old_partition *known; /* NULL if the baseline lacks it */
	struct grant_range wanted;
	struct grant_range existing;
};

static int compare_grants(const void *left, const void *right)
{
	const struct grant *a = left, *b = right;

	return a->pkey != b->pkey ? COMPARE(a->pkey, b->pkey) : COMPARE(a->guid, b->guid);
}

static void collect_wanted(const struct decisions *decisions, struct grants *list)
{
	for (size_t i = 0; i < decisions->count; i++) {
		const struct decision *port = &decisions->ports[i];

		for (size_t k = 0; k < port->pkeys.count; k++) {
			uint16_t pkey = port->pkeys.keys[k];
			struct grant grant = { port->guid, pkey_base(pkey), pkey_is_full(pkey),
					       pkey_base(pkey) == pkey_base(port->pkeys.keys[0]) };

			/* UFM has no "both": the full entry stands for the two. */
			if (grant.full || !pkeys_contain(port->pkeys, pkey | PKEY_FULL))
				array_add(list, grant);
		}
	}
}

static void collect_existing(const struct old_config *old, struct grants *list)
{
	array_for_each(mention, &old->mentions) {
		struct grant grant = { mention->guid, mention->pkey,
				       mention->membership == MEMBER_FULL, mention->index0 };

		array_add(list, grant);
	}
}

static struct grant_range sorted(struct grants *list)
{
	array_sort(list, compare_grants);
	return (struct grant_range){ list->items, list->count };
}

/* Takes the grants of `pkey` off the front of `rest`. */
static struct grant_range take_key(struct grant_range *rest, uint16_t pkey)
{
	struct grant_range taken = { rest->items, 0 };

	for (; rest->count && rest->items->pkey == pkey; rest->items++, rest->count--)
		taken.count++;
	return taken;
}

static const struct grant *find_port(struct grant_range range, const struct grant *grant)
{
	return range.count ?
		       bsearch(grant, range.items, range.count, sizeof(*grant), compare_grants) :
		       NULL;
}

static bool is_same(const struct grant *grant, const struct grant *other)
{
	return other && other->full == grant->full && other->index0 == grant->index0;
}

/* NULL stands for an array with no items yet, so a failure is noted apart. */
static void push(struct planner *planner, json_t **array, json_t *item)
{
	*array = json_append(*array ? *array : json_array(), item);
	planner->failed |= !*array;
}

static json_t *guid_to_json(const struct grant *grant)
{
	return json_sprintf("%016" PRIx64, grant->guid);
}

static json_t *key_to_json(const struct key_plan *key)
{
	return json_sprintf("0x%x", key->pkey);
}

static void list_guid(struct planner *planner, struct guid_lists *lists, const struct grant *grant)
{
	push(planner, &lists->by[grant->index0][grant->full], guid_to_json(grant));
}

static json_t *request(const char *method, const char *path, json_t *body)
{
	return json_pack("{ss ss so}", "method", method, "path", path, "body", body);
}

static bool has_ipoib(const struct key_plan *key)
{
	return key->partition ? key->partition->ipoib : key->known && key->known->ipoib;
}

/* Makes a body of each list, which it takes: as a POST among the grants, or else for may_hold. */
static void add_bodies(struct planner *planner, const struct key_plan *key,
		       struct guid_lists *lists, bool as_requests)
{
	for (int form = 0; form < 4; form++) {
		bool index0 = form < 2, full = form % 2;
		json_t *body;

		if (!lists->by[index0][full])
			continue;
		body = json_pack("{so sb sb ss so}", "pkey", key_to_json(key), "ip_over_ib",
				 has_ipoib(key), "index0", index0, "membership",
				 full ? "full" : "limited", "guids", lists->by[index0][full]);
		if (as_requests)
			push(planner, &planner->grants, request("POST", UFM_PKEYS_PATH, body));
		else
			push(planner, &planner->may_hold, body);
	}
}

/* A port whose membership or index changes loses the key first, as a POST only promises to add. */
static bool is_revoked(const struct key_plan *key, const struct grant *existing)
{
	return !is_same(existing, find_port(key->wanted, existing));
}

struct port_id {
	char text[sizeof("0x7fff/") + 16];
};

static struct port_id port_id(const struct grant *grant)
{
	struct port_id id;

	snprintf(id.text, sizeof(id.text), "0x%x/%016" PRIx64, grant->pkey, grant->guid);
	return id;
}

/* The old form of a port that stays is only noted, or each later file would cut the port off. */
static void add_may_hold(struct planner *planner, const struct key_plan *key)
{
	struct guid_lists lists = { 0 };

	for (size_t i = 0; i < key->wanted.count; i++)
		list_guid(planner, &lists, &key->wanted.items[i]);
	array_for_each(existing, &key->existing) {
		struct port_id id = port_id(existing);

		if (!find_port(key->wanted, existing))
			list_guid(planner, &lists, existing);
		else if (is_revoked(key, existing) &&
			 !json_member_true(planner->unconfirmed, id.text))
			planner->failed |= json_object_set_new(planner->unconfirmed, id.text,
							       json_boolean(existing->full)) != 0;
	}
	add_bodies(planner, key, &lists, false);
}

/* Without a PUT, a port's form is right only if the file that changed it was sent. */
static void report_unconfirmed(const struct planner *planner, const struct key_plan *key)
{
	for (size_t i = 0; !planner->is_repeat && i < key->wanted.count; i++) {
		const struct grant *grant = &key->wanted.items[i],
				   *existing = find_port(key->existing, grant);
		const json_t *was_full = json_object_get(planner->unconfirmed, port_id(grant).text);
		bool may_leak = json_is_true(was_full) && !grant->full;

		if (was_full && is_same(grant, existing))
			diag_add(planner->diags, may_leak ? SEVERITY_ERROR : SEVERITY_WARNING,
				 NOWHERE,
				 "0x%016" PRIx64 " %s \"%s\" unless earlier requests were sent; to "
				 "settle that without cutting it off, give --against UFM's reply "
				 "to " UFM_MEMBERS_QUERY,
				 grant->guid,
				 may_leak ? "is still a full member of" :
					    "keeps its old membership or index in",
				 key->partition->name);
	}
}

/* Returns whether there was anything to revoke. */
static bool revoke_members(struct planner *planner, const struct key_plan *key)
{
	json_t *guids = NULL;
	uint64_t last = 0;

	array_for_each(existing, &key->existing) {
		/* The last requests can leave it open which of several forms a port has. */
		if (existing->guid == last || !is_revoked(key, existing))
			continue;
		push(planner, &guids, guid_to_json(existing));
		last = existing->guid;
	}
	if (!guids)
		return false;
	push(planner, &planner->revocations,
	     request("POST", REMOVE_PATH,
		     json_pack("{so so}", "pkey", key_to_json(key), "guids", guids)));
	return true;
}

static void delete_key(struct planner *planner, const struct key_plan *key)
{
	push(planner, &planner->revocations,
	     json_pack("{ss so sn}", "method", "DELETE", "path",
		       json_sprintf(UFM_PKEYS_PATH "/0x%x", key->pkey), "body"));
}

static void replace_members(struct planner *planner, const struct key_plan *key, bool index0)
{
	json_t *guids = NULL, *memberships = NULL;

	array_for_each(grant, &key->wanted) {
		if (grant->index0 != index0)
			continue;
		push(planner, &guids, guid_to_json(grant));
		push(planner, &memberships, json_string(grant->full ? "full" : "limited"));
	}
	push(planner, &planner->grants,
	     request("PUT", UFM_PKEYS_PATH,
		     json_pack("{so sb sb so so}", "pkey", key_to_json(key), "ip_over_ib",
			       has_ipoib(key), "index0", index0, "guids", guids, "memberships",
			       memberships)));
}

/*
 * A PUT also removes members that we do not know of, and sets ip_over_ib. But it has one index0
 * flag, so members with the other setting are out until the next POST. Such a key gets a PUT only
 * if nothing else will do. Returns whether there was anything to grant.
 */
static bool grant_members(struct planner *planner, const struct key_plan *key)
{
	size_t at_index0 = 0, before = json_array_size(planner->grants);
	struct guid_lists lists = { 0 };
	bool replace, index0;

	for (size_t i = 0; i < key->wanted.count; i++)
		at_index0 += key->wanted.items[i].index0;
	index0 = 2 * at_index0 >= key->wanted.count;
	if (key->known && key->known->ipoib != key->partition->ipoib)
		replace = true;
	else
		replace = !planner->exact &&
			  (!key->known || !at_index0 || at_index0 == key->wanted.count);
	if (replace)
		replace_members(planner, key, index0);
	else
		report_unconfirmed(planner, key);
	array_for_each(grant, &key->wanted) {
		bool in_place =
			replace ? grant->index0 == index0 :
				  planner->exact && is_same(grant, find_port(key->existing, grant));

		if (!in_place)
			list_guid(planner, &lists, grant);
	}
	add_bodies(planner, key, &lists, true);
	return json_array_size(planner->grants) > before;
}

/* UFM takes fewer MTUs and rates than InfiniBand has. */
static struct old_group nearest_qos(const struct partition *partition, struct diags *diags)
{
	static const uint32_t rates[] = { 300000, 200000, 168000, 120000, 112000, 100000,
					  80000,  60000,  56000,  40000,  30000,  25000,
					  20000,  14000,  10000,  5000,   2500 };
	const struct multicast_group *group = partition->groups;
	size_t at = 0;

	while (at + 1 < ARRAY_SIZE(rates) && rates[at] > group->rate_mbps)
		at++;
	if (group->mtu < 2048)
		diag_warning(diags, partition->place,
			     "UFM takes an MTU of 2048 or 4096, so \"%s\" gets 2048, not %u",
			     partition->name, group->mtu);
	if (rates[at] != group->rate_mbps)
		diag_warning(diags, partition->place,
			     "UFM has no rate of %u Gb/s, so \"%s\" gets the next below it, %u",
			     group->rate_mbps / 1000, partition->name, rates[at] / 1000);
	return (struct old_group){ .mtu = group->mtu == 4096 ? 4096 : 2048,
				   .rate_mbps = rates[at] };
}

/* Removing its last member deletes a key with its QoS, so that is stated after any change. */
static void set_qos(struct planner *planner, const struct key_plan *key, bool members_changed)
{
	const struct old_group *now =
		planner->exact && planner->baseline->data.keys[key->pkey].has_qos ?
			&key->known->broadcast :
			NULL;
	struct old_group qos = { .mtu = GROUP_MTU, .rate_mbps = GROUP_RATE_MBPS };

	if (key->partition->ipoib)
		qos = nearest_qos(key->partition, planner->diags);
	else if (now)
		qos = *now;
	if (!members_changed && now && now->mtu == qos.mtu && now->rate_mbps == qos.rate_mbps &&
	    now->sl == key->partition->sl)
		return;
	push(planner, &planner->grants,
	     request("PUT", UFM_PKEYS_PATH "/qos_conf",
		     json_pack("{so si si so}", "pkey", key_to_json(key), "mtu_limit",
			       qos.mtu == 4096 ? 4 : 2, "service_level", key->partition->sl,
			       "rate_limit",
			       qos.rate_mbps % 1000 ? json_real(qos.rate_mbps / 1000.0) :
						      json_integer(qos.rate_mbps / 1000))));
}

static void warn_of_losses(const struct partition *partition, struct diags *diags)
{
	if (partition->keywords[KEYWORD_ALL_VCAS].membership)
		diag_warning(diags, partition->keywords[KEYWORD_ALL_VCAS].place,
			     "UFM takes GUIDs, not ALL_VCAS: \"%s\" gets only the virtual ports "
			     "that it names",
			     partition->name);
	for (size_t i = 0; i <= KEYWORD_SELF; i++)
		if (partition->keywords[i].membership != MEMBER_NONE) {
			diag_warning(diags, partition->keywords[i].place,
				     "UFM takes GUIDs, not keywords: \"%s\" gets only the ports "
				     "known now; render again when the fabric grows",
				     partition->name);
			break;
		}
	if (partition->group_count > (partition->ipoib ? 1 : 0))
		diag_warning(
			diags, partition->place,
			"UFM's PKey requests cannot state the extra multicast groups of \"%s\"",
			partition->name);
}

static void plan_key(struct planner *planner, const struct key_plan *key)
{
	bool changed;

	if (key->partition)
		warn_of_losses(key->partition, planner->diags);
	add_may_hold(planner, key);
	if (!key->partition || !key->wanted.count) {
		if (key->known || !planner->exact)
			delete_key(planner, key);
		return;
	}
	changed = revoke_members(planner, key);
	changed |= grant_members(planner, key);
	set_qos(planner, key, changed);
}

/* UFM's API does not take the default key, so it can only be compared. */
static void check_default_key(const struct planner *planner, struct grant_range wanted,
			      struct grant_range existing)
{
	/* A mention with no GUID stands for every port, and sorts first. */
	bool open = existing.count && !existing.items->guid;
	size_t full = 0;

	for (size_t i = 0; i < wanted.count; i++)
		full += wanted.items[i].full;
	if (open && full < wanted.count)
		diag_error(planner->diags, NOWHERE,
			   "UFM makes every port a full member of the default key 0x7fff, so all "
			   "tenants reach each other, and no request can change that; make its "
			   "default membership limited, then save its replies again");
	else if (!planner->exact || (full && !open))
		diag_warning(
			planner->diags, NOWHERE,
			"UFM's requests cannot set the default partition: in UFM itself, make "
			"only the policy's full members full there, then run `ibtenant verify`");
}

/* The file without its "target". NULL when out of memory. */
static json_t *plan(const struct decisions *decisions, const struct ufm_baseline *baseline,
		    bool is_repeat, struct diags *diags)
{
	json_t *unconfirmed = baseline ? json_object_get(baseline->last, "unconfirmed") : NULL;
	struct planner planner = { .baseline = baseline,
				   .exact = baseline && baseline->exact,
				   .diags = diags,
				   .revocations = json_array(),
				   .grants = json_array(),
				   .may_hold = json_array(),
				   .unconfirmed = unconfirmed ? json_deep_copy(unconfirmed) :
								json_object(),
				   .is_repeat = is_repeat };
	struct grants wanted_list = { 0 }, existing_list = { 0 };
	struct grant_range wanted, existing;
	json_int_t revocations;

	collect_wanted(decisions, &wanted_list);
	if (baseline)
		collect_existing(baseline->data.old, &existing_list);
	wanted = sorted(&wanted_list);
	existing = sorted(&existing_list);
	for (uint16_t pkey = 1; pkey < PKEY_DEFAULT; pkey++) {
		struct key_plan key = { pkey, policy_find_pkey(decisions->policy, pkey),
					baseline ? baseline->data.old->by_key[pkey] : NULL,
					take_key(&wanted, pkey), take_key(&existing, pkey) };

		if (key.partition || key.known)
			plan_key(&planner, &key);
	}
	check_default_key(&planner, wanted, existing);

	revocations = (json_int_t)json_array_size(planner.revocations);
	planner.failed |= wanted_list.failed || existing_list.failed ||
			  json_array_extend(planner.revocations, planner.grants) != 0;
	json_decref(planner.grants);
	array_free(&wanted_list);
	array_free(&existing_list);
	return json_pack("{so sI so so so}", "version",
			 planner.failed ? NULL : json_integer(UFM_REQUESTS_VERSION), "revocations",
			 revocations, "requests", planner.revocations, "may_hold", planner.may_hold,
			 "unconfirmed", planner.unconfirmed);
}

/* Identifies what UFM is to hold in the end, whatever it holds now. */
static json_t *target_of(const struct decisions *decisions)
{
	struct diags repeated = { 0 };
	json_t *whole = plan(decisions, NULL, false, &repeated);
	char digest[DIGEST_TEXT_SIZE];
	struct buf text = { 0 };
	bool failed;

	buf_add_json(&text, whole, JSON_COMPACT);
	failed = text.failed || digest_hex(text.data, text.length, digest);
	buf_free(&text);
	json_decref(whole);
	diags_free(&repeated);
	return failed ? NULL : json_string(digest);
}

void render_ufm(const struct decisions *decisions, const struct ufm_baseline *baseline,
		struct buf *out, struct diags *diags)
{
	const json_t *last = baseline ? baseline->last : NULL;
	json_t *target = target_of(decisions);
	bool same = json_equal(target, json_object_get(last, "target"));
	json_t *file = json_with(plan(decisions, baseline, same, diags), "target", target);

	if (!baseline)
		diag_warning(
			diags, NOWHERE,
			"what UFM holds now is not known, so these requests revoke no other key; "
			"unless it has none, give --against its reply to " UFM_MEMBERS_QUERY);
	/* The last file may not have been sent yet, and leads to the same end. */
	buf_add_json(out, same ? last : file, JSON_INDENT(2));
	buf_putc(out, '\n');
	json_decref(file);
}

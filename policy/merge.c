/* SPDX-License-Identifier: BSD-2-Clause */
/* A three-way merge of bundles that never gives a port more. */
#include "policy/merge.h"

#include <errno.h>

#include "lib/base/text.h"
#include "policy/decide.h"
#include "policy/isolated.h"

struct source_edits ARRAY_OF(struct source_edit);

struct merger {
	struct merge *merge;
	struct decide_options options;
	struct decisions *decisions; /* of merge->policy */
	bool out_of_memory;
};

/* A host whose lease ends gets what the pool gives between jobs. */
static bool returns_to_pool(const struct decision *before, const struct decision *after)
{
	return before->tenant && before->tenant->lease && after->status == PORT_UNASSIGNED;
}

/* A card on another switch port than its pin gets no key until the pin is moved. */
static bool is_unpinned(const struct inventory_port *before, const struct inventory_port *after)
{
	return before && before->at &&
	       !(after && after->at && after->at->guid == before->at->guid &&
		 after->at_port == before->at_port);
}

/* The keys of an isolated port would not show it. */
static bool joins_tenant(const struct inventory_port *before, const struct inventory_port *after)
{
	return after && after->tenant &&
	       !(before && before->tenant && !strcmp(before->tenant->name, after->tenant->name));
}

static bool gains(const struct decision *before, const struct decision *after)
{
	static const uint16_t default_key = PKEY_DEFAULT;

	if (joins_tenant(before ? before->port : NULL, after->port))
		return true;
	if (!before || is_unpinned(before->port, after->port))
		return !pkeys_cover_all((struct pkeys){ &default_key, 1 }, after->pkeys);
	return !returns_to_pool(before, after) && !pkeys_cover_all(before->pkeys, after->pkeys);
}

static bool only_takes_away(const struct decisions *before, const struct decisions *after)
{
	for (size_t i = 0; i < before->policy->isolated_count; i++)
		if (!isolated_find(after->policy, before->policy->isolated[i].name))
			return false;
	for (size_t i = 0; i < after->count; i++)
		if (gains(decisions_find(before, after->ports[i].guid), &after->ports[i]))
			return false;
	return true;
}

/* Takes `bundle`, which is NULL when out of memory. NULL if it does not compile. */
static struct decisions *decide_for(struct merger *merger, struct bundle *bundle)
{
	struct diags diags = { 0 };
	struct policy *policy = bundle ? policy_compile(bundle, &diags) : NULL;
	struct decisions *decisions = policy ? decide(policy, NULL, &merger->options, NULL) : NULL;

	merger->out_of_memory |= !bundle || diags.out_of_memory || (policy && !decisions);
	policy_unref(policy);
	bundle_unref(bundle);
	diags_free(&diags);
	return decisions;
}

/* Takes `bundle` likewise. Returns whether it is the merge now. */
static bool try_bundle(struct merger *merger, struct bundle *bundle)
{
	struct decisions *next = decide_for(merger, bundle);
	bool good = next && only_takes_away(merger->decisions, next);

	if (good) {
		policy_unref(merger->merge->policy);
		merger->merge->policy = policy_ref(next->policy);
		decisions_unref(merger->decisions);
		merger->decisions = decisions_ref(next);
	}
	decisions_unref(next);
	return good;
}

static void list(struct merge *merge, const char *name, bool kept)
{
	json_t **names = kept ? &merge->kept : &merge->dropped;

	*names = json_append(*names, json_text(name));
}

static bool same_source(const struct source *a, const struct source *b)
{
	return a && b ? !strcmp(a->digest, b->digest) : a == b;
}

/* Lists the edits of generated sources that `theirs` has left as they were. */
static void find_open_edits(struct merge *merge, const struct unshared_edits *edits,
			    struct source_edits *open)
{
	struct bundle_diff diff = { .before = edits->base, .after = edits->edited };

	while (bundle_diff_next(&diff)) {
		const char *name = diff.new ? diff.new->name : diff.old->name;
		const struct source *theirs = bundle_find(merge->policy->bundle, name);

		/* The remembered SLs follow from the files, and are made again. */
		if (!source_is_generated(name) || !strcmp(name, SERVICE_LEVELS_SOURCE) ||
		    same_source(theirs, diff.new))
			continue;
		/* An isolation stands against a release that its author did not know of. */
		if (same_source(theirs, diff.old) || (!theirs && isolated_is_source(name)))
			array_add(open,
				  (struct source_edit){ name, diff.new ? diff.new->text : NULL,
							diff.new ? diff.new->size : 0 });
		/* Otherwise both have isolated the host, or the lease that was shrunk has ended. */
		else if (!diff.new || (theirs && !isolated_is_source(name)))
			list(merge, name, false);
	}
}

static bool try_edits(struct merger *merger, const struct source_edit *edits, size_t count)
{
	return try_bundle(merger, bundle_edit(merger->merge->policy->bundle, edits, count));
}

static void merge_generated(struct merger *merger, const struct unshared_edits *edits)
{
	struct source_edits open = { 0 };
	bool all;

	find_open_edits(merger->merge, edits, &open);
	all = open.count > 1 && try_edits(merger, open.items, open.count);
	array_for_each(edit, &open)
		list(merger->merge, edit->name, all || try_edits(merger, edit, 1));
	merger->out_of_memory |= open.failed;
	array_free(&open);
}

/* What the files give to an isolated host would show only at its release. */
static bool files_only_take_away(struct merger *merger, const struct unshared_edits *edits)
{
	struct decisions *before = decide_for(merger, bundle_combine(edits->base, NULL));
	struct decisions *after = decide_for(merger, bundle_combine(edits->edited, NULL));
	bool good = before && after && only_takes_away(before, after);

	decisions_unref(before);
	decisions_unref(after);
	return good;
}

static void merge_files(struct merger *merger, const struct unshared_edits *edits)
{
	const struct bundle *theirs = merger->merge->policy->bundle;
	const char *base = edits->base->files_digest, *edited = edits->edited->files_digest;

	if (!strcmp(edited, base) || !strcmp(edited, theirs->files_digest))
		return;
	list(merger->merge, MERGE_FILES,
	     !edits->files_stay && !strcmp(base, theirs->files_digest) &&
		     files_only_take_away(merger, edits) &&
		     try_bundle(merger, bundle_combine(edits->edited, theirs)));
}

int merge_edits(const struct unshared_edits *edits, struct policy *theirs, bool allow_both_pkeys,
		struct merge *merge)
{
	struct merger merger = { merge, { allow_both_pkeys, NULL }, NULL, false };

	*merge = (struct merge){ policy_ref(theirs), json_array(), json_array() };
	merger.decisions = decide(theirs, NULL, &merger.options, NULL);
	if (!merger.decisions)
		return -ENOMEM;
	merge_generated(&merger, edits);
	merge_files(&merger, edits);
	decisions_unref(merger.decisions);
	return merger.out_of_memory || !merge->kept || !merge->dropped ? -ENOMEM : 0;
}

/*
 * `base` with some of the generated sources of `from`: those that `only_if_in` has too, or if that
 * is NULL, those that `base` lacks.
 */
static struct bundle *with_sources(const struct bundle *base, const struct bundle *from,
				   const struct bundle *only_if_in)
{
	struct bundle_diff diff = { .before = base, .after = from };
	struct source_edits edits = { 0 };
	struct bundle *bundle;

	while (bundle_diff_next(&diff)) {
		const struct source *one = diff.new;

		if (one && source_is_generated(one->name) &&
		    (only_if_in ? same_source(bundle_find(only_if_in, one->name), one) : !diff.old))
			array_add(&edits, (struct source_edit){ one->name, one->text, one->size });
	}
	bundle = edits.failed ? NULL : bundle_edit(base, edits.items, edits.count);
	array_free(&edits);
	return bundle;
}

struct bundle *merge_add_offer(const struct bundle *offered, struct bundle *next)
{
	return offered ? with_sources(next, offered, NULL) : bundle_ref(next);
}

struct bundle *merge_base(const struct bundle *agreed, const struct bundle *offered,
			  const struct bundle *theirs)
{
	bool has_files = !strcmp(offered->files_digest, theirs->files_digest);
	struct bundle *files = bundle_combine(has_files ? offered : agreed, agreed);
	struct bundle *base = files ? with_sources(files, offered, theirs) : NULL;

	bundle_unref(files);
	return base;
}

bool merge_only_ends(const struct bundle *before, const struct bundle *after)
{
	struct bundle_diff diff = { .before = before, .after = after };

	while (bundle_diff_next(&diff))
		if (diff.new ? !isolated_is_source(diff.new->name) :
			       !source_is_generated(diff.old->name) ||
				       isolated_is_source(diff.old->name))
			return false;
	return true;
}

void merge_clear(struct merge *merge)
{
	policy_unref(merge->policy);
	json_decref(merge->kept);
	json_decref(merge->dropped);
}

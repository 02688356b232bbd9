/* SPDX-License-Identifier: BSD-2-Clause */
/* Who may grant from which head, and what no head may lose. */
#include "tests/sim/history.h"

#include <string.h>

#include "tests/sim/cluster.h"
#include "tests/sim/debts.h"
#include "tests/sim/run.h"

/* Numbered in the order of their offers. The first stands for an empty store. */
struct offer {
	struct head_mark mark;
	const struct server *writer;
	struct notes notes;
	int parent;
	int vouched; /* the last of its line that an operator put in place of all earlier ones */
	bool landed;
};

/* What a manager may grant from: those of its offers from `first` on that have landed. */
struct warrant {
	int first;
	int last;           /* the last that landed */
	int64_t deposed_at; /* from when it can know of a later master; or 0 */
	bool is_void;       /* it has begun a round since then, or never had an epoch */
	bool has_applied;   /* since the store went back */
};

static struct ARRAY_OF(struct offer) offers;
static struct ARRAY_OF(int) deeds; /* the parent of each */
static struct warrant warrants[MANAGERS];
static struct {
	int head;
	int promised;  /* the last deed that has had exit 0 */
	int gone_back; /* the first deed since the store went back, or 0 */
	int lost;      /* the first offer since then, until an operator has mended that; or 0 */
} history;

void history_reset(void)
{
	array_free(&offers);
	array_free(&deeds);
	must(array_add(&offers, (struct offer){ .landed = true }) && array_add(&deeds, 0),
	     "allocate");
	memset(&history, 0, sizeof(history));
	for (int i = 0; i < MANAGERS; i++)
		warrants[i] = (struct warrant){ .is_void = true };
}

int deed_after(int parent)
{
	must(array_add(&deeds, parent), "allocate");
	return (int)deeds.count - 1;
}

bool deed_descends(int deed, int from)
{
	while (deed > from)
		deed = deeds.items[deed];
	return deed == from;
}

static int number_of(const struct head_mark *mark)
{
	int number = (int)offers.count - 1;

	while (number != NONE && memcmp(&offers.items[number].mark, mark, sizeof(*mark)) != 0)
		number--;
	return number;
}

const struct notes *history_notes(const struct head_mark *mark, const struct server **writer)
{
	int number = number_of(mark);

	if (number <= 0)
		return NULL;
	*writer = offers.items[number].writer;
	return &offers.items[number].notes;
}

const struct notes *history_latest(void)
{
	return &offers.items[history.head].notes;
}

/* A master that never heard of its write makes it again, with all that the first one had. */
static bool is_retry(const struct offer *offer, const struct offer *first)
{
	return offer->parent == first->parent && offer->writer == first->writer &&
	       offer->mark.run == first->mark.run &&
	       deed_descends(offer->notes.deed, first->notes.deed);
}

/* Whether the head has come from `earlier`, or an operator has put it in its place. */
static bool accounts_for(int head, int earlier)
{
	if (earlier < offers.items[head].vouched)
		return true;
	while (head > earlier && !is_retry(&offers.items[head], &offers.items[earlier]))
		head = offers.items[head].parent;
	return head >= earlier;
}

bool history_is_disproved_by(const struct server *server)
{
	return !accounts_for(history.head, notes_of(server)->followed);
}

void history_offered(struct server *server, const struct head_mark *expected,
		     const struct head *head)
{
	struct offer offer = {
		head->mark, server, *notes_of(server), number_of(expected), 0, false
	};
	struct claim claim = claim_in(&head->state, server);

	if (offer.parent == NONE || !claims_equal(&claim, &offer.notes.claim)) {
		report("in force unasked", "m%d offers the store what it does not have in force",
		       server->index);
		offer.parent = 0;
	}
	offer.vouched = offers.items[offer.parent].vouched;
	if (head->mark.history != expected->history && warrants[server->index].has_applied)
		offer.vouched = (int)offers.count;
	else if (!accounts_for(offer.parent, offer.notes.followed))
		report("loss unnoticed", "m%d writes to a store that lacks a head it has seen",
		       server->index);
	offer.notes.followed = (int)offers.count;
	offer.notes.mark = head->mark;
	must(array_add(&offers, offer), "allocate");
}

static void open_wishes(const struct notes *notes)
{
	const struct claim *claim = &notes->claim;

	judge_open(
		(struct wish){ .policy = claim->policy,
			       .but = notes->wish.policy == claim->policy ? notes->wish.but : 0 },
		BOTH_LEAVES);
	for (int i = 0; i < claim->lease_count; i++)
		judge_open((struct wish){ .policy = claim->policy,
					  .lease = &claim->leases[i]->tenant },
			   BOTH_LEAVES);
}

void history_landed(struct server *server, const struct head *head)
{
	struct warrant *warrant = &warrants[server->index];
	struct offer *offer;

	history.head = number_of(&head->mark);
	offer = &offers.items[history.head];
	offer->landed = true;
	/* An operator has chosen this state over all that the store has gained since it went back.
	 */
	if (offer->vouched == history.head && history.lost)
		history.promised = 0;
	if (!deed_descends(offer->notes.deed, history.promised))
		report("change lost", "m%d's head lacks a change that had exit 0", server->index);
	if (offer->vouched == history.head)
		tally("the store", "is vouched for");
	if (warrant->is_void)
		warrant->first = history.head;
	warrant->last = history.head;
	warrant->deposed_at = 0;
	warrant->is_void = false;
	open_wishes(&offer->notes);
	debts_settle(&offer->notes.claim);
}

/* No commit is needed to end a timer's holds, as the head's policy gives those keys. */
void history_note_wish(const struct server *server)
{
	struct notes notes = offers.items[warrants[server->index].last].notes;

	notes.wish.but &= notes_of(server)->wish.but;
	if (!warrants[server->index].is_void)
		open_wishes(&notes);
}

void history_usurped(struct server *server)
{
	if (!warrants[server->index].deposed_at)
		warrants[server->index].deposed_at = run.now + TIME_TO_NOTICE;
}

void history_heard(struct server *server, const struct shared_event *event)
{
	struct warrant *warrant = &warrants[server->index];
	int number = event->kind == SHARED_HEAD    ? number_of(&event->head.mark) :
		     event->kind == SHARED_WRITTEN ? warrant->last :
						     NONE;

	if (number > warrant->last && accounts_for(number, warrant->last))
		warrant->deposed_at = run.now;
	if (number != warrant->last || !number || number != history.head)
		return;
	warrant->first = number;
	/* A master beyond a cut may not hear of this. */
	judge_close_all(judge_is_parted() ? 1U << server->leaf : BOTH_LEAVES);
	open_wishes(&offers.items[number].notes);
	history_note_wish(server);
	judge_drop_lapsed_rights();
}

void history_round_began(const struct server *server)
{
	struct warrant *warrant = &warrants[server->index];

	warrant->is_void |= warrant->deposed_at && run.now >= warrant->deposed_at;
}

/* It comes back with what it could save, which may be older than its last head. */
void history_note_start(const struct server *server)
{
	struct warrant *warrant = &warrants[server->index];
	int followed = notes_of(server)->followed;

	warrant->has_applied = false;
	if (warrant->is_void || offers.items[followed].writer != server)
		return;
	warrant->first = followed;
	if (warrant->deposed_at)
		return;
	for (int number = followed; number <= warrant->last; number++)
		if (offers.items[number].writer == server && offers.items[number].landed)
			open_wishes(&offers.items[number].notes);
}

void history_note_state_replaced(const struct server *server)
{
	warrants[server->index].is_void = true;
}

void history_note_applied(const struct server *server)
{
	warrants[server->index].has_applied = true;
}

bool history_has_applied(const struct server *server)
{
	return warrants[server->index].has_applied;
}

void history_note_went_back(void)
{
	bool was_lost = false;

	for (int i = 0; i < MANAGERS; i++)
		was_lost |= history_is_disproved_by(&servers[i]);
	for (int i = 0; i < MANAGERS; i++)
		warrants[i].has_applied &= was_lost;
	history.head = number_of(&cluster.head.mark);
	history.promised = 0;
	history.gone_back = (int)deeds.count;
	history.lost = (int)offers.count;
}

bool history_has_gone_back(void)
{
	return history.lost;
}

void history_note_reunion(void)
{
	if (offers.items[history.head].vouched >= history.lost)
		history.lost = 0;
}

void history_judge_following(const struct server *server, const struct notes *next)
{
	if (!offers.items[next->followed].landed)
		report("wrong result", "m%d follows a head that has not landed", server->index);
	if (!accounts_for(next->followed, notes_of(server)->followed))
		report("loss unnoticed", "m%d follows a store that lacks a head it has seen",
		       server->index);
}

void history_judge_success(const struct server *server, int deed)
{
	if (deed < history.gone_back)
		return;
	if (!deed_descends(history_latest()->deed, deed))
		report("change lost", "m%d has said exit 0 of a change that the store lacks",
		       server->index);
	if (deed > history.promised)
		history.promised = deed;
	tally("checked", "exit 0 against the store");
}

void history_judge_gain(const struct server *server, int hca, keys_t gained)
{
	const struct warrant *warrant = &warrants[server->index];
	keys_t committed = ONLY_DEFAULT;

	if (!(gained & ~ONLY_DEFAULT))
		return;
	if (warrant->is_void) {
		report("grant without epoch", "%s has gained %s from m%d", hca_text(hca),
		       keys_text(gained), server->index);
		return;
	}
	for (int number = warrant->first; number <= warrant->last; number++)
		if (offers.items[number].writer == server && offers.items[number].landed)
			committed |= claim_keys(&offers.items[number].notes.claim, hca);
	if (gained & ~committed)
		report("grant without commit", "%s has gained %s from m%d, whose head gives it %s",
		       hca_text(hca), keys_text(gained), server->index, keys_text(committed));
	tally("checked", cluster_reaches(server) ? "a grant against its head" :
						   "a known host's keys without the store");
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the verdict of a file of evidence, and derives one for the first release's files. */
#include "audit/export/evidence.h"

#include <inttypes.h>

#include "audit/report/lists.h"
#include "audit/report/report.h"

static const char *const derived_summaries[] = {
	[RESULT_APART] = "As far as this older form of evidence tells, you were kept apart",
	[RESULT_QUALIFIED] = "It records no breach, but the evidence has limits",
	[RESULT_UNPROVEN] = "The fabric was not observed at any time in the period",
	[RESULT_NOT_APART] = "Your isolation was breached in this period",
};

static const char *const not_covered[] = {
	"reach through services, management and plain partitions",
	"hosts with ports in two tenants",
	"assertions and alarms",
	"ports that were switched off",
	"a breach that was found after the period",
	"an earlier tenant with the same name",
	"whether switches enforced keys",
	"links to earlier exports and to the log",
};

struct derivation {
	int rank;
	json_t *reasons;
};

int verdict_rank(const json_t *verdict)
{
	for (int i = RESULT_APART; i <= RESULT_NOT_APART; i++)
		if (json_member_is(verdict, "result", result_names[i]))
			return i;
	return -1;
}

static json_t *make_reason(const char *kind, bool finding, json_t *message)
{
	return json_pack("{so sb so}", "kind", json_text(kind), "finding", finding, "message",
			 message);
}

static json_t *make_verdict(int rank, const char *summary, json_t *reasons, json_t *limits)
{
	return need(json_pack("{ss so so so}", "result", result_names[rank], "summary",
			      json_text(summary), "reasons", reasons, "not_covered", limits));
}

static void weigh(struct derivation *derivation, int rank, const char *kind, int64_t count,
		  const char *what)
{
	if (!count)
		return;
	derivation->rank = rank > derivation->rank ? rank : derivation->rank;
	append(derivation->reasons,
	       make_reason(kind, rank != RESULT_APART,
			   json_sprintf("%s: %" PRId64 " time%s.", what, count, plural(count))));
}

static bool was_never_watched(const json_t *summary, const struct export_id *id)
{
	const json_t *gap =
		json_array_get(json_object_get(json_object_get(summary, "gaps"), "listed"), 0);
	int64_t from;

	return time_parse(json_member_text(gap, "from", ""), &from) && from <= id->from &&
	       json_is_null(json_object_get(gap, "until"));
}

static json_t *derive(const struct evidence_file *file, const json_t *summary,
		      const struct export_id *id)
{
	static const struct {
		const char *name;
		int rank;
		const char *what;
	} lists[] = {
		{ "joined_as_decided", RESULT_NOT_APART,
		  "Keys were decided that joined you to others" },
		{ "joined_as_seen", RESULT_NOT_APART,
		  "Ports were read with keys that joined you to others" },
		{ "gaps", RESULT_QUALIFIED, "Nobody watched the fabric" },
		{ "bridges", RESULT_APART, "The policy joined you to others on purpose" },
	};
	struct derivation derivation = { was_never_watched(summary, id) ? RESULT_UNPROVEN :
									  RESULT_APART,
					 need(json_array()) };
	json_t *limits;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		int64_t count =
			json_member_integer(json_object_get(summary, lists[i].name), "count", -1);

		if (count < 0) {
			json_decref(derivation.reasons);
			return NULL;
		}
		weigh(&derivation, lists[i].rank, lists[i].name, count, lists[i].what);
	}
	weigh(&derivation, RESULT_QUALIFIED, "drift", file->drift, "A port was changed by others");
	weigh(&derivation, RESULT_QUALIFIED, "unconfirmed", file->unconfirmed,
	      "A port did not read back as decided");
	limits = need(json_array());
	for (size_t i = 0; i < ARRAY_SIZE(not_covered); i++)
		append(limits, json_string(not_covered[i]));
	return make_verdict(derivation.rank, derived_summaries[derivation.rank], derivation.reasons,
			    limits);
}

json_t *stated_verdict(const struct evidence_file *file, const json_t *summary,
		       const struct export_id *id)
{
	const json_t *verdict = json_object_get(summary, "verdict"), *reason;
	int rank = verdict_rank(verdict);
	json_t *reasons;
	size_t i;

	if (!verdict)
		return derive(file, summary, id);
	if (rank < 0)
		return NULL;
	reasons = need(json_array());
	json_array_foreach(json_object_get(verdict, "reasons"), i, reason)
		append(reasons, make_reason(json_member_text(reason, "kind", ""),
					    json_member_true(reason, "finding"),
					    json_text(json_member_text(reason, "message", ""))));
	return make_verdict(rank, json_member_text(verdict, "summary", ""), reasons, json_array());
}

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Every change that people made, of which there can be hundreds of thousands. Only one is kept as
 * JSON at a time. A browser cannot lay out that many rows, so long lists are folded by the day.
 */
#include <string.h>

#include "audit/page/html.h"

#define MAX_UNFOLDED 2000
#define MAX_IN_A_FOLD 2000
#define MONTH_LENGTH 7

static const struct column columns[] = {
	{ "Time", "{time:time}" },
	{ "Manager, record", "{log:manager}<br><small>#</small>{seq:id}" },
	{ "Change",
	  "<b>{type:event}</b>{detail?: {detail}}"
	  "{ports? <small>({ports} port{ports:s}{read? new or changed})</small>}{:moves}" },
	{ "By", "{actor?{actor:actor}}{actor!&ndash;}" },
	{ "Reason", "{reason?{reason} }{cause?<small>({cause})</small>}{reason!{cause!&ndash;}}" },
	{ NULL, NULL },
};

static void add_rows(struct page *page, size_t first, size_t end)
{
	html_table_begin(page, columns);
	for (size_t i = first; i < end && !page->abandoned; i++) {
		json_t *change = report_change(page->source, i);

		/* That is what a person's change usually is. */
		if (cause_as_logged(json_member_text(change, "cause", NULL)) == CAUSE_APPLY ||
		    json_equal(json_object_get(change, "cause"), json_object_get(change, "detail")))
			json_object_del(change, "cause");
		put(change, "read", json_boolean(member_is(change, "type", "reading")));
		html_row(page, change, columns);
		json_decref(change);
	}
	html_table_end(page);
}

static size_t end_of_fold(const struct report *report, size_t first)
{
	int64_t day = report_change_time(report, first) / DAY;
	size_t end = first + 1;

	while (end < report_change_count(report) && end - first < MAX_IN_A_FOLD &&
	       report_change_time(report, end) / DAY == day)
		end++;
	return end;
}

static void add_fold(struct page *page, size_t first, size_t end)
{
	json_t *fold = need(json_pack("{so so sI}", "first", report_change(page->source, first),
				      "last", report_change(page->source, end - 1), "count",
				      (json_int_t)(end - first)));

	html_fill(page, fold,
		  "<details class=\"day\"><summary>{first.time:time} to {last.time:time}: {count} "
		  "change{count:s} <small>(records {first.seq:id} to {last.seq:id})</small>"
		  "</summary>\n");
	add_rows(page, first, end);
	buf_puts(page->out, "</details>\n");
	json_decref(fold);
}

static void add_folds(struct page *page)
{
	char month[TIME_TEXT_SIZE] = "", time[TIME_TEXT_SIZE];

	html_say(page, "<p><b>So many changes are folded by the day, and only the days that you "
		       "open are printed.</b> To print every row, report on shorter periods. "
		       "<code>ibtenant audit export --format csv</code> gives the records for a "
		       "spreadsheet.</p>\n");
	for (size_t first = 0, end; first < report_change_count(page->source) && !page->abandoned;
	     first = end) {
		time_format(time, report_change_time(page->source, first));
		if (strncmp(time, month, MONTH_LENGTH) != 0)
			buf_printf(page->out, "<h3>%.*s</h3>\n", MONTH_LENGTH, time);
		memcpy(month, time, sizeof(month));
		end = end_of_fold(page->source, first);
		add_fold(page, first, end);
	}
}

void html_changes(struct page *page)
{
	size_t count = report_change_count(page->source);

	html_say(page,
		 "{timeline.count!<p>No change is recorded.</p>\n}"
		 "{timeline.count?<p>Every change that a person made is here"
		 "{leases.count?, but for leases, which are <a href=\"#leases\">summed up</a>}"
		 ". <code>ibtenant audit diff</code> shows what one did."
		 "{timeline.routine_left_out? The {timeline.routine_left_out} earliest of the "
		 "routine events, such as a host linking up, are left out.}</p>\n}");
	if (count > MAX_UNFOLDED)
		add_folds(page);
	else if (count)
		add_rows(page, 0, count);
}

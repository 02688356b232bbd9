/* SPDX-License-Identifier: BSD-2-Clause */
/* Words the plugin's holds. */
#include "cli/view/holds.h"

#include "cli/cli.h"
#include "lib/base/text.h"
#include "policy/port_notes.h"

#define VOUCH \
	"bring this host's policy up to date, check 'ibtenant plan', then run 'ibtenant apply'"

static const struct {
	const char *title;
	const char *cause;
	const char *fix;
} kinds[] = {
	[HOLD_IN_DOUBT] = { "In doubt",
			    "this manager's policy may be stale, so they get only the default key "
			    "at link-up",
			    VOUCH },
	[HOLD_HELD] = { "Held", "this manager's policy may be stale, so they get no new key",
			VOUCH },
	[HOLD_ROLLED_BACK] = { "Held",
			       "a change was not confirmed in time, and undoing it would pass them "
			       "to "
			       "another owner",
			       "wipe the host and run 'ibtenant rollback' to give it back, or run "
			       "'ibtenant apply' to make the change again" },
};

void format_holds(struct buf *out, const json_t *ports)
{
	json_t *groups = json_object(), *item;
	const char *name;
	size_t i;

	json_array_foreach(ports, i, item)
		if (json_member_text(item, "hold", NULL))
			groups = json_group_under(groups, json_member_text(item, "hold", ""),
						  json_object_get(item, "name"));
	out->failed |= !groups;
	json_object_foreach(groups, name, item) {
		enum hold_kind kind = hold_kind_named(name);

		cli_paint(out, COLOUR_YELLOW, kinds[kind].title);
		buf_puts(out, ": ");
		format_hosts(out, item);
		buf_printf(out, "\n  cause: %s\n  fix:   %s\n", kinds[kind].cause, kinds[kind].fix);
	}
	json_decref(groups);
}

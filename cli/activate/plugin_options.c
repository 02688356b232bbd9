/* SPDX-License-Identifier: BSD-2-Clause */
/* Names the plugin, its folders and the safety net in opensm.conf. */
#include "cli/activate/activation.h"

#include <stdio.h>
#include <string.h>

#include "cli/activate/words.h"
#include "cli/common/paths.h"
#include "lib/base/file.h"
#include "policy/store.h"

#define NAMES_KEY "event_plugin_name"
#define WORDS_KEY "event_plugin_options"
#define PLUGIN_NAME "osmtenant"
#define POLICY_WORD PLUGIN_NAME ".policy="
#define STATE_WORD PLUGIN_NAME ".state="

/* A folder that opensm.conf names already stands, unless the operator gives another. */
static bool choose_folder(struct activation *self, const char *prefix, const char *wanted,
			  bool given, char out[PATH_MAX])
{
	size_t length;
	const char *old = words_find(conf_get(&self->conf, WORDS_KEY, ""), prefix, &length);

	if (length && !given)
		snprintf(out, PATH_MAX, "%.*s", (int)length, old);
	else if (wanted[0] == '/' && strlen(wanted) < PATH_MAX)
		snprintf(out, PATH_MAX, "%s", wanted); /* so that a link stays a link */
	else if (!path_make_absolute(wanted, out))
		return activation_refuse(self, "cannot use the path '%s'; choose a shorter one",
					 wanted);
	if (out[0] != '/')
		return activation_refuse(self,
					 "%s%s in %s is a relative path; give --policy and --state",
					 prefix, out, self->conf.path);
	if (strpbrk(out, NOT_IN_WORDS))
		return activation_refuse(
			self,
			"opensm.conf cannot name a path with a space, a quote or '#', as '%s' "
			"has; choose another, or a link to it",
			out);
	return true;
}

static bool choose_folders(struct activation *self)
{
	struct cli *cli = self->cli;
	char conf_dir[PATH_MAX];

	if (!choose_folder(self, POLICY_WORD, cli->policy_dir, cli->policy_given,
			   self->policy_dir) ||
	    !choose_folder(self, STATE_WORD, cli->state_dir, cli->state_given, self->state_dir))
		return false;
	if (path_join(self->net_path, self->state_dir, STORE_PARTITION_FILE))
		return activation_refuse(
			self, "the state folder's path is too long; choose a shorter one");
	memcpy(conf_dir, self->conf.path, sizeof(conf_dir));
	*strrchr(conf_dir, '/') = '\0';
	if (folder_is_read_as_policy(self->state_dir, self->policy_dir) ||
	    (conf_dir[0] && folder_is_read_as_policy(conf_dir, self->policy_dir)))
		return activation_refuse(
			self,
			"files in %s are read as policy; keep the state folder and "
			"opensm.conf outside it",
			self->policy_dir);
	return true;
}

/* OpenSM takes a comma for a separator only after the first name. */
static bool name_plugin(struct activation *self)
{
	const char *names = conf_get(&self->conf, NAMES_KEY, "");
	const char *separators = "," BLANKS, *name = names;
	struct buf value = { 0 };
	bool named = false, done;

	while (*(name += strspn(name, separators))) {
		size_t length = strcspn(name, separators);

		named |= length == strlen(PLUGIN_NAME) && !strncmp(name, PLUGIN_NAME, length);
		if (memchr(name, ',', length))
			diag_warning(
				&self->cli->diags, conf_place(&self->conf, NAMES_KEY),
				"OpenSM takes '%.*s' for one plugin's name; use spaces, not commas",
				(int)length, name);
		name += length + (name[length] != '\0');
		separators = BLANKS;
	}
	buf_puts(&value, names);
	if (!named)
		buf_printf(&value, "%s" PLUGIN_NAME, *names ? " " : "");
	done = value.failed ? activation_refuse(self, "out of memory") :
			      activation_change(self, NAMES_KEY, buf_text(&value));
	buf_free(&value);
	return done;
}

static bool set_words(struct activation *self)
{
	struct buf words = { 0 };
	bool done;

	buf_puts(&words, conf_get(&self->conf, WORDS_KEY, ""));
	words_set(&words, POLICY_WORD, self->policy_dir);
	words_set(&words, STATE_WORD, self->state_dir);
	done = store_settle(self, &words) &&
	       (words.failed ? activation_refuse(self, "out of memory") :
			       activation_change(self, WORDS_KEY, buf_text(&words)));
	buf_free(&words);
	return done;
}

bool plugin_options_settle(struct activation *self)
{
	if (!choose_folders(self))
		return false;
	self->cli->policy_dir = self->policy_dir;
	self->cli->state_dir = self->state_dir;
	return name_plugin(self) && set_words(self) &&
	       activation_change(self, "partition_config_file", self->net_path);
}

bool plugin_options_share_state(struct activation *self, struct conf *other)
{
	size_t length;
	const char *word = words_find(conf_get(other, WORDS_KEY, ""), STATE_WORD, &length);
	char theirs[PATH_MAX];

	snprintf(theirs, sizeof(theirs), "%.*s", (int)length, length ? word : "");
	return length && (!choose_folders(self) || !strcmp(theirs, self->state_dir) ||
			  folders_are_one(theirs, self->state_dir));
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Checks a move of the state into a shared store, or out of one, and words it for opensm.conf. */
#include "cli/activate/activation.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/activate/words.h"
#include "cli/common/paths.h"
#include "cli/common/process.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "policy/store.h"

#define CLIENT_NAME "ibtenant-etcd"
#define AFTER_WORD "osmtenant.store_after="
/* A manager that is running saves what it has followed within a second or two. */
#define CATCH_UP_TIME (3 * SECOND)

/* In the order of their options. */
enum setting {
	URLS,
	PREFIX,
	CA,
	CERT,
	KEY,
	LOGIN,
	SETTINGS
};

static const struct {
	const char *flag;
	const char *word;
} names[SETTINGS] = {
	{ "--store", "osmtenant.store=" },         { "--store-prefix", "osmtenant.store_prefix=" },
	{ "--store-ca", "osmtenant.store_ca=" },   { "--store-cert", "osmtenant.store_cert=" },
	{ "--store-key", "osmtenant.store_key=" }, { "--store-login", "osmtenant.store_login=" },
};

/* Each is "" if it is not set. */
struct settings {
	char values[SETTINGS][PATH_MAX];
};

static void read_settings(const char *words, struct settings *settings)
{
	for (size_t i = 0; i < SETTINGS; i++) {
		size_t length;
		const char *value = words_find(words, names[i].word, &length);

		snprintf(settings->values[i], PATH_MAX, "%.*s", (int)length, length ? value : "");
	}
}

/* What is not given stays, so that new URLs cannot lose the fabric its prefix. */
static bool take_given(struct activation *self, struct settings *settings)
{
	const char *urls = self->values[OPTION_STORE];

	for (size_t i = 0; i < SETTINGS; i++) {
		const char *given = self->values[OPTION_STORE + i];
		char *value = settings->values[i];

		if (i >= CA && i <= KEY && urls && !strstr(urls, "https://"))
			*value = '\0';
		if (!given)
			continue;
		if (!*given || snprintf(value, PATH_MAX, "%s", given) >= PATH_MAX ||
		    (i >= CA && *given != '/' && !path_make_absolute(given, value)))
			return activation_refuse(self, "%s is empty or too long", names[i].flag);
		if (strpbrk(value, NOT_IN_WORDS))
			return activation_refuse(self,
						 "opensm.conf cannot hold a space, a quote or '#', "
						 "as %s has",
						 names[i].flag);
	}
	return settings->values[URLS][0] ||
	       activation_refuse(self, "%s names no store yet: give --store too", self->conf.path);
}

/* As the plugin does, a command in a build folder takes the one that was built with it. */
static void find_client(char program[PATH_MAX])
{
	char folder[PATH_MAX];

	if (program_own_folder(folder) || path_join(program, folder, CLIENT_NAME) ||
	    access(program, X_OK))
		snprintf(program, PATH_MAX, "%s", IBTENANT_LIBEXEC_DIR "/" CLIENT_NAME);
}

/* What `ibtenant-etcd check` prints. NULL, with the reason in `problem`, if it fails. */
static json_t *read_store(const struct settings *settings, struct buf *problem)
{
	static const char *const environment[] = { "LD_PRELOAD", NULL };
	char program[PATH_MAX];
	const char *argv[2 * SETTINGS + 3] = { program, "check" }, *text;
	struct buf output = { 0 };
	json_t *content = NULL;
	size_t count = 2;
	int error, status;

	find_client(program);
	for (size_t i = 0; i < SETTINGS; i++) {
		if (!settings->values[i][0])
			continue;
		argv[count++] = names[i].flag;
		argv[count++] = settings->values[i];
	}
	error = process_capture(argv, environment, &output, &status);
	text = buf_text(&output);
	if (!strncmp(text, CLIENT_NAME ": ", strlen(CLIENT_NAME ": ")))
		text += strlen(CLIENT_NAME ": ");
	if (error)
		buf_printf(problem, "cannot run %s: %s", program, strerror(-error));
	else if (status || json_parse(text, strlen(text), &content))
		buf_printf(problem, "%.*s", (int)strcspn(text, "\n"), text);
	buf_free(&output);
	return content;
}

static struct head_mark mark_of(const json_t *content)
{
	return head_mark_from_json(json_object_get(content, "mark"));
}

static bool has_policy_of(const struct stored_state *state, const json_t *content)
{
	return state->in_force && json_member_is(content, "digest", state->in_force->digest);
}

static bool load_state(struct activation *self, struct stored_state *state)
{
	int error = store_load(self->state_dir, state, &self->cli->diags);

	return !error || error == -ENOENT;
}

static void warn_of_losses(struct activation *self, const struct stored_state *state)
{
	if (json_member_true(self->store, "empty") && state->standby)
		diag_warning(
			&self->cli->diags, NOWHERE,
			"this state is a standby's, so move the master's into the store first");
	else if (!json_member_true(self->store, "empty") && state->in_force &&
		 !has_policy_of(state, self->store))
		diag_warning(&self->cli->diags, NOWHERE,
			     "the store's generation %" PRId64 " will replace generation %" PRIu64
			     " of %s, with its leases and isolated hosts",
			     json_member_integer(self->store, "generation", 0), state->generation,
			     self->state_dir);
}

/*
 * Only a store in another place may lack the state's history. To run this again after a wipe must
 * not vouch for the state.
 */
static bool note_move(struct activation *self, struct buf *words, bool moved)
{
	struct stored_state state = { 0 };
	bool loaded = load_state(self, &state);
	uint64_t history = state.followed.history;
	bool is_new = !history || history != mark_of(self->store).history;
	char number[24] = "";

	if (history && is_new)
		snprintf(number, sizeof(number), "%" PRIu64, history);
	if (moved)
		words_set(words, AFTER_WORD, number);
	if (is_new && (moved || !history))
		warn_of_losses(self, &state);
	stored_state_clear(&state);
	return loaded;
}

static bool move_in(struct activation *self, struct buf *words, const struct settings *old)
{
	struct settings settings = *old;
	struct buf problem = { 0 };

	if (!take_given(self, &settings))
		return false;
	self->store = read_store(&settings, &problem);
	if (!self->store)
		activation_refuse(self, "nothing was changed, as the store cannot be used: %s",
				  buf_text(&problem));
	buf_free(&problem);
	for (size_t i = 0; i < SETTINGS; i++)
		words_set(words, names[i].word, settings.values[i]);
	return self->store &&
	       note_move(self, words,
			 strcmp(old->values[URLS], settings.values[URLS]) != 0 ||
				 strcmp(old->values[PREFIX], settings.values[PREFIX]) != 0);
}

static bool is_behind(const struct stored_state *state, const json_t *content)
{
	const struct head_mark mark = mark_of(content);

	if (!mark.history || has_policy_of(state, content))
		return false;
	return mark.history == state->followed.history ? mark.sequence > state->followed.sequence :
							 mark.history > state->followed.history;
}

static bool await_catching_up(struct activation *self, const json_t *content)
{
	struct patience patience = patience_for(CATCH_UP_TIME);
	uint64_t generation;
	bool behind;

	do {
		struct stored_state state = { 0 };

		if (!load_state(self, &state))
			return false;
		behind = is_behind(&state, content);
		generation = state.generation;
		stored_state_clear(&state);
	} while (behind && patience_wait(&patience));
	return !behind ||
	       activation_refuse(
		       self,
		       "nothing was changed, as %s has generation %" PRIu64 " and is behind "
		       "the store, which has %" PRId64 ": start OpenSM here to let it "
		       "catch up, and run this again",
		       self->state_dir, generation, json_member_integer(content, "generation", 0));
}

/* A store that is gone for good must not keep a manager from leaving it. */
static bool may_leave(struct activation *self, const struct settings *old)
{
	struct buf problem = { 0 };
	json_t *content = read_store(old, &problem);
	bool may = !content || await_catching_up(self, content);

	if (!content)
		diag_warning(&self->cli->diags, NOWHERE,
			     "the state may be behind the store, which cannot be read (%s); check "
			     "'ibtenant plan' and 'ibtenant lease list' after the restart",
			     buf_text(&problem));
	if (may && json_array_size(json_object_get(content, "managers")) > 1)
		diag_note(&self->cli->diags, NOWHERE,
			  "other managers use this store: run this on each, and restart the "
			  "master last");
	json_decref(content);
	buf_free(&problem);
	return may;
}

bool store_settle(struct activation *self, struct buf *words)
{
	struct settings old;
	bool given = false;

	for (size_t i = 0; i < SETTINGS; i++)
		given |= self->values[OPTION_STORE + i] != NULL;
	read_settings(buf_text(words), &old);
	if (!self->values[OPTION_NO_STORE])
		return !given || move_in(self, words, &old);
	if (given)
		return activation_refuse(self, "--no-store goes with no other option of the store");
	for (size_t i = 0; i < SETTINGS; i++)
		words_set(words, names[i].word, "");
	words_set(words, AFTER_WORD, "");
	return !old.values[URLS][0] || may_leave(self, &old);
}

static bool is_known(const struct activation *self, const struct policy *policy, uint64_t guid)
{
	return policy_find_port(policy, guid) || policy_find_switch(policy, guid) ||
	       (self->fabric && fabric_find_endport(self->fabric, guid));
}

bool store_is_ours(struct activation *self, const struct policy *policy)
{
	const struct head_mark mark = mark_of(self->store);
	bool ours = !mark.history || is_known(self, policy, mark.master);
	const json_t *manager;
	size_t at;

	json_array_foreach(json_object_get(self->store, "managers"), at, manager)
		ours |= is_known(self, policy, json_member_guid(manager, "guid"));
	return ours || activation_refuse(self,
					 "nothing was changed, as the store holds another fabric's "
					 "policy: its master, 0x%016" PRIx64 ", is not in this "
					 "inventory or on this fabric; give another --store-prefix",
					 mark.master);
}

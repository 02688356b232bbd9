/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Settles OpenSM's secret keys and priority.
 *
 * Keys can do harm in two ways. A manager without the devices' M_Key is locked out of them, and two
 * managers with different sm_keys ignore each other and are both master. So keys are made only
 * where no other manager runs, and the result is checked against the fabric before it is written.
 */
#include "cli/activate/keys.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/ib/opensm_conf.h"

#define LEVEL_OPTION "m_key_protection_level"
#define LEASE_OPTION "m_key_lease_period"
#define PRIORITY_OPTION "sm_priority"
/* At protection level 2 no SMP is answered without the M_Key. Its lease lets a lost one expire. */
#define LEVEL 2
#define LEASE_SECONDS 60
#define HIGHEST_PRIORITY 15

#define TAKE_KEYS "copy the master's opensm.conf here, and give it with --keys-from"
#define RAISE_MASTER "run `ibtenant activate` on the master and restart it, then run this again"

static const char *const key_options[] = { "m_key", "sm_key", "sa_key" };

/* The subnet managers that run on other hosts. */
struct others {
	const struct fabric_port *any;
	const struct fabric_port *master;
	uint64_t sm_key;   /* the master's; 0 if it did not say */
	uint64_t priority; /* the master's, if it is known */
	bool has_priority;
	bool keys_wait; /* no keys are made until they have stopped */
};

/* The value in effect, which is OpenSM's default if none is set. */
static uint64_t number_in(struct conf *conf, const char *option)
{
	uint64_t value = !strcmp(option, "sm_key") || !strcmp(option, "sa_key");

	opensm_conf_number(conf_get(conf, option, ""), &value);
	return value;
}

/* OpenSM takes one that is out of range for 0. */
static uint64_t priority_in(struct conf *conf)
{
	uint64_t priority = number_in(conf, PRIORITY_OPTION);

	return priority <= HIGHEST_PRIORITY ? priority : 0;
}

static size_t count_secrets(struct conf *conf)
{
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(key_options); i++)
		count += opensm_conf_key_is_secret(key_options[i], number_in(conf, key_options[i]));
	return count;
}

static bool keys_are_numbers(struct conf *conf)
{
	uint64_t value;

	for (size_t i = 0; i < ARRAY_SIZE(key_options); i++) {
		if (opensm_conf_number(conf_get(conf, key_options[i], "0"), &value))
			continue;
		diag_error(conf->diags, conf_place(conf, key_options[i]),
			   "OpenSM ignores this %s; write it as 0x and up to 16 hex digits",
			   key_options[i]);
		return false;
	}
	return true;
}

static bool set_number(struct activation *self, const char *option, uint64_t value)
{
	bool is_key = opensm_conf_is_key(option);
	char text[24];

	if (number_in(&self->conf, option) == value)
		return true;
	self->keys_changed |= is_key;
	snprintf(text, sizeof(text), is_key ? "0x%016" PRIx64 : "%" PRIu64, value);
	return activation_change(self, option, text) && conf_drop_earlier(&self->conf, option);
}

/* A file made by `opensm --create-config` states every default, so 0 counts as not set. */
static bool set_if_zero(struct activation *self, const char *option, uint64_t value)
{
	return number_in(&self->conf, option) || set_number(self, option, value);
}

/* Only the master is asked, since the SMP shows the M_Key to whatever program answers it. */
static void ask_master(struct activation *self, struct others *others)
{
	struct smp get = discovery_get(live_discovery(self->live), others->master, SMP_SM_INFO, 0);

	live_get_all(self->live, &get, 1, NULL);
	if (get.error)
		return;
	others->sm_key = sm_info_decode(get.data).sm_key;
	others->priority = sm_info_decode(get.data).priority;
	others->has_priority = true;
}

static void find_others(struct activation *self, const struct policy *policy, struct others *others)
{
	const struct fabric *fabric = live_fabric(self->live);

	for (size_t i = 0; i < fabric->endport_count; i++) {
		const struct fabric_port *port = fabric->endports[i];
		const struct inventory_port *listed = policy_find_port(policy, port->guid);

		if (!port->is_sm || activation_is_local(self, port->guid))
			continue;
		if (port->guid == fabric->sm_guid)
			others->master = port;
		/* Or a tenant could keep the fabric unprotected by starting a manager. */
		if (port != others->master && listed && !listed->management)
			diag_warning(&self->cli->diags, NOWHERE,
				     "the subnet manager on 0x%016" PRIx64
				     " is outside `management`, so it is not taken for a partner",
				     port->guid);
		else
			others->any = port;
	}
	if (others->master)
		ask_master(self, others);
}

/* OpenSM ignores a line behind a byte order mark, but the master's own file may have no mark. */
static bool starts_plainly(struct conf *conf)
{
	size_t mark = text_bom_length(buf_text(&conf->original), conf->original.length);
	struct opensm_conf at = { .text = buf_text(&conf->original) + mark,
				  .size = conf->original.length - mark };

	if (!mark || !opensm_conf_next(&at) || at.line > 1)
		return true;
	diag_error(conf->diags, ((struct place){ conf->path, 1 }),
		   "a byte order mark hides this setting; copy the master's file byte for byte, or "
		   "remove the mark there too");
	return false;
}

static bool take_keys(struct activation *self, struct others *others)
{
	const char *path = self->values[OPTION_KEYS_FROM];
	struct conf from = { 0 };
	bool done = conf_read(&from, path, &self->cli->diags) && starts_plainly(&from) &&
		    keys_are_numbers(&from);

	if (done && !count_secrets(&from))
		done = activation_refuse(
			self, "%s sets no secret key; give a copy of the master's opensm.conf",
			path);
	for (size_t i = 0; done && i < ARRAY_SIZE(key_options); i++)
		done = set_number(self, key_options[i], number_in(&from, key_options[i]));
	done = done && set_number(self, LEVEL_OPTION, number_in(&from, LEVEL_OPTION)) &&
	       set_number(self, LEASE_OPTION, number_in(&from, LEASE_OPTION));
	if (done && !others->has_priority) {
		others->priority = priority_in(&from);
		others->has_priority = true;
	}
	conf_free(&from);
	return done;
}

static bool make_keys(struct activation *self, bool replace)
{
	for (size_t i = 0; i < ARRAY_SIZE(key_options); i++) {
		const char *option = key_options[i];
		uint64_t key = replace ? 0 : number_in(&self->conf, option);

		while (!opensm_conf_key_is_secret(option, key))
			if (getentropy(&key, sizeof(key)))
				return activation_refuse(self, "cannot make a random key: %s",
							 strerror(errno));
		if (!set_number(self, option, key))
			return false;
	}
	if (self->keys_changed && !self->live)
		diag_warning(&self->cli->diags, NOWHERE,
			     "new keys are made, as no other subnet manager can be seen from here; "
			     "if the fabric has one, " TAKE_KEYS);
	return set_if_zero(self, LEVEL_OPTION, LEVEL) &&
	       set_if_zero(self, LEASE_OPTION, LEASE_SECONDS);
}

static bool looks_keys_up(struct activation *self)
{
	return !strcmp(conf_get(&self->conf, "m_key_lookup", "TRUE"), "TRUE");
}

static bool replace_keys(struct activation *self, const struct others *others)
{
	if (!self->live)
		return activation_refuse(self, "--new-keys must read the fabric, and no InfiniBand "
					       "port is up here; run it on the master's host");
	if (others->any)
		return activation_refuse(
			self,
			"new keys would lock out the subnet manager on 0x%016" PRIx64
			" (\"%s\"); stop it first",
			others->any->guid, others->any->node->description);
	if (!looks_keys_up(self))
		return activation_refuse(self,
					 "OpenSM needs the old M_Key to set a new one; set "
					 "`m_key_lookup TRUE` in %s",
					 self->conf.path);
	return make_keys(self, true);
}

static bool choose_keys(struct activation *self, struct others *others)
{
	if (self->values[OPTION_NO_KEYS])
		return true;
	if (self->values[OPTION_KEYS_FROM])
		return take_keys(self, others);
	if (self->values[OPTION_NEW_KEYS])
		return replace_keys(self, others);
	if (!others->any)
		return make_keys(self, false);
	others->keys_wait = count_secrets(&self->conf) < ARRAY_SIZE(key_options);
	if (others->keys_wait)
		diag_warning(&self->cli->diags, NOWHERE,
			     "no keys are made, as the subnet manager on 0x%016" PRIx64
			     " (\"%s\") would not have them; stop it and run this again, then "
			     "activate it with --keys-from",
			     others->any->guid, others->any->node->description);
	return true;
}

/* Between equal priorities, the lower GUID wins. */
static bool set_standby_priority(struct activation *self, const struct others *others)
{
	uint64_t own = priority_in(&self->conf);

	if (own && (own < others->priority || !self->values[OPTION_KEYS_FROM]))
		return true;
	if (!others->priority &&
	    !(others->master && self->port && others->master->guid < self->port->guid))
		return activation_refuse(self,
					 "the master has priority 0, so OpenSM here could take "
					 "the fabric from it; " RAISE_MASTER);
	if (others->priority <= 1)
		diag_warning(&self->cli->diags, NOWHERE,
			     "the master has priority %" PRIu64 ", which leaves this standby 0, as "
			     "any new OpenSM has; " RAISE_MASTER,
			     others->priority);
	return set_number(self, PRIORITY_OPTION, others->priority ? others->priority - 1 : 0);
}

/* A new OpenSM has priority 0 and must lose the election. A standby must not win it. */
static bool set_priority(struct activation *self, const struct others *others)
{
	const struct fabric *fabric = self->live ? live_fabric(self->live) : NULL;
	uint64_t last_master = fabric ? fabric->sm_guid : 0, own = priority_in(&self->conf);
	bool was_master = last_master && activation_is_local(self, last_master);
	/* After new keys, every other manager must be added again as a standby. */
	bool is_master = was_master || self->keys_changed;
	bool is_alone = !last_master && !others->any && (fabric || !self->port);

	/* Which of the two is to be master shows only in the run that settles the keys. */
	if (others->keys_wait)
		return true;
	if (others->has_priority &&
	    !(was_master && fabric_find_endport(fabric, last_master)->is_sm))
		return set_standby_priority(self, others);
	/* A master at 1 would leave its standby only 0. */
	if (!others->master && (is_master ? own <= 1 : is_alone && !own))
		return set_number(self, PRIORITY_OPTION, HIGHEST_PRIORITY);
	if (!own)
		diag_warning(&self->cli->diags, NOWHERE,
			     "no priority is set, as another subnet manager may be the master, and "
			     "its priority cannot be read; run this again once the master runs");
	return true;
}

/* Whether OpenSM would get into a device with these options and its guid2mkey. */
static bool check_device(struct activation *self, const struct fabric_port *port,
			 const struct m_keys *cache, const struct others *others, bool *changing)
{
	const struct port_info *info = discovered_port_info(live_discovery(self->live), port);
	uint64_t held = info ? info->m_key : 0, remembered;
	uint32_t level = info ? info->m_key_protection : 0;
	bool is_remembered = m_keys_remembered(cache, port->guid, &remembered);

	/* At level 1, a device shows 0 in place of its key to those who lack it. */
	if (!held && level != 1)
		return true;
	if (held && held == number_in(&self->conf, "m_key")) {
		self->guid2mkey_is_stale |= is_remembered && remembered != held;
		return true;
	}
	*changing = true;
	/* OpenSM forgets the old key as it sends the new one, so one lost SMP locks it out. */
	if (self->values[OPTION_NEW_KEYS] && level && !info->m_key_lease)
		return activation_refuse(self,
					 "0x%016" PRIx64
					 " (\"%s\") has no M_Key lease, so a change "
					 "that failed would need a reset; first run this without "
					 "--new-keys, and restart OpenSM",
					 port->guid, port->node->description);
	if (held && !others->master && looks_keys_up(self) && (!level || remembered == held))
		return true;
	return activation_refuse(self,
				 "0x%016" PRIx64 " (\"%s\") has an M_Key that OpenSM here would "
				 "lack; %s",
				 port->guid, port->node->description,
				 self->values[OPTION_NEW_KEYS] ?
					 "change keys on the host that was master last" :
					 TAKE_KEYS);
}

/* Tenants' HCAs are left out, as they can claim anything. */
static bool check_m_key(struct activation *self, const struct others *others)
{
	const struct fabric *fabric = self->live ? live_fabric(self->live) : NULL;
	struct m_keys cache = { 0 };
	bool fine = m_keys_from_opensm(&cache, &self->files, &self->cli->diags), changing = false;

	if (self->values[OPTION_KEYS_FROM])
		self->guid2mkey_is_stale =
			m_keys_remember_another(&cache, number_in(&self->conf, "m_key"));
	for (size_t i = 0; fine && fabric && i < fabric->endport_count; i++) {
		const struct fabric_port *port = fabric->endports[i];

		if (port->node->type == NODE_SWITCH || port->guid == self->port->guid)
			fine = check_device(self, port, &cache, others, &changing);
	}
	/* During a change of keys, guid2mkey is the only record of the old one. */
	self->guid2mkey_is_stale &= !changing;
	m_keys_free(&cache);
	return fine;
}

static bool check_sm_key(struct activation *self, const struct others *others)
{
	if (!others->master || !others->sm_key ||
	    others->sm_key == number_in(&self->conf, "sm_key"))
		return true;
	return activation_refuse(self,
				 "the master on 0x%016" PRIx64 " (\"%s\") has another sm_key, so "
				 "both would be master; " TAKE_KEYS,
				 others->master->guid, others->master->node->description);
}

/* OpenSM reads keys again at each heavy sweep, and writes guid2mkey from memory after it. */
static bool check_stopped(struct activation *self)
{
	int pid = self->keys_changed || self->guid2mkey_is_stale ?
			  opensm_process_reading(self->conf.path, &self->installation.opensm) :
			  0;
	bool dry_run = self->values[OPTION_DRY_RUN];

	if (pid)
		diag_add(
			&self->cli->diags, dry_run ? SEVERITY_NOTE : SEVERITY_ERROR, NOWHERE,
			"OpenSM (process %d) would take up the keys in %s at its next sweep, and "
			"might print them; run `systemctl stop opensm` before `ibtenant activate`. "
			"Traffic flows while it is stopped",
			pid, self->conf.path);
	return !pid || dry_run;
}

bool keys_settle(struct activation *self, const struct policy *policy)
{
	struct others others = { 0 };

	if (self->live)
		find_others(self, policy, &others);
	if (!keys_are_numbers(&self->conf) || !choose_keys(self, &others))
		return false;
	self->conf.holds_secrets |= count_secrets(&self->conf) > 0;
	return check_m_key(self, &others) && check_sm_key(self, &others) &&
	       set_priority(self, &others) && check_stopped(self);
}

bool keys_forget_stale(struct activation *self)
{
	char path[PATH_MAX];

	if (!self->guid2mkey_is_stale || path_join(path, self->files.cache, GUID2MKEY_FILE) ||
	    !unlink(path))
		return true;
	return activation_refuse(self,
				 "cannot remove %s: %s; its old keys would lock OpenSM out, so "
				 "remove it before you start OpenSM",
				 path, strerror(errno));
}

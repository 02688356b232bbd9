/* SPDX-License-Identifier: BSD-2-Clause */
/* Has systemd run one OpenSM on this fabric, restart it, and keep its keys out of the logs. */
#include "cli/activate/activation.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/common/paths.h"
#include "cli/common/process.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/ib/opensm_conf.h"

/* Debian's opensm.service starts an OpenSM on each port that PORTS lists in this file. */
#define PORTS_FILE "/etc/default/opensm"
#define PORTS_SETTING "PORTS="
#define REDACT_FILE "libosmredact.so"
#define HEADING "# Written by `ibtenant activate`. Put settings of your own in another file here.\n"
/* What a unit file or the dynamic loader would not take for a part of a path. */
#define NOT_IN_UNITS " \t\n\"'\\%$:"

/* The file's text, and where the value of its last PORTS line is. */
struct ports_setting {
	struct buf text;
	size_t start;
	size_t end; /* 0 if there is no such line */
};

static void read_ports(const struct activation *self, struct ports_setting *ports)
{
	char path[PATH_MAX];
	const char *text;

	if (opensm_unit_kind(self->root) != UNIT_PER_PORT ||
	    path_join(path, self->root, &PORTS_FILE[1]) ||
	    file_read(path, OPENSM_CONF_MAX_SIZE, &ports->text))
		return;
	text = buf_text(&ports->text);
	for (const char *at = text; *(at += strspn(at, " \t\r\n")); at += strcspn(at, "\n")) {
		if (strncmp(at, PORTS_SETTING, strlen(PORTS_SETTING)) != 0)
			continue;
		ports->start = (size_t)(at - text) + strlen(PORTS_SETTING);
		ports->end = (size_t)(at - text) + strcspn(at, "#\r\n");
		while (strchr(" \t", text[ports->end - 1]))
			ports->end--;
	}
}

static bool ports_has(const struct ports_setting *ports, const char *word)
{
	return memmem(buf_text(&ports->text) + ports->start, ports->end - ports->start, word,
		      strlen(word));
}

/* The next GUID of the list, or 0. Start with `*at` at ports->start. */
static uint64_t ports_next(const struct ports_setting *ports, size_t *at)
{
	const char *text = buf_text(&ports->text);
	uint64_t guid = 0;

	for (; !guid && *at < ports->end; *at += strcspn(text + *at, " \t\"'\n") + 1)
		if (text[*at] == '0')
			guid = strtoull(text + *at, NULL, 16);
	return guid;
}

static bool ports_lists(const struct ports_setting *ports, uint64_t guid)
{
	size_t at = ports->start;
	uint64_t listed;

	while ((listed = ports_next(ports, &at)) && listed != guid)
		continue;
	return listed;
}

/* The port that --device names; else one that OpenSM is set to run on; else the best. */
static bool choose_port(struct activation *self, uint64_t configured)
{
	const char *device = self->values[OPTION_DEVICE];
	struct ports_setting ports = { 0 };
	struct cli quiet = { 0 };
	struct local_port best;
	bool found = local_port_choose(device ? self->cli : &quiet, device, &best);

	diags_free(&quiet.diags);
	read_ports(self, &ports);
	self->port = NULL;
	array_for_each(port, &self->local_ports) {

		if (!device && port->merit &&
		    (port->guid == configured || ports_lists(&ports, port->guid))) {
			self->port = port;
			break;
		}
		if (found && !strcmp(port->ca_name, best.ca_name) && port->number == best.number)
			self->port = port;
	}
	buf_free(&ports.text);
	return found || !device;
}

static bool is_same_path(const char *one, const char *other)
{
	char first[PATH_MAX], second[PATH_MAX];

	return path_make_absolute(one, first) && path_make_absolute(other, second) &&
	       !strcmp(first, second);
}

bool service_find(struct activation *self)
{
	const char *given = self->values[OPTION_CONF];
	struct opensm_files unit;
	uint64_t guid;

	local_ports_list(&self->local_ports);
	if (!choose_port(self, 0))
		return false;
	opensm_unit_files(self->root, &self->installation.opensm, self->port ? self->port->guid : 0,
			  &unit);
	self->files = unit;
	if (!self->values[OPTION_ROOT])
		opensm_files_from_environment(&self->files);
	if (given && snprintf(self->files.conf, PATH_MAX, "%s", given) >= PATH_MAX)
		return activation_refuse(self, "the path given to --opensm-conf is too long");
	self->is_services_conf = is_same_path(self->files.conf, unit.conf);
	if (!conf_read(&self->conf, self->files.conf, &self->cli->diags))
		return false;
	/* An instance's --guid overrides the option. */
	if ((self->is_services_conf && opensm_unit_kind(self->root) == UNIT_PER_PORT) ||
	    !opensm_conf_number(conf_get(&self->conf, "guid", ""), &guid))
		return true;
	return choose_port(self, guid);
}

/* Names the file whose text has been made, and drops the text if the file holds it already. */
static bool finish_file(struct activation *self, enum service_file_kind kind, const char *unit)
{
	struct service_file *file = &self->service[kind];
	int length = unit ? snprintf(file->path, PATH_MAX,
				     "%s" DROP_IN_FOLDER "/%s.service.d/ibtenant%s.conf",
				     self->root, unit, kind == FILE_PORT_DROP_IN ? "-port" : "") :
			    snprintf(file->path, PATH_MAX, "%s" PORTS_FILE, self->root);

	if (length >= PATH_MAX || file->text.failed)
		return activation_refuse(self, "out of memory, or --root is too long");
	if (file_holds(file->path, file->text.data, file->text.length))
		buf_reset(&file->text);
	return true;
}

/* The new file starts as a copy of the shared one, which the other fabrics keep. */
static bool move_to_own_files(struct activation *self, const struct opensm_files *shared)
{
	struct buf *text = &self->service[FILE_PORT_DROP_IN].text;
	struct opensm_files *own = &self->files;
	char guid[GUID_TEXT_SIZE], unit[32];
	struct conf old = self->conf;
	size_t root = strlen(self->root);
	bool done;

	guid_format(guid, self->port->guid);
	snprintf(unit, sizeof(unit), "opensm@%s", guid);
	if (snprintf(own->conf, PATH_MAX, "%.*s/opensm.%s.conf",
		     (int)(strrchr(shared->conf, '/') - shared->conf), shared->conf,
		     guid) >= PATH_MAX ||
	    path_join(own->cache, shared->cache, guid) || strpbrk(own->conf + root, NOT_IN_UNITS) ||
	    strpbrk(own->cache + root, NOT_IN_UNITS))
		return activation_refuse(self, "a unit cannot name a file beside %s", shared->conf);
	if (self->installation.opensm.path[0] != '/')
		return activation_refuse(self, "a unit needs a full path; give --opensm one");
	self->conf = (struct conf){ 0 };
	done = conf_read(&self->conf, own->conf, old.diags);
	if (!self->conf.exists) {
		buf_puts(&self->conf.text, buf_text(&old.text));
		self->conf.holds_secrets = old.exists && !(old.status.st_mode & S_IROTH);
	}
	conf_free(&old);
	buf_printf(text,
		   HEADING
		   "# This host manages several fabrics, and each needs options of its own.\n"
		   "[Service]\n"
		   "Environment=OSM_CACHE_DIR=%s\n"
		   "ExecStart=\n"
		   "ExecStart=%s --config %s --guid %%I --log_file /var/log/opensm.%%I.log\n",
		   own->cache + root, self->installation.opensm.path, own->conf + root);
	return done && finish_file(self, FILE_PORT_DROP_IN, unit);
}

/* Another fabric keeps its OpenSM, which must use neither our options nor our state folder. */
static bool keep_apart_from(struct activation *self, const struct local_port *other)
{
	struct opensm_files files;
	struct conf conf = { 0 };
	bool fine;

	if (!self->values[OPTION_DEVICE])
		return activation_refuse(self,
					 "OpenSM runs on several fabrics here, through %s:%d and "
					 "%s:%d; choose one with --device",
					 self->port->ca_name, self->port->number, other->ca_name,
					 other->number);
	opensm_unit_files(self->root, &self->installation.opensm, other->guid, &files);
	if (is_same_path(files.conf, self->files.conf) && !move_to_own_files(self, &files))
		return false;
	fine = conf_read(&conf, files.conf, &self->cli->diags);
	if (fine && plugin_options_share_state(self, &conf))
		fine = activation_refuse(self,
					 "the OpenSM on %s:%d manages another fabric with the same "
					 "state folder; give another --state and --policy, or take "
					 "the plugin's options out of %s",
					 other->ca_name, other->number, files.conf);
	conf_free(&conf);
	return fine;
}

static void warn_of_port(struct activation *self, uint64_t guid, const char *text)
{
	diag_warning(&self->cli->diags, WHOLE_FILE(PORTS_FILE), "port 0x%016" PRIx64 " %s", guid,
		     text);
}

/* Whether PORTS starts an OpenSM on this other port, and is to go on doing so. */
static bool keeps_port(struct activation *self, const struct ports_setting *ports,
		       const struct local_port *port)
{
	bool is_listed = ports_lists(ports, port->guid);

	if (!is_listed && !ports_has(ports, "ALL"))
		return false;
	if ((self->live && fabric_find_endport(live_fabric(self->live), port->guid)) ||
	    fabric_find_endport(self->fabric, port->guid)) {
		warn_of_port(self, port->guid,
			     "is dropped from PORTS, as this fabric needs only one OpenSM here");
		return false;
	}
	if (!port->merit)
		warn_of_port(self, port->guid,
			     is_listed ?
				     "has no InfiniBand link, and stays in PORTS for another "
				     "fabric; take it out if it is cabled to this one" :
				     "has no InfiniBand link, and is dropped from PORTS; if it "
				     "manages another fabric, list it there and run this again");
	return is_listed || port->merit;
}

static bool rewrite_ports(struct activation *self, const struct ports_setting *ports)
{
	struct buf *text = &self->service[FILE_PORTS].text;
	char guid[GUID_TEXT_SIZE];
	uint64_t listed;

	buf_add(text, ports->text.data, ports->start);
	buf_putc(text, '"');
	for (size_t at = ports->start; (listed = ports_next(ports, &at));) {
		if (activation_is_local(self, listed))
			continue;
		warn_of_port(self, listed,
			     "is not on this host, but stays in PORTS; take it out if its card is "
			     "gone for good");
		buf_printf(text, "%s ", guid_format(guid, listed));
	}
	array_for_each(port, &self->local_ports) {

		if (port == self->port || !keeps_port(self, ports, port))
			continue;
		if (!keep_apart_from(self, port))
			return false;
		buf_printf(text, "%s ", guid_format(guid, port->guid));
	}
	buf_printf(text, "%s\"%s", guid_format(guid, self->port->guid),
		   ports->text.data + ports->end);
	return finish_file(self, FILE_PORTS, NULL);
}

bool service_settle_ports(struct activation *self)
{
	struct ports_setting ports = { 0 };
	char guid[GUID_TEXT_SIZE];
	bool done = true;

	if (!self->is_services_conf)
		return true;
	if (opensm_unit_kind(self->root) != UNIT_PER_PORT)
		return !self->values[OPTION_DEVICE] ||
		       activation_change(self, "guid", guid_format(guid, self->port->guid));
	read_ports(self, &ports);
	if (!ports.end || ports_has(&ports, "NONE"))
		diag_warning(
			&self->cli->diags, WHOLE_FILE(PORTS_FILE),
			"opensm.service starts no OpenSM; set PORTS=ALL and run this again, or "
			"enable one opensm@GUID.service");
	else if (!self->port)
		diag_warning(&self->cli->diags, NOWHERE,
			     "no port can be chosen for OpenSM; run this again once one is up");
	else
		done = rewrite_ports(self, &ports);
	buf_free(&ports.text);
	return done;
}

/* It is installed beside the plugin, to which the loader may have found a link. */
static bool find_redactor(struct activation *self, char path[PATH_MAX])
{
	char folder[PATH_MAX] = "/";

	if (realpath(self->installation.plugin, folder))
		*strrchr(folder, '/') = '\0';
	if (!path_join(path, folder, REDACT_FILE) && !access(path, R_OK) &&
	    !strpbrk(path, NOT_IN_UNITS))
		return true;
	return activation_refuse(
		self,
		"cannot use %s/" REDACT_FILE ", which keeps the keys out of "
		"syslog; install it beside the plugin, in a folder with a plain name",
		folder);
}

bool service_settle_unit(struct activation *self)
{
	enum unit_kind kind = opensm_unit_kind(self->root);
	char redactor[PATH_MAX];

	if (!self->is_services_conf || kind == UNIT_NONE) {
		diag_warning(&self->cli->diags, WHOLE_FILE(self->conf.path),
			     "no systemd unit of OpenSM's reads this file, so none is changed; "
			     "whatever starts OpenSM must restart it, discard its standard output "
			     "and preload " REDACT_FILE ", or it prints its keys");
		return true;
	}
	if (!find_redactor(self, redactor))
		return false;
	buf_printf(&self->service[FILE_DROP_IN].text,
		   HEADING "[Unit]\n"
			   "StartLimitIntervalSec=0\n"
			   "\n"
			   "[Service]\n"
			   "Restart=always\n"
			   "RestartSec=5\n"
			   "# OpenSM prints its secret keys to standard output and to syslog.\n"
			   "StandardOutput=null\n"
			   "StandardError=journal\n"
			   "Environment=LD_PRELOAD=%s\n",
		   redactor);
	return finish_file(self, FILE_DROP_IN, kind == UNIT_PER_PORT ? "opensm@" : "opensm");
}

static bool write_file(struct activation *self, enum service_file_kind kind)
{
	const struct service_file *file = &self->service[kind];
	char folder[PATH_MAX];
	int error;

	if (!file->text.length)
		return true;
	memcpy(folder, file->path, sizeof(folder));
	*strrchr(folder, '/') = '\0';
	error = folder_make(folder, 0755);
	error = error ? error : file_publish(file->path, file->text.data, file->text.length, 0644);
	return !error || activation_refuse(self, "cannot write %s: %s; run this as root",
					   file->path, strerror(-error));
}

/* This file is the operator's, so it keeps its owner and mode, and gets a backup. */
static bool write_ports(struct activation *self)
{
	const struct service_file *file = &self->service[FILE_PORTS];
	char backup[PATH_MAX] = "";
	struct conf conf = { 0 };
	bool done;

	if (!file->text.length)
		return true;
	done = conf_read(&conf, file->path, &self->cli->diags);
	buf_reset(&conf.text);
	buf_puts(&conf.text, buf_text(&file->text));
	if (done && conf.text.failed)
		done = activation_refuse(self, "out of memory");
	done = done && conf_write(&conf, backup);
	if (done)
		diag_note(&self->cli->diags, WHOLE_FILE(file->path), "the old file is %s", backup);
	conf_free(&conf);
	return done;
}

static bool reload_systemd(struct activation *self)
{
	static const char *const argv[] = { "systemctl", "daemon-reload", NULL };
	const struct environment settings = { 0 };
	const struct launch launch = { .argv = argv, .settings = &settings };
	struct process process;
	char sign[PATH_MAX];
	int status;

	/* As sd_booted() tells whether systemd runs. */
	if (path_join(sign, self->root, "run/systemd/system") || access(sign, F_OK))
		return true;
	return (!process_start(&launch, &process) && process.pid > 0 &&
		waitpid(process.pid, &status, 0) > 0 && !status) ||
	       activation_refuse(self, "`systemctl daemon-reload` failed; mend that, and run this "
				       "again before you start OpenSM");
}

/* OpenSM writes guid2mkey anew after each sweep, for all to read, so its folder must be private. */
static bool close_cache(struct activation *self)
{
	int error = folder_make(self->files.cache, 0700);

	if (!error && chmod(self->files.cache, 0700))
		error = -errno;
	return !error || activation_refuse(self, "cannot make %s private: %s; run this as root",
					   self->files.cache, strerror(-error));
}

bool service_write_before_conf(struct activation *self)
{
	return !self->is_services_conf ||
	       (close_cache(self) && write_file(self, FILE_DROP_IN) && reload_systemd(self));
}

bool service_write_after_conf(struct activation *self)
{
	return write_file(self, FILE_PORT_DROP_IN) && write_ports(self) &&
	       (!self->service[FILE_PORT_DROP_IN].text.length || reload_systemd(self));
}

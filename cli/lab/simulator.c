/* SPDX-License-Identifier: BSD-2-Clause */
/* ibsim: starting it, its console, and putting programs on its fabric. */
#include "cli/lab/lab.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/lab/devices/ports.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/ib/topology.h"

#define PROMPT "sim> "
#define MAX_COMMAND 126 /* ibsim would run the rest of a longer line as another command */
#define MAX_ANSWER ((size_t)1 << 30)
#define LOAD_TIMEOUT (900 * SECOND)
#define CONSOLE_TIMEOUT (20 * SECOND)
#define EDR_MBPS 100000
#define UNICAST_LIDS "49152"
#define MULTICAST_LIDS "16383"

static int find_program(struct lab *lab, const char *name, char *path)
{
	if (program_find(name, path))
		return lab_fail(lab, "cannot find %s; install the ibsim-utils package", name);
	return 0;
}

/* ibsim-run knows where the library is, but cannot add it to other preloads. */
static int find_client_library(struct lab *lab)
{
	static const char assignment[] = "\nsim_so=";
	struct buf script = { 0 };
	const char *value = NULL;
	char path[PATH_MAX];

	if (find_program(lab, "ibsim-run", path))
		return -1;
	if (!file_read(path, 65536, &script))
		value = strstr(buf_text(&script), assignment);
	if (value) {
		value += strlen(assignment);
		lab->client_library = lab_text(lab, "%.*s", (int)strcspn(value, " \n"), value);
	}
	buf_free(&script);
	return value ? 0 :
		       lab_fail(lab,
				"%s does not say where libumad2sim.so is; the lab needs ibsim 0.8 "
				"or later",
				path);
}

const char *simulator_ports_file(struct lab *lab)
{
	return lab_text(lab, "%s/ports", lab->dir);
}

/*
 * ibsim's free ports run at SDR, so a cable that is moved to one would look degraded. This gives
 * them the fabric's best speed. It would also speed up links of QDR and below, so a fabric with any
 * link slower than 4xEDR goes without.
 */
static void write_free_port_speeds(const struct fabric *fabric, struct buf *out)
{
	bool beyond_edr = false;

	for (size_t i = 0; i < fabric->node_count; i++)
		for (unsigned int n = 1; n <= fabric->nodes[i]->port_count; n++) {
			const struct fabric_port *port = &fabric->nodes[i]->ports[n];
			uint32_t mbps = port->rate_mbps ? port->rate_mbps : UINT32_MAX;

			if (port->peer && mbps < EDR_MBPS)
				return;
			beyond_edr |= port->peer && mbps > EDR_MBPS;
		}
	/* The bits of PortInfo's LinkWidthEnabled, LinkSpeedEnabled and LinkSpeedExtEnabled. */
	buf_printf(out, "width=3\nspeed=7\nextspeed=%d\n", beyond_edr ? 7 : 3);
}

static int write_files(struct lab *lab, const struct fabric *fabric)
{
	struct buf text = { 0 };
	int error;

	write_free_port_speeds(fabric, &text);
	topology_write(fabric, &text);
	error = text.failed ? -ENOMEM :
			      file_publish(lab_text(lab, "%s/fabric.topo", lab->dir), text.data,
					   text.length, 0600);
	buf_free(&text);
	if (!error && mkfifo(lab_text(lab, "%s/console.in", lab->dir), 0600))
		error = -errno;
	if (!error && mknod(lab_text(lab, "%s/console.out", lab->dir), S_IFREG | 0600, 0))
		error = -errno;
	return error ? lab_fail(lab, "cannot write in %s: %s", lab->dir, strerror(-error)) : 0;
}

/* Returns room for the ports, of which topology_write() adds a few. Unused room costs nothing. */
static size_t measure(struct lab *lab, const struct fabric *fabric)
{
	size_t ports = 0;

	lab->switch_count = 0;
	for (size_t i = 0; i < fabric->node_count; i++) {
		ports += fabric->nodes[i]->port_count + 1U;
		lab->switch_count += fabric->nodes[i]->type == NODE_SWITCH;
	}
	lab->port_count = (int)fabric->endport_count - lab->switch_count;
	return 2 * ports + 1024;
}

static int launch_ibsim(struct lab *lab, const char *program, const struct fabric *fabric,
			const struct table_sizes *sizes)
{
	size_t ports = measure(lab, fabric);
	const char *argv[] = { program,
			       "--start",
			       "--Ignoredups",
			       "--file",
			       "console.out",
			       "--Nodes",
			       lab_text(lab, "%zu", fabric->endport_count + 1),
			       "--Switches",
			       lab_text(lab, "%d", lab->switch_count + 1),
			       "--Ports",
			       lab_text(lab, "%zu", ports),
			       "--Linearcap",
			       UNICAST_LIDS,
			       "--Mcastcap",
			       MULTICAST_LIDS,
			       "fabric.topo",
			       NULL };
	struct environment settings = { 0 };
	struct launch launch = {
		.argv = argv,
		.settings = &settings,
		.folder = lab->dir,
		.input = lab_text(lab, "%s/console.in", lab->dir),
		.output = lab_text(lab, "%s/ibsim.log", lab->dir),
	};
	int error;

	error = lab_ports_create(simulator_ports_file(lab), ports);
	if (error)
		return lab_fail(lab, "cannot write in %s: %s", lab->dir, strerror(-error));
	lab->socket_name = lab_text(lab, "ibtenant-%d-%" PRIx64, (int)getpid(), clock_wall());
	array_add(&settings, lab_text(lab, "IBSIM_SOCKNAME=%s", lab->socket_name));
	array_add(&settings, lab_text(lab, "LD_PRELOAD=%s", lab->devices_library));
	array_add(&settings, lab_text(lab, LAB_HCA_PKEYS_VARIABLE "=%u", sizes->hca));
	array_add(&settings, lab_text(lab, LAB_SWITCH_PKEYS_VARIABLE "=%u", sizes->switch_port));
	error = process_start(&launch, &lab->simulator);
	array_free(&settings);
	return error ? lab_fail(lab, "cannot run %s: %s", program, strerror(-error)) : 0;
}

/* Appends what the console says from the descriptor's offset up to its next prompt. */
static int read_answer(struct lab *lab, int output, int64_t timeout, struct buf *answer)
{
	struct patience patience = patience_for(timeout);
	size_t start = answer->length;

	do {
		if (file_read_fd(output, MAX_ANSWER, answer))
			return lab_fail(lab, "cannot read %s/console.out", lab->dir);
		if (answer->length >= start + strlen(PROMPT) &&
		    !strcmp(answer->data + answer->length - strlen(PROMPT), PROMPT)) {
			buf_truncate(answer, answer->length - strlen(PROMPT));
			return 0;
		}
		if (!process_running(&lab->simulator)) {
			lab_fail(lab, "the simulator has ended");
			lab_quote_log(lab, lab_text(lab, "%s/ibsim.log", lab->dir));
			return -1;
		}
	} while (patience_wait(&patience));
	return lab_fail(lab, "the simulator does not answer; end the lab with `%s lab down`",
			lab_command_prefix(lab));
}

/* The console serves one command at a time. */
static int open_output(struct lab *lab)
{
	int output = open(lab_text(lab, "%s/console.out", lab->dir), O_RDONLY | O_CLOEXEC);

	if (output < 0)
		return lab_fail(lab, "cannot open %s/console.out: %s", lab->dir, strerror(errno));
	flock(output, LOCK_EX);
	return output;
}

int simulator_start(struct lab *lab, const struct fabric *fabric, const struct table_sizes *sizes)
{
	struct buf answer = { 0 };
	char program[PATH_MAX];
	int output, error;

	if (find_program(lab, "ibsim", program) || find_client_library(lab) ||
	    library_find_devices(lab) || write_files(lab, fabric) || endports_save(lab) ||
	    launch_ibsim(lab, program, fabric, sizes) || lab_save(lab))
		return -1;
	output = open_output(lab);
	if (output < 0)
		return -1;
	error = read_answer(lab, output, LOAD_TIMEOUT, &answer);
	close(output);
	/* It prompts first and opens its sockets then; an answer shows that it has. */
	if (!error)
		error = simulator_ask(lab, "Attached", &answer);
	buf_free(&answer);
	return error;
}

static int send_command(struct lab *lab, const char *command)
{
	const char *line = lab_text(lab, "%s\n", command);
	int input = open(lab_text(lab, "%s/console.in", lab->dir), O_RDWR | O_NONBLOCK | O_CLOEXEC);
	int error = input < 0 ? -errno : file_write_all(input, line, strlen(line));

	if (input >= 0)
		close(input);
	return error ? lab_fail(lab, "cannot write to %s/console.in: %s", lab->dir,
				strerror(-error)) :
		       0;
}

int simulator_ask(struct lab *lab, const char *command, struct buf *answer)
{
	int output, error;

	if (strlen(command) > MAX_COMMAND || strchr(command, '\n'))
		return lab_fail(lab, "a console command is one line of at most %d bytes",
				MAX_COMMAND);
	output = open_output(lab);
	if (output < 0)
		return -1;
	lseek(output, 0, SEEK_END);
	error = send_command(lab, command);
	if (!error)
		error = read_answer(lab, output, CONSOLE_TIMEOUT, answer);
	close(output);
	return error;
}

int simulator_drop_dead_clients(struct lab *lab)
{
	struct buf clients = { 0 }, ignored = { 0 };
	int error = simulator_ask(lab, "Attached", &clients);
	char *rest = clients.data, *line;

	/* "Client 3: pid 1234 connected at ..." */
	while (!error && (line = strsep(&rest, "\n"))) {
		const char *pid = strstr(line, ": pid ");

		if (pid && !process_exists((pid_t)strtol(pid + strlen(": pid "), NULL, 10)))
			error = simulator_ask(
				lab,
				lab_text(lab, "X %ld", strtol(line + strlen("Client "), NULL, 10)),
				&ignored);
	}
	buf_free(&clients);
	buf_free(&ignored);
	return error;
}

static const char *preloads(struct lab *lab)
{
	const char *first = getenv("IBTENANT_LAB_PRELOAD"), *inherited = getenv("LD_PRELOAD");
	const char *list = lab->client_library;

	if (lab->devices_library)
		list = lab_text(lab, "%s:%s", lab->devices_library, list);
	if (inherited && *inherited)
		list = strstr(inherited, list) ? inherited :
						 lab_text(lab, "%s:%s", inherited, list);
	return first && *first ? lab_text(lab, "%s:%s", first, list) : list;
}

int simulator_environment(struct lab *lab, const char *node, struct environment *settings)
{
	/* The loader only warns about a missing preload, and the program would find real HCAs. */
	if (access(lab->client_library, R_OK))
		return lab_fail(lab, "cannot read %s: %s; reinstall the libumad2sim0 package",
				lab->client_library, strerror(errno));
	if (lab->devices_library && access(lab->devices_library, R_OK))
		return lab_fail(lab, "cannot read %s: %s; start the lab afresh",
				lab->devices_library, strerror(errno));
	array_add(settings, lab_text(lab, "LD_PRELOAD=%s", preloads(lab)));
	array_add(settings, lab_text(lab, LAB_PORTS_VARIABLE "=%s", simulator_ports_file(lab)));
	array_add(settings, lab_text(lab, "IBSIM_SOCKNAME=%s", lab->socket_name));
	array_add(settings, lab_text(lab, "SIM_HOST=%s", node));
	array_add(settings, "IBSIM_SERVER_NAME");
	array_add(settings, "SIM_SET_ISSM");
	return 0;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Stands in for the engine above the shared store. It reads commands and prints events, each a JSON
 * object on a line. tests/harness/store_driver.py is its other end.
 *
 * usage: store_driver HELPER OPTIONS
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "engine/service/helper_store.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/log/log.h"

static struct options options;
static struct shared_store *store;
static struct head last, offered;
static json_t *announced;
static int64_t write_began;

static void print(json_t *event)
{
	json_dumpf(event, stdout, JSON_COMPACT);
	putchar('\n');
	fflush(stdout);
	json_decref(event);
}

static json_t *digests_of(const struct bundle *bundle)
{
	json_t *digests = bundle ? json_object() : json_null();

	for (size_t i = 0; bundle && i < bundle->count; i++)
		json_object_set_new(digests, bundle->sources[i]->name,
				    json_string(bundle->sources[i]->digest));
	return digests;
}

static void print_head(const struct head *head)
{
	const struct bundle *bundle = head->state.in_force;
	int reused = 0;

	for (size_t i = 0; bundle && i < bundle->count; i++)
		reused += bundle_find(last.state.in_force, bundle->sources[i]->name) ==
			  bundle->sources[i];
	print(json_pack("{ss so sI sO? so so si si}", "is", "head", "mark",
			head_mark_to_json(&head->mark), "generation",
			(json_int_t)head->state.generation, "origin", head->origin, "in_force",
			digests_of(bundle), "previous", digests_of(head->state.previous), "holds",
			(int)head->state.notes.holds.count, "reused", reused));
}

static void keep(struct head *head)
{
	head_clear(&last);
	last = *head;
	*head = (struct head){ 0 };
}

static void take_event(struct shared_event *event)
{
	static const char *const names[] = { "head",    "managers",  "trouble",
					     "written", "overtaken", "failed" };

	if (event->kind == SHARED_HEAD) {
		print_head(&event->head);
		keep(&event->head);
		return;
	}
	if (event->kind == SHARED_WRITTEN)
		keep(&offered);
	print(json_pack("{ss so* so sI}", "is", names[event->kind], "list", event->managers,
			"problem", json_text(event->problem), "microseconds",
			(json_int_t)(clock_monotonic() - write_began)));
}

static void take_news(void)
{
	static const char *const deliveries[] = { "answered", "not_delivered", "maybe_delivered" };
	struct shared_event event;
	struct shared_reply reply;
	struct forwarded request;

	while (store->class->receive(store, 0, &event))
		take_event(&event);
	while (store->class->take_reply(store, &reply)) {
		print(json_pack("{ss sI ss ss? so so?}", "is", "reply", "ticket",
				(json_int_t)reply.ticket, "delivery", deliveries[reply.delivery],
				"error", request_error_code(reply.error), "diagnostics",
				diags_to_json(&reply.diags), "result", reply.result));
		diags_free(&reply.diags);
	}
	while (helper_store_take_request(store, &request))
		print(json_pack("{ss sI so si si ss ss}", "is", "request", "ticket",
				(json_int_t)request.ticket, "body", request.body, "uid",
				(int)request.principal.uid, "permissions",
				(int)request.principal.permissions, "sudo_user",
				request.principal.sudo.user, "via", request.principal.via));
}

/* The next head is the last one with "edits" made, which are texts or nulls by name. */
static void write_next(const json_t *command)
{
	json_t *texts = json_object_get(command, "edits"), *text;
	const json_t *stated = json_object_get(command, "expected");
	struct head_mark expected = stated ? head_mark_from_json(stated) : last.mark;
	struct ARRAY_OF(struct source_edit) edits = { 0 };
	const char *name;

	json_object_foreach(texts, name, text)
		array_add(&edits, (struct source_edit){ name, json_string_value(text),
							json_string_length(text) });
	head_clear(&offered);
	offered.mark = (struct head_mark){ 7, 1, expected.sequence + 1, 1, (uint64_t)getpid() };
	offered.origin = json_incref(json_object_get(command, "origin"));
	offered.state.generation = last.state.generation + 1;
	offered.state.in_force = bundle_edit(last.state.in_force, edits.items, edits.count);
	offered.state.previous = bundle_ref(last.state.in_force);
	for (int64_t i = 1; i <= json_member_integer(command, "holds", 0); i++)
		array_add(&offered.state.notes.holds,
			  (struct hold){ (uint64_t)i, HOLD_HELD, false });
	write_began = clock_monotonic();
	store->class->write(store, &expected, &offered);
	array_free(&edits);
}

static void sign_checkpoint(void)
{
	struct log *log = log_open(options.state_dir, &(struct log_options){ 0 });

	log_append(log, "test", json_object());
	log_close(log);
	print(json_pack("{ss}", "is", "signed"));
}

static void reply(uint64_t ticket, const json_t *command)
{
	const char *error = json_member_text(command, "error", NULL);
	struct diags diags = { 0 };

	if (error)
		diag_error(&diags, ((struct place){ "a.conf", 3 }), "it went wrong");
	helper_store_reply(store, ticket, request_error_named(error), &diags,
			   json_incref(json_object_get(command, "result")));
	diags_free(&diags);
}

static void obey(const json_t *command)
{
	const struct control_peer principal = { .uid = 1234, .permissions = 5, .sudo.user = "ann" };
	uint64_t ticket = (uint64_t)json_member_integer(command, "ticket", 0);

	if (json_member_is(command, "do", "write")) {
		write_next(command);
	} else if (json_member_is(command, "do", "announce")) {
		json_decref(announced);
		announced = json_incref(json_object_get(command, "manager"));
	} else if (json_member_is(command, "do", "forget")) {
		store->class->forget(store, json_member_guid(command, "guid"));
	} else if (json_member_is(command, "do", "forward")) {
		store->class->forward(store, ticket, &principal, json_object_get(command, "body"));
	} else if (json_member_is(command, "do", "withdraw")) {
		store->class->withdraw(store, ticket);
	} else if (json_member_is(command, "do", "reply")) {
		reply(ticket, command);
	} else if (json_member_is(command, "do", "is_waiting")) {
		print(json_pack("{ss sb}", "is", "waiting", "answer",
				helper_store_is_waiting(store, ticket)));
	} else {
		sign_checkpoint();
	}
}

/* Returns false at the end of the input. */
static bool read_commands(struct buf *input)
{
	char bytes[65536], *newline;
	ssize_t got = read(STDIN_FILENO, bytes, sizeof(bytes));

	if (got <= 0)
		return false;
	for (char *start = bytes, *end = bytes + got; start < end; start = newline + 1) {
		json_t *command;

		newline = memchr(start, '\n', (size_t)(end - start));
		buf_add(input, start, (size_t)((newline ? newline : end) - start));
		if (!newline)
			break;
		command = json_loadb(input->data, input->length, JSON_ALLOW_NUL, NULL);
		obey(command);
		json_decref(command);
		buf_reset(input);
	}
	return true;
}

/* As in OpenSM, there is a blocked signal and a descriptor that a child could inherit. */
static void leave_things_open(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	open(options.state_dir, O_RDONLY);
}

int main(int count, char **words)
{
	struct pollfd fds[2] = { { .fd = STDIN_FILENO, .events = POLLIN } };
	struct diags diags = { 0 };
	struct buf input = { 0 };

	if (count != 3)
		return 2;
	options_parse(&options, words[2], &diags);
	diags_free(&diags);
	leave_things_open();
	store = helper_store_new(&options, words[1]);
	do {
		if (announced)
			store->class->announce(store, announced);
		take_news();
		poll(fds, ARRAY_SIZE(fds), helper_store_prepare_poll(store, &fds[1]) ? 0 : 100);
	} while (!fds[0].revents || read_commands(&input));
	helper_store_free(store);
	head_clear(&last);
	head_clear(&offered);
	json_decref(announced);
	buf_free(&input);
	return 0;
}

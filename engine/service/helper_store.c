/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns the store's operations into messages, and the helper's messages into events. */
#include "engine/service/helper_store.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>

#include "engine/service/helper_process.h"
#include "lib/base/backoff.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

/* Pings are counted, not timed, so that a pause of our own does not look like a hung helper. */
#define MAX_UNANSWERED_PINGS 8
#define SIGN_OF_LIFE (250 * MILLISECOND)
#define FIRST_PAUSE (100 * MILLISECOND)
#define LONGEST_PAUSE (10 * SECOND)
#define TIME_TO_FINISH (2 * SECOND)
#define LONGEST_POLL (100 * MILLISECOND)

struct helper_store {
	struct shared_store store;
	struct options options;
	char program[PATH_MAX];

	struct helper_process process;
	struct channel channel;
	struct backoff restart;
	int64_t started;
	int64_t next_ping;
	int unanswered_pings;

	struct ARRAY_OF(struct shared_event) events;
	uint64_t events_taken;
	bool has_news;
	bool writing;
	/* Two events that follow the queued ones, and need no memory. */
	bool failure_due;
	bool trouble_due;
	char problem[SHARED_PROBLEM_SIZE];

	json_t *announced;
	int64_t next_sign_of_life;
	struct mail mail;
};

static struct helper_store *self_of(struct shared_store *store)
{
	return (struct helper_store *)store;
}

static bool is_running(const struct helper_store *self)
{
	return self->channel.fd >= 0;
}

static void lose_helper(struct helper_store *self, const char *what, const char *cause)
{
	int64_t now = clock_monotonic();

	snprintf(self->problem, sizeof(self->problem), "%.250s %s%s", self->program, what, cause);
	channel_close(&self->channel);
	helper_kill(&self->process);
	mail_abandon(&self->mail, self->problem);
	json_decref(self->announced);
	self->announced = NULL;
	self->failure_due |= self->writing;
	self->writing = false;
	self->trouble_due = self->has_news = true;
	if (now - self->started > LONGEST_PAUSE + MAX_UNANSWERED_PINGS * SECOND)
		backoff_reset(&self->restart);
	backoff_fail(&self->restart, now, FIRST_PAUSE, LONGEST_PAUSE);
}

/* Ends every use of the channel. `error` is what that use returned. */
static void flush(struct helper_store *self, int error)
{
	if (!is_running(self))
		return;
	error = error ? error : channel_flush(&self->channel);
	if (error == -EPIPE || error == -ECONNRESET)
		lose_helper(self, "has ended, and is being started again", "");
	else if (error && error != -EAGAIN)
		lose_helper(self, "is being started again: ", strerror(-error));
}

static void tell(struct helper_store *self, json_t *fields)
{
	flush(self, channel_send(&self->channel, fields, NULL, 0));
}

static void start(struct helper_store *self)
{
	int fd = helper_start(&self->process, self->program, &self->options);

	self->started = clock_monotonic();
	self->unanswered_pings = 0;
	if (fd < 0)
		lose_helper(self, "cannot be started: ", strerror(-fd));
	else
		self->channel.fd = fd;
}

static void clear_event(struct shared_event *event)
{
	head_clear(&event->head);
	json_decref(event->managers);
}

static int queue_event(struct helper_store *self, enum shared_event_kind kind,
		       const struct message *message)
{
	struct shared_event event = { .kind = kind };
	int error = channel_take_head(&self->channel, message, &event.head);

	event.managers = json_incref(json_object_get(message->fields, "list"));
	snprintf(event.problem, sizeof(event.problem), "%s",
		 json_member_text(message->fields, "problem", ""));
	self->events.failed = false;
	if (error || !array_add(&self->events, event)) {
		clear_event(&event);
		return error ? error : -ENOMEM;
	}
	if (kind == SHARED_WRITTEN || kind == SHARED_OVERTAKEN || kind == SHARED_FAILED)
		self->writing = false;
	return 0;
}

static int handle(struct helper_store *self, const struct message *message)
{
	static const char *const kinds[] = {
		[SHARED_HEAD] = "head",           [SHARED_MANAGERS] = "managers",
		[SHARED_TROUBLE] = "trouble",     [SHARED_WRITTEN] = "written",
		[SHARED_OVERTAKEN] = "overtaken", [SHARED_FAILED] = "failed",
	};

	self->unanswered_pings = 0;
	if (json_member_is(message->fields, "is", "pong"))
		return 0;
	self->has_news = true;
	for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++)
		if (json_member_is(message->fields, "is", kinds[kind]))
			return queue_event(self, (enum shared_event_kind)kind, message);
	return mail_handle(&self->mail, message, self->events_taken + self->events.count);
}

static void read_messages(struct helper_store *self)
{
	struct message message;
	int error = channel_fill(&self->channel);

	while (!error && (error = channel_next(&self->channel, &message)) > 0) {
		error = handle(self, &message);
		json_decref(message.fields);
	}
	flush(self, error);
}

static void pump(struct helper_store *self)
{
	int64_t now = clock_monotonic();

	helper_reap(&self->process);
	if (!is_running(self) && !self->failure_due && !self->trouble_due &&
	    backoff_is_due(&self->restart, now))
		start(self);
	if (is_running(self))
		read_messages(self);
	if (!is_running(self) || now < self->next_ping)
		return;
	self->next_ping = now + SECOND;
	if (self->unanswered_pings++ < MAX_UNANSWERED_PINGS)
		tell(self, json_pack("{ss}", "is", "ping"));
	else
		lose_helper(self, "does not answer, and is being started again", "");
}

static bool take_event(struct helper_store *self, struct shared_event *event)
{
	if (self->events.count) {
		*event = self->events.items[0];
		array_keep_if(other, &self->events, other != self->events.items);
		self->events_taken++;
		return true;
	}
	if (!self->failure_due && !self->trouble_due)
		return false;
	*event =
		(struct shared_event){ .kind = self->trouble_due ? SHARED_TROUBLE : SHARED_FAILED };
	memcpy(event->problem, self->problem, sizeof(event->problem));
	if (self->trouble_due)
		self->trouble_due = false;
	else
		self->failure_due = false;
	return true;
}

static struct pollfd pollfd_of(const struct helper_store *self)
{
	return (struct pollfd){ self->channel.fd,
				self->channel.out.length ? POLLIN | POLLOUT : POLLIN, 0 };
}

/* Returns false once the deadline has passed. */
static bool await(const struct helper_store *self, int64_t deadline)
{
	struct pollfd wanted = pollfd_of(self);
	int64_t rest = deadline - clock_monotonic();

	if (rest <= 0)
		return false;
	rest = rest < LONGEST_POLL ? rest : LONGEST_POLL;
	poll(&wanted, is_running(self), (int)((rest + MILLISECOND - 1) / MILLISECOND));
	return true;
}

static bool receive(struct shared_store *store, int64_t patience, struct shared_event *event)
{
	struct helper_store *self = self_of(store);
	int64_t deadline = clock_monotonic() + patience;

	do {
		if (!self->events.count)
			pump(self);
		if (take_event(self, event))
			return true;
	} while (await(self, deadline));
	return false;
}

static void write_head(struct shared_store *store, const struct head_mark *expected,
		       const struct head *head)
{
	struct helper_store *self = self_of(store);

	if (!is_running(self)) {
		self->failure_due = self->has_news = true;
		return;
	}
	self->writing = true;
	flush(self, channel_send_head(&self->channel,
				      json_pack("{ss so}", "is", "write", "expected",
						head_mark_to_json(expected)),
				      head));
}

static void announce(struct shared_store *store, json_t *manager)
{
	struct helper_store *self = self_of(store);
	int64_t now = clock_monotonic();

	if (!is_running(self) || !manager ||
	    (now < self->next_sign_of_life && json_equal(manager, self->announced)))
		return;
	self->next_sign_of_life = now + SIGN_OF_LIFE;
	json_decref(self->announced);
	self->announced = json_deep_copy(manager);
	tell(self, json_pack("{ss sO}", "is", "announce", "manager", manager));
}

static void forget(struct shared_store *store, uint64_t guid)
{
	if (is_running(self_of(store)))
		tell(self_of(store), json_pack("{ss so}", "is", "forget", "guid", json_guid(guid)));
}

static void forward(struct shared_store *store, uint64_t ticket,
		    const struct control_peer *principal, json_t *body)
{
	struct helper_store *self = self_of(store);

	self->has_news = true;
	flush(self, mail_forward(&self->mail, ticket, principal, body,
				 is_running(self) ? NULL : self->problem));
}

static void withdraw(struct shared_store *store, uint64_t ticket)
{
	flush(self_of(store), mail_withdraw(&self_of(store)->mail, ticket));
}

static bool take_reply(struct shared_store *store, struct shared_reply *reply)
{
	return mail_take_reply(&self_of(store)->mail, self_of(store)->events_taken, reply);
}

static const struct shared_class helper_store_class = {
	.receive = receive,
	.write = write_head,
	.announce = announce,
	.forget = forget,
	.forward = forward,
	.withdraw = withdraw,
	.take_reply = take_reply,
};

bool helper_store_prepare_poll(struct shared_store *store, struct pollfd *wanted)
{
	struct helper_store *self = self_of(store);
	bool has_news = self->has_news;

	*wanted = pollfd_of(self);
	self->has_news = false;
	return has_news;
}

bool helper_store_take_request(struct shared_store *store, struct forwarded *request)
{
	pump(self_of(store));
	return mail_take_request(&self_of(store)->mail, request);
}

bool helper_store_is_waiting(struct shared_store *store, uint64_t ticket)
{
	pump(self_of(store));
	return mail_is_waiting(&self_of(store)->mail, ticket);
}

void helper_store_reply(struct shared_store *store, uint64_t ticket, enum request_error error,
			const struct diags *diags, json_t *result)
{
	flush(self_of(store), mail_reply(&self_of(store)->mail, ticket, error, diags, result));
}

struct shared_store *helper_store_new(const struct options *options, const char *program)
{
	struct helper_store *self = calloc(1, sizeof(*self));

	if (!self)
		return NULL;
	self->store.class = &helper_store_class;
	self->options = *options;
	snprintf(self->program, sizeof(self->program), "%s", program);
	self->channel.fd = -1;
	self->mail.channel = &self->channel;
	snprintf(self->problem, sizeof(self->problem), "%s", options->store.problem);
	self->trouble_due = self->problem[0];
	if (!self->trouble_due)
		start(self);
	return &self->store;
}

void helper_store_free(struct shared_store *store)
{
	struct helper_store *self = self_of(store);
	int64_t deadline = clock_monotonic() + TIME_TO_FINISH;

	if (!self)
		return;
	/* The end of the stream tells the helper to finish. It closes its own end as it exits. */
	while (is_running(self)) {
		if (channel_flush(&self->channel) != -EAGAIN)
			shutdown(self->channel.fd, SHUT_WR);
		if (!await(self, deadline) || channel_fill(&self->channel))
			break;
		self->channel.taken = self->channel.in.length;
	}
	channel_close(&self->channel);
	helper_finish(&self->process);
	mail_free(&self->mail);
	array_for_each(event, &self->events)
		clear_event(event);
	array_free(&self->events);
	json_decref(self->announced);
	free(self);
}

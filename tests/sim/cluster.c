/* SPDX-License-Identifier: BSD-2-Clause */
/* The head, the list of managers, and the events that tell of them. */
#include "tests/sim/cluster.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tests/sim/mailbox.h"
#include "tests/sim/run.h"

#define ALIVE_FOR (3 * SECOND)
#define LONGEST_TIMEOUT (4 * SECOND)

struct news {
	int64_t due;
	struct shared_event event;
};

struct client {
	struct shared_store store; /* first, so that it leads to the client */
	bool connected;
	struct ARRAY_OF(struct news) news;
	int64_t next_look;
	int64_t gives_up_at; /* on a store that is away; or 0 */
	bool in_trouble;
	bool owes_head;
	struct head_mark told;
	unsigned int told_of_list;
};

/* A write on its way. It outlasts its sender. */
struct pending_write {
	struct server *server;
	struct head_mark expected;
	struct head head;
	int64_t due;
	bool awaited; /* its sender has yet to hear what became of it */
};

struct entry {
	json_t *manager; /* NULL if it is not listed */
	int64_t alive_until;
	bool alive;
};

struct cluster cluster;
static struct client clients[MANAGERS];
static struct ARRAY_OF(struct pending_write) writes;
static struct entry list[MANAGERS];
static unsigned int list_changes;
static struct {
	struct head head;
	json_t *managers[MANAGERS];
} snapshot;

struct server *cluster_server_of(const struct shared_store *store)
{
	return &servers[(const struct client *)store - clients];
}

bool cluster_reaches(const struct server *server)
{
	return !cluster.down && !server->cut_from_store;
}

bool cluster_lists_as_alive(const struct server *server)
{
	return list[server->index].alive;
}

bool cluster_lists_as_serving(const struct server *server)
{
	return list[server->index].alive && json_member_true(list[server->index].manager, "serves");
}

bool cluster_is_missed_by(const struct server *server)
{
	return clients[server->index].in_trouble;
}

static int64_t within(int64_t longest)
{
	return run.now + draw((int)(longest / MILLISECOND) + 1) * MILLISECOND;
}

int64_t cluster_arrival(void)
{
	return within(cluster.lag);
}

static struct shared_event *tell(struct client *client, enum shared_event_kind kind, int64_t due)
{
	must(array_add(&client->news, (struct news){ due, { .kind = kind } }), "allocate");
	return &client->news.items[client->news.count - 1].event;
}

static void tell_problem(struct client *client, enum shared_event_kind kind, int64_t due)
{
	(void)snprintf(tell(client, kind, due)->problem, SHARED_PROBLEM_SIZE, "etcd: %s",
		       cluster.full ? "database space exceeded" : "timed out");
}

static json_t *list_to_json(void)
{
	json_t *managers = json_array();

	for (struct entry *entry = list; entry < list + MANAGERS; entry++)
		if (entry->manager)
			managers =
				json_append(managers, json_with(json_copy(entry->manager), "alive",
								json_boolean(entry->alive)));
	return managers;
}

static bool lacks_head(const struct client *client)
{
	return client->in_trouble || client->owes_head ||
	       !head_mark_equal(&client->told, &cluster.head.mark);
}

static void look(struct server *server)
{
	struct client *client = &clients[server->index];

	if (!cluster_reaches(server)) {
		if (!client->gives_up_at)
			client->gives_up_at = within(LONGEST_TIMEOUT / 2);
		if (!client->in_trouble && run.now >= client->gives_up_at)
			tell_problem(client, SHARED_TROUBLE, run.now);
		client->in_trouble |= run.now >= client->gives_up_at;
		return;
	}
	client->gives_up_at = 0;
	if (run.now < client->next_look)
		return;
	client->next_look = cluster_arrival();
	if (client->told_of_list != list_changes)
		tell(client, SHARED_MANAGERS, cluster_arrival())->managers = list_to_json();
	if (lacks_head(client))
		must(!head_copy(&cluster.head, &tell(client, SHARED_HEAD, cluster_arrival())->head),
		     "allocate");
	client->told_of_list = list_changes;
	client->told = cluster.head.mark;
	client->in_trouble = client->owes_head = false;
}

void cluster_catch_up(struct server *server)
{
	clients[server->index].next_look = 0;
	look(server);
	array_for_each(news, &clients[server->index].news)
		news->due = 0;
}

static bool compare_and_swap(struct pending_write *write)
{
	const struct head_mark *mark = &write->head.mark;

	if (!head_mark_equal(&write->expected, &cluster.head.mark))
		return false;
	trace("  the store has m%d's head %" PRIu64 " of epoch %" PRIu64 ", generation %" PRIu64,
	      write->server->index, mark->sequence, mark->epoch, write->head.state.generation);
	tally("write to the store", write->awaited ? "lands" : "lands after all");
	head_clear(&cluster.head);
	must(!head_copy(&write->head, &cluster.head), "allocate");
	TELL(landed, write->server, &cluster.head);
	return true;
}

/* Returns whether it is still on its way. */
static bool go_on(struct pending_write *write)
{
	struct client *client = &clients[write->server->index];
	bool fails, landed = false;

	if (run.now < write->due)
		return true;
	fails = write->awaited &&
		(!cluster_reaches(write->server) || cluster.full || chance(cluster.failures));
	if (!fails && !cluster.down && !cluster.full)
		landed = compare_and_swap(write);
	if (fails)
		tell_problem(client, SHARED_FAILED, within(cluster.full ? 0 : LONGEST_TIMEOUT));
	else if (write->awaited)
		tell(client, landed ? SHARED_WRITTEN : SHARED_OVERTAKEN, cluster_arrival());
	if (write->awaited && landed)
		client->told = cluster.head.mark;
	if (write->awaited && !landed) {
		tally("write to the store", fails ? "fails" : "is overtaken");
		client->owes_head = true;
	}
	write->awaited = false;
	if (fails && !cluster.full && chance(50)) {
		write->due = within(chance(50) ? 0 : 2 * LONGEST_TIMEOUT);
		return true;
	}
	head_clear(&write->head);
	return false;
}

void cluster_turn(void)
{
	array_keep_if(write, &writes, go_on(write));
	for (struct entry *entry = list; entry < list + MANAGERS; entry++) {
		list_changes += entry->alive != (run.now < entry->alive_until);
		entry->alive = run.now < entry->alive_until;
	}
	for (int i = 0; i < MANAGERS; i++)
		if (clients[i].connected)
			look(&servers[i]);
}

bool cluster_is_quiet(void)
{
	for (int i = 0; i < MANAGERS; i++)
		if (clients[i].connected && is_awake(&servers[i]) &&
		    (clients[i].news.count || lacks_head(&clients[i])))
			return false;
	return !writes.count;
}

static bool receive(struct shared_store *store, int64_t patience, struct shared_event *event)
{
	struct client *client = (struct client *)store;
	struct server *server = cluster_server_of(store);
	int64_t until = run.now + patience;

	TELL(look, server);
	for (cluster_turn(); !client->news.count || run.now < client->news.items[0].due;
	     cluster_turn()) {
		if (run.now >= until)
			return false;
		run.now += until - run.now > SECOND / 10 ? SECOND / 20 : MILLISECOND;
	}
	*event = client->news.items[0].event;
	memmove(client->news.items, client->news.items + 1,
		--client->news.count * sizeof(struct news));
	TELL(heard, server, event);
	return true;
}

static void write_head(struct shared_store *store, const struct head_mark *expected,
		       const struct head *head)
{
	struct server *server = cluster_server_of(store);
	struct pending_write write = { server, *expected, .due = cluster_arrival(),
				       .awaited = true };

	array_for_each(other, &writes)
		must(other->server != server || !other->awaited, "run two writes at once");
	if (server->process.crashed)
		return;
	TELL(look, server);
	TELL(offered, server, expected, head);
	must(!head_copy(head, &write.head) && array_add(&writes, write), "allocate");
}

/* `manager` is borrowed, and may be NULL. */
static void put_on_list(struct entry *entry, json_t *manager, int64_t alive_until)
{
	list_changes += !json_equal(entry->manager, manager);
	json_incref(manager);
	json_decref(entry->manager);
	entry->manager = manager;
	entry->alive_until = alive_until;
}

static void announce(struct shared_store *store, json_t *manager)
{
	const struct server *server = cluster_server_of(store);

	if (cluster_reaches(server) && !server->process.crashed)
		put_on_list(&list[server->index], manager, run.now + ALIVE_FOR);
}

static void forget(struct shared_store *store, uint64_t guid)
{
	for (struct entry *entry = list; entry < list + MANAGERS; entry++)
		if (cluster_reaches(cluster_server_of(store)) && !entry->alive && entry->manager &&
		    json_member_guid(entry->manager, "guid") == guid)
			put_on_list(entry, NULL, 0);
}

struct shared_store *cluster_connect(struct server *server)
{
	static const struct shared_class class = {
		.receive = receive,
		.write = write_head,
		.announce = announce,
		.forget = forget,
		.forward = mailbox_forward,
		.withdraw = mailbox_withdraw,
		.take_reply = mailbox_take_reply,
	};

	clients[server->index] = (struct client){
		{ &class }, .connected = true, .owes_head = true, .told_of_list = list_changes - 1
	};
	return &clients[server->index].store;
}

void cluster_disconnect(struct server *server)
{
	struct client *client = &clients[server->index];

	if (!client->connected)
		return;
	array_for_each(news, &client->news) {
		head_clear(&news->event.head);
		json_decref(news->event.managers);
	}
	array_free(&client->news);
	client->connected = false;
	array_for_each(write, &writes)
		write->awaited &= write->server != server;
	/* If its whole server has died, only its silence tells. */
	if (cluster_reaches(server) && chance(70))
		list[server->index].alive_until = 0;
	mailbox_drop_sender(server);
}

void cluster_take_snapshot(void)
{
	head_clear(&snapshot.head);
	must(!head_copy(&cluster.head, &snapshot.head), "allocate");
	for (int i = 0; i < MANAGERS; i++) {
		json_decref(snapshot.managers[i]);
		snapshot.managers[i] = json_incref(list[i].manager);
	}
}

void cluster_go_back(bool to_snapshot)
{
	head_clear(&cluster.head);
	if (to_snapshot)
		must(!head_copy(&snapshot.head, &cluster.head), "allocate");
	for (int i = 0; i < MANAGERS; i++)
		put_on_list(&list[i], to_snapshot ? snapshot.managers[i] : NULL, 0);
}

void cluster_mend(void)
{
	cluster.down = cluster.full = false;
	cluster.failures = 0;
	if (cluster.lag > 20 * MILLISECOND)
		cluster.lag = 2 * MILLISECOND;
	for (int i = 0; i < MANAGERS; i++)
		servers[i].cut_from_store = false;
}

void cluster_reset(void)
{
	array_for_each(write, &writes)
		head_clear(&write->head);
	array_free(&writes);
	cluster_go_back(false);
	cluster_take_snapshot();
	memset(list, 0, sizeof(list));
	cluster = (struct cluster){ 0 };
	mailbox_reset();
}

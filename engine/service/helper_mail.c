/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes and reads letters, and keeps track of who waits for which. */
#include "engine/service/helper_mail.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/text.h"

#define LETTER_VERSION 1
#define NOBODY ((uid_t)-1)

static json_t *principal_to_json(const struct control_peer *principal)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	return json_pack("{si sI sI sI sI so so}", "pid", (int)principal->pid, "uid",
			 (json_int_t)principal->uid, "gid", (json_int_t)principal->gid, "login_uid",
			 (json_int_t)principal->login_uid, "permissions",
			 (json_int_t)principal->permissions, "sudo", sudo_to_json(&principal->sudo),
			 "via", json_text(principal->via[0] ? principal->via : host));
}

/* The manager that forwarded it has already judged who was behind sudo. */
static struct control_peer principal_from_json(const json_t *object)
{
	const char *via = json_member_text(object, "via", "");
	struct control_peer principal = {
		.pid = (pid_t)json_member_integer(object, "pid", 0),
		.uid = (uid_t)json_member_integer(object, "uid", NOBODY),
		.gid = (gid_t)json_member_integer(object, "gid", NOBODY),
		.login_uid = (uid_t)json_member_integer(object, "login_uid", NOBODY),
		.permissions = (unsigned int)json_member_integer(object, "permissions", 0),
		.sudo = sudo_from_json(json_object_get(object, "sudo"), 0),
	};

	snprintf(principal.via, sizeof(principal.via), "%s", *via ? via : "unknown");
	return principal;
}

/* Takes `letter`. False if it is too large, or when out of memory. */
static bool write_letter(struct buf *text, json_t *letter)
{
	buf_add_json(text, letter, JSON_COMPACT);
	json_decref(letter);
	return !text->failed && text->length <= CHANNEL_MAX_LETTER;
}

static void give_up(struct sent_letter *letter, enum delivery delivery, const char *problem)
{
	struct shared_reply *reply = &letter->reply;

	letter->ended = true;
	reply->delivery = delivery;
	reply->error = delivery == NOT_DELIVERED ? ERROR_NO_STORE : ERROR_NO_ANSWER;
	diag_error(&reply->diags, NOWHERE, "%s: %s",
		   delivery == NOT_DELIVERED ?
			   "nothing was changed, as the request cannot be passed on to the master" :
			   "the master has not answered",
		   problem);
}

int mail_forward(struct mail *mail, uint64_t ticket, const struct control_peer *principal,
		 json_t *body, const char *trouble)
{
	struct sent_letter *letter;
	struct buf text = { 0 };
	int error = 0;

	mail->sent.failed = false;
	/* With no memory even for that, the caller's own timeout ends the wait. */
	if (!array_add(&mail->sent, (struct sent_letter){ .reply.ticket = ticket }))
		return 0;
	letter = &mail->sent.items[mail->sent.count - 1];
	if (!trouble &&
	    !write_letter(&text, json_pack("{si so sO}", "version", LETTER_VERSION, "principal",
					   principal_to_json(principal), "body", body)))
		trouble = "it is too large, or OpenSM is out of memory";
	if (trouble)
		give_up(letter, NOT_DELIVERED, trouble);
	else
		error = channel_send(
			mail->channel,
			json_pack("{ss sI}", "is", "forward", "ticket", (json_int_t)ticket),
			text.data, text.length);
	buf_free(&text);
	return error;
}

static struct sent_letter *find_sent(struct mail *mail, uint64_t ticket)
{
	array_for_each(letter, &mail->sent)
		if (letter->reply.ticket == ticket)
			return letter;
	return NULL;
}

static void free_reply(struct shared_reply *reply)
{
	diags_free(&reply->diags);
	json_decref(reply->result);
}

int mail_withdraw(struct mail *mail, uint64_t ticket)
{
	struct sent_letter *letter = find_sent(mail, ticket);
	bool under_way = letter && !letter->ended;

	if (letter)
		free_reply(&letter->reply);
	array_keep_if(other, &mail->sent, other != letter);
	if (!under_way)
		return 0;
	return channel_send(mail->channel,
			    json_pack("{ss sI}", "is", "withdraw", "ticket", (json_int_t)ticket),
			    NULL, 0);
}

bool mail_take_reply(struct mail *mail, uint64_t events, struct shared_reply *reply)
{
	array_for_each(letter, &mail->sent) {
		if (!letter->ended || letter->after > events)
			continue;
		*reply = letter->reply;
		array_keep_if(other, &mail->sent, other != letter);
		return true;
	}
	return false;
}

static void read_answer(struct sent_letter *letter, const struct message *message)
{
	struct shared_reply *reply = &letter->reply;
	json_t *answer;
	int error = json_parse(message->data, message->size, &answer);

	if (json_member_integer(answer, "version", 0) == LETTER_VERSION) {
		letter->ended = true;
		reply->delivery = ANSWERED;
		reply->error = request_error_named(json_member_text(answer, "error", NULL));
		reply->result = json_incref(json_object_get(answer, "result"));
		diags_from_json(&reply->diags, json_object_get(answer, "diagnostics"));
	} else {
		give_up(letter, MAYBE_DELIVERED,
			error == -ENOMEM ? "OpenSM has no memory for the answer" :
					   "its answer is damaged, or of another release");
	}
	json_decref(answer);
}

static void take_outcome(struct mail *mail, const struct message *message, uint64_t events)
{
	const json_t *fields = message->fields;
	struct sent_letter *letter =
		find_sent(mail, (uint64_t)json_member_integer(fields, "ticket", 0));

	if (!letter || letter->ended)
		return;
	letter->after = events;
	if (json_member_is(fields, "is", "answered"))
		read_answer(letter, message);
	else
		give_up(letter, json_member_true(fields, "maybe") ? MAYBE_DELIVERED : NOT_DELIVERED,
			json_member_text(fields, "problem", ""));
}

/* Takes `result`. An answer that cannot be written goes out empty, which its reader reports. */
static int send_answer(struct mail *mail, int64_t number, enum request_error error,
		       const struct diags *diags, json_t *result)
{
	struct buf text = { 0 };
	bool written = write_letter(
		&text, json_pack("{si ss* so so*}", "version", LETTER_VERSION, "error",
				 request_error_code(error), "diagnostics",
				 diags ? diags_to_json(diags) : json_array(), "result", result));
	int failure = channel_send(
		mail->channel, json_pack("{ss sI}", "is", "answer", "number", (json_int_t)number),
		text.data, written ? text.length : 0);

	buf_free(&text);
	return failure;
}

static int refuse(struct mail *mail, int64_t number, bool no_memory)
{
	struct diags diags = { 0 };
	int error;

	diag_error(&diags, NOWHERE, "nothing was changed, as the master %s",
		   no_memory ? "is out of memory" :
			       "cannot read the request: run one release on all managers");
	error = send_answer(mail, number, no_memory ? ERROR_NO_MEMORY : ERROR_BAD_REQUEST, &diags,
			    NULL);
	diags_free(&diags);
	return error;
}

static int take_in(struct mail *mail, const struct message *message, int64_t number)
{
	json_t *letter;
	int error = json_parse(message->data, message->size, &letter);
	struct served_letter served = {
		.request = { FORWARDED_TICKET | ++mail->last_ticket,
			     principal_from_json(json_object_get(letter, "principal")),
			     json_object_get(letter, "body") },
		.number = number,
	};

	mail->served.failed = false;
	if (json_member_integer(letter, "version", 0) != LETTER_VERSION ||
	    !json_member_text(served.request.body, "command", NULL))
		error = refuse(mail, number, error == -ENOMEM);
	else if (array_add(&mail->served, served))
		json_incref(served.request.body);
	else
		error = refuse(mail, number, true);
	json_decref(letter);
	return error;
}

static void drop_served(struct mail *mail, int64_t number)
{
	array_for_each(letter, &mail->served)
		if (letter->number == number)
			json_decref(letter->request.body);
	array_keep_if(letter, &mail->served, letter->number != number);
}

int mail_handle(struct mail *mail, const struct message *message, uint64_t events)
{
	const json_t *fields = message->fields;
	int64_t number = json_member_integer(fields, "number", 0);

	if (json_member_is(fields, "is", "request"))
		return take_in(mail, message, number);
	if (json_member_is(fields, "is", "gone"))
		drop_served(mail, number);
	else if (json_object_get(fields, "ticket"))
		take_outcome(mail, message, events);
	else
		return -EBADMSG;
	return 0;
}

bool mail_take_request(struct mail *mail, struct forwarded *request)
{
	array_for_each(letter, &mail->served) {
		if (!letter->request.body)
			continue;
		*request = letter->request;
		letter->request.body = NULL;
		return true;
	}
	return false;
}

static const struct served_letter *find_served(struct mail *mail, uint64_t ticket)
{
	array_for_each(letter, &mail->served)
		if (letter->request.ticket == ticket)
			return letter;
	return NULL;
}

bool mail_is_waiting(struct mail *mail, uint64_t ticket)
{
	return find_served(mail, ticket);
}

int mail_reply(struct mail *mail, uint64_t ticket, enum request_error error,
	       const struct diags *diags, json_t *result)
{
	const struct served_letter *letter = find_served(mail, ticket);
	int64_t number;

	if (!letter) {
		json_decref(result);
		return 0;
	}
	number = letter->number;
	drop_served(mail, number);
	return send_answer(mail, number, error, diags, result);
}

void mail_abandon(struct mail *mail, const char *problem)
{
	array_for_each(letter, &mail->sent)
		if (!letter->ended)
			give_up(letter, MAYBE_DELIVERED, problem);
	array_for_each(letter, &mail->served)
		json_decref(letter->request.body);
	array_free(&mail->served);
}

void mail_free(struct mail *mail)
{
	array_for_each(letter, &mail->sent)
		free_reply(&letter->reply);
	array_free(&mail->sent);
	mail_abandon(mail, "");
}

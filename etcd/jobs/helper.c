/* SPDX-License-Identifier: BSD-2-Clause */
/* What the jobs have in common. */
#include "etcd/jobs/helper.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>

#include "etcd/client/chunks.h"
#include "etcd/format/memory.h"

void helper_wake(struct helper *helper, enum job_name name)
{
	helper->jobs[name].woken = true;
	pthread_cond_signal(&helper->jobs[name].bell);
}

/* It keeps the lock: while the plugin does not read, no job should do anything in its name. */
static void flush(struct helper *helper, int error)
{
	struct pollfd room = { .fd = helper->channel.fd, .events = POLLOUT };

	need_memory(!error);
	while (channel_flush(&helper->channel) == -EAGAIN)
		poll(&room, 1, -1);
	buf_free(&helper->channel.out);
	helper->channel.sent = 0;
}

void helper_tell(struct helper *helper, json_t *fields, const json_t *bytes)
{
	flush(helper, channel_send(&helper->channel, fields, json_string_value(bytes),
				   json_string_length(bytes)));
}

void helper_tell_head(struct helper *helper, const struct head *head)
{
	flush(helper, channel_send_head(&helper->channel, json_pack("{ss}", "is", "head"), head));
}

char *manager_key(char key[KEY_SIZE], const char *folder, uint64_t guid)
{
	char text[GUID_TEXT_SIZE];

	snprintf(key, KEY_SIZE, "%s%s", folder, guid_format(text, guid));
	return key;
}

char *request_bodies(char folder[KEY_SIZE], const char *request_key)
{
	snprintf(folder, KEY_SIZE, KEY_BODIES "%.60s/", request_key + strlen(KEY_REQUESTS));
	return folder;
}

int request_download(struct etcd *etcd, const char *request_key, const json_t *fields,
		     json_t **letter)
{
	const char *name = json_member_text(fields, "body", "");
	json_t *values = json_pack("{sn}", name);
	char folder[KEY_SIZE];
	int error = chunks_download(etcd, request_bodies(folder, request_key), values);

	*letter = error ? NULL : json_incref(json_object_get(values, name));
	json_decref(values);
	return error;
}

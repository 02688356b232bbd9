/* SPDX-License-Identifier: BSD-2-Clause */
/* Chooses which checkpoints to keep. */
#include "etcd/format/anchors.h"

#include "etcd/format/memory.h"
#include "lib/base/array.h"
#include "lib/log/files.h"
#include "lib/log/seal.h"

#define LATEST 4
#define MOST 48

struct kept {
	struct log_line line;
	struct public_key signer;
	bool wanted;
};

struct kept_list ARRAY_OF(struct kept);

static int compare_kept(const void *a, const void *b)
{
	const struct log_line *one = a, *other = b;

	if (one->time != other->time)
		return COMPARE(one->time, other->time);
	if (one->seq != other->seq)
		return COMPARE(one->seq, other->seq);
	if (one->length != other->length)
		return COMPARE(one->length, other->length);
	return memcmp(one->text, other->text, one->length);
}

static void take_line(struct kept_list *list, const char *text, size_t length)
{
	struct kept kept = { 0 };
	size_t at;

	if (length > LOG_MAX_CHECKPOINT || !log_line_parse(text, length, &kept.line) ||
	    array_find(list, &kept, compare_kept) || !log_line_can_anchor(&kept.line) ||
	    !seal_key(text, length, &kept.signer))
		return;
	at = array_position(list, &kept, compare_kept);
	need_memory(array_insert(list, at, kept));
}

/* A later checkpoint stands for this one only if the same log has gone on from it. */
static bool is_superseded(const struct kept *kept, const struct kept *next)
{
	return public_key_equal(&kept->signer, &next->signer) && next->line.seq > kept->line.seq;
}

void anchors_select(const struct buf *text, struct buf *out)
{
	const char *start = buf_text(text), *end = start + text->length, *newline;
	struct kept_list list = { 0 };
	size_t count = 0, highest = 0;

	for (; (newline = memchr(start, '\n', (size_t)(end - start))); start = newline + 1)
		take_line(&list, start, (size_t)(newline - start));
	for (size_t i = list.count; i--;) {
		struct kept *kept = &list.items[i];

		kept->wanted = count < LATEST || (count < MOST && !is_superseded(kept, kept + 1));
		count += kept->wanted;
		if (!highest || kept->line.seq > list.items[highest - 1].line.seq)
			highest = i + 1;
	}
	array_for_each(kept, &list) {
		if (!kept->wanted && kept != &list.items[highest - 1])
			continue;
		buf_add(out, kept->line.text, kept->line.length);
		buf_putc(out, '\n');
	}
	need_memory(!out->failed);
	array_free(&list);
}

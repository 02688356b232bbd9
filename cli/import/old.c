/* SPDX-License-Identifier: BSD-2-Clause */
/* Holds the old configuration, and the text helpers that its readers share. */
#include "cli/import/old.h"

#include <string.h>

#include "lib/base/text.h"

struct old_config *old_new(const char *file)
{
	struct arena *arena;
	struct old_config *old = arena_new_object(sizeof(*old), &arena);

	if (!old)
		return NULL;
	old->file = file;
	old->arena = arena;
	if (!old_partition(old, PKEY_DEFAULT, "Default", 0)) {
		old_free(old);
		return NULL;
	}
	old->by_key[PKEY_DEFAULT]->stated = false;
	return old;
}

void old_free(struct old_config *old)
{
	if (!old)
		return;
	for (size_t key = 0; key < PKEY_COUNT; key++)
		if (old->by_key[key])
			array_free(&old->by_key[key]->groups);
	array_free(&old->mentions);
	arena_free(old->arena);
}

struct old_partition *old_partition(struct old_config *old, uint16_t pkey, const char *name,
				    uint32_t line)
{
	struct old_partition *partition = old->by_key[pkey];

	if (!partition) {
		partition = arena_alloc(old->arena, sizeof(*partition));
		name = arena_strdup(old->arena, name);
		if (!partition || !name)
			return NULL;
		partition->name = name;
		partition->pkey = pkey;
		partition->broadcast.mtu = GROUP_MTU;
		partition->broadcast.rate_mbps = GROUP_RATE_MBPS;
		old->by_key[pkey] = partition;
	}
	if (!partition->stated)
		partition->place = (struct place){ old->file, line };
	partition->stated = true;
	return partition;
}

bool old_mention(struct old_config *old, struct mention mention, struct diags *diags)
{
	size_t count = old->mentions.count;

	if (count >= OLD_MAX_MENTIONS ||
	    (!mention.guid && ++old->keyword_mentions > OLD_MAX_KEYWORD_MENTIONS)) {
		diag_error(diags, (struct place){ old->file, mention.line },
			   "too many members: import takes %d GUIDs and %d keywords in all",
			   OLD_MAX_MENTIONS, OLD_MAX_KEYWORD_MENTIONS);
		return false;
	}
	mention.order = (uint32_t)count;
	return array_add(&old->mentions, mention) || !diag_no_memory(diags);
}

bool old_skip_bom(struct old_text *text)
{
	size_t length = text_bom_length(text->data, text->size);

	if (!length)
		return false;
	text->data += length;
	text->size -= length;
	return true;
}

static bool is_blank(char byte)
{
	return byte == ' ' || byte == '\t' || byte == '\n' || byte == '\r';
}

bool old_next_line(struct old_text *text, struct buf *line)
{
	const char *start = text->data, *end, *comment;

	if (!text->size)
		return false;
	end = memchr(start, '\n', text->size);
	end = end ? end + 1 : start + text->size;
	text->size -= (size_t)(end - start);
	text->data = end;

	comment = memchr(start, '#', (size_t)(end - start));
	if (comment)
		end = comment;
	while (start < end && is_blank(*start))
		start++;
	while (start < end && is_blank(end[-1]))
		end--;
	buf_reset(line);
	buf_add(line, start, (size_t)(end - start));
	return !line->failed;
}

char *old_trim(char *text)
{
	size_t length;

	text += strspn(text, " \t\n");
	length = strlen(text);
	while (length && strchr(" \t\n", text[length - 1]))
		text[--length] = '\0';
	return text;
}

bool old_is_listed(const char *list, const char *word)
{
	size_t length = strlen(word);

	for (; *list; list += strcspn(list, " ") + 1)
		if (strcspn(list, " ") == length && strncmp(list, word, length) == 0)
			return true;
	return false;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads name maps, and matches their rows with the fabric's devices. */
#include "cli/enroll/map.h"

#include <errno.h>
#include <inttypes.h>

#include "cli/enroll/description.h"
#include "cli/enroll/map_csv.h"
#include "lib/base/file.h"
#include "lib/base/plain_text.h"

#define MAX_MAP_MIB 16
#define BLANKS " \t"

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && strchr(BLANKS, text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, BLANKS);
}

/* 0x0002c90300000100 "gpu01 mlx5_0"  # comment. OpenSM also takes a name without the quotes. */
static void read_map_line(struct name_map *map, char *line, struct place place, struct diags *diags)
{
	size_t length = strcspn(line, BLANKS "\"#");
	char *guid = arena_strndup(map->arena, line, length), *name = trim(line + length);
	bool quoted = *name == '"';
	char *end = name + quoted + strcspn(name + quoted, quoted ? "\"" : "#");

	if (!guid) {
		diag_no_memory(diags);
	} else if (quoted && (!*end || !strchr("#", *trim(end + 1)))) {
		diag_error(diags, place, "%s; write each line as 0xGUID \"name\"",
			   *end ? "there is more after the name" :
				  "the name's quote is never closed");
	} else {
		*end = '\0';
		map_add_row(map, guid,
			    (struct map_row){ .name = trim(name + quoted), .place = place }, diags);
	}
}

static void read_map_lines(struct name_map *map, const char *file, const char *text,
			   struct diags *diags)
{
	struct place place = { file, 1 };

	for (; *text && diags->errors < DIAG_MAX; text += map_line_length(text), place.line++) {
		char *line;

		text += strspn(text, BLANKS);
		if (strchr("#\r\n", *text))
			continue;
		line = arena_strndup(map->arena, text, strcspn(text, "\r\n"));
		if (!line) {
			diag_no_memory(diags);
			return;
		}
		read_map_line(map, line, place, diags);
	}
}

/* A node-name map has no separator, unless it is lined up with tabs or its comments have one. */
static bool is_csv(const char *text)
{
	const char *line = text + strspn(text, BLANKS "\r\n"), *gap;

	while (*line == '#') {
		line += map_line_length(line);
		line += strspn(line, BLANKS "\r\n");
	}
	gap = line + strspn(line, "0123456789abcdefABCDEFxX:");
	if (gap > line + 2 && strspn(gap, BLANKS) && gap[strspn(gap, BLANKS)] == '"')
		return false;
	return csv_find_separator(text);
}

static const char *explain_failure(int error)
{
	if (error == -EFBIG)
		return "it is larger than 16 MiB, the limit for a list of names";
	if (error == -EILSEQ)
		return "it has NUL bytes, so it is UTF-16 or a spreadsheet's own file; save it as "
		       "CSV in UTF-8";
	return strerror(-error);
}

bool name_map_read(struct name_map *map, const char *path, struct diags *diags)
{
	const char *name = strcmp(path, "-") ? path : "/dev/stdin", *file;
	size_t errors = diags->errors, rows = map->rows.count;
	struct buf bytes = { 0 }, text = { 0 };
	int error = file_read_input(path, (size_t)MAX_MAP_MIB << 20, &bytes);

	if (!map->arena)
		map->arena = arena_new();
	file = map->arena ? arena_strdup(map->arena, name) : NULL;
	if (!error)
		error = file ? plain_text(buf_text(&bytes), bytes.length, &text) : -ENOMEM;
	if (error)
		diag_error(diags, WHOLE_FILE(name), "cannot read this list of names: %s",
			   explain_failure(error));
	else if (is_csv(text.data))
		csv_read_rows(map, file, text.data, diags);
	else
		read_map_lines(map, file, text.data, diags);
	if (diags->errors == errors && map->rows.count == rows)
		diag_error(diags, WHOLE_FILE(file),
			   "there is no GUID in this file; give lines of 0xGUID \"name\", or a CSV "
			   "file with the columns guid and host");
	buf_free(&bytes);
	buf_free(&text);
	return diags->errors == errors;
}

/* "Rack 3" and "Node A" are no host and port, and must not merge all the cards into one host. */
static bool is_device_word(const char *word)
{
	return !is_digit(*word) && strpbrk(word, "0123456789");
}

/* Leaves the row with a name that is fit for the inventory, or with none. */
static void settle_name(struct name_map *map, struct map_row *row, const struct fabric_node *node,
			struct diags *diags)
{
	bool is_switch = node->type == NODE_SWITCH;
	struct described given;

	if (!(is_switch ? describe_switch : describe_hca)(map->arena, row->name, &given)) {
		diag_no_memory(diags);
		return;
	}
	if (row->of_switch && !is_switch)
		diag_error(diags, row->place,
			   "0x%016" PRIx64 " is a card, but the names are in a column of switches; "
			   "add a column with the heading \"host\"",
			   row->guid);
	else if (given.naming == NAMING_UNFIT ||
		 (!given.naming && given.device && !is_device_word(given.device)))
		diag_error(diags, row->place,
			   "\"%.80s\" cannot name a %s; write %s, in at most 63 letters, digits, "
			   "'.', '_' and '-', and no keyword or bare number",
			   row->name, is_switch ? "switch" : "host",
			   is_switch ? "a name" : "\"gpu01\" or \"gpu01 mlx5_0\"");
	else if (!is_switch && row->port && !is_port_name(row->port))
		diag_error(diags, row->place,
			   "\"%.80s\" cannot name a port; write one word, such as mlx5_0",
			   row->port);
	row->name = given.name;
	if (is_switch || !row->port)
		row->port = given.device;
}

static const struct fabric_node *node_of(const struct fabric *fabric, uint64_t guid)
{
	const struct fabric_port *port = fabric_find_endport(fabric, guid);

	return port ? port->node : fabric_find_node(fabric, guid);
}

/* Takes the rows of one file from `first` on, and returns the first row of the next. */
static size_t match_file(struct name_map *map, size_t first, const struct fabric *fabric,
			 struct diags *diags)
{
	const struct map_row *stray = NULL;
	struct map_row *rows = map->rows.items;
	size_t end = first, strays = 0;

	for (; end < map->rows.count && rows[end].place.file == rows[first].place.file; end++) {
		const struct fabric_node *node = node_of(fabric, rows[end].guid);

		if (node && !fabric_is_aggregation_node(node)) {
			settle_name(map, &rows[end], node, diags);
			continue;
		}
		rows[end].name = "";
		if (!node && !strays++)
			stray = &rows[end];
	}
	if (stray && strays == end - first)
		diag_error(diags, stray->place,
			   "no GUID of this file is on the fabric, starting with 0x%016" PRIx64
			   "; check that it is this fabric's list, and has node or port GUIDs",
			   stray->guid);
	else if (stray)
		diag_warning(diags, stray->place,
			     "0x%016" PRIx64 " is not on the fabric, so it names nothing (%zu of "
			     "the file's %zu GUIDs are not); if that device is on, check its GUID",
			     stray->guid, strays, end - first);
	return end;
}

static int compare_rows(const void *left, const void *right)
{
	const struct map_row *a = left, *b = right;

	return a->guid != b->guid ? COMPARE(a->guid, b->guid) : COMPARE(a->order, b->order);
}

static void report_conflict(const struct map_row *row, const struct map_row *other,
			    const char *what, struct diags *diags)
{
	diag_error(diags, row->place,
		   "0x%016" PRIx64 " is \"%s%s%s\" here, but %s is \"%s%s%s\" at %s:%u; correct or "
		   "remove one",
		   row->guid, row->name, row->port ? " " : "", row->port ? row->port : "", what,
		   other->name, other->port ? " " : "", other->port ? other->port : "",
		   other->place.file, other->place.line);
}

/* Returns whether `row` has the GUID of `kept`, which then takes what it adds. */
static bool merge_repeat(struct map_row *kept, const struct map_row *row, struct diags *diags)
{
	if (kept->guid != row->guid)
		return false;
	if (strcasecmp(kept->name, row->name) != 0 ||
	    (kept->port && row->port && strcasecmp(kept->port, row->port) != 0))
		report_conflict(row, kept, "it", diags);
	else if (!kept->port)
		kept->port = row->port;
	return true;
}

static void check_cards(const struct name_map *map, const struct fabric *fabric,
			struct diags *diags)
{
	array_for_each(row, &map->rows) {
		const struct map_row *card =
			array_find(&map->rows, &node_of(fabric, row->guid)->guid, compare_guids);

		if (card && strcasecmp(card->name, row->name) != 0)
			report_conflict(row, card, "its node GUID", diags);
	}
}

bool name_map_match(struct name_map *map, const struct fabric *fabric, struct diags *diags)
{
	struct map_row *rows = map->rows.items;
	size_t errors = diags->errors, kept = 0;

	for (size_t first = 0; first < map->rows.count;)
		first = match_file(map, first, fabric, diags);
	array_sort(&map->rows, compare_rows);
	/* A map that was made from the fabric repeats its factory defaults, which name nothing. */
	for (size_t i = 0; i < map->rows.count; i++)
		if (*rows[i].name && !(kept && merge_repeat(&rows[kept - 1], &rows[i], diags)))
			rows[kept++] = rows[i];
	map->rows.count = kept;
	check_cards(map, fabric, diags);
	return diags->errors == errors;
}

void name_map_free(struct name_map *map)
{
	array_free(&map->rows);
	arena_free(map->arena);
}

const struct map_row *name_map_find(const struct name_map *map, const struct fabric_port *endport)
{
	const struct map_row *row =
		map ? array_find(&map->rows, &endport->guid, compare_guids) : NULL;

	return row || !map ? row : array_find(&map->rows, &endport->node->guid, compare_guids);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads a table of GUIDs and hosts. Its columns are told by their headings, or else their content.
 */
#include "cli/enroll/map_csv.h"

#include <csv.h>
#include <ctype.h>
#include <stdio.h>

#include "cli/enroll/description.h"

#define MAX_COLUMNS 256
#define MAX_WORD 64
#define NO_COLUMN (-1)

struct cell {
	const char *text;
	uint32_t line; /* on which its row starts */
	int column;
};

struct column {
	const char *heading; /* "" if it has none */
	char key[32];        /* the heading's letters and digits, in lower case */
	size_t cells;        /* below the heading; the next three count some of them */
	size_t guids;
	size_t drivers;
	size_t hosts;
	bool gives_guids;
};

struct table {
	struct name_map *map;
	struct diags *diags;
	struct ARRAY_OF(struct cell) cells; /* those that are not empty */
	struct place place;                 /* of the row being parsed */
	int next_column;
	bool in_row;
	size_t first_datum; /* in `cells` */
	struct column columns[MAX_COLUMNS];
	int host_column;
	int port_column;
	int guid_columns;
	bool of_switches; /* the host column has switches' names */
};

/* The best first. */
static const char *const host_keys[] = { "hostname", "host", "nodename",        "servername",
					 "server",   "node", "machine",         "systemname",
					 "fqdn",     "name", "nodedescription", "nodedesc",
					 NULL };
static const char *const switch_keys[] = { "switchname", "switch", NULL };
static const char *const port_keys[] = { "portname", "hcaname", "caname", "hca",        "ca",
					 "ibdevice", "ibdev",   "device", "devicename", "interface",
					 "adapter",  "card",    "port",   NULL };

static bool is_comment(const char *line)
{
	line += strspn(line, " \t");
	return *line == '#' && !map_is_sheet_error(line);
}

char csv_find_separator(const char *text)
{
	static const char separators[] = "\t;,|";
	size_t lines[sizeof(separators)] = { 0 }, best = 0;

	/* Lines are counted and not signs, since notes and decimal numbers have commas of their
	 * own. */
	for (; *text; text += map_line_length(text)) {
		bool quoted = false, seen[sizeof(separators)] = { false };

		for (const char *at = text; !is_comment(text) && !strchr("\r\n", *at); at++) {
			const char *sign = quoted ? NULL : strchr(separators, *at);

			quoted ^= *at == '"';
			if (sign)
				seen[sign - separators] = true;
		}
		for (size_t i = 0; separators[i]; i++)
			lines[i] += seen[i];
	}
	for (size_t i = 1; separators[i]; i++)
		if (lines[i] > lines[best])
			best = i;
	return (char)(lines[best] ? separators[best] : 0);
}

static void take_cell(void *data, size_t size, void *context)
{
	struct table *table = context;
	const char *text = data;
	int column = table->next_column++;

	for (; size && isspace((unsigned char)*text); size--)
		text++;
	while (size && isspace((unsigned char)text[size - 1]))
		size--;
	if (!size || column >= MAX_COLUMNS)
		return;
	text = arena_strndup(table->map->arena, text, size);
	table->cells.failed |= !text;
	array_add(&table->cells, (struct cell){ text, table->place.line, column });
}

static void end_row(int sign, void *context)
{
	struct table *table = context;

	(void)sign;
	table->next_column = 0;
	table->in_row = false;
}

/*
 * A '#' may as well start a rack's number, or a failed formula in another language. One that stands
 * before the GUID itself can only be meant.
 */
static bool hides_guid(const char *line, size_t length, char separator)
{
	const char *end = line + length;

	if (!is_comment(line + (*line == '"')))
		return false;
	while ((line = memchr(line, separator, (size_t)(end - line)))) {
		char word[MAX_WORD + 1];

		line++;
		line += strspn(line, " \"'=");
		snprintf(word, sizeof(word), "%.*s", (int)strcspn(line, "\t;,| \"\r\n"), line);
		if (map_means_guid(word))
			return true;
	}
	return false;
}

/* libcsv counts no lines, so it gets one at a time. A comment is passed on if it may be headings.
 */
static bool parse(struct table *table, const char *text)
{
	char separator = csv_find_separator(text);
	struct place first_hidden = table->place;
	struct csv_parser parser;
	size_t hidden = 0;
	bool closed;

	csv_init(&parser, CSV_REPALL_NL);
	csv_set_delim(&parser, separator ? separator : ',');
	for (uint32_t line = 1; *text; line++) {
		size_t length = map_line_length(text);
		bool skipped = !table->in_row && is_comment(text) &&
			       (table->cells.count || memchr(text, '"', length));

		if (!table->in_row && hides_guid(text, length, separator) && !hidden++)
			first_hidden.line = line;
		if (!table->in_row)
			table->place.line = line;
		table->in_row |= !skipped;
		if (!skipped &&
		    csv_parse(&parser, text, length, take_cell, end_row, table) < length)
			table->cells.failed = true;
		text += length;
	}
	closed = !table->in_row;
	csv_free(&parser);
	if (hidden)
		diag_warning(table->diags, first_hidden,
			     "rows that have a GUID but start with '#' are skipped as comments: "
			     "%zu, of which this is the first",
			     hidden);
	if (table->cells.failed)
		diag_no_memory(table->diags);
	else if (!closed)
		diag_error(table->diags, table->place, "a quote in this row is never closed");
	return closed && !table->cells.failed;
}

/* The position after the row that starts at `first`. */
static size_t row_end(const struct table *table, size_t first)
{
	size_t end = first;

	while (end < table->cells.count &&
	       table->cells.items[end].line == table->cells.items[first].line)
		end++;
	return end;
}

static struct column column_of(const char *heading)
{
	struct column column = { .heading = heading };
	size_t length = 0;

	for (; *heading && *heading != '(' && length + 1 < sizeof(column.key); heading++)
		if (isalnum((unsigned char)*heading))
			column.key[length++] = (char)tolower((unsigned char)*heading);
	return column;
}

/* How well a row above the first GUID would do as the headings. 0 for a title or a comment. */
static size_t heading_merit(const struct cell *first, const struct cell *end)
{
	size_t width = (size_t)(end - first);
	bool guid = false, host = false;

	for (const struct cell *cell = first; cell < end; cell++) {
		struct column column = column_of(cell->text);

		guid |= strstr(column.key, "guid") != NULL;
		for (const char *const *key = host_keys; *key; key++)
			host |= !strcmp(column.key, *key);
	}
	if (width < 2 || (is_comment(first->text) && !host))
		return 0;
	return guid || host ? (size_t)MAX_COLUMNS + guid + host : width;
}

static bool has_guid(const struct cell *first, const struct cell *end)
{
	for (const struct cell *cell = first; !is_comment(first->text) && cell < end; cell++)
		if (map_means_guid(cell->text))
			return true;
	return false;
}

/* Every row below the headings is data, so that one with a damaged GUID is no title. */
static bool find_headings(struct table *table)
{
	const struct cell *cells = table->cells.items;
	size_t headings = 0, best = 0, first, end;

	for (first = 0; first < table->cells.count; first = end) {
		size_t merit;

		end = row_end(table, first);
		if (has_guid(&cells[first], &cells[end]))
			break;
		merit = heading_merit(&cells[first], &cells[end]);
		if (merit > best) {
			headings = first;
			best = merit;
		}
	}
	table->first_datum = best ? row_end(table, headings) : first;
	for (int i = 0; i < MAX_COLUMNS; i++)
		table->columns[i].heading = "";
	for (size_t i = headings; best && i < table->first_datum; i++)
		table->columns[cells[i].column] = column_of(cells[i].text);
	return first < table->cells.count;
}

/* Racks, tenants and serial numbers look like hosts too, so a heading can rule a column out. */
static bool may_have_hosts(const struct column *column)
{
	return !*column->heading || strstr(column->key, "host") || strstr(column->key, "node") ||
	       strstr(column->key, "server");
}

static void survey_cells(struct table *table)
{
	for (size_t i = table->first_datum; i < table->cells.count; i++) {
		const char *text = table->cells.items[i].text;
		struct column *column = &table->columns[table->cells.items[i].column];
		struct described described;

		column->cells++;
		if (map_means_guid(text))
			column->guids++;
		else if (is_driver_name(text))
			column->drivers++;
		else if (describe_hca(table->map->arena, text, &described))
			column->hosts += may_have_hosts(column) &&
					 described.naming == NAMING_FINE && !is_digit(*text);
		else
			table->cells.failed = true;
	}
}

/* Cabling sheets also have the GUID of the switch at the other end. 0 for a column of no GUIDs. */
static int guid_merit(const struct column *column)
{
	static const char *const others[] = { "switch", "leaf", "peer", "remote", "sys", "old" };

	if (!column->guids)
		return 0;
	if (!strstr(column->key, "guid"))
		return 2 * column->guids > column->cells;
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (strstr(column->key, others[i]))
			return 2;
	return strstr(column->key, "port") ? 4 : 3;
}

static void find_guid_columns(struct table *table)
{
	int best = 1;

	for (int i = 0; i < MAX_COLUMNS; i++)
		if (guid_merit(&table->columns[i]) > best)
			best = guid_merit(&table->columns[i]);
	for (int i = 0; i < MAX_COLUMNS; i++) {
		table->columns[i].gives_guids = guid_merit(&table->columns[i]) == best;
		table->guid_columns += table->columns[i].gives_guids;
	}
}

static int find_by_heading(const struct table *table, const char *const *keys)
{
	for (; *keys; keys++)
		for (int i = 0; i < MAX_COLUMNS; i++)
			if (!table->columns[i].gives_guids && table->columns[i].cells &&
			    !strcmp(table->columns[i].key, *keys))
				return i;
	return NO_COLUMN;
}

/* The one column that is mostly of drivers' names, or of hosts'. */
static int find_by_content(const struct table *table, bool drivers)
{
	int found = NO_COLUMN;

	for (int i = 0; i < MAX_COLUMNS; i++) {
		const struct column *column = &table->columns[i];

		if (2 * (drivers ? column->drivers : column->hosts) <= column->cells)
			continue;
		if (found != NO_COLUMN)
			return NO_COLUMN;
		found = i;
	}
	return found;
}

static bool find_columns(struct table *table)
{
	find_guid_columns(table);
	table->host_column = find_by_heading(table, host_keys);
	if (table->host_column == NO_COLUMN)
		table->host_column = find_by_content(table, false);
	table->of_switches = table->host_column == NO_COLUMN;
	if (table->of_switches)
		table->host_column = find_by_heading(table, switch_keys);
	table->port_column = find_by_content(table, true);
	if (table->port_column == NO_COLUMN)
		table->port_column = find_by_heading(table, port_keys);
	if (table->port_column == table->host_column || table->guid_columns > 1)
		table->port_column = NO_COLUMN;
	return table->guid_columns && table->host_column != NO_COLUMN;
}

/* A number in the port column is the port's on its card or on its switch, and names nothing. */
static const char *port_of(const struct table *table, const struct cell *guid, const char *given)
{
	const char *heading = table->columns[guid->column].heading;

	if (table->guid_columns > 1 && is_driver_name(heading))
		return heading;
	return given[strspn(given, "0123456789/")] ? given : NULL;
}

/* Returns whether it names a host but no GUID. */
static bool read_row(struct table *table, const struct cell *first, const struct cell *end)
{
	struct map_row row = { .place = { table->place.file, first->line },
			       .of_switch = table->of_switches };
	const char *host = "", *port = "";
	bool named = false;

	for (const struct cell *cell = first; cell < end; cell++) {
		if (cell->column == table->host_column)
			host = cell->text;
		else if (cell->column == table->port_column)
			port = cell->text;
	}
	/* Files that were joined repeat their headings. */
	if (is_comment(first->text) ||
	    (*host && !strcmp(host, table->columns[table->host_column].heading)))
		return false;
	for (const struct cell *cell = first; cell < end; cell++) {
		if (!table->columns[cell->column].gives_guids)
			continue;
		named = true;
		row.name = host;
		row.port = port_of(table, cell, port);
		map_add_row(table->map, cell->text, row, table->diags);
	}
	return *host && !named;
}

static void read_rows(struct table *table)
{
	const struct cell *cells = table->cells.items;
	struct place first_bare = table->place;
	size_t bare = 0;

	for (size_t first = table->first_datum, end; first < table->cells.count; first = end) {
		if (table->diags->errors >= DIAG_MAX)
			return;
		end = row_end(table, first);
		if (read_row(table, &cells[first], &cells[end]) && !bare++)
			first_bare.line = cells[first].line;
	}
	if (bare)
		diag_warning(
			table->diags, first_bare,
			"rows with a name but no GUID are skipped: %zu, of which this is the first",
			bare);
}

void csv_read_rows(struct name_map *map, const char *file, const char *text, struct diags *diags)
{
	struct table *table = arena_alloc(map->arena, sizeof(*table));

	if (!table) {
		diag_no_memory(diags);
		return;
	}
	table->map = map;
	table->diags = diags;
	table->place.file = file;
	if (parse(table, text) && find_headings(table)) {
		survey_cells(table);
		if (table->cells.failed)
			diag_no_memory(diags);
		else if (find_columns(table))
			read_rows(table);
		else
			diag_error(
				diags,
				(struct place){ file, table->cells.items[table->first_datum].line },
				"cannot tell which column has the %s; above this row, give the "
				"columns the headings \"guid\" and \"host\"",
				table->guid_columns ? "host names" : "GUIDs");
	}
	array_free(&table->cells);
}

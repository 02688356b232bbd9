/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads an opensm.conf for what bears on partitions, lanes and routing, and explains the rest. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/import/old_options.h"
#include "lib/ib/fabric.h"
#include "lib/ib/opensm_conf.h"

#define NAMES_IN_A_NOTE 20

enum lane_setting {
	SETTING_SL2VL,
	SETTING_LOW,
	SETTING_HIGH,
	SETTING_COUNT,
};

static const char *const setting_names[SETTING_COUNT] = { "sl2vl", "vlarb_low", "vlarb_high" };

/* The first is for every kind of port that has no setting of its own. */
static const char *const port_prefixes[] = { "qos_", "qos_ca_", "qos_sw0_", "qos_rtr_",
					     "qos_swe_" };

struct lane_settings {
	struct old_lanes lanes;
	uint32_t lines[SETTING_COUNT]; /* 0 where not set */
};

struct options_reader {
	struct old_options *options;
	struct diags *diags;
	struct place place;
	struct lane_settings settings[ARRAY_SIZE(port_prefixes)];
	struct buf unknown; /* names not yet reported */
	size_t unknown_count;
};

static void default_lanes(struct old_lanes *lanes)
{
	*lanes = (struct old_lanes){ .high = { 4 } };
	for (uint8_t lane = 1; lane < OLD_LANE_COUNT - 1; lane++) {
		lanes->of_sl[lane] = lane;
		lanes->low[lane] = 4;
	}
	lanes->of_sl[OLD_SL_COUNT - 1] = 7;
}

static void read_sl2vl(struct options_reader *reader, uint8_t *lanes, char *value)
{
	memset(lanes, 0, OLD_SL_COUNT);
	for (size_t sl = 0; value && sl < OLD_SL_COUNT; sl++) {
		const char *item = strsep(&value, ",");
		unsigned long lane = strtoul(item, NULL, 0);

		if (lane >= OLD_LANE_COUNT)
			diag_warning(reader->diags, reader->place,
				     "SL %zu is mapped to VL %lu, but the last lane is 15", sl,
				     lane);
		lanes[sl] = lane % OLD_LANE_COUNT;
	}
}

static void read_weights(struct options_reader *reader, uint32_t *weights, char *value)
{
	memset(weights, 0, OLD_LANE_COUNT * sizeof(*weights));
	for (size_t entry = 0; value; entry++) {
		char *item = strsep(&value, ","), *end;
		unsigned long lane = strtoul(item, &end, 0);
		unsigned long weight = *end == ':' ? strtoul(end + 1, NULL, 0) : 0;

		if (weight > UINT8_MAX)
			diag_warning(
				reader->diags, reader->place,
				"a weight has 8 bits, so OpenSM reads %lu as %lu; the most is 255",
				weight, weight & UINT8_MAX);
		if (entry < ASSUMED_ARBITRATION_ENTRIES) {
			weights[lane % OLD_LANE_COUNT] += weight & UINT8_MAX;
		} else if (weight && lane < ASSUMED_DATA_LANES) {
			diag_warning(reader->diags, reader->place,
				     "most ports hold %d arbitration entries, so OpenSM drops "
				     "\"%.20s\" there",
				     ASSUMED_ARBITRATION_ENTRIES, item);
		}
	}
}

static void read_lane_setting(struct options_reader *reader, const char *name, char *value)
{
	for (size_t kind = 0; kind < ARRAY_SIZE(port_prefixes); kind++) {
		struct lane_settings *settings = &reader->settings[kind];
		size_t length = strlen(port_prefixes[kind]);

		if (strncmp(name, port_prefixes[kind], length) != 0)
			continue;
		for (size_t setting = 0; setting < SETTING_COUNT; setting++) {
			if (strcmp(name + length, setting_names[setting]) != 0)
				continue;
			settings->lines[setting] = reader->place.line;
			if (setting == SETTING_SL2VL)
				read_sl2vl(reader, settings->lanes.of_sl, value);
			else
				read_weights(reader,
					     setting == SETTING_LOW ? settings->lanes.low :
								      settings->lanes.high,
					     value);
		}
	}
}

static void warn_of_starved_lanes(struct options_reader *reader, const struct old_lanes *lanes,
				  uint32_t line)
{
	struct buf list = { 0 };

	for (uint8_t lane = 0; lane < ASSUMED_DATA_LANES; lane++)
		if (memchr(lanes->of_sl, lane, OLD_SL_COUNT) && !lanes->low[lane] &&
		    !lanes->high[lane])
			buf_printf(&list, "%s%u", list.length ? ", " : "", lane);
	if (list.length)
		diag_warning(
			reader->diags, (struct place){ reader->place.file, line },
			"SLs are mapped to lanes that have no weight (VL %s), so their traffic "
			"can starve; weight 0 is not a filter: give every lane in use a weight, "
			"or map an SL to VL 15 to drop it",
			buf_text(&list));
	buf_free(&list);
}

static void settle_lanes(struct options_reader *reader)
{
	const struct old_lanes *general = &reader->settings[0].lanes;

	for (size_t kind = 0; kind < ARRAY_SIZE(port_prefixes); kind++) {
		struct old_lanes *lanes = &reader->settings[kind].lanes;
		const uint32_t *lines = reader->settings[kind].lines;
		uint32_t line = lines[SETTING_LOW] ? lines[SETTING_LOW] : lines[SETTING_HIGH];

		if (kind && !lines[SETTING_SL2VL])
			memcpy(lanes->of_sl, general->of_sl, sizeof(lanes->of_sl));
		if (kind && !lines[SETTING_LOW])
			memcpy(lanes->low, general->low, sizeof(lanes->low));
		if (kind && !lines[SETTING_HIGH])
			memcpy(lanes->high, general->high, sizeof(lanes->high));
		if (line || lines[SETTING_SL2VL])
			warn_of_starved_lanes(reader, lanes, line ? line : lines[SETTING_SL2VL]);
		if (line && !reader->options->qos)
			diag_warning(reader->diags, (struct place){ reader->place.file, line },
				     "OpenSM ignores lane settings without `qos TRUE`");
	}
	reader->options->lanes = reader->settings[ARRAY_SIZE(port_prefixes) - 1].lanes;
}

static void read_engines(struct options_reader *reader, char *value)
{
	char *engines = reader->options->engines;

	engines[0] = '\0';
	reader->options->engines_place = reader->place;
	while (value) {
		const char *name = strsep(&value, ", \t");
		size_t used = strlen(engines);

		if (is_upstream_engine(name))
			snprintf(engines + used, sizeof(reader->options->engines) - used, "%s%s",
				 used ? "," : "", name);
		else if (*name)
			diag_warning(reader->diags, reader->place,
				     "routing_engine %.60s %s; upstream OpenSM ignores it and runs "
				     "the next engine, or minhop",
				     name,
				     strncmp(name, "ar_", 3) == 0 ?
					     "needs NVIDIA's OpenSM" :
					     "is misspelt or needs NVIDIA's OpenSM");
	}
}

static bool read_switch(struct options_reader *reader, const char *name, const char *value)
{
	if (strcmp(value, "TRUE") != 0 && strcmp(value, "FALSE") != 0)
		diag_warning(
			reader->diags, reader->place,
			"OpenSM reads `%s %.20s` as FALSE; only TRUE, in capitals, turns it on",
			name, value);
	return strcmp(value, "TRUE") == 0;
}

static void report_unknown(struct options_reader *reader)
{
	if (reader->unknown.failed)
		diag_no_memory(reader->diags);
	else if (reader->unknown.length)
		diag_note(
			reader->diags, WHOLE_FILE(reader->place.file),
			"upstream OpenSM ignores these options, which are NVIDIA's or misspelt: %s",
			buf_text(&reader->unknown));
	buf_reset(&reader->unknown);
}

static void read_foreign_option(struct options_reader *reader, const char *name, const char *value)
{
	const char *purpose = nvidia_option_purpose(name);

	if (strcmp(name, "virt_enabled") == 0)
		reader->options->virtual_ports = strcmp(value, "2") == 0;
	if (purpose && *value && strcmp(value, "0") != 0 && strcmp(value, "FALSE") != 0) {
		diag_warning(reader->diags, reader->place,
			     "%s %.60s (%s) needs NVIDIA's OpenSM; upstream OpenSM ignores it. To "
			     "keep it, use `ibtenant render` and `ibtenant verify`, not the plugin",
			     name, value, purpose);
		return;
	}
	/* Only a name is shown: in `m_key=...` the rest would be a secret. */
	buf_printf(&reader->unknown, "%s%.*s", reader->unknown.length ? ", " : "",
		   (int)strnlen(name, 60), name);
	if (++reader->unknown_count % NAMES_IN_A_NOTE == 0)
		report_unknown(reader);
}

static void read_option(struct options_reader *reader, const char *name, char *value)
{
	struct old_options *options = reader->options;

	if (strcmp(value, "(null)") == 0)
		*value = '\0';
	if (!is_upstream_option(name))
		read_foreign_option(reader, name, value);
	else if (!*value)
		return;
	else if (strcmp(name, "qos") == 0)
		options->qos = read_switch(reader, name, value);
	else if (strcmp(name, "allow_both_pkeys") == 0)
		options->allow_both_pkeys = read_switch(reader, name, value);
	else if (strcmp(name, "routing_engine") == 0)
		read_engines(reader, value);
	else if (strcmp(name, "root_guid_file") == 0)
		options->has_roots = true;
	else if ((strcmp(name, "part_enforce") == 0 && strcmp(value, "off") == 0) ||
		 (strcmp(name, "no_partition_enforcement") == 0 && strcmp(value, "TRUE") == 0))
		diag_warning(reader->diags, reader->place,
			     "`%s %s` stops switches from checking keys, so root on a host can use "
			     "any partition; remove it",
			     name, value);
	else
		read_lane_setting(reader, name, value);
}

static void read_setting(struct options_reader *reader, struct opensm_conf *conf)
{
	bool continued = reader->place.line == conf->line;
	char *equals = strchr(conf->key, '=');

	reader->place.line = conf->line;
	if (conf->cut && !continued)
		diag_warning(reader->diags, reader->place,
			     "OpenSM reads %d bytes of a line, and takes the rest for another; "
			     "shorten this one",
			     OPENSM_CONF_MAX_LINE);
	if (continued && !is_upstream_option(conf->key))
		return;
	if (equals)
		*equals = '\0';
	if (equals || *conf->value == '=')
		diag_warning(
			reader->diags, reader->place,
			"OpenSM misreads %.60s with '='; write the name, a space and the value",
			conf->key);
	else
		read_option(reader, conf->key, conf->value);
}

void old_read_options(struct old_options *options, struct old_text text, struct diags *diags)
{
	struct options_reader reader = { options, diags, WHOLE_FILE(text.name), .unknown = { 0 } };
	struct opensm_conf conf;

	*options = (struct old_options){ .given = text.data != NULL };
	default_lanes(&reader.settings[0].lanes);
	if (old_skip_bom(&text))
		diag_warning(diags, ((struct place){ text.name, 1 }),
			     "OpenSM ignores a line that starts with a byte order mark; remove it");
	conf = (struct opensm_conf){ .text = text.data, .size = text.size };
	while (opensm_conf_next(&conf))
		read_setting(&reader, &conf);
	report_unknown(&reader);
	settle_lanes(&reader);
	buf_free(&reader.unknown);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Puts the policy's routing engines and roots in the place of opensm.conf's. */
#include "plugin/routing/list.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "plugin/core/memfile.h"
#include "policy/routing/routing.h"

typedef int engine_setup(struct osm_routing_engine *engine, osm_opensm_t *osm);

/* OpenSM exports these, but declares them in no header. */
engine_setup osm_ucast_updn_setup, osm_ucast_dnup_setup, osm_ucast_file_setup,
	osm_ucast_ftree_setup, osm_ucast_lash_setup, osm_ucast_dor_setup, osm_ucast_torus2QoS_setup,
	osm_ucast_nue_setup, osm_ucast_sssp_setup, osm_ucast_dfsssp_setup;

/* minhop is not here: OpenSM always sets that one up itself. */
static const struct {
	const char *name;
	engine_setup *setup;
} modules[] = {
	{ TENANT_ENGINE, tenant_engine_setup }, { "updn", osm_ucast_updn_setup },
	{ "dnup", osm_ucast_dnup_setup },       { "file", osm_ucast_file_setup },
	{ "ftree", osm_ucast_ftree_setup },     { "lash", osm_ucast_lash_setup },
	{ "dor", osm_ucast_dor_setup },         { "torus-2QoS", osm_ucast_torus2QoS_setup },
	{ "nue", osm_ucast_nue_setup },         { "sssp", osm_ucast_sssp_setup },
	{ "dfsssp", osm_ucast_dfsssp_setup },
};

struct known_engine {
	struct osm_routing_engine *engine;
	bool configured; /* on opensm.conf's list */
	bool freed_by_opensm;
};

struct routing_list {
	osm_opensm_t *osm;
	struct tenant_engine *tenant;
	struct known_engine *known; /* NULL until OpenSM's own list has been read */
	size_t known_count;
	struct memfile roots;
	char *configured_roots;
};

struct routing_list *routing_list_new(osm_opensm_t *osm)
{
	struct routing_list *list = calloc(1, sizeof(*list));

	if (!list || memfile_open(&list->roots, "", 0) != 0) {
		free(list);
		return NULL;
	}
	list->osm = osm;
	list->configured_roots = osm->subn.opt.root_guid_file;
	return list;
}

void routing_list_free(struct routing_list *list)
{
	for (size_t i = 0; i < list->known_count; i++) {
		struct osm_routing_engine *engine = list->known[i].engine;

		if (list->known[i].freed_by_opensm)
			continue;
		if (engine->destroy)
			engine->destroy(engine->context);
		free(engine);
	}
	list->osm->subn.opt.root_guid_file = list->configured_roots;
	memfile_close(&list->roots);
	free(list->known);
	free(list);
}

/* OpenSM builds its list after it has loaded the plugins. */
static int read_configured(struct routing_list *list)
{
	struct osm_routing_engine *engine, *fallback = list->osm->default_routing_engine;
	size_t room = ARRAY_SIZE(modules) + 1;

	for (engine = list->osm->routing_engine_list; engine; engine = engine->next)
		room++;
	list->known = calloc(room, sizeof(*list->known));
	if (!list->known)
		return -ENOMEM;
	list->known_count = 0;
	for (engine = list->osm->routing_engine_list; engine; engine = engine->next) {
		list->known[list->known_count++] = (struct known_engine){ engine, true, true };
		if (engine == fallback)
			fallback = NULL;
	}
	if (fallback)
		list->known[list->known_count++] = (struct known_engine){ fallback, false, true };
	return 0;
}

/* NULL if this OpenSM lacks the routing engine, or it will not start. Both mean fallback. */
static struct known_engine *find_or_set_up(struct routing_list *list, const char *name)
{
	struct osm_routing_engine *engine;
	size_t module = 0;

	for (size_t i = 0; i < list->known_count; i++)
		if (strcmp(list->known[i].engine->name, name) == 0)
			return &list->known[i];
	while (module < ARRAY_SIZE(modules) && strcmp(modules[module].name, name) != 0)
		module++;
	engine = module < ARRAY_SIZE(modules) ? calloc(1, sizeof(*engine)) : NULL;
	if (!engine)
		return NULL;
	engine->name = modules[module].name;
	engine->type = osm_routing_engine_type(name);
	if (modules[module].setup == tenant_engine_setup)
		engine->context = list->tenant;
	if (modules[module].setup(engine, list->osm) != 0) {
		free(engine);
		return NULL;
	}
	list->known[list->known_count].engine = engine;
	return &list->known[list->known_count++];
}

/*
 * QoS works through hooks on every routing engine that leaves SLs alone, minhop among them. A
 * reroute may run before QoS looks at the list again, so a newcomer gets the hooks as they are now.
 */
static void share_qos_hooks(const osm_opensm_t *osm, struct osm_routing_engine *engine)
{
	if (!osm->default_routing_engine || engine->path_sl)
		return;
	engine->update_sl2vl = osm->default_routing_engine->update_sl2vl;
	engine->update_vlarb = osm->default_routing_engine->update_vlarb;
}

static void append(struct routing_list *list, struct known_engine *known)
{
	struct osm_routing_engine **end = &list->osm->routing_engine_list;

	for (; *end; end = &(*end)->next)
		if (*end == known->engine)
			return;
	share_qos_hooks(list->osm, known->engine);
	known->engine->next = NULL;
	known->freed_by_opensm = true;
	*end = known->engine;
}

static void link_engines(struct routing_list *list, const struct routing_choice *choice)
{
	list->osm->routing_engine_list = NULL;
	for (size_t i = 0; i < list->known_count; i++) {
		struct known_engine *known = &list->known[i];

		known->freed_by_opensm = known->engine == list->osm->default_routing_engine;
		if (known->configured && !choice->engine_count)
			append(list, known);
	}
	for (size_t i = 0; i < choice->engine_count; i++) {
		struct known_engine *known = find_or_set_up(list, choice->engines[i]);

		if (known)
			append(list, known);
	}
}

static int set_roots(struct routing_list *list, const struct policy *policy)
{
	struct buf text = { 0 };
	int error = 0;

	routing_render_roots(policy, &text);
	if (text.failed)
		error = -ENOMEM;
	else if (text.length)
		error = memfile_replace(&list->roots, text.data, text.length);
	if (!error)
		list->osm->subn.opt.root_guid_file =
			text.length ? list->roots.path : list->configured_roots;
	buf_free(&text);
	return error;
}

int routing_list_follow(struct routing_list *list, const struct policy *policy,
			struct tenant_engine *tenant)
{
	int error = list->known ? 0 : read_configured(list);

	list->tenant = tenant;
	if (!error)
		error = set_roots(list, policy);
	if (!error)
		link_engines(list, &policy->routing);
	return error;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Policies as their author sees them. */
#include "tests/sim/model.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/array.h"
#include "tests/sim/run.h"

static struct ARRAY_OF(struct model *) models;

keys_t tenant_keys(const struct tenant *tenant)
{
	if (!tenant)
		return ONLY_DEFAULT;
	return ONLY_DEFAULT | keys_of(FULL | tenant->pkey) |
	       (tenant->storage ? keys_of(STORAGE_KEY) : 0);
}

const char *hosts_text(unsigned int set, const char *quote)
{
	static char text[HOSTS * sizeof(",\"h0\"")];
	char *end = text;

	*end = '\0';
	for (int host = 0; host < HOSTS; host++)
		if (set >> host & 1)
			end += sprintf(end, "%s%sh%d%s", end == text ? "" : ",", quote, host,
				       quote);
	return text;
}

bool model_knows(const struct model *model, int hca, bool pinned)
{
	const struct pin *pin = &model->inventory[hca];

	return pin->guid == devices.ports[hca].guid &&
	       (!pinned || pin->edge == devices.ports[hca].home);
}

const struct tenant *model_tenant_of(const struct model *model, int host)
{
	for (int i = 0; host != NONE && i < model->tenant_count; i++)
		if (model->tenants[i].hosts >> host & 1)
			return &model->tenants[i];
	return NULL;
}

bool model_deletes_a_tenant_of(const struct model *model, const struct model *old)
{
	int kept = 0;

	for (int i = 0; i < old->tenant_count; i++)
		for (int k = 0; k < model->tenant_count; k++)
			kept += old->tenants[i].owner == model->tenants[k].owner;
	return kept < old->tenant_count;
}

unsigned int model_changes_owner(const struct model *from, const struct model *to)
{
	unsigned int hcas = 0;

	for (int hca = 0; hca < HOST_HCAS; hca++) {
		const struct tenant *now = model_tenant_of(from, host_of(hca));
		const struct tenant *next = model_tenant_of(to, host_of(hca));

		if (now && next && now->owner != next->owner &&
		    from->inventory[hca].guid == to->inventory[hca].guid)
			hcas |= 1U << hca;
	}
	return hcas;
}

void model_take_inventory(struct model *draft)
{
	for (int hca = 0; hca < HCAS; hca++)
		if (hca != STRANGER)
			draft->inventory[hca] =
				(struct pin){ devices.ports[hca].guid, devices.ports[hca].home };
}

struct model model_first(void)
{
	struct model draft = { .tenant_count = 3 };

	for (int i = 0; i < draft.tenant_count; i++)
		draft.tenants[i] = (struct tenant){ i, TENANT_KEY(i), 3U << 2 * i, true };
	model_take_inventory(&draft);
	return draft;
}

static void write_inventory(const struct model *model, struct buf *out)
{
	for (int i = HCAS; i < ENDPORTS; i++)
		buf_printf(out, "switch \"%s\" { guid = %#" PRIx64 " }\n", devices.ports[i].name,
			   devices.ports[i].guid);
	for (int hca = 0; hca < HCAS; hca++) {
		const struct pin *pin = &model->inventory[hca];
		const char *name = devices.ports[hca].name;
		int length = (int)strcspn(name, ":");

		if (hca == STRANGER || pin->edge == NONE)
			continue;
		if (hca >= HOST_HCAS || hca % 2 == 0)
			buf_printf(out, "host \"%.*s\" {\n", length, name);
		buf_printf(out, "    port \"%s\" { guid = %#" PRIx64 "  at = \"leaf%d/%d\" }\n",
			   name + length + 1, pin->guid, pin->edge / LEAF_PORTS,
			   pin->edge % LEAF_PORTS + 1);
		if (hca >= HOST_HCAS || hca % 2 == 1)
			buf_puts(out, "}\n");
	}
}

static void write_tenant(const struct model *model, int index, struct buf *out)
{
	struct tenant tenant = model->tenants[index];
	enum flaw flaw = index == 1 ? model->flaw : NO_FLAW;

	if (flaw == KEY_TWICE)
		tenant.pkey = model->tenants[0].pkey;
	if (flaw == HOST_TWICE)
		tenant.hosts |= model->tenants[0].hosts;
	buf_printf(out, "tenant \"t%d\" {\n    %s = %#x\n    hosts = {", tenant.owner,
		   flaw == MISSPELT ? "pkye" : "pkey", tenant.pkey);
	if (flaw != CUT_SHORT)
		buf_printf(out, "%s}\n%s}\n", hosts_text(tenant.hosts, "\""),
			   tenant.storage ? "    uses = {\"storage\"}\n" : "");
}

/* Empties `text`. A file that stays the same is shared, as bundle_read() shares it. */
static void put_file(struct model *model, const char *name, struct buf *text)
{
	const struct source *old = model->files ? bundle_find(model->files, name) : NULL;
	struct source_edit edit = { name, NULL, 0 };
	struct bundle *before = model->files;

	if (text) {
		edit.text = buf_text(text);
		edit.size = model->flaw == EMPTY ? 0 : text->length;
	}
	if (!text || !old || old->size != edit.size ||
	    memcmp(old->text, edit.text, old->size) != 0) {
		model->files = bundle_edit(before, &edit, 1);
		must(model->files, "allocate");
		bundle_unref(before);
	}
	if (text)
		buf_reset(text);
}

static void write_files(struct model *model)
{
	struct bundle *base = bundle_ref(model->files);
	unsigned int owners = 0;
	struct buf text = { 0 };
	char name[32];

	/* So no two policies have the same files. */
	buf_printf(&text,
		   "# policy %d\nmanagement { hosts = {\"mgmt0\", \"mgmt1\"%s} }\n"
		   "service \"storage\" { pkey = %#x  hosts = {\"stor1\"} }\n"
		   "leases { pkeys = \"%#x-%#x\"  uses = {\"storage\"} }\n",
		   model->number,
		   model->inventory[MANAGER_HCA + 2].edge == NONE ? "" : ", \"mgmt2\"", STORAGE_KEY,
		   FIRST_LEASE_KEY, LAST_LEASE_KEY);
	put_file(model, "fabric.conf", &text);
	write_inventory(model, &text);
	put_file(model, "inventory.conf", &text);
	for (int i = 0; i < model->tenant_count; i++) {
		(void)snprintf(name, sizeof(name), "tenants.d/t%d.conf", model->tenants[i].owner);
		write_tenant(model, i, &text);
		put_file(model, name, &text);
		owners |= 1U << model->tenants[i].owner;
	}
	for (size_t i = 0; base && i < base->count; i++) {
		const char *file = base->sources[i]->name, *slash = strchr(file, '/');

		if (slash && !(owners >> strtoul(slash + 2, NULL, 10) & 1))
			put_file(model, file, NULL);
	}
	bundle_unref(base);
	buf_free(&text);
}

static struct model *add_model(struct model draft, struct bundle *files)
{
	struct model *model = malloc(sizeof(*model));

	must(model && array_add(&models, model), "allocate");
	*model = draft;
	model->number = (int)models.count;
	model->files = bundle_ref(files);
	return model;
}

const struct model *model_publish(struct model draft)
{
	struct model *model = add_model(draft, draft.flaw == MISSING ? NULL : draft.files);

	if (model->flaw != MISSING)
		write_files(model);
	for (int i = 0; i < model->tenant_count; i++)
		trace("  policy %d%s: t%d %#x %s%s", model->number, model->flaw ? " (flawed)" : "",
		      model->tenants[i].owner, model->tenants[i].pkey,
		      hosts_text(model->tenants[i].hosts, ""),
		      model->tenants[i].storage ? " storage" : "");
	return model;
}

const struct model *model_reworded(const struct model *model, struct bundle *files)
{
	return model_with_files(files) == model ? model : add_model(*model, files);
}

const struct model *model_with_files(const struct bundle *bundle)
{
	for (size_t i = models.count; bundle && i--;)
		if (models.items[i]->files &&
		    !strcmp(models.items[i]->files->files_digest, bundle->files_digest))
			return models.items[i];
	return NULL;
}

void models_free(void)
{
	array_for_each(model, &models) {
		bundle_unref((*model)->files);
		free(*model);
	}
	array_free(&models);
}

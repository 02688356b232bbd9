/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns decisions into the bodies of UFM's PKey requests. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/text.h"
#include "policy/multicast.h"
#include "policy/render.h"

#define PKEYS_PATH "/ufmRest/resources/pkeys"
#define KEY_TEXT_SIZE 8

struct grant {
	uint64_t guid;
	bool full;
};

/* A request has one index0 flag for all of its ports, so a key has two lists. */
struct grants {
	struct buf by_index0[2]; /* of struct grant */
};

static bool collect_grants(const struct decisions *decisions, struct grants *grants)
{
	for (size_t i = 0; i < decisions->count; i++) {
		const struct decision *port = &decisions->ports[i];

		for (size_t k = 0; k < port->pkeys.count; k++) {
			const struct partition *partition = port->rules[k].partition;
			uint16_t pkey = port->pkeys.keys[k];
			bool index0 = pkey_base(pkey) == pkey_base(port->pkeys.keys[0]);
			struct grant *grant;

			/* UFM has no "both": the full entry stands for the two. */
			if (pkey_base(pkey) == PKEY_DEFAULT ||
			    (!pkey_is_full(pkey) && pkeys_contain(port->pkeys, pkey | PKEY_FULL)))
				continue;
			grant = BUF_PUSH(&grants[partition - decisions->policy->partitions]
						  .by_index0[index0],
					 struct grant);
			if (!grant)
				return false;
			*grant = (struct grant){ port->guid, pkey_is_full(pkey) };
		}
	}
	return true;
}

static json_t *members_body(const char *key, bool ipoib, const struct buf *list, bool index0)
{
	json_t *guids = json_array(), *memberships = json_array();
	int failed = 0;

	for (size_t i = 0; i < BUF_COUNT(list, struct grant); i++) {
		const struct grant *grant = &BUF_ITEMS(list, struct grant)[i];

		failed |= json_array_append_new(guids, json_sprintf("%016" PRIx64, grant->guid));
		failed |= json_array_append_new(memberships,
						json_string(grant->full ? "full" : "limited"));
	}
	return json_pack("{s:s, s:b, s:b, s:o, s:o}", "pkey", failed ? NULL : key, "ip_over_ib",
			 ipoib, "index0", index0, "guids", guids, "memberships", memberships);
}

static int add_request(json_t *requests, const char *method, const char *path, json_t *body)
{
	return json_array_append_new(requests, json_pack("{s:s, s:s, s:o}", "method", method,
							 "path", path, "body", body));
}

static json_t *qos_body(const char *key, const struct partition *partition, struct diags *diags)
{
	unsigned int mtu = partition->ipoib ? partition->groups[0].mtu : GROUP_MTU;
	uint32_t rate = partition->ipoib ? partition->groups[0].rate_mbps : GROUP_RATE_MBPS;

	if (mtu < 2048)
		diag_warning(diags, partition->place,
			     "UFM takes an MTU of 2048 or 4096, so \"%s\" gets 2048, not %u",
			     partition->name, mtu);
	return json_pack("{s:s, s:i, s:i, s:o}", "pkey", key, "mtu_limit", mtu == 4096 ? 4 : 2,
			 "service_level", partition->sl, "rate_limit",
			 rate % 1000 ? json_real(rate / 1000.0) : json_integer(rate / 1000));
}

static void warn_of_losses(const struct partition *partition, struct diags *diags)
{
	for (size_t i = 0; i < KEYWORD_COUNT; i++)
		if (partition->keywords[i].membership != MEMBER_NONE) {
			diag_warning(diags, partition->keywords[i].place,
				     "UFM takes GUIDs, not keywords: \"%s\" gets only the ports "
				     "known now; render again when the fabric grows",
				     partition->name);
			break;
		}
	if (partition->group_count > (partition->ipoib ? 1 : 0))
		diag_warning(
			diags, partition->place,
			"UFM's PKey requests cannot state the extra multicast groups of \"%s\"",
			partition->name);
}

static int add_partition(json_t *requests, const struct partition *partition,
			 const struct grants *grants, struct diags *diags)
{
	/* PUT replaces the members and POST adds to them. The longer list is never without. */
	bool first = grants->by_index0[1].length >= grants->by_index0[0].length;
	char key[KEY_TEXT_SIZE], path[sizeof(PKEYS_PATH) + KEY_TEXT_SIZE];
	int failed;

	snprintf(key, sizeof(key), "0x%x", partition->pkey);
	warn_of_losses(partition, diags);
	if (!grants->by_index0[first].length) {
		snprintf(path, sizeof(path), PKEYS_PATH "/%s", key);
		return add_request(requests, "DELETE", path, json_null());
	}
	failed = add_request(requests, "PUT", PKEYS_PATH,
			     members_body(key, partition->ipoib, &grants->by_index0[first], first));
	if (grants->by_index0[!first].length)
		failed |= add_request(
			requests, "POST", PKEYS_PATH,
			members_body(key, partition->ipoib, &grants->by_index0[!first], !first));
	return failed | add_request(requests, "PUT", PKEYS_PATH "/qos_conf",
				    qos_body(key, partition, diags));
}

void render_ufm(const struct decisions *decisions, struct buf *out, struct diags *diags)
{
	const struct policy *policy = decisions->policy;
	struct grants *grants = calloc(policy->partition_count, sizeof(*grants));
	json_t *requests = json_array(), *document;
	int failed = !grants || !collect_grants(decisions, grants);

	/* The default partition comes last, and UFM's API does not take its key. */
	for (size_t i = 0; !failed && i + 1 < policy->partition_count; i++)
		failed = add_partition(requests, &policy->partitions[i], &grants[i], diags);
	diag_warning(diags, NOWHERE,
		     "UFM's requests cannot set the default partition or drop keys that left the "
		     "policy: make its default membership limited, delete old keys, then run "
		     "`ibtenant verify`");

	document = json_pack("{s:i, s:o}", "version", 1, "requests", requests);
	buf_add_json(out, failed ? NULL : document, JSON_INDENT(2));
	buf_putc(out, '\n');
	json_decref(document);
	for (size_t i = 0; grants && i < policy->partition_count; i++) {
		buf_free(&grants[i].by_index0[0]);
		buf_free(&grants[i].by_index0[1]);
	}
	free(grants);
}

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The JSON of UFM's PKey REST API: its replies for one key or for all, and its request bodies.
 * UFM lists the keys with their members or with their QoS, never with both, so replies are merged.
 */
#ifndef IBTENANT_CLI_IMPORT_READ_UFM_H
#define IBTENANT_CLI_IMPORT_READ_UFM_H

#include "cli/import/old.h"

#define UFM_PKEYS_PATH "/ufmRest/resources/pkeys"
#define UFM_MEMBERS_QUERY "GET " UFM_PKEYS_PATH "?guids_data=true"
#define UFM_QOS_QUERY "GET " UFM_PKEYS_PATH "?qos_conf=true"

/* What has been read so far. Set `old`, which the caller owns, and zero the rest. */
struct ufm_data {
	struct old_config *old;
	unsigned int documents;
	struct ufm_key {
		bool has_guids; /* a list was given, even an empty one */
		bool has_qos;
		unsigned int members_from; /* the document that named members, counted from 1 */
	} keys[PKEY_COUNT];
};

/* False, with an error, if parsing would take more memory than there is, or than is in proportion.
 */
bool ufm_json_fits(struct old_text text, struct diags *diags);
/* Adds one parsed reply or list of bodies. Errors go to `diags`, under the name `file`. */
void ufm_read_document(struct ufm_data *data, json_t *document, const char *file,
		       struct diags *diags);
/* The same for a file of one or more of them. Its name must outlive `data->old`. */
void ufm_read(struct ufm_data *data, struct old_text text, struct diags *diags);
/* After the last reply: an error for each key whose members no reply has listed. */
void ufm_require_members(const struct ufm_data *data, struct diags *diags);

/* All three steps for an import, with warnings of what the policy will lack. */
void old_read_ufm(struct old_config *old, struct old_text first, struct old_text second,
		  struct diags *diags);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The files that `plan` and `apply` are about: always those of the host where the command was
 * typed. A standby sends its own with the request.
 */
#ifndef IBTENANT_ENGINE_REQUEST_FOLDER_H
#define IBTENANT_ENGINE_REQUEST_FOLDER_H

#include "engine/request/request.h"

/* For a standby: the members that carry its folder to the master. */
request_handler pack_folder;
/* Says which files in force this host's folder has seen. */
request_handler handle_folder;

/* Those files, with the leases in force. After ERROR_INVALID_POLICY they could not be read. */
enum request_error folder_read(struct engine *engine, struct request *request,
			       struct bundle **bundle);
/* Whether they come from a folder that has not seen the files in force. If so, says why. */
bool folder_is_stale(const struct engine *engine, struct request *request,
		     const struct bundle *bundle, enum severity severity);

#endif

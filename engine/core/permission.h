/* SPDX-License-Identifier: BSD-2-Clause */
/* What a principal may ask for. options.c gives permissions to groups, and requests demand them. */
#ifndef IBTENANT_ENGINE_CORE_PERMISSION_H
#define IBTENANT_ENGINE_CORE_PERMISSION_H

enum permission {
	/* Root, and the user that the engine runs as. A request that names no other is theirs. */
	ROOT_ONLY = 0,
	MAY_READ = 1 << 0,
	MAY_LEASE = 1 << 1,  /* add leases, and end one's own */
	MAY_CHANGE = 1 << 2, /* change the policy, and remove what others own */
	/* Leases from before they had owners were made through osmtenant.group, or by root. */
	MAY_END_OWNERLESS_LEASE = 1 << 3,
};

#endif

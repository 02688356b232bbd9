/* SPDX-License-Identifier: BSD-2-Clause */
/* What a caller may ask for. options.c gives rights to groups, and request.c asks for them. */
#ifndef IBTENANT_ENGINE_CORE_PERMISSION_H
#define IBTENANT_ENGINE_CORE_PERMISSION_H

enum right {
	/* Root, and the user that OpenSM runs as. A request that names no right is theirs alone. */
	ROOT_ONLY = 0,
	RIGHT_READ = 1 << 0,
	RIGHT_LEASE = 1 << 1,  /* add leases, and end one's own */
	RIGHT_CHANGE = 1 << 2, /* change the policy, and end any lease */
	/* Leases from before they had owners were made through osmtenant.group, or by root. */
	RIGHT_END_OWNERLESS_LEASE = 1 << 3,
};

#endif

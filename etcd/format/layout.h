/* SPDX-License-Identifier: BSD-2-Clause */
/* The keys under a fabric's prefix, as doc/etcd.md describes them. */
#ifndef IBTENANT_ETCD_FORMAT_LAYOUT_H
#define IBTENANT_ETCD_FORMAT_LAYOUT_H

#define LAYOUT_VERSION 1

/* The bulk sorts before KEY_FIRST_WATCHED, so that no watch is sent a copy of it. */
#define KEY_BLOBS "blobs/"
#define KEY_BODIES "bodies/"
#define KEY_FIRST_WATCHED "c"

#define KEY_CHECKPOINTS "checkpoints/"
#define KEY_FENCES "fences/"
#define KEY_HEAD "head"
#define KEY_HISTORY "history/"
#define KEY_MANAGERS "managers/"
#define KEY_REQUESTS "requests/"
#define KEY_RUNNING "running/"
#define KEY_STAGING "staging/"

#define KEY_FOLDERS                                                                    \
	KEY_BLOBS, KEY_BODIES, KEY_CHECKPOINTS, KEY_FENCES, KEY_HISTORY, KEY_MANAGERS, \
		KEY_REQUESTS, KEY_RUNNING, KEY_STAGING

/* Room for any of our keys, without the prefix. */
#define KEY_SIZE 160

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* For the generators of logs, whose commits are many and need not survive a crash. */
#include <unistd.h>

int fdatasync(int fildes)
{
	return fildes < 0 ? -1 : 0;
}

int fsync(int fd)
{
	return fdatasync(fd);
}

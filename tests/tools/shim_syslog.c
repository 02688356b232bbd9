/* SPDX-License-Identifier: BSD-2-Clause */
/* The shim: what OpenSM sends to syslog goes to $IBTENANT_SHIM/syslog, if that file exists. */
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/tools/shim.h"

#define PRINTF_LIKE(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

/* Declared here, as <syslog.h> may define syslog() in terms of the checking form. */
void vsyslog(int priority, const char *format, va_list args) PRINTF_LIKE(2, 0);
EXPORT void syslog(int priority, const char *format, ...) PRINTF_LIKE(2, 3);
EXPORT void checking_syslog(int priority, int flag, const char *format, ...) __asm__("__syslog_chk")
	PRINTF_LIKE(3, 4);

PRINTF_LIKE(2, 0) static void record(int priority, const char *format, va_list args)
{
	char path[PATH_MAX];
	int fd = -1;

	if (shim_in_manager) {
		snprintf(path, sizeof(path), "%s/syslog", getenv("IBTENANT_SHIM"));
		fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_CLOEXEC, 0);
	}
	if (fd < 0) {
		vsyslog(priority, format, args);
		return;
	}
	vdprintf(fd, format, args);
	syscall(SYS_close, fd);
}

void syslog(int priority, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	record(priority, format, args);
	va_end(args);
}

void checking_syslog(int priority, int flag, const char *format, ...)
{
	va_list args;

	(void)flag;
	va_start(args, format);
	record(priority, format, args);
	va_end(args);
}

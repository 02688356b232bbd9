/* SPDX-License-Identifier: BSD-2-Clause */
/* Stands in for libc's allocation and file functions, and fails the product's calls on request. */
#undef _FORTIFY_SOURCE /* its inline functions would clash with ours */
#include "tests/tools/failing.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/tools/shim.h"

#define CALLER __builtin_return_address(0)

static struct failing own;
struct failing *failing = &own;
static __thread bool parsing_json __attribute__((tls_model("initial-exec")));

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */

/* AddressSanitizer would insist on being loaded first, and its malloc() would then hide ours. */
EXPORT const char *__asan_default_options(void);
EXPORT const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}

__attribute__((constructor)) static void map_settings(void)
{
	const char *path = getenv("IBTENANT_FAILING");
	int fd = path && strcmp(program_invocation_short_name, "opensm") == 0 ?
			 open(path, O_RDWR | O_CLOEXEC) :
			 -1;
	void *shared = mmap(NULL, sizeof(own), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (shared != MAP_FAILED)
		failing = shared;
	if (fd >= 0)
		close(fd);
}

/* In a unit test, the product is in the same program as this file. */
static long kinds_of_caller(void *caller)
{
	struct dl_find_object found, self;
	const char *name;

	if (_dl_find_object(caller, &found) || _dl_find_object(&own, &self))
		return 0;
	name = found.dlfo_link_map->l_name;
	if (found.dlfo_link_map == self.dlfo_link_map || strstr(name, "/libosmtenant."))
		return FAIL_OWN | FAIL_FILES;
	if (strstr(name, "/libjansson."))
		return parsing_json ? 0 : FAIL_JSON;
	return strstr(name, "/libcrypto.") ? FAIL_CRYPTO : 0;
}

static bool fails(long kinds, void *caller, int error)
{
	long call;

	kinds &= failing->kinds;
	if (!kinds || !(kinds & kinds_of_caller(caller)))
		return false;
	call = ++failing->calls;
	if (call < failing->first || call - failing->first >= failing->count)
		return false;
	errno = error;
	return true;
}

#define NO_MEMORY() fails(FAIL_MEMORY | FAIL_CRYPTO, CALLER, ENOMEM)
#define NO_FILE() fails(FAIL_FILES, CALLER, EIO)

/* Makes the preload depend on jansson, which OpenSM would load out of its sight. */
__attribute__((used)) static void (*const keep_jansson)(json_t *) = json_delete;

EXPORT json_t *json_loadb(const char *text, size_t size, size_t flags, json_error_t *error)
{
	json_t *value;

	parsing_json = true;
	value = NEXT(json_loadb)(text, size, flags, error);
	parsing_json = false;
	return value;
}

EXPORT void *malloc(size_t size)
{
	return NO_MEMORY() ? NULL : NEXT(malloc)(size);
}

EXPORT void *calloc(size_t count, size_t size)
{
	return NO_MEMORY() ? NULL : NEXT(calloc)(count, size);
}

EXPORT void *realloc(void *old, size_t size)
{
	return NO_MEMORY() ? NULL : NEXT(realloc)(old, size);
}

EXPORT char *strdup(const char *text)
{
	return NO_MEMORY() ? NULL : NEXT(strdup)(text);
}

EXPORT char *strndup(const char *text, size_t length)
{
	return NO_MEMORY() ? NULL : NEXT(strndup)(text, length);
}

EXPORT int asprintf(char **out, const char *format, ...)
{
	va_list args;
	int length;

	if (NO_MEMORY())
		return -1;
	va_start(args, format);
	length = vasprintf(out, format, args);
	va_end(args);
	return length;
}

EXPORT int open(const char *path, int flags, ...)
{
	va_list args;
	mode_t mode;

	va_start(args, flags);
	mode = flags & O_CREAT ? va_arg(args, mode_t) : 0;
	va_end(args);
	return NO_FILE() ? -1 : NEXT(open)(path, flags, mode);
}

EXPORT DIR *opendir(const char *path)
{
	return NO_FILE() ? NULL : NEXT(opendir)(path);
}

EXPORT int scandirat(int folder, const char *path, struct dirent ***list,
		     int (*filter)(const struct dirent *),
		     int (*compare)(const struct dirent **, const struct dirent **))
{
	return NO_FILE() ? -1 : NEXT(scandirat)(folder, path, list, filter, compare);
}

EXPORT struct dirent *readdir(DIR *folder)
{
	return NO_FILE() ? NULL : NEXT(readdir)(folder);
}

EXPORT int mkostemp(char *pattern, int flags)
{
	return NO_FILE() ? -1 : NEXT(mkostemp)(pattern, flags);
}

EXPORT int stat(const char *path, struct stat *status)
{
	return NO_FILE() ? -1 : NEXT(stat)(path, status);
}

EXPORT int fstat(int fd, struct stat *status)
{
	return NO_FILE() ? -1 : NEXT(fstat)(fd, status);
}

EXPORT int fstatat(int folder, const char *path, struct stat *status, int flags)
{
	return NO_FILE() ? -1 : NEXT(fstatat)(folder, path, status, flags);
}

/* Pipes and event descriptors have no such errors. */
static bool is_regular(int fd)
{
	struct stat status;

	return failing->kinds & FAIL_FILES && NEXT(fstat)(fd, &status) == 0 &&
	       S_ISREG(status.st_mode);
}

EXPORT ssize_t read(int fd, void *data, size_t size)
{
	return is_regular(fd) && NO_FILE() ? -1 : NEXT(read)(fd, data, size);
}

/* A write that fails leaves half of its bytes behind. */
EXPORT ssize_t write(int fd, const void *data, size_t size)
{
	if (!is_regular(fd) || !NO_FILE())
		return NEXT(write)(fd, data, size);
	NEXT(write)(fd, data, size / 2);
	errno = EIO;
	return -1;
}

EXPORT int fsync(int fd)
{
	if (NO_FILE())
		return -1;
	return failing->skip_syncs ? 0 : NEXT(fsync)(fd);
}

EXPORT int fdatasync(int fd)
{
	if (NO_FILE())
		return -1;
	return failing->skip_syncs ? 0 : NEXT(fdatasync)(fd);
}

EXPORT int ftruncate(int fd, off_t size)
{
	return NO_FILE() ? -1 : NEXT(ftruncate)(fd, size);
}

EXPORT int mkdir(const char *path, mode_t mode)
{
	return NO_FILE() ? -1 : NEXT(mkdir)(path, mode);
}

EXPORT int rename(const char *from, const char *to)
{
	return NO_FILE() ? -1 : NEXT(rename)(from, to);
}

/* NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */

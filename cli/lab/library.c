/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the libraries of ours that a lab loads. */
#include "cli/lab/lab.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEVICES_FILE "libibtenant-lab.so"

/* The build folder's libraries if this program is in one, or else the installed ones. */
static const char *usual_folder(struct lab *lab)
{
	char own_folder[PATH_MAX];
	const char *built =
		program_own_folder(own_folder) ? NULL : lab_text(lab, "%s/.libs", own_folder);

	return built && !access(built, F_OK) ? built : IBTENANT_LIB_DIR;
}

const char *library_folder(struct lab *lab)
{
	const char *chosen = getenv("IBTENANT_LIB_DIR");

	return chosen && *chosen ? lab_absolute(lab, chosen) : usual_folder(lab);
}

static const char *devices_below(struct lab *lab, const char *folder)
{
	const char *path = lab_text(lab, "%s/ibtenant/" DEVICES_FILE, folder);

	if (access(path, R_OK))
		path = lab_text(lab, "%s/" DEVICES_FILE, folder);
	return access(path, R_OK) ? NULL : path;
}

int library_find_devices(struct lab *lab)
{
	const char *path = devices_below(lab, library_folder(lab));

	/* IBTENANT_LIB_DIR may hold only another build of the plugin. */
	if (!path)
		path = devices_below(lab, usual_folder(lab));
	if (!path)
		return lab_fail(lab,
				"cannot read " DEVICES_FILE " in %s: %s; build or install it, or "
				"set IBTENANT_LIB_DIR to its folder",
				library_folder(lab), strerror(errno));
	if (strpbrk(path, " :"))
		return lab_fail(lab,
				"%s cannot be preloaded, because of the space or colon in its "
				"path; move it, and set IBTENANT_LIB_DIR to its folder",
				path);
	lab->devices_library = path;
	return 0;
}

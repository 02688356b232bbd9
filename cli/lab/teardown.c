/* SPDX-License-Identifier: BSD-2-Clause */
/* Ends a lab. */
#include "cli/lab/lab.h"

#include <errno.h>
#include <string.h>

#include "lib/base/file.h"

int lab_remove(struct lab *lab)
{
	const char *folder = lab->private_state ? lab->state_dir : lab->dir;
	int error = 0;

	/* Without its simulator, OpenSM cannot end in good order. */
	for (size_t i = lab->manager_count; i-- > 0;)
		error |= opensm_stop(lab, &lab->managers[i], !process_running(&lab->simulator));
	for (size_t i = 0; i < lab->etcd_count; i++)
		error |= etcd_stop(lab, &lab->etcd[i]);
	if (process_stop(&lab->simulator, 0))
		error = lab_fail(lab, "cannot end ibsim, process %d", (int)lab->simulator.pid);
	if (error)
		return -1;
	for (size_t i = 0; i < lab->manager_count; i++)
		state_release(lab, lab->managers[i].state_dir);
	error = folder_remove(folder);
	if (error && error != -ENOENT)
		return lab_fail(lab, "cannot remove %s: %s", folder, strerror(-error));
	lab_forget_managers(lab);
	lab->etcd_count = 0;
	lab_unlock(lab);
	lab->exists = false;
	return 0;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds, makes and locks a lab's folder. */
#include "cli/lab/lab.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/file.h"

/* lab.json names processes to signal and a library to load, so nobody else may have written it. */
static int check_own_folder(struct lab *lab, const char *path)
{
	struct stat status;

	if (lstat(path, &status))
		return errno == ENOENT ? 0 :
					 lab_fail(lab, "cannot use %s: %s", path, strerror(errno));
	if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 0022))
		return lab_fail(lab,
				"%s is not a folder that only you can write to; run as its owner, "
				"or choose another with --state",
				path);
	return 0;
}

/* Leaves lab->lock at -1 if there is no such folder. */
static int lock_and_load(struct lab *lab)
{
	struct stat status;

	if ((!lab->cli->state_given && check_own_folder(lab, lab->state_dir)) ||
	    check_own_folder(lab, lab->dir))
		return -1;
	lab->lock = open(lab->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (lab->lock < 0 && errno == ENOENT)
		return 0;
	if (lab->lock < 0 || flock(lab->lock, LOCK_EX) || fstat(lab->lock, &status))
		return lab_fail(lab, "cannot lock %s: %s", lab->dir, strerror(errno));
	if (!status.st_nlink) {
		lab_unlock(lab);
		return 0;
	}
	return lab_load(lab);
}

int lab_create(struct lab *lab)
{
	int error = folder_make(lab->state_dir, lab->cli->state_given ? 0750 : 0700);

	if (!error && mkdir(lab->dir, 0700))
		error = -errno;
	if (error == -EEXIST)
		return lab_fail(lab,
				"%s is in the way, or another lab is starting there; choose "
				"another folder with --state",
				lab->dir);
	if (error)
		return lab_fail(
			lab,
			"cannot create %s: %s; choose a folder that you can write to with --state",
			lab->dir, strerror(-error));
	lab->private_state = !lab->cli->state_given;
	return lock_and_load(lab);
}

void lab_unlock(struct lab *lab)
{
	if (lab->lock >= 0)
		close(lab->lock);
	lab->lock = -1;
}

int lab_lock_again(struct lab *lab)
{
	if (lab_require_running(lab))
		return -1;
	lab_forget_managers(lab);
	lab->etcd_count = 0;
	lab->exists = false;
	return lock_and_load(lab) || lab_require_running(lab) ? -1 : 0;
}

static const char *choose_state_dir(struct lab *lab)
{
	const char *temporary = getenv("TMPDIR");

	if (lab->cli->state_given)
		return lab_absolute(lab, lab->cli->state_dir);
	return lab_text(lab, "%s/ibtenant-lab-%u",
			lab_absolute(lab, temporary && *temporary ? temporary : "/tmp"),
			(unsigned int)geteuid());
}

int lab_run(struct cli *cli, const struct arguments *arguments)
{
	const struct lab_form *form = cli->command->form;
	struct lab lab = { .cli = cli, .arena = arena_new(), .lock = -1 };
	int exit_code;

	lab.state_dir = choose_state_dir(&lab);
	lab.dir = lab_text(&lab, "%s/lab", lab.state_dir);
	exit_code = lock_and_load(&lab) ? EXIT_TROUBLE : form->act(&lab, arguments);
	lab_unlock(&lab);
	lab_forget_managers(&lab);
	arena_free(lab.arena);
	return exit_code < 0 ? EXIT_TROUBLE : exit_code;
}

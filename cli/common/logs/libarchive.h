/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * libarchive, loaded when a bundle is read or written. Linking it, and the dozen libraries that it
 * needs, would double the time that every command takes to start.
 */
#ifndef IBTENANT_CLI_COMMON_LOGS_LIBARCHIVE_H
#define IBTENANT_CLI_COMMON_LOGS_LIBARCHIVE_H

#include <archive.h>
#include <archive_entry.h>

#include "cli/cli.h"

/* clang-format off */
#define LIBARCHIVE_FUNCTIONS(X) \
	X(entry_filetype) X(entry_free) X(entry_hardlink) X(entry_mtime) X(entry_new) \
	X(entry_pathname) X(entry_set_mode) X(entry_set_mtime) X(entry_set_pathname) \
	X(entry_set_size) X(entry_size) X(entry_sparse_count) X(entry_symlink) X(errno) \
	X(error_string) X(filter_bytes) X(read_free) X(read_header_position) X(read_new) \
	X(read_next_header) X(read_open_fd) X(read_support_format_tar) X(set_error) \
	X(write_close) X(write_data) X(write_free) X(write_header) X(write_new) X(write_open) \
	X(write_set_bytes_per_block) X(write_set_format_pax_restricted)
/* clang-format on */

extern struct libarchive {
#define DECLARE(name) __typeof__(archive_##name) *archive_##name;
	LIBARCHIVE_FUNCTIONS(DECLARE)
#undef DECLARE
} libarchive;

/* False with an error. */
bool libarchive_load(struct cli *cli);

#endif

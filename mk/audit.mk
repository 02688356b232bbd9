libcore_la_SOURCES += \
	lib/log.c lib/log.h lib/log_check.c lib/log_check.h lib/log_check_seals.c \
	lib/log_files.c lib/log_files.h lib/log_line.c lib/log_line.h lib/log_reader.c \
	lib/log_reader.h lib/log_recover.c lib/log_sign.c lib/log_tail.c lib/log_trust.c \
	lib/log_trust.h lib/log_writer.h lib/seal.c lib/seal.h \
	policy/audit/files.c policy/audit/files.h policy/audit/history.c policy/audit/history.h \
	policy/audit/history_at.c policy/audit/record.c policy/audit/record.h \
	policy/audit/replay.c policy/audit/replay.h policy/audit/replay_gaps.c \
	policy/audit/replay_ports.c policy/audit/replay_state.h

EXTRA_DIST += doc/ibtenant-audit.5.md

ibtenant_SOURCES += \
	cli/audit/audit.c cli/audit/audit.h cli/audit/describe.c cli/audit/filter.c \
	cli/audit/filter.h cli/audit/policy.c cli/audit/rotate_key.c cli/audit/show.c \
	cli/audit/verify.c

UNIT_TESTS += tests/unit/test_history tests/unit/test_log tests/unit/test_log_tamper
EXTRA_DIST += tests/unit/log_fixture.h
EXTRA_DIST += doc/audit.md

# Writes the logs that the command tests and the benchmark read.
EXTRA_PROGRAMS += tests/tools/busy_site
CLEANFILES += tests/tools/busy_site
tests_tools_busy_site_LDADD = libcore.la
all-local: tests/tools/busy_site

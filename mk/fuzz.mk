libcore_la_SOURCES += lib/headroom.h

FUZZ_TARGETS = \
	tests/fuzz/control.c tests/fuzz/import.c tests/fuzz/policy.c tests/fuzz/state.c \
	tests/fuzz/target.c tests/fuzz/target.h tests/unit/small_site.h

# Needs clang; tests/fuzz/run builds it.
EXTRA_PROGRAMS += tests/fuzz/fuzzer
CLEANFILES += tests/fuzz/fuzzer
tests_fuzz_fuzzer_SOURCES = tests/fuzz/main.c $(FUZZ_TARGETS)
tests_fuzz_fuzzer_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer
tests_fuzz_fuzzer_LDADD = libcore.la

UNIT_TESTS += tests/unit/test_fuzz_seeds
tests_unit_test_fuzz_seeds_SOURCES = tests/unit/test_fuzz_seeds.c $(FUZZ_TARGETS)

EXTRA_DIST += tests/fuzz/README.md tests/fuzz/run tests/fuzz/seeds

# Fails allocations and file operations: as an archive for unit tests, and as a preload for OpenSM.
noinst_LTLIBRARIES += tests/tools/libfailing.la tests/tools/failing.la
tests_tools_libfailing_la_SOURCES = tests/tools/failing.c tests/tools/failing.h
tests_tools_libfailing_la_CFLAGS = $(TOOL_CFLAGS) -fno-omit-frame-pointer
tests_tools_failing_la_SOURCES =
tests_tools_failing_la_CFLAGS = $(TOOL_CFLAGS)
tests_tools_failing_la_LDFLAGS = -module -avoid-version -rpath /nowhere
tests_tools_failing_la_LIBADD = tests/tools/libfailing.la $(JANSSON_LIBS)

UNIT_TESTS += tests/unit/test_exhaustion tests/unit/test_failure_policy \
	tests/unit/test_failure_state
tests_unit_test_failure_policy_LDADD = tests/tools/libfailing.la $(LDADD)
tests_unit_test_failure_state_LDADD = tests/tools/libfailing.la $(LDADD)
EXTRA_DIST += tests/unit/failure_sweep.h

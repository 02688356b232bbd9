ibtenant_SOURCES += \
	cli/lab/config.c cli/lab/exec.c cli/lab/lab.c cli/lab/lab.h cli/lab/manager.c \
	cli/lab/process.c cli/lab/process.h cli/lab/record.c cli/lab/simulator.c cli/lab/sm.c \
	cli/lab/state.c cli/lab/status.c cli/lab/seat.c cli/lab/up.c

# The end-to-end tests' instruments. They go without sanitizers: the shim is loaded into programs
# that have none, and neither is under test.
TOOL_CFLAGS = -std=gnu11 -fvisibility=hidden $(WARN_CFLAGS)

noinst_PROGRAMS = tests/tools/probe
tests_tools_probe_SOURCES = \
	tests/tools/probe.c tests/tools/probe.h tests/tools/probe_host.c tests/tools/probe_tables.c
tests_tools_probe_CFLAGS = $(TOOL_CFLAGS)
tests_tools_probe_LDADD = $(RDMA_LIBS)

# With no -rpath, libtool would make an archive of a library that is not installed.
noinst_LTLIBRARIES += tests/tools/shim.la
tests_tools_shim_la_SOURCES = \
	tests/tools/shim.c tests/tools/shim.h tests/tools/shim_device.c tests/tools/shim_disk.c
tests_tools_shim_la_CFLAGS = $(TOOL_CFLAGS)
tests_tools_shim_la_LDFLAGS = -module -avoid-version -rpath /nowhere
tests_tools_shim_la_LIBADD = -ldl

EXTRA_DIST += doc/lab.md tests/README.md tests/conftest.py tests/pytest.ini \
	tests/bench tests/cli tests/e2e tests/harness

UNIT_TESTS += \
	tests/unit/test_clock \
	tests/unit/test_control \
	tests/unit/test_engine_errors \
	tests/unit/test_engine_faults \
	tests/unit/test_engine_gate \
	tests/unit/test_engine_role \
	tests/unit/test_engine_shared \
	tests/unit/test_engine_timers \
	tests/unit/test_exhaustion \
	tests/unit/test_explain \
	tests/unit/test_failure_policy \
	tests/unit/test_failure_state \
	tests/unit/test_file \
	tests/unit/test_fuzz_seeds \
	tests/unit/test_history \
	tests/unit/test_holders \
	tests/unit/test_hostlist \
	tests/unit/test_io_thread \
	tests/unit/test_layout \
	tests/unit/test_log \
	tests/unit/test_log_tamper \
	tests/unit/test_look_back \
	tests/unit/test_mad \
	tests/unit/test_memory \
	tests/unit/test_merge \
	tests/unit/test_opensm_conf \
	tests/unit/test_policy_property \
	tests/unit/test_policy_state \
	tests/unit/test_qos \
	tests/unit/test_routing \
	tests/unit/test_simulation \
	tests/unit/test_smp_window \
	tests/unit/test_store_options \
	tests/unit/test_text \
	tests/unit/test_topology

EXTRA_DIST += \
	tests/README.md tests/bench tests/campaign tests/cli tests/conftest.py tests/e2e \
	tests/fixtures \
	tests/fuzz/README.md tests/fuzz/run tests/fuzz/seeds tests/harness tests/pytest.ini \
	tests/sim/README.md tests/tools/report_picture tests/unit/engine_fixture.h \
	tests/unit/failure_sweep.h tests/unit/log_fixture.h tests/unit/route_judge.h \
	tests/unit/route_trees.h tests/unit/scratch.h tests/unit/seeded.h

# The end-to-end tests' instruments. They go without sanitizers: the shim is loaded into programs
# that have none, and neither is under test.
TOOL_CFLAGS = -std=gnu11 -fvisibility=hidden $(WARN_CFLAGS)

if HAVE_NETDISC
noinst_PROGRAMS = tests/tools/probe
endif
tests_tools_probe_SOURCES = \
	tests/tools/probe.c tests/tools/probe.h tests/tools/probe_host.c tests/tools/probe_tables.c
tests_tools_probe_CFLAGS = $(TOOL_CFLAGS)
tests_tools_probe_LDADD = $(NETDISC_LIBS) $(RDMA_LIBS)

# With no -rpath, libtool would make an archive of a library that is not installed.
noinst_LTLIBRARIES += tests/tools/shim.la
tests_tools_shim_la_SOURCES = \
	tests/tools/shim.c tests/tools/shim.h tests/tools/shim_disk.c tests/tools/shim_odd.c \
	tests/tools/shim_syslog.c
tests_tools_shim_la_CFLAGS = $(TOOL_CFLAGS)
tests_tools_shim_la_LDFLAGS = -module -avoid-version -rpath /nowhere
tests_tools_shim_la_LIBADD = -ldl

# Writes the logs that the command tests and the benchmark read.
EXTRA_PROGRAMS += tests/tools/busy_site
CLEANFILES += tests/tools/busy_site
tests_tools_busy_site_SOURCES = tests/tools/busy_site.c tests/tools/no_sync.c
tests_tools_busy_site_LDADD = $(RECORD_LAYERS)
all-local: tests/tools/busy_site

EXTRA_PROGRAMS += tests/tools/scripted_site
CLEANFILES += tests/tools/scripted_site
tests_tools_scripted_site_SOURCES = tests/tools/scripted_site.c tests/tools/no_sync.c
tests_tools_scripted_site_LDADD = $(RECORD_LAYERS)
tests_tools_scripted_site_LDFLAGS = $(AM_LDFLAGS) -Wl,--export-dynamic-symbol=sim_client_init
all-local: tests/tools/scripted_site

EXTRA_PROGRAMS += tests/tools/store_driver
CLEANFILES += tests/tools/store_driver
tests_tools_store_driver_LDADD = $(ENGINE_LAYERS)
all-local: tests/tools/store_driver

# The fault campaign's packet log. Like the shim, it goes without sanitizers.
noinst_LTLIBRARIES += tests/tools/tap.la
tests_tools_tap_la_SOURCES = tests/tools/tap.c
tests_tools_tap_la_CFLAGS = $(TOOL_CFLAGS)
tests_tools_tap_la_LDFLAGS = -module -avoid-version -rpath /nowhere
tests_tools_tap_la_LIBADD = -ldl

# The fakes round the engine. They are no archive, as disk.c has to replace the C library's fsync().
SIM_FAKES = \
	tests/sim/backend.c tests/sim/backend.h \
	tests/sim/cluster.c tests/sim/cluster.h \
	tests/sim/devices.c tests/sim/devices.h \
	tests/sim/disk.c tests/sim/disk.h \
	tests/sim/keys.c tests/sim/keys.h \
	tests/sim/links.c tests/sim/links.h \
	tests/sim/mailbox.c tests/sim/mailbox.h \
	tests/sim/manager.c tests/sim/manager.h \
	tests/sim/model.c tests/sim/model.h \
	tests/sim/run.c tests/sim/run.h \
	tests/sim/server.c tests/sim/server.h \
	tests/sim/subnet.c tests/sim/subnet.h
SIM_SOURCES = $(SIM_FAKES) \
	tests/sim/changes.c tests/sim/changes.h \
	tests/sim/claim.c tests/sim/claim.h \
	tests/sim/debts.c tests/sim/debts.h \
	tests/sim/episodes.c tests/sim/episodes.h \
	tests/sim/faults.c tests/sim/faults.h \
	tests/sim/history.c tests/sim/history.h \
	tests/sim/judge.c tests/sim/judge.h \
	tests/sim/ledger.c tests/sim/ledger.h \
	tests/sim/notes.c tests/sim/notes.h \
	tests/sim/operator.c tests/sim/operator.h \
	tests/sim/outages.c tests/sim/outages.h \
	tests/sim/review.c tests/sim/review.h \
	tests/sim/sharing.c tests/sim/sharing.h \
	tests/sim/simulation.c tests/sim/simulation.h \
	tests/sim/stage.c tests/sim/stage.h

EXTRA_PROGRAMS += tests/sim/sim
CLEANFILES += tests/sim/sim
tests_sim_sim_SOURCES = tests/sim/main.c $(SIM_SOURCES)
tests_sim_sim_LDADD = $(ENGINE_LAYERS) $(CLI_LAYERS)
all-local: tests/sim/sim

tests_unit_test_simulation_SOURCES = tests/unit/test_simulation.c $(SIM_SOURCES)
tests_unit_test_simulation_LDADD = $(ENGINE_LAYERS) $(LDADD)
tests_unit_test_engine_errors_SOURCES = tests/unit/test_engine_errors.c $(SIM_FAKES)
tests_unit_test_engine_errors_LDADD = $(ENGINE_LAYERS) $(CMOCKA_LIBS)
tests_unit_test_engine_faults_SOURCES = tests/unit/test_engine_faults.c $(SIM_FAKES)
tests_unit_test_engine_faults_LDADD = $(ENGINE_LAYERS) $(CMOCKA_LIBS)
tests_unit_test_engine_gate_SOURCES = tests/unit/test_engine_gate.c $(SIM_FAKES)
tests_unit_test_engine_gate_LDADD = $(ENGINE_LAYERS) $(CMOCKA_LIBS)
tests_unit_test_look_back_LDADD = $(ENGINE_LAYERS) $(LDADD)
tests_unit_test_engine_role_SOURCES = tests/unit/test_engine_role.c $(SIM_FAKES)
tests_unit_test_engine_role_LDADD = $(ENGINE_LAYERS) $(CMOCKA_LIBS)
tests_unit_test_engine_shared_SOURCES = tests/unit/test_engine_shared.c $(SIM_FAKES)
tests_unit_test_engine_shared_LDADD = $(ENGINE_LAYERS) $(CMOCKA_LIBS)
tests_unit_test_engine_timers_SOURCES = tests/unit/test_engine_timers.c $(SIM_FAKES)
tests_unit_test_engine_timers_LDADD = $(ENGINE_LAYERS) $(CMOCKA_LIBS)

tests_unit_test_store_options_LDADD = $(ENGINE_LAYERS) $(CMOCKA_LIBS)

FUZZ_TARGETS = \
	tests/fuzz/control.c tests/fuzz/evidence.c tests/fuzz/import.c tests/fuzz/policy.c \
	tests/fuzz/etcd.c tests/fuzz/state.c \
	tests/fuzz/target.c tests/fuzz/target.h tests/unit/small_site.h

# Needs clang; tests/fuzz/run builds it.
EXTRA_PROGRAMS += tests/fuzz/fuzzer
CLEANFILES += tests/fuzz/fuzzer
tests_fuzz_fuzzer_SOURCES = tests/fuzz/main.c $(FUZZ_TARGETS)
tests_fuzz_fuzzer_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer
tests_fuzz_fuzzer_LDADD = libetcd.la libengine.la $(CLI_LAYERS)

tests_unit_test_fuzz_seeds_SOURCES = tests/unit/test_fuzz_seeds.c $(FUZZ_TARGETS)
tests_unit_test_fuzz_seeds_LDADD = libetcd.la libengine.la $(LDADD)

# Fails allocations and file operations: as an archive for unit tests, and as a preload for OpenSM.
noinst_LTLIBRARIES += tests/tools/libfailing.la tests/tools/failing.la
tests_tools_libfailing_la_SOURCES = tests/tools/failing.c tests/tools/failing.h
tests_tools_libfailing_la_CFLAGS = $(TOOL_CFLAGS) -fno-omit-frame-pointer
tests_tools_failing_la_SOURCES =
tests_tools_failing_la_CFLAGS = $(TOOL_CFLAGS)
tests_tools_failing_la_LDFLAGS = -module -avoid-version -rpath /nowhere
tests_tools_failing_la_LIBADD = tests/tools/libfailing.la $(JANSSON_LIBS)

tests_unit_test_failure_policy_LDADD = tests/tools/libfailing.la $(LDADD)
tests_unit_test_failure_state_LDADD = tests/tools/libfailing.la $(LDADD)

installcheck-local:
	IBTENANT_BUILD='$(bindir)' IBTENANT_EXAMPLES='$(docdir)/examples' $(srcdir)/scripts/demo

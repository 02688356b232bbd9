libcore_la_SOURCES += \
	policy/layout.c policy/layout.h policy/takeover.c policy/takeover.h

libosmtenant_la_SOURCES += \
	plugin/alarm.c plugin/alarm.h \
	plugin/change.c \
	plugin/drift.c plugin/drift.h \
	plugin/feature.h \
	plugin/features.c plugin/features.h \
	plugin/freeze.c plugin/freeze.h \
	plugin/gate.c plugin/gate.h \
	plugin/generation.c plugin/generation.h \
	plugin/groups.c plugin/groups.h \
	plugin/health.c plugin/health.h \
	plugin/job.h \
	plugin/leases.c \
	plugin/memfile.c plugin/memfile.h \
	plugin/opensm.h \
	plugin/options.c plugin/options.h \
	plugin/partition_file.c plugin/partition_file.h \
	plugin/partitions.c plugin/partitions.h \
	plugin/persist.c plugin/persist.h \
	plugin/plugin.c plugin/plugin.h \
	plugin/port_info.c plugin/port_info.h \
	plugin/ports.c plugin/ports.h \
	plugin/query.c \
	plugin/reconcile.c plugin/reconcile.h \
	plugin/request.c plugin/request.h \
	plugin/route_check.c plugin/route_check.h \
	plugin/smp.c plugin/smp.h \
	plugin/subnet.c plugin/subnet.h \
	plugin/sweep.c plugin/sweep.h \
	plugin/tables.c plugin/tables.h \
	plugin/withhold.c plugin/withhold.h \
	plugin/worker.c plugin/worker.h

UNIT_TESTS += tests/unit/test_layout

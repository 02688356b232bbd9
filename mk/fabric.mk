libcore_la_SOURCES += \
	lib/fabric.c lib/fabric.h \
	lib/fattree.c lib/fattree.h \
	lib/hostlist.c lib/hostlist_compress.c lib/hostlist.h \
	lib/topology_read.c lib/topology_scan.c lib/topology_scan.h \
	lib/topology_write.c lib/topology.h

ibtenant_SOURCES += \
	cli/discover.c cli/discover.h \
	cli/live.c cli/live.h \
	cli/smp_port.c cli/smp_port.h

libcore_la_SOURCES += \
	policy/enroll/enroll.c policy/enroll/enroll.h policy/enroll/names.c \
	policy/enroll/rewrite.c policy/enroll/update.c policy/enroll/update.h

ibtenant_SOURCES += cli/enroll.c

EXTRA_DIST += examples/dgx-pod examples/gpu-cloud

UNIT_TESTS += tests/unit/test_hostlist tests/unit/test_topology

EXTRA_DIST += doc/inventory.md doc/verify.md

ibtenant_SOURCES += \
	cli/verify/compare.c cli/verify/format.c cli/verify/qos.c cli/verify/reach.c \
	cli/verify/read.c cli/verify/record.c cli/verify/verify.c cli/verify/verify.h

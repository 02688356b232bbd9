libcore_la_SOURCES += \
	policy/qos/check.c policy/qos/env.c policy/qos/env.h policy/qos/lanes.c policy/qos/lanes.h \
	policy/qos/paths.c policy/qos/police.c policy/qos/police.h policy/qos/qos.h \
	policy/qos/render.c policy/qos/shortage.c
libosmtenant_la_SOURCES += \
	plugin/qos.c plugin/qos.h plugin/qos_hooks.c plugin/qos_record.c plugin/qos_sweep.c \
	plugin/qos_tables.c plugin/qos_work.c
UNIT_TESTS += tests/unit/test_qos
EXTRA_DIST += doc/qos.md

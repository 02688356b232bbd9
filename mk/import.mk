libcore_la_SOURCES += \
	policy/import/advise.c \
	policy/import/classes.c \
	policy/import/draft.h \
	policy/import/explain.c \
	policy/import/import.c \
	policy/import/import.h \
	policy/import/members.c \
	policy/import/old.c \
	policy/import/old.h \
	policy/import/old_options.h \
	policy/import/option_names.c \
	policy/import/outcome.c \
	policy/import/outcome.h \
	policy/import/prove.c \
	policy/import/read_options.c \
	policy/import/read_partitions.c \
	policy/import/read_qos.c \
	policy/import/read_ufm.c \
	policy/import/recognise.c \
	policy/import/rule.c \
	policy/import/rule.h \
	policy/import/shape.c \
	policy/import/ufm_render.c \
	policy/import/ufm_render.h \
	policy/import/write.c

ibtenant_SOURCES += cli/import.c

EXTRA_DIST += doc/migrating.md tests/cli/test_import.py tests/e2e/test_import_differential.py

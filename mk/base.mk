libcore_la_SOURCES += \
	lib/arena.c lib/arena.h \
	lib/buf.c lib/buf.h \
	lib/clock.c lib/clock.h \
	lib/control.h lib/control_client.c lib/control_server.c \
	lib/control_address.c lib/control_address.h \
	lib/control_listener.c lib/control_listener.h \
	lib/diag.c lib/diag.h \
	lib/digest.c lib/digest.h \
	lib/file.c lib/file.h \
	lib/pkey.c lib/pkey.h \
	lib/text.c lib/text.h \
	lib/util.h \
	policy/explain.c policy/explain.h policy/explain_reach.c \
	policy/view.c policy/view.h

ibtenant_SOURCES += \
	cli/main.c cli/cli.h \
	cli/arguments.c cli/arguments.h \
	cli/apply.c \
	cli/call.c \
	cli/change.c cli/change.h \
	cli/help.c cli/help.h \
	cli/lease.c \
	cli/load.c \
	cli/show/hosts.c cli/show/partitions.c cli/show/ports.c cli/show/show.c cli/show/show.h \
	cli/status.c \
	cli/unapplied.c cli/unapplied.h \
	cli/viewpoint.c cli/viewpoint.h \
	cli/why.c \
	cli/table.c cli/table.h \
	cli/output.c cli/output.h \
	cli/plan.c

UNIT_TESTS += tests/unit/test_clock tests/unit/test_control tests/unit/test_file \
	tests/unit/test_explain tests/unit/test_memory tests/unit/test_text

EXTRA_DIST += \
	doc/commands-json.md doc/leases.md \
	examples/slurm/epilog examples/slurm/ibtenant.env examples/slurm/prolog \
	scripts/build scripts/demo scripts/install-deps scripts/lint scripts/test \
	.clang-format .clang-tidy \
	tests/unit/scratch.h

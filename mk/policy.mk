libcore_la_SOURCES += \
	policy/bundle.c \
	policy/bundle.h \
	policy/compile/checks.c \
	policy/compile/classes.c \
	policy/compile/compile.c \
	policy/compile/compiler.h \
	policy/compile/grammar.c \
	policy/compile/groups.c \
	policy/compile/inventory.c \
	policy/compile/members.c \
	policy/compile/parse.c \
	policy/compile/partitions.c \
	policy/compile/rules.c \
	policy/compile/scan.c \
	policy/compile/select.c \
	policy/compile/syntax.h \
	policy/compile/token.c \
	policy/compile/token.h \
	policy/compile/values.c \
	policy/decide.h \
	policy/decide/advice.c \
	policy/decide/assertions.c \
	policy/decide/decide.c \
	policy/decide/decider.h \
	policy/decide/isolation.c \
	policy/decide/tables.c \
	policy/evaluate.c \
	policy/evaluate.h \
	policy/folder.c \
	policy/index.c \
	policy/index.h \
	policy/lease.c \
	policy/lease.h \
	policy/limits.h \
	policy/multicast.h \
	policy/plan.c \
	policy/plan.h \
	policy/plan_reach.c \
	policy/plan_reach.h \
	policy/plan_text.c \
	policy/policy.c \
	policy/policy.h \
	policy/port_name.h \
	policy/render.c \
	policy/render.h \
	policy/source.h \
	policy/store.c \
	policy/store.h \
	policy/units.c \
	policy/units.h

ibtenant_SOURCES += cli/check.c cli/render.c
UNIT_TESTS += tests/unit/test_policy_property
UNIT_TESTS += tests/unit/test_policy_state
EXTRA_DIST += \
	doc/check-and-render.md \
	doc/ibtenant-policy.5.md \
	tests/bench/offline.py \
	tests/cli/test_check.py \
	tests/cli/test_render.py \
	tests/e2e/test_render_opensm.py

noinst_LTLIBRARIES += libpolicy.la
libpolicy_la_SOURCES = \
	policy/bundle.c policy/bundle.h \
	policy/decide.h \
	policy/evaluate.c policy/evaluate.h \
	policy/explain.c policy/explain.h \
	policy/explain_reach.c \
	policy/folder.c \
	policy/index.c policy/index.h \
	policy/layout.c policy/layout.h \
	policy/lease.c policy/lease.h \
	policy/limits.h \
	policy/multicast.h \
	policy/plan.c policy/plan.h \
	policy/plan_assertions.c policy/plan_assertions.h \
	policy/plan_reach.c policy/plan_reach.h \
	policy/plan_text.c \
	policy/policy.c policy/policy.h \
	policy/port_name.h \
	policy/port_notes.c policy/port_notes.h \
	policy/render.c policy/render.h \
	policy/render_lease.c \
	policy/source.h \
	policy/store.c policy/store.h \
	policy/takeover.c policy/takeover.h \
	policy/tenancy.c policy/tenancy.h \
	policy/units.c policy/units.h \
	policy/view.c policy/view.h \
	policy/compile/checks.c \
	policy/compile/classes.c \
	policy/compile/compile.c \
	policy/compile/compiler.h \
	policy/compile/grammar.c \
	policy/compile/groups.c \
	policy/compile/inventory.c \
	policy/compile/lost.c \
	policy/compile/members.c \
	policy/compile/parse.c \
	policy/compile/partitions.c \
	policy/compile/rules.c \
	policy/compile/scan.c \
	policy/compile/select.c \
	policy/compile/shares.c \
	policy/compile/syntax.h \
	policy/compile/token.c policy/compile/token.h \
	policy/compile/unknown.c \
	policy/compile/values.c \
	policy/decide/advice.c \
	policy/decide/assertions.c \
	policy/decide/decide.c \
	policy/decide/decider.h \
	policy/decide/isolation.c \
	policy/decide/stale.c \
	policy/decide/tables.c \
	policy/qos/check.c \
	policy/qos/env.c policy/qos/env.h \
	policy/qos/lanes.c policy/qos/lanes.h \
	policy/qos/paths.c \
	policy/qos/police.c policy/qos/police.h \
	policy/qos/qos.h \
	policy/qos/render.c \
	policy/qos/running.c policy/qos/running.h \
	policy/qos/shortage.c \
	policy/routing/breach.c policy/routing/breach.h \
	policy/routing/check.c \
	policy/routing/choice.c \
	policy/routing/ftree.c policy/routing/ftree.h \
	policy/routing/graph.c policy/routing/graph.h \
	policy/routing/keep.c \
	policy/routing/levels.c \
	policy/routing/multicast.c \
	policy/routing/order.c \
	policy/routing/paths.c policy/routing/paths.h \
	policy/routing/planner.c policy/routing/planner.h \
	policy/routing/routing.h \
	policy/routing/survey.c policy/routing/survey.h \
	policy/routing/trace.c \
	policy/routing/trunk.c policy/routing/trunk.h

noinst_LTLIBRARIES += libpolicy.la
libpolicy_la_SOURCES = \
	policy/bundle.h \
	policy/compiled.h \
	policy/decide.h \
	policy/evaluate.c policy/evaluate.h \
	policy/explain.h \
	policy/holders.c policy/holders.h \
	policy/layout.c policy/layout.h \
	policy/lease.c policy/lease.h \
	policy/head.c policy/head.h \
	policy/isolated.c \
	policy/isolated.h \
	policy/limits.h \
	policy/merge.c policy/merge.h \
	policy/multicast.h \
	policy/plan.h \
	policy/policy.c policy/policy.h \
	policy/port_notes.c policy/port_notes.h \
	policy/render.h \
	policy/source.h \
	policy/store.c policy/store.h \
	policy/takeover.c policy/takeover.h \
	policy/tenancy.c policy/tenancy.h \
	policy/units.c policy/units.h \
	policy/view.c policy/view.h \
	policy/bundle/bundle.c \
	policy/bundle/folder.c \
	policy/compile/checks.c \
	policy/compile/classes.c \
	policy/compile/compile.c \
	policy/compile/compiler.c policy/compile/compiler.h \
	policy/compile/groups.c \
	policy/compile/inventory.c \
	policy/compile/isolated.c \
	policy/compile/members.c \
	policy/compile/partitions.c \
	policy/compile/rules.c \
	policy/compile/select.c \
	policy/compile/shares.c \
	policy/compile/unknown.c \
	policy/decide/advice.c \
	policy/decide/assertions.c \
	policy/decide/decide.c \
	policy/decide/decider.h \
	policy/decide/decisions.c \
	policy/decide/isolation.c \
	policy/decide/stale.c \
	policy/decide/tables.c \
	policy/degraded.c policy/degraded.h \
	policy/explain/port.c \
	policy/explain/reach.c \
	policy/explain/switches.c \
	policy/plan/assertions.c policy/plan/assertions.h \
	policy/plan/plan.c \
	policy/plan/ports.c policy/plan/ports.h \
	policy/plan/phrases.c policy/plan/phrases.h \
	policy/plan/reach.c policy/plan/reach.h \
	policy/plan/settings.c policy/plan/settings.h \
	policy/plan/tenants_text.c policy/plan/tenants_text.h \
	policy/plan/text.c \
	policy/qos/check.c \
	policy/qos/env.c policy/qos/env.h \
	policy/qos/lanes.c policy/qos/lanes.h \
	policy/qos/paths.c \
	policy/qos/police.c policy/qos/police.h \
	policy/qos/qos.h \
	policy/qos/render.c \
	policy/qos/running.c policy/qos/running.h \
	policy/qos/shortage.c \
	policy/render/lease.c \
	policy/render/partitions.c \
	policy/routing/analysis.c policy/routing/analysis.h \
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
	policy/routing/roots.c policy/routing/roots.h \
	policy/routing/routing.h \
	policy/routing/trace.c \
	policy/routing/trunk.c policy/routing/trunk.h \
	policy/syntax/grammar.c \
	policy/syntax/lost.c \
	policy/syntax/parse.c \
	policy/syntax/scan.c \
	policy/syntax/syntax.h \
	policy/syntax/token.c policy/syntax/token.h \
	policy/syntax/values.c \
	policy/syntax/write.c \
	policy/syntax/write.h

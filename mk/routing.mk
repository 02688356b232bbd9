libcore_la_SOURCES += \
	policy/routing/breach.c policy/routing/breach.h \
	policy/routing/check.c policy/routing/choice.c policy/routing/routing.h \
	policy/routing/ftree.c policy/routing/ftree.h \
	policy/routing/graph.c policy/routing/graph.h \
	policy/routing/keep.c policy/routing/trunk.c policy/routing/trunk.h \
	policy/routing/levels.c policy/routing/order.c \
	policy/routing/multicast.c policy/routing/planner.c policy/routing/planner.h \
	policy/routing/paths.c policy/routing/paths.h \
	policy/routing/survey.c policy/routing/survey.h policy/routing/trace.c

ibtenant_SOURCES += \
	cli/routes/format.c cli/routes/read.c cli/routes/routes.c cli/routes/routes.h \
	cli/routes/summary.c

libosmtenant_la_SOURCES += \
	plugin/routing.c \
	plugin/routing_engine.c plugin/routing_engine.h \
	plugin/routing_list.c plugin/routing_list.h \
	plugin/routing_subnet.c plugin/routing_subnet.h

UNIT_TESTS += tests/unit/test_routing
EXTRA_DIST += tests/unit/route_judge.h tests/unit/route_trees.h
EXTRA_DIST += doc/routing.md

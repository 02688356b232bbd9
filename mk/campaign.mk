# The fault campaign's packet log. Like the shim, it goes without sanitizers.
noinst_LTLIBRARIES += tests/tools/tap.la
tests_tools_tap_la_SOURCES = tests/tools/tap.c
tests_tools_tap_la_CFLAGS = $(TOOL_CFLAGS)
tests_tools_tap_la_LDFLAGS = -module -avoid-version -rpath /nowhere
tests_tools_tap_la_LIBADD = -ldl

EXTRA_DIST += tests/campaign

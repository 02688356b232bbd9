noinst_LTLIBRARIES += libmad.la
libmad_la_SOURCES = \
	mad/attributes.c mad/attributes.h \
	mad/channel.c mad/channel.h \
	mad/describe.c mad/describe.h \
	mad/discovery.c mad/discovery.h \
	mad/link.h \
	mad/link_access.h \
	mad/link_tables.c mad/link_tables.h \
	mad/pkey_table.c mad/pkey_table.h \
	mad/port_counters.c mad/port_counters.h \
	mad/port_info.c mad/port_info.h \
	mad/route_check.c mad/route_check.h \
	mad/smp.h \
	mad/target.h \
	mad/walk.c mad/walk.h \
	mad/window.c mad/window.h \
	mad/wire.h

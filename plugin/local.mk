lib_LTLIBRARIES = libosmtenant.la
libosmtenant_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENSM_CPPFLAGS)
# nodelete: a thread that waits for a disk may return after OpenSM has unloaded the plugin.
libosmtenant_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -Wl,-z,nodelete
libosmtenant_la_LIBADD = $(ENGINE_LAYERS)
libosmtenant_la_SOURCES = \
	plugin/backend.c plugin/backend.h \
	plugin/counters.c plugin/counters.h \
	plugin/hangup.c plugin/hangup.h \
	plugin/manager.c plugin/manager.h \
	plugin/observe.c plugin/observe.h \
	plugin/plugin.c \
	plugin/core/features.h \
	plugin/core/memfile.c plugin/core/memfile.h \
	plugin/core/opensm.h \
	plugin/core/plugin.h \
	plugin/guard/duplicates.c \
	plugin/guard/intruders.c \
	plugin/guard/managers.c plugin/guard/managers.h \
	plugin/guard/node_info.c \
	plugin/guard/sa_guard.c \
	plugin/guard/sa_records.c plugin/guard/sa_records.h \
	plugin/guard/screen.c plugin/guard/screen.h \
	plugin/guard/sightings.c plugin/guard/sightings.h \
	plugin/partitions/file.c plugin/partitions/file.h \
	plugin/partitions/groups.c plugin/partitions/groups.h \
	plugin/partitions/partitions.c plugin/partitions/partitions.h \
	plugin/partitions/reregister.c plugin/partitions/reregister.h \
	plugin/posture/checks.c plugin/posture/checks.h \
	plugin/posture/conf.c plugin/posture/conf.h \
	plugin/posture/files.c plugin/posture/files.h \
	plugin/posture/speeds.c \
	plugin/qos/hooks.c plugin/qos/hooks.h \
	plugin/qos/policing.c plugin/qos/policing.h \
	plugin/qos/ports.h \
	plugin/qos/qos.c \
	plugin/qos/record.c plugin/qos/record.h \
	plugin/qos/rollout.c plugin/qos/rollout.h \
	plugin/qos/running.c plugin/qos/running.h \
	plugin/qos/state.h \
	plugin/qos/sweep.c plugin/qos/sweep.h \
	plugin/qos/tables.c plugin/qos/tables.h \
	plugin/qos/task.c plugin/qos/task.h \
	plugin/qos/watch.c plugin/qos/watch.h \
	plugin/qos/work.c plugin/qos/work.h \
	plugin/routing/list.c plugin/routing/list.h \
	plugin/routing/routing.c \
	plugin/routing/subnet.c plugin/routing/subnet.h \
	plugin/routing/tenant.c plugin/routing/tenant.h \
	plugin/smp/agent.c plugin/smp/agent.h \
	plugin/smp/links.c plugin/smp/links.h \
	plugin/subnet/cable.c plugin/subnet/cable.h \
	plugin/subnet/subnet.c plugin/subnet/subnet.h \
	plugin/subnet/withhold.c plugin/subnet/withhold.h

# It is preloaded into an OpenSM that has no sanitizer's runtime.
lib_LTLIBRARIES += libosmredact.la
libosmredact_la_SOURCES = plugin/redact/redact.c
libosmredact_la_CFLAGS = -std=gnu11 -fvisibility=hidden $(WARN_CFLAGS)
libosmredact_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version
libosmredact_la_LIBADD = -ldl

# Nothing links with these. Without the .la files, libtool cannot uninstall them.
install-exec-hook:
	rm -f '$(DESTDIR)$(libdir)/libosmtenant.la' '$(DESTDIR)$(libdir)/libosmredact.la' \
		'$(DESTDIR)$(pkglibdir)/libibtenant-lab.la'

uninstall-hook:
	rm -f '$(DESTDIR)$(libdir)/libosmtenant.so' '$(DESTDIR)$(libdir)/libosmredact.so' \
		'$(DESTDIR)$(pkglibdir)/libibtenant-lab.so'

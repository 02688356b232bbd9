lib_LTLIBRARIES = libosmtenant.la
libosmtenant_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENSM_CPPFLAGS)
# nodelete: a thread that waits for a disk may return after OpenSM has unloaded the plugin.
libosmtenant_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -Wl,-z,nodelete
libosmtenant_la_LIBADD = $(RECORD_LAYERS)
libosmtenant_la_SOURCES = \
	engine/ports/absent.c engine/ports/absent.h \
	engine/core/alarm.c engine/core/alarm.h \
	engine/request/carry_out.c \
	engine/request/change.c \
	engine/ports/changing.c engine/ports/changing.h \
	engine/store/folder_store.c engine/store/folder_store.h \
	engine/trust/doubt.c engine/trust/doubt.h \
	engine/round/drift.c engine/round/drift.h \
	plugin/guard/duplicates.c \
	engine/core/feature.h \
	engine/core/features.c engine/core/features.h \
	engine/generation/files.c engine/generation/files.h \
	engine/store/found_state.c engine/store/found_state.h \
	engine/round/gate.c engine/round/gate.h \
	engine/generation/generation.c engine/generation/generation.h \
	plugin/partitions/groups.c plugin/partitions/groups.h \
	plugin/hangup.c plugin/hangup.h \
	engine/ports/health.c engine/ports/health.h \
	engine/ports/holds.c engine/ports/holds.h \
	engine/request/inbox.c engine/request/inbox.h \
	plugin/guard/intruders.c \
	engine/ports/job.h \
	engine/request/leases.c engine/request/leases.h \
	engine/ports/lingering.c engine/ports/lingering.h \
	plugin/guard/managers.c plugin/guard/managers.h \
	engine/trust/mastership.c engine/trust/mastership.h \
	plugin/core/memfile.c plugin/core/memfile.h \
	engine/service/metrics.c \
	plugin/guard/node_info.c plugin/guard/node_info.h \
	plugin/core/opensm.h \
	engine/core/options.c engine/core/options.h \
	plugin/partitions/file.c plugin/partitions/file.h \
	plugin/partitions/partitions.c plugin/partitions/partitions.h \
	engine/store/persist.c engine/store/persist.h \
	engine/store/state_folder.c engine/store/state_folder.h \
	plugin/plugin.c plugin/core/plugin.h \
	plugin/smp/port_info.c plugin/smp/port_info.h \
	engine/ports/ports.c engine/ports/ports.h \
	engine/request/posture.c \
	plugin/posture/checks.c plugin/posture/checks.h \
	plugin/posture/files.c plugin/posture/files.h \
	plugin/qos/qos.c plugin/qos/qos.h \
	plugin/qos/hooks.c \
	plugin/qos/policing.c \
	plugin/qos/record.c \
	plugin/qos/rollout.c \
	plugin/qos/running.c \
	plugin/qos/sweep.c \
	plugin/qos/tables.c \
	plugin/qos/work.c \
	engine/request/query.c \
	engine/round/round.c engine/round/round.h \
	engine/request/refusals.c engine/request/refusals.h \
	engine/request/request.c engine/request/request.h \
	engine/core/permission.h \
	plugin/smp/route_check.c plugin/smp/route_check.h \
	plugin/routing/routing.c \
	plugin/routing/tenant.c plugin/routing/tenant.h \
	plugin/routing/list.c plugin/routing/list.h \
	plugin/routing/subnet.c plugin/routing/subnet.h \
	plugin/guard/sa_guard.c \
	plugin/guard/sa_records.c plugin/guard/sa_records.h \
	plugin/guard/screen.c plugin/guard/screen.h \
	plugin/smp/sightings.c plugin/smp/sightings.h \
	plugin/smp/smp.c plugin/smp/smp.h \
	plugin/smp/window.c plugin/smp/window.h \
	engine/service/socket.c engine/service/socket.h \
	plugin/posture/speeds.c \
	engine/trust/standby.c \
	engine/store/modes.c engine/store/modes.h \
	plugin/subnet/subnet.c plugin/subnet/subnet.h \
	engine/sweep.c engine/sweep.h \
	plugin/smp/tables.c plugin/smp/tables.h \
	engine/watch/traffic.c \
	engine/watch/violations.c \
	engine/request/waive.c \
	plugin/smp/walk.c plugin/smp/walk.h \
	plugin/subnet/withhold.c plugin/subnet/withhold.h \
	engine/service/service.c engine/service/service.h

# It is preloaded into an OpenSM that has no sanitizer's runtime.
lib_LTLIBRARIES += libosmredact.la
libosmredact_la_SOURCES = plugin/redact/redact.c
libosmredact_la_CFLAGS = -std=gnu11 -fvisibility=hidden $(WARN_CFLAGS)
libosmredact_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version
libosmredact_la_LIBADD = -ldl

# Nothing links with either. Without the .la files, libtool cannot uninstall them.
install-exec-hook:
	rm -f '$(DESTDIR)$(libdir)/libosmtenant.la' '$(DESTDIR)$(libdir)/libosmredact.la'

uninstall-hook:
	rm -f '$(DESTDIR)$(libdir)/libosmtenant.so' '$(DESTDIR)$(libdir)/libosmredact.so'

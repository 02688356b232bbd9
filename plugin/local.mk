lib_LTLIBRARIES = libosmtenant.la
libosmtenant_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENSM_CPPFLAGS)
# nodelete: a thread that waits for a disk may return after OpenSM has unloaded the plugin.
libosmtenant_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -Wl,-z,nodelete
libosmtenant_la_LIBADD = $(RECORD_LAYERS)
libosmtenant_la_SOURCES = \
	plugin/absent.c plugin/absent.h \
	plugin/alarm.c plugin/alarm.h \
	plugin/carry_out.c \
	plugin/change.c \
	plugin/changing.c plugin/changing.h \
	plugin/disk.c plugin/disk.h \
	plugin/doubt.c plugin/doubt.h \
	plugin/drift.c plugin/drift.h \
	plugin/duplicates.c \
	plugin/feature.h \
	plugin/features.c plugin/features.h \
	plugin/files.c plugin/files.h \
	plugin/found_state.c plugin/found_state.h \
	plugin/gate.c plugin/gate.h \
	plugin/generation.c plugin/generation.h \
	plugin/groups.c plugin/groups.h \
	plugin/hangup.c plugin/hangup.h \
	plugin/health.c plugin/health.h \
	plugin/holds.c plugin/holds.h \
	plugin/inbox.c plugin/inbox.h \
	plugin/intruders.c \
	plugin/job.h \
	plugin/leases.c plugin/leases.h \
	plugin/lingering.c plugin/lingering.h \
	plugin/managers.c plugin/managers.h \
	plugin/mastership.c plugin/mastership.h \
	plugin/memfile.c plugin/memfile.h \
	plugin/metrics.c \
	plugin/node_info.c plugin/node_info.h \
	plugin/opensm.h \
	plugin/options.c plugin/options.h \
	plugin/partition_file.c plugin/partition_file.h \
	plugin/partitions.c plugin/partitions.h \
	plugin/persist.c plugin/persist.h \
	plugin/persist_job.c plugin/persist_job.h \
	plugin/plugin.c plugin/plugin.h \
	plugin/port_info.c plugin/port_info.h \
	plugin/ports.c plugin/ports.h \
	plugin/posture.c \
	plugin/posture_checks.c plugin/posture_checks.h \
	plugin/posture_files.c plugin/posture_files.h \
	plugin/qos.c plugin/qos.h \
	plugin/qos_hooks.c \
	plugin/qos_policing.c \
	plugin/qos_record.c \
	plugin/qos_rollout.c \
	plugin/qos_running.c \
	plugin/qos_sweep.c \
	plugin/qos_tables.c \
	plugin/qos_work.c \
	plugin/query.c \
	plugin/reconcile.c plugin/reconcile.h \
	plugin/refusals.c plugin/refusals.h \
	plugin/request.c plugin/request.h \
	plugin/rights.h \
	plugin/route_check.c plugin/route_check.h \
	plugin/routing.c \
	plugin/routing_engine.c plugin/routing_engine.h \
	plugin/routing_list.c plugin/routing_list.h \
	plugin/routing_subnet.c plugin/routing_subnet.h \
	plugin/sa_guard.c \
	plugin/sa_records.c plugin/sa_records.h \
	plugin/screen.c plugin/screen.h \
	plugin/sightings.c plugin/sightings.h \
	plugin/smp.c plugin/smp.h \
	plugin/smp_window.c plugin/smp_window.h \
	plugin/socket.c plugin/socket.h \
	plugin/speeds.c \
	plugin/standby.c \
	plugin/state_folder.c plugin/state_folder.h \
	plugin/subnet.c plugin/subnet.h \
	plugin/sweep.c plugin/sweep.h \
	plugin/tables.c plugin/tables.h \
	plugin/traffic.c \
	plugin/violations.c \
	plugin/waive.c \
	plugin/walk.c plugin/walk.h \
	plugin/withhold.c plugin/withhold.h \
	plugin/worker.c plugin/worker.h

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

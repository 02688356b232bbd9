bin_PROGRAMS = ibtenant
ibtenant_SOURCES = cli/main.c
ibtenant_LDADD = $(CLI_LAYERS)

noinst_LTLIBRARIES += libcli.la
libcli_la_SOURCES = \
	cli/apply.c \
	cli/check.c \
	cli/cli.h \
	cli/confirm.c \
	cli/handover.c \
	cli/isolate.c \
	cli/plan.c \
	cli/posture.c \
	cli/render.c \
	cli/rollback.c \
	cli/status.c \
	cli/waive.c \
	cli/activate/activate.c \
	cli/activate/activation.c cli/activate/activation.h \
	cli/activate/conf.c cli/activate/conf.h \
	cli/activate/keys.c cli/activate/keys.h \
	cli/activate/loadable.c cli/activate/loadable.h \
	cli/activate/plugin_options.c \
	cli/activate/result.c \
	cli/activate/service.c \
	cli/activate/store.c \
	cli/activate/words.c cli/activate/words.h \
	cli/audit/audit.c \
	cli/audit/holders.c \
	cli/audit/policy.c \
	cli/audit/reach.c \
	cli/audit/report.c \
	cli/audit/rotate_key.c \
	cli/audit/verify.c \
	cli/audit/bundle/bundle.c \
	cli/audit/bundle/log_copy.c cli/audit/bundle/log_copy.h \
	cli/audit/bundle/write.c cli/audit/bundle/write.h \
	cli/audit/diff/diff.c cli/audit/diff/diff.h \
	cli/audit/diff/files.c \
	cli/audit/diff/text.c \
	cli/audit/export/check.c \
	cli/audit/export/export.c cli/audit/export/export.h \
	cli/audit/export/records.c \
	cli/audit/export/tenant.c \
	cli/audit/export/text.c \
	cli/audit/export/verify.c \
	cli/audit/show/cursor.c cli/audit/show/cursor.h \
	cli/audit/show/feed.c \
	cli/audit/show/feed_output.c cli/audit/show/feed_output.h \
	cli/audit/show/filter.c cli/audit/show/filter.h \
	cli/audit/show/listing.c cli/audit/show/listing.h \
	cli/audit/show/show.c \
	cli/common/arguments.c cli/common/arguments.h \
	cli/common/call.c \
	cli/common/change.c cli/common/change.h \
	cli/common/help.c \
	cli/common/isolated.c \
	cli/common/isolated.h \
	cli/common/load.c \
	cli/common/opensm_program.c cli/common/opensm_program.h \
	cli/common/opensm_unit.c cli/common/opensm_unit.h \
	cli/common/output.c \
	cli/common/paths.c cli/common/paths.h \
	cli/common/process.c cli/common/process.h \
	cli/common/table.c cli/common/table.h \
	cli/common/values.c \
	cli/common/logs/bundle_read.c cli/common/logs/bundle_read.h \
	cli/common/logs/chain.c cli/common/logs/chain.h \
	cli/common/logs/describe.c cli/common/logs/describe.h \
	cli/common/logs/libarchive.c cli/common/logs/libarchive.h \
	cli/common/logs/logs.c cli/common/logs/logs.h \
	cli/common/logs/question.c cli/common/logs/question.h \
	cli/diagnose/command.c \
	cli/diagnose/diagnosis.c cli/diagnose/diagnosis.h \
	cli/diagnose/ends.c \
	cli/diagnose/errors.c \
	cli/diagnose/format.c \
	cli/diagnose/keys.c \
	cli/diagnose/lanes.c \
	cli/diagnose/links.c \
	cli/diagnose/path.c \
	cli/diagnose/rails.c \
	cli/diagnose/result.c \
	cli/enroll/command.c \
	cli/enroll/description.c cli/enroll/description.h \
	cli/enroll/diff.c \
	cli/enroll/enroll.c cli/enroll/enroll.h \
	cli/enroll/map.c cli/enroll/map.h \
	cli/enroll/map_csv.c cli/enroll/map_csv.h \
	cli/enroll/map_row.c cli/enroll/map_row.h \
	cli/enroll/names.c \
	cli/enroll/rewrite.c \
	cli/enroll/swaps.c \
	cli/enroll/switch_swaps.c \
	cli/enroll/update.c cli/enroll/update.h \
	cli/import/advise.c \
	cli/import/classes.c \
	cli/import/command.c \
	cli/import/draft.h \
	cli/import/explain.c \
	cli/import/import.c cli/import/import.h \
	cli/import/joins.c \
	cli/import/members.c \
	cli/import/old.c cli/import/old.h \
	cli/import/old_options.h \
	cli/import/option_names.c \
	cli/import/outcome.c cli/import/outcome.h \
	cli/import/prove.c \
	cli/import/read_options.c \
	cli/import/read_partitions.c \
	cli/import/read_qos.c \
	cli/import/read_ufm.c cli/import/read_ufm.h \
	cli/import/recognise.c \
	cli/import/rule.c cli/import/rule.h \
	cli/import/shape.c \
	cli/import/write.c \
	cli/lab/config.c \
	cli/lab/endports.c \
	cli/lab/etcd.c \
	cli/lab/faults.c \
	cli/lab/folder.c \
	cli/lab/lab.c cli/lab/lab.h \
	cli/lab/lab_file.c \
	cli/lab/library.c \
	cli/lab/managers.c \
	cli/lab/opensm.c \
	cli/lab/progress.c \
	cli/lab/shape.c cli/lab/shape.h \
	cli/lab/simulator.c \
	cli/lab/state_guard.c \
	cli/lab/summary.c \
	cli/lab/teardown.c \
	cli/lab/commands/commands.c \
	cli/lab/commands/console.c \
	cli/lab/commands/down.c \
	cli/lab/commands/etcd.c \
	cli/lab/commands/exec.c \
	cli/lab/commands/options.h \
	cli/lab/commands/sm.c \
	cli/lab/commands/status.c \
	cli/lab/commands/sweep.c \
	cli/lab/commands/topology.c \
	cli/lab/commands/up.c \
	cli/lab/devices/ports.c cli/lab/devices/ports.h \
	cli/lease/lease.c \
	cli/lease/reconcile.c cli/lease/reconcile.h \
	cli/lease/squeue.c cli/lease/squeue.h \
	cli/lease/stored.c cli/lease/stored.h \
	cli/live/counters.c cli/live/counters.h \
	cli/live/discover.c cli/live/discover.h \
	cli/live/live.c cli/live/live.h \
	cli/live/local_port.c cli/live/local_port.h \
	cli/live/m_keys.c cli/live/m_keys.h \
	cli/live/umad.c cli/live/umad.h \
	cli/pull/compare.c cli/pull/compare.h \
	cli/pull/pull.c \
	cli/routes/format.c \
	cli/routes/read.c \
	cli/routes/routes.c cli/routes/routes.h \
	cli/routes/summary.c \
	cli/show/commands.c \
	cli/show/hosts.c \
	cli/show/partitions.c cli/show/partitions.h \
	cli/show/ports.c \
	cli/show/services.c \
	cli/show/show.c cli/show/show.h \
	cli/show/switches.c \
	cli/show/tenants.c \
	cli/ufm/baseline.c \
	cli/ufm/render.c cli/ufm/render.h \
	cli/verify/compare.c \
	cli/verify/format.c \
	cli/verify/qos.c \
	cli/verify/reach.c \
	cli/verify/read.c \
	cli/verify/record.c \
	cli/verify/verify.c cli/verify/verify.h \
	cli/view/holds.c cli/view/holds.h \
	cli/view/lookup.c cli/view/lookup.h \
	cli/view/viewpoint.c cli/view/viewpoint.h \
	cli/why/past.c cli/why/past.h \
	cli/why/why.c

# The lab preloads it into programs that have no sanitizer's runtime.
pkglib_LTLIBRARIES = libibtenant-lab.la
libibtenant_lab_la_SOURCES = \
	cli/lab/devices/devices.h \
	cli/lab/devices/links.c \
	cli/lab/devices/m_key.c \
	cli/lab/devices/ports.c cli/lab/devices/ports.h \
	cli/lab/devices/routes.c \
	cli/lab/devices/table_sizes.c \
	cli/lab/devices/timeouts.c \
	cli/lab/devices/umad.c
libibtenant_lab_la_CFLAGS = -std=gnu11 -pthread -fvisibility=hidden $(WARN_CFLAGS)
libibtenant_lab_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version
libibtenant_lab_la_LIBADD = -ldl

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = completion/ibtenant.bash

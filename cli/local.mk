ibtenant_SOURCES += \
	cli/apply.c \
	cli/arguments.c cli/arguments.h \
	cli/call.c \
	cli/change.c cli/change.h \
	cli/check.c \
	cli/cli.h \
	cli/discover.c cli/discover.h \
	cli/enroll.c \
	cli/help.c cli/help.h \
	cli/import.c \
	cli/lease.c \
	cli/lease_stored.c cli/lease_stored.h \
	cli/live.c cli/live.h \
	cli/load.c \
	cli/m_keys.c cli/m_keys.h \
	cli/main.c \
	cli/opensm_program.c cli/opensm_program.h \
	cli/opensm_unit.c cli/opensm_unit.h \
	cli/output.c cli/output.h \
	cli/paths.c cli/paths.h \
	cli/plan.c \
	cli/posture.c \
	cli/render.c \
	cli/smp_port.c cli/smp_port.h \
	cli/state.c cli/state.h \
	cli/status.c \
	cli/table.c cli/table.h \
	cli/unapplied.c cli/unapplied.h \
	cli/values.c \
	cli/viewpoint.c cli/viewpoint.h \
	cli/waive.c \
	cli/walk.c \
	cli/walk.h \
	cli/why.c \
	cli/why_past.c cli/why_past.h

ibtenant_SOURCES += \
	cli/activate/activate.c cli/activate/activation.h \
	cli/activate/conf.c cli/activate/conf.h \
	cli/activate/keys.c \
	cli/activate/loadable.c cli/activate/loadable.h \
	cli/activate/plugin_options.c \
	cli/activate/result.c \
	cli/activate/service.c

ibtenant_SOURCES += \
	cli/audit/audit.c cli/audit/audit.h \
	cli/audit/bundle.c \
	cli/audit/bundle_read.c cli/audit/bundle_read.h \
	cli/audit/bundle_write.c cli/audit/bundle_write.h \
	cli/audit/chain.c cli/audit/chain.h \
	cli/audit/cursor.c cli/audit/cursor.h \
	cli/audit/describe.c \
	cli/audit/diff.c cli/audit/diff.h \
	cli/audit/diff_files.c \
	cli/audit/diff_text.c \
	cli/audit/export.c cli/audit/export.h \
	cli/audit/export_records.c \
	cli/audit/export_tenant.c \
	cli/audit/export_text.c \
	cli/audit/export_verify.c \
	cli/audit/feed.c cli/audit/feed.h \
	cli/audit/feed_output.c cli/audit/feed_output.h \
	cli/audit/filter.c cli/audit/filter.h \
	cli/audit/holders.c \
	cli/audit/libarchive.c cli/audit/libarchive.h \
	cli/audit/listing.c cli/audit/listing.h \
	cli/audit/log_copy.c cli/audit/log_copy.h \
	cli/audit/logs.c cli/audit/logs.h \
	cli/audit/policy.c \
	cli/audit/question.c cli/audit/question.h \
	cli/audit/reach.c \
	cli/audit/report.c \
	cli/audit/rotate_key.c \
	cli/audit/show.c \
	cli/audit/verify.c

ibtenant_SOURCES += \
	cli/lab/config.c \
	cli/lab/exec.c \
	cli/lab/lab.c cli/lab/lab.h \
	cli/lab/manager.c \
	cli/lab/process.c cli/lab/process.h \
	cli/lab/record.c \
	cli/lab/seat.c \
	cli/lab/simulator.c \
	cli/lab/sm.c \
	cli/lab/state.c \
	cli/lab/status.c \
	cli/lab/up.c

ibtenant_SOURCES += \
	cli/routes/format.c \
	cli/routes/read.c \
	cli/routes/routes.c cli/routes/routes.h \
	cli/routes/summary.c

ibtenant_SOURCES += \
	cli/show/hosts.c \
	cli/show/partitions.c \
	cli/show/ports.c \
	cli/show/show.c cli/show/show.h

ibtenant_SOURCES += \
	cli/verify/compare.c \
	cli/verify/format.c \
	cli/verify/qos.c \
	cli/verify/reach.c \
	cli/verify/read.c \
	cli/verify/record.c \
	cli/verify/verify.c cli/verify/verify.h

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = completion/ibtenant.bash

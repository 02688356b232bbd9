bin_PROGRAMS = ibtenant
ibtenant_SOURCES = cli/main.c
ibtenant_LDADD = $(CLI_LAYERS)

noinst_LTLIBRARIES += libcli.la
libcli_la_SOURCES = \
	cli/apply.c \
	cli/arguments.c cli/arguments.h \
	cli/call.c \
	cli/change.c cli/change.h \
	cli/check.c \
	cli/cli.h \
	cli/discover.c cli/discover.h \
	cli/help.c cli/help.h \
	cli/lease.c \
	cli/lease_stored.c cli/lease_stored.h \
	cli/live.c cli/live.h \
	cli/load.c \
	cli/local_port.c cli/local_port.h \
	cli/m_keys.c cli/m_keys.h \
	cli/opensm_program.c cli/opensm_program.h \
	cli/opensm_unit.c cli/opensm_unit.h \
	cli/output.c cli/output.h \
	cli/paths.c cli/paths.h \
	cli/plan.c \
	cli/posture.c \
	cli/render.c \
	cli/state.c cli/state.h \
	cli/status.c \
	cli/table.c cli/table.h \
	cli/umad.c cli/umad.h \
	cli/unapplied.c cli/unapplied.h \
	cli/values.c \
	cli/viewpoint.c cli/viewpoint.h \
	cli/waive.c \
	cli/why.c \
	cli/why_past.c cli/why_past.h \
	cli/activate/activate.c \
	cli/activate/activation.h \
	cli/activate/conf.c cli/activate/conf.h \
	cli/activate/keys.c \
	cli/activate/loadable.c cli/activate/loadable.h \
	cli/activate/plugin_options.c \
	cli/activate/result.c \
	cli/activate/service.c \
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
	cli/audit/verify.c \
	cli/enroll/command.c \
	cli/enroll/diff.c \
	cli/enroll/enroll.c cli/enroll/enroll.h \
	cli/enroll/names.c \
	cli/enroll/rewrite.c \
	cli/enroll/swaps.c \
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
	cli/lab/up.c \
	cli/routes/format.c \
	cli/routes/read.c \
	cli/routes/routes.c cli/routes/routes.h \
	cli/routes/summary.c \
	cli/show/hosts.c \
	cli/show/partitions.c \
	cli/show/ports.c \
	cli/show/show.c cli/show/show.h \
	cli/ufm/baseline.c \
	cli/ufm/render.c cli/ufm/render.h \
	cli/verify/compare.c \
	cli/verify/format.c \
	cli/verify/qos.c \
	cli/verify/reach.c \
	cli/verify/read.c \
	cli/verify/record.c \
	cli/verify/verify.c cli/verify/verify.h

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = completion/ibtenant.bash

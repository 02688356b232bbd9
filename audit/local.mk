noinst_LTLIBRARIES += librecord.la
librecord_la_SOURCES = \
	audit/acceptance.c audit/acceptance.h \
	audit/epoch.c audit/epoch.h \
	audit/files.c audit/files.h \
	audit/record.c audit/record.h

# What reads the audit log back. The engine only writes it, and does not link this.
noinst_LTLIBRARIES += libpast.la
libpast_la_SOURCES = \
	audit/export/checkpoints.c \
	audit/export/evidence.h \
	audit/export/evidence_file.c \
	audit/export/evidence_verify.c \
	audit/export/evidence_write.c \
	audit/export/export_id.c \
	audit/export/handovers.c \
	audit/export/ledger.c audit/export/ledger.h \
	audit/export/port_lines.c \
	audit/export/predecessor.c \
	audit/export/series.c \
	audit/export/stated_verdict.c \
	audit/history/at.c \
	audit/history/clocks.c audit/history/clocks.h \
	audit/history/generations.c audit/history/generations.h \
	audit/history/history.c audit/history/history.h \
	audit/history/missing.c audit/history/missing.h \
	audit/history/notes.c audit/history/notes.h \
	audit/history/peers.c audit/history/peers.h \
	audit/loader/changes.c \
	audit/loader/drift.c \
	audit/loader/key_uses.c \
	audit/loader/load.c audit/loader/load.h \
	audit/loader/loader.h \
	audit/loader/parties.c \
	audit/loader/ports.c \
	audit/loader/rounds.c \
	audit/loader/statements.c \
	audit/loader/tables.c \
	audit/loader/tenants.c \
	audit/loader/watch.c \
	audit/page/assertions.c \
	audit/page/changes.c \
	audit/page/document.c \
	audit/page/fabric.c \
	audit/page/formats.c \
	audit/page/html.c audit/page/html.h \
	audit/page/incidents.c \
	audit/page/matrix.c \
	audit/page/operator.c \
	audit/page/page.h \
	audit/page/reach.c \
	audit/page/roster.c \
	audit/page/standards.c \
	audit/page/strip.c \
	audit/page/summary.c \
	audit/page/tenant.c \
	audit/page/watching.c \
	audit/past/past.c audit/past/past.h \
	audit/past/reach.c audit/past/reach.h \
	audit/past/selection.c audit/past/selection.h \
	audit/past/spans.c audit/past/spans.h \
	audit/past/splits.c audit/past/splits.h \
	audit/pool/pool.c audit/pool/pool.h \
	audit/replay/gaps.c \
	audit/replay/port_record.c audit/replay/port_record.h \
	audit/replay/ports.c \
	audit/replay/replay.c audit/replay/replay.h \
	audit/replay/state.h \
	audit/report/alarms.c \
	audit/report/assertions.c \
	audit/report/csv.c audit/report/csv.h \
	audit/report/doubts.c \
	audit/report/holders.c \
	audit/report/joins.c \
	audit/report/layout.c \
	audit/report/lists.c audit/report/lists.h \
	audit/report/parts.h \
	audit/report/questions.h \
	audit/report/reachers.c audit/report/reachers.h \
	audit/report/report.c audit/report/report.h \
	audit/report/shared.c \
	audit/report/tenant.c \
	audit/report/timeline.c \
	audit/report/troubles.c \
	audit/report/verdict.c \
	audit/report/watching.c \
	audit/report/what_reached.c \
	audit/report/why.c

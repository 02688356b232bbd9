libcore_la_SOURCES += \
	audit/files.c audit/files.h \
	audit/record.c audit/record.h

libpast_la_SOURCES += \
	audit/history/generations.c audit/history/generations.h \
	audit/history/history.c audit/history/history.h \
	audit/history/history_at.c \
	audit/history/replay.c audit/history/replay.h \
	audit/history/replay_gaps.c \
	audit/history/replay_ports.c \
	audit/history/replay_state.h

libpast_la_SOURCES += \
	audit/report/assertions.c \
	audit/report/csv.c policy/report/csv.h \
	audit/report/evidence.c policy/report/evidence.h \
	audit/report/html.c policy/report/html.h \
	audit/report/html_page.c \
	audit/report/html_pictures.c \
	audit/report/html_tables.c \
	audit/report/joins.c \
	audit/report/layout.c \
	audit/report/ports.c \
	audit/report/report.h \
	audit/report/spans.c \
	audit/report/survey.c policy/report/survey.h \
	audit/report/timeline.c \
	audit/report/verdict.c

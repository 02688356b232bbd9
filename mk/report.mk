libcore_la_SOURCES += \
	policy/report/assertions.c policy/report/csv.c policy/report/csv.h \
	policy/report/evidence.c policy/report/evidence.h policy/report/html.c \
	policy/report/html.h policy/report/html_page.c policy/report/html_pictures.c \
	policy/report/html_tables.c policy/report/joins.c policy/report/layout.c \
	policy/report/ports.c policy/report/report.h policy/report/spans.c \
	policy/report/survey.c policy/report/survey.h policy/report/timeline.c \
	policy/report/verdict.c

ibtenant_SOURCES += cli/audit/export.c cli/audit/report.c

EXTRA_DIST += doc/report.md doc/report.png

libcore_la_SOURCES += \
	policy/report/assertions.c policy/report/html.c policy/report/html.h \
	policy/report/html_page.c policy/report/html_pictures.c policy/report/html_tables.c \
	policy/report/joins.c policy/report/layout.c policy/report/ports.c \
	policy/report/report.h policy/report/spans.c policy/report/survey.c \
	policy/report/survey.h policy/report/timeline.c policy/report/verdict.c

ibtenant_SOURCES += cli/audit/report.c

ibtenant_SOURCES += cli/posture.c

libosmtenant_la_SOURCES += \
	plugin/duplicates.c \
	plugin/intruders.c \
	plugin/metrics.c \
	plugin/posture.c \
	plugin/posture_checks.c plugin/posture_checks.h \
	plugin/survey.c plugin/survey.h \
	plugin/traffic.c \
	plugin/violations.c

libcore_la_SOURCES += \
	lib/log.c lib/log.h lib/log_files.c lib/log_files.h lib/log_line.c lib/log_line.h \
	lib/log_recover.c lib/log_sign.c lib/log_tail.c lib/log_writer.h lib/seal.c lib/seal.h \
	policy/audit/files.c policy/audit/files.h policy/audit/history.h \
	policy/audit/record.c policy/audit/record.h

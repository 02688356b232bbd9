libcore_la_SOURCES += \
	lib/arena.c lib/arena.h \
	lib/buf.c lib/buf.h \
	lib/clock.c lib/clock.h \
	lib/diag.c lib/diag.h \
	lib/digest.c lib/digest.h \
	lib/file.c lib/file.h \
	lib/pkey.c lib/pkey.h \
	lib/text.c lib/text.h \
	lib/util.h \
	policy/view.c policy/view.h

libcore_la_SOURCES += \
	lib/fabric.c lib/fabric.h \
	lib/fattree.c lib/fattree.h \
	lib/hostlist.c lib/hostlist_compress.c lib/hostlist.h

# What needs no network is an archive, for the fuzzer.
noinst_LTLIBRARIES += libetcd.la
libetcd_la_SOURCES = \
	etcd/format/anchors.c etcd/format/anchors.h \
	etcd/format/kv.c etcd/format/kv.h \
	etcd/format/layout.h \
	etcd/format/memory.c etcd/format/memory.h \
	etcd/format/stored_head.c etcd/format/stored_head.h \
	etcd/format/tree.c etcd/format/tree.h

pkglibexec_PROGRAMS = ibtenant-etcd
ibtenant_etcd_LDADD = libetcd.la $(ENGINE_LAYERS) $(CURL_LIBS)
ibtenant_etcd_SOURCES = \
	etcd/check.c etcd/check.h \
	etcd/main.c \
	etcd/serve.c etcd/serve.h \
	etcd/client/chunks.c etcd/client/chunks.h \
	etcd/client/client.c etcd/client/client.h \
	etcd/client/http.c etcd/client/http.h \
	etcd/client/login.c etcd/client/login.h \
	etcd/client/reading.c etcd/client/reading.h \
	etcd/client/verdict.c etcd/client/verdict.h \
	etcd/jobs/answer.c \
	etcd/jobs/compact.c etcd/jobs/compact.h \
	etcd/jobs/forward.c \
	etcd/jobs/head.c \
	etcd/jobs/helper.c etcd/jobs/helper.h \
	etcd/jobs/mirror.c \
	etcd/jobs/presence.c \
	etcd/jobs/prune.c \
	etcd/jobs/watch.c

noinst_LTLIBRARIES += libbase.la
libbase_la_SOURCES = \
	lib/base/arena.c lib/base/arena.h \
	lib/base/array.c lib/base/array.h \
	lib/base/backoff.h \
	lib/base/buf.c lib/base/buf.h \
	lib/base/clock.c lib/base/clock.h \
	lib/base/diag.c lib/base/diag.h \
	lib/base/diag_summary.c lib/base/diag_summary.h \
	lib/base/digest.c lib/base/digest.h \
	lib/base/file.c lib/base/file.h \
	lib/base/headroom.h \
	lib/base/hostlist.c lib/base/hostlist.h \
	lib/base/hostlist_compress.c \
	lib/base/io_thread.c lib/base/io_thread.h \
	lib/base/keyed.c lib/base/keyed.h \
	lib/base/name_index.c lib/base/name_index.h \
	lib/base/plain_text.c lib/base/plain_text.h \
	lib/base/sudo.c lib/base/sudo.h \
	lib/base/text.c lib/base/text.h \
	lib/base/text_json.c \
	lib/base/text_names.c \
	lib/base/util.h \
	lib/base/wording.c lib/base/wording.h

noinst_LTLIBRARIES += libib.la
libib_la_SOURCES = \
	lib/ib/fabric.c lib/ib/fabric.h \
	lib/ib/fattree.c lib/ib/fattree.h \
	lib/ib/keyset.c lib/ib/keyset.h \
	lib/ib/link_rate.c lib/ib/link_rate.h \
	lib/ib/link_speed.c lib/ib/link_speed.h \
	lib/ib/opensm_conf.c lib/ib/opensm_conf.h \
	lib/ib/pkey.c lib/ib/pkey.h \
	lib/ib/topology.h \
	lib/ib/topology_read.c \
	lib/ib/topology_scan.c lib/ib/topology_scan.h \
	lib/ib/topology_write.c

noinst_LTLIBRARIES += liblog.la
liblog_la_SOURCES = \
	lib/log/check.c lib/log/check.h \
	lib/log/check_report.c \
	lib/log/check_seals.c \
	lib/log/check_tail.c \
	lib/log/commit.c \
	lib/log/files.c lib/log/files.h \
	lib/log/lend.c \
	lib/log/line.c lib/log/line.h \
	lib/log/log.c lib/log/log.h \
	lib/log/mark.c lib/log/mark.h \
	lib/log/mount.c lib/log/mount.h \
	lib/log/names.c lib/log/names.h \
	lib/log/reader.c lib/log/reader.h \
	lib/log/recover.c \
	lib/log/seal.c lib/log/seal.h \
	lib/log/sign.c \
	lib/log/tail.c \
	lib/log/trust.c lib/log/trust.h \
	lib/log/writer.h

noinst_LTLIBRARIES += libcontrol.la
libcontrol_la_SOURCES = \
	lib/control/address.c lib/control/address.h \
	lib/control/client.c \
	lib/control/control.h \
	lib/control/listener.c lib/control/listener.h \
	lib/control/server.c

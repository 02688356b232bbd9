libcore_la_SOURCES += \
	lib/arena.c lib/arena.h \
	lib/buf.c lib/buf.h \
	lib/clock.c lib/clock.h \
	lib/control.h \
	lib/control_address.c lib/control_address.h \
	lib/control_client.c \
	lib/control_listener.c lib/control_listener.h \
	lib/control_server.c \
	lib/diag.c lib/diag.h \
	lib/digest.c lib/digest.h \
	lib/fabric.c lib/fabric.h \
	lib/fattree.c lib/fattree.h \
	lib/file.c lib/file.h \
	lib/headroom.h \
	lib/hostlist.c lib/hostlist.h \
	lib/hostlist_compress.c \
	lib/io_thread.c lib/io_thread.h \
	lib/keyset.c lib/keyset.h \
	lib/link_speed.c lib/link_speed.h \
	lib/log.c lib/log.h \
	lib/log_check.c lib/log_check.h \
	lib/log_check_seals.c \
	lib/log_check_tail.c \
	lib/log_files.c lib/log_files.h \
	lib/log_lend.c \
	lib/log_line.c lib/log_line.h \
	lib/log_mark.c lib/log_mark.h \
	lib/log_mount.c lib/log_mount.h \
	lib/log_reader.c lib/log_reader.h \
	lib/log_recover.c \
	lib/log_sign.c \
	lib/log_tail.c \
	lib/log_trust.c lib/log_trust.h \
	lib/log_writer.h \
	lib/opensm_conf.c lib/opensm_conf.h \
	lib/pkey.c lib/pkey.h \
	lib/seal.c lib/seal.h \
	lib/sudo.c lib/sudo.h \
	lib/text.c lib/text.h \
	lib/text_json.c \
	lib/text_names.c \
	lib/topology.h \
	lib/topology_read.c \
	lib/topology_scan.c lib/topology_scan.h \
	lib/topology_write.c \
	lib/util.h

ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(top_srcdir) -D_GNU_SOURCE \
	-DIBTENANT_POLICY_DIR='"$(sysconfdir)/opensm/ibtenant"' \
	-DIBTENANT_STATE_DIR='"$(localstatedir)/lib/ibtenant"' \
	-DIBTENANT_LIB_DIR='"$(libdir)"' \
	$(JANSSON_CFLAGS) $(CRYPTO_CFLAGS) $(CONFUSE_CFLAGS) $(RDMA_CFLAGS) $(ARCHIVE_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -fvisibility=hidden $(WARN_CFLAGS) $(SANITIZER_FLAGS)
AM_LDFLAGS = -Wl,-z,now -Wl,-z,relro -Wl,--as-needed

# lib/, policy/ and the audit records, compiled once for the plugin, the command and the tests.
noinst_LTLIBRARIES = libcore.la
libcore_la_SOURCES =
libcore_la_LIBADD = $(JANSSON_LIBS) $(CRYPTO_LIBS) $(CONFUSE_LIBS)

# What reads the audit log back. The plugin only writes it, and does not link this.
noinst_LTLIBRARIES += libpast.la
libpast_la_SOURCES =

lib_LTLIBRARIES = libosmtenant.la
libosmtenant_la_SOURCES =
libosmtenant_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENSM_CPPFLAGS)
# nodelete: a thread that waits for a disk may return after OpenSM has unloaded the plugin.
libosmtenant_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -Wl,-z,nodelete
libosmtenant_la_LIBADD = libcore.la

bin_PROGRAMS = ibtenant
ibtenant_SOURCES =
ibtenant_LDADD = libpast.la libcore.la $(RDMA_LIBS)

# What a unit test links with.
LDADD = libpast.la libcore.la $(CMOCKA_LIBS)
UNIT_TESTS =
check_PROGRAMS = $(UNIT_TESTS)
check_LTLIBRARIES =
TESTS = $(UNIT_TESTS)
EXTRA_PROGRAMS =
EXTRA_DIST = \
	CHANGELOG.md CONTRIBUTING.md README.md \
	.clang-format .clang-tidy LICENSE autogen.sh debian/changelog debian/control \
	debian/copyright debian/ibtenant-plugin.install debian/ibtenant-plugin.triggers \
	debian/ibtenant.install debian/rules debian/source scripts
CLEANFILES =

include lib/local.mk
include policy/local.mk
include audit/local.mk
include plugin/local.mk
include cli/local.mk
include tests/local.mk
include doc/local.mk

# Whole folders are distributed, and tests and builds leave things in them.
dist-hook:
	chmod -R u+w '$(distdir)'
	find '$(distdir)' \( -name __pycache__ -o -name '*~' \) -prune -exec rm -rf {} +
	cd '$(distdir)' && rm -f $(MAN_PAGES)

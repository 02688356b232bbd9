ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(top_srcdir) -D_GNU_SOURCE \
	-DIBTENANT_POLICY_DIR='"$(sysconfdir)/opensm/ibtenant"' \
	-DIBTENANT_STATE_DIR='"$(localstatedir)/lib/ibtenant"' \
	-DIBTENANT_LIB_DIR='"$(libdir)"' \
	-DIBTENANT_LIBEXEC_DIR='"$(pkglibexecdir)"' \
	$(CURL_CFLAGS) $(JANSSON_CFLAGS) $(CRYPTO_CFLAGS) $(CONFUSE_CFLAGS) $(RDMA_CFLAGS) \
	$(ARCHIVE_CFLAGS)
# With a section for each function, the linker leaves out all that a program cannot reach.
AM_CFLAGS = -std=gnu11 -pthread -fvisibility=hidden -ffunction-sections -fdata-sections \
	$(WARN_CFLAGS) $(SANITIZER_FLAGS)
AM_LDFLAGS = -Wl,-z,now -Wl,-z,relro -Wl,--as-needed -Wl,--gc-sections

# Each layer is an archive. These name a layer and all below it, in the order for linking.
LIB_LAYERS = libcontrol.la liblog.la libib.la libbase.la $(JANSSON_LIBS) $(CRYPTO_LIBS)
RECORD_LAYERS = librecord.la libpolicy.la $(CONFUSE_LIBS) $(LIB_LAYERS)
ENGINE_LAYERS = libengine.la libmad.la $(RECORD_LAYERS)
CLI_LAYERS = libcli.la libpast.la libmad.la $(RECORD_LAYERS) $(RDMA_LIBS) $(CSV_LIBS)
noinst_LTLIBRARIES =

# What a unit test links with.
LDADD = $(CLI_LAYERS) $(CMOCKA_LIBS)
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
include mad/local.mk
include engine/local.mk
include etcd/local.mk
include plugin/local.mk
include cli/local.mk
include tests/local.mk
include doc/local.mk

# Whole folders are distributed, and tests and builds leave things in them.
dist-hook:
	chmod -R u+w '$(distdir)'
	find '$(distdir)' \( -name __pycache__ -o -name '*~' \) -prune -exec rm -rf {} +
	cd '$(distdir)' && rm -f $(MAN_PAGES)

AC_INIT([ibtenant], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall tar-ustar])
AM_SILENT_RULES([yes])
AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])

PKG_CHECK_MODULES([JANSSON], [jansson >= 2.14])
PKG_CHECK_MODULES([CRYPTO], [libcrypto >= 3.0])
PKG_CHECK_MODULES([CONFUSE], [libconfuse >= 3.3])
PKG_CHECK_MODULES([ARCHIVE], [libarchive >= 3.3])
PKG_CHECK_MODULES([CURL], [libcurl >= 7.61])
AC_CHECK_LIB([csv], [csv_parse], [AC_SUBST([CSV_LIBS], [-lcsv])],
	[AC_MSG_ERROR([no libcsv: install libcsv-dev])])
PKG_CHECK_MODULES([RDMA], [libibumad])
# Only the end-to-end tests' probe needs these, to see the fabric by other code than ours.
PKG_CHECK_MODULES([NETDISC], [libibnetdisc libibmad], [have_netdisc=yes], [have_netdisc=no])
AM_CONDITIONAL([HAVE_NETDISC], [test "$have_netdisc" = yes])
PKG_CHECK_MODULES([CMOCKA], [cmocka])

AC_ARG_WITH([opensm-headers],
	[AS_HELP_STRING([--with-opensm-headers=DIR], [OpenSM's headers @<:@/usr/include/infiniband@:>@])],
	[opensm_headers=$withval], [opensm_headers=/usr/include/infiniband])
AS_IF([test -f "$opensm_headers/opensm/osm_opensm.h"], [],
	[AC_MSG_ERROR([no OpenSM headers in $opensm_headers: install libopensm-dev])])
AC_SUBST([OPENSM_CPPFLAGS], ["-isystem $opensm_headers"])

AC_PATH_PROG([LOWDOWN], [lowdown])
AS_IF([test -z "$LOWDOWN"], [AC_MSG_WARN([no lowdown, so the man pages will not be built])])
AM_CONDITIONAL([HAVE_LOWDOWN], [test -n "$LOWDOWN"])

WARN_CFLAGS="-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes"
WARN_CFLAGS="$WARN_CFLAGS -Wvla -Wundef -Wwrite-strings -Wpointer-arith"
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WARN_CFLAGS="$WARN_CFLAGS -Werror"])
AC_SUBST([WARN_CFLAGS])

AC_ARG_WITH([sanitizer],
	[AS_HELP_STRING([--with-sanitizer=LIST], [build with -fsanitize=LIST])],
	[SANITIZER_FLAGS="-fsanitize=$withval -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZER_FLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

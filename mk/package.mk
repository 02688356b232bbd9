ibtenant_SOURCES += \
	cli/activate/activate.c cli/activate/conf.c cli/activate/conf.h \
	cli/activate/loadable.c cli/activate/loadable.h cli/paths.c cli/paths.h

# doc/ is distributed whole, so new pages need no listing unless they are man pages.
MAN_PAGES = doc/ibtenant.8 doc/osmtenant.8 doc/ibtenant-policy.5 doc/ibtenant-audit.5
CLEANFILES += $(MAN_PAGES)
if HAVE_LOWDOWN
nodist_man_MANS = $(MAN_PAGES)
endif

MD2MAN = $(AM_V_GEN)$(MKDIR_P) doc && \
	$(srcdir)/doc/md2man $(srcdir)/$@.md $(VERSION) $(LOWDOWN) >$@.tmp && mv $@.tmp $@
doc/ibtenant.8: doc/ibtenant.8.md doc/md2man
	$(MD2MAN)
doc/osmtenant.8: doc/osmtenant.8.md doc/md2man
	$(MD2MAN)
doc/ibtenant-policy.5: doc/ibtenant-policy.5.md doc/md2man
	$(MD2MAN)
doc/ibtenant-audit.5: doc/ibtenant-audit.5.md doc/md2man
	$(MD2MAN)

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(docdir)'
	$(INSTALL_DATA) $(srcdir)/doc/*.md $(srcdir)/doc/*.png '$(DESTDIR)$(docdir)'
	(cd $(srcdir) && find examples -type f) | while read -r file; do \
		if test -x "$(srcdir)/$$file"; then mode=755; else mode=644; fi; \
		$(MKDIR_P) "$(DESTDIR)$(docdir)/$${file%/*}" && \
		$(INSTALL) -m $$mode "$(srcdir)/$$file" "$(DESTDIR)$(docdir)/$$file" || exit; \
	done

# With its .la file gone, libtool cannot uninstall the plugin.
install-exec-hook:
	rm -f '$(DESTDIR)$(libdir)/libosmtenant.la'

uninstall-local:
	rm -f '$(DESTDIR)$(libdir)/libosmtenant.so'
	(cd $(srcdir) && find examples -type f && cd doc && ls *.md *.png) | while read -r file; do \
		rm -f "$(DESTDIR)$(docdir)/$$file" || exit; \
	done

installcheck-local:
	IBTENANT_BUILD='$(bindir)' IBTENANT_EXAMPLES='$(docdir)/examples' $(srcdir)/scripts/demo

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = completion/ibtenant.bash

EXTRA_DIST += LICENSE doc examples scripts \
	debian/changelog debian/control debian/copyright debian/ibtenant.install \
	debian/ibtenant-plugin.install debian/ibtenant-plugin.triggers debian/rules debian/source

# Whole folders are distributed, and tests and builds leave things in them.
dist-hook:
	chmod -R u+w '$(distdir)'
	find '$(distdir)' \( -name __pycache__ -o -name '*~' \) -prune -exec rm -rf {} +
	cd '$(distdir)' && rm -f $(MAN_PAGES)

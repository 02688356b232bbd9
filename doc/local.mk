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

uninstall-local:
	(cd $(srcdir) && find examples -type f && cd doc && ls *.md *.png) | while read -r file; do \
		rm -f "$(DESTDIR)$(docdir)/$$file" || exit; \
	done

EXTRA_DIST += doc examples

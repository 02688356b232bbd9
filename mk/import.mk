libcore_la_SOURCES += policy/import/ufm_render.c policy/import/ufm_render.h

/* SPDX-License-Identifier: BSD-2-Clause */
/* How hardened the fabric is. No key's value is ever part of the result. */
#ifndef IBTENANT_PLUGIN_POSTURE_CHECKS_H
#define IBTENANT_PLUGIN_POSTURE_CHECKS_H

#include "plugin/core/plugin.h"

/* [{"id", "title", "result", "detail", "fix"}]; NULL when out of memory. */
json_t *posture_checks(struct plugin *plugin);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* What the parts of `activate` have in common. */
#include "cli/activate/activation.h"

#include <string.h>

#include "lib/base/text.h"
#include "lib/ib/opensm_conf.h"

#define HIDDEN_VALUE "(not shown)"

bool activation_refuse(struct activation *self, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	diag_vadd(&self->cli->diags, SEVERITY_ERROR, NOWHERE, format, args);
	va_end(args);
	return false;
}

bool activation_change(struct activation *self, const char *option, const char *value)
{
	const char *old = conf_get(&self->conf, option, NULL);
	bool hide = opensm_conf_is_key(option);

	if (!old || strcmp(old, value) != 0)
		self->changes = json_append(
			self->changes, json_pack("{ss so so}", "option", option, "from",
						 json_text(old && hide ? HIDDEN_VALUE : old), "to",
						 json_text(hide ? HIDDEN_VALUE : value)));
	return conf_set(&self->conf, option, value);
}

bool activation_is_local(const struct activation *self, uint64_t guid)
{
	array_for_each(port, &self->local_ports)
		if (port->guid == guid)
			return true;
	return false;
}

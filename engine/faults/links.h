/* SPDX-License-Identifier: BSD-2-Clause */
/* Links that are down, slow or have errors, where the switch is there. */
#ifndef IBTENANT_ENGINE_FAULTS_LINKS_H
#define IBTENANT_ENGINE_FAULTS_LINKS_H

#include "engine/faults/fault.h"

/* Call after find_missing_switches(). */
void find_bad_links(struct search *search);

#endif

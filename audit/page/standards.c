/* SPDX-License-Identifier: BSD-2-Clause */
/* Which controls the page can be evidence for, and what it leaves to other evidence. */
#include "audit/page/html.h"

static const struct control {
	const char *name;
	const char *topic;
	const char *evidence;
	const char *remainder;
} controls[] = {
	{ "PCI DSS 4.0, 10.2", "Audit logs record events and who caused them",
	  "Changes; Drift and quarantine", "Logs of hosts, applications and logins" },
	{ "PCI DSS 4.0, 10.3", "Audit logs are protected from change", "State of the log",
	  "Limiting who can read the log, and keeping copies elsewhere" },
	{ "PCI DSS 4.0, 11.4.5", "Segmentation is tested",
	  "Reach between tenants; Assertions: the scope and the expected results",
	  "The penetration test itself" },
	{ "PCI DSS 4.0, A1", "A provider keeps its customers apart",
	  "Verdict; Reach between tenants; a tenant's own signed export",
	  "Separation inside shared hosts, and on other networks" },
	{ "SOC 2, CC6.1", "Logical access is restricted, also by segmenting networks",
	  "Verdict; What could reach each tenant; Assertions",
	  "Identities, credentials and encryption" },
	{ "SOC 2, CC6.3", "Access is granted, changed and removed with authority",
	  "Changes; Leases; Shared partitions", "Who was entitled to ask, and reviews of access" },
	{ "SOC 2, CC6.6", "The system's boundary keeps outsiders out",
	  "Drift and quarantine; Posture", "Other networks, and remote access to hosts" },
	{ "SOC 2, CC7.1", "Changes of configuration that weaken the system are detected",
	  "Drift and quarantine; Posture", "Scans for vulnerabilities" },
	{ "SOC 2, CC7.2", "Components are monitored for anomalies", "Gaps; Alarms",
	  "Whether anyone received and studied the alarms" },
	{ "SOC 2, CC7.3, CC7.4", "Security events are evaluated, and incidents answered",
	  "Incidents: their extent, discovery and end",
	  "The assessment of harm, the response, and notice to customers" },
	{ "SOC 2, CC8.1", "Changes are authorised, tested and recorded",
	  "Changes: who, when and why; Assertions", "Approval and testing beforehand" },
	{ "NIST 800-53, AC-4", "Information flow is enforced",
	  "Reach between tenants; Shared partitions; Assertions", "Approving the flows" },
	{ "NIST 800-53, SC-7", "Boundaries are protected",
	  "The fabric; Drift and quarantine; Posture", "Gateways, routers and physical access" },
	{ "NIST 800-53, AU-9", "Audit information is protected", "State of the log; Gaps",
	  "Custody of the signing key and of checkpoints" },
};

void html_standards(struct page *page)
{
	buf_puts(page->out,
		 "<p>This report can support an assessment of these controls. It is not a "
		 "certification or an attestation, and does not show that any of them is met.</p>\n"
		 "<table><thead><tr><th>Control</th><th>Concerns</th><th>Evidence here</th>"
		 "<th>Not covered</th></tr></thead><tbody>\n");
	for (size_t i = 0; i < ARRAY_SIZE(controls); i++)
		buf_printf(
			page->out,
			"<tr><td class=\"whole\">%s</td><td>%s</td><td>%s</td><td>%s</td></tr>\n",
			controls[i].name, controls[i].topic, controls[i].evidence,
			controls[i].remainder);
	buf_puts(page->out, "</tbody></table>\n");
}

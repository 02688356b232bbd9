/* SPDX-License-Identifier: BSD-2-Clause */
/* What both pages have around their content: the head, the style and the table of contents. */
#include "audit/page/html.h"

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" "
	"content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n";

static const char text_style[] =
	"*{box-sizing:border-box;-webkit-print-color-adjust:exact;print-color-adjust:exact}\n"
	"body{font:14px/1.45 system-ui,sans-serif;color:#1b2330;background:#fff;"
	"max-width:1000px;margin:0 auto;padding:24px;overflow-wrap:anywhere}\n"
	"h1{font-size:24px;margin:0}h3{font-size:1em;margin:14px 0 4px}p{margin:6px 0}\n"
	"h2{font-size:18px;margin:24px 0 6px;border-bottom:1px solid #c9d0da}\n"
	"h2,h3,p:has(+table),p:has(+pre),p:has(+figure),summary{break-after:avoid}\n"
	"p,tr,dl,figure,pre,#verdict,.card{break-inside:avoid}\n"
	"small,.note,dt{color:#525d6e}.note{font-size:.9em}a{color:#1a56a8}\n"
	"nav{font-size:12px}nav a{margin-right:10px;white-space:nowrap}\n"
	"pre{background:#f3f5f8;padding:8px;margin:6px 0;white-space:pre-wrap}\n"
	"summary{cursor:pointer;color:#1a56a8}time,.whole,.tag{white-space:nowrap}\n"
	"#verdict,.card{border:1px solid #c9d0da;border-left-width:8px;padding:10px 16px;"
	"margin:10px 0}.card{padding:6px 12px}.card h3{margin:0}\n"
	"#verdict h2{border:0;margin:0;font-size:20px}#verdict ul{margin:6px 0;padding-left:20px}\n"
	".apart{border-color:#1a7f45!important;background:#eef8f1}\n"
	".qualified{border-color:#a86a00!important;background:#fff7e6}\n"
	".unproven,.not_apart{border-color:#b3261e!important;background:#fdeeed}\n"
	"#origin,#unenforced{padding:6px 12px;margin:10px 0;border:2px solid}\n"
	"#origin{border-style:dashed;background:#efeafb;color:#3b2483}\n"
	"#unenforced{background:#ffd98a;border-color:#a86a00;font-size:1.1em}\n"
	"dl{display:grid;grid-template-columns:9em 1fr;gap:1px 10px;margin:6px 0}dd{margin:0}\n"
	"#verdict dl{display:flex;flex-wrap:wrap;gap:4px 24px;margin:8px 0 0}\n"
	"#verdict dd{font-weight:600}#verdict dt{font-size:12px}\n"
	".tag{padding:0 6px;border-radius:3px}.plain{background:#e8ebf0;color:#525d6e}\n"
	".good{background:#dcf2e3;color:#12592f}.bad{background:#b3261e;color:#fff}\n"
	".warn{background:#ffd98a;color:#1b2330}.split{background:#d9c8f5}\n"
	"@page{margin:15mm 15mm 18mm;@bottom-right{font:8pt sans-serif;"
	"content:counter(page) \" of \" counter(pages)}}\n";

static const char table_style[] =
	"table{border-collapse:collapse;width:100%;font-size:.9em;margin:6px 0}\n"
	"th,td{text-align:left;vertical-align:top;padding:3px 10px 3px 0;"
	"border-bottom:1px solid #e1e5eb}td{max-width:28em;min-width:6.5em}\n"
	"th{border-color:#8b95a5;overflow-wrap:normal}tr.more td:first-child{border-top:hidden}\n"
	"#changes table,#reachers table{table-layout:fixed}#changes time{white-space:normal}\n"
	"#changes th:nth-child(1){width:7.6em}#changes th:nth-child(2){width:11%}"
	"#changes th:nth-child(3){width:38%}#changes td div{font-size:.9em}\n"
	"#reachers th:nth-child(1){width:15%}#reachers th:nth-child(2){width:28%}"
	"#reachers th:nth-child(3){width:20%}\n"
	"#posture td{max-width:none}\n"
	".matrix{width:auto}.matrix td{text-align:center;padding:3px 8px;border:1px solid #fff}\n"
	".matrix th{border:0;padding:3px 8px;max-width:14em;overflow-wrap:anywhere}\n"
	".matrix thead th{text-align:center}.matrix td{min-width:4.5em}\n"
	".matrix.tight td,.matrix.tight thead th{padding:2px;min-width:1.6em;white-space:nowrap}\n"
	".swatch{display:inline-block;min-width:20px;height:16px;padding:0 3px;margin-right:5px;"
	"font:10px/16px sans-serif;text-align:center;color:#000;vertical-align:middle}\n"
	".legend>span{display:inline-block;margin-right:14px;font-size:.9em}\n"
	".fabric{display:flex;flex-wrap:wrap;gap:6px 12px;margin-top:8px}figure{margin:0}\n"
	"figcaption{font-size:11px;width:0;min-width:100%}.dense figcaption{font-size:8px}\n"
	"svg{display:block;max-width:100%;height:auto}svg text{font:9px sans-serif}\n"
	"#strip svg{width:100%}#strip text{font-size:11px;fill:#525d6e}#strip p{margin:0 0 6px}\n"
	".roster{columns:150px;font-size:11px}.roster div{break-inside:avoid;padding:1px 0}\n"
	"@media print{body{font-size:9.5pt;padding:0}nav,#verdict a{display:none}"
	"details:not(.day,.long)::details-content{content-visibility:visible}"
	"#verdict dl{gap:4px 16px}a,summary{color:inherit;text-decoration:none}}\n";

void html_begin(struct page *page, const char *title)
{
	buf_printf(page->out, "%s<title>%s</title>\n<style>\n%s%s</style></head><body>\n", head,
		   title, text_style, table_style);
}

void html_parts(struct page *page, const struct part *parts)
{
	const struct part *part;

	buf_puts(page->out, "<nav>");
	for (part = parts; part->id; part++)
		buf_printf(page->out, "<a href=\"#%s\">%s</a> ", part->id, part->title);
	buf_puts(page->out, "</nav>\n");
	for (part = parts; part->id && !page->abandoned; part++) {
		buf_printf(page->out, "<section id=\"%s\"><h2>%s</h2>\n", part->id, part->title);
		part->add(page);
		buf_puts(page->out, "</section>\n");
	}
	buf_puts(page->out, "<p class=\"note\">End of the report.</p></body></html>\n");
}

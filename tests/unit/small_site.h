/* SPDX-License-Identifier: BSD-2-Clause */
/* Five cards on two leaves and two spines, as a topology file and an inventory. */
#ifndef IBTENANT_TESTS_UNIT_SMALL_SITE_H
#define IBTENANT_TESTS_UNIT_SMALL_SITE_H

#define SITE_CARD(guid, name, leaf, port)                                                    \
	"Ca 1 \"H-" guid "0\" # \"" name " mlx5_0\"\n[1](" guid "1) \"S-00000000000000" leaf \
	"\"[" port "] # lid 0 lmc 0 \"leaf\" lid 0 4xHDR\n\n"

/* clang-format off */
#define SITE_TOPOLOGY \
	"# Subnet manager on port 0x101\n\n" \
	"Switch 8 \"S-00000000000000a1\" # \"leaf1\" enhanced port 0 lid 1 lmc 0\n" \
	"[1] \"H-0000000000000100\"[1](101)\n" \
	"[2] \"H-0000000000000200\"[1](201)\n" \
	"[3] \"H-0000000000000300\"[1](301)\n" \
	"[7] \"S-00000000000000b1\"[1]\n" \
	"[8] \"S-00000000000000b2\"[1]\n\n" \
	"Switch 8 \"S-00000000000000a2\" # \"leaf2\" enhanced port 0 lid 2 lmc 0\n" \
	"[1] \"H-0000000000000400\"[1](401)\n" \
	"[2] \"H-0000000000000500\"[1](501)\n" \
	"[7] \"S-00000000000000b1\"[2]\n" \
	"[8] \"S-00000000000000b2\"[2]\n\n" \
	"Switch 8 \"S-00000000000000b1\" # \"spine1\" enhanced port 0 lid 3 lmc 0\n" \
	"[1] \"S-00000000000000a1\"[7]\n" \
	"[2] \"S-00000000000000a2\"[7]\n\n" \
	"Switch 8 \"S-00000000000000b2\" # \"spine2\" enhanced port 0 lid 4 lmc 0\n" \
	"[1] \"S-00000000000000a1\"[8]\n" \
	"[2] \"S-00000000000000a2\"[8]\n\n" \
	SITE_CARD("000000000000010", "m1", "a1", "1") \
	SITE_CARD("000000000000020", "h1", "a1", "2") \
	SITE_CARD("000000000000030", "h2", "a1", "3") \
	SITE_CARD("000000000000040", "h3", "a2", "1") \
	SITE_CARD("000000000000050", "s1", "a2", "2")

#define SITE_INVENTORY \
	"switch \"leaf1\" { guid = 0xa1 }\n" \
	"switch \"leaf2\" { guid = 0xa2 }\n" \
	"switch \"spine1\" { guid = 0xb1 }\n" \
	"switch \"spine2\" { guid = 0xb2 }\n" \
	"host \"m1\" { port \"p\" { guid = 0x101 } }\n" \
	"host \"h1\" { port \"p\" { guid = 0x201 at = \"leaf1/2\" } }\n" \
	"host \"h2\" { port \"p\" { guid = 0x301 } }\n" \
	"host \"h3\" { port \"p\" { guid = 0x401 } }\n" \
	"host \"s1\" { port \"p\" { guid = 0x501 } }\n" \
	"management { hosts = {\"m1\"} }\n" \
	"service \"storage\" { pkey = 0x100 hosts = {\"s1\"} }\n"
/* clang-format on */

#endif

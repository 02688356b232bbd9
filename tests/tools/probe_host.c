/* SPDX-License-Identifier: BSD-2-Clause */
/* probe: what a host or a switch sends to the subnet manager: records, path queries and traps. */
#include <arpa/inet.h>
#include <infiniband/umad.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tests/tools/probe.h"

#define LINK_LOCAL_PREFIX 0xfe80000000000000
#define BIT(n) (UINT64_C(1) << (n))

/* Byte offsets in the records, then the bits of their component masks. */
enum {
	GROUP_MGID = 0,
	GROUP_PORT_GID = 16,
	GROUP_QKEY = 32,
	GROUP_MLID = 36,
	GROUP_MTU = 38,
	GROUP_PKEY = 40,
	GROUP_RATE = 42,
	GROUP_SL = 44,
	GROUP_JOIN_STATE = 48
};
enum {
	PATH_DGID = 8,
	PATH_SGID = 24,
	PATH_DLID = 40,
	PATH_COUNT = 49,
	PATH_PKEY = 50,
	PATH_SL = 53,
	PATH_MTU = 54,
	PATH_RATE = 55
};
enum {
	ALIAS_LID = 0,
	ALIAS_SECOND_GUID = 16
};
enum {
	SERVICE_ID = 0,
	SERVICE_GID = 8,
	SERVICE_PKEY = 24
};
enum {
	PORT_LID = 0,
	PORT_M_KEY = 4
};
#define ALIAS_MASK (BIT(0) | BIT(1) | BIT(5))
#define SERVICE_MASK (BIT(0) | BIT(1) | BIT(2))
#define PORT_MASK BIT(0)
#define JOIN_MASK (BIT(0) | BIT(1) | BIT(7) | BIT(16))
#define CREATE_MASK (BIT(2) | BIT(6) | BIT(12) | BIT(13))
#define PATH_MASK (BIT(2) | BIT(3) | BIT(12))
#define PATH_PKEY_MASK BIT(13)

/* The same for a notice: traps 257 and 258 have one layout, and 256 and 259 one each. */
enum {
	NOTICE_NUMBER = 4,
	NOTICE_ISSUER = 6,
	NOTICE_DETAILS = 10
};
enum {
	TRAP_BAD_M_KEY = 256,
	TRAP_SWITCH_BAD_P_KEY = 259
};

struct self {
	uint64_t guid;
	unsigned int type;
	unsigned int lid;
	ib_portid_t manager;
};

static void put(uint8_t *at, size_t size, uint64_t value)
{
	for (; size; size--, value >>= 8)
		at[size - 1] = (uint8_t)value;
}

static unsigned int get16(const uint8_t *at)
{
	return at[0] << 8 | at[1];
}

static void put_gid(uint8_t *at, uint64_t guid)
{
	put(at, 8, LINK_LOCAL_PREFIX);
	put(at + 8, 8, guid);
}

static struct self find_self(void)
{
	uint8_t node[IB_SMP_DATA_SIZE] = { 0 }, port[IB_SMP_DATA_SIZE] = { 0 };
	ib_portid_t here = { 0 };

	if (!smp_query_via(node, &here, IB_ATTR_NODE_INFO, 0, 0, probe_port) ||
	    !smp_query_via(port, &here, IB_ATTR_PORT_INFO, 0, 0, probe_port))
		die("cannot read the local port");
	return (struct self){
		.guid = mad_get_field64(node, 0, IB_NODE_PORT_GUID_F),
		.type = mad_get_field(node, 0, IB_NODE_TYPE_F),
		.lid = mad_get_field(port, 0, IB_PORT_LID_F),
		.manager.lid = (int)mad_get_field(port, 0, IB_PORT_SMLID_F),
	};
}

static ib_rpc_t sa_request(struct self *self, int method, unsigned int attribute, uint64_t mask)
{
	self->manager.qp = 1;
	self->manager.qkey = IB_DEFAULT_QP1_QKEY;
	return (ib_rpc_t){
		.mgtclass = IB_SA_CLASS,
		.method = method,
		.attr.id = attribute,
		.mask = mask,
		.datasz = IB_SA_DATA_SIZE,
		.dataoffs = IB_SA_DATA_OFFS,
	};
}

/* Prints null and returns false if the administrator refuses. No answer at all is an error. */
static bool ask_administrator(struct self *self, int method, unsigned int attribute, uint64_t mask,
			      uint8_t *record)
{
	ib_rpc_t rpc = sa_request(self, method, attribute, mask);

	if (mad_rpc(probe_port, &rpc, &self->manager, record, record))
		return true;
	if (!rpc.rstatus)
		die("no answer from the subnet administrator");
	puts("null");
	return false;
}

static bool change_membership(int method, const char *mgid, uint64_t pkey, bool create,
			      uint64_t guid)
{
	uint8_t record[IB_SA_DATA_SIZE] = { 0 };
	struct self self = find_self();

	if (inet_pton(AF_INET6, mgid, record + GROUP_MGID) != 1)
		die("\"%s\" is not an MGID", mgid);
	put_gid(record + GROUP_PORT_GID, guid ? guid : self.guid);
	put(record + GROUP_QKEY, 4, 0x0b1b);
	put(record + GROUP_PKEY, 2, pkey);
	record[GROUP_JOIN_STATE] = 1;
	if (!ask_administrator(&self, method, IB_SA_ATTR_MCRECORD,
			       JOIN_MASK | (create ? CREATE_MASK : 0), record))
		return false;
	printf("{\"mlid\":%u,\"pkey\":%u,\"sl\":%d,\"mtu\":%d,\"rate\":%d}\n",
	       get16(record + GROUP_MLID), get16(record + GROUP_PKEY), record[GROUP_SL] >> 4,
	       128 << (record[GROUP_MTU] & 7), record[GROUP_RATE] & 63);
	return true;
}

void command_join(char **words)
{
	change_membership(IB_MAD_METHOD_SET, words[0], number(words[1]), words[2], 0);
}

void command_join_for(char **words)
{
	change_membership(IB_MAD_METHOD_SET, words[1], number(words[2]), true, number(words[0]));
}

void command_leave(char **words)
{
	change_membership(IB_MAD_METHOD_DELETE, words[0], number(words[1]), false, 0);
}

/* Prints a line for each new group, until one is refused. */
void command_fill_groups(char **words)
{
	uint64_t pkey = number(words[0]);
	char mgid[INET6_ADDRSTRLEN];
	unsigned int count = 0;

	do
		snprintf(mgid, sizeof(mgid), "ff15::%x:%x", (unsigned int)pkey, ++count);
	while (change_membership(IB_MAD_METHOD_SET, mgid, pkey, true, 0));
}

void command_alias(char **words)
{
	uint8_t record[IB_SA_DATA_SIZE] = { 0 };
	struct self self = find_self();

	put(record + ALIAS_LID, 2, number(words[0]));
	put(record + ALIAS_SECOND_GUID, 8, number(words[1]));
	if (ask_administrator(&self, IB_MAD_METHOD_SET, IB_SA_ATTR_GUIDINFORECORD, ALIAS_MASK,
			      record))
		puts("true");
}

/* Prints a line for each ID. */
void command_service(char **words)
{
	struct self self = find_self();
	int method = strcmp(words[0], "set") == 0 ? IB_MAD_METHOD_SET : IB_MAD_METHOD_GET;

	if (strcmp(words[0], "delete") == 0)
		method = IB_MAD_METHOD_DELETE;
	for (char **id = words + 3; *id; id++) {
		uint8_t record[IB_SA_DATA_SIZE] = { 0 };

		put(record + SERVICE_ID, 8, number(*id));
		put_gid(record + SERVICE_GID, number(words[1]));
		put(record + SERVICE_PKEY, 2, number(words[2]));
		if (ask_administrator(&self, method, IB_SA_ATTR_SERVICERECORD, SERVICE_MASK,
				      record))
			puts("true");
	}
}

/* Prints the M_Key in the port's own record. libibmad's calls have no place for the SA's key. */
void command_m_key(char **words)
{
	uint8_t record[IB_SA_DATA_SIZE] = { 0 };
	uint64_t packet[128] = { 0 };
	uint8_t *mad = umad_get_mad(packet);
	struct self self = find_self();
	int port = mad_rpc_portid(probe_port), length = IB_MAD_SIZE;
	ib_rpc_t rpc = sa_request(&self, IB_MAD_METHOD_GET, IB_SA_ATTR_PORTINFORECORD, PORT_MASK);

	put(record + PORT_LID, 2, self.lid);
	if (mad_build_pkt(packet, &rpc, &self.manager, NULL, record) < 0)
		die("cannot build the query");
	mad_set_field64(mad, 0, IB_SA_MKEY_F, number(words[0]));
	if (umad_send(port, mad_rpc_class_agent(probe_port, IB_SA_CLASS), packet, IB_MAD_SIZE,
		      PATIENCE_MS, 0) ||
	    umad_recv(port, packet, &length, PATIENCE_MS) < 0 || umad_status(packet) ||
	    mad_get_field(mad, 0, IB_MAD_STATUS_F))
		die("no record from the subnet administrator");
	printf("%" PRIu64 "\n",
	       mad_get_field64(mad + IB_SA_DATA_OFFS + PORT_M_KEY, 0, IB_PORT_MKEY_F));
}

void command_path(char **words)
{
	uint8_t record[IB_SA_DATA_SIZE] = { 0 };
	struct self self = find_self();

	put_gid(record + PATH_DGID, number(words[0]));
	put_gid(record + PATH_SGID, self.guid);
	put(record + PATH_PKEY, 2, words[1] ? number(words[1]) : 0);
	record[PATH_COUNT] = 1;
	if (ask_administrator(&self, IB_MAD_METHOD_GET, IB_SA_ATTR_PATHRECORD,
			      PATH_MASK | (words[1] ? PATH_PKEY_MASK : 0), record))
		printf("{\"dlid\":%u,\"pkey\":%u,\"sl\":%d,\"mtu\":%d,\"rate\":%d}\n",
		       get16(record + PATH_DLID), get16(record + PATH_PKEY), record[PATH_SL] & 15,
		       128 << (record[PATH_MTU] & 7), record[PATH_RATE] & 63);
}

static void describe_violation(uint8_t *details, uint64_t trap, char **words)
{
	put(details + 2, 2, number(words[0]));
	if (trap == TRAP_BAD_M_KEY) {
		details[6] = IB_MAD_METHOD_SET;
		put(details + 8, 2, IB_ATTR_PKEY_TBL);
		put(details + 14, 8, number(words[2]));
		return;
	}
	put(details + 4, 2, number(words[1]));
	put_gid(details + (trap == TRAP_SWITCH_BAD_P_KEY ? 16 : 18), number(words[3]));
	put_gid(details + (trap == TRAP_SWITCH_BAD_P_KEY ? 32 : 34), number(words[4]));
	if (trap == TRAP_SWITCH_BAD_P_KEY) {
		put(details, 2, 0xff00); /* every field is valid */
		put(details + 6, 2, number(words[2]));
		put(details + 48, 2, words[5] ? number(words[5]) : 0);
	} else {
		put(details + 6, 4, number(words[2]));
	}
}

void command_trap(char **words)
{
	uint8_t notice[IB_SMP_DATA_SIZE] = { 0x82 }; /* generic, of the security type */
	uint64_t packet[128] = { 0 };
	struct self self = find_self();
	ib_rpc_t rpc = {
		.mgtclass = IB_SMI_CLASS,
		.method = IB_MAD_METHOD_TRAP,
		.attr.id = NOTICE,
		.datasz = IB_SMP_DATA_SIZE,
		.dataoffs = IB_SMP_DATA_OFFS,
	};

	put(notice + 1, 3, self.type);
	put(notice + NOTICE_NUMBER, 2, number(words[0]));
	put(notice + NOTICE_ISSUER, 2, self.lid);
	describe_violation(notice + NOTICE_DETAILS, number(words[0]), words + 1);
	if (mad_build_pkt(packet, &rpc, &self.manager, NULL, notice) < 0 ||
	    umad_send(mad_rpc_portid(probe_port), mad_rpc_class_agent(probe_port, IB_SMI_CLASS),
		      packet, IB_MAD_SIZE, 0, 0))
		die("cannot send the trap");
	/* The simulator drops what a client that has left still had queued. */
	find_self();
}

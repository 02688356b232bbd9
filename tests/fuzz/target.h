/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The fuzz targets. Each takes any bytes, runs in an empty folder of its own, and aborts when a
 * promise of the code under test is broken. A line "%%" parts an input that stands for two files.
 */
#ifndef IBTENANT_TESTS_FUZZ_TARGET_H
#define IBTENANT_TESTS_FUZZ_TARGET_H

#include "policy/decide.h"

struct input {
	const char *data;
	size_t size;
};

struct target {
	const char *name; /* also that of its folder of seeds */
	void (*run)(struct input input);
};

/* Ends with a NULL name. */
extern const struct target targets[];

void fuzz_policy(struct input input);
void fuzz_hostlist(struct input input);
void fuzz_topology(struct input input);
void fuzz_names(struct input input);
void fuzz_partitions(struct input input);
void fuzz_qos(struct input input);
void fuzz_ufm(struct input input);
void fuzz_log(struct input input);
void fuzz_past(struct input input);
void fuzz_store(struct input input);
void fuzz_control(struct input input);
void fuzz_etcd(struct input input);
void fuzz_evidence(struct input input);

#define REQUIRE(condition) ((condition) ? (void)0 : broken(__FILE__, __LINE__, #condition))
_Noreturn void broken(const char *file, int line, const char *promise);

/* Takes the first part off `input`, which is left with NULL data if that was the last. */
struct input input_take(struct input *input);
/* Without waiting for the disk. */
void input_write(struct input input, const char *path);

/* Whatever the input, messages must be printable, and a refusal must give its reason. Frees. */
void finish_diags(struct diags *diags, bool refused);

/* Those of tests/unit/small_site.h, borrowed. */
struct fabric *site_fabric(void);
struct policy *site_policy(void);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* The file of port records: a hash table that several processes fill at once. */
#include "cli/lab/devices/ports.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define FORMAT 1
#define MIN_CAPACITY 4096
#define MAX_PROBES 256

static size_t file_size(uint32_t capacity)
{
	return sizeof(struct lab_ports) + capacity * sizeof(struct lab_port);
}

int lab_ports_create(const char *path, size_t count)
{
	int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600), error;
	uint32_t header[] = { FORMAT, MIN_CAPACITY };

	if (fd < 0)
		return -errno;
	while (header[1] < count)
		header[1] *= 2;
	/* Writing to a hole in a mapped file would kill the program once the disk is full. */
	error = posix_fallocate(fd, 0, (off_t)file_size(header[1]));
	if (!error && write(fd, header, sizeof(header)) < 0)
		error = errno;
	close(fd);
	return -error;
}

struct lab_ports *lab_ports_map(const char *path)
{
	int fd = open(path, O_RDWR | O_CLOEXEC);
	struct lab_ports *ports;
	size_t size;

	if (fd < 0)
		return NULL;
	size = (size_t)lseek(fd, 0, SEEK_END);
	ports = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (ports == MAP_FAILED)
		return NULL;
	if (ports->format == FORMAT && size == file_size(ports->capacity))
		return ports;
	munmap(ports, size);
	errno = EPROTO;
	return NULL;
}

void lab_ports_unmap(struct lab_ports *ports)
{
	munmap(ports, file_size(ports->capacity));
}

/* A switch's ports lie side by side, and step aside together, so that a sweep touches few pages. */
struct lab_port *lab_port_find(struct lab_ports *ports, uint64_t node, uint8_t number)
{
	uint64_t hash = (node ^ node >> 32 ^ 1) * UINT64_C(0x9e3779b97f4a7c15);
	uint64_t key = hash + number + 1;
	uint32_t at = (uint32_t)(hash >> 40) + number, step = (uint32_t)(hash >> 20) | 1;

	for (int probe = 0; probe < MAX_PROBES; probe++, at += step) {
		struct lab_port *port = &ports->records[at & (ports->capacity - 1)];
		uint64_t found = __atomic_load_n(&port->key, __ATOMIC_ACQUIRE);

		if (!found && __atomic_compare_exchange_n(&port->key, &found, key, false,
							  __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
			found = key;
		if (found != key)
			continue;
		/* Whoever claimed it may not have got this far. */
		if (!port->node) {
			port->number = number;
			port->node = node;
		}
		return port;
	}
	return NULL;
}
